"""The people who use the fleet while faults are injected."""

import asyncio

from karmada_py.api import kinds
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import dig
from karmada_py.api.views import TemplateRef
from karmada_py.errors import KarmadaError
from karmada_py.hub.clusters.tainting import set_taint
from karmada_py.kube import ConflictError, InvalidError, NotFoundError
from tests.support.builders import (
    AGGREGATED,
    DYNAMIC,
    deployment,
    job,
    obj,
    only,
    policy,
    rolling,
    stateful_set,
    weights,
    with_claim,
)
from tests.support.waiting import eventually_async

MEMBERS, CPUS, NS, CAPPED = ("push", "proxied", "pull"), 16, "default", "capped"
QUOTA_PODS = 6
DRAIN = {"key": "drain", "effect": "NoExecute"}

# These last for the whole run, and ask for no CPU. They are moved and updated, but never scaled.
STEADY = rolling(
    deployment("steady", replicas=4, annotations={"karmada-py.io/start-seconds": "2"}), maxSurge=1, maxUnavailable=1
)
DB = stateful_set(replicas=3, spec={"volumeClaimTemplates": None})
CLAIM = with_claim(NS)[1]
_FAILOVER = {"failover": {"cluster": {}}}


async def insist(verb, *arguments, **options):
    """Tries until a server answers."""
    while True:
        try:
            return await verb(*arguments, **options)
        except (ConflictError, NotFoundError):
            return None
        except InvalidError:
            raise
        except KarmadaError:
            await asyncio.sleep(0.3)


class Operator:
    def __init__(self, hub, rng):
        self.apps = {}  # The replicas of each Deployment that comes and goes.
        self.pause = asyncio.Lock()  # While another holds it, the operator does nothing.
        self._hub, self._rng, self._made = hub, rng, 0

    async def begin(self):
        for kind, lasting in (
            (kinds.DEPLOYMENT, STEADY),
            (kinds.STATEFUL_SET, DB),
            (kinds.PERSISTENT_VOLUME_CLAIM, CLAIM),
        ):
            await self._apply(kind, lasting, self._weights())
        await self._hub.create(kinds.NAMESPACE, obj(kinds.NAMESPACE, CAPPED))
        quota = obj(kinds.FEDERATED_RESOURCE_QUOTA, "q", CAPPED, spec={"overall": {"pods": str(QUOTA_PODS)}})
        await self._hub.create(kinds.FEDERATED_RESOURCE_QUOTA, quota)
        for name in ("one", "two"):
            await self._apply(kinds.DEPLOYMENT, deployment(name, CAPPED), DYNAMIC)

    async def work(self, stop):
        on_apps = [self._scale, self._scale, self._retarget, self._delete, self._create]
        others = [self._reweigh, self._update, self._taint, self._suspend, self._scale_capped, self._run_job]
        others += [self._delete_work, self._delete_execution_namespace]
        while not stop.is_set():
            async with self.pause:
                await (self._rng.choice([*on_apps, *on_apps, *others]) if len(self.apps) > 5 else self._create)()
            await asyncio.sleep(self._rng.random() * 0.7)

    async def end(self):
        """Leaves nothing in the way of converging."""
        for name in MEMBERS:
            await insist(set_taint, self._hub, name, DRAIN, present=False)
        for name in ("steady", "db"):
            await self._edit_policy(name, suspension=None)
        for name, replicas in self.apps.items():
            await self._resize(name, min(replicas, 4))

    async def remove_unmanaged_apps(self, members):
        """Those that were made after the snapshot. It goes by the Clusters' lists alone."""
        for name, client in members.items():
            for each in dig(await self._hub.get(kinds.CLUSTER, name), "status", "unmanagedObjects", default=()):
                if each["name"].startswith("app-") and each["name"] not in self.apps:
                    await client.delete(kinds.DEPLOYMENT, each["name"], NS)

    async def outgrow_the_fleet(self):
        """A placed service must then take all the room that there is."""
        await self._apply(kinds.DEPLOYMENT, deployment("wide", cpu=1), DYNAMIC)
        await eventually_async(lambda: self._hub.get(kinds.RESOURCE_BINDING, "wide-deployment", NS))
        await self._resize("wide", CPUS * len(MEMBERS) + 1)

    async def _resize(self, name, replicas):
        self.apps[name] = replicas
        await insist(self._hub.patch, kinds.DEPLOYMENT, name, NS, {"spec": {"replicas": replicas}})

    async def _apply(self, kind, template, placement):
        await insist(self._hub.create, kinds.PROPAGATION_POLICY, policy(template, placement, **_FAILOVER))
        await insist(self._hub.create, kind, template)

    async def _edit_policy(self, name, **spec):
        await insist(self._hub.patch, kinds.PROPAGATION_POLICY, name, NS, {"spec": spec})

    def _app(self):
        return self._rng.choice(list(self.apps))

    def _placement(self):
        return self._rng.choice([DYNAMIC, AGGREGATED]) | only(*self._rng.sample(MEMBERS, self._rng.randint(2, 3)))

    def _weights(self):
        some = self._rng.sample(MEMBERS, self._rng.randint(1, 3))
        return weights(**{name: self._rng.randint(1, 4) for name in some}) | only(*some)

    async def _create(self):
        if len(self.apps) < 8:
            self._made += 1
            share = self._rng.choice([{}, {"cores": 20, "gpu_mib": 100}])
            app = deployment(name := f"app-{self._made}", replicas=self._rng.randint(1, 4), cpu=1, **share)
            await self._apply(kinds.DEPLOYMENT, app, self._placement())
            self.apps[name] = app["spec"]["replicas"]

    async def _scale(self):
        await self._resize(self._app(), self._rng.choice([*range(5), *range(5), CPUS * len(MEMBERS) + 1]))

    async def _scale_capped(self):
        change = {"spec": {"replicas": self._rng.randint(0, QUOTA_PODS)}}
        await insist(self._hub.patch, kinds.DEPLOYMENT, self._rng.choice(["one", "two"]), CAPPED, change)

    async def _retarget(self):
        await self._edit_policy(self._app(), placement=self._placement())

    async def _reweigh(self):
        await self._edit_policy(self._rng.choice(["steady", "steady", "db", "data"]), placement=self._weights())

    async def _update(self):
        change = {"spec": rolling(STEADY, image=f"app:{self._rng.randint(1, 9)}")["spec"]}
        await insist(self._hub.patch, kinds.DEPLOYMENT, "steady", NS, change)

    async def _taint(self):
        drained = self._rng.choice([*MEMBERS, None, None])
        for name in MEMBERS:
            await insist(set_taint, self._hub, name, DRAIN, present=name == drained)

    async def _suspend(self):
        clusters = {"dispatchingOnClusters": {"clusterNames": [self._rng.choice(MEMBERS)]}}
        await self._edit_policy(self._rng.choice(["steady", "db"]), suspension=self._rng.choice([clusters, None]))

    async def _run_job(self):
        self._made += 1
        batch = job(f"job-{self._made}", parallelism=2, annotations={"karmada-py.io/run-seconds": "1"})
        await self._apply(kinds.JOB, batch, self._weights())

    async def _delete(self):
        del self.apps[name := self._app()]
        for kind in self._rng.sample([kinds.DEPLOYMENT, kinds.PROPAGATION_POLICY], 2):
            await insist(self._hub.delete, kind, name, NS)

    async def _delete_work(self):
        namespace, name = TemplateRef.of(self._rng.choice([DB, CLAIM])).work(self._rng.choice(MEMBERS))
        await insist(self._hub.delete, kinds.WORK, name, namespace)

    async def _delete_execution_namespace(self):
        try:
            await self._hub.delete(kinds.NAMESPACE, name := execution_namespace(self._rng.choice(MEMBERS)))
        except KarmadaError:
            return
        raise AssertionError(f"{name} could be deleted")
