"""An admitted job whose nodes fail, are cordoned, or are taken by other pods.

The Job controller waits 10 s before it replaces a pod, so most of these stop at the placement.
"""

import pytest

from tests.cluster.api import condition
from tests.cluster.kinds import Node
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, RUNNING, SLOW_TO_END, WAITING, evictions
from .training import GATE, HOST, NOBODY, PREFERRED, RACK, REQUIRED

pytestmark = pytest.mark.together

OWN_GATE = {"name": "example.com/later"}

patient = pytest.mark.config(
    {
        "featureGates": {"TASFailedNodeReplacementFailFast": False},
        "topology": {"notReadyTimeout": "2s"},
    }
)


@pytest.fixture
def team(training_team):
    return training_team


def unhealthy(team, name):
    listed = team.workload(name)["status"].get("unhealthyNodes", [])
    return sorted(team.short(node["name"]) for node in listed)


def pod_on(team, name, node):
    """The job's pod that was sent to `node`, once there is one."""

    def probe():
        for pod in team.pods(name):
            sent = pod["spec"]["nodeSelector"].get(HOST) == team.unique(node)
            if sent and GATE not in pod["spec"].get("schedulingGates", []):
                return pod
        return None

    return wait_for(probe, f"a pod of {name} for {node}")


def let_through(team, pod):
    team.api.patch(pod, {"spec": {"schedulingGates": None}})


def test_a_lost_node_is_replaced_by_the_nearest_and_the_other_pods_run_on(team, nodes):
    team.racks({"b1/r2/a": 1, "b1/r2/b": 1})
    team.train("job", 2, {PREFERRED: RACK})
    team.expect_bound("job", a=1, b=1)
    survivor = pod_on(team, "job", "a")
    team.host("b1/r1/far", 1)
    team.host("b1/r2/near", 4)

    nodes.remove(team.unique("b"))
    team.expect_bound("job", a=1, near=1)
    assert pod_on(team, "job", "a")["metadata"]["uid"] == survivor["metadata"]["uid"]
    assert (evictions(team.workload("job")), unhealthy(team, "job")) == ({}, [])
    team.expect_event(team.workload("job"), "NodeReplaced")


def test_without_a_spare_in_its_rack_the_job_is_evicted_and_placed_afresh(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1, "b1/r2/c": 4})
    # An eviction costs it no try.
    team.train("job", 2, {REQUIRED: RACK}, backoffLimit=0, pod={"terminationGracePeriodSeconds": 1})
    team.expect_bound("job", a=1, b=1)

    nodes.remove(team.unique("b"))  # Its pod will never report its end.
    team.expect_bound("job", c=2)
    assert evictions(team.workload("job")) == {"NodeFailures": 1}
    message = condition(team.workload("job"), "Evicted")["message"]
    assert message.endswith(f"no replacement for unhealthy node(s): {team.unique('b')}")


def test_two_nodes_lost_while_usher_is_down_are_both_replaced(team, nodes, usher):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1, "b1/r1/c": 1})
    team.train("job", 3, {REQUIRED: RACK})
    team.expect_bound("job", a=1, b=1, c=1)
    usher.kill()
    for lost, spare in ("ad", "be"):
        nodes.remove(team.unique(lost))
        team.host(f"b1/r1/{spare}", 1)
    usher.start()
    team.expect_placement("job", c=1, d=1, e=1)
    assert evictions(team.workload("job")) == {}


def test_a_cordon_under_running_pods_moves_nothing_and_hinders_no_replacement(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1})
    team.train("job", 2, {REQUIRED: RACK})
    team.expect_bound("job", a=1, b=1)
    team.host("b1/r1/spare", 2)
    team.cordon("a")
    nodes.remove(team.unique("b"))
    team.expect_placement("job", a=1, spare=1)
    assert evictions(team.workload("job")) == {}


def taint(team, node, **fields):
    team.api.patch(Node(team.unique(node)), {"spec": {"taints": [{"key": "repair"} | fields]}})


@pytest.mark.parametrize("closed_by", ["taint", "cordon"])
def test_a_replacement_leaves_a_closed_node_where_another_pod_runs_on(team, closed_by):
    team.racks({"b1/r1/a": 2})
    team.train("job", 2, {REQUIRED: RACK})
    fails, survivor = sorted(team.running_pods("job"), key=lambda pod: pod["metadata"]["name"])
    team.host("b1/r1/spare", 1)
    if closed_by == "taint":
        taint(team, "a", effect="NoSchedule")
    else:
        team.cordon("a")
    team.settle()
    assert team.placement("job") == {"a": 2}

    team.end_pod(fails, 1)
    wait_for_value(lambda: team.placement("job"), {"a": 1, "spare": 1}, timeout=60)
    team.expect_bound("job", a=1, spare=1)
    assert team.api.get(survivor)["status"]["phase"] == "Running"
    assert (team.job("job")["status"]["failed"], evictions(team.workload("job"))) == (1, {})


def test_a_taint_that_is_tolerated_for_a_time_fails_a_node_only_once_it_evicts(team):
    toleration = {"key": "repair", "operator": "Exists", "tolerationSeconds": 3600}
    team.racks({"b1/r1/a": 1})
    taint(team, "a", effect="NoExecute")
    tolerant = {"tolerations": [toleration | {"effect": "NoExecute"}]}
    team.train("job", 1, SLOW_TO_END, pod=tolerant)
    (pod,) = team.running_pods("job")
    team.host("b1/r1/spare", 1)
    team.api.delete(pod)
    team.expect_placement("job", spare=1)
    assert evictions(team.workload("job")) == {}
    team.release("job")


def test_a_node_that_is_not_ready_has_failed_once_its_pods_are_deleted(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/spare": 2})
    team.train("job", 1)
    team.expect_bound("job", a=1)
    nodes.lose(team.unique("a"))
    team.settle()
    assert team.placement("job") == {"a": 1}
    team.api.delete(pod_on(team, "job", "a"))
    team.expect_placement("job", spare=1)


@pytest.mark.parametrize("mishap", ["cordoned", "tainted", "taken"])
def test_a_pod_that_cannot_bind_where_it_was_sent_is_ended_and_its_place_moves(team, mishap):
    team.racks({"b1/r1/a": 1, "b1/r1/spare": 2})
    team.train("job", 1, pod={"schedulingGates": [OWN_GATE]})
    pod = pod_on(team, "job", "a")
    if mishap == "cordoned":
        team.cordon("a")
    elif mishap == "tainted":
        taints = [{"key": "broken", "effect": "NoSchedule"}]
        team.api.patch(Node(team.unique("a")), {"spec": {"taints": taints}})
    else:
        team.occupy("a", 1)
        let_through(team, pod)

    team.expect_placement("job", spare=1)
    team.expect_verdict(pod, "TerminatedByKueue", "True", "UnschedulableOnAssignedNode")
    assert team.api.get(pod)["status"]["phase"] == "Failed"
    team.expect_event(pod, "PodTerminatedByKueue")


def test_a_node_whose_pods_have_succeeded_may_go(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1})
    team.train("job", 2)
    team.expect_bound("job", a=1, b=1)
    team.end_pod(pod_on(team, "job", "a"))
    wait_for(lambda: team.workload("job")["status"].get("reclaimablePods"), "the pod to count")
    nodes.remove(team.unique("a"))
    team.expect_still(job=RUNNING)
    assert evictions(team.workload("job")) == {}


@patient
def test_with_fail_fast_off_a_job_keeps_its_quota_until_spares_come(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1, "b1/r1/c": 1})
    team.train("job", 3, {REQUIRED: RACK}, managedBy=NOBODY)
    team.expect(job=RUNNING)
    team.cordon("a")
    nodes.remove(team.unique("b"))
    wait_for_value(lambda: unhealthy(team, "job"), ["a", "b"])

    team.cordon("a", False)
    wait_for_value(lambda: unhealthy(team, "job"), ["b"])
    team.host("b1/r1/spare", 1)
    team.expect_placement("job", a=1, c=1, spare=1)
    assert (evictions(team.workload("job")), unhealthy(team, "job")) == ({}, [])


@patient
def test_a_node_that_stays_not_ready_is_replaced_though_its_pods_tolerate_that(team, nodes):
    team.racks({"b1/r1/a": 1, "b1/r1/spare": 2})
    team.train("job", 1, pod={"tolerations": [{"operator": "Exists"}]})
    team.expect_bound("job", a=1)
    pod = pod_on(team, "job", "a")
    nodes.lose(team.unique("a"))
    team.expect_placement("job", spare=1)
    wait_for(lambda: "deletionTimestamp" in team.api.get(pod)["metadata"], "the pod's deletion")


@pytest.mark.config({"featureGates": {"TASFailedNodeReplacement": False}})
def test_a_jobset_stuck_on_a_cordoned_node_is_placed_afresh_by_deactivating_it(team):
    team.racks({"b1/r1/a": 1, "b1/r1/b": 1, "b1/r2/c": 4})
    options = {"pod_annotations": {REQUIRED: RACK}, "pod": {"schedulingGates": [OWN_GATE]}}
    team.submit_set("set", team.replicated("worker", {GPU: 1}, replicas=2, **options))
    free, stuck = pod_on(team, "set", "a"), pod_on(team, "set", "b")
    team.cordon("b")
    let_through(team, free)
    let_through(team, stuck)
    team.expect_verdict(stuck, "PodScheduled", "False", "Unschedulable")
    team.expect_bound("set", a=1)

    team.set_active("set", False)
    team.expect(set=WAITING)
    team.set_active("set", True)
    team.expect_placement("set", c=2)
    pod_on(team, "set", "c")
