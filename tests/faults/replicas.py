"""Usher's replicas, each behind a proxy, and started again when it ends as a kubelet would."""

import json
import os
import re
import signal
import time
from pathlib import Path

from tests.cluster.api import Object
from tests.cluster.fault_proxy import FaultProxy
from tests.cluster.process import LOOPBACK, READINESS_PROBE, Process, answers, free_port
from tests.cluster.usher import SANITIZER_REPORT, merged

from .environment import Environment
from .seen_changes import Delivery

SHORT_LEASE = {"leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "400ms"}
# It outlasts a restart of the API server.
LONG_LEASE = {"leaseDuration": "10m", "renewDeadline": "9m", "retryPeriod": "400ms"}


class Replica:
    """Each process has `settings` merged into its configuration, as they are when it starts."""

    def __init__(
        self, environment: Environment, letter: str, lease: Object, settings: Object
    ) -> None:
        self._install, self._letter, self._lives = environment.install, letter, 0
        self.settings = settings
        self._directory = environment.plane.directory / letter
        self._directory.mkdir()
        self.proxy = FaultProxy(environment.api, self._directory)
        self.delivery = Delivery()
        self.proxy.on_reply = self.delivery.on_reply
        self.webhook_port, self._health_port = free_port(), free_port()
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": self.proxy.cluster}],
            "users": [{"name": "u", "user": {"token": environment.ushers_token()}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (self._directory / "kubeconfig").write_text(json.dumps(kubeconfig))
        self._start(lease)

    @property
    def name(self) -> str:
        """Of this process, as a field manager."""
        return f"{self._letter}{self._lives}"

    @property
    def serves(self) -> bool:
        return self._is_ready and not self._frozen_until

    def _start(self, lease: Object) -> None:
        self._lives += 1
        self._is_ready, self._frozen_until = False, 0.0
        settings = self.settings | {
            "leaderElection": lease,
            "webhook": {"host": LOOPBACK, "port": self.webhook_port},
            "health": {"healthProbeBindAddress": f"{LOOPBACK}:{self._health_port}"},
            "metrics": {"bindAddress": "0"},
            "featureGates": {"VisibilityOnDemand": False},
        }
        config = self._directory / "config"
        config.write_text(json.dumps(merged(self._install.shipped_config(), settings)))
        self.proxy.writer = self.name
        flags = [f"--config={config}", f"--kubeconfig={self._directory / 'kubeconfig'}"]
        log = self._directory / f"{self.name}.log"
        self.process = Process([self._install.binary, "run", *flags], log)

    def poll(self) -> None:
        """Fails if the process has ended for any reason but a kill or the loss of the Lease."""
        self.proxy.requests.clear()
        self.delivery.tick(is_running=not self._frozen_until)
        if self.process.status is not None:
            self._check_end(-signal.SIGKILL)
            for watch in self.proxy.watches():
                watch.cut()
            self._start(SHORT_LEASE)
        elif not self._frozen_until:
            self._is_ready = self._is_ready or answers(self._health_port, READINESS_PROBE)
        elif time.monotonic() > self._frozen_until:
            os.kill(self.process.pid, signal.SIGCONT)
            self._frozen_until = 0

    def freeze(self, seconds: float) -> None:
        if self.process.status is None:
            os.kill(self.process.pid, signal.SIGSTOP)
            self._frozen_until = time.monotonic() + seconds

    def footprint(self) -> tuple[float, int]:
        """Resident MiB, and open descriptors."""
        own = Path(f"/proc/{self.process.pid}")
        (kib,) = re.findall(r"VmRSS:\s+(\d+)", (own / "status").read_text())
        return int(kib) / 1024, len(os.listdir(own / "fd"))

    def log_lines(self, word: str) -> list[str]:
        """What any of this replica's processes has logged about `word`."""
        return [
            f"{line} ({log.stem})"
            for log in self._directory.glob("*.log")
            for line in log.read_text(errors="replace").splitlines()
            if word in line
        ]

    def stop(self) -> None:
        self.process.terminate()
        self._check_end(0)

    def close(self) -> None:
        self.process.kill()
        self.proxy.close()

    def _check_end(self, expected: int) -> None:
        status, output = self.process.status, self.process.output()
        if SANITIZER_REPORT.search(output):
            raise self.process.failure("has a sanitizer report")
        if status != expected and not (status == 1 and "lost the Lease" in output):
            raise self.process.failure(f"ended with status {status}")
