"""How long the views of job history take on a PostgreSQL with millions of records."""

import contextlib
import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster import cluster
from tests.cluster.postgres import SETTINGS, Postgres, postgres
from tests.cluster.usher import VISIBILITY
from tests.cluster.wait import wait_for

from .report import Figures, Row
from .testbed import ManagerMaker, Plane

N_TRIES = 3
YEAR = "views/usage?since=400d"
USER = "user-500@example.org"

# A path that begins with a namespace is asked in that scope.
QUERIES = {
    "history": "views/jobhistory",
    "history, 10,000 records": "views/jobhistory?limit=10000",
    "history, a day 300 days ago": "views/jobhistory?from={long_ago}&to={long_ago}",
    "history in one namespace's scope": "namespaces/team-7/views/jobhistory",
    "history of a user": f"views/jobhistory?user={USER}",
    "history of a result": "views/jobhistory?result=Failed",
    "history of a rare mix": "views/jobhistory?result=TimeLimit&kind=RayJob&localQueue=low",
    "history of a mix that matches nothing": "views/jobhistory?result=Deactivated&kind=Job",
    "history of a queue retired 300 days ago": "views/jobhistory?clusterQueue=retired",
    "history of that queue, 10,000 records": "views/jobhistory?clusterQueue=retired&limit=10000",
    "history of a name that nobody has": "views/jobhistory?name=nothing",
    "history of a name that a tenth have": "views/jobhistory?name=train",
    "history of that name and a user": f"views/jobhistory?name=train&user={USER}&kind=RayJob",
    "usage, 7 days": "views/usage",
    "usage, 400 days": YEAR,
    "usage, 400 days, in one namespace's scope": "namespaces/team-7/views/usage?since=400d",
    "usage, 400 days, of a user per day": f"{YEAR}&user={USER}&per=day",
    "usage, 400 days, by flavor per day": f"{YEAR}&by=flavor&per=day",
    "usage, 400 days, by user": f"{YEAR}&by=user",
    "usage, 400 days, by user and flavor per month": f"{YEAR}&by=user,flavor&per=month",
    "usage, 30 days, by user per day": "views/usage?since=30d&by=user&per=day",
    "usage, 90 days, by user per week": "views/usage?since=90d&by=user&per=week",
    "usage, 400 days, by user per week": f"{YEAR}&by=user&per=week",
}


def ask(plane: Plane, path: str) -> tuple[float, bool]:
    """The seconds that curl takes through the API server, and whether the database answered."""
    began = time.monotonic()
    text = plane.curl(f"{VISIBILITY}/v1beta2/{path}")
    seconds, answer = time.monotonic() - began, json.loads(text)
    return seconds, answer["source"] == "PostgreSQL" and not answer["problems"]


@contextlib.contextmanager
def connected(make: ManagerMaker, server: Postgres) -> Iterator[Plane]:
    with contextlib.closing(Plane()) as plane:
        plane.start()
        with cluster.running(make(plane), SETTINGS):
            plane.api.create(server.secret())
            wait_for(lambda: ask(plane, "views/jobhistory")[1], "Usher's tables")
            yield plane


def fill(server: Postgres, n_jobs: int) -> Figures:
    server.query(f"\\set n {n_jobs}\n{Path(__file__).with_name('postgres_rows.sql').read_text()}")
    ((size, n_rows),) = server.query(
        "SELECT pg_database_size('usher'), count(*) FROM usher_daily_usage"
    )
    yield Row("Records", ""), n_jobs
    yield Row("Rows of daily usage", ""), int(n_rows)
    yield Row("Size, without runs", "MB"), int(size) / 1e6


def time_queries(plane: Plane) -> Figures:
    long_ago = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 300 * 86400))
    for label, path in QUERIES.items():
        tries = [ask(plane, path.format(long_ago=long_ago)) for _ in range(N_TRIES)]
        suffix = "" if all(answered for _, answered in tries) else " (TIMED OUT)"
        yield Row(label + suffix, "ms"), 1000 * statistics.median(each for each, _ in tries)


def time_hung_database(plane: Plane, server: Postgres) -> Figures:
    with server.hung(), ThreadPoolExecutor() as pool:
        waiting = [pool.submit(ask, plane, "views/usage") for _ in range(6)]
        others = []
        while not any(each.done() for each in waiting):
            began = time.monotonic()
            plane.curl(f"{VISIBILITY}/v1beta2/views/history")
            others.append(time.monotonic() - began)
        slowest = max(each.result()[0] for each in waiting)
    yield Row("Database hung: the slowest of six queries at once", "ms"), 1000 * slowest
    yield Row("Database hung: the slowest other view meanwhile", "ms"), 1000 * max(others)


def measure(make: ManagerMaker, n_jobs: int) -> Figures:
    with postgres() as server, connected(make, server) as plane:
        yield from fill(server, n_jobs)
        yield from time_queries(plane)
        yield from time_hung_database(plane, server)
