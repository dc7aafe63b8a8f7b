"""Remedies, warnings, `diff -f`, `explain -f` and `export` for jobs that a policy keeps waiting."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.cluster.kinds import Budget, QueuePolicy, Reservation
from tests.cluster.wait import wait_for

from .asking import fields, job_names
from .explaining import PREEMPTS, Asker, Cases, check
from .team import FINISHED, RUNNING, WAITING, group
from .views import Viewer

pytestmark = pytest.mark.together

case = Cases()

AFTER, SWEEP, SWEEP_LIMIT = "usher/after", "usher/sweep", "usher/sweep-limit"
ODD_NAME = "o'neil $(false) \"\\ \u202e"


def policy(team, kind, name="policy", **spec):
    target = {"kind": "ClusterQueue", "name": team.unique("main")}
    return kind(team.unique(name), spec={"target": target} | spec)


def enforce(team, kind, name="policy", **spec):
    created = team.create(policy(team, kind, name, **spec))
    team.expect_verdict(created, "Active", "True", "InForce")
    return created


def of(user):
    return {"annotations": {"usher/user": user}}


def window(hours):
    """Part of a Reservation that starts in so many hours."""
    start = datetime.now(UTC) + timedelta(hours=hours)
    return {"start": start.isoformat(timespec="seconds"), "duration": "8h"}


def remedies_by_type(team, reason):
    return {each["type"]: each for each in team.explain(reason)}


@case(UserLimit="3 running jobs and 3 cpu")
def behind_ones_own_job_at_two_limits(team):
    team.queue({"cpu": 9})
    enforce(team, QueuePolicy, perUser={"running": 1, "resources": {"cpu": 2}})
    team.run("first", **of(ODD_NAME))
    for name in ("second", "job", "last"):
        team.submit(name, **of(ODD_NAME))
    return "to 1 running"


@case(PodCount="2 pods instead of 3")
def above_ones_whole_limit(team):
    team.queue({"cpu": 9})
    enforce(team, QueuePolicy, perUser={"resources": {"cpu": 2}})
    team.submit("job", pods=3)
    return "the job alone needs 3"


@case(Quota="2 running jobs, by an exception")
def at_ones_limit_and_short_of_quota(team):
    team.queue({"cpu": 1})
    enforce(team, QueuePolicy, perUser={"running": 1})
    team.run("first")
    team.submit("job")
    return "to 1 running"


@case(Budget="to 2 hours of cpu", NodeSelector="kind=dear")
def spent_budget_of_one_flavor(team):
    flavors = {team.flavor(name, nodeLabels={"kind": name}): {"cpu": 2} for name in ("dear", "b")}
    team.queue(resourceGroups=[group(flavors)])
    enforce(team, Budget, hours={"cpu": 0}, flavors=[team.unique("dear")])
    team.submit("job", {"cpu": 2}, pod={"nodeSelector": {"kind": "dear"}})
    return "is spent"


@case(SweepLimit="usher/sweep-limit to 2")
def full_sweep(team):
    team.queue({"cpu": 9})
    sweep = {"annotations": {SWEEP: "scan", SWEEP_LIMIT: "1"}}
    team.run("first", **sweep)
    team.submit("second", **sweep)
    team.submit("job", **sweep)
    return "sweep scan"


@case(Dependency="Change its usher/after to prep,clean:ended")
def misspelt_dependency_and_one_that_failed(team):
    team.queue({"cpu": 9})
    for name, status in (("prep", 0), ("clean", 1)):
        team.submit(name, backoffLimit=0)
        team.finish(name, status)
    team.submit("job", annotations={AFTER: "perp,clean"})
    return "clean has ended and did not succeed"


@case(Quota="Remove its usher/after, and give ClusterQueue")
def unfinished_dependency_that_holds_the_quota(team):
    team.queue({"cpu": 1})
    team.run("prep")
    team.submit("job", annotations={AFTER: "prep"})
    return "waiting for job prep"


@case(TimeLimit="to 1h50m0s, which ends before Reservation")
def maintenance_ahead(team):
    team.queue()
    enforce(team, Reservation, **window(2))
    team.submit("job")
    return "A job whose time limit ends by"


@case(EndReservation="Delete Reservation")
def maintenance_under_way(team):
    team.queue()
    enforce(team, Reservation, **window(-1))
    team.submit("job")
    return "keeps"


@case(JoinReservation="share Reservation")
def reserved_for_another_queue(team):
    for name in ("main", "other"):
        team.queue({"cpu": 1}, name, cohortName=team.name)
    spec = {"target": {"kind": "Cohort", "name": team.name}, "for": [team.unique("other")]}
    enforce(team, Reservation, resources={"cpu": 2}, **spec, **window(-1))
    team.submit("job")
    return "keeps 2 of cpu"


@case.each
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)


def test_an_exception_raises_only_this_users_limit_and_names_nobody_else(plane, new_team):
    team = new_team(Asker)
    team.queue({"cpu": 9})
    shared = {"perUser": {"running": 1, "pending": 7}, "priority": {"max": 5}}
    exceptions = [{"users": ["secret", "ana"]} | shared]
    created = enforce(team, QueuePolicy, perUser={"running": 0}, exceptions=exceptions)
    team.run("first", **of("ana"))
    for n, name in ((2, "second"), (3, "third")):
        team.submit(name, **of("ana"))
        team.expect_reason(name, "limits user ana")
        answer = Viewer(team.api, team.name)("explain", name=name)
        assert "secret" not in json.dumps(answer)
        team.apply(plane, answer["remedies"][0])
        team.expect(**{name: RUNNING})
        spec = team.api.get(created)["spec"]
        own = shared | {"users": ["ana"], "perUser": {"running": n, "pending": 7}}
        assert spec["exceptions"] == [{"users": ["secret"]} | shared, own]
        assert spec["perUser"] == {"running": 0}


def test_no_priority_is_offered_that_the_ceiling_would_cancel(new_team):
    team = new_team(Asker)
    team.queue(**PREEMPTS)
    enforce(team, QueuePolicy, priority={"max": 5})
    team.priority(9)
    team.run("first", priority=5)
    team.submit("job")
    offered = remedies_by_type(team, "1 more needed")
    assert ("Quota" in offered, "Priority" in offered) == (True, False)


def test_only_a_lasting_refusal_is_a_warning_and_it_follows_edits(team, researcher):
    team.queue({"cpu": 9})

    def warning(cpus):
        text = yaml.safe_dump(team.manifest("new", {"cpu": cpus}))
        return researcher.kubectl("create", "--dry-run=server", "-f", "-", stdin=text)[1]

    created = enforce(team, QueuePolicy, perUser={"running": 1, "resources": {"cpu": 2}})
    researcher.apply(team.manifest("first"))
    team.expect(first=RUNNING)
    assert warning(2) == ""
    assert "can never fit" in warning(3)
    user = team.job("first")["metadata"]["annotations"]["usher/user"]
    answer = fields(researcher.ask("explain", team.manifest("new"))[0])
    assert f"limits user {user} to 1 running" in answer["Why"]

    exception = {"users": [user], "perUser": {"resources": {"cpu": 3}}}
    team.api.patch(created, {"spec": {"exceptions": [exception]}})
    wait_for(lambda: warning(3) == "", "the exception")


def test_a_job_in_a_file_has_its_dependencies_and_its_sweep(team, researcher):
    team.queue({"cpu": 9})
    sweep = {SWEEP: "scan", SWEEP_LIMIT: "1"}
    team.submit("prep", annotations=sweep, activeDeadlineSeconds=7200)
    team.expect(prep=RUNNING)
    jobs = [
        team.manifest("next", annotations=sweep, activeDeadlineSeconds=3600),
        team.manifest("train", annotations={AFTER: "prep,next"}),
    ]
    rows = [item["workload"] for item in researcher.answer("explain", *jobs)["items"]]
    assert "sweep scan" in rows[0]["message"]
    assert "waiting for job next to succeed" in rows[1]["message"]
    starts = [datetime.fromisoformat(row["estimate"]["start"]) for row in rows]
    assert starts[1] - starts[0] == timedelta(hours=1)


def test_diff_names_whom_a_policy_would_hold_back_or_start(team, admin, researcher):
    team.queue({"cpu": 2})
    for name, cpus in (("first", 1), ("second", 2)):
        team.submit(name, {"cpu": cpus}, **of("ana"))
    team.expect(first=RUNNING, second=WAITING)
    strict = policy(team, QueuePolicy, perUser={"running": 1})
    out, err = admin.ask("diff", strict)
    assert (err, "Would be held back by a policy (1):" in out) == ("", True)
    assert "limits user ana to 1 running" in out
    assert "may see every namespace" in researcher.ask("diff", strict, status=1)[1]
    small = policy(team, QueuePolicy, perUser={"resources": {"cpu": 1}})
    answer = admin.answer("diff", small)
    assert (job_names(answer["neverFits"]), answer["heldBack"]) == ({"second"}, [])

    # A millisecond of one CPU, which the first job has used before the Budget exists.
    spent = policy(team, Budget, hours={"cpu": "278n"}, period="Year")
    wait_for(lambda: admin.answer("diff", spent)["heldBack"], "the spending so far")
    starts = fields(admin.ask("explain", spent, team.manifest("new"))[0])["Starts"]
    assert "-01-01T00:00:00Z" in starts

    team.own(strict)
    admin.apply(strict)
    team.expect_verdict(strict, "Active", "True", "InForce")
    team.submit("third", **of("ana"))
    team.expect_reason("third", "limits user ana")
    answer = admin.answer("diff", policy(team, QueuePolicy, perUser={"running": 2}))
    assert job_names(answer["starts"]) == {"third"}


def test_diff_names_whom_a_reservation_would_evict_now_or_later(team, admin):
    team.queue()
    team.submit("first")
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    later = policy(team, Reservation, evict=True, **window(2))
    out, _ = admin.ask("diff", later)
    row = out.split("Would be in the way of a Reservation (1):\n")[1].splitlines()[1]
    assert row.split()[1:6] == ["first", *map(team.unique, ("main", "policy")), "evicted", "at"]
    answer = admin.answer("diff", policy(team, Reservation, evict=True, **window(-1)))
    assert [(each["job"]["name"], each["reason"]) for each in answer["evictions"]] == [
        ("first", "Reservation")
    ]
    assert (job_names(answer["heldBack"]), answer["inTheWay"]) == ({"second"}, [])


def test_an_export_has_the_policies_and_the_jobs_rules(plane, binary, team, tmp_path):
    team.queue({"cpu": 9})
    created = enforce(team, Budget, hours={"cpu": 50})
    team.submit("prep", **of("ana"))
    rules = {AFTER: "prep:ended", SWEEP: "scan", SWEEP_LIMIT: "3"}
    team.submit("train", annotations=rules)
    team.finish("prep")
    team.finish("train")
    team.expect(prep=FINISHED, train=FINISHED)

    def usher(*args):
        command = [binary.resolve(), *args, "--queues=queues.yaml", "--trace=trace.csv"]
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    usher("export", f"--kubeconfig={plane.kubeconfig}", "-n", team.name)
    assert (tmp_path / "trace.csv").read_text().endswith(",prep:ended,scan,3\n")
    exported = list(yaml.safe_load_all((tmp_path / "queues.yaml").read_text()))
    own = [each for each in exported if each["metadata"]["name"] == team.unique("policy")]
    assert [(each["apiVersion"], each["spec"]) for each in own] == [
        ("policy.usher/v1", created["spec"])
    ]

    # The other tests' objects may be wrong on purpose.
    kept = [each for each in exported if team.name in json.dumps(each)]
    (tmp_path / "queues.yaml").write_text(yaml.safe_dump_all(kept))
    summary = json.loads(usher("simulate", "-ojson"))
    assert "ana" in [user["name"] for user in summary["users"]]
    assert team.unique("policy") in [budget["name"] for budget in summary["budgets"]]
