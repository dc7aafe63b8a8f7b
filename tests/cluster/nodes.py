"""Simulated nodes: what kubelets would report, with no container behind it.

A bound pod turns ready at once.  It runs as long as the `sleep` in its command says, and then
ends with the status of the command's `exit`, or 0.  With no `sleep`, a job's pod ends after a
second and a server's runs on.  The annotations below change that, also on a pod that exists.
"""

import http.client
import math
import re
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from .api import Api, ApiError, Object, Watch, is_true
from .devices import node_slice
from .kinds import Lease, Node, Pod, ResourceSlice
from .wait import wait_for

READY = "simulator.usher/ready"  # "false" keeps the pod running, but not ready.
WAITING = "simulator.usher/waiting"  # Keeps the containers from starting, for this reason.
EXIT = "simulator.usher/exit"  # Ends the pod now, with this status.
TERMINATION = "simulator.usher/termination"  # How long it takes to go once deleted, as for sleep.

STRATEGIC_PATCH = "application/strategic-merge-patch+json"
HEARTBEAT_SECONDS = 10
NOT_READY = "node.kubernetes.io/not-ready"
USUAL_CAPACITY = {"cpu": "64", "memory": "256Gi", "pods": "110"}

# The API server marks a pod as deleted and then removes it.  If it is killed in between, the
# kubelet deletes the pod again.
UNFINISHED_DELETION_SECONDS = 5
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds(text: str) -> float:
    """Reads a time as sleep does.  What is not one, such as `infinity`, never passes."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)([smhd]?)", text)
    return float(match[1]) * UNITS[match[2]] if match else math.inf


def _script(pod: Object) -> tuple[float, int]:
    """For how many seconds `pod` runs, and its exit status."""
    if (status := pod["metadata"].get("annotations", {}).get(EXIT, "")).isdecimal():
        return 0, int(status)
    if pod["spec"]["restartPolicy"] == "Always":
        return math.inf, 0
    containers = pod["spec"]["containers"]
    words = " ".join(word for c in containers for word in c.get("command", []) + c.get("args", []))
    seconds = max(map(_seconds, re.findall(r"\bsleep +([\w.]+)", words)), default=1)
    return seconds, max(map(int, re.findall(r"\bexit +(\d+)", words)), default=0)


def _pod_status(pod: Object, ready: bool, exit_status: int | None = None) -> Object:
    started = pod["status"].get("startTime", timestamp())
    phase = "Running"
    state: Object = {"running": {"startedAt": started}}
    if exit_status is not None:
        phase, reason = ("Failed", "Error") if exit_status else ("Succeeded", "Completed")
        times = {"startedAt": started, "finishedAt": timestamp()}
        state = {"terminated": {"exitCode": exit_status, "reason": reason} | times}
    conditions = {"Initialized": True, "ContainersReady": ready, "Ready": ready}
    return {
        "phase": phase,
        "startTime": started,
        "conditions": [
            {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}
            for kind, holds in conditions.items()
        ],
        "containerStatuses": [
            {"name": c["name"], "image": c["image"], "ready": ready, "state": state}
            for c in pod["spec"]["containers"]
        ],
    }


def _waiting_status(pod: Object, reason: str) -> Object:
    status: Object = _pod_status(pod, ready=False) | {"phase": "Pending"}
    for container in status["containerStatuses"]:
        container["state"] = {"waiting": {"reason": reason}}
    return status


@dataclass
class _Bound:
    """A pod on a node, as last seen.  Times are on the monotonic clock."""

    pod: Object
    since: float
    deleted_at: float = math.inf
    due: float = 0  # When to look at it next.


class Nodes:
    """Stands in for the kubelet of every node that add() made."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._changed = threading.Condition()  # Guards all that follows.
        self._heartbeats: dict[str, float] = {}  # When each live node's next one is due.
        self._pods: dict[str, _Bound] = {}
        self._generations: dict[str, int] = {}  # Of the pools of devices, by node.
        self._closed = False
        self._watch = Watch(api, Pod, self._on_pod)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._watch.close()
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def add(
        self,
        name: str,
        capacity: dict[str, str] | None = None,
        labels: dict[str, str] | None = None,
        taints: list[Object] | None = None,
    ) -> Object:
        """Returns a new node once pods can be bound to it.  `capacity` may name GPUs too."""
        self.register(name, capacity or {}, labels or {}, taints or [])
        self.set_ready(name, True)

        def untainted() -> Object | None:
            current = self._api.get(Node(name))
            keys = [taint["key"] for taint in current["spec"].get("taints", [])]
            return None if NOT_READY in keys else current

        return wait_for(untainted, f"node {name} to lose its not-ready taint")

    def register(
        self, name: str, capacity: dict[str, str], labels: dict[str, str], taints: list[Object]
    ) -> None:
        """The first step of add(): the node exists, and is not ready until set_ready()."""
        resources = USUAL_CAPACITY | capacity
        node = Node(
            name,
            metadata={"labels": {"kubernetes.io/hostname": name} | labels},
            spec={"taints": taints},
            status={"capacity": resources, "allocatable": resources},
        )
        self._api.create(node)

    def publish(
        self, name: str, devices: list[Object], counters: list[Object] | None = None
    ) -> Object:
        """Has the node's driver publish a new generation of its pool, and returns the slice."""
        self._generations[name] = self._generations.get(name, 0) + 1
        return self._api.apply(node_slice(name, devices, counters, self._generations[name]))

    def set_ready(self, name: str, ready: bool) -> None:
        """Has the node's kubelet report that it is ready, or not.  This revives a lost node."""
        self._report(name, str(ready), "KubeletReady" if ready else "KubeletNotReady")
        with self._changed:
            self._heartbeats[name] = 0
            for bound in self._pods.values():
                bound.due = 0
            self._changed.notify()

    def lose(self, name: str) -> None:
        """Silences the node, so that its pods neither end nor go.

        The node controller would take most of a minute to notice; this says so at once.
        """
        with self._changed:
            self._heartbeats.pop(name, None)
        self._report(name, "Unknown", "NodeStatusUnknown")

    def remove(self, name: str) -> None:
        with self._changed:
            self._heartbeats.pop(name, None)
        if self._generations.pop(name, None):
            self._api.delete(ResourceSlice(name))
        self._api.delete(Node(name))

    def _report(self, name: str, status: str, reason: str) -> None:
        times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
        ready = {"type": "Ready", "status": status, "reason": reason} | times
        self._api.patch(Node(name), {"status": {"conditions": [ready]}}, "status", STRATEGIC_PATCH)

    def _on_pod(self, event: str, pod: Object) -> None:
        uid, now = pod["metadata"]["uid"], time.monotonic()
        with self._changed:
            if event == "DELETED":
                self._pods.pop(uid, None)
            elif "nodeName" in pod["spec"]:
                bound = self._pods.setdefault(uid, _Bound(pod, now))
                bound.pod, bound.due = pod, 0
                if "deletionTimestamp" in pod["metadata"]:
                    bound.deleted_at = min(bound.deleted_at, now)
                self._changed.notify()

    def _run(self) -> None:
        with self._changed:
            while not self._closed:
                try:
                    due = self._serve(time.monotonic())
                except (OSError, http.client.HTTPException, ApiError) as error:
                    print(f"simulated nodes: {error}", file=sys.stderr)
                    due = time.monotonic() + 1
                self._changed.wait(min(due - time.monotonic(), HEARTBEAT_SECONDS))

    def _serve(self, now: float) -> float:
        """Does all that is due, and returns when more will be."""
        for name, due in self._heartbeats.items():
            if due <= now:
                renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
                spec = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": renewed}
                self._api.apply(Lease(name, "kube-node-lease", spec=spec))
                self._heartbeats[name] = now + HEARTBEAT_SECONDS
        live = [b for b in self._pods.values() if b.pod["spec"]["nodeName"] in self._heartbeats]
        for bound in live:
            if bound.due <= now:
                try:
                    bound.due = self._advance(bound, now)
                except ApiError as error:
                    if error.status not in (404, 409):
                        raise
                    bound.due = math.inf  # It has changed or gone, as the watch will tell.
        return min([math.inf, *self._heartbeats.values(), *(bound.due for bound in live)])

    def _advance(self, bound: _Bound, now: float) -> float:
        """Makes the one write that the pod needs now, or returns when it will need one."""
        pod, metadata = bound.pod, bound.pod["metadata"]
        annotations = metadata.get("annotations", {})
        seconds, exit_status = _script(pod)
        ends_at = bound.since + seconds
        killed_at = bound.deleted_at + _seconds(annotations.get(TERMINATION, "0"))
        ready = annotations.get(READY) != "false"

        if pod["status"]["phase"] in ("Succeeded", "Failed"):
            is_free_to_go = "deletionTimestamp" in metadata and not metadata.get("finalizers")
            overdue_at = bound.deleted_at + UNFINISHED_DELETION_SECONDS
            if metadata.get("deletionGracePeriodSeconds") or (is_free_to_go and now >= overdue_at):
                self._api.delete(pod, gracePeriodSeconds=0, preconditions={"uid": metadata["uid"]})
            elif is_free_to_go:
                return overdue_at
        elif now >= min(ends_at, killed_at):
            self._write(pod, _pod_status(pod, False, exit_status if now >= ends_at else 143))
        elif pod["status"]["phase"] == "Pending" and WAITING in annotations:
            if "containerStatuses" in pod["status"]:
                return killed_at
            self._write(pod, _waiting_status(pod, annotations[WAITING]))
        elif pod["status"]["phase"] == "Pending" or is_true(pod, "Ready") != ready:
            self._write(pod, _pod_status(pod, ready))
        else:
            return min(ends_at, killed_at)
        return math.inf

    def _write(self, pod: Object, status: Object) -> None:
        guard = {"resourceVersion": pod["metadata"]["resourceVersion"]}
        self._api.patch(pod, {"metadata": guard, "status": status}, "status", STRATEGIC_PATCH)
