"""For each cause of waiting, a change that `explain` offers is applied, and the job starts.

A case sets its cause up around a Job named "job", and returns part of the reason that it gives.
"""

import os
import subprocess

import pytest

from tests.cluster.api import condition
from tests.cluster.kinds import AdmissionCheck, Cohort, LimitRange, LocalQueue
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, QUEUE, RUNNING, SLOW_TO_END, WAITING, K, container, group
from .training import BLOCK, HOST, LAYERS, PREFERRED, RACK, REQUIRED, SIZE, SLICE, TrainingTeam
from .views import Viewer, user_of

CASES = []
TAINT = {"key": "example.com/special", "effect": "NoSchedule"}
FIFO = {"queueingStrategy": "StrictFIFO"}
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


class Asker(TrainingTeam):
    """Remembers what it submits, so that it can submit it again."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.submitted = {}

    def submit(self, name, *args, **options):
        self.submitted[name] = self.manifest(name, *args, **options)
        return self.api.create(self.submitted[name])

    def run(self, name, *args, **options):
        self.submit(name, *args, **options)
        self.expect(**{name: RUNNING})

    def explain(self, reason):
        viewer = Viewer(self.api, self.name)

        def probe():
            if viewer.status("workload", name="job") != 200:
                return None
            message = viewer("workload", name="job")["workload"].get("message", "")
            return reason if reason in message else message

        wait_for_value(probe, reason)
        answer = viewer("explain", name="job")
        assert answer["complete"]
        return answer["remedies"]

    def apply(self, plane, remedy):
        """Runs the commands as they are printed.  Returns the name of the Job that should start."""
        again = None
        for change in remedy["changes"]:
            if change["action"] == "resubmit":
                again = edited(again or self.submitted["job"], change)
                continue
            subprocess.run(
                change["command"], shell=True, check=True, env=os.environ | plane.variables()
            )
            if change["action"] == "create" and "namespace" not in change["object"]["metadata"]:
                self._cluster_wide.append(change["object"])
        if not again:
            return "job"
        self.delete("job")
        self.api.create(merged(again, {"metadata": {"name": "again"}}))
        return "again"


def edited(job, change):
    pod = {
        "metadata": {"annotations": change.get("annotations", {})},
        "spec": change.get("spec", {}),
    }
    job = merged(job, {"spec": {"template": pod}})
    if "count" in change:
        job["spec"] |= {"parallelism": change["count"], "completions": change["count"]}
    if "container" in change:
        each = job["spec"]["template"]["spec"]["containers"][change["container"]]
        resources = {key: change.get(key, {}) for key in ("requests", "limits")}
        each["resources"] = merged(each["resources"], resources)
    return job


def case(**remedies):
    """Each keyword is a type of remedy to apply, with a part of its summary."""

    def register(setup):
        for kind, summary in remedies.items():
            CASES.append(pytest.param(setup, kind, summary, id=f"{setup.__name__}-{kind}"))

    return register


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


@case(QueueName="to LocalQueue main", CreateLocalQueue="Create LocalQueue mian")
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


@case(Quota="Create ClusterQueue")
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


# Requests.


@case(Request="request and limit of cpu to 2")
def above_a_limit_range(team):
    team.queue({"cpu": 9})
    limits = [{"type": "Container", "max": {"cpu": 2}}]
    team.create(LimitRange("range", team.name, spec={"limits": limits}))
    team.settle()
    team.submit("job", pod={"containers": [container({"cpu": 3}, {"cpu": 3})]})
    return "LimitRange constraints"


@case(Request="request and limit of cpu to 3")
def above_a_default_limit(team):
    team.queue({"cpu": 9})
    limits = [{"type": "Container", "default": {"cpu": 2}}]
    team.create(LimitRange("range", team.name, spec={"limits": limits}))
    team.settle()
    team.submit("job", {"cpu": 3})
    return "must not exceed its limits"


@case(RuntimeClass="runtimeClassName")
def missing_runtime_class(team):
    team.queue()
    team.submit("job", pod={"runtimeClassName": "missing"})
    return "RuntimeClass"


@case(ResourceClaims="resourceClaims")
def resource_claims(team):
    team.queue()
    team.submit("job", pod={"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]})
    return "resourceClaims"


# Quota and flavors.


@case(PodCount="2 pods instead of 4", Request="1 cpu per pod instead of 2", Quota="3 more cpu")
def quota_in_use(team):
    team.queue({"cpu": 8})
    team.run("first", {"cpu": 3})
    team.submit("job", {"cpu": 2}, pods=4)
    return "3 more needed"


@case(Priority="-p5")
def quota_held_by_lower_priority(team):
    team.queue(**PREEMPTS)
    for value in (2, 5, 9):
        team.priority(value)
    team.run("first", priority=3)
    team.submit("job")
    return "1 more needed"


@case(Request="2 cpu per pod instead of 4, and ask for 1Gi memory", Quota="and give")
def above_capacity_twice(team):
    team.queue({"cpu": 2, "memory": "1Gi"})
    team.submit("job", {"cpu": 4, "memory": "2Gi"})
    return "maximum capacity"


@case(Quota="7 more cpu")
def others_ahead_take_new_quota(team):
    team.queue({"cpu": 0, "memory": "8Gi"})
    team.submit("first", {"cpu": 2})
    team.submit("second", {"cpu": 2})
    team.submit("job", {"cpu": 3, "memory": "1Gi"})
    return "maximum capacity"


@case(Quota="1 more cpu")
def cohort_maximum(team):
    def cohort(name, quota, **spec):
        spec["resourceGroups"] = [group({team.flavor(): {"cpu": quota}})]
        team.create(Cohort(team.unique(name), spec=spec))

    cohort("top", 10)
    cohort("lab", {"nominalQuota": 0, "borrowingLimit": 2}, parentName=team.unique("top"))
    team.queue({"cpu": 0}, cohortName=team.unique("lab"))
    team.run("first", {"cpu": 2})
    team.submit("job")
    return "may use at most 2"


@case(Request=f"no {GPU}", Quota=f"a quota of 2 {GPU}")
def uncovered_resource(team):
    team.queue()
    team.submit("job", {"cpu": 1, GPU: 2})
    return "unavailable in ClusterQueue"


@case(Toleration="example.com/special")
def tainted_flavor(team):
    team.flavor(nodeTaints=[TAINT])
    team.queue()
    team.submit("job")
    return "untolerated taint"


@case(NodeSelector="zone=b")
def contradicting_selector(team):
    team.flavor(nodeLabels={"zone": "a"})
    team.queue()
    team.submit("job", pod={"nodeSelector": {"zone": "b", "disk": "ssd"}})
    return "doesn't match node affinity"


@case(Affinity="affinity")
def contradicting_affinity(team):
    team.flavor(nodeLabels={"zone": "a"})
    team.queue()
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    team.submit("job", pod={"affinity": {"nodeAffinity": required}})
    return "doesn't match node affinity"


# Topology.


@case(Preferred="preferred", TopologyLevel=BLOCK, PodCount="3 pods")
def rack_too_small(team):
    team.racks({"b1/r1/n1": 3, "b1/r2/n2": 3})
    team.train("job", 4, {REQUIRED: RACK})
    return "only 3 out of 4"


@case(SliceSize="size of 3 instead of 6")
def slices_too_large(team):
    team.racks({"b1/r1/n1": 3, "b1/r1/n2": 3})
    team.train("job", 6, {REQUIRED: RACK, SLICE: HOST, SIZE: "6"})
    return "doesn't allow to fit any"


@case(SliceSize="size of 1 instead of 2")
def nested_slices_too_large(team):
    team.racks({"b1/r1/n1": 1, "b1/r1/n2": 3})
    layers = f'[{{"topology": "{RACK}", "size": 4}}, {{"topology": "{HOST}", "size": 2}}]'
    team.train("job", 4, {REQUIRED: BLOCK, LAYERS: layers})
    return "slice(s) fit on level"


@case(TopologyLevel=RACK)
def slices_above_the_pod_set(team):
    team.racks({"b1/r1/n1": 2})
    team.train("job", 2, {REQUIRED: HOST, SLICE: RACK, SIZE: "2"})
    return "is above the podset topology"


@case(Uncordon="-n2")
def cordoned_nodes(team):
    team.racks({"b1/r1/n1": 2, "b1/r1/n2": 2, "b1/r2/n3": 2})
    team.cordon("n2")
    team.cordon("n3")
    team.settle()
    team.train("job", 4, {REQUIRED: RACK})
    return "cordoned: 2"


@case(Toleration="example.com/special")
def tainted_nodes(team):
    team.host("b1/r1/n1", 1, taints=[TAINT])
    team.racks({})
    team.train("job", 1, {REQUIRED: RACK})
    return "taint"


@case(Request=f"1 {GPU} per pod instead of 2")
def nodes_used_by_other_pods(team):
    team.racks({"b1/r1/n1": 2})
    team.occupy("n1", 1)
    team.settle()
    team.train("job", 1, {REQUIRED: RACK}, gpus=2)
    return f'resource "{GPU}"'


@case(NoTopology="no topology")
def flavor_without_topology(team):
    team.queue()
    team.submit("job", pod_annotations={REQUIRED: RACK})
    return "does not support TopologyAwareScheduling"


@case(Unconstrained="unconstrained")
def flavor_only_for_topology(team):
    team.host("b1/r1/n1", 1)
    flavors = {team.flavor(): {GPU: 0}, team.topology_flavor(): {GPU: 1}}
    team.queue(resourceGroups=[group(flavors)])
    team.train("job", 1)
    return "supports only TopologyAwareScheduling"


@case(TopologyLevel=HOST)
def unknown_level(team):
    team.racks({"b1/r1/n1": 1})
    team.train("job", 1, {PREFERRED: "example.com/row"})
    return "does not contain the requested level"


# Other workloads.


@case(Strategy="BestEffortFIFO", DeactivateOther="/job-head-")
def behind_a_strict_head(team):
    team.queue({"cpu": 2}, **FIFO)
    team.submit("head", {"cpu": 3})
    team.submit("job")
    return "Waiting behind"


@case(DeactivateOther="/job-head-")
def kept_for_another_queues_head(team):
    team.queue({"cpu": 4}, "strict", cohortName=team.name, **FIFO)
    team.queue({"cpu": 0}, cohortName=team.name)
    team.run("first", {"cpu": 2}, queue="strict")
    team.submit("head", {"cpu": 3}, queue="strict")
    team.expect(head=WAITING)
    team.submit("job")
    return "kept for the blocked StrictFIFO head"


@case(TimeLimit="run time to 5")
def behind_a_backfill_reservation(team):
    queue = team.queue({"cpu": 2})
    team.api.patch(queue, {"metadata": {"annotations": {"usher/backfill": "true"}}})
    team.run("first", activeDeadlineSeconds=3840)
    team.submit("large", {"cpu": 2})
    team.expect_reason("large", "holds the backfill reservation")
    team.submit("job")
    return "which holds the backfill reservation"


@case(DeactivateOther="which stops it")
def minimum_runtime(team):
    queue = team.queue(**PREEMPTS)
    team.api.patch(queue, {"metadata": {"annotations": {"usher/min-runtime": "1h"}}})
    team.run("first")
    team.submit("job", priority=1)
    return "minimum runtime"


@case(Quota="1 more cpu")
def victim_that_lingers(team):
    team.queue(**PREEMPTS)
    team.run("first", pod_annotations=SLOW_TO_END)
    team.running_pods("first")
    team.submit("job", priority=1)
    wait_for(lambda: condition(team.workload("first"), "Evicted"), "the eviction")
    return "Pending the preemption"


@case(Quota="more cpu")
def kept_for_a_preemptor(team):
    team.queue({"cpu": 2}, **PREEMPTS)
    team.run("first", pod_annotations=SLOW_TO_END)
    team.running_pods("first")
    team.submit("urgent", {"cpu": 2}, priority=1)
    team.expect_reason("urgent", "Pending the preemption")
    team.submit("job")
    return "Freed quota is kept for"


@case(Priority="-p2")
def preempted(team):
    team.queue(**PREEMPTS)
    team.priority(2)
    team.run("job")
    team.run("urgent", priority=1)
    team.expect(job=WAITING)
    return "1 more needed"


def check(plane, team, setup, kind, summary):
    remedies = team.explain(setup(team))
    offered = [each for each in remedies if each["type"] == kind]
    assert offered, remedies
    assert summary in offered[0]["summary"]
    team.expect(**{team.apply(plane, offered[0]): RUNNING})


@pytest.mark.parametrize(("setup", "kind", "summary"), CASES)
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)


def test_explaining_changes_nothing_and_names_no_other_team(plane, new_team):
    team, other = new_team(Asker), new_team(Asker)
    queue = team.queue({"cpu": 2}, **FIFO)
    other.expect_verdict(other.local_queue(queue), "Active", "True", "Ready")
    other.submit("secret", {"cpu": 3})
    other.expect(secret=WAITING)
    team.submit("job")
    team.expect(job=WAITING)

    answer = user_of(plane, team)("explain", name="job")
    assert {"Quota", "Strategy"} <= {each["type"] for each in answer["remedies"]}
    assert "secret" not in str(answer)
    team.expect_still(job=WAITING)


def test_a_job_that_runs_needs_no_remedy(new_team):
    team = new_team(Asker)
    team.queue()
    team.run("job")
    assert team.explain("") == []


@pytest.mark.config({"waitForPodsReady": {"timeout": "1h", "blockAdmission": True}})
def test_the_remedy_for_blocked_admission_starts_the_job(plane, new_team):
    def setup(team):
        team.queue({"cpu": 2})
        team.run("first", pod_annotations={"simulator.usher/ready": "false"})
        team.submit("job")
        return "PodsReady condition"

    check(plane, new_team(Asker), setup, "DeactivateOther", "/job-first-")
