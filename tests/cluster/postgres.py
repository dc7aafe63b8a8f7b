"""A PostgreSQL server on loopback, whose data is gone when it is closed."""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .api import Object
from .manager import NAMESPACE
from .pki import KeyPair
from .process import LOOPBACK, ClusterError, Process, free_port
from .wait import wait_for

SECRET_NAME = "usher-postgres"
# What makes Usher use the database of `Postgres.secret()`.
SETTINGS = {"jobHistory": {"postgres": {"secretName": SECRET_NAME}}}

OPTIONS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",  # Leaves nothing in /dev/shm after a kill.
    "fsync": "off",  # The machine does not crash, so a commit still survives a kill.
    "timezone": "Pacific/Auckland",  # Far from UTC, so that a query which assumes UTC shows.
}


def _programs() -> Path:
    """The directory of the server's programs, which Debian keeps off PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    if newest := max(versions, key=lambda each: float(each.parts[-3]), default=None):
        return newest.parent
    raise ClusterError("PostgreSQL's initdb is not on PATH: run scripts/install-packages postgres")


def _state_and_parent(pid: int) -> tuple[str, int]:
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", 0
    return state, int(parent)


class Postgres:
    """Has the database `usher`, owned by the user `usher`, who has a password and no other right.

    Call `start()` from the main thread.
    """

    def __init__(self) -> None:
        self._bin = _programs()
        # The server refuses to run as root, and another user may not reach root's TMPDIR.
        is_root = os.geteuid() == 0
        parent = "/tmp" if is_root else None
        self.directory = Path(tempfile.mkdtemp(prefix="usher-postgres-", dir=parent))
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.uri = self.uri_of("usher")
        self.process: Process | None = None
        self._data = self.directory / "data"
        self._as_user: list[str] = []
        if is_root:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
            self._as_user = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}"]
            self._as_user += ["--clear-groups", "--pdeathsig=KILL", "--"]

    def uri_of(self, user: str, database: str = "usher") -> str:
        return f"postgresql://{user}:{self.password}@{LOOPBACK}:{self.port}/{database}"

    def secret(self, uri: str | None = None) -> Object:
        """The Secret that SETTINGS names."""
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": SECRET_NAME, "namespace": NAMESPACE},
            "stringData": {"uri": self.uri if uri is None else uri},
        }

    def start(self) -> None:
        """Returns once the server takes connections.  After `kill()` it has its data again."""
        is_new = not self._data.exists()
        if is_new:
            self._initialize()
        options = [f"--{name}={value}" for name, value in OPTIONS.items()]
        command = [str(self._bin / "postgres"), "-D", str(self._data), "-p", str(self.port)]
        self.process = Process(self._as_user + command + options, self.directory / "log")
        self.process.name = "postgres"
        self.process.wait_until(self._is_ready, "ready")
        if is_new:
            self.administer(f"CREATE USER usher PASSWORD '{self.password}'")
            self.administer("CREATE DATABASE usher OWNER usher")

    def _initialize(self) -> None:
        password = self.directory / "password"
        password.write_text(self.password)
        password.chmod(0o644)
        command = [str(self._bin / "initdb"), "--no-sync", "--username=postgres", "--no-locale"]
        command += ["--encoding=UTF8", "--auth=scram-sha-256", f"--pwfile={password}"]
        self._run([*self._as_user, *command, str(self._data)])

    def _is_ready(self) -> bool:
        command = [str(self._bin / "pg_isready"), "-q", "-d", self.uri_of("postgres", "postgres")]
        return subprocess.run(command, check=False).returncode == 0

    def _run(self, command: list[str], stdin: str = "") -> str:
        env = os.environ | {"PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"}
        result = subprocess.run(
            command, input=stdin.encode(), capture_output=True, cwd="/", env=env, check=False
        )
        if result.returncode:
            raise ClusterError(result.stderr.decode(errors="replace"))
        return result.stdout.decode()

    def query(self, sql: str, uri: str | None = None) -> list[list[str]]:
        """The rows of all statements in `sql`, as text.  NULL is "", and times are in UTC."""
        command = [str(self._bin / "psql"), "-XqAt0", "-F", "\x1f", "-v", "ON_ERROR_STOP=1"]
        output = self._run([*command, uri or self.uri], sql)
        return [row.split("\x1f") for row in output.split("\0")[:-1]]

    def table(self, sql: str) -> str:
        """The result as psql shows it to a person."""
        return self._run([str(self._bin / "psql"), "-X", "-c", sql, self.uri])

    def administer(self, sql: str) -> list[list[str]]:
        """Like `query`, but as the superuser and in the database `postgres`."""
        return self.query(sql, self.uri_of("postgres", "postgres"))

    def serve_tls(self, pair: KeyPair) -> None:
        """Returns once new connections can have TLS."""
        owner = self._data.stat()
        for source, name in ((pair.certificate, "server.crt"), (pair.key, "server.key")):
            copy = Path(shutil.copy(source, self._data / name))
            os.chown(copy, owner.st_uid, owner.st_gid)
            copy.chmod(0o600)
        self.administer("ALTER SYSTEM SET ssl = on; SELECT pg_reload_conf()")
        wait_for(lambda: self.administer("SHOW ssl") == [["on"]], "PostgreSQL to serve TLS")

    def _signal_all(self, number: signal.Signals) -> list[int]:
        """Signals the server and its children, each of which has a process group of its own."""
        assert self.process
        server = self.process.pid
        os.kill(server, signal.SIGSTOP)  # So that it starts no child meanwhile.
        wait_for(lambda: _state_and_parent(server)[0] == "T", "PostgreSQL to stop")
        pids = [int(each.name) for each in Path("/proc").glob("[0-9]*")]
        children = [pid for pid in pids if _state_and_parent(pid)[1] == server]
        for pid in [*children, server]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return children

    def kill(self) -> None:
        """Ends all its processes with SIGKILL."""
        assert self.process
        children = self._signal_all(signal.SIGKILL)
        self.process.kill()
        self.process = None
        # A new server refuses to start while a child of the old one has the shared memory.
        wait_for(lambda: all(_state_and_parent(each)[0] in "XZ" for each in children), "its end")

    @contextlib.contextmanager
    def hung(self) -> Iterator[None]:
        """Meanwhile the kernel accepts connections, but nothing answers."""
        self._signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    def close(self) -> None:
        if self.process and self.process.status is None:
            server = self.process
            os.kill(server.pid, signal.SIGQUIT)  # Immediate, but frees the shared memory.
            wait_for(lambda: server.status is not None, "PostgreSQL to end")
        shutil.rmtree(self.directory)


@contextlib.contextmanager
def postgres() -> Iterator[Postgres]:
    with contextlib.closing(Postgres()) as server:
        server.start()
        yield server
