"""A Team that queues Pods, alone and in groups."""

from tests.cluster.api import condition
from tests.cluster.kinds import Pod, Workload
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .team import K
from .training import TrainingTeam

MANAGED, ROLE = K + "managed", K + "role-hash"
GROUP_NAME, TOTAL = K + "pod-group-name", K + "pod-group-total-count"
ADMISSION_GATE = {"name": K + "admission"}

# The states of a pod, beside its phases.
GATED, TERMINATING, GONE = "gated", "terminating", "gone"


def state_of(pod):
    if "deletionTimestamp" in pod["metadata"]:
        return TERMINATING
    gated = ADMISSION_GATE in pod["spec"].get("schedulingGates", [])
    return GATED if gated else pod["status"]["phase"]


class PodTeam(TrainingTeam):
    """Methods take a pod by its name, and a Workload by the name of its group or its plain Pod."""

    def close(self):
        super().close()
        self.api.call("DELETE", Workload.path(self.name))  # An evicted group waits for its pods.

    def pod_manifest(self, name, requests=None, *, group=None, total=None, **options):
        """The options are those of manifest(), whose labels and annotations go on the pod."""
        job = self.manifest(name, requests, **options)
        membership = {"labels": {GROUP_NAME: group}, "annotations": {TOTAL: total and str(total)}}
        metadata = merged(job["metadata"], membership)
        return Pod(name, self.name, metadata=metadata, spec=job["spec"]["template"]["spec"])

    def launch(self, name, *args, **options):
        return self.api.create(self.pod_manifest(name, *args, **options))

    def launch_group(self, group, *names, total=None, **options):
        return [self.launch(n, group=group, total=total or len(names), **options) for n in names]

    def pod(self, name):
        return self.api.get(Pod(name, self.name))

    def edit_pod(self, name, **patch):
        return self.api.patch(Pod(name, self.name), patch)

    def delete_pod(self, name, **options):
        self.api.delete(Pod(name, self.name), **options)

    def end(self, name, status=0):
        self.expect_pods(**{name: "Running"})
        self.end_pod(Pod(name, self.name), status)

    def workloads(self):
        def key(workload):
            owners = workload["metadata"].get("ownerReferences", [])
            return next((o for o in owners if o.get("controller")), workload["metadata"])["name"]

        return {key(each): each for each in self.api.items(Workload, self.name)}

    def pod_states(self, *names):
        found = {pod["metadata"]["name"]: state_of(pod) for pod in self.api.items(Pod, self.name)}
        return {name: found.get(name, GONE) for name in names or found}

    def summary(self):
        lines = [super().summary(), str(self.pod_states())]
        for name, workload in self.workloads().items():
            lines += [
                f"{name}: {each}" for each in workload.get("status", {}).get("conditions", [])
            ]
        return "\n".join(lines)

    def expect_pods(self, **states):
        wait_for_value(lambda: self.pod_states(*states), states)

    def expect_pods_still(self, **states):
        self.settle()
        assert self.pod_states(*states) == states

    def expect_waiting(self, name, part):
        wait_for(lambda: part in self.reason(name), f"{name} to wait because of '{part}'")

    def expect_released(self, *names):
        def holders():
            return [name for name in names if self.pod(name)["metadata"].get("finalizers")]

        wait_for_value(holders, [])

    def stop_reason(self, name):
        """Why Usher is deleting the pod."""
        return wait_for(lambda: condition(self.pod(name), "TerminationTarget"), "a stop")["reason"]

    def let_go(self, name):
        """Ends a pod that is SLOW_TO_END."""
        self.edit_pod(name, metadata={"annotations": {"simulator.usher/termination": "0"}})
