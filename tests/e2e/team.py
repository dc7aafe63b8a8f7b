"""A namespace with its queues and Jobs, in the words that the tests use."""

import itertools
import json
import os

from tests.cluster import nodes as simulator
from tests.cluster.api import condition, is_true
from tests.cluster.kinds import (
    ClusterQueue,
    Event,
    Job,
    LocalQueue,
    Namespace,
    Pod,
    ResourceFlavor,
    Workload,
    WorkloadPriorityClass,
)
from tests.cluster.quantities import amount, amounts  # noqa: F401
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

K = "kueue.x-k8s.io/"
QUEUE = K + "queue-name"
PRIORITY = K + "priority-class"
TIME_LIMIT = K + "max-exec-time-seconds"
IN_USE = K + "resource-in-use"
GPU = "nvidia.com/gpu"

# The states in which a Job rests.  Each is read off both the Job and its Workload.
WAITING, RUNNING, FINISHED = "waiting", "running", "finished"

# Pod annotations that keep a deleted pod terminating until Team.release().
SLOW_TO_END = {simulator.TERMINATION: "infinity"}

_serial = itertools.count(1)
_WORKER = os.environ.get("PYTEST_XDIST_WORKER", "")


def container(requests=None, limits=None, name="main", command="sleep infinity", **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    fields |= {"command": ["sh", "-c", command], "resources": resources}
    return {"name": name, "image": "busybox", **fields}


def group(flavors):
    """A resource group, from {flavor: {resource: quota}}.  A quota may be a dict of its fields."""

    def entry(name, quota):
        return {"name": name} | (quota if isinstance(quota, dict) else {"nominalQuota": quota})

    return {
        "coveredResources": list(next(iter(flavors.values()))),
        "flavors": [
            {"name": flavor, "resources": [entry(*each) for each in quotas.items()]}
            for flavor, quotas in flavors.items()
        ],
    }


def verdict(obj, kind):
    """The status and reason of a condition."""
    found = condition(obj, kind)
    return found.get("status"), found.get("reason")


def evictions(workload):
    """How often a Workload was evicted, by reason."""
    counted = workload.get("status", {}).get("schedulingStats", {}).get("evictions", [])
    return {each["reason"]: each["count"] for each in counted}


def _state(job, workload):
    if not workload:
        return "without a Workload"
    if is_true(workload, "Finished"):
        return FINISHED
    suspended = job["spec"].get("suspend")
    if is_true(workload, "Admitted"):
        return "admitted but suspended" if suspended else RUNNING
    if "admission" in workload.get("status", {}):
        return "holding quota"
    if not suspended:
        return "running without quota"
    return WAITING if condition(workload, "QuotaReserved").get("message") else "without a reason"


class Team:
    """Methods take a Job by its name.  Names of cluster-wide objects go through unique()."""

    def __init__(self, api, nodes, labels=None):
        self.api, self._nodes = api, nodes
        self.name = f"team{next(_serial)}{_WORKER}"
        self._owned, self._node_names = [], []
        api.create(Namespace(self.name, metadata={"labels": labels or {}}))

    def close(self):
        """Deletes all but the namespace, which would cost far more than it does to keep."""
        if self.api.find(Namespace(self.name)):
            for kind in (Job, Pod, LocalQueue):
                options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
                self.api.call("DELETE", kind.path(self.name), options)
        for obj in reversed(self._owned):
            self.api.delete(obj)
        for name in self._node_names:
            self._nodes.remove(name)

    # Setting up.

    def unique(self, name):
        return f"{self.name}-{name}"

    def create(self, obj):
        """Creates any object, and deletes it after the test as own() does."""
        created = self.api.create(obj)
        self.own(obj)
        return created

    def own(self, obj):
        """Deletes an object after the test if it is cluster-wide, or a Workload: no job's deletion
        would take that with it."""
        if "namespace" not in obj["metadata"] or obj["kind"] == "Workload":
            self._owned.append(obj)

    def node(self, name, **options):
        self._node_names.append(self.unique(name))
        return self._nodes.add(self.unique(name), **options)["metadata"]["name"]

    def flavor(self, name="flavor", **spec):
        """Returns the name of a flavor, which it makes unless it exists."""
        flavor = ResourceFlavor(self.unique(name), spec=spec)
        if not self.api.find(flavor):
            self.create(flavor)
        return self.unique(name)

    def priority(self, value):
        """Returns the name of a WorkloadPriorityClass, which it makes unless it exists."""
        priority = WorkloadPriorityClass(self.unique(f"p{value}"), value=value)
        if not self.api.find(priority):
            self.create(priority)
        return priority["metadata"]["name"]

    def cluster_queue(self, quota=None, name="main", **spec):
        """Makes a ClusterQueue: of one flavor with `quota`, unless `spec` has resourceGroups."""
        if "resourceGroups" not in spec:
            spec["resourceGroups"] = [group({self.flavor(): quota or {"cpu": 1}})]
        spec = {"namespaceSelector": {}} | spec
        return self.create(ClusterQueue(self.unique(name), spec=spec))

    def local_queue(self, cluster_queue, name="main"):
        spec = {"clusterQueue": cluster_queue["metadata"]["name"]}
        return self.create(LocalQueue(name, self.name, spec=spec))

    def queue(self, quota=None, name="main", **spec):
        """Makes a ClusterQueue, which it returns, and a LocalQueue that Usher has then seen."""
        cluster_queue = self.cluster_queue(quota, name, **spec)
        local = self.local_queue(cluster_queue, name)
        self.expect_verdict(local, "Active", "True", "Ready")
        return cluster_queue

    def set_quota(self, cluster_queue, quota):
        self.api.patch(cluster_queue, {"spec": {"resourceGroups": [group({self.flavor(): quota})]}})

    # Acting on Jobs.

    def manifest(
        self,
        name,
        requests=None,
        *,
        pods=1,
        queue="main",
        priority=None,
        labels=None,
        annotations=None,
        pod_annotations=None,
        pod=None,
        **spec,
    ):
        """A Job that is not suspended and runs until finish().  Each pod asks for 1 CPU, or
        `requests`.  `pod` is merged into the pod's spec, and other keywords into the Job's."""
        requests = {"cpu": 1} if requests is None else requests
        limits = {resource: n for resource, n in requests.items() if "/" in resource}
        pod_spec = {"restartPolicy": "Never", "containers": [container(requests, limits)]}
        template = {"metadata": {"annotations": pod_annotations}, "spec": pod_spec | (pod or {})}
        priority_class = None if priority is None else self.priority(priority)
        labels = {QUEUE: queue, PRIORITY: priority_class} | (labels or {})
        metadata = {"labels": labels, "annotations": annotations}
        spec = {"parallelism": pods, "completions": pods, "template": template} | spec
        return merged({}, Job(name, self.name, metadata=metadata, spec=spec))  # Drops each None.

    def submit(self, name, *args, **options):
        return self.api.create(self.manifest(name, *args, **options))

    def edit(self, name, **patch):
        return self.api.patch(Job(name, self.name), patch)

    def set_suspend_past_the_webhook(self, plane, name, suspend):
        """The webhooks are not called for the writes of Usher's ServiceAccount."""
        account = "--as=system:serviceaccount:kueue-system:kueue-controller-manager"
        patch = json.dumps({"spec": {"suspend": suspend}})
        plane.kubectl("patch", account, "-n", self.name, f"job/{name}", "-p", patch)

    def delete(self, name, **options):
        self.api.delete(Job(name, self.name), **options)

    def set_active(self, name, active):
        self.api.patch(self.workload(name), {"spec": {"active": active}})

    def end_pod(self, pod, status=0):
        self.api.patch(pod, {"metadata": {"annotations": {simulator.EXIT: str(status)}}})

    def finish(self, name, status=0):
        """Ends the Job's pods, once they run."""
        for pod in self.running_pods(name):
            self.end_pod(pod, status)

    def release(self, name):
        """Lets pods that are SLOW_TO_END go."""
        for pod in self.pods(name):
            self.api.patch(pod, {"metadata": {"annotations": {simulator.TERMINATION: "0"}}})

    # Looking.

    def job(self, name):
        return self.api.get(Job(name, self.name))

    def jobs(self):
        return self.api.items(Job, self.name)

    def workloads(self):
        """The Workloads, by the names of their Jobs."""
        return {
            each["metadata"].get("ownerReferences", [each["metadata"]])[0]["name"]: each
            for each in self.api.items(Workload, self.name)
        }

    def workload(self, name):
        return wait_for(lambda: self.workloads().get(name), f"the Workload of {name}")

    def assignment(self, name):
        return self.workload(name)["status"]["admission"]["podSetAssignments"][0]

    def pods(self, name):
        return self.api.items(Pod, self.name, labelSelector=f"batch.kubernetes.io/job-name={name}")

    def running_pods(self, name, count=None):
        """The Job's running pods, once there are `count` or as many as its parallelism."""
        count = count or self.job(name)["spec"]["parallelism"]

        def probe():
            pods = [pod for pod in self.pods(name) if pod["status"]["phase"] == "Running"]
            pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
            return pods if len(pods) == count else None

        return wait_for(probe, f"{count} running pod(s) of {name}")

    def states(self):
        workloads = self.workloads()
        jobs = {job["metadata"]["name"]: job for job in self.jobs()}
        return {name: _state(job, workloads.get(name)) for name, job in jobs.items()}

    def reason(self, name):
        """Why the Job waits."""
        reserved = condition(self.workloads().get(name), "QuotaReserved")
        return reserved["message"] if reserved.get("status") == "False" else ""

    def usage(self, queue, field="flavorsUsage"):
        """What a queue's status says is in use, by resource, leaving out what is not."""
        totals = {}
        for flavor in self.api.get(queue).get("status", {}).get(field, []):
            for each in flavor["resources"]:
                totals[each["name"]] = totals.get(each["name"], 0) + amount(each["total"])
        return {name: total for name, total in totals.items() if total}

    def events(self, obj):
        selector = f"involvedObject.uid={obj['metadata']['uid']}"
        return self.api.items(Event, self.name, fieldSelector=selector)

    def summary(self):
        return "\n".join(f"{job}: {now} {self.reason(job)}" for job, now in self.states().items())

    # Waiting.

    def expect(self, **states):
        """Waits until the Jobs named are in these states at one time."""
        wait_for_value(lambda: {k: v for k, v in self.states().items() if k in states}, states)

    def expect_still(self, **states):
        """Like expect(), for states that the last change must have left as they were."""
        self.settle()
        assert {k: v for k, v in self.states().items() if k in states} == states

    def expect_reason(self, name, *parts):
        """Waits until the Job waits for a reason that has all of `parts`."""

        def probe():
            reason = self.reason(name)
            return parts if all(part in reason for part in parts) else reason

        wait_for_value(probe, parts)
        self.expect(**{name: WAITING})

    def expect_verdict(self, obj, kind, status, reason):
        """Waits for a condition of any object, and returns its message."""
        seen = obj

        def probe():
            nonlocal seen
            seen = self.api.get(obj)
            return verdict(seen, kind)

        wait_for_value(probe, (status, reason))
        return condition(seen, kind)["message"]

    def expect_event(self, obj, reason):
        def probe():
            return next((each for each in self.events(obj) if each["reason"] == reason), None)

        return wait_for(probe, f"the event {reason} on {obj['metadata']['name']}")

    def expect_gone(self, obj):
        wait_for(lambda: not self.api.find(obj), f"{obj['kind']} {obj['metadata']['name']} to go")

    def settle(self):
        """Returns once Usher has acted on all that came before, by having it start a Job.

        This is how a test shows that something does not happen, without sleeping.
        """
        canary = Team(self.api, self._nodes, {"managed": "true"})
        try:
            canary.queue()
            canary.submit("canary", managedBy="example.com/nobody")

            # It has no pods, so a short timeout of waitForPodsReady can evict it between two polls.
            def has_started():
                return canary.states()["canary"] == RUNNING or evictions(canary.workload("canary"))

            wait_for(has_started, "the canary to start")
        finally:
            canary.close()
