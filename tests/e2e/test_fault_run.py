"""A short fault run.  `make faults` is the long one."""

import contextlib

from tests.faults.mischief import SHARES
from tests.faults.run import Run


def test_the_laws_hold_through_every_kind_of_fault_and_every_job_finishes(binary):
    with contextlib.ExitStack() as stack:
        run = Run(stack, binary, seed=1)
        run.play(n_faults=25, n_jobs=110)
    assert not run.observer.violations
    assert set(run.mischief.done) == set(SHARES)
    assert run.observer.seen["late admissions"] < run.observer.seen["admissions"] / 4
    for proof in ("evictions: Preempted", "placements", "turns in single file"):
        assert run.observer.seen[proof], f"there were no {proof}"
