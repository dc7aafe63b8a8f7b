"""Kueue, from a binary and a file of its rendered manifests that the user supplies."""

import base64
from collections.abc import Sequence
from pathlib import Path

from .api import Object
from .control_plane import ControlPlane
from .manager import Manager, merged


class Peer(Manager):
    """Its visibility API is off, because that server keeps its keys at a fixed path under /."""

    name = "peer"

    def __init__(
        self, plane: ControlPlane, binary: Path, manifests: Path, extra_args: Sequence[str] = ()
    ) -> None:
        super().__init__(plane, binary, manifests.read_text(), extra_args)
        self._volume = plane.directory / "peer-certificates"
        self._volume.mkdir(exist_ok=True)

    def _arguments(self, args: list[str], config: Path) -> list[str]:
        return [f"--config={config}" if arg.startswith("--config=") else arg for arg in args]

    def _local_settings(self) -> Object:
        own = {
            "webhook": {"certDir": str(self._volume)},
            "leaderElection": {"resourceNamespace": self.manifest("Namespace")["metadata"]["name"]},
            "featureGates": {"VisibilityOnDemand": False},
        }
        settings: Object = merged(super()._local_settings(), own)
        return settings

    def _is_ready(self) -> bool:
        self._mount_secret()
        return super()._is_ready()

    def _mount_secret(self) -> None:
        """Does the kubelet's part: the peer fills its Secret, and waits to see it as files."""
        data: dict[str, str] = self._api.get(self.manifest("Secret")).get("data", {})
        # It takes the certificate for the sign that all are there.
        for name in sorted(data, key=lambda name: name == "tls.crt"):
            path, content = self._volume / name, base64.b64decode(data[name])
            if not path.exists() or path.read_bytes() != content:
                (draft := self._volume / "draft").write_bytes(content)
                draft.replace(path)
