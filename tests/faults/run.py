"""One run: the first half under a leader that lives through it, and the second with none spared."""

import contextlib
import http.client
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tests.cluster.api import ApiError, Object
from tests.cluster.fault_proxy import Balancer
from tests.cluster.fragile import FragilePlane
from tests.cluster.kinds import ClusterQueue
from tests.cluster.process import ClusterError
from tests.cluster.usher import Usher
from tests.cluster.wait import PATIENCE

from . import world
from .journal import Journal
from .mischief import Mischief, deck
from .observer import Observer
from .players import CROWD, Players
from .replicas import LONG_LEASE, SHORT_LEASE, Replica

MOST_UNFINISHED = CROWD + 20
N_SAMPLES = 10


class Sample(NamedTuple):
    seconds: float
    faults: int
    jobs: int
    mebibytes: float
    descriptors: int


class Run:
    """play() raises ClusterError at the first violation."""

    def __init__(self, stack: contextlib.ExitStack, binary: Path, seed: int) -> None:
        self._seed, self._began = seed, time.monotonic()
        self._jobs = world.jobs(random.Random(f"jobs {seed}"))
        self.n_jobs = 0
        self.samples: list[Sample] = []
        self._plane = stack.enter_context(contextlib.closing(FragilePlane(bare=True)))
        self._plane.start()
        self._api = self._plane.api
        self.observer = Observer()
        self._journal = Journal(self._plane, self.observer.on_change)
        self._install = Usher(self._plane, binary)
        self._install.install()

        self._replicas: list[Replica] = []
        service = Balancer(self._install.ports["webhook"], self._choose_replica)
        stack.callback(service.close)
        for letter, lease in (("a", LONG_LEASE), ("b", SHORT_LEASE)):
            self._replicas.append(Replica(self._plane, self._install, letter, lease))
            stack.callback(self._replicas[-1].close)
            self._replicas[-1].process.wait_until(lambda: bool(self.observer.leader), "the Lease")
        self.mischief = Mischief(self._plane, self._replicas, service, self._journal, self.observer)
        self._players = Players(self._api, self.observer, seed)
        stack.callback(self._players.close)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def play(self, n_faults: int, n_jobs: int) -> None:
        for each in world.objects():
            self._create(each)
        faults = deck(random.Random(f"faults {self._seed}"), n_faults)
        half, first = len(faults) // 2, self._replicas[0]
        self.mischief.spared = first
        for i, fault in enumerate(faults):
            while self.n_jobs < CROWD + (n_jobs - CROWD) * (i + 1) / len(faults):
                self._submit()
            if i <= half and i % max(half // N_SAMPLES, 1) == 0:
                self._sample(first)
            if i == half:
                self.mischief.spared = None
                first.process.kill()
            self._cause(fault, random.Random(f"fault {self._seed} {i}"))
        while self.mischief.traps:
            self._submit()
        self._drain()

    def _sample(self, first: Replica) -> None:
        if first.name != "a1":
            raise ClusterError("the first leader did not live through its half")
        counts = self.mischief.done.total(), self.n_jobs
        self.samples.append(Sample(self.seconds, *counts, *first.footprint()))

    def _cause(self, fault: str, dice: random.Random) -> None:
        self._until(lambda: self.mischief.cause(fault, dice), f"a chance for: {fault}")

    def _drain(self) -> None:
        self._players.draining = True
        observer = self.observer
        self._until(
            lambda: not (observer.stories or observer.orphans), "every job to finish and go"
        )
        self._until(self._queues_are_empty, "the queues to report no workloads")
        self._until(lambda: all(each.serves for each in self._replicas), "both replicas")
        for replica in self._replicas:
            replica.stop()

    def _queues_are_empty(self) -> bool:
        counts = ("pendingWorkloads", "reservingWorkloads")
        queues = self._api.items(ClusterQueue)
        return not any(each.get("status", {}).get(key) for each in queues for key in counts)

    def _choose_replica(self) -> int:
        return random.choice([each for each in self._replicas if each.serves]).webhook_port

    def _submit(self) -> None:
        self._until(lambda: self._players.unfinished() < MOST_UNFINISHED, "jobs to finish")
        self._create(next(self._jobs))
        self.n_jobs += 1

    def _create(self, obj: Object) -> None:
        """One at a time, so that the order of arrival is beyond doubt."""

        def attempt() -> bool:
            try:
                self._api.create(obj)
            except ApiError as error:
                if error.status not in (404, 409, 429, 500, 503, 504):
                    raise
                return error.status == 409
            except (OSError, http.client.HTTPException):
                return False
            return True

        self._until(attempt, f"{obj['kind']} {obj['metadata']['name']} to be accepted")

    def _until(self, probe: Callable[[], bool], what: str) -> None:
        for _ in self._while_jobs_finish():
            if probe():
                return
        left = [f"{each.name}: {each}" for each in list(self.observer.stories.values())]
        logs = [each.process.tail() for each in self._replicas]
        raise ClusterError("\n".join([f"stuck: waited in vain for {what}", *left, *logs]))

    def _while_jobs_finish(self) -> Iterator[None]:
        completed, deadline = -1, 0.0
        while True:
            self._tend()
            if completed != self.observer.seen["completed"]:
                completed, deadline = self.observer.seen["completed"], self.seconds + 3 * PATIENCE
            if self.seconds > deadline:
                return
            yield
            time.sleep(0.05)

    def _tend(self) -> None:
        self._journal.check()
        if self.observer.violations:
            raise ClusterError("\n".join(self.observer.violations))
        self.mischief.tend()
        for replica in self._replicas:
            replica.tend()
