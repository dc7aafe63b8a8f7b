"""Remedies for a job whose requests are invalid, or find no quota or flavor."""

import pytest

from tests.cluster.kinds import Cohort, LimitRange

from .explaining import PREEMPTS, TAINT, Asker, Cases, check
from .team import GPU, container, group

pytestmark = pytest.mark.together

case = Cases()


# Requests.


@case(Request="request and limit of cpu to 2")
def above_a_limit_range(team):
    team.queue({"cpu": 9})
    limits = [{"type": "Container", "max": {"cpu": 2}}]
    team.create(LimitRange("range", team.name, spec={"limits": limits}))
    team.settle()
    team.submit("job", pod={"containers": [container({"cpu": 3}, {"cpu": 3})]})
    return "LimitRange constraints"


@case(Request="request and limit of cpu to 3")
def above_a_default_limit(team):
    team.queue({"cpu": 9})
    limits = [{"type": "Container", "default": {"cpu": 2}}]
    team.create(LimitRange("range", team.name, spec={"limits": limits}))
    team.settle()
    team.submit("job", {"cpu": 3})
    return "must not exceed its limits"


@case(RuntimeClass="runtimeClassName")
def missing_runtime_class(team):
    team.queue()
    team.submit("job", pod={"runtimeClassName": "missing"})
    return "RuntimeClass"


@case(ResourceClaims="resourceClaims")
def resource_claims(team):
    team.queue()
    team.submit("job", pod={"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]})
    return "resourceClaims"


# Quota and flavors.


@case(PodCount="2 pods instead of 4", Request="1 cpu per pod instead of 2", Quota="3 more cpu")
def quota_in_use(team):
    team.queue({"cpu": 8})
    team.run("first", {"cpu": 3})
    team.submit("job", {"cpu": 2}, pods=4)
    return "3 more needed"


@case(Priority="-p5", alone=["Priority"])
def quota_held_by_lower_priority(team):
    team.queue(**PREEMPTS)
    for value in (2, 5, 9):
        team.priority(value)
    team.run("first", priority=3)
    team.submit("job")
    return "1 more needed"


@case(Request="2 cpu per pod instead of 4, and ask for 1Gi memory", Quota="and give")
def above_capacity_twice(team):
    team.queue({"cpu": 2, "memory": "1Gi"})
    team.submit("job", {"cpu": 4, "memory": "2Gi"})
    return "maximum capacity"


@case(Quota="7 more cpu")
def others_ahead_take_new_quota(team):
    team.queue({"cpu": 0, "memory": "8Gi"})
    team.submit("first", {"cpu": 2})
    team.submit("second", {"cpu": 2})
    team.submit("job", {"cpu": 3, "memory": "1Gi"})
    return "maximum capacity"


@case(Quota="1 more cpu")
def cohort_maximum(team):
    def cohort(name, quota, **spec):
        spec["resourceGroups"] = [group({team.flavor(): {"cpu": quota}})]
        team.create(Cohort(team.unique(name), spec=spec))

    cohort("top", 10)
    cohort("lab", {"nominalQuota": 0, "borrowingLimit": 2}, parentName=team.unique("top"))
    team.queue({"cpu": 0}, cohortName=team.unique("lab"))
    team.run("first", {"cpu": 2})
    team.submit("job")
    return "may use at most 2"


@case(Request=f"no {GPU}", Quota=f"a quota of 2 {GPU}")
def uncovered_resource(team):
    team.queue()
    team.submit("job", {"cpu": 1, GPU: 2})
    return "unavailable in ClusterQueue"


@case(Toleration="example.com/special")
def tainted_flavor(team):
    team.flavor(nodeTaints=[TAINT])
    team.queue()
    team.submit("job")
    return "untolerated taint"


@case(NodeSelector="zone=b")
def contradicting_selector(team):
    team.flavor(nodeLabels={"zone": "a"})
    team.queue()
    team.submit("job", pod={"nodeSelector": {"zone": "b", "disk": "ssd"}})
    return "doesn't match node affinity"


@case(Affinity="affinity")
def contradicting_affinity(team):
    team.flavor(nodeLabels={"zone": "a"})
    team.queue()
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    team.submit("job", pod={"affinity": {"nodeAffinity": required}})
    return "doesn't match node affinity"


@case.each
def test_the_remedy_starts_the_job(plane, new_team, setup, kind, summary):
    check(plane, new_team(Asker), setup, kind, summary)
