"""A small Kubernetes client.  Objects are plain dictionaries, and each names its own address."""

import contextlib
import copy
import http.client
import json
import socket
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from .process import LOOPBACK
from .wait import PATIENCE

Object = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"


class Kind(NamedTuple):
    api_version: str
    name: str

    @classmethod
    def of(cls, obj: Object) -> "Kind":
        return cls(obj["apiVersion"], obj["kind"])

    def __call__(self, name: str, namespace: str | None = None, **fields: Any) -> Object:
        """An object of this kind, to create or to stand for one that exists."""
        metadata = {"name": name, **fields.pop("metadata", {})}
        if namespace:
            metadata["namespace"] = namespace
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}

    def path(self, namespace: str | None = None) -> str:
        word = self.name.lower()
        if word.endswith("y"):
            word = word[:-1] + "ie"
        elif word.endswith("s"):
            word += "e"
        root = "api" if self.api_version == "v1" else "apis"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{root}/{self.api_version}{scope}/{word}s"


def collection_path(obj: Object) -> str:
    return Kind.of(obj).path(obj["metadata"].get("namespace"))


def object_path(obj: Object, subresource: str = "") -> str:
    return f"{collection_path(obj)}/{obj['metadata']['name']}/{subresource}".rstrip("/")


def condition(obj: Object | None, kind: str) -> Object:
    """The condition of type `kind`, or an empty one."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == kind), {})


def is_true(obj: Object | None, kind: str) -> bool:
    return bool(condition(obj, kind).get("status") == "True")


class ApiError(Exception):
    def __init__(self, method: str, path: str, status: int, body: str) -> None:
        with contextlib.suppress(ValueError, KeyError):
            body = json.loads(body)["message"]
        super().__init__(f"{method} {path}: {status}: {body}")
        self.status = status


class Api:
    """Any thread may call it; each keeps a connection of its own."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._authorization = {"Authorization": f"Bearer {token}"}
        self._local = threading.local()

    def impersonating(self, user: str) -> "Api":
        """A client that acts as `user`, like `kubectl --as`."""
        other = copy.copy(self)
        other._authorization = self._authorization | {"Impersonate-User": user}
        other._local = threading.local()
        return other

    def connect(self, timeout: float | None = 60) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(LOOPBACK, self._port, context=self._tls, timeout=timeout)

    def send(
        self,
        connection: http.client.HTTPSConnection,
        method: str,
        path: str,
        body: Object | None = None,
        content_type: str = "application/json",
    ) -> http.client.HTTPResponse:
        """Returns a successful reply, unread."""
        payload = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": content_type, **self._authorization}
        connection.request(method, path, payload, headers)
        reply = connection.getresponse()
        if reply.status >= 300:
            raise ApiError(method, path, reply.status, reply.read().decode())
        return reply

    def text(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        content_type: str = "application/json",
    ) -> str:
        if not hasattr(self._local, "connection"):
            self._local.connection = self.connect()
        connection = self._local.connection
        deadline = time.monotonic() + PATIENCE
        while True:
            reused = connection.sock is not None
            try:
                return self.send(connection, method, path, body, content_type).read().decode()
            except ApiError as error:
                # A change to a CRD, such as a new CA, has its cache filled again.
                if "storage is (re)initializing" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                # The server closes idle connections, and we learn of it only now.
                if not reused or isinstance(error, TimeoutError):
                    raise

    def call(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        content_type: str = "application/json",
    ) -> Object:
        reply: Object = json.loads(self.text(method, path, body, content_type))
        return reply

    def create(self, obj: Object, dry_run: bool = False) -> Object:
        return self.call("POST", collection_path(obj) + ("?dryRun=All" if dry_run else ""), obj)

    def apply(self, obj: Object) -> Object:
        path = f"{object_path(obj)}?fieldManager=local-cluster&force=true"
        return self.call("PATCH", path, obj, "application/apply-patch+yaml")

    def get(self, obj: Object) -> Object:
        return self.call("GET", object_path(obj))

    def find(self, obj: Object) -> Object | None:
        """Like get(), for an object that may not exist."""
        return self._unless_missing("GET", obj)

    def patch(
        self, obj: Object, patch: Object, subresource: str = "", content_type: str = MERGE_PATCH
    ) -> Object:
        return self.call("PATCH", object_path(obj, subresource), patch, content_type)

    def delete(self, obj: Object, **options: Any) -> None:
        """Deletes `obj` if it exists, and its dependents as kubectl would."""
        self._unless_missing("DELETE", obj, {"propagationPolicy": "Background", **options})

    def _unless_missing(
        self, method: str, obj: Object, body: Object | None = None
    ) -> Object | None:
        try:
            return self.call(method, object_path(obj), body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def snapshot(
        self, kind: Kind, namespace: str | None = None, **query: str
    ) -> tuple[list[Object], str]:
        """The objects of a kind, and the version to watch them from."""
        reply = self.call("GET", f"{kind.path(namespace)}?{urlencode(query)}")
        typed = {"apiVersion": kind.api_version, "kind": kind.name}
        return [item | typed for item in reply["items"]], reply["metadata"]["resourceVersion"]

    def items(self, kind: Kind, namespace: str | None = None, **query: str) -> list[Object]:
        return self.snapshot(kind, namespace, **query)[0]


class Watch:
    """Calls `on_event(type, object)`, on a thread of its own, for what exists and each change.

    After a gap that the server cannot replay, all that exists is reported as ADDED again.
    """

    def __init__(
        self,
        api: Api,
        kind: Kind,
        on_event: Callable[[str, Object], None],
        namespace: str | None = None,
    ) -> None:
        self._api, self._kind, self._namespace, self._on_event = api, kind, namespace, on_event
        self._connection = api.connect(timeout=None)
        self._closed = False
        self._version = self._relist()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        while self._thread.is_alive():
            with contextlib.suppress(OSError, AttributeError):  # It may be reconnecting.
                socket.socket.shutdown(self._connection.sock, socket.SHUT_RDWR)
            self._thread.join(0.05)

    def _relist(self) -> str:
        items, version = self._api.snapshot(self._kind, self._namespace)
        for item in items:
            self._on_event("ADDED", item)
        return version

    def _run(self) -> None:
        while not self._closed:
            try:
                self._follow()
            except (OSError, ValueError, http.client.HTTPException, ApiError):
                time.sleep(0 if self._closed else 0.1)
            finally:
                self._connection.close()

    def _follow(self) -> None:
        query = f"watch=1&allowWatchBookmarks=true&resourceVersion={self._version}"
        path = f"{self._kind.path(self._namespace)}?{query}"
        for line in self._api.send(self._connection, "GET", path):
            event = json.loads(line)
            if event["type"] == "ERROR":
                self._version = self._relist()
                return
            self._version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._on_event(event["type"], event["object"])
