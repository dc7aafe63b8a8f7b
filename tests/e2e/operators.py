"""The examples of config/examples/kinds, and what their operators write, for a test to play."""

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
        conditions(Running=True, Suspended=False),
        conditions(Running=False, Suspended=True),
        conditions(Running=False, Succeeded=True),
        children,
    )


OPERATORS = [
    Operator(
        "raycluster",
        {"head": 1, "workers": 4},
        5,
        "suspend",
        conditions(RayClusterSuspended=False),
        conditions(RayClusterSuspended=True),
        None,
    ),
    Operator(
        "rayjob",
        {"head": 1, "workers": 2, "submitter": 1},
        3.5,
        "suspend",
        {"jobDeploymentStatus": "Running"},
        {"jobDeploymentStatus": "Suspended"},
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
        {"phase": "Running"},
        {"phase": "Suspended"},
        {"phase": "Succeeded"},
        (Job,),
    ),
    Operator(
        "simulation",
        {"coordinator": 1, "ocean": 3},
        7,
        "paused",
        {"phase": "Running"},
        {"phase": "Paused"},
        {"phase": "Done"},
    ),
]
