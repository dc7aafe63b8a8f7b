"""What the API server allows: the fewest writes that start a Job, with no manager, no webhook and
no schema for Workloads."""

import contextlib
import statistics
import time
from collections.abc import Callable

from tests.cluster.api import Api, is_true
from tests.cluster.crds import schemaless_crd
from tests.cluster.kinds import Job, Namespace, Workload
from tests.cluster.wait import wait_for

from . import labels
from .load import REQUESTS, SPACE, WIDE, in_parallel, job
from .report import Figures
from .testbed import Plane


def define_workloads(api: Api) -> None:
    definition = api.create(schemaless_crd(Workload))
    wait_for(lambda: is_true(api.get(definition), "Established"), "the CRD")
    time.sleep(6)  # For its first five seconds, the API server delays each creation.


def submit(api: Api, name: str) -> None:
    pods = {"name": "main", "count": 1, "template": api.create(job(name, WIDE))["spec"]["template"]}
    api.create(Workload(name, SPACE, spec={"queueName": WIDE, "podSets": [pods]}))


def start(api: Api, name: str) -> None:
    flavors = dict.fromkeys(REQUESTS, SPACE)
    assignment = {"name": "main", "count": 1, "flavors": flavors, "resourceUsage": REQUESTS}
    since = {"status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    status = {
        "admission": {"clusterQueue": WIDE, "podSetAssignments": [assignment]},
        "conditions": [
            {"type": kind, "reason": kind, "message": kind} | since
            for kind in ("QuotaReserved", "Admitted")
        ],
    }
    api.patch(Workload(name, SPACE), {"status": status}, "status")
    api.patch(Job(name, SPACE), {"spec": {"suspend": False}})


def seconds(api: Api, step: Callable[[Api, str], None], names: list[str]) -> float:
    began = time.monotonic()
    in_parallel(lambda name: step(api, name), names)
    return time.monotonic() - began


def one_start(api: Api, name: str) -> float:
    time.sleep(0.2)
    began = time.monotonic()
    submit(api, name)
    start(api, name)
    return time.monotonic() - began


def measure(jobs: int) -> Figures:
    with contextlib.closing(Plane()) as plane:
        plane.start()
        api = plane.api
        api.create(Namespace(SPACE))
        define_workloads(api)
        names = [f"job-{i}" for i in range(jobs)]
        submitting, starting = seconds(api, submit, names), seconds(api, start, names)
        yield labels.BURST, jobs / (submitting + starting)
        yield labels.DRAIN, jobs / starting
        waits = [one_start(api, f"single-{i}") for i in range(30)]
        yield labels.START, 1000 * statistics.median(waits)
