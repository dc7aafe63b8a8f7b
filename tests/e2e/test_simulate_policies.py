"""`usher simulate` with QueuePolicies, Budgets and Reservations, and with users in the trace."""

import pytest

from tests.cluster.kinds import Node, ResourceFlavor

from .simulation import queues
from .team import group

pytestmark = pytest.mark.offline

HOUR, DAY = 3600, 86400


def policy(kind, name="p", **spec):
    spec = {"target": {"kind": "ClusterQueue", "name": "a"}} | spec
    return {"apiVersion": "policy.usher/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def with_policy(kind, **spec):
    return [*queues(), policy(kind, **spec)]


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def test_a_user_limit_moves_the_wait_to_the_user_with_many_jobs(simulate):
    trace = "submit,runtime,cpu,user\n" + "0,100,1,ana\n" * 8 + "1,100,1,bob\n"
    users = by_name(simulate(trace)["users"])
    assert (users["ana"]["maxWaitSeconds"], users["bob"]["maxWaitSeconds"]) == (100, 199)

    limited = with_policy("QueuePolicy", perUser={"running": 2})
    users = by_name(simulate(trace, objects=limited)["users"])
    assert (users["ana"]["maxWaitSeconds"], users["bob"]["maxWaitSeconds"]) == (300, 0)
    rows = [line.split() for line in simulate.run(trace, objects=limited).stdout.splitlines()]
    assert ["ana", "8", "2m30s", "1m40s", "5m", "5m", "0", "0", "0"] in rows


@pytest.mark.parametrize(
    ("trace", "user"),
    [
        ("submit,runtime,cpu,User Name\n0,9,1,ana\n0,9,1,ana\n", "ana"),
        ("submit,runtime,cpu,user\n0,9,1,'@ana\n0,9,1,'@ana\n", "@ana"),
        ("submit,runtime,cpu,user\n0,9,1,\n0,9,1,(unknown)\n", "(unknown)"),
        ("1 0 0 9 1 -1 -1 1 -1 -1 1 7 1 -1 -1 -1 -1 -1\n" * 2, "7"),
        (
            "JobID|User|Submit|Elapsed|NCPUS\n"
            "1|ana|2026-03-02T09:00:00|00:00:09|1\n2|ana|2026-03-02T09:00:00|00:00:09|1\n",
            "ana",
        ),
    ],
)
def test_every_format_has_users_that_a_policy_can_name(simulate, trace, user):
    exceptions = [{"users": [user], "perUser": {"running": 1}}]
    summary = simulate(trace, objects=with_policy("QueuePolicy", exceptions=exceptions))
    assert [(each["name"], each["maxWaitSeconds"]) for each in summary["users"]] == [(user, 9)]


@pytest.mark.parametrize("user", ["", "ana"])
def test_a_note_says_when_a_limit_per_user_meets_a_trace_without_users(simulate, user):
    limited = with_policy("QueuePolicy", perUser={"running": 1})
    simulate(f"submit,runtime,cpu,user\n0,9,1,\n0,9,1,{user}\n", objects=limited)
    assert ("QueuePolicy p limits all its jobs as those of one" in simulate.notes) == (not user)


def test_the_table_has_the_twenty_users_who_wait_longest_as_plain_text(simulate):
    trace = "submit,runtime,cpu,user\n" + "".join(f"0,10,4,u\x1b{i}\n" for i in range(1000))
    assert len(simulate(trace)["users"]) == 1000
    out = simulate.run(trace).stdout
    names = [line.split()[0] for line in out.splitlines() if line.startswith("u\\u001b")]
    assert names == [f"u\\u001b{i}" for i in range(999, 979, -1)]
    assert "and 980 more" in out


def test_only_a_job_above_its_users_whole_limit_is_left_out(simulate):
    objects = with_policy(
        "QueuePolicy",
        perUser={"resources": {"cpu": 2}},
        exceptions=[{"users": ["ci"], "perUser": {"resources": {"cpu": 3}}}],
    )
    trace = "submit,runtime,cpu,user\n0,10,3,ana\n0,10,3,ci\n0,10,3,ci\n0,10,3,bob\n"
    summary = simulate(trace, objects=objects)
    assert simulate.column("start") == [None, 0, 10, None]
    assert "limits user ana to 2 of cpu" in summary["neverFitReasons"][0]["reason"]
    assert by_name(summary["users"])["bob"]["neverRan"] == 1


def test_a_submission_past_the_pending_limit_is_refused_and_counted(simulate):
    trace = "submit,runtime,cpu,user\n" + "0,10,2,ana\n" * 6 + "0,10,2,bob\n11,10,2,ana\n"
    objects = with_policy("QueuePolicy", perUser={"pending": 2})
    summary = simulate(trace, objects=objects)
    assert simulate.column("start") == [0, 0, 10, 10, None, None, 20, 20]
    assert (summary["refused"], summary["neverFit"]) == (2, 0)
    assert by_name(summary["users"])["ana"]["refused"] == 2
    out = simulate.run(trace, objects=objects).stdout
    assert "2 job(s) were refused" in out
    assert "QueuePolicy p limits user ana to 2 pending job(s)" in out


def test_a_spent_budget_holds_jobs_until_the_traces_own_month_ends(simulate):
    trace = "submit,runtime,cpu\n2026-02-27 00:00,3h,4\n2026-02-28 00:00,1h,1\n"
    objects = with_policy("Budget", hours={"cpu": 10}, period="Month")
    summary = simulate(trace, objects=objects)
    assert simulate.column("wait") == [0, DAY]
    common = {"resource": "cpu", "hours": 10}
    assert summary["budgets"][0]["periods"] == [
        {"start": "2026-02-01T00:00:00Z", "end": "2026-03-01T00:00:00Z", "spent": 12}
        | common
        | {"spentAt": "2026-02-27T02:30:00Z"},
        {"start": "2026-03-01T00:00:00Z", "end": "2026-04-01T00:00:00Z", "spent": 1} | common,
    ]
    rows = [line.split() for line in simulate.run(trace, objects=objects).stdout.splitlines()]
    assert ["p", "2026-02-01", "cpu", "12", "10", "2026-02-27T02:30:00Z"] in rows


SWF = "1 0 0 7200 4 -1 -1 4 -1 -1 1 7 1 -1 -1 -1 -1 -1\n" * 2


@pytest.mark.parametrize(
    ("trace", "flags", "start", "days"),
    [
        (SWF, [], "2024-01-01T00:00:00Z", 31),
        (SWF, ["--start=2026-02-20"], "2026-02-20T00:00:00Z", 9),
        ("; UnixStartTime: 1771891200\n" + SWF, [], "2026-02-24T00:00:00Z", 5),
        (
            "submit,runtime,cpu\n" + "2020-05-05 00:00,2h,4\n" * 2,
            ["--start=2026-02-27T01:00:00+01:00"],
            "2026-02-27T00:00:00Z",
            2,
        ),
    ],
)
def test_the_flag_or_the_trace_says_when_it_begins(simulate, trace, flags, start, days):
    summary = simulate(trace, *flags, objects=with_policy("Budget", hours={"cpu": 1}))
    assert (summary["start"], simulate.column("wait")) == (start, [0, days * DAY])
    assert ("the trace has no dates" in simulate.notes) == start.startswith("2024")


@pytest.mark.parametrize("start", ["5", "yesterday", "03/02/2026"])
def test_a_start_that_is_no_date_is_refused(simulate, start):
    done = simulate.run(SWF, f"--start={start}")
    assert (done.returncode, "--start is a time like" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("spec", "key", "n", "reason"),
    [
        ({"hours": {"cpu": 1}, "period": "None"}, "stillWaiting", 29, "has no period"),
        ({"hours": {"cpu": 1}, "period": "Year"}, "stillWaiting", 20, "resets at 2034-01-01"),
        ({"hours": {"cpu": 0}}, "neverFit", 30, "0 of its 0 hours"),
    ],
)
def test_the_run_ends_although_a_budget_holds_jobs(simulate, spec, key, n, reason):
    summary = simulate(
        "submit,runtime,cpu\n" + "0,2h,4\n" * 30, objects=with_policy("Budget", **spec)
    )
    assert (summary["jobs"], summary[key]) == (30 - n, n)
    assert reason in summary[key + "Reasons"][0]["reason"]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (policy("Budget", hours={"cpu": "lots"}), "Budget p: spec.hours"),
        (policy("Reservation", start="Tuesday", duration="1h"), "Reservation p: spec.start"),
        (policy("QueuePolicy", perUser={"running": -1}), "QueuePolicy p: spec.perUser"),
        (policy("QueuePolicy", peruser={"running": 1}), "did you mean perUser?"),
        (policy("QueuePolicy") | {"apiVersion": "v1"}, "must be policy.usher/v1"),
        (policy("Budgets"), "unknown kind; did you mean Budget?"),
    ],
)
def test_a_wrong_policy_is_an_error_with_its_field(simulate, wrong, message):
    done = simulate.run(SWF, objects=[*queues(), wrong])
    assert (done.returncode, done.stdout) == (1, "")
    assert "queues.yaml:" in done.stderr
    assert message in done.stderr


def test_a_policy_without_its_target_gets_a_note_and_does_nothing(simulate):
    target = {"kind": "Cohort", "name": "gone"}
    summary = simulate(SWF, objects=with_policy("Budget", target=target, hours={"cpu": 0}))
    assert "Budget p is not in force: Cohort gone doesn't exist" in simulate.notes
    assert (summary["jobs"], summary["budgets"]) == (2, [])
    simulate(SWF, objects=with_policy("Budget", hours={"gpu": 0}))
    assert "Budget p: spec.hours" in simulate.notes


@pytest.mark.parametrize(
    "row", ['"prep,clean:ended"', "prep; clean:failed", "prep clean", '"prep, clean, prep"']
)
def test_a_job_starts_after_those_that_it_names(simulate, row):
    trace = "name,submit,runtime,cpu,user,After\nprep,0,10,1,a,\n"
    simulate(trace + f"train,1,10,1,a,{row}\nclean,2,30,1,a,N/A\nlate,99,1,1,a,prep\n")
    assert (simulate.column("start"), simulate.notes) == ([0, 32, 2, 99], "")


def test_a_dependency_outside_the_trace_is_met_and_a_cycle_is_reported(simulate):
    summary = simulate("name,submit,runtime,cpu,after\na,0,1,1,old\nb,0,1,1,c\nc,0,1,1,b\n")
    assert simulate.column("start") == [0, None, None]
    assert '"old" on line 2' in simulate.notes
    assert (summary["stillWaiting"], summary["neverFit"]) == (2, 0)
    assert "waiting for job c" in summary["stillWaitingReasons"][0]["reason"]


def test_a_sweep_runs_so_many_at_a_time(simulate):
    simulate("submit;runtime;cpu;Sweep;Sweep limit\n" + "0;10;1;lr;2.0\n" * 3 + "0;10;1;;\n")
    assert simulate.column("start") == [0, 0, 10, 0]
    for row, expected in (("lr,many", "a whole number"), (",2", "no limit in a row without")):
        done = simulate.run(f"submit,runtime,cpu,sweep,sweep_limit\n0,1,1,{row}\n")
        assert f"trace:2: column 5: sweep_limit: expected {expected}" in done.stderr


def test_maintenance_lets_only_short_jobs_start_before_it(simulate):
    trace = "submit,runtime,limit,cpu\n2026-03-03 06:00,1h,3h,1\n2026-03-03 06:00,1h,2h,1\n"
    objects = with_policy("Reservation", start="2026-03-03T09:00:00+01:00", duration="8h")
    summary = simulate(trace, objects=objects)
    assert (simulate.column("wait"), summary["neverFit"]) == ([10 * HOUR, 0], 0)
    rows = [line.split() for line in simulate.run(trace, objects=objects).stdout.splitlines()]
    assert ["p", "2026-03-03T08:00:00Z", "2026-03-03T16:00:00Z", "0"] in rows


def deadline(name, start, **spec):
    spec |= {"target": {"kind": "Cohort", "name": "all"}, "duration": "1d"}
    return policy("Reservation", name, start=start, resources={"cpu": 6}, **spec)


def test_a_job_that_fits_only_within_a_reservation_waits_for_it_or_is_too_late(simulate):
    objects = queues("a", "b", cohortName="all")
    objects[1]["spec"] = objects[1]["spec"] | {"resourceGroups": [group({"f": {"cpu": 4}})]}
    objects[1]["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = 0
    objects += [
        deadline(f"r{day}", f"2024-01-0{day}T00:00:00Z", **{"for": ["a"]}) for day in (2, 4)
    ]
    rows = "".join(f"{day}d,1h,6,a\n" for day in (0, 2, 4))
    summary = simulate("submit,runtime,cpu,queue\n" + rows, objects=objects)
    assert (simulate.column("wait"), summary["neverFit"]) == ([DAY, DAY, None], 1)


def created(obj, time):
    return obj | {"metadata": obj["metadata"] | {"creationTimestamp": time}}


def test_a_reservation_evicts_the_jobs_that_started_before_it_was_made(simulate):
    window = policy("Reservation", start="2024-01-01T02:00:00Z", duration="1h", evict=True)
    objects = [*queues(), created(window, "2024-01-01T01:00:00Z")]
    summary = simulate("submit,runtime,cpu\n0,5h,1\n0,90m,1\n70m,1m,1\n", objects=objects)
    assert simulate.column("end") == [8 * HOUR, 1.5 * HOUR, 3 * HOUR + 60]
    assert (summary["evictions"], summary["reservations"][0]["evictions"]) == (1, 1)


def test_a_budget_with_no_period_counts_from_its_creation(simulate):
    grant = created(policy("Budget", hours={"cpu": 9}, period="None"), "2024-01-01T04:00:00Z")
    summary = simulate("submit,runtime,cpu\n0,5h,4\n", objects=[*queues(), grant])
    assert summary["budgets"][0]["periods"] == [
        {"start": "2024-01-01T04:00:00Z", "resource": "cpu", "hours": 9, "spent": 4}
    ]


@pytest.mark.parametrize(("nodes", "quota", "wait"), [(0, 4, 100), (1, 2, 300), (4, 8, 0)])
def test_quota_follows_the_files_nodes_if_it_has_any(simulate, nodes, quota, wait):
    flavor = ResourceFlavor("f", metadata={"annotations": {"usher/quota-from-nodes": "true"}})
    items = [Node(f"n{i}", status={"allocatable": {"cpu": 2}}) for i in range(nodes)]
    objects = [*queues(), flavor, {"apiVersion": "v1", "kind": "List", "items": items}]
    summary = simulate("submit,runtime,cpu\n" + "0,100,2\n" * 4, objects=objects)
    (cpu,) = summary["resources"]
    assert (cpu["quota"], cpu["utilisation"], summary["maxWaitSeconds"]) == (quota, 1, wait)
    assert ("its quota counts as written" in simulate.notes) == (nodes == 0)
