"""Looks for two jobs that preempt each other.

That is right if, say, other jobs have ended in between and so turned the shares around.  It is
wrong if nothing has come to their cohort tree from outside.
"""

from collections import Counter


class Preemptions:
    def __init__(self) -> None:
        self._changes: Counter[str] = Counter()  # From outside, by cohort tree.
        self._last: dict[tuple[str, str], int] = {}  # That count, by preemptor and victim.

    def on_outside_change(self, tree: str) -> None:
        self._changes[tree] += 1

    def on_preemption(self, tree: str, preemptor: str, victim: str) -> int | None:
        """If `victim` has preempted `preemptor`, returns the number of outside changes since."""
        self._last[preemptor, victim] = self._changes[tree]
        reverse = self._last.get((victim, preemptor))
        return None if reverse is None else self._changes[tree] - reverse
