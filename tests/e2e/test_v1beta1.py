"""The older API version, which the API server serves through Usher's conversion webhook."""

import pytest

from tests.cluster.api import ApiError
from tests.cluster.kinds import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ProvisioningRequestConfig,
    ResourceFlavor,
    Topology,
    Workload,
    WorkloadPriorityClass,
)
from tests.cluster.wait import wait_for

from .team import GPU, RUNNING, WAITING, container, group
from .training import HOST, NOBODY, RACK, REQUIRED

pytestmark = pytest.mark.together

V1BETA1, V1BETA2 = "kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2"


def old(obj):
    return obj | {"apiVersion": V1BETA1}


def new(obj):
    return obj | {"apiVersion": V1BETA2}


@pytest.mark.main
def test_all_eight_kinds_are_applied_as_v1beta1_and_read_back_as_written(team):
    name = team.unique("x")
    quota = {"resourceGroups": [group({name: {"cpu": 4}})]}
    queue = {
        "cohort": name,
        "admissionChecks": [name],
        "flavorFungibility": {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"},
        "namespaceSelector": {},
    }
    workload = {
        "podSets": [{"name": "a", "count": 1, "template": {"spec": {"containers": [container()]}}}],
        "priority": 5,
        "priorityClassName": name,
        "priorityClassSource": "kueue.x-k8s.io/workloadpriorityclass",
    }
    objects = [
        Topology(name, spec={"levels": [{"nodeLabel": HOST}]}),
        ResourceFlavor(name, spec={"nodeLabels": {"a": "b"}}),
        AdmissionCheck(name, spec={"controllerName": "a.io/b", "retryDelayMinutes": 5}),
        ProvisioningRequestConfig(name, spec={"provisioningClassName": "a.io"}),
        WorkloadPriorityClass(name, value=5),
        Cohort(name, spec=quota),
        ClusterQueue(name, spec=queue | quota),
        LocalQueue(name, team.name, spec={"clusterQueue": name}),
        Workload(name, team.name, spec=workload),
    ]
    for each in map(old, objects):
        team.create(each)
        stored = team.api.apply(each)
        assert each.get("spec", {}).items() <= stored.get("spec", {}).items()
        assert stored["metadata"]["generation"] == 1

    spec = team.api.get(ClusterQueue(name))["spec"]
    assert spec["cohortName"] == name
    assert spec["admissionChecksStrategy"] == {"admissionChecks": [{"name": name}]}
    assert set(spec["flavorFungibility"].values()) == {"MayStopSearch"}
    assert team.api.get(objects[-1])["spec"]["priorityClassRef"]["kind"] == "WorkloadPriorityClass"
    team.api.delete(objects[-1])


def test_a_manifest_can_move_on_to_v1beta2(team):
    queue = ClusterQueue(team.unique("x"), spec={"namespaceSelector": {}})
    team.create(queue)
    team.api.apply(old(queue) | {"spec": {"cohort": "a", "admissionChecks": ["b"]}})
    spec = team.api.apply(queue | {"spec": {"cohortName": "c"}})["spec"]
    assert spec["cohortName"] == "c" and "admissionChecksStrategy" not in spec
    assert "admissionChecks" not in team.api.get(old(queue))["spec"]


def test_an_old_client_sees_what_usher_wrote_and_its_edits_lose_none_of_it(training_team):
    team, api = training_team, training_team.api
    queue = team.racks({"b/r/n1": 3, "b/r/n2": 1})
    team.train("placed", 4, {REQUIRED: RACK}, priority=7, managedBy=NOBODY)
    team.train("waits", 1, managedBy=NOBODY)
    team.expect(placed=RUNNING, waits=WAITING)

    seen = api.get(old(team.workload("placed")))
    assert seen["spec"]["priorityClassName"] == team.priority(7)
    assert seen["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["domains"] == [
        {"values": [team.unique("n1")], "count": 3},
        {"values": [team.unique("n2")], "count": 1},
    ]
    wait_for(lambda: "pendingWorkloadsStatus" in api.get(old(queue))["status"], "the list")
    local = LocalQueue("main", team.name)
    wait_for(lambda: team.usage(old(local), "flavorUsage").get(GPU) == 4, "the usage")

    for each, field in ((seen, "admission"), (queue, "pendingWorkloadsStatus")):
        before = api.get(new(each))
        api.patch(old(each), {"metadata": {"labels": {"edited": "yes"}}})
        after = api.get(new(each))
        assert after["spec"] == before["spec"]
        assert after["status"][field].keys() == before["status"][field].keys()
    assert team.placement("placed") == {"n1": 3, "n2": 1}
    team.expect_still(placed=RUNNING, waits=WAITING)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"resourceGroups": [group({"f": {"cpu": -1}})]}, "vclusterqueue.*nominalQuota"),
        ({"admissionChecks": ["a", "a"]}, "named once"),
        ({"flavorFungibility": {"whenCanBorrow": "Preempt"}}, "whenCanBorrow"),
    ],
)
def test_the_schema_and_the_webhooks_judge_v1beta1_too(team, spec, message):
    with pytest.raises(ApiError, match=message):
        team.create(old(ClusterQueue(team.unique("bad"), spec=spec)))


def test_with_usher_down_what_came_as_v1beta1_can_still_be_read_and_removed(team, usher):
    queue = team.create(old(ClusterQueue(team.unique("x"), spec={"cohort": "a"})))
    assert queue["metadata"]["finalizers"]
    usher.stop()
    team.api.delete(new(queue))
    team.api.patch(new(queue), {"metadata": {"finalizers": None}})
    assert not team.api.find(new(queue))
