"""Remedies for a job that finds no place on the nodes."""

import pytest

from .explaining import TAINT, Asker, Cases, check
from .team import GPU, group
from .training import BLOCK, HOST, LAYERS, PREFERRED, RACK, REQUIRED, SIZE, SLICE

pytestmark = pytest.mark.together

case = Cases()


@case(Preferred="preferred", TopologyLevel=BLOCK, PodCount="3 pods")
def rack_too_small(team):
    team.racks({"b1/r1/n1": 3, "b1/r2/n2": 3})
    team.train("job", 4, {REQUIRED: RACK})
    return "only 3 out of 4"


@case(SliceSize="size of 3 instead of 6")
def slices_too_large(team):
    team.racks({"b1/r1/n1": 3, "b1/r1/n2": 3})
    team.train("job", 6, {REQUIRED: RACK, SLICE: HOST, SIZE: "6"})
    return "doesn't allow to fit any"


@case(SliceSize="size of 1 instead of 2")
def nested_slices_too_large(team):
    team.racks({"b1/r1/n1": 1, "b1/r1/n2": 3})
    layers = f'[{{"topology": "{RACK}", "size": 4}}, {{"topology": "{HOST}", "size": 2}}]'
    team.train("job", 4, {REQUIRED: BLOCK, LAYERS: layers})
    return "slice(s) fit on level"


@case(TopologyLevel=RACK)
def slices_above_the_pod_set(team):
    team.racks({"b1/r1/n1": 2})
    team.train("job", 2, {REQUIRED: HOST, SLICE: RACK, SIZE: "2"})
    return "is above the podset topology"


@case(Uncordon="-n2")
def cordoned_nodes(team):
    team.racks({"b1/r1/n1": 2, "b1/r1/n2": 2, "b1/r2/n3": 2})
    team.cordon("n2")
    team.cordon("n3")
    team.settle()
    team.train("job", 4, {REQUIRED: RACK})
    return "cordoned: 2"


@case(Toleration="example.com/special")
def tainted_nodes(team):
    team.host("b1/r1/n1", 1, taints=[TAINT])
    team.racks({})
    team.train("job", 1, {REQUIRED: RACK})
    return "taint"


@case(Request=f"1 {GPU} per pod instead of 2")
def nodes_used_by_other_pods(team):
    team.racks({"b1/r1/n1": 2})
    team.occupy("n1", 1)
    team.settle()
    team.train("job", 1, {REQUIRED: RACK}, gpus=2)
    return f'resource "{GPU}"'


@case(NoTopology="no topology")
def flavor_without_topology(team):
    team.queue()
    team.submit("job", pod_annotations={REQUIRED: RACK})
    return "does not support TopologyAwareScheduling"


@case(Unconstrained="unconstrained")
def flavor_only_for_topology(team):
    team.host("b1/r1/n1", 1)
    flavors = {team.flavor(): {GPU: 0}, team.topology_flavor(): {GPU: 1}}
    team.queue(resourceGroups=[group(flavors)])
    team.train("job", 1)
    return "supports only TopologyAwareScheduling"


@case(TopologyLevel=HOST)
def unknown_level(team):
    team.racks({"b1/r1/n1": 1})
    team.train("job", 1, {PREFERRED: "example.com/row"})
    return "does not contain the requested level"


@case.each
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)
