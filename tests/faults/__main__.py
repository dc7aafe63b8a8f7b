"""python3 -m tests.faults: plays a run, and prints its figures."""

import argparse
import contextlib
import sys
from pathlib import Path

from tests.cluster.cluster import interrupt_on_signals
from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT

from .run import Run


def report(run: Run) -> None:
    print(f"{run.n_jobs} jobs and {run.mischief.done.total()} faults in {run.seconds:.0f} s")
    for title, counts in (("Faults", run.mischief.done), ("Observed", run.observer.seen)):
        print(f"\n{title}", *(f"{counts[name]:8} {name}" for name in sorted(counts)), sep="\n")
    print("\nThe first leader\n seconds  faults    jobs     MiB  descriptors")
    for sample in run.samples:
        print("{:8.0f}{:8}{:8}{:8.1f}{:8}".format(*sample))
    print(f"\n{len(run.observer.violations)} violations")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--usher", type=Path, default=ROOT / "build/usher")
    options = parser.parse_args()
    interrupt_on_signals()
    try:
        with contextlib.ExitStack() as stack:
            run = Run(stack, options.usher, options.seed)
            stack.callback(report, run)
            run.play(options.faults, options.jobs)
    except ClusterError as error:
        sys.exit(str(error))


main()
