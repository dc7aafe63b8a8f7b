"""What became of each Workload, going by the changes in etcd alone."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.cluster.api import Object, condition, is_true

from .journal import Change
from .limits import Usage, charge, quota_part
from .observer import Observer
from .queue_setup import NAMESPACE
from .records import IN_USE, K, admission_of, grants, is_deleted, outcome, timestamp
from .seen_changes import SeenChanges


@dataclass
class Admission:
    start: int  # Of the condition QuotaReserved.
    quota: Usage  # The most that it was charged.
    reasons: set[str] = field(default_factory=set)  # A job can be held while it is preempted.
    released_by: float = float("inf")  # When the observer saw its end.


@dataclass
class Owner:
    """A job or a pod."""

    resource: str
    outcome: str | None = None
    ended_at: int = 0  # The revision at which it had ended for good, and was not yet deleted.
    hides_outcome: bool = False  # Its deletion has made it look like one that never ended.
    is_gone: bool = False


@dataclass
class Life:
    workload: Object  # Its last version.
    owners: set[str] = field(default_factory=set)  # The UIDs of all that it has had.
    admissions: list[Admission] = field(default_factory=list)
    results: set[str] = field(default_factory=set)  # Once it has ended: those that are right.
    n_deactivations: int = 0
    deleted_at: int = 0  # The revision.

    @property
    def name(self) -> str:
        return str(self.workload["metadata"]["name"])


def _is_inactive(workload: Object | None) -> bool:
    return bool(workload and workload["spec"].get("active") is False)


def _has_ended(workload: Object | None) -> bool:
    if not workload or is_true(workload, "Finished"):
        return True
    return is_deleted(workload) and IN_USE not in workload["metadata"].get("finalizers", [])


class Lives:
    def __init__(self, observer: Observer, seen_changes: SeenChanges) -> None:
        self.by_uid: dict[str, Life] = {}
        self._observer, self._seen_changes = observer, seen_changes
        self._uids: dict[tuple[str, str], str] = {}  # By resource and name.
        self._owners: dict[str, Owner] = {}  # By UID.

    def on_change(self, change: Change) -> None:
        if not change.name.startswith(f"{NAMESPACE}/") or change.resource == "events":
            return
        key = change.resource, change.name
        if change.obj:
            self._uids[key] = change.obj["metadata"]["uid"]
        uid = self._uids[key] if change.obj else self._uids.pop(key)
        if change.resource == "workloads":
            self._on_workload(uid, change)
            return
        owner = self._owners.setdefault(uid, Owner(change.resource))
        owner.is_gone = not change.obj
        if not (obj := change.obj):
            return
        is_killed = obj["kind"] == "Pod" and is_deleted(obj) and outcome(obj) == "Failed"
        if is_killed or not outcome(obj):
            owner.hides_outcome = bool(owner.outcome)
            return
        owner.outcome = outcome(obj)
        is_final = obj["kind"] != "Job" or is_true(obj, "Complete") or is_true(obj, "Failed")
        if is_final and not is_deleted(obj):
            owner.ended_at = owner.ended_at or change.revision

    def _on_workload(self, uid: str, change: Change) -> None:
        new = change.obj
        old = self.by_uid[uid].workload if uid in self.by_uid else None
        life = self.by_uid.setdefault(uid, Life(new or {}))
        life.workload = new or life.workload
        life.owners |= {
            each["uid"] for each in life.workload["metadata"].get("ownerReferences", [])
        }
        life.n_deactivations += _is_inactive(new) and not _is_inactive(old)
        if is_deleted(new):
            life.deleted_at = life.deleted_at or change.revision
        self._follow_admission(life, old, new)
        # The leader may change between the record and the removal of the finalizer.
        may_be_recorded = _has_ended(new) or (is_deleted(new) and not admission_of(new))
        if may_be_recorded and not (old and _has_ended(old)):
            life.results |= set(self._right_results(life))

    def _follow_admission(self, life: Life, old: Object | None, new: Object | None) -> None:
        was, now = grants(admission_of(old)), grants(admission_of(new))
        if was and is_true(new, "Evicted"):
            life.admissions[-1].reasons.add(condition(new, "Evicted")["reason"])
        if was and was != now:
            life.admissions[-1].released_by = time.time()
        if new and now and was != now:
            since = timestamp(condition(new, "QuotaReserved")["lastTransitionTime"])
            life.admissions.append(Admission(int(since), quota_part(charge(new))))
        elif new and now:
            life.admissions[-1].quota |= quota_part(charge(new))

    def _right_results(self, life: Life) -> Iterator[str]:
        """A job that ended before it was deleted has its own result, if Usher could know that."""
        owners = [self._owners[uid] for uid in life.owners]
        ended = [each for each in owners if each.outcome]
        annotations = life.workload["metadata"].get("annotations", {})
        if annotations.get(K + "is-group-workload"):
            size = sum(each["count"] for each in life.workload["spec"]["podSets"])
            results = self._results_of_group(owners, size)
        else:
            results = {str(each.outcome) for each in ended}
        yield from results
        if not results or any(self._may_be_missed(life, each) for each in ended):
            yield "Deleted"
            if _is_inactive(life.workload):
                yield "Deactivated"

    def _results_of_group(self, members: list[Owner], size: int) -> set[str]:
        """A group with a failed pod waits for a replacement, and so ends by its deletion."""
        outcomes = [each.outcome for each in members]
        return {"Succeeded"} if outcomes.count("Succeeded") >= size else set()

    def _may_be_missed(self, life: Life, owner: Owner) -> bool:
        """A job that is gone tells its result only to a replica whose watch brought that."""
        if not owner.ended_at or owner.hides_outcome or 0 < life.deleted_at < owner.ended_at:
            return True
        leader = self._observer.leader
        has_watched = self._seen_changes.has_watched(leader, owner.resource, owner.ended_at)
        return owner.is_gone and not has_watched
