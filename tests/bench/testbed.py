"""A fresh control plane with one manager on it, and a load to apply."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tests.cluster import cluster, programs
from tests.cluster.api import Object
from tests.cluster.control_plane import ControlPlane
from tests.cluster.manager import Manager
from tests.cluster.process import ClusterError, Process

from . import counters
from .delay import DelayRelay
from .load import Load

# With no limit, a manager's own writes can hold up its Lease for longer than the default allows.
NO_REQUEST_LIMIT = {
    "clientConnection": {"qps": 10**6, "burst": 10**6},
    "leaderElection": {"leaseDuration": "10m", "renewDeadline": "9m"},
}

ManagerMaker = Callable[[ControlPlane], Manager]


class Plane(ControlPlane):
    """A bare one.  If it is `distant`, the manager reaches it through a relay."""

    go_gc = "100"  # As on a real cluster.

    def __init__(self, distant: bool = False, cache_checks: bool = True) -> None:
        self.relay = None
        super().__init__(bare=True)
        self.relay = DelayRelay(self._port) if distant else None
        # With 50,000 jobs a check takes minutes, and skews what it meets.
        if not cache_checks and programs.kubernetes_is_at_least("1.34"):
            self.apiserver_flags["feature-gates"] = "DetectCacheInconsistency=false"

    def write_kubeconfig(self, user: str, token: str) -> Path:
        path = super().write_kubeconfig(user, token)
        if self.relay:
            path.write_text(path.read_text().replace(f':{self._port}"', f':{self.relay.port}"'))
        return path

    def start_job_controller(self) -> None:
        flags = {"kubeconfig": self.kubeconfig, "leader-elect": "false", "secure-port": 0}
        limits = {"kube-api-qps": 1000, "kube-api-burst": 1000}
        self._spawn("kube-controller-manager", flags | limits | {"controllers": "job"})

    def curl(self, path: str) -> bytes:
        """Reads `path` as the administrator."""
        command = [
            *("curl", "--silent", "--show-error", "--fail", "--noproxy", "*"),
            *("--cacert", str(self._authority.certificate)),
            *("--header", f"Authorization: Bearer {self._token}"),
            f"https://127.0.0.1:{self._port}{path}",
        ]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode:
            raise ClusterError(f"GET {path}: {result.stderr.decode().strip()}")
        return result.stdout

    @property
    def servers(self) -> list[Process]:
        return self._processes


class Testbed(NamedTuple):
    plane: Plane
    manager: Manager
    load: Load

    @property
    def pid(self) -> int:
        assert self.manager.process
        return self.manager.process.pid

    def cpu_seconds(self) -> dict[str, float]:
        """Of everything that shares the machine."""
        pids = {server.name: server.pid for server in self.plane.servers}
        pids |= {"the manager": self.pid, "the load": os.getpid()}
        return {name: counters.cpu_seconds(pid) for name, pid in pids.items()}


@contextlib.contextmanager
def testbed(
    make: ManagerMaker,
    distant: bool = False,
    cache_checks: bool = True,
    settings: Object | None = None,
) -> Iterator[Testbed]:
    with contextlib.closing(Plane(distant, cache_checks)) as plane:
        plane.start()
        with (
            cluster.running(make(plane), NO_REQUEST_LIMIT | (settings or {})) as manager,
            contextlib.closing(Load(plane.api)) as load,
        ):
            yield Testbed(plane, manager, load)
