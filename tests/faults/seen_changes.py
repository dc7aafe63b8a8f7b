"""What a replica can have known when it decided on a write, going by what its proxy passed on.

A replica has *seen* a change once a watch has delivered it and the replica has then run for
REACTION_SECONDS.  A write that fails is repeated without being decided again, so it is judged by
what had been seen at the first attempt.
"""

import re
import time
from collections import Counter, deque
from typing import NamedTuple

from tests.cluster.fault_proxy import Request

REACTION_SECONDS = 2
# A longer gap between ticks means that the run was held up, as it is while the API server restarts.
LONGEST_TICK = 0.2

# For each resource, the revision up to which all its changes have been seen.
Seen = Counter[str]

_VERSION = re.compile(rb'"resourceVersion":"(\d+)"')
_NAME = re.compile(rb'"metadata":\{.*?"name":"([^"]+)"')
_TARGET = re.compile(r"/namespaces/[^/]+/(\w+)(?:/([^/?]+))?")


def _resource(watch: Request) -> str:
    return watch.path.partition("?")[0].rpartition("/")[2]


def _target(request: Request) -> tuple[str, str] | None:
    """The resource and the name that `request` writes to."""
    if not request.is_write or not (path := _TARGET.search(request.path)) or path[1] == "events":
        return None
    created = None if path[2] else _NAME.search(request.body)
    return path[1], created[1].decode() if created else path[2]


class Delivery:
    """Follows one replica's proxy.  A new process lists afresh, so it knows what the last did."""

    def __init__(self) -> None:
        self.seen: Seen = Counter()
        self.unanswered: dict[tuple[str, str], Seen] = {}  # Writes, until one succeeds.
        self.listed: Seen = Counter()  # For each resource, the revision of its last list.
        self._listing: set[str] = set()
        self._delivered: dict[str, int] = {}
        self._recent: deque[tuple[float, Seen]] = deque()
        self._running_time, self._ticked = 0.0, time.monotonic()

    def tick(self, is_running: bool) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        if is_running:
            self._running_time += min(self._ticked - before, LONGEST_TICK)
            self._recent.append((self._running_time, Counter(self._delivered.copy())))
            while self._recent[0][0] < self._running_time - REACTION_SECONDS:
                self.seen = self._recent.popleft()[1]

    def on_request(self, request: Request) -> None:
        if target := _target(request):
            self.unanswered.setdefault(target, self.seen)
        elif request.is_watch and (start := re.search(r"resourceVersion=(\d+)", request.path)):
            if _resource(request) in self._listing:
                self._listing.remove(_resource(request))
                self.listed[_resource(request)] = int(start[1])
            self._advance(request, int(start[1]))
        elif "limit=" in request.path:
            self._listing.add(_resource(request))

    def on_reply(self, request: Request, status: int, piece: bytes) -> None:
        if status >= 300:
            return
        if request.is_watch:
            # An event is delivered with the end of its line.
            if versions := _VERSION.findall(piece.rpartition(b"\n")[0]):
                self._advance(request, int(versions[-1]))
        # An admission can be decided before its Workload is created.
        elif request.method != "POST" and (target := _target(request)):
            self.unanswered.pop(target, None)

    def _advance(self, watch: Request, revision: int) -> None:
        resource = _resource(watch)
        self._delivered[resource] = max(self._delivered.get(resource, 0), revision)


class Attempt(NamedTuple):
    writer: str
    seen: Seen


class SeenChanges:
    """Of all replicas.  Writes to a Workload carry its version, by which they are found here."""

    def __init__(self) -> None:
        self._deliveries: dict[str, Delivery] = {}  # By the process's field manager.
        self._attempts: dict[int, list[Attempt]] = {}

    def on_request(self, writer: str, delivery: Delivery, request: Request) -> None:
        self._deliveries[writer] = delivery
        delivery.on_request(request)
        target, version = _target(request), _VERSION.search(request.body)
        if target and version and target[0] == "workloads":
            attempt = Attempt(writer, delivery.unanswered.get(target, delivery.seen))
            self._attempts.setdefault(int(version[1]), []).append(attempt)

    def take_attempts(self, version: int) -> list[Attempt]:
        """The writes that were sent for the Workload whose version was `version`."""
        return self._attempts.pop(version, [])

    def has_watched(self, writer: str | None, resource: str, revision: int) -> bool:
        """Whether that change was seen by itself, and not as a part of a later list."""
        delivery = self.of(writer)
        return delivery.listed[resource] < revision <= delivery.seen[resource]

    def of(self, writer: str | None) -> Delivery:
        return self._deliveries.get(writer or "") or Delivery()
