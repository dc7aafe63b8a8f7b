"""The autoscaler's simulation of the scheduler: which pods fit on which nodes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ..api import Object
from ..operators.objects import dig
from ..quantities import amounts

Amounts = dict[str, Fraction]

# The resource that a node's devices count as.
DEVICES = "(devices)"


def _sum(parts: Iterable[Amounts]) -> Amounts:
    total: Amounts = defaultdict(Fraction)
    for part in parts:
        for resource, amount in part.items():
            total[resource] += amount
    return dict(total)


def _requests(spec: Object) -> Amounts:
    """A limit does not stand in for a missing request: the API server does that only to Pods."""

    def of(container: Object) -> Amounts:
        return amounts(dig(container, "resources", "requests") or {})

    sidecars: list[Amounts] = []
    stages = []
    for container in spec.get("initContainers", []):
        stages.append(_sum([*sidecars, of(container)]))
        if container.get("restartPolicy") == "Always":
            sidecars.append(of(container))
    stages.append(_sum([*sidecars, *map(of, spec["containers"])]))
    most = {name: max(s.get(name, Fraction()) for s in stages) for name in _sum(stages)}
    return _sum([most, amounts(spec.get("overhead", {}) | {"pods": 1})])


def _holds(expression: Object, labels: Object) -> bool:
    value, values = labels.get(expression["key"]), expression.get("values", [])
    is_number = value is not None and value.isdecimal()
    match expression["operator"]:
        case "In" | "NotIn" as operator:
            return (value in values) == (operator == "In")
        case "Exists" | "DoesNotExist" as operator:
            return (value is not None) == (operator == "Exists")
        case "Gt":
            return is_number and int(str(value)) > int(values[0])
    return is_number and int(str(value)) < int(values[0])


def _tolerates(toleration: Object, taint: Object) -> bool:
    if any(toleration.get(key) not in (None, "", taint[key]) for key in ("key", "effect")):
        return False
    is_equal = toleration.get("value", "") == taint.get("value", "")
    return bool(is_equal or toleration.get("operator") == "Exists")


class Demand:
    """What a pod, real or imaginary, needs of a node."""

    def __init__(self, spec: Object, n_devices: int) -> None:
        self._spec = spec
        self.amounts = _requests(spec) | {DEVICES: Fraction(n_devices)}

    def accepts(self, labels: Object, taints: list[Object]) -> bool:
        required = "requiredDuringSchedulingIgnoredDuringExecution"
        terms = dig(self._spec, "affinity", "nodeAffinity", required, "nodeSelectorTerms") or [{}]
        tolerations = self._spec.get("tolerations", [])
        return (
            self._spec.get("nodeSelector", {}).items() <= labels.items()
            and any(all(_holds(e, labels) for e in t.get("matchExpressions", [])) for t in terms)
            and all(
                any(_tolerates(each, taint) for each in tolerations)
                for taint in taints
                if taint["effect"] != "PreferNoSchedule"
            )
        )


@dataclass
class Host:
    """A node that is ready, or one that is on order and is taken to be like its group."""

    name: str
    labels: Object
    taints: list[Object]
    allocatable: Amounts
    used: Amounts = field(default_factory=dict)

    def take(self, pod: Demand) -> None:
        self.used = _sum([self.used, pod.amounts])

    def has_room_for(self, pod: Demand) -> bool:
        return pod.accepts(self.labels, self.taints) and all(
            not amount or self.used.get(name, 0) + amount <= self.allocatable.get(name, 0)
            for name, amount in pod.amounts.items()
        )


def fit(hosts: list[Host], pods: Iterable[Demand]) -> list[Demand]:
    """Puts each pod on the first host that has room, and returns those that found none."""
    left = []
    for pod in pods:
        if host := next((each for each in hosts if each.has_room_for(pod)), None):
            host.take(pod)
        else:
            left.append(pod)
    return left


def left_over(hosts: list[Host], pods: Iterable[Demand]) -> list[Demand]:
    """Like fit(), but leaves the hosts as they are."""
    return fit([replace(each) for each in hosts], pods)


def pack(model: Host, pods: Iterable[Demand]) -> tuple[int, list[Demand]]:
    """How many empty hosts like `model` the pods need, and the pods that do not fit on one."""
    hosts: list[Host] = []
    left = []
    for pod in pods:
        if not model.has_room_for(pod):
            left.append(pod)
        elif fit(hosts, [pod]):
            hosts.append(replace(model))
            hosts[-1].take(pod)
    return len(hosts), left
