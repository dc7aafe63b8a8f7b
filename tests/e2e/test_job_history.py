"""What job history records of each way to end, and what its views answer."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.cluster.api import ApiError, object_path
from tests.cluster.kinds import StatefulSet, Workload
from tests.cluster.wait import wait_for, wait_for_value

from .pods import PodTeam
from .recorded import expect_stored, held_seconds, record_of, records, seconds, used_seconds
from .serving import ServingTeam
from .team import FINISHED, GPU, RUNNING, TIME_LIMIT, WAITING, K, container
from .test_checks import Check, checked_queue, reserve
from .training import RACK, REQUIRED
from .views import Viewer, user_of

pytestmark = pytest.mark.together


def has_held(team, at_least):
    wait_for(lambda: used_seconds(team).get("cpu", 0) >= at_least, "some usage")


def add_past_run(team, name, start, end, cpu=1):
    """A Workload that another controller ran and finished, at times like "2026-03-02T09:00"."""
    template = {"spec": {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]}}
    spec = {"queueName": "none", "podSets": [{"name": "main", "count": 1, "template": template}]}
    workload = team.create(Workload(name, team.name, spec=spec))
    times = {"QuotaReserved": start, "Admitted": start, "Finished": end}
    conditions = [
        {"type": kind, "status": "True", "reason": "Succeeded", "message": ""}
        | {"lastTransitionTime": f"{at}:00Z"}
        for kind, at in times.items()
    ]
    assignment = {"name": "main", "flavors": {"cpu": "old"}, "resourceUsage": {"cpu": cpu}}
    admission = {"clusterQueue": "gone", "podSetAssignments": [assignment]}
    team.api.patch(
        workload, {"status": {"conditions": conditions, "admission": admission}}, "status"
    )


@pytest.mark.main
@pytest.mark.parametrize(("status", "result"), [(0, "Succeeded"), (1, "Failed")])
def test_a_record_describes_the_job_and_outlives_it(team, status, result):
    queue = team.queue({"cpu": 4, "memory": "4Gi"})["metadata"]["name"]
    secret = {"containers": [container({"cpu": "500m", "memory": "1Gi"}, command="sleep 987654")]}
    job = team.submit("job", pods=2, priority=7, pod=secret, backoffLimit=0)
    has_held(team, 1)
    team.finish("job", status)
    team.expect(job=FINISHED)
    workload = team.workload("job")
    team.delete("job")
    team.expect_gone(workload)

    record = record_of(team, "job", result)
    assert record.items() >= {
        "namespace": team.name,
        "kind": "Job",
        "uid": job["metadata"]["uid"],
        "workloadUID": workload["metadata"]["uid"],
        "localQueue": "main",
        "clusterQueue": queue,
        "priority": 7,
        "pods": 2,
        "submitted": workload["metadata"]["annotations"]["usher/queued-at"],
        "requests": {"cpu": 1, "memory": 2**31},
    }.items()  # fmt: skip
    (run,) = record["runs"]
    assert (run["flavors"], run["end"], "reason" in run) == (
        [team.flavor()],
        record["ended"],
        False,
    )
    assert record["runSeconds"] == seconds(run["end"]) - seconds(run["start"]) > 0
    assert "987654" not in json.dumps(records(team, podSets="true"))
    assert used_seconds(team) == pytest.approx(held_seconds([record]))


def test_a_job_that_is_deleted_as_it_ends_keeps_its_result(team):
    team.queue({"cpu": 2})
    for name, status in (("good", 0), ("bad", 1)):
        team.submit(name, ttlSecondsAfterFinished=0, backoffLimit=0)
        team.finish(name, status)
    wait_for_value(team.workloads, {})
    results = {each["name"]: each["result"] for each in records(team)}
    assert (results, len(records(team))) == ({"good": "Succeeded", "bad": "Failed"}, 2)


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
def test_a_deleted_job_is_recorded_whether_it_ran_or_waited(team, policy):
    team.queue()
    team.submit("runs")
    team.submit("waits")
    team.expect(runs=RUNNING, waits=WAITING)
    for name in ("waits", "runs"):
        team.delete(name, propagationPolicy=policy)
        wait_for(lambda name=name: name not in team.workloads(), "its Workload to go")
    assert [(each["name"], each["result"], len(each["runs"])) for each in records(team)] == [
        ("runs", "Deleted", 1),
        ("waits", "Deleted", 0),
    ]


def test_each_workload_of_a_job_has_its_own_record(team):
    team.queue()
    job = team.submit("job")
    team.running_pods("job")
    first = team.workload("job")["metadata"]["uid"]
    team.api.delete(team.workload("job"))
    wait_for(lambda: team.workload("job")["metadata"]["uid"] != first, "a new Workload")
    team.finish("job")
    wait_for(lambda: len(records(team)) == 2, "two records")
    assert [(each["result"], each.get("reason"), each["uid"]) for each in records(team)] == [
        ("Succeeded", None, job["metadata"]["uid"]),
        ("Deleted", "WorkloadReplaced", job["metadata"]["uid"]),
    ]


def test_a_time_limit_is_an_end_and_deleting_the_job_does_not_change_it(team):
    team.queue()
    team.submit("job", labels={TIME_LIMIT: "1"})
    record = record_of(team, "job", "TimeLimit")
    assert record["runs"][0]["reason"] == "DeactivatedDueToMaximumExecutionTimeExceeded"
    team.delete("job")
    wait_for_value(team.workloads, {})
    assert records(team) == [record]


def test_the_record_of_a_reactivated_job_is_replaced_and_no_hour_counts_twice(team):
    team.queue()
    team.submit("job")
    has_held(team, 1)
    team.set_active("job", False)
    first = held_seconds([record_of(team, "job", "Deactivated")])
    assert used_seconds(team) == pytest.approx(first)
    team.set_active("job", True)
    has_held(team, first["cpu"] + 0.9)
    (life,) = records(team, name="job", live="true")
    assert "result" not in life and ["end" in run for run in life["runs"]] == [True, False]
    team.finish("job")
    record = record_of(team, "job", "Succeeded")
    assert [run.get("reason") for run in record["runs"]] == ["Deactivated", None]
    expect_stored(team)
    assert used_seconds(team) == pytest.approx(held_seconds(records(team)))


def test_a_hold_is_no_end(team):
    team.queue()
    team.submit("job")
    team.running_pods("job")
    team.edit("job", metadata={"annotations": {"usher/hold": "true"}})
    team.expect(job=WAITING)
    team.settle()
    assert records(team) == []
    team.delete("job")
    assert record_of(team, "job", "Deleted")["runs"][0]["cause"] == "Hold"


def test_a_preemptor_is_named_only_to_those_who_may_see_it(plane, team, new_team):
    queue = team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    other = new_team()
    other.local_queue(queue)
    team.submit("victim")
    team.running_pods("victim")
    other.submit("secret", priority=9)
    wait_for(lambda: used_seconds(other), "the preemptor to run")
    other.finish("secret")
    team.expect(victim=RUNNING)
    team.finish("victim")

    name = queue["metadata"]["name"]
    lost, last = record_of(team, "victim", "Succeeded")["runs"]
    assert (lost["reason"], lost["cause"], "reason" in last) == (
        "Preempted",
        "InClusterQueue",
        False,
    )
    preemptor = {"namespace": other.name, "kind": "Job", "name": "secret", "clusterQueue": name}
    assert lost["preemptor"] == preemptor

    user = user_of(plane, team)
    seen = user("jobhistory", clusterQueue=name)
    assert seen["items"][0]["runs"][0]["preemptor"] == {"clusterQueue": name}
    usage = user("usage", clusterQueue=name, by="user,localQueue")
    (total,) = usage["others"]
    assert total["hours"] * 3600 == pytest.approx(held_seconds(records(other))["cpu"])
    for answer in (seen, usage, user("workload", name="victim")):
        assert "secret" not in json.dumps(answer) and f'"{other.name}"' not in json.dumps(answer)
    assert user("usage", clusterQueue=name, user=records(other)[0]["user"])["others"] == []
    assert user.status("jobhistory", namespace=other.name) == 403


def test_pods_that_are_done_stop_counting(team):
    team.queue({"cpu": 3})
    team.submit("job", pods=3)
    for pod in team.running_pods("job")[:2]:
        team.end_pod(pod)
    wait_for(
        lambda: (
            team.workload("job")["status"].get("reclaimablePods") == [{"name": "main", "count": 2}]
        ),
        "two pods to give their quota back",
    )
    shrunk_by = time.time()
    wait_for(lambda: time.time() > shrunk_by + 3, "time to pass")
    team.end_pod(team.running_pods("job", 1)[0])
    (run,) = record_of(team, "job", "Succeeded")["runs"]
    start, end = seconds(run["start"]), seconds(run["end"])
    assert (
        3 <= used_seconds(team)["cpu"] + 1e-6 <= 3 * (shrunk_by - start) + (end - shrunk_by) + 1e-3
    )


def test_a_run_has_its_nodes_or_domains(training_team):
    team = training_team
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1})
    team.train("job", 2, {REQUIRED: RACK})
    team.finish("job")
    (run,) = record_of(team, "job", "Succeeded")["runs"]
    assert sorted(run["nodes"]) == [team.unique("a"), team.unique("b")]
    assert [each["resource"] for each in run["held"]] == [GPU]


def test_pods_and_their_groups_are_recorded(new_team):
    team = new_team(PodTeam)
    team.queue({"cpu": 3})
    team.launch("single")
    team.launch_group("group", "one", "two")
    team.expect_pods(single="Running", one="Running", two="Running")
    team.delete_pod("single")
    for name in ("one", "two"):
        team.end(name)
    assert record_of(team, "group", "Succeeded")["kind"] == "PodGroup"
    assert record_of(team, "single", "Deleted")["kind"] == "Pod"

    team.launch_group("once", "good", "bad", annotations={K + "retriable-in-group": "false"})
    team.expect_pods(good="Running", bad="Running")
    team.end("good")
    team.end("bad", 1)
    assert "reason" not in record_of(team, "once", "Failed")


def test_a_statefulset_has_a_run_for_each_time_that_it_is_scaled_up(new_team):
    team = new_team(ServingTeam)
    team.queue({"cpu": 3})
    db = team.serve(StatefulSet, "db", 1)
    team.expect_ready(db, 1)
    team.scale(db, 0)
    team.expect_verdict(team.group(db), "QuotaReserved", "False", "OnHold")
    wait_for_value(lambda: team.api.get(db)["status"]["replicas"], 0)
    team.scale(db, 2)
    team.expect_ready(db, 2)
    team.api.call("DELETE", object_path(db), {"propagationPolicy": "Background"})
    record = record_of(team, "db", "Deleted")
    assert (record["kind"], record["uid"]) == ("StatefulSet", db["metadata"]["uid"])
    assert [run.get("reason") for run in record["runs"]] == ["OnHold", None]
    assert [run["held"][0]["amount"] for run in record["runs"]] == [1, 2]


def test_a_job_that_a_check_rejects_held_quota_and_was_never_admitted(team):
    check = Check(team, "check")
    checked_queue(team, check)
    reserve(team)
    check.say("job", "Rejected")
    record = record_of(team, "job", "Deactivated")
    assert record["reason"] == "AdmissionCheck"
    (run,) = record["runs"]
    assert "admitted" not in run


def test_usage_is_split_by_day_week_and_month(team):
    add_past_run(team, "long", "2026-02-27T12:00", "2026-03-02T06:00", cpu=2)
    wait_for(lambda: records(team), "its record")

    def hours(**query):
        query = {"from": "2026-02-01", "to": "2026-03-31", "by": "user,flavor"} | query
        items = Viewer(team.api)("usage", namespace=team.name, **query)["items"]
        assert all(
            set(each) - {"period"} == {"user", "flavor", "resource", "hours"} for each in items
        )
        return {each.get("period"): each["hours"] for each in items}

    assert hours() == {None: 132}
    assert hours(per="month") == {"2026-02-01": 72, "2026-03-01": 60}
    assert hours(per="week") == {"2026-02-23": 120, "2026-03-02": 12}
    assert hours(per="day", to="2026-02-28") == {"2026-02-27": 24, "2026-02-28": 48}


def test_records_are_filtered_and_paged_newest_first(team):
    for day in range(1, 8):
        add_past_run(team, f"d{day}", f"2026-03-0{day}T09:00", f"2026-03-0{day}T10:00")
    wait_for(lambda: len(records(team)) == 7, "the records")

    def names(**query):
        return " ".join(each["name"] for each in records(team, **query))

    assert names(**{"from": "2026-03-03", "to": "2026-03-04"}) == "d4 d3"
    assert names(**{"from": "2026-03-06T12:00:00+01:00"}) == "d7"
    since = datetime.now(UTC) - datetime(2026, 3, 6, tzinfo=UTC)
    assert names(since=f"{since.total_seconds():.0f}s") == "d7 d6"
    assert names(result="failed,TIMELIMIT") == names(user="nobody") == names(kind="Job") == ""
    assert names(clusterQueue="gone", localQueue="none", kind="workload", name="d2") == "d2"

    pages, query = [], {"namespace": team.name, "limit": 3}
    while not pages or query["continue"]:
        answer = Viewer(team.api)("jobhistory", **query)
        pages.append(" ".join(each["name"] for each in answer["items"]))
        query["continue"] = answer.get("continue")
    assert pages == ["d7 d6 d5", "d4 d3 d2", "d1"]


@pytest.mark.parametrize(
    ("view", "query", "words"),
    [
        ("jobhistory", {"result": "done"}, 'result "done" is none of'),
        ("jobhistory", {"continue": "x"}, "continue must be"),
        ("jobhistory", {"from": "2026-03-02", "to": "2026-03-01"}, "ends before it begins"),
        ("jobhistory", {"clusterQueue": "no-such-queue"}, "not found"),
        ("usage", {"by": "team"}, 'by "team" is none of'),
        ("usage", {"per": "year"}, "per must be"),
    ],
)
def test_a_bad_parameter_is_named(api, usher_log, view, query, words):
    with pytest.raises(ApiError) as refusal:
        Viewer(api)(view, **query)
    assert words in str(refusal.value).replace('\\"', '"')
