"""The dashboard's History page, and the life of one job."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from selenium.webdriver.common.keys import Keys

from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import Job
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import MARKUP, name_of, words
from .team import GPU, RUNNING, WAITING
from .training import NOBODY, RACK, REQUIRED
from .views import Viewer, token_of, user_of

pytestmark = pytest.mark.together

JOBS, USE = "Ended jobs", "Use per person"
HOSTILE = f"{MARKUP}&mine=true#/?%"


def records(team, **query):
    return Viewer(team.api, team.name)("jobhistory", **query)["items"]


def expect_records(team, count):
    wait_for_value(lambda: len(records(team)), count)


def run_a_while(team, *names):
    """Usage is counted in whole seconds, so a job that ended at once would have none."""
    for name in names:
        wait_for(
            lambda name=name: any(
                each["runSeconds"] for each in records(team, name=name, live="true")
            ),
            f"{name} to have run for a second",
        )


def parameters(browser):
    return dict(parse_qsl(browser.driver.current_url.partition("#")[2].partition("?")[2]))


def chosen(browser):
    """What the fields of the filters show."""
    fields = browser.run("return [...new FormData(document.querySelector('form'))]")
    return {name: value for name, value in fields if value}


def steps(browser):
    """A life's steps, with each duration as T."""
    texts = browser.texts(".steps li > div")
    return [re.sub(r"<?\d+ (s|min)\b", "T", words(each)) for each in texts]


def totals(browser, selector=".people .ranking"):
    names, hours = (browser.texts(f"{selector} {each}") for each in (".who", "b"))
    return {name: float(text.replace(",", "")) for name, text in zip(names, hours, strict=True)}


def test_each_filter_is_in_the_address_and_a_hostile_name_stays_text(browser, url, team):
    team.queue({"cpu": 4})
    team.submit("good", {"cpu": 2}, annotations={"usher/user": "ana"})
    team.submit("bad", annotations={"usher/user": HOSTILE}, backoffLimit=0)
    team.submit("dropped", managedBy=NOBODY)
    run_a_while(team, "good", "bad", "dropped")
    ends = (
        lambda: team.finish("good"),
        lambda: team.finish("bad", 1),
        lambda: team.delete("dropped"),
    )
    for count, end in enumerate(ends, 1):
        end()
        expect_records(team, count)
    everything = [each["name"] for each in records(team)]

    def used():
        items = Viewer(team.api, team.name)("usage", by="user")["items"]
        hours = {each["user"]: each["hours"] for each in items}
        return hours | {"Total": sum(hours.values())}

    for _ in browser.at_each_width(f"{url}#/history?namespace={team.name}", "History"):
        assert browser.jobs(JOBS) == everything
        assert {row["User"]: row["Result"] for row in browser.rows(JOBS)} == {
            "ana": "Succeeded",
            HOSTILE: "Failed",
            "admin": "Deleted",
        }
        assert totals(browser) == pytest.approx(used(), rel=0.01)
        assert browser.texts("main img") == []

    browser.click(HOSTILE)
    browser.expect_jobs(JOBS, ["bad"])
    assert parameters(browser) == {"namespace": team.name, "user": HOSTILE}
    browser.driver.refresh()
    browser.expect_jobs(JOBS, ["bad"])
    assert list(totals(browser)) == [HOSTILE]
    browser.click("bad")
    browser.expect_text(f"Submitted by {HOSTILE} to LocalQueue main", ".steps")
    assert browser.texts("main img") == []
    browser.driver.back()
    browser.driver.back()
    browser.expect_jobs(JOBS, everything)

    for field, keys, given, jobs in (
        ("Whose", ["M"], {"mine": "true"}, ["dropped"]),
        ("Result", ["F"], {"result": "Failed"}, ["bad"]),
        ("Job name", ["good", Keys.ENTER], {"name": "good"}, ["good"]),
        ("Period", [Keys.DOWN], {"since": "1h"}, everything),
        ("To", ["01012020"], {"to": "2020-01-01"}, []),
    ):
        browser.tab_to(field)
        browser.press(*keys)
        wait_for_value(lambda: parameters(browser), {"namespace": team.name, **given})
        wait_for(lambda: not browser.texts("main[aria-busy]"), "the page")
        browser.expect_jobs(JOBS, jobs)
        assert browser.focus().startswith(field)
        assert jobs or "No ended job matches these filters." in browser.texts(".empty")
        browser.driver.back()
        wait_for_value(lambda: chosen(browser), {"namespace": team.name})
        browser.expect_jobs(JOBS, everything)

    browser.open(f"{url}#/history?namespace={team.name}&result=Vanished", "History")
    browser.expect_text("Vanished", ".notice.bad")
    assert browser.texts("form.filters")


def test_the_keyboard_pages_through_ended_jobs(browser, url, team):
    team.queue()
    for n in range(52):
        team.submit(f"job-{n}", {"cpu": 2}, managedBy=NOBODY)
    wait_for_value(lambda: len(team.workloads()), 52)
    team.api.call("DELETE", Job.path(team.name), {"propagationPolicy": "Background"})
    expect_records(team, 52)
    names = [each["name"] for each in records(team)]

    browser.open(f"{url}#/history?namespace={team.name}", "History")
    browser.expect_jobs(JOBS, names[:50])
    assert {row["Ran"] for row in browser.rows(JOBS)} == {"Never"}
    browser.tab_to("Older")
    browser.press(Keys.ENTER)
    browser.expect_jobs(JOBS, names[50:])
    assert browser.focus() == "Older"
    browser.click("Newer")
    browser.expect_jobs(JOBS, names[:50])
    browser.driver.back()
    browser.driver.refresh()
    browser.expect_jobs(JOBS, names[50:])
    browser.click("Newest")
    browser.expect_jobs(JOBS, names[:50])


def test_a_life_names_its_preemptor_only_to_those_who_may_see_it(
    browser, url, binary, plane, team, new_team
):
    owner, cohort = new_team(), team.unique("cohort")
    flavors = team.queue({"cpu": 1}, cohortName=cohort)["spec"]["resourceGroups"]
    reclaim = {"reclaimWithinCohort": "Any"}
    lender = name_of(owner.queue(cohortName=cohort, resourceGroups=flavors, preemption=reclaim))
    user_of(plane, team)
    with dashboard(binary, plane.write_kubeconfig(team.name, token_of(plane, team))) as own:
        browser.open(f"{own}?namespace={team.name}#/history", "History")
        browser.expect_text("No job has ended yet.")

        team.submit("victim", {"cpu": 2}, annotations={"usher/user": "ana"})
        team.running_pods("victim")
        owner.submit("reclaims", annotations={"usher/user": "zoltan"})
        owner.expect(reclaims=RUNNING)
        team.expect(victim=WAITING)
        run = f"Ran T in ClusterQueue {team.unique('main')} 2 cpu in {team.flavor()}"
        cause = f"in ClusterQueue {lender} Lent quota was taken back"
        opening = ["Submitted by ana to LocalQueue main", "Waited T", run]
        preempted = f"Preempted by {owner.name}/reclaims {cause}"

        browser.open(f"{url}#/workload/{team.name}/victim", "victim")
        browser.click("Its history")
        wait_for_value(lambda: steps(browser), [*opening, preempted, "Has waited T"])

        run_a_while(owner, "reclaims")
        owner.finish("reclaims")
        team.finish("victim")
        expect_records(team, 1)
        workload = team.workload("victim")
        team.delete("victim")
        team.expect_gone(workload)
        ending = ["Waited T", run, "It succeeded"]
        for _ in browser.at_each_width(f"{url}#/workload/{team.name}/victim", "victim"):
            browser.expect_text("This job no longer exists.")
            assert steps(browser) == [*opening, preempted, *ending]
            assert browser.texts(".life .badge") == ["Preempted by reclaims", "Succeeded"]
            kinds = ("waiting", "running", "eviction")
            assert [len(browser.texts(f".track .{each}")) for each in kinds] == [2, 2, 1]

        # The link leads to the job that preempted, and not to a later one of that name.
        address = browser.run("return document.querySelector('.steps .evicted ~ a').href")
        workload = owner.workload("reclaims")
        owner.delete("reclaims")
        owner.expect_gone(workload)
        owner.submit("reclaims", annotations={"usher/user": "yusuf"})
        owner.expect(reclaims=RUNNING)
        browser.open(address, "reclaims")
        assert browser.texts(".byline") == ["Submitted by zoltan"]
        browser.expect_text("Other jobs have had this name.")

        browser.open(f"{own}#/history/{team.name}/victim", "victim")
        assert steps(browser) == [*opening, f"Preempted by another team's job {cause}", *ending]
        seen = browser.driver.page_source
        browser.click("History")
        browser.expect_jobs(JOBS, ["victim"])
        assert list(totals(browser)) == ["ana", "Other teams, not drawn"]
        seen += browser.driver.page_source
        assert not [each for each in ("reclaims", "zoltan", "yusuf") if each in seen]
        browser.open(f"{own}#/history/{owner.name}/reclaims", "You may not see this")


def test_a_life_shows_the_nodes_of_a_run(browser, url, training_team):
    team = training_team
    team.racks({"b1/r1/n1": 2, "b1/r1/n2": 2})
    team.train("job", 2, {REQUIRED: RACK}, gpus=2)
    team.expect(job=RUNNING)
    browser.open(f"{url}#/history/{team.name}/job", "job")
    browser.expect_text(f"On 2 nodes: {team.unique('n1')}, {team.unique('n2')}", ".steps")
    browser.click("Its present state")
    browser.expect_text("Pod sets")
    browser.open(f"{url}#/history/{team.name}/absent", "absent")
    browser.expect_text("There is no record of “absent”")


def change_history(relay, change):
    """Has `change(view, query)` edit each answer of the views `jobhistory` and `usage`."""
    working = relay.answer

    def answer(path):
        view, address = working(path), urlsplit(path)
        if address.path.endswith(("/jobhistory", "/usage")):
            view |= change(address.path.split("/")[-1], dict(parse_qsl(address.query)))
        return view

    relay.answer = answer


def test_the_chart_draws_the_largest_of_300_people_and_lists_them_all(browser, relay):
    """Months of use by so many cannot be played, so they are put into the answer on the way."""
    starts = {"month": ["2025-01-01", "2025-03-01"], "week": ["2025-01-13", "2025-03-03"]}

    def usage(view, query):
        items = [
            {"period": start, "user": f"user-{n}", "resource": resource, "hours": n * size}
            for start in starts[query.get("per", "month")]
            for resource, size in (("cpu", 10), (GPU, 1))
            for n in range(1, 301)
        ]
        return {"items": items} if view == "usage" else {}

    def columns():
        return browser.run(
            "return [...document.querySelector('.columns').children].map((e) => e.title)"
        )

    change_history(relay, usage)
    largest = {f"user-{n}": 2 * n for n in range(300, 293, -1)}
    page = f"{relay.url}#/history?from=2025-01-15&to=2025-03-04&per=month"
    for _ in browser.at_each_width(page, "History"):
        assert totals(browser) == largest | {"293 more people": 293 * 294, "Total": 300 * 301}
        assert [each.partition("\n")[0] for each in columns()] == [
            "2025-01-15 to 2025-01-31: 45,150",
            "",
            "2025-03-01 to 2025-03-04: 45,150",
        ]
    heights = browser.run("""
        const parts = document.querySelectorAll(".columns, .columns > :first-child i");
        return [...parts].map((each) => each.getBoundingClientRect().height);
    """)
    top = float(browser.texts(".level")[-1].replace(",", ""))
    assert sum(heights[1:]) / heights[0] == pytest.approx(45_150 / top, rel=0.01)

    browser.click("List all 300 people")
    browser.click("Last")
    wait_for_value(
        lambda: totals(browser, ".everyone"), {f"user-{n}": 2 * n for n in range(1, 101)}
    )
    browser.tab_to("Resource")
    browser.press("c")
    wait_for_value(lambda: totals(browser)["user-300"], 6000)
    browser.tab_to("Per\n")
    browser.press("w")
    wait_for_value(lambda: [bool(each) for each in columns()], [True, *[False] * 6, True])
    browser.run("document.querySelector('.columns a').click()")
    assert parameters(browser) == {
        "from": "2025-01-15",
        "to": "2025-01-19",
        "resource": "cpu",
        "per": "week",
    }


def test_problems_are_warnings_and_a_history_that_is_off_says_so(browser, relay, team):
    team.queue()
    team.submit("job", managedBy=NOBODY)
    run_a_while(team, "job")
    changes = {"problems": [f"The database said {MARKUP}"]}
    change_history(relay, lambda *_: changes)
    pages = {"history": "History", f"history/{team.name}/job": "job", "usage": "Usage"}
    for page, heading in pages.items():
        browser.open(f"{relay.url}#/{page}", heading)
        wait_for_value(lambda: browser.texts(".notice.warn"), changes["problems"])
    browser.expect_text("hours", "[aria-label='Resource-hours'] th")  # Without usageHistory.

    changes = {"enabled": False, "items": []}
    for page, heading in pages.items():
        browser.open(f"{relay.url}#/{page}", heading)
        browser.expect_text("Job history is off. The setting jobHistory.enable turns it on.")
