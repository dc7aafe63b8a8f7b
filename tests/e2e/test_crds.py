"""What the CRDs do by themselves, with no Usher and no webhooks."""

import pytest
import yaml

from tests.cluster.api import ApiError
from tests.cluster.kinds import (
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    Definition,
    LocalQueue,
    ProvisioningRequestConfig,
    ResourceFlavor,
    Topology,
    Workload,
    WorkloadPriorityClass,
)
from tests.cluster.usher import HAS_SELECTABLE_FIELDS, INSTALL, ROOT, merged

from .team import container, group

pytestmark = pytest.mark.main


POD_SET = {"template": {"spec": {"containers": [container()]}}}
ADMISSION = {"clusterQueue": "queue", "podSetAssignments": [{"name": "main"}]}
OWN_CLASS = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "low"}
POD_CLASS = {"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "low"}
ATOMIC = {"provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io"}
ZONE = {"key": "zone", "valueFromProvisioningClassDetail": "Zone"}
TAS = {"topologyName": "racks", "nodeLabels": {"pool": "a"}}


@pytest.fixture(scope="module")
def api(spare_plane):
    source = ROOT / "deploy/crds" if HAS_SELECTABLE_FIELDS else INSTALL
    rendered = yaml.load_all(spare_plane.kubectl("kustomize", source).stdout, yaml.CSafeLoader)
    for each in rendered:
        if each["kind"] == Definition.name:
            spare_plane.api.apply(each)
    spare_plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return spare_plane.api


@pytest.fixture
def make(api):
    """Creates an object of a kind, under a new name."""

    def create(kind, spec):
        namespace = "default" if kind in (LocalQueue, Workload) else None
        return api.create(kind("", namespace, metadata={"generateName": "test-"}, spec=spec))

    return create


def conditions(**reasons):
    common = {"status": "True", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return [{"type": kind, "reason": reason} | common for kind, reason in reasons.items()]


@pytest.fixture
def admitted(api, make):
    def create(admission=ADMISSION, **spec):
        workload = make(Workload, {"podSets": [POD_SET], "queueName": "a", "priority": 7} | spec)
        holds = conditions(QuotaReserved="QuotaReserved", Admitted="Admitted", State="Admitted")
        return api.patch(
            workload, {"status": {"admission": admission, "conditions": holds}}, "status"
        )

    return create


def levels(*labels):
    return {"levels": [{"nodeLabel": label} for label in labels]}


def test_every_field_is_explained(api):
    def unexplained(schema, path):
        for name, field in schema.get("properties", {}).items():
            if "description" not in field and name != "metadata":
                yield f"{path}.{name}"
            yield from unexplained(field.get("items", field), f"{path}.{name}")

    definitions = api.items(Definition)
    assert len(definitions) == 12
    for each in definitions:
        schema = each["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        assert list(unexplained(schema, each["metadata"]["name"])) == []


def test_only_a_whole_install_has_workloads_converted(spare_plane):
    def versions(directory):
        crds = yaml.load_all(spare_plane.kubectl("kustomize", directory).stdout, yaml.CSafeLoader)
        specs = [each["spec"] for each in crds if each["kind"] == Definition.name]
        return {spec["names"]["kind"]: len(spec["versions"]) for spec in specs}

    whole = versions(INSTALL)
    assert sorted(whole.values()) == [1] * 3 + [2] * 9
    assert versions(ROOT / "deploy/crds") == whole | {"Workload": 1}


def test_short_names_work(api, spare_plane):
    spare_plane.kubectl("get", "wl,kwl,cq,lq,queue,co,rf,flavor,wpc,topo,ac,prc,qp,resv")


def test_defaults_are_filled_in(make):
    assert make(ClusterQueue, {"fairSharing": {}})["spec"] == {
        "fairSharing": {"weight": 1},
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
        "preemption": {
            "borrowWithinCohort": {"policy": "Never"},
            "reclaimWithinCohort": "Never",
            "withinClusterQueue": "Never",
        },
        "queueingStrategy": "BestEffortFIFO",
        "stopPolicy": "None",
    }
    assert make(Workload, {"podSets": [POD_SET]})["spec"] == {
        "active": True,
        "podSets": [POD_SET | {"name": "main", "count": 1}],
    }
    retries = {"backoffLimitCount": 3, "backoffBaseSeconds": 60, "backoffMaxSeconds": 1800}
    for given in ({}, {"retryStrategy": {"backoffLimitCount": 0}}):
        stored = make(ProvisioningRequestConfig, ATOMIC | given)["spec"]
        assert stored == merged(ATOMIC | {"retryStrategy": retries}, given)


@pytest.mark.since("1.31")
def test_a_workload_is_listed_with_its_priority_and_state_and_found_by_its_queue(
    admitted, spare_plane
):
    admitted()
    name = admitted(ADMISSION | {"clusterQueue": "listed"})["metadata"]["name"]
    selector = "--field-selector=status.admission.clusterQueue=listed"
    header, row = spare_plane.kubectl("get", "wl", selector).stdout.splitlines()
    assert " ".join(header.split()) == "NAME QUEUE RESERVED IN ADMITTED FINISHED AGE PRIORITY STATE"
    assert row.split()[:4] + row.split()[-2:] == [name, "a", "listed", "True", "7", "Admitted"]


def cpu(**quota):
    return {"resourceGroups": [group({"flavor": {"cpu": quota}})]}


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        (ClusterQueue, cpu(nominalQuota="1K"), "nominalQuota"),
        (ClusterQueue, cpu(nominalQuota=1, borrowingLimit=1), "needs a cohortName"),
        (ClusterQueue, {"flavorFungibility": {"preference": "BorrowingOverPreemption"}}, "both"),
        (
            ClusterQueue,
            {"preemption": {"borrowWithinCohort": {"policy": "LowerPriority"}}},
            "needs a reclaimWithinCohort",
        ),
        (
            Cohort,
            {"resourceGroups": [group({"f": {"a": 1}}) | {"coveredResources": ["a", "b"]}]},
            "as many resources",
        ),
        (ProvisioningRequestConfig, {}, "provisioningClassName: Required"),
        (ProvisioningRequestConfig, ATOMIC | {"parameters": {"a": "x" * 256}}, "Too long"),
        (ProvisioningRequestConfig, ATOMIC | {"podSetMergePolicy": "All"}, "Unsupported value"),
        (
            ProvisioningRequestConfig,
            ATOMIC | {"podSetUpdates": {"nodeSelector": [ZONE, ZONE]}},
            "Duplicate value",
        ),
        (ResourceFlavor, {"topologyName": "racks"}, "at least one entry in nodeLabels"),
        (ResourceFlavor, {"nodeTaints": [{"key": "a", "effect": "Never"}]}, "effect"),
        (ResourceFlavor, {"tolerations": [{"value": "a"}]}, "needs the operator Exists"),
        (ResourceFlavor, {"tolerations": [{"operator": "Exists", "value": "a"}]}, "no value"),
        (ResourceFlavor, {"tolerations": [{"key": "a", "tolerationSeconds": 1}]}, "NoExecute"),
        (Topology, levels("rack", "rack"), "unique"),
        (Topology, levels("kubernetes.io/hostname", "rack"), "only be the last"),
        (Workload, {"podSets": [POD_SET | {"minCount": 2}]}, "must not exceed count"),
        (Workload, {"priorityClassRef": OWN_CLASS}, "needs priority"),
        (
            Workload,
            {"priority": 1, "priorityClassRef": OWN_CLASS | {"kind": "PriorityClass"}},
            "is in the group",
        ),
    ],
)
def test_the_schema_refuses(make, kind, spec, message):
    with pytest.raises(ApiError, match=f"422.*{message}"):
        make(kind, spec)


def test_a_priority_class_needs_a_value(api):
    with pytest.raises(ApiError, match="value: Required"):
        api.create(WorkloadPriorityClass("empty"))


@pytest.mark.parametrize(
    ("kind", "spec", "change"),
    [
        (LocalQueue, {"clusterQueue": "a"}, {"clusterQueue": "b"}),
        (AdmissionCheck, {"controllerName": "a"}, {"controllerName": "b"}),
        (Topology, levels("rack"), levels("block", "rack")),
        (ResourceFlavor, TAS, {"topologyName": None}),
        (ResourceFlavor, TAS, {"nodeLabels": {"pool": "b"}}),
        (ResourceFlavor, TAS, {"tolerations": [{"key": "a"}]}),
    ],
)
def test_immutable_fields(api, make, kind, spec, change):
    with pytest.raises(ApiError, match="immutable"):
        api.patch(make(kind, spec), {"spec": change})


@pytest.mark.parametrize(
    ("spec", "change"),
    [
        ({}, {"queueName": "b"}),
        ({}, {"queueName": None}),
        ({}, {"maximumExecutionTimeSeconds": 5}),
        ({}, {"priorityClassRef": OWN_CLASS}),
        ({"priorityClassRef": OWN_CLASS}, {"priorityClassRef": None}),
        ({"priorityClassRef": OWN_CLASS}, {"priorityClassRef": POD_CLASS}),
        ({"priorityClassRef": POD_CLASS}, {"priorityClassRef": {"name": "high"}}),
    ],
)
def test_a_workloads_terms_are_frozen_only_while_it_is_admitted(api, admitted, spec, change):
    workload = admitted(**spec)
    with pytest.raises(ApiError, match="immutable"):
        api.patch(workload, {"spec": change})
    api.patch(workload, {"status": None}, "status")
    assert api.patch(workload, {"spec": change})["spec"] == merged(workload["spec"], change)


def test_an_admitted_workload_can_change_its_priority_and_be_deactivated(api, admitted):
    change = {"priorityClassRef": OWN_CLASS | {"name": "high"}, "priority": 9, "active": False}
    patched = api.patch(admitted(priorityClassRef=OWN_CLASS), {"spec": change})
    assert change.items() <= patched["spec"].items()


def test_a_workload_without_a_spec_can_lose_its_finalizer(api):
    workload = api.create(Workload("empty", "default", metadata={"finalizers": ["a.io/b"]}))
    assert "finalizers" not in api.patch(workload, {"metadata": {"finalizers": None}})["metadata"]


def test_an_admission_must_be_consistent(admitted):
    def placed(**change):
        hosts = [{"individual": {"roots": ["a", "b"]}}]
        run = {"domainCount": 2, "valuesPerLevel": hosts, "podCounts": {"universal": 1}} | change
        assignment = {"topologyAssignment": {"levels": ["host"], "slices": [run]}}
        return ADMISSION | {"podSetAssignments": [assignment]}

    admitted(placed())
    for admission, message in (
        ({"clusterQueue": "queue"}, "one podSetAssignment for each"),
        (placed(domainCount=3), "individual roots"),
        (placed(podCounts={"individual": [1]}), "individual counts"),
        (placed(valuesPerLevel=[{"universal": "a"}] * 2), "for each level"),
    ):
        with pytest.raises(ApiError, match=message):
            admitted(admission)
