"""Child processes that cannot outlive this one, and ports for them."""

import contextlib
import http.client
import random
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from .wait import PATIENCE, wait_for

LOOPBACK = "127.0.0.1"

PORTS_PER_BLOCK = 50


class ClusterError(Exception):
    """A failure whose message is all that the user needs."""


def _own_ports() -> Iterator[int]:
    """Ports from blocks that no other process which uses this module has, while this one lives."""
    blocks = range(20000, 32000, PORTS_PER_BLOCK)
    with contextlib.ExitStack() as claims:
        for first in random.SystemRandom().sample(blocks, len(blocks)):
            try:
                claims.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0usher-ports-{first}")
            except OSError:
                continue
            yield from range(first, first + PORTS_PER_BLOCK)


_ports = _own_ports()


def free_port() -> int:
    """A port below the ephemeral range, so that no connection takes it during a restart."""
    for port in _ports:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port
    raise ClusterError("no port is free")


# The path of the readiness probe in deploy/default/manager.yaml.
READINESS_PROBE = "/readyz?exclude=watches"


def answers(port: int, path: str) -> bool:
    """Whether the plain HTTP server at `port` answers a GET of `path` with 200."""
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=5)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def tethered(command: Sequence[str | Path]) -> list[str]:
    """`command`, such that the kernel kills it when the thread that started it is gone."""
    return ["setpriv", "--pdeathsig", "KILL", "--", *map(str, command)]


class Process:
    """A server whose output goes to the file `log`.  Start it from the main thread."""

    def __init__(
        self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = Path(command[0]).name
        self.log = log
        with log.open("wb") as output:
            # A session of its own keeps Ctrl-C away, so that we choose the order of stopping.
            self._child = subprocess.Popen(
                tethered(command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
        self.pid = self._child.pid

    @property
    def status(self) -> int | None:
        """The exit status, the negated signal, or None while it runs."""
        return self._child.poll()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def tail(self) -> str:
        return "\n".join(self.output().splitlines()[-80:])

    def failure(self, what: str) -> ClusterError:
        return ClusterError(f"{self.name} {what}; its log ends:\n{self.tail()}")

    def wait_until(self, probe: Callable[[], bool], what: str) -> None:
        """Waits for `probe`, but not for a process that has died."""
        try:
            wait_for(lambda: self.status is not None or probe(), what, timeout=4 * PATIENCE)
        except TimeoutError:
            raise self.failure(f"did not get {what}") from None
        if self.status is not None:
            raise self.failure(f"ended with status {self.status} before it got {what}")

    def terminate(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self._child.send_signal(signal.SIGTERM)
        try:
            return self._child.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
            raise self.failure("ignored SIGTERM") from None

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()
