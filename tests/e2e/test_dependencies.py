"""Train after preparing; run a sweep twenty at a time; this job of mine first."""

import copy
import json

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import Job
from tests.cluster.wait import wait_for_value

from .people import EVERYTHING, grant, person
from .plugin import column, table
from .pods import PodTeam
from .team import RUNNING, WAITING
from .training import NOBODY

pytestmark = pytest.mark.together

AFTER, SWEEP, LIMIT = "usher/after", "usher/sweep", "usher/sweep-limit"

# Such a Job gets no pods.


@pytest.fixture
def team(new_team):
    return new_team(PodTeam)


@pytest.mark.main
def test_train_after_preparing(team, user):
    team.queue({"cpu": 4})
    team.submit("train", annotations={AFTER: "prep"})
    alarm = team.submit("alarm", annotations={AFTER: "prep:Failed"})
    team.launch_group("report", "a", "b", annotations={AFTER: "prep, train:ended,"})
    team.expect_reason("train", "job prep, which doesn't exist yet, to succeed")

    team.submit("prep", ttlSecondsAfterFinished=0)
    team.expect_reason("train", "waiting for job prep to succeed")
    assert "usher/after: waiting for job prep to succeed" in user("pending")
    team.finish("prep")
    team.expect(train=RUNNING)
    team.expect_gone(Job("prep", team.name))
    team.expect_reason("alarm", "can never be met")
    assert "Succeeded" in team.expect_event(alarm, "DependencyImpossible")["message"]

    team.expect_waiting("report", "waiting for job train to end")
    team.delete("train", propagationPolicy="Background")
    team.expect_pods(a="Running", b="Running")


def test_mistakes_are_refused_and_a_cycle_is_reported(team):
    team.queue()
    for annotations, cause in [
        ({AFTER: "job"}, r"usher/after.*cannot wait for itself"),
        ({LIMIT: "2"}, r"usher/sweep-limit.*needs usher/sweep"),
    ]:
        for submit in (team.submit, team.launch):
            with pytest.raises(ApiError, match=cause):
                submit("job", annotations=annotations)
    with pytest.raises(ApiError, match="cannot wait for its own group"):
        team.launch_group("group", "a", annotations={AFTER: "group"})

    first = team.submit("first", annotations={AFTER: "second"}, managedBy=NOBODY)
    team.submit("second", annotations={AFTER: "first"}, managedBy=NOBODY)
    team.expect_event(first, "DependencyCycle")
    team.edit("first", metadata={"annotations": {AFTER: None}})
    team.expect(first=RUNNING, second=WAITING)


def test_a_sweep_runs_twenty_at_a_time(team, user):
    team.queue({"cpu": 100})
    names = [f"lr-{i}" for i in range(23)]
    for name in names:
        team.submit(name, annotations={SWEEP: "LR", LIMIT: "20"}, managedBy=NOBODY)
    team.submit("other", managedBy=NOBODY)
    team.expect(other=RUNNING, **dict(zip(names, [RUNNING] * 20 + [WAITING] * 3, strict=True)))

    sweep, other = table(user("jobs"))
    assert (sweep["NAME"], sweep["PODS"], other["NAME"]) == ("sweep/LR", "23", "other")
    assert sweep["REASON"].startswith("20 Starting, 3 Pending; limit 20. Next: sweep LR has usher/")
    assert [row["PODS"] for row in table(user("jobs", "--limit=1"))] == ["23"]
    assert column(user("pending", "--unfold")) == names[20:]
    assert column(user("jobs", "--sweep=LR")) == names
    items = json.loads(user("jobs", "-o", "json"))["items"]
    assert [item.get("sweep") for item in items].count("LR") == 23

    team.delete("lr-0", propagationPolicy="Background")
    team.expect(**{"lr-20": RUNNING, "lr-21": WAITING})


def test_this_job_of_mine_first(team, user, plane):
    queue = team.queue()["metadata"]["name"]
    me = copy.copy(team)
    account = f"system:serviceaccount:{team.name}:user"
    me.api = team.api.impersonating(account)
    grant(team, account, EVERYTHING | {"apiGroups": [""], "resources": ["pods"]})
    bob = person(team, "bob")
    bob.submit("runs", managedBy=NOBODY)
    for who, name in [(bob, "bob-1"), (me, "mine-1"), (bob, "bob-2"), (me, "mine-2")]:
        who.submit(name, managedBy=NOBODY)
    me.launch("mine-3")
    bob.launch("bob-3")
    order = ["bob-1", "mine-1", "bob-2", "mine-2", "pod/mine-3", "pod/bob-3"]
    wait_for_value(lambda: column(user("pending")), order)

    assert user("top", "mine-2") == (
        "job.batch/mine-2 is first among its user's jobs of its priority, "
        f"at position 2 in ClusterQueue {queue}\n"
    )
    assert "at position 2" in user("top", "mine-3")
    assert column(user("pending"))[:5] == ["bob-1", "pod/mine-3", "bob-2", "mine-2", "mine-1"]
    for name in ("bob-2", "bob-3"):
        assert "this job is of the user bob" in user.refused("top", name)
    assert "job.batch/runs does not wait" in user.refused("top", "runs")
    assert user.completions("top", "mine-1") == ["mine-1"]

    user.env["KUBECONFIG"] = str(plane.kubeconfig)
    assert "everyone's jobs of its priority, at position 1" in user(
        "top", "mine-1", "-n", team.name
    )
    team.expect_still(runs=RUNNING)
    team.delete("runs", propagationPolicy="Background")
    team.expect(**{"mine-1": RUNNING, "bob-1": WAITING})
