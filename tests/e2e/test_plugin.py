"""The kubectl plugin."""

import contextlib
import csv
import json
import subprocess

import pytest
import yaml

from tests.cluster.browser import Browser
from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import Cohort
from tests.cluster.wait import wait_for, wait_for_value

from .plugin import User, column, table
from .team import GPU, RUNNING, SLOW_TO_END, TIME_LIMIT, WAITING, evictions, group, verdict
from .test_checks import Check, checked_queue, reserve
from .test_offline_check import run
from .test_pending_list import listed
from .test_pods_ready import NEVER_READY
from .training import NOBODY
from .views import API, bind, many_groups_token

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\x7f\nforged"

pytestmark = pytest.mark.together


def name_of(obj):
    return obj["metadata"]["name"]


def test_status_api_dashboard_and_plugin_give_the_order_in_which_ten_jobs_start(binary, team, user):
    queue = team.queue({"cpu": 0})
    for i in range(10):
        team.submit(f"j{i}", priority=i % 3, managedBy=NOBODY)
    order = ["j2", "j5", "j8", "j1", "j4", "j7", "j0", "j3", "j6", "j9"]
    wait_for_value(lambda: listed(team, queue), order)

    path = f"{API}/namespaces/{team.name}/localqueues/main/pendingworkloads"
    items = json.loads(user.kubectl("get", "--raw", path)[0])["items"]
    assert [each["metadata"]["ownerReferences"][0]["name"] for each in items] == order
    with dashboard(binary, user.kubeconfig) as url, contextlib.closing(Browser()) as browser:
        browser.open(f"{url}#/queue/{name_of(queue)}", name_of(queue))
        browser.expect_jobs("Waiting", order)
    rows = table(user("pending"))
    assert [(row["NAME"], int(row["POSITION"])) for row in rows] == [
        (job, i + 1) for i, job in enumerate(order)
    ]

    for n in range(1, 11):
        team.set_quota(queue, {"cpu": n})
        team.expect(**dict.fromkeys(order[:n], RUNNING), **dict.fromkeys(order[n:], WAITING))


def test_queues_draws_the_tree_with_use_against_quota(team, user):
    campus, lab = team.unique("campus"), team.unique("lab")
    team.create(Cohort(lab, spec={"parentName": campus}))
    queue = team.queue({"cpu": 2, "memory": "4Gi"}, cohortName=lab)
    team.cluster_queue({"cpu": 6}, "spare", cohortName=campus, stopPolicy="Hold")
    team.submit("job", {"cpu": "1500m", "memory": "1536Mi"}, managedBy=NOBODY)
    team.submit("big", {"cpu": 99}, managedBy=NOBODY)
    team.expect(job=RUNNING, big=WAITING)

    rows = table(user("queues", "--clusterqueue", name_of(queue)))
    assert [row["NAME"] for row in rows if row["KIND"]] == [
        campus,
        f"└─ {lab}",
        f"   └─ {name_of(queue)}",
        f"      └─ {team.name}/main",
    ]
    first = next(i for i, row in enumerate(rows) if row["KIND"] == "ClusterQueue")
    assert (rows[first]["PENDING"], rows[first]["ADMITTED"]) == ("1", "1")
    assert [(r["RESOURCE"], r["USED"], r["QUOTA"], r["USE"]) for r in rows[first : first + 2]] == [
        ("cpu", "1.5", "2", "████████░░  75%"),
        ("memory", "1.5Gi", "4Gi", "████░░░░░░  38%"),
    ]
    out, err = user.kubectl("usher", "queues", "-o", "wide")
    assert f"{team.unique('spare')} (inactive)" in out
    assert "BestEffortFIFO" in column(out, "STRATEGY")
    assert f"ClusterQueue {team.unique('spare')}: " in err
    assert "stopped" in err


@pytest.mark.alone  # It counts what waits in all other namespaces.
def test_namespaces_and_contexts_work_as_in_kubectl(team, new_team, user):
    queue = team.queue({"cpu": 0})
    friend, stranger = new_team(), new_team()
    bind(friend, team.name)
    for each, job in ((stranger, "secret"), (team, "mine"), (friend, "ours")):
        if each is not team:
            each.local_queue(queue)
        each.submit(job, managedBy=NOBODY)
        each.expect(**{job: WAITING})

    out, err = user.kubectl("usher", "pending")
    assert [(row["NAME"], row["POSITION"]) for row in table(out)] == [("mine", "2")]
    assert "insufficient quota for cpu" in table(out)[0]["REASON"]
    assert err == "Other namespaces have 2 waiting.\n"
    assert column(user(f"-n{friend.name}", "pending")) == ["ours"]
    everything = user("pending", "-A", "-owide")
    assert column(everything, "NAMESPACE") == [team.name, friend.name]
    assert column(everything, "REQUESTS") == ["cpu=1", "cpu=1"]
    assert user("pending", "-A", "--limit=1", "--no-headers").split()[:2] == [team.name, "mine"]

    for command in (["pending"], ["explain", "secret"], ["hold", "secret"], ["usage"]):
        assert "forbidden" in user.refused(*command, "--namespace", stranger.name).lower()
    assert "with -n" in user.refused("pending", "--context", "lost")
    assert "nowhere" in user.refused("pending", "--context=nowhere")
    user.env["KUBECONFIG"] = "/dev/null"
    assert column(user("pending", "--kubeconfig", user.kubeconfig)) == ["mine"]


@pytest.mark.alone  # The plugin tries only a few times while others ask for remedies.
def test_json_and_yaml_are_the_view_and_text_cannot_drive_the_terminal(team, user):
    check = Check(team, "check")
    checked_queue(team, check)
    reserve(team, "job")
    check.say("job", "Pending", HOSTILE)
    wait_for_value(lambda: user.viewer("workload", name="job")["checks"][0].get("message"), HOSTILE)

    # User.kubectl() fails on any control character.
    assert r"\u001b[2J\u009b31m\u202e\u007f\u000aforged" in user("explain", "job", "-o", "wide")
    for form, load in (("json", json.loads), ("yaml", yaml.safe_load)):
        view = load(user("explain", "job", "-o", form))
        assert view["checks"][0]["message"] == HOSTILE
        assert view["podSets"] == user.viewer("explain", name="job")["podSets"]
    assert "\nforged" not in user.refused("explain", HOSTILE)


@pytest.mark.alone  # The plugin tries only a few times while others ask for remedies.
def test_explain_names_the_cause_the_holder_and_a_command_that_starts_the_job(team, user):
    team.queue({"cpu": 2})
    team.queue({"cpu": 8}, "roomy")
    team.submit("first", {"cpu": 2}, labels={TIME_LIMIT: "7200"}, managedBy=NOBODY)
    team.expect(first=RUNNING)
    team.submit("second", pods=2, managedBy=NOBODY)
    team.expect(second=WAITING)
    wait_for(
        lambda: "start" in user.viewer("workload", name="second")["workload"]["estimate"], "it"
    )

    text = user("explain", "job/second")
    for part in ("number 1 in line", "insufficient unused quota", "in about", "(admin) Give"):
        assert part in text
    assert text.split("Who holds it:")[1].splitlines()[3].split()[:2] == ["first", "cpu=2"]
    assert column(user("pending"), "STARTS-IN")[0][0].isdigit()
    command = next(line for line in text.splitlines() if "kubectl" in line and "roomy" in line)
    subprocess.run(command, shell=True, check=True, env=user.env)
    team.expect(second=RUNNING)
    assert "Its 2 pods have not been created yet" in user("explain", "second")
    assert 'no Workload or queued job "third"' in user.refused("explain", "third")


@pytest.mark.config(
    {"usageHistory": {"window": "168h", "interval": "1s"}, "jobHistory": {"enable": False}}
)
def test_without_job_history_usage_sums_what_usage_history_keeps(team, new_team, user):
    queue = team.queue({"cpu": 40000, GPU: 10000})
    other = new_team()
    other.local_queue(queue)
    for each in (team, other):
        each.submit("job", {"cpu": 14400, GPU: 3600}, managedBy=NOBODY)
        each.expect(job=RUNNING)
    others = f"(others in {name_of(queue)})"

    def teams():
        found = json.loads(user("usage", "--since", "7d", "-o", "json"))["teams"]
        found = {each["name"]: each for each in found if each["gpuHours"] >= 1}
        return found if {team.name, others} <= set(found) else None

    own = wait_for(teams, "a second of usage")[team.name]
    assert own["coreHours"] == pytest.approx(4 * own["gpuHours"], rel=0.01)
    rows = {row["namespace"]: row for row in csv.DictReader(user("usage", "-ocsv").splitlines())}
    assert float(rows[team.name]["gpuHours"]) >= own["gpuHours"] - 0.001
    assert other.name not in rows
    lines = user("usage", "--by", "localqueue").splitlines()
    assert lines[0].split() == ["LOCALQUEUE", "GPU-HOURS", "CORE-HOURS"]
    assert {f"{team.name}/main", "TOTAL"} <= {line.split()[0] for line in lines}
    assert user.kubectl("usher", "usage")[1].startswith("Warning: job history is off")
    assert "job history is off" in user.refused("history")


def test_hold_frees_the_quota_and_resume_gives_the_old_place_back(team, user):
    team.queue()
    for job in "abc":
        team.submit(job)
    team.expect(a=RUNNING, b=WAITING, c=WAITING)
    assert user("hold", "a", "--timeout=1m") == "job.batch/a held\n"
    team.expect(a=WAITING, b=RUNNING)
    rows = table(user("pending"))
    assert [(row["NAME"], row["POSITION"]) for row in rows] == [("c", "1"), ("a", "-")]

    out, err = user.kubectl("usher", "resume", "typo", "a", status=1)
    assert out == "job.batch/a resumed\n"
    assert "typo" in err
    wait_for_value(lambda: column(user("pending")), ["a", "c"])


def test_readmit_waits_for_the_pods_to_end_and_the_flavor_is_chosen_afresh(team, user):
    good, poor = team.flavor("good"), team.flavor("poor")
    queue = team.queue(resourceGroups=[group({good: {"cpu": 0}, poor: {"cpu": 1}})])
    team.submit("job", pod_annotations=SLOW_TO_END)
    team.running_pods("job")
    groups = [group({good: {"cpu": 1}, poor: {"cpu": 1}})]
    team.api.patch(queue, {"spec": {"resourceGroups": groups}})
    _, err = user.kubectl("usher", "readmit", "job", "--timeout", "1s", status=1)
    assert "stays held" in err
    assert team.assignment("job")["flavors"] == {"cpu": poor}

    with user.start("usher", "readmit", "job") as process:
        assert process.stdout.readline() == "job.batch/job held\n"
        team.release("job")
        assert process.stdout.read() == "job.batch/job resumed\n"
    assert process.returncode == 0
    team.expect(job=RUNNING)
    assert team.assignment("job")["flavors"] == {"cpu": good}
    team.running_pods("job")
    team.delete("job")


def test_a_jobset_is_named_by_its_kind(plane, binary, training_team, tmp_path):
    team = training_team
    user = User(plane, binary, team, tmp_path)
    team.queue({"cpu": 0})
    team.submit_set("set", team.replicated("workers"))
    team.expect(set=WAITING)
    assert column(user("pending")) == ["jobset/set"]
    generation = team.workload("set")["metadata"]["generation"]
    assert user("readmit", "jobset/set").splitlines() == [
        "jobset.jobset.x-k8s.io/set held",
        "jobset.jobset.x-k8s.io/set resumed",
    ]
    # It held no quota, so it can be active again before any eviction is recorded.
    assert team.workload("set")["metadata"]["generation"] == generation + 2
    assert team.workload("set")["spec"]["active"]


def test_resume_does_not_undo_an_admins_deactivation(team, user):
    team.queue()
    team.submit("job")
    team.expect(job=RUNNING)
    team.set_active("job", False)
    team.expect(job=WAITING)
    user("hold", "job")
    team.settle()
    assert "only someone who may edit Workloads" in user.refused("resume", "job")
    team.expect_still(job=WAITING)


@pytest.mark.config(
    {"waitForPodsReady": {"timeout": "2s", "requeuingStrategy": {"backoffLimitCount": 0}}}
)
def test_resume_brings_back_jobs_that_reached_their_time_or_retry_limit(team, user):
    queue = team.queue({"cpu": 2})
    team.submit("slow", labels={TIME_LIMIT: "1"})
    team.submit("unready", pod_annotations=NEVER_READY)
    causes = {"slow": "MaximumExecutionTimeExceeded", "unready": "RequeuingLimitExceeded"}
    for job, cause in causes.items():
        team.expect_verdict(team.workload(job), "Evicted", "True", f"DeactivatedDueTo{cause}")
    team.set_quota(queue, {"cpu": 0})
    team.expect(slow=WAITING, unready=WAITING)
    assert f"kubectl usher resume slow -n {team.name}" in user("explain", "slow")

    assert user("resume", *causes) == "job.batch/slow resumed\njob.batch/unready resumed\n"
    for job in causes:
        team.expect_reason(job, "insufficient quota")
        assert verdict(team.workload(job), "Requeued") == ("True", "Reactivated")
        assert "usher/hold" not in team.job(job)["metadata"].get("annotations", {})
    team.set_quota(queue, {"cpu": 1})
    wait_for(lambda: evictions(team.workload("slow"))["Deactivated"] > 1, "another run")


@pytest.mark.offline
def test_usage_adds_up_and_no_cell_of_its_csv_is_a_formula(binary, stand_in):
    hours = [("cpu", 1), ("cpu", 2), (GPU, 4), ("amd.com/gpu", 8), ("memory", 2**31), ("pods", 5)]
    items = [{"namespace": '=A1,"x"', "resource": name, "hours": n} for name, n in hours]
    period = {"from": "2026-03-01", "to": "2026-03-02"}
    stand_in.answer = lambda _: {"enabled": True, "items": items, **period}
    _, out, _ = run(binary, "usage", "-o", "csv", "--kubeconfig", stand_in.kubeconfig)
    sums = {"gpuHours": "12.0000", "coreHours": "3.0000", "gibHours": "2.0000"}
    assert list(csv.DictReader(out.splitlines())) == [{"namespace": '\'=A1,"x"', **period, **sums}]


@pytest.mark.offline
def test_a_server_that_does_not_answer_is_an_error(binary, stand_in):
    stand_in.shutdown()  # Its port stays open.
    flags = ["--kubeconfig", stand_in.kubeconfig, "--request-timeout=200ms"]
    status, out, err = run(binary, "queues", *flags)
    assert (status, out) == (1, "")
    assert "no answer from the cluster" in err


def test_a_user_in_a_thousand_groups_sees_what_one_of_them_may(plane, team, new_team, user):
    other = new_team()
    other.queue()
    team.queue({"cpu": 0})
    team.submit("mine")
    team.expect(mine=WAITING)
    kubeconfig = plane.write_kubeconfig(f"{team.name}-member", many_groups_token(plane, team))
    member = [f"--kubeconfig={kubeconfig}", "-n", team.name]

    access = f"{API}/namespaces/{team.name}/views/access"
    seen = json.loads(user.kubectl("get", "--raw", access, *member)[0])
    assert seen["user"] == "member" and other.name not in seen["namespaces"]
    assert column(user("pending", "-A", *member)) == ["mine"]
    assert other.name in user.refused("pending", *member, "-n", other.name)
    assert "mine" in user("hold", "mine", *member)


def test_the_user_role_can_follow_the_manuals_steps_for_a_job_that_does_not_run(team, user):
    team.queue({"cpu": 1})
    team.submit("runs")
    team.expect(runs=RUNNING)
    for events in ("events", "events.events.k8s.io"):
        wait_for(lambda events=events: "job/runs" in user.kubectl("get", events)[0], events)
    # The Job controller's event, since a busy Usher sheds its own routine ones.
    wait_for(lambda: "SuccessfulCreate" in user.kubectl("describe", "job", "runs")[0], "the event")
    assert "Events:" in user.kubectl("describe", "workloads")[0]
    listed = user.kubectl("get", "workloads,localqueues", "-o=name")[0]
    assert all(name in listed for name in ("/job-runs-", "/main"))
    user.kubectl("annotate", "job", "runs", "usher/expected-runtime=2h")
    for beyond in (["get", "events", "-A"], ["get", "pods"]):
        assert "forbidden" in user.kubectl(*beyond, status=1)[1]
