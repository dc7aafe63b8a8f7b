"""KubeRay's RayCluster controller, as of v1.6, with its default feature gates.

A terminating pod is not replaced until it has gone.  `status.state` changes only when all pods are
ready or a suspension is complete, so it stays "ready" when pods are lost.  A cluster with GCS fault
tolerance runs a Job from its head's template before it can be deleted.
"""

import itertools

from ..api import Api, Object, is_true
from ..kinds import Job, Pod, RayCluster
from .objects import (
    controlled_by,
    create_pod,
    delete_all,
    dig,
    is_deleted,
    is_foreign,
    job_has_ended,
    label,
    labelled,
    phase,
    set_condition,
    set_finalizer,
    with_labels,
)
from .runner import Operator

MANAGER = "ray.io/kuberay-operator"
CLUSTER, GROUP, NODE_TYPE = "ray.io/cluster", "ray.io/group", "ray.io/node-type"
REPLICA, HOST = "ray.io/worker-group-replica-index", "ray.io/replica-host-index"
REDIS_FINALIZER = "ray.io/gcs-ft-redis-cleanup-finalizer"
SUSPENDING, SUSPENDED = "RayClusterSuspending", "RayClusterSuspended"


def _template(cluster: Object, group: Object, node_type: str) -> Object:
    name = group.get("groupName", "headgroup")
    labels = {CLUSTER: cluster["metadata"]["name"], GROUP: name, NODE_TYPE: node_type}
    return with_labels(group["template"], labels)


def _ranks(group: Object) -> list[tuple[str, str | None]]:
    """The labels REPLICA and HOST of each pod that a worker group calls for."""
    replicas = max(group.get("replicas", 0), group.get("minReplicas", 0))
    replicas = 0 if group.get("suspend") else min(replicas, group.get("maxReplicas", replicas))
    n_hosts = group.get("numOfHosts", 1)
    hosts: list[str | None] = [str(host) for host in range(n_hosts)] if n_hosts > 1 else [None]
    return list(itertools.product(map(str, range(replicas)), hosts))


def _follow_spec(api: Api, cluster: Object, pods: list[Object]) -> None:
    name, spec = cluster["metadata"]["name"], cluster["spec"]
    delete_all(api, [pod for pod in pods if phase(pod) in ("Succeeded", "Failed")])
    if not any(label(pod, NODE_TYPE) == "head" for pod in pods):
        template = _template(cluster, spec["headGroupSpec"], "head")
        create_pod(api, cluster, template, generateName=f"{name}-head-")
    for group in spec.get("workerGroupSpecs", []):
        members = [pod for pod in pods if label(pod, GROUP) == group["groupName"]]
        present = {(label(pod, REPLICA), label(pod, HOST)): pod for pod in members}
        ranks = _ranks(group)
        delete_all(api, [pod for rank, pod in present.items() if rank not in ranks])
        for replica, host in (rank for rank in ranks if rank not in present):
            labels = {REPLICA: replica} | ({HOST: host} if host else {})
            template = with_labels(_template(cluster, group, "worker"), labels)
            create_pod(api, cluster, template, generateName=f"{name}-{group['groupName']}-worker-")


def _report(cluster: Object, pods: list[Object]) -> None:
    spec, status = cluster["spec"], cluster["status"]
    workers = [pod for pod in pods if label(pod, NODE_TYPE) == "worker"]
    desired = sum(len(_ranks(group)) for group in spec.get("workerGroupSpecs", []))
    status["desiredWorkerReplicas"] = desired
    status["availableWorkerReplicas"] = sum(phase(pod) == "Running" for pod in workers)
    status["readyWorkerReplicas"] = sum(is_true(pod, "Ready") for pod in workers)
    if len(pods) == desired + 1 and all(is_true(pod, "Ready") for pod in pods):
        status["state"] = "ready"
    if spec.get("suspend") and not pods:
        status["state"] = "suspended"

    if is_true(cluster, SUSPENDING):
        set_condition(cluster, SUSPENDING, bool(pods))
        set_condition(cluster, SUSPENDED, not pods)
    elif is_true(cluster, SUSPENDED):
        set_condition(cluster, SUSPENDED, spec.get("suspend") is not False)
    else:
        set_condition(cluster, SUSPENDED, False)
        set_condition(cluster, SUSPENDING, bool(spec.get("suspend")))


def _cleanup_job(cluster: Object) -> Object:
    template = _template(cluster, cluster["spec"]["headGroupSpec"], "redis-cleanup")
    small = {"cpu": "200m", "memory": "256Mi"}
    container = template["spec"]["containers"][0] | {"command": ["sleep", "0.2"], "args": []}
    container["resources"] = {"requests": small, "limits": small}
    template["spec"] |= {"containers": [container], "restartPolicy": "Never"}
    metadata = {key: template["metadata"].get(key, {}) for key in ("labels", "annotations")}
    spec = {"backoffLimit": 0, "activeDeadlineSeconds": 300, "template": template}
    name = f"{cluster['metadata']['name']}-redis-cleanup"
    return controlled_by(cluster, Job(name, metadata=metadata, spec=spec))


def _clean_redis(api: Api, cluster: Object, pods: list[Object]) -> None:
    delete_all(api, [pod for pod in pods if label(pod, NODE_TYPE) in ("head", "worker")])
    if any(label(pod, NODE_TYPE) == "head" for pod in pods):
        return
    wanted = _cleanup_job(cluster)
    if not (job := api.find(wanted)):
        api.create(wanted)
    elif job_has_ended(job):
        set_finalizer(api, cluster, REDIS_FINALIZER, False)


class RayClusterOperator(Operator):
    kind, makes = RayCluster, (Pod, Job)

    def reconcile(self, api: Api, job: Object) -> None:
        spec = job["spec"]
        if is_foreign(spec.get("managedBy"), MANAGER):
            return
        pods = labelled(api, Pod, job, CLUSTER)
        if is_deleted(job):
            if REDIS_FINALIZER in job["metadata"].get("finalizers", []):
                _clean_redis(api, job, pods)
            return
        annotated = dig(job, "metadata", "annotations", "ray.io/ft-enabled") == "true"
        if annotated or "gcsFaultToleranceOptions" in spec:
            set_finalizer(api, job, REDIS_FINALIZER, True)
        if is_true(job, SUSPENDING):
            delete_all(api, pods)
        elif not is_true(job, SUSPENDED) and not spec.get("suspend"):
            _follow_spec(api, job, pods)
        _report(job, pods)
