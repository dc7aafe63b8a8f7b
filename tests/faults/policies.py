"""What the stored QueuePolicies and Reservations, and a job's own annotations, forbid."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import inf

from tests.cluster.api import Object

from .journal import Change
from .limits import Limits
from .policy_setup import AFTER, SWEEP, SWEEP_LIMIT, TOP, USER
from .records import JobRecord, Subject, annotation, timestamp
from .seen_changes import Seen

RESOURCES = ("queuepolicies", "reservations")

Specs = dict[str, Object]  # By name.


def _limits_of(policy: Object, user: str | None) -> Object:
    own = [each for each in policy.get("exceptions", []) if user in each["users"]]
    return dict(policy["perUser"] | (own[0].get("perUser", {}) if own else {}))


def _window(reservation: Object) -> tuple[float, float]:
    start = timestamp(reservation["start"])
    return start, start + int(reservation["duration"].removesuffix("s"))


def _by_resource(subject: Subject) -> Counter[str]:
    held: Counter[str] = Counter()
    for (_, _, resource), amount in subject.quota.items():
        held[resource] += amount
    return held


class Policies:
    """A policy counts as kept if it allows an admission as it was when last seen, or since."""

    def __init__(self, limits: Limits, counts: Counter[str]) -> None:
        self._limits, self._counts = limits, counts
        # The state after each edit, with its revision.
        self._edits: dict[str, list[tuple[int, Specs]]] = {each: [(0, {})] for each in RESOURCES}

    def store(self, change: Change) -> bool:
        """Returns whether a spec has changed."""
        latest = self._edits[change.resource][-1][1]
        edited = {name: spec for name, spec in latest.items() if name != change.name}
        edited |= {change.name: change.obj["spec"]} if change.obj else {}
        if edited != latest:
            self._edits[change.resource].append((change.revision, edited))
        return edited != latest

    def breaches(self, subject: Subject, others: list[Subject], seen: Seen) -> Iterator[str]:
        """The rules that the admission of `subject` breaks, beside the admissions of `others`."""
        yield from self.limit_breaches(subject, others, seen)
        yield from self._judge(
            "reservations", subject, seen, partial(self._window_breaches, subject)
        )

    def limit_breaches(self, subject: Subject, others: list[Subject], seen: Seen) -> Iterator[str]:
        """Only those of users and sweeps."""
        yield from self._judge(
            "queuepolicies", subject, seen, partial(self._user_breaches, subject, others)
        )
        yield from self._sweep_breaches(subject, others)

    def _judge(
        self, resource: str, subject: Subject, seen: Seen, judge: Callable[[Object], Iterator[str]]
    ) -> list[str]:
        found = [
            [
                f"{resource}/{name} {breach}"
                for name, spec in specs.items()
                if self._applies(spec, subject)
                for breach in judge(spec)
            ]
            for specs in self._since(resource, seen)
        ]
        return found[-1] if all(found) else []

    def may_evict(self, subject: Subject, at: float, seen: Seen) -> bool:
        """`at` is a whole second."""
        return any(
            spec["evict"] and self._applies_to_tree(spec, subject) and _window(spec)[0] <= at
            for specs in self._since("reservations", seen)
            for spec in specs.values()
        )

    def _since(self, resource: str, seen: Seen) -> list[Specs]:
        edits = self._edits[resource]
        first = max(i for i, (made, _) in enumerate(edits) if made <= seen[resource])
        return [specs for _, specs in edits[first:]]

    def _applies(self, spec: Object, subject: Subject) -> bool:
        return spec["target"]["name"] in (subject.job.queue, self._limits.root(subject.job.queue))

    def _applies_to_tree(self, spec: Object, subject: Subject) -> bool:
        """Other queues may have borrowed what is reserved."""
        return self._limits.root(spec["target"]["name"]) == self._limits.root(subject.job.queue)

    def _user_breaches(
        self, subject: Subject, others: list[Subject], spec: Object
    ) -> Iterator[str]:
        user = annotation(subject.workload, USER)
        limits = _limits_of(spec, user)
        theirs = [subject] + [
            each
            for each in others
            if annotation(each.workload, USER) == user and self._applies(spec, each)
        ]
        names = ", ".join(each.name for each in theirs)
        self._counts["admissions up to a user's limit"] += len(theirs) == limits["running"]
        if len(theirs) > limits["running"]:
            yield f"lets {user} run {limits['running']}, and they run {names}"
        held = sum(map(_by_resource, theirs), Counter[str]())
        for resource in _by_resource(subject):
            if held[resource] > float(limits["resources"].get(resource, inf)):
                yield f"lets {user} hold less than the {held[resource]} {resource} of {names}"

    def _window_breaches(self, subject: Subject, spec: Object) -> Iterator[str]:
        """No job of the run has a time limit, so none may start before the window either."""
        if subject.reserved_at < _window(spec)[1]:
            yield f"keeps {subject.job.queue} for {spec['duration']} from {spec['start']}"

    def _sweep_breaches(self, subject: Subject, others: list[Subject]) -> Iterator[str]:
        if not (sweep := subject.job.annotations.get(SWEEP)) or not subject.is_whole_job:
            return
        limit = int(subject.job.annotations[SWEEP_LIMIT])
        running = [
            each.name
            for each in others
            if each.is_whole_job and each.job.annotations.get(SWEEP) == sweep
        ]
        self._counts["admissions up to a sweep's limit"] += len(running) + 1 == limit
        if len(running) >= limit:
            yield f"the sweep {sweep} has the limit {limit}, and {', '.join(running)} hold quota"


def unmet_dependency(job: JobRecord, jobs: dict[str, JobRecord]) -> str | None:
    if not (after := job.annotations.get(AFTER)):
        return None
    name, _, wanted = after.partition(":")
    right = {"": ["Succeeded"], "failed": ["Failed"], "ended": ["Succeeded", "Failed"]}[wanted]
    return None if name in jobs and jobs[name].outcome in right else after


def is_put_first(job: JobRecord) -> bool:
    """Whether `top` was asked for, and Usher has stored its answer."""
    return TOP in job.annotations and job.has_place
