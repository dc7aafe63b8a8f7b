"""What stands in for the Job controller, the garbage collector and the jobs' owners.

Real ones, with their pods, would take the processor time that the faults need.
"""

import contextlib
import http.client
import random
import threading
import time

from tests.cluster.api import Api, ApiError, Object, is_true
from tests.cluster.nodes import timestamp

from .observer import QUEUE, Observer, Story
from .world import LANES

# Jobs end only while so many are left, so that queues are full however slowly jobs come.
CROWD = 36
# What fails, for a conflict or for want of a server, is tried again.
SETBACKS = (OSError, http.client.HTTPException, ApiError)


def _completion(job: Object) -> Object:
    since = {"status": "True", "lastTransitionTime": timestamp()}
    return {
        "active": 0,
        "ready": 0,
        "succeeded": job["spec"]["completions"],
        "completionTime": timestamp(),
        "conditions": [{"type": kind} | since for kind in ("SuccessCriteriaMet", "Complete")],
    }


class Players:
    def __init__(self, api: Api, observer: Observer, seed: int) -> None:
        self._api, self._observer, self._seed = api, observer, seed
        self.draining = False
        self._noticed: dict[str, tuple[int, float]] = {}  # A job's revision, and when it came.
        self._done: dict[str, object] = {}  # The state of a story that was last acted on.
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def unfinished(self) -> int:
        return sum(not story.is_over for story in list(self._observer.stories.values()))

    def _run(self) -> None:
        while not self._closed.wait(0.05):
            for story in list(self._observer.stories.values()):
                with contextlib.suppress(*SETBACKS):
                    self._look_at(story)
            for orphan in list(self._observer.orphans.values()):
                with contextlib.suppress(*SETBACKS):
                    self._api.delete(orphan)

    def _look_at(self, story: Story) -> None:
        revision = story.revision  # First, so that it is no newer than what is read next.
        state = revision, story.workload
        if self._noticed.get(story.name, (0, 0))[0] != revision:
            self._noticed[story.name] = revision, time.monotonic()
        age = time.monotonic() - self._noticed[story.name][1]
        if self._done.get(story.name) != state and self._act(story, revision, age):
            self._done[story.name] = state

    def _act(self, story: Story, revision: int, age: float) -> bool:
        """Makes the write that is due, if any."""
        job, workload = story.job, story.workload
        pods, suspended = job.get("status", {}).get("active"), job["spec"]["suspend"]
        if story.is_over:
            return self._collect(story)
        if workload and not workload["spec"].get("active", True) and not story.admission:
            self._api.patch(workload, {"spec": {"active": True}})
            return True
        if bool(pods) == suspended:
            return self._follow_suspension(job, revision, age)
        # One that runs without an admission never ends: it is for Usher to stop it.
        return bool(pods and story.admission) and self._end(story, revision, age)

    def _follow_suspension(self, job: Object, revision: int, age: float) -> bool:
        count = job["spec"]["parallelism"]
        if not job["spec"]["suspend"]:
            started = job.get("status", {}).get("startTime") or timestamp()
            return self._report(
                job, revision, {"active": count, "ready": count, "startTime": started}
            )
        return age > 0.3 and self._report(job, revision, {"active": 0, "ready": 0})

    def _end(self, story: Story, revision: int, age: float) -> bool:
        if story.job["metadata"]["labels"][QUEUE] in LANES:
            return age > 0.1 and self._report(story.job, revision, _completion(story.job))
        if age < 0.3 or not (self.draining or self.unfinished() > CROWD):
            return False
        dice = random.Random(f"{self._seed} {story.name}")
        fate, seconds = dice.random(), dice.uniform(0.3, 1.5)
        if age < seconds:
            return False
        if fate < 0.03:
            self._api.delete(story.job)
        elif fate < 0.08 and story.workload and not story.was_paused:
            self._api.patch(story.workload, {"spec": {"active": False}})
        elif not story.workload or story.workload["spec"].get("active", True):
            self._report(story.job, revision, _completion(story.job))
        return True

    def _collect(self, story: Story) -> bool:
        """A job that completed goes once Usher has seen that; and a Workload follows its job."""
        if story.deleted and story.workload:
            self._api.delete(story.workload)
        elif is_true(story.workload, "Finished"):
            self._api.delete(story.job)
        return True

    def _report(self, job: Object, revision: int, status: Object) -> bool:
        guard = {"resourceVersion": str(revision)}
        self._api.patch(job, {"metadata": guard, "status": status}, "status")
        return True
