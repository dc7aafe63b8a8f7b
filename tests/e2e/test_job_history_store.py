"""The job history that the API server holds: through restarts, trims, damage and an upgrade."""

import time

import pytest

from tests.cluster.job_log import lines_of, packed
from tests.cluster.kinds import ConfigMap
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import wait_for, wait_for_value

from .recorded import expect_stored, held_seconds, record_of, records, seconds, used_seconds
from .team import RUNNING
from .test_history import sealed
from .views import Viewer

LABEL = "usher/job-history"


def stored(api, kind):
    return api.items(ConfigMap, NAMESPACE, labelSelector=f"{LABEL}={kind}")


def problems(api):
    return Viewer(api)("jobhistory")["problems"]


@pytest.fixture
def start_afresh(api, usher):
    """Restarts Usher with these settings, and with these ConfigMaps in place of all history."""

    def wipe():
        for each in api.items(ConfigMap, NAMESPACE):
            if each["metadata"]["name"].startswith("usher-"):
                api.delete(each)

    def start(settings, *config_maps):
        usher.stop()
        wipe()
        for each in config_maps:
            api.create(each)
        usher.start(settings)

    yield start
    usher.stop()
    wipe()


def run_jobs(team, *names):
    for name in names:
        team.submit(name)
    for name in names:
        team.finish(name)
    wait_for(lambda: set(names) <= {each["name"] for each in records(team)}, "their records")
    expect_stored(team)


def test_jobs_that_end_or_go_while_usher_is_down_are_recorded_once(team, usher):
    team.queue({"cpu": 4})
    run_jobs(team, "before")
    for name in ("ends", "goes", "both", "fails"):
        team.submit(name, backoffLimit=0)
        team.running_pods(name)
    usher.kill()
    for name, status, event in (
        ("ends", 0, "Completed"),
        ("both", 0, "Completed"),
        ("fails", 1, "BackoffLimitExceeded"),
    ):
        team.finish(name, status)
        team.expect_event(team.job(name), event)
    for name in ("goes", "both", "fails"):
        team.delete(name)
        wait_for(
            lambda name=name: "deletionTimestamp" in team.workload(name)["metadata"], "the deletion"
        )
    down_until = time.time() + 2
    wait_for(lambda: time.time() > down_until, "time to pass")
    usher.start({})
    wait_for_value(lambda: set(team.workloads()), {"before", "ends"})
    expect_stored(team)
    usher.restart({})

    team.settle()
    found = records(team)
    assert sorted((each["name"], each["result"]) for each in found) == [
        ("before", "Succeeded"),
        ("both", "Succeeded"),
        ("ends", "Succeeded"),
        ("fails", "Failed"),
        ("goes", "Deleted"),
    ]
    assert all(seconds(each["runs"][0]["end"]) < down_until - 1 for each in found)


def test_the_sums_outlive_the_records_and_nothing_is_recorded_again(api, team, usher, start_afresh):
    settings = {"jobHistory": {"maxRecords": 4}}
    start_afresh(settings)
    team.queue({"cpu": 4})
    team.submit("paused")
    wait_for(lambda: used_seconds(team), "some usage")
    team.set_active("paused", False)
    everything = [record_of(team, "paused", "Deactivated")]
    for batch in "abc":
        run_jobs(team, *(f"{batch}{i}" for i in range(4)))
        everything += records(team)
    wait_for(lambda: len(stored(api, "jobs")) <= 2, "old segments to be deleted")
    assert "usher/recorded" in team.workload("paused")["metadata"]["annotations"]

    usher.restart(settings)
    team.settle()
    answer = Viewer(api)("jobhistory")
    assert answer["items"] == everything[-4:] and answer["since"] == everything[-1]["ended"]
    assert used_seconds(team) == pytest.approx(held_seconds(everything))

    team.set_active("paused", True)
    team.expect(paused=RUNNING)
    team.finish("paused")
    everything[0] = record_of(team, "paused", "Succeeded")
    expect_stored(team)
    assert used_seconds(team) == pytest.approx(held_seconds(everything))


def test_no_stray_or_edited_object_stops_the_store(api, team, usher, start_afresh):
    strays = [ConfigMap(f"usher-{kind}-00000001", NAMESPACE) for kind in ("jobs", "sums")]
    newer = ConfigMap("usher-jobs-00000002", NAMESPACE, binaryData=packed("usher-jobs 2 2 open\n"))
    start_afresh({}, *strays, newer)
    team.queue()
    run_jobs(team, "a")
    (segment,) = stored(api, "jobs")
    assert segment["metadata"]["name"] == "usher-jobs-00000003" and stored(api, "sums")
    assert len(problems(api)) == 3 and "newer version" in " ".join(problems(api))

    api.patch(segment, {"metadata": {"labels": {LABEL: None}}})
    run_jobs(team, "b")
    (segment,) = stored(api, "jobs")
    api.create(ConfigMap("usher-jobs-00000099", NAMESPACE, binaryData=segment["binaryData"]))
    text = "\n".join(lines_of(segment)).replace(" Succeeded ", " Sucked ", 1)
    api.patch(segment, {"immutable": True, "binaryData": packed(text)})
    team.delete("a")
    run_jobs(team, "c")

    usher.restart({})
    assert [each["name"] for each in records(team)] == ["c", "b"]
    damaged = f"the record in line 2 of ConfigMap {NAMESPACE}/usher-jobs-00000003 is damaged"
    assert damaged in " ".join(problems(api)) and damaged in usher.process.output()


@pytest.mark.parametrize("settings", [{}, {"usageHistory": {"window": "1m", "interval": "1s"}}])
def test_the_usage_that_the_release_stored_opens_and_goes_on(
    api, team, usher, start_afresh, settings
):
    def day(name, text):
        metadata = {"labels": {"usher/history": "day"}}
        return ConfigMap(
            f"usher-usage-day-{name}", NAMESPACE, metadata=metadata, data={"record": text}
        )

    def text(state, start, end):
        lines = f"P any cpu\nL {team.name} main in old h0={7200 / (end - start)}\n"
        return sealed(f"usher-usage 1\nday {state} {start * 10**6} {end * 10**6}\n{lines}")

    now = int(time.time()) - 1
    today = now // 86400 * 86400
    start_afresh(
        settings,
        day("old", text("closed", today - 3 * 86400, today - 2 * 86400)),
        day("open", text("open", today, max(now, today + 1))),
    )
    team.queue()
    team.submit("job")
    wait_for(lambda: used_seconds(team, clusterQueue=team.unique("main")), "new usage")
    team.finish("job")
    new = held_seconds([record_of(team, "job", "Succeeded")])["cpu"]
    for _ in ("as it is", "after a restart"):
        assert used_seconds(team, clusterQueue="old") == pytest.approx({"cpu": 2 * 7200})
        assert used_seconds(team) == pytest.approx({"cpu": 2 * 7200 + new}, abs=0.1)
        usher.restart(settings)


@pytest.mark.config({"jobHistory": {"enable": False}})
def test_history_can_be_turned_off(api, team):
    before = stored(api, "jobs")
    team.queue()
    team.submit("job")
    team.finish("job")
    team.expect_verdict(team.workload("job"), "Finished", "True", "Succeeded")
    expect_stored(team)
    answer = Viewer(api)("jobhistory")
    assert (answer["enabled"], answer["items"], stored(api, "jobs")) == (False, [], before)
