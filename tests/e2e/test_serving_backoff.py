"""Deployments and StatefulSets whose pods never turn ready."""

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.kinds import Deployment, StatefulSet
from tests.cluster.wait import wait_for, wait_for_value

from .pods import GATED, state_of
from .serving import ServingTeam, workload_name
from .team import evictions

UNREADY = {simulator.READY: "false"}
# Long enough for a ready pod to show itself on a busy machine.
TIMEOUT = "3s"


def waits(**strategy):
    settings = {"timeout": TIMEOUT, "requeuingStrategy": strategy}
    return pytest.mark.config({"waitForPodsReady": settings})


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def requeue_state(workload):
    return workload.get("status", {}).get("requeueState", {})


def expect_backing_off(team, parent, n, part="It queues again at"):
    """Waits until `n` pods are gated and say so, and returns their names."""

    def probe():
        names = [pod["metadata"]["name"] for pod in team.pods_of(parent) if state_of(pod) == GATED]
        names = [name for name in names if part in team.reason(name)]
        return names if len(names) == n else None

    return wait_for(probe, f"{n} pod(s) to back off")


@waits(backoffBaseSeconds=3600)
def test_new_pods_back_off_across_a_restart_until_the_template_is_mended(team, usher, held):
    team.queue({"cpu": 2})
    web = team.serve(Deployment, "web", 2, pod_annotations=UNREADY)
    db = team.serve(StatefulSet, "db", 1, {"cpu": 0}, pod_annotations=UNREADY)
    names = expect_backing_off(team, web, 2)
    until = requeue_state(team.workload(names[0]))["requeueAt"]
    assert until in team.reason(names[0])
    assert "backs off until" in team.expect_event(team.pod(names[0]), "BackOff")["message"]
    team.expect_waiting(workload_name(db), "It queues again at")
    assert evictions(team.group(db)) == {"PodsReadyTimeout": 1}
    wait_for_value(held.now, 0)

    usher.restart(usher.settings)
    team.scale(web, 3)
    expect_backing_off(team, web, 3)
    team.settle()
    assert held.now() == 0

    team.scale(web, 1)
    team.api.patch(
        web, {"spec": {"template": {"metadata": {"annotations": {simulator.READY: None}}}}}
    )
    team.expect_ready(web, 1)
    team.expect_replicas(web, Running=1)
    assert held.peak() == 2


@waits(backoffBaseSeconds=3600)
def test_the_backoff_ends_when_a_pod_turns_ready(team):
    team.queue({"cpu": 3})
    web = team.serve(Deployment, "web", 1, pod_annotations=UNREADY)
    team.expect_replicas(web, Running=1)
    (first,) = expect_backing_off(team, web, 1)
    team.scale(web, 2)
    expect_backing_off(team, web, 2)

    # An admin lets one pod try early.
    team.edit_pod(first, metadata={"annotations": {simulator.READY: None}})
    team.api.patch(
        team.workload(first), {"status": {"requeueState": {"requeueAt": None}}}, "status"
    )
    team.expect_replicas(web, Running=2)
    wait_for_value(lambda: requeue_state(team.workload(first)), {})


@waits(backoffBaseSeconds=1, backoffLimitCount=1)
def test_pods_stop_trying_at_the_limit_until_they_are_held_and_resumed(team, usher, history):
    def tries():
        stored = [each for each in history.versions if "admission" in each.get("status", {})]
        return len({each["metadata"]["uid"] for each in stored})

    team.queue()
    web = team.serve(Deployment, "web", 1, pod_annotations=UNREADY)
    (name,) = expect_backing_off(team, web, 1, "backoffLimitCount allows no more tries")
    usher.restart(usher.settings)
    team.expect_pods_still(**{name: GATED})
    assert tries() == 2

    team.edit_pod(name, metadata={"annotations": {simulator.READY: None}})
    team.api.patch(web, {"metadata": {"annotations": {"usher/hold": "true"}}})
    wait_for_value(lambda: team.workload(name)["spec"]["active"], False)
    team.api.patch(web, {"metadata": {"annotations": {"usher/hold": None}}})
    team.expect_pods(**{name: "Running"})
