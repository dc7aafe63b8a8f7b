"""What jobs are charged for devices, and that the charge then counts like any other."""

import json

import pytest
import yaml

from tests.cluster import devices as build
from tests.cluster.api import condition
from tests.cluster.devices import ALL, ATTRIBUTES, DRIVER, choice
from tests.cluster.kinds import Budget, ClusterQueue, Pod, ResourceClaim, Workload
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for, wait_for_value

from .device_mappings import GPU_MEMORY, GPUS
from .team import FINISHED, RUNNING, WAITING, evictions, group, verdict
from .training import NOBODY

pytestmark = [pytest.mark.together, pytest.mark.dra]

EXAMPLE = ROOT / "config/examples/devices"


def expect_refusal(team, name, part):
    team.expect_reason(name, "spec.podSets[0].template.spec.resourceClaims[0]", part)
    workload = team.workload(name)
    assert verdict(workload, "QuotaReserved") == ("False", "Inadmissible")
    assert verdict(workload, "Requeued") == ("False", "Inadmissible")


def usage(team, name):
    return team.assignment(name)["resourceUsage"]


def test_a_job_says_what_it_lacks_and_queues_when_that_comes(team, devices):
    team.queue({GPUS: 2})
    team.api.delete(build.device_class(devices.whole))
    team.submit("job", {}, pod=build.pod_claims("two"))
    expect_refusal(team, "job", "failed to get claim spec for ResourceClaimTemplate two")
    devices.template("two", choice("unmapped.example.com"))
    expect_refusal(team, "job", "DeviceClass unmapped.example.com is not mapped")
    devices.template("two", choice(devices.whole, 2, f"{ATTRIBUTES}.index >= 1"))
    expect_refusal(team, "job", f"failed to get DeviceClass {devices.whole}")
    devices.add_class(devices.whole)
    expect_refusal(team, "job", "0 device(s) match")
    node = devices.node("node", 2)
    expect_refusal(team, "job", "1 device(s) match")

    devices.publish(node, 3)
    team.running_pods("job")
    assert usage(team, "job") == {GPUS: "2"}
    assert verdict(team.workload("job"), "Requeued")[0] == "True"


def test_a_job_whose_template_grows_queues_again_at_the_new_size(team, devices, allocated):
    queue = team.queue({GPUS: 2})
    devices.node("node", 4)
    team.submit("job", {}, pod=devices.template("gpus", 1))
    team.running_pods("job")
    devices.template("gpus", 3)
    team.expect_reason("job", f"insufficient quota for {GPUS}")
    assert evictions(team.workload("job")) == {"RequestsChanged": 1}
    assert allocated.peak() == 1

    team.set_quota(queue, {GPUS: 3})
    team.running_pods("job")
    assert usage(team, "job") == {GPUS: "3"}


def test_what_is_not_certain_is_charged_by_its_most_and_says_so(team, devices):
    team.queue({GPUS: 9, GPU_MEMORY: "100Gi"})
    parts = [build.device("small", "5Gi", of="gpu"), build.device("large", "40Gi", of="gpu")]
    devices.node("parts", parts, [build.counter_set("gpu")])
    devices.node("whole", 3)
    unknown = f'device.driver.findAll("gpu").size() == 1 && device.driver == "{DRIVER}"'
    cases = {
        "all": (choice(devices.whole, ALL), {GPUS: "3"}, "allocationMode All"),
        "unknown": (choice(devices.partition, 1, unknown), {GPU_MEMORY: "40Gi"}, "findAll"),
    }
    for name, (request, charge, note) in cases.items():
        team.submit(name, {}, pod=devices.template(name, request), managedBy=NOBODY)
        team.expect(**{name: RUNNING})
        workload = team.workload(name)
        assert workload["status"]["admission"]["podSetAssignments"][0]["resourceUsage"] == charge
        assert note in condition(workload, "DeviceCharge")["message"]


def test_devices_choose_flavors_and_are_borrowed_and_reclaimed(team, devices):
    cohort = {"cohortName": team.unique("all")}
    first, second = team.flavor("first"), team.flavor("second")
    team.queue(resourceGroups=[group({first: {GPUS: 2}, second: {GPUS: 0}})], **cohort)
    team.queue(
        name="lender",
        resourceGroups=[group({second: {GPUS: 2}})],
        preemption={"reclaimWithinCohort": "Any"},
        **cohort,
    )
    two = devices.template("two", 2)
    devices.node("node", 4)
    for name, flavor in (("own", first), ("borrower", second)):
        team.submit(name, {}, pod=two)
        team.running_pods(name)
        assert team.assignment(name)["flavors"] == {GPUS: flavor}

    team.submit("owner", {devices.extended: 2}, queue="lender")
    team.expect(own=RUNNING, borrower=WAITING, owner=RUNNING)
    assert usage(team, "owner") == {GPUS: "2"}
    assert evictions(team.workload("borrower")) == {"Preempted": 1}


def test_devices_are_spent_from_a_budget_and_kept_in_history(team, devices, user):
    queue = team.queue({GPUS: 2})
    target = {"kind": "ClusterQueue", "name": queue["metadata"]["name"]}
    spec = {"target": target, "hours": {GPUS: "0.0003"}}  # About a second of one device.
    budget = team.create(Budget(team.unique("hours"), spec=spec))
    devices.node("node", 2)
    two = devices.template("two", 2)
    team.submit("job", {}, pod=two)
    team.expect_verdict(budget, "Spent", "True", "HoursSpent")
    team.finish("job")
    team.expect(job=FINISHED)
    team.submit("next", {}, pod=two)
    team.expect_reason("next", f"Budget {team.unique('hours')} is spent")

    (record,) = wait_for(lambda: json.loads(user("history", "-ojson"))["items"], "its record")
    assert record["requests"] == {GPUS: 2}


@pytest.mark.config(yaml.safe_load((EXAMPLE / "config.yaml").read_text()))
def test_the_example_runs(plane, team, devices):
    team.create(build.device_class(DRIVER))
    devices.node("node", 4)
    files = ("-f", EXAMPLE / "queues.yaml", "-f", EXAMPLE / "job.yaml")
    try:
        plane.kubectl("apply", *files)
        wait_for_value(
            lambda: [pod["status"]["phase"] for pod in team.api.items(Pod, "devices")],
            ["Running"] * 2,
        )
        claims = team.api.items(ResourceClaim, "devices")
        assert [len(build.allocation(each)) for each in claims] == [2, 2]
        wait_for_value(
            lambda: team.usage(ClusterQueue("devices")), {"cpu": 2, "example.com/gpu": 4}
        )
    finally:
        plane.kubectl("delete", "--wait=false", *files)
    wait_for_value(lambda: team.api.items(Workload, "devices"), [])
