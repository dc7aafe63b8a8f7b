"""Plays the public traces, prints the figures of the manual, and fails if one is out of bounds.

python3 -m tests.bench.traces DIRECTORY
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.cluster.kinds import ClusterQueue, LocalQueue, ResourceFlavor
from tests.cluster.usher import ROOT

from . import new_queues

KTH, ALIBABA = "kth-sp2.swf", "alibaba-gpu-2023-pods.csv"
QUOTAS: dict[str, dict[str, object]] = {
    KTH: {"cpu": 100},
    ALIBABA: {"cpu": 640, "memory": "2560Gi", "nvidia.com/gpu": 56},
}

# On KTH: the mean wait, the longest, and the mean of jobs above 50 processors.
TEXTBOOK = {"StrictFIFO": (353_776, 946_685, 425_491), "BestEffortFIFO": (5719, 1_723_252, 120_549)}
BACKFILL_BOUNDS = (6000, 300_000)

# One waiting job in so many gets an estimate.
SAMPLES = [
    (KTH, "BestEffortFIFO", 1),
    (KTH, "backfill", 1),
    (KTH, "StrictFIFO", 50),
    (ALIBABA, "BestEffortFIFO", 1),
]

# A new queue is played from every so many jobs of a trace.  None of Alibaba's first ten would wait
# for the usual quota.
NEW_QUEUE_STEP, NEW_QUEUE_JOBS = 40, 200
NEW_QUEUE_QUOTAS = QUOTAS | {ALIBABA: {"cpu": 48, "memory": "192Gi", "nvidia.com/gpu": 4}}
NEW_QUEUE_SEEDS = 100

# Ranges aim at 80%.  A figure for first jobs counts few starts, and may be 5 points off by chance.
COVERAGE_BOUNDS, LEAST_FIRST_COVERAGE = (0.79, 0.9), 0.75


def queues(quota: dict[str, object], policy: str) -> str:
    resources = [{"name": name, "nominalQuota": amount} for name, amount in quota.items()]
    flavors = [{"name": "all", "resources": resources}]
    spec = {
        "namespaceSelector": {},
        "queueingStrategy": "BestEffortFIFO" if policy == "backfill" else policy,
        "resourceGroups": [{"coveredResources": list(quota), "flavors": flavors}],
    }
    metadata = {"annotations": {"usher/backfill": json.dumps(policy == "backfill")}}
    items = [
        ResourceFlavor("all"),
        ClusterQueue("all", metadata=metadata, spec=spec),
        LocalQueue("all", "default", spec={"clusterQueue": "all"}),
    ]
    return json.dumps({"kind": "List", "items": items})


def simulate(trace: Path, objects: str, *flags: str) -> Any:
    command = [str(ROOT / "build/usher"), "simulate", "--queues=/dev/stdin", f"--trace={trace}"]
    done = subprocess.run(
        [*command, "-o=json", *flags], input=objects, text=True, capture_output=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def check_waits(trace: Path, policy: str) -> bool:
    with tempfile.NamedTemporaryFile("r") as jobs:
        began = cpu_seconds()
        summary = simulate(trace, queues(QUOTAS[KTH], policy), f"--jobs={jobs.name}")
        took = cpu_seconds() - began
        waits = {int(job["line"]): float(job["wait"]) for job in csv.DictReader(jobs)}
    lines = trace.read_text().splitlines()
    large = statistics.mean(w for line, w in waits.items() if int(lines[line - 1].split()[7]) > 50)
    figures = (summary["meanWaitSeconds"], summary["maxWaitSeconds"], large)
    print(policy, "mean {:.0f} s, longest {:.0f} s, large {:.0f} s".format(*figures), end="")
    print(f", simulated in {took:.2f} s of CPU")
    if summary["jobs"] != 28_481:
        return False
    if policy == "backfill":
        return all(got <= bound for got, bound in zip(figures[:2], BACKFILL_BOUNDS, strict=True))
    return all(
        abs(got / want - 1) <= 0.01 for got, want in zip(figures, TEXTBOOK[policy], strict=True)
    )


def check_estimates(trace: Path, policy: str, every: int) -> bool:
    objects = queues(QUOTAS[trace.name], policy)
    figures = simulate(trace, objects, f"--estimates={every}")["estimates"]
    del figures["firstJobs"]
    print(f"{trace.name} {policy} {figures}\n", end="")
    bound = (
        figures["medianErrorByLimitsSeconds"] / 2
        if trace.name == KTH
        else figures["medianWaitSeconds"]
    )
    least, most = COVERAGE_BOUNDS
    return bool(figures["medianErrorSeconds"] <= bound and least <= figures["coverage"] <= most)


def stretches(trace: Path) -> Iterator[str]:
    lines = [line for line in trace.read_text().splitlines(keepends=True) if line[0] != ";"]
    header = lines.pop(0) if trace.suffix == ".csv" else ""
    for first in range(0, len(lines) - NEW_QUEUE_JOBS, NEW_QUEUE_STEP):
        yield header + "".join(lines[first : first + NEW_QUEUE_JOBS])


def check_first_jobs(label: str, traces: Iterable[str], objects: str) -> bool:
    """Each trace is played by a new process, which knows no run times and no past misses."""
    n_known = n_unknown = n_in_range = 0
    with tempfile.NamedTemporaryFile() as file:
        for text in traces:
            Path(file.name).write_text(text)
            summary = simulate(Path(file.name), objects, f"--estimates={NEW_QUEUE_JOBS}")
            figures = summary["estimates"]["firstJobs"]
            n_known += figures["jobs"]
            n_unknown += figures["unknown"]
            n_in_range += round(figures["jobs"] * figures.get("coverage", 0))
    coverage = n_in_range / n_known
    print(
        f"first ten, {label}: {coverage:.1%} of {n_known} in range, {n_unknown} unknown\n", end=""
    )
    return coverage >= LEAST_FIRST_COVERAGE


def new_queue_cases(directory: Path) -> Iterator[tuple[str, Iterable[str], str]]:
    for name, policy, _ in SAMPLES:
        objects = queues(NEW_QUEUE_QUOTAS[name], policy)
        yield f"{name} with {policy}", stretches(directory / name), objects
    for kind in new_queues.KINDS:
        traces = [new_queues.trace(kind, seed) for seed in range(NEW_QUEUE_SEEDS)]
        yield kind.__name__, traces, queues({"cpu": new_queues.CPUS}, "BestEffortFIFO")


def main(directory: Path) -> None:
    failed = [
        policy for policy in (*TEXTBOOK, "backfill") if not check_waits(directory / KTH, policy)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = {
            f"estimates on {name} with {policy}": pool.submit(
                check_estimates, directory / name, policy, every
            )
            for name, policy, every in SAMPLES
        }
        for case in new_queue_cases(directory):
            checks[f"first jobs of {case[0]}"] = pool.submit(check_first_jobs, *case)
    failed += [label for label, check in checks.items() if not check.result()]
    if failed:
        sys.exit("Out of bounds: " + ", ".join(failed))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
