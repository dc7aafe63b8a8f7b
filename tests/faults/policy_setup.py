"""The policies of a run.  Every job fits its user's limits, so that all can end."""

from collections.abc import Iterator
from datetime import UTC, datetime

from tests.cluster.api import Object
from tests.cluster.kinds import Budget, QueuePolicy, Reservation

from .queue_setup import GPU, METERED, PRIORITIES

USER, AFTER, TOP, PLACE = "usher/user", "usher/after", "usher/top", "usher/place"
SWEEP, SWEEP_LIMIT = "usher/sweep", "usher/sweep-limit"

USERS = ("ann", "bob", "cy", "ci")
SWEEPS = {"narrow": 1, "wide": 2}
USUAL_RUNNING = 3

# Each is the name of a Budget and of its target.  The first never runs out.
BUDGETS = {"calm": "Cohort", METERED: "ClusterQueue"}
PLENTY = 1e7  # Core-seconds.


def site_policy(running: int = USUAL_RUNNING) -> Object:
    spec = {
        "target": {"kind": "Cohort", "name": "site"},
        "perUser": {"running": running, "resources": {GPU: 8}},
        "exceptions": [
            {"users": ["ci"], "perUser": {"running": running + 2}},
            {"users": ["cy"], "priority": {"max": PRIORITIES["middle"]}},
        ],
        "aging": {"add": 2, "every": "2s", "upTo": 15},
        "fairBetweenUsers": True,
    }
    return QueuePolicy("site", spec=spec)


def budget(name: str, core_seconds: float) -> Object:
    """It has no period, so that none turns during a run."""
    target = {"kind": BUDGETS[name], "name": name}
    hours = {"cpu": f"{core_seconds / 3600:.6f}"}
    return Budget(name, spec={"target": target, "hours": hours, "period": "None"})


def maintenance(name: str, queue: str, start: int, seconds: int, evict: bool) -> Object:
    spec = {
        "target": {"kind": "ClusterQueue", "name": queue},
        "start": datetime.fromtimestamp(start, UTC).isoformat(),
        "duration": f"{seconds}s",
        "evict": evict,
    }
    return Reservation(name, spec=spec)


def objects() -> Iterator[Object]:
    yield site_policy()
    yield budget("calm", PLENTY)
    yield budget(METERED, 1)
