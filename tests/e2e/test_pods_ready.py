"""waitForPodsReady: a job whose pods do not all turn ready gives its quota back."""

from datetime import datetime

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import condition
from tests.cluster.wait import wait_for, wait_for_value

from .team import RUNNING, WAITING, evictions, verdict

NEVER_READY = {simulator.READY: "false"}
BACKOFF = 600


def policy(**settings):
    return pytest.mark.config({"waitForPodsReady": settings})


def set_ready(team, name, ready):
    for pod in team.running_pods(name):
        team.api.patch(pod, {"metadata": {"annotations": {simulator.READY: str(ready).lower()}}})


def requeue_state(workload):
    return workload.get("status", {}).get("requeueState", {})


def delay(workload):
    """The seconds from the Workload's eviction to the end of its backoff."""
    evicted = datetime.fromisoformat(condition(workload, "Evicted")["lastTransitionTime"])
    return (datetime.fromisoformat(requeue_state(workload)["requeueAt"]) - evicted).total_seconds()


def end_backoff(team, name):
    team.api.patch(team.workload(name), {"status": {"requeueState": {"requeueAt": None}}}, "status")


@policy(timeout="1s", requeuingStrategy={"backoffBaseSeconds": 1, "backoffLimitCount": 2})
def test_pods_that_never_turn_ready_are_retried_then_deactivated_and_can_be_reactivated(
    team, history
):
    team.queue()
    team.submit("job", pod_annotations=NEVER_READY)
    workload = team.workload("job")
    team.expect_verdict(workload, "Evicted", "True", "DeactivatedDueToRequeuingLimitExceeded")
    team.expect_reason("job", "exceeding the maximum number of re-queuing retries")
    history.first(lambda each: not each["spec"]["active"], "the deactivation")
    backoffs = [each for each in history.versions if "requeueAt" in requeue_state(each)]
    assert {requeue_state(each)["count"]: delay(each) for each in backoffs} == {1: 1, 2: 2}
    assert evictions(team.workload("job")) == {"PodsReadyTimeout": 2, "Deactivated": 1}
    assert team.workload("job")["spec"]["active"] is False

    team.set_active("job", True)
    again = history.first(lambda each: evictions(each).get("PodsReadyTimeout") == 3, "another try")
    assert again["spec"]["active"]


@pytest.mark.parametrize(
    "first",
    [
        pytest.param(
            first,
            marks=policy(
                timeout="1s",
                requeuingStrategy={"timestamp": timestamp, "backoffBaseSeconds": BACKOFF},
            ),
        )
        for timestamp, first in (("Eviction", "later"), ("Creation", "unready"))
    ],
)
def test_the_timestamp_setting_decides_where_an_unready_job_queues_again(team, first):
    queue = team.queue({"cpu": 0})
    team.submit("unready", pod_annotations=NEVER_READY)
    team.submit("later", {"cpu": 2}, pod_annotations=NEVER_READY)
    team.set_quota(queue, {"cpu": 1})
    team.expect_reason("unready", "Exceeded the PodsReady timeout", "It queues again at")
    assert verdict(team.workload("unready"), "Requeued") == ("False", "PodsReadyTimeout")
    assert delay(team.workload("unready")) == BACKOFF

    team.set_quota(queue, {"cpu": 0})
    team.settle()
    end_backoff(team, "unready")
    team.expect_verdict(team.workload("unready"), "Requeued", "True", "BackoffFinished")
    team.set_quota(queue, {"cpu": 2})

    def had_its_turn(name):
        state = requeue_state(team.workload(name))
        return state.get("count") == (2 if name == "unready" else 1)

    def evicted_at(name):
        wait_for(lambda: had_its_turn(name), f"{name} to have its turn")
        return condition(team.workload(name), "Evicted")["lastTransitionTime"]

    assert min(("unready", "later"), key=evicted_at) == first


blocking = policy(timeout="1h", recoveryTimeout="1h", blockAdmission=True)


@blocking
def test_block_admission_starts_jobs_one_at_a_time_in_all_queues(team, new_team):
    other = new_team()
    team.queue()
    other.queue()
    team.submit("slow", pod_annotations=NEVER_READY)
    team.expect(slow=RUNNING)
    other.submit("next")
    message = other.expect_verdict(other.workload("next"), "QuotaReserved", "False", "Waiting")
    assert "waiting for all admitted workloads to be in PodsReady condition" in message
    set_ready(team, "slow", True)
    other.expect(next=RUNNING)


@blocking
def test_a_job_that_loses_a_pod_may_recover(team):
    team.queue()
    team.submit("job")
    workload = team.workload("job")
    team.expect_verdict(workload, "PodsReady", "True", "Started")
    set_ready(team, "job", False)
    team.expect_verdict(workload, "PodsReady", "False", "WaitForRecovery")
    set_ready(team, "job", True)
    team.expect_verdict(workload, "PodsReady", "True", "Recovered")


@policy(
    timeout="1h",
    recoveryTimeout="1s",
    requeuingStrategy={"backoffBaseSeconds": BACKOFF, "backoffMaxSeconds": 60},
)
def test_a_job_that_does_not_recover_is_evicted(team):
    team.queue()
    team.submit("job")
    team.expect_verdict(team.workload("job"), "PodsReady", "True", "Started")

    set_ready(team, "job", False)
    team.expect(job=WAITING)
    (counted,) = team.workload("job")["status"]["schedulingStats"]["evictions"]
    assert (counted["reason"], counted["underlyingCause"]) == (
        "PodsReadyTimeout",
        "WaitForRecovery",
    )
    assert delay(team.workload("job")) == 60
    wait_for_value(lambda: verdict(team.workload("job"), "PodsReady"), ("False", "WaitForStart"))
