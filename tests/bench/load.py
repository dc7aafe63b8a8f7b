"""Submits and finishes Jobs, and times their starts on a watch.  It knows no manager."""

import itertools
import queue
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tests.cluster.api import Api, Object, Watch
from tests.cluster.kinds import ClusterQueue, Job, LocalQueue, Namespace, ResourceFlavor, Workload

from . import counters

T = TypeVar("T")

SPACE = "bench"
CLIENTS = 8
REQUESTS = {"cpu": "1", "memory": "1Gi"}
WIDE = "wide"  # A queue in which everything fits.
FULL = [f"full-{i}" for i in range(20)]  # Queues of one cohort that each run one Job.
PLENTY = 10**6


def job(name: str, queue_name: str) -> Object:
    container = {
        "name": "main",
        "image": "none",
        "resources": {"requests": REQUESTS, "limits": REQUESTS},
    }
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return Job(
        name,
        SPACE,
        metadata={"labels": {"kueue.x-k8s.io/queue-name": queue_name}},
        spec={"suspend": True, "parallelism": 1, "completions": 1, "template": template},
    )


def quota(cpus: int) -> Object:
    amounts = [{"name": "cpu", "nominalQuota": cpus}, {"name": "memory", "nominalQuota": "1000Ti"}]
    flavors = [{"name": SPACE, "resources": amounts}]
    return {"resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": flavors}]}


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(work, items))


class Load:
    def __init__(self, api: Api) -> None:
        self.api = api
        self._started: set[str] = set()
        self._starts: queue.Queue[tuple[str, float]] = queue.Queue()
        self._submitted = 0
        self._holders: list[str] = []  # The Jobs that run in the full queues.
        self.waiting = 0

        api.create(Namespace(SPACE))
        api.create(ResourceFlavor(SPACE))
        self._add_queue(WIDE, quota(PLENTY))
        for name in FULL:
            self._add_queue(name, quota(1) | {"cohortName": SPACE})
        self._watch = Watch(api, Job, self._note_start, SPACE)
        counters.writes_once_quiet(api)

    def close(self) -> None:
        self._watch.close()

    def start_ms(self) -> float:
        """The median from creating one Job in an empty queue to seeing it unsuspended."""
        waits = []
        for _ in range(40):
            began = time.monotonic()
            self.api.create(self._next_job(WIDE))
            waits.append(self._await_starts(1)[1] - began)
            time.sleep(0.2)
        return 1000 * statistics.median(waits[5:])

    def burst(self, count: int) -> tuple[list[str], float]:
        """Submits Jobs that all fit.  Returns them, and how many started per second."""
        began = time.monotonic()
        in_parallel(self.api.create, [self._next_job(WIDE) for _ in range(count)])
        names, ended = self._await_starts(count)
        return names, count / (ended - began)

    def finish(self, name: str) -> None:
        """Writes the status that the Job controller would."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        conditions = [
            {"type": kind, "status": "True", "lastTransitionTime": now}
            for kind in ("SuccessCriteriaMet", "Complete")
        ]
        status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions}
        self.api.patch(Job(name, SPACE), {"status": status}, "status")

    def fill(self, waiting: int) -> None:
        """Returns once so many wait in the full queues, and the manager has written its last."""
        if not self._holders:
            in_parallel(self.api.create, [self._next_job(name) for name in FULL])
            self._holders = self._await_starts(len(FULL))[0]
        elif not self.waiting:
            self._set_quota(1)
            counters.writes_once_quiet(self.api)
        queues = itertools.islice(itertools.cycle(FULL), waiting - self.waiting)
        in_parallel(self.api.create, [self._next_job(name) for name in queues])
        self.waiting = waiting
        while self._count_workloads() < self._submitted:
            time.sleep(1)
        counters.writes_once_quiet(self.api)

    def handoff_ms(self) -> float:
        """The median from finishing a Job in a full queue to seeing the next one unsuspended."""
        waits = []
        for index, name in enumerate(self._holders):
            began = time.monotonic()
            self.finish(name)
            (self._holders[index],), ended = self._await_starts(1)
            waits.append(ended - began)
            self.waiting -= 1
            time.sleep(0.5)
        counters.writes_once_quiet(self.api)
        return 1000 * statistics.median(waits)

    def drain(self) -> float:
        """Opens quota for all that wait, and returns how many started per second."""
        began, count = time.monotonic(), self.waiting
        self._set_quota(PLENTY)
        self.waiting = 0
        return count / (self._await_starts(count)[1] - began)

    def block_a_strict_queue(self) -> None:
        """Adds a StrictFIFO queue whose head cannot start."""
        self._add_queue("strict", quota(1) | {"queueingStrategy": "StrictFIFO"})
        for _ in range(3):
            self.api.create(self._next_job("strict"))
        self._await_starts(1)
        counters.writes_once_quiet(self.api)

    def _set_quota(self, cpus: int) -> None:
        for name in FULL:
            self.api.patch(ClusterQueue(name), {"spec": quota(cpus)})

    def _add_queue(self, name: str, spec: Object) -> None:
        self.api.create(ClusterQueue(name, spec=spec | {"namespaceSelector": {}}))
        self.api.create(LocalQueue(name, SPACE, spec={"clusterQueue": name}))

    def _next_job(self, queue_name: str) -> Object:
        self._submitted += 1
        return job(f"job-{self._submitted}", queue_name)

    def _note_start(self, _: str, changed: Object) -> None:
        name = changed["metadata"]["name"]
        if not changed["spec"].get("suspend") and name not in self._started:
            self._started.add(name)
            self._starts.put((name, time.monotonic()))

    def _await_starts(self, count: int) -> tuple[list[str], float]:
        """The next Jobs to start, and when the last one did."""
        starts = [self._starts.get(timeout=300) for _ in range(count)]
        return [name for name, _ in starts], starts[-1][1]

    def _count_workloads(self) -> int:
        page = self.api.call("GET", f"{Workload.path(SPACE)}?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))
