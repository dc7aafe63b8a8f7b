"""KubeRay's RayJob controller, as of v1.6, with its default feature gates.

No Ray runs.  In K8sJobMode the work ends as its submitter does, whose command is the entrypoint.
In the other modes, the annotation simulator.usher/exit on the RayJob ends it.

`suspend` is obeyed only while Initializing or Running.  A job that turns invalid is marked
ValidationFailed, and left as it is for good.
"""

import copy
import secrets

from ..api import Api, Object, is_true
from ..kinds import Job, RayCluster, RayJob
from ..nodes import EXIT, timestamp
from .objects import (
    controlled_by,
    delete_all,
    dig,
    is_deleted,
    is_foreign,
    job_has_ended,
    seconds_until,
    set_finalizer,
    update,
)
from .ray_cluster import MANAGER
from .runner import Operator

FINALIZER = "ray.io/rayjob-finalizer"
STATE = "jobDeploymentStatus"


def _mode(job: Object) -> str:
    return str(job["spec"].get("submissionMode", "K8sJobMode"))


def _flaw(job: Object) -> str | None:
    """Some of what KubeRay finds invalid."""
    spec = job["spec"]
    shuts_down = spec.get("shutdownAfterJobFinishes")
    flaws = {
        "suspend needs shutdownAfterJobFinishes": spec.get("suspend") and not shuts_down,
        "deletionRules exclude shutdownAfterJobFinishes": shuts_down
        and dig(spec, "deletionStrategy", "deletionRules"),
        "ttlSecondsAfterFinished is negative": spec.get("ttlSecondsAfterFinished", 0) < 0,
        "backoffLimit is negative": spec.get("backoffLimit", 0) < 0,
        "activeDeadlineSeconds is not positive": spec.get("activeDeadlineSeconds", 1) <= 0,
        "only InteractiveMode waits": job["status"].get(STATE) == "Waiting"
        and _mode(job) != "InteractiveMode",
    }
    return next((flaw for flaw, found in flaws.items() if found), None)


def _submitter_container(job: Object) -> Object:
    head = job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"][0]
    resources = {
        "requests": {"cpu": "500m", "memory": "200Mi"},
        "limits": {"cpu": "1", "memory": "1Gi"},
    }
    return {"name": "ray-job-submitter", "image": head["image"], "resources": resources}


def _submitter(job: Object) -> Object:
    default = {"spec": {"containers": [_submitter_container(job)], "restartPolicy": "Never"}}
    template = copy.deepcopy(job["spec"].get("submitterPodTemplate", default))
    command = ["sh", "-c", job["spec"].get("entrypoint", "")]
    template["spec"]["containers"][0].setdefault("command", command)
    retries = (job["spec"].get("submitterConfig") or {}).get("backoffLimit", 2)
    spec = {"backoffLimit": retries, "template": template}
    return controlled_by(job, Job(job["metadata"]["name"], spec=spec))


def _find_cluster(api: Api, job: Object) -> Object | None:
    name = job["status"].get("rayClusterName")
    return api.find(RayCluster(name, job["metadata"]["namespace"])) if name else None


def _ensure_cluster(api: Api, job: Object) -> Object:
    """A cluster that was deleted is made again, and none follows later edits of the job."""
    if cluster := _find_cluster(api, job):
        return cluster
    spec = copy.deepcopy(job["spec"]["rayClusterSpec"])
    if _mode(job) == "SidecarMode":
        spec["headGroupSpec"]["template"]["spec"]["containers"].append(_submitter_container(job))
    metadata = {key: job["metadata"].get(key, {}) for key in ("labels", "annotations")}
    cluster = RayCluster(job["status"]["rayClusterName"], metadata=metadata, spec=spec)
    return api.create(controlled_by(job, cluster))


def _initialize(api: Api, job: Object) -> None:
    status = job["status"]
    status["rayClusterStatus"] = _ensure_cluster(api, job).get("status", {})
    if status["rayClusterStatus"].get("state") != "ready":
        return
    if _mode(job) == "K8sJobMode" and not api.find(_submitter(job)):
        api.create(_submitter(job))
    status[STATE] = "Waiting" if _mode(job) == "InteractiveMode" else "Running"


def _exit_status(api: Api, job: Object) -> int | None:
    if _mode(job) == "K8sJobMode":
        submitter = api.get(_submitter(job))
        return int(is_true(submitter, "Failed")) if job_has_ended(submitter) else None
    text = dig(job, "metadata", "annotations", EXIT)
    return int(text) if text else None


def _run(api: Api, job: Object) -> None:
    status = job["status"]
    status["rayClusterStatus"] = _ensure_cluster(api, job).get("status", {})
    exit_status = _exit_status(api, job)
    if exit_status is None:
        status["jobStatus"] = "RUNNING"
    elif exit_status == 0:
        status |= {STATE: "Complete", "jobStatus": "SUCCEEDED", "endTime": timestamp()}
    else:
        status["failed"] = status.get("failed", 0) + 1
        retries = status["failed"] <= job["spec"].get("backoffLimit", 0)
        status |= {STATE: "Retrying" if retries else "Failed", "jobStatus": "FAILED"}
        status["endTime"] = timestamp()


def _tear_down(api: Api, job: Object) -> None:
    """Waits for the cluster and the submitter to go, but not for their pods."""
    status = job["status"]
    submitter = api.find(Job(job["metadata"]["name"], job["metadata"]["namespace"]))
    left = [each for each in (_find_cluster(api, job), submitter) if each]
    delete_all(api, left)
    if not left:
        status[STATE] = "Suspended" if status[STATE] == "Suspending" else ""
        for key in ("rayClusterName", "rayClusterStatus", "jobStatus", "jobId"):
            status.pop(key, None)


def _deletions(job: Object) -> list[tuple[str, int]]:
    """The policies that apply to a job that has ended, each with its delay."""
    spec, status = job["spec"], job["status"]
    strategy, delay = spec.get("deletionStrategy"), spec.get("ttlSecondsAfterFinished", 0)
    if not strategy:
        return [("DeleteCluster", delay)] if spec.get("shutdownAfterJobFinishes") else []
    if "deletionRules" not in strategy:
        case = "onSuccess" if status["jobStatus"] == "SUCCEEDED" else "onFailure"
        return [(strategy[case]["policy"], delay)]
    return [
        (rule["policy"], rule["condition"].get("ttlSeconds", 0))
        for rule in strategy["deletionRules"]
        if any(rule["condition"].get(key) == status[key] for key in ("jobStatus", STATE))
    ]


def _clean_up(api: Api, job: Object) -> float | None:
    waits = []
    for policy, delay in _deletions(job):
        if (wait := seconds_until(job["status"]["endTime"], delay)) > 0:
            waits.append(wait)
        elif policy == "DeleteSelf":
            api.delete(job)
        elif not (cluster := _find_cluster(api, job)):
            continue
        elif policy == "DeleteCluster":
            delete_all(api, [cluster])
        elif policy == "DeleteWorkers":
            for group in cluster["spec"].get("workerGroupSpecs", []):
                group["suspend"] = True
            update(api, cluster)
    return min(waits, default=None)


class RayJobOperator(Operator):
    kind, makes = RayJob, (RayCluster, Job)

    def reconcile(self, api: Api, job: Object) -> float | None:
        spec, status = job["spec"], job["status"]
        state = status.get(STATE, "")
        if is_foreign(spec.get("managedBy"), MANAGER) or "rayClusterSpec" not in spec:
            return None
        if is_deleted(job):
            set_finalizer(api, job, FINALIZER, False)
        elif flaw := _flaw(job):
            status |= {STATE: "ValidationFailed", "reason": "ValidationFailed", "message": flaw}
        elif not state:
            set_finalizer(api, job, FINALIZER, True)
            status.setdefault("rayClusterName", f"{job['metadata']['name']}-{secrets.token_hex(2)}")
            status |= {STATE: "Initializing", "startTime": timestamp()}
        elif state in ("Initializing", "Running") and spec.get("suspend"):
            status[STATE] = "Suspending"
        elif state == "Initializing":
            _initialize(api, job)
        elif state == "Waiting" and spec.get("jobId"):
            status |= {STATE: "Running", "jobId": spec["jobId"]}
        elif state == "Running":
            _run(api, job)
        elif state in ("Suspending", "Retrying"):
            _tear_down(api, job)
        elif state == "Suspended" and not spec.get("suspend"):
            status[STATE] = ""
        elif state in ("Complete", "Failed"):
            return _clean_up(api, job)
        return None
