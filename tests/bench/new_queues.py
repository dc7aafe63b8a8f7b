"""Made-up traces of a new queue's first jobs, for kinds of work that the public traces lack."""

import random
from collections.abc import Callable
from typing import NamedTuple

CPUS = 8
N_JOBS = 30
HOUR = 3600


class Job(NamedTuple):
    name: str
    runtime: float
    limit: float = 0
    expected: float = 0


def repeated(rng: random.Random, _: int) -> Job:
    return Job("train", HOUR * rng.lognormvariate(0, 0.2))


def erratic(rng: random.Random, _: int) -> Job:
    return Job("train", HOUR * rng.lognormvariate(-1, 1.5))


def trials_first(rng: random.Random, index: int) -> Job:
    """Short trials, and then real work under the same name."""
    seconds = rng.uniform(5, 60) if index < 2 else HOUR * rng.lognormvariate(0, 0.7)
    return Job("job", seconds)


def often_crashing(rng: random.Random, _: int) -> Job:
    seconds = rng.uniform(5, 120) if rng.random() < 0.3 else HOUR * rng.lognormvariate(0.3, 0.3)
    return Job("train", seconds, limit=4 * HOUR)


def loose_limits(rng: random.Random, _: int) -> Job:
    name, hours = rng.choice([("prepare", 1), ("train", 8), ("evaluate", 2)])
    return Job(name, hours * HOUR * rng.uniform(0.01, 1), limit=hours * HOUR)


def guessed(rng: random.Random, _: int) -> Job:
    name, hours = rng.choice([("prepare", 0.25), ("train", 3), ("evaluate", 1)])
    return Job(name, hours * HOUR * rng.lognormvariate(0, 0.6), expected=hours * HOUR)


def mixed(rng: random.Random, index: int) -> Job:
    job = rng.choice([repeated, often_crashing, loose_limits, guessed])(rng, index)
    return job if index else Job("hello", 5)


Kind = Callable[[random.Random, int], Job]
KINDS: list[Kind] = [repeated, erratic, trials_first, often_crashing, loose_limits, guessed, mixed]


def trace(kind: Kind, seed: int) -> str:
    """CSV.  The seed also decides how large the jobs are, and how quickly they come."""
    rng = random.Random(seed)
    sizes = rng.choice([[CPUS], [CPUS // 2], [1, 2, 4, CPUS]])
    gap = rng.choice([0.1, 0.5, 1]) * HOUR
    rows, now = ["name,submit,runtime,limit,expected,cpu"], 0.0
    for index in range(N_JOBS):
        job = kind(rng, index)
        times = (f"{each:.0f}" if each else "" for each in job[1:])
        rows.append(f"{job.name}-{index},{now:.0f},{','.join(times)},{rng.choice(sizes)}")
        now += rng.expovariate(1 / gap)
    return "\n".join(rows) + "\n"
