"""The cloud's node groups, whose machines register and turn ready some time after an order."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..api import ApiError, Object
from ..nodes import USUAL_CAPACITY, Nodes
from ..quantities import amounts
from .snapshot import DEVICES, Host
from .times import Times


@dataclass
class NodeGroup:
    """Its nodes are named NAME-1, NAME-2 and so on."""

    name: str
    capacity: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Object] = field(default_factory=list)
    stock: int = 10  # The most nodes that it can have now.  A test may change that.
    minimum: int = 0  # Scale-down leaves so many.
    devices: list[Object] = field(default_factory=list)  # Published once a node is ready.

    # More labels for the node of a number, such as its rack.  The autoscaler cannot foresee them.
    location: Callable[[int], dict[str, str]] = lambda number: {}

    def model(self, name: str = "") -> Host:
        allocatable = amounts(USUAL_CAPACITY | self.capacity | {DEVICES: len(self.devices)})
        return Host(name, self.labels, self.taints, allocatable)


@dataclass
class Machine:
    name: str
    group: NodeGroup
    number: int
    ordered_at: float
    is_registered: bool = False
    is_ready: bool = False
    is_leaving: bool = False  # Its node is tainted, and is removed once it is empty.


class Cloud:
    def __init__(self, nodes: Nodes, groups: Sequence[NodeGroup]) -> None:
        self._nodes, self.groups = nodes, groups
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        self.machines: dict[str, Machine] = {}

    def size(self, group: NodeGroup) -> int:
        return sum(each.group is group and not each.is_leaving for each in self.machines.values())

    def available(self, group: NodeGroup) -> int:
        return max(group.stock - self.size(group), 0)

    def order(self, group: NodeGroup, count: int, now: float) -> None:
        for number in itertools.islice(self._numbers[group.name], count):
            name = f"{group.name}-{number}"
            self.machines[name] = Machine(name, group, number, now)

    def deliver(self, times: Times, now: float) -> None:
        for machine in self.machines.values():
            group, age = machine.group, now - machine.ordered_at
            if not machine.is_registered and age >= times.registration:
                labels = group.labels | group.location(machine.number)
                try:
                    self._nodes.register(machine.name, group.capacity, labels, group.taints)
                except ApiError as error:
                    if error.status != 409:  # The reply to an earlier try was lost.
                        raise
                self._nodes.set_ready(machine.name, False)
                machine.is_registered = True
            if not machine.is_ready and age >= times.registration + times.readiness:
                self._nodes.set_ready(machine.name, True)
                if group.devices:
                    self._nodes.publish(machine.name, group.devices)
                machine.is_ready = True

    def remove(self, name: str) -> None:
        self._nodes.remove(name)
        del self.machines[name]
