"""Plain Pods and pod groups, with kube-scheduler and the garbage collector."""

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import ApiError
from tests.cluster.kinds import Namespace, Workload
from tests.cluster.wait import PATIENCE, wait_for, wait_for_value

from .plugin import User
from .pods import ADMISSION_GATE, GATED, GONE, GROUP_NAME, MANAGED, ROLE, TERMINATING, PodTeam
from .prometheus import Monitoring, values
from .team import GPU, QUEUE, RUNNING, SLOW_TO_END, WAITING, K, evictions, group
from .training import GATE, RACK, REQUIRED
from .views import bind

pytestmark = pytest.mark.together

PREEMPTS = {"withinClusterQueue": "LowerPriority"}
REPLACEMENTS = "WaitingForReplacementPods"
# A grace period that no test outlasts.
LINGERS = {"annotations": SLOW_TO_END, "pod": {"terminationGracePeriodSeconds": 3600}}


@pytest.fixture
def team(new_team):
    return new_team(PodTeam)


def counts(workload):
    return sorted(each["count"] for each in workload["spec"]["podSets"])


def owners(workload):
    return sorted(each["name"] for each in workload["metadata"]["ownerReferences"])


def submit_with_labelled_pods(team, name, queue):
    job = team.manifest(name, queue=queue)
    job["spec"]["template"]["metadata"] = {"labels": {QUEUE: queue}}
    team.api.create(job)


def test_a_pod_waits_starts_on_its_flavor_and_frees_its_quota(plane, usher, team):
    taint = {"key": "example.com/spot", "operator": "Exists"}
    flavor = team.flavor(nodeLabels={"kubernetes.io/hostname": "worker"}, tolerations=[taint])
    queue = team.queue(resourceGroups=[group({flavor: {"cpu": 1}})])
    created = team.launch("first")
    assert created["spec"]["schedulingGates"] == [ADMISSION_GATE, GATE]
    assert created["metadata"]["finalizers"] == [MANAGED]
    team.launch("second")
    team.launch("third")
    team.expect_pods(first="Running", second=GATED, third=GATED)
    team.expect_waiting("second", "insufficient unused quota for cpu")

    pod, workload = team.pod("first"), team.workload("first")
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/hostname": "worker"}
    assert taint in pod["spec"]["tolerations"]
    assert pod["metadata"]["annotations"][K + "workload"] == workload["metadata"]["name"]
    assert workload["metadata"]["name"].startswith("pod-first-")
    team.expect_verdict(workload, "PodsReady", "True", "Started")

    team.end("first")
    team.expect_pods(first="Succeeded", second="Running", third=GATED)
    team.expect_verdict(workload, "Finished", "True", "Succeeded")
    team.end("second", 1)
    team.expect_verdict(team.workload("second"), "Finished", "True", "Failed")
    team.expect_released("first", "second")
    team.expect_pods(third="Running")

    name = queue["metadata"]["name"]
    metric = "kueue_pod_scheduling_gate_removal_seconds_count"
    scraped = Monitoring(plane, usher).scrape()
    assert values(scraped, metric, cluster_queue=name, is_group="false") == [3]


def test_a_pod_holds_its_quota_until_it_has_stopped(team):
    team.queue(preemption=PREEMPTS)
    team.launch("victim", **LINGERS)
    team.expect_pods(victim="Running")
    team.launch("urgent", priority=10, **LINGERS)
    assert team.stop_reason("victim") == "WorkloadEvictedDueToPreempted"
    team.expect_pods(victim=TERMINATING)
    team.expect_pods_still(urgent=GATED)
    team.let_go("victim")
    team.expect_pods(victim=GONE, urgent="Running")

    team.submit("job")
    team.delete_pod("urgent")
    team.expect_still(job=WAITING)
    team.let_go("urgent")
    team.expect(job=RUNNING)
    wait_for_value(lambda: list(team.workloads()), ["job"])


def test_a_waiting_pod_follows_its_edits_and_goes_when_deleted(team):
    team.queue()
    team.launch("lost", queue="absent")
    team.launch("moved", queue="absent")
    team.launch("dropped", queue="absent")
    team.expect_waiting("lost", "LocalQueue absent doesn't exist")
    team.delete_pod("lost")
    team.api.delete(team.workload("dropped"))
    team.expect_pods(lost=GONE, dropped=GONE)

    selector = {"kubernetes.io/hostname": "worker"}
    team.edit_pod("moved", spec={"nodeSelector": selector})
    team.edit_pod("moved", metadata={"labels": {K + "max-exec-time-seconds": "3600"}})
    wait_for(lambda: team.workload("moved")["spec"].get("maximumExecutionTimeSeconds"), "a limit")
    assert (
        team.workload("moved")["spec"]["podSets"][0]["template"]["spec"]["nodeSelector"] == selector
    )
    team.edit_pod("moved", metadata={"labels": {QUEUE: "main"}})
    team.expect_pods(moved="Running")
    wait_for_value(lambda: list(team.workloads()), ["moved"])


def test_a_pod_cannot_slip_out_of_its_quota(team):
    team.queue()
    team.launch("runs")
    team.launch("waits")
    team.launch("free", queue=None)
    team.expect_pods(runs="Running", waits=GATED, free="Running")
    assert MANAGED not in team.pod("free")["metadata"].get("labels", {})
    for name, patch, message in [
        ("waits", {"spec": {"schedulingGates": None}}, "once the pod has quota"),
        ("waits", {"metadata": {"labels": {QUEUE: None}}}, "cannot be removed"),
        ("waits", {"metadata": {"labels": {GROUP_NAME: "g"}}}, "once the pod is queued"),
        ("runs", {"metadata": {"labels": {MANAGED: None}}}, "once the pod is queued"),
        ("runs", {"metadata": {"labels": {QUEUE: "other"}}}, "once the pod has started"),
        ("free", {"metadata": {"labels": {QUEUE: "main"}}}, "only as it is created"),
    ]:
        with pytest.raises(ApiError, match=message):
            team.edit_pod(name, **patch)
    with pytest.raises(ApiError, match="cannot wait if it is bound"):
        team.launch("bound", pod={"nodeName": "worker"})

    as_if_started = {"annotations": {K + "workload": team.workload("runs")["metadata"]["name"]}}
    team.edit_pod("waits", metadata=as_if_started, spec={"schedulingGates": None})
    team.expect_pods(waits=GONE, runs="Running")


@pytest.mark.since("1.33")
def test_a_running_pod_may_shrink_but_not_grow(team):
    def resize(cpu):
        spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
        team.api.patch(pod, {"spec": spec}, "resize", simulator.STRATEGIC_PATCH)

    team.queue()
    pod = team.launch("runs")
    team.expect_pods(runs="Running")
    (status,) = team.pod("runs")["status"]["containerStatuses"]
    resizable = status | {"resources": {"requests": {"cpu": 1}}}
    team.api.patch(pod, {"status": {"containerStatuses": [resizable]}}, "status")
    with pytest.raises(ApiError, match="would outgrow its quota"):
        resize(2)
    resize("500m")
    team.expect_pods_still(runs="Running")


def test_the_longest_legal_names_work(team):
    team.queue({"cpu": 2})
    alone, member, name = "a" * 253, "m" * 253, "g" * 253
    team.launch(alone)
    team.launch(member, total=1, annotations={GROUP_NAME: name})
    team.expect_pods(**{alone: "Running", member: "Running"})
    assert owners(team.workload(name)) == [member]


def test_the_labelled_pods_of_an_unqueued_job_are_queued_one_by_one(team):
    team.queue()
    # A Job with no labels at all would be given its template's.
    job = team.manifest("job", queue=None, pods=2, labels={"app": "sweep"})
    job["spec"]["template"]["metadata"] = {"labels": {QUEUE: "main"}}
    team.api.create(job)
    wait_for_value(lambda: sorted(team.pod_states().values()), ["Running", GATED])

    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "new", "uid": "u", "controller": True}
    early = team.pod_manifest("early")
    early["metadata"]["ownerReferences"] = [owner]
    with pytest.raises(ApiError, match="cannot tell yet"):
        team.api.create(early)


def test_a_default_queue_takes_bare_pods_but_not_those_of_a_job(team):
    team.queue({"cpu": 2}, name="default")
    submit_with_labelled_pods(team, "job", "default")
    (pod,) = team.running_pods("job")
    assert MANAGED not in pod["metadata"]["labels"]
    assert team.launch("bare", queue=None)["metadata"]["labels"][QUEUE] == "default"
    team.expect_pods(bare="Running")
    assert sorted(team.workloads()) == ["bare", "job"]


@pytest.mark.main
def test_a_group_starts_whole_replaces_what_fails_and_finishes(team):
    queue = team.queue({"cpu": 4})
    (a,) = team.launch_group("train", "a", total=3, requests={"cpu": 2})
    team.launch_group("train", "b", total=3)
    assert "needs 3 pods" in team.expect_event(a, "ErrWorkloadCompose")["message"]
    assert not team.workloads()
    team.launch_group("train", "c", total=3)
    team.expect_pods(a="Running", b="Running", c="Running")
    workload = team.workload("train")
    assert (counts(workload), owners(workload)) == ([1, 2], ["a", "b", "c"])
    assert workload["metadata"]["annotations"][K + "is-group-workload"] == "true"

    team.launch_group("train", "extra", total=3)
    team.expect_pods(extra=GONE)

    team.end("b", 1)
    team.expect_verdict(workload, REPLACEMENTS, "True", "PodsFailed")
    role = {ROLE: team.pod("b")["metadata"]["annotations"][ROLE]}
    (greedy,) = team.launch_group("train", "greedy", total=3, requests={"cpu": 3}, annotations=role)
    assert "asks for more" in team.expect_event(greedy, "ErrWorkloadCompose")["message"]
    assert team.pod("b")["metadata"]["finalizers"] == [MANAGED]
    team.launch_group("train", "b2", total=3)
    team.expect_pods(b2="Running", greedy=GONE)
    team.expect_released("b")
    team.expect_verdict(workload, REPLACEMENTS, "False", "PodsReady")
    wait_for(lambda: "b2" in owners(team.workload("train")), "b2 to own the Workload")

    team.end("a")
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.end("b2")
    team.end("c")
    assert team.expect_verdict(workload, "Finished", "True", "Succeeded") == "Pods succeeded: 3/3."
    team.expect_released("a", "b2", "c")

    team.launch_group("train", "x", "y")  # The name is free for another run.
    team.expect_pods(x="Running", y="Running")
    assert counts(team.workload("train")) == [2]


def test_a_replacement_waits_until_the_pod_that_it_replaces_has_stopped(team):
    team.queue({"cpu": 2})
    team.launch_group("pair", "a", "b", **LINGERS)
    team.expect_pods(a="Running", b="Running")
    team.delete_pod("a")
    team.launch_group("pair", "a2", total=2, **LINGERS)
    team.expect_pods_still(a=TERMINATING, a2=GATED)
    team.let_go("a")
    team.expect_pods(a=GONE, a2="Running")

    team.api.delete(team.workload("pair"))
    assert team.stop_reason("b") == "WorkloadDeleted"
    team.launch("next")
    team.let_go("b")
    team.expect_pods_still(a2=TERMINATING, next=GATED)
    team.let_go("a2")
    team.expect_pods(a2=GONE, b=GONE, next="Running")


def test_a_preempted_group_queues_again_once_replaced_even_across_restarts(team, usher):
    queue = team.queue({"cpu": 2}, preemption=PREEMPTS)
    team.queue(name="other")
    submit_with_labelled_pods(team, "job", "other")
    team.running_pods("job")
    team.launch_group("low", "a", "b", **LINGERS)
    team.expect_pods(a="Running", b="Running")
    team.launch_group("high", "x", "y", priority=10)
    team.expect_pods(a=TERMINATING, b=TERMINATING, x=GATED, y=GATED)
    workload = team.workload("low")
    team.expect_verdict(workload, REPLACEMENTS, "True", "Preempted")

    usher.kill()
    team.let_go("a")
    team.let_go("b")
    with pytest.raises(ApiError, match="failed calling webhook"):
        team.launch("refused")
    team.launch("free", queue=None)
    team.edit_pod("y", metadata={"finalizers": None})
    team.expect_pods(free="Running", x=GATED)
    team.edit_pod("x", metadata={"labels": {"note": "edited"}})
    (first,) = team.running_pods("job")
    team.api.delete(first)
    wait_for(
        lambda: team.running_pods("job")[0]["metadata"]["uid"] != first["metadata"]["uid"],
        "a new pod",
    )
    usher.start()
    team.expect_pods(x="Running", y="Running")

    team.delete_pod("x")
    team.delete_pod("y")
    team.expect_pods(x=GONE, y=GONE)
    team.expect_waiting("low", "waits until its missing pods are replaced")
    wait_for_value(lambda: team.usage(queue), {})
    team.launch_group("low", "a2", total=2)
    team.launch_group("low", "b2", total=2, requests={"cpu": "500m"})  # Of another shape.
    team.expect_pods(a=GONE, b=GONE, a2="Running", b2="Running")
    again = team.workload("low")
    assert again["metadata"]["uid"] == workload["metadata"]["uid"]
    assert (counts(again), evictions(again)) == ([1, 1], {"Preempted": 1})


def test_fast_admission_unretriable_and_serving_groups(team):
    queue = team.queue({"cpu": 6})
    team.launch_group("fast", "f", total=3, annotations={K + "pod-group-fast-admission": "true"})
    team.launch_group("once", "o1", "o2", annotations={K + "retriable-in-group": "false"})
    team.launch_group("serves", "s", annotations={K + "pod-group-serving": "true"})
    team.expect_pods(f="Running")
    wait_for_value(lambda: team.usage(queue), {"cpu": 6})

    team.end("s")
    team.end("o1")
    team.end("o2", 1)
    finished = team.expect_verdict(team.workload("once"), "Finished", "True", "Succeeded")
    assert finished == "Pods succeeded: 1/2."
    team.expect_verdict(team.workload("serves"), REPLACEMENTS, "True", "PodsFailed")
    wait_for_value(lambda: team.usage(queue), {"cpu": 4})
    team.delete_pod("s")
    team.delete_pod("f")
    wait_for_value(lambda: team.usage(queue), {})
    team.expect_pods(s=GONE, f=GONE)


def test_a_group_does_not_take_a_workload_that_is_not_a_groups(team):
    team.queue()
    pod_set = {"name": "main", "count": 1, "template": {"spec": team.pod_manifest("p")["spec"]}}
    other = team.create(Workload("taken", team.name, spec={"podSets": [pod_set], "queueName": "x"}))
    (pod,) = team.launch_group("taken", "a")
    team.expect_event(pod, "WorkloadNameConflict")
    team.api.delete(other)
    team.expect_pods(a="Running")


def test_a_group_is_placed_by_rank_and_a_failed_node_is_replaced(team, nodes):
    team.racks({"b1/r1/n1": 1, "b1/r2/n2": 1, "b1/r2/n3": 1, "b1/r2/n4": 1})
    annotations = {REQUIRED: RACK, K + "pod-group-pod-index-label": "rank"}

    def launch(name, rank):
        options = {"annotations": annotations, "labels": {"rank": rank}}
        team.launch(name, {GPU: 1}, group="ring", total=2, **options)

    def node_of(name):
        return team.short(team.pod(name)["spec"]["nodeName"])

    launch("a", "1")
    launch("b", "0")
    team.expect_pods(a="Running", b="Running")
    assert (node_of("b"), node_of("a")) == ("n2", "n3")

    nodes.remove(team.unique("n3"))
    team.expect_placement("ring", n2=1, n4=1)
    team.delete_pod("a", gracePeriodSeconds=0)
    launch("a2", "1")
    team.expect_pods(a2="Running", b="Running")
    assert node_of("a2") == "n4"


def test_kubectl_usher_explains_holds_and_resumes_pods(plane, binary, team, tmp_path):
    user = User(plane, binary, team, tmp_path)
    team.queue({"cpu": 1})
    team.queue({"cpu": 2}, name="large")
    team.launch("runs")
    team.launch("waits")
    team.launch_group("pair", "a", "b")
    team.launch_group("short", "c", total=2)
    team.expect_waiting("pair", "insufficient")
    assert "insufficient unused quota" in user("explain", "pod/waits")
    assert "needs 2 pods" in user("explain", "pod/c")
    assert f"-l {GROUP_NAME}=pair --overwrite {QUEUE}=large" in user("explain", "pod/b")
    assert {"podgroup/pair", "pod/waits"} <= set(user("pending").split())

    bind(team, team.name, "edit")
    wait_for(lambda: user.start("auth", "can-i", "patch", "pods").wait() == 0, "the right to edit")
    assert "cannot start again" in user.refused("readmit", "pod/runs")
    user("hold", "pod/waits")
    user("hold", "pair")
    wait_for(lambda: not team.workload("pair")["spec"]["active"], "the hold")
    team.end("runs")
    team.expect_released("runs")
    team.expect_pods_still(waits=GATED)
    user("resume", "pod/waits")
    user("resume", "pair")
    team.expect_pods(waits="Running")
    assert team.workload("pair")["spec"]["active"]


@pytest.mark.config({"waitForPodsReady": {"timeout": "1s"}})
def test_pods_that_never_turn_ready_are_evicted_and_leak_nothing(team):
    queue = team.queue({"cpu": 3})
    never = {simulator.READY: "false"}
    team.launch("alone", annotations=never)
    team.launch_group("pair", "a", "b", annotations=never)
    team.expect_pods(alone=GONE, a=TERMINATING, b=TERMINATING)
    assert team.stop_reason("a") == "WorkloadEvictedDueToPodsReadyTimeout"
    wait_for_value(lambda: team.usage(queue), {})
    wait_for_value(lambda: list(team.workloads()), ["pair"])


def test_a_namespace_with_running_waiting_and_failed_pods_can_be_deleted(team):
    queue = team.queue({"cpu": 3})
    quick = {"pod": {"terminationGracePeriodSeconds": 1}}
    team.launch_group("pair", "a", "b", **quick)
    team.launch("runs", **quick)
    team.launch("waits", **quick)
    team.launch("lost", queue="absent", **quick)
    team.launch_group("short", "c", total=2, **quick)
    team.end("a", 1)
    team.expect_pods(a="Failed", b="Running", runs="Running", waits=GATED)
    team.api.delete(Namespace(team.name))
    wait_for(lambda: not team.api.find(Namespace(team.name)), "the namespace to go", 2 * PATIENCE)
    wait_for_value(lambda: team.usage(queue), {})
