"""`kubectl usher explain -f`: what would become of a job that is not submitted."""

import re

import pytest
import yaml

from tests.cluster.kinds import Pod

from .asking import Asking, fields, job_names
from .explaining import PREEMPTS
from .pods import PodTeam
from .team import GPU, QUEUE, RUNNING, WAITING, K
from .test_checks import Check, checked_queue
from .training import RACK, REQUIRED, TrainingTeam

pytestmark = pytest.mark.together


def test_a_job_that_fits_gets_its_charge_and_flavor_and_nothing_is_stored(team, researcher):
    team.queue({"cpu": 4})
    out, err = researcher.ask("explain", team.manifest("train", {"cpu": "500m"}, pods=4))
    assert err == ""
    assert fields(out) == {
        "Job": f"train, in namespace {team.name}",
        "User": f"system:serviceaccount:{team.name}:user",
        "Queue": f"main, of ClusterQueue {team.unique('main')}, at priority 0",
        "Asks for": "cpu=2 in 4 pods",
        "Starts": "now",
        "Placed": f"flavor {team.flavor()}",
    }
    team.settle()
    assert (team.jobs(), team.workloads()) == ([], {})
    team.submit("whole", {"cpu": 4})
    team.expect(whole=RUNNING)


def test_a_job_that_must_wait_is_told_why_and_until_when(team, researcher):
    team.queue()
    team.submit("first", activeDeadlineSeconds=7200)
    team.submit("second", activeDeadlineSeconds=7200)
    team.expect(first=RUNNING, second=WAITING)
    said = fields(researcher.ask("explain", team.manifest("third"))[0])
    assert said["Waits"] == "as number 2 in line"
    assert "1 more needed" in said["Why"]
    assert re.match(r"in about (4h|3h[45]\dm)", said["Starts"]), said


def test_a_job_that_can_never_fit_is_told_so(team, researcher):
    team.queue({"cpu": 2})
    said = fields(researcher.ask("explain", team.manifest("huge", pods=3))[0])
    assert said["Starts"].startswith("never")
    assert "maximum capacity (2)" in said["Why"]


def test_a_preemptor_names_its_own_victims_and_counts_their_grace(team, new_team, researcher):
    queue, other = team.queue({"cpu": 2}, **PREEMPTS), new_team()
    other.expect_verdict(other.local_queue(queue), "Active", "True", "Ready")
    team.submit("mine", pod={"terminationGracePeriodSeconds": 600})
    other.submit("secret")
    team.running_pods("mine")
    other.running_pods("secret")

    urgent = team.manifest("urgent", {"cpu": 2}, priority=1)
    out, _ = researcher.ask("explain", urgent)
    assert set(fields(out)["Preempts"].split(", ")) == {
        "mine",
        f"a job of ClusterQueue {team.unique('main')}",
    }
    assert re.match(r"in about (10m|9m)", fields(out)["Starts"]), out
    everything = out + str(researcher.answer("explain", urgent))
    assert "secret" not in everything
    assert other.name not in everything.replace(team.name, "")
    team.expect_still(mine=RUNNING)
    other.expect_still(secret=RUNNING)


def test_a_job_with_an_admission_check_is_not_told_now(team, researcher):
    checked_queue(team, Check(team, "budget"))
    said = fields(researcher.ask("explain", team.manifest("job"))[0])
    assert said["Starts"].startswith("once its admission checks pass")


def test_the_place_is_where_the_pods_then_run(plane, binary, new_team, running_operators, tmp_path):
    team = new_team(TrainingTeam)
    team.racks({"b1/r1/n1": 1, "b1/r2/n2": 2, "b1/r2/n3": 1})
    team.settle()
    user = Asking(plane, binary, team, tmp_path)
    job = team.manifest("job", {GPU: 1}, pods=3, pod_annotations={REQUIRED: RACK})
    placed = fields(user.ask("explain", job)[0])["Placed"]
    assert placed.endswith(f"on {team.unique('n2')} (2 pods), {team.unique('n3')} (1 pod)")
    user.apply(job)
    team.expect_bound("job", n2=2, n3=1)


def test_the_jobs_of_a_file_compete_in_its_order(team, researcher, tmp_path):
    team.queue({"cpu": 2})
    jobs = [team.manifest(f"j{i}") for i in range(25)]
    for job in jobs:
        del job["metadata"]["namespace"]
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump_all([None, *jobs]))
    out = researcher("explain", "-f", tmp_path / "sweep.yaml")
    assert out.endswith(
        "5 more are not shown.\n\nOf 25 in all, 2 would start now, 23 would wait.\n"
    )
    items = researcher.answer("explain", *jobs)["items"]
    assert job_names(each["workload"] for each in items if each["outcome"] == "Now") == {"j0", "j1"}


def test_partial_admission_is_said(team, researcher):
    team.queue({"cpu": 3})
    job = team.manifest("job", pods=5, annotations={K + "job-min-parallelism": "2"})
    said = fields(researcher.ask("explain", job)[0])
    assert (said["Starts"], said["Reduced"]) == ("now", "to 3 of its 5 pods, by partial admission")
    researcher.apply(job)
    team.expect(job=RUNNING)
    assert team.assignment("job")["count"] == 3


def test_a_job_between_the_pods_of_a_group_is_forecast_too(plane, binary, new_team, tmp_path):
    team = new_team(PodTeam)
    team.queue()
    a, b = (team.pod_manifest(name, group="pair", total=2) for name in "ab")
    user = Asking(plane, binary, team, tmp_path)
    assert user.answer("explain", a, team.manifest("job", pods=2), b)["outcomes"] == {"Never": 2}


def test_a_pod_group_that_exists_is_tried_as_a_second_one(plane, binary, new_team, tmp_path):
    team = new_team(PodTeam)
    team.queue({"cpu": 2})
    team.launch_group("pair", "a", "b")
    team.expect_pods(a="Running", b="Running")
    pods = [team.pod_manifest(name, group="pair", total=2) for name in "ab"]
    user = Asking(plane, binary, team, tmp_path, "cluster-admin")
    assert user.answer("explain", *pods)["outcomes"] == {"Waits": 1}


def test_a_pod_is_tried_like_a_job(team, researcher):
    team.queue()
    spec = team.manifest("", {"cpu": 2})["spec"]["template"]["spec"]
    pod = Pod("big", team.name, metadata={"labels": {QUEUE: "main"}}, spec=spec)
    assert researcher.answer("explain", pod)["outcomes"] == {"Never": 1}


def test_a_misspelt_queue_label_is_pointed_out(team, researcher):
    team.queue()
    job = team.manifest("job", queue=None, labels={"kueue.x-k8s.io/queuename": "main"})
    out, err = researcher.ask("explain", job)
    assert f"Job {team.name}/job would not be queued" in out
    assert err.count(f"did you mean {QUEUE}?") == 1


def test_a_job_outside_any_line_is_told_why(team, researcher):
    team.queue()
    typo = fields(researcher.ask("explain", team.manifest("job", queue="mian"))[0])
    assert typo["Why"] == "LocalQueue mian doesn't exist; did you mean main?"
    assert typo["Starts"].startswith("never")
    held = team.manifest("job", annotations={"usher/hold": "true"})
    assert fields(researcher.ask("explain", held)[0])["Why"] == "It is held or deactivated"


def test_a_cron_job_is_tried_as_its_next_job(team, researcher):
    team.queue()
    job = team.manifest("ignored")
    template = {"metadata": {"labels": job["metadata"]["labels"]}, "spec": job["spec"]}
    spec = {"schedule": "@daily", "jobTemplate": template}
    cron = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "night"},
        "spec": spec,
    }
    said = fields(researcher.ask("explain", cron)[0])
    assert (said["Job"][:6], said["Starts"]) == ("night-", "now")


def test_a_job_that_exists_is_tried_as_a_second_one(team, researcher):
    team.queue()
    team.submit("job")
    team.expect(job=RUNNING)
    team.submit("waits")
    team.expect(waits=WAITING)
    for job in (team.manifest("job"), team.job("waits")):
        out, err = researcher.ask("explain", job)
        assert "it exists already" in err
        assert fields(out)["Waits"] == "as number 2 in line"
    _, err = researcher.ask("explain", team.job("job"), status=1)
    assert "has what Usher adds when it starts a job" in err


def test_a_bad_object_is_named_and_the_rest_are_answered(team, researcher):
    team.queue()
    bad = team.manifest("bad", paralelism=2)
    out, err = researcher.ask("explain", bad, team.manifest("good"), status=1)
    assert "error: <stdin>:1: Job bad: " in err
    assert "spec.paralelism" in err
    assert fields(out)["Starts"] == "now"


def test_another_teams_namespace_is_refused(team, new_team, researcher):
    other = new_team()
    other.queue()
    out, err = researcher.ask("explain", other.manifest("job"), status=1)
    assert out == ""
    assert other.name in err


def test_a_wrong_file_or_command_line_gets_its_cause(team, researcher, tmp_path):
    (tmp_path / "broken.yaml").write_text("a: [\n")
    (tmp_path / "map.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    assert "broken.yaml:2" in researcher.refused("explain", "-f", tmp_path / "broken.yaml")
    assert "absent.yaml" in researcher.refused("explain", "-f", tmp_path / "absent.yaml")
    assert "there is no job in" in researcher.refused("explain", "-f", tmp_path / "map.yaml")
    assert "-f takes the place" in researcher.refused("explain", "-f", "-", "job", status=2)
