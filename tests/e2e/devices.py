"""A team's devices, and what kube-scheduler allocates of them."""

import collections
import contextlib

import pytest

from tests.cluster import devices as build
from tests.cluster.devices import ATTRIBUTES, MEMORY, allocation
from tests.cluster.kinds import ResourceClaim, ResourceClaimTemplate

from .device_mappings import GPU_MEMORY, GPUS, PARTITION_CLASSES, WHOLE_CLASSES, WORKER
from .held import Tally
from .team import amount


class Devices:
    """Two DeviceClasses that match only the devices of this team's nodes.

    `whole` is charged as GPUS, and pods may also ask for it as the resource `extended`.
    `partition` has the devices that consume counters, and is charged as GPU_MEMORY.
    """

    def __init__(self, team, nodes):
        self._team, self._nodes = team, nodes
        self.whole, self.partition = WHOLE_CLASSES[WORKER], PARTITION_CLASSES[WORKER]
        self.extended = f"example.com/{team.name}"
        self.published = {}  # Each device, by its pool and name.
        self.add_class(self.whole, f"!{ATTRIBUTES}.partition", extendedResourceName=self.extended)
        self.add_class(self.partition, f"{ATTRIBUTES}.partition")

    def close(self):
        for kind in (ResourceClaimTemplate, ResourceClaim):
            self._team.api.call("DELETE", kind.path(self._team.name))

    def add_class(self, name, *expressions, **spec):
        ours = f'{ATTRIBUTES}.team == "{self._team.name}"'
        return self._team.create(build.device_class(name, ours, *expressions, **spec))

    def node(self, name, devices, counters=None, **options):
        """Adds a node as Team.node() does, with devices as for publish(), and returns its name."""
        node = self._team.node(name, **options)
        self.publish(node, devices, counters)
        return node

    def publish(self, node, devices, counters=None):
        """Replaces a node's devices by a list of device(), or by that number of whole GPUs."""
        devices = self.marked(devices)
        self.published |= {(node, each["name"]): each for each in devices}
        return self._nodes.publish(node, devices, counters)

    def marked(self, devices):
        """Devices as for publish(), with the attributes that the team's classes ask for."""
        if isinstance(devices, int):
            devices = [build.device(f"gpu{i}", index=i) for i in range(devices)]
        for each in devices:
            each["attributes"]["team"] = {"string": self._team.name}
            each["attributes"]["partition"] = {"bool": "consumesCounters" in each}
        return devices

    def template(self, name, *requests):
        """Makes a template, in place of any of that name, and returns the part of a pod's spec
        that uses it.  A request is as for claim_spec(), or a number of whole GPUs."""
        template = build.claim_template(name, self._team.name, *self._requests(requests))
        self._team.api.delete(template)
        self._team.create(template)
        return build.pod_claims(name)

    def shared_claim(self, name, *requests):
        """Like template(), for a claim that pods share."""
        self._team.create(build.claim(name, self._team.name, *self._requests(requests)))
        return build.pod_claims(shared=name)

    def _requests(self, requests):
        return [build.choice(self.whole, r) if isinstance(r, int) else r for r in requests]


class Allocated(Tally):
    """What kube-scheduler has given to the team's claims.

    It counts by the published devices, not by the requests: a whole GPU is one of GPUS, and a
    partition its GPU_MEMORY.
    """

    def __init__(self, team, devices):
        self._devices = devices
        super().__init__(team.api, ResourceClaim, team.name, self._cost, GPUS)

    def _cost(self, claim):
        total = collections.Counter()
        for result in allocation(claim):
            device = self._devices.published[result["pool"], result["device"]]
            for consumed in device.get("consumesCounters", []):
                total[GPU_MEMORY] += amount(consumed["counters"][MEMORY]["value"])
            total[GPUS] += "consumesCounters" not in device
        return +total


@pytest.fixture
def devices(team, nodes):
    with contextlib.closing(Devices(team, nodes)) as devices:
        yield devices


@pytest.fixture
def allocated(team, devices):
    with contextlib.closing(Allocated(team, devices)) as allocated:
        yield allocated
