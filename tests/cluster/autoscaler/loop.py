"""The autoscaler's loop: what it does with requests, pending pods and empty nodes."""

import http.client
import sys
import threading
import time
from collections.abc import Sequence
from datetime import datetime

from ..api import Api, ApiError, Object, condition, is_true
from ..kinds import Node, Pod, PodTemplate, ProvisioningRequest, ResourceClaimTemplate
from ..nodes import NOT_READY, Nodes, timestamp
from ..operators.objects import dig, update
from ..quantities import amounts
from .cloud import Cloud, NodeGroup
from .snapshot import DEVICES, Demand, Host, fit, left_over, pack
from .times import Times

CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io"
ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
CONSUME = "autoscaling.x-k8s.io/consume-provisioning-request"
LEAVING = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}

MESSAGES = {
    "Accepted": "The autoscaler has accepted the request",
    "CapacityIsFound": "The cluster has the capacity",
    "CapacityIsProvisioned": "The nodes have been ordered",
    "CapacityIsNotFound": "The capacity was not found",
    "CapacityReservationTimeExpired": "The booking has expired",
    "Expired": "The request has expired",
}


class MissingObject(Exception):
    """Pods cannot be built, for want of what their request or spec names."""


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _written_at(request: Object, kind: str) -> float:
    """When a condition was last written, whatever its status.  Infinity if never."""
    found = condition(request, kind)
    return _seconds(found["lastTransitionTime"]) if found else float("inf")


def _is_open(request: Object) -> bool:
    return not is_true(request, "Provisioned") and not is_true(request, "Failed")


def _is_booked(request: Object) -> bool:
    has_ended = is_true(request, "Failed") or is_true(request, "BookingExpired")
    return is_true(request, "Provisioned") and not has_ended


def _causes_scale_up(pod: Object) -> bool:
    is_unschedulable = condition(pod, "PodScheduled").get("reason") == "Unschedulable"
    return is_unschedulable and not dig(pod, "metadata", "annotations", CONSUME)


class Autoscaler:
    """With a `namespace` it serves only the requests and pending pods there.

    It loops by itself once started.  close() removes its nodes.
    """

    def __init__(
        self,
        api: Api,
        nodes: Nodes,
        groups: Sequence[NodeGroup],
        times: Times,
        namespace: str | None = None,
    ) -> None:
        self._api, self._namespace, self.times = api, namespace, times
        self._lock = threading.Lock()  # Held through a loop.
        self._cloud = Cloud(nodes, groups)
        self._retries: dict[str, int] = {}  # By the request's UID.
        self._empty_since: dict[str, float] = {}  # By node.
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def close(self) -> None:
        self.stop()
        for name in self.machines():
            self._cloud.remove(name)

    def machines(self) -> list[str]:
        """The names of the nodes that it has, or has ordered."""
        with self._lock:
            return list(self._cloud.machines)

    def loop(self, ahead: float = 0) -> None:
        """Runs one loop as if `ahead` seconds had passed.  What it writes has the real time."""
        with self._lock:
            now = time.time() + ahead
            self._cloud.deliver(self.times, now)
            requests = [
                each
                for each in self._api.items(ProvisioningRequest, self._namespace)
                if each["spec"]["provisioningClassName"] in (CHECK_CAPACITY, ATOMIC)
                and self._age(each, now)
            ]
            live = "status.phase!=Succeeded,status.phase!=Failed"
            pods = self._api.items(Pod, fieldSelector=live)
            hosts = self._snapshot(pods)
            for request in filter(_is_booked, requests):
                fit(hosts, self._imagine(request, "FailedToBookCapacity"))
            # A loop that has ordered nodes does no more, since its snapshot lacks them.
            if not self._serve_one(requests, hosts, now) and not self._scale_up(pods, hosts):
                self._scale_down(hosts, now)

    def _run(self) -> None:
        while not self._closed.wait(self.times.loop):
            try:
                self.loop()
            except (OSError, http.client.HTTPException):
                pass  # The API server is away.
            except ApiError as error:
                if error.status not in (404, 409, 503):
                    print(f"autoscaler: {error}", file=sys.stderr)

    # Requests.

    def _set(self, request: Object, kind: str, holds: bool, reason: str, message: str = "") -> None:
        """Renews lastTransitionTime even if the status stays."""
        found = condition(request, kind)
        if not found:
            request.setdefault("status", {}).setdefault("conditions", []).append(found)
        found |= {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}
        found |= {"reason": reason, "message": message or MESSAGES[reason]}
        found["observedGeneration"] = request["metadata"]["generation"]
        update(self._api, request, "status")

    def _age(self, request: Object, now: float) -> bool:
        """Does what time alone does to a request.  Returns whether it still exists."""
        last = min(_written_at(request, "Provisioned"), _written_at(request, "Failed"))
        created = _seconds(request["metadata"]["creationTimestamp"])
        if _is_booked(request) and now > _written_at(request, "Provisioned") + self.times.booking:
            self._set(request, "BookingExpired", True, "CapacityReservationTimeExpired")
        elif _is_open(request) and now > created + self.times.expiry:
            self._set(request, "Failed", True, "Expired")
        if now > last + self.times.retention:
            self._api.delete(request, preconditions={"uid": request["metadata"]["uid"]})
            return False
        return True

    def _imagine(self, request: Object, failure: str) -> list[Demand]:
        """The request's pods.  If they cannot be built it has none, and fails for that reason."""
        namespace, pods = request["metadata"]["namespace"], []
        try:
            for pod_set in request["spec"]["podSets"]:
                template = self._read(PodTemplate(pod_set["podTemplateRef"]["name"], namespace))
                pods += [self._demand(template["template"]["spec"], namespace)] * pod_set["count"]
        except MissingObject as error:
            self._set(request, "Failed", True, failure, str(error))
            return []
        return pods

    def _is_due(self, request: Object, now: float) -> bool:
        if not _is_open(request):
            return False
        if not condition(request, "Provisioned"):
            return True
        uid = request["metadata"]["uid"]
        retries = self._retries.get(uid, 0)
        pause = min(self.times.first_retry * 2 ** min(retries, 32), self.times.last_retry)
        if now <= _written_at(request, "Provisioned") + pause:
            return False
        self._retries[uid] = retries + 1
        return True

    def _serve_one(self, requests: list[Object], hosts: list[Host], now: float) -> bool:
        for request in requests:
            if self._is_due(request, now) and (
                pods := self._imagine(request, "FailedToCreatePods")
            ):
                self._set(request, "Accepted", True, "Accepted")
                self._answer(request, left_over(hosts, pods))
                return True
        return False

    def _answer(self, request: Object, left: list[Demand]) -> None:
        """`left` are the request's pods for which the cluster has no room."""
        is_atomic = request["spec"]["provisioningClassName"] == ATOMIC
        if not left:
            self._set(request, "Provisioned", True, "CapacityIsFound")
        elif is_atomic and self._order_all(left):
            self._set(request, "Provisioned", True, "CapacityIsProvisioned")
        elif not is_atomic and dig(request, "spec", "parameters", "noRetry") == "true":
            self._set(request, "Failed", True, "CapacityIsNotFound")
        else:
            self._set(request, "Provisioned", False, "CapacityIsNotFound")

    # Nodes.

    def _order_all(self, pods: list[Demand]) -> bool:
        """Orders nodes for all the pods from one group, or orders none."""
        for group in self._cloud.groups:
            count, left = pack(group.model(), pods)
            if not left and count <= self._cloud.available(group):
                self._cloud.order(group, count, time.time())
                return True
        return False

    def _scale_up(self, pods: list[Object], hosts: list[Host]) -> bool:
        """Orders nodes for as many of the pending pods as one group can serve."""
        own = [each for each in pods if self._namespace in (None, each["metadata"]["namespace"])]
        left = fit(hosts, map(self._demand_of_pod, filter(_causes_scale_up, own)))
        for group in self._cloud.groups:
            if count := min(pack(group.model(), left)[0], self._cloud.available(group)):
                self._cloud.order(group, count, time.time())
                return True
        return False

    def _scale_down(self, hosts: list[Host], now: float) -> None:
        """Taints an unneeded node in one loop, and removes it in a later one."""
        ready = {name for name, machine in self._cloud.machines.items() if machine.is_ready}
        empty = [host.name for host in hosts if host.name in ready and not host.used]
        self._empty_since = {name: self._empty_since.get(name, time.time()) for name in empty}
        for name, since in self._empty_since.items():
            machine = self._cloud.machines[name]
            is_spare = self._cloud.size(machine.group) > machine.group.minimum
            if machine.is_leaving:
                self._cloud.remove(name)
            elif is_spare and now > since + self.times.unneeded:
                self._api.patch(Node(name), {"spec": {"taints": [*machine.group.taints, LEAVING]}})
                machine.is_leaving = True

    def _snapshot(self, pods: list[Object]) -> list[Host]:
        """The nodes that are ready or on their way, with the pods that are bound to them."""
        nodes = {node["metadata"]["name"]: node for node in self._api.items(Node)}
        hosts = {}
        for name, machine in list(self._cloud.machines.items()):
            if machine.is_registered and name not in nodes:
                self._cloud.remove(name)
            elif not machine.is_ready:
                hosts[name] = machine.group.model(name)
        for name, node in nodes.items():
            if is_true(node, "Ready") and not node["spec"].get("unschedulable"):
                own = self._cloud.machines.get(name)
                devices = {DEVICES: len(own.group.devices) if own else 0}
                allocatable = amounts(node["status"].get("allocatable", {}) | devices)
                # The node controller takes a moment to remove that taint from a ready node.
                taints = [t for t in node["spec"].get("taints", []) if t["key"] != NOT_READY]
                hosts[name] = Host(name, node["metadata"].get("labels", {}), taints, allocatable)
        for pod in pods:
            if host := hosts.get(pod["spec"].get("nodeName")):
                host.take(self._demand_of_pod(pod))
        return list(hosts.values())

    # Pods.

    def _read(self, stub: Object) -> Object:
        if found := self._api.find(stub):
            return found
        raise MissingObject(f"{stub['kind']} {stub['metadata']['name']} does not exist")

    def _demand(self, spec: Object, namespace: str) -> Demand:
        n_devices = 0
        for entry in spec.get("resourceClaims", []):
            if name := entry.get("resourceClaimTemplateName"):
                template = self._read(ResourceClaimTemplate(name, namespace))
                for request in dig(template, "spec", "spec", "devices", "requests") or []:
                    first = request.get("exactly") or request["firstAvailable"][0]
                    n_devices += first.get("count", 1)
        return Demand(spec, n_devices)

    def _demand_of_pod(self, pod: Object) -> Demand:
        try:
            return self._demand(pod["spec"], pod["metadata"]["namespace"])
        except MissingObject:
            return Demand(pod["spec"], 0)
