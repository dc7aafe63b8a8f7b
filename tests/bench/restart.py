"""Times a restart with a backlog, and the webhook meanwhile."""

import http.client
import json
import re
import ssl
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from tests.cluster.kinds import Job, Workload
from tests.cluster.process import LOOPBACK, answers

from . import counters
from .load import SPACE, WIDE, job
from .report import Figures, Row
from .testbed import NO_REQUEST_LIMIT, Plane, Testbed

PAUSE = 0.02
AFTERMATH_SECONDS = 8
PAGE_SIZE = 1000
CONTINUE = re.compile(rb'"continue":"([^"]+)"')


def review() -> bytes:
    """What the API server sends to the mutating webhook for a new Job."""
    request = {
        "uid": "bench",
        "kind": {"group": "batch", "version": "v1", "kind": "Job"},
        "resource": {"group": "batch", "version": "v1", "resource": "jobs"},
        "namespace": SPACE,
        "operation": "CREATE",
        "object": job("probe", WIDE),
    }
    envelope = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return json.dumps(envelope | {"request": request}).encode()


def time_webhook(port: int, done: Event) -> list[float]:
    """From its first answer until `done`.  Before that it has no certificate to serve."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(LOOPBACK, port, context=tls)
    body, headers = review(), {"Content-Type": "application/json"}
    waits: list[float] = []
    while len(waits) < 2 or not done.is_set():
        began = time.monotonic()
        try:
            connection.request("POST", "/mutate-batch-v1-job", body, headers)
            assert json.load(connection.getresponse())["response"]["allowed"]
            waits.append(time.monotonic() - began)
        except OSError:
            if waits or done.is_set():
                raise
            connection.close()
        time.sleep(PAUSE)
    return waits


def time_readiness(port: int) -> float:
    began = time.monotonic()
    while not answers(port, "/readyz"):
        time.sleep(PAUSE)
    return time.monotonic() - began


def largest_children(pid: int) -> float:
    """Over the next seconds, in which the first decisions are made and the first forecast."""
    largest, until = 0.0, time.monotonic() + AFTERMATH_SECONDS
    while time.monotonic() < until:
        largest = max(largest, counters.children_megabytes(pid))
        time.sleep(PAUSE)
    return largest


def time_listing(plane: Plane, waiting: int) -> float:
    """In pages, as Usher lists, and without the indentation that curl gets by default."""
    began = time.monotonic()
    for kind in (Workload, Job):
        first = path = f"{kind.path()}?limit={PAGE_SIZE}&pretty=false"
        pages = 1
        while more := CONTINUE.search(plane.curl(path)):
            path = f"{first}&continue={more[1].decode()}"
            pages += 1
        assert pages * PAGE_SIZE >= waiting, "the listing stopped short"
    return time.monotonic() - began


def measure(testbed: Testbed) -> Figures:
    manager, waiting = testbed.manager, f"{testbed.load.waiting:,} waiting"
    # With the manager up, or the API server may be busy retrying conversions.
    listing = time_listing(testbed.plane, testbed.load.waiting)
    yield Row(f"Listing Jobs and Workloads with curl, {waiting}", "s"), listing

    manager.stop()
    done = Event()
    with ThreadPoolExecutor() as pool:
        readiness = pool.submit(time_readiness, manager.ports["health"])
        webhook = pool.submit(time_webhook, manager.ports["webhook"], done)
        try:
            manager.start(NO_REQUEST_LIMIT)
            children = largest_children(testbed.pid)
        finally:
            done.set()
    yield Row(f"Restart to ready, {waiting}", "s"), readiness.result()
    slow = statistics.quantiles(webhook.result(), n=100, method="inclusive")[-1]
    yield Row(f"The webhook meanwhile, 99th percentile, {waiting}", "ms"), 1000 * slow
    yield Row(f"The webhook meanwhile, slowest, {waiting}", "ms"), 1000 * max(webhook.result())
    yield Row(f"Peak memory since then, {waiting}", "MB"), counters.megabytes(testbed.pid, "VmHWM")
    yield Row(f"Memory of children, at most, {waiting}", "MB"), children
