"""A stand-in for the JobSet operator.  Its child Jobs are real, and so is their controller.

It knows `suspend`, `managedBy`, `replicatedJobs` and `failurePolicy.maxRestarts`.
"""

import http.client
import os
import sys
import threading
from pathlib import Path

import yaml

from .api import Api, ApiError, Object, Watch, is_true
from .crds import schemaless_crd
from .kinds import Job, JobSet
from .nodes import timestamp
from .usher import merged
from .wait import wait_for

J = "jobset.sigs.k8s.io/"
SET_NAME, REPLICATED_JOB, JOB_INDEX = J + "jobset-name", J + "replicatedjob-name", J + "job-index"
ATTEMPT = J + "restart-attempt"
RETRY_SECONDS = 0.1


def install_crd(api: Api) -> None:
    """Installs the CRD in the file $JOBSET_CRD, or else one that accepts any JobSet."""
    path = os.environ.get("JOBSET_CRD")
    crd = yaml.load(Path(path).read_bytes(), yaml.CSafeLoader) if path else schemaless_crd(JobSet)
    api.apply(crd)
    wait_for(lambda: is_true(api.get(crd), "Established"), "the JobSet CRD")


def _child(jobset: Object, replicated: Object, index: int) -> Object:
    metadata = jobset["metadata"]
    marks = {
        SET_NAME: metadata["name"],
        J + "jobset-uid": metadata["uid"],
        REPLICATED_JOB: replicated["name"],
        J + "replicatedjob-replicas": str(replicated.get("replicas", 1)),
        JOB_INDEX: str(index),
        ATTEMPT: str(jobset.get("status", {}).get("restarts", 0)),
    }
    marked = {"labels": marks, "annotations": marks}
    owner: Object = {"apiVersion": JobSet.api_version, "kind": JobSet.name}
    owner |= {"name": metadata["name"], "uid": metadata["uid"]}
    own = Job(
        f"{metadata['name']}-{replicated['name']}-{index}",
        metadata["namespace"],
        metadata=marked
        | {"ownerReferences": [{**owner, "controller": True, "blockOwnerDeletion": True}]},
        spec={"suspend": jobset["spec"].get("suspend", False), "template": {"metadata": marked}},
    )
    pod = {"restartPolicy": "OnFailure"}
    defaults = {"spec": {"completionMode": "Indexed", "template": {"spec": pod}}}
    child: Object = merged(merged(defaults, replicated["template"]), own)
    return child


def _has_ended(job: Object) -> bool:
    return is_true(job, "Complete") or is_true(job, "Failed")


def _is_ready(job: Object) -> bool:
    spec, status = job["spec"], job["status"]
    pods = min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
    return bool(status.get("ready", 0) + status.get("succeeded", 0) >= pods)


def _tally(name: str, children: list[Object]) -> Object:
    """Counts Jobs, not pods.  A Job whose pods are all terminating is no longer active."""
    jobs = [job for job in children if job["metadata"]["labels"][REPLICATED_JOB] == name]
    return {
        "name": name,
        "active": sum(job["status"].get("active", 0) > 0 for job in jobs),
        "ready": sum(_is_ready(job) and not _has_ended(job) for job in jobs),
        "succeeded": sum(is_true(job, "Complete") for job in jobs),
        "failed": sum(is_true(job, "Failed") for job in jobs),
        "suspended": sum(job["spec"]["suspend"] for job in jobs),
    }


def _ending(state: str, reason: str, message: str) -> Object:
    ended = {"type": state, "status": "True", "reason": reason, "message": message}
    return {"terminalState": state, "conditions": [ended | {"lastTransitionTime": timestamp()}]}


def _next_status(jobset: Object, children: list[Object]) -> Object:
    spec, restarts = jobset["spec"], jobset.get("status", {}).get("restarts", 0)
    tallies = [_tally(each["name"], children) for each in spec["replicatedJobs"]]
    status = {"restarts": restarts, "replicatedJobsStatus": tallies}
    if any(tally["failed"] for tally in tallies):
        if restarts < spec.get("failurePolicy", {}).get("maxRestarts", 0):
            return status | {"restarts": restarts + 1, "restartsCountTowardsMax": restarts + 1}
        return status | _ending("Failed", "FailedJobs", "A Job failed")
    wanted = sum(each.get("replicas", 1) for each in spec["replicatedJobs"])
    if sum(tally["succeeded"] for tally in tallies) == wanted:
        return status | _ending("Completed", "AllJobsCompleted", "Every Job succeeded")
    return status


class JobSetOperator:
    """Runs every JobSet until close().  The CRD must be installed."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._changed = threading.Condition()  # Guards the next two.
        self._due: set[tuple[str, str]] = set()
        self._closed = False
        self._watches = [Watch(api, kind, self._on_event) for kind in (JobSet, Job)]
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        for watch in self._watches:
            watch.close()
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _on_event(self, _: str, obj: Object) -> None:
        metadata = obj["metadata"]
        is_set = obj["kind"] == JobSet.name
        if name := metadata["name"] if is_set else metadata.get("labels", {}).get(SET_NAME):
            with self._changed:
                self._due.add((name, metadata["namespace"]))
                self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._due or self._closed)
                if self._closed:
                    return
                key = self._due.pop()
            try:
                self._reconcile(*key)
            except (OSError, http.client.HTTPException, ApiError) as error:
                if not isinstance(error, ApiError) or error.status not in (404, 409):
                    print(f"JobSet operator: {error}", file=sys.stderr)
                with self._changed:
                    self._due.add(key)
                    self._changed.wait(RETRY_SECONDS)

    def _reconcile(self, name: str, namespace: str) -> None:
        jobset = self._api.find(JobSet(name, namespace))
        if not jobset or "deletionTimestamp" in jobset["metadata"] or "managedBy" in jobset["spec"]:
            return
        jobs = self._api.items(Job, namespace, labelSelector=f"{SET_NAME}={name}")
        stored = jobset.get("status", {})
        attempt = str(stored.get("restarts", 0))
        current = [job for job in jobs if job["metadata"]["labels"][ATTEMPT] == attempt]
        if stored.get("terminalState"):
            self._delete([job for job in jobs if not _has_ended(job)])
        elif (status := stored | _next_status(jobset, current)) != stored:
            guard = {"resourceVersion": jobset["metadata"]["resourceVersion"]}
            self._api.patch(jobset, {"metadata": guard, "status": status}, "status")
        elif len(current) < len(jobs):
            self._delete([job for job in jobs if job not in current])
        else:
            self._follow(jobset, {job["metadata"]["name"]: job for job in jobs})

    def _delete(self, jobs: list[Object]) -> None:
        for job in jobs:
            self._api.delete(job)

    def _follow(self, jobset: Object, jobs: dict[str, Object]) -> None:
        for replicated in jobset["spec"]["replicatedJobs"]:
            for index in range(replicated.get("replicas", 1)):
                wanted = _child(jobset, replicated, index)
                job = jobs.get(wanted["metadata"]["name"])
                if not job:
                    self._api.create(wanted)
                elif _has_ended(job) or job["spec"]["suspend"] == wanted["spec"]["suspend"]:
                    continue
                elif wanted["spec"]["suspend"]:
                    self._api.patch(job, {"spec": {"suspend": True}})
                else:
                    self._resume(job, wanted["spec"]["template"])

    def _resume(self, job: Object, template: Object) -> None:
        """Passes on what may change in a template, which is frozen while there is a start time."""
        if "startTime" in job["status"]:
            self._api.patch(job, {"status": {"startTime": None}}, "status")
        mutable = ("nodeSelector", "tolerations", "schedulingGates")
        pod = {field: template["spec"].get(field) for field in mutable}
        spec = {"suspend": False, "template": {"metadata": template["metadata"], "spec": pod}}
        self._api.patch(job, {"spec": spec})
