"""Our node scheduler beside the real kube-scheduler, on one API server: each binds the same backlog of pods."""

import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.hub_load import each
from benchmarks.measuring import cpu_seconds, peak_megabytes
from karmada_py.api import kinds
from karmada_py.api.objects import Json, Key
from karmada_py.kube import Client, connect
from karmada_py.runtime.informer import Informer
from karmada_py.runtime.process import run_command
from karmada_py.sandbox.binaries import find_binaries
from karmada_py.sandbox.control_plane import ControlPlane, Etcd, Host, Service
from karmada_py.sandbox.fleet import KARMADA_PY
from karmada_py.sandbox.fleet_file import MemberSpec
from karmada_py.sandbox.folder import Folder
from karmada_py.sandbox.nodes import sync_nodes
from karmada_py.sandbox.processes import Lifeline
from karmada_py.sandbox.startup import stop_processes


def pod(key: Key, scheduler: str) -> Json:
    container = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}
    return {"metadata": key._asdict(), "spec": {"schedulerName": scheduler, "containers": [container]}}


async def lap(client: Client, service: Service, scheduler: str, size: int) -> dict[str, float]:
    """Timed from the first bind to the last, so that starting up does not count."""
    await each(
        [Key("default", f"{scheduler}-{number}") for number in range(size)],
        lambda key: client.create(kinds.POD, pod(key, scheduler)),
    )
    selector = f"spec.schedulerName={scheduler},spec.nodeName!="
    bound, moments = (
        Informer(client, kinds.POD, reduce=lambda obj: True, field_selector=selector, metadata_only=True),
        [],
    )
    bound.subscribe(lambda *_: moments.append(time.monotonic()))
    following = asyncio.create_task(bound.run())
    await bound.synced.wait()
    service.launch()
    while len(moments) < size:
        if not service.running:
            raise service.failure("exited")
        await asyncio.sleep(0.2)
    result = {
        "podsPerSecond": round(size / (moments[-1] - moments[0])),
        "cpuSeconds": round(cpu_seconds(service.pid), 1),
        "peakMegabytes": peak_megabytes(service.pid),
    }
    following.cancel()
    service.kill()
    return result


def race(quick: bool) -> dict[str, object]:
    nodes, size = (50, 250) if quick else (1000, 5000)

    async def main() -> dict[str, object]:
        async with connect(plane.kubeconfig) as client:
            await sync_nodes(
                client, MemberSpec.model_validate({"name": "bench", "nodePools": [{"name": "general", "nodes": nodes}]})
            )
            # Ours goes second, and so also has the other's pods to hold.
            return {
                "kube-scheduler": await lap(client, theirs, "default-scheduler", size),
                "karmada-py": await lap(client, ours, "karmada-py", size),
            }

    with tempfile.TemporaryDirectory() as root:
        host = Host(Folder(Path(root)), find_binaries(), Lifeline())
        try:
            (etcd := Etcd(host)).start()
            (plane := ControlPlane(host, etcd, "bench")).start()
            shared = [f"--kubeconfig={plane.kubeconfig}"]
            limits = ["--kube-api-qps=5000", "--kube-api-burst=5000", "--leader-elect=false", "--secure-port=0"]
            theirs = Service(host, "kube-scheduler", [host.bin_dir / "kube-scheduler", *shared, *limits])
            ours = Service(host, "ours", [*KARMADA_PY, "node-scheduler", *shared, "--listen=127.0.0.1:0"])
            return run_command(main())
        finally:
            stop_processes(host.folder)
