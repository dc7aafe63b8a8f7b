"""Child processes that cannot outlive this one, and ports for them."""

import contextlib
import http.client
import random
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .wait import PATIENCE, wait_for

LOOPBACK = "127.0.0.1"

_handed_out: set[int] = set()


class ClusterError(Exception):
    """A failure whose message is all that the user needs."""


def free_port() -> int:
    """A port below the ephemeral range, so that no connection takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        if port not in _handed_out:
            _handed_out.add(port)
            return port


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
