"""Sends the pods that need it to our node scheduler, in a form that their node can enforce."""

from karmada_py.api import pods, wire
from karmada_py.api.objects import Json, annotations_of, dig


def is_routed(template: Json) -> bool:
    return bool(dig(template, "spec", "schedulerName") == wire.NODE_SCHEDULER_NAME)


def route(template: Json) -> None:
    """Leaves alone an ordinary pod, and one that names a scheduler of its own."""
    named = dig(template, "spec", "schedulerName", default=wire.DEFAULT_SCHEDULER_NAME)
    if named == wire.DEFAULT_SCHEDULER_NAME and pods.wants_node_scheduler(template):
        template["spec"]["schedulerName"] = wire.NODE_SCHEDULER_NAME


def enforce_fraction(template: Json) -> None:
    """Rewrites KubeShare's annotations, which no node reads, as HAMi's resources on the main container."""
    annotations, containers = annotations_of(template), dig(template, "spec", "containers", default=[])
    fraction = pods.kubeshare_fraction(annotations)
    if not fraction or not containers or any(pods.container_requests(each).get(pods.GPU) for each in containers):
        return
    main = next(
        (each for each in containers if each.get("name") == annotations.get(pods.MAIN_CONTAINER)), containers[0]
    )
    memory = (
        {pods.GPU_MEMORY: fraction.memory_mib}
        if fraction.memory_mib
        else {pods.GPU_MEMORY_PERCENT: fraction.cores_percent}
    )
    asked = {pods.GPU: 1, pods.GPU_CORES: fraction.cores_percent, **memory}
    limits = dig(main, "resources", "limits", default={}) | {name: str(amount) for name, amount in asked.items()}
    main["resources"] = {**(main.get("resources") or {}), "limits": limits}
