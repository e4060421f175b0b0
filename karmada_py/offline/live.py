"""Reading a hub into the inputs of a plan, for `plan --live` and `why`."""

import asyncio

from karmada_py.api import kinds
from karmada_py.api.documents import Document
from karmada_py.api.objects import Json, dig, key_of
from karmada_py.errors import InputError, RefusedError
from karmada_py.kube import Client, NotFoundError, discover
from karmada_py.offline.inputs import Inputs
from karmada_py.offline.plan import Planner
from karmada_py.placement.bindings import binding_key
from karmada_py.placement.explain import explain_stored
from karmada_py.placement.scheduler import Scheduler
from karmada_py.workloads.selection import SelectorIndex, selectors_of

_OURS = (
    kinds.CLUSTER,
    kinds.CAPACITY_REPORT,
    kinds.FEDERATED_RESOURCE_QUOTA,
    kinds.RESOURCE_BINDING,
    kinds.CLUSTER_RESOURCE_BINDING,
    kinds.PROPAGATION_POLICY,
    kinds.CLUSTER_PROPAGATION_POLICY,
    kinds.OVERRIDE_POLICY,
    kinds.CLUSTER_OVERRIDE_POLICY,
    kinds.INTERPRETER_CUSTOMIZATION,
)
_SOURCE = "the hub"


async def read_background(hub: Client, inputs: Inputs) -> Inputs:
    """Also adds to `inputs` what there is to plan, if it has no template or binding of its own.

    That is the templates that its policies select or, if it has no policy either, every binding.
    """
    background = await _read(hub)
    policies = inputs.of_kind(kinds.PROPAGATION_POLICY, kinds.CLUSTER_PROPAGATION_POLICY)
    if inputs.subjects:
        return background
    if not policies:
        subjects = background.of_kind(kinds.RESOURCE_BINDING, kinds.CLUSTER_RESOURCE_BINDING)
    else:
        subjects = await _selected(hub, policies)
    inputs.subjects = {(obj["apiVersion"], obj["kind"], key_of(obj)): Document(_SOURCE, obj) for obj in subjects}
    return background


async def _read(hub: Client) -> Inputs:
    background = Inputs()
    try:
        lists = await asyncio.gather(*(hub.list_all(kind) for kind in (*_OURS, kinds.CRD, kinds.PRIORITY_CLASS)))
    except NotFoundError:
        raise RefusedError(f"{hub.connection.server} is not a karmada-py hub: check --kubeconfig") from None
    for objects in lists[: len(_OURS)]:
        for obj in objects:
            background.ours.setdefault(obj["kind"], {})[key_of(obj)] = Document(_SOURCE, obj)
    for obj in (obj for objects in lists[len(_OURS) :] for obj in objects):
        background.subjects[obj["apiVersion"], obj["kind"], key_of(obj)] = Document(_SOURCE, obj)
    return background


async def _selected(hub: Client, policies: list[Json]) -> list[Json]:
    index, served = SelectorIndex(), await discover(hub)
    for policy in policies:
        index.set(key_of(policy), selectors_of(policy))
    wanted = [kind for kind in served.kinds if index.selects_kind(kind.api_version, kind.kind)]
    return [obj for kind in wanted for obj in await hub.list_all(kind) if index.strengths(obj)]


async def explain_live(hub: Client, scheduler: Scheduler, target: str, namespace: str | None) -> Json:
    typed, _, name = target.partition("/")
    if not typed or not name:
        raise InputError(f"{target!r} is not KIND/NAME, such as deployment/web")
    kind, namespace = (await discover(hub)).lookup(typed), namespace or hub.connection.namespace
    if (template := await hub.get(kind, name, namespace)) is None:
        raise InputError(
            f"the hub has no {kind.kind} {name}" + (f" in namespace {namespace}" if kind.namespaced else "")
        )
    planner = Planner(scheduler, Inputs(), await _read(hub))
    if (binding := planner.history.get(binding_key(template))) is None:
        if policy := planner.policies.claimant(template):
            raise RefusedError(
                f"{policy['kind']} {policy['metadata']['name']} selects {target}, but it has no binding yet"
            )
        raise RefusedError(f"no policy selects {target}, so it stays on the hub")
    return {
        **explain_stored(scheduler, binding, planner.fleet),
        "conditions": dig(binding, "status", "conditions", default=[]),
    }
