"""The rows of the table that several measurements fill."""

from .report import Row

START = Row("Create to unsuspended, empty queue", "ms")
BURST = Row("Burst", "jobs/s")
DRAIN = Row("Drain of the backlog", "jobs/s")


def handoff(waiting: int) -> Row:
    return Row(f"Finish to next unsuspended, {waiting:,} waiting", "ms")


def cpu(waiting: int) -> Row:
    return Row(f"CPU per job without children, {waiting:,} waiting", "ms")


def memory(waiting: int) -> Row:
    return Row(f"Memory, {waiting:,} waiting", "MB")
