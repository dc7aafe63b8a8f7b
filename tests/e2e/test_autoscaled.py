"""Jobs whose nodes do not exist yet, with the stand-in autoscaler and the real scheduler."""

import contextlib
from dataclasses import replace

import pytest

from tests.cluster import cluster, crds
from tests.cluster.autoscaler import CONSUME, QUICK, Autoscaler, NodeGroup
from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.autoscaler.times import DAY
from tests.cluster.kinds import ProvisioningRequest, ProvisioningRequestConfig, ResourceFlavor
from tests.cluster.nodes import Nodes
from tests.cluster.usher import Usher
from tests.cluster.wait import wait_for, wait_for_value

from .cloud import BOOKING, EXPIRY, PROMPT_NODES, REGISTRATION, RESERVED, CloudTeam
from .device_mappings import GPUS
from .team import FINISHED, GPU, RUNNING, WAITING, Team, evictions, verdict
from .training import RACK, REQUIRED

pytestmark = pytest.mark.together

IN_A_RACK = {REQUIRED: RACK}
ORDERED, NOT_FOUND = "CapacityIsProvisioned", "CapacityIsNotFound"


@pytest.fixture
def team(new_team):
    return new_team(CloudTeam)


def on(*nodes, pods=1):
    return dict.fromkeys(nodes, pods)


def retry_messages(history):
    history.first(evictions, "an eviction")
    states = [
        s for each in history.versions for s in each.get("status", {}).get("admissionChecks", [])
    ]
    return {each["message"] for each in states if each["state"] == "Retry"}


@pytest.mark.main
def test_a_job_goes_from_no_nodes_to_running_under_a_topology(team):
    queue = team.cloud_queue(team.cloud_flavor("cloud"))
    team.train("job", 4, IN_A_RACK, gpus=2)
    request = team.request_name("job")
    team.expect_answer(request, ORDERED)
    team.expect_check("job", "Ready")
    wait_for_value(lambda: team.usage(queue, "flavorsReservation"), {GPU: 8})

    team.autoscaler.loop(ahead=REGISTRATION)
    team.expect_still(job=RESERVED)
    assignment = team.assignment("job")
    assert assignment["delayedTopologyRequest"] == "Pending"
    assert "topologyAssignment" not in assignment

    team.deliver_nodes()
    team.expect_bound("job", **on("cloud-1", "cloud-2", pods=2))
    assert team.assignment("job")["delayedTopologyRequest"] == "Ready"
    assert {pod["metadata"]["annotations"][CONSUME] for pod in team.pods("job")} == {request}

    team.finish("job")
    team.expect(job=FINISHED)
    team.expect_nothing_left()
    team.expect_made(request)


def test_without_a_topology_the_pods_wait_for_the_nodes_and_outlive_their_request(team):
    taint = {"key": "example.com/cloud", "effect": "NoSchedule"}
    flavor = team.cloud_flavor("cloud", topology=False, taints=[taint])
    team.api.patch(ResourceFlavor(flavor), {"spec": {"tolerations": [taint]}})
    team.cloud_queue(flavor)
    team.train("job", 2, gpus=4)
    team.expect(job=RUNNING)
    wait_for(lambda: len(team.pods("job")) == 2, "the pods")
    team.deliver_nodes()
    team.expect_bound("job", **on("cloud-1", "cloud-2"))

    for seconds in (BOOKING, 7 * DAY):
        team.autoscaler.loop(ahead=seconds)
        team.expect_still(job=RUNNING)
    assert not evictions(team.workload("job"))
    team.expect_nothing_left()
    team.expect_made(team.request_name("job"))


@pytest.mark.parametrize("topology", [True, False])
def test_after_a_failed_attempt_the_job_runs_on_another_flavor(team, history, topology):
    team.autoscaler.times = PROMPT_NODES
    flavors = team.cloud_flavor("spot", topology, stock=1), team.cloud_flavor("dear", topology)
    team.cloud_queue(*flavors)
    team.train("job", 2, IN_A_RACK if topology else None, gpus=4)
    first, second = (team.request_name("job", attempt) for attempt in (1, 2))
    team.expect_answer(first, NOT_FOUND)
    wait_for_value(lambda: team.check_state("job").get("message"), "The capacity was not found")

    team.autoscaler.loop(ahead=EXPIRY)
    team.expect_bound("job", **on("dear-1", "dear-2"))
    assert retry_messages(history) == {"Retrying after failure: The request has expired"}
    assert evictions(team.workload("job")) == {"AdmissionCheck": 1}
    team.expect_made(first, second)
    team.delete("job")
    team.expect_nothing_left()


def test_a_booking_that_expires_before_the_nodes_come_is_made_again(team, history):
    team.autoscaler.times = replace(PROMPT_NODES, registration=DAY)
    team.cloud_queue(team.cloud_flavor("cloud"))
    team.train("job", 2, IN_A_RACK, gpus=4)
    first, second = (team.request_name("job", attempt) for attempt in (1, 2))
    team.expect_check("job", "Ready")

    team.autoscaler.loop(ahead=BOOKING)
    team.expect_answer(second, "CapacityIsFound")
    assert retry_messages(history) == {"Retrying after booking expired: The booking has expired"}
    team.autoscaler.times = PROMPT_NODES
    team.expect_bound("job", **on("cloud-1", "cloud-2"))
    assert {pod["metadata"]["annotations"][CONSUME] for pod in team.pods("job")} == {second}
    team.expect_made(first, second)


@pytest.mark.parametrize("stock", [0, 2], ids=["never provisioned", "the nodes never come"])
def test_the_time_limit_ends_an_attempt(team, history, stock):
    """Only the first flavor's check has a limit, so that the second attempt need not hurry."""
    flavors = {"slow": team.cloud_flavor("slow", stock=stock), "sure": team.cloud_flavor("sure")}
    checks = [{"name": team.provisioning(name), "onFlavors": [flavors[name]]} for name in flavors]
    team.cloud_queue(*flavors.values(), checks=checks)
    team.train("job", 2, IN_A_RACK, gpus=4)
    first, second = (team.request_name("job", check=name) for name in flavors)
    team.expect_answer(first, ORDERED if stock else NOT_FOUND)

    limit = {"metadata": {"annotations": {"usher/provisioning-timeout": "2s"}}}
    team.api.patch(ProvisioningRequestConfig(team.unique("slow")), limit)
    team.expect_answer(second, ORDERED)
    (message,) = retry_messages(history)
    assert message.startswith("Retrying after failure: ") and "time limit of 2s" in message
    team.deliver_nodes()
    team.expect_bound("job", **on("sure-1", "sure-2"))
    team.expect_made(first, second)


def test_a_job_that_is_preempted_while_its_nodes_come_gives_up_its_request(team):
    preemption = {"withinClusterQueue": "LowerPriority"}
    team.cloud_queue(team.cloud_flavor("cloud"), preemption=preemption)
    team.train("low", 2, IN_A_RACK, gpus=4)
    team.expect_check("low", "Ready")
    team.train("high", 2, IN_A_RACK, gpus=4, priority=10)
    team.expect(low=WAITING, high=RESERVED)
    team.expect_check("high", "Ready")
    kept = [team.request_name("high")]
    wait_for_value(lambda: [each["metadata"]["name"] for each in team.requests()], kept)

    team.autoscaler.times = PROMPT_NODES
    team.finish("high")
    assert {pod["metadata"]["annotations"][CONSUME] for pod in team.running_pods("low")} == {
        team.request_name("low")
    }


@pytest.mark.dra
def test_a_job_with_resource_claims_gets_nodes_and_then_their_devices(team, devices):
    flavor = team.cloud_flavor("cloud", devices=devices.marked(2))
    team.cloud_queue(flavor, quota={GPUS: 4})
    team.submit("job", {}, pods=4, pod_annotations=IN_A_RACK, pod=devices.template("one", 1))
    team.expect_answer(team.request_name("job"), ORDERED)
    team.deliver_nodes()
    team.expect_bound("job", **on("cloud-1", "cloud-2", pods=2))
    assert team.assignment("job")["resourceUsage"] == {GPUS: "4"}


def test_the_crd_may_be_installed_after_usher(spare_plane, binary):
    api = spare_plane.api
    with cluster.running(Usher(spare_plane, binary)), contextlib.closing(Nodes(api)) as nodes:
        team = Team(api, nodes)
        _, check = map(team.create, provisioning_check("check"))
        strategy = {"admissionChecks": [{"name": "check"}]}
        team.local_queue(team.cluster_queue(admissionChecksStrategy=strategy))
        team.submit("job")
        wait_for_value(lambda: verdict(api.get(check), "Active")[0], "False")
        team.expect(job=WAITING)

        crds.install(api, [ProvisioningRequest])
        with contextlib.closing(Autoscaler(api, nodes, [NodeGroup("cloud")], QUICK)) as autoscaler:
            autoscaler.start()
            team.expect(job=RUNNING)
            assert autoscaler.machines() == ["cloud-1"]
