"""The dashboard says who borrows from whom."""

import pytest

from tests.cluster.kinds import Cohort
from tests.cluster.wait import wait_for_value

from .browsing import name_of, words
from .team import RUNNING, group
from .training import NOBODY
from .views import Viewer

pytestmark = pytest.mark.together


def pools(browser, team):
    return [words(each).replace(f"{team.name}-", "") for each in browser.texts(".pools > li")]


def run(team, queue, requests):
    team.submit(queue, requests, queue=queue, managedBy=NOBODY)
    team.expect(**{queue: RUNNING})


def test_nested_pools_count_own_quota_and_lending_limits(browser, url, team):
    """top (owns 6)
    ├── left:  big (owns 1, uses 10) and near (owns 4, uses 1)
    └── right: far (owns 10, lends 4) and small (owns 0, uses 1)"""
    top, left, right = (team.unique(each) for each in ("top", "left", "right"))
    team.create(Cohort(top, spec={"resourceGroups": [group({team.flavor(): {"cpu": 6}})]}))
    for cohort in (left, right):
        team.create(Cohort(cohort, spec={"parentName": top}))
    team.queue({"cpu": 1}, "big", cohortName=left)
    team.queue({"cpu": 4}, "near", cohortName=left)
    far = team.queue({"cpu": {"nominalQuota": 10, "lendingLimit": 4}}, "far", cohortName=right)
    team.queue({"cpu": 0}, "small", cohortName=right)
    for queue, cpus in (("near", 1), ("small", 1), ("big", 10)):
        run(team, queue, {"cpu": cpus})

    expected = [
        "topflavor Lenders top's own quota 4 of 6 right cohort 2 of 3 6 Borrowers left cohort 6",
        "leftflavor Lenders the rest of top 6 near 3 of 3 9 Borrowers big 9",
        "rightflavor Lenders far 3 of 4 3 Borrowers the rest of top 2 small 1",
    ]
    for _ in browser.at_each_width(f"{url}#/cohort/{top}", top):
        assert pools(browser, team) == expected
    browser.open(f"{url}#/queue/{name_of(far)}", name_of(far))
    assert pools(browser, team) == expected[2:]

    # A cohort's own lendingLimit caps what its members offer further up.
    capped = {"cpu": {"nominalQuota": 0, "lendingLimit": 2}}
    spec = {"resourceGroups": [group({team.flavor(): capped})]}
    team.api.patch(Cohort(right), {"spec": spec})
    wait_for_value(
        lambda: pools(browser, team),
        ["rightflavor Lenders far 2.5 of 4 2.5 Borrowers the rest of top 1.5 small 1"],
    )


def test_flavors_and_resources_are_apart_and_lowered_quota_shows(browser, url, team, api):
    cohort = team.unique("cohort")

    def groups(**quota):
        return [group({team.flavor("a"): quota, team.flavor("b"): {"cpu": 9, "memory": "9Gi"}})]

    lender = team.queue(
        name="lender", cohortName=cohort, resourceGroups=groups(cpu=4, memory="4Gi")
    )
    team.queue(name="user", cohortName=cohort, resourceGroups=groups(cpu=1, memory="1Gi"))
    browser.open(f"{url}#/cohort/{cohort}", cohort)
    browser.expect_text("Nothing is borrowed or lent.")
    run(team, "user", {"cpu": "2500m", "memory": "2Gi"})
    cpus = ["cohorta Lenders lender 1.5 of 4 1.5 Borrowers user 1.5"]
    wait_for_value(lambda: pools(browser, team), cpus)
    browser.click("memory")
    memory = ["cohorta Lenders lender 1Gi of 4Gi 1Gi Borrowers user 1Gi"]
    wait_for_value(lambda: pools(browser, team), memory)

    api.patch(lender, {"spec": {"resourceGroups": groups(cpu=4, memory="256Mi")}})
    browser.expect_text("768Mi more is borrowed than there is to lend.")
    found = Viewer(api)("borrowing", clusterQueue=name_of(lender))["pools"]
    assert next(each for each in found if each["resource"] == "cpu") == {
        "cohort": cohort,
        "flavor": team.flavor("a"),
        "resource": "cpu",
        "own": 0,
        "ownLent": 0,
        "shortfall": 0,
        "toParent": 0,
        "lenders": [{"kind": "ClusterQueue", "name": name_of(lender), "lendable": 4, "lent": 1.5}],
        "borrowers": [{"kind": "ClusterQueue", "name": team.unique("user"), "borrowed": 1.5}],
    }
