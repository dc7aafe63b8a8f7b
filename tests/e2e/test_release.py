"""Quota is released only once a Job's controller makes no more pods, and those it has are gone."""

import contextlib
import threading

import pytest

from tests.cluster import nodes as simulator
from tests.cluster.api import Watch, condition
from tests.cluster.kinds import Deployment, Event, Job, Pod, Workload
from tests.cluster.wait import wait_for, wait_for_value

from .pods import PodTeam
from .prometheus import Monitoring, values
from .team import FINISHED, RUNNING, SLOW_TO_END, WAITING, K, container, evictions

pytestmark = pytest.mark.together

PREEMPTS = {"withinClusterQueue": "LowerPriority"}
SECONDS_TO_END = {simulator.TERMINATION: "2"}
SHORT_GRACE = {"terminationGracePeriodSeconds": 1}
HOST = "kubernetes.io/hostname"


@pytest.fixture
def team(new_team):
    return new_team(PodTeam)


def state(workload, team):
    return condition(team.api.get(workload), "State")


def expect_warning(team, reason, *parts):
    def probe():
        notes = [each["message"] for each in team.api.items(Event, team.name, fieldSelector=where)]
        return any(all(part in note for part in parts) for note in notes)

    where = f"reason={reason},type=Warning"
    wait_for(probe, f"the event {reason} about {parts}")


def name_of(obj):
    return obj["metadata"]["name"]


@pytest.mark.main
def test_a_job_that_is_preempted_as_its_first_pod_appears_overlaps_nobody(team, held):
    team.queue({"cpu": 40}, preemption=PREEMPTS)
    victim = team.manifest("victim", pods=40, priority=1, pod_annotations=SECONDS_TO_END)
    urgent = team.manifest("urgent", {"cpu": 40}, priority=2)
    team.submit("first", {"cpu": 40}, priority=1)
    team.running_pods("first")
    team.api.create(victim)
    # So the victim starts with a status that says it is suspended.
    wait_for(lambda: condition(team.job("victim"), "Suspended"), "the Job controller")
    appeared = threading.Event()

    def on_pod(event, pod):
        if name_of(pod).startswith("victim"):
            appeared.set()

    with contextlib.closing(Watch(team.api, Pod, on_pod, team.name)):
        team.finish("first")
        assert appeared.wait(30)
        team.api.create(urgent)
    team.running_pods("urgent")
    team.expect(victim=WAITING)
    assert held.peak() == 40


def hold(team):
    team.edit("first", metadata={"annotations": {"usher/hold": "true"}})


def force_workload_away(team):
    workload = team.workload("first")
    team.api.delete(workload)
    team.api.patch(workload, {"metadata": {"finalizers": None}})


def orphan_pods(team):
    pods = team.pods("first")
    team.delete("first", propagationPolicy="Orphan")
    team.expect_gone(Job("first", team.name))
    team.expect_still(second=WAITING)
    for pod in pods:
        team.api.delete(pod)


def pass_deadline(team):
    team.edit("first", spec={"activeDeadlineSeconds": 1})


STOPS = {
    "foreground": lambda team: team.delete("first", propagationPolicy="Foreground"),
    "background": lambda team: team.delete("first", propagationPolicy="Background"),
    "orphan": orphan_pods,
    "workload": lambda team: team.api.delete(team.workload("first")),
    "workload by force": force_workload_away,
    "hold": hold,
    "deadline": pass_deadline,
}


def stop_the_first_of_two(team, stop):
    """Returns the Workload of the first, whose pods then go on terminating."""
    team.queue({"cpu": 4})
    team.submit("first", {"cpu": 2}, pods=2, pod_annotations=SLOW_TO_END)
    team.running_pods("first")
    workload = team.workload("first")
    team.submit("second", {"cpu": 2}, pods=2)
    team.expect(second=WAITING)
    STOPS[stop](team)
    wait_for_value(
        lambda: ["deletionTimestamp" in p["metadata"] for p in team.pods("first")], 2 * [True]
    )
    return workload


def expect_second_to_follow(team, held, workload):
    team.expect_reason("second", "pods", f"{team.name}/{name_of(workload)}")
    team.expect_still(second=WAITING)
    team.release("first")
    team.running_pods("second")
    assert held.peak() == 4


@pytest.mark.main
@pytest.mark.parametrize("stop", STOPS)
def test_the_next_job_starts_only_once_the_pods_have_ended(team, held, stop):
    expect_second_to_follow(team, held, stop_the_first_of_two(team, stop))


def test_a_deleted_job_is_never_said_to_be_evicted(team, held, history):
    expect_second_to_follow(team, held, stop_the_first_of_two(team, "background"))
    said = [condition(each, "QuotaReserved").get("message", "") for each in history.versions]
    assert any("Waiting for the pods of" in each for each in said)
    assert not any("Evicted" in each for each in said)


@pytest.mark.parametrize("stop", ["background", "orphan", "workload by force", "hold"])
def test_a_restart_frees_nothing_early(team, held, usher, stop):
    workload = stop_the_first_of_two(team, stop)
    usher.kill()
    usher.start()
    expect_second_to_follow(team, held, workload)


def test_jobs_that_are_deleted_as_they_start_never_overlap(team, held):
    team.queue({"cpu": 4})
    policies = ["Foreground", "Background", "Foreground"]
    for i in range(len(policies) + 1):
        team.submit(f"job{i}", {"cpu": 2}, pods=2, pod_annotations=SECONDS_TO_END)
    for i, policy in enumerate(policies):
        team.expect(**{f"job{i}": RUNNING})
        team.delete(f"job{i}", propagationPolicy=policy)
    team.running_pods(f"job{len(policies)}")
    assert held.peak() == 4


def test_orphaned_pods_are_charged_as_they_remain_and_can_be_preempted(team, held):
    queue = team.queue({"cpu": 3}, preemption=PREEMPTS)
    team.submit("job", pods=3, priority=1)
    ended, *others = team.running_pods("job")
    workload = team.workload("job")
    team.delete("job", propagationPolicy="Orphan")
    team.expect_gone(Job("job", team.name))
    team.end_pod(ended)
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    expect_warning(team, "PodsLeftRunning", *map(name_of, others))
    assert state(workload, team)["reason"] == "Ending"

    team.submit("urgent", {"cpu": 3}, priority=2)
    team.running_pods("urgent")
    assert held.peak() == 3
    team.expect_verdict(workload, "Finished", "True", "OwnerNotFound")
    team.api.delete(workload)


def test_a_replacement_beside_a_terminating_pod_is_charged(team):
    queue = team.queue({"cpu": 3})
    team.submit("job", {"cpu": 1}, pod_annotations=SLOW_TO_END)
    (old,) = team.running_pods("job")
    team.api.delete(old)
    wait_for(lambda: len(team.pods("job")) == 2, "a replacement", timeout=60)
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.submit("next", {"cpu": 2})
    team.expect_reason("next", "beyond their admission", name_of(team.workload("job")))
    team.api.patch(old, {"metadata": {"annotations": {simulator.TERMINATION: "0"}}})
    team.expect(job=RUNNING, next=RUNNING)


def test_a_pod_that_never_ends_is_named_and_holds_only_its_own_share(plane, team, usher):
    monitoring = Monitoring(plane, usher)
    queue = team.queue({"cpu": 3})
    team.submit("job", pods=3, pod_annotations=SLOW_TO_END, pod=SHORT_GRACE)
    stuck, *others = team.running_pods("job")
    for pod in others:
        team.api.patch(pod, {"metadata": {"annotations": {simulator.TERMINATION: "0"}}})
    team.edit("job", metadata={"annotations": {"usher/hold": "true"}})

    def n_stuck():
        scraped = monitoring.scrape()
        return values(scraped, "usher_cluster_queue_stuck_pods", cluster_queue=name_of(queue))

    expect_warning(team, "PodsStuck", name_of(stuck))
    assert n_stuck() == [1]
    wait_for_value(lambda: team.usage(queue), {"cpu": 1})
    assert name_of(stuck) in state(team.workload("job"), team)["message"]
    team.release("job")
    wait_for_value(lambda: team.usage(queue), {})
    assert n_stuck() == [0]
    team.edit("job", metadata={"annotations": {"usher/hold": None}})
    team.running_pods("job")
    wait_for_value(lambda: team.usage(queue), {"cpu": 3})


@pytest.mark.parametrize("stop", ["background", "hold", "deadline"])
def test_a_pod_on_a_lost_node_counts_until_its_grace_period_is_over(team, nodes, stop):
    node = team.node("doomed")
    team.queue()
    team.submit("first", pod={"nodeSelector": {HOST: node}, "terminationGracePeriodSeconds": 3})
    (pod,) = team.running_pods("first")
    team.submit("second")
    nodes.lose(node)
    STOPS[stop](team)
    team.expect(second=RUNNING)
    admitted = condition(team.workload("second"), "Admitted")["lastTransitionTime"]
    assert admitted >= team.api.get(pod)["metadata"]["deletionTimestamp"]


def test_a_job_that_is_suspended_past_the_webhook_resumes_once_its_pods_are_gone(team, held, plane):
    team.queue({"cpu": 4})
    team.submit("job", pods=4, pod_annotations=SLOW_TO_END)
    team.running_pods("job")
    team.set_suspend_past_the_webhook(plane, "job", True)
    wait_for(lambda: all("deletionTimestamp" in p["metadata"] for p in team.pods("job")), "a stop")
    team.expect_still(job="admitted but suspended")
    team.release("job")
    team.running_pods("job")
    expect_warning(team, "Resumed", "usher/hold")
    assert held.peak() == 4


def test_pods_that_another_manager_left_under_a_finished_workload_are_charged(team, usher):
    queue = team.queue()
    team.submit("left")
    (pod,) = team.running_pods("left")
    team.submit("next")
    workload = team.workload("left")
    done = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": ""}
    conditions = [
        *workload["status"]["conditions"],
        done | {"lastTransitionTime": simulator.timestamp()},
    ]
    team.delete("left", propagationPolicy="Orphan")
    team.expect_gone(Job("left", team.name))
    team.api.patch(workload, {"status": {"conditions": conditions}}, "status")
    usher.restart()
    team.expect_reason("next", "Waiting for the pods of", name_of(workload))
    assert team.usage(queue) == {"cpu": 1}
    team.end_pod(pod)
    team.expect(next=RUNNING)
    team.api.delete(workload)


def owned_by(obj):
    reference = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "controller": True}
    return [reference | {key: obj["metadata"][key] for key in ("name", "uid")}]


def test_a_deployment_made_from_a_running_jobs_template_is_not_that_job(team):
    queue = team.queue()
    team.submit("first")
    team.running_pods("first")
    template = team.job("first")["spec"]["template"]
    labels = {"app": "copy", K + "podset": "main"}
    template["metadata"]["labels"] = labels
    template["spec"]["restartPolicy"] = "Always"
    spec = {"selector": {"matchLabels": labels}, "template": template}
    team.create(Deployment("copy", team.name, spec=spec))

    def copies():
        pods = team.api.items(Pod, team.name, labelSelector="app=copy")
        return [name_of(pod) for pod in pods if pod["status"]["phase"] == "Running"]

    before = wait_for(copies, "the copy to run")
    team.submit("second")
    hold(team)
    team.running_pods("second")
    assert (copies(), team.usage(queue)) == (before, {"cpu": 1})


def test_a_pod_that_no_node_can_take_does_not_fill_the_queue(team):
    queue = team.queue({"cpu": 3})
    team.submit("job")
    team.running_pods("job")
    metadata = {"labels": {K + "podset": "main"}}
    metadata["annotations"] = {K + "workload": name_of(team.workload("job"))}
    spec = {"containers": [container({"cpu": 10_000})]}
    team.create(Pod("huge", team.name, metadata=metadata, spec=spec))
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.submit("next")
    team.running_pods("next")


def test_a_child_that_nobody_else_stops_does_not_hold_up_an_eviction(team):
    team.queue()
    first = team.submit("first")
    team.running_pods("first")
    child = team.manifest("child", queue=None, parallelism=0)
    child["metadata"]["ownerReferences"] = owned_by(first)
    team.api.create(child)
    team.submit("second")
    hold(team)
    team.running_pods("second")
    assert team.api.get(child)["spec"]["suspend"]


def test_a_second_workload_of_a_running_job_goes_with_its_charge(team):
    queue = team.queue({"cpu": 2})
    team.submit("job")
    (pod,) = team.running_pods("job")
    original = team.workload("job")
    metadata = {"finalizers": original["metadata"]["finalizers"]}
    twin = team.api.create(Workload("twin", team.name, metadata=metadata, spec=original["spec"]))
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.api.patch(twin, {"metadata": {"ownerReferences": owned_by(team.job("job"))}})
    team.expect_gone(twin)
    wait_for_value(lambda: team.usage(queue), {"cpu": 1})
    assert [name_of(each) for each in team.running_pods("job")] == [name_of(pod)]


def test_a_partly_admitted_job_is_charged_only_for_the_pods_that_are_left(team):
    queue = team.queue({"cpu": 4})
    team.submit("job", pods=6, annotations={K + "job-min-parallelism": "2"})
    for pod in team.running_pods("job", 4):
        team.end_pod(pod)
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.submit("next", {"cpu": 2})
    team.expect(job=RUNNING, next=RUNNING)
    assert not evictions(team.workload("job"))


def test_a_work_queue_is_not_charged_for_pods_that_it_will_not_replace(team):
    queue = team.queue({"cpu": 4})
    team.submit("job", pods=4, completions=None)
    succeeds, fails, *others = team.running_pods("job")
    team.end_pod(succeeds)
    wait_for_value(lambda: team.usage(queue), {"cpu": 3})
    team.end_pod(fails, 1)
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    for pod in others:
        team.end_pod(pod)
    team.expect(job=FINISHED)


def test_a_group_whose_workload_is_too_large_to_store_holds_nothing_and_says_why(team):
    team.queue({"cpu": 10})
    for i in range(4):
        main = container({"cpu": i + 1}, env=[{"name": "DATA", "value": "x" * 450_000}])
        team.launch(f"p{i}", group="large", total=4, pod={"containers": [main]})
    expect_warning(team, "RequestRefused", "too large")
    team.submit("next", {"cpu": 10})
    team.running_pods("next")
    assert not team.api.find(Workload("large", team.name))
