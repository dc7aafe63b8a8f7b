"""Fair usage over time, and its records in the cluster."""

import contextlib
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.cluster.api import Kind, condition, is_true, object_path
from tests.cluster.kinds import ClusterQueue, Cohort, Event, Job, LocalQueue, Namespace, Workload
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import wait_for, wait_for_value

from .history import History
from .sandboxes import LONG_LEASE, NO_LEASE, expect_log, writes
from .team import QUEUE, container, group

ConfigMap = Kind("v1", "ConfigMap")
LABEL = "usher/history"
QUICK = {"usageHistory": {"window": "20s"}}  # A record for each second.
WEIGHT, USAGE, WARNING = "usher/effective-weight", "usher/past-usage", "usher/usage-warning"


@pytest.fixture(autouse=True)
def no_records(sandbox):
    sandbox.api.call("DELETE", f"{ConfigMap.path(NAMESPACE)}?labelSelector={LABEL}")


def stored(sandbox, label=LABEL):
    found = sandbox.api.items(ConfigMap, NAMESPACE, labelSelector=label)
    return {each["metadata"]["name"]: each for each in found}


def days(sandbox):
    """The day records that are in use, as their start, their end and their lines."""
    everything = stored(sandbox)
    for each in everything.values():
        if each["metadata"]["labels"] == {LABEL: "day"}:
            parts = [everything[name] for name in each["data"].get("parts", "").split()]
            lines = "".join(part["data"]["record"] for part in [each, *parts]).splitlines()
            start, end = (int(word) / 1e6 for word in lines[1].split()[2:])
            yield start, end, lines


def recorded(sandbox):
    """The time that the day records reach, and the core-seconds of the sandbox's LocalQueues."""
    reach, totals = 0, Counter()
    for start, end, lines in days(sandbox):
        reach = max(reach, end)
        for line in lines:
            if line.startswith(f"L {sandbox.name} "):
                totals[line.split()[2]] += float(line.rpartition("=")[2]) * (end - start)
    return reach, totals


def record_past(sandbox, moment):
    return wait_for(lambda: (now := recorded(sandbox))[0] > moment and now, "a newer record")


def sealed(text):
    checksum = 0xCBF29CE484222325
    for byte in text.encode():
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    return f"{text}sum {checksum:016x}\n"


def store(sandbox, name, label, **data):
    sandbox.api.create(ConfigMap(name, NAMESPACE, metadata={"labels": {LABEL: label}}, data=data))


def notes(sandbox, obj):
    return sandbox.api.get(obj)["metadata"].get("annotations", {})


def workload_of(sandbox, job):
    by_job = {
        each["metadata"]["ownerReferences"][0]["uid"]: each
        for each in sandbox.api.items(Workload, sandbox.name)
    }
    return by_job[job["metadata"]["uid"]]


def start_of(sandbox, job):
    sandbox.expect_running(job)
    since = condition(workload_of(sandbox, job), "QuotaReserved")["lastTransitionTime"]
    return datetime.fromisoformat(since).timestamp()


def end(sandbox, job):
    """Does the Job controller's part, and returns the time that it gives for the end."""
    moment = datetime.now(UTC).replace(microsecond=0)
    now = moment.strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": now}
        for kind in ("SuccessCriteriaMet", "Complete")
    ]
    status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
    sandbox.api.call("PUT", object_path(job, "status"), sandbox.api.get(job) | {"status": status})
    return moment.timestamp()


def pause_until(moment):
    """For time that must pass because it is what is being accounted."""
    time.sleep(max(moment - time.time(), 0))


def team_queue(sandbox, team, cohort, quota):
    spec = {
        "cohortName": cohort,
        "namespaceSelector": {},
        "preemption": {"reclaimWithinCohort": "Any"},
        "resourceGroups": [group({"any": {"cpu": quota}})],
    }
    queue = sandbox.api.create(ClusterQueue(f"{sandbox.name}-{team}", spec=spec))
    spec = {"clusterQueue": queue["metadata"]["name"]}
    sandbox.api.create(LocalQueue(team, sandbox.name, spec=spec))
    return queue


def submit(sandbox, team, name, cpu=1):
    pod = {"restartPolicy": "Never", "containers": [container({"cpu": cpu})]}
    spec = {"suspend": True, "template": {"spec": pod}}
    metadata = {"labels": {QUEUE: team}}
    return sandbox.api.create(Job(f"{team}-{name}", sandbox.name, metadata=metadata, spec=spec))


def by_team(jobs):
    """How many of each team's Jobs run."""
    return Counter(job["metadata"]["labels"][QUEUE] for job in jobs if not job["spec"]["suspend"])


def test_who_used_all_of_the_last_minute_gets_a_tenth_though_usher_was_killed(sandbox):
    settings = NO_LEASE | {"usageHistory": {"window": "1m"}}
    quota = {"resourceGroups": [group({"any": {"cpu": 20}})]}
    sandbox.api.create(Cohort(sandbox.name, spec=quota))
    queues = {team: team_queue(sandbox, team, sandbox.name, 0) for team in "abcd"}
    daemon = sandbox.start(settings=settings)
    first = submit(sandbox, "a", "first", 20)
    began = start_of(sandbox, first)
    for i in range(20):
        submit(sandbox, "a", i)

    # Only the records will know of the first half.
    pause_until(began + 28)
    workload = workload_of(sandbox, first)
    ended = end(sandbox, first)
    wait_for(lambda: is_true(sandbox.api.get(workload), "Finished"), "the first job to finish")
    sandbox.api.delete(first, propagationPolicy="Background")
    sandbox.api.delete(workload)
    record_past(sandbox, ended + 2)
    wait_for_value(lambda: by_team(sandbox.api.items(Job, sandbox.name)), {"a": 20})
    daemon.kill()

    for team in "bcd":
        for i in range(8):
            submit(sandbox, team, i)
    pause_until(began + 58)
    # The shares move on as the window does, so they are read from a record.
    with (
        contextlib.closing(History(sandbox.api, Job, sandbox.name)) as jobs,
        contextlib.closing(History(sandbox.api, ClusterQueue)) as statuses,
        sandbox.acknowledging(),
    ):
        sandbox.start(settings=settings)
        tenth = {"a": 2, "b": 6, "c": 6, "d": 6}
        wait_for(lambda: tenth in map(by_team, jobs.states()), f"the shares {tenth}")

        def is_discounted(queue):
            figures = queue["metadata"].get("annotations", {})
            is_a = queue["metadata"]["uid"] == queues["a"]["metadata"]["uid"]
            return is_a and float(figures[WEIGHT]) < 0.45 and float(figures[USAGE]) > 0.6

        statuses.first(is_discounted, "a third of the weight")
    assert WARNING not in notes(sandbox, queues["a"])

    wait_for(lambda: len(stored(sandbox, f"{LABEL}=period")) <= 22, "old periods to be deleted")
    for name, each in stored(sandbox).items():
        assert each["immutable"] == (not name.endswith("-open")), name


def test_every_second_is_charged_once_across_failover_and_downtime(sandbox):
    settings = QUICK | {"leaderElection": LONG_LEASE}
    leader = sandbox.start(settings=settings)
    team_queue(sandbox, "short", sandbox.name, 1)
    short = submit(sandbox, "short", "job")
    sandbox.expect_running(short, sandbox.submit())
    standby = sandbox.start(settings=settings)
    first, before = record_past(sandbox, time.time() + 1)
    assert leader.terminate() == 0
    record_past(sandbox, time.time() + 1)
    standby.kill()

    pause_until(time.time() + 2)
    ended = end(sandbox, short)
    pause_until(ended + 3)
    restarted = time.time()
    sandbox.start(settings=settings)
    wait_for(lambda: is_true(workload_of(sandbox, short), "Finished"), "the job to finish")
    noticed = time.time()
    last, after = record_past(sandbox, noticed)
    assert after["main"] - before["main"] == pytest.approx(last - first, abs=0.01)
    # It holds its quota again from the restart until its Workload is marked.
    excess = after["short"] - before["short"] - (ended - first)
    assert -0.01 < excess < noticed - restarted


def test_unusable_records_are_reported_and_left_as_they_are(sandbox):
    now = int(time.time() * 1e6)
    text = sealed(f"usher-usage 1\nday open {now - 2000} {now - 1000}\nL {sandbox.name} main a=1\n")
    bad = {
        "usher-usage-day-open": ("damaged", text.replace("a=1", "a=2")),
        "usher-usage-period-open": ("newer-version", "usher-usage 2\nof things to come\n"),
    }
    for name, (_, record) in bad.items():
        store(sandbox, name, name.split("-")[2], record=record)
    daemon = sandbox.start(settings=NO_LEASE | QUICK)
    sandbox.expect_service()

    def state():
        found = stored(sandbox, "usher/set-aside")
        return {
            name: (each["metadata"]["labels"]["usher/set-aside"], each["data"]["record"])
            for name, each in found.items()
        }

    wait_for_value(state, bad)
    record_past(sandbox, time.time())
    assert state() == bad
    expect_log(daemon, "its checksum does not match")
    selector = "reason=HistorySetAside"
    wait_for_value(lambda: len(sandbox.api.items(Event, NAMESPACE, fieldSelector=selector)), 2)


def test_a_record_of_over_a_mebibyte_is_kept_in_parts(sandbox):
    now = int(time.time() * 1e6)
    names = {f"gone-{i}-{'x' * 200}" for i in range(5000)}
    lines = "".join(f"L old {name} in old h0=1\n" for name in names)
    text = sealed(f"usher-usage 1\nday open {now - 2000} {now - 1000}\nP any cpu\n{lines}")
    store(sandbox, "z-rest", "part", record=text[600_000:])
    store(sandbox, "usher-usage-day-open", "day", record=text[:600_000], parts="z-rest")
    daemon = sandbox.start(settings=NO_LEASE | {"usageHistory": {"window": "1m"}})
    wait_for(lambda: "z-rest" not in stored(sandbox, f"{LABEL}=part"), "the old part to go")
    assert daemon.terminate() == 0

    kept = {
        line.split()[2] for *_, lines in days(sandbox) for line in lines if line[:6] == "L old "
    }
    assert kept == names
    assert all(len(each["data"]["record"]) < 2**20 for each in stored(sandbox).values())


def test_queues_that_own_all_the_quota_are_warned_until_the_cohort_has_some(sandbox):
    queue = team_queue(sandbox, "a", sandbox.name, 5)
    daemon = sandbox.start(settings=NO_LEASE | QUICK)
    warning = wait_for(lambda: notes(sandbox, queue).get(WARNING), "the warning")
    assert f"Cohort {sandbox.name}" in warning
    expect_log(daemon, "no quota to share out")
    cohort = Cohort(sandbox.name, spec={"resourceGroups": [group({"any": {"cpu": 5}})]})
    sandbox.api.create(cohort)
    for obj in (queue, cohort, LocalQueue("a", sandbox.name)):
        wait_for_value(lambda obj=obj: notes(sandbox, obj), {WEIGHT: "1", USAGE: "0"})
    columns = f"custom-columns=USED:.metadata.annotations.{USAGE},W:.metadata.annotations.{WEIGHT}"
    table = sandbox.plane.kubectl("get", "clusterqueue", queue["metadata"]["name"], "-o", columns)
    assert table.stdout.split() == ["USED", "W", "0", "1"]


def test_without_history_no_record_is_read_or_written_and_old_figures_go(sandbox, proxy):
    queue = sandbox.api.patch(
        ClusterQueue(sandbox.name), {"metadata": {"annotations": {WEIGHT: "0.5"}}}
    )
    sandbox.start(proxy.cluster)
    sandbox.expect_service()
    wait_for_value(lambda: notes(sandbox, queue), {})
    assert writes(proxy)
    assert not [each for each in proxy.requests if "usher%2Fhistory" in each.path]
    assert not stored(sandbox)


def test_without_its_namespace_history_waits_in_memory(sandbox):
    settings = NO_LEASE | QUICK | {"namespace": "not-yet"}
    daemon = sandbox.spawn({"KUBECONFIG": str(sandbox.plane.kubeconfig)}, settings)
    sandbox.expect_service()
    expect_log(daemon, "usage history cannot be stored")
    sandbox.api.create(Namespace("not-yet"))
    wait_for(lambda: sandbox.api.items(ConfigMap, "not-yet", labelSelector=LABEL), "a record")
