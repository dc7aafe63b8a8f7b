"""Other projects' job kinds: their CRDs, and what their operators write, for a test to play."""

import os
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.cluster.api import Kind, is_true
from tests.cluster.crds import schemaless_crd
from tests.cluster.kinds import Definition, Job
from tests.cluster.nodes import timestamp
from tests.cluster.usher import ROOT
from tests.cluster.wait import wait_for

EXAMPLES = ROOT / "config/examples/kinds"
RayCluster = Kind("ray.io/v1", "RayCluster")


def conditions(**states):
    common = {"reason": "Played", "message": "by the test", "lastTransitionTime": timestamp()}
    return {"conditions": [common | {"type": k, "status": str(v)} for k, v in states.items()]}


class Operator(NamedTuple):
    """`running`, `stopped` and `done` are merge patches of a job's status."""

    example: str
    pod_sets: dict  # The counts that its Workload must have, in order.
    cpus: float
    suspend: str
    running: dict
    stopped: dict
    done: dict | None
    children: tuple = ()  # The kinds of job that it creates.

    def manifest(self):
        return yaml.safe_load((EXAMPLES / f"{self.example}.yaml").read_text())


def _kubeflow(example, children=(), **pod_sets):
    return Operator(
        example,
        pod_sets,
        sum(pod_sets.values()),
        "runPolicy.suspend",
        conditions(Running=True) | {"replicaStatuses": {"Worker": {"active": 2}}},
        conditions(Running=False, Suspended=True) | {"replicaStatuses": {"Worker": {"active": 0}}},
        conditions(Running=False, Succeeded=True),
        children,
    )


OPERATORS = [
    Operator(
        "raycluster",
        {"head": 1, "workers": 4},
        5,
        "suspend",
        {"state": "ready", "availableWorkerReplicas": 4},
        {"state": "suspended", "availableWorkerReplicas": 0},
        None,
    ),
    Operator(
        "rayjob",
        {"head": 1, "workers": 2, "submitter": 1},
        3.5,
        "suspend",
        {"jobDeploymentStatus": "Running", "rayClusterStatus": {"state": "ready"}},
        {"jobDeploymentStatus": "Suspended", "rayClusterStatus": None},
        {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"},
        (RayCluster, Job),
    ),
    _kubeflow("pytorchjob", master=1, worker=3),
    _kubeflow("tfjob", chief=1, ps=1, worker=2, evaluator=1),
    _kubeflow("xgboostjob", master=1, worker=2),
    _kubeflow("paddlejob", worker=2),
    _kubeflow("jaxjob", worker=2),
    _kubeflow("mpijob", (Job,), launcher=1, worker=2),
    Operator(
        "appwrapper",
        {"wrapped-0": 2},
        2,
        "suspend",
        {"phase": "Running"} | conditions(QuotaReserved=True, PodsReady=True),
        {"phase": "Suspended"} | conditions(QuotaReserved=False, PodsReady=False),
        {"phase": "Succeeded"},
        (Job,),
    ),
    Operator(
        "simulation",
        {"coordinator": 1, "ocean": 3},
        7,
        "paused",
        {"pods": 4} | conditions(Ready=True),
        {"pods": 0} | conditions(Ready=False),
        {"phase": "Done"},
    ),
]


def published_crd(kind):
    """The project's own CRD, if the directory $PEER_CRDS has it as PLURAL.GROUP.yaml."""
    directory = os.environ.get("PEER_CRDS")
    path = Path(directory or "") / f"{schemaless_crd(kind)['metadata']['name']}.yaml"
    return yaml.load(path.read_bytes(), yaml.CSafeLoader) if directory and path.exists() else None


def install_crds(api, kinds):
    crds = [api.create(published_crd(kind) or schemaless_crd(kind))["metadata"] for kind in kinds]
    stubs = [Definition(c["name"]) for c in crds]
    wait_for(lambda: all(is_true(api.get(each), "Established") for each in stubs), "the CRDs")
