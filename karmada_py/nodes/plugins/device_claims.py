"""Allocates a pod's ResourceClaims. A promise keeps the devices from later pods until the claim itself shows them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from karmada_py.api.objects import Json, Key
from karmada_py.fit import reach
from karmada_py.fit.arrays import Ints
from karmada_py.fit.devices import allocator
from karmada_py.fit.devices.allocator import Offered
from karmada_py.fit.devices.claims import MAX_PODS, DeviceAsk, DeviceClaim, DeviceId, devices_in
from karmada_py.fit.devices.errors import SelectorError
from karmada_py.fit.devices.inventory import Device
from karmada_py.fit.devices.selectors import mentions
from karmada_py.fit.devices.shapes import IDENTITIES
from karmada_py.fit.reach import Reach
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.cache.pods import Pod
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.bind_steps import AllocateClaim
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import Exclusion, PreBinding, Predicate, Reserving, SessionView


@dataclass(slots=True)
class _Promise:
    claim_uid: str
    allocation: Json
    reach: Reach
    pods: set[str] = field(default_factory=set)


class DeviceClaims(NodePlugin, Predicate, Reserving, PreBinding):
    def __init__(self, arguments: Arguments) -> None:
        self._promises: dict[Key, _Promise] = {}
        self._promised: set[DeviceId] = set()

    def open(self, session: SessionView) -> None:
        super().open(session)
        for key, promise in list(self._promises.items()):
            claim = session.cluster.devices.claims.get(key)
            if claim is None or claim.uid != promise.claim_uid or claim.reach is not None:
                self._withdraw(key)

    def predicate(self, task: Task, rows: Ints) -> Iterable[Exclusion]:
        if not task.pod.wants_devices:
            return ()
        try:
            return list(self._exclusions(task.pod, rows))
        except SelectorError as error:
            return [Exclusion(np.ones(len(rows), bool), Refusal("InvalidSelector", str(error)))]

    def reserve(self, task: Task, row: int) -> Refusal | None:
        if claims := self._unallocated(task.pod):
            classes, specs, devices = self.session.cluster.devices.classes, [c.spec for c in claims], self._devices(row)
            offered = self._offered(devices, anonymous=self._is_anonymous(claims))
            if (choices := allocator.allocate(specs, classes, offered)) is None:
                return allocator.shortage(specs, classes, [offered])
            for number, claim in enumerate(claims):
                self._promise(claim, [(each.ask, devices[each.device]) for each in choices if each.claim == number])
        for key in task.pod.device_claims:
            if key in self._promises:
                self._promises[key].pods.add(task.pod.uid)
        return None

    def unreserve(self, task: Task) -> None:
        for key in task.pod.device_claims:
            if promise := self._promises.get(key):
                promise.pods.discard(task.pod.uid)
                if not promise.pods:
                    self._withdraw(key)

    def pre_bind(self, task: Task, row: int) -> list[AllocateClaim]:
        claims, promises = self.session.cluster.devices.claims, self._promises
        return [
            AllocateClaim(key, claims[key].uid, promises[key].allocation if key in promises else None)
            for key in task.pod.device_claims
        ]

    def _exclusions(self, pod: Pod, rows: Ints) -> Iterator[Exclusion]:
        inventory, asked = self.session.cluster.devices, rows.tolist()
        if refusal := self._unusable(pod):
            yield Exclusion(np.ones(len(rows), bool), refusal)
            return
        for key in pod.device_claims:
            served = self._promises[key].reach if key in self._promises else inventory.claims[key].reach
            if served is not None:
                reached = self.session.cluster.nodes.within(served)
                why = Refusal("ClaimNodeAffinity", f"none can reach the devices of the claim {key.name}")
                yield Exclusion(np.array([row not in reached for row in asked]), why)
        if claims := self._unallocated(pod):
            specs, anonymous = [claim.spec for claim in claims], self._is_anonymous(claims)
            offers = [self._offered(self._devices(row), anonymous=anonymous) for row in asked]
            short = {each for each in set(offers) if allocator.allocate(specs, inventory.classes, each) is None}
            if short:
                why = allocator.shortage(specs, inventory.classes, list(short))
                yield Exclusion(np.array([each in short for each in offers]), why)

    def _unusable(self, pod: Pod) -> Refusal | None:
        """What keeps the pod off every node."""
        inventory = self.session.cluster.devices
        if inventory.forbidden:
            return Refusal("ClaimNotReady", f"this scheduler may not list {', '.join(sorted(inventory.forbidden))}")
        if pod.awaited_claim:
            return Refusal("ClaimNotReady", f"the claim for {pod.awaited_claim} has not been made yet")
        for key in pod.device_claims:
            claim = inventory.claims.get(key)
            if claim is None or claim.deleting:
                return Refusal(
                    "ClaimNotReady", f"the claim {key.name} {'is being deleted' if claim else 'does not exist'}"
                )
            if (
                len(claim.reserved_for.union([pod.uid], self._promises[key].pods if key in self._promises else ()))
                > MAX_PODS
            ):
                return Refusal("ClaimNotReady", f"the claim {key.name} has the {MAX_PODS} pods that one may have")
            if claim.reach is None and claim.spec.alpha_field:
                return Refusal("Unsupported", f"the claim {key.name} uses {claim.spec.alpha_field}, an alpha feature")
        return allocator.missing_class([claim.spec for claim in self._unallocated(pod)], inventory.classes)

    def _unallocated(self, pod: Pod) -> list[DeviceClaim]:
        """For a pod whose claims all exist."""
        claims = (self.session.cluster.devices.claims[key] for key in pod.device_claims if key not in self._promises)
        return [claim for claim in claims if claim.reach is None]

    def _is_anonymous(self, claims: Sequence[DeviceClaim]) -> bool:
        """Whether the claims cannot tell like devices apart, so that like nodes need be searched only once."""
        classes = self.session.cluster.devices.classes
        texts = [each.attribute for claim in claims for each in claim.spec.constraints]
        for ask in (ask for claim in claims for ask in claim.spec.asks):
            texts += [*ask.selectors, *classes[ask.device_class].selectors]
        return not any(mentions(text, IDENTITIES) for text in texts)

    def _devices(self, row: int) -> list[Device]:
        inventory, nodes = self.session.cluster.devices, self.session.cluster.nodes
        slices = inventory.slices(nodes.names[row])
        if shared := [each for each in inventory.slices("") if row in nodes.within(each.reach)]:
            slices = sorted([*slices, *shared], key=lambda each: each[:3])
        return [device for each in slices for device in each.devices]

    def _offered(self, devices: Iterable[Device], *, anonymous: bool) -> Offered:
        held, promised = self.session.cluster.devices.holders, self._promised
        return tuple(
            (shape.anonymous if anonymous else shape, id_ not in held and id_ not in promised)
            for id_, shape, _ in devices
        )

    def _promise(self, claim: DeviceClaim, given: list[tuple[DeviceAsk, Device]]) -> None:
        classes, asks = self.session.cluster.devices.classes, dict.fromkeys(ask for ask, _ in given)
        results = [
            {"request": ask.name, **device.id._asdict(), **({"adminAccess": True} if ask.admin else {})}
            for ask, device in given
        ]
        config = [
            {**each, "source": "FromClass", "requests": [ask.name]}
            for ask in asks
            for each in classes[ask.device_class].config
        ]
        for each in claim.config:
            names = tuple(each.get("requests") or ())
            if not names or any(ask.is_among(names) for ask in asks):
                config.append({**each, "source": "FromClaim"})
        served = reach.common(device.reach for _, device in given)
        allocation = {"devices": {"results": results, "config": config}, "nodeSelector": reach.node_selector(served)}
        self._promises[claim.key] = _Promise(claim.uid, allocation, served)
        self._promised |= devices_in(allocation)

    def _withdraw(self, key: Key) -> None:
        self._promised -= devices_in(self._promises.pop(key).allocation)
