"""What kubectl prints for a job that is accepted, but will not do what its author expects."""

import json

import pytest

from tests.cluster.devices import pod_claims
from tests.cluster.kinds import (
    Cohort,
    Deployment,
    LeaderWorkerSet,
    LimitRange,
    LocalQueue,
    Node,
    ResourceFlavor,
    StatefulSet,
    Topology,
    Workload,
)
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .device_mappings import GPUS
from .every_kind import AnyKindTeam, kinds
from .sandboxes import LEASE
from .serving import ServingTeam
from .team import GPU, PRIORITY, QUEUE, RUNNING, TIME_LIMIT, WAITING, K, group
from .training import HOST, LAYERS, PREFERRED, RACK, REQUIRED, SIZE, SLICE

pytestmark = pytest.mark.together

NEVER = "the job can never"
MINIMUM = K + "job-min-parallelism"
DRY_RUN = ("apply", "--dry-run=server")


class WarnedTeam(AnyKindTeam, ServingTeam):
    def serving(self, kind, pods, requests=None, **options):
        """A manifest of a serving kind.  A LeaderWorkerSet has three replicas of `pods`."""
        metadata, template = self._parts("web", requests, **options)
        selector = {"matchLabels": template["metadata"]["labels"]}
        spec = {"replicas": pods, "selector": selector, "template": template}
        if kind == LeaderWorkerSet:
            replica = {"size": pods, "workerTemplate": template}
            spec = {"replicas": 3, "leaderWorkerTemplate": replica}
        return kind("web", self.name, metadata=metadata, spec=spec)


@pytest.fixture
def team(new_team):
    return new_team(WarnedTeam)


@pytest.fixture
def warnings(plane, usher_log):
    """Gives kubectl an object, by default in a dry run, and returns the warnings that it prints."""

    def run(obj, *command, accepted=True):
        command = [*(command or DRY_RUN), "-f", "-"]
        result = plane.kubectl(*command, stdin=json.dumps(obj), check=False)
        assert (result.returncode == 0) == accepted, result.stderr
        lines = result.stderr.splitlines()
        return [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning: ")]

    return run


def expect_one(lines, *parts):
    assert len(lines) == 1, lines
    assert all(part in lines[0] for part in parts), lines[0]


def annotated(obj, annotations):
    return merged(obj, {"metadata": {"annotations": annotations}})


def expect_key_warnings(warnings, obj):
    lines = warnings(annotated(obj, {REQUIRED: RACK, "usher/hodl": "true"}))
    assert len(lines) == 2, lines
    assert lines[0].startswith(f"metadata.annotations[{REQUIRED}]: is ignored here; it belongs on")
    assert lines[1].endswith("[usher/hodl]: means nothing to Usher; did you mean usher/hold?")


# Every kind.


@kinds()
def test_a_job_of_any_kind_gets_each_warning_and_a_right_one_none(team, warnings, kind):
    team.queue({"cpu": 3, "memory": "1Gi"})
    assert warnings(team.job_of(kind, "job", pods=3)) == []
    too_large = team.job_of(kind, "job", pods=4)
    expect_one(warnings(too_large), f"{NEVER} fit ClusterQueue {team.unique('main')}: ", "cpu")
    expect_key_warnings(warnings, team.job_of(kind, "job"))


@pytest.mark.parametrize("kind", [Deployment, StatefulSet, LeaderWorkerSet], ids=lambda k: k.name)
def test_a_serving_kind_is_judged_by_what_must_start_together(team, warnings, kind):
    team.queue({"cpu": 2})
    assert warnings(team.serving(kind, 2, priority=1, labels={TIME_LIMIT: "60"})) == []
    assert len(warnings(team.serving(kind, 3))) == (kind != Deployment)
    expect_one(warnings(team.serving(kind, 1, {"cpu": 3})), NEVER, "maximum capacity (2)")
    expect_key_warnings(warnings, team.serving(kind, 1))


def test_a_deployment_may_name_its_queue_on_its_template(team, warnings):
    team.queue({"cpu": 2})
    label = {"spec": {"template": {"metadata": {"labels": {QUEUE: "main"}}}}}
    assert warnings(merged(team.serving(Deployment, 3, queue=None), label)) == []
    too_large = team.serving(Deployment, 1, {"cpu": 3}, queue=None)
    expect_one(warnings(merged(too_large, label)), NEVER)


def test_a_pod_is_judged_with_the_pods_of_its_group_that_are_there(team, warnings):
    team.queue({"cpu": 4})
    expect_one(warnings(team.pod_manifest("pod", {"cpu": 5})), NEVER)
    expect_one(warnings(team.pod_manifest("pod", annotations={"usher/hodl": "true"})), "usher/hold")

    def member(name, cpu, **options):
        return team.pod_manifest(name, {"cpu": cpu}, group="gang", total=3, **options)

    fast = {K + "pod-group-fast-admission": "true"}
    expect_one(warnings(member("driver", 2, annotations=fast)), NEVER, "(6)")
    assert warnings(member("driver", 2), "apply") == []
    assert warnings(member("first", 1), "apply") == []
    expect_one(wait_for(lambda: warnings(member("second", 2)), "the warning"), NEVER)
    assert warnings(member("second", 1), "apply") == []
    team.expect_pods(driver="Running", first="Running", second="Running")


def test_a_workload_without_a_job_is_warned_of(team, warnings):
    team.queue({"cpu": 2})

    def workload(count):
        pod_set = {"name": "main", "count": count, "template": team.template()}
        return Workload("bare", team.name, spec={"queueName": "main", "podSets": [pod_set]})

    assert warnings(workload(2)) == []
    expect_one(warnings(workload(3)), NEVER)


# What can never fit.


@pytest.mark.main
def test_a_job_that_is_warned_of_is_accepted_and_waits_for_that_reason(team, warnings):
    team.queue({"cpu": 2}, name="default")
    job = team.manifest("job", pods=3, queue=None)
    (warning,) = warnings(job)
    assert warnings(job, "apply", "--server-side", "--dry-run=server") == [warning]
    assert team.jobs() == []
    assert warnings(job, "apply") == [warning]
    team.expect_reason("job", warning.partition(": ")[2])


def test_each_lasting_cause_is_named(team, warnings):
    flavor = team.flavor("arm", nodeLabels={"arch": "arm"})
    queue = team.queue(resourceGroups=[group({flavor: {"cpu": 8}})])
    team.api.patch(queue, {"metadata": {"annotations": {"usher/max-runtime": "1h"}}})
    team.queue(name="closed", namespaceSelector={"matchLabels": {"team": "other"}})
    limits = {"limits": [{"type": "Container", "max": {"cpu": 4}}]}
    team.create(LimitRange("small", team.name, spec=limits))
    team.settle()
    for options, cause in [
        ({"requests": {"cpu": 1, GPU: 1}}, f"resource {GPU} unavailable in ClusterQueue"),
        ({"pod": {"nodeSelector": {"arch": "x86"}}}, "doesn't match node affinity"),
        ({"pod_annotations": {REQUIRED: RACK}}, "does not support TopologyAwareScheduling"),
        ({"labels": {TIME_LIMIT: "3601"}}, "exceeds usher/max-runtime"),
        ({"queue": "closed"}, "namespace doesn't match ClusterQueue selector"),
        ({"requests": {"cpu": 5}}, "didn't satisfy LimitRange"),
    ]:
        expect_one(warnings(team.manifest("job", **options)), NEVER, cause)


def test_a_job_that_only_has_to_wait_gets_no_warning(team, warnings):
    queue = team.queue({"cpu": 2}, queueingStrategy="StrictFIFO")
    team.submit("running", pods=2)
    team.submit("head", pods=3)
    team.expect(running=RUNNING, head=WAITING)
    assert warnings(team.manifest("job", pods=2)) == []
    team.api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    team.expect_verdict(queue, "Active", "False", "Stopped")
    assert warnings(team.manifest("job", pods=2)) == []


def test_a_job_may_borrow_up_to_the_limit(team, warnings):
    cohort = team.unique("cohort")
    team.create(Cohort(cohort, spec={"resourceGroups": [group({team.flavor(): {"cpu": 1}})]}))
    team.queue({"cpu": 9}, name="lender", cohortName=cohort)
    team.queue({"cpu": 0}, cohortName=cohort)
    team.queue({"cpu": {"nominalQuota": 0, "borrowingLimit": 4}}, "limited", cohortName=cohort)
    assert warnings(team.manifest("job", pods=10)) == []
    expect_one(warnings(team.manifest("job", pods=11)), "maximum capacity (10)")
    expect_one(warnings(team.manifest("job", pods=5, queue="limited")), "maximum capacity (4)")


def test_a_job_that_may_start_in_part_is_judged_by_its_minimum(team, warnings):
    team.queue({"cpu": 2})
    assert warnings(team.manifest("job", pods=9, annotations={MINIMUM: "2"})) == []
    lines = warnings(team.manifest("job", pods=9, annotations={MINIMUM: "3"}))
    expect_one(lines, "even at its smallest size", "request (3) > maximum capacity (2)")


def test_nodes_count_against_a_job_only_if_more_of_them_would_not_help(team, warnings):
    def gpus(pods, each, annotations):
        return warnings(team.manifest("job", {GPU: each}, pods=pods, pod_annotations=annotations))

    team.racks({})
    assert gpus(3, 4, {REQUIRED: RACK}) == []
    expect_one(gpus(3, 400, {REQUIRED: RACK}), "maximum capacity (1k)")

    for path in ("b1/r1/n1", "b1/r1/n2", "b1/r2/n3"):
        team.host(path, 4)
    team.cordon("n1")
    leaving = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
    team.api.patch(Node(team.unique("n2")), {"spec": {"taints": [leaving]}})
    team.occupy("n3", 4)
    team.settle()
    assert gpus(2, 4, {REQUIRED: RACK}) == []
    assert gpus(9, 4, {PREFERRED: RACK}) == []
    assert gpus(18, 2, {SLICE: HOST, SIZE: "2"}) == []
    layers = [{"topology": RACK, "size": 4}, {"topology": HOST, "size": 2}]
    assert gpus(16, 2, {LAYERS: json.dumps(layers)}) == []
    expect_one(gpus(3, 4, {REQUIRED: RACK}), "the present nodes of", "only 2 out of 3 pod(s)")
    expect_one(gpus(1, 5, {PREFERRED: RACK}), "the present nodes of", f'resource "{GPU}": 3')


def test_an_edit_is_warned_of_only_for_what_it_brings(team, warnings):
    queue = team.queue({"cpu": 2})
    job = team.manifest("job", pods=3, annotations={"usher/hodl": "true"}, completions=9)
    assert len(warnings(job, "apply")) == 2
    team.expect(job=WAITING)
    assert warnings(annotated(job, {"note": "new"}), "apply") == []
    expect_one(warnings(annotated(job, {"usher/colour": "red"})), "usher/colour")
    larger = merged(job, {"spec": {"parallelism": 4}})
    expect_one(warnings(larger), NEVER, "(4)")
    team.set_quota(queue, {"cpu": 4})
    team.expect(job=RUNNING)
    assert warnings(merged(larger, {"metadata": {"name": "next", "annotations": None}})) == []


def test_a_standby_warns_as_the_leader_does(team, usher, warnings):
    team.racks({"b1/r1/n1": 4})
    usher.stop()
    holder = {"holderIdentity": "another", "leaseDurationSeconds": 600}
    team.api.patch(LEASE, {"spec": holder})
    try:
        usher.launch().wait_until(usher.webhooks_pass, "its webhooks called")
        too_large = team.manifest("job", {GPU: 5})
        expect_one(wait_for(lambda: warnings(too_large), "the warning"), "the present nodes of")
        team.host("b1/r1/n2", 5)
        wait_for(lambda: not warnings(too_large), "the warning to go")
        assert team.api.get(LEASE)["spec"]["holderIdentity"] == "another"
    finally:
        usher.restart()


# Keys.


@pytest.mark.main
def test_a_wrong_key_is_named_with_its_place(team, warnings):
    team.queue()
    assert warnings(team.manifest("job", annotations={PREFERRED: RACK})) == [
        f"metadata.annotations[{PREFERRED}]: is ignored here; it belongs on a pod template, in "
        "spec.template.metadata.annotations"
    ]
    unqueued = team.manifest("job", queue=None, labels={K + "queuename": "main"})
    assert warnings(unqueued) == [
        f"metadata.labels[{K}queuename]: means nothing to Usher; did you mean {QUEUE}?"
    ]
    lines = warnings(team.manifest("job", pod_annotations={K + "podset-requried-topology": RACK}))
    expect_one(lines, "spec.template.metadata.annotations[", f"did you mean {REQUIRED}?")

    queue = LocalQueue("new", team.name, spec={"clusterQueue": "any"})
    expect_one(warnings(annotated(queue, {"usher/max-runtime": "1h"})), "only on a ClusterQueue")


def test_what_usher_and_other_controllers_write_gets_no_warning(team, warnings):
    team.racks({"b1/r1/n1": 4})
    team.train("job", 2, {REQUIRED: RACK}, priority=1)
    pod = team.running_pods("job")[0]
    team.api.create(team.pod_manifest("one", group="gang", total=1))
    web = team.api.create(team.serving(StatefulSet, 1, priority=1))
    team.expect_pods(one="Running", **{"web-0": "Running"})

    def copy_of(stored, **spec):
        """As `kubectl get -o yaml` gives it, with a new name and without an owner."""
        kept = {key: stored["metadata"].get(key) for key in ("labels", "annotations", "namespace")}
        fresh = {"metadata": kept | {"name": "copy"}, "spec": stored["spec"] | spec, "status": None}
        return merged({}, stored | fresh)

    for copy in [
        copy_of(team.job("job"), manualSelector=True),
        copy_of(team.api.get(web)),
        copy_of(team.pod("one"), nodeName=None),
        *(copy_of(each) for each in team.api.items(Workload, team.name)),
    ]:
        assert warnings(copy, "create", "--dry-run=server") == [], copy

    # The mistake would be in the Job's template, and only its controller would hear of it.
    made = annotated(copy_of(pod, nodeName=None), {"usher/hodl": "true"})
    made["metadata"]["ownerReferences"] = pod["metadata"]["ownerReferences"]
    assert warnings(made, "create", "--dry-run=server") == []


def test_a_users_text_stays_text(team, warnings):
    team.queue()
    key = 'usher/\x1b[2J"%s%n\\\r\nWarning: \u202eforged'
    lines = warnings(team.manifest("job", annotations={key: "x"}), accepted=False)
    expect_one(lines, r'["usher/\u001b[2J\"%s%n\\\u000d\nWarning: ???forged"]')
    lines = warnings(team.manifest("job", labels={PRIORITY: "\x1b" + "x" * 9999}), accepted=False)
    expect_one(lines, 'WorkloadPriorityClass "?xxx', "x...")
    assert len(lines[0]) < 500


def test_a_long_list_of_warnings_says_how_many_more_there_are(team, warnings):
    team.queue()
    lines = warnings(
        team.manifest("job", pods=2, annotations={f"usher/{i}": "" for i in range(20)})
    )
    assert (len(lines), lines[-1]) == (9, "and at least 13 more")
    assert lines[0].startswith(NEVER)


@pytest.mark.dra
def test_no_job_is_warned_of_for_devices_that_may_still_come(team, devices, warnings):
    labels = {"example.com/team": team.name}
    devices.node("a", 0, labels=labels)
    topology = Topology(team.unique("hosts"), spec={"levels": [{"nodeLabel": HOST}]})
    name = team.create(topology)["metadata"]["name"]
    flavor = team.flavor(nodeLabels=labels, topologyName=name)
    team.api.patch(ResourceFlavor(flavor), annotated({}, {"usher/quota-from-nodes": "true"}))
    team.queue(resourceGroups=[group({flavor: {"cpu": 9, GPUS: 2}})])
    claims, too_many = devices.template("one", 1), devices.template("three", 3)
    refusal = "(3) > maximum capacity (2)"
    wait_for(lambda: refusal in "".join(warnings(team.manifest("job", pod=too_many))), refusal)
    assert warnings(team.manifest("job", pod=claims)) == []
    wait_for_value(lambda: warnings(team.manifest("job", {devices.extended: 1})), [])
    assert warnings(team.manifest("job", pod=pod_claims("absent"))) == []
