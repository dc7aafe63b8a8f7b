"""Kubeflow's training operator, as of v1.9: PyTorchJob, TFJob, XGBoostJob, PaddleJob and JAXJob.

One role decides whether a job is Running and whether it has Succeeded.  A suspension is reported
as soon as the pods are told to end.  By default a job that has ended leaves its pods as they are.
"""

from ..api import Api, Kind, Object, condition, is_true
from ..kinds import JAXJob, PaddleJob, Pod, PyTorchJob, TFJob, XGBoostJob
from ..nodes import timestamp
from .objects import (
    children,
    create_pod,
    delete_all,
    is_deleted,
    is_foreign,
    label,
    phase,
    set_condition,
    with_labels,
)
from .runner import Operator

T = "training.kubeflow.org/"
JOB_NAME, REPLICA_TYPE, REPLICA_INDEX = T + "job-name", T + "replica-type", T + "replica-index"


def end(job: Object, outcome: str) -> None:
    set_condition(job, outcome, True)
    if condition(job, "Running"):
        set_condition(job, "Running", False)
    job["status"].setdefault("completionTime", timestamp())


def has_ended(job: Object) -> bool:
    return is_true(job, "Succeeded") or is_true(job, "Failed")


def to_clean(job: Object, pods: list[Object]) -> list[Object]:
    """The pods that the cleanPodPolicy of a job deletes once it has ended."""
    policy = job["spec"].get("runPolicy", {}).get("cleanPodPolicy", "None")
    live = [pod for pod in pods if phase(pod) in ("Pending", "Running")]
    return {"All": pods, "Running": live}.get(policy, [])


def _tally(pods: list[Object]) -> Object:
    """A pod that is deleted while it runs counts as failed."""
    phases = ["Failed" if phase(p) == "Running" and is_deleted(p) else phase(p) for p in pods]
    names = {"active": "Running", "succeeded": "Succeeded", "failed": "Failed"}
    return {key: phases.count(name) for key, name in names.items()}


class TrainingOperator(Operator):
    makes = (Pod,)

    def __init__(self, kind: Kind, roles: str, restart_policy: str) -> None:
        self.kind, self._roles, self._restart_policy = kind, roles, restart_policy

    def reconcile(self, api: Api, job: Object) -> None:
        policy = job["spec"].get("runPolicy", {})
        if is_deleted(job) or is_foreign(policy.get("managedBy"), "kubeflow.org/training-operator"):
            return
        set_condition(job, "Created", True)
        tallies = job["status"].setdefault("replicaStatuses", {})
        pods = children(api, Pod, job, JOB_NAME)
        if has_ended(job):
            delete_all(api, to_clean(job, pods))
            for tally in tallies.values() if is_true(job, "Succeeded") else []:
                tally |= {"succeeded": tally["succeeded"] + tally["active"], "active": 0}
        elif policy.get("suspend"):
            delete_all(api, pods)
            for tally in tallies.values():
                tally["active"] = 0
            if is_true(job, "Running"):
                set_condition(job, "Running", False)
            set_condition(job, "Suspended", True)
        else:
            if is_true(job, "Suspended"):
                set_condition(job, "Suspended", False, "Resumed")
            for role in job["spec"][self._roles]:
                members = [pod for pod in pods if label(pod, REPLICA_TYPE) == role.lower()]
                self._follow(api, job, role, members)
                tallies[role] = _tally(members)
            self._judge(job, pods)

    def _restarts(self, job: Object, role: str) -> str:
        return str(job["spec"][self._roles][role].get("restartPolicy", self._restart_policy))

    def _follow(self, api: Api, job: Object, role: str, pods: list[Object]) -> None:
        name, spec = job["metadata"]["name"], job["spec"][self._roles][role]
        restarts = self._restarts(job, role)
        present = {label(pod, REPLICA_INDEX): pod for pod in pods}
        for index in map(str, range(spec.get("replicas", 1))):
            if not (pod := present.pop(index, None)):
                labels = {JOB_NAME: name, REPLICA_TYPE: role.lower(), REPLICA_INDEX: index}
                template = with_labels(spec["template"], labels)
                template["spec"]["restartPolicy"] = "Never" if restarts == "ExitCode" else restarts
                create_pod(api, job, template, name=f"{name}-{role.lower()}-{index}")
            elif phase(pod) == "Failed" and restarts != "Never":
                delete_all(api, [pod])
        delete_all(api, present.values())

    def _judge(self, job: Object, pods: list[Object]) -> None:
        roles, tallies = job["spec"][self._roles], job["status"]["replicaStatuses"]
        leader = next((role for role in ("Chief", "Master") if role in roles), "Worker")
        done = tallies[leader]["succeeded"] == roles[leader].get("replicas", 1)
        if self.kind == TFJob and job["spec"].get("successPolicy") != "AllWorkers":
            first = f"{job['metadata']['name']}-{leader.lower()}-0"
            done |= any(p["metadata"]["name"] == first and phase(p) == "Succeeded" for p in pods)
        if done:
            end(job, "Succeeded")
        elif any(
            tallies[role]["failed"] and self._restarts(job, role) == "Never" for role in roles
        ):
            end(job, "Failed")
        elif tallies[leader]["active"]:
            set_condition(job, "Running", True)


TRAINING_OPERATORS = (
    TrainingOperator(PyTorchJob, "pytorchReplicaSpecs", "OnFailure"),
    TrainingOperator(TFJob, "tfReplicaSpecs", "Never"),
    TrainingOperator(XGBoostJob, "xgbReplicaSpecs", "Never"),
    TrainingOperator(PaddleJob, "paddleReplicaSpecs", "OnFailure"),
    TrainingOperator(JAXJob, "jaxReplicaSpecs", "Never"),
)
