"""Kubeflow's MPI operator, as of v0.8.

The launcher is a Job, which outlives a suspension and decides how the MPIJob ends.  The workers are
pods, and by default they run on after that.  A resumption replaces the launcher's selector,
tolerations and gates, and only adds to its labels and annotations.  For an MPIJob with the
annotation VERSION set to "0.7" it leaves the launcher's template alone, as that version does.
"""

from ..api import Api, Object, condition, is_true
from ..kinds import Job, MPIJob, Pod
from .objects import (
    children,
    controlled_by,
    create_pod,
    delete_all,
    dig,
    is_deleted,
    is_foreign,
    job_has_ended,
    phase,
    set_condition,
    set_suspend,
    update,
    with_labels,
)
from .runner import Operator
from .training import JOB_NAME, REPLICA_INDEX, T, end, has_ended, to_clean

ROLE = T + "job-role"
VERSION = "simulator.usher/operator-version"


def _template(job: Object, role: str, rank: int | None) -> Object:
    spec = job["spec"]["mpiReplicaSpecs"][role]
    labels = {JOB_NAME: job["metadata"]["name"], ROLE: role.lower()}
    ranked = {} if rank is None else {REPLICA_INDEX: str(rank)}
    template = with_labels(spec["template"], labels | ranked)
    restarts = spec.get("restartPolicy", "Never" if role == "Worker" else "OnFailure")
    template["spec"]["restartPolicy"] = "Never" if restarts == "ExitCode" else restarts
    return template


def _launcher(job: Object) -> Object:
    policy = job["spec"].get("runPolicy", {})
    spec = {key: policy[key] for key in ("backoffLimit", "activeDeadlineSeconds") if key in policy}
    spec |= {"suspend": policy.get("suspend", False), "podReplacementPolicy": "Failed"}
    rank = 0 if job["spec"].get("runLauncherAsWorker") else None
    spec["template"] = _template(job, "Launcher", rank)
    return controlled_by(job, Job(f"{job['metadata']['name']}-launcher", spec=spec))


def _ensure_workers(api: Api, job: Object, pods: list[Object]) -> list[Object]:
    """A worker that has failed is not replaced."""
    present = {pod["metadata"]["name"]: pod for pod in pods}
    first_rank = int(job["spec"].get("runLauncherAsWorker", False))
    workers = []
    for index in range(job["spec"]["mpiReplicaSpecs"].get("Worker", {}).get("replicas", 0)):
        name = f"{job['metadata']['name']}-worker-{index}"
        template = _template(job, "Worker", first_rank + index)
        template["spec"]["containers"][0].setdefault("command", ["sleep", "infinity"])  # For sshd.
        pod = present.pop(name) if name in present else create_pod(api, job, template, name=name)
        workers.append(pod)
    delete_all(api, present.values())
    return workers


def _resume(api: Api, launcher: Object, wanted: Object) -> None:
    own = launcher["spec"]["template"]
    for key in ("labels", "annotations"):
        own["metadata"][key] = own["metadata"].get(key, {}) | wanted["metadata"].get(key, {})
    for key in ("nodeSelector", "tolerations", "schedulingGates"):
        own["spec"][key] = wanted["spec"].get(key)
    set_suspend(api, launcher, False)


def _report(job: Object, launcher: Object | None, workers: list[Object], suspend: bool) -> None:
    launching = launcher["status"].get("ready", 0) if launcher else 0
    working = sum(phase(pod) == "Running" for pod in workers)
    tallies = {"Launcher": {"active": launching}, "Worker": {"active": working}}
    job["status"]["replicaStatuses"] = tallies
    if suspend or condition(job, "Suspended"):
        set_condition(job, "Suspended", suspend)
    if launcher and job_has_ended(launcher):
        end(job, "Succeeded" if is_true(launcher, "Complete") else "Failed")
    elif any(pod["status"].get("reason") == "Evicted" for pod in workers):
        set_condition(job, "Failed", True, "MPIJobEvicted")  # And yet the job goes on.
    elif suspend or (launching and working == len(workers)):
        set_condition(job, "Running", not suspend)


class MpiOperator(Operator):
    kind, makes = MPIJob, (Pod, Job)

    def reconcile(self, api: Api, job: Object) -> None:
        spec, policy = job["spec"], job["spec"].get("runPolicy", {})
        if is_deleted(job) or is_foreign(policy.get("managedBy"), "kubeflow.org/mpi-operator"):
            return
        set_condition(job, "Created", True)
        pods = children(api, Pod, job, JOB_NAME)
        if has_ended(job) and "completionTime" in job["status"]:
            delete_all(api, to_clean(job, pods))
            return
        suspend, wanted = policy.get("suspend", False), _launcher(job)
        launcher = api.find(wanted)
        ended = launcher and job_has_ended(launcher)
        workers = [] if suspend or ended else _ensure_workers(api, job, pods)
        if not launcher:
            waits = spec.get("launcherCreationPolicy") == "WaitForWorkersReady"
            if not waits or all(is_true(pod, "Ready") for pod in workers):
                launcher = api.create(wanted)
        elif suspend and not launcher["spec"]["suspend"]:
            set_suspend(api, launcher, True)
        elif launcher["spec"]["suspend"] and not suspend:
            if dig(job, "metadata", "annotations", VERSION) == "0.7":
                launcher["spec"]["suspend"] = False
                update(api, launcher)
            else:
                _resume(api, launcher, wanted["spec"]["template"])
        if suspend:
            running_only = policy.get("cleanPodPolicy") == "Running"
            delete_all(api, to_clean(job, pods) if running_only else pods)
        _report(job, launcher, workers, suspend)
