"""Compares each Budget's status with the runs that were stored.  Amounts are core-seconds.

Stored times have whole seconds, and Usher counts from its decisions.  So the observer knows a least
and a most for each run.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from tests.cluster.api import Object, condition, is_true

from .policy_setup import BUDGETS
from .records import Subject, timestamp

ROUNDING = 0.01
# For so long a replica may miss a write, or count an admission that it will never store.
LATE_SECONDS = 5
# That, for the largest job.  Once is enough, since whole seconds widen the bounds with each run.
SLACK = 5 * LATE_SECONDS


@dataclass
class Run:
    cores: int
    earliest_start: float
    latest_start: float
    earliest_end: float = inf
    latest_end: float = inf


def _held(cores: int, start: float, end: float) -> float:
    return cores * max(end - start, 0)


@dataclass
class Account:
    budget: Object = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    spent: float = 0  # The last that the status gave.

    @property
    def generation(self) -> int:
        return int(self.budget["metadata"]["generation"]) if self.budget else 0

    def is_newer_than(self, generation: int) -> bool:
        return self.generation > generation

    @property
    def is_current(self) -> bool:
        """Whether the status is of the present spec."""
        status = condition(self.budget, "Spent")
        return bool(status.get("observedGeneration") == self.generation)

    @property
    def is_spent(self) -> bool:
        return self.is_current and is_true(self.budget, "Spent")

    def least(self, until: float) -> float:
        return -SLACK + sum(
            _held(run.cores, run.latest_start, min(run.earliest_end, until)) for run in self.runs
        )

    def most(self, until: float) -> float:
        return SLACK + sum(
            _held(run.cores, run.earliest_start, min(run.latest_end, until)) for run in self.runs
        )


def _signs_of_end(subject: Subject) -> Iterator[str]:
    """The stored times at which the run was told to end, or had ended."""
    workload, job = subject.workload or {}, subject.job.obj
    for obj, kind in (
        (workload, "Evicted"),
        (workload, "Finished"),
        (job, "SuccessCriteriaMet"),
        (job, "FailureTarget"),
    ):
        if is_true(obj, kind):
            yield condition(obj, kind)["lastTransitionTime"]
    if deleted := workload.get("metadata", {}).get("deletionTimestamp"):
        yield deleted


class Spending:
    """Only plain Jobs run under the Budgets, so a run's charge does not change."""

    def __init__(self) -> None:
        self.accounts = {name: Account() for name in BUDGETS}
        self._open: dict[str, Run] = {}  # By subject.

    def on_admission(self, target: str, subject: Subject, is_late: bool) -> Iterator[str]:
        """Yields what is wrong with it."""
        if not (account := self.accounts.get(target)) or not account.budget:
            return
        start = subject.reserved_at
        if not is_late and account.is_spent:
            # The stored time is that of the write.  But the queue has room for one job, so the
            # decision came after the last run.
            spent_at = timestamp(account.budget["status"]["spentAt"]["cpu"])
            if account.runs and spent_at < account.runs[-1].earliest_end:
                yield f"Budget {target} had been spent for {start - spent_at:.1f} s"
        limit = float(account.budget["spec"]["hours"]["cpu"]) * 3600
        if not is_late and account.least(start) > limit:
            yield f"Budget {target} has {limit:.1f}, and runs had held {account.least(start):.1f}"
        run = Run(subject.quota.total(), start, time.time() + is_late * LATE_SECONDS)
        account.runs.append(self._open.setdefault(subject.name, run))

    def on_workload(self, subject: Subject, is_released: bool) -> None:
        if run := self._open.get(subject.name):
            run.earliest_end = min([run.earliest_end, *map(timestamp, _signs_of_end(subject))])
            if is_released:
                run.latest_end = time.time()
                run.earliest_end = min(run.earliest_end, run.latest_end - 1)
                del self._open[subject.name]

    def on_budget(self, name: str, budget: Object) -> Iterator[str]:
        """Yields what is wrong with its status."""
        account = self.accounts[name]
        account.budget, status = budget, budget.get("status", {})
        if "spent" not in status:
            return
        before, account.spent = account.spent, float(status["spent"]["cpu"]) * 3600
        if account.spent < before - ROUNDING:
            yield f"fell from {before:.2f} to {account.spent:.2f}"
        at = timestamp(status["observedAt"])
        if not account.least(at) <= account.spent <= account.most(at):
            yield f"is {account.spent:.1f}, not {account.least(at):.1f} to {account.most(at):.1f}"
