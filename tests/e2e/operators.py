"""Other projects' job kinds: their CRDs, and what their operators write, for a test to play."""

from typing import NamedTuple

import yaml

from tests.cluster.kinds import Job, RayCluster
from tests.cluster.nodes import timestamp
from tests.cluster.usher import ROOT

EXAMPLES = ROOT / "config/examples/kinds"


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
