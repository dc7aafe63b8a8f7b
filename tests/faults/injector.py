"""The faults.  One on a request counts only once a request has met it."""

import http.client
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.cluster.api import ApiError
from tests.cluster.fault_proxy import LOSE_REPLY, Balancer, Relay, Request, Verdict
from tests.cluster.kinds import ClusterQueue, Cohort
from tests.cluster.usher import NAMESPACE

from . import queue_setup, strays
from .environment import Environment
from .history import History
from .journal import Journal
from .observer import Observer
from .options import Options
from .replicas import Replica
from .seen_changes import SeenChanges

# In two hundred faults.  Those that cost seconds are rare.
SHARES = {
    "reply lost after the write": 40,
    "409": 20,
    "429": 16,
    "500": 20,
    "watch cut": 22,
    "watch stalled": 17,
    "watch of pods stalled": 8,
    "etcd compacted": 8,
    "replica frozen": 8,
    "replica killed": 8,
    "leader killed, its write lands late": 4,
    "leader killed, the standby's watch stalled": 4,
    "control plane restarted": 1,
    "quota edited": 10,
    "node lost": 4,
    "node not ready": 2,
    "job history's ConfigMap disturbed": 5,
    "database killed": 3,
}
ON_LEADER = [name for name in SHARES if name.startswith("leader")]
VERDICTS: dict[str, Verdict] = {
    "reply lost after the write": LOSE_REPLY,
    "409": 409,
    "429": 429,
    "500": 500,
}
ADMITS, STARTS = b'"clusterQueue"', b'/suspend","value":false'
RECORDS, REQUESTS = b'"text.gz"', b'"podTemplateRef"'
PROVISIONING_PATH = re.compile("/(provisioningrequests|podtemplates)")
JOB_PATH = re.compile(r"/(\w*jobs|jobsets|rayclusters|appwrappers)/")
# Words in the paths of the watches to cut or stall.  The last is in all.
WATCHES = (
    "/workloads?",
    "/v1/jobs?",
    "/pods?",
    "/provisioningrequests?",
    "/resource.k8s.io/",
    f"/{NAMESPACE}/configmaps?",
    "",
)
# With more, the node controller would suspect its own network, and evict no pods.
MOST_FAILED_NODES = 3


def fault_sequence(rng: random.Random, options: Options) -> list[str]:
    """At least as many faults as asked for, and each at least once.

    The first half kills no leader by name.
    """
    shares = {name: SHARES[name] for name in options.faults or SHARES}
    if not options.database:
        shares.pop("database killed", None)
    size, total = options.n_faults, sum(shares.values())
    names = [name for name, share in shares.items() for _ in range(-(-share * size // total))]
    others = [name for name in names if name not in ON_LEADER]
    rng.shuffle(others)
    second = others[len(names) // 2 :] + [name for name in names if name in ON_LEADER]
    rng.shuffle(second)
    return others[: len(names) // 2] + second


class RequestFault(NamedTuple):
    fault: str
    matches: Callable[[Request], bool]
    seconds: float = 0  # For which a late write is held.


class FaultInjector:
    def __init__(
        self,
        environment: Environment,
        replicas: list[Replica],
        service: Balancer,
        journal: Journal,
        observer: Observer,
        seen_changes: SeenChanges,
        history: History,
        with_provisioning: bool,
    ) -> None:
        self._history, self._with_provisioning = history, with_provisioning
        self._environment, self._replicas, self._service = environment, replicas, service
        self._journal, self._observer, self._seen_changes = journal, observer, seen_changes
        self._failed_nodes: set[str] = set()
        self.spared: Replica | None = None  # It is not killed, and not frozen past its Lease.
        self.done: Counter[str] = Counter()
        self.request_faults: list[RequestFault] = []
        self._lock = threading.Lock()  # Guards those two.
        self._later: list[tuple[float, Callable[[], object]]] = []
        for replica in replicas:
            replica.proxy.rule = partial(self._judge, replica)

    def poll(self) -> None:
        for deed in [each for each in self._later if each[0] < time.monotonic()]:
            self._later.remove(deed)
            deed[1]()

    @property
    def is_idle(self) -> bool:
        """Whether every fault has been undone."""
        return not self._later

    def _after(self, seconds: float, deed: Callable[[], object]) -> None:
        self._later.append((time.monotonic() + seconds, deed))

    def cause(self, fault: str, rng: random.Random) -> bool:
        """Returns False if there is nothing to do it to just now."""
        if fault in VERDICTS or fault == "leader killed, its write lands late":
            with self._lock:
                self.request_faults.append(self._add_request_fault(fault, rng))
            return True
        if not self._strike(fault, rng):
            return False
        with self._lock:
            self.done[fault] += 1
        return True

    def _add_request_fault(self, fault: str, rng: random.Random) -> RequestFault:
        if fault in ON_LEADER:
            mark = rng.choice(
                [ADMITS, ADMITS, STARTS, RECORDS] + [REQUESTS] * self._with_provisioning
            )
            return RequestFault(fault, lambda request: mark in request.body, rng.uniform(0.5, 3))
        aims: list[Callable[[Request], bool]] = [
            lambda request: ADMITS in request.body,
            lambda request: request.is_write and bool(JOB_PATH.search(request.path)),
            lambda request: request.is_write and "/pods/" in request.path,
            lambda request: request.is_write and "/workloads" in request.path,
            lambda request: request.method == "POST" and "/workloads" in request.path,
            lambda request: request.is_write and "/configmaps" in request.path,
            lambda request: request.method != "GET" or fault in ("429", "500"),
        ]
        if self._with_provisioning:
            aims.append(lambda each: each.is_write and bool(PROVISIONING_PATH.search(each.path)))
        return RequestFault(fault, rng.choice(aims))

    def _judge(self, replica: Replica, request: Request) -> Verdict:
        self._seen_changes.on_request(replica.name, replica.delivery, request)
        with self._lock:
            if not (
                request_fault := next(
                    (each for each in self.request_faults if each.matches(request)), None
                )
            ):
                return None
            self.request_faults.remove(request_fault)
            self.done[request_fault.fault] += 1
        self._observer.note_fault(
            f"{request_fault.fault}: {replica.name} {request.method}", request.path
        )
        if request_fault.fault in ON_LEADER:
            replica.process.kill()
            time.sleep(request_fault.seconds)
        return VERDICTS.get(request_fault.fault)

    def _strike(self, fault: str, rng: random.Random) -> bool:
        if fault == "control plane restarted":
            self._observer.note("FAULT: the control plane is killed")
            self._environment.restart()
            self._observer.note("the control plane is back")
            return True
        if fault == "etcd compacted":
            return self._environment.plane.compact(self._journal.revision)
        if fault == "quota edited":
            return self._edit_quota(rng)
        if fault == "job history's ConfigMap disturbed":
            if deed := strays.disturb(self._environment.api, self._history, rng):
                self._observer.note(f"FAULT: {deed}")
            return bool(deed)
        if fault == "database killed":
            return self._kill_database(rng)
        if fault.startswith("node"):
            return self._fail_node(fault, rng)
        leader, standby = sorted(
            self._replicas, key=lambda each: each.name != self._observer.leader
        )
        victim = leader if rng.random() < 0.7 else standby
        if fault == "replica killed":
            victim = standby if victim is self.spared else victim
        if not victim.serves:
            return False
        if fault == "replica killed":
            self._observer.note(f"FAULT: {victim.name} is killed")
            victim.process.kill()
        elif fault == "replica frozen":
            seconds = rng.uniform(0.1, 1) if victim is self.spared else rng.uniform(0.5, 4.5)
            self._observer.note(f"FAULT: {victim.name} is frozen for {seconds:.1f} s")
            victim.freeze(seconds)
            self._service.cut(victim.webhook_port)
        elif fault in ON_LEADER:
            return standby.serves and self._blind_successor(leader, standby, rng)
        elif fault == "watch of pods stalled":
            return self._stall(leader, "/pods?", rng.uniform(1, 4), rng)
        elif fault == "watch stalled":
            return self._stall(victim, rng.choice(WATCHES), rng.uniform(0.2, 2), rng)
        elif watch := self._watch(victim, rng.choice(WATCHES), rng):
            watch.cut()
        else:
            return False
        return True

    def _kill_database(self, rng: random.Random) -> bool:
        database = self._environment.database
        if not database or not database.process:
            return False
        self._observer.note("FAULT: the database is killed")
        database.kill()
        self._after(rng.uniform(1, 10), database.start)
        return True

    def _blind_successor(self, leader: Replica, standby: Replica, rng: random.Random) -> bool:
        if not self._stall(standby, rng.choice(WATCHES), rng.uniform(2, 4), rng):
            return False
        self._after(1, leader.process.kill)
        return True

    def _watch(self, replica: Replica, word: str, rng: random.Random) -> Relay | None:
        watches = [each for each in replica.proxy.watches(word) if not each.stalled]
        return watches[int(rng.random() * len(watches))] if watches else None

    def _stall(self, replica: Replica, word: str, seconds: float, rng: random.Random) -> bool:
        if not (watch := self._watch(replica, word, rng)) or not (request := watch.current):
            return False
        resource = request.path.partition("?")[0].rpartition("/")[2]
        self._observer.note(f"FAULT: {replica.name} sees no {resource} for {seconds:.1f} s")
        watch.stalled = True
        self._after(seconds, watch.cut if rng.random() < 0.3 else watch.resume)
        return True

    def _edit_quota(self, rng: random.Random) -> bool:
        name = rng.choice([*queue_setup.TEAMS, "site"])
        if not self._set_quota(name, rng.choice([-3, -2, -1, 2])):
            return False
        self._after(rng.uniform(2, 6), partial(self._restore_quota, name))
        return True

    def _restore_quota(self, name: str) -> None:
        if not self._set_quota(name, 0):
            self._after(0.2, partial(self._restore_quota, name))

    def _set_quota(self, name: str, change: int) -> bool:
        """False if the webhook did not answer."""
        member = (ClusterQueue if name in queue_setup.TEAMS else Cohort)(name)
        try:
            self._environment.api.patch(member, {"spec": queue_setup.quotas(name, change)})
        except ApiError as error:
            if error.status < 429:
                raise
            return False
        except (OSError, http.client.HTTPException):
            return False
        return True

    def _fail_node(self, fault: str, rng: random.Random) -> bool:
        """The kubelet of a node that is only not ready still ends its pods."""
        name = rng.choice(list(queue_setup.NODES))
        if name in self._failed_nodes or len(self._failed_nodes) >= MOST_FAILED_NODES:
            return False
        self._failed_nodes.add(name)
        if fault == "node lost":
            self._environment.nodes.lose(name)
        else:
            self._environment.nodes.set_ready(name, False)
        self._after(rng.uniform(3, 9), partial(self._revive, name))
        return True

    def _revive(self, name: str) -> None:
        self._environment.nodes.set_ready(name, True)
        self._failed_nodes.remove(name)
