"""Every waiting Workload says why, and events tell a Job's story."""

import pytest

from tests.cluster.kinds import ClusterQueue
from tests.cluster.wait import wait_for, wait_for_value

from .team import FINISHED, GPU, RUNNING, WAITING, amounts, verdict

pytestmark = pytest.mark.together


def test_the_reason_follows_its_cause_until_the_job_starts(team):
    team.submit("job", {"cpu": 2})
    team.expect_reason("job", "LocalQueue main doesn't exist")
    assert verdict(team.workload("job"), "QuotaReserved") == ("False", "Inadmissible")

    local = team.local_queue(ClusterQueue(team.unique("main")))
    team.expect_reason("job", f"ClusterQueue {team.unique('main')} doesn't exist")
    team.expect_verdict(local, "Active", "False", "ClusterQueueDoesNotExist")

    queue = team.cluster_queue({"memory": "1Gi"})
    team.expect_reason("job", "resource cpu unavailable in ClusterQueue")
    assert verdict(team.workload("job"), "QuotaReserved") == ("False", "Pending")

    team.set_quota(queue, {"cpu": 1})
    team.expect_reason("job", "insufficient quota for cpu", "(2) > maximum capacity (1)")

    team.set_quota(queue, {"cpu": 2})
    message = team.expect_verdict(team.workload("job"), "QuotaReserved", "True", "QuotaReserved")
    assert message == f"Quota reserved in ClusterQueue {team.unique('main')}"


@pytest.mark.parametrize(
    ("resource", "quota", "each", "short"),
    [("cpu", 4, "2250m", "500m"), ("memory", "8Gi", "5Gi", "2Gi"), (GPU, 8, 6, "4")],
)
def test_describe_says_what_is_short_where_and_by_how_much(
    plane, team, resource, quota, each, short
):
    team.queue({resource: quota})
    team.submit("first", {resource: each})
    team.submit("second", {resource: each})
    team.expect(first=RUNNING, second=WAITING)
    workload = team.workload("second")
    text = plane.kubectl("describe", "workload", "-n", team.name, workload["metadata"]["name"])
    assert (
        f"couldn't assign flavors to pod set main: insufficient unused quota for {resource} "
        f"in flavor {team.flavor()}, {short} more needed"
    ) in text.stdout
    (requests,) = workload["status"]["resourceRequests"]
    assert amounts(requests["resources"]) == amounts({resource: each})


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
def test_each_of_many_alike_jobs_is_told_why(team, strategy):
    team.queue(queueingStrategy=strategy)
    names = [f"job{n}" for n in range(30)]
    for name in names:
        team.submit(name)
    wait_for_value(team.states, dict.fromkeys(names, WAITING) | {"job0": RUNNING})


def test_a_deactivated_job_says_so(team):
    team.queue({"cpu": 0})
    team.submit("job")
    team.expect_reason("job", "insufficient quota")
    team.set_active("job", False)
    wait_for(lambda: "activ" in team.reason("job"), "a reason that speaks of deactivation")


def test_events_tell_of_waiting_starting_stopping_and_finishing(team, fresh_usher):
    queue = team.queue({"cpu": 0})
    job = team.submit("job")
    workload = team.workload("job")
    assert workload["metadata"]["name"] in team.expect_event(job, "CreatedWorkload")["message"]
    pending = team.expect_event(workload, "Pending")
    assert pending["type"] == "Warning"
    assert "insufficient quota for cpu" in pending["message"]

    team.set_quota(queue, {"cpu": 1})
    team.expect_event(workload, "QuotaReserved")
    team.expect_event(workload, "Admitted")
    started = team.expect_event(job, "Started")
    assert started["message"] == f"Admitted by clusterQueue {team.unique('main')}"

    team.set_active("job", False)
    team.expect_event(workload, "EvictedDueToDeactivated")
    team.expect_event(job, "Stopped")
    team.expect(job=WAITING)

    team.set_active("job", True)
    team.finish("job")
    team.expect(job=FINISHED)
    team.expect_event(job, "FinishedWorkload")
