"""A control plane with no controllers or webhooks, and daemons that a test starts on it itself."""

import contextlib
import itertools
import json
import os
import subprocess

import pytest

from tests.cluster.api import ApiError, Watch, is_true, object_path
from tests.cluster.fault_proxy import FaultProxy
from tests.cluster.kinds import (
    ClusterQueue,
    Job,
    Lease,
    LocalQueue,
    Namespace,
    ResourceFlavor,
    ServiceAccount,
    Workload,
)
from tests.cluster.nodes import timestamp
from tests.cluster.process import LOOPBACK, READINESS_PROBE, Process, answers, free_port
from tests.cluster.restartable import RestartablePlane
from tests.cluster.usher import NAMESPACE, SANITIZER_REPORT, Usher
from tests.cluster.wait import wait_for

from .team import QUEUE, container, group

ACCOUNT = ServiceAccount("kueue-controller-manager", NAMESPACE)
LEASE = Lease("c1f6bfd2.kueue.x-k8s.io", NAMESPACE)

NO_LEASE = {"leaderElection": {"leaderElect": False}}
SHORT_LEASE = {"leaseDuration": "6s", "renewDeadline": "5s", "retryPeriod": "200ms"}
# So long that a test which waited for it to lapse would fail.
LONG_LEASE = {"leaseDuration": "10m", "renewDeadline": "9m", "retryPeriod": "200ms"}

serial = itertools.count(1)


class Sandbox:
    """A test's namespace, with a queue, and the daemons that it starts."""

    def __init__(self, plane, binary, directory):
        self.plane, self.api, self.directory = plane, plane.api, directory
        self.port, self.authority = plane.address
        self.name, self._binary, self.daemons = f"sandbox{next(serial)}", binary, []
        self.api.create(Namespace(self.name))
        spec = {"namespaceSelector": {}, "resourceGroups": [group({"any": {"cpu": 100}})]}
        self.api.create(ClusterQueue(self.name, spec=spec))
        self.api.create(LocalQueue("main", self.name, spec={"clusterQueue": self.name}))

    def close(self):
        try:
            for daemon in self.daemons:
                assert daemon.status is not None or daemon.terminate() == 0, daemon.tail()
                assert not SANITIZER_REPORT.search(daemon.output()), daemon.tail()
        finally:
            for daemon in self.daemons:
                print(daemon.tail())
                daemon.kill()
            self.api.call("DELETE", Job.path(self.name), {"propagationPolicy": "Background"})
            self.api.call("DELETE", Workload.path(self.name))
            self.api.delete(LEASE)

    def token(self):
        path = object_path(ACCOUNT, "token")
        return self.api.call("POST", path, {"spec": {}})["status"]["token"]

    def save(self, name, text):
        """Replaces a file in one step, as the kubelet does."""
        (draft := self.directory / "draft").write_text(text)
        return draft.replace(self.directory / name)

    def kubeconfig(self, cluster=None, user=None):
        direct = {
            "server": f"https://{LOOPBACK}:{self.port}",
            "certificate-authority": str(self.authority.certificate),
        }
        config = {
            "clusters": [{"name": "c", "cluster": direct | (cluster or {})}],
            "users": [{"name": "u", "user": user or {"token": self.token()}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        return self.save(f"kubeconfig{next(serial)}", json.dumps(config))

    def spawn(self, variables, settings=NO_LEASE, wrapper=(), flags=()):
        health = free_port()
        config = {
            "apiVersion": "config.kueue.x-k8s.io/v1beta2",
            "kind": "Configuration",
            "webhook": {"host": LOOPBACK, "port": free_port()},
            "health": {"healthProbeBindAddress": f"{LOOPBACK}:{health}"},
            "metrics": {"bindAddress": "0"},
            "visibilityServer": {"bindAddress": LOOPBACK, "bindPort": free_port()},
        }
        path = self.save(f"config{health}", json.dumps(config | settings))
        command = [*wrapper, self._binary, "run", f"--config={path}", "--log-level=debug", *flags]
        variables = {"PATH": os.environ["PATH"]} | variables
        daemon = Process(command, self.directory / f"log{health}", variables)
        daemon.health = health
        self.daemons.append(daemon)
        return daemon

    def start(self, cluster=None, user=None, settings=NO_LEASE):
        daemon = self.spawn({"KUBECONFIG": str(self.kubeconfig(cluster, user))}, settings)
        daemon.wait_until(lambda: answers(daemon.health, READINESS_PROBE), "ready")
        return daemon

    def submit(self, cpu=1, name=None, annotations=None, pod=None, **spec):
        pod = {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]} | (pod or {})
        spec |= {"suspend": True, "template": {"spec": pod}}
        metadata = {"labels": {QUEUE: "main"}, "annotations": annotations or {}}
        name = name or f"job{next(serial)}"
        return self.api.create(Job(name, self.name, metadata=metadata, spec=spec))

    def report(self, job, kind, holds=True):
        """Sets the job's only condition, as its controller would."""
        answer = {"type": kind, "status": str(holds), "reason": "Test", "message": ""}
        conditions = [answer | {"lastTransitionTime": timestamp()}]
        self.api.patch(job, {"status": {"conditions": conditions}}, "status")

    def acknowledging(self):
        """A context in which every stop and start of a Job is acknowledged."""

        def on_job(event, job):
            suspended = job["spec"]["suspend"]
            has_run = job["metadata"]["generation"] > 1
            if event != "DELETED" and has_run and suspended != is_true(job, "Suspended"):
                with contextlib.suppress(ApiError):
                    self.report(job, "Suspended", suspended)

        return contextlib.closing(Watch(self.api, Job, on_job, self.name))

    def runs(self, job):
        return not self.api.get(job)["spec"]["suspend"]

    def expect_running(self, *jobs):
        wait_for(lambda: all(map(self.runs, jobs)), "the jobs to start")

    def expect_service(self):
        self.expect_running(self.submit())

    def holder(self):
        return (self.api.find(LEASE) or {}).get("spec", {}).get("holderIdentity")


def writes(proxy):
    return [each for each in proxy.requests if each.is_write]


def expect_log(daemon, text):
    wait_for(lambda: text in daemon.output(), f"{text!r} in the log")


@pytest.fixture(scope="module")
def own_plane(binary):
    with contextlib.closing(RestartablePlane(bare=True)) as plane:
        plane.start()
        usher = Usher(plane, binary)
        usher.manifests = [each for each in usher.manifests if "webhooks" not in each]
        for each in usher.manifests:
            each.get("spec", {}).pop("conversion", None)
        usher.install()
        plane.api.create(ResourceFlavor("any"))
        yield plane


@pytest.fixture
def sandbox(own_plane, binary, tmp_path):
    with contextlib.closing(Sandbox(own_plane, binary.absolute(), tmp_path)) as sandbox:
        yield sandbox


@pytest.fixture
def proxy(sandbox):
    with contextlib.closing(FaultProxy(sandbox.api, sandbox.directory)) as proxy:
        yield proxy


def with_service_account(directory):
    """The start of a command that finds `directory` where a pod has its service account."""
    private_mounts = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], check=False).returncode:
        pytest.skip("user namespaces are not allowed here")
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    script = (
        f"mount -t tmpfs none /var/run && mkdir -p {account} && "
        f'mount --bind "$0" {account} && exec "$@"'
    )
    return [*private_mounts, "sh", "-c", script, directory]
