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
from typing import NamedTuple

from tests.cluster.cluster import interrupt_on_signals
from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT

from .options import Options
from .run import Run

OBSERVER = "the observer"
LAWS = "test_sched_laws"


class Bug(NamedTuple):
    name: str
    source: str
    old: str
    new: str
    catcher: str
    symptom: str  # A pattern for the catcher's complaint.


BUGS = [
    Bug("no-lending-limit", "sched/ledger.c",
        "quota->lending_limit != LIMIT_UNSET", "false",
        LAWS, "oracle_fits|oracle_used"),
    Bug("no-borrowing-limit", "sched/ledger.c",
        "quota->borrowing_limit == LIMIT_UNSET", "true",
        LAWS, "oracle_fits"),
    Bug("parent-not-refunded", "sched/ledger.c",
        "amount = MAX(over + amount, 0) - MAX(over, 0);",
        "amount = MAX(MAX(over + amount, 0) - MAX(over, 0), 0);",
        LAWS, "sched_recount|fits_some_flavor"),
    Bug("needless-victims", "sched/victims.c",
        "if (search_fits(search)) {\n            victims->items[i] =",
        "if (false) {\n            victims->items[i] =",
        LAWS, "others_claim"),
    Bug("nodes-not-booked", "sched/topology/booking.c",
        "if (!n_domains) {", "if (true) {",
        OBSERVER, "law 1, .* node "),
    Bug("uncharged-until-stored", "control/facts.c",
        "if (!facts->admission) {\n        return;",
        "if (!(facts->admission = stored)) {\n        return;",
        OBSERVER, "law 1, "),
    Bug("freed-on-eviction", "control/facts.c",
        "unit_is(unit, WORKLOAD_FINISHED) || has_gone_quiet(unit)",
        "unit_is(unit, WORKLOAD_FINISHED) || has_gone_quiet(unit) ||"
        " (workload->admission && unit_is(unit, WORKLOAD_EVICTED))",
        OBSERVER, "law 1, "),
    Bug("cleared-while-pods-end", "control/unit.c",
        "!job->active && ", "",
        OBSERVER, "law 2, .* before it had stopped"),
    Bug("starts-before-storing", "control/plan.c",
        "    if (must_stop(unit)) {",
        "    if (unit->job && unit->job->suspended && unit->workload &&"
        " !unit_is(unit, WORKLOAD_ADMITTED) && unit->intent->admission) {\n"
        "        RC_SET(((struct workload *) unit->workload)->admission,"
        " unit->intent->admission);\n"
        "        return take(&step_start, KUBE_URGENT);\n"
        "    }\n    if (must_stop(unit)) {",
        OBSERVER, "law 2, .* no stored admission"),
    Bug("stamp-not-kept", "control/spec.c",
        "usec_format_micro(unit->queued_at)", "usec_format(unit->queued_at)",
        OBSERVER, "law 7, .* lost its place"),
    Bug("order-by-whole-seconds", "control/facts.c",
        "unit->workload->queued_at ? unit->workload->queued_at : ", "",
        OBSERVER, "law 7, .* overtook"),
    Bug("successor-revokes-all", "control/control.c",
        "facts_resume(unit);",
        "facts_resume(unit);\n"
        "control->in_charge = true;\n"
        "if (unit->workload && unit->workload->admission) {\n"
        '    intent_evict(unit, &(struct eviction){EVICTION_REVOKED, NULL, "planted"});\n'
        "}",
        OBSERVER, "law 7, .* was evicted"),
]  # fmt: skip


def build(bug: Bug, directory: Path) -> Path:
    source = ROOT / "src" / bug.source
    text = source.read_text()
    if text.count(bug.old) != 1:
        raise ClusterError(f"{bug.name} no longer applies to {bug.source}")
    (directory / "bug.c").write_text(text.replace(bug.old, bug.new))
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
            Run(stack, program, Options(n_faults=25)).play()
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
