"""Placement by topology, as far as where kube-scheduler binds each pod."""

import json

import pytest

from tests.cluster.api import ApiError, is_true
from tests.cluster.kinds import Pod, RuntimeClass, Topology
from tests.cluster.operators.jobset import JOB_INDEX
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, RUNNING, SLOW_TO_END, WAITING, K, container, evictions, group
from .training import (
    BLOCK,
    GATE,
    GROUP,
    HOST,
    INDEX,
    LAYERS,
    NOBODY,
    PREFERRED,
    RACK,
    REQUIRED,
    SIZE,
    SLICE,
)

pytestmark = [pytest.mark.together, pytest.mark.main]

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


@pytest.fixture
def team(training_team):
    return training_team


def nodes_by_rank(team, name, count):
    def rank(pod):
        labels = pod["metadata"]["labels"]
        return int(labels.get(JOB_INDEX, 0)), int(labels[INDEX])

    pods = sorted(team.running_pods(name, count), key=rank)
    return [team.short(pod["spec"]["nodeName"]) for pod in pods]


@pytest.fixture
def two_slices_short(team):
    """A JobSet of 25 pairs, on nodes that have 51 GPUs and hold 23 pairs.  `spare` is cordoned."""
    team.racks({f"b1/r1/n{i}": gpus for i, gpus in enumerate([11, 11, 11, 11, 7])})
    team.host("b1/r1/spare", 4)
    team.cordon("spare")
    team.settle()
    pairs = {REQUIRED: BLOCK, SLICE: HOST, SIZE: "2"}
    worker = team.replicated("worker", {GPU: 1}, replicas=25, pods=2, pod_annotations=pairs)
    team.submit_set("set", worker, managedBy=NOBODY)
    team.expect_reason(
        "set",
        f'couldn\'t assign flavors to pod set worker: topology "{team.unique("racks")}" '
        "allows to fit only 23 out of 25 slice(s)",
        "cordoned: 1",
    )


def test_a_jobset_that_is_two_slices_short_starts_after_an_uncordon(team, two_slices_short):
    team.cordon("spare", False)
    team.expect(set=RUNNING)
    assert team.placement("set") == {"n0": 10, "n1": 10, "n2": 10, "n3": 10, "n4": 6, "spare": 4}


def test_a_jobset_that_is_two_slices_short_starts_with_smaller_slices(team, two_slices_short):
    (worker,) = team.job("set")["spec"]["replicatedJobs"]
    worker["template"]["spec"]["template"]["metadata"]["annotations"][SIZE] = "1"
    team.api.patch(team.job("set"), {"spec": {"replicatedJobs": [worker]}})
    team.expect(set=RUNNING)
    assert sum(team.placement("set").values()) == 50 and "spare" not in team.placement("set")


def test_a_slice_larger_than_its_job_is_refused(team):
    with pytest.raises(ApiError, match="must not be greater than pod set count 4"):
        team.train("job", 4, {SLICE: HOST, SIZE: "5"})


def test_the_message_counts_the_nodes_that_are_left_out_and_why(team, nodes):
    team.racks({"b1/r1/old1": 1, "b1/r1/old2": 1, "b1/r1/down": 1})
    new = {"model": "new"}
    team.host("b1/r1/good", 1, new)
    team.host("b1/r1/empty", 0, new)
    team.host("b1/r1/tainted", 1, new, taints=[{"key": "k", "value": "v", "effect": "NoSchedule"}])
    nodes.set_ready(team.unique("down"), False)
    term = {"matchExpressions": [{"key": "model", "operator": "In", "values": ["new"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    team.train("job", 2, {REQUIRED: RACK}, pod={"affinity": {"nodeAffinity": required}})
    excluded = ("affinity: 2", "notReady: 1", f'resource "{GPU}": 1', 'taint "k=v:NoSchedule": 1')
    team.expect_reason("job", "allows to fit only 1 out of 2 pod(s)", *excluded)


def test_pods_are_bound_in_rank_order_where_they_were_planned(team):
    team.racks({"b1/r1/z": 2, "b1/r1/y": 2, "b1/r2/x": 4, "b2/r3/w": 3})
    halves = {REQUIRED: BLOCK, LAYERS: json.dumps([{"topology": RACK, "size": 4}])}
    worker = team.replicated("worker", {GPU: 1}, replicas=2, pods=4, pod_annotations=halves)
    team.submit_set("set", worker)
    team.train("job", 3, {PREFERRED: HOST})
    assert nodes_by_rank(team, "set", 8) == list("yyzzxxxx")
    assert nodes_by_rank(team, "job", 3) == list("www")
    assert team.job("job")["spec"]["template"]["spec"]["schedulingGates"] == [GATE]
    for pod in team.pods("set"):
        assert pod["spec"]["nodeSelector"][HOST] == pod["spec"]["nodeName"]


def test_a_wide_job_without_ranks_or_annotations_is_placed_and_so_are_its_later_pods(team):
    team.racks({"b1/r1/a": 10, "b1/r2/b": 10})
    team.submit("job", {GPU: 1}, pods=20, completions=21)
    team.expect_bound("job", a=10, b=10)
    team.end_pod(team.pods("job")[0])
    wait_for_value(lambda: len(team.pods("job")), 21)
    team.expect_bound("job", a=10, b=10)


def test_pods_wait_for_a_gate_that_is_not_ushers(team):
    team.racks({"b1/r1/a": 1})
    other = {"name": "example.com/other"}
    team.train("job", 1, pod={"schedulingGates": [other]})
    wait_for_value(lambda: [p["spec"]["schedulingGates"] for p in team.pods("job")], [[other]])


def test_uneven_slices_leave_no_pod_gated(team):
    team.racks({"b1/r1/a": 2, "b1/r1/b": 2, "b1/r1/c": 2})
    team.train("job", 5, {REQUIRED: RACK, SLICE: HOST, SIZE: "2"})
    ranks = nodes_by_rank(team, "job", 5)
    assert ranks[0] == ranks[1] and ranks[2] == ranks[3]


def test_a_leader_goes_where_its_own_selector_allows(team):
    team.racks({"b1/r1/gpu": 2, "b1/r2/alone": 2})
    team.host("b1/r1/cpu", 0, {"role": "cpu"})
    together = {REQUIRED: RACK, GROUP: "all"}
    on_cpu = {"nodeSelector": {"role": "cpu"}}
    team.submit_set(
        "set",
        team.replicated("leader", {}, pod_annotations=together, pod=on_cpu),
        team.replicated("worker", {GPU: 1}, pods=2, pod_annotations=together),
    )
    team.expect_bound("set", cpu=1, gpu=2)


def test_pod_sets_that_fit_only_one_way_are_placed_that_way(team):
    team.racks({"b1/r1/four": 4, "b1/r2/three": 3})
    sets = [
        team.replicated(name, {GPU: 1}, pods=pods, pod_annotations={REQUIRED: RACK})
        for name, pods in (("a", 2), ("b", 2), ("c", 3))
    ]
    team.submit_set("set", *sets, managedBy=NOBODY)
    team.expect(set=RUNNING)
    assert [team.placement("set", i) for i in range(3)] == [{"four": 2}, {"four": 2}, {"three": 3}]


def test_a_rack_without_a_host_level_promises_only_what_its_nodes_hold(team):
    team.racks({"b1/r1/a": 3, "b1/r1/b": 3}, levels=(BLOCK, RACK))
    team.train("wide", 1, {REQUIRED: RACK}, gpus=5)
    team.expect_reason("wide", "doesn't allow to fit any of 1 pod(s)")
    team.train("job", 2, {REQUIRED: RACK}, gpus=3)
    team.expect_bound("job", a=1, b=1)
    assert team.placement("job") == {"b1/r1": 2}


def test_any_pod_takes_room_until_it_ends(team):
    team.racks({"b1/r1/a": 2})
    squatter = team.occupy("a", 1, annotations={REQUIRED: RACK})
    team.train("job", 2)
    team.expect_reason("job", "only 1 out of 2 pod(s)")
    team.end_pod(squatter)
    team.expect_bound("job", a=2)


def test_a_deleted_jobs_nodes_are_taken_until_its_pods_are_gone(team):
    team.racks({"b1/r1/a": 1})
    team.train("old", 1, SLOW_TO_END)
    team.running_pods("old")
    team.train("new", 1)
    old = team.workload("old")["metadata"]["name"]
    team.delete("old")
    team.expect_reason("new", f"Waiting for the pods of {team.name}/{old} to end")
    team.expect_still(new=WAITING)
    team.release("old")
    team.expect_bound("new", a=1)


def test_two_flavors_do_not_book_one_node_twice_even_across_a_kill(team, usher):
    team.racks({"b1/r1/a": 2})
    twin = group({team.topology_flavor("twin"): {GPU: 10}})
    team.queue(name="twin", resourceGroups=[twin])
    team.train("first", 1)
    team.train("second", 2, queue="twin")
    team.expect_bound("first", a=1)
    usher.kill()
    usher.start()
    team.train("third", 1, queue="twin")
    team.expect(first=RUNNING, second=WAITING, third=RUNNING)


def test_a_later_flavor_with_free_nodes_is_used_before_anyone_is_evicted(team):
    flavors = {}
    for name in ("one", "two"):
        team.host(f"b1/r1/{name}", 1, pool=name)
        flavors[team.topology_flavor(name, pool=name)] = {GPU: 10}
    team.queue(resourceGroups=[group(flavors)], preemption=PREEMPTS)
    team.train("low", 1, priority=1)
    team.expect_bound("low", one=1)
    team.train("high", 1, priority=2)
    team.expect_bound("high", two=1)
    assert evictions(team.workload("low")) == {}


def test_victims_are_taken_where_they_clear_a_rack(team):
    team.racks({"b1/r1/a": 3, "b1/r2/b": 3}, preemption=PREEMPTS)
    small = dict.fromkeys(("s1", "s2", "s3"), RUNNING)
    team.train("whole", 3, {REQUIRED: RACK}, priority=1)
    team.expect_bound("whole", a=3)
    for name in small:
        team.train(name, 1, priority=1)
    team.expect(**small)
    team.train("urgent", 3, {REQUIRED: RACK}, priority=2)
    team.expect_bound("urgent", a=3)
    team.expect(whole=WAITING, **small)


def test_partial_admission_starts_as_many_pods_as_one_rack_holds(team):
    team.racks({"b1/r1/a": 3, "b1/r2/b": 2})
    at_least = {K + "job-min-parallelism": "2"}
    team.submit("job", {GPU: 1}, pods=5, annotations=at_least, pod_annotations={REQUIRED: RACK})
    team.expect_bound("job", a=3)


def test_a_queue_is_inactive_until_its_topology_exists(team):
    team.host("b1/r1/a", 1)
    flavor = team.flavor(topologyName=team.unique("late"), nodeLabels={HOST: team.unique("a")})
    queue = team.cluster_queue(resourceGroups=[group({flavor: {GPU: 1}})])
    team.local_queue(queue)
    team.train("job", 1)
    team.expect_verdict(queue, "Active", "False", "TopologyNotFound")
    team.create(Topology(team.unique("late"), spec={"levels": [{"nodeLabel": HOST}]}))
    team.expect_bound("job", a=1)


@pytest.mark.config(
    {"topology": {"ignorePods": [{"labelSelector": {"matchLabels": {"app": "burn-in"}}}]}}
)
def test_a_pod_that_ignore_pods_matches_leaves_its_node_free(team):
    team.racks({"b1/r1/a": 1})
    check = team.occupy("a", 1)
    team.train("job", 1)
    team.expect_reason("job", f'resource "{GPU}": 1')
    team.api.patch(check, {"metadata": {"labels": {"app": "burn-in"}}})
    team.expect_placement("job", a=1)

    # kube-scheduler still counts it, and that is no reason to give the node up.
    wait_for(lambda: "Unschedulable" in str(team.pods("job")), "the pod to wait for room")
    team.end_pod(check)
    team.expect_bound("job", a=1)
    assert evictions(team.workload("job")) == {}


def test_placement_obeys_the_selector_and_tolerations_of_a_runtime_class(team):
    taint, label = {"key": "example.com/vm", "effect": "NoSchedule"}, {"example.com/vm": "yes"}
    scheduling = {"nodeSelector": label, "tolerations": [taint | {"operator": "Exists"}]}
    team.create(RuntimeClass(team.unique("vm"), handler="vm", scheduling=scheduling))
    team.racks({"b1/r1/plain": 1})
    team.host("b1/r2/vm", 2, label, taints=[taint])
    team.train("job", 1, pod={"runtimeClassName": team.unique("vm")})
    team.expect_bound("job", vm=1)


@pytest.mark.since("1.33")
def test_a_pod_that_is_shrunk_keeps_its_room_until_the_kubelet_has_applied_that(team):
    def report(allocated, applied):
        status = {"name": "main", "image": "busybox", "imageID": "", "ready": True}
        status |= {"restartCount": 0, "allocatedResources": {"cpu": allocated}}
        status |= {"resources": {"requests": {"cpu": applied}}}
        team.api.patch(pod, {"status": {"containerStatuses": [status]}}, "status")

    team.racks({})
    labels = {"example.com/pool": team.unique("pool"), BLOCK: "b1", RACK: "r1"}
    node = team.node("a", capacity={"cpu": "4"}, labels=labels)
    spec = {"nodeName": node, "containers": [container({"cpu": 4})]}
    pod = team.create(Pod("shrunk", team.name, spec=spec))
    wait_for(lambda: is_true(team.api.get(pod), "Ready"), "the pod to run")
    report("4", "4")
    team.submit("job", {"cpu": 3})
    team.expect(job=WAITING)

    smaller = {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "1"}
    team.api.patch(pod, [smaller], "resize", "application/json-patch+json")
    team.expect_still(job=WAITING)
    report("1", "4")
    team.expect_still(job=WAITING)
    assert team.pods("job") == []
    report("1", "1")
    team.expect_bound("job", a=1)
