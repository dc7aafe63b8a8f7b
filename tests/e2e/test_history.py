"""Fair usage over time, and its records in the cluster."""

import contextlib
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.cluster.api import ApiError, condition, is_true, object_path
from tests.cluster.kinds import (
    ClusterQueue,
    Cohort,
    ConfigMap,
    Event,
    Job,
    LocalQueue,
    Namespace,
    Policy,
    PolicyBinding,
    Workload,
)
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import wait_for, wait_for_value

from .history import History
from .sandboxes import LONG_LEASE, NO_LEASE, expect_log, writes
from .team import QUEUE, container, group

LABEL, SET_ASIDE = "usher/history", "usher/set-aside"
OPEN_DAY, OPEN_PERIOD = "usher-usage-day-open", "usher-usage-period-open"
QUICK = {"usageHistory": {"window": "20s"}}  # A record for each second.
WEIGHT, USAGE, WARNING = "usher/effective-weight", "usher/past-usage", "usher/usage-warning"


@pytest.fixture(autouse=True)
def no_records(sandbox):
    for label in (LABEL, SET_ASIDE):
        for name, each in stored(sandbox, label).items():
            if "finalizers" in each["metadata"]:
                edit(sandbox, name, metadata={"finalizers": None})
        sandbox.api.call("DELETE", f"{ConfigMap.path(NAMESPACE)}?labelSelector={label}")


def stored(sandbox, label=LABEL):
    found = sandbox.api.items(ConfigMap, NAMESPACE, labelSelector=label)
    return {each["metadata"]["name"]: each for each in found}


def edit(sandbox, name, **patch):
    return sandbox.api.patch(ConfigMap(name, NAMESPACE), patch)


def days(sandbox):
    """The day records that are in use, as their start, their end and their lines."""
    everything, by_start = stored(sandbox), {}
    for each in everything.values():
        parts = [each, *map(everything.get, each["data"].get("parts", "").split())]
        is_whole = all(part and "deletionTimestamp" not in part["metadata"] for part in parts)
        if is_whole and each["metadata"]["labels"] == {LABEL: "day"}:
            lines = "".join(part["data"]["record"] for part in parts).splitlines()
            if lines[0] == "usher-usage 1" and lines[1].startswith("day"):
                start, end = (int(word) / 1e6 for word in lines[1].split()[2:])
                by_start[start] = max((start, end, lines), by_start.get(start, ()))
    return by_start.values()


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


def past_day(sandbox, days_ago, state, lines=None):
    """The name that a closed record of that day has, and a text with 1,000 core-seconds."""
    start = (int(time.time()) // 86400 - days_ago) * 86400
    name = time.strftime("usher-usage-day-%Y%m%d-%H%M%S", time.gmtime(start))
    lines = lines or f"L {sandbox.name} old in old h0=1\n"
    span = f"{start * 10**6} {(start + 1000) * 10**6}"
    return name, sealed(f"usher-usage 1\nday {state} {span}\nP any cpu\n{lines}")


@contextlib.contextmanager
def protected(sandbox, *names):
    """An admission policy refuses to edit or delete the ConfigMaps with these names."""

    def is_refused():
        try:
            path = object_path(ConfigMap(names[0], NAMESPACE))
            sandbox.api.call("DELETE", f"{path}?dryRun=All")
        except ApiError as error:
            return sandbox.name in str(error)
        return False

    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    rule |= {"operations": ["UPDATE", "DELETE"], "resourceNames": names}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]}
    sandbox.api.create(Policy(sandbox.name, spec=spec))
    spec = {"policyName": sandbox.name, "validationActions": ["Deny"]}
    binding = sandbox.api.create(PolicyBinding(sandbox.name, spec=spec))
    try:
        wait_for(is_refused, "the policy")
        yield
    finally:
        sandbox.api.delete(binding)
        wait_for(lambda: not is_refused(), "the policy to end")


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
        OPEN_DAY: ("damaged", text.replace("a=1", "a=2")),
        OPEN_PERIOD: ("newer-version", "usher-usage 2\nof things to come\n"),
    }
    for name, (_, record) in bad.items():
        store(sandbox, name, name.split("-")[2], record=record)
    daemon = sandbox.start(settings=NO_LEASE | QUICK)
    sandbox.expect_service()

    def state():
        found = stored(sandbox, SET_ASIDE)
        return {
            name: (each["metadata"]["labels"][SET_ASIDE], each["data"]["record"])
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
    rest = "usher-usage-part-0123456789abcdef-1"
    store(sandbox, rest, "part", record=text[600_000:])
    store(sandbox, OPEN_DAY, "day", record=text[:600_000], parts=rest)
    daemon = sandbox.start(settings=NO_LEASE | {"usageHistory": {"window": "1m"}})
    wait_for(lambda: rest not in stored(sandbox, f"{LABEL}=part"), "the old part to go")
    assert daemon.terminate() == 0

    kept = {
        line.split()[2] for *_, lines in days(sandbox) for line in lines if line[:6] == "L old "
    }
    assert kept == names
    assert all(len(each["data"]["record"]) < 2**20 for each in stored(sandbox).values())


def test_a_closed_record_whose_part_is_replaced_is_stored_again(sandbox):
    lines = "".join(f"L {sandbox.name} gone-{i}-{'x' * 200} in old h0=1\n" for i in range(5000))
    name, text = past_day(sandbox, 3, "closed", lines)
    rest = "usher-usage-part-0123456789abcdef-1"
    store(sandbox, name, "day", record=text[:600_000], parts=rest)
    store(sandbox, rest, "day", record=text[600_000:])
    sandbox.start(settings=NO_LEASE | QUICK)
    wait_for_value(lambda: list(stored(sandbox, f"{LABEL}=part")), [rest])

    sandbox.api.delete(ConfigMap(rest, NAMESPACE))
    sandbox.api.create(ConfigMap(rest, NAMESPACE, data={"mine": "1"}))
    wait_for(lambda: name not in stored(sandbox), "the record that lacks its part to go")
    assert sum(recorded(sandbox)[1].values()) == 5000 * 1000
    wait_for_value(lambda: list(stored(sandbox, SET_ASIDE)), [rest])


def test_records_are_known_by_name_and_stay_clear_of_other_config_maps(sandbox):
    taken, unlabelled = past_day(sandbox, 3, "open")
    numbered, relabelled = past_day(sandbox, 5, "closed")
    strangers = {name: {"mine": "1"} for name in (OPEN_DAY, OPEN_PERIOD, taken)}
    copy = ConfigMap(
        f"{OPEN_DAY}-copy", NAMESPACE, data={"record": past_day(sandbox, 9, "closed")[1]}
    )
    copy = sandbox.api.create(copy)
    for name, data in (strangers | {f"{OPEN_DAY}-2": {"record": unlabelled}}).items():
        sandbox.api.create(ConfigMap(name, NAMESPACE, data=data))
    store(sandbox, f"{numbered}-2", "part", record=relabelled)
    sandbox.start(settings=NO_LEASE | QUICK)
    sandbox.expect_service()

    record_past(sandbox, time.time())
    in_use = {f"{each}-2" for each in (numbered, taken, OPEN_DAY)}
    wait_for(lambda: in_use <= set(stored(sandbox, f"{LABEL}=day")), "the records' labels")
    assert recorded(sandbox)[1]["old"] == pytest.approx(2000, abs=0.01)
    wait_for_value(lambda: {k: v["data"] for k, v in stored(sandbox, SET_ASIDE).items()}, strangers)
    assert not strangers.keys() & stored(sandbox).keys()
    assert sandbox.api.get(copy) == copy
    sandbox.api.delete(copy)


def test_no_edit_of_a_record_stops_the_store_or_loses_usage(sandbox):
    closed, text = past_day(sandbox, 3, "closed")
    store(sandbox, closed, "day", record=text)
    # The period must stay open, so that there is a record to swap.
    settings = NO_LEASE | {"usageHistory": {"window": "1000h", "interval": "1s"}}
    daemon = sandbox.start(settings=settings)
    sandbox.expect_service()
    first, before = record_past(sandbox, time.time())

    def swap():
        day, period = (stored(sandbox)[name]["data"] for name in (OPEN_DAY, OPEN_PERIOD))
        edit(sandbox, OPEN_DAY, data=period)
        edit(sandbox, OPEN_PERIOD, data=day)

    def delete(**metadata):
        for name in (OPEN_DAY, closed):
            sandbox.api.delete(edit(sandbox, name, metadata=metadata))

    def unlabel():
        for name in (OPEN_DAY, closed):
            edit(sandbox, name, metadata={"labels": None})

    def expect_whole():
        moment = time.time()

        def is_whole():
            last, after = recorded(sandbox)
            wanted = {"old": 1000, "main": before["main"] + last - first}
            return last > moment and after == pytest.approx(wanted, abs=0.01)

        wait_for(is_whole, "a newer record, and all usage so far")

    for change in (unlabel, delete, lambda: edit(sandbox, OPEN_DAY, immutable=True), swap):
        change()
        expect_whole()
        wait_for_value(
            lambda: {name for name in stored(sandbox) if "open" in name}, {OPEN_DAY, OPEN_PERIOD}
        )
    delete(finalizers=["example.com/kept"])
    expect_whole()

    daemon.kill()
    for name in stored(sandbox):
        edit(sandbox, name, metadata={"labels": None})
    sandbox.start(settings=settings)
    expect_whole()
    for name in (OPEN_DAY, closed):
        edit(sandbox, name, metadata={"finalizers": None})


@pytest.mark.since("1.30")
def test_config_maps_that_a_policy_protects_delay_no_other(sandbox):
    expired = dict(past_day(sandbox, days_ago, "closed") for days_ago in (502, 501))
    for name, text in (expired | {OPEN_DAY: past_day(sandbox, 3, "open")[1]}).items():
        store(sandbox, name, "day", record=text)
    damaged, (kept, other) = "usher-usage-day-20000101-000000", expired
    store(sandbox, damaged, "day", record="edited")
    with protected(sandbox, damaged, kept, OPEN_DAY):
        daemon = sandbox.start(settings=NO_LEASE | QUICK)
        sandbox.expect_service()
        record_past(sandbox, time.time())
        wait_for(lambda: other not in stored(sandbox), "the other expired record to go")
        expect_log(daemon, "cannot be labelled")
        expect_log(daemon, "cannot be deleted")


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


def test_without_history_no_record_is_written_and_old_figures_go(sandbox, proxy):
    queue = sandbox.api.patch(
        ClusterQueue(sandbox.name), {"metadata": {"annotations": {WEIGHT: "0.5"}}}
    )
    sandbox.start(proxy.cluster)
    sandbox.expect_service()
    wait_for_value(lambda: notes(sandbox, queue), {})
    assert writes(proxy)
    assert not stored(sandbox)


def test_without_its_namespace_history_waits_in_memory(sandbox):
    settings = NO_LEASE | QUICK | {"namespace": "not-yet"}
    daemon = sandbox.spawn({"KUBECONFIG": str(sandbox.plane.kubeconfig)}, settings)
    sandbox.expect_service()
    expect_log(daemon, "usage history cannot be stored")
    sandbox.api.create(Namespace("not-yet"))
    wait_for(lambda: sandbox.api.items(ConfigMap, "not-yet", labelSelector=LABEL), "a record")
