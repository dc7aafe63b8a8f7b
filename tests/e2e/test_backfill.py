"""Backfill, and the time limits that a ClusterQueue gives."""

import pytest

from tests.cluster.api import ApiError, condition

from .team import FINISHED, RUNNING, TIME_LIMIT, WAITING
from .training import NOBODY, RACK, REQUIRED

pytestmark = pytest.mark.together

BACKFILL, DEFAULT, MAXIMUM = "usher/backfill", "usher/default-runtime", "usher/max-runtime"
RESERVED = "It holds the backfill reservation"
TIMED_OUT = "DeactivatedDueToMaximumExecutionTimeExceeded"
BEHIND = "which holds the backfill reservation"


@pytest.fixture
def team(training_team):
    return training_team


def annotate(team, queue, annotations):
    team.api.patch(queue, {"metadata": {"annotations": annotations}})
    team.settle()


def limit(seconds):
    return {TIME_LIMIT: str(seconds)}


def test_a_short_job_backfills_and_a_long_one_waits(team):
    annotate(team, team.queue({"cpu": 4}), {BACKFILL: "true"})
    team.submit("first", {"cpu": 2}, labels=limit(3600))
    team.submit("large", {"cpu": 4})
    team.submit("long", labels=limit(7200))
    team.submit("short", activeDeadlineSeconds=600)
    team.expect(first=RUNNING, large=WAITING, long=WAITING, short=RUNNING)
    team.expect_reason("large", RESERVED + ", for 20")
    team.expect_reason("long", "job-large", BEHIND)

    team.finish("short")
    team.finish("first")
    team.expect(large=RUNNING, long=WAITING)


def test_only_a_short_job_gets_the_nodes_of_the_reserved_rack(team):
    annotate(team, team.racks({"b1/r1/n1": 4, "b1/r2/n2": 1}), {BACKFILL: "true"})
    rack = {REQUIRED: RACK}
    team.train("first", 2, rack, labels=limit(3600))
    team.train("large", 4, rack)
    team.train("long", 2, rack, labels=limit(7200))
    team.train("aside", 1, rack, labels=limit(7200))
    team.train("short", 2, rack, labels=limit(600))
    team.expect(first=RUNNING, large=WAITING, long=WAITING, aside=RUNNING, short=RUNNING)
    assert team.placement("aside") == {"n2": 1}

    team.finish("short")
    team.finish("first")
    team.expect(large=RUNNING, long=WAITING)


def test_a_large_job_starts_despite_a_stream_of_small_ones_without_limits(team):
    annotate(team, team.queue({"cpu": 3}), {BACKFILL: "true"})
    for i in range(3):
        team.submit(f"old{i}")
    team.submit("large", {"cpu": 3})
    team.expect_reason("large", RESERVED + ", with no date")
    for i in range(3):
        team.submit(f"new{i}")
        team.finish(f"old{i}")
        team.expect(**{f"old{i}": FINISHED, f"new{i}": WAITING})
    team.expect(large=RUNNING, new0=WAITING)


def test_the_queues_default_ends_new_jobs_but_not_those_that_already_run(team):
    queue = team.queue({"cpu": 2})
    team.submit("before")
    team.expect(before=RUNNING)
    annotate(team, queue, {DEFAULT: "2s"})
    team.submit("after")
    team.expect_verdict(team.workload("after"), "Evicted", "True", TIMED_OUT)
    assert condition(team.workload("after"), "TimeLimit")["message"] == "2s"
    team.expect(before=RUNNING, after=WAITING)


def test_a_running_job_cannot_escape_the_maximum_by_raising_its_deadline(team):
    annotate(team, team.queue(), {MAXIMUM: "1h"})
    team.submit("job", activeDeadlineSeconds=3, managedBy=NOBODY)
    team.expect_verdict(team.workload("job"), "TimeLimit", "True", "SetAtReservation")
    team.edit("job", spec={"activeDeadlineSeconds": 10**6})
    team.expect_verdict(team.workload("job"), "Evicted", "True", TIMED_OUT)


def test_a_job_that_asks_for_more_than_the_maximum_waits_until_that_is_raised(team):
    queue = team.queue()
    annotate(team, queue, {MAXIMUM: "1h"})
    team.submit("job", labels=limit(7200))
    team.expect_reason("job", "time limit 2h0m0s exceeds usher/max-runtime 1h0m0s")
    annotate(team, queue, {MAXIMUM: "2h"})
    team.expect(job=RUNNING)


@pytest.mark.parametrize(
    ("annotations", "error"),
    [
        ({BACKFILL: "yes"}, "usher/backfill"),
        ({MAXIMUM: "two hours"}, "must be a positive duration"),
        ({DEFAULT: "2h", MAXIMUM: "1h"}, "must not exceed usher/max-runtime"),
    ],
)
def test_a_bad_annotation_is_refused(team, annotations, error):
    with pytest.raises(ApiError, match=error):
        team.api.patch(team.cluster_queue(), {"metadata": {"annotations": annotations}})
