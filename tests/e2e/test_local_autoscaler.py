"""The stand-in autoscaler's own promises.  Each test runs its loops, so none depends on time."""

import contextlib

import pytest

from tests.cluster.api import condition, is_true
from tests.cluster.autoscaler import ATOMIC, CHECK_CAPACITY, CONSUME, Autoscaler, NodeGroup, Times
from tests.cluster.autoscaler.times import DAY, HOUR, MINUTE
from tests.cluster.devices import allocation
from tests.cluster.kinds import Node, Pod, PodTemplate, ProvisioningRequest, ResourceClaim
from tests.cluster.nodes import timestamp
from tests.cluster.wait import wait_for

from .team import GPU, container, verdict

pytestmark = pytest.mark.together

POOL = "example.com/pool"
TAINT = {"key": "example.com/cloud", "value": "yes", "effect": "NoSchedule"}
TOLERATION = {"key": TAINT["key"], "operator": "Exists"}
ACCEPTED = {"Accepted": ("True", "Accepted")}
FOUND = ACCEPTED | {"Provisioned": ("True", "CapacityIsFound")}
ORDERED = ACCEPTED | {"Provisioned": ("True", "CapacityIsProvisioned")}
NOT_FOUND = ACCEPTED | {"Provisioned": ("False", "CapacityIsNotFound")}
BOOT = 5 * MINUTE  # Nodes register after so long, and are ready a minute later.


class Bench:
    """An autoscaler with one group of at most two nodes, of four GPUs each."""

    def __init__(self, team, nodes):
        self.team, self.api, self.labels = team, team.api, {POOL: team.name}
        self.group = NodeGroup(team.unique("gpus"), {GPU: "4"}, self.labels, [TAINT], stock=2)
        times = Times(registration=BOOT, readiness=MINUTE, expiry=DAY)
        self.autoscaler = Autoscaler(team.api, nodes, [self.group], times, team.name)
        self.loop, self.machines = self.autoscaler.loop, self.autoscaler.machines

    def close(self):
        self.autoscaler.close()
        for kind in (ProvisioningRequest, PodTemplate):
            self.api.call("DELETE", kind.path(self.team.name))

    def pod_spec(self, **fields):
        containers = [container({GPU: 2}, {GPU: 2})]
        spec = {"containers": containers, "nodeSelector": self.labels, "tolerations": [TOLERATION]}
        return spec | fields

    def request(self, name, count, kind=ATOMIC, parameters=None, **pod):
        """Asks for pods of two GPUs."""
        self.api.create(PodTemplate(name, self.team.name, template={"spec": self.pod_spec(**pod)}))
        pod_sets = [{"podTemplateRef": {"name": name}, "count": count}]
        spec = {"provisioningClassName": kind, "parameters": parameters or {}, "podSets": pod_sets}
        return self.api.create(ProvisioningRequest(name, self.team.name, spec=spec))

    def pending_pod(self, name, annotations=None, **fields):
        metadata = {"annotations": annotations or {}}
        pod = Pod(name, self.team.name, metadata=metadata, spec=self.pod_spec(**fields))
        self.team.expect_verdict(self.api.create(pod), "PodScheduled", "False", "Unschedulable")
        return pod

    def after(self, request, ahead=0):
        """The request's conditions after one more loop."""
        self.loop(ahead)
        request = self.api.get(request)
        kinds = [each["type"] for each in request.get("status", {}).get("conditions", [])]
        return {kind: verdict(request, kind) for kind in kinds}


@pytest.fixture
def bench(team, nodes):
    with contextlib.closing(Bench(team, nodes)) as bench:
        yield bench


def test_a_request_is_provisioned_before_its_nodes_register_and_turn_ready(bench):
    assert bench.after(bench.request("first", 3)) == ORDERED
    nodes = [Node(name) for name in bench.machines()]
    assert [bench.api.find(node) for node in nodes] == [None, None]
    bench.loop(BOOT)
    assert [verdict(bench.api.get(node), "Ready")[0] for node in nodes] == ["False", "False"]
    bench.loop(BOOT + MINUTE)
    assert all(is_true(bench.api.get(node), "Ready") for node in nodes)


def test_each_loop_takes_one_request_of_a_class_that_it_knows(bench):
    requests = [bench.request(*each) for each in (("a", 1, "example.com"), ("b", 1), ("c", 1))]
    assert bench.after(requests[2]) == {}
    assert [bench.after(each) for each in requests] == [{}, ORDERED, FOUND]


@pytest.mark.parametrize(
    ("count", "kind", "parameters", "pod", "expected"),
    [
        (2, CHECK_CAPACITY, {}, {}, FOUND),
        (3, CHECK_CAPACITY, {}, {}, NOT_FOUND),
        (3, CHECK_CAPACITY, {"noRetry": "true"}, {}, {"Failed": ("True", "CapacityIsNotFound")}),
        (2, ATOMIC, {}, {}, FOUND),
        (7, ATOMIC, {"noRetry": "true"}, {}, NOT_FOUND),
        (1, ATOMIC, {}, {"tolerations": []}, NOT_FOUND),
        (1, ATOMIC, {}, {"nodeSelector": {POOL: "other"}}, NOT_FOUND),
        (1, ATOMIC, {}, {"initContainers": [container({"cpu": 65}, name="init")]}, NOT_FOUND),
    ],
)
def test_answers_that_order_nothing(bench, count, kind, parameters, pod, expected):
    bench.team.node("present", capacity={GPU: "4"}, labels=bench.labels, taints=[TAINT])
    assert bench.after(bench.request("r", count, kind, parameters, **pod)) == ACCEPTED | expected
    assert not bench.machines()


def test_a_missing_template_fails_a_request(bench):
    early, late = bench.request("early", 1), bench.request("late", 1)
    bench.api.delete(PodTemplate("late", bench.team.name))
    assert bench.after(early) == ORDERED
    assert bench.after(late) == {"Failed": ("True", "FailedToCreatePods")}
    bench.api.delete(PodTemplate("early", bench.team.name))
    assert bench.after(early) == ORDERED | {"Failed": ("True", "FailedToBookCapacity")}


def test_it_tries_again_after_a_minute_doubling_to_ten_and_renews_the_time(bench):
    request = bench.request("r", 5)
    assert bench.after(request) == NOT_FOUND

    def tries(minutes):
        """Whether a loop that long after the last answer writes the request."""
        before = bench.api.get(request)
        stale = condition(before, "Accepted") | {"lastTransitionTime": "2020-01-01T00:00:00Z"}
        fresh = condition(before, "Provisioned") | {"lastTransitionTime": timestamp()}
        bench.api.patch(request, {"status": {"conditions": [stale, fresh]}}, "status")
        bench.loop(minutes * MINUTE)
        return condition(bench.api.get(request), "Accepted") != stale

    for minutes in (1, 2, 4, 8, 10, 10):
        assert (tries(minutes - 0.9), tries(minutes)) == (False, True)
    bench.group.stock = 3
    assert bench.after(request, 10 * MINUTE) == ORDERED


def test_a_request_that_is_not_provisioned_expires_and_is_deleted(bench):
    request = bench.request("r", 5)
    assert bench.after(request) == NOT_FOUND
    assert bench.after(request, DAY) == NOT_FOUND | {"Failed": ("True", "Expired")}
    bench.loop(7 * DAY)
    assert not bench.api.find(request)


def test_a_booking_counts_against_later_requests_and_scale_down_until_it_expires(bench):
    bench.autoscaler.times = Times(registration=0, readiness=0, booking=DAY)
    booked = bench.request("booked", 4)
    assert bench.after(booked) == ORDERED
    later = bench.request("later", 1)
    assert bench.after(later) == NOT_FOUND
    bench.api.delete(later)
    bench.loop(HOUR)
    assert len(bench.machines()) == 2

    expired = {"BookingExpired": ("True", "CapacityReservationTimeExpired")}
    assert bench.after(booked, DAY) == ORDERED | expired
    bench.loop()
    assert not bench.machines()
    bench.loop(7 * DAY)
    assert not bench.api.find(booked)


def test_a_pod_that_consumes_a_request_causes_no_scale_up_but_others_take_booked_room(bench):
    consumer = bench.pending_pod("consumer", {CONSUME: "gone"})
    bench.loop()
    assert not bench.machines()
    bench.api.delete(consumer)

    bench.group.stock = 1
    assert bench.after(bench.request("r", 2)) == ORDERED
    other = bench.pending_pod("other")
    bench.loop(BOOT + MINUTE)
    wait_for(lambda: is_true(bench.api.get(other), "Ready"), "the pod to run")


@pytest.mark.dra
def test_a_pending_pod_gets_a_node_with_devices(bench, devices):
    bench.group.devices = devices.marked(2)
    assert bench.after(bench.request("r", 1, **devices.template("three", 3))) == NOT_FOUND
    bench.api.delete(ProvisioningRequest("r", bench.team.name))
    pod = bench.pending_pod("pod", **devices.template("two", 2))
    bench.loop()
    bench.loop(BOOT + MINUTE)
    wait_for(lambda: is_true(bench.api.get(pod), "Ready"), "the pod to run")
    (claim,) = bench.api.items(ResourceClaim, bench.team.name)
    assert [each["pool"] for each in allocation(claim)] == bench.machines() * 2
