"""A queue manager as its manifests install it, but with the Deployment's process on this host."""

import abc
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from .api import ApiError, Object, is_true, object_path
from .control_plane import ControlPlane
from .kinds import Job, Lease, ResourceFlavor, ServiceAccount
from .process import LOOPBACK, ClusterError, Process, answers, free_port
from .wait import wait_for

NAMESPACE = "kueue-system"
V1BETA1_CONFIG = "config.kueue.x-k8s.io/v1beta1"
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")


def merged(base: Any, patch: Any) -> Any:
    """`base` after the JSON merge patch `patch`."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    result = base | {key: merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if value is not None}


def callers(manifest: Object) -> list[Object]:
    """The clientConfig of each webhook that a manifest has the API server call."""
    conversion = (manifest.get("spec") or {}).get("conversion", {}).get("webhook")
    webhooks = [conversion] if conversion else manifest.get("webhooks", [])
    return [webhook["clientConfig"] for webhook in webhooks]


class Manager(abc.ABC):
    """One replica.  It can be stopped and started again, with another configuration."""

    name: str  # Of its files in the control plane's directory.

    def __init__(
        self, plane: ControlPlane, binary: Path, rendered: str, extra_args: Sequence[str]
    ) -> None:
        if not binary.is_file():
            raise ClusterError(f"{binary} does not exist: build it first")
        self._plane, self._api = plane, plane.api
        self.binary, self._extra_args = binary.absolute(), list(extra_args)
        self.ports = {name: free_port() for name in ("webhook", "health", "metrics", "visibility")}
        self.process: Process | None = None
        self.settings: Object = {}  # What the last start changed in the shipped configuration.
        self.kubeconfig: Path | None = None  # To run under, in place of its ServiceAccount.
        self._starts = 0
        self.manifests: list[Object] = list(filter(None, yaml.load_all(rendered, yaml.CSafeLoader)))
        for manifest in self.manifests:
            self._adapt(manifest)

    @abc.abstractmethod
    def _arguments(self, args: list[str], config: Path) -> list[str]:
        """The container's `args`, for a configuration file that is at `config`."""

    def manifest(self, kind: str) -> Object:
        """The install's only object of `kind`."""
        (found,) = (each for each in self.manifests if each["kind"] == kind)
        return found

    def install(self) -> None:
        for manifest in self.manifests:
            if manifest["kind"] != "APIService":
                self._api.apply(manifest)
        crds = [each for each in self.manifests if each["kind"] == "CustomResourceDefinition"]
        wait_for(lambda: all(is_true(self._api.get(c), "Established") for c in crds), "the CRDs")

    def shipped_config(self) -> Object:
        (text,) = self.manifest("ConfigMap")["data"].values()
        config: Object = yaml.safe_load(text)
        return config

    def command(self, settings: Object) -> list[str]:
        """The Deployment's command line.  `settings` is merged into its configuration file."""
        pod = self.manifest("Deployment")["spec"]["template"]["spec"]
        account = ServiceAccount(pod["serviceAccountName"], NAMESPACE)
        request = {"spec": {"expirationSeconds": 30 * 86400}}
        token = self._api.call("POST", object_path(account, "token"), request)["status"]["token"]
        kubeconfig = self.kubeconfig or self._plane.write_kubeconfig(self.name, token)

        (name,) = self.manifest("ConfigMap")["data"]
        path = self._plane.directory / self.name / name
        path.parent.mkdir(exist_ok=True)
        config = merged(merged(self.shipped_config(), settings), self._local_settings())
        if config["apiVersion"] == V1BETA1_CONFIG:
            # That version lacks the key, and without it the server would listen beyond loopback.
            assert config["featureGates"]["VisibilityOnDemand"] is False
            config.pop("visibilityServer", None)
        path.write_text(yaml.safe_dump(config))

        (container,) = pod["containers"]
        args = self._arguments(container["args"], path)
        return [str(self.binary), *args, f"--kubeconfig={kubeconfig}", *self._extra_args]

    def launch(self, settings: Object | None = None) -> Process:
        """Returns once the process is ready.  It has to win the Lease like any other replica."""
        assert not self.process
        self.settings = settings or {}
        self._starts += 1
        log = self._plane.directory / f"{self.name}-{self._starts}.log"
        self.process = Process(self.command(self.settings), log)
        self.process.wait_until(self._is_ready, "ready")
        return self.process

    def start(self, settings: Object | None = None) -> None:
        """Returns once it is ready and the API server can call its webhooks."""
        assert not self.process
        # No other replica can hold the Lease, so there is no need to wait for it to lapse.
        for lease in self._api.items(Lease, NAMESPACE):
            self._api.delete(lease)
        self.launch(settings).wait_until(self.webhooks_pass, "its webhooks called")

    def check(self) -> None:
        """Fails if it has ended by itself."""
        if self.process and self.process.status is not None:
            process, self.process = self.process, None
            raise process.failure(f"ended by itself with status {process.status}")

    def stop(self) -> None:
        """Sends SIGTERM, if it was started, and fails unless it exits cleanly."""
        self.check()
        process, self.process = self.process, None
        if process and (status := process.terminate()):
            raise process.failure(f"exited with status {status} on SIGTERM")
        if process and SANITIZER_REPORT.search(process.output()):
            raise process.failure("has a sanitizer report")

    def kill(self) -> None:
        """Sends SIGKILL."""
        self.check()
        process, self.process = self.process, None
        assert process
        process.kill()

    def restart(self, settings: Object | None = None) -> None:
        self.stop()
        self.start(settings)

    def _is_ready(self) -> bool:
        return answers(self.ports["health"], "/readyz")

    def _local_settings(self) -> Object:
        return {
            "webhook": {"host": LOOPBACK, "port": self.ports["webhook"]},
            "health": {"healthProbeBindAddress": f"{LOOPBACK}:{self.ports['health']}"},
            "metrics": {"bindAddress": f"{LOOPBACK}:{self.ports['metrics']}"},
            "visibilityServer": {"bindAddress": LOOPBACK, "bindPort": self.ports["visibility"]},
        }

    def _adapt(self, manifest: Object) -> None:
        """Leads the API server to this host.  It still checks the Service's name in TLS."""
        if manifest["kind"] == "Deployment":
            manifest["spec"]["replicas"] = 0
        elif manifest["kind"] == "Service":
            manifest["spec"] = {"type": "ExternalName", "externalName": LOOPBACK}
        elif manifest["kind"] == "APIService":
            manifest["spec"]["service"]["port"] = self.ports["visibility"]
        for caller in callers(manifest):
            # An ExternalName maps no ports.
            caller["service"]["port"] = self.ports["webhook"]

    def webhooks_pass(self) -> bool:
        """Whether a Job with a queue label, and a queue object, can be created now."""
        pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}
        labels = {"kueue.x-k8s.io/queue-name": "probe"}
        job = Job("probe", "default", metadata={"labels": labels}, spec={"template": {"spec": pod}})
        try:
            self._api.create(job, dry_run=True)
            # A new Job meets only the mutating webhooks, and the others get their CA separately.
            self._api.create(ResourceFlavor("probe"), dry_run=True)
        except ApiError as error:
            if error.status != 500:
                raise
            return False
        return True
