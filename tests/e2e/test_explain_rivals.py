"""Remedies for a job that other workloads keep waiting."""

import pytest

from tests.cluster.api import condition
from tests.cluster.wait import wait_for

from .explaining import FIFO, PREEMPTS, Asker, Cases, check
from .team import SLOW_TO_END, WAITING
from .views import user_of

pytestmark = pytest.mark.together

case = Cases()


@case(Strategy="BestEffortFIFO", DeactivateOther="/job-head-")
def behind_a_strict_head(team):
    team.queue({"cpu": 2}, **FIFO)
    team.submit("head", {"cpu": 3})
    team.submit("job")
    return "Waiting behind"


@case(DeactivateOther="/job-head-")
def kept_for_another_queues_head(team):
    team.queue({"cpu": 4}, "strict", cohortName=team.name, **FIFO)
    team.queue({"cpu": 0}, cohortName=team.name)
    team.run("first", {"cpu": 2}, queue="strict")
    team.submit("head", {"cpu": 3}, queue="strict")
    team.expect(head=WAITING)
    team.submit("job")
    return "kept for the blocked StrictFIFO head"


@case(TimeLimit="run time to 5")
def behind_a_backfill_reservation(team):
    queue = team.queue({"cpu": 2})
    team.api.patch(queue, {"metadata": {"annotations": {"usher/backfill": "true"}}})
    team.run("first", activeDeadlineSeconds=3840)
    team.submit("large", {"cpu": 2})
    team.expect_reason("large", "holds the backfill reservation")
    team.submit("job")
    return "which holds the backfill reservation"


@case(DeactivateOther="/job-first-")
def minimum_runtime(team):
    queue = team.queue(**PREEMPTS)
    team.api.patch(queue, {"metadata": {"annotations": {"usher/min-runtime": "1h"}}})
    team.run("first")
    team.submit("job", priority=1)
    return "minimum runtime"


@case(Quota="1 more cpu")
def victim_that_lingers(team):
    team.queue(**PREEMPTS)
    team.run("first", pod_annotations=SLOW_TO_END)
    team.running_pods("first")
    team.submit("job", priority=1)
    wait_for(lambda: condition(team.workload("first"), "Evicted"), "the eviction")
    return "Pending the preemption"


@case(Quota="more cpu")
def kept_for_a_preemptor(team):
    team.queue({"cpu": 2}, **PREEMPTS)
    team.run("first", pod_annotations=SLOW_TO_END)
    team.running_pods("first")
    team.submit("urgent", {"cpu": 2}, priority=1)
    team.expect_reason("urgent", "Pending the preemption")
    team.submit("job")
    return "Freed quota is kept for"


@case(Priority="-p2", alone=["Priority"])
def preempted(team):
    team.queue(**PREEMPTS)
    team.priority(2)
    team.run("job")
    team.run("urgent", priority=1)
    team.expect(job=WAITING)
    return "1 more needed"


@case.each
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)


def test_explaining_changes_nothing_and_names_no_other_team(plane, new_team):
    team, other = new_team(Asker), new_team(Asker)
    queue = team.queue({"cpu": 2}, **FIFO)
    other.expect_verdict(other.local_queue(queue), "Active", "True", "Ready")
    other.submit("secret", {"cpu": 3})
    other.expect(secret=WAITING)
    team.submit("job")
    team.expect(job=WAITING)

    answer = user_of(plane, team)("explain", name="job")
    assert {"Quota", "Strategy"} <= {each["type"] for each in answer["remedies"]}
    assert "secret" not in str(answer)
    team.expect_still(job=WAITING)


def test_a_job_that_runs_needs_no_remedy(new_team):
    team = new_team(Asker)
    team.queue()
    team.run("job")
    assert team.explain("") == []


@pytest.mark.config({"waitForPodsReady": {"timeout": "1h", "blockAdmission": True}})
def test_the_remedy_for_blocked_admission_starts_the_job(plane, new_team):
    def setup(team):
        team.queue({"cpu": 2})
        team.run("first", pod_annotations={"simulator.usher/ready": "false"})
        team.submit("job")
        return "PodsReady condition"

    check(plane, new_team(Asker), setup, "DeactivateOther", "/job-first-")
