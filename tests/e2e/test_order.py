"""Which Job starts next: arrival, priority and the queueing strategy."""

import random

import pytest

from tests.cluster.api import condition
from tests.cluster.kinds import Job, PriorityClass, WorkloadPriorityClass
from tests.cluster.wait import wait_for, wait_for_value

from .team import FINISHED, PRIORITY, RUNNING, WAITING, K

pytestmark = pytest.mark.together

# Kubernetes' Job controller, which takes over a second to see a Job end, leaves such a Job alone.
BY_HAND = {"managedBy": "example.com/by-hand"}


def complete(team, job):
    """Writes what the Job controller would at the end of a Job that is run BY_HAND."""
    now = job["metadata"]["creationTimestamp"]
    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
    team.api.patch(job, {"status": status}, "status")


def run_one_by_one(team, count):
    """Completes each Job as it starts, and returns their names in that order."""
    order = []

    def started():
        jobs = team.api.items(Job, team.name)
        return [job for job in jobs if not job["spec"]["suspend"] and not job["status"]]

    for _ in range(count):
        (job,) = wait_for(started, f"a Job to start after {order}")
        order.append(job["metadata"]["name"])
        complete(team, job)
    return order


@pytest.mark.parametrize("killed", [False, True])
def test_fifty_jobs_created_at_full_speed_start_in_that_order(team, usher, killed):
    team.queue()
    names = [f"job{n}" for n in random.Random(1).sample(range(50), 50)]
    for name in names:
        team.submit(name, suspend=True, **BY_HAND)
    if killed:
        wait_for_value(lambda: len(team.workloads()), 50)
        usher.kill()
        usher.start()
    assert run_one_by_one(team, 50) == names


def test_higher_priority_goes_first_and_equals_keep_their_order(team):
    queue = team.queue({"cpu": 0})
    for name, priority in {"d": 0, "c": 10, "e": -5, "a": 1000, "b": 10, "none": None}.items():
        team.submit(name, priority=priority, **BY_HAND)
    team.expect(**dict.fromkeys(["a", "b", "c", "d", "e", "none"], WAITING))
    team.set_quota(queue, {"cpu": 1})
    assert run_one_by_one(team, 6) == ["a", "c", "b", "d", "none", "e"]


def test_a_pod_priority_class_counts_unless_the_job_has_a_workload_priority_class(team):
    pod = {"priorityClassName": team.unique("pods")}
    team.create(PriorityClass(team.unique("pods"), value=500))
    team.priority(20)
    team.queue({"cpu": 2})
    team.submit("pods", pod=pod)
    team.submit("both", pod=pod, priority=20)

    def priority(name):
        spec = team.workload(name)["spec"]
        return spec["priority"], spec["priorityClassRef"]["kind"], spec["priorityClassRef"]["name"]

    assert priority("pods") == (500, "PriorityClass", team.unique("pods"))
    assert priority("both") == (20, "WorkloadPriorityClass", team.priority(20))
    assert team.running_pods("both")[0]["spec"]["priority"] == 500


@pytest.mark.alone
def test_the_global_default_priority_class_applies_to_the_rest(team):
    team.create(PriorityClass(team.unique("default"), value=3, globalDefault=True))
    team.queue({"cpu": 0})
    team.submit("job")
    assert team.workload("job")["spec"]["priority"] == 3


def test_a_new_priority_label_moves_a_waiting_job(team):
    queue = team.queue({"cpu": 0})
    team.submit("first", priority=5)
    team.submit("second", priority=1)
    team.expect(first=WAITING, second=WAITING)
    team.edit("second", metadata={"labels": {PRIORITY: team.priority(9)}})
    wait_for_value(lambda: team.workload("second")["spec"]["priority"], 9)
    team.set_quota(queue, {"cpu": 1})
    team.expect(first=WAITING, second=RUNNING)


def test_a_classs_new_value_reaches_its_workloads_even_running_ones(team):
    team.queue()
    team.submit("running", priority=1)
    team.expect(running=RUNNING)
    team.submit("waiting", priority=1)
    team.expect(waiting=WAITING)
    team.api.patch(WorkloadPriorityClass(team.priority(1)), {"value": 77})
    wait_for_value(lambda: [w["spec"]["priority"] for w in team.workloads().values()], [77, 77])
    team.expect_still(running=RUNNING, waiting=WAITING)


def test_a_priority_set_by_hand_outlasts_a_restart_but_not_an_edit_of_its_class(team, usher):
    team.queue()
    kind = WorkloadPriorityClass(team.priority(10))
    team.api.patch(kind, {"value": 20})
    team.settle()
    team.submit("job", priority=10)
    team.api.patch(team.workload("job"), {"spec": {"priority": 99}})
    usher.restart()
    team.expect_still(job=RUNNING)
    assert team.workload("job")["spec"]["priority"] == 99

    usher.stop()
    team.api.patch(kind, {"value": 30})
    usher.start()
    wait_for_value(lambda: team.workload("job")["spec"]["priority"], 30)


def test_a_job_waits_for_its_priority_class_to_exist(team):
    team.queue()
    team.submit("job", labels={K + "priority-class": team.unique("late")})
    team.settle()
    assert team.job("job")["spec"]["suspend"]
    team.create(WorkloadPriorityClass(team.unique("late"), value=8))
    team.expect(job=RUNNING)
    assert team.workload("job")["spec"]["priority"] == 8


def test_best_effort_fifo_starts_a_small_job_past_a_large_one(team):
    team.queue({"cpu": 4}, queueingStrategy="BestEffortFIFO")
    for name, cpu in {"first": 3, "large": 4, "small": 1}.items():
        team.submit(name, {"cpu": cpu})
    team.expect(first=RUNNING, large=WAITING, small=RUNNING)


def test_strict_fifo_keeps_a_small_job_behind_a_large_one_and_says_so(team):
    team.queue({"cpu": 4}, queueingStrategy="StrictFIFO")
    for name, cpu in {"first": 3, "large": 4, "small": 1}.items():
        team.submit(name, {"cpu": cpu})
    team.expect(first=RUNNING, large=WAITING, small=WAITING)
    assert "insufficient" not in condition(team.workload("small"), "QuotaReserved")["message"]
    team.expect_reason("small", "large")

    team.finish("first")
    team.expect(first=FINISHED, large=RUNNING, small=WAITING)
    team.delete("large")
    team.expect(small=RUNNING)
