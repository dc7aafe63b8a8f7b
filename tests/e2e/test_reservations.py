"""Reservations, judged by which pods run.  A window is moved near only once the test is ready."""

import math
import time
from datetime import UTC, datetime

import pytest

from tests.cluster.api import condition
from tests.cluster.kinds import Reservation
from tests.cluster.wait import wait_for_value

from .team import RUNNING, SLOW_TO_END, TIME_LIMIT, WAITING, evictions

pytestmark = pytest.mark.together

HOUR = 3600


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def reserve(team, **spec):
    """Makes a Reservation on the team's cohort that starts in an hour."""
    target = {"kind": "Cohort", "name": team.unique("pool")}
    spec = {"target": target, "start": stamp(time.time() + HOUR), "duration": "8h"} | spec
    reservation = team.create(Reservation(team.unique("window"), spec=spec))
    team.expect_verdict(reservation, "Active", "True", "InForce")
    return reservation


def start_soon(team, reservation):
    start = math.ceil(time.time()) + 1
    team.api.patch(reservation, {"spec": {"start": stamp(start)}})
    return start


def end_soon(team, reservation, start):
    end = math.ceil(time.time()) + 1
    team.api.patch(reservation, {"spec": {"duration": f"{end - start}s"}})
    return end


def in_the_way(team, reservation):
    return [job["name"] for job in team.api.get(reservation)["status"].get("inTheWay", [])]


def created(pods):
    """When the first of some pods was created, in the form of stamp()."""
    return min(pod["metadata"]["creationTimestamp"] for pod in pods)


def test_the_cluster_goes_down_on_tuesday(team):
    team.queue({"cpu": 4}, cohortName=team.unique("pool"), queueingStrategy="StrictFIFO")
    team.submit("old")
    team.running_pods("old")
    window = reserve(team, evict=True, reason="new switches")
    name = window["metadata"]["name"]

    team.submit("endless")
    team.submit("long", labels={TIME_LIMIT: str(2 * HOUR)})
    team.submit("short", labels={TIME_LIMIT: "600"})
    team.finish("short")
    for job in ("endless", "long"):
        team.expect_reason(job, f"Reservation {name} keeps all quota", "time limit ends by")
        assert not team.pods(job)
    team.running_pods("old")

    start = start_soon(team, window)
    wait_for_value(lambda: team.pods("old"), [])
    team.expect_reason("old", f"Reservation {name}", "for maintenance until")
    evicted = condition(team.workload("old"), "Evicted")
    assert (evicted["reason"], evictions(team.workload("old"))) == (
        "Reservation",
        {"Reservation": 1},
    )
    assert name in evicted["message"]
    assert "new switches" in evicted["message"]
    assert evicted["lastTransitionTime"] >= stamp(start)

    end = end_soon(team, window, start)
    for job in ("old", "endless", "long"):
        assert created(team.running_pods(job)) >= stamp(end)


def test_a_team_gets_its_share_before_a_deadline(team):
    pool = team.unique("pool")
    reclaim = {"reclaimWithinCohort": "Any"}
    team.queue({"cpu": 6}, cohortName=pool, preemption=reclaim)
    speech = team.queue(
        {"cpu": {"nominalQuota": 0, "borrowingLimit": 0}}, "speech", cohortName=pool
    )
    team.submit("kept", {"cpu": 2}, priority=2)
    team.submit("in-the-way", {"cpu": 2}, priority=1, pod_annotations=SLOW_TO_END)
    team.running_pods("kept")
    team.running_pods("in-the-way")
    named = {"for": [speech["metadata"]["name"]]}
    window = reserve(team, resources={"cpu": 4}, evict=True, **named)
    name = window["metadata"]["name"]

    team.submit("paper", pods=4, queue="speech")
    team.submit("other")
    team.expect_reason("paper", f"fits only within Reservation {name}")
    team.expect_reason("other", f"Reservation {name} keeps 4 of cpu", "3 more is needed")
    wait_for_value(lambda: in_the_way(team, window), ["in-the-way"])

    start = start_soon(team, window)
    team.expect_reason("paper", "in-the-way", "whose pods must end first")
    assert not team.pods("paper")
    team.release("in-the-way")
    assert created(team.running_pods("paper")) >= stamp(start)
    team.expect_still(kept=RUNNING, paper=RUNNING, other=WAITING, **{"in-the-way": WAITING})
    assert not team.pods("other")
    assert not evictions(team.workload("kept"))

    # After the window the team is an ordinary borrower, and the owner takes its quota back.
    end = end_soon(team, window, start)
    assert created(team.running_pods("other")) >= stamp(end)
    assert evictions(team.workload("paper")) == {"Preempted": 1}
