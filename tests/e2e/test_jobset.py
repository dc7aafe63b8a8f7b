"""JobSet as a job kind.  Its operator is a stand-in; the child Jobs and their pods are real."""

import contextlib

import pytest

from tests.cluster import cluster, crds
from tests.cluster.api import ApiError
from tests.cluster.kinds import Job, JobSet
from tests.cluster.nodes import READY, Nodes
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for_value

from .team import FINISHED, GPU, QUEUE, RUNNING, SLOW_TO_END, WAITING, K, amounts, evictions
from .training import BLOCK, GROUP, HOST, RACK, REQUIRED, SIZE, SLICE

pytestmark = pytest.mark.together

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


@pytest.fixture
def team(framework_team):
    return framework_team


def templates(obj):
    return [each["template"]["spec"]["template"] for each in obj["spec"]["replicatedJobs"]]


def test_a_jobset_is_one_workload_with_a_pod_set_for_each_replicated_job(team):
    queue = team.queue({"cpu": 13})
    driver = team.replicated("driver")
    workers = team.replicated("workers", {"cpu": 2}, replicas=2, pods=3)
    assert team.submit_set("set", driver, workers)["spec"]["suspend"]
    pods = team.running_pods("set", 7)

    workload = team.workload("set")
    assert workload["metadata"]["name"].startswith("jobset-set-")
    counts = {each["name"]: each["count"] for each in workload["spec"]["podSets"]}
    assert counts == {"driver": 1, "workers": 6}
    marked = sorted(pod["metadata"]["labels"][K + "podset"] for pod in pods)
    assert marked == ["driver"] + 6 * ["workers"]
    team.expect_verdict(workload, "PodsReady", "True", "Started")
    wait_for_value(lambda: team.usage(queue), {"cpu": 13})

    team.submit("next", {"cpu": 13})
    for pod in pods:
        team.end_pod(pod)
    team.expect(set=FINISHED, next=RUNNING)
    team.expect_verdict(workload, "Finished", "True", "Succeeded")


def test_a_jobset_starts_whole_or_not_at_all(team):
    team.queue({"cpu": 4})
    team.submit_set("set", team.replicated("driver"), team.replicated("workers", replicas=4))
    team.expect_reason("set", "pod set workers", "cpu")
    wait_for_value(
        lambda: [j["spec"]["suspend"] for j in team.api.items(Job, team.name)], [True] * 5
    )
    assert team.pods("set") == []


def test_a_failed_jobset_frees_its_quota(team):
    team.queue({"cpu": 2})
    team.submit_set("set", team.replicated("workers", replicas=2))
    team.submit("next", {"cpu": 2})
    team.running_pods("set", 2)
    team.finish("set-workers-0", 1)
    team.expect(set=FINISHED, next=RUNNING)
    team.expect_verdict(team.workload("set"), "Finished", "True", "Failed")


def test_children_get_no_workload_from_a_default_queue_or_a_label_of_their_own(team):
    team.queue({"cpu": 2}, name="default")
    labelled = team.replicated("labelled")
    labelled["template"]["metadata"] = {"labels": {QUEUE: "default"}}
    created = team.submit_set("set", team.replicated("plain"), labelled, queue=None)
    assert created["metadata"]["labels"][QUEUE] == "default"
    team.running_pods("set", 2)
    team.settle()
    assert list(team.workloads()) == ["set"]
    assert QUEUE not in team.job("set-plain-0")["metadata"]["labels"]


def test_an_evicted_jobset_holds_its_quota_until_its_pods_are_gone_and_no_longer(team):
    team.flavor(nodeLabels={HOST: "worker"})
    team.queue({"cpu": 2}, preemption=PREEMPTS)
    workers = team.replicated("workers", replicas=2, pod_annotations=SLOW_TO_END)
    submitted = team.submit_set("set", workers, priority=1)
    pods = team.running_pods("set", 2)
    assert [pod["spec"]["nodeSelector"] for pod in pods] == 2 * [{HOST: "worker"}]

    team.submit("urgent", {"cpu": 2}, priority=2)
    team.expect(set="admitted but suspended", urgent=WAITING)
    wait_for_value(lambda: team.job("set")["status"]["replicatedJobsStatus"][0]["active"], 0)
    wait_for_value(lambda: templates(team.job("set")), templates(submitted))
    team.expect_still(set="admitted but suspended", urgent=WAITING)

    team.release("set")
    team.expect(set=WAITING, urgent=RUNNING)
    team.delete("urgent")
    team.running_pods("set", 2)


@pytest.mark.parametrize("order", ["dependsOn", "startupPolicy"])
def test_a_jobset_is_ready_while_every_stage_that_has_begun_is(team, order):
    team.queue({"cpu": 2})
    first = team.replicated("first")
    second = team.replicated("second", pod_annotations={READY: "false"})
    if order == "dependsOn":
        second["dependsOn"] = [{"name": "first", "status": "Complete"}]
        team.submit_set("set", first, second)
        team.expect_ready("set", True)
        team.expect_on_nodes(set=1)
        team.end_pod(*team.pods("set"))
    else:
        team.submit_set("set", first, second, startupPolicy={"startupPolicyOrder": "InOrder"})
    (pod,) = team.running_pods("set-second", 1)
    team.expect_ready("set", False)
    team.set_ready(pod, True)
    team.expect_ready("set", True)


def test_a_deleted_jobset_frees_its_quota(team):
    team.queue()
    team.submit_set("set", team.replicated("workers"))
    team.submit("next")
    team.expect(set=RUNNING, next=WAITING)
    workload = team.workload("set")
    team.api.delete(team.job("set"))
    team.expect(next=RUNNING)
    team.expect_gone(workload)


@pytest.fixture
def nearly_done(team):
    """The queue of a JobSet of 3 x 16 CPU, two of whose children have succeeded."""
    queue = team.queue({"cpu": 48})
    workers = team.replicated("workers", {"cpu": 16}, replicas=3)
    team.submit_set("set", workers, failurePolicy={"maxRestarts": 1})
    team.running_pods("set", 3)
    team.finish("set-workers-0")
    team.finish("set-workers-1")
    wait_for_value(lambda: team.usage(queue), {"cpu": 16})
    return queue


def test_a_restart_is_charged_in_full_again_if_that_fits(team, nearly_done):
    team.finish("set-workers-2", 1)
    team.running_pods("set", 3)
    wait_for_value(lambda: team.usage(nearly_done), {"cpu": 48})
    team.submit("next")
    team.expect(set=RUNNING, next=WAITING)
    assert evictions(team.workload("set")) == {}


def test_a_restart_whose_quota_is_taken_queues_again(team, nearly_done):
    team.submit("other", {"cpu": 32})
    team.expect(other=RUNNING)
    team.finish("set-workers-2", 1)
    team.expect(set=WAITING, other=RUNNING)
    assert evictions(team.workload("set")) == {"JobRestarted": 1}

    team.delete("other")
    team.running_pods("set", 3)
    assert amounts(team.assignment("set")["resourceUsage"]) == {"cpu": 48}


def test_a_restart_cannot_outgrow_an_admission_made_for_the_pods_that_were_left(team, nearly_done):
    team.set_active("set", False)
    team.expect(set=WAITING)
    team.set_active("set", True)
    team.expect(set=RUNNING)
    assert amounts(team.assignment("set")["resourceUsage"]) == {"cpu": 16}

    team.finish("set-workers-2", 1)
    wait_for_value(lambda: team.usage(nearly_done), {"cpu": 48})
    team.running_pods("set", 3)


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ({SLICE: HOST, SIZE: "7"}, "must not be greater than pod set count 6"),
        ({REQUIRED: RACK, GROUP: "alone"}, "exactly 2 pod sets"),
    ],
)
def test_the_webhook_names_the_replicated_job_with_bad_annotations(team, annotations, message):
    workers = team.replicated("workers", replicas=2, pods=3, pod_annotations=annotations)
    with pytest.raises(ApiError, match=rf"replicatedJobs\[1\].*{message}"):
        team.submit_set("set", team.replicated("driver"), workers)


def test_a_running_jobset_cannot_change_its_queue(team):
    team.queue()
    team.submit_set("set", team.replicated("workers"))
    team.expect(set=RUNNING)
    with pytest.raises(ApiError, match=QUEUE):
        team.api.patch(team.job("set"), {"metadata": {"labels": {QUEUE: "other"}}})


def test_a_crd_installed_later_is_picked_up_and_the_example_is_admitted(spare_plane, binary):
    api = spare_plane.api
    with cluster.running(Usher(spare_plane, binary)), contextlib.closing(Nodes(api)) as nodes:
        crds.install(api, [JobSet])
        for name in ("a", "b"):
            nodes.add(name, {GPU: "16"}, {"example.com/pool": "gpu", BLOCK: "b1", RACK: name})
        spare_plane.kubectl("apply", "-f", ROOT / "config/examples/jobset.yaml")
        wait_for_value(lambda: api.get(JobSet("pretrain", "pretraining"))["spec"]["suspend"], False)
