"""How long `explain -f` and `diff -f` take while many workloads wait, and what they cost others.

    /usr/bin/python3 -m tests.bench.ask_first [COUNT]

The workloads wait in 20 full queues of one cohort.  A time is that of the whole command.
"""

import json
import statistics
import subprocess
import sys
import threading
import time

from tests.cluster import cluster
from tests.cluster.api import Object
from tests.cluster.kinds import ClusterQueue
from tests.cluster.usher import ROOT, Usher

from . import backlog
from .load import FULL, SPACE, WIDE, job, quota
from .testbed import Testbed, testbed

BINARY = ROOT / "build/usher"
TRIES = 5


def queues(cpus: int, **spec: str) -> Object:
    items = [ClusterQueue(name, spec=quota(cpus) | spec) for name in FULL]
    return {"apiVersion": "v1", "kind": "List", "items": items}


QUESTIONS = {
    "explain -f, a job that fits": ("explain", job("new", WIDE)),
    "explain -f, a job that joins the backlog": ("explain", job("new", FULL[0])),
    "diff -f, 100 times the quota": ("diff", queues(100)),
    "diff -f, no quota": ("diff", queues(0)),
    "diff -f, HoldAndDrain": ("diff", queues(1, stopPolicy="HoldAndDrain")),
}


def ask(bench: Testbed, command: str, document: Object) -> float:
    """Returns the seconds that the command took."""
    began = time.monotonic()
    subprocess.run(
        [BINARY, command, "-f", "-", "--kubeconfig", bench.plane.kubeconfig],
        input=json.dumps(document),
        text=True,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.monotonic() - began


def start_ms_while_asking(bench: Testbed, command: str, document: Object) -> float:
    done = threading.Event()

    def keep_asking() -> None:
        while not done.is_set():
            ask(bench, command, document)

    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        return bench.load.start_ms()
    finally:
        done.set()
        asker.join()


def start_ms_beside_a_busy_core(bench: Testbed) -> float:
    """What any use of one core costs the control plane, which shares the machine."""
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) as loop:
        try:
            return bench.load.start_ms()
        finally:
            loop.kill()


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    cluster.interrupt_on_signals()
    with testbed(lambda plane: Usher(plane, BINARY), cache_checks=False) as bench:
        backlog.store(bench.plane, bench.manager, SPACE, FULL, 1, count)
        print(f"{count:,} waiting.  Seconds, as median and worst of {TRIES}; then the median from")
        print("creating another Job to seeing it unsuspended, while the question is repeated.")
        print(f"{'':11} {bench.load.start_ms():4.0f} ms  no question", flush=True)
        print(f"{'':11} {start_ms_beside_a_busy_core(bench):4.0f} ms  none, but a core is busy")
        for label, question in QUESTIONS.items():
            times = [ask(bench, *question) for _ in range(TRIES)]
            cells = f"{statistics.median(times):5.2f} {max(times):5.2f}"
            print(f"{cells} {start_ms_while_asking(bench, *question):4.0f} ms  {label}", flush=True)


if __name__ == "__main__":
    main()
