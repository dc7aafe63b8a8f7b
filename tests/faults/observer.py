"""Checks laws 1, 2 and 7 on every change.  It shares no code with Usher and asks it nothing.

A Lease does not fence, so one thing is excused: a *late* write, stored when its writer no longer
held the Lease.  The writer is the field manager, which the proxies set for each process.  A late
admission counts against the limits only once a leader starts its job, and a job that was started
late must be stopped unless it has an admission.
"""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from tests.cluster.api import Object, condition, is_true

from .journal import Change
from .limits import NODE, Limits, Usage, charge

QUEUED_AT = "usher/queued-at"
# On a ClusterQueue that has room for one job at a time, so that its order is beyond doubt.
SINGLE_FILE = "faults.usher/single-file"
QUEUE = "kueue.x-k8s.io/queue-name"


@dataclass
class Story:
    """One job and its Workload."""

    job: Object
    revision: int  # Of the job.
    workload: Object | None = None
    deleted: bool = False
    had_workload: bool = False
    was_admitted: bool = False
    was_paused: bool = False
    admitted_late: bool = False
    started_late: bool = False
    charge: Usage = field(default_factory=Counter)
    log: deque[str] = field(default_factory=lambda: deque(maxlen=16))

    @property
    def name(self) -> str:
        return str(self.job["metadata"]["name"])

    @property
    def admission(self) -> Object | None:
        """The one that holds quota."""
        if not self.workload or is_true(self.workload, "Finished"):
            return None
        return dict(self.workload.get("status", {}).get("admission") or {}) or None

    @property
    def is_over(self) -> bool:
        return self.deleted or is_true(self.job, "Complete")

    @property
    def runs(self) -> bool:
        """Whether it has pods, or may get them at any moment."""
        has_pods = bool(self.job.get("status", {}).get("active"))
        return not self.is_over and (has_pods or not self.job["spec"]["suspend"])

    def __str__(self) -> str:
        conditions = (self.workload or {}).get("status", {}).get("conditions", [])
        true = [
            f"{each['type']}={each['reason']}" for each in conditions if each["status"] == "True"
        ]
        state = (
            "over" if self.is_over else "suspended" if self.job["spec"]["suspend"] else "started"
        )
        pods = self.job.get("status", {}).get("active", 0)
        return f"{state}, {pods} pods, {' '.join(true) if self.workload else 'no Workload'}"


def _writer(obj: Object, *path: str) -> str | None:
    for entry in obj["metadata"].get("managedFields", []):
        fields = entry["fieldsV1"]
        for key in path:
            fields = fields.get(f"f:{key}") if fields else None
        if fields is not None:
            return str(entry["manager"])
    return None


def _stamp(obj: Object) -> str | None:
    return str(obj["metadata"].get("annotations", {}).get(QUEUED_AT, "")) or None


class Observer:
    def __init__(self) -> None:
        self.stories: dict[str, Story] = {}  # Of what still exists, in order of arrival.
        self.orphans: dict[str, Object] = {}  # Workloads made just as their jobs were deleted.
        self.violations: list[str] = []
        self.seen: Counter[str] = Counter()
        self.leader: str | None = None
        self._deposed: set[str] = set()
        self._limits = Limits()
        self._flavors: dict[str, Object] = {}
        self._owners: dict[str, Story] = {}  # By the Workload's name.
        self._revision = 0

    def on_change(self, change: Change) -> None:
        self._revision, obj = change.revision, change.obj
        if change.resource == "jobs":
            self._on_job(change.name.split("/")[1], obj)
        elif change.resource == "workloads":
            self._on_workload(change.name, obj)
        elif not obj:
            return
        elif change.resource == "leases" and change.name.endswith(".kueue.x-k8s.io"):
            held = obj["spec"].get("holderIdentity")
            leader = _writer(obj, "spec", "holderIdentity") if held else None
            if self.leader and leader != self.leader:
                self._deposed.add(self.leader)
                self.seen["changes of leader"] += 1
            self.leader = leader
        elif change.resource in ("clusterqueues", "cohorts"):
            self._limits.members[change.name] = obj
        elif change.resource == "minions":
            self._limits.nodes[change.name] = obj
        elif change.resource == "resourceflavors":
            self._flavors[change.name] = obj

    def _require(self, holds: object, law: int, story: Story, otherwise: str) -> None:
        if not holds:
            heading = f"law {law}, revision {self._revision}: {story.name} {otherwise}"
            self.violations.append("\n    ".join([heading, *story.log]))

    def _is_late(self, obj: Object, *path: str) -> bool:
        return _writer(obj, *path) in self._deposed - {self.leader}

    def _note(self, story: Story) -> None:
        self.seen["changes"] += 1
        story.log.append(f"{self._revision} under {self.leader}: {story}")
        if story.deleted and not story.workload:
            self.stories.pop(story.name, None)

    def _on_job(self, name: str, job: Object | None) -> None:
        if job and name not in self.stories:
            self.stories[name] = Story(job, self._revision)
            self._require(job["spec"]["suspend"], 2, self.stories[name], "was created running")
        story = self.stories[name]
        old, story.job, story.deleted = story.job, job or story.job, not job
        story.revision = self._revision
        self._note(story)
        self.seen["completed"] += is_true(job, "Complete") and not is_true(old, "Complete")
        if old["spec"]["suspend"] and not story.job["spec"]["suspend"]:
            self._on_start(story)
        elif story.job["spec"]["suspend"] and not old["spec"]["suspend"]:
            has_cause = (
                not story.admission or is_true(story.workload, "Evicted") or story.was_paused
            )
            self._require(has_cause or story.started_late, 7, story, "was stopped for no reason")
        story.started_late &= story.runs

    def _on_start(self, story: Story) -> None:
        story.started_late = self._is_late(story.job, "spec", "suspend")
        self.seen["late starts"] += story.started_late
        if story.started_late:
            return
        is_admitted = story.admission and is_true(story.workload, "Admitted")
        self._require(is_admitted, 2, story, "started with no stored admission")
        selector = story.job["spec"]["template"]["spec"].get("nodeSelector", {})
        for place, flavor, _ in story.charge:
            labels = {} if place == NODE else self._flavors[flavor]["spec"].get("nodeLabels", {})
            self._require(labels.items() <= selector.items(), 1, story, f"runs outside {flavor}")
        story.admitted_late = False
        self._check_limits(story, "started")

    def _on_workload(self, name: str, workload: Object | None) -> None:
        self.orphans.pop(name, None)
        if workload and name not in self._owners:
            if not (owners := workload["metadata"].get("ownerReferences")):
                return  # A new leader's marker.
            if not (story := self.stories.get(owners[0]["name"])):
                self.orphans[name] = workload
                return
            self._require(
                story.is_over or not story.had_workload, 7, story, "got a second Workload"
            )
            story.had_workload, self._owners[name] = True, story
        if not (story := self._owners.get(name) if workload else self._owners.pop(name, None)):
            return
        old, held = story.workload, story.admission
        story.workload = workload
        self._note(story)
        self._require(workload or story.is_over, 7, story, "lost its Workload")
        if workload:
            self._require(_stamp(workload) == _stamp(story.job), 7, story, "lost its place")
            story.was_paused |= not workload["spec"].get("active", True)
        if is_true(workload, "Finished"):
            self._require(story.is_over, 7, story, "was called finished")
        if is_true(workload, "Evicted") and not is_true(old, "Evicted"):
            self._on_eviction(story, condition(workload, "Evicted")["reason"])
        if held and held != story.admission:
            has_stopped = not story.runs or story.started_late
            self._require(has_stopped, 2, story, "lost its admission before it had stopped")
            story.charge = Counter()
        if workload and story.admission and held != story.admission:
            story.admitted_late = self._is_late(workload, "status", "admission")
            self._on_admission(story, story.admission)

    def _on_eviction(self, story: Story, reason: str) -> None:
        self.seen[f"evictions: {reason}"] += 1
        causes = {
            "Preempted": True,
            "Deactivated": story.was_paused,
            "AdmissionRevoked": story.admitted_late,
        }
        self._require(causes.get(reason), 7, story, f"was evicted as {reason}")

    def _on_admission(self, story: Story, admission: Object) -> None:
        story.charge = charge(story.job, admission)
        self.seen["admissions"] += 1
        self.seen["placements"] += any(place == NODE for place, _, _ in story.charge)
        self.seen["late admissions"] += story.admitted_late
        self._check_limits(story, "was admitted")
        queue = self._limits.members[admission["clusterQueue"]]
        if SINGLE_FILE in queue["metadata"].get("annotations", {}):
            self.seen["turns in single file"] += 1
            passed = [each.name for each in self._ahead_of(story) if not each.was_admitted]
            self._require(not passed, 7, story, f"overtook {', '.join(passed)}")
        story.was_admitted = True

    def _ahead_of(self, story: Story) -> Iterable[Story]:
        for other in self.stories.values():
            if other is story:
                return
            if other.job["metadata"]["labels"][QUEUE] == story.job["metadata"]["labels"][QUEUE]:
                yield other

    def _check_limits(self, story: Story, deed: str) -> None:
        usage: Usage = Counter()
        for each in self.stories.values():
            if not each.admitted_late and not each.is_over:
                usage.update(each.charge)
        breaches = self._limits.breaches(usage)
        self._require(not breaches, 1, story, f"{deed}, and {'; '.join(breaches)}")
