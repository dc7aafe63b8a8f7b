"""How long the plugin's lists take while many workloads wait, and whether each is whole.

    /usr/bin/python3 -m tests.bench.lists [COUNT]

Meanwhile a workload keeps entering and leaving the head of the queue, which moves all the others.
"""

import contextlib
import itertools
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

from tests.cluster import cluster
from tests.cluster.api import Object
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import Workload
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for

from . import backlog, counters
from .dashboard import NAMESPACE

BINARY = ROOT / "build/usher"
COMMANDS = ("pending", "jobs", "jobs -o name", "jobs --sort-by=WAITED", "pending -o json")


@contextlib.contextmanager
def moving(plane: ControlPlane, spec: Object) -> Iterator[None]:
    done = threading.Event()

    def move() -> None:
        for n in itertools.count():
            head = plane.api.create(Workload(f"head-{n}", NAMESPACE, spec=spec | {"priority": 1}))
            done.wait(0.1)
            plane.api.delete(head)
            if done.wait(0.1):
                return

    thread = threading.Thread(target=move)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure(plane: ControlPlane, command: str, count: int) -> None:
    flags = ["--kubeconfig", str(plane.kubeconfig), "-n", NAMESPACE]
    began = time.monotonic()
    with subprocess.Popen([BINARY, *command.split(), *flags], stdout=subprocess.PIPE) as process:
        assert process.stdout
        text = process.stdout.read(1)  # It prints nothing until it has read the whole list.
        megabytes = counters.megabytes(process.pid, "VmHWM")
        text += process.stdout.read()
    seconds = time.monotonic() - began
    numbers = re.findall(rb'(?:/|"name": ")waits-(\d+)', text)
    assert sorted(map(int, numbers)) == list(range(count)), f"{command} is not whole"
    print(f"{seconds:7.1f} {megabytes:7.0f}  {command}", flush=True)


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    cluster.interrupt_on_signals()
    with cluster.control_plane(bare=True) as plane, cluster.running(Usher(plane, BINARY)) as usher:
        plane.kubectl("apply", "-f", ROOT / "config/examples/lab/queues.yaml")
        waiting = backlog.store(plane, usher, NAMESPACE, ["team-a-queue"], 4, count)
        first = [str(BINARY), "pending", "-A", "--limit=1", f"--kubeconfig={plane.kubeconfig}"]
        wait_for(
            lambda: f"of {count};" in subprocess.run(first, capture_output=True, text=True).stderr,
            "Usher to read them",
            timeout=300,
        )
        print(f"{count:,} waiting, at a load of {os.getloadavg()[0]:.1f}.\nseconds      MB")
        with moving(plane, waiting["spec"]):
            for command in COMMANDS:
                measure(plane, command, count)


if __name__ == "__main__":
    main()
