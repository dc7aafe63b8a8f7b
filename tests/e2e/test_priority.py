"""What a QueuePolicy does to the order: priority.max, aging and fairBetweenUsers."""

import json

import pytest

from tests.cluster.api import is_true
from tests.cluster.kinds import QueuePolicy
from tests.cluster.wait import wait_for, wait_for_value

from .people import person
from .plugin import column, fields
from .team import FINISHED, RUNNING, TIME_LIMIT, WAITING, container, evictions
from .views import Viewer

pytestmark = pytest.mark.together

LISTED_OFTEN = {"queueVisibility": {"updateIntervalSeconds": "1s"}}


def enforce(team, queue, **spec):
    spec["target"] = {"kind": "ClusterQueue", "name": queue["metadata"]["name"]}
    policy = team.create(QueuePolicy(team.unique("order"), spec=spec))
    team.expect_verdict(policy, "Active", "True", "InForce")
    return policy


def priorities(team, queue):
    """Of the jobs that wait, in their order."""
    items = Viewer(team.api)("pending", clusterQueue=queue["metadata"]["name"])["items"]
    return {each["job"]["name"]: each["priority"] for each in items}


def expect_order(team, queue, *names):
    wait_for_value(lambda: [*priorities(team, queue)], [*names])


def test_not_everybody_may_call_their_job_urgent(team, user):
    queue = team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    exception = {"users": ["oncall"], "priority": {"max": 1000}}
    policy = enforce(team, queue, priority={"max": 100}, exceptions=[exception])
    team.submit("first", priority=100)
    team.expect(first=RUNNING)
    team.submit("second", priority=100)
    team.submit("urgent", priority=1000)
    team.expect(first=RUNNING, second=WAITING, urgent=WAITING)
    assert column(user("pending", "-o", "wide"), "PRIORITY") == ["100", "100 (capped)"]
    assert "has capped or aged the priority of 1 job;" in user.kubectl("usher", "jobs")[1]
    assert fields(user("explain", "urgent"))["Priority"] == (
        f"1000 as submitted, capped at 100 by QueuePolicy {team.unique('order')}"
    )
    assert not evictions(team.workload("first"))

    person(team, "oncall").api.create(team.manifest("outage", priority=500))
    team.expect(first=WAITING, urgent=WAITING, outage=RUNNING)

    team.api.patch(policy, {"spec": {"priority": {"max": 1000}}})
    team.expect(urgent=RUNNING, outage=WAITING)


def test_a_low_priority_job_starts_some_day(team, user):
    """Nothing happens in the queue but that time passes."""
    queue = team.queue({"cpu": 2}, queueingStrategy="StrictFIFO")
    team.submit("first")
    team.submit("blocker", {"cpu": 2}, priority=99)
    team.submit("low")
    team.submit("high", {"cpu": 2}, priority=20)
    team.submit("never", {"cpu": 2}, priority=-100_000)
    team.delete("blocker")
    team.expect(first=RUNNING, low=WAITING, high=WAITING, never=WAITING)

    enforce(team, queue, aging={"add": 10, "every": "1s", "upTo": 20})
    team.expect(first=RUNNING, low=RUNNING, high=WAITING)
    high, never = json.loads(user("pending", "-o", "json"))["items"]
    assert "priorityChange" not in high
    assert never["priorityChange"]["agedBy"] == team.unique("order")
    assert "; it preempts as -100000" in fields(user("explain", "never"))["Priority"]


def test_one_persons_jobs_do_not_bury_a_newcomer(team):
    queue = team.queue({"cpu": 2})
    enforce(team, queue, fairBetweenUsers=True)
    ana, bob = person(team, "ana"), person(team, "bob")
    for i in range(8):
        ana.submit(f"ana{i}")
    team.expect(ana0=RUNNING, ana1=RUNNING)
    for i in range(3):
        bob.submit(f"bob{i}")
    team.expect(bob0=WAITING, bob1=WAITING, bob2=WAITING)

    team.finish("ana0")
    team.expect(bob0=RUNNING, ana2=WAITING)
    team.set_quota(queue, {"cpu": 4})
    team.expect(bob1=RUNNING, ana2=RUNNING, bob2=WAITING, ana3=WAITING)


@pytest.mark.config(LISTED_OFTEN)
def test_aging_writes_nothing(team):
    queue = team.queue({"cpu": 2}, queueingStrategy="StrictFIFO")
    team.submit("first")
    team.submit("low", {"cpu": 2})
    team.submit("high", {"cpu": 2}, priority=50)
    enforce(team, queue, aging={"add": 10, "every": "1s", "upTo": 50})
    team.submit("clock", {"cpu": 2}, priority=-1000)
    team.expect(first=RUNNING, low=WAITING, high=WAITING, clock=WAITING)

    def versions():
        objects = [team.api.get(queue), *team.workloads().values()]
        return [each["metadata"]["resourceVersion"] for each in objects]

    def let_age(periods):
        until = priorities(team, queue)["clock"] + 10 * periods
        wait_for(lambda: priorities(team, queue)["clock"] >= until, f"{periods} periods")

    def is_listed():
        status = team.api.get(queue)["status"].get("pendingWorkloadsStatus", {})
        return len(status.get("clusterQueuePendingWorkload", [])) == 3

    wait_for(is_listed, "the pending list")
    let_age(2)
    before = versions()
    expect_order(team, queue, "low", "high", "clock")
    let_age(2)
    assert versions() == before


@pytest.mark.config(LISTED_OFTEN)
def test_past_use_and_a_backfill_reservation_survive_a_kill(team, usher):
    queue = team.queue({"cpu": 4})
    team.api.patch(queue, {"metadata": {"annotations": {"usher/backfill": "true"}}})
    enforce(team, queue, fairBetweenUsers=True)
    ana, bob = person(team, "ana"), person(team, "bob")
    team.submit("first", {"cpu": 2}, labels={TIME_LIMIT: "3600"})
    ana.submit("large", {"cpu": 4})
    wait_for(lambda: is_true(team.workload("large"), "BackfillReservation"), "the reservation")

    # Job history has whole seconds, so a run must take one to be in it.
    ana.submit(
        "short",
        labels={TIME_LIMIT: "600"},
        pod={"containers": [container({"cpu": 1}, command="sleep 1")]},
    )
    ana.submit("ana-long")
    bob.submit("bob-long")
    team.expect(short=FINISHED, **{"ana-long": WAITING, "bob-long": WAITING})
    team.delete("short")
    wait_for(lambda: "short" not in team.workloads(), "the Workload to go")
    expect_order(team, queue, "large", "bob-long", "ana-long")

    usher.kill()
    usher.start(usher.settings)
    team.expect_still(large=WAITING, **{"ana-long": WAITING, "bob-long": WAITING})
    assert [*priorities(team, queue)] == ["large", "bob-long", "ana-long"]
    team.finish("first")
    team.expect(large=RUNNING)
    assert not is_true(team.workload("large"), "BackfillReservation")
