"""What `kubectl usher history` and `usage` print, and `explain` of a job that has ended."""

import csv
import json
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from tests.cluster.api import ApiError
from tests.cluster.wait import wait_for, wait_for_value

from .plugin import column, fields, table
from .team import FINISHED, GPU, RUNNING, WAITING
from .test_offline_check import run
from .training import NOBODY
from .views import bind

NOW = "2026-03-02T15:00:00Z"

pytestmark = pytest.mark.together


def records(user, *args):
    return json.loads(user("history", "-ojson", *args))["items"]


def expect_records(user, names, *args):
    wait_for_value(lambda: sorted(each["name"] for each in records(user, *args)), sorted(names))


def submit_as(user, team, *args, **options):
    """Returns the user's name."""
    user.kubectl("create", "-f", "-", stdin=json.dumps(team.manifest(*args, **options)))
    return f"system:serviceaccount:{team.name}:user"


def events(life):
    return table(life.split("\n\n")[1])


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_history_lists_and_filters_what_ended_in_the_namespaces_of_the_user(team, new_team, user):
    queue = team.queue({"cpu": 9})
    team.local_queue(queue, "side")
    friend, stranger = new_team(), new_team()
    bind(friend, team.name)
    for each, job in ((friend, "ours"), (stranger, "secret")):
        each.local_queue(queue)
        each.submit(job, managedBy=NOBODY)
        each.expect(**{job: RUNNING})
        each.delete(job)
    assert user.kubectl("usher", "history") == ("", f"No job has ended in namespace {team.name}.\n")

    name = submit_as(user, team, "good")
    team.submit("bad", queue="side", backoffLimit=0)
    team.finish("good")
    team.finish("bad", 1)
    expect_records(user, ["good", "bad", "ours"], "-A")

    items = records(user)
    rows = table(user("history"))
    assert [row["ENDED"] for row in rows] == sorted((i["ended"] for i in items), reverse=True)
    assert {row["NAME"]: row["RESULT"] for row in rows} == {"good": "Succeeded", "bad": "Failed"}
    assert yaml.safe_load(user("history", "-oyaml"))["items"] == items
    cells = csv.DictReader(user("history", "-ocsv").splitlines())
    assert [(row["uid"], row["user"]) for row in cells] == [(i["uid"], i["user"]) for i in items]

    for flags, expected in [
        (["--mine"], ["good"]),
        (["--user", name], ["good"]),
        (["--result=Failed,timelimit"], ["bad"]),
        (["--localqueue=side"], ["bad"]),
        (["-A", "--clusterqueue", team.unique("main"), "--result", "deleted"], ["ours"]),
        (["--since=1w", "--to", "2999-01-01 09:30+01:00"], ["bad", "good"]),
        (["--from", min(each["submitted"] for each in items), "--to=2999-01"], ["bad", "good"]),
        (["--from", items[-1]["ended"], "--to", items[0]["ended"]], ["bad", "good"]),
        (["--to=2001-01-01"], []),
    ]:
        assert sorted(each["name"] for each in records(user, *flags)) == expected, flags

    out, err = user.kubectl("usher", "history", "--limit=1", "-owide")
    assert column(out, "WORKLOAD") == [items[0]["workload"]]
    assert "the newest 1, and there are more" in err
    assert "forbidden" in user.refused("history", "-n", stranger.name).lower()
    assert f"did you mean -n {friend.name}?" in user.refused("history", "ours")
    assert "did you mean good?" in user.refused("history", "god")
    near, exact = user.refused("history", "-A", "secre"), user.refused("history", "-A", "secret")
    assert near == exact.replace('"secret"', '"secre"')
    assert user.completions("history", "go") == ["good"]


def test_the_life_of_a_job_names_its_preemptor_and_explain_leads_there(team, user):
    team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    name = submit_as(user, team, "train")
    team.expect(train=RUNNING)
    team.submit("urgent", priority=9)
    team.expect(train=WAITING, urgent=RUNNING)

    life = user("history", "train")
    assert fields(life)["Result"].startswith("It has not ended.")
    assert events(life)[0]["DETAILS"] == f"by {name}"
    *_, ran, preempted, waiting = events(life)
    assert [each["EVENT"] for each in (ran, preempted, waiting)] == ["Ran", "Preempted", "Waiting"]
    assert team.flavor() in ran["DETAILS"]
    assert preempted["DETAILS"].startswith(f"by urgent in namespace {team.name}")

    team.finish("urgent")
    team.expect(train=RUNNING)
    team.finish("train")
    team.expect(train=FINISHED)
    expect_records(user, ["train", "urgent"])
    command = f"  kubectl usher history train -n {team.name}\n"
    assert user("explain", "train").endswith(command)

    workload = team.workload("train")
    team.delete("train")
    team.expect_gone(workload)
    error = user.refused("explain", "job/train")
    assert re.search(r"train is gone .* It succeeded \w+ ago, at 20", error)
    assert error.endswith(command)

    team.submit("train", {"cpu": 2})
    team.expect(train=WAITING)
    new, old = user(*command.split()[2:]).split("\n---\n\n")
    assert (events(new)[-1]["EVENT"], events(old)[-1]["EVENT"]) == ("Waiting", "Succeeded")
    steps = [row["EVENT"] for row in events(old) if row["EVENT"] != "Waited"]
    assert steps == ["Submitted", "Ran", "Preempted", "Ran", "Succeeded"]
    for spelling in ("Job/train", "jobs/train", "job.batch/train"):
        assert len(records(user, spelling)) == 2, spelling
    for spelling in ("", "workload/"):
        assert len(records(user, spelling + workload["metadata"]["name"])) == 1, spelling
    assert 'no job "jobset/train"' in user.refused("history", "jobset/train")


def test_usage_agrees_with_the_records_and_shows_other_teams_as_totals(team, new_team, user):
    queue = team.queue({"cpu": 90000, GPU: 20000})
    other = new_team()
    other.local_queue(queue)
    name = submit_as(user, team, "mine", {"cpu": 14400, GPU: 3600}, managedBy=NOBODY)
    team.submit("theirs", {"cpu": 3600, GPU: 7200}, managedBy=NOBODY)
    other.submit("secret", {GPU: 3600}, managedBy=NOBODY)
    team.expect(mine=RUNNING, theirs=RUNNING)
    other.expect(secret=RUNNING)
    others = f"(others in {team.unique('main')})"

    def teams(*args):
        found = json.loads(user("usage", "-ojson", *args))["teams"]
        return [each for each in found if each["flavor"] == team.flavor()]

    def have_run():
        return sum(each["gpuHours"] >= 2 for each in teams("--by=user,flavor")) == 3

    wait_for(have_run, "the usage of running jobs")
    team.delete("mine")
    team.delete("theirs")
    expect_records(user, ["mine", "theirs"])

    expected = Counter()
    for record in records(user):
        for each in record["runs"]:
            hours = (seconds(each["end"]) - seconds(each["start"])) / 3600
            for held in each["held"]:
                expected[record["user"], held["resource"]] += held["amount"] * hours
    assert len(expected) == 4
    for per in ([], ["--per=day"], ["--per=week"], ["--per=month"]):
        found = Counter()
        for each in teams("--by", "user,flavor", *per):
            found[each["user"], GPU] += each["gpuHours"]
            found[each["user"], "cpu"] += each["coreHours"]
        assert found.pop((others, GPU)) > 0
        assert +found == pytest.approx(expected)

    listed = {row["user"]: row for row in csv.DictReader(user("history", "-ocsv").splitlines())}
    (row,) = csv.DictReader(user("usage", "--mine", "--by=queue", "-ocsv").splitlines())
    assert (row["localQueue"], row["gpuHours"]) == (f"{team.name}/main", listed[name]["gpuHours"])
    assert float(row["gpuHours"]) == pytest.approx(expected[name, GPU])
    out = user("usage", "--by=namespace,user", "--per=month")
    assert out.split()[:5] == ["MONTH", "NAMESPACE", "USER", "GPU-HOURS", "CORE-HOURS"]
    assert others in out
    assert other.name not in out.split()
    assert {"namespace", "localQueue", "clusterQueue", "flavor", "resource", "hours"} == set(
        json.loads(user("usage", "-ojson"))["items"][0]
    )


def record(name, **more):
    times = {"submitted": "2026-03-02T09:00:00.250000Z", "ended": "2026-03-02T12:00:00Z"}
    return {"namespace": "vision", "kind": "Job", "name": name, "result": "Failed", **times, **more}


def query_of(path):
    return dict(parse_qsl(urlsplit(path).query))


@pytest.fixture
def ask(binary, stand_in):
    """Runs a command against the stand-in."""
    stand_in.answer = lambda _: {"enabled": True, "now": NOW, "items": []}
    return lambda *args: run(binary, *args, "--kubeconfig", stand_in.kubeconfig)


@pytest.mark.offline
def test_a_life_has_each_wait_run_and_eviction_with_its_length(ask, stand_in):
    def span(start, admitted, end, **more):
        times = {"start": start, "admitted": admitted, "end": end}
        times = {key: f"2026-03-02T{time}:00Z" for key, time in times.items() if time}
        held = [{"flavor": "a100", "resource": GPU, "amount": 6}]
        return {**times, "clusterQueue": "vision", "flavors": ["a100"], "held": held, **more}

    preemption = {"cause": "InCohortReclamation", "preemptor": {"clusterQueue": "speech"}}
    nodes = {"nodes": [f"n{i}" for i in range(10)], "moreNodes": 5}
    runs = [
        span("09:05", "09:10", "10:00", reason="Preempted", **preemption, **nodes),
        span("10:30", None, "10:35", reason="AdmissionCheck"),
        span("11:00", "11:00", "12:00", level="rack", domains=["b1/r2"], mergedRuns=2),
    ]
    job = record("train", user="ana\x1b[2J", runs=runs, waitSeconds=3600, runSeconds=7200)
    stand_in.answer = lambda _: {"enabled": True, "now": NOW, "items": [job]}
    _, out, _ = ask("history", "train")
    assert fields(out)["Result"] == (
        "It failed 3h ago, at 2026-03-02T12:00:00Z. It waited 1h and held quota for 2h."
    )
    assert fields(out)["Used"] == "12.0 GPU-hours"
    rows = events(out)
    assert [(row["TIME"][11:16], row["EVENT"], row["LASTED"]) for row in rows] == [
        ("09:00", "Submitted", ""),
        ("09:00", "Waited", "5m"),
        ("09:05", "Reserved", "5m"),
        ("09:10", "Ran", "50m"),
        ("10:00", "Preempted", ""),
        ("10:00", "Waited", "30m"),
        ("10:30", "Reserved", "5m"),
        ("10:35", "Evicted", ""),
        ("10:35", "Waited", "25m"),
        ("11:00", "Ran", "1h"),
        ("12:00", "Failed", ""),
    ]
    assert rows[3]["DETAILS"].endswith("n6, n7 and 7 more")
    assert rows[4]["DETAILS"].startswith("by a job of ClusterQueue speech. ")
    assert rows[7]["DETAILS"] == "evicted by an admission check"
    assert "in rack b1/r2; this stands for 3 runs" in rows[9]["DETAILS"]
    assert "n9 and 5 more" in ask("history", "train", "-owide")[1]


@pytest.mark.offline
def test_programs_get_every_page_and_a_table_says_that_it_is_cut(ask, stand_in):
    names = [f"j{i}" for i in range(250)]
    broken_at = None

    def answer(path):
        start = int(query_of(path).get("continue", 0))
        if start == broken_at:
            raise ApiError("GET", path, 500, "broken")
        end = start + min(int(query_of(path)["limit"]), 70)
        more = {"continue": str(end)} if end < len(names) else {}
        head = {"enabled": True, "problems": ["A record is damaged."], "since": NOW}
        return {**head, **more, "items": [record(name) for name in names[start:end]]}

    stand_in.answer = answer
    for form, load in (("json", json.loads), ("yaml", yaml.safe_load)):
        _, out, err = ask("history", "-o", form)
        assert [each["name"] for each in load(out)["items"]] == names
        assert "continue" not in load(out)
        assert err.splitlines() == [
            "Warning: A record is damaged.",
            f"Records of jobs that ended before {NOW} are no longer kept.",
        ]
    assert "no longer kept" not in ask("history", "-ocsv", "--from=2026-03-03")[2]
    _, out, _ = ask("history", "-ocsv", "--limit=141")
    assert [row["name"] for row in csv.DictReader(out.splitlines())] == names[:141]
    _, out, err = ask("history")
    assert column(out) == names[:100]
    assert "the newest 100, and there are more: use --limit" in err
    assert "there are more" not in ask("history", "--limit=250")[2]
    assert ask("history", "j")[1].count("Submitted") == 5

    broken_at = 140
    status, out, err = ask("history", "-ojson")
    assert status == 1
    assert "cut short after 140 records" in err
    with pytest.raises(json.JSONDecodeError):
        json.loads(out)


@pytest.mark.offline
def test_no_cell_is_a_formula(ask, stand_in):
    for name in ("=1+1", "+1", "-1+1", "@x", " =1"):
        item = record("j", user=name, priority=-5, flavor=name, resource="cpu", hours=1)
        stand_in.answer = lambda _, item=item: {"enabled": True, "items": [item]}
        (row,) = csv.DictReader(ask("history", "-ocsv")[1].splitlines())
        assert (row["user"], row["priority"]) == (f"'{name}", "-5")
        (row,) = csv.DictReader(ask("usage", "--by=user,flavor", "-ocsv")[1].splitlines())
        assert row["user"] == row["flavor"] == f"'{name}"


@pytest.mark.offline
def test_days_and_times_are_read_as_people_type_them(ask, stand_in):
    def sent(*args):
        assert ask(*args)[0] == 0
        query = query_of(stand_in.paths[-1])
        return {key: query[key] for key in ("since", "from", "to") if key in query}

    for flags, expected in [
        (["--since=2w"], {"since": "336h0m0s"}),
        (["--since=2026-3-2"], {"from": "2026-03-02"}),
        (["--from=2028-02", "--to=2028-02"], {"from": "2028-02-01", "to": "2028-02-29"}),
        (["--from=2026-03-02 09:30"], {"from": "2026-03-02T09:30:00Z"}),
        (["--to=2026-03-02T00:30:10+02:00"], {"to": "2026-03-01T22:30:11Z"}),
    ]:
        assert sent("history", *flags) == expected
    for per, start in (("month", "2025-11-01"), ("week", "2026-01-26"), ("day", "2026-02-21")):
        assert sent("usage", "--per", per, "--to=2026-02") == {"from": start, "to": "2026-02-28"}
    assert sent("usage", "--per=month")["from"].endswith("-01")

    before = datetime.now(UTC).date()
    day = date.fromisoformat(sent("usage", "--from=Yesterday")["from"])
    assert before <= day + timedelta(days=1) <= datetime.now(UTC).date()


@pytest.mark.offline
@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["history", "--from=2026-02-30"], "--from is a day like 2026-03-02, a time like"),
        (["history", "--to=03/02/26"], 'today or yesterday, not "03/02/26"'),
        (["history", "--since=-1h"], "like 36h or 7d"),
        (["history", "--from=2026-04", "--to=2026-03"], "ends before it begins"),
        (["history", "--result=failed,lost"], 'deactivated, not "lost"'),
        (["history", "--limit=0"], "a whole number from 1"),
        (["history", "job/"], "NAME or KIND/NAME"),
        (["usage", "--mine", "--user=ana"], "does not go with"),
        (["usage", "--from=2026-03-02T09:30"], "--from is a day like 2026-03-02, a month like"),
        (["usage", "--by=user,team"], 'flavor, not "team"'),
        (["usage", "--to=2001-01"], "give --from"),
        (["usage", "--per=year"], "day|week|month"),
    ],
)
def test_a_wrong_flag_is_named(binary, args, expected):
    status, out, err = run(binary, *args)
    assert (status, out) == (2, "")
    assert expected in err


@pytest.mark.offline
def test_usage_per_month_says_which_days_each_row_covers(binary, ask, stand_in):
    def item(period, hours, **keys):
        return {"period": period, "flavor": "a100", "resource": GPU, "hours": hours, **keys}

    items = [item("2026-03-01", 1, user="ana"), item("2026-02-01", 2, user="ana")]
    items.append(item("2026-02-01", 4, user="bo"))
    view = {"enabled": True, "from": "2026-02-10", "to": "2026-03-02", "problems": ["No database."]}
    others = [item("2026-03-01", 8, clusterQueue="speech")]
    stand_in.answer = lambda _: {**view, "others": others, "items": items}
    command = ("usage", "--by", "User", "--by=flavor,user", "--per=month")
    assert ask(*command, "-ocsv")[1].splitlines() == [
        "period,user,flavor,from,to,gpuHours,coreHours,gibHours",
        "2026-02-01,bo,a100,2026-02-10,2026-02-28,4.0000,0.0000,0.0000",
        "2026-02-01,ana,a100,2026-02-10,2026-02-28,2.0000,0.0000,0.0000",
        "2026-03-01,(others in speech),a100,2026-03-01,2026-03-02,8.0000,0.0000,0.0000",
        "2026-03-01,ana,a100,2026-03-01,2026-03-02,1.0000,0.0000,0.0000",
    ]
    _, out, err = ask(*command, "--sort-by=GPU-HOURS")
    assert [line.split() for line in out.splitlines()[1::4]] == [
        ["2026-03", "ana", "a100", "1.0", "0.0"],
        ["TOTAL", "15.0", "0.0"],
    ]
    assert err.splitlines() == [
        "Warning: No database.",
        "Quota held from 2026-02-10 to 2026-03-02, in whole days of UTC"
        " (only part of the first and the last month):",
    ]
    assert run(binary, "__complete", "usage", "--by", "user,f")[1] == "user,flavor\n:4\n"


@pytest.mark.offline
def test_the_commands_say_that_job_history_is_off(ask, stand_in):
    stand_in.answer = lambda _: {"enabled": False, "items": []}
    for command in (["history"], ["history", "train", "-ojson"], ["usage"]):
        status, out, err = ask(*command)
        assert (status, out) == (1, "")
        assert "job history is off" in err
        assert "jobHistory.enable" in err
