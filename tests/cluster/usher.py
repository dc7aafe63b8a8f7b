"""Usher as deploy/default installs it."""

from collections.abc import Sequence
from pathlib import Path

from . import programs
from .api import ApiError, Object
from .control_plane import ControlPlane
from .manager import NAMESPACE, SANITIZER_REPORT, Manager, merged

__all__ = ["NAMESPACE", "ROOT", "SANITIZER_REPORT", "VISIBILITY", "Usher", "merged"]

ROOT = Path(__file__).resolve().parents[2]
HAS_SELECTABLE_FIELDS = programs.kubernetes_is_at_least("1.30")
INSTALL = ROOT / ("deploy/default" if HAS_SELECTABLE_FIELDS else "deploy/kubernetes-1.29")
VISIBILITY = "/apis/visibility.kueue.x-k8s.io"


class Usher(Manager):
    name = "usher"

    def __init__(
        self,
        plane: ControlPlane,
        binary: Path,
        extra_args: Sequence[str] = (),
        overlay: Path = INSTALL,
    ) -> None:
        super().__init__(plane, binary, plane.kubectl("kustomize", overlay).stdout, extra_args)

    def _arguments(self, args: list[str], config: Path) -> list[str]:
        local = [arg.replace("/etc/usher", str(config.parent)) for arg in args]
        # No other replica could take this one's calls, so it has no reason to linger.
        return [*local, "--shutdown-delay=0s"]

    def start(self, settings: Object | None = None) -> None:
        super().start(settings)
        self.register_apis()

    def register_apis(self) -> None:
        """Each start edits the APIServices, or the API server might not look again for 30 s."""
        assert self.process
        for manifest in self.manifests:
            if manifest["kind"] == "APIService":
                manifest["metadata"]["annotations"] = {"started": str(self._starts)}
                self._api.apply(manifest)
        if self.settings.get("featureGates", {}).get("VisibilityOnDemand", True):
            self.process.wait_until(self._views_pass, "its visibility API called")

    def _views_pass(self) -> bool:
        try:
            self._api.text("GET", f"{VISIBILITY}/v1beta1")
            self._api.text("GET", f"{VISIBILITY}/v1beta2/views/access")
        except ApiError as error:
            if error.status not in (401, 404, 503):
                raise
            return False
        return True
