"""Calls each operator when one of its jobs, or anything that a job has made, changes."""

import copy
import http.client
import math
import sys
import threading
import time
from collections.abc import Sequence

from ..api import Api, ApiError, Kind, Object, Watch, object_path
from .objects import controller_of

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.05, 2

# A watch that has had to list again does not report what was deleted meanwhile.
RESYNC_SECONDS = 30

Key = tuple[str, str]  # A name and a namespace.


class Operator:
    """Keeps no state, and reads what it needs from the API server."""

    kind: Kind
    makes: tuple[Kind, ...] = ()
    label: str | None = None  # Names the job on objects that it does not control directly.

    def reconcile(self, api: Api, job: Object) -> float | None:
        """Takes one step, and leaves the status to store in job["status"].  May return the seconds
        after which it must be called again."""
        raise NotImplementedError


class _Worker:
    """The thread of one operator."""

    def __init__(self, api: Api, operator: Operator) -> None:
        self._api, self._operator = api, operator
        self._pauses: dict[Key, float] = {}  # After the last failure of each job.
        self._changed = threading.Condition()  # Guards the next two.
        self._due: dict[Key, float] = {}
        self._closed = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def notice(self, obj: Object) -> None:
        metadata, owner, kind = obj["metadata"], controller_of(obj), self._operator.kind
        if Kind.of(obj) == kind:
            name = metadata["name"]
        elif owner and Kind.of(owner) == kind:
            name = owner["name"]
        else:
            name = metadata.get("labels", {}).get(self._operator.label)
        if name:
            self._schedule((name, metadata["namespace"]), 0)

    def _schedule(self, key: Key, seconds: float) -> None:
        with self._changed:
            self._due[key] = min(self._due.get(key, math.inf), time.monotonic() + seconds)
            self._changed.notify()

    def _next(self) -> Key | None:
        with self._changed:
            while not self._closed:
                key = min(self._due, key=self._due.__getitem__, default=None)
                wait = self._due[key] - time.monotonic() if key else RESYNC_SECONDS
                if key and wait <= 0:
                    del self._due[key]
                    return key
                self._changed.wait(wait)
        return None

    def _run(self) -> None:
        while key := self._next():
            try:
                self._reconcile(key)
                self._pauses.pop(key, None)
            except Exception as error:  # One bad job must not stop the others.
                away = isinstance(error, OSError | http.client.HTTPException)
                raced = isinstance(error, ApiError) and error.status in (404, 409)
                if not away and not raced and key not in self._pauses:
                    print(f"{self._operator.kind.name} {key[0]}: {error!r}", file=sys.stderr)
                pause = 2 * self._pauses.get(key, FIRST_RETRY_SECONDS / 2)
                self._pauses[key] = min(pause, LAST_RETRY_SECONDS)
                self._schedule(key, self._pauses[key])

    def _reconcile(self, key: Key) -> None:
        job = self._api.find(self._operator.kind(*key))
        if not job:
            return
        stored = copy.deepcopy(job.setdefault("status", {}))
        seconds = self._operator.reconcile(self._api, job)
        if job["status"] != stored:
            self._api.call("PUT", object_path(job, "status"), job)
        self._schedule(key, min(seconds or RESYNC_SECONDS, RESYNC_SECONDS))


class Runner:
    """Runs operators until close().  They share one watch of each kind."""

    def __init__(self, api: Api, operators: Sequence[Operator]) -> None:
        self._workers = [_Worker(api, operator) for operator in operators]
        kinds = {kind for each in operators for kind in (each.kind, *each.makes)}
        self._watches = [Watch(api, kind, self._on_event) for kind in kinds]

    def close(self) -> None:
        for watch in self._watches:
            watch.close()
        for worker in self._workers:
            worker.close()

    def _on_event(self, _: str, obj: Object) -> None:
        for worker in self._workers:
            worker.notice(obj)
