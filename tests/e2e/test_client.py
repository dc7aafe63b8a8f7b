"""Usher's connection to the API server: credentials, watches, pacing and the Lease.

These tests restart the API server, so they have one of their own, with no controllers or webhooks.
"""

import base64
import contextlib
import http.client
import itertools
import json
import os
import signal
import subprocess
import time

import pytest

from tests.cluster import pki
from tests.cluster.api import Kind, object_path
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import (
    ClusterQueue,
    Job,
    Lease,
    LocalQueue,
    Namespace,
    ResourceFlavor,
    Secret,
    ServiceAccount,
    Workload,
)
from tests.cluster.process import LOOPBACK, Process, answers, free_port
from tests.cluster.usher import NAMESPACE, SANITIZER_REPORT, Usher
from tests.cluster.wait import wait_for, wait_for_value

from .fault_proxy import LOSE_REPLY, FaultProxy, Tunnel
from .team import QUEUE, container, group

ACCOUNT = ServiceAccount("kueue-controller-manager", NAMESPACE)
LEASE = Lease("c1f6bfd2.kueue.x-k8s.io", NAMESPACE)
Definition = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")

NO_LEASE = {"leaderElection": {"leaderElect": False}}
SHORT_LEASE = {"leaseDuration": "3s", "renewDeadline": "2s", "retryPeriod": "200ms"}
# So long that a test which waited for it to lapse would fail.
LONG_LEASE = {"leaseDuration": "10m", "renewDeadline": "9m", "retryPeriod": "200ms"}

serial = itertools.count(1)


class Plane(ControlPlane):
    """One whose API server can be restarted, and whose etcd can be compacted."""

    def _spawn(self, name, flags):
        process = super()._spawn(name, flags)
        if name == "kube-apiserver":
            self._apiserver, self._flags = process, flags
        return process

    @property
    def address(self):
        return self._port, self._authority

    def restart_apiserver(self, flags):
        self._apiserver.kill()
        self._spawn("kube-apiserver", self._flags | flags).wait_until(self._serves, "ready")

    def compact(self):
        _, revision = self.api.snapshot(Namespace)
        address = self._flags["etcd-servers"].removeprefix("http://")
        with contextlib.closing(http.client.HTTPConnection(address)) as etcd:
            etcd.request("POST", "/v3/kv/compaction", json.dumps({"revision": revision}))
            assert etcd.getresponse().status == 200


class Site:
    """A test's namespace, with a queue, and the daemons that it starts."""

    def __init__(self, plane, binary, directory):
        self.plane, self.api, self.directory = plane, plane.api, directory
        self.port, self.authority = plane.address
        self.name, self._binary, self.daemons = f"site{next(serial)}", binary, []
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

    def spawn(self, variables, settings=NO_LEASE, wrapper=()):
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
        command = [*wrapper, self._binary, "run", f"--config={path}", "--log-level=debug"]
        variables = {"PATH": os.environ["PATH"]} | variables
        daemon = Process(command, self.directory / f"log{health}", variables)
        daemon.health = health
        self.daemons.append(daemon)
        return daemon

    def start(self, cluster=None, user=None, settings=NO_LEASE):
        daemon = self.spawn({"KUBECONFIG": str(self.kubeconfig(cluster, user))}, settings)
        daemon.wait_until(lambda: answers(daemon.health, "/readyz"), "ready")
        return daemon

    def submit(self, cpu=1):
        pod = {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]}
        spec = {"suspend": True, "template": {"spec": pod}}
        metadata = {"labels": {QUEUE: "main"}}
        return self.api.create(Job(f"job{next(serial)}", self.name, metadata=metadata, spec=spec))

    def runs(self, job):
        return not self.api.get(job)["spec"]["suspend"]

    def expect_running(self, *jobs):
        wait_for(lambda: all(map(self.runs, jobs)), "the jobs to start")

    def expect_service(self):
        self.expect_running(self.submit())

    def holder(self):
        return (self.api.find(LEASE) or {}).get("spec", {}).get("holderIdentity")


def expect_log(daemon, text):
    wait_for(lambda: text in daemon.output(), f"{text!r} in the log")


def serving_pair(authority):
    return pki.issue(authority, "proxy", f"subjectAltName=IP:{LOOPBACK}")


@pytest.fixture(scope="module")
def own_plane(binary):
    with contextlib.closing(Plane(bare=True)) as plane:
        plane.start()
        usher = Usher(plane, binary)
        usher.manifests = [each for each in usher.manifests if "webhooks" not in each]
        usher.install()
        plane.api.create(ResourceFlavor("any"))
        yield plane


@pytest.fixture
def site(own_plane, binary, tmp_path):
    with contextlib.closing(Site(own_plane, binary.absolute(), tmp_path)) as site:
        yield site


@pytest.fixture
def proxy(site):
    """Its attribute `cluster` is the kubeconfig's entry that leads through it."""
    authority = pki.authority(site.directory, "proxy-ca")
    with contextlib.closing(FaultProxy(site.api, serving_pair(authority))) as proxy:
        proxy.cluster = {
            "server": f"https://{LOOPBACK}:{proxy.port}",
            "certificate-authority": str(authority.certificate),
        }
        yield proxy


# Credentials.


def test_a_pods_service_account_is_used(site):
    private_mounts = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], check=False).returncode:
        pytest.skip("user namespaces are not allowed here")
    site.save("token", site.token())
    site.save("ca.crt", site.authority.certificate.read_text())
    site.save("namespace", NAMESPACE)
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    script = (
        f"mount -t tmpfs none /var/run && mkdir -p {account} && "
        f'mount --bind "$0" {account} && exec "$@"'
    )
    variables = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": str(site.port)}
    site.spawn(variables, {}, [*private_mounts, "sh", "-c", script, site.directory])
    site.expect_service()
    assert site.holder()


def test_a_client_certificate_a_proxy_and_a_server_name_work_together(site):
    name = f"system:serviceaccount:{NAMESPACE}:{ACCOUNT['metadata']['name']}"
    pair = pki.issue(site.authority, name, "extendedKeyUsage=clientAuth")
    key = base64.b64encode(pair.key.read_bytes()).decode()
    with contextlib.closing(Tunnel(site.port)) as tunnel:
        cluster = {"proxy-url": f"http://{LOOPBACK}:{tunnel.port}", "tls-server-name": "localhost"}
        site.start(cluster, {"client-certificate": str(pair.certificate), "client-key-data": key})
        site.expect_service()
        assert tunnel.targets == {f"{LOOPBACK}:{site.port}"}


def test_a_server_that_cannot_be_verified_gets_no_request_unless_that_is_asked_for(site, proxy):
    for wrong in ({"certificate-authority": None}, {"tls-server-name": "other.invalid"}):
        daemon = site.spawn({"KUBECONFIG": str(site.kubeconfig(proxy.cluster | wrong))})
        expect_log(daemon, "certificate")
        assert daemon.terminate() == 0
    assert not proxy.requests
    site.start(proxy.cluster | {"certificate-authority": None, "insecure-skip-tls-verify": True})


def test_a_token_file_and_the_authority_rotate_without_a_restart(site, proxy):
    site.save("token", old := site.token())
    site.start(proxy.cluster, {"tokenFile": "token"})
    site.save("token", site.token())
    proxy.rule = lambda request: 401 if old in request.authorization else None
    site.expect_service()

    proxy.present(serving_pair(pki.authority(site.directory, "proxy-ca")))
    proxy.cut_all()
    site.expect_service()


def test_an_exec_plugin_is_run_again_when_its_token_is_refused(site, proxy):
    def issue():
        token = site.token()
        reply = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        site.save("credential", json.dumps(reply))
        return token

    version = "client.authentication.k8s.io/v1"
    script = '#!/bin/sh\ncd "$1" && echo "$KUBERNETES_EXEC_INFO" >> calls && cat credential\n'
    site.save("login", script).chmod(0o700)
    plugin = {"apiVersion": version, "command": "./login", "args": [str(site.directory)]}
    old = issue()
    site.start(proxy.cluster, {"exec": plugin | {"provideClusterInfo": True}})
    issue()
    proxy.rule = lambda request: 401 if old in request.authorization else None
    site.expect_service()
    first, _ = (site.directory / "calls").read_text().splitlines()
    assert json.loads(first)["spec"]["cluster"]["server"] == proxy.cluster["server"]


# Watches.


def job_lists(proxy):
    return [each for each in proxy.requests if each.is_list and "/jobs?" in each.path]


def test_a_cut_watch_resumes_without_a_list_and_misses_nothing(site, proxy):
    site.start(proxy.cluster)
    site.expect_service()
    proxy.requests.clear()
    proxy.rule = lambda request: 500 if request.is_watch else None
    proxy.cut_all()
    job = site.submit()
    proxy.rule = lambda request: None
    site.expect_running(job)
    assert not job_lists(proxy)


def test_a_watch_that_does_not_report_ushers_own_write_is_replaced(site, proxy):
    daemon = site.start(proxy.cluster)
    wait_for(lambda: proxy.watches("/workloads?"), "the watch")[0].stalled = True
    site.expect_service()
    expect_log(daemon, "the watch has stalled")


def test_an_optional_kind_follows_its_crd(site, proxy):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "jobset.x-k8s.io",
        "names": {"plural": "jobsets", "kind": "JobSet"},
        "scope": "Namespaced",
        "versions": [{"name": "v1alpha2", "served": True, "storage": True, "schema": schema}],
    }
    integrations = {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]}
    daemon = site.start(proxy.cluster, settings=NO_LEASE | {"integrations": integrations})
    definition = site.api.create(Definition("jobsets.jobset.x-k8s.io", spec=spec))
    wait_for(lambda: proxy.watches("/jobsets?"), "a watch of JobSets")
    site.api.delete(definition)
    expect_log(daemon, "no longer served")
    site.expect_service()


def test_a_restart_of_the_api_server_and_a_compaction_lose_nothing(site, proxy):
    site.start(proxy.cluster)
    hog, next_in_line = site.submit(100), site.submit(100)
    site.expect_running(hog)

    # Its cache would serve what etcd has compacted.
    site.plane.restart_apiserver({"watch-cache": "false"})
    site.expect_running(site.submit(0))

    proxy.rule = lambda request: 500 if request.is_watch else None
    proxy.cut_all()
    site.api.delete(hog)
    site.api.create(Secret("filler", site.name))
    site.plane.compact()
    proxy.requests.clear()
    proxy.rule = lambda request: None
    site.expect_running(next_in_line)
    assert job_lists(proxy)


# Pacing.


def writes(proxy):
    return [each for each in proxy.requests if each.is_write]


def test_requests_keep_within_qps_and_burst(site, proxy):
    qps, burst = 40, 5
    site.start(
        proxy.cluster, settings=NO_LEASE | {"clientConnection": {"qps": qps, "burst": burst}}
    )
    proxy.requests.clear()
    began = time.monotonic()
    site.expect_running(*[site.submit() for _ in range(15)])
    assert len(writes(proxy)) >= 45
    for count, request in enumerate(writes(proxy), 1):
        assert count <= burst + qps * (request.time - began)


@pytest.mark.parametrize("status", [429, 500])
def test_refused_writes_are_repeated_ever_more_slowly_and_none_is_lost(site, proxy, status):
    def attempts():
        return [each.time for each in writes(proxy) if each.path.startswith(creation)]

    creation = Workload.path(site.name) + "?"
    site.start(proxy.cluster)
    proxy.rule = lambda request: status if request.is_write else None
    job = site.submit()
    count, least = (2, 1.0) if status == 429 else (5, 0.05 + 0.1 + 0.2 + 0.4)
    wait_for(lambda: len(attempts()) >= count, "repeated attempts")
    proxy.rule = lambda request: None
    assert attempts()[count - 1] - attempts()[0] >= least
    site.expect_running(job)


def test_writes_whose_replies_are_lost_start_a_job_with_one_workload(site, proxy):
    def lose_each_first_reply(request):
        earlier = [each for each in writes(proxy) if each[1:3] == request[1:3]]
        return LOSE_REPLY if len(earlier) == 1 else None

    site.start(proxy.cluster)
    proxy.rule = lose_each_first_reply
    site.expect_service()
    assert len(site.api.items(Workload, site.name)) == 1


def test_connections_that_were_closed_while_idle_cost_no_failed_write(site, proxy):
    daemon = site.start(proxy.cluster)
    site.expect_running(*[site.submit() for _ in range(5)])
    wait_for(proxy.idle, "idle connections")
    wait_for(lambda: proxy.hang_up_idle() or not proxy.idle(), "them to close")
    earlier = len(daemon.output())
    site.expect_service()
    assert "closed before a reply" not in daemon.output()[earlier:]


# The Lease.


def test_a_standby_writes_nothing_and_takes_over_when_the_leader_exits(site, proxy):
    settings = {"leaderElection": LONG_LEASE}
    leader = site.start(settings=settings)
    first = wait_for(site.holder, "a leader")
    expect_log(site.start(proxy.cluster, settings=settings), "another process holds the Lease")
    site.expect_service()
    assert site.holder() == first
    assert not [each for each in writes(proxy) if "/secrets" not in each.path]

    assert leader.terminate() == 0
    site.expect_service()
    assert site.api.get(LEASE)["spec"]["leaseTransitions"] == 1
    assert "holder has exited" not in site.daemons[1].output()


def test_a_process_does_not_wait_for_its_killed_predecessor(site):
    settings = {"leaderElection": LONG_LEASE}
    predecessor = site.start(settings=settings)
    wait_for(site.holder, "a leader")
    predecessor.kill()
    site.start(settings=settings)
    site.expect_service()


def test_a_frozen_leader_is_replaced_and_writes_nothing_when_it_wakes(site, proxy):
    settings = {"leaderElection": SHORT_LEASE}
    frozen = site.start(proxy.cluster, settings=settings)
    site.expect_service()
    site.start(settings=settings)
    os.kill(frozen.pid, signal.SIGSTOP)
    site.expect_service()
    site.submit()
    proxy.requests.clear()
    os.kill(frozen.pid, signal.SIGCONT)
    wait_for_value(lambda: frozen.status, 1)
    assert "lost the Lease" in frozen.output()
    assert not writes(proxy)


def test_a_lease_that_another_program_holds_is_taken_only_once_it_lapses(site):
    spec = {"holderIdentity": "kueue_1", "leaseDurationSeconds": 2, "leaseTransitions": 4}
    site.api.create(LEASE | {"spec": spec})
    began = time.monotonic()
    site.start(settings={"leaderElection": LONG_LEASE})
    wait_for(lambda: site.holder() != "kueue_1", "the takeover")
    assert time.monotonic() - began >= 2
    assert site.api.get(LEASE)["spec"]["leaseTransitions"] == 5


def test_without_its_namespace_usher_leads_and_takes_the_lease_once_it_can(site):
    settings = {"namespace": "later", "leaderElection": LONG_LEASE}
    daemon = site.spawn({"KUBECONFIG": str(site.plane.kubeconfig)}, settings)
    site.expect_service()
    site.api.create(Namespace("later"))
    wait_for(lambda: site.api.items(Lease, "later"), "the Lease")
    assert daemon.output().count("leading without a Lease") == 1
