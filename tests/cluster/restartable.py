"""A control plane whose servers can be restarted, and whose etcd can be compacted and read."""

import contextlib
import http.client
import json

from .api import Object
from .control_plane import ControlPlane
from .kinds import Namespace
from .pki import KeyPair
from .process import Process


class RestartablePlane(ControlPlane):
    """It stores every kind as JSON."""

    def __init__(self, bare: bool = False) -> None:
        super().__init__(bare)
        self._servers: dict[str, Process] = {}

    def _spawn(self, name: str, flags: dict[str, object]) -> Process:
        if name == "kube-apiserver":
            flags = self._flags = flags | {"storage-media-type": "application/json"}
        self._servers[name] = super()._spawn(name, flags)
        return self._servers[name]

    @property
    def address(self) -> tuple[int, KeyPair]:
        return self._port, self._authority

    def restart_apiserver(self, flags: dict[str, object]) -> None:
        self._servers["kube-apiserver"].kill()
        self._spawn("kube-apiserver", self._flags | flags).wait_until(self._serves, "ready")

    def kill_controllers(self) -> None:
        """Undoes start_controllers()."""
        for name in ("kube-controller-manager", "kube-scheduler"):
            self._servers[name].kill()

    def ask_etcd(self, path: str, request: Object) -> http.client.HTTPConnection:
        """The caller reads the reply, and closes the connection."""
        connection = http.client.HTTPConnection(self.etcd.removeprefix("http://"))
        connection.request("POST", path, json.dumps(request))
        return connection

    def compact(self, revision: int | None = None) -> bool:
        """Forgets what came before `revision`, or before now.  False if it had done so already."""
        request = {"revision": revision or self.api.snapshot(Namespace)[1]}
        with contextlib.closing(self.ask_etcd("/v3/kv/compaction", request)) as etcd:
            return etcd.getresponse().status == 200
