"""Provisioning checks, with the test as the provider.  test_autoscaled.py has an autoscaler."""

import hashlib

import pytest

from tests.cluster.kinds import (
    AdmissionCheck,
    Pod,
    PodTemplate,
    ProvisioningRequest,
    ProvisioningRequestConfig,
    Workload,
)
from tests.cluster.nodes import timestamp
from tests.cluster.wait import wait_for, wait_for_value

from .team import QUEUE, RUNNING, K, container, group

pytestmark = pytest.mark.together

CLASS = "by-hand.example.com"
CONSUME = "autoscaling.x-k8s.io/consume-provisioning-request"
HOST = "kubernetes.io/hostname"
FROM_DETAIL = {"nodeSelector": [{"key": HOST, "valueFromProvisioningClassDetail": "node"}]}
POD_SPEC = {"restartPolicy": "Never", "containers": [container({"cpu": 1})]}


def provisioned_queue(team, flavor=None, **config):
    """Makes a queue with one check, which has the team's name and is returned."""
    reference = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig"}
    spec = {"controllerName": K + "provisioning-request"}
    spec["parameters"] = reference | {"name": team.name}
    check = team.create(AdmissionCheck(team.name, spec=spec))
    team.expect_verdict(check, "Active", "False", "BadParametersRef")
    team.create(
        ProvisioningRequestConfig(team.name, spec={"provisioningClassName": CLASS} | config)
    )
    team.queue(
        resourceGroups=[group({team.flavor(**flavor or {}): {"cpu": 4}})],
        admissionChecksStrategy={"admissionChecks": [{"name": team.name}]},
    )
    return check


def names(team, kind):
    return [each["metadata"]["name"] for each in team.api.items(kind, team.name)]


def request_for(team, workload, attempt=1):
    name = f"{workload['metadata']['name']}-{team.name}-{attempt}"
    return wait_for(lambda: team.api.find(ProvisioningRequest(name, team.name)), name)


def answer(team, request, kind, message=""):
    condition = {"type": kind, "status": "True", "reason": kind, "message": message}
    status = {"conditions": [condition | {"lastTransitionTime": timestamp()}]}
    status["provisioningClassDetails"] = {"node": "worker"}
    team.api.patch(request, {"status": status}, "status")


def expect_updated(pods, request):
    for pod in pods:
        assert pod["metadata"]["annotations"][CONSUME] == request["metadata"]["name"]
        assert pod["spec"]["nodeSelector"][HOST] == "worker"


def running_pods(team, count):
    def probe():
        pods = team.api.items(Pod, team.name, fieldSelector="status.phase=Running")
        return pods if len(pods) == count else None

    return wait_for(probe, f"{count} running pods")


def test_a_job_runs_on_its_request_loses_it_and_gets_another(team):
    toleration = {"key": "rented", "operator": "Exists"}
    provisioned_queue(
        team,
        {"tolerations": [toleration]},
        parameters={"a": "1", "b": "2"},
        podSetUpdates=FROM_DETAIL,
        retryStrategy={"backoffLimitCount": 1, "backoffBaseSeconds": 1},
    )
    job = team.submit("job", pods=2, annotations={"provreq.kueue.x-k8s.io/b": "own"})
    workload = team.workload("job")
    first = request_for(team, workload)
    template = PodTemplate(f"ppt-{first['metadata']['name']}-main", team.name)
    assert first["spec"] == {
        "provisioningClassName": CLASS,
        "parameters": {"a": "1", "b": "own"},
        "podSets": [{"podTemplateRef": {"name": template["metadata"]["name"]}, "count": 2}],
    }
    assert team.api.get(template)["template"]["spec"]["tolerations"] == [toleration]
    wait_for_value(
        lambda: [each["uid"] for each in team.api.get(template)["metadata"]["ownerReferences"]],
        [first["metadata"]["uid"]],
    )
    team.expect_event(workload, "ProvisioningRequestCreated")

    answer(team, first, "Provisioned", "booked")
    expect_updated(team.running_pods("job"), first)
    updated = team.expect_event(workload, "AdmissionCheckUpdated")["message"]
    assert updated.endswith("updated state from Pending to Ready with message: booked")

    answer(team, first, "Failed", "out of stock")
    second = request_for(team, workload, 2)
    evicted = team.expect_event(workload, "EvictedDueToAdmissionCheck")["message"]
    assert "Retrying after failure: out of stock" in evicted
    wait_for_value(lambda: team.job("job")["spec"], job["spec"])
    team.expect_gone(template)

    answer(team, second, "Provisioned")
    team.expect(job=RUNNING)
    expect_updated(team.running_pods("job"), second)
    team.finish("job")
    wait_for_value(lambda: names(team, ProvisioningRequest) + names(team, PodTemplate), [])


def test_every_merged_pod_set_of_a_jobset_gets_the_updates(framework_team):
    team = framework_team
    provisioned_queue(team, podSetMergePolicy="IdenticalPodTemplates", podSetUpdates=FROM_DETAIL)
    jobset = team.submit_set("set", team.replicated("a"), team.replicated("b"))
    request = request_for(team, team.workload("set"))
    assert [each["count"] for each in request["spec"]["podSets"]] == [2]
    answer(team, request, "Provisioned")
    expect_updated(running_pods(team, 2), request)
    team.api.delete(jobset)
    team.expect_gone(request)


@pytest.mark.parametrize("count", [1, 2], ids=["pod", "group"])
def test_plain_pods_outlast_a_failed_attempt_and_get_the_updates(team, count):
    provisioned_queue(team, podSetUpdates=FROM_DETAIL, retryStrategy={"backoffBaseSeconds": 0})
    metadata = {"labels": {QUEUE: "main"}, "annotations": {f"provreq.{K}a": "own"}}
    if count > 1:
        metadata["labels"][K + "pod-group-name"] = "group"
        metadata["annotations"][K + "pod-group-total-count"] = str(count)
    for i in range(count):
        team.api.create(Pod(f"p{i}", team.name, metadata=metadata, spec=POD_SPEC))
    (workload,) = wait_for(lambda: team.api.items(Workload, team.name), "the Workload")
    answer(team, request_for(team, workload), "Failed")
    request = request_for(team, workload, 2)
    assert request["spec"]["parameters"] == {"a": "own"}
    answer(team, request, "Provisioned")
    expect_updated(running_pods(team, count), request)


def test_a_refused_template_is_reported_and_long_names_are_cut(team):
    def cut(name):
        return f"{name[:247]}-{hashlib.sha1(name.encode()).hexdigest()[:5]}"

    def submit(name, **spec):
        pod_sets = [{"name": "main", "count": 1, "template": {"spec": POD_SPEC | spec}}]
        return team.create(
            Workload(name, team.name, spec={"queueName": "main", "podSets": pod_sets})
        )

    provisioned_queue(team)
    bad, long = submit("bad", hostname="Not A Name"), submit("w" * 250)
    cause = f'Error creating PodTemplate "ppt-bad-{team.name}-1-main": '
    assert cause in team.expect_event(bad, "FailedCreate")["message"]
    wait_for(
        lambda: cause in team.api.get(bad)["status"]["admissionChecks"][0]["message"], "the cause"
    )

    name = cut(f"{'w' * 250}-{team.name}-1")
    wait_for_value(lambda: names(team, ProvisioningRequest), [name])
    assert names(team, PodTemplate) == [cut(f"ppt-{name}-main")]
    answer(team, ProvisioningRequest(name, team.name), "Provisioned")
    team.expect_verdict(long, "Admitted", "True", "Admitted")
