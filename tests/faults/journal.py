"""Every change to the cluster, in order, from etcd itself.

One watch covers all kinds, so each change is seen in the very state that it was made in.  It
depends on neither the API server nor its caches, and so goes on while those are down.
"""

import base64
import json
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tests.cluster.api import Object
from tests.cluster.restartable import RestartablePlane

PREFIX = b"/registry/"


class Change(NamedTuple):
    revision: int
    resource: str  # Like "jobs", with no group.
    name: str  # Like "namespace/name".
    obj: Object | None  # None if it was deleted.


def _changes(line: bytes) -> Iterator[Change]:
    result = json.loads(line)["result"]
    if result.get("canceled"):
        raise RuntimeError(f"etcd ended the watch: {result}")
    for event in result.get("events", []):
        pair = event["kv"]
        resource, _, name = base64.b64decode(pair["key"])[len(PREFIX) :].decode().partition("/")
        if "." in resource:
            resource, _, name = name.partition("/")
        resource = "nodes" if resource == "minions" else resource
        value = base64.b64decode(pair.get("value", ""))
        obj = json.loads(value) if value.startswith(b"{") else None
        yield Change(int(pair["mod_revision"]), resource, name, obj)


class Journal:
    """Calls `on_change`, on a thread of its own, for all since the cluster began."""

    def __init__(self, plane: RestartablePlane, on_change: Callable[[Change], None]) -> None:
        self.revision = 0  # Of the last change that was passed on.
        self._error: Exception | None = None
        everything = {
            "key": base64.b64encode(PREFIX).decode(),
            "range_end": base64.b64encode(PREFIX[:-1] + b"0").decode(),
            "start_revision": 1,
        }
        self._etcd = plane.ask_etcd("/v3/watch", {"create_request": everything})
        threading.Thread(target=self._follow, args=(on_change,), daemon=True).start()

    def check(self) -> None:
        """Fails if changes no longer get through."""
        if self._error:
            raise self._error

    def _follow(self, on_change: Callable[[Change], None]) -> None:
        try:
            for line in self._etcd.getresponse():
                for change in _changes(line):
                    on_change(change)
                    self.revision = change.revision
            raise RuntimeError("etcd ended the watch")
        except Exception as error:
            self._error = error
