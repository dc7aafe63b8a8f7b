"""Random jobs and edits of queues: what the plugin says beforehand is what then happens.

tests/unit/query/test_dry_run.c plays many more rounds, on a simulated API server.
"""

import random
from collections import Counter

import pytest

from tests.cluster.wait import wait_for, wait_for_value

from .asking import job_names
from .team import RUNNING, WAITING, evictions
from .test_diff import queue

pytestmark = pytest.mark.together

QUEUES = ("a", "b")
ROUNDS = 14


def random_queue(team, chance, name):
    preemption = {
        "withinClusterQueue": chance.choice(["Never", "LowerPriority", "LowerPriority"]),
        "reclaimWithinCohort": chance.choice(["Never", "Any", "Any"]),
    }
    stop = chance.choice(["None"] * 5 + ["HoldAndDrain"])
    cpus = chance.randint(0, 4)
    return queue(team, cpus, name, cohortName=team.name, preemption=preemption, stopPolicy=stop)


def times_evicted(team):
    return Counter({job: sum(evictions(each).values()) for job, each in team.workloads().items()})


def running(team):
    return {job for job, state in team.states().items() if state == RUNNING}


def come_to_rest(team):
    """Waits until each Job waits, or has all its pods running, and Usher has seen that."""
    team.settle()
    wait_for(lambda: set(team.states().values()) <= {RUNNING, WAITING}, "the Jobs to rest")
    for job in running(team):
        team.running_pods(job)


def foretell_job(admin, job):
    """Returns whether it starts, and its victims."""
    (item,) = admin.answer("explain", job)["items"]
    return item["outcome"] in ("Now", "AfterOthers"), job_names(item["preempts"])


@pytest.mark.parametrize("seed", [1, 2])
def test_what_is_foretold_happens(team, admin, seed):
    chance, seen = random.Random(seed), Counter()
    for name in QUEUES:
        team.queue({"cpu": 2}, name, cohortName=team.name)
    for i in range(ROUNDS):
        before, counts = running(team), times_evicted(team)
        if i % 3 == 2:
            change = random_queue(team, chance, chance.choice(QUEUES))
            answer = admin.answer("diff", change)
            starts, victims = job_names(answer["starts"]), job_names(answer["evictions"])
            again = job_names(each for each in answer["evictions"] if each["restarts"])
            admin.apply(change)
            expected = before - victims | again | starts
            wait_for_value(lambda: running(team), expected)
            come_to_rest(team)
            assert running(team) == expected
        else:
            name, options = f"j{i}", {"queue": chance.choice(QUEUES), "priority": i // 3}
            change = team.manifest(name, {"cpu": chance.randint(1, 2)}, **options)
            starts, victims = foretell_job(admin, change)
            admin.apply(change)
            team.expect(**{name: RUNNING if starts else WAITING})
            come_to_rest(team)
            assert (name in running(team)) == starts
        assert set(times_evicted(team) - counts) == victims
        seen.update(starts=bool(starts), waits=not starts, evictions=bool(victims))
    assert min(seen.values()) >= 1, seen
