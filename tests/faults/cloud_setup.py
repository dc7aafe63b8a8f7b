"""The queues whose nodes an autoscaler provides, and that autoscaler's node groups."""

from collections.abc import Iterator

from tests.cluster.api import Object
from tests.cluster.autoscaler import NodeGroup, Times
from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.kinds import ResourceFlavor

from .queue_setup import GPU, POOL, RACK, queue, resource_group

CHECK, TIME_LIMIT = "provisioning", 8
PLAIN, RACKED = "cloud", "cloudracks"  # The second queue's flavors have a topology.

# Each queue has a flavor of each kind, in this order.  The first has no stock, so every attempt
# there fails.
QUOTAS = {"soldout": 2, "stocked": 8}

TIMES = Times(
    loop=0.3, registration=0.6, readiness=0.3, first_retry=1, booking=4, expiry=2, unneeded=3
)


def node_groups() -> list[NodeGroup]:
    """Pods with no topology would wait for ever if their nodes went, so one node for all stays."""
    plain, racked = (f"{name}-stocked" for name in (PLAIN, RACKED))
    return [
        NodeGroup(plain, {GPU: "16"}, {POOL: plain}, stock=2, minimum=1),
        NodeGroup(racked, {GPU: "4"}, {POOL: racked}, stock=6, location=lambda _: {RACK: "cloud"}),
    ]


def objects() -> Iterator[Object]:
    retries = {"backoffLimitCount": 1000, "backoffBaseSeconds": 1, "backoffMaxSeconds": 1}
    config, check = provisioning_check(CHECK, retryStrategy=retries)
    config["metadata"]["annotations"] = {"usher/provisioning-timeout": f"{TIME_LIMIT}s"}
    yield from (config, check)
    for name in (PLAIN, RACKED):
        topology = {"topologyName": "racks"} if name == RACKED else {}
        quotas = {f"{name}-{kind}": {"nominalQuota": n} for kind, n in QUOTAS.items()}
        for flavor in quotas:
            yield ResourceFlavor(flavor, spec={"nodeLabels": {POOL: flavor}, **topology})
        yield from queue(
            name,
            resourceGroups=[resource_group([GPU], quotas)],
            preemption={"withinClusterQueue": "LowerPriority"},
            admissionChecksStrategy={"admissionChecks": [{"name": CHECK}]},
        )
