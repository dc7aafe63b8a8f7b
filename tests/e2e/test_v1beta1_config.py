"""Usher started from a v1beta1 Configuration, whose switches and defaults differ from v1beta2's."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import condition
from tests.cluster.manager import V1BETA1_CONFIG
from tests.cluster.wait import wait_for_value

from .team import RUNNING, WAITING

NEVER_READY = {simulator.READY: "false"}


def v1beta1(**settings):
    # This version has no key that keeps the visibility server on loopback, so that is off.
    gates = {"VisibilityOnDemand": False}
    own = {"apiVersion": V1BETA1_CONFIG, "featureGates": gates}
    # Nor has it the sources of the shared Usher's mappings.
    return pytest.mark.config(own | {"resources": {"deviceClassMappings": []}} | settings)


# In v1beta2 `enable` is an unknown key, and fair sharing must list its strategies.
enabled = v1beta1(waitForPodsReady={"enable": True}, fairSharing={"enable": True})
# In v1beta2 these same sections turn both features on.
not_enabled = v1beta1(
    waitForPodsReady={"blockAdmission": True},
    fairSharing={"preemptionStrategies": ["LessThanInitialShare"]},
)


def backdate_admission(team, name, minutes):
    workload = team.workload(name)
    since = datetime.now(UTC) - timedelta(minutes=minutes)
    condition(workload, "Admitted")["lastTransitionTime"] = since.strftime("%Y-%m-%dT%H:%M:%SZ")
    team.api.patch(workload, {"status": {"conditions": workload["status"]["conditions"]}}, "status")


def borrow_half(team):
    """Has a job borrow half of its cohort's CPUs, and returns a reader of its queue's share."""
    cohort = team.unique("cohort")
    team.cluster_queue({"cpu": 2}, "lender", cohortName=cohort)
    queue = team.queue({"cpu": 0}, cohortName=cohort)
    team.submit("borrower", {"cpu": 1})
    team.expect(borrower=RUNNING)
    wait_for_value(lambda: team.api.get(queue).get("status", {}).get("admittedWorkloads"), 1)
    return lambda: team.api.get(queue)["status"].get("fairSharing")


@enabled
def test_waiting_for_pods_blocks_admission_and_times_out_after_five_minutes(team):
    team.queue({"cpu": 2})
    team.submit("unready", pod_annotations=NEVER_READY)
    team.expect(unready=RUNNING)
    team.expect_verdict(team.workload("unready"), "PodsReady", "False", "WaitForStart")
    team.submit("next")
    team.expect_reason("next", "waiting for all admitted workloads to be in PodsReady condition")

    backdate_admission(team, "unready", minutes=6)
    team.expect(unready=WAITING, next=RUNNING)
    assert condition(team.workload("unready"), "Evicted")["reason"] == "PodsReadyTimeout"


@enabled
def test_fair_sharing_needs_no_strategies(team):
    wait_for_value(borrow_half(team), {"weightedShare": 500})


@not_enabled
def test_waiting_for_pods_is_off_without_enable(team):
    team.queue({"cpu": 2})
    team.submit("unready", pod_annotations=NEVER_READY)
    team.expect(unready=RUNNING)
    team.submit("next")
    team.expect(unready=RUNNING, next=RUNNING)
    assert not condition(team.workload("unready"), "PodsReady")


@not_enabled
def test_fair_sharing_is_off_without_enable(team):
    assert borrow_half(team)() is None
