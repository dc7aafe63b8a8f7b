"""python3 -m tests.faults.planted [NAME...]: shows that the checks catch bugs planted on purpose.

Each bug is an edit to a copy of one source file, which is linked ahead of the library.  It fails if
a bug goes unnoticed, is noticed for the wrong reason, or no longer applies.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster.cluster import interrupt_on_signals
from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT

from .bugs import BUGS, OBSERVER, Bug
from .run import Run


def make(bug: Bug, target: Path, directory: Path) -> bool:
    source = ROOT / "src" / bug.source
    (directory / "bug.c").write_text(bug.apply())
    command = ["make", "-s", str(target), f"PLANTED={directory}", f"PLANTED_IN={source.parent}"]
    if failed := subprocess.run(command, cwd=ROOT, check=False).returncode:
        print(f"{bug.name}: DOES NOT BUILD", flush=True)
    return not failed


def compiles(bug: Bug) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        if compiled := make(bug, Path(directory, "syntax"), Path(directory)):
            print(f"{bug.name}: compiles, and was not run", flush=True)
    return compiled


def complaint(bug: Bug, program: Path) -> str:
    if bug.catcher != OBSERVER:
        # A failed test leaves much allocated.
        quiet = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        test = subprocess.run([program], cwd=ROOT, env=quiet, capture_output=True, text=True)
        return test.stdout + test.stderr if test.returncode else ""
    try:
        with contextlib.ExitStack() as stack:
            Run(stack, program, bug.options).play()
    except ClusterError as error:
        return str(error)
    return ""


def is_caught(bug: Bug) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "usher" if bug.catcher == OBSERVER else bug.catcher)
        if not make(bug, program, Path(directory)):
            return False
        said = complaint(bug, program)
    if found := re.search(f".*({bug.symptom}).*", said):
        print(f"{bug.name}: caught by {bug.catcher}: {found[0].strip()}", flush=True)
    else:
        print(
            f"{bug.name}: NOT CAUGHT by {bug.catcher}, which said: {said or 'nothing'}", flush=True
        )
    return bool(found)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tests.faults.planted")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the bugs to plant; or else all")
    parser.add_argument(
        "--no-cluster", action="store_true", help="only compile the bugs that need a fault run"
    )
    args = parser.parse_args()
    interrupt_on_signals()
    by_name = {bug.name: bug for bug in BUGS}
    if unknown := set(args.names) - set(by_name):
        sys.exit(f"there is no bug {', '.join(unknown)}; there are {', '.join(by_name)}")
    try:
        passed = [
            compiles(bug) if args.no_cluster and bug.catcher == OBSERVER else is_caught(bug)
            for bug in map(by_name.__getitem__, args.names or by_name)
        ]
    except ClusterError as error:
        sys.exit(str(error))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
