"""A short fault run.  `make faults` is the long one."""

import contextlib

import pytest

from tests.faults.injector import SHARES
from tests.faults.jobs import KINDS
from tests.faults.options import Options
from tests.faults.run import Run

SHORT = Options(
    n_faults=10, pace=0.3, crowd=len(KINDS), cloud_crowd=2, seconds=(0.5, 1.5), max_records=8
)


@pytest.fixture
def fault_run(binary):
    with contextlib.ExitStack() as stack:
        yield Run(stack, binary, SHORT)


def test_the_laws_hold_through_every_kind_of_fault_and_nothing_is_left(fault_run):
    fault_run.play()
    counts = fault_run.observer.counts
    assert not fault_run.observer.violations
    assert set(fault_run.injector.done) == set(SHARES)
    assert set(fault_run.users.submitted) == set(KINDS)
    assert counts["late admissions"] < counts["admissions"] / 4, "too much was excused"
    proofs = ("pods bound", "evictions: Preempted", "placements", "turns in single file")
    for proof in (*proofs, "records: Succeeded", "records: Deleted", "segments trimmed"):
        assert counts[proof], f"there were no {proof}"
    for proof in ("devices allocated", "provisioning requests", "delayed placements"):
        assert counts[proof], f"there were no {proof}"
    assert counts["admissions after a dependency"] and counts["admissions after top"]
    assert fault_run.users.admin.deeds["raise the Budget"]
