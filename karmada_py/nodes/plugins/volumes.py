"""Sends a pod only where its volumes can follow, and has its unbound claims bound for the node that is chosen."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from karmada_py.api.objects import Key
from karmada_py.api.plurals import counted
from karmada_py.fit.arrays import Ints
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.volumes import VolumeClaim
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.cache.pods import Pod
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.bind_steps import BindClaim
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import Exclusion, PreBinding, Predicate, Reserving, SessionView
from karmada_py.nodes.plugins.volume_matching import Promise, VolumeMatcher, out_of_reach


class Volumes(NodePlugin, Predicate, Reserving, PreBinding):
    def __init__(self, arguments: Arguments) -> None:
        self._promises: dict[Key, Promise] = {}

    def open(self, session: SessionView) -> None:
        super().open(session)
        claims = session.cluster.storage.claims
        self._promises = {
            key: promise
            for key, promise in self._promises.items()
            if key in claims and claims[key].uid == promise.claim.uid and not claims[key].bound
        }

    def predicate(self, task: Task, rows: Ints) -> Iterable[Exclusion]:
        return list(self._exclusions(task.pod, rows)) if task.pod.volume_claims else ()

    def reserve(self, task: Task, row: int) -> Refusal | None:
        if unbound := self._unbound(task.pod):
            promises = VolumeMatcher(self.session.cluster, unbound, self._promises).match(row)
            if isinstance(promises, Refusal):
                return promises
            self._promises |= {each.claim.key: each for each in promises}
        return None

    def unreserve(self, task: Task) -> None:
        for key in task.pod.volume_claims:
            if self.session.cluster.storage.users.get(key, {}).keys() <= {task.pod.uid}:
                self._promises.pop(key, None)

    def pre_bind(self, task: Task, row: int) -> list[BindClaim]:
        promises = (self._promises[claim.key] for claim in self._unbound(task.pod))
        return [BindClaim(claim.key, claim.uid, node, volume) for claim, node, volume in promises]

    def _unbound(self, pod: Pod) -> list[VolumeClaim]:
        """For a pod whose claims all exist."""
        claims = self.session.cluster.storage.claims
        return [claims[key] for key in pod.volume_claims if not claims[key].bound]

    def _exclusions(self, pod: Pod, rows: Ints) -> Iterator[Exclusion]:
        cluster, storage, asked = self.session.cluster, self.session.cluster.storage, rows.tolist()
        if refusal := next(filter(None, (self._unusable(pod, key) for key in pod.volume_claims)), None):
            yield Exclusion(np.ones(len(rows), bool), refusal)
            return
        for claim in (storage.claims[key] for key in pod.volume_claims if storage.claims[key].bound):
            reached = cluster.nodes.within(storage.volumes[claim.volume].reach)
            if not reached.issuperset(asked):
                yield Exclusion(np.array([row not in reached for row in asked]), out_of_reach(claim))
        matcher = VolumeMatcher(cluster, unbound, self._promises) if (unbound := self._unbound(pod)) else None
        refused: dict[Refusal, list[int]] = {}
        for row in asked if matcher or storage.attach_limits else ():
            promises = matcher.match(row) if matcher else []
            if refusal := promises if isinstance(promises, Refusal) else self._over_limit(pod, row, promises):
                refused.setdefault(refusal, []).append(row)
        # The last to exclude anything is what the user is told, and a node out of reach says the least.
        for refusal in sorted(refused, key=lambda each: each.reason != "VolumeNodeAffinity"):
            yield Exclusion(np.isin(rows, refused[refusal]), refusal)

    def _unusable(self, pod: Pod, key: Key) -> Refusal | None:
        """What keeps the pod off every node."""
        storage = self.session.cluster.storage
        if problem := self._problem(pod, key):
            return Refusal("VolumeNotBound", f"the claim {key.name} {problem}")
        if "ReadWriteOncePod" in storage.claims[key].access_modes:
            for user in storage.users.get(key, {}).values():
                return Refusal("VolumeInUse", f"the claim {key.name} is ReadWriteOncePod, and pod {user.name} has it")
        return None

    def _problem(self, pod: Pod, key: Key) -> str:
        storage = self.session.cluster.storage
        if (claim := storage.claims.get(key)) is None:
            return "does not exist"
        if claim.problem:
            return claim.problem
        if key in pod.ephemeral_claims and claim.owner != pod.uid:
            return "belongs to another pod"
        if claim.bound:
            return "" if claim.volume in storage.volumes else "is bound to a volume that does not exist"
        if storage.forbidden:
            return f"is not bound, and this scheduler may not list {', '.join(sorted(storage.forbidden))}"
        name = claim.type.storage_class
        if name and name not in storage.classes:
            return f"is not bound, and its class {name} does not exist"
        return "" if name and storage.classes[name].waits_for_pod and not claim.volume else "is not bound yet"

    def _over_limit(self, pod: Pod, row: int, new: list[Promise]) -> Refusal | None:
        storage, node = self.session.cluster.storage, self.session.cluster.nodes.names[row]
        if (limits := storage.attach_limits.get(node)) is None:
            return None
        mounted, attached = storage.mounted.get(node, {}), storage.attachments.get(node, {})
        if len(mounted) + len(attached) + len(pod.volume_claims) <= min(limits.values()):
            return None
        volumes: set[tuple[str, object]] = {(each.driver, each.volume) for each in attached.values()}
        volumes |= {self._volume_of(key, self._promises) for key in mounted.values()}
        promises = {each.claim.key: each for each in new}
        for key in pod.volume_claims:
            if (volume := self._volume_of(key, promises)) not in volumes:
                volumes.add(volume)
                driver = volume[0]
                if driver in limits and sum(each == driver for each, _ in volumes) > limits[driver]:
                    limit = counted(limits[driver], f"{driver} volume")
                    problem = f"the claim {key.name} would pass their limit of {limit}"
                    return Refusal("VolumeLimit", problem)
        return None

    def _volume_of(self, key: Key, promises: Mapping[Key, Promise]) -> tuple[str, object]:
        """The driver of the claim's volume, and what tells it from others: its name or, until it has one, the claim."""
        storage = self.session.cluster.storage
        if (claim := storage.claims.get(key)) is None:
            return "", key
        if volume := storage.volumes.get(claim.volume or (promises[key].volume if key in promises else "")):
            return volume.driver, volume.name
        storage_class = storage.classes.get(claim.type.storage_class)
        return storage_class.provisioner if storage_class else "", key
