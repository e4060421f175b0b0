"""One short row for each binding, kept current so that a page of ten thousand costs only a sort."""

import orjson

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, Key, dig
from karmada_py.hub.propagation.works import targets_of
from karmada_py.hub.state import troubles

_STATES = {
    wire.SCHEDULED: "Waiting",
    wire.EVICTION_BLOCKED: "Blocked",
    wire.REPLICAS_STUCK: "Stuck",
    wire.FULLY_APPLIED: "NotApplied",
}
_WORST_FIRST = (*_STATES.values(), "Unhealthy", "Pending", "Healthy")
_READY_COUNTS = ("readyReplicas", "numberReady", "ready")


def workload_row(key: Key, binding: Json) -> Json:
    copies = {each["clusterName"]: each for each in dig(binding, "status", "aggregatedStatus", default=())}
    clusters = [_copy(name, wanted, copies.get(name, {})) for name, wanted in sorted(targets_of(binding).items())]
    wrong = troubles(binding)
    if trouble := next((type_ for type_ in _STATES if type_ in wrong), None):
        state, message = _STATES[trouble], dig(find_condition(binding, trouble), "message")
    elif sick := [each["name"] for each in clusters if each["health"] == wire.UNHEALTHY]:
        state, message = "Unhealthy", f"Not yet healthy in {', '.join(sick)}."
    elif unknown := [each["name"] for each in clusters if each["health"] != wire.HEALTHY]:
        state, message = "Pending", f"No word from {', '.join(unknown)}."
    else:
        state, message = "Healthy", ""
    resource = binding["spec"]["resource"]
    identity = {"namespace": key.namespace, "binding": key.name, "kind": resource["kind"], "name": resource["name"]}
    return {
        **identity,
        "replicas": binding["spec"].get("replicas"),
        "state": state,
        "message": message,
        "clusters": clusters,
    }


def _copy(cluster: str, wanted: int | None, copy: Json) -> Json:
    health = copy.get("health", wire.UNKNOWN)
    ready = next((count for field in _READY_COUNTS if type(count := dig(copy, "status", field)) is int), None)
    if ready is None and wanted is not None:
        is_job = any(dig(copy, "status", field) for field in ("active", "startTime"))
        ready = wanted if health == wire.HEALTHY and not is_job else 0
    return {"name": cluster, "wanted": wanted, "ready": ready, "health": health}


class WorkloadList:
    def __init__(self) -> None:
        self._rows: dict[Key, tuple[int, str, bytes]] = {}

    def update(self, key: Key, _old: Json | None, binding: Json | None) -> None:
        if binding is None:
            self._rows.pop(key, None)
            return
        row = workload_row(key, binding)
        words = (
            key.namespace,
            f"{row['kind']}/{row['name']}",
            row["state"],
            *(each["name"] for each in row["clusters"]),
        )
        self._rows[key] = (
            _WORST_FIRST.index(row["state"]),
            " ".join(words).lower(),
            bytes(memoryview(orjson.dumps(row))),
        )

    @property
    def problems(self) -> int:
        return sum(rank < len(_STATES) for rank, _, _ in self._rows.values())

    def page(self, query: str, number: int, size: int) -> Json:
        terms = query.lower().split()
        found = sorted(
            (rank, key) for key, (rank, text, _) in self._rows.items() if all(term in text for term in terms)
        )
        pages = max(1, -(-len(found) // size))
        number = min(number, pages)
        items = [orjson.loads(self._rows[key][2]) for _, key in found[(number - 1) * size : number * size]]
        return {"total": len(found), "page": number, "pages": pages, "items": items}
