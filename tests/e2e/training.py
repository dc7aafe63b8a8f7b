"""A Team that also runs JobSets, on racks of its own nodes."""

from collections import Counter

from tests.cluster.api import is_true
from tests.cluster.kinds import Job, JobSet, Node, Pod, Topology
from tests.cluster.operators.jobset import SET_NAME
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, K, Team, group

BLOCK, RACK, HOST = "example.com/block", "example.com/rack", "kubernetes.io/hostname"
REQUIRED, PREFERRED, UNCONSTRAINED, SLICE = (
    f"{K}podset-{mode}-topology"
    for mode in ("required", "preferred", "unconstrained", "slice-required")
)
SIZE, LAYERS, GROUP = K + "podset-slice-size", f"{SLICE}-constraints", K + "podset-group-name"
GATE = {"name": K + "topology"}
INDEX = "batch.kubernetes.io/job-completion-index"

# For a job that is to get no pods.
NOBODY = "example.com/nobody"


def _column(values, count):
    if "universal" in values:
        return [values["universal"]] * count
    parts = values["individual"]
    if isinstance(parts, list):
        return parts
    return [parts.get("prefix", "") + root + parts.get("suffix", "") for root in parts["roots"]]


class TrainingTeam(Team):
    """Methods take a JobSet by its name, as they do a Job, and a node by its short name."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self._jobsets = set()

    def close(self):
        self.api.call("DELETE", JobSet.path(self.name), {"propagationPolicy": "Background"})
        super().close()

    # JobSets.

    def replicated(self, name, requests=None, *, replicas=1, **options):
        """A replicated Job.  The arguments are those of manifest()."""
        spec = self.manifest(name, requests, **{"backoffLimit": 0} | options)["spec"]
        return {"name": name, "replicas": replicas, "template": {"spec": spec}}

    def jobset(self, name, *replicated, queue="main", priority=None, **spec):
        metadata = self.manifest(name, queue=queue, priority=priority)["metadata"]
        spec |= {"replicatedJobs": list(replicated)}
        return JobSet(name, self.name, metadata=metadata, spec=spec)

    def submit_set(self, name, *replicated, **options):
        self._jobsets.add(name)
        return self.api.create(self.jobset(name, *replicated, **options))

    def job(self, name):
        return self.api.get((JobSet if name in self._jobsets else Job)(name, self.name))

    def jobs(self):
        return super().jobs() + self.api.items(JobSet, self.name)

    def pods(self, name):
        if name not in self._jobsets:
            return super().pods(name)
        return self.api.items(Pod, self.name, labelSelector=f"{SET_NAME}={name}")

    # Nodes.

    def topology_flavor(self, name="racks", levels=(BLOCK, RACK, HOST), pool="pool", **spec):
        levels = [{"nodeLabel": level} for level in levels]
        self.create(Topology(self.unique(name), spec={"levels": levels}))
        labels = {"example.com/pool": self.unique(pool)}
        return self.flavor(name, topologyName=self.unique(name), nodeLabels=labels, **spec)

    def host(self, path, gpus, labels=None, pool="pool", capacity=None, **options):
        """Adds a node at `path`, like "b1/r1/n1"."""
        block, rack, name = path.split("/")
        labels = {"example.com/pool": self.unique(pool), BLOCK: block, RACK: rack} | (labels or {})
        self.node(name, capacity={GPU: str(gpus)} | (capacity or {}), labels=labels, **options)

    def racks(self, hosts, levels=(BLOCK, RACK, HOST), **spec):
        """Adds nodes from {path: GPUs}, and a queue with ample quota over them."""
        for path, gpus in hosts.items():
            self.host(path, gpus)
        quotas = {self.topology_flavor(levels=levels): {"cpu": 1000, GPU: 1000}}
        return self.queue(resourceGroups=[group(quotas)], **spec)

    def train(self, name, pods, annotations=None, gpus=1, **options):
        """Submits an Indexed Job whose pod template has `annotations`."""
        options = {"pods": pods, "pod_annotations": annotations} | options
        return self.submit(name, {GPU: gpus}, completionMode="Indexed", **options)

    def occupy(self, node, gpus, name="squatter", **metadata):
        """Runs a pod that no queue knows."""
        spec = self.manifest(name, {GPU: gpus})["spec"]["template"]["spec"]
        spec["nodeName"] = self.unique(node)
        pod = self.create(Pod(name, self.name, metadata=metadata, spec=spec))
        wait_for(lambda: is_true(self.api.get(pod), "Ready"), f"pod {name} to run")
        return pod

    def cordon(self, node, cordoned=True):
        self.api.patch(Node(self.unique(node)), {"spec": {"unschedulable": cordoned}})

    def short(self, name):
        return name.removeprefix(self.unique(""))

    def placement(self, name, pod_set=0):
        """The stored pod counts by node, or by path if the topology has no hosts."""
        admission = self.workload(name).get("status", {}).get("admission")
        if not admission:
            return None
        counts = {}
        for run in admission["podSetAssignments"][pod_set]["topologyAssignment"]["slices"]:
            size = run["domainCount"]
            paths = zip(*(_column(level, size) for level in run["valuesPerLevel"]), strict=True)
            for path, count in zip(paths, _column(run["podCounts"], size), strict=True):
                counts[self.short("/".join(path))] = count
        return counts

    def expect_placement(self, name, **counts):
        wait_for_value(lambda: self.placement(name), counts)

    def expect_bound(self, name, **counts):
        """Waits until the job's running pods are on these nodes, and no others."""

        def probe():
            return Counter(
                self.short(pod["spec"]["nodeName"])
                for pod in self.pods(name)
                if pod["status"]["phase"] == "Running"
                and "deletionTimestamp" not in pod["metadata"]
            )

        wait_for_value(probe, counts)
