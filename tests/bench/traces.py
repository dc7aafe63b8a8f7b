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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.cluster.kinds import ClusterQueue, LocalQueue, ResourceFlavor
from tests.cluster.usher import ROOT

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


def queues(trace: str, policy: str) -> str:
    resources = [{"name": name, "nominalQuota": quota} for name, quota in QUOTAS[trace].items()]
    flavors = [{"name": "all", "resources": resources}]
    spec = {
        "namespaceSelector": {},
        "queueingStrategy": "BestEffortFIFO" if policy == "backfill" else policy,
        "resourceGroups": [{"coveredResources": list(QUOTAS[trace]), "flavors": flavors}],
    }
    metadata = {"annotations": {"usher/backfill": json.dumps(policy == "backfill")}}
    items = [
        ResourceFlavor("all"),
        ClusterQueue("all", metadata=metadata, spec=spec),
        LocalQueue("all", "default", spec={"clusterQueue": "all"}),
    ]
    return json.dumps({"kind": "List", "items": items})


def simulate(trace: Path, policy: str, *flags: str) -> Any:
    command = [str(ROOT / "build/usher"), "simulate", "--queues=/dev/stdin", f"--trace={trace}"]
    text = queues(trace.name, policy)
    return json.loads(subprocess.check_output([*command, "-o=json", *flags], input=text, text=True))


def cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def check_waits(trace: Path, policy: str) -> bool:
    with tempfile.NamedTemporaryFile("r") as jobs:
        began = cpu_seconds()
        summary = simulate(trace, policy, f"--jobs={jobs.name}")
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
    figures = simulate(trace, policy, f"--estimates={every}")["estimates"]
    print(f"{trace.name} {policy} {figures}\n", end="")
    bound = (
        figures["medianErrorByLimitsSeconds"] / 2
        if trace.name == KTH
        else figures["medianWaitSeconds"]
    )
    return bool(figures["medianErrorSeconds"] <= bound and 0.7 <= figures["coverage"] <= 0.9)


def main(directory: Path) -> None:
    failed = [
        policy for policy in (*TEXTBOOK, "backfill") if not check_waits(directory / KTH, policy)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(lambda s: check_estimates(directory / s[0], *s[1:]), SAMPLES)
        for (name, policy, _), passed in zip(SAMPLES, verdicts, strict=True):
            if not passed:
                failed.append(f"estimates on {name} with {policy}")
    if failed:
        sys.exit("Out of bounds: " + ", ".join(failed))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
