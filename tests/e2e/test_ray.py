"""RayCluster and RayJob, under a stand-in for KubeRay."""

import contextlib

import pytest

from tests.cluster.kinds import Pod, RayCluster, RayJob
from tests.cluster.operators.objects import label, phase
from tests.cluster.operators.ray_cluster import NODE_TYPE
from tests.cluster.wait import wait_for_value

from .history import History
from .team import group

pytestmark = pytest.mark.together

PREEMPTS = {"withinClusterQueue": "LowerPriority"}
FAULT_TOLERANT = {"gcsFaultToleranceOptions": {"redisAddress": "redis:6379"}}


@pytest.fixture
def team(framework_team):
    return framework_team


def expect_state(team, name, state):
    wait_for_value(lambda: team.job(name).get("status", {}).get("jobDeploymentStatus"), state)


def policy(name):
    return {"deletionStrategy": {"onSuccess": {"policy": name}, "onFailure": {"policy": name}}}


@pytest.mark.parametrize(
    ("spec", "left"),
    [
        ({"ttlSecondsAfterFinished": 3600}, 3),
        (policy("DeleteNone"), 3),
        (policy("DeleteWorkers"), 1),
    ],
    ids=["ttl", "cluster", "head"],
)
def test_what_a_ray_job_leaves_running_stays_charged_until_it_is_preempted(team, held, spec, left):
    queue = team.queue({"cpu": 4, "memory": "1Gi"}, preemption=PREEMPTS)
    spec |= {"submissionMode": "K8sJobMode", "entrypoint": "sleep 0"}
    team.launch(RayJob, "job", workers=2, priority=1, **spec)
    team.workload("job")
    team.submit("next", {"cpu": 4}, priority=1)
    expect_state(team, "job", "Complete")
    wait_for_value(lambda: team.usage(queue), {"cpu": left})
    team.expect_on_nodes(job=left, next=0)

    team.submit("urgent", {"cpu": 4}, priority=2)
    team.running_pods("urgent")
    team.expect_verdict(team.workload("job"), "Finished", "True", "Succeeded")
    assert held.peak() == 4


def test_a_ray_job_that_is_edited_into_an_invalid_one_stays_charged_for_its_cluster(team, held):
    team.queue({"cpu": 2}, preemption=PREEMPTS)
    job = team.launch(RayJob, "job", priority=1)
    expect_state(team, "job", "Running")
    team.submit("next", {"cpu": 2}, priority=1)
    team.api.patch(job, {"spec": {"backoffLimit": -1}})
    team.expect_event(job, "PodsLeftRunning")
    team.expect_on_nodes(job=2, next=0)

    team.submit("urgent", {"cpu": 2}, priority=2)
    team.running_pods("urgent")
    team.expect_verdict(team.workload("job"), "Finished", "True", "Failed")
    assert held.peak() == 2


def test_a_suspended_worker_group_is_not_charged_or_waited_for(team):
    team.queue({"cpu": 2})
    groups = team.spec_of(RayCluster, "cluster")["workerGroupSpecs"]
    groups.append(groups[0] | {"groupName": "idle", "replicas": 8, "suspend": True})
    team.launch(RayCluster, "cluster", workerGroupSpecs=groups)
    team.running_pods("cluster", 2)
    team.expect_ready("cluster", True)


def test_a_ray_cluster_is_ready_only_while_all_its_pods_are(team):
    team.queue({"cpu": 3})
    team.launch(RayCluster, "cluster", workers=2)
    pod = team.running_pods("cluster", 3)[-1]
    wait_for_value(lambda: team.job("cluster")["status"].get("state"), "ready")
    team.expect_ready("cluster", True)
    team.set_ready(pod, False)
    team.expect_ready("cluster", False)
    assert team.job("cluster")["status"]["state"] == "ready"
    team.api.delete(pod)
    team.expect_ready("cluster", True)


def test_an_idle_interactive_ray_job_is_ready_and_can_be_evicted_and_run_again(team, held):
    team.queue({"cpu": 2}, preemption=PREEMPTS)
    job = team.launch(RayJob, "job", priority=1, submissionMode="InteractiveMode")
    expect_state(team, "job", "Waiting")
    team.expect_ready("job", True)

    team.submit("urgent", {"cpu": 2}, priority=2)
    team.running_pods("urgent")
    assert team.job("job")["spec"] == job["spec"]

    team.delete("urgent")
    team.running_pods("job", 2)
    expect_state(team, "job", "Waiting")
    assert held.peak() == 2


@pytest.mark.parametrize("way", ["deletion", "hold", "end"])
def test_the_redis_clean_up_runs_under_a_topology_and_within_quota(team, held, way):
    team.host("b1/r1/n1", 0)
    quota = {team.topology_flavor(): {"cpu": 2, "memory": "1Gi"}}
    team.queue(resourceGroups=[group(quota)])
    if way == "deletion":
        job = team.launch(RayCluster, "job", **FAULT_TOLERANT)
    else:
        job = team.launch(RayJob, "job", rayClusterSpec=FAULT_TOLERANT)
        expect_state(team, "job", "Running")
    team.running_pods("job", 2)
    (cluster,) = team.api.items(RayCluster, team.name)
    team.submit("next", {"cpu": 2})

    with contextlib.closing(History(team.api, Pod, team.name)) as pods:
        if way == "deletion":
            team.api.delete(job)
        elif way == "hold":
            team.hold("job")
        else:
            team.end_pod(job)
        pods.first(
            lambda pod: label(pod, NODE_TYPE) == "redis-cleanup" and phase(pod) == "Succeeded",
            "the clean-up to succeed",
        )
    team.expect_gone(cluster)
    team.running_pods("next")
    assert held.peak() == 2
