"""The dashboard shows preemptions: those that happened, and those that a remedy would cause."""

import re

import pytest

from tests.cluster.dashboard import dashboard
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import line_up, name_of, words
from .team import RUNNING, TIME_LIMIT, WAITING
from .views import Viewer, token_of, user_of

pytestmark = pytest.mark.together


def test_a_preemption_shows_in_the_lists_and_first_on_its_victims_page(
    browser, url, binary, plane, team, new_team
):
    owner, cohort = new_team(), team.unique("cohort")
    flavors = team.queue({"cpu": 1}, cohortName=cohort)["spec"]["resourceGroups"]
    reclaim = {"reclaimWithinCohort": "Any"}
    lender = name_of(owner.queue(cohortName=cohort, resourceGroups=flavors, preemption=reclaim))
    queue = team.unique("main")
    team.submit("victim", {"cpu": 2})
    team.running_pods("victim")
    browser.open(f"{url}#/workload/{team.name}/victim", "victim")
    wait_for(lambda: re.fullmatch(r"\d+ s", browser.figures().get("Has run", "")), "some work")
    owner.submit("reclaims", labels={TIME_LIMIT: "3600"})
    owner.expect(reclaims=RUNNING)
    team.expect(victim=WAITING)
    (preemption,) = Viewer(team.api, team.name)("preemptions")["items"]
    ran = preemption["ranSeconds"]
    assert 0 < ran < 60
    lost = f"{2 * ran} cpu-seconds"

    for page, heading in (
        (f"preemptions?clusterQueue={queue}", "Preemptions"),
        (f"queue/{queue}", queue),
    ):
        for _ in browser.at_each_width(f"{url}#/{page}", heading):
            (row,) = browser.rows("Recent preemptions")
            assert words(row["Victim"]) == f"victim {team.name}, in queue {queue}"
            assert words(row["Preemptor"]) == f"reclaims {owner.name}, in queue {lender}"
            assert row["Reason"] == "Lent quota was taken back"
            assert words(row["Work lost"]) == f"Up to {lost} It had held quota for {ran} s"

    for _ in browser.at_each_width(f"{url}#/workload/{team.name}/victim", "victim"):
        first = words(browser.texts(".byline + *")[0])
        assert first.startswith("What happened Preempted")
        assert f"by {owner.name}/reclaims in ClusterQueue {lender}. This was its first" in first
        assert first.endswith(f"It had held quota for {ran} s, and lost up to {lost}")
        browser.expect_text("The estimate is based on the time limit", ".verdict")

    user_of(plane, team)
    with dashboard(binary, plane.write_kubeconfig(team.name, token_of(plane, team))) as own:
        browser.open(f"{own}?namespace={team.name}#/queue/{queue}", queue)
        (row,) = browser.rows("Recent preemptions")
        assert words(row["Preemptor"]) == f"Another team's job in queue {lender}"
        browser.click("victim")
        browser.expect_text(f"by another team's job in ClusterQueue {lender}")
        assert "reclaims" not in browser.driver.page_source


def test_harmless_remedies_come_first_and_one_that_preempts_says_who_pays(browser, url, team):
    team.queue(preemption={"withinClusterQueue": "LowerPriority"})
    team.priority(100)
    team.submit("runs")
    team.expect(runs=RUNNING)
    team.submit("waits")
    team.expect(waits=WAITING)
    for _ in browser.at_each_width(f"{url}#/workload/{team.name}/waits", "waits"):
        browser.expect_text("Preempts 1 job", ".remedies li:has(.cost)")
        browser.expect_text("(runs)", ".remedies li:has(.badge.bad) .cost")
        has_cost = ["Who pays: " in each for each in browser.texts(".remedies li")]
        assert not has_cost[0] and has_cost == sorted(has_cost)


def test_cut_lists_say_how_many_more_and_an_estimate_gives_its_range(browser, relay, team):
    """Cuts take tens of queues and hundreds of nodes, so their counts are added on the way."""
    _, (name,) = line_up(team, 1)
    working = relay.answer

    def answer(path):
        view = working(path)
        if "/views/workload" in path:
            view["now"] = "2030-01-01T00:00:00Z"
            view["moreHolders"] = 7
            view["holders"][0] |= {"count": 4, "moreWorkloads": 3}
            view["podSets"][0]["moreDomains"] = 20
            view["workload"]["estimate"] = {
                "state": "Known",
                "earliest": "2030-01-01T01:00:25Z",
                "start": "2030-01-01T02:00:25Z",
                "latest": "2030-01-01T05:00:25Z",
                "message": "3 earlier runs",
            }
        return view

    relay.answer = answer
    for _ in browser.at_each_width(f"{relay.url}#/workload/{team.name}/{name}", name):
        wait_for_value(lambda: browser.figures()["Starts"], "in 2 h likely 1 h to 5 h")
        browser.expect_text("The estimate is based on 3 earlier runs", ".verdict")
        assert words(browser.rows("Who holds what it needs")[0]["Jobs"]) == "runsand 3 more"
        browser.expect_text("and 7 more ClusterQueues", "[aria-label='Who holds what it needs']")
        browser.expect_text("and 20 more", "[aria-label='Pod sets']")
