"""What the stored queues, cohorts and nodes allow, worked out afresh from Kueue's rules."""

import itertools
from collections import Counter
from collections.abc import Iterator
from math import inf

from tests.cluster.api import Object

from .queue_setup import CLAIM_TEMPLATES, DEVICES
from .seen_changes import Seen

# Amounts by (ClusterQueue, flavor, resource), and by (NODE, node, resource).
Usage = Counter[tuple[str, str, str]]
NODE = "(node)"

# Specs by name.  Queues and cohorts must not share a name, and each cohort must be an object.
Members = dict[str, Object]


def requests(pod_spec: Object) -> Counter[str]:
    """All amounts in the run are whole numbers."""
    total: Counter[str] = Counter()
    for container in pod_spec["containers"]:
        amounts = container.get("resources", {}).get("requests", {})
        total.update({resource: int(amount) for resource, amount in amounts.items()})
    return total


def _hosts(placement: Object) -> Iterator[tuple[str, int]]:
    for part in placement.get("slices", []):
        names, counts = part["valuesPerLevel"][-1], part["podCounts"]
        for i in range(part["domainCount"]):
            if each := names.get("individual"):
                host = each.get("prefix", "") + each["roots"][i] + each.get("suffix", "")
            else:
                host = names["universal"]
            yield host, counts.get("universal") or counts["individual"][i]


def charge(workload: Object) -> Usage:
    """What the admission of `workload` holds.

    The amounts are those of its pod templates, but for devices, which are as they are stored.
    Of its node, a pod is sure to take only the fewest devices that its claims accept.
    """
    status = workload["status"]
    pod_sets = {each["name"]: each for each in workload["spec"]["podSets"]}
    given_back = {each["name"]: each["count"] for each in status.get("reclaimablePods") or []}
    usage: Usage = Counter()
    for assignment in status["admission"]["podSetAssignments"]:
        pod_set = pod_sets[assignment["name"]]
        count = min(assignment["count"], pod_set["count"] - given_back.get(pod_set["name"], 0))
        amounts = requests(pod_set["template"]["spec"])
        if devices := assignment.get("resourceUsage", {}).get(DEVICES):
            amounts[DEVICES] = int(devices) // max(assignment["count"], 1)
        claims = pod_set["template"]["spec"].get("resourceClaims", [])
        fewest = sum(min(CLAIM_TEMPLATES[each["resourceClaimTemplateName"]]) for each in claims)
        for resource, amount in amounts.items():
            flavor = assignment["flavors"][resource]
            usage[status["admission"]["clusterQueue"], flavor, resource] += amount * count
            for host, pods in _hosts(assignment.get("topologyAssignment", {})):
                usage[NODE, host, resource] += (fewest if resource == DEVICES else amount) * pods
    return +usage


def quota_part(usage: Usage) -> Usage:
    return Counter({cell: amount for cell, amount in usage.items() if cell[0] != NODE})


def spell(usage: Usage) -> str:
    words = (f"{amount} {resource} of {where}" for (_, where, resource), amount in usage.items())
    return ", ".join(words) or "nothing"


def _quota(spec: Object, flavor: str, resource: str) -> Object:
    for group in spec.get("resourceGroups", []):
        for each in group["flavors"]:
            for quota in each["resources"]:
                if (each["name"], quota["name"]) == (flavor, resource):
                    return dict(quota)
    return {}


def _parent(spec: Object) -> str | None:
    return str(spec.get("cohortName") or spec.get("parentName") or "") or None


def _balance(
    members: Members, name: str, flavor: str, resource: str, usage: Usage
) -> tuple[float, float, float]:
    """A subtree's quota, its use of that and of its parent's, and what it lends to nobody."""
    quota = _quota(members[name], flavor, resource)
    owned, used = float(quota.get("nominalQuota", 0)), float(usage[name, flavor, resource])
    for child in (each for each in members if _parent(members[each]) == name):
        its_quota, its_use, kept = _balance(members, child, flavor, resource, usage)
        owned, used = owned + its_quota - kept, used + max(its_use - kept, 0)
    return owned, used, max(owned - float(quota.get("lendingLimit", inf)), 0)


def _quota_breaches(members: Members, others: Usage, added: Usage) -> Iterator[str]:
    for queue, flavor, resource in quota_part(added):
        name: str | None = queue
        while name:
            parent, quota = _parent(members[name]), _quota(members[name], flavor, resource)
            owned, used, _ = _balance(members, name, flavor, resource, others + added)
            most = owned + (float(quota.get("borrowingLimit", inf)) if parent else 0)
            if used > max(most, _balance(members, name, flavor, resource, others)[1]):
                yield f"{name} uses {used:g} {resource} of {flavor}, over {most:g}"
            name = parent


class Limits:
    def __init__(self) -> None:
        self.nodes: dict[str, Object] = {}
        self.n_devices: Counter[str] = Counter()  # By node.
        # The state after each edit, with its revision.
        self._edits: dict[str, list[tuple[int, Members]]] = {
            "clusterqueues": [(0, {})],
            "cohorts": [(0, {})],
        }

    def store(self, resource: str, revision: int, member: Object) -> bool:
        """Returns whether the spec of this queue or cohort has changed."""
        latest = self._edits[resource][-1][1]
        edited = latest | {member["metadata"]["name"]: member.get("spec", {})}
        if edited != latest:
            self._edits[resource].append((revision, edited))
        return edited != latest

    def root(self, name: str) -> str:
        members = self._edits["clusterqueues"][-1][1] | self._edits["cohorts"][-1][1]
        while parent := _parent(members.get(name, {})):
            name = parent
        return name

    def breaches(self, others: Usage, added: Usage, seen: Seen) -> list[str]:
        """The limits that `added` takes usage past, or further past.

        Quotas count as kept if they allow it as they were when last `seen`, or at any time since.
        """
        total = others + added
        on_nodes = [
            f"node {node} is given {total[place, node, resource]} {resource}"
            for place, node, resource in added
            if place == NODE and total[place, node, resource] > self._capacity(node, resource)
        ]
        states = itertools.product(*(self._since(each, seen[each]) for each in self._edits))
        found = [
            list(_quota_breaches(queues | cohorts, others, added)) for queues, cohorts in states
        ]
        return on_nodes + (found[-1] if all(found) else [])

    def _capacity(self, node: str, resource: str) -> int:
        allocatable = self.nodes[node]["status"]["allocatable"]
        return self.n_devices[node] if resource == DEVICES else int(allocatable[resource])

    def _since(self, resource: str, revision: int) -> list[Members]:
        edits = self._edits[resource]
        first = max(i for i, (made, _) in enumerate(edits) if made <= revision)
        # Until the last one is created, members lack their parents.
        return [members for _, members in edits[first:] if len(members) == len(edits[-1][1])]
