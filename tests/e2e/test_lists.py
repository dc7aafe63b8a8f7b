"""The plugin's lists: `jobs`, kubectl's flags, names that do not exist, and completion."""

import contextlib
import json
import re
import signal
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.cluster.api import ApiError
from tests.cluster.kinds import LocalQueue, StatefulSet
from tests.cluster.wait import wait_for, wait_for_value

from .plugin import User, column, table
from .serving import ServingTeam
from .team import GPU, RUNNING, TIME_LIMIT, WAITING
from .test_offline_check import run
from .test_plugin import name_of
from .training import NOBODY
from .views import bind

pytestmark = pytest.mark.together


def seconds(duration):
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    assert re.fullmatch(r"(\d+[dhms])+", duration)
    return sum(int(n) * units[unit] for n, unit in re.findall(r"(\d+)(\w)", duration))


def names(user, *args):
    return [line.split("/")[1] for line in user(*args, "-o", "name").splitlines()]


@contextlib.contextmanager
def watching(process):
    """Gives the lines of standard output and of standard error, in lists that grow."""
    out, err = [], []

    def read(stream, lines):
        for line in stream:
            lines.append(line.rstrip("\n"))

    pairs = ((process.stdout, out), (process.stderr, err))
    readers = [threading.Thread(target=read, args=pair) for pair in pairs]
    with process:
        for reader in readers:
            reader.start()
        try:
            yield out, err
        finally:
            process.send_signal(signal.SIGINT)
            for reader in readers:
                reader.join()
    assert process.returncode == 0, err


def test_jobs_shows_what_runs_and_what_waits_with_size_and_times(team, user):
    team.queue({"cpu": 3, GPU: 4})
    team.submit("runs", pods=2, labels={TIME_LIMIT: "7200"})
    team.running_pods("runs")
    team.submit("stuck", {"cpu": 1, GPU: 2}, pod={"nodeSelector": {"pool": "none"}})
    team.expect(stuck=RUNNING)
    team.submit("waits", {"cpu": "500m"}, labels={TIME_LIMIT: "600"})
    team.submit("held", annotations={"usher/hold": "true"})
    team.expect(waits=WAITING, held=WAITING)

    expected = [
        ("runs", "Running", "2", "cpu=2"),
        ("stuck", "Starting", "1", f"{GPU}=2"),
        ("waits", "Pending", "1", "cpu=0.5"),
        ("held", "Inactive", "1", "cpu=1"),
    ]
    wait_for_value(
        lambda: [(r["NAME"], r["STATE"], r["PODS"], r["SIZE"]) for r in table(user("jobs"))],
        expected,
    )
    runs, stuck, waits, _ = table(user("jobs"))
    assert 7200 - 61 <= seconds(runs["TIME-RUN"]) + seconds(runs["TIME-LEFT"]) <= 7201
    assert stuck["TIME-LEFT"] == "unknown"
    assert stuck["REASON"]
    assert (waits["TIME-RUN"], waits["TIME-LEFT"]) == ("-", "10m")
    assert "insufficient unused quota" in waits["REASON"]
    assert column(user("jobs", "-o", "wide"), "POSITION") == ["-", "-", "1", "-"]
    for form, load in (("json", json.loads), ("yaml", yaml.safe_load)):
        view = load(user("jobs", "-o", form))
        assert [(row["job"]["name"], row["state"]) for row in view["items"]] == [
            each[:2] for each in expected
        ]


def test_lists_select_sort_and_name_as_kubectl_does(team, user):
    queue = team.queue({"cpu": 1})
    team.submit("j1", labels={"env": "test"}, managedBy=NOBODY)
    team.expect(j1=RUNNING)
    team.submit("j10", {"cpu": 3}, priority=7, labels={"env": "prod"}, managedBy=NOBODY)
    team.submit("j9", {"cpu": 20}, priority=5, labels={"env": "test", "a": "b"}, managedBy=NOBODY)
    team.submit("j2", {"cpu": 2}, priority=6, managedBy=NOBODY)
    team.expect(j10=WAITING, j9=WAITING, j2=WAITING)

    for selector in ("env=test", "env!=test", "env in (test,prod),!a", "a", "env=none"):
        flags = ("-l", selector, "--sort-by=.metadata.name", "-o", "name")
        assert user("jobs", *flags) == user.kubectl("get", "jobs", *flags)[0]
    assert column(user("pending", "-lenv=test"), "POSITION") == ["3"]
    assert "is not valid" in user.refused("pending", "-l", "env in test", status=2)

    assert names(user, "pending") == ["j10", "j2", "j9"]
    assert names(user, "pending", "--sort-by", "{.priority}") == ["j9", "j2", "j10"]
    assert names(user, "jobs", "--sort-by=size") == ["j1", "j2", "j10", "j9"]
    assert names(user, "pending", "--sort-by=.requests.cpu", "--limit=1") == ["j2"]
    assert "did you mean .priority?" in user.refused("jobs", "--sort-by=.priorty", status=2)
    assert "did you mean cpu?" in user.refused("jobs", "--sort-by=.requests.cpus", status=2)

    team.api.patch(LocalQueue("main", team.name), {"metadata": {"labels": {"env": "test"}}})
    branch = ("queues", "--clusterqueue", name_of(queue), "-o", "name")
    both = [f"clusterqueue.kueue.x-k8s.io/{name_of(queue)}", "localqueue.kueue.x-k8s.io/main"]
    assert user(*branch).splitlines() == both
    assert user(*branch, "--sort-by=.metadata.name").splitlines() == both[::-1]
    out, err = user.kubectl("usher", *branch, "-l", "env=test")
    assert out.splitlines() == both[1:]
    assert "leaves out the clusterqueues.kueue.x-k8s.io that you cannot list" in err


def test_a_selector_finds_pods_groups_and_serving_kinds(plane, binary, new_team, tmp_path):
    team = new_team(ServingTeam)
    user = User(plane, binary, team, tmp_path)
    user.env["KUBECONFIG"] = str(plane.kubeconfig)
    team.queue({"cpu": 0})
    for env in ("a", "b"):
        team.launch(f"pod-{env}", labels={"env": env})
        team.launch_group(f"group-{env}", f"one-{env}", f"two-{env}", labels={"env": env})
        team.serve(StatefulSet, f"set-{env}", 1, labels={"env": env})
    team.expect_workloads(waiting=6)
    assert sorted(user("jobs", "-n", team.name, "-l", "env=a", "-o", "name").splitlines()) == [
        "pod/pod-a",
        "statefulset.apps/set-a",
        "workload.kueue.x-k8s.io/group-a",
    ]


def test_a_watch_prints_each_change_once_and_how_a_job_left(team, user):
    team.queue()
    team.submit("first", labels={"w": "1"})
    team.running_pods("first")
    team.submit("second", managedBy=NOBODY)
    team.submit("third", {"cpu": 9}, managedBy=NOBODY)
    team.edit("second", metadata={"finalizers": ["example.com/keep"]})
    team.expect(second=WAITING, third=WAITING)
    with (
        watching(user.start("usher", "jobs", "-w")) as (lines, _),
        watching(user.start("usher", "jobs", "-wl", "w", "-o", "name")) as (selected, _),
    ):

        def states(job):
            return [line.split()[2] for line in lines if line.startswith(job)]

        wait_for_value(lambda: states("second"), ["Pending"])
        wait_for_value(lambda: set(selected), {"job.batch/first"})
        team.edit("third", metadata={"labels": {"w": "1"}})
        wait_for_value(lambda: set(selected), {"job.batch/first", "job.batch/third"})
        team.delete("second")
        wait_for_value(lambda: states("second"), ["Pending", "Deleted"])
        team.edit("second", metadata={"finalizers": None})
        team.finish("first")
        wait_for_value(lambda: states("first")[-1], "Finished")
    assert (len(states("NAME")), states("third")) == (1, ["Pending"])


def test_hold_and_resume_take_a_selector(team, user):
    team.queue()
    team.submit("a", labels={"sweep": "1"})
    team.expect(a=RUNNING)
    team.submit("b", priority=1, labels={"sweep": "1"}, managedBy=NOBODY)
    team.submit("c", labels={"sweep": "2"}, managedBy=NOBODY)
    team.expect(b=WAITING, c=WAITING)

    assert user("hold", "-l", "sweep=1") == "job.batch/b held\njob.batch/a held\n"
    team.expect(a=WAITING, b=WAITING, c=RUNNING)
    assert user("resume", "-l", "sweep=1").splitlines() == [
        "job.batch/a resumed",
        "job.batch/b resumed",
    ]
    wait_for_value(lambda: column(user("pending"), "POSITION"), ["1", "2"])

    assert user("resume", "-l", "sweep=2") == "job.batch/c unchanged\n"

    assert "No job" in user.kubectl("usher", "hold", "-l", "sweep=3")[1]
    for misuse in (["-l", ""], ["-l", "sweep", "c"], ["-l", "a b"], []):
        user.refused("hold", *misuse, status=2)
    assert "usher/hold" not in team.job("c")["metadata"].get("annotations", {})


def test_a_name_that_does_not_exist_is_an_error_with_the_nearest_that_may_be_seen(
    plane, binary, team, new_team, user, tmp_path
):
    queue = team.queue({"cpu": 0})
    stranger = new_team()
    stranger.local_queue(queue, "secret")
    stranger.submit("secret", queue="secret", managedBy=NOBODY)
    team.submit("train", managedBy=NOBODY)
    team.submit("lost", queue="gone", managedBy=NOBODY)
    team.expect(train=WAITING, lost=WAITING)
    stranger.expect(secret=WAITING)

    assert user.refused("pending", "--localqueue", "mian") == (
        f'error: LocalQueue "mian" not found in namespace {team.name}; did you mean main?\n'
    )
    for command in ("jobs", "queues"):
        assert f"mean {name_of(queue)}?" in user.refused(
            command, "--clusterqueue", name_of(queue)[1:]
        )
    for command in ("explain", "hold", "resume"):
        assert "did you mean train?" in user.refused(command, "job/trian")
    assert f"did you mean {team.name}?" in user.refused("jobs", "-n", team.name[1:])
    assert names(user, "pending", "--localqueue", "gone") == ["lost"]

    # The answer is the same whether or not another team has the name.
    for args in (["jobs", "--localqueue"], ["jobs", "-A", "--localqueue"], ["explain"]):
        near, exact = user.refused(*args, "secre"), user.refused(*args, "secret")
        assert near == exact.replace('"secret"', '"secre"')
    assert f"mean {stranger.name}?" not in user.refused("jobs", "-n", stranger.name[1:])

    files = ["--queues", tmp_path / "queues", "--trace", tmp_path / "trace"]
    for command in (["jobs"], ["queues"], ["usage"], ["handback"], ["export", *files]):
        flags = ["--kubeconfig", plane.kubeconfig, "-n", stranger.name[1:]]
        status, out, err = run(binary, *command, *flags)
        assert (status, out) == (1, "")
        assert f"not found; did you mean {stranger.name}?" in err


def test_the_shell_is_offered_commands_flags_and_names(binary, team, new_team, user):
    queue = team.queue()
    friend, stranger = new_team(), new_team()
    friend.local_queue(queue, "ours")
    stranger.local_queue(queue, "secret")
    bind(friend, team.name)
    team.submit("train-1", managedBy=NOBODY)
    team.submit("train-2", managedBy=NOBODY)
    team.expect(**{"train-1": RUNNING, "train-2": WAITING})
    assert user.completions("re") == ["resume", "readmit"]
    assert user.completions("pending", "--all") == ["--all-namespaces"]
    assert user.completions("usage", "-o", "") == ["wide", "csv", "json", "yaml"]
    assert user.completions("pending", "--context", "los") == ["lost"]
    assert set(user.completions("queues", "-n", "")) == {team.name, friend.name}
    assert user.completions("jobs", "--clusterqueue", f"{team.name}-") == [name_of(queue)]
    assert user.completions("jobs", "--localqueue=") == ["main"]
    assert sorted(user.completions("jobs", "-A", "--localqueue", "")) == ["main", "ours"]
    assert user.completions("explain", "tr") == ["train-1", "train-2"]
    assert user.completions("explain", "job/") == ["job/train-1", "job/train-2"]
    assert user.completions("hold", "train-1", "") == ["train-2"]
    assert user.completions("hold", "--context=lost", "") == []

    script = """source <("$0" completion bash); COMP_LINE=$1 COMP_POINT=${#1}
                _usher "$0"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, binary, "usher jobs --localqueue=m"]
    assert subprocess.check_output(command, env=user.env, text=True) == "main\n"


def job_row(name, **fields):
    job = {"apiVersion": "batch/v1", "kind": "Job", "name": name}
    return {"namespace": "default", "name": name, "job": job, "state": "Pending", **fields}


@pytest.mark.offline
def test_a_long_list_that_keeps_changing_has_each_job_once(binary, stand_in):
    line = [job_row(f"j{i}") for i in range(50_000)]
    expected = [f"job.batch/{row['name']}" for row in line]

    def answer(path):
        query = parse_qs(urlsplit(path).query)
        offset, limit = int(query["offset"][0]), int(query["limit"][0])
        view = {"total": len(line), "items": line[offset : offset + limit]}
        del line[0]  # It starts, and the others move up.
        return view

    stand_in.answer = answer
    command = (binary, "pending", "--kubeconfig", stand_in.kubeconfig, "-o", "name")
    assert run(*command)[1].splitlines() == expected
    _, out, err = run(*command, "--limit=1001")
    assert out.splitlines() == expected[1:1002]
    assert err == "These are the first 1001 of 49999; 48998 more are not shown.\n"


@pytest.mark.offline
def test_a_watch_says_when_it_is_out_of_date_and_goes_on(binary, stand_in):
    answers = [[job_row("a")], ApiError("GET", "", 503, "down"), [job_row("a"), job_row("b")]]

    def answer(_):
        items = answers.pop(0) if answers[1:] else answers[0]
        if isinstance(items, ApiError):
            raise items
        return {"total": len(items), "items": items}

    stand_in.answer = answer
    command = [binary, "pending", "-Awo=name", "--kubeconfig", stand_in.kubeconfig]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with watching(subprocess.Popen(command, **pipes)) as (out, err):
        wait_for(lambda: "The list is up to date again." in err, "the watch to recover")
    assert out == ["job.batch/a", "job.batch/b"]
    assert "may be out of date" in err[0]


@pytest.mark.offline
def test_the_shell_is_told_to_complete_a_file_name(binary):
    for command in ("explain", "diff", "check"):
        assert run(binary, "__complete", command, "-f", "")[1] == ":0\n"


@pytest.mark.offline
def test_rounding_makes_nothing_full_empty_or_equal(binary, stand_in):
    gib = 2**30
    pairs = [("cpu", 99.6, 100), ("cpu", 0.4, 100), ("cpu", 100.4, 100)]
    pairs += [("memory", 100 * gib - 2**20, 100 * gib), ("memory", gib, gib), ("cpu", 0, 1)]
    resources = [{"resource": name, "used": used, "nominal": n} for name, used, n in pairs]
    stand_in.answer = lambda _: {"clusterQueues": [{"name": "q", "resources": resources}]}
    _, out, _ = run(binary, "queues", "--kubeconfig", stand_in.kubeconfig)
    assert [(row["USED"], row["QUOTA"], row["USE"]) for row in table(out)] == [
        ("99.6", "100", "█████████░ >99%"),
        ("0.4", "100", "█░░░░░░░░░  <1%"),
        ("100.4", "100", "██████████ >100%"),
        ("99.999Gi", "100Gi", "█████████░ >99%"),
        ("1Gi", "1Gi", "██████████ 100%"),
        ("0", "1", "░░░░░░░░░░   0%"),
    ]

    need = {"resource": "memory", "requested": 100 * gib, "available": 100 * gib - 2**20}
    stand_in.answer = lambda _: {"workload": job_row("j"), "needs": [need]}
    _, out, _ = run(binary, "explain", "j", "--kubeconfig", stand_in.kubeconfig)
    assert re.search(r"memory +100Gi +99.999Gi", out)

    usage = [{"namespace": "a", "resource": "cpu", "hours": 0.01}]
    stand_in.answer = lambda _: {"enabled": True, "items": usage}
    _, out, _ = run(binary, "usage", "--no-headers", "--kubeconfig", stand_in.kubeconfig)
    assert out.split() == ["a", "0.0", "<0.1"]
