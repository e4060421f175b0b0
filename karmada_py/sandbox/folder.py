"""Where a local fleet keeps its files, and the ports that it remembers between runs."""

import json
import random
import socket
import threading
from collections.abc import Iterable
from pathlib import Path

from karmada_py.errors import RefusedError
from karmada_py.runtime.files import write_private

LOOPBACK = "127.0.0.1"
# Below the range that the kernel hands to outgoing connections, so a stopped server finds its port free again.
_PORTS = range(20_000, 32_000)


def port_is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_port(*, excluding: frozenset[int] = frozenset()) -> int:
    for port in random.SystemRandom().sample(_PORTS, 500):
        if port not in excluding and port_is_free(port):
            return port
    raise RefusedError(f"no free port on {LOOPBACK} between {_PORTS.start} and {_PORTS.stop}")


class Folder:
    """The layout of one fleet's folder. Creating the object touches nothing on disk."""

    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.run = self.root / "run"
        self.logs = self.root / "logs"
        self.pki = self.root / "pki"
        self.etcd = self.root / "etcd"
        self.bin = self.root / "bin"
        self.examples = self.root / "examples"
        self.env_file = self.root / "env"
        self.ports_file = self.root / "ports.json"
        self.record_file = self.root / "local-fleet.json"
        self._ports_lock = threading.Lock()

    def kubeconfig(self, cluster: str) -> Path:
        return self.root / f"{cluster}.kubeconfig"

    def agent_kubeconfig(self, member: str) -> Path:
        """The narrow hub credential of a Pull member's agent."""
        return self.pki / "agents" / f"{member}.kubeconfig"

    def entries(self, clusters: Iterable[str]) -> list[Path]:
        """Everything that a fleet of these clusters puts in the folder, beside its record."""
        folders = [self.etcd, self.pki, self.run, self.logs, self.bin, self.examples]
        return [*folders, self.env_file, self.ports_file, *map(self.kubeconfig, clusters)]

    def port(self, server: str) -> int:
        """The port of `server`: the same every time, so kubeconfigs stay valid across restarts."""
        with self._ports_lock:
            ports = self._ports()
            if server not in ports:
                ports[server] = free_port(excluding=frozenset(ports.values()))
                write_private(self.ports_file, json.dumps(ports))
            return ports[server]

    def forget_taken_ports(self) -> None:
        """Gives up the ports that other programs took while the fleet was down. Call it with nothing running."""
        with self._ports_lock:
            ports = {server: port for server, port in self._ports().items() if port_is_free(port)}
            write_private(self.ports_file, json.dumps(ports))

    def _ports(self) -> dict[str, int]:
        try:
            return {server: int(port) for server, port in json.loads(self.ports_file.read_bytes()).items()}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}  # New ports cost nothing but new kubeconfigs.
