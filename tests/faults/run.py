"""One run: the first half under a leader that lives through it, and the second with none spared."""

import contextlib
import http.client
import random
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.cluster import operators, postgres
from tests.cluster.api import ApiError, Object
from tests.cluster.fault_proxy import Balancer
from tests.cluster.kinds import ClusterQueue
from tests.cluster.process import ClusterError, free_port
from tests.cluster.usher import merged
from tests.cluster.wait import PATIENCE

from . import cloud_setup, policy_setup, queue_setup
from .environment import Environment
from .history import History
from .injector import FaultInjector, fault_sequence
from .journal import Change, Journal
from .lives import Lives
from .observer import Observer, Violation
from .options import Options
from .replicas import LONG_LEASE, SHORT_LEASE, Replica
from .seen_changes import SeenChanges
from .users import Users

N_SAMPLES = 10
MOST_REQUEST_FAULTS = 8  # Faults that wait for a request to meet them.
FAIR_SHARING = {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}


class Sample(NamedTuple):
    seconds: float
    faults: int
    jobs: int
    mebibytes: float
    descriptors: int


class Run:
    """play() raises ClusterError if there is a violation."""

    def __init__(self, stack: contextlib.ExitStack, binary: Path, options: Options) -> None:
        self._options, self._began = options, time.monotonic()
        self.samples: list[Sample] = []
        self._environment = Environment(stack, binary, options.database)
        seen_changes = SeenChanges()
        self.observer = Observer(seen_changes)
        self._history = History(self.observer, Lives(self.observer, seen_changes))
        self._journal = Journal(self._environment.plane, self._on_change)

        self._replicas: list[Replica] = []
        service = Balancer(self._environment.install.ports["webhook"], self._choose_replica)
        stack.callback(service.close)
        settings = self._settings(fair=options.fair_sharing == "always")
        for letter, lease in (("a", LONG_LEASE), ("b", SHORT_LEASE)):
            self._replicas.append(Replica(self._environment, letter, lease, settings))
            stack.callback(self._replicas[-1].close)
            self._replicas[-1].process.wait_until(lambda: bool(self.observer.leader), "the Lease")
        self.injector = FaultInjector(
            self._environment,
            self._replicas,
            service,
            self._journal,
            self.observer,
            seen_changes,
            self._history,
            with_provisioning=options.cloud_crowd > 0,
        )
        self.users = Users(
            self._environment.api, self._environment.api_past_webhooks(), self.observer, options
        )
        stack.callback(self.users.close)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def play(self) -> None:
        options = self._options
        for each in (*queue_setup.objects(), *cloud_setup.objects()):
            self._apply(each)
        for each in policy_setup.objects() if options.policies else ():
            self._apply(each)
        self.users.start()
        faults = fault_sequence(random.Random(f"faults {options.seed}"), options)
        half, first, start = len(faults) // 2, self._replicas[0], self.seconds
        self.injector.spared = first
        for i, fault in enumerate(faults):
            self._await_turn(start + (i + 1) * options.pace)
            if i <= half and i % max(half // N_SAMPLES, 1) == 0:
                self._sample(first)
            if i == half:
                self._begin_second_half()
            self._cause(fault, random.Random(f"fault {options.seed} {i}"))
        self._until(lambda: not self.injector.request_faults, "requests to meet the last faults")
        self._drain()
        if options.policies:
            self._renew_budgets()
        self._check_history()
        self._until(lambda: all(each.serves for each in self._replicas), "both replicas")
        for replica in self._replicas:
            replica.stop()
        self._check_violations()
        self._check_views()
        self._check_violations()

    def _on_change(self, change: Change) -> None:
        self.observer.on_change(change)
        self._history.on_change(change)

    def _settings(self, fair: bool) -> Object:
        shipped = self._environment.install.shipped_config()["integrations"]["frameworks"]
        frameworks = sorted({*shipped, *operators.FRAMEWORKS})
        settings = {
            "integrations": {"frameworks": frameworks},
            "resources": {"deviceClassMappings": queue_setup.DEVICE_MAPPINGS},
            "users": {"trustedSubmitters": ["admin"]},
            "jobHistory": {"maxRecords": self._options.max_records},
            "fairSharing": FAIR_SHARING if fair else None,
        }
        return dict(merged(postgres.SETTINGS if self._options.database else {}, settings))

    def _begin_second_half(self) -> None:
        self.injector.spared = None
        settings = self._settings(fair=self._options.fair_sharing != "never")
        self.observer.on_reconfiguration()
        for replica in self._replicas:
            replica.settings = settings
            replica.process.kill()

    def _await_turn(self, due: float) -> None:
        # Faults that have fallen behind catch up gradually.
        due = max(due, self.seconds + self._options.pace / 2)
        self._until(
            lambda: self.seconds >= due and len(self.injector.request_faults) < MOST_REQUEST_FAULTS,
            "requests to meet the faults",
        )

    def _sample(self, first: Replica) -> None:
        if first.name != "a1":
            raise ClusterError("the first leader did not live through its half")
        counts = self.injector.done.total(), self.users.submitted.total()
        self.samples.append(Sample(self.seconds, *counts, *first.footprint()))

    def _cause(self, fault: str, rng: random.Random) -> None:
        self._until(lambda: self.injector.cause(fault, rng), f"a chance for: {fault}")

    def _drain(self) -> None:
        self.users.draining = True
        self._until(
            lambda: self.users.have_left and not self.observer.present,
            "every job to finish and go, with its Workloads and pods",
        )
        self._until(self._queues_are_empty, "the queues to report no workloads and no usage")
        self._until(lambda: self.injector.is_idle, "the last faults to end")

    def _renew_budgets(self) -> None:
        """An edit has the status written at once, and the observer checks each that is written."""
        for name, account in self.observer.spending.accounts.items():
            generation = account.generation
            self._apply(policy_setup.budget(name, 2 * policy_setup.PLENTY))
            self._until(partial(account.is_newer_than, generation), f"the edit of Budget {name}")
        accounts = self.observer.spending.accounts.values()
        self._until(lambda: all(each.is_current for each in accounts), "the Budgets' statuses")

    def _check_history(self) -> None:
        self._allow_time(self._history.is_complete)
        self._history.check_records()
        if database := self._environment.database:
            self._allow_time(partial(self._history.database_is_complete, database))
            self._history.check_database(database)

    def _allow_time(self, probe: Callable[[], bool]) -> None:
        """Waits for what the check that follows explains better than a timeout would."""
        deadline = self.seconds + PATIENCE
        self._until(lambda: probe() or self.seconds > deadline, "job history")

    def _check_views(self) -> None:
        """The replicas serve no views, so another process takes their place for each store."""
        usher, api = self._environment.install, self._environment.api
        usher.ports["webhook"] = free_port()  # The first one is the Service's.
        settings = self._settings(fair=False)
        stores = {"PostgreSQL": (settings, sys.maxsize)} if self._options.database else {}
        stores["APIServer"] = (
            merged(settings, {"jobHistory": {"postgres": None}}),
            self._options.max_records,
        )
        for source, (its_settings, n_records) in stores.items():
            try:
                usher.start(its_settings)
                self._history.check_views(api, source, n_records)
            finally:
                usher.stop()

    def _queues_are_empty(self) -> bool:
        for queue in self._environment.api.items(ClusterQueue):
            status = queue.get("status", {})
            flavors = status.get("flavorsReservation", []) + status.get("flavorsUsage", [])
            totals = {each["total"] for flavor in flavors for each in flavor["resources"]}
            if status.get("pendingWorkloads") or status.get("reservingWorkloads") or totals - {"0"}:
                return False
        return True

    def _choose_replica(self) -> int:
        if self._environment.install.process:
            return self._environment.install.ports["webhook"]
        return random.choice([each for each in self._replicas if each.serves]).webhook_port

    def _apply(self, obj: Object) -> None:
        def attempt() -> bool:
            try:
                self._environment.api.apply(obj)
            except ApiError as error:
                if error.status not in (404, 429, 500, 503, 504):
                    raise
                return False
            except (OSError, http.client.HTTPException):
                return False
            return True

        self._until(attempt, f"{obj['kind']} {obj['metadata']['name']} to be accepted")

    def _until(self, probe: Callable[[], bool], what: str) -> None:
        for _ in self._while_jobs_go():
            if probe():
                return
        left = list(self.observer.present.values())
        stuck = [Violation(f"stuck: waited in vain for {what}", [], [])]
        stuck += [
            Violation(f"{job.name} is left", [job.name], self.observer.history(job)) for job in left
        ]
        raise ClusterError("\n".join(map(self._explain, self.observer.violations + stuck)))

    def _while_jobs_go(self) -> Iterator[None]:
        n_gone, deadline = -1, 0.0
        while True:
            self._poll()
            if n_gone != self.users.n_gone:
                n_gone, deadline = self.users.n_gone, self.seconds + 3 * PATIENCE
            if self.seconds > deadline:
                return
            yield
            time.sleep(0.05)

    def _poll(self) -> None:
        self._journal.check()
        self._environment.check()
        self.users.check()
        if not self._options.keep_going:
            self._check_violations()
        self.injector.poll()
        for replica in self._replicas:
            replica.poll()

    def _check_violations(self) -> None:
        if self.observer.violations:
            raise ClusterError("\n".join(map(self._explain, list(self.observer.violations))))

    def _explain(self, violation: Violation) -> str:
        lines = list(violation.history)
        for name in violation.jobs[:1]:
            lines += sorted(line for each in self._replicas for line in each.log_lines(name))[-30:]
        return "\n    ".join([violation.heading, *lines])
