"""What must hold of a model fleet, whatever its users, its members and its network do."""

from collections import Counter

from karmada_py.api import wire
from karmada_py.api.conditions import is_true
from karmada_py.api.pods import pod_requests
from karmada_py.api.views import Binding
from karmada_py.placement.request import Placement
from tests.model.hub import BINDING
from tests.model.member import rolling_bounds


class BrokenInvariantError(Exception):
    def __init__(self, name, details):
        super().__init__(f"{name}: {details}")
        self.name = name


def require(holds, name, details):
    if not holds:
        raise BrokenInvariantError(name, details())


def cpus_of(workload):
    return pod_requests(workload["spec"]["template"]["spec"])["cpu"] // 1000


class Invariants:
    """`templates` is the users' own dict of what they last applied, by name."""

    def __init__(self, fleet, templates, quota_cpus):
        self._fleet, self._templates, self._quota_cpus = fleet, templates, quota_cpus
        self._least, self._allowed, self._ready, self._totals = {}, {}, {}, {}
        self._finished = set()
        fleet.objects.on_change = self._stored
        for member in fleet.members.values():
            member.on_removed, member.on_created = self._removed, self._created

    def services(self):
        return {name: each for name, each in self._templates.items() if each["kind"] in ("Deployment", "StatefulSet")}

    def edited(self):
        """Members may act on any version that users have applied since the fleet was last at rest."""
        for name, service in self.services().items():
            replicas = service["spec"]["replicas"]
            allowed = rolling_bounds(service["spec"], replicas)[1] if service["kind"] == "Deployment" else 1
            # A smaller total takes effect at once, and under static weights it may take replicas that are ready.
            self._least[name] = self._least.get(name, 0) - max(0, self._totals.get(name, 0) - replicas)
            self._totals[name] = replicas
            self._allowed[name] = max(self._allowed.get(name, 0), allowed)

    def after_member_step(self):
        fleet = self._fleet
        for name, service in self.services().items():
            before, ready = self._ready.get(name, 0), sum(fleet.ready(service).values())
            floor, self._ready[name] = self._least[name] - self._allowed[name], ready
            require(ready >= min(before, floor), "ready floor", lambda: f"{name}: {ready} of {floor}")  # noqa: B023
            if service["kind"] == "StatefulSet":
                ordinals = Counter(pod.ordinal for copy in fleet.copies(service).values() for pod in copy.pods)
                require(max(ordinals.values(), default=0) < 2, "ordinal twice", ordinals.most_common)

    def at_rest(self):
        fleet = self._fleet
        for name, service in self.services().items():
            binding = fleet.binding(service)
            ready = sum(min(n, binding.dispatched.get(cluster, 0)) for cluster, n in fleet.ready(service).items())
            self._least[name], self._allowed[name] = min(ready, binding.replicas), 0
            if binding.shares and binding.condition("Scheduled")["reason"] == "Unschedulable":
                self._require_no_room(binding, cpus_of(service))
        self.edited()

    def _require_no_room(self, binding, cpus):
        if sum(binding.shares.values()) < binding.replicas and wire.STUCK_IN not in binding.annotations:
            placement, views = Placement.of(binding.placement), self._fleet.hub.fleet.clusters
            usable = [
                each for each in views.values() if each.ready and not each.taints and each.name not in binding.tasks
            ]
            usable = [each.name for each in usable if len(placement.terms) == 1 and placement.mentions(each.identity)]
            reserved = any(views[name].capacity.reserved_replicas for name in usable)
            room = {name: self._fleet.members[name].room_for(cpus) for name in usable}
            is_applied = binding.annotations.get(wire.APPLIED_PLACEMENT) == placement.text
            require(reserved or not is_applied or not any(room.values()), "short beside room", lambda: (binding, room))

    def _removed(self, copy):
        metadata, kind = copy.manifest["metadata"], copy.manifest["kind"]
        retention = copy.spec.get("persistentVolumeClaimRetentionPolicy", {})
        takes_data = kind == "PersistentVolumeClaim" or retention.get("whenDeleted") == "Delete"
        require(not takes_data, "claim deleted", lambda: metadata["name"])

    def _created(self, copy):
        name = copy.manifest["metadata"]["name"]
        require(name not in self._finished, "finished job run again", lambda: name)

    def _stored(self, old, new):
        if not new or new["kind"] != BINDING:
            return
        binding = Binding(new)
        parts = [binding.reports.get(name) for name in binding.shares]
        if binding.kind == "Job" and parts and all(each and is_true(each.raw, "Complete") for each in parts):
            done = sum(each.status["succeeded"] for each in parts)
            total = self._templates[binding.template_name]["spec"]["completions"]
            require(done >= total or binding.parts_without_cluster, "completions lost", lambda: binding)
            self._finished.add(binding.template_name)
        if self._quota_cpus:
            bindings = [each for each in map(Binding, self._fleet.objects.all(BINDING)) if each.replicas is not None]
            running = [(cpus_of(self._templates[each.template_name]), each) for each in bindings if _runs(each)]
            used = sum(cpus * sum(each.shares.values()) for cpus, each in running)
            require(used <= self._quota_cpus, "quota passed", lambda: f"{used} of {self._quota_cpus}")


def _runs(binding):
    return not any(is_true(report.raw, "Complete") for report in binding.reports.values())
