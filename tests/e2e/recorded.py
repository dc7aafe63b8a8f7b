"""Job history, as the tests read it from the views."""

from collections import Counter
from datetime import datetime

from tests.cluster.wait import wait_for

from .team import IN_USE
from .views import Viewer


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def records(team, **query):
    """The team's records, newest first."""
    return Viewer(team.api)("jobhistory", namespace=team.name, **query)["items"]


def record_of(team, name, result):
    """Waits until the job has a record with this result, which must be its only one."""
    wait_for(lambda: records(team, name=name, result=result), f"{name} to be {result}")
    (record,) = records(team, name=name)
    return record


def expect_stored(team):
    """Waits until no finished or deleted Workload waits for its record."""

    def waits(workload):
        conditions = workload.get("status", {}).get("conditions", [])
        ended = any(each["type"] == "Finished" for each in conditions)
        ended = ended or "deletionTimestamp" in workload["metadata"]
        return ended and IN_USE in workload["metadata"].get("finalizers", [])

    wait_for(lambda: not any(map(waits, team.workloads().values())), "the finalizers to go")


def held_seconds(some_records):
    """What the records say was held, times seconds, by resource."""
    totals = Counter()
    for run in (run for record in some_records for run in record["runs"]):
        for each in run["held"]:
            totals[each["resource"]] += each["amount"] * (
                seconds(run["end"]) - seconds(run["start"])
            )
    return dict(+totals)


def used_seconds(team, **query):
    """The same, by the view "usage"."""
    totals = Counter()
    for each in Viewer(team.api)("usage", namespace=team.name, **query)["items"]:
        totals[each["resource"]] += each["hours"] * 3600
    return dict(totals)
