"""Taking over from Kueue in place, going back, and deciding in its shadow.

previous_kueue.py says how to choose Kueue's CRDs, or the real Kueue.
"""

import contextlib
import json
import os
import subprocess

import pytest

from tests.cluster import cluster, crds, operators
from tests.cluster.api import Api, Kind, is_true, object_path
from tests.cluster.autoscaler import CONSUME
from tests.cluster.fault_proxy import FaultProxy
from tests.cluster.kinds import (
    ClusterQueue,
    Definition,
    Deployment,
    JobSet,
    LeaderWorkerSet,
    Pod,
    PodTemplate,
    ProvisioningRequest,
    ResourceFlavor,
    StatefulSet,
)
from tests.cluster.nodes import timestamp
from tests.cluster.process import Process
from tests.cluster.restartable import RestartablePlane
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for

from .cloud import PROMPT_NODES, CloudTeam
from .pods import GATED
from .previous_kueue import (
    ELECTION,
    begin_stop,
    drop_webhooks,
    mark_preempted,
    previous_kueue,
    route_conversion,
)
from .sandboxes import ACCOUNT, LEASE, expect_log
from .serving import ServingTeam
from .team import GPU, RUNNING, WAITING, K, evictions, group
from .training import HOST, NOBODY, RACK, REQUIRED

HOSTS = ("n1", "n2")
PREEMPTS = {"withinClusterQueue": "LowerPriority"}


class Stage:
    """A cluster that passes between Kueue and Usher."""

    def __init__(self, plane, binary):
        self.plane, self.api = plane, plane.api
        self.usher = Usher(plane, binary, ["--log-level=debug"], ROOT / "deploy/no-crds")
        self.kueue = previous_kueue(plane, self.usher)
        # Usher runs with Kueue's configuration file where there is one.
        if peer := getattr(self.kueue, "peer", None):
            self.usher.shipped_config = peer.shipped_config

    def install_usher(self):
        self.usher.install()
        route_conversion(self.api, self.usher.ports["webhook"])

    def start_usher(self):
        self.usher.launch(ELECTION).wait_until(self.usher.webhooks_pass, "its webhooks called")

    def take_over(self):
        self.kueue.stop()
        self.install_usher()
        self.start_usher()

    def as_manager(self):
        """A client with the manager's account, which Usher's webhooks let pass."""
        token = self.api.call("POST", object_path(ACCOUNT, "token"), {"spec": {}})["status"][
            "token"
        ]
        port, authority = self.plane.address
        return Api(port, authority.certificate, token)

    def _hand_back(self):
        command = [self.usher.binary, "handback", f"--kubeconfig={self.plane.kubeconfig}"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def go_back(self):
        self.usher.stop()
        assert not self._hand_back().startswith("0 ")
        assert self._hand_back() == "0 Workload(s) handed back\n"
        self.api.patch(self.usher.manifest("Secret"), {"data": None})
        self.kueue.start()

    def holder(self):
        return self.api.get(LEASE)["spec"].get("holderIdentity")


@pytest.fixture(scope="module")
def own_stage(binary):
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(contextlib.closing(RestartablePlane()))
        plane.start()
        crds.install(plane.api, [JobSet, LeaderWorkerSet, ProvisioningRequest])
        stage = Stage(plane, binary)
        stage.nodes = stack.enter_context(cluster.workers(plane))
        stack.enter_context(contextlib.closing(operators.run(plane.api, [JobSet])))
        yield stage


@pytest.fixture
def stage(own_stage):
    """Kueue is in charge."""
    own_stage.kueue.start()
    yield own_stage
    for manager in (own_stage.usher, getattr(own_stage.kueue, "peer", None)):
        if manager and manager.process:
            print(manager.process.tail())
    own_stage.usher.stop()
    own_stage.kueue.stop()


@pytest.fixture
def team(stage):
    """Has the queues `main` and `second`, of one CPU each, and `racks`, of two nodes."""
    with contextlib.closing(ServingTeam(stage.api, stage.nodes)) as team:
        team.plain = stage.api.get(ResourceFlavor(team.flavor(nodeLabels={HOST: "worker"})))
        team.racked = stage.api.get(ResourceFlavor(team.topology_flavor()))
        for host in HOSTS:
            team.host(f"b/r/{host}", 1)
        for name in ("main", "second"):
            team.local_queue(team.cluster_queue(name=name, preemption=PREEMPTS), name)
        quota = [group({team.racked["metadata"]["name"]: {GPU: 8}})]
        team.local_queue(team.cluster_queue(name="racks", resourceGroups=quota), "racks")
        yield team


def submit(team, name, **options):
    return team.submit(name, suspend=True, **options)


def submit_training(team, name):
    options = {"completionMode": "Indexed", "pod_annotations": {REQUIRED: RACK}}
    workers = team.replicated("worker", {GPU: 1}, replicas=len(HOSTS), **options)
    return team.submit_set(name, workers, queue="racks", suspend=True)


def footprint(team, name, n_pods):
    """All that would change if the job were disturbed."""
    wait_for(lambda: len(team.pods(name)) == n_pods, f"the pods of {name}")
    workload = team.workload(name)
    return {
        "job": team.job(name)["metadata"]["generation"],
        "pods": {
            (pod["metadata"]["uid"], pod["metadata"].get("deletionTimestamp"))
            for pod in team.pods(name)
        },
        "workload": (workload["metadata"]["uid"], workload["metadata"]["generation"]),
        "admission": workload["status"]["admission"],
        "evictions": evictions(workload),
    }


def footprints(team):
    return [footprint(team, "running", 1), footprint(team, "training", len(HOSTS))]


def expect_restored(team, name):
    """Waits until the job has given up its quota, and all that its start added."""
    team.expect(**{name: WAITING})
    text = json.dumps(team.job(name)["spec"])
    for added in ("nodeSelector", "schedulingGates", K + "workload", "-queue-name", "usher/added"):
        assert added not in text


def test_usher_leaves_kueues_jobs_running_and_keeps_its_order(stage, team):
    submit(team, "running")
    stage.kueue.run(team, "running", team.plain)
    submit_training(team, "training")
    stage.kueue.run(team, "training", team.racked, HOSTS)
    submit_training(team, "next")
    stage.kueue.park(team, "next")
    names = [f"w{i}" for i in range(5)]
    for name in names:
        submit(team, name, managedBy=NOBODY)
    for name in reversed(names):
        stage.kueue.park(team, name)
    metadata = {name: team.workload(name)["metadata"] for name in names}
    names.sort(key=lambda name: (metadata[name]["creationTimestamp"], metadata[name]["uid"]))
    before = footprints(team)

    stage.take_over()
    team.expect_bound("training", n1=1, n2=1)
    submit(team, "newcomer", managedBy=NOBODY)
    team.expect(running=RUNNING, training=RUNNING, next=WAITING, newcomer=WAITING)
    assert footprints(team) == before

    team.set_active("running", False)
    expect_restored(team, "running")
    for name in [*names, "newcomer"]:
        team.expect(**{name: RUNNING})
        assert name == "newcomer" or team.workload(name)["metadata"]["uid"] == metadata[name]["uid"]
        team.delete(name)
    team.set_active("training", False)
    expect_restored(team, "training")
    team.expect_bound("next", n1=1, n2=1)


def test_usher_completes_the_evictions_that_kueue_began(stage, team):
    team.set_quota(ClusterQueue(team.unique("main")), {"cpu": 2})
    for name in ("marked", "stopping"):
        submit(team, name)
        stage.kueue.run(team, name, team.plain)
    pods = {name: team.running_pods(name)[0] for name in ("marked", "stopping")}
    # No controller ends its pod, so Kueue has to wait with the last write.
    victim = submit(team, "victim", queue="second", managedBy=NOBODY)
    stage.kueue.run(team, "victim", team.plain)
    team.api.patch(victim, {"status": {"active": 1, "startTime": timestamp()}}, "status")
    submit(team, "urgent", queue="second", priority=9)
    stage.kueue.preempt(team, "victim", "urgent")

    stage.kueue.stop()
    stage.install_usher()
    manager = stage.as_manager()
    for name in pods:
        mark_preempted(manager, team.workload(name))
    begin_stop(manager, team.job("stopping"))
    stage.start_usher()

    for name, pod in pods.items():
        team.expect_gone(pod)
        team.running_pods(name)
        assert not is_true(team.workload(name), "Evicted")
        assert K + "stopping" not in team.job(name)["metadata"].get("annotations", {})
    team.expect(marked=RUNNING, stopping=RUNNING, urgent=WAITING)
    assert "admission" in team.workload("victim")["status"]

    team.api.patch(victim, {"status": {"active": 0}}, "status")
    team.expect(urgent=RUNNING)
    expect_restored(team, "victim")
    for name in ("victim", *pods):
        assert evictions(team.workload(name)) == {"Preempted": 1}


def test_usher_keeps_the_provisioning_requests_that_kueue_made(stage):
    """One is not provisioned yet, and the other's nodes have not come."""
    with contextlib.closing(CloudTeam(stage.api, stage.nodes)) as team:
        checks = [{"name": team.provisioning()}]
        answers = {"unmet": "CapacityIsNotFound", "ordered": "CapacityIsProvisioned"}
        for stock, name in enumerate(answers):
            flavor = team.cloud_flavor(name, stock=stock)
            spec = team.cloud_queue_spec([flavor], checks=checks)
            team.local_queue(team.cluster_queue(name=name, **spec), name)
            team.train(name, 2, {REQUIRED: RACK}, queue=name, suspend=True)
            stage.kueue.ask_for_nodes(team, name, stage.api.get(ResourceFlavor(flavor)))
            request = team.expect_answer(team.request_name(name), answers[name])
            stage.kueue.report_request(team, name, request)

        def objects():
            made = team.requests() + stage.api.items(PodTemplate, team.name)
            return {each["metadata"]["name"]: each["metadata"]["uid"] for each in made}

        before = objects()
        stage.take_over()
        team.groups[0].stock = 1
        team.autoscaler.times = PROMPT_NODES
        for name in answers:
            team.expect_bound(name, **{f"{name}-1": 2})
            consumed = {pod["metadata"]["annotations"][CONSUME] for pod in team.pods(name)}
            assert consumed == {team.request_name(name)}
            assert not evictions(team.workload(name))
        assert objects() == before and len(team.made) == len(answers)

        for name in answers:
            team.finish(name)
        team.expect_nothing_left()


def test_kueue_takes_back_what_usher_started_and_can_evict_it(stage, team):
    stage.take_over()
    submit(team, "running", priority=1)
    submit_training(team, "training")
    submit(team, "waiting")
    team.expect(running=RUNNING, training=RUNNING, waiting=WAITING)
    team.expect_bound("training", n1=1, n2=1)
    before = footprints(team)

    stage.go_back()
    submit(team, "newcomer", queue="second")
    stage.kueue.run(team, "newcomer", team.plain)
    assert footprints(team) == before

    for name in ("running", "training"):
        team.set_active(name, False)
        stage.kueue.evict(team, name)
        expect_restored(team, name)
    stage.kueue.run(team, "waiting", team.plain)
    team.expect(waiting=RUNNING)


@pytest.mark.skipif("KUEUE_BINARY" not in os.environ, reason="needs the real Kueue")
def test_servers_keep_their_pods_and_their_workloads(stage, team):
    def identities():
        objects = team.api.items(Pod, team.name) + list(team.workloads().values())
        return {each["metadata"]["uid"] for each in objects}

    team.set_quota(ClusterQueue(team.unique("main")), {"cpu": 5})
    web, db = team.serve(Deployment, "web", 1), team.serve(StatefulSet, "db", 2)
    llm = team.serve_groups("llm", 1, 2, leader={"cpu": 1})
    for parent, pods in ((web, 1), (db, 2), (llm, 2)):
        team.expect_replicas(parent, Running=pods)
    before = identities()

    stage.take_over()
    team.api.patch(db, {"metadata": {"annotations": {"usher/expected-runtime": "1h"}}})
    team.settle()
    assert identities() == before
    team.delete_pod("db-1", gracePeriodSeconds=0)
    team.delete_pod("llm-0-1", gracePeriodSeconds=0)
    team.expect_replicas(db, Running=2)
    team.expect_replicas(llm, Running=2)
    team.expect_workloads(admitted=3)


@pytest.mark.skipif("KUEUE_BINARY" not in os.environ, reason="needs the real Kueue")
def test_pods_and_their_groups_pass_to_usher_and_back(stage, team):
    def holdings(*names):
        workloads = [team.workload(name) for name in names]
        return [(w["metadata"]["uid"], w["status"]["admission"], evictions(w)) for w in workloads]

    team.set_quota(ClusterQueue(team.unique("main")), {"cpu": 3})
    team.launch("alone")
    team.launch_group("pair", "a", "b")
    team.expect_pods(alone="Running", a="Running", b="Running")
    team.launch_group("next", "c", "d")
    team.workload("next")
    before = holdings("alone", "pair")

    stage.take_over()
    team.launch("ours", queue="second")
    team.expect_pods(alone="Running", a="Running", b="Running", c=GATED, ours="Running")
    assert holdings("alone", "pair") == before
    team.end("a")
    team.end("b")
    team.expect_pods(c="Running", d="Running")
    team.expect_released("a", "b")
    team.launch("last", queue="second")
    team.workload("last")
    before = holdings("alone", "next", "ours")

    stage.go_back()
    team.launch("probe", {"cpu": 9})
    team.expect_waiting("probe", "insufficient")
    assert holdings("alone", "next", "ours") == before
    team.end("ours")
    team.expect_pods(alone="Running", c="Running", d="Running", last="Running")
    team.expect_released("ours")


def test_usher_and_kueue_take_turns_with_the_lease(stage, team):
    kueue = wait_for(stage.holder, "Kueue to lead")
    # Not the webhooks, which stay Kueue's while it leads.
    for manifest in stage.usher.manifests:
        if "Role" in manifest["kind"] or manifest["kind"] == "ServiceAccount":
            stage.api.apply(renamed(manifest))
    expect_log(stage.usher.launch(ELECTION), "another process holds the Lease")
    submit(team, "first")
    stage.kueue.run(team, "first", team.plain)
    assert stage.holder() == kueue
    assert '"step"' not in stage.usher.process.output()

    stage.kueue.stop()
    stage.install_usher()
    stage.usher.process.wait_until(stage.usher.webhooks_pass, "its webhooks called")
    submit(team, "second", queue="second")
    team.expect(second=RUNNING)
    usher = stage.holder()
    assert usher != kueue

    stage.kueue.stand_by()
    assert stage.holder() == usher
    stage.usher.stop()
    stage.kueue.expect_leading()
    assert stage.holder() not in ("", usher)


def renamed(manifest):
    """A role or binding of Usher's, which then does not replace Kueue's of that name."""
    if manifest["kind"] == "ServiceAccount":
        return manifest
    manifest = json.loads(json.dumps(manifest))
    manifest["metadata"]["name"] += "-too"
    if manifest.get("roleRef", {}).get("name", "").startswith("kueue-"):
        manifest["roleRef"]["name"] += "-too"
    return manifest


def test_a_shadow_of_kueue_writes_nothing_and_agrees(stage, team, binary, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps(stage.usher.shipped_config()))
    with contextlib.closing(FaultProxy(stage.api, tmp_path)) as proxy:
        access = json.loads(stage.plane.kubeconfig.read_text())
        access["clusters"][0]["cluster"] = proxy.cluster
        (kubeconfig := tmp_path / "kubeconfig").write_text(json.dumps(access))
        command = [binary, "run", "--shadow", f"--config={config}", f"--kubeconfig={kubeconfig}"]
        shadow = Process(command, tmp_path / "shadow.log")
        try:
            expect_log(shadow, "shadowing")
            submit_training(team, "training")
            stage.kueue.run(team, "training", team.racked, HOSTS)
            submit(team, "victim")
            stage.kueue.run(team, "victim", team.plain)
            submit(team, "urgent", priority=9)
            stage.kueue.preempt(team, "victim", "urgent")
            stage.kueue.release(team, "victim")
            stage.kueue.run(team, "urgent", team.plain)
            # That Kueue never answers this one shows that the shadow has seen all before it.
            stage.kueue.stop()
            drop_webhooks(stage.api)
            last = submit(team, "ignored", queue="second")
            expect_log(shadow, "decision differs")
        finally:
            print(shadow.tail())
            assert shadow.terminate() == 0
    assert {each.method for each in proxy.requests} == {"GET"}
    (difference,) = (line for line in shadow.output().splitlines() if "decision differs" in line)
    assert last["metadata"]["name"] in difference and "would admit" in difference
    assert '"agreed":"4","differed":"1"' in shadow.output()


def test_v1beta1_is_served_under_the_crds_that_are_there(stage, team):
    stage.take_over()
    queue = ClusterQueue(team.unique("old"), spec={"cohort": "a", "admissionChecks": ["b"]})
    team.create(queue | {"apiVersion": K + "v1beta1"})
    assert team.api.get(queue)["spec"]["cohortName"] == "a"
    seen = team.api.get(queue | {"apiVersion": K + "v1beta1"})
    assert queue["spec"].items() <= seen["spec"].items()

    if team.api.find(Definition("multikueueclusters." + K[:-1])):
        older, newer = (
            Kind(K + version, "MultiKueueCluster") for version in ("v1beta1", "v1beta2")
        )
        team.create(older(team.name, spec={"kubeConfig": {"location": "far"}}))
        source = team.api.get(newer(team.name))["spec"]["clusterSource"]
        assert source["kubeConfig"]["location"] == "far"
