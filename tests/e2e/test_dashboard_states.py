"""Every page of the dashboard shows and counts workloads as what they are."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.cluster.kinds import LocalQueue
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import line_up, name_of, words
from .team import RUNNING, SLOW_TO_END, TIME_LIMIT, WAITING
from .test_checks import Check, checked_queue, reserve
from .training import NOBODY
from .views import Viewer

pytestmark = pytest.mark.together

HOLD = {"usher/hold": "true"}

# The kinds of bar in each row of a section of the timeline, by job.
BARS = """
    const rows = document.querySelectorAll(`[aria-label="${arguments[0]}"] .timeline li`);
    const kinds = (row) => [...row.querySelectorAll(".track > *")].map((bar) => bar.classList[0]);
    return [...rows].map((row) => [row.querySelector("a").innerText, kinds(row)]);
"""


def bars(browser, section):
    return dict(browser.run(BARS, section))


def test_all_pages_tell_running_from_what_only_holds_quota(browser, url, team, api):
    check, cohort = Check(team, "check"), team.unique("cohort")
    queue = name_of(checked_queue(team, check, quota={"cpu": 5}, cohortName=cohort))
    reserve(team, "reserved")
    reserve(team, "starting", pod={"nodeSelector": {"no": "node"}})
    for name in ("running", "evicting", "ending"):
        reserve(team, name, pod_annotations=SLOW_TO_END)
    for name in ("starting", "running", "evicting", "ending"):
        check.say(name, "Ready")
    for name in ("running", "evicting", "ending"):
        team.running_pods(name)
    team.set_active("evicting", False)
    team.delete("ending", propagationPolicy="Foreground")

    def states():
        return sorted(row["state"] for row in Viewer(api, team.name)("running")["items"])

    wait_for_value(states, ["Ending", "Evicting", "Reserved", "Running", "Starting"])
    others = ["1 reserved", "1 starting", "1 evicting", "1 ending"]
    for page, heading, table in (
        (f"cohort/{cohort}", cohort, "Cohorts and ClusterQueues"),
        (f"queue/{queue}", queue, "LocalQueues"),
        (f"jobs?namespace={team.name}", "Jobs", None),
        (f"timeline?clusterQueue={queue}", "Timeline", None),
    ):
        for _ in browser.at_each_width(f"{url}#/{page}", heading):
            assert browser.figures()["Running"] == "1 and " + ", ".join(others)
            if table:
                cells = {words(row["Running"]) for row in browser.rows(table)}
                assert cells == {" + ".join(["1", *others])}
    assert bars(browser, "Running") == {
        "evicting": ["evicting"],
        "ending": ["ending"],
        "reserved": ["reserved", "open"],
        "starting": ["starting", "open"],
        "running": ["running", "open"],
    }

    for _ in browser.at_each_width(f"{url}#/workload/{team.name}/starting", "starting"):
        assert "Starting" in browser.texts(".title .badge")
        assert "Has run" not in browser.figures()
        browser.expect_text("node affinity/selector", "[aria-label='Why it does not run yet']")


@pytest.mark.alone
def test_the_overview_counts_all_that_the_jobs_page_lists_as_waiting(browser, url, team):
    line_up(team, 1)
    team.create(LocalQueue("dangling", team.name, spec={"clusterQueue": "missing"}))
    team.submit("held", annotations=HOLD)
    team.submit("no-local-queue", queue="missing")
    team.submit("no-cluster-queue", queue="dangling")

    for _ in browser.at_each_width(url, "Overview"):
        expected = "4 including 1 held, 2 whose queue is missing"
        wait_for_value(lambda: browser.figures()["Waiting"], expected)
    for _ in browser.at_each_width(f"{url}#/jobs", "Jobs"):
        assert browser.figures()["Waiting"] == "4 including 1 held"
        assert len(browser.jobs("Waiting")) == 4


def test_choosing_another_namespace_drops_the_local_queue_of_the_last(browser, url, team, new_team):
    queue, other = team.queue({"cpu": 0}), new_team()
    other.local_queue(queue, "theirs")
    other.submit("waits", queue="theirs", managedBy=NOBODY)
    other.expect(waits=WAITING)
    browser.open(f"{url}#/jobs?namespace={team.name}&localQueue=main", "Jobs")
    browser.expect_text(other.name, "select[name=namespace]")
    Select(browser.driver.find_element(By.NAME, "namespace")).select_by_value(other.name)
    browser.expect_jobs("Waiting", ["waits"])


def test_the_timeline_accounts_for_every_job(browser, url, team):
    queue = name_of(team.queue({"cpu": 52}))

    def submit(name, hours, cpus=1, **options):
        labels = {TIME_LIMIT: hours and str(3600 * hours)}
        team.submit(name, {"cpu": cpus}, labels=labels, managedBy=NOBODY, **options)

    submit("endless", None)
    for n in range(51):
        submit(f"runs-{n}", 60 - n)
    team.expect(**{"runs-50": RUNNING})
    submit("next", 1)
    submit("unknown", 1, cpus=52)
    submit("never", 1, cpus=53)
    submit("held", 1, annotations=HOLD)
    team.expect(next=WAITING, unknown=WAITING, never=WAITING)

    for _ in browser.at_each_width(f"{url}#/timeline?clusterQueue={queue}&hours=1", "Timeline"):
        wait_for_value(lambda: browser.figures()["No estimate"], "3 1 unknown, 1 never, 1 held")
        assert [words(each) for each in browser.jobs("No estimate")] == [
            "unknown",
            "never",
            "heldInactive",
        ]
        assert bars(browser, "Forecast")["next"][-1] == "beyond"
        assert browser.texts(".beyond")[0].startswith("starts in ")
        assert list(bars(browser, "Running")) == [f"runs-{n}" for n in range(50, 0, -1)]
    browser.click("Next")
    wait_for(lambda: list(bars(browser, "Running")) == ["runs-0", "endless"], "the second page")
    assert "running=50" in browser.driver.current_url
    assert list(bars(browser, "Forecast")) == ["next"]


# Whether all the text of each element shows, within the window.
IS_WHOLE = """
    return [...document.querySelectorAll(arguments[0])].map((each) => {
        const { left, right } = each.getBoundingClientRect();
        return left >= 0 && right <= innerWidth && each.scrollHeight <= each.clientHeight;
    });
"""


def test_on_a_phone_the_whole_reason_shows_on_every_page_that_gives_it(browser, url, team):
    queue = name_of(team.queue({"cpu": 1, "memory": "1Gi"}, name="q" * 50))
    job = "j" * 60
    team.submit(job, {"cpu": 2, "memory": "2Gi"}, queue="q" * 50)
    team.expect(**{job: WAITING})
    for page, heading, selector in (
        (f"jobs?namespace={team.name}", "Jobs", "td.reason span"),
        (f"queue/{queue}", queue, "td.reason span"),
        (f"timeline?clusterQueue={queue}", "Timeline", "td.reason span"),
        (f"workload/{team.name}/{job}", job, ".verdict"),
    ):
        for width in browser.at_each_width(f"{url}#/{page}", heading):
            browser.expect_text("quota for memory", selector)
            assert width > 1000 or browser.run(IS_WHOLE, selector) == [True]
