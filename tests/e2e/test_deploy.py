"""Installing, running the image, upgrading and removing, with the commands that an admin types."""

import contextlib
import http.client
import itertools
import json
import os
import signal
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.cluster import cluster, crds
from tests.cluster.api import ApiError, Kind, Watch, is_true
from tests.cluster.kinds import (
    AdmissionCheck,
    ClusterQueue,
    Definition,
    Deployment,
    Job,
    Lease,
    Namespace,
    Pod,
    ProvisioningRequest,
    ResourceFlavor,
    Topology,
    Workload,
)
from tests.cluster.process import LOOPBACK
from tests.cluster.usher import NAMESPACE, ROOT, Usher
from tests.cluster.wait import wait_for, wait_for_value

from .installation import WEBHOOK_KINDS, ConfigMap, Installation, Service
from .shipping import CHART, chart, helm, kustomize, of_kind, run
from .team import FINISHED, IN_USE, QUEUE, RUNNING, WAITING, K, Team, container

APIService = Kind("apiregistration.k8s.io/v1", "APIService")
IMAGE = "registry.example.com:5000/ai/usher:1.0"
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
POD = {"restartPolicy": "Never", "containers": [container()]}


class Admin:
    """Has a cluster on which Usher is not installed."""

    def __init__(self, plane, binary, directory):
        self.plane, self.api, self._directory = plane, plane.api, directory
        self.variables = plane.variables() | {"USHER": str(binary.absolute())}
        self._installations = contextlib.ExitStack()

    def run(self, *command, **options):
        return run(*command, variables=self.variables, **options)

    def helm(self, *args, **options):
        return helm(*args, variables=self.variables, **options)

    def deploy(self, overlay="default"):
        self.run("make", "deploy", f"IMAGE={IMAGE}", f"OVERLAY=deploy/{overlay}")
        return self.installation()

    def installation(self, namespace=NAMESPACE):
        installation = Installation(self.plane, self._directory, namespace)
        return self._installations.enter_context(contextlib.closing(installation))

    def close(self):
        """Deleting the CRDs would never end if a finalizer were left."""
        self._installations.close()
        if self.api.items(WEBHOOK_KINDS[0]):
            self.run("scripts/undeploy")
        for namespace in {job["metadata"]["namespace"] for job in self.api.items(Job)}:
            self.api.call("DELETE", Job.path(namespace), {"propagationPolicy": "Background"})
        for crd in self.api.items(Definition):  # Deleting the collection would leave their objects.
            self.api.delete(crd)
        wait_for_value(lambda: names(self.api.items(Definition)), [])
        self.api.call("DELETE", Lease.path(NAMESPACE))


@pytest.fixture
def admin(spare_plane, binary, tmp_path):
    with contextlib.closing(Admin(spare_plane, binary, tmp_path)) as admin:
        yield admin


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def complete(api, job):
    """Does the Job controller's part."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
    status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
    api.patch(job, {"status": status}, "status")


def schemaless_crd(group, kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
    }
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    return Definition(f"{kind.lower()}s.{group}", spec=spec)


# Installing.


def test_every_rendering_passes_a_dry_run_at_the_restricted_level(admin):
    others = {
        "cert-manager.io": ["Certificate", "Issuer"],
        "monitoring.coreos.com": ["PrometheusRule", "ServiceMonitor"],
    }
    for crd in [schemaless_crd(group, kind) for group in others for kind in others[group]]:
        admin.api.create(crd)
        wait_for(lambda crd=crd: is_true(admin.api.get(crd), "Established"), "the CRD")

    overlays = ("default", "openshift", "no-crds", "kubernetes-1.29")
    seen = []  # The renderings have most of their objects in common.
    everything = {"enableCertManager": True, "enablePrometheus": True}
    for namespace, rendered in [
        *((NAMESPACE, kustomize(each)) for each in overlays),
        (NAMESPACE, chart()),
        ("strict", chart(everything, "strict")),
    ]:
        admin.api.apply(Namespace(namespace, metadata={"labels": RESTRICTED}))
        unseen = [each for each in rendered if each not in seen]
        seen += unseen
        if unseen:
            flags = ["--server-side", "--dry-run=server", "--warnings-as-errors", "-f", "-"]
            admin.plane.kubectl("apply", *flags, stdin="\n".join(map(json.dumps, unseen)))
        for owner in of_kind(rendered, "Deployment") + of_kind(rendered, "Job"):
            admin.api.create(Pod("pod", namespace, spec=owner["spec"]["template"]["spec"]), True)
    with pytest.raises(ApiError, match="PodSecurity"):
        admin.api.create(Pod("lax", "strict", spec=POD), dry_run=True)


def test_the_unpacked_image_runs_the_lab_as_an_arbitrary_user(admin, tmp_path):
    archive, layout, bundle = ROOT / "build/usher-image.tar", tmp_path / "oci", tmp_path / "bundle"
    run("make", "image")
    first = archive.read_bytes()
    run("make", "image")
    assert archive.read_bytes() == first
    assert len(first) < 30_000_000

    layout.mkdir()
    run("tar", "-xf", archive, "-C", layout)
    run("umoci", "unpack", "--rootless", "--image", layout, bundle)
    process, root = json.loads((bundle / "config.json").read_text())["process"], bundle / "rootfs"
    assert process["args"] == ["/usr/bin/usher", "run"]
    assert "GNU Lesser" in (root / "usr/share/doc/libc6/copyright").read_text()

    installation = admin.deploy()
    assert installation.deployment["spec"]["template"]["spec"]["containers"][0]["image"] == IMAGE
    replica = installation.start_in(root, process["args"][:1])
    lab = ROOT / "config/examples/lab"
    admin.plane.kubectl("apply", "-f", lab / "queues.yaml")
    jobs = list(yaml.safe_load_all((lab / "jobs.yaml").read_text()))
    for job in jobs:
        del job["spec"]["suspend"]  # Which leaves it to the webhook.
        assert admin.api.create(job)["spec"]["suspend"]
        # A replica is ready before it leads, and would start the last job first if all waited.
        wait_for_value(lambda: admin.api.get(jobs[0])["spec"]["suspend"], False)

    def started():
        return [not admin.api.get(job)["spec"]["suspend"] for job in jobs]

    wait_for_value(started, [True, False, False])
    complete(admin.api, jobs[0])
    wait_for_value(started, [True, False, True])
    complete(admin.api, jobs[2])
    wait_for_value(started, [True, True, True])
    assert "forbidden" not in replica.output()
    assert "error" not in {
        json.loads(line)["level"].lower() for line in replica.output().splitlines()
    }


def test_on_openshift_only_labelled_namespaces_are_managed(admin, binary):
    installation = admin.deploy("openshift")
    inside = Team(admin.api, None, {"kueue.openshift.io/managed": "true"})
    outside = Team(admin.api, None)
    outside.submit("while-down")
    with pytest.raises(ApiError, match="failed calling webhook"):
        inside.submit("while-down")

    installation.start(binary)
    assert not outside.submit("job")["spec"]["suspend"]
    inside.queue()
    assert inside.submit("job")["spec"]["suspend"]
    inside.expect(job=RUNNING)
    assert not outside.workloads()
    assert not outside.job("job")["spec"]["suspend"]

    # An upgrade that forgets the overlay must not widen that.
    error = admin.run("make", "deploy", "IMAGE=next", succeeds=False)
    assert "managedJobsNamespaceSelector" in error
    assert "REPLACE_CONFIG" in error


def test_deploy_wants_an_image_and_no_command_harms_an_install_of_kueue(admin, binary):
    assert "IMAGE=" in admin.run("make", "deploy", succeeds=False)
    theirs = schemaless_crd("kueue.x-k8s.io", "Workload")
    theirs["metadata"]["annotations"] = {
        "controller-gen.kubebuilder.io/version": "v0.19.0",
        "meta.helm.sh/release-name": "kueue",
        "meta.helm.sh/release-namespace": NAMESPACE,
    }
    converter = {"namespace": "default", "name": "other-prefix"}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": converter}}
    theirs["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    admin.api.apply(Service(**converter, spec={"type": "ExternalName", "externalName": LOOPBACK}))
    admin.api.create(theirs)
    assert "other-prefix exists" in admin.run(binary, "cleanup", succeeds=False)
    assert "deploy/no-crds" in admin.run("make", "deploy", f"IMAGE={IMAGE}", succeeds=False)
    over_kueue = ["template", "kueue", CHART, "-n", NAMESPACE, "--dry-run=server"]
    assert "Helm would delete them" in admin.helm(*over_kueue, succeeds=False)
    assert not admin.api.items(Deployment, NAMESPACE)

    (kueue,) = of_kind(kustomize("default"), "Deployment")
    kueue["spec"]["template"]["spec"]["containers"][0]["args"] = ["--config=kueue.yaml"]
    admin.api.apply(Namespace(NAMESPACE))
    admin.api.create(kueue)
    try:
        assert "does not run Usher" in admin.run("scripts/undeploy", succeeds=False)
    finally:
        admin.api.delete(kueue)


# With Usher down.


def test_with_usher_down_unqueued_work_goes_on_and_the_install_can_be_repaired(admin):
    team = Team(admin.api, None)
    held = {"labels": {QUEUE: "main"}, "finalizers": ["example.com/hold"]}
    earlier = [
        team.manifest("earlier") | {"metadata": {"name": "earlier", "namespace": team.name} | held}
    ]
    earlier.append(Pod("earlier", team.name, metadata=held, spec=POD))
    for each in earlier:
        admin.api.create(each)
    installation = admin.deploy()
    wait_for(lambda: all(installation.refusals()), "the webhooks to be called")

    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container()]}}
    server = {"selector": {"matchLabels": labels}, "template": template}
    for each in (
        team.manifest("plain", queue=None),
        Pod("plain", team.name, spec=POD),
        Deployment("plain", team.name, spec=server),
        Kind("apps/v1", "StatefulSet")("plain", team.name, spec=server),
    ):
        admin.api.create(each)
        admin.api.patch(each, {"metadata": {"labels": {"edited": "yes"}}})
    for each in earlier:
        admin.api.patch(each, {"metadata": {"finalizers": None}})
        admin.api.delete(each)

    # Not even a stray queue label keeps Usher's own pods, or the system's, from being made.
    pod = installation.deployment["spec"]["template"]["spec"]
    for namespace in (NAMESPACE, "kube-system"):
        admin.api.create(Pod("own", namespace, metadata=held, spec=pod), dry_run=True)
    admin.api.patch(installation.deployment, {"metadata": {"labels": {QUEUE: "stray"}}})
    admin.plane.kubectl("-n", NAMESPACE, "rollout", "restart", "deployment")
    admin.run("make", "deploy", "IMAGE=repaired")
    repaired = admin.api.get(installation.deployment)["spec"]["template"]["spec"]
    assert repaired["containers"][0]["image"] == "repaired"


# Upgrading.


def holder(api):
    return next((each["spec"].get("holderIdentity") for each in api.items(Lease, NAMESPACE)), None)


def test_a_replica_that_stops_gives_up_the_lease_first_and_its_webhooks_last(admin, binary):
    installation = admin.deploy()
    replica = installation.start(binary, "--shutdown-delay=1h")
    wait_for(lambda: holder(admin.api), "a leader")
    os.kill(replica.pid, signal.SIGTERM)
    wait_for(lambda: not holder(admin.api), "the Lease to be released")
    assert not replica.is_ready()
    assert not any(installation.refusals())

    unverified = ssl._create_unverified_context()
    with contextlib.closing(
        http.client.HTTPSConnection(LOOPBACK, replica.port, context=unverified)
    ) as client:
        client.request("POST", "/mutate-job", "{}")
        assert client.getresponse().getheader("Connection") == "close"
    assert replica.terminate() == 0


def test_a_rolling_restart_under_load_fails_no_request_and_starts_each_job_once(admin, binary):
    installation, api, quota = admin.deploy(), admin.api, 4
    old = [installation.start(binary) for _ in range(installation.deployment["spec"]["replicas"])]
    team = Team(api, None)
    team.queue({"cpu": quota})
    submitted, started, running, crowding = [], [], set(), []
    serial, rolling = itertools.count(), True

    def submit():
        while rolling:
            job = team.submit(f"job{next(serial)}")
            assert job["spec"]["suspend"]
            submitted.append(job["metadata"]["name"])
            # On a slow machine, no backlog may grow that the end could not drain.
            time.sleep(0.15 if len(submitted) - len(started) < 40 else 1.5)

    def on_job(_, job):
        name = job["metadata"]["name"]
        if job["spec"]["suspend"] or is_true(job, "Complete"):
            running.discard(name)
        elif name not in running:
            running.add(name)
            started.append(name)
            crowding.append(len(running))
            endings.append(pool.submit(complete, api, job))

    def expect_progress():
        target = len(started) + 2 * quota
        wait_for(lambda: len(started) >= target or any(each.done() for each in users), "starts")

    endings = []
    with ThreadPoolExecutor(8) as pool, contextlib.closing(Watch(api, Job, on_job, team.name)):
        users = [pool.submit(submit) for _ in range(3)]
        try:
            expect_progress()
            for replica in old:  # The leader is the first, since it had the Lease to itself.
                installation.start(binary)
                os.kill(replica.pid, signal.SIGTERM)
                time.sleep(0.3)  # A Service learns of it late.
                installation.service.endpoints.remove(replica.port)
                wait_for_value(lambda replica=replica: replica.status, 0)
                expect_progress()
        finally:
            rolling = False
        for each in users:
            each.result()
        wait_for_value(lambda: (set(submitted) - set(started), running), (set(), set()))
    for each in endings:
        each.result()

    assert sorted(started) == sorted(submitted)
    assert max(crowding) <= quota
    assert {job["metadata"]["generation"] for job in team.jobs()} == {2}
    assert len(api.items(Workload, team.name)) == len(submitted)
    assert api.items(Lease, NAMESPACE)[0]["spec"]["leaseTransitions"] >= 1


# Removing.


def populate(admin):
    """Returns a team with a running and a waiting Job, and objects that have finalizers."""
    team = Team(admin.api, None)
    queue = team.queue()
    team.submit("first")
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    in_use = {"finalizers": [IN_USE]}
    levels = [{"nodeLabel": "kubernetes.io/hostname"}]
    made = [
        Topology("racks", metadata=in_use, spec={"levels": levels}),
        AdmissionCheck("check", metadata=in_use, spec={"controllerName": "example.com/check"}),
        Pod("pod", team.name, metadata={"finalizers": ["example.com/a", K + "managed"]}, spec=POD),
    ]
    guarded = [queue, ResourceFlavor(team.flavor()), team.workload("second")]
    guarded += map(admin.api.create, made)
    assert all(admin.api.get(each)["metadata"]["finalizers"] for each in guarded)
    return team, guarded


def leave_requests(api, team):
    """Makes a Workload's open request and its provisioned one, and somebody else's."""
    crds.install(api, [ProvisioningRequest])
    workload = team.workload("second")
    owner = {key: workload[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: workload["metadata"][key] for key in ("name", "uid")}
    own = {"labels": {K + "managed": "true"}, "ownerReferences": [owner]}
    pod_sets = [{"podTemplateRef": {"name": "pods"}, "count": 1}]
    spec = {"provisioningClassName": "example.com", "podSets": pod_sets}
    for name, metadata in {"open": own, "foreign": {}, "provisioned": own}.items():
        last = api.create(ProvisioningRequest(name, team.name, metadata=metadata, spec=spec))
    provisioned = {"type": "Provisioned", "status": "True", "reason": "Found", "message": ""}
    provisioned["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    api.patch(last, {"status": {"conditions": [provisioned]}}, "status")


def expect_removed(admin, team, guarded):
    api = admin.api
    assert not [each for kind in WEBHOOK_KINDS for each in api.items(kind)]
    assert "kueue-controller-manager" not in names(api.items(Deployment))
    assert not [each for each in api.items(APIService) if each["spec"].get("service")]
    assert not [
        name
        for name in names(api.items(Kind("rbac.authorization.k8s.io/v1", "ClusterRole")))
        if name.startswith(("kueue", "usher"))
    ]
    for crd in api.items(Definition):
        assert crd["spec"]["conversion"] == {"strategy": "None"}
    versions = api.get(Definition("clusterqueues.kueue.x-k8s.io"))["spec"]["versions"]
    assert [each["name"] for each in versions if each["served"]] == ["v1beta2"]

    assert team.states() == {"first": RUNNING, "second": WAITING}
    left = [name for each in guarded for name in api.get(each)["metadata"].get("finalizers", [])]
    assert left == ["example.com/a"]
    assert not team.submit("later")["spec"]["suspend"]
    team.delete("later")


def test_undeploy_keeps_queues_and_history_and_leaves_nothing_that_waits_for_usher(admin, binary):
    installation = admin.deploy()
    replica = installation.start(binary, "--shutdown-delay=0s")
    team, guarded = populate(admin)
    history = admin.api.apply(ConfigMap("usage", NAMESPACE, data={"any": "record"}))
    assert "still installed" in admin.run(binary, "cleanup", succeeds=False)
    assert replica.terminate() == 0

    # The cluster is named by kubectl's flag alone.
    flagged = {
        "KUBECTL": f"kubectl --kubeconfig={admin.plane.kubeconfig}",
        "KUBECONFIG": os.devnull,
    }
    run("scripts/undeploy", variables=admin.variables | flagged)
    expect_removed(admin, team, guarded)
    assert admin.api.get(history)
    assert "finalizer" not in admin.run("scripts/undeploy")

    # The fields that the removal changed are no obstacle to the next install.
    admin.run("scripts/deploy", IMAGE, "deploy/default", "--dry-run=server")
    with cluster.running(Usher(admin.plane, binary)):
        complete(admin.api, team.job("first"))
        team.expect(first=FINISHED, second=RUNNING)
        wait_for(lambda: admin.api.get(guarded[0])["metadata"].get("finalizers"), "the finalizer")


def play_hook(admin, installation, binary):
    """Runs the cleanup Job's command with the Job's rights."""
    job = wait_for(lambda: admin.api.find(Job("usher-cleanup", installation.namespace)), "the hook")
    pod = job["spec"]["template"]["spec"]
    token = installation.token(pod["serviceAccountName"])
    kubeconfig = admin.plane.write_kubeconfig("hook", token)
    review = ["auth", "can-i", "patch", "pods", f"--kubeconfig={kubeconfig}"]
    wait_for(lambda: not admin.plane.kubectl(*review, check=False).returncode, "its rights")
    run(binary, *pod["containers"][0]["args"], variables={"KUBECONFIG": str(kubeconfig)})
    complete(admin.api, job)


def test_a_release_in_any_namespace_serves_is_upgraded_and_is_removed_as_cleanly(admin, binary):
    release = ["usher", CHART, "-n", "queues"]
    admin.helm("install", *release, "--create-namespace")
    installation = admin.installation("queues")
    replica = installation.start(binary, "--shutdown-delay=0s")
    team, guarded = populate(admin)

    certificate = Kind("v1", "Secret")("kueue-webhook-server-cert", "queues")
    before = admin.api.get(certificate)["data"]
    admin.helm("upgrade", *release, "--set", "crds.install=false")
    assert admin.api.get(certificate)["data"] == before
    assert not any(installation.refusals())
    assert admin.api.items(ClusterQueue)
    assert replica.terminate() == 0
    leave_requests(admin.api, team)

    with ThreadPoolExecutor() as pool:
        removal = pool.submit(admin.helm, "uninstall", "usher", "-n", "queues", "--timeout=60s")
        play_hook(admin, installation, binary)
        removal.result()
    expect_removed(admin, team, guarded)
    assert names(admin.api.items(ProvisioningRequest, team.name)) == ["foreign", "provisioned"]
