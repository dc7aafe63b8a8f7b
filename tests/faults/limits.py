"""What the stored queues, cohorts and nodes allow, worked out afresh from Kueue's rules."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from tests.cluster.api import Object

# Amounts by (ClusterQueue, flavor, resource), and by (NODE, node, resource).
Usage = Counter[tuple[str, str, str]]
NODE = "(node)"


def _hosts(placement: Object) -> Iterator[tuple[str, int]]:
    for part in placement.get("slices", []):
        names, counts = part["valuesPerLevel"][-1], part["podCounts"]
        for i in range(part["domainCount"]):
            if each := names.get("individual"):
                host = each.get("prefix", "") + each["roots"][i] + each.get("suffix", "")
            else:
                host = names["universal"]
            yield host, counts.get("universal") or counts["individual"][i]


def charge(job: Object, admission: Object) -> Usage:
    """What `job` takes where `admission` puts it.  The amounts are the job's own."""
    (container,) = job["spec"]["template"]["spec"]["containers"]
    (assignment,) = admission["podSetAssignments"]
    usage: Usage = Counter()
    for resource, amount in container["resources"]["requests"].items():
        cell = admission["clusterQueue"], assignment["flavors"][resource], resource
        usage[cell] += int(amount) * job["spec"]["parallelism"]
        for host, pods in _hosts(assignment.get("topologyAssignment", {})):
            usage[NODE, host, resource] += int(amount) * pods
    return usage


def _quota(member: Object, flavor: str, resource: str) -> Object:
    for group in member.get("spec", {}).get("resourceGroups", []):
        for each in group["flavors"]:
            for quota in each["resources"]:
                if (each["name"], quota["name"]) == (flavor, resource):
                    return dict(quota)
    return {}


def _parent(member: Object) -> str | None:
    spec = member.get("spec", {})
    return str(spec.get("cohortName") or spec.get("parentName") or "") or None


class Limits:
    """Queues and cohorts must not share a name, and each cohort must be an object."""

    def __init__(self) -> None:
        self.members: dict[str, Object] = {}
        self.nodes: dict[str, Object] = {}

    def breaches(self, usage: Usage) -> list[str]:
        found = []
        for (place, node, resource), used in usage.items():
            if place == NODE and used > int(self.nodes[node]["status"]["allocatable"][resource]):
                found.append(f"node {node} is given {used} {resource}")
        for cell in {(flavor, resource) for place, flavor, resource in usage if place != NODE}:
            for root in (name for name, each in self.members.items() if not _parent(each)):
                self._passed_up(root, *cell, usage, found)
        return found

    def _passed_up(
        self, name: str, flavor: str, resource: str, usage: Usage, found: list[str]
    ) -> tuple[float, float]:
        """Checks a subtree, and returns the quota that it lends and what it uses of its parent."""
        quota = _quota(self.members[name], flavor, resource)
        owned, used = float(quota.get("nominalQuota", 0)), float(usage[name, flavor, resource])
        for child in (each for each in self.members if _parent(self.members[each]) == name):
            lent, drawn = self._passed_up(child, flavor, resource, usage, found)
            owned, used = owned + lent, used + drawn
        may_borrow = float(quota.get("borrowingLimit", inf)) if _parent(self.members[name]) else 0
        if used > owned + may_borrow:
            found.append(
                f"{name} uses {used:g} {resource} of {flavor}, over {owned + may_borrow:g}"
            )
        kept = max(owned - float(quota.get("lendingLimit", inf)), 0)
        return owned - kept, max(used - kept, 0)
