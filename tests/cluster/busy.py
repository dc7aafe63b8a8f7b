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
from .wait import wait_for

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
    jobs: str  # Names, with spaces between them.
    people: str


TEAMS = (
    Team("vision", "research", 2, {"h100": 16, "a100": 0}, 9, "segment detect diffuse", "ana bo"),
    Team("speech", "research", 1, {"h100": 8, "a100": 8}, 4, "transcribe synthesise", "dara emil"),
    Team("robotics", "research", 1, {"a100": 8}, 2, "grasp navigate", "chen farid"),
    Team("search", "products", 2, {"h100": 16, "a100": 0}, 5, "rank embed distil", "gita hugo ivy"),
    Team("forecasts", "products", 1, {"a100": 8}, 0, "demand backtest", "jonas"),
)

SHAPES = ((1, 1), (1, 2), (1, 4), (1, 4), (1, 8), (2, 4), (2, 8))  # Pods, and the GPUs of each.

# These teams take turns to submit a job with a deadline.  The cluster is full, so the job preempts:
# its own team's jobs, or those that borrow its team's quota.
URGENT_TEAMS = ("vision", "forecasts", "search", "speech")
URGENT_PERIOD_SECONDS, URGENT_RUN_SECONDS = 15, 30
FIRST_URGENT_SECONDS = 3

FAILURE_RATE = 0.15


def resources(gpus: int, cores_each: int = 12) -> dict[str, str]:
    cores = cores_each * gpus
    return {GPU: str(gpus), "cpu": str(cores), "memory": f"{8 * cores}Gi"}


def quota(gpus: dict[str, int]) -> list[Object]:
    flavors = [
        {
            "name": model,
            "resources": [{"name": k, "nominalQuota": v} for k, v in resources(count).items()],
        }
        for model, count in gpus.items()
    ]
    return [{"coveredResources": list(resources(0)), "flavors": flavors}] if flavors else []


def gpu_job(
    name: str, team: str, user: str, pods: int, asked: Object, seconds: int, fails: bool = False
) -> Object:
    # The demo's administrator may impersonate anyone, and so may submit for them.
    annotations = {"usher/expected-runtime": f"{seconds}s", "usher/user": user}
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sh", "-c", f"sleep {seconds}; exit {int(fails)}"],
        "resources": {"limits": asked},
    }
    return Job(
        name,
        team,
        metadata={"labels": {K + "queue-name": "main"}, "annotations": annotations},
        spec={
            "parallelism": pods,
            "completions": pods,
            "backoffLimit": 0,
            "ttlSecondsAfterFinished": 60,
            "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
        },
    )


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
        """Submits a few short jobs, so that the history soon has some.  Then submits enough for
        each team to fill the cluster, and have some waiting."""
        for n, team in enumerate(TEAMS * 2):
            self._api.create(self._job(team, (1, 1), seconds=1 + n % 4, fails=n % 4 == 1))
        withdrawn = self._api.create(self._job(TEAMS[0], (1, 2 * NODE_GPUS), seconds=60))
        wait_for(lambda: self._has_workload(withdrawn), "the job that fits no node to be queued")
        self._api.delete(withdrawn)
        for team in TEAMS * 7:
            if team.backlog:
                self._api.create(self._usual_job(team))
        self._next_urgent = time.monotonic() + FIRST_URGENT_SECONDS

    def top_up(self) -> None:
        """Submits one job for each team whose backlog is short, and an urgent one if it is due."""
        workloads = self._api.items(Workload)
        waiting = [w["metadata"]["namespace"] for w in workloads if not is_true(w, "QuotaReserved")]
        for team in TEAMS:
            if waiting.count(team.name) < team.backlog:
                self._api.create(self._usual_job(team))
        if time.monotonic() >= self._next_urgent:
            self._next_urgent = time.monotonic() + URGENT_PERIOD_SECONDS
            name = next(self._urgent_teams)
            team = next(each for each in TEAMS if each.name == name)
            job = self._job(team, (1, NODE_GPUS), URGENT_RUN_SECONDS)
            job["metadata"]["labels"][K + "priority-class"] = "deadline"
            self._api.create(job)

    def _has_workload(self, job: Object) -> bool:
        selector = f"{K}job-uid={job['metadata']['uid']}"
        return bool(self._api.items(Workload, labelSelector=selector))

    def _add_hardware(self, nodes: Nodes) -> None:
        levels = [{"nodeLabel": label} for label in (BLOCK, RACK, "kubernetes.io/hostname")]
        self._api.create(Topology("racks", spec={"levels": levels}))
        for model, blocks in BLOCKS.items():
            spec = {"nodeLabels": {MODEL: model}, "topologyName": "racks"}
            self._api.create(ResourceFlavor(model, spec=spec))
            for block, rack, slot in itertools.product(blocks, "ab", "12"):
                labels = {MODEL: model, BLOCK: block, RACK: f"rack-{block[-1]}{rack}"}
                nodes.add(f"gpu-{block[-1]}{rack}{slot}", resources(NODE_GPUS), labels)

    def _add_queues(self) -> None:
        self._api.create(WorkloadPriorityClass("deadline", value=500))
        for name, (parent, gpus) in COHORTS.items():
            self._api.create(
                Cohort(name, spec={"parentName": parent, "resourceGroups": quota(gpus)})
            )
        for team in TEAMS:
            spec = {
                "cohortName": team.cohort,
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.name}},
                "fairSharing": {"weight": team.weight},
                "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"},
                "resourceGroups": quota(team.gpus),
            }
            self._api.create(Namespace(team.name))
            self._api.create(ClusterQueue(team.name, spec=spec))
            self._api.create(LocalQueue("main", team.name, spec={"clusterQueue": team.name}))

    def _usual_job(self, team: Team) -> Object:
        shape, seconds = self._random.choice(SHAPES), self._random.randrange(30, 300, 10)
        return self._job(team, shape, seconds, fails=self._random.random() < FAILURE_RATE)

    def _job(self, team: Team, shape: tuple[int, int], seconds: int, fails: bool = False) -> Object:
        pods, gpus = shape
        user = self._random.choice(team.people.split())
        asked = resources(gpus, cores_each=self._random.choice((2, 4, 8)))
        name = f"{self._random.choice(team.jobs.split())}-{next(self._serial)}"
        job = gpu_job(name, team.name, user, pods, asked, seconds, fails)
        annotations = {K + "podset-required-topology": RACK, TERMINATION: "4"}
        job["spec"]["template"]["metadata"] = {"annotations": annotations}
        return job
