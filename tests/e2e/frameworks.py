"""A Team that runs jobs of other projects' kinds, under the stand-ins for their operators."""

from tests.cluster import operators
from tests.cluster.api import Kind, is_true
from tests.cluster.kinds import (
    AppWrapper,
    JAXJob,
    JobSet,
    MPIJob,
    PaddleJob,
    Pod,
    PyTorchJob,
    RayCluster,
    RayJob,
    TFJob,
    XGBoostJob,
)
from tests.cluster.nodes import READY
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for_value

from .held import holds_node
from .training import TrainingTeam

# The configuration that turns on the training operator's kinds, which are off as shipped.
ALL_KINDS = {"integrations": {"frameworks": ["batch/job", *operators.FRAMEWORKS]}}

# Where each of these kinds has its roles, and the role that leads, if it has one.
ROLES = {
    MPIJob: ("mpiReplicaSpecs", "Launcher"),
    PyTorchJob: ("pytorchReplicaSpecs", "Master"),
    TFJob: ("tfReplicaSpecs", "Chief"),
    XGBoostJob: ("xgbReplicaSpecs", "Master"),
    PaddleJob: ("paddleReplicaSpecs", "Master"),
    JAXJob: ("jaxReplicaSpecs", None),
}


class FrameworkTeam(TrainingTeam):
    """A job's pods are those whose names begin with the job's."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self._kinds = {}

    def close(self):
        for name, kind in self._kinds.items():
            self.api.delete(kind(name, self.name))
        super().close()

    def template(self, requests=None, **options):
        """A pod template.  The arguments are those of manifest()."""
        return self.manifest("any", requests, **options)["spec"]["template"]

    def spec_of(self, kind, name, workers=1, template=None, leader=None):
        """A spec with one leading pod and `workers` others.  A RayJob has no submitter."""
        template = template or self.template()
        leader = leader or template
        if kind in ROLES:
            key, role = ROLES[kind]
            never = {"restartPolicy": "Never"}
            roles = {role: never | {"replicas": 1, "template": leader}} if role else {}
            roles["Worker"] = never | {"replicas": workers + (not role), "template": template}
            return {key: roles, "runPolicy": {"backoffLimit": 0}}
        if kind in (RayCluster, RayJob):
            group = {"groupName": "workers", "replicas": workers, "template": template}
            cluster = {"headGroupSpec": {"template": leader}, "workerGroupSpecs": [group]}
            own = {"submissionMode": "HTTPMode", "shutdownAfterJobFinishes": True}
            return cluster if kind == RayCluster else own | {"rayClusterSpec": cluster}
        if kind == JobSet:
            jobs = [self.replicated("leader"), self.replicated("workers", pods=workers)]
            for job, own in zip(jobs, (leader, template), strict=True):
                job["template"]["spec"]["template"] = own
            return {"replicatedJobs": jobs}
        assert kind == AppWrapper
        options = {"pods": workers + 1, "queue": None, "backoffLimit": 0, "template": template}
        job = self.manifest(f"{name}-job", **options)
        return {"components": [{"template": job}]}

    def launch(
        self,
        kind,
        name,
        workers=1,
        template=None,
        leader=None,
        priority=None,
        annotations=None,
        **spec,
    ):
        """Submits a job as of spec_of(), with other keywords merged into its spec."""
        spec = merged(self.spec_of(kind, name, workers, template, leader), spec)
        metadata = self.manifest(name, priority=priority, annotations=annotations)["metadata"]
        return self.submit_object(kind(name, self.name, metadata=metadata, spec=spec))

    def submit_object(self, obj):
        self._kinds[obj["metadata"]["name"]] = Kind.of(obj)
        return self.api.create(obj)

    def job(self, name):
        kind = self._kinds.get(name)
        return self.api.get(kind(name, self.name)) if kind else super().job(name)

    def hold(self, name, held=True):
        annotations = {"usher/hold": "true" if held else None}
        self.api.patch(self.job(name), {"metadata": {"annotations": annotations}})

    def pods(self, name):
        pods = self.api.items(Pod, self.name)
        return [pod for pod in pods if pod["metadata"]["name"].startswith(f"{name}-")]

    def on_nodes(self, name):
        return [pod for pod in self.pods(name) if holds_node(pod)]

    def expect_on_nodes(self, **counts):
        """Waits until so many pods of each job hold a node, terminating or not."""
        wait_for_value(lambda: {name: len(self.on_nodes(name)) for name in counts}, counts)

    def expect_ready(self, name, ready):
        """Waits for the condition PodsReady, and shows that it lasts."""
        wait_for_value(lambda: is_true(self.workload(name), "PodsReady"), ready)
        self.settle()
        assert is_true(self.workload(name), "PodsReady") == ready

    def set_ready(self, pod, ready):
        self.api.patch(pod, {"metadata": {"annotations": {READY: str(ready).lower()}}})
        wait_for_value(lambda: is_true(self.api.get(pod), "Ready"), ready)

    def summary(self):
        jobs = [self.api.find(kind(name, self.name)) for name, kind in self._kinds.items()]
        objects = [*filter(None, jobs), *self.workloads().values()]
        lines = [f"{each['metadata']['name']}: {each.get('status')}" for each in objects]
        for pod in self.api.items(Pod, self.name):
            ending = "deletionTimestamp" in pod["metadata"]
            lines.append(f"{pod['metadata']['name']}: {pod['status']['phase']}, {ending=}")
        return "\n".join(lines)
