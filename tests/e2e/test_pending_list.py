"""The pending list in a ClusterQueue's status."""

import copy
from datetime import datetime

import pytest

from tests.cluster.kinds import Definition
from tests.cluster.wait import wait_for, wait_for_value

from .team import RUNNING, WAITING
from .views import API, Viewer

pytestmark = pytest.mark.together

FIELD = "pendingWorkloadsStatus"
QUICK = {"queueVisibility": {"clusterQueues": {"maxCount": 3}, "updateIntervalSeconds": "1s"}}


def listed(team, queue):
    """The Jobs of the Workloads in the list."""
    status = team.api.get(queue).get("status", {}).get(FIELD, {})
    jobs = {each["metadata"]["name"]: job for job, each in team.workloads().items()}
    return [jobs.get(each["name"]) for each in status.get("clusterQueuePendingWorkload", [])]


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def writes(api):
    """How many writes of any ClusterQueue's status the API server has had, empty ones too."""
    labels = ('resource="clusterqueues"', 'subresource="status"', 'verb="PATCH"')
    return sum(
        float(line.split()[-1])
        for line in api.text("GET", "/metrics").splitlines()
        if line.startswith("apiserver_request_total") and all(each in line for each in labels)
    )


def test_ten_jobs_have_one_order_in_status_and_api_and_start_in_it(plane, api, team):
    queue = team.queue({"cpu": 0})
    name = queue["metadata"]["name"]
    for i in range(10):
        team.submit(f"j{i}", priority=i % 3, managedBy="example.com/nobody")
    order = ["j2", "j5", "j8", "j1", "j4", "j7", "j0", "j3", "j6", "j9"]
    wait_for_value(lambda: listed(team, queue), order)

    summary = api.call("GET", f"{API}/clusterqueues/{name}/pendingworkloads")["items"]
    assert [each["metadata"]["ownerReferences"][0]["name"] for each in summary] == order
    pending = Viewer(api)("pending", clusterQueue=name)["items"]
    assert [each["job"]["name"] for each in pending] == order
    described = plane.kubectl("describe", "clusterqueue", name).stdout
    assert sorted(order, key=lambda job: described.index(f"job-{job}-")) == order
    assert "Last Change Time" in described

    for n in range(1, 11):
        team.set_quota(queue, {"cpu": n})
        team.expect(**dict.fromkeys(order[:n], RUNNING), **dict.fromkeys(order[n:], WAITING))


@pytest.mark.config(QUICK)
def test_the_list_follows_the_front_and_is_not_rewritten(api, team, new_team):
    queue = team.queue({"cpu": 0})
    for name in "abcd":
        team.submit(name)
    wait_for_value(lambda: listed(team, queue), ["a", "b", "c"])
    team.edit("d", metadata={"labels": {"kueue.x-k8s.io/priority-class": team.priority(9)}})
    wait_for_value(lambda: listed(team, queue), ["d", "a", "b"])
    version = api.get(queue)["metadata"]["resourceVersion"]

    # Two changes of another queue's list show that two intervals have passed.
    clock = new_team()
    clock_queue = clock.queue({"cpu": 0})
    clock.submit("tick")
    wait_for_value(lambda: listed(clock, clock_queue), ["tick"])
    clock.delete("tick")
    wait_for(lambda: FIELD not in api.get(clock_queue)["status"], "the list to go")
    assert api.get(queue)["metadata"]["resourceVersion"] == version


@pytest.mark.config(QUICK)
def test_estimates_are_exact_in_the_api_and_rounded_in_the_status(api, team):
    queue = team.queue()
    for name in ("runs", "next", "last"):
        team.submit(name, annotations={"usher/expected-runtime": "2h"})
    team.submit("huge", {"cpu": 2})
    viewer = Viewer(api, team.name)

    def states():
        return [each["estimate"]["state"] for each in viewer("pending")["items"]]

    wait_for_value(states, ["Known", "Known", "Never"])
    timeline = viewer("timeline")
    assert [each["job"]["name"] for each in timeline["forecast"]] == ["next", "last"]
    began = seconds(timeline["running"][0]["startedAt"])
    exact = [seconds(each["estimate"]["start"]) for each in timeline["forecast"]]
    assert exact == pytest.approx([began + 7200, began + 14400], abs=60)
    assert seconds(timeline["running"][0]["expectedEnd"]) == pytest.approx(exact[0], abs=60)

    def shown():
        items = api.get(queue)["status"].get(FIELD, {}).get("clusterQueuePendingWorkload", [])
        return [seconds(each["estimatedStart"]) for each in items if "estimatedStart" in each]

    wait_for_value(shown, pytest.approx(exact, abs=960))
    assert [start % 900 for start in shown()] == [0, 0]


@pytest.mark.config(QUICK)
def test_a_crd_that_prunes_the_list_gets_no_writes_for_it(api, usher, team):
    crd = api.get(Definition("clusterqueues.kueue.x-k8s.io"))
    versions = copy.deepcopy(crd["spec"]["versions"])
    for version in versions:
        version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"].pop(FIELD, None)
    api.patch(crd, {"spec": {"versions": versions}})
    try:
        queue = team.queue({"cpu": 0})
        probe = {"status": {FIELD: {"lastChangeTime": "2026-01-01T00:00:00Z"}}}
        wait_for(lambda: FIELD not in api.patch(queue, probe, "status")["status"], "the pruning")
        team.submit("a")
        team.submit("b")
        wait_for(lambda: "so no list is shown" in usher.process.output(), "Usher to notice")
        wait_for_value(lambda: api.get(queue)["status"]["pendingWorkloads"], 2)
        before = writes(api)

        # With no list to look at, only time can show that intervals have passed.
        team.edit("b", metadata={"labels": {"kueue.x-k8s.io/priority-class": team.priority(9)}})
        with pytest.raises(TimeoutError):
            wait_for(lambda: writes(api) > before, "a write", timeout=3)
    finally:
        api.patch(crd, {"spec": {"versions": crd["spec"]["versions"]}})
    wait_for(lambda: FIELD in api.patch(queue, probe, "status")["status"], "the pruning to end")
    usher.stop()


@pytest.mark.config(QUICK)
def test_a_list_that_is_turned_off_is_removed(api, usher, team):
    queue = team.queue({"cpu": 0})
    team.submit("a")
    wait_for_value(lambda: listed(team, queue), ["a"])
    off = {"clusterQueues": {"maxCount": 0}, "updateIntervalSeconds": 1}
    usher.restart({"queueVisibility": off, "featureGates": {"QueueVisibility": True}})
    wait_for(lambda: FIELD not in api.get(queue)["status"], "the list to go")
