"""However pods, groups and serving kinds stop or change, they hold no more than their quota."""

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import condition, is_true
from tests.cluster.kinds import (
    Deployment,
    Event,
    LeaderWorkerSet,
    LimitRange,
    StatefulSet,
    Workload,
)
from tests.cluster.wait import wait_for, wait_for_value

from .held import holds_node
from .prometheus import Monitoring, values
from .serving import APP, ServingTeam, workload_name
from .team import RUNNING, SLOW_TO_END, WAITING, evictions

pytestmark = pytest.mark.together

PARALLEL = {"podManagementPolicy": "Parallel"}
PREEMPTS = {"withinClusterQueue": "LowerPriority"}
NO_GRACE = {"terminationGracePeriodSeconds": 1}
PARENTS = ["deployment", "statefulset", "leaderworkerset"]
KINDS = ["pod", "group", *PARENTS]


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def start(team, kind, requests=None, **options):
    """Makes two pods, and returns their parent or the first of them."""
    if kind == "deployment":
        return team.serve(Deployment, "app", 2, requests, **options)
    if kind == "statefulset":
        return team.serve(StatefulSet, "app", 2, requests, spec=PARALLEL, **options)
    if kind == "leaderworkerset":
        return team.serve_groups("app", 1, 2, requests, **options)
    options = options | {"annotations": options.pop("pod_annotations"), "labels": {APP: "app"}}
    group = {"group": "app", "total": 2} if kind == "group" else {}
    first, _ = (team.launch(name, requests, **group, **options) for name in ("app", "other"))
    return first


def on_nodes(team, parent):
    return [pod for pod in team.pods_of(parent) if holds_node(pod)]


def uid_of(obj):
    return obj["metadata"]["uid"]


def is_deleted(pod):
    return "deletionTimestamp" in pod["metadata"]


def delete_workloads(team, _):
    team.api.call("DELETE", Workload.path(team.name))


def force_workloads_away(team, _):
    for workload in team.api.items(Workload, team.name):
        team.api.delete(workload)
        team.api.patch(workload, {"metadata": {"finalizers": None}})


def delete_pods(team, parent):
    for pod in team.pods_of(parent):
        team.api.delete(pod)


def hold(team, parent):
    for each in team.pods_of(parent) if parent["kind"] == "Pod" else [parent]:
        team.api.patch(each, {"metadata": {"annotations": {"usher/hold": "true"}}})


def orphan_then_delete_pods(team, parent):
    team.api.delete(parent, propagationPolicy="Orphan")
    team.expect_gone(parent)
    for path in ("replicasets", "statefulsets"):
        team.api.call("DELETE", f"/apis/apps/v1/namespaces/{team.name}/{path}")
    delete_pods(team, parent)


STOPS = {
    "preemption": lambda *_: None,
    "hold": hold,
    "workload": delete_workloads,
    "force": force_workloads_away,
    "pods": delete_pods,
    "zero": lambda team, parent: team.scale(parent, 0),
    "background": lambda team, parent: team.api.delete(parent, propagationPolicy="Background"),
    "foreground": lambda team, parent: team.api.delete(parent, propagationPolicy="Foreground"),
    "orphan": orphan_then_delete_pods,
}
CASES = [(kind, stop) for kind in ("pod", "group") for stop in list(STOPS)[:5]]
CASES += [(kind, stop) for kind in PARENTS for stop in STOPS if stop != "pods"]


def start_slow_to_end(team, kind):
    """The order is strict, so that no smaller replacement passes the job that waits."""
    team.queue({"cpu": 2}, preemption=PREEMPTS, queueingStrategy="StrictFIFO")
    app = start(team, kind, pod_annotations=SLOW_TO_END, pod=NO_GRACE)
    team.expect_replicas(app, Running=2)
    return app


def expect_next_to_follow(team, held, app):
    """Ends the pods one by one.  A LeaderWorkerSet's workers may be deleted after their leader."""
    while pods := on_nodes(team, app):
        pod = wait_for(lambda: next(filter(is_deleted, on_nodes(team, app)), None), "a deletion")
        if len(pods) == 1:
            team.expect_reason("next")
            team.expect_still(next=WAITING)
        team.let_go(pod["metadata"]["name"])
        wait_for(lambda p=pod: uid_of(p) not in map(uid_of, on_nodes(team, app)), "its end")
    team.running_pods("next")
    assert held.peak() == 2


@pytest.mark.parametrize(("kind", "stop"), CASES)
def test_quota_is_kept_until_the_pods_have_ended(team, held, kind, stop):
    app = start_slow_to_end(team, kind)
    STOPS[stop](team, app)
    team.submit("next", {"cpu": 2}, priority=10)
    expect_next_to_follow(team, held, app)


@pytest.mark.parametrize(
    ("kind", "stop"),
    [(kind, "force") for kind in KINDS] + [("group", "pods"), ("statefulset", "background")],
)
def test_quota_is_kept_for_pods_that_were_stopped_while_usher_was_down(
    team, held, usher, kind, stop
):
    app = start_slow_to_end(team, kind)
    team.submit("next", {"cpu": 2})
    team.expect_reason("next")
    usher.kill()
    STOPS[stop](team, app)
    usher.start()
    expect_next_to_follow(team, held, app)


@pytest.mark.parametrize("kind", ["pod", "group", "statefulset"])
def test_a_waiting_job_names_the_pods_that_it_waits_for(team, kind):
    app = start_slow_to_end(team, kind)
    delete_workloads(team, app)
    team.submit("next", {"cpu": 2})
    team.expect_reason("next", "pods", f"{team.name}/")
    for pod in on_nodes(team, app):
        team.let_go(pod["metadata"]["name"])


@pytest.mark.parametrize("kind", PARENTS)
def test_a_rollout_in_a_full_queue_waits_for_each_old_pod_to_end(team, held, kind):
    team.queue({"cpu": 2})
    app = start(team, kind, pod_annotations={"simulator.usher/termination": "1"})
    team.expect_replicas(app, Running=2)
    if kind == "deployment":
        team.api.patch(app, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    team.roll(app, "v2")
    team.expect_replicas(app, "v2", Running=2)
    assert held.peak() == 2


def start_with_a_stuck_pod(team, kind):
    queue = team.queue({"cpu": 2}, preemption=PREEMPTS)
    app = start(team, kind, pod_annotations={}, pod=NO_GRACE)
    team.expect_replicas(app, Running=2)
    stuck = team.pods_of(app)[0]["metadata"]["name"]
    team.edit_pod(stuck, metadata={"annotations": SLOW_TO_END})
    return queue, app, stuck


def expect_stuck(team, name):
    def probe():
        events = team.api.items(Event, team.name, fieldSelector="reason=PodsStuck")
        return any(each["message"].endswith(name) for each in events)

    wait_for(probe, f"an event that names {name}")


@pytest.mark.parametrize(
    ("kind", "stop"),
    [
        ("pod", "pods"),
        ("group", "pods"),
        ("group", "workload"),
        ("statefulset", "zero"),
        ("statefulset", "background"),
        ("statefulset", "preemption"),
    ],
)
def test_a_stuck_pod_is_named_and_holds_only_its_own_share(team, held, kind, stop):
    queue, app, stuck = start_with_a_stuck_pod(team, kind)
    STOPS[stop](team, app)
    team.submit("next", priority=10 if stop == "preemption" else None)
    expect_stuck(team, stuck)
    team.running_pods("next")
    team.expect_usage(queue, cpu=2)
    assert (held.now(), held.peak()) == (2, 2)
    team.let_go(stuck)
    team.expect_usage(queue, cpu=1)


def test_a_group_that_had_a_stuck_pod_runs_whole_again(plane, team, held, usher):
    queue, _, stuck = start_with_a_stuck_pod(team, "group")
    team.set_active("app", False)
    team.expect_usage(queue, cpu=1)
    scraped = Monitoring(plane, usher).scrape()
    name = queue["metadata"]["name"]
    assert values(scraped, "usher_cluster_queue_stuck_pods", cluster_queue=name) == [1]
    usher.restart()
    team.let_go(stuck)
    team.expect_usage(queue)

    team.launch_group("app", "third", "fourth")
    team.set_active("app", True)
    team.expect_pods(third="Running", fourth="Running")
    team.expect_usage(queue, cpu=2)
    assert held.peak() == 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_pod_on_a_lost_node_counts_until_its_grace_period_is_over(team, nodes, kind):
    node = team.node("doomed")
    team.queue({"cpu": 2})
    spec = {"nodeSelector": {"kubernetes.io/hostname": node}, "terminationGracePeriodSeconds": 3}
    app = start(team, kind, pod_annotations={}, pod=spec)
    team.expect_replicas(app, Running=2)
    nodes.lose(node)
    hold(team, app)
    team.submit("next", {"cpu": 2})
    team.expect(next=RUNNING)
    admitted = condition(team.workload("next"), "Admitted")["lastTransitionTime"]
    ends = [pod["metadata"]["deletionTimestamp"] for pod in on_nodes(team, app)]
    assert len(ends) == 2
    assert admitted >= max(ends)


def default_request(team, cpu):
    """Returns once new pods get it."""
    spec = {"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}
    team.api.apply(LimitRange("defaults", team.name, spec=spec))

    def probe():
        pod = team.api.create(team.pod_manifest("probe", {}, queue=None), dry_run=True)
        return pod["spec"]["containers"][0]["resources"].get("requests")

    wait_for_value(probe, {"cpu": cpu})


@pytest.mark.parametrize("kind", ["statefulset", "leaderworkerset"])
def test_a_pod_that_a_limitrange_makes_larger_waits_for_more_quota(team, held, kind):
    queue = team.queue({"cpu": 2})
    default_request(team, "1")
    app = start(team, kind, {})
    team.expect_replicas(app, Running=2)
    default_request(team, "8")
    team.delete_pod("app-0")
    team.expect_waiting(workload_name(app, 0 if kind == "leaderworkerset" else None), "(16)")
    team.expect_replicas(app, gated=2)
    assert held.peak() == 2

    team.set_quota(queue, {"cpu": 16})
    team.expect_replicas(app, Running=2)
    team.expect_usage(queue, cpu=16)


def test_a_workload_follows_pods_that_ask_for_more_than_their_template(team, held):
    """Here the pods keep a default that is gone.  A webhook's sidecar is the same to Usher."""
    queue = team.queue({"cpu": 0})
    default_request(team, "4")
    app = start(team, "statefulset", {})
    team.expect_replicas(app, gated=2)
    default_request(team, "1")
    team.set_quota(queue, {"cpu": 2})
    name = workload_name(app)
    team.expect_waiting(name, "(8)")
    assert held.peak() == 0

    delete_pods(team, app)
    team.expect_replicas(app, Running=2)
    team.expect_usage(queue, cpu=2)
    assert held.peak() == 2


@pytest.mark.parametrize("kind", [StatefulSet, LeaderWorkerSet], ids=lambda kind: kind.name)
def test_a_parent_that_is_made_again_takes_over_its_orphaned_pods_and_quota(team, held, kind):
    queue = team.queue({"cpu": 4})
    default_request(team, "1")
    first = start(team, kind.name.lower(), {})
    team.expect_replicas(first, Running=2)
    pods = {uid_of(pod) for pod in team.pods_of(first)}
    team.api.delete(first, propagationPolicy="Orphan")
    team.expect_gone(first)
    team.settle()

    app = start(team, kind.name.lower(), {})

    def owners():
        workloads = team.api.items(Workload, team.name)
        return [o["uid"] for w in workloads for o in w["metadata"].get("ownerReferences", [])]

    wait_for_value(owners, [uid_of(app)])
    assert {uid_of(pod) for pod in on_nodes(team, app) if not is_deleted(pod)} == pods
    team.roll(app, "v2")
    team.expect_replicas(app, "v2", Running=2)
    team.expect_workloads(admitted=1)
    team.expect_usage(queue, cpu=2)
    assert held.peak() == 2


def test_orphaned_pods_hold_quota_only_for_themselves(team, held):
    team.queue({"cpu": 2})
    app = start(team, "statefulset")
    team.expect_replicas(app, Running=2)
    team.api.delete(app, propagationPolicy="Orphan")
    team.expect_gone(app)
    team.submit("next", pods=1)
    team.expect_reason("next", "insufficient unused quota")
    team.delete_pod("app-1")
    team.running_pods("next")
    assert (held.now(), held.peak()) == (2, 2)


def test_workers_that_wait_for_their_leader_start_under_its_admission(team, held):
    team.queue({"cpu": 3})
    llm = team.serve_groups("llm", 1, 3, spec={"startupPolicy": "LeaderReady"})
    team.expect_replicas(llm, Running=3)
    leader, worker = team.pod("llm-0"), team.pod("llm-0-1")

    def leader_now():
        return (team.api.find(leader) or {}).get("metadata", {})

    # The stand-in looks at pods as they are, so the worker must last until it has been seen to go.
    team.api.patch(worker, {"metadata": {"annotations": {simulator.TERMINATION: "infinity"}}})
    team.api.delete(worker)
    wait_for(lambda: "deletionTimestamp" in leader_now(), "the group's restart")
    team.api.patch(worker, {"metadata": {"annotations": {simulator.TERMINATION: "0"}}})
    old = (None, leader["metadata"]["uid"])
    wait_for(lambda: leader_now().get("uid") not in old, "a new leader")
    team.expect_replicas(llm, Running=3)
    assert is_true(team.group(llm, 0), "Admitted")
    assert (evictions(team.group(llm, 0)), held.peak()) == ({}, 3)
