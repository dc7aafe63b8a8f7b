"""The measurements of a running manager.  Each has a control plane of its own."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from tests.cluster.kinds import Pod
from tests.cluster.wait import wait_for

from . import counters, labels, restart
from .load import SPACE, in_parallel
from .report import Figures, Row
from .testbed import ManagerMaker, Testbed, testbed

FEW_JOBS = 20
IDLE_SECONDS = 60
ROUND_TRIP = 0.02


class JobCosts(NamedTuple):
    """Of a burst that has run to its end.  All but the rate are for one job."""

    rate: float
    own_cpu_ms: float
    cpu_ms: float
    writes: float


def job_costs(bench: Testbed, jobs: int) -> JobCosts:
    api, pid = bench.plane.api, bench.pid
    writes = counters.writes(api).total()
    own_cpu, cpu = counters.own_cpu_seconds(pid), counters.cpu_seconds(pid)
    names, rate = bench.load.burst(jobs)
    in_parallel(bench.load.finish, names)
    # Two of each job's writes were the load's own.
    writes = counters.writes_once_quiet(api).total() - writes - 2 * jobs
    own_cpu, cpu = counters.own_cpu_seconds(pid) - own_cpu, counters.cpu_seconds(pid) - cpu
    return JobCosts(rate, 1000 * own_cpu / jobs, 1000 * cpu / jobs, writes / jobs)


def shares(before: dict[str, float], after: dict[str, float]) -> Figures:
    spent = {name: after[name] - before[name] for name in after}
    for name, seconds in spent.items():
        yield Row(f"Of the drain's CPU time, {name}", "%"), 100 * seconds / sum(spent.values())


def load(make: ManagerMaker, jobs: int, waiting: int) -> Figures:
    with testbed(make) as bench:
        yield Row("Memory, no jobs", "MB"), counters.megabytes(bench.pid)
        few = job_costs(bench, FEW_JOBS)  # So few that Usher sheds none of their events.
        yield Row(f"API writes per job, of only {FEW_JOBS}", "writes"), few.writes
        yield labels.START, bench.load.start_ms()
        costs = job_costs(bench, jobs)
        yield labels.BURST, costs.rate
        yield Row("CPU per job of the burst, with children", "ms"), costs.cpu_ms
        yield Row("API writes per job of the burst", "writes"), costs.writes
        bench.load.fill(waiting)
        yield labels.memory(waiting), counters.megabytes(bench.pid)
        yield labels.handoff(waiting), bench.load.handoff_ms()
        before = bench.cpu_seconds()
        yield labels.DRAIN, bench.load.drain()
        yield from shares(before, bench.cpu_seconds())
        yield Row("Peak memory, without children", "MB"), counters.megabytes(bench.pid, "VmHWM")


def idle(bench: Testbed) -> Figures:
    time.sleep(IDLE_SECONDS)  # For the first forecasts, and the pending lists that show it.
    api, waiting = bench.plane.api, f"{bench.load.waiting:,} waiting"
    writes, cpu = counters.writes(api).total(), counters.cpu_seconds(bench.pid)
    time.sleep(IDLE_SECONDS)
    share = (counters.cpu_seconds(bench.pid) - cpu) / IDLE_SECONDS
    yield Row(f"CPU at rest, {waiting}", "% of a core"), 100 * share
    writes = counters.writes(api).total() - writes
    yield Row(f"Writes at rest but for the Lease, {waiting}", "a minute"), writes


def scale(make: ManagerMaker, jobs: int, depths: Sequence[int], cache_checks: bool) -> Figures:
    with testbed(make, cache_checks=cache_checks) as bench:
        for waiting in depths:
            bench.load.fill(waiting)
            yield labels.memory(waiting), counters.megabytes(bench.pid)
            yield labels.handoff(waiting), bench.load.handoff_ms()
            costs = job_costs(bench, jobs)
            yield labels.cpu(waiting), costs.own_cpu_ms
            yield Row(f"CPU per job with children, {waiting:,} waiting", "ms"), costs.cpu_ms
        bench.load.fill(depths[-1])
        bench.load.block_a_strict_queue()
        yield from restart.measure(bench)
        # A restart brings forward the forecast that was still due, which can take minutes.
        yield from idle(bench)


def conflicts(bench: Testbed) -> int:
    """A patch whose test fails gets 422.  The Job controller writes statuses and Pods only."""
    ours = ("jobs", "workloads", "workloads/status")
    counts = counters.writes_once_quiet(bench.plane.api)
    return sum(counts[resource, code] for resource in ours for code in ("409", "422"))


def friction(make: ManagerMaker, jobs: int) -> Figures:
    with testbed(make, distant=True) as bench:
        assert bench.plane.relay
        bench.plane.start_job_controller()
        bench.load.burst(1)
        wait_for(lambda: bench.plane.api.items(Pod, SPACE), "the Job controller")
        for case, delay in (("with the Job controller", 0), ("20 ms away as well", ROUND_TRIP)):
            bench.plane.relay.round_trip = delay
            yield Row(f"Create to unsuspended, {case}", "ms"), bench.load.start_ms()
            before = conflicts(bench)
            yield Row(f"Burst, {case}", "jobs/s"), bench.load.burst(jobs)[1]
            bench.load.fill(jobs)
            yield Row(f"Drain, {case}", "jobs/s"), bench.load.drain()
            per_hundred = (conflicts(bench) - before) * 100 / (2 * jobs)
            yield Row(f"Conflicts, {case}", "per 100 jobs"), per_hundred
