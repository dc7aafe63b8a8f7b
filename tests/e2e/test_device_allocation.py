"""Queued jobs get devices from the real kube-scheduler, and never more than they are charged."""

import pytest

from tests.cluster.api import condition, is_true
from tests.cluster.devices import ALL, ATTRIBUTES, CAPACITY, choice, counter_set, device
from tests.cluster.kinds import (
    Deployment,
    ResourceClaim,
    ResourceClaimTemplate,
    StatefulSet,
    Topology,
)
from tests.cluster.wait import wait_for, wait_for_value

from .device_mappings import GPU_MEMORY, GPUS
from .pods import GATED
from .serving import ServingTeam
from .team import RUNNING, WAITING, amount, amounts, container, evictions, group
from .test_checks import RESERVED, Check, checked_queue

pytestmark = [pytest.mark.dra, pytest.mark.together]

HOSTNAME = "kubernetes.io/hostname"


@pytest.fixture
def team(new_team):
    return new_team(ServingTeam)


def charge(team, name, resource=GPUS):
    return amounts(team.assignment(name)["resourceUsage"]).get(resource, 0)


def expect_claims(team, n):
    wait_for_value(lambda: len(team.api.items(ResourceClaim, team.name)), n)


def expect_usage(team, queue, n):
    wait_for_value(lambda: team.usage(queue).get(GPUS, 0), n)


def gpus(*models):
    return [device(f"gpu{i}", model=model) for i, model in enumerate(models)]


def test_quota_limits_what_is_allocated_though_the_nodes_have_more(team, devices, allocated):
    devices.node("a", 4)
    devices.node("b", 4)
    queue = team.queue({"cpu": 9, GPUS: 5})
    team.submit("first", pods=2, pod=devices.template("two", 2))
    team.submit("second", pod=devices.template("pair", 1, 1))
    team.running_pods("first")
    team.expect_reason("second", GPUS)
    assert allocated.peak() == charge(team, "first") == 4

    team.finish("first")
    team.running_pods("second")
    wait_for_value(allocated.now, 2)
    expect_usage(team, queue, 2)


IS_H100 = f'{ATTRIBUTES}.model == "h100"'
OUTSIDE_THE_SUBSET = f'[{ATTRIBUTES}.model].map(m, m + "!")[0] == "h100!"'


@pytest.mark.parametrize(
    ("request_of", "charged", "given"),
    [
        pytest.param(lambda c: choice(c, 2, IS_H100), 2, 2, id="selector"),
        pytest.param(lambda c: choice(c, ALL), 5, 5, id="all"),
        pytest.param(lambda c: choice(c, ALL, IS_H100), 2, 2, id="all-that-match"),
        pytest.param(lambda c: choice(c, ALL, OUTSIDE_THE_SUBSET), 5, 2, id="unknown-selector"),
        pytest.param(lambda c: [choice(c, 1, IS_H100), choice(c, 3)], 3, 1, id="first-choice"),
        pytest.param(lambda c: [choice(c, 3, IS_H100), choice(c, 4)], 4, 4, id="second-choice"),
    ],
)
def test_a_claim_is_charged_the_most_that_it_could_get(
    team, devices, allocated, request_of, charged, given
):
    devices.node("a", gpus("a100", "h100", "a100", "h100", "a100"))
    team.queue({"cpu": 9, GPUS: 9})
    team.submit("job", pod=devices.template("gpus", request_of(devices.whole)))
    team.running_pods("job")
    assert (charge(team, "job"), allocated.peak()) == (charged, given)


def test_partitions_are_charged_by_their_counters(team, devices, allocated):
    sizes = {"small0": "5Gi", "small1": "5Gi", "half": "20Gi"}
    partitions = [device(name, size, of="gpu") for name, size in sizes.items()]
    node = devices.node("a", partitions, [counter_set("gpu")])
    queue = team.queue({"cpu": 9, GPU_MEMORY: "30Gi"})
    small = f'{CAPACITY}.memory.compareTo(quantity("5Gi")) <= 0'
    team.submit("small", pod=devices.template("small", choice(devices.partition, 1, small)))
    team.running_pods("small")
    anything = devices.template("any", choice(devices.partition))
    team.submit("any", pod=anything)
    team.running_pods("any")
    team.submit("more", pod=anything)
    team.expect_reason("more", GPU_MEMORY)
    charges = [charge(team, name, GPU_MEMORY) for name in ("small", "any")]
    assert charges == [amount("5Gi"), amount("20Gi")]
    assert amount("10Gi") <= allocated.peak(GPU_MEMORY) <= sum(charges)

    # A larger partition raises the charge of the jobs that wait, and leaves those that run alone.
    team.settle()
    devices.publish(node, [*partitions, device("all", "40Gi", of="gpu")], [counter_set("gpu")])
    team.expect_reason("more", "40Gi")
    team.expect_still(small=RUNNING, any=RUNNING)
    wait_for_value(lambda: team.usage(queue)[GPU_MEMORY], sum(charges))


def test_an_extended_resource_shares_quota_with_claims_and_a_sidecar_adds_to_it(
    team, devices, allocated
):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 3, devices.extended: 9})
    one = {devices.extended: 1}
    sidecar = container(one, one, name="sidecar", restartPolicy="Always")
    team.submit("extended", {devices.extended: 2}, pod={"initContainers": [sidecar]})
    team.running_pods("extended")
    team.submit("claim", pod=devices.template("one", 1))
    team.expect_reason("claim", GPUS)
    assert allocated.peak() == charge(team, "extended") == 3
    wait_for_value(lambda: team.usage(queue), {GPUS: 3})


def test_the_devices_that_an_init_container_keeps_are_charged(team, devices, allocated):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 9})
    one = {devices.extended: 1}
    team.submit("job", one, pod={"initContainers": [container(one, one, name="init")]})
    team.running_pods("job")
    expect_usage(team, queue, allocated.peak())


def test_a_job_whose_template_grows_gets_more_only_with_more_quota(team, devices, allocated):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 2})
    team.submit("job", pod=devices.template("gpus", 1))
    team.running_pods("job")
    devices.template("gpus", 4)
    team.expect_reason("job", GPUS)
    wait_for_value(allocated.now, 0)
    assert allocated.peak() == 1

    team.set_quota(queue, {"cpu": 9, GPUS: 4})
    team.running_pods("job")
    assert allocated.peak() == charge(team, "job") == 4


def test_a_job_is_charged_the_same_after_a_backoff(team, devices, allocated):
    devices.node("a", 4)
    check = Check(team, "check")
    checked_queue(team, check, quota={"cpu": 9, GPUS: 3})
    team.submit("job", pod=devices.template("gpus", 2))
    team.expect(job=RESERVED)
    check.say("job", "Retry", requeueAfterSeconds=1)
    wait_for_value(lambda: check.entry("job").get("retryCount"), 1)
    wait_for(lambda: not is_true(team.workload("job"), "Evicted"), "a new reservation")
    check.say("job", "Ready")
    team.running_pods("job")
    assert allocated.peak() == charge(team, "job") == 2


def test_after_a_restart_jobs_and_pods_are_charged_by_their_claims(team, devices, allocated, usher):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 4})
    team.submit("running", pod=devices.template("gone", 2))
    team.submit("grown", pod=devices.template("varying", 1), completions=2)
    team.running_pods("running")
    (first,) = team.running_pods("grown")
    team.submit("waiting", pod=devices.template("two", 2))
    team.launch("pod", pod=devices.template("shrunk", 2))
    expect_claims(team, 3)
    team.expect_reason("waiting", GPUS)
    assert allocated.peak() == 3

    # With Usher down, nothing keeps a running job's next pod from getting a larger claim.
    usher.kill()
    team.api.delete(ResourceClaimTemplate("gone", team.name))
    devices.template("shrunk", 1)
    devices.template("varying", 2)
    team.end_pod(first)
    wait_for_value(allocated.now, 4)
    devices.template("varying", 1)

    usher.start()
    team.expect_still(running=RUNNING, grown=RUNNING, waiting=WAITING)
    assert team.pod_states("pod") == {"pod": GATED}
    expect_usage(team, queue, 4)


@pytest.mark.parametrize("replaced", [True, False], ids=["smaller", "deleted"])
def test_a_gated_pod_is_charged_by_its_claim_whatever_becomes_of_the_template(
    team, devices, allocated, replaced
):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 2})
    team.launch("pod", pod=devices.template("gpus", 3))
    expect_claims(team, 1)
    team.expect_waiting("pod", GPUS)
    team.settle()
    team.api.delete(ResourceClaimTemplate("gpus", team.name))
    if replaced:
        devices.template("gpus", 1)
    team.expect_pods_still(pod=GATED)

    team.set_quota(queue, {"cpu": 9, GPUS: 3})
    team.expect_pods(pod="Running")
    assert allocated.peak() == charge(team, "pod") == 3


def test_pod_groups_and_serving_owners_are_charged_for_each_pod(team, devices, allocated):
    devices.node("a", 16)
    queue = team.queue({"cpu": 99, GPUS: 8})
    claims = devices.template("gpus", 1)
    team.launch_group("group", "a", "b", pod=claims)
    owners = [team.serve(k, k.name.lower(), 2, pod=claims) for k in (Deployment, StatefulSet)]
    owners.append(team.serve_groups("groups", 1, 2, pod=claims))
    team.expect_pods(a="Running", b="Running")
    for owner in owners:
        team.expect_replicas(owner, Running=2)
    team.launch("more", pod=claims)
    team.expect_waiting("more", GPUS)
    assert allocated.peak() == 8
    expect_usage(team, queue, 8)


def test_a_replica_with_a_larger_claim_does_not_start_on_the_old_quota(team, devices, allocated):
    devices.node("a", 8)
    queue = team.queue({"cpu": 9, GPUS: 3})
    stateful_set = team.serve(StatefulSet, "set", 2, pod=devices.template("gpus", 1))
    team.expect_replicas(stateful_set, Running=2)
    devices.template("gpus", 2)
    team.settle()
    team.delete_pod("set-1")
    wait_for(lambda: evictions(team.group(stateful_set)), "the eviction")
    evicted = condition(team.group(stateful_set), "Evicted")["message"]
    assert f"its ResourceClaims ask for more {GPUS} than was reserved" in evicted
    assert allocated.peak() == 2

    team.set_quota(queue, {"cpu": 9, GPUS: 4})
    wait_for_value(allocated.now, 4)
    team.expect_replicas(stateful_set, Running=2)
    expect_usage(team, queue, 4)


def test_placement_leaves_out_the_devices_that_unqueued_pods_hold(team, devices, allocated):
    labels = {"example.com/team": team.name}
    busy, free = (devices.node(name, 2, labels=labels) for name in "ab")
    shared = devices.shared_claim("shared", 1) | {"nodeSelector": {HOSTNAME: busy}}
    team.submit("unqueued", queue=None, pods=2, pod=shared)
    team.running_pods("unqueued")

    topology = team.create(
        Topology(team.unique("hosts"), spec={"levels": [{"nodeLabel": HOSTNAME}]})
    )
    flavor = team.flavor(nodeLabels=labels, topologyName=topology["metadata"]["name"])
    team.queue(resourceGroups=[group({flavor: {"cpu": 9, GPUS: 9}})])
    claims = devices.template("gpus", 2)
    team.submit("first", pod=claims)
    assert team.running_pods("first")[0]["spec"]["nodeName"] == free
    team.submit("second", pod=claims)
    team.expect(second=WAITING)

    team.delete("unqueued")
    assert team.running_pods("second")[0]["spec"]["nodeName"] == busy
    assert allocated.now() == 4
