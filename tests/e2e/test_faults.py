"""Faults that other queue managers have had, each with its right outcome."""

import contextlib
import time

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import (
    ClusterQueue,
    Deployment,
    Namespace,
    ResourceFlavor,
    Workload,
)
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import PATIENCE, wait_for, wait_for_value

from .team import FINISHED, RUNNING, SLOW_TO_END, WAITING, K, amount, group

pytestmark = pytest.mark.together


@contextlib.contextmanager
def without_webhooks(api, usher):
    """Lets Jobs with a queue label be created while Usher is down."""
    configurations = [each for each in usher.manifests if "webhooks" in each]
    for each in configurations:
        api.delete(each)
    wait_for(usher.webhooks_pass, "the API server to forget the webhooks")
    try:
        yield
    finally:
        usher.stop()
        for each in configurations:
            api.apply(each)
        wait_for(lambda: not usher.webhooks_pass(), "the API server to call the webhooks")


def test_finished_workloads_stay_finished_and_hold_nothing_after_a_restart(team, usher):
    queue = team.queue()
    team.submit("done")
    team.finish("done")
    team.expect(done=FINISHED)
    usher.kill()
    usher.start()
    team.submit("next")
    team.expect(done=FINISHED, next=RUNNING)
    wait_for_value(lambda: team.usage(queue), {"cpu": 1})


def test_what_happened_while_usher_was_down_is_caught_up_with(team, usher):
    team.queue({"cpu": 2})
    for name in ("ends", "deleted", "third", "fourth", "fifth"):
        team.submit(name)
    team.expect(ends=RUNNING, deleted=RUNNING, third=WAITING, fourth=WAITING, fifth=WAITING)
    orphan = team.workload("deleted")
    usher.kill()
    team.finish("ends")
    team.delete("deleted")
    wait_for(lambda: team.job("ends")["status"].get("completionTime"), "the Job to complete")
    usher.start()
    team.expect(ends=FINISHED, third=RUNNING, fourth=RUNNING, fifth=WAITING)
    team.expect_gone(orphan)


def test_jobs_created_while_usher_is_down_start_in_their_order(api, team, usher):
    team.queue()
    usher.stop()
    with without_webhooks(api, usher):
        for name in ("c", "a", "b"):
            time.sleep(1 - time.time() % 1)  # All that tells them apart is the second.
            team.submit(name, suspend=True)
        usher.start()
        team.expect(c=RUNNING, a=WAITING, b=WAITING)
        team.delete("c")
        team.expect(a=RUNNING, b=WAITING)


def test_a_job_found_running_without_an_admission_is_stopped(api, team, usher):
    team.queue({"cpu": 0})
    usher.stop()
    with without_webhooks(api, usher):
        team.submit("job")
        team.running_pods("job")
        usher.start()
        team.expect(job=WAITING)
        wait_for_value(lambda: team.pods("job"), [])


def test_an_eviction_that_a_kill_cut_short_is_completed(team, usher):
    team.queue()
    template = team.submit("job", pod_annotations=SLOW_TO_END)["spec"]["template"]
    team.submit("next")
    team.running_pods("job")
    team.set_active("job", False)
    wait_for(lambda: team.job("job")["spec"]["suspend"], "the Job to be suspended")
    usher.kill()
    team.release("job")
    usher.start()
    team.expect(job=WAITING, next=RUNNING)
    wait_for_value(lambda: team.job("job")["spec"]["template"], template)


def test_a_quota_too_large_to_count_does_not_wrap(team):
    team.queue({"cpu": "1E"})
    team.submit("job", {"cpu": 100})
    team.expect(job=RUNNING)


def test_a_request_too_large_to_count_does_not_wrap(team):
    queue = team.queue({"memory": "1Ei"})
    for pods in (1, 2, 3, 4):  # 4 times 4Ei is 2^64.
        team.submit(f"huge{pods}", {"memory": "4Ei"}, pods=pods)
        team.expect_reason(f"huge{pods}", "insufficient quota for memory")
    team.submit("small", {"memory": "1Gi"})
    team.expect(small=RUNNING)
    wait_for_value(lambda: team.usage(queue), {"memory": amount("1Gi")})


def test_a_newcomer_does_not_overtake_a_parked_job_of_higher_priority(team):
    team.priority(1)
    team.queue({"cpu": 2})
    team.submit("holder0", {"cpu": 2}, priority=100)
    team.expect(holder0=RUNNING)
    for turn in range(5):
        holder, parked, newcomer = f"holder{turn}", f"holder{turn + 1}", f"newcomer{turn}"
        team.submit(parked, {"cpu": 2}, priority=100)
        team.expect(**{parked: WAITING})
        manifest = team.manifest(newcomer, {"cpu": 1}, priority=1)
        team.delete(holder)
        team.api.create(manifest)
        team.expect(**{parked: RUNNING, newcomer: WAITING})


def test_an_indexed_job_holds_no_quota_for_indexes_that_are_over(team):
    queue = team.queue({"cpu": 3})
    team.submit("job", pods=3, completionMode="Indexed", backoffLimitPerIndex=0)
    succeeds, fails, _ = team.running_pods("job")
    team.end_pod(succeeds)
    team.end_pod(fails, status=1)
    wait_for_value(lambda: team.usage(queue), {"cpu": 1})
    team.expect(job=RUNNING)


def test_the_longest_legal_names_work(team, fresh_usher):
    def longest(word, length):
        return team.unique(word).ljust(length, "x")

    flavor, queue, local, job = longest("f", 253), longest("c", 253), "q" * 63, "j" * 63
    team.create(ResourceFlavor(flavor))
    spec = {"namespaceSelector": {}, "resourceGroups": [group({flavor: {"cpu": 1}})]}
    team.local_queue(team.create(ClusterQueue(queue, spec=spec)), local)
    submitted = team.submit(job, queue=local)
    # The API server refuses a label value of over 63 characters, and so would get no pod.
    (pod,) = team.running_pods(job)
    assert pod["metadata"]["labels"][K + "local-queue-name"] == local
    team.expect_event(submitted, "Started")


def test_a_namespace_with_running_and_waiting_jobs_can_be_deleted(team):
    queue = team.queue()
    # The namespace controller looks again only after half the pods' grace period.
    team.submit("running", pod={"terminationGracePeriodSeconds": 1})
    team.submit("waiting")
    team.submit("lost", queue="absent")
    team.expect(running=RUNNING, waiting=WAITING, lost=WAITING)
    team.api.delete(Namespace(team.name))
    wait_for(lambda: not team.api.find(Namespace(team.name)), "the namespace to go", 2 * PATIENCE)
    wait_for_value(lambda: team.usage(queue), {})


def test_with_usher_down_only_queued_work_is_refused(api, team, usher):
    queue = team.queue()
    team.submit("queued")
    team.expect(queued=RUNNING)
    guarded = (team.workload("queued"), queue, ResourceFlavor(team.flavor()))
    wait_for(lambda: all("finalizers" in api.get(o)["metadata"] for o in guarded), "finalizers")
    usher.kill()

    with pytest.raises(ApiError, match="failed calling webhook"):
        team.submit("refused")
    team.submit("plain", queue=None)
    team.running_pods("plain")
    repair = {"spec": {"template": {"metadata": {"annotations": {"repaired": "yes"}}}}}
    api.patch(Deployment("kueue-controller-manager", NAMESPACE), repair)

    # What Usher guards can be deleted by hand.
    team.delete("queued")
    for obj in guarded:
        api.delete(obj)
        api.patch(obj, {"metadata": {"finalizers": None}})
        team.expect_gone(obj)


def test_a_workload_that_makes_no_sense_affects_only_itself(api, team, usher):
    team.queue()
    usher.stop()
    with without_webhooks(api, usher):
        template = {"spec": {"containers": [{"resources": {"requests": {"cpu": "lots"}}}]}}
        spec = {"queueName": "main", "podSets": [{"template": template}]}
        bad = api.create(Workload("bad", team.name, spec=spec))
        usher.start()
        team.submit("job", suspend=True)
        team.expect(job=RUNNING)
        wait_for(lambda: "must be a quantity" in team.reason("bad"), "the bad Workload's reason")
        api.delete(bad)


def test_a_job_that_is_listed_before_its_unqueued_owner_is_still_queued(team, usher):
    team.queue()
    owner = team.submit("z-launcher", queue=None, suspend=True)["metadata"]
    reference = {"apiVersion": "batch/v1", "kind": "Job", "controller": True}
    child = team.manifest("child", suspend=True)
    child["metadata"]["ownerReferences"] = [reference | {k: owner[k] for k in ("name", "uid")}]
    team.submit("first")
    team.api.create(child)
    team.expect(first=RUNNING, child=WAITING)
    usher.restart()
    team.finish("first")
    team.expect(child=RUNNING)
