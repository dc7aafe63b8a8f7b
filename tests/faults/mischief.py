"""The faults.  One on a request counts only once a request has met it."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.cluster.fault_proxy import LOSE_REPLY, Balancer, Relay, Request, Verdict
from tests.cluster.fragile import FragilePlane

from .journal import Journal
from .observer import Observer
from .replicas import Replica

# In a hundred faults.  Those that cost seconds are rare.
SHARES = {
    "reply lost after the write": 24,
    "409": 11,
    "429": 9,
    "500": 11,
    "watch cut": 15,
    "watch stalled": 11,
    "etcd compacted": 5,
    "replica frozen": 4,
    "replica killed": 5,
    "leader killed, its write lands late": 2,
    "leader killed, the standby's watch stalled": 2,
    "API server restarted": 1,
}
ON_LEADER = [name for name in SHARES if name.startswith("leader")]
VERDICTS: dict[str, Verdict] = {
    "reply lost after the write": LOSE_REPLY,
    "409": 409,
    "429": 429,
    "500": 500,
}
ADMITS, STARTS = b'"clusterQueue"', b'"/spec/suspend","value":false'


def deck(dice: random.Random, size: int) -> list[str]:
    """At least `size` faults, and each at least once.  The first half kills no leader by name."""
    names = [name for name, share in SHARES.items() for _ in range(-(-share * size // 100))]
    others = [name for name in names if name not in ON_LEADER]
    dice.shuffle(others)
    second = others[len(names) // 2 :] + [name for name in names if name in ON_LEADER]
    dice.shuffle(second)
    return others[: len(names) // 2] + second


class Trap(NamedTuple):
    fault: str
    matches: Callable[[Request], bool]
    seconds: float = 0  # For which a late write is held.


class Mischief:
    def __init__(
        self,
        plane: FragilePlane,
        replicas: list[Replica],
        service: Balancer,
        journal: Journal,
        observer: Observer,
    ) -> None:
        self._plane, self._replicas, self._service = plane, replicas, service
        self._journal, self._observer = journal, observer
        self.spared: Replica | None = None  # It is not killed, and not frozen past its Lease.
        self.done: Counter[str] = Counter()
        self.traps: list[Trap] = []
        self._lock = threading.Lock()  # Guards those two.
        self._later: list[tuple[float, Callable[[], object]]] = []
        for replica in replicas:
            replica.proxy.rule = partial(self._judge, replica)

    def tend(self) -> None:
        for deed in [each for each in self._later if each[0] < time.monotonic()]:
            self._later.remove(deed)
            deed[1]()

    def cause(self, fault: str, dice: random.Random) -> bool:
        """Returns False if there is nothing to do it to just now."""
        if fault in VERDICTS or fault == "leader killed, its write lands late":
            with self._lock:
                self.traps.append(self._trap(fault, dice))
            return True
        if not self._strike(fault, dice):
            return False
        with self._lock:
            self.done[fault] += 1
        return True

    def _trap(self, fault: str, dice: random.Random) -> Trap:
        if fault in ON_LEADER:
            mark = dice.choice([ADMITS, ADMITS, STARTS])
            return Trap(fault, lambda request: mark in request.body, dice.uniform(0.5, 3))
        aims: list[Callable[[Request], bool]] = [
            lambda request: ADMITS in request.body,
            lambda request: request.is_write and "/jobs/" in request.path,
            lambda request: request.is_write and "/workloads" in request.path,
            lambda request: request.method == "POST" and "/workloads" in request.path,
            lambda request: request.method != "GET" or fault in ("429", "500"),
        ]
        return Trap(fault, dice.choice(aims))

    def _judge(self, replica: Replica, request: Request) -> Verdict:
        with self._lock:
            if not (trap := next((each for each in self.traps if each.matches(request)), None)):
                return None
            self.traps.remove(trap)
            self.done[trap.fault] += 1
        if trap.fault in ON_LEADER:
            replica.process.kill()
            time.sleep(trap.seconds)
        return VERDICTS.get(trap.fault)

    def _strike(self, fault: str, dice: random.Random) -> bool:
        if fault == "API server restarted":
            self._plane.restart_apiserver({})
            return True
        if fault == "etcd compacted":
            return self._plane.compact(self._journal.revision)
        leader, standby = sorted(
            self._replicas, key=lambda each: each.name != self._observer.leader
        )
        victim = leader if dice.random() < 0.7 else standby
        if fault == "replica killed":
            victim = standby if victim is self.spared else victim
        if not victim.serves:
            return False
        if fault == "replica killed":
            victim.process.kill()
        elif fault == "replica frozen":
            victim.freeze(dice.uniform(0.1, 1) if victim is self.spared else dice.uniform(0.5, 4.5))
            self._service.cut(victim.webhook_port)
        elif fault in ON_LEADER:
            return standby.serves and self._blind_successor(leader, standby, dice)
        elif not (watch := self._watch(victim, dice)):
            return False
        elif fault == "watch cut":
            watch.cut()
        else:
            self._stall(watch, dice.uniform(0.2, 2), dice)
        return True

    def _blind_successor(self, leader: Replica, standby: Replica, dice: random.Random) -> bool:
        if not (watch := self._watch(standby, dice)):
            return False
        self._stall(watch, dice.uniform(2, 4), dice)
        self._later.append((time.monotonic() + 1, leader.process.kill))
        return True

    def _watch(self, replica: Replica, dice: random.Random) -> Relay | None:
        watches = replica.proxy.watches(dice.choice(["/workloads?", "/v1/jobs?"] * 2 + [""]))
        return watches[int(dice.random() * len(watches))] if watches else None

    def _stall(self, watch: Relay, seconds: float, dice: random.Random) -> None:
        watch.stalled = True
        end = watch.cut if dice.random() < 0.3 else watch.resume
        self._later.append((time.monotonic() + seconds, end))
