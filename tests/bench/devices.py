"""The daemon's resident memory for nodes under a topology, without and with their devices."""

import uuid

from tests.cluster import devices
from tests.cluster.api import Object, is_true
from tests.cluster.kinds import ClusterQueue, LocalQueue, Node, ResourceFlavor, Topology, Workload
from tests.cluster.wait import wait_for

from . import counters
from .load import PLENTY, SPACE, in_parallel
from .report import Figures, Row
from .testbed import NO_REQUEST_LIMIT, ManagerMaker, Testbed, testbed

NAME = "gpus"  # Of the class, its resource, and the queue with its flavor and topology.
GPUS_PER_NODE = 8
HOSTNAME = "kubernetes.io/hostname"
SETTINGS = {"resources": {"deviceClassMappings": [{"name": NAME, "deviceClassNames": [NAME]}]}}


def node(number: int) -> Object:
    name, resources = f"node-{number:05}", {"cpu": "64", "pods": "110"}
    return Node(
        name,
        metadata={"labels": {"pool": NAME, "rack": f"r{number // 20}", HOSTNAME: name}},
        status={"allocatable": resources, "conditions": [{"type": "Ready", "status": "True"}]},
    )


def gpu(number: int, index: int) -> Object:
    """With attributes like those of NVIDIA's driver."""
    attributes: Object = {
        "addressingMode": "HMM",
        "architecture": "Hopper",
        "brand": "Nvidia",
        "index": index,
        "productName": "NVIDIA H100 80GB HBM3",
        "resource.kubernetes.io/pciBusID": f"{number:04x}:{16 * index:02x}:00.0",
        "resource.kubernetes.io/pcieRoot": f"pci0000:{32 * (index // 2):02x}",
        "type": "gpu",
        "uuid": f"GPU-{uuid.uuid4()}",
    }
    versions = {
        "cudaComputeCapability": "9.0.0",
        "cudaDriverVersion": "13.0.0",
        "driverVersion": "580.82.7",
    }
    built = devices.device(f"gpu-{index}", "81559Mi", None, **attributes)
    built["attributes"] |= {key: {"version": text} for key, text in versions.items()}
    return built


def node_slice(number: int) -> Object:
    gpus = [gpu(number, index) for index in range(GPUS_PER_NODE)]
    return devices.node_slice(f"node-{number:05}", gpus)


def queue_objects() -> list[Object]:
    amounts = [{"name": each, "nominalQuota": PLENTY} for each in ("cpu", NAME)]
    group = {"coveredResources": ["cpu", NAME], "flavors": [{"name": NAME, "resources": amounts}]}
    return [
        Topology(NAME, spec={"levels": [{"nodeLabel": "rack"}, {"nodeLabel": HOSTNAME}]}),
        ResourceFlavor(NAME, spec={"topologyName": NAME, "nodeLabels": {"pool": NAME}}),
        ClusterQueue(NAME, spec={"namespaceSelector": {}, "resourceGroups": [group]}),
        LocalQueue(NAME, SPACE, spec={"clusterQueue": NAME}),
        devices.device_class(NAME),
    ]


def megabytes_once_placed(bench: Testbed, name: str, selector: str | None = None) -> float:
    """Has a pod placed first, with all the GPUs of a node if there is a `selector`."""
    api = bench.plane.api
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}
    spec: Object = {"restartPolicy": "Never", "containers": [container]}
    if selector:
        request = devices.choice(NAME, GPUS_PER_NODE, selector)
        api.create(devices.claim_template(name, SPACE, request))
        spec |= devices.pod_claims(name)
    pods = {"name": "main", "topologyRequest": {"required": "rack"}, "template": {"spec": spec}}
    workload = api.create(Workload(name, SPACE, spec={"queueName": NAME, "podSets": [pods]}))
    wait_for(lambda: is_true(api.get(workload), "Admitted"), f"{name} to be admitted")
    counters.writes_once_quiet(api)
    return counters.megabytes(bench.pid)


def memory(make: ManagerMaker, n_nodes: int) -> Figures:
    with testbed(make, settings=SETTINGS) as bench:
        api = bench.plane.api
        in_parallel(api.create, map(node, range(n_nodes)))
        in_parallel(api.create, queue_objects())
        bench.manager.restart(NO_REQUEST_LIMIT | SETTINGS)
        without = megabytes_once_placed(bench, "plain")
        peak_without = counters.megabytes(bench.pid, "VmHWM")
        yield Row(f"Resident memory with {n_nodes:,} nodes", "MB"), without

        in_parallel(lambda number: api.create(node_slice(number)), range(n_nodes))
        # This job can be placed only once the last slice has been seen.
        address = 'device.attributes["resource.kubernetes.io"].pciBusID'
        on_last_node = f'{address}.startsWith("{n_nodes - 1:04x}:")'
        watched = megabytes_once_placed(bench, "watched", on_last_node)
        yield Row("More once their slices have come", "MB"), watched - without

        bench.manager.restart(NO_REQUEST_LIMIT | SETTINGS)
        listed = megabytes_once_placed(bench, "listed", f'{devices.ATTRIBUTES}.uuid != ""')
        yield Row("More after a restart", "MB"), listed - without
        peak = counters.megabytes(bench.pid, "VmHWM")
        yield Row("More at the peak of that restart", "MB"), peak - peak_without
