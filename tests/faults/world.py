"""The queues, nodes and jobs of a run.  Limits are tight, so that each of them often binds."""

import random
from collections.abc import Iterator

from tests.cluster.api import Object
from tests.cluster.kinds import (
    ClusterQueue,
    Cohort,
    Job,
    LocalQueue,
    Namespace,
    Node,
    ResourceFlavor,
    Topology,
    WorkloadPriorityClass,
)

from .observer import QUEUE, SINGLE_FILE

NAMESPACE = "faults"
GPU, RACK, POOL, HOST = "nvidia.com/gpu", "example.com/rack", "pool", "kubernetes.io/hostname"
PRIORITIES = {"low": 0, "middle": 10, "high": 20}
LANES = {"strict": "StrictFIFO", "lenient": "BestEffortFIFO"}
# Each team's cohort, and the limits on its CPUs.
TEAMS: dict[str, tuple[str, Object]] = {
    "a": ("east", {"borrowingLimit": 4}),
    "b": ("east", {}),
    "c": ("west", {"lendingLimit": 2}),
    "d": ("west", {"borrowingLimit": 2, "lendingLimit": 3}),
}


def _group(resource: str, quotas: dict[str, Object]) -> Object:
    flavors = [{"name": f, "resources": [{"name": resource, **quotas[f]}]} for f in quotas]
    return {"coveredResources": [resource], "flavors": flavors}


def _queue(name: str, spec: Object, annotations: dict[str, str]) -> Iterator[Object]:
    metadata = {"annotations": annotations}
    yield ClusterQueue(name, metadata=metadata, spec={"namespaceSelector": {}, **spec})
    yield LocalQueue(name, NAMESPACE, spec={"clusterQueue": name})


def objects() -> Iterator[Object]:
    yield Namespace(NAMESPACE)
    # 24 GPUs, and quota for 32: nodes are a limit of their own.
    for i in range(6):
        labels = {HOST: f"node{i}", RACK: f"rack{i // 2}", POOL: "racked"}
        status = {
            "allocatable": {GPU: "4", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        yield Node(f"node{i}", metadata={"labels": labels}, status=status)
    yield Topology("racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    yield ResourceFlavor("racked", spec={"topologyName": "racks", "nodeLabels": {POOL: "racked"}})
    for name in ("owned", "spot"):
        yield ResourceFlavor(name, spec={"nodeLabels": {POOL: name}})
    for name, value in PRIORITIES.items():
        yield WorkloadPriorityClass(name, value=value)

    yield Cohort("site", spec={"resourceGroups": [_group("cpu", {"spot": {"nominalQuota": 4}})]})
    capped = _group("cpu", {"owned": {"nominalQuota": 0, "borrowingLimit": 2}})
    yield Cohort("east", spec={"parentName": "site", "resourceGroups": [capped]})
    yield Cohort("west", spec={"parentName": "site"})
    preemption = {
        "withinClusterQueue": "LowerPriority",
        "reclaimWithinCohort": "Any",
        "borrowWithinCohort": {"policy": "LowerPriority"},
    }
    for name, (cohort, limits) in TEAMS.items():
        cpus = _group("cpu", {"owned": {"nominalQuota": 4, **limits}, "spot": {"nominalQuota": 1}})
        groups = [cpus, _group(GPU, {"racked": {"nominalQuota": 8}})]
        spec = {"cohortName": cohort, "preemption": preemption, "resourceGroups": groups}
        yield from _queue(name, spec, {})
    for name, strategy in LANES.items():
        groups = [_group("cpu", {"owned": {"nominalQuota": 1}})]
        spec = {"queueingStrategy": strategy, "resourceGroups": groups}
        yield from _queue(name, spec, {SINGLE_FILE: ""})


def _job(name: str, labels: Object, pods: int, requests: Object, annotations: Object) -> Object:
    resources = {"requests": requests, "limits": requests}
    container = {"name": "main", "image": "none", "resources": resources}
    template = {
        "metadata": {"annotations": annotations},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }
    spec = {"parallelism": pods, "completions": pods, "template": template}
    return Job(name, NAMESPACE, metadata={"labels": labels}, spec=spec)


def jobs(dice: random.Random) -> Iterator[Object]:
    """Without end.  Their names tell nothing of their order."""

    def name(queue: str) -> str:
        return f"{queue}-{dice.getrandbits(48):012x}"

    while True:
        if dice.random() < 0.07:
            lane = dice.choice(list(LANES))
            yield from (_job(name(lane), {QUEUE: lane}, 1, {"cpu": 1}, {}) for _ in range(4))
        team = dice.choice(list(TEAMS))
        labels = {QUEUE: team, "kueue.x-k8s.io/priority-class": dice.choice(list(PRIORITIES))}
        if dice.random() < 0.6:
            yield _job(name(team), labels, dice.randint(1, 2), {"cpu": dice.randint(1, 2)}, {})
        else:
            wish = f"kueue.x-k8s.io/podset-{dice.choice(['required', 'preferred'])}-topology"
            gpus = {GPU: dice.choice([1, 2, 4])}
            yield _job(name(team), labels, dice.randint(1, 2), gpus, {wish: RACK})
