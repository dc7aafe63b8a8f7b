"""Five teams that keep 96 simulated GPUs busy, so that there is something to look at."""

import itertools
import random
import time
from typing import NamedTuple

from .api import Api, Object, is_true
from .kinds import (
    ClusterQueue,
    Cohort,
    Job,
    LocalQueue,
    Namespace,
    ResourceFlavor,
    Topology,
    Workload,
    WorkloadPriorityClass,
)
from .nodes import TERMINATION, Nodes

SETTINGS = {"usageHistory": {"window": "10m", "interval": "5s"}}

K = "kueue.x-k8s.io/"
GPU = "nvidia.com/gpu"
MODEL, BLOCK, RACK = "example.com/gpu", "example.com/block", "example.com/rack"

NODE_GPUS = 8
BLOCKS = {"h100": ("block-1", "block-2"), "a100": ("block-3",)}  # Of two racks of two nodes.

# Each cohort's parent, and the GPUs that it holds for its members to share.
COHORTS: dict[str, tuple[str | None, dict[str, int]]] = {
    "campus": (None, {"h100": 24, "a100": 8}),
    "research": ("campus", {}),
    "products": ("campus", {}),
}


class Team(NamedTuple):
    name: str
    cohort: str
    weight: int
    gpus: dict[str, int]
    backlog: int  # How many jobs it keeps waiting.  A team with none lends most of its quota.
    jobs: tuple[str, ...]


TEAMS = (
    Team("vision", "research", 2, {"h100": 16, "a100": 0}, 9, ("segment", "detect", "diffuse")),
    Team("speech", "research", 1, {"h100": 8, "a100": 8}, 4, ("transcribe", "synthesise")),
    Team("robotics", "research", 1, {"a100": 8}, 2, ("grasp", "navigate")),
    Team("search", "products", 2, {"h100": 16, "a100": 0}, 5, ("rank", "embed", "distil")),
    Team("forecasts", "products", 1, {"a100": 8}, 0, ("demand", "backtest")),
)

SHAPES = ((1, 1), (1, 2), (1, 4), (1, 4), (1, 8), (2, 4), (2, 8))  # Pods, and the GPUs of each.

# These teams take turns to submit a job with a deadline.  The cluster is full, so the job preempts:
# its own team's jobs, or those that borrow its team's quota.
URGENT_TEAMS = ("vision", "forecasts", "search", "speech")
URGENT_PERIOD_SECONDS, URGENT_RUN_SECONDS = 15, 30
FIRST_URGENT_SECONDS = 3


def _resources(gpus: int, cores_each: int = 12) -> dict[str, str]:
    cores = cores_each * gpus
    return {GPU: str(gpus), "cpu": str(cores), "memory": f"{8 * cores}Gi"}


def _quota(gpus: dict[str, int]) -> list[Object]:
    flavors = [
        {
            "name": model,
            "resources": [{"name": k, "nominalQuota": v} for k, v in _resources(count).items()],
        }
        for model, count in gpus.items()
    ]
    return [{"coveredResources": list(_resources(0)), "flavors": flavors}] if flavors else []


class BusyCluster:
    def __init__(self, api: Api, nodes: Nodes) -> None:
        self._api = api
        self._random = random.Random(1)
        self._serial = itertools.count(1)
        self._urgent_teams = itertools.cycle(URGENT_TEAMS)
        self._next_urgent = 0.0
        self._add_hardware(nodes)
        self._add_queues()

    def fill(self) -> None:
        """Submits enough for each team to fill the cluster, and have some waiting."""
        for team in TEAMS * 7:
            if team.backlog:
                self._api.create(self._job(team))
        self._next_urgent = time.monotonic() + FIRST_URGENT_SECONDS

    def top_up(self) -> None:
        """Submits one job for each team whose backlog is short, and an urgent one if it is due."""
        workloads = self._api.items(Workload)
        waiting = [w["metadata"]["namespace"] for w in workloads if not is_true(w, "QuotaReserved")]
        for team in TEAMS:
            if waiting.count(team.name) < team.backlog:
                self._api.create(self._job(team))
        if time.monotonic() >= self._next_urgent:
            self._next_urgent = time.monotonic() + URGENT_PERIOD_SECONDS
            name = next(self._urgent_teams)
            team = next(each for each in TEAMS if each.name == name)
            self._api.create(self._job(team, is_urgent=True))

    def _add_hardware(self, nodes: Nodes) -> None:
        levels = [{"nodeLabel": label} for label in (BLOCK, RACK, "kubernetes.io/hostname")]
        self._api.create(Topology("racks", spec={"levels": levels}))
        for model, blocks in BLOCKS.items():
            spec = {"nodeLabels": {MODEL: model}, "topologyName": "racks"}
            self._api.create(ResourceFlavor(model, spec=spec))
            for block, rack, slot in itertools.product(blocks, "ab", "12"):
                labels = {MODEL: model, BLOCK: block, RACK: f"rack-{block[-1]}{rack}"}
                nodes.add(f"gpu-{block[-1]}{rack}{slot}", _resources(NODE_GPUS), labels)

    def _add_queues(self) -> None:
        self._api.create(WorkloadPriorityClass("deadline", value=500))
        for name, (parent, gpus) in COHORTS.items():
            self._api.create(
                Cohort(name, spec={"parentName": parent, "resourceGroups": _quota(gpus)})
            )
        for team in TEAMS:
            spec = {
                "cohortName": team.cohort,
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
                "fairSharing": {"weight": team.weight},
                "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
                "resourceGroups": _quota(team.gpus),
            }
            self._api.create(Namespace(team.name))
            self._api.create(ClusterQueue(team.name, spec=spec))
            self._api.create(LocalQueue("main", team.name, spec={"clusterQueue": team.name}))

    def _job(self, team: Team, is_urgent: bool = False) -> Object:
        pods, gpus = self._random.choice(SHAPES)
        seconds = self._random.randrange(30, 300, 10)
        labels = {K + "queue-name": "main"}
        if is_urgent:
            pods, gpus, seconds = 1, NODE_GPUS, URGENT_RUN_SECONDS
            labels[K + "priority-class"] = "deadline"
        container = {
            "name": "main",
            "image": "busybox",
            "command": ["sleep", str(seconds)],
            "resources": {"limits": _resources(gpus, cores_each=self._random.choice((2, 4, 8)))},
        }
        template = {
            "metadata": {"annotations": {K + "podset-required-topology": RACK, TERMINATION: "4"}},
            "spec": {"restartPolicy": "Never", "containers": [container]},
        }
        return Job(
            f"{self._random.choice(team.jobs)}-{next(self._serial)}",
            team.name,
            metadata={"labels": labels, "annotations": {"usher/expected-runtime": f"{seconds}s"}},
            spec={
                "parallelism": pods,
                "completions": pods,
                "ttlSecondsAfterFinished": 60,
                "template": template,
            },
        )
