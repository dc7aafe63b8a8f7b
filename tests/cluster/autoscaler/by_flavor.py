"""An autoscaler for trying things by hand, which needs no configuration."""

import contextlib
from collections.abc import Iterator

from ..api import Api, Object, Watch
from ..kinds import ResourceFlavor, Topology
from ..nodes import Nodes
from .cloud import NodeGroup
from .loop import Autoscaler
from .times import Times

# Slow enough to watch each step.
TIMES = Times(loop=1, registration=5, readiness=2)
CAPACITY = {"nvidia.com/gpu": "8"}
HOST = "kubernetes.io/hostname"


def _group(api: Api, flavor: Object) -> NodeGroup:
    """Its nodes share one domain of each level of the flavor's topology."""
    name, spec = flavor["metadata"]["name"], flavor["spec"]

    def location(_: int) -> dict[str, str]:
        topology = api.find(Topology(spec["topologyName"])) if "topologyName" in spec else None
        levels = [each["nodeLabel"] for each in topology["spec"]["levels"]] if topology else []
        return {level: name for level in levels if level not in (HOST, *spec["nodeLabels"])}

    taints = spec.get("nodeTaints", [])
    return NodeGroup(name, CAPACITY, spec["nodeLabels"], taints, location=location)


@contextlib.contextmanager
def autoscaler_by_flavor(api: Api, nodes: Nodes) -> Iterator[Autoscaler]:
    """Has a node group for each ResourceFlavor with node labels, as that was first seen."""
    groups: list[NodeGroup] = []

    def on_flavor(_: str, flavor: Object) -> None:
        is_new = all(each.name != flavor["metadata"]["name"] for each in groups)
        if is_new and flavor.get("spec", {}).get("nodeLabels"):
            groups.append(_group(api, flavor))

    with (
        contextlib.closing(Watch(api, ResourceFlavor, on_flavor)),
        contextlib.closing(Autoscaler(api, nodes, groups, TIMES)) as autoscaler,
    ):
        autoscaler.start()
        yield autoscaler
