"""Remedies for a job whose queue, class or own state keeps it out of the line."""

import pytest

from tests.cluster.kinds import AdmissionCheck, Cohort, LocalQueue

from .explaining import Asker, Cases, check
from .team import QUEUE, WAITING, K, group
from .training import HOST

pytestmark = pytest.mark.together

case = Cases()


# The job has no Workload.


@case(CreatePriorityClass="with the value 0")
def missing_pod_priority_class(team):
    team.queue()
    team.submit("job", pod={"priorityClassName": team.unique("class")})
    return "doesn't exist"


@case(CreateWorkloadPriorityClass="")
def missing_workload_priority_class(team):
    team.queue()
    team.submit("job", labels={K + "priority-class": team.unique("class")})
    return "doesn't exist"


# Queues.


@case(
    QueueName="to LocalQueue main",
    CreateLocalQueue="Create LocalQueue mian",
    alone=["CreateLocalQueue"],
)
def missing_local_queue(team):
    team.queue()
    team.submit("job", queue="mian")
    return "LocalQueue mian doesn't exist"


@case(ResumeLocalQueue="stop policy")
def stopped_local_queue(team):
    team.queue()
    local = team.api.patch(LocalQueue("main", team.name), {"spec": {"stopPolicy": "Hold"}})
    team.expect_verdict(local, "Active", "False", "Stopped")
    team.submit("job")
    return "LocalQueue main is"


@case(Quota="Create ClusterQueue", alone=["Quota"])
def missing_cluster_queue(team):
    team.local_queue({"metadata": {"name": team.unique("missing")}})
    team.submit("job", {"cpu": 2, "memory": "1Gi"})
    return "doesn't exist"


def inactive(team, **spec):
    team.local_queue(team.cluster_queue(**spec))
    team.submit("job")
    return f"ClusterQueue {team.unique('main')} is inactive"


@case(ResumeClusterQueue="stop policy")
def stopped_cluster_queue(team):
    return inactive(team, stopPolicy="Hold")


@case(CreateResourceFlavor="Create ResourceFlavor")
def missing_flavor(team):
    return inactive(team, resourceGroups=[group({team.unique("missing"): {"cpu": 1}})])


@case(DropCheck="missing, ")
def missing_and_inactive_checks(team):
    team.create(AdmissionCheck(team.unique("idle"), spec={"controllerName": "example.com/x"}))
    checks = [{"name": team.unique(name)} for name in ("missing", "idle")]
    return inactive(team, admissionChecksStrategy={"admissionChecks": checks})


@case(CreateTopology="Create Topology")
def missing_topology(team):
    team.flavor(topologyName=team.unique("missing"), nodeLabels={HOST: "worker"})
    return inactive(team)


@case(BreakCycle="parentName")
def cohort_cycle(team):
    for name, parent in ("ab", "ba"):
        team.create(Cohort(team.unique(name), spec={"parentName": team.unique(parent)}))
    return inactive(team, cohortName=team.unique("a"))


@case(QueueName="to LocalQueue other")
def terminating_cluster_queue(team):
    queue = team.queue({"cpu": 2})
    team.queue(name="other")
    team.run("first")
    team.api.delete(queue)
    team.expect_verdict(queue, "Active", "False", "Terminating")
    team.submit("job")
    return "is inactive"


@case(NamespaceLabel="with tier=gold")
def unselected_namespace(team):
    team.queue(namespaceSelector={"matchLabels": {"tier": "gold"}})
    team.submit("job")
    return "doesn't match ClusterQueue selector"


@case(NamespaceSelector="select namespace")
def missing_selector(team):
    team.queue(namespaceSelector=None)
    team.submit("job")
    return "doesn't match ClusterQueue selector"


@case(Ungate="example.com/gate")
def gated(team):
    team.queue()
    team.submit("job", annotations={K + "admission-gated-by": "example.com/gate"})
    return "gated by"


@case(QueueName="to LocalQueue main")
def queue_label_removed(team):
    team.queue()
    team.submit("job", queue="missing")
    team.expect(job=WAITING)
    team.edit("job", metadata={"labels": {QUEUE: None}})
    return "has no queue label"


@case(TimeLimit="1h0m0s")
def time_limit_too_long(team):
    team.api.patch(team.queue(), {"metadata": {"annotations": {"usher/max-runtime": "1h"}}})
    team.settle()
    team.submit("job", activeDeadlineSeconds=7200)
    return "exceeds usher/max-runtime"


@case(DropCheck="-silent")
def unanswered_check(team):
    check = team.create(AdmissionCheck(team.unique("silent"), spec={"controllerName": "a.b/c"}))
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    active["lastTransitionTime"] = check["metadata"]["creationTimestamp"]
    team.api.patch(check, {"status": {"conditions": [active]}}, "status")
    team.queue(admissionChecksStrategy={"admissionChecks": [{"name": team.unique("silent")}]})
    team.submit("job")
    team.expect(job="holding quota")
    return ""


@case(ResumeClusterQueue="stop policy")
def drained(team):
    queue = team.queue()
    team.run("job")
    team.api.patch(queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    team.expect(job=WAITING)
    return "is inactive"


@case(Resume="hold")
def held(team):
    team.queue()
    team.submit("job", annotations={"usher/hold": "true"})
    team.workload("job")
    return ""


@case(Activate="Reactivate")
def deactivated(team):
    team.queue()
    team.run("job")
    team.set_active("job", False)
    team.expect(job=WAITING)
    return "deactivated"


@case(Quota="End its backoff, and give")
def backoff(team):
    team.queue({"cpu": 0})
    team.submit("job")
    later = {"requeueState": {"count": 1, "requeueAt": "2999-01-01T00:00:00Z"}}
    team.api.patch(team.workload("job"), {"status": later}, "status")
    return "It queues again at"


@case(Quota="Lift the hold on it, and lift the stop policy of ClusterQueue")
def three_causes_at_once(team):
    team.local_queue(team.cluster_queue(stopPolicy="Hold"))
    team.submit("job", {"cpu": 3}, annotations={"usher/hold": "true"})
    team.workload("job")
    return ""


@case.each
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)
