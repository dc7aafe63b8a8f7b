"""Placement by devices, as far as the real kube-scheduler allocating them to every placed pod."""

import pytest

from tests.cluster import devices as build
from tests.cluster.devices import ATTRIBUTES, CAPACITY, choice, counter_set, device

from .device_mappings import GPU_MEMORY, GPUS
from .team import group
from .training import RACK, REQUIRED

pytestmark = [pytest.mark.dra, pytest.mark.together]

CHANNEL = f'{ATTRIBUTES}.model == "channel"'
NO_CHANNEL = f'{ATTRIBUTES}.model != "channel"'


@pytest.fixture
def team(training_team):
    quota = {"cpu": 99, GPUS: 99, GPU_MEMORY: "1Ti"}
    preempts = {"withinClusterQueue": "LowerPriority"}
    flavor = training_team.topology_flavor()
    training_team.queue(resourceGroups=[group({flavor: quota})], preemption=preempts)
    return training_team


def host(team, devices, path, published, counters=None):
    """Adds a node, with a label for its rack that no other team's nodes have."""
    _, rack, name = path.split("/")
    team.host(path, 0, {"example.com/rack-of": team.unique(rack)})
    devices.publish(team.unique(name), published, counters)


def gpus(n):
    return [device(f"gpu{i}", model="gpu", numa=i // 2) for i in range(n)]


def test_pods_go_where_their_gpus_and_their_racks_channels_are(team, devices):
    for path, n in {"b1/r1/a": 4, "b1/r1/b": 2, "b1/r2/c": 4, "b1/r2/d": 4}.items():
        host(team, devices, path, gpus(n))
    for rack, n in {"r1": 2, "r2": 3}.items():
        name = team.unique(rack)
        channels = devices.marked([device(f"channel{i}", model="channel") for i in range(n)])
        pool = build.node_slice(name, channels)
        term = {"key": "example.com/rack-of", "operator": "In", "values": [name]}
        del pool["spec"]["nodeName"]
        pool["spec"]["nodeSelector"] = {"nodeSelectorTerms": [{"matchExpressions": [term]}]}
        team.create(pool)
    requests = choice(devices.whole, 2, NO_CHANNEL), choice(devices.whole, 1, CHANNEL)
    template = build.claim_template("pair", team.name, *requests)
    same_numa = {"requests": ["r0"], "matchAttribute": f"{build.DRIVER}/numa"}
    template["spec"]["spec"]["devices"]["constraints"] = [same_numa]
    team.create(template)
    team.settle()

    # The first rack has just the GPUs for three pods, but too few channels.
    options = {"pod": build.pod_claims("pair"), "pod_annotations": {REQUIRED: RACK}}
    team.submit("first", pods=3, **options)
    team.expect_bound("first", c=2, d=1)
    team.submit("second", pods=3, **options)
    team.expect_reason(
        "second", f'only 2 out of 3 pod(s), for lack of devices of class "{devices.whole}"'
    )
    team.finish("first")
    team.expect_bound("second", c=2, d=1)


def test_partitions_are_placed_by_their_counters_and_a_whole_gpu_preempts_them(team, devices):
    sizes = {"whole": "40Gi"} | {f"part{i}": "10Gi" for i in range(4)}
    sets = ["gpu0", "gpu1"]
    partitions = [device(f"{of}-{name}", size, of) for of in sets for name, size in sizes.items()]
    host(team, devices, "b1/r1/a", partitions, [counter_set(name) for name in sets])

    def claims(name, size):
        exactly = f'{CAPACITY}.memory.compareTo(quantity("{size}")) == 0'
        return devices.template(name, choice(devices.partition, 1, exactly))

    team.submit("small", pods=5, pod=claims("small", "10Gi"))
    team.expect_bound("small", a=5)
    whole = claims("whole", "40Gi")
    team.submit("whole", pod=whole)
    team.expect_reason("whole", f'excluded: devices of class "{devices.partition}": 1')
    team.delete("whole")

    team.submit("urgent", pods=2, pod=whole, priority=100)
    team.expect_bound("urgent", a=2)


def test_an_extended_resource_comes_from_a_plugin_on_one_node_and_devices_on_another(team, devices):
    team.host("b1/r1/plugin", 0, capacity={devices.extended: "1"})
    host(team, devices, "b1/r1/devices", 2)
    team.settle()
    team.submit("job", {devices.extended: 1}, pods=3)
    team.expect_bound("job", plugin=1, devices=2)
    team.submit("more", {devices.extended: 1})
    team.expect_reason("more", f'devices of class "{devices.whole}": 1', f'"{devices.extended}": 1')
