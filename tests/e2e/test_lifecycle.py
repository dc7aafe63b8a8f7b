"""A Job from submission to its end, and all that its owner can do to it on the way."""

import contextlib
import hashlib
import time

import pytest

from tests.cluster.api import condition, is_true
from tests.cluster.kinds import Job, Workload
from tests.cluster.wait import wait_for, wait_for_value

from .history import History
from .team import (
    FINISHED,
    IN_USE,
    QUEUE,
    RUNNING,
    SLOW_TO_END,
    TIME_LIMIT,
    WAITING,
    K,
    container,
    verdict,
)

pytestmark = [pytest.mark.together, pytest.mark.main]


def uid(obj):
    return obj["metadata"]["uid"]


def one_runs_and_one_waits(team, **options):
    queue = team.queue()
    team.submit("first", **options)
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    return queue


@pytest.mark.config({"integrations": {"labelKeysToCopy": ["project"]}})
def test_a_job_gets_a_workload_named_and_owned_as_kueues_is(team):
    team.queue({"cpu": 0})
    job = team.submit("job", pods=3, labels={"project": "x", "other": "y"})
    team.expect(job=WAITING)
    metadata, spec = team.workload("job")["metadata"], team.workload("job")["spec"]

    digest = hashlib.sha1(f"Job\nbatch\njob\n{uid(job)}".encode()).hexdigest()
    assert metadata["name"] == f"job-job-{digest[:5]}"
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": uid(job)}
    assert metadata["ownerReferences"] == [owner | {"controller": True, "blockOwnerDeletion": True}]
    assert metadata["labels"] == {K + "job-uid": uid(job), "project": "x"}
    assert metadata["finalizers"] == [IN_USE]
    assert "usher/queued-at" in metadata["annotations"]
    (pod_set,) = spec["podSets"]
    assert (spec["queueName"], pod_set["name"], pod_set["count"]) == ("main", "main", 3)
    assert pod_set["template"]["spec"] == job["spec"]["template"]["spec"]
    assert team.pods("job") == []


def test_a_deactivated_job_keeps_its_quota_until_its_pods_are_gone(team):
    team.queue()
    team.submit("job", pod_annotations=SLOW_TO_END)
    team.submit("next")
    team.running_pods("job")
    team.set_active("job", False)
    wait_for(lambda: "deletionTimestamp" in team.pods("job")[0]["metadata"], "the pod's deletion")
    wait_for(lambda: team.job("job")["status"].get("terminating"), "the Job to say so")
    team.expect_still(next=WAITING)
    assert "admission" in team.workload("job")["status"]
    team.release("job")
    team.expect(job=WAITING, next=RUNNING)


@pytest.mark.parametrize(("status", "reason"), [(0, "Succeeded"), (1, "Failed")])
def test_a_job_that_ends_frees_its_quota(team, status, reason):
    one_runs_and_one_waits(team, backoffLimit=0)
    team.finish("first", status)
    team.expect(first=FINISHED, second=RUNNING)
    assert verdict(team.workload("first"), "Finished") == ("True", reason)
    wait_for_value(lambda: team.workload("first")["metadata"].get("finalizers"), None)


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
def test_a_deleted_job_frees_its_quota_and_its_workload_goes(team, policy):
    one_runs_and_one_waits(team)
    workload = team.workload("first")
    team.delete("first", propagationPolicy=policy)
    team.expect(second=RUNNING)
    team.expect_gone(workload)
    team.expect_gone(Job("first", team.name))


def test_a_deleted_waiting_job_leaves_the_queue(team):
    one_runs_and_one_waits(team)
    team.submit("third")
    workload = team.workload("second")
    team.delete("second")
    team.expect_gone(workload)
    team.delete("first")
    team.expect(third=RUNNING)


def test_a_job_created_again_under_its_name_is_a_new_job(team):
    one_runs_and_one_waits(team)
    team.delete("first")
    job = team.submit("first")
    wait_for_value(lambda: team.workload("first")["metadata"]["labels"][K + "job-uid"], uid(job))
    team.expect(first=WAITING, second=RUNNING)


def test_a_job_whose_workload_is_deleted_stops_and_gets_another(team):
    one_runs_and_one_waits(team)
    team.running_pods("first")
    old = team.workload("first")
    team.api.delete(old)
    wait_for(lambda: uid(team.workload("first")) != uid(old), "another Workload")
    team.expect(first=WAITING, second=RUNNING)
    wait_for_value(lambda: team.pods("first"), [])


def test_a_waiting_job_that_is_resumed_past_the_webhook_is_stopped(plane, team):
    one_runs_and_one_waits(team)
    team.set_suspend_past_the_webhook(plane, "second", False)
    job = team.job("second")
    assert "Not admitted by cluster queue" in team.expect_event(job, "Stopped")["message"]
    team.expect(first=RUNNING, second=WAITING)


def test_a_running_job_that_is_suspended_past_the_webhook_is_resumed(plane, team):
    one_runs_and_one_waits(team)
    team.set_suspend_past_the_webhook(plane, "first", True)
    team.expect_event(team.job("first"), "Resumed")
    team.expect(first=RUNNING, second=WAITING)
    team.running_pods("first")


def test_an_edit_to_a_waiting_job_reaches_its_workload_and_keeps_its_place(team):
    queue = team.queue({"cpu": 0})
    team.submit("first", pods=3)
    team.submit("second", pods=2)
    team.expect(first=WAITING, second=WAITING)
    before = team.workload("first")
    team.edit("first", spec={"parallelism": 2})
    wait_for_value(lambda: team.workload("first")["spec"]["podSets"][0]["count"], 2)
    assert uid(team.workload("first")) == uid(before)
    team.set_quota(queue, {"cpu": 2})
    team.expect(first=RUNNING, second=WAITING)


def test_a_running_job_that_grows_is_stopped_and_queued_at_its_new_size(team):
    queue = team.queue({"cpu": 2})
    team.submit("job", parallelism=1, completions=10)
    team.running_pods("job")
    team.edit("job", spec={"parallelism": 3})
    team.expect_reason("job", "insufficient quota for cpu")
    wait_for_value(lambda: team.usage(queue), {})
    team.set_quota(queue, {"cpu": 3})
    team.running_pods("job", 3)
    wait_for_value(lambda: team.usage(queue), {"cpu": 3})


def test_a_waiting_job_can_move_to_another_queue(team):
    one_runs_and_one_waits(team)
    other = team.queue(name="other")
    team.edit("second", metadata={"labels": {QUEUE: "other"}})
    team.expect(second=RUNNING)
    admission = team.workload("second")["status"]["admission"]
    assert admission["clusterQueue"] == other["metadata"]["name"]


def test_a_suspended_job_is_queued_when_it_gets_a_queue_label(team):
    team.queue()
    team.submit("job", queue=None, suspend=True)
    team.expect_still(job="without a Workload")
    team.edit("job", metadata={"labels": {QUEUE: "main"}})
    team.expect(job=RUNNING)


def test_pods_that_are_done_give_their_quota_back(team):
    queue = team.queue({"cpu": 3})
    team.submit("wide", pods=3)
    team.submit("next", {"cpu": 2})
    first, second, _ = team.running_pods("wide")
    team.end_pod(first)
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.expect_reason("next", "1 more needed")
    team.end_pod(second)
    team.expect(wide=RUNNING, next=RUNNING)
    assert team.workload("wide")["status"]["reclaimablePods"] == [{"name": "main", "count": 2}]


def test_partial_admission_starts_as_many_pods_as_fit_and_a_stop_undoes_it(team):
    team.queue({"cpu": 3})
    team.submit("job", pods=8, annotations={K + "job-min-parallelism": "2"})
    team.running_pods("job", 3)
    assert team.assignment("job")["count"] == 3
    assert team.job("job")["spec"]["completions"] == 8
    team.set_active("job", False)
    wait_for_value(lambda: team.job("job")["spec"]["parallelism"], 8)


def test_partial_admission_can_lower_completions_too(team):
    team.queue({"cpu": 3})
    annotations = {K + "job-min-parallelism": "2", K + "job-completions-equal-parallelism": "true"}
    team.submit("job", pods=8, annotations=annotations, completionMode="Indexed")
    team.expect(job=RUNNING)
    spec = team.job("job")["spec"]
    assert (spec["parallelism"], spec["completions"]) == (3, 3)


def test_partial_admission_does_not_go_below_the_minimum(team):
    team.queue({"cpu": 3})
    team.submit("job", pods=8, annotations={K + "job-min-parallelism": "4"})
    team.expect_reason("job", "insufficient quota for cpu")


def test_a_job_past_its_time_limit_is_deactivated_and_can_be_reactivated(team):
    submitted = time.monotonic()
    team.queue()
    team.submit("first", labels={TIME_LIMIT: "3"})
    team.submit("second")
    team.expect(first=WAITING, second=RUNNING)
    assert time.monotonic() - submitted >= 2  # Stored times are cut to whole seconds.
    workload = team.workload("first")
    assert workload["spec"]["active"] is False
    reason = "DeactivatedDueToMaximumExecutionTimeExceeded"
    assert verdict(workload, "Evicted") == ("True", reason)
    assert not condition(team.job("first"), "Failed")

    team.delete("second")
    team.expect_still(first=WAITING)
    with contextlib.closing(History(team.api, Job, team.name)) as jobs:
        team.set_active("first", True)
        jobs.first(lambda job: not job["spec"]["suspend"], "the job to run again")


def hold_by_workload(team, name, held):
    team.set_active(name, not held)


def hold_by_annotation(team, name, held):
    team.edit(name, metadata={"annotations": {"usher/hold": "true" if held else None}})


@pytest.mark.parametrize("hold", [hold_by_workload, hold_by_annotation])
def test_a_held_job_stops_and_queues_again_once_released(team, hold):
    one_runs_and_one_waits(team)
    team.running_pods("first")
    hold(team, "first", True)
    team.expect(first=WAITING, second=RUNNING)
    assert verdict(team.workload("first"), "Evicted") == ("True", "Deactivated")
    assert team.workload("first")["spec"]["active"] is False

    team.delete("second")
    team.expect_still(first=WAITING)
    hold(team, "first", False)
    team.expect(first=RUNNING)
    team.running_pods("first")


def test_a_job_submitted_on_hold_does_not_start(team):
    team.queue()
    team.submit("job", annotations={"usher/hold": "true"})
    team.expect(job=WAITING)
    hold_by_annotation(team, "job", False)
    team.expect(job=RUNNING)


RETENTION = {"workloads": {"afterFinished": "1s", "afterDeactivatedByKueue": "1s"}}


@pytest.mark.config({"objectRetentionPolicies": RETENTION})
def test_retention_deletes_a_finished_workload_and_keeps_its_job(team, history):
    team.queue()
    team.submit("job", pod={"containers": [container(command="sleep 0")]})
    team.expect_gone(history.first(lambda each: is_true(each, "Finished"), "the job to finish"))
    team.expect_still(job="without a Workload")


@pytest.mark.config({"objectRetentionPolicies": RETENTION})
def test_retention_deletes_a_job_that_usher_deactivated_but_not_one_that_is_held(team):
    team.queue({"cpu": 2})
    team.submit("held")
    team.expect(held=RUNNING)
    team.set_active("held", False)
    team.expect(held=WAITING)
    team.expect_gone(team.submit("overdue", labels={TIME_LIMIT: "1"}))
    team.expect_still(held=WAITING)


def test_a_job_waits_for_its_prebuilt_workload_and_adopts_it(team):
    team.queue()
    job = team.submit("job", labels={K + "prebuilt-workload-name": "ready-made"})
    assert "ready-made doesn't exist" in team.expect_event(job, "ErrWorkloadCompose")["message"]
    pod_set = {"name": "main", "count": 1, "template": {"spec": job["spec"]["template"]["spec"]}}
    spec = {"queueName": "main", "podSets": [pod_set]}
    team.api.create(Workload("ready-made", team.name, spec=spec))
    team.expect(job=RUNNING)
    assert team.workload("job")["metadata"]["name"] == "ready-made"
    team.finish("job")
    team.expect(job=FINISHED)
