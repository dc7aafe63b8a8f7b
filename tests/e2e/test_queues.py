"""Queue objects: their status, stop policies, selectors and finalizers."""

import pytest

from tests.cluster.kinds import (
    AdmissionCheck,
    LocalQueue,
    Namespace,
    ResourceFlavor,
    Topology,
)
from tests.cluster.wait import wait_for, wait_for_value

from .team import IN_USE, QUEUE, RUNNING, WAITING, amounts, group, verdict

pytestmark = pytest.mark.together

ONLY_LABELLED = {"managedJobsNamespaceSelector": {"matchLabels": {"managed": "true"}}}


def counts(team, queue):
    status = team.api.get(queue).get("status", {})
    return [status.get(f"{word}Workloads", 0) for word in ("pending", "reserving", "admitted")]


def test_queues_count_their_workloads_and_what_they_use(team, new_team):
    other = new_team()
    queue = team.queue({"cpu": 4, "memory": "8Gi"})
    ours, theirs = LocalQueue("main", team.name), other.local_queue(queue)
    team.submit("first", {"cpu": "1500m", "memory": "1Gi"})
    other.submit("second", {"cpu": 2})
    other.submit("third", {"cpu": 2})

    for each, numbers, used in [
        (queue, [1, 2, 2], {"cpu": "3500m", "memory": "1Gi"}),
        (ours, [0, 1, 1], {"cpu": "1500m", "memory": "1Gi"}),
        (theirs, [1, 1, 1], {"cpu": 2}),
    ]:
        wait_for_value(lambda each=each: counts(team, each), numbers)
        assert team.usage(each) == team.usage(each, "flavorsReservation") == amounts(used)

    team.delete("first")
    wait_for_value(lambda: (counts(team, queue), team.usage(queue)), ([0, 2, 2], {"cpu": 4}))
    wait_for_value(lambda: (counts(team, ours), team.usage(ours)), ([0, 0, 0], {}))


def test_nothing_is_written_while_nothing_changes(team, usher):
    queue = team.queue()
    team.submit("first")
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    team.expect_verdict(team.workload("first"), "PodsReady", "True", "Started")
    objects = [queue, LocalQueue("main", team.name), *team.workloads().values()]
    for each in objects[:2]:
        wait_for_value(lambda each=each: counts(team, each), [1, 1, 1])
    wait_for(lambda: "pendingWorkloadsStatus" in team.api.get(queue)["status"], "the pending list")
    before = [team.api.get(each) for each in objects]
    usher.restart()
    team.settle()
    assert [team.api.get(each) for each in objects] == before


def test_a_cluster_queue_is_inactive_until_its_flavor_exists(team):
    queue = team.cluster_queue(resourceGroups=[group({team.unique("late"): {"cpu": 1}})])
    local = team.local_queue(queue)
    team.submit("job")
    message = team.expect_verdict(queue, "Active", "False", "FlavorNotFound")
    assert f"references missing ResourceFlavor(s): {team.unique('late')}" in message
    team.expect_verdict(local, "Active", "False", "ClusterQueueIsInactive")
    team.expect_reason("job", f"ClusterQueue {team.unique('main')} is inactive")

    team.flavor("late")
    assert team.expect_verdict(queue, "Active", "True", "Ready") == "Can admit new workloads"
    team.expect_verdict(local, "Active", "True", "Ready")
    team.expect(job=RUNNING)


def test_a_lower_quota_stops_nobody_and_a_higher_one_admits(team):
    queue = team.queue({"cpu": 2})
    team.submit("first", {"cpu": 2})
    team.submit("second")
    team.expect(first=RUNNING, second=WAITING)
    team.set_quota(queue, {"cpu": 1})
    team.expect_still(first=RUNNING, second=WAITING)
    team.set_quota(queue, {"cpu": 3})
    team.expect(first=RUNNING, second=RUNNING)


@pytest.fixture(params=["ClusterQueue", "LocalQueue"])
def stoppable(request, team):
    """Either queue, with a running Job and room for another."""
    cluster_queue = team.queue({"cpu": 2})
    team.submit("early")
    team.expect(early=RUNNING)
    return cluster_queue if request.param == "ClusterQueue" else LocalQueue("main", team.name)


def test_hold_admits_nothing_and_lets_jobs_run_on(team, stoppable):
    team.api.patch(stoppable, {"spec": {"stopPolicy": "Hold"}})
    team.expect_verdict(stoppable, "Active", "False", "Stopped")
    team.submit("late")
    team.expect_reason("late", f"{stoppable['kind']} {stoppable['metadata']['name']} is inactive")
    team.expect_still(early=RUNNING, late=WAITING)
    team.api.patch(stoppable, {"spec": {"stopPolicy": "None"}})
    team.expect(early=RUNNING, late=RUNNING)


def test_hold_and_drain_evicts_until_it_is_lifted(team, stoppable):
    team.api.patch(stoppable, {"spec": {"stopPolicy": "HoldAndDrain"}})
    team.expect(early=WAITING)
    assert verdict(team.workload("early"), "Evicted") == ("True", f"{stoppable['kind']}Stopped")
    wait_for_value(lambda: team.usage(stoppable), {})
    team.api.patch(stoppable, {"spec": {"stopPolicy": "None"}})
    team.expect(early=RUNNING)
    assert verdict(team.workload("early"), "Evicted") == ("False", "QuotaReserved")


def test_a_cluster_queue_admits_only_from_namespaces_that_it_selects(team):
    team.queue(namespaceSelector={"matchLabels": {"department": "vision"}})
    team.submit("job")
    team.expect_reason("job", "workload namespace doesn't match ClusterQueue selector")
    team.api.patch(Namespace(team.name), {"metadata": {"labels": {"department": "vision"}}})
    team.expect(job=RUNNING)


def test_a_cluster_queue_without_a_selector_admits_from_nowhere(team):
    team.queue(namespaceSelector=None)
    team.submit("job")
    team.expect_reason("job", "workload namespace doesn't match ClusterQueue selector")


def test_a_job_without_a_queue_is_left_alone(team):
    team.queue({"cpu": 0})
    job = team.submit("job", queue=None)
    assert not job["spec"]["suspend"]
    team.running_pods("job")
    team.expect_still(job="without a Workload")


def test_a_local_queue_named_default_takes_jobs_without_a_queue(team):
    team.queue(name="default")
    job = team.submit("job", queue=None)
    assert (job["metadata"]["labels"][QUEUE], job["spec"]["suspend"]) == ("default", True)
    team.expect(job=RUNNING)


@pytest.mark.config({"manageJobsWithoutQueueName": True})
def test_jobs_without_a_queue_can_be_made_to_wait_for_one(team):
    team.queue()
    assert team.submit("job", queue=None)["spec"]["suspend"]
    team.expect(job=WAITING)
    team.edit("job", metadata={"labels": {QUEUE: "main"}})
    team.expect(job=RUNNING)


@pytest.mark.config(ONLY_LABELLED | {"manageJobsWithoutQueueName": True})
def test_an_unmanaged_namespace_is_not_captured_by_its_default_queue(team, new_team):
    managed = new_team(labels={"managed": "true"})
    team.queue(name="default")
    managed.queue(name="default")
    job = team.submit("job", queue=None)
    assert QUEUE not in job["metadata"].get("labels", {})
    assert not job["spec"]["suspend"]
    managed.submit("job", queue=None)
    managed.expect(job=RUNNING)
    assert team.workloads() == {}


@pytest.mark.config(ONLY_LABELLED)
def test_a_namespaces_jobs_are_queued_once_it_is_managed(team):
    team.queue()
    team.submit("job", suspend=True)
    team.expect_still(job="without a Workload")
    team.api.patch(Namespace(team.name), {"metadata": {"labels": {"managed": "true"}}})
    team.expect(job=RUNNING)


def delete_and_expect_kept(team, obj):
    wait_for(lambda: IN_USE in team.api.get(obj)["metadata"].get("finalizers", []), "the finalizer")
    team.api.delete(obj)
    team.settle()
    assert team.api.find(obj)


def test_a_deleted_cluster_queue_stays_while_a_job_holds_its_quota(team):
    queue = team.queue({"cpu": 2})
    team.submit("early")
    team.expect(early=RUNNING)
    delete_and_expect_kept(team, queue)
    team.expect_verdict(queue, "Active", "False", "Terminating")
    team.submit("late")
    team.expect(early=RUNNING, late=WAITING)
    team.delete("early")
    team.expect_gone(queue)
    team.expect_reason("late", f"ClusterQueue {team.unique('main')} doesn't exist")


def test_deleted_flavors_checks_and_topologies_stay_while_they_are_named(team):
    levels = [{"nodeLabel": "kubernetes.io/hostname"}]
    topology = team.create(Topology(team.unique("topology"), spec={"levels": levels}))
    check = team.create(AdmissionCheck(team.unique("check"), spec={"controllerName": "a.io/b"}))
    flavor = ResourceFlavor(
        team.flavor(topologyName=team.unique("topology"), nodeLabels={"pool": team.name})
    )
    checks = {"admissionChecks": [{"name": team.unique("check")}]}
    queue = team.cluster_queue(admissionChecksStrategy=checks)
    team.expect_verdict(queue, "Active", "False", "AdmissionCheckInactive")

    for obj in (topology, check, flavor):
        delete_and_expect_kept(team, obj)
    team.api.delete(queue)
    for obj in (queue, topology, check, flavor):
        team.expect_gone(obj)
