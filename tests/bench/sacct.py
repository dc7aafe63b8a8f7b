"""Measures how usher simulate reads a made-up year of a large Slurm site.

python3 -m tests.bench.sacct [JOBS]
"""

import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.cluster.kinds import ClusterQueue, LocalQueue, ResourceFlavor
from tests.cluster.usher import ROOT

YEAR = 365 * 86400
HEADER = "JobID|JobName|User|Account|Submit|Start|End|Elapsed|Timelimit|State|AllocTRES\n"


def stamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1767225600 + seconds))


def rows(n_jobs: int) -> Iterator[str]:
    """Each job has two steps."""
    draw = random.Random(1).randrange
    for job in range(1, n_jobs + 1):
        start, took, user, cpus = job * YEAR // n_jobs, draw(1, 3600), draw(1000), 1 << draw(7)
        times = f"{stamp(start)}|{stamp(start)}|{stamp(start + took)}"
        times += f"|00:{took // 60:02}:{took % 60:02}"
        size = f"cpu={cpus},mem={draw(1, 500)}G,node=1"
        yield f"{job}|run-{job}|u{user}|a{user % 50}|{times}|01:00:00|COMPLETED|{size}\n"
        for step in ("batch", "extern"):
            yield f"{job}.{step}|{step}||a{user % 50}|{times}||COMPLETED|{size}\n"


def write_queues(path: Path) -> None:
    quota = [{"name": "cpu", "nominalQuota": 100_000}, {"name": "memory", "nominalQuota": "1Pi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "f", "resources": quota}]}
    objects = [
        ResourceFlavor("f"),
        ClusterQueue("site", spec={"namespaceSelector": {}, "resourceGroups": [group]}),
        LocalQueue("main", "site", spec={"clusterQueue": "site"}),
    ]
    path.write_text(yaml.safe_dump_all(objects))


def measure(directory: Path, n_jobs: int) -> None:
    trace = directory / "sacct.txt"
    with trace.open("w") as file:
        file.writelines(itertools.chain([HEADER], rows(n_jobs)))
    command = [str(ROOT / "build/usher"), "simulate", "--queues=queues.yaml", "--trace=sacct.txt"]
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("usher simulate failed")
    print(
        f"{n_jobs:,} jobs in {3 * n_jobs:,} rows, {trace.stat().st_size / 1e6:.0f} MB: "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB of memory"
    )


def main() -> None:
    n_jobs = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
    with tempfile.TemporaryDirectory() as directory:
        write_queues(Path(directory) / "queues.yaml")
        for n in (n_jobs // 4, n_jobs):
            measure(Path(directory), n)


if __name__ == "__main__":
    main()
