"""A short fault run.  `make faults` is the long one."""

import contextlib

import pytest

from tests.faults.mischief import SHARES
from tests.faults.run import Run


@pytest.fixture
def fault_run(binary):
    with contextlib.ExitStack() as stack:
        yield Run(stack, binary, seed=1)


def test_the_laws_hold_through_every_kind_of_fault_and_every_job_finishes(fault_run):
    fault_run.play(n_faults=25, n_jobs=110)
    seen = fault_run.observer.seen
    assert not fault_run.observer.violations
    assert set(fault_run.mischief.done) == set(SHARES)
    assert seen["late admissions"] < seen["admissions"] / 4, "too much was excused"
    for proof in ("evictions: Preempted", "placements", "turns in single file"):
        assert seen[proof], f"there were no {proof}"
