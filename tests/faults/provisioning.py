"""What a Workload's ProvisioningRequests allow, going by the changes in etcd alone."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.cluster.api import Object, is_true

from .cloud_setup import CHECK, TIME_LIMIT

REQUESTS, TEMPLATES = "provisioningrequests", "podtemplates"


def workload_of(name: str) -> str:
    """The name of the Workload that a request or a PodTemplate was made for."""
    return name.removeprefix("ppt-").partition(f"-{CHECK}-")[0]


def _is_ready(workload: Object | None) -> bool:
    checks = (workload or {}).get("status", {}).get("admissionChecks", [])
    return any(each["state"] == "Ready" for each in checks)


@dataclass
class Request:
    obj: Object  # Its last version.
    is_late: bool  # A deposed leader made it.

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def owner(self) -> str:
        return str(self.obj["metadata"]["ownerReferences"][0]["uid"])

    @property
    def has_failed(self) -> bool:
        return is_true(self.obj, "Failed") or is_true(self.obj, "BookingExpired")


@dataclass
class Requests:
    """Of one Workload.  Each method yields what is wrong with a change."""

    stored: dict[str, Request] = field(default_factory=dict)  # By name.
    of_reservation: list[Request] = field(default_factory=list)  # Made since quota was reserved.
    reserved_at: float = math.inf

    def on_request(self, name: str, obj: Object | None, is_late: bool) -> Iterator[str]:
        if not obj:
            del self.stored[name]
        elif name in self.stored:
            self.stored[name].obj = obj
        else:
            new = Request(obj, is_late)
            for other in (*self.stored.values(), *self.of_reservation):
                if other.owner == new.owner and not (is_late or other.is_late):
                    yield f"got the request {name} as well as {other.name}"
            self.stored[name] = new
            self.of_reservation.append(new)

    def on_reservation(self, reserved_at: float) -> None:
        self.of_reservation, self.reserved_at = [], reserved_at

    def on_workload(self, old: Object | None, new: Object | None) -> Iterator[str]:
        is_provisioned = any(is_true(each.obj, "Provisioned") for each in self.of_reservation)
        if _is_ready(new) and not _is_ready(old) and not is_provisioned:
            yield "had its check set to Ready, with no provisioned request for this reservation"
        if is_true(new, "Admitted") and not is_true(old, "Admitted") and not _is_ready(new):
            yield "was admitted before its check was Ready"

    @property
    def attempt_has_failed(self) -> bool:
        """The time limit counts from the reservation, as it does if no request can be made."""
        is_overdue = time.time() >= self.reserved_at + TIME_LIMIT
        return is_overdue or any(each.has_failed for each in self.of_reservation)
