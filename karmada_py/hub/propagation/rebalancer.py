"""A WorkloadRebalancer asks for its workloads to be placed afresh, once each."""

import time

from karmada_py.api import kinds
from karmada_py.api.names import binding_for
from karmada_py.api.objects import Json, Key, dig, format_time, parse_time
from karmada_py.hub.context import HubContext
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import ObjectInformer
from karmada_py.runtime.process import run_together


class Rebalancer:
    def __init__(self, context: HubContext) -> None:
        self._client = context.client
        self._bindings = context.state.bindings
        self._requests = ObjectInformer(context.client, kinds.WORKLOAD_REBALANCER)
        self._controller = Controller[Key]("rebalancers", self._reconcile, workers=1)

    async def run(self) -> None:
        self._requests.subscribe(lambda key, old, new: self._controller.add(key))
        await run_together(self._requests.run(), self._controller.run())

    async def _reconcile(self, key: Key) -> float | None:
        if (request := self._requests.get(key)) is None:
            return None
        generation = request["metadata"]["generation"]
        if dig(request, "status", "observedGeneration") != generation:
            done = [
                each
                for each in dig(request, "status", "observedWorkloads", default=[])
                if each.get("result") == "Successful"
            ]
            left = [each for each in request["spec"]["workloads"] if all(each != entry["workload"] for entry in done)]
            results = [*done, *[{"workload": each, **await self._trigger(each)} for each in left]]
            status = {
                "observedGeneration": generation,
                "observedWorkloads": results,
                "finishTime": format_time(time.time()),
            }
            self._requests.observe(await self._client.replace_status(self._requests.kind, request, status))
        elif (lifetime := request["spec"].get("ttlSecondsAfterFinished")) is not None:
            if (left_seconds := parse_time(request["status"]["finishTime"]) + lifetime - time.time()) > 0:
                return float(left_seconds)
            await self._client.delete(
                self._requests.kind, key.name, resource_version=request["metadata"]["resourceVersion"]
            )
        return None

    async def _trigger(self, workload: Json) -> Json:
        key = binding_for(workload)
        if (binding := self._bindings.get(key)) is None:
            return {"result": "Failed", "reason": "ReferencedBindingNotFound"}
        # Times are in whole seconds, and this one must be after the last decision's.
        last = dig(binding, "status", "lastScheduledTime")
        moment = format_time(max(time.time(), parse_time(last) if last else 0) + 1)
        await self._client.patch(
            self._bindings.kind(key), key.name, key.namespace, {"spec": {"rescheduleTriggeredAt": moment}}
        )
        return {"result": "Successful"}
