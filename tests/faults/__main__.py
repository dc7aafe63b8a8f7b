"""python3 -m tests.faults: plays a run, and prints its figures."""

import argparse
import contextlib
import sys
from collections.abc import Collection
from pathlib import Path

from tests.cluster.cluster import interrupt_on_signals
from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT

from . import injector, jobs, users
from .options import Options
from .run import Run

# The options that narrow a run, and the values that each takes.
CHOICES: dict[str, tuple[str, Collection[str]]] = {
    "--only-faults": ("faults", injector.SHARES),
    "--kinds": ("kinds", jobs.KINDS),
    "--actions": ("actions", users.ACTIONS),
    "--terminations": ("terminations", jobs.TERMINATIONS),
}


def report(run: Run) -> None:
    n_jobs, n_faults = run.users.submitted.total(), run.injector.done.total()
    print(f"{n_jobs} jobs and {n_faults} faults in {run.seconds:.0f} s")
    tables = {
        "Jobs": run.users.submitted,
        "Pods that got a node": run.observer.kinds_bound,
        f"Users' actions: {run.users.actions.total()}": run.users.actions,
        "The admin's edits": run.users.admin.deeds,
        "Faults": run.injector.done,
        "Observed": run.observer.counts,
    }
    for title, counts in tables.items():
        print(f"\n{title}", *(f"{counts[name]:8} {name}" for name in sorted(counts)), sep="\n")
    print("\nThe first leader\n seconds  faults    jobs     MiB  descriptors")
    for sample in run.samples:
        print("{:8.0f}{:8}{:8}{:8.1f}{:8}".format(*sample))
    print(f"\n{len(run.observer.violations)} violations", flush=True)


def parse() -> tuple[Path, Options]:
    parser = argparse.ArgumentParser(
        prog="python3 -m tests.faults", argument_default=argparse.SUPPRESS
    )
    parser.add_argument("--usher", type=Path, default=ROOT / "build/usher")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--faults", type=int, dest="n_faults")
    parser.add_argument("--pace", type=float, help="seconds from one fault to the next")
    parser.add_argument("--crowd", type=int, help="jobs at a time in the busy cohort tree")
    parser.add_argument("--cloud-crowd", type=int, help="jobs at a time that need provisioning")
    parser.add_argument("--fair-sharing", choices=("second-half", "always", "never"))
    parser.add_argument("--max-records", type=int, help="of job history, in the API server")
    parser.add_argument("--no-database", action="store_false", dest="database")
    parser.add_argument("--no-policies", action="store_false", dest="policies")
    parser.add_argument("--keep-going", action="store_true", help="do not stop at a violation")
    for flag, (field, names) in CHOICES.items():
        text = "; ".join(names)
        parser.add_argument(flag, dest=field, nargs="+", choices=names, metavar="NAME", help=text)
    given = vars(parser.parse_args())
    return given.pop("usher"), Options(**given)


def main() -> None:
    binary, options = parse()
    interrupt_on_signals()
    try:
        with contextlib.ExitStack() as stack:
            run = Run(stack, binary, options)
            stack.callback(report, run)
            run.play()
    except ClusterError as error:
        sys.exit(str(error))


main()
