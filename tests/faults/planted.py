"""python3 -m tests.faults.planted [NAME...]: shows that the checks catch bugs planted on purpose.

Each bug is an edit to a copy of one source file, which is linked ahead of the library.  It fails if
a bug goes unnoticed, is noticed for the wrong reason, or no longer applies.
"""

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


def build(bug: Bug, directory: Path) -> Path:
    source = ROOT / "src" / bug.source
    (directory / "bug.c").write_text(bug.apply())
    program = "usher" if bug.catcher == OBSERVER else bug.catcher
    command = ["make", "-s", str(directory / program), f"PLANTED={directory}"]
    subprocess.run([*command, f"PLANTED_IN={source.parent}"], cwd=ROOT, check=True)
    return directory / program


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
        said = complaint(bug, build(bug, Path(directory)))
    if found := re.search(f".*({bug.symptom}).*", said):
        print(f"{bug.name}: caught by {bug.catcher}: {found[0].strip()}", flush=True)
    else:
        print(
            f"{bug.name}: NOT CAUGHT by {bug.catcher}, which said: {said or 'nothing'}", flush=True
        )
    return bool(found)


def main() -> None:
    interrupt_on_signals()
    by_name = {bug.name: bug for bug in BUGS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"there is no bug {', '.join(unknown)}; there are {', '.join(by_name)}")
    try:
        caught = [is_caught(by_name[name]) for name in sys.argv[1:] or by_name]
    except ClusterError as error:
        sys.exit(str(error))
    sys.exit(not all(caught))


if __name__ == "__main__":
    main()
