"""The node's half of HAMi's protocol: serve the cards written on the pod that holds the node lock, then unlock."""

import orjson

from karmada_py.api import kinds
from karmada_py.api.objects import Json, annotations_of, key_of
from karmada_py.api.pods import GPU, container_requests, containers_of
from karmada_py.kube import Client
from karmada_py.sandbox.kubelet.errors import AdmissionError

REGISTER = "hami.io/node-nvidia-register"
LOCK = "hami.io/mutex.lock"
TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate"
BIND_PHASE = "hami.io/bind-phase"

_REASON = "UnexpectedAdmissionError"  # What a kubelet says when a device plugin returns an error.


def card_ids(register: str) -> frozenset[str]:
    if register.startswith("["):
        return frozenset(card["id"] for card in orjson.loads(register))
    return frozenset(_ids(register))


def _ids(cards: str) -> list[str]:
    return [card.split(",")[0] for card in cards.split(":") if card]


def check_assignment(pod: Json, cards: frozenset[str]) -> None:
    """Raises AdmissionError unless each container is given as many distinct cards of this node as it asks for."""
    entries = iter(annotations_of(pod).get(TO_ALLOCATE, "").split(";"))
    for _, container in containers_of(pod["spec"]):
        given, asked = _ids(next(entries, "")), container_requests(container).get(GPU, 0)
        if len(given) != asked or len(cards.intersection(given)) != asked:
            message = f"container {container['name']} asks for {asked} of this node's GPUs; {TO_ALLOCATE} gives {given}"
            raise AdmissionError(_REASON, message)


async def allocate(client: Client, pod: Json, cards: frozenset[str]) -> None:
    """Raises AdmissionError if the scheduler broke the protocol. Safe to repeat after a failure at any step."""
    key, node_name = key_of(pod), pod["spec"]["nodeName"]
    node = await client.get(kinds.NODE, node_name) or {}
    holder = annotations_of(node).get(LOCK, "").split(",")[1:]
    served = annotations_of(pod).get(BIND_PHASE) == "success"
    if holder != list(key):
        if served:
            return
        raise AdmissionError(_REASON, f"HAMi's node lock names {'/'.join(holder) or 'no pod'}, not this one")
    try:
        if not served:
            check_assignment(pod, cards)
            blanked = ";" * annotations_of(pod)[TO_ALLOCATE].count(";")
            await _annotate(client, pod, {TO_ALLOCATE: blanked, BIND_PHASE: "success"})
    except AdmissionError:
        await _annotate(client, pod, {BIND_PHASE: "failed"})
        await _unlock(client, node)
        raise
    await _unlock(client, node)


async def _annotate(client: Client, pod: Json, annotations: dict[str, str]) -> None:
    namespace, name = key_of(pod)
    patch = {"metadata": {"uid": pod["metadata"]["uid"], "annotations": annotations}}
    await client.patch(kinds.POD, name, namespace, patch)


async def _unlock(client: Client, node: Json) -> None:
    patch = {"metadata": {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {LOCK: None}}}
    await client.patch(kinds.NODE, node["metadata"]["name"], "", patch)
