"""A deterministic simulation: one seed chooses the fleet, and then who takes each small step.

The hub's core is the real one. Its caches lag, each kind by its own amount; its writes conflict, are lost or go
unanswered; and it restarts between any two of them.
"""

import random
import sys

from karmada_py.api import kinds
from karmada_py.api.views import Binding, Work
from karmada_py.placement.scheduler.eviction_limits import EvictionSettings
from tests.model.fleet import ModelFleet
from tests.model.hub import BINDING
from tests.model.invariants import Invariants
from tests.support.builders import (
    AGGREGATED,
    DYNAMIC,
    EVEN,
    deployment,
    in_order,
    job,
    obj,
    only,
    policy_for,
    rolling,
    stateful_set,
    weights,
    with_claim,
)

STEPS_PER_ROUND = 500
CLUSTERS = ("a", "b", "c")
_DELETING = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"}}


class Driver:
    """A subclass sets `fleet` and `invariants`, and says what operators do in `_actions`."""

    rounds = 10

    def __init__(self, rng, clusters, *, operations=12):
        self.rng, self._clusters = rng, clusters
        self.trace = []  # What users and faults did, for reading a failure.
        steps = {self._hear: 300, self._reconcile: 300, self._cycle: 60, self._sync: 200, self._run_pods: 80}
        steps |= {self._report: 40, self._tick: 20, self._restart: 2, self._operate: operations}
        self._steps, self._odds = list(steps), list(steps.values())

    def run(self):
        """Returns how many steps it took, leaving out those that bring the fleet to rest after each round."""
        for _ in range(self.rounds):
            self._unreliable()
            for step in self.rng.choices(self._steps, self._odds, k=STEPS_PER_ROUND):
                step()
            self.trace.append("rest")
            self.fleet.hub.write_fate = lambda: None
            self.fleet.hub.fire_timers()
            self.fleet.wait(10, self.invariants.after_member_step)
            self.invariants.at_rest()
        return self.rounds * STEPS_PER_ROUND

    # The hub

    def _unreliable(self):
        self.fleet.hub.write_fate = lambda: self.rng.choices([None, "lost", "unanswered"], [18, 1, 1])[0]

    def _hear(self):
        if kinds_ := [kind for kind, events in self.fleet.objects.unheard.items() if events]:
            self.fleet.hub.hear(self.rng.choice(kinds_))

    def _reconcile(self):
        if keys := [*self.fleet.hub.running, *self.fleet.hub.startable()]:
            self.fleet.hub.advance(self.rng.choice(keys))

    def _cycle(self):
        self.fleet.hub.schedule()

    def _tick(self):
        self.fleet.now += self.rng.choice([0.1, 1, 1, 10])
        self.fleet.hub.fire_timers()

    def _restart(self):
        self.trace.append("restart")
        self.fleet.restart()
        self._unreliable()

    # The members

    def _member(self):
        return self.fleet.members[self.rng.choice(self._clusters)]

    def _sync(self):
        if works := self.fleet.work_keys():
            self.fleet.sync(self.rng.choice(works))
            self.invariants.after_member_step()

    def _run_pods(self):
        if copies := list((member := self._member()).copies.values()):
            member.start_pods(copy := self.rng.choice(copies), most=2)
            if self.rng.random() < 0.2:
                member.finish_pod(copy)

    def _report(self):
        self.fleet.publish_report(self._member())

    # The operators

    def _operate(self):
        action = self.rng.choice(self._actions())
        self.trace.append(f"{action.__name__[1:]} {action()}")
        self.invariants.edited()

    def _cut_off(self):
        name, reachable = self.rng.choice(self._clusters), self.rng.random() < 0.75
        self.fleet.set_reachable(name, reachable)
        return name, not reachable


class Simulation(Driver):
    """Services, a Job and a claim, which operators scale, update, move and suspend."""

    def __init__(self, seed):
        super().__init__(rng := random.Random(seed), CLUSTERS)
        nodes = {name: rng.randint(2, 5) for name in CLUSTERS}
        self.fleet = ModelFleet(settings=EvictionSettings(stuck_after_seconds=60), **nodes)
        self.templates = {
            "web": deployment("web", replicas=6, cpu=1),
            "api": rolling(deployment("api", replicas=3, cpu=2), maxSurge=0, maxUnavailable=1),
            "db": stateful_set(replicas=3, cpu=1, spec=_DELETING),
            "batch": job(parallelism=2, completions=4, cpu=1),
            "data": with_claim("default")[1],
        }
        self._service = obj(kinds.SERVICE, "web", "default", spec={})
        self._rules = {name: ([self._placement()], {}) for name in self.templates}
        quota = rng.choice([0, 22, 30])
        if quota:
            self.fleet.apply(obj(kinds.FEDERATED_RESOURCE_QUOTA, "q", "default", spec={"overall": {"cpu": str(quota)}}))
        self.invariants = Invariants(self.fleet, self.templates, quota)
        self.invariants.edited()
        for name, template in self.templates.items():
            self._apply_policy(name)
            self.fleet.apply(template)
        self.fleet.apply(self._service)

    def _actions(self):
        actions = [self._taint, self._cut_off, self._slow_down, self._replace_policy, self._replace_policy]
        actions += [self._scale, self._scale, self._update, self._suspend]
        return [*actions, self._delete_work, self._delete_binding]

    def _placement(self):
        some = self.rng.sample(CLUSTERS, self.rng.randint(1, 3))
        scheduling = self.rng.choice([DYNAMIC, AGGREGATED, EVEN, weights(**{n: self.rng.randint(1, 5) for n in some})])
        return scheduling | self.rng.choice([only(*some), in_order(*some), {}])

    def _apply_policy(self, name):
        (placements, rules), served = self._rules[name], [self._service] if name == "web" else []
        self.fleet.apply(policy_for([self.templates[name], *served], *placements, **rules))

    def _taint(self):
        name, keys = self.rng.choice(CLUSTERS), self.rng.choice([(), (), ("drain",)])
        if self.fleet.members[name].reachable:
            self.fleet.taint(name, *keys)
        return name, keys

    def _slow_down(self):
        member = self._member()
        member.starts_pods = self.rng.random() < 0.7
        return member.name, not member.starts_pods

    def _replace_policy(self):
        name = self.rng.choice(list(self.templates))
        failover = self.rng.choice([{}, {"failover": {"cluster": {}, "failback": {"afterSeconds": 20}}}])
        self._rules[name] = [self._placement()], failover
        self._apply_policy(name)
        return name, self._rules[name]

    def _suspend(self):
        name, clusters = self.rng.choice(list(self.templates)), self.rng.sample(CLUSTERS, self.rng.randint(0, 1))
        self._rules[name][1]["suspension"] = {"dispatchingOnClusters": {"clusterNames": clusters}}
        self._apply_policy(name)
        return name, clusters

    def _edit(self, name, template):
        self.templates[name] = template
        self.fleet.apply(template)

    def _scale(self):
        name, replicas = self.rng.choice(["web", "api", "db"]), self.rng.choice([0, 2, 3, 4, 6, 9, 14])
        self._edit(name, self.templates[name] | {"spec": self.templates[name]["spec"] | {"replicas": replicas}})
        return name, replicas

    def _update(self):
        name, image = self.rng.choice(["web", "api", "db"]), self.rng.choice(["app:1", "app:2", "app:3", "broken"])
        self._edit(name, rolling(self.templates[name], image=image))
        return name, image

    # Each of these two leaves a copy's other record. With neither, it is as unknown as after a restore of the hub.

    def _delete_work(self):
        if works := self.fleet.objects.all("Work"):
            work = Work(self.rng.choice(works))
            if (binding := self.fleet.objects.get(BINDING, work.binding)) and not Binding(binding).deleting:
                self.fleet.objects.delete(work.raw)
                return work.key
        return None

    def _delete_binding(self):
        template = self.templates[name := self.rng.choice(list(self.templates))]
        binding, copies = self.fleet.binding(template), self.fleet.copies(template)
        if binding and not all(self.fleet.members[each].reachable for each in binding.tasks):
            return None  # Only the binding says that those replicas count against no quota.
        if binding and all(self._is_record(binding.template.work(each)) for each in {**copies, **binding.dispatched}):
            self.fleet.objects.delete(binding.raw)
            return name
        return None

    def _is_record(self, key):
        work = Work(self.fleet.objects.get("Work", key) or {})
        return work.raw and not work.deleting and (work.is_acknowledged or not work.only_observes)


def run(seeds, kind=Simulation):
    """Returns the steps taken. A failure names its seed, and what was done up to it."""
    steps = 0
    for seed in seeds:
        simulation = kind(seed)
        try:
            steps += simulation.run()
        except Exception as error:
            error.add_note("\n".join([f"seed {seed}, after:", *simulation.trace[-30:]]))
            raise
    return steps


if __name__ == "__main__":
    print(run(range(*map(int, sys.argv[1:]))), "steps")
