"""`kubectl usher diff -f`: what an edit of queues would do to the jobs."""

import json

import pytest

from tests.cluster.kinds import ClusterQueue, LocalQueue, Namespace

from .asking import job_names
from .team import RUNNING, WAITING, group

pytestmark = pytest.mark.together

RECLAIMS = {"preemption": {"reclaimWithinCohort": "Any"}}


def queue(team, cpus, name="main", **spec):
    groups = [group({team.flavor(): {"cpu": cpus}})]
    return ClusterQueue(
        team.unique(name), spec={"namespaceSelector": {}, "resourceGroups": groups} | spec
    )


def test_moving_quota_names_the_evicted_and_the_started_and_changes_nothing(team, admin):
    for name, cpus in (("rich", 1), ("poor", 0)):
        team.queue({"cpu": cpus}, name, cohortName=team.name, **RECLAIMS)
    team.submit("old", queue="rich")
    team.expect(old=RUNNING)
    team.submit("new", queue="poor")
    team.expect(new=WAITING)
    edit = [queue(team, n, name, cohortName=team.name) for name, n in (("rich", 0), ("poor", 1))]

    out, err = admin.ask("diff", *edit)
    assert err == ""
    evicted, started = out.split("\n\n")[1:]
    assert evicted.splitlines()[0] == "Would be evicted (1):"
    assert evicted.splitlines()[2].split(None, 3) == [
        team.name,
        "old",
        team.unique("rich"),
        "preempted by new",
    ]
    assert started.splitlines()[2].split() == [team.name, "new", team.unique("poor")]
    answer = admin.answer("diff", *edit)
    for key, job in (("evictions", "old"), ("starts", "new")):
        workload = team.workload(job)["metadata"]["name"]
        assert [(each["namespace"], each["name"]) for each in answer[key]] == [
            (team.name, workload)
        ]
    team.expect_still(old=RUNNING, new=WAITING)

    admin.apply(*edit)
    team.expect(old=WAITING, new=RUNNING)
    assert admin.ask("diff", *edit)[0].startswith("Nothing would change")
    assert admin.answer("diff", *edit)["starts"] == []


def test_less_quota_evicts_nobody_and_names_who_waits_longer_or_for_ever(team, admin):
    team.queue({"cpu": 3})
    for name, cpus in (("a", 1), ("b", 1), ("c", 1), ("next", 1), ("last", 1), ("large", 3)):
        team.submit(name, {"cpu": cpus}, activeDeadlineSeconds=3600)
        team.workload(name)
    team.expect(c=RUNNING, large=WAITING)

    answer = admin.answer("diff", queue(team, 1))
    assert (answer["evictions"], answer["starts"]) == ([], [])
    assert job_names(answer["neverFits"]) == {"large"}
    assert job_names(answer["waitChanges"]) == {"last"}
    out, _ = admin.ask("diff", queue(team, 1))
    assert "would hold 3 cpu" in out
    assert "Could then never fit (1):" in out


def test_a_field_that_left_the_file_is_removed_as_kubectl_would(team, admin):
    held = queue(team, 1, stopPolicy="Hold")
    team.own(held)
    admin.apply(held)
    team.local_queue(held)
    team.submit("job")
    team.expect_reason("job", "inactive")
    assert job_names(admin.answer("diff", queue(team, 1))["starts"]) == {"job"}


def test_new_queues_in_v1beta1_start_a_job_that_waits_for_them(team, admin):
    team.submit("job")
    team.expect(job=WAITING)
    local = LocalQueue("main", team.name, spec={"clusterQueue": team.unique("main")})
    old = [each | {"apiVersion": "kueue.x-k8s.io/v1beta1"} for each in (queue(team, 1), local)]
    assert job_names(admin.answer("diff", *old)["starts"]) == {"job"}
    assert not team.api.find(local)


def test_a_first_file_may_make_its_own_namespace(team, admin):
    name = team.unique("new")
    local = LocalQueue("main", name, spec={"clusterQueue": team.unique("main")})
    answer = admin.answer("diff", Namespace(name), queue(team, 1), local)
    assert [each["kind"] for each in answer["changes"]] == [
        "Namespace",
        "ClusterQueue",
        "LocalQueue",
    ]


def test_an_edit_that_one_may_not_apply_keeps_what_the_file_leaves_out(new_team, admin):
    team = new_team(labels={"tier": "gold"})
    team.queue(namespaceSelector={"matchLabels": {"tier": "gold"}})
    team.submit("first")
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)

    def never_fit(**labels):
        edit = Namespace(team.name, metadata={"labels": labels})
        out, err = admin.ask("diff", edit, flags=["-ojson"])
        assert "you may not apply it" in err
        return job_names(json.loads(out)["neverFits"])

    assert never_fit(owner="ann") == set()
    assert never_fit(tier="silver") == {"second"}


def test_an_edit_that_breaks_a_queue_says_so(team, admin):
    team.queue()
    edit = queue(team, 1, resourceGroups=[group({"no-such-flavor": {"cpu": 1}})])
    out, _ = admin.ask("diff", edit)
    assert f"ClusterQueue {team.unique('main')} would be inactive" in out
    assert "no-such-flavor" in out


def test_an_invalid_queue_is_refused_with_its_field(team, admin):
    team.queue()
    out, err = admin.ask("diff", queue(team, -1), status=1)
    assert out == ""
    assert f"ClusterQueue {team.unique('main')}" in err
    assert "nominalQuota" in err


def test_a_user_may_try_their_local_queue_and_sees_other_teams_as_counts(
    team, new_team, researcher
):
    shared, other = team.queue(), new_team()
    other.expect_verdict(other.local_queue(shared), "Active", "True", "Ready")
    team.submit("mine")
    team.expect(mine=RUNNING)
    other.submit("secret")
    other.expect(secret=WAITING)

    spec = {"clusterQueue": team.unique("main"), "stopPolicy": "HoldAndDrain"}
    answer = researcher.answer("diff", LocalQueue("main", team.name, spec=spec))
    assert (job_names(answer["evictions"]), answer["starts"]) == ({"mine"}, [])
    assert answer["others"] == [{"clusterQueue": team.unique("main"), "starts": 1}]
    assert "secret" not in str(answer)

    out, err = researcher.ask("diff", queue(team, 2), status=1)
    assert out == ""
    assert "only someone who may see every namespace" in err
