"""What the kernel and the API server have counted."""

import contextlib
import os
import re
import time
from collections import Counter
from pathlib import Path

from tests.cluster.api import Api

REQUESTS = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)
WRITE_VERBS = {"POST", "PUT", "PATCH", "APPLY", "DELETE"}
QUIET_SECONDS = 3


def own_cpu_seconds(pid: int) -> float:
    """Of all its threads.  The clock's id is made as clock_getcpuclockid() does."""
    return time.clock_gettime(~pid << 3 | 2)


def cpu_seconds(pid: int) -> float:
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return own_cpu_seconds(pid) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def children_megabytes(pid: int) -> float:
    """What its children hold now and do not share with it."""
    kilobytes = 0
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(OSError, IndexError):  # It has just ended.
            summary = Path(f"/proc/{child}/smaps_rollup").read_text()
            kilobytes += int(summary.partition("Private_Dirty:")[2].split()[0])
    return kilobytes / 1024


def writes(api: Api) -> Counter[tuple[str, str]]:
    """Requests that write, by resource and status code.  Leases are left out."""
    counts: Counter[tuple[str, str]] = Counter()
    for text, value in REQUESTS.findall(api.text("GET", "/metrics")):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        if labels["verb"] in WRITE_VERBS and labels["resource"] not in ("", "leases", "endpoints"):
            resource = f"{labels['resource']}/{labels['subresource']}".rstrip("/")
            counts[resource, labels["code"]] += int(float(value))
    return counts


def writes_once_quiet(api: Api) -> Counter[tuple[str, str]]:
    before = writes(api)
    while True:
        time.sleep(QUIET_SECONDS)
        if (now := writes(api)) == before:
            return now
        before = now
