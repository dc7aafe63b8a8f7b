"""The JobSet operator, as of v0.12.

It knows `suspend`, `managedBy`, `dependsOn`, `startupPolicy`, `successPolicy` and
`failurePolicy.maxRestarts`.  Child Jobs outlive a suspension, and a resumption only adds to their
templates: it takes no selector, toleration or gate away.
"""

from collections.abc import Iterator

from ..api import Api, Object, condition, is_true
from ..kinds import Job, JobSet
from ..usher import merged
from .objects import (
    children,
    controlled_by,
    delete_all,
    dig,
    is_deleted,
    is_foreign,
    job_has_ended,
    label,
    set_condition,
    set_suspend,
)
from .runner import Operator

J = "jobset.sigs.k8s.io/"
SET_NAME, REPLICATED_JOB, JOB_INDEX = J + "jobset-name", J + "replicatedjob-name", J + "job-index"
ATTEMPT = J + "restart-attempt"


def _replicas(replicated: Object) -> int:
    return int(replicated.get("replicas", 1))


def _child(jobset: Object, replicated: Object, index: int) -> Object:
    metadata = jobset["metadata"]
    marks = {
        SET_NAME: metadata["name"],
        J + "jobset-uid": metadata["uid"],
        REPLICATED_JOB: replicated["name"],
        J + "replicatedjob-replicas": str(_replicas(replicated)),
        JOB_INDEX: str(index),
        ATTEMPT: str(jobset["status"]["restarts"]),
    }
    marked = {"labels": marks, "annotations": marks}
    own = Job(
        f"{metadata['name']}-{replicated['name']}-{index}",
        metadata=marked,
        spec={"suspend": jobset["spec"].get("suspend", False), "template": {"metadata": marked}},
    )
    pod = {"restartPolicy": "OnFailure"}
    defaults = {"spec": {"completionMode": "Indexed", "template": {"spec": pod}}}
    return controlled_by(jobset, merged(merged(defaults, replicated["template"]), own))


def _is_ready(job: Object) -> bool:
    spec, status = job["spec"], job["status"]
    pods = min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
    return bool(status.get("ready", 0) + status.get("succeeded", 0) >= pods)


def _tally(name: str, current: list[Object]) -> Object:
    """Counts Jobs, not pods.  A Job whose pods are all terminating is no longer active."""
    jobs = [job for job in current if label(job, REPLICATED_JOB) == name]
    live = [job for job in jobs if not job_has_ended(job)]
    return {
        "name": name,
        "active": sum(job["status"].get("active", 0) > 0 for job in live),
        "ready": sum(map(_is_ready, live)),
        "suspended": sum(job["spec"]["suspend"] for job in live),
        "succeeded": sum(is_true(job, "Complete") for job in jobs),
        "failed": sum(is_true(job, "Failed") for job in jobs),
    }


def _reached(jobset: Object, name: str, state: str) -> bool:
    """Whether all Jobs of a replicated Job are "Complete", or have at least been "Ready"."""
    wanted = next(each for each in jobset["spec"]["replicatedJobs"] if each["name"] == name)
    tally = next(each for each in jobset["status"]["replicatedJobsStatus"] if each["name"] == name)
    counted = ["succeeded"] if state == "Complete" else ["succeeded", "ready", "failed"]
    return bool(sum(tally[key] for key in counted) == _replicas(wanted))


def _is_in_order(jobset: Object) -> bool:
    return bool(dig(jobset, "spec", "startupPolicy", "startupPolicyOrder") == "InOrder")


def _due(jobset: Object) -> Iterator[Object]:
    """The replicated Jobs whose turn has come."""
    in_order = _is_in_order(jobset) and not jobset["spec"].get("suspend")
    for replicated in jobset["spec"]["replicatedJobs"]:
        needs = replicated.get("dependsOn", [])
        if all(_reached(jobset, each["name"], each["status"]) for each in needs):
            yield replicated
        if in_order and not _reached(jobset, replicated["name"], "Ready"):
            return


def _has_succeeded(jobset: Object) -> bool:
    policy = jobset["spec"].get("successPolicy", {})
    tallies = jobset["status"]["replicatedJobsStatus"]
    names = policy.get("targetReplicatedJobs") or [each["name"] for each in tallies]
    some = any(each["succeeded"] for each in tallies if each["name"] in names)
    every = all(_reached(jobset, name, "Complete") for name in names)
    return some and (every or policy.get("operator") == "Any")


def _end(jobset: Object, state: str, reason: str) -> None:
    jobset["status"]["terminalState"] = state
    set_condition(jobset, state, True, reason)


def _resume(api: Api, job: Object, template: Object) -> None:
    own = job["spec"]["template"]
    maps = (("metadata", "labels"), ("metadata", "annotations"), ("spec", "nodeSelector"))
    for part, key in maps:
        own[part][key] = own[part].get(key, {}) | (dig(template, part, key) or {})
    for key in ("tolerations", "schedulingGates"):
        present = own["spec"].setdefault(key, [])
        present += [each for each in template["spec"].get(key, []) if each not in present]
    set_suspend(api, job, False)


class JobSetOperator(Operator):
    kind, makes = JobSet, (Job,)

    def reconcile(self, api: Api, job: Object) -> None:
        spec, status = job["spec"], job["status"]
        if is_deleted(job) or is_foreign(spec.get("managedBy"), J + "jobset-controller"):
            return
        restarts = status.setdefault("restarts", 0)
        jobs = children(api, Job, job, SET_NAME)
        current = [each for each in jobs if label(each, ATTEMPT) == str(restarts)]
        status["replicatedJobsStatus"] = [
            _tally(r["name"], current) for r in spec["replicatedJobs"]
        ]
        if status.get("terminalState"):
            live = [each for each in current if not job_has_ended(each)]
            delete_all(api, live, propagationPolicy="Foreground")
            return
        delete_all(api, [j for j in jobs if j not in current], propagationPolicy="Foreground")
        if not any(is_true(each, "Failed") for each in current):
            if _has_succeeded(job):
                _end(job, "Completed", "AllJobsCompleted")
            else:
                self._follow(api, job, {each["metadata"]["name"]: each for each in jobs})
        elif restarts < (dig(spec, "failurePolicy", "maxRestarts") or 0):
            status |= {"restarts": restarts + 1, "restartsCountTowardsMax": restarts + 1}
        else:
            _end(job, "Failed", "FailedJobs")

    def _follow(self, api: Api, jobset: Object, jobs: dict[str, Object]) -> None:
        spec, attempt = jobset["spec"], str(jobset["status"]["restarts"])
        live = [j for j in jobs.values() if label(j, ATTEMPT) == attempt and not job_has_ended(j)]
        for replicated in _due(jobset):
            for index in range(_replicas(replicated)):
                wanted = _child(jobset, replicated, index)
                job = jobs.get(wanted["metadata"]["name"])
                if not job:
                    api.create(wanted)
                elif job in live and job["spec"]["suspend"] and not spec.get("suspend"):
                    _resume(api, job, replicated["template"]["spec"]["template"])
        if spec.get("suspend"):
            for job in live:
                if not job["spec"]["suspend"]:
                    set_suspend(api, job, True)
            set_condition(jobset, "Suspended", True, "SuspendedJobs")
            return
        # Under InOrder, the condition Suspended stays until the last stage has started.
        started = all(_reached(jobset, each["name"], "Ready") for each in spec["replicatedJobs"])
        if condition(jobset, "Suspended") and (started or not _is_in_order(jobset)):
            set_condition(jobset, "Suspended", False, "ResumeJobs")
