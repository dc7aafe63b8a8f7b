"""Deployments, StatefulSets and LeaderWorkerSets, with Kubernetes' controllers and scheduler."""

import pytest
import yaml

from tests.cluster import cluster, crds
from tests.cluster import nodes as simulator
from tests.cluster.api import ApiError, collection_path, is_true
from tests.cluster.kinds import Deployment, LeaderWorkerSet, StatefulSet, Workload
from tests.cluster.leader_worker_set import WORKER_INDEX
from tests.cluster.usher import Usher
from tests.cluster.wait import wait_for, wait_for_value

from .operators import EXAMPLES
from .plugin import User
from .pods import GATED, GROUP_NAME, MANAGED
from .serving import ServingTeam, workload_name
from .team import GPU, QUEUE, RUNNING, SLOW_TO_END, K, evictions
from .training import RACK, REQUIRED
from .views import bind

pytestmark = pytest.mark.together

PREEMPTS = {"withinClusterQueue": "LowerPriority"}
PARALLEL = {"podManagementPolicy": "Parallel"}
SURGE = {"maxSurge": 1, "maxUnavailable": 0}
PARENT = K + "pod-suspending-parent"


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def pod_sets(workload):
    return {each["name"]: each["count"] for each in workload["spec"]["podSets"]}


def label(team, parent, queue):
    return team.api.patch(parent, {"metadata": {"labels": {QUEUE: queue}}})


def test_a_deployment_runs_as_many_pods_as_fit(team):
    queue = team.queue({"cpu": 2}, preemption=PREEMPTS)
    web = team.serve(Deployment, "web", 3, priority=1)
    assert web["spec"]["template"]["metadata"]["labels"][MANAGED] == "true"
    team.expect_replicas(web, Running=2, gated=1)
    assert not any(pod["metadata"].get("finalizers") for pod in team.pods_of(web))
    assert {each["spec"]["priority"] for each in team.workloads().values()} == {1}

    team.submit("urgent", priority=10)
    team.expect(urgent=RUNNING)
    team.expect_replicas(web, Running=1, gated=2)
    team.delete("urgent")
    team.scale(web, 1, "scale")
    team.expect_replicas(web, Running=1)

    team.roll(web, "v2")
    team.expect_replicas(web, "v2", Running=1)
    team.expect_workloads(admitted=1)
    team.api.delete(web)
    team.expect_workloads()
    team.expect_usage(queue)


def test_a_statefulset_starts_whole_is_preempted_and_rolls_out_under_one_workload(team):
    queue = team.queue({"cpu": 1}, preemption=PREEMPTS)
    db = team.serve(StatefulSet, "db", 2)
    name = workload_name(db)
    team.expect_waiting(name, "cpu")
    team.expect_pods(**{"db-0": GATED})
    workload = team.group(db)
    assert pod_sets(workload) == {"main": 2}
    (owner,) = workload["metadata"]["ownerReferences"]
    assert (owner["uid"], owner.get("controller")) == (db["metadata"]["uid"], None)

    team.set_quota(queue, {"cpu": 2})
    team.expect_replicas(db, Running=2)
    team.expect_verdict(workload, "PodsReady", "True", "Started")
    assert team.pod("db-1")["metadata"]["labels"][GROUP_NAME] == name

    team.submit("urgent", priority=10)
    team.expect(urgent=RUNNING)
    wait_for_value(lambda: team.pod_states("db-0"), {"db-0": GATED})
    team.delete("urgent")
    team.expect_replicas(db, Running=2)

    team.roll(db, "v2")
    team.expect_replicas(db, "v2", Running=2)
    assert team.group(db)["metadata"]["uid"] == workload["metadata"]["uid"]
    assert evictions(team.group(db)) == {"Preempted": 1}
    team.api.delete(db, propagationPolicy="Foreground")
    team.expect_gone(db)
    team.expect_workloads()
    team.expect_usage(queue)


def test_a_statefulset_scales_only_through_zero_and_keeps_quota_until_its_pods_are_gone(team):
    queue = team.queue({"cpu": 3})
    lingers = {"pod_annotations": SLOW_TO_END, "pod": {"terminationGracePeriodSeconds": 3600}}
    db = team.serve(StatefulSet, "db", 2, spec=PARALLEL, **lingers)
    team.expect_ready(db, 2)
    workload = team.group(db)
    for subresource in ("", "scale"):
        with pytest.raises(ApiError, match="except to or from 0"):
            team.scale(db, 3, subresource)

    team.scale(db, 0, "scale")
    team.expect_replicas(db, terminating=2)
    with pytest.raises(ApiError, match="still in progress"):
        team.scale(db, 3)
    team.settle()
    assert is_true(team.group(db), "QuotaReserved")
    team.let_go("db-0")
    team.let_go("db-1")
    team.expect_verdict(workload, "QuotaReserved", "False", "OnHold")
    team.expect_usage(queue)

    wait_for_value(lambda: team.api.get(db)["status"]["replicas"], 0)
    team.scale(db, 3)
    team.expect_replicas(db, Running=3)
    team.expect_usage(queue, cpu=3)
    assert team.group(db)["metadata"]["uid"] == workload["metadata"]["uid"]
    team.api.delete(db)


def test_a_leaderworkerset_has_a_workload_for_each_replica(team):
    queue = team.queue({"cpu": 6}, preemption=PREEMPTS)
    surge = {"type": "RollingUpdate", "rollingUpdateConfiguration": SURGE}
    llm = team.serve_groups("llm", 3, 2, leader={"cpu": 2}, spec={"rolloutStrategy": surge})
    team.expect_replicas(llm, Running=4, gated=2)
    team.expect_waiting(workload_name(llm, 2), "insufficient unused quota")
    assert pod_sets(team.group(llm, 0)) == {"leader": 1, "worker": 1}
    team.expect_verdict(team.group(llm, 0), "PodsReady", "True", "Started")
    team.expect_workloads(admitted=2, waiting=1)

    team.scale(llm, 1)
    team.expect_replicas(llm, Running=2)
    team.expect_workloads(admitted=1)
    first = team.group(llm, 0)

    team.submit("urgent", {"cpu": 4}, priority=10)
    team.expect(urgent=RUNNING)
    team.expect_replicas(llm, gated=2)
    team.delete("urgent")
    team.expect_replicas(llm, Running=2)

    # The old replica serves until the extra one has quota.
    team.set_quota(queue, {"cpu": 3})
    team.expect_verdict(first, "Admitted", "True", "Admitted")
    team.roll(llm, "v2")
    team.expect_waiting(workload_name(llm, 1), "insufficient unused quota")
    team.set_quota(queue, {"cpu": 6})
    team.expect_replicas(llm, "v2", Running=2)
    team.expect_workloads(admitted=1)
    assert team.group(llm, 0)["metadata"]["uid"] == first["metadata"]["uid"]

    team.api.delete(llm)
    team.expect_replicas(llm)
    team.expect_workloads()
    team.expect_usage(queue)


@pytest.mark.parametrize("kind", [StatefulSet, LeaderWorkerSet], ids=lambda kind: kind.name)
def test_pods_go_to_their_nodes_by_rank(team, kind):
    team.racks({"b1/r1/n1": 1, "b1/r2/n2": 1, "b1/r2/n3": 1, "b1/r2/n4": 1})
    options = {"pod_annotations": {REQUIRED: RACK}, "annotations": {"usher/hold": "true"}}
    if kind == StatefulSet:
        spec = PARALLEL | {"ordinals": {"start": 1}}
        parent = team.serve(kind, "ring-0", 3, {GPU: 1}, spec=spec, **options)
    else:
        parent = team.serve_groups("ring", 1, 4, {GPU: 1}, leader={"cpu": "1m"}, **options)
        wait_for_value(
            lambda: sum(WORKER_INDEX in pod["metadata"]["labels"] for pod in team.pods_of(parent)),
            4,
        )
    ranks = [f"ring-0-{index}" for index in (1, 2, 3)]
    team.expect_pods(**dict.fromkeys(ranks, GATED))
    team.api.patch(parent, {"metadata": {"annotations": {"usher/hold": None}}})
    team.expect_pods(**dict.fromkeys(ranks, "Running"))
    assert [team.short(team.pod(name)["spec"]["nodeName"]) for name in ranks] == ["n2", "n3", "n4"]


def test_kubectl_usher_takes_each_kind_by_its_name(plane, binary, team, tmp_path):
    user = User(plane, binary, team, tmp_path)
    bind(team, team.name, "edit")
    team.queue({"cpu": 3})
    parents = {
        "statefulset.apps/db": team.serve(StatefulSet, "db", 1),
        "leaderworkerset.leaderworkerset.x-k8s.io/llm": team.serve_groups("llm", 1, 1),
    }
    team.expect_workloads(admitted=2)
    web = parents["deployment.apps/web"] = team.serve(Deployment, "web", 2)
    team.expect_replicas(web, Running=1, gated=1)
    assert "insufficient unused quota" in user("explain", "deployment/web")
    assert "statefulset/db" in user("explain", "web")

    assert user("hold", "web", "db", "leaderworkerset/llm").count(" held\n") == 3
    for parent in parents.values():
        team.expect_replicas(parent, gated=parent["spec"]["replicas"])
    assert "kubectl patch statefulset" in user("explain", "db")
    for name, parent in list(parents.items())[:2]:
        assert user("resume", name) == f"{name} resumed\n"
        team.expect_replicas(parent, Running=1)
    user("resume", "web")
    team.expect_replicas(web, Running=1, gated=1)


@pytest.mark.main
def test_a_queue_label_comes_only_at_zero_and_never_goes(team):
    queue = team.queue()
    web = team.serve(Deployment, "web", 2, queue=None)
    assert PARENT not in web["spec"]["template"]["metadata"].get("annotations", {})
    team.expect_replicas(web, Running=2)
    with pytest.raises(ApiError, match="would run outside quota"):
        label(team, web, "main")

    team.scale(web, 0)
    wait_for_value(lambda: team.api.get(web)["status"].get("replicas", 0), 0)
    label(team, web, "main")
    team.scale(web, 2)
    team.api.patch(web, {"spec": {"template": {"metadata": {"annotations": None}}}})
    team.expect_replicas(web, Running=1, gated=1)
    team.expect_usage(queue, cpu=1)
    with pytest.raises(ApiError, match="cannot be removed"):
        label(team, web, None)


def test_a_statefulset_takes_the_default_queue_and_moves_while_it_is_not_ready(team):
    default, other = team.queue(name="default"), team.queue(name="other")
    db = team.serve(StatefulSet, "db", 1, queue=None, pod_annotations={simulator.READY: "false"})
    assert db["metadata"]["labels"][QUEUE] == "default"
    team.expect_usage(default, cpu=1)
    team.expect_replicas(db, Running=1)
    label(team, db, "other")
    team.expect_usage(other, cpu=1)
    team.expect_usage(default)
    team.expect_replicas(db, Running=1)


def test_what_happens_while_usher_is_down_is_caught_up_with(usher, team):
    queue = team.queue({"cpu": 10})
    web = team.serve(Deployment, "web", 2)
    db, gone = (team.serve(StatefulSet, name, 2, spec=PARALLEL) for name in ("db", "gone"))
    llm = team.serve_groups("llm", 2, 2)
    team.expect_usage(queue, cpu=10)
    for parent, pods in ((web, 2), (db, 2), (gone, 2), (llm, 4)):
        team.expect_replicas(parent, Running=pods)
    untouched = {pod["metadata"]["uid"] for pod in team.pods_of(llm)}

    usher.kill()
    plain = team.serve(Deployment, "plain", 1, queue=None)
    team.roll(plain, "v2")
    team.expect_replicas(plain, "v2", Running=1)
    with pytest.raises(ApiError, match="failed calling webhook"):
        team.serve(StatefulSet, "queued", 1)
    team.api.delete(gone, propagationPolicy="Foreground")
    team.scale(web, 1, "scale")
    team.scale(db, 1, "scale")
    team.expect_gone(gone)

    usher.start(usher.settings)
    team.expect_usage(queue, cpu=6)
    team.expect_workloads(admitted=4)
    assert pod_sets(team.group(db)) == {"main": 1}
    team.expect_replicas(db, Running=1)
    assert {pod["metadata"]["uid"] for pod in team.pods_of(llm)} == untouched


def test_a_crd_that_is_installed_later_is_picked_up(spare_plane, binary):
    api = spare_plane.api
    with cluster.running(Usher(spare_plane, binary)) as usher:
        spare_plane.kubectl("apply", "-f", EXAMPLES / "queues.yaml")
        crds.install(api, [LeaderWorkerSet])
        example = yaml.safe_load((EXAMPLES / "leaderworkerset.yaml").read_text())
        llm = api.call("POST", collection_path(example) + "?fieldValidation=Strict", example)
        for replica in range(2):
            stub = Workload(workload_name(llm, replica), llm["metadata"]["namespace"])
            wait_for(lambda stub=stub: is_true(api.find(stub), "Admitted"), "an admission")
            assert pod_sets(api.get(stub)) == {"leader": 1, "worker": 3}
        usher.check()
