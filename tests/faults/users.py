"""The jobs' owners: they submit jobs, disturb some of them, and delete what has ended.

They take turns with the admin, and read the cluster from the observer's records.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from functools import partial

from tests.cluster.api import MERGE_PATCH, Api, ApiError, Object, is_true, object_path

from . import jobs
from .admin import Admin
from .jobs import SERVERS, Submission
from .observer import Observer
from .options import Options
from .policy_setup import TOP
from .provisioning import REQUESTS, TEMPLATES
from .queue_setup import LANES
from .records import GATED, JobRecord, admission_of, has_ended, is_deleted, suspend_path
from .turns import Steps, insist, pause, require, wait

SUSPENDABLE = tuple(kind for kind in jobs.KINDS if kind not in GATED)
ALL = tuple(jobs.KINDS)
# The kinds that each action is taken on.
ACTIONS = {
    "hold": ALL,
    "deactivate": ALL,
    "delete in the background": ALL,
    "delete in the foreground": ALL,
    "delete, orphaning": ALL,
    "delete the Workload": ALL,
    "delete a pod": ALL,
    "suspend": SUSPENDABLE,
    "resize": ("job", "deployment", "statefulset", "leaderworkerset", "raycluster", "pytorchjob"),
}
POLICIES = {
    "delete in the background": "Background",
    "delete in the foreground": "Foreground",
    "delete, orphaning": "Orphan",
}
HOLD = "usher/hold"

CALM_JOBS, CALM_SECONDS = 6, 5  # One of them is replaced this often.
LANE_JOBS, LANE_SECONDS = 3, 12  # So many come together, this long after the last have gone.
PIPELINE_SECONDS = 12  # Likewise.
MOST_REPLACEMENTS = 3  # Of the pods of one group.
DELETED_AT_ONCE = 0.25  # Of the jobs that end, as with ttlSecondsAfterFinished: 0.


def _phase(pod: Object) -> str:
    return str(pod["status"]["phase"])


def _resized(submission: Submission, rng: random.Random) -> Object:
    size = (
        submission.size + 1 if submission.size == 1 or rng.random() < 0.7 else submission.size - 1
    )
    specs: dict[str, Object] = {
        "job": {"parallelism": size},
        "leaderworkerset": {"replicas": 2},
        "raycluster": {
            "workerGroupSpecs": jobs.ray_cluster_spec(submission, size - 1)["workerGroupSpecs"]
        },
        "pytorchjob": {"pytorchReplicaSpecs": {"Worker": {"replicas": size}}},
        "statefulset": {"replicas": 0},
    }
    return {"spec": specs.get(submission.kind, {"replicas": size})}


class Owner:
    """Of one job.  What `unseen_api` writes, Usher's webhooks do not see."""

    def __init__(
        self, api: Api, unseen_api: Api, observer: Observer, submission: Submission
    ) -> None:
        self._api, self._unseen_api, self._observer = api, unseen_api, observer
        self._submission, self._rng = submission, random.Random(submission.name)
        self.job: JobRecord = observer.record(submission.name)
        self._n_members = submission.size  # That were made, of a group of pods.

    def submit(self) -> Steps:
        for obj in self._submission.objects():
            yield from require(partial(self._api.create, obj))
        yield from wait(lambda: self.job.queue)

    def disturb(self, options: Options, taken: Counter[str]) -> Steps:
        rng, job = self._rng, self.job
        possible = [each for each in options.actions or ACTIONS if job.kind in ACTIONS[each]]
        if rng.random() >= options.disturbed or not possible:
            return
        action, moment = rng.choice(possible), rng.random()
        # One in ten does not wait for the start.
        if moment < 0.9 or options.at_start == 1:
            yield from wait(lambda: job.has_started or not job.objects)
        if moment >= options.at_start:
            yield from pause(rng.uniform(0.2, self._submission.seconds))
        job.action = action
        self._observer.note(f"USER: {action}", job)
        refusal = yield from self._act(action)
        if refusal and refusal.status != 404:
            self._observer.note(f"USER is refused: {refusal}", job)
            action += " (refused)"
        taken[action] += 1

    def put_first(self) -> Steps:
        """As `kubectl usher top` does."""
        if job := self.job.obj:
            request = f"{datetime.now(UTC).isoformat()} {job['metadata']['uid']}"
            self._observer.note("USER: top", self.job)
            yield from insist(
                partial(self._api.patch, job, {"metadata": {"annotations": {TOP: request}}})
            )

    def see_through(self) -> Steps:
        """Returns when the job has done its work, or will do no more."""
        job = self.job
        if job.kind == "podgroup":
            yield from self._replace_members()
        elif job.kind in SERVERS:
            yield from wait(lambda: job.has_started or job.is_over or job.action == "resize")
            yield from wait(lambda: job.is_over, self._submission.seconds + 1)
        else:
            yield from wait(lambda: job.is_over)
        # Pods that run on keep the Workload from finishing.
        is_patient = job.obj and has_ended(job.obj) and self._rng.random() >= DELETED_AT_ONCE
        if job.kind == "podgroup" or is_patient:
            yield from wait(self.has_finished, self._rng.uniform(1, 4))
            # Deleting the Workload would take with it what Usher has left behind.
            yield from wait(lambda: not (self.has_finished() and self._provisioning_objects()))

    def _provisioning_objects(self) -> list[Object]:
        return self.job.all_of(REQUESTS) + self.job.all_of(TEMPLATES)

    def clear_away(self) -> Steps:
        """Deletes the job, and then only what the garbage collector leaves to its user."""
        job = self.job
        for obj in self._roots():
            if not is_deleted(obj):
                yield from insist(partial(self._api.delete, obj))
        while job.objects:
            if job.action == "delete, orphaning" and not self._roots():
                yield from wait(lambda: not job.objects, self._rng.uniform(1, 3))
                for obj in self._orphans():
                    yield from insist(partial(self._api.delete, obj))
            for obj in self._workloads_of_evicted_pods():
                yield from insist(partial(self._api.delete, obj))
            yield

    def _workloads_of_evicted_pods(self) -> list[Object]:
        """Deleting pods that an eviction has deleted already changes nothing, so their Workload
        would wait for replacements for minutes."""
        pods = self.job.all_of("pods") if self.job.kind == "podgroup" else []
        if not pods or not all(map(is_deleted, pods)):
            return []
        evicted = [each for each in self.job.all_of("workloads") if is_true(each, "Evicted")]
        return [each for each in evicted if not (is_deleted(each) or admission_of(each))]

    def _roots(self) -> list[Object]:
        obj = self.job.obj
        return self.job.all_of("pods") if self.job.kind == "podgroup" else [obj] if obj else []

    def _orphans(self) -> Iterator[Object]:
        """A Workload that holds quota is left for Usher to finish."""
        for obj in self.job.objects.copy().values():
            if not (obj["metadata"].get("ownerReferences") or is_deleted(obj) or admission_of(obj)):
                yield obj

    def has_finished(self) -> bool:
        return all(is_true(each, "Finished") for each in self.job.all_of("workloads"))

    def _replace_members(self) -> Steps:
        size = self._submission.size
        while self.job.action not in (*POLICIES, "delete the Workload"):
            phases = [_phase(pod) for pod in self.job.all_of("pods") if not is_deleted(pod)]
            # A deleted pod may succeed after all.  Its replacement then begins another group.
            if phases.count("Succeeded") >= size or self.job.has_succeeded:
                return
            if len(phases) - phases.count("Failed") < size:
                if self._n_members >= size + MOST_REPLACEMENTS or self._submission.fails:
                    return
                member = jobs.group_member(self._submission, self._n_members)
                self._n_members += 1
                yield from insist(partial(self._api.create, member))
            yield from pause(0.5)

    def _act(self, action: str) -> Generator[None, None, ApiError | None]:
        api, roots = self._api, self._roots()
        targets = {
            "deactivate": self.job.all_of("workloads"),
            "delete the Workload": self.job.all_of("workloads"),
            "delete a pod": self.job.all_of("pods"),
        }.get(action, roots)
        if not targets:
            return None
        target = self._rng.choice(targets)
        if action in POLICIES:
            for obj in roots:
                yield from insist(partial(api.delete, obj, propagationPolicy=POLICIES[action]))
            return None
        if action in ("hold", "deactivate"):
            return (yield from self._pause_job(action, target))
        if action == "resize":
            patch = _resized(self._submission, self._rng)
            return (yield from insist(partial(api.patch, target, patch)))
        if action == "suspend":
            return (yield from self._suspend(target))
        if action == "delete a pod" and self.job.kind not in GATED:
            # Without its finalizer a Job's pod counts as no failure, and is replaced at once.
            yield from insist(partial(api.patch, target, {"metadata": {"finalizers": None}}))
        return (yield from insist(partial(api.delete, target)))

    def _pause_job(self, action: str, target: Object) -> Generator[None, None, ApiError | None]:
        def patch(paused: bool) -> Object:
            if action == "deactivate":
                return self._api.patch(target, {"spec": {"active": not paused}})
            hold = {HOLD: "true" if paused else None}
            return self._api.patch(target, {"metadata": {"annotations": hold}})

        if refusal := (yield from insist(partial(patch, True))):
            return refusal
        yield from pause(self._rng.uniform(0.5, 3))
        self._observer.note("USER: resume", self.job)
        return (yield from insist(partial(patch, False)))

    def _suspend(self, job: Object) -> Generator[None, None, ApiError | None]:
        patch: Object = {"suspend": True}
        for key in reversed(suspend_path(job)[:-1]):
            patch = {key: patch}
        api = self._unseen_api if self._rng.random() < 0.7 else self._api
        path = f"{object_path(job)}?fieldManager=user"
        return (yield from insist(partial(api.call, "PATCH", path, patch, MERGE_PATCH)))


class Users:
    """They keep the queues full until `draining` is set."""

    def __init__(self, api: Api, unseen_api: Api, observer: Observer, options: Options) -> None:
        self._new_owner = partial(Owner, api, unseen_api, observer)
        self._options = options
        self.draining = False
        self.submitted: Counter[str] = Counter()  # By kind.
        self.actions: Counter[str] = Counter()
        self.n_gone = 0
        submissions = jobs.busy_submissions(options)
        self._turns = [self._keep_busy(submissions) for _ in range(options.crowd)]
        for_cloud = jobs.cloud_submissions(options)
        self._turns += [self._keep_busy(for_cloud) for _ in range(options.cloud_crowd)]
        self._turns += [self._keep_lane(lane) for lane in LANES]
        self._turns += [self._keep_calm(i) for i in range(CALM_JOBS)]
        self.admin = Admin(api, observer.spending, options.seed, lambda: self.draining)
        if options.policies:
            self._turns += [self._keep_pipeline(), *self.admin.turns()]
        self._error: Exception | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def have_left(self) -> bool:
        return not self._turns

    def check(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        try:
            while not self._closed.wait(0.05):
                for turn in list(self._turns):
                    if next(turn, "done"):
                        self._turns.remove(turn)
        except Exception as error:
            self._error = error

    def _submit(self, submission: Submission) -> Generator[None, None, Owner]:
        owner = self._new_owner(submission)
        yield from owner.submit()
        self.submitted[submission.kind] += 1
        return owner

    def _clear_away(self, owner: Owner) -> Steps:
        yield from owner.clear_away()
        self.n_gone += 1

    def _keep_busy(self, submissions: Iterator[Submission]) -> Steps:
        while not self.draining:
            submission = next(submissions)
            owner = yield from self._submit(submission)
            if submission.asks_for_top and not owner.job.has_started:
                yield from owner.put_first()
            yield from owner.disturb(self._options, self.actions)
            yield from owner.see_through()
            self._turns.append(self._clear_away(owner))

    def _keep_lane(self, lane: str) -> Steps:
        rng = random.Random(f"{lane} {self._options.seed}")
        while not self.draining:
            owners = []
            # One at a time, so that the order of arrival is beyond doubt.
            for _ in range(LANE_JOBS):
                owners.append((yield from self._submit(jobs.lane_submission(lane, rng))))
            for owner in owners:
                yield from owner.see_through()
                yield from self._clear_away(owner)
            yield from wait(lambda: self.draining, LANE_SECONDS)

    def _keep_calm(self, place: int) -> Steps:
        rng = random.Random(f"calm {place} {self._options.seed}")
        due = time.monotonic() + (place + 1) * CALM_SECONDS
        while not self.draining:
            owner = yield from self._submit(jobs.calm_submission(rng))
            yield from wait(lambda: self.draining, due - time.monotonic())
            due += CALM_JOBS * CALM_SECONDS
            self._turns.append(self._clear_away(owner))

    def _keep_pipeline(self) -> Steps:
        """While one job fills the queue, the newest is put first, and the oldest waits for that."""
        rng = random.Random(f"pipeline {self._options.seed}")
        while not self.draining:
            filler, *others = jobs.pipeline_submissions(rng)
            running = yield from self._submit(filler)
            yield from wait(partial(getattr, running.job, "has_started"))
            owners = []
            for submission in others:
                owners.append((yield from self._submit(submission)))
            newest = owners[-1]
            yield from newest.put_first()
            yield from wait(partial(getattr, newest.job, "has_place"))
            yield from self._clear_away(running)
            for owner in reversed(owners):
                yield from wait(partial(getattr, owner.job, "outcome"))
                yield from wait(owner.has_finished)
                self._turns.append(self._clear_away(owner))
            yield from wait(lambda: self.draining, PIPELINE_SECONDS)
