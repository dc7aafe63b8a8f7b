"""Start estimates and usher export, on the real API server."""

import csv
import json
import re
import subprocess
from datetime import datetime

import pytest
import yaml

from tests.cluster.api import ApiError, condition
from tests.cluster.kinds import LimitRange, LocalQueue
from tests.cluster.wait import wait_for, wait_for_value

from .plugin import column
from .team import FINISHED, RUNNING, SLOW_TO_END, TIME_LIMIT, WAITING, container
from .test_checks import Check, checked_queue, reserve
from .views import Viewer

pytestmark = pytest.mark.together

EXPECTED = "usher/expected-runtime"


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def since(team, name, kind):
    return seconds(condition(team.workload(name), kind)["lastTransitionTime"])


def view(team, name):
    return Viewer(team.api, team.name)("workload", name=name)["workload"]


def expect_estimate(team, name, state, part=""):
    def probe():
        estimate = view(team, name).get("estimate", {})
        found = estimate.get("state") == state and part in estimate.get("message", "")
        return estimate if found else None

    team.workload(name)
    return wait_for(probe, f"the estimate {state} for {name}")


@pytest.mark.alone  # A busy Usher forecasts rarely, and the first job ends soon.
def test_a_job_starts_within_seconds_of_its_estimate(team, usher_log):
    team.queue()
    team.submit("first", labels={TIME_LIMIT: "15"})
    team.expect(first=RUNNING)
    team.submit("second", annotations={EXPECTED: "2h"})
    team.submit("third")
    second = expect_estimate(team, "second", "Known")
    third = expect_estimate(team, "third", "Known")
    assert second["earliest"] <= second["start"] <= second["latest"]
    assert seconds(third["start"]) - seconds(second["start"]) == 7200
    team.expect(second=RUNNING, third=WAITING)
    assert since(team, "second", "Admitted") == pytest.approx(seconds(second["start"]), abs=8)
    name = team.workload("second")["metadata"]["name"]
    wait_for_value(lambda: len(re.findall(f"compared a start.*{name}", usher_log())), 1)


@pytest.mark.alone  # It waits for several forecasts.
def test_estimates_follow_what_is_known_and_write_nothing(team):
    team.queue()
    team.submit("first")
    team.expect(first=RUNNING)
    team.submit("second")
    team.submit("large", {"cpu": 2})
    team.expect(second=WAITING, large=WAITING)
    expect_estimate(team, "second", "Unknown", "no time limit")
    expect_estimate(team, "large", "Never", "maximum capacity (1)")
    version = team.workload("second")["metadata"]["resourceVersion"]

    began = since(team, "first", "Admitted")
    team.edit("first", spec={"activeDeadlineSeconds": 7200})
    start = seconds(expect_estimate(team, "second", "Known")["start"])
    assert start == pytest.approx(began + 7200, abs=2)
    team.edit("first", metadata={"annotations": {EXPECTED: "1h"}})
    wait_for_value(lambda: seconds(view(team, "second")["estimate"]["start"]), start - 3600)
    assert seconds(view(team, "first")["expectedEnd"]) == start - 3600
    assert team.workload("second")["metadata"]["resourceVersion"] == version


def test_each_ended_job_is_a_basis_once_also_after_its_deletion_and_a_restart(team, usher):
    team.queue({"cpu": 4})
    declared = {"annotations": {EXPECTED: "10h"}, "activeDeadlineSeconds": 72000}
    for name in ("train1", "train2", "train3"):
        team.submit(name, **declared)
    team.submit("train4", labels={TIME_LIMIT: "1"}, annotations={EXPECTED: "1s"})
    team.finish("train1")
    team.finish("train2")
    team.expect(train1=FINISHED, train2=FINISHED, train3=RUNNING)
    wait_for(lambda: not team.workload("train4")["spec"]["active"], "the time limit")
    for name in ("train1", "train3", "train4"):
        workload = team.workload(name)
        team.delete(name)
        team.expect_gone(workload)
    usher.restart()

    team.submit("first", {"cpu": 4}, annotations={EXPECTED: "1m"})
    team.expect(first=RUNNING)
    team.submit("train5", {"cpu": 4}, **declared)
    team.submit("last", {"cpu": 4})
    expect_estimate(team, "last", "Known", "3 finished jobs like")


@pytest.mark.config({"jobHistory": {"enable": False}})
def test_with_no_history_the_finished_jobs_that_exist_are_used(team, usher, export):
    team.queue()
    team.submit("train1", annotations={EXPECTED: "10h"})
    team.finish("train1")
    team.expect(train1=FINISHED)
    usher.restart(usher.settings)
    team.submit("train2", annotations={EXPECTED: "10h"})
    team.submit("train3", annotations={EXPECTED: "10h"})
    team.submit("other")
    team.expect(train2=RUNNING, train3=WAITING)
    expect_estimate(team, "other", "Known")
    pending = Viewer(team.api, team.name)("pending")["items"]
    third, other = (seconds(item["estimate"]["start"]) for item in pending)
    took = since(team, "train1", "Finished") - since(team, "train1", "Admitted")
    assert other - third == pytest.approx(took, abs=30)
    assert list(export()) == ["train1"]
    assert "only the finished jobs that still exist" in export.warnings


def test_an_unrelated_job_is_no_basis_and_one_like_job_gives_a_wide_range(team, user):
    team.queue()
    team.submit("hello")
    team.finish("hello")
    team.expect(hello=FINISHED)
    team.submit("train1")
    team.expect(train1=RUNNING)
    team.submit("train2")
    expect_estimate(team, "train2", "Unknown", "too few like jobs")
    assert "expectedEnd" not in view(team, "train1")
    assert column(user("pending"), "STARTS-IN") == ["unknown"]

    # train2 declares a time, so that the estimate does not depend on whether it outlasts train1.
    team.submit("train3")
    team.submit("last")
    team.edit("train2", metadata={"annotations": {EXPECTED: "1s"}})
    team.finish("train1")
    team.expect(train1=FINISHED, train2=RUNNING)
    estimate = expect_estimate(team, "last", "Known", "1 finished job like")
    assert estimate["rough"]
    assert seconds(estimate["latest"]) - seconds(estimate["start"]) > 300
    assert "expectedEnd" not in view(team, "train3")
    assert re.fullmatch(r"\d\w+-\d\w+", column(user("pending"), "STARTS-IN")[-1])
    assert "based on 1 finished job like" in " ".join(user("explain", "last").split())


def test_a_preemptor_is_told_the_grace_period_of_its_victim(team):
    team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    team.submit("victim", pod_annotations=SLOW_TO_END, pod={"terminationGracePeriodSeconds": 600})
    team.running_pods("victim")
    team.submit("urgent", priority=1)
    killed_at = wait_for(
        lambda: team.pods("victim")[0]["metadata"].get("deletionTimestamp"), "the pod's deletion"
    )
    estimate = expect_estimate(team, "urgent", "Known", "termination grace periods")
    assert seconds(estimate["start"]) == pytest.approx(seconds(killed_at), abs=30)
    assert seconds(estimate["earliest"]) < seconds(killed_at) - 500
    assert seconds(view(team, "victim")["expectedEnd"]) == pytest.approx(seconds(killed_at), abs=30)
    team.release("victim")
    team.expect(urgent=RUNNING)


def test_a_job_whose_pods_cannot_run_gives_no_end_until_they_do(team):
    team.queue()
    pool = {"example.com/pool": team.unique("late")}
    team.submit("first", annotations={EXPECTED: "10m"}, pod={"nodeSelector": pool})
    team.expect(first=RUNNING)
    team.submit("second")
    expect_estimate(team, "second", "Unknown", "pods that cannot run")
    assert "expectedEnd" not in view(team, "first")
    team.node("late", labels=pool)
    expect_estimate(team, "second", "Known", "expected run times")
    assert "expectedEnd" in view(team, "first")


def test_open_admission_checks_are_named_and_give_no_end(team):
    checked_queue(team, Check(team, "budget"))
    reserve(team, "first", annotations={EXPECTED: "1m"})
    team.submit("second")
    estimate = expect_estimate(team, "second", "Known", "admission checks add an unknown time")
    assert seconds(estimate["latest"]) - seconds(estimate["start"]) > 900
    assert not {"estimate", "expectedEnd"} & view(team, "first").keys()


def test_a_bad_expected_run_time_is_refused(team):
    with pytest.raises(ApiError, match="must be a positive duration"):
        team.submit("job", annotations={EXPECTED: "soon"})


@pytest.mark.alone
def test_an_export_replays_as_it_ran(team, plane, binary, tmp_path):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "500m"}}]
    team.create(LimitRange("defaults", team.name, spec={"limits": limits}))
    queue = team.queue(
        {"cpu": 2}, namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": team.name}}
    )
    sleeper = {"containers": [container({"cpu": 1}, command="sleep 2")]}
    team.submit("pair", pods=2, pod=sleeper, activeDeadlineSeconds=600, priority=7)
    tolerant = {
        "containers": [container(command="sleep 1")],
        "tolerations": [{"operator": "Exists"}],
    }
    team.submit("late", pod=tolerant, annotations={EXPECTED: "1m"})
    team.submit("unfinished", {"cpu": 3})
    team.expect(pair=FINISHED, late=FINISHED, unfinished=WAITING)

    def usher(*args):
        files = ["--queues", tmp_path / "queues.yaml", "--trace", tmp_path / "trace.csv"]
        return subprocess.run([binary, *args, *files], check=True, stdout=subprocess.PIPE).stdout

    def rows(name):
        with (tmp_path / name).open() as file:
            return {r["name"]: r for r in csv.DictReader(file) if r["namespace"] == team.name}

    usher("export", "--kubeconfig", plane.kubeconfig, "--since=1h")
    pair, late = rows("trace.csv").values()
    assert [pair[key] for key in ("pods", "cpu", "limit", "priority")] == ["2", "1", "600", "7"]
    assert late["expected"] == "60"
    assert json.loads(late["pod_sets"])[0]["template"]["spec"] == {
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"resources": {"requests": {"cpu": "500m"}}}],
    }

    # Jobs of earlier tests may linger without their queues.
    header, *lines = (tmp_path / "trace.csv").read_text().splitlines(keepends=True)
    (tmp_path / "trace.csv").write_text(header + "".join(x for x in lines if f",{team.name}," in x))
    usher("simulate", "--jobs", tmp_path / "jobs.csv")
    played = rows("jobs.csv")
    took = since(team, "pair", "Finished") - since(team, "pair", "Admitted")
    assert float(played["pair"]["wait"]) == 0
    assert float(played["late"]["start"]) == pytest.approx(
        max(seconds(pair["submit"]) + took, seconds(late["submit"])), abs=0.01
    )

    usher("export", "--kubeconfig", plane.kubeconfig, "--since=1ms")
    assert not rows("trace.csv")
    exported = yaml.safe_load_all((tmp_path / "queues.yaml").read_text())
    assert queue["spec"] in [each.get("spec") for each in exported]


def test_an_export_has_the_jobs_that_are_gone_however_they_ended(team, export):
    queue = team.queue({"cpu": 4})
    team.api.patch(queue, {"metadata": {"annotations": {"usher/default-runtime": "2h"}}})
    terms = [{"matchExpressions": [{"key": "absent", "operator": "DoesNotExist"}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    placing = {"affinity": {"nodeAffinity": required}}
    team.submit("done", pod=placing, annotations={"usher/user": "ana"}, ttlSecondsAfterFinished=0)
    team.submit("killed", activeDeadlineSeconds=600)
    team.submit("overlong", labels={TIME_LIMIT: "1"})
    team.submit("kept")
    team.submit("waiting", {"cpu": 5})
    team.expect(done=RUNNING, killed=RUNNING, kept=RUNNING, waiting=WAITING)
    workloads = [team.workload(name) for name in ("done", "killed", "overlong", "waiting")]
    team.finish("done")
    team.finish("kept")
    team.expect(kept=FINISHED)
    wait_for(lambda: not team.workload("overlong")["spec"]["active"], "the time limit")
    for name in ("killed", "overlong", "waiting"):
        team.delete(name)
    for workload in workloads:
        team.expect_gone(workload)

    rows = export()
    assert "Warning" not in export.warnings
    limits = {name: row["limit"] for name, row in rows.items()}
    assert limits == {"done": "", "killed": "600", "overlong": "1", "kept": ""}
    assert rows["done"]["user"] == "ana"
    assert seconds(rows["overlong"]["end"]) - seconds(rows["overlong"]["start"]) >= 1
    assert json.loads(rows["done"]["pod_sets"])[0]["template"]["spec"] == placing | {
        "containers": [{"resources": {"requests": {"cpu": "1"}}}]
    }

    local_queue = LocalQueue("main", team.name)
    team.api.delete(local_queue)
    team.expect_gone(local_queue)
    assert export() == rows
    assert "4 job(s) ran in LocalQueues that are gone" in export.warnings
