"""The queues and nodes of a run.  Limits are tight, so that each of them often binds."""

from collections.abc import Iterator

from tests.cluster import devices
from tests.cluster.api import Object
from tests.cluster.kinds import (
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    Topology,
    WorkloadPriorityClass,
)

NAMESPACE = "faults"
GPU, RACK, POOL, HOST = "nvidia.com/gpu", "example.com/rack", "pool", "kubernetes.io/hostname"
PRIORITIES = {"low": 0, "middle": 10, "high": 20}

# Each node's labels.  Its pool is its flavor.  There are 16 GPUs and quota for 20, so that nodes
# are a limit of their own.
NODES = {f"gpu{i}": {POOL: "racked", RACK: f"rack{i // 2}"} for i in range(4)} | {
    f"{pool}{i}": {POOL: pool} for pool in ("owned", "spot") for i in range(2)
}
GPUS_PER_NODE = 4

# Each node with GPUs publishes as many devices besides, which are charged as DEVICES.
DEVICES, DEVICE_CLASS = "example.com/devices", "gpu.example.com"
DEVICE_MAPPINGS = [{"name": DEVICES, "deviceClassNames": [DEVICE_CLASS]}]
# The counts that each ResourceClaimTemplate asks for.  Of several, the first available is taken.
CLAIM_TEMPLATES = {"one": [1], "two": [2], "two-or-one": [2, 1]}

# The busy cohort tree: each team's cohort, and the limits on its CPUs.
TEAMS: dict[str, tuple[str, Object]] = {
    "a": ("east", {"borrowingLimit": 3}),
    "b": ("east", {}),
    "c": ("west", {"lendingLimit": 2}),
    "d": ("west", {"borrowingLimit": 2, "lendingLimit": 2}),
}
# These have room for one job at a time, so that their order is beyond doubt.
LANES = {"strict": "StrictFIFO", "lenient": "BestEffortFIFO"}
METERED = "metered"  # It has room for one job too, and a Budget that keeps running out.
# The calm cohort tree, whose jobs seldom change: each queue's cohort, quota and weight.
CALM = {"e": ("north", 1, 1), "f": ("north", 0, 2), "g": ("south", 2, 1), "h": ("calm", 0, 1)}

PREEMPTION = {
    "withinClusterQueue": "LowerPriority",
    "reclaimWithinCohort": "Any",
    "borrowWithinCohort": {"policy": "LowerPriority"},
}


def resource_group(resources: list[str], quotas: dict[str, Object]) -> Object:
    """A flavor has the same quota of each resource."""
    flavors = [
        {"name": flavor, "resources": [{"name": each, **quota} for each in resources]}
        for flavor, quota in quotas.items()
    ]
    return {"coveredResources": resources, "flavors": flavors}


def _cpus(flavor: str, nominal: int, **limits: int) -> list[Object]:
    return [resource_group(["cpu"], {flavor: {"nominalQuota": nominal, **limits}})]


def queue(name: str, **spec: object) -> Iterator[Object]:
    yield ClusterQueue(name, spec={"namespaceSelector": {}, **spec})
    yield LocalQueue(name, NAMESPACE, spec={"clusterQueue": name})


def quotas(name: str, change: int = 0) -> Object:
    """The part of a team's or the cohort site's spec that an admin edits, `change` from usual."""
    if name == "site":
        return {"resourceGroups": _cpus("spot", max(2 + change, 0))}
    nominal = max(3 + change, 0)
    limits = dict(TEAMS[name][1])
    if "lendingLimit" in limits:
        limits["lendingLimit"] = min(limits["lendingLimit"], nominal)
    cpus = {"owned": {"nominalQuota": nominal, **limits}, "spot": {"nominalQuota": 1}}
    gpus = {"racked": {"nominalQuota": 5 + change}}
    return {"resourceGroups": [resource_group(["cpu"], cpus), resource_group([GPU, DEVICES], gpus)]}


def device_objects() -> Iterator[Object]:
    yield devices.device_class(DEVICE_CLASS)
    for name, counts in CLAIM_TEMPLATES.items():
        choices = [devices.choice(DEVICE_CLASS, count) for count in counts]
        yield devices.claim_template(name, NAMESPACE, choices if len(choices) > 1 else choices[0])


def objects() -> Iterator[Object]:
    yield Topology("racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    yield ResourceFlavor("racked", spec={"topologyName": "racks", "nodeLabels": {POOL: "racked"}})
    for name in ("owned", "spot"):
        yield ResourceFlavor(name, spec={"nodeLabels": {POOL: name}})
    for name, value in PRIORITIES.items():
        yield WorkloadPriorityClass(name, value=value)

    yield Cohort("site", spec=quotas("site"))
    capped = _cpus("owned", 0, borrowingLimit=2)
    yield Cohort("east", spec={"parentName": "site", "resourceGroups": capped})
    yield Cohort("west", spec={"parentName": "site"})
    yield Cohort("calm", spec={"resourceGroups": _cpus("owned", 5)})
    for name in ("north", "south"):
        yield Cohort(name, spec={"parentName": "calm"})

    for name, (cohort, _) in TEAMS.items():
        yield from queue(name, cohortName=cohort, preemption=PREEMPTION, **quotas(name))
    for name, strategy in LANES.items():
        yield from queue(name, queueingStrategy=strategy, resourceGroups=_cpus("owned", 1))
    yield from queue(METERED, resourceGroups=_cpus("owned", 2))
    for name, (cohort, nominal, weight) in CALM.items():
        yield from queue(
            name,
            cohortName=cohort,
            preemption={"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
            fairSharing={"weight": weight},
            resourceGroups=_cpus("owned", nominal),
        )
