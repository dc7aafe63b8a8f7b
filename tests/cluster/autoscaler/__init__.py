"""A stand-in for cluster autoscaler 1.34 with --enable-provisioning-requests, and for its cloud.

    group = NodeGroup("gpus", {"nvidia.com/gpu": "8"}, {"pool": "gpus"}, stock=4)
    with contextlib.closing(Autoscaler(api, nodes, [group], QUICK)) as autoscaler:
        autoscaler.start()
        ...

It fits pods by their requests, node selector, required node affinity and tolerations, and by the
number of devices that their claim templates ask for.  It evaluates no device selectors, applies no
LimitRanges, takes the first node group that serves, and removes only nodes that are empty.
"""

from .cloud import NodeGroup
from .loop import ATOMIC, CHECK_CAPACITY, CONSUME, Autoscaler
from .times import QUICK, Times

__all__ = ["ATOMIC", "CHECK_CAPACITY", "CONSUME", "QUICK", "Autoscaler", "NodeGroup", "Times"]
