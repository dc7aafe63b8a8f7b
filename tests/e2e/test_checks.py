"""Admission checks, whose controllers are other programs that write by server-side apply."""

import time

import pytest

from tests.cluster.api import object_path
from tests.cluster.kinds import AdmissionCheck, Workload
from tests.cluster.nodes import timestamp
from tests.cluster.wait import wait_for_value

from .team import RUNNING, WAITING, evictions, group, verdict

pytestmark = pytest.mark.together

RESERVED = "holding quota"


class Check:
    """An active AdmissionCheck, and its controller."""

    def __init__(self, team, name, active=True):
        self._team, self.name = team, team.unique(name)
        self._object = team.create(AdmissionCheck(self.name, spec={"controllerName": "a.io/b"}))
        if active:
            self.activate()

    def _condition(self, kind):
        fields = {"status": "True", "reason": "Checked", "message": ""}
        return {"type": kind, "lastTransitionTime": timestamp(), **fields}

    def _apply(self, obj):
        path = f"{object_path(obj, 'status')}?fieldManager={self.name}&force=true"
        self._team.api.call("PATCH", path, obj, "application/apply-patch+yaml")

    def activate(self):
        self._apply(AdmissionCheck(self.name, status={"conditions": [self._condition("Active")]}))

    def say(self, job, state, message="", **fields):
        """Gives a verdict, along with a condition of the controller's own."""
        entry = {"name": self.name, "state": state, "message": message, **fields}
        entry["lastTransitionTime"] = timestamp()
        status = {"admissionChecks": [entry], "conditions": [self._condition(self.name)]}
        name = self._team.workload(job)["metadata"]["name"]
        self._apply(Workload(name, self._team.name, status=status))
        return entry

    def entry(self, job):
        entries = self._team.workload(job).get("status", {}).get("admissionChecks", [])
        return next((each for each in entries if each["name"] == self.name), None)


def strategy(*checks):
    return {"admissionChecks": [{"name": check.name} for check in checks]}


def checked_queue(team, *checks, **spec):
    return team.queue(admissionChecksStrategy=strategy(*checks), **spec)


def reserve(team, name="job", **options):
    job = team.submit(name, **options)
    team.expect(**{name: RESERVED})
    return job


def test_a_job_holds_quota_and_starts_only_when_every_check_is_ready(team, fresh_usher):
    budget, capacity = Check(team, "budget"), Check(team, "capacity")
    queue = checked_queue(team, capacity, budget)
    job = reserve(team)
    team.submit("next")
    listed = team.workload("job")["status"]["admissionChecks"]
    assert [(each["name"], each["state"]) for each in listed] == [
        (budget.name, "Pending"),
        (capacity.name, "Pending"),
    ]
    wait_for_value(lambda: team.usage(queue, "flavorsReservation"), {"cpu": 1})
    assert team.usage(queue) == {}

    budget.say("job", "Ready")
    capacity.say("job", "Pending", "2 of 3 nodes are up")
    assert "2 of 3 nodes are up" in team.expect_event(job, "UpdatedAdmissionCheck")["message"]
    team.expect_still(job=RESERVED, next=WAITING)
    capacity.say("job", "Ready")
    team.expect(job=RUNNING, next=WAITING)


def test_what_a_controller_wrote_survives_and_stays_its_own(team, usher):
    check, late = Check(team, "check"), Check(team, "late")
    queue = checked_queue(team, check)
    reserve(team)
    updates = [{"name": "main", "labels": {"booking": "b-1"}}]
    written = check.say("job", "Ready", "booked", podSetUpdates=updates)
    team.expect_verdict(team.workload("job"), "PodsReady", "True", "Started")
    usher.restart()

    team.api.patch(queue, {"spec": {"admissionChecksStrategy": strategy(check, late)}})
    wait_for_value(lambda: (late.entry("job") or {}).get("state"), "Pending")
    team.expect_still(job=RUNNING)  # A check that comes later takes no admission back.
    assert check.entry("job") == written
    assert verdict(team.workload("job"), check.name) == ("True", "Checked")
    managed = team.workload("job")["metadata"]["managedFields"]
    owners = [each["manager"] for each in managed if "f:podSetUpdates" in str(each["fieldsV1"])]
    assert owners == [check.name]


def test_retry_evicts_undoes_the_checks_updates_and_waits_as_long_as_it_asks(team):
    flaky, steady = Check(team, "flaky"), Check(team, "steady")
    checked_queue(team, flaky, steady)
    job = reserve(team)
    update = {"name": "main", "nodeSelector": {"kubernetes.io/hostname": "worker"}}
    update |= {"annotations": {"booking": "b-1"}, "tolerations": [{"key": "booked"}]}
    steady.say("job", "Ready", podSetUpdates=[update])
    flaky.say("job", "Ready")
    (pod,) = team.running_pods("job")
    assert pod["metadata"]["annotations"]["booking"] == "b-1"
    assert pod["spec"]["nodeSelector"] == update["nodeSelector"]
    assert "booked" in [each["key"] for each in pod["spec"]["tolerations"]]

    asked = int(time.time())
    flaky.say("job", "Retry", "out of stock", requeueAfterSeconds=3)
    workload = team.workload("job")
    team.expect_verdict(workload, "Requeued", "True", "BackoffFinished")
    assert time.time() >= asked + 3
    team.expect(job=RESERVED)
    assert "out of stock" in team.expect_event(workload, "EvictedDueToAdmissionCheck")["message"]
    assert team.job("job")["spec"] == job["spec"]
    assert (flaky.entry("job")["state"], flaky.entry("job")["retryCount"]) == ("Pending", 1)
    assert steady.entry("job")["message"] == "Reset to Pending after eviction. Previously: Ready"
    assert "podSetUpdates" not in steady.entry("job")

    flaky.say("job", "Retry")
    wait_for_value(lambda: flaky.entry("job")["retryCount"], 2)
    wait_for_value(lambda: evictions(team.workload("job")), {"AdmissionCheck": 2})


def test_a_retry_puts_the_job_behind_those_that_wait(team):
    check = Check(team, "check")
    checked_queue(team, check)
    reserve(team)
    team.submit("next")
    team.expect(next=WAITING)
    check.say("job", "Retry")
    team.expect(job=WAITING, next=RESERVED)


def test_rejected_beats_retry_and_deactivates_until_the_job_is_reactivated(team):
    retrying, rejecting = Check(team, "retrying"), Check(team, "rejecting")
    checked_queue(team, retrying, rejecting)
    reserve(team)
    workload = team.workload("job")
    verdicts = [
        retrying.entry("job") | {"state": "Retry"},
        rejecting.entry("job") | {"state": "Rejected", "message": "over budget"},
    ]
    team.api.patch(workload, {"status": {"admissionChecks": verdicts}}, "status")  # Both at once.
    team.expect_verdict(workload, "Evicted", "True", "DeactivatedDueToAdmissionCheck")
    team.expect_reason("job", "over budget")
    assert team.expect_event(workload, "AdmissionCheckRejected")["type"] == "Warning"

    team.set_active("job", True)
    team.expect(job=RESERVED)
    assert rejecting.entry("job")["state"] == "Pending"


def test_a_check_on_one_flavor_applies_only_to_jobs_that_get_it(team):
    check = Check(team, "check")
    own, rented = team.flavor("own"), team.flavor("rented")
    team.queue(
        resourceGroups=[group({own: {"cpu": 1}, rented: {"cpu": 1}})],
        admissionChecksStrategy={"admissionChecks": [{"name": check.name, "onFlavors": [rented]}]},
    )
    for name in ("first", "second", "third"):
        team.submit(name)
    team.expect(first=RUNNING, second=RESERVED, third=WAITING)
    assert [bool(check.entry(job)) for job in ("first", "second", "third")] == [False, True, False]


def test_removing_the_last_pending_check_admits(team):
    queue = checked_queue(team, Check(team, "check"))
    reserve(team)
    team.api.patch(queue, {"spec": {"admissionChecksStrategy": None}})
    team.expect(job=RUNNING)


def test_a_reservation_is_preempted_and_does_not_outlast_a_hold(team):
    queue = checked_queue(
        team, Check(team, "check"), preemption={"withinClusterQueue": "LowerPriority"}
    )
    reserve(team, "low", priority=1)
    reserve(team, "high", priority=2)
    assert evictions(team.workload("low")) == {"Preempted": 1}
    team.api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    team.expect(low=WAITING, high=WAITING)


def test_a_queue_waits_for_its_checks_controller(team):
    check = Check(team, "check", active=False)
    team.local_queue(team.cluster_queue(admissionChecksStrategy=strategy(check)))
    team.submit("job")
    team.expect_reason("job", "inactive")
    check.activate()
    team.expect(job=RESERVED)


def test_an_update_that_contradicts_the_template_fails_the_start(team):
    check = Check(team, "check")
    checked_queue(team, check)
    reserve(team, pod={"nodeSelector": {"zone": "a"}})
    check.say("job", "Ready", podSetUpdates=[{"name": "main", "nodeSelector": {"zone": "b"}}])
    message = team.expect_verdict(team.workload("job"), "Finished", "True", "FailedToStart")
    assert check.name in message and team.job("job")["spec"]["suspend"]
