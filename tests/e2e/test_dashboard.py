"""The dashboard's pages, in Chromium."""

import re
from urllib.parse import quote

import pytest
from selenium.webdriver.common.keys import Keys

from tests.cluster import nodes as simulator
from tests.cluster.api import ApiError
from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import Cohort, Pod
from tests.cluster.process import LOOPBACK, free_port
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import MARKUP, line_up, name_of
from .team import GPU, RUNNING, WAITING
from .test_checks import Check, checked_queue, reserve
from .test_lab import LAB, lab  # noqa: F401
from .training import NOBODY, RACK, REQUIRED
from .views import Viewer, bind, token_of, user_of

SHARED = f"{LOOPBACK}:{free_port()}"
IN_ADDRESS = quote(MARKUP, safe="")

pytestmark = pytest.mark.config({"dashboard": {"bindAddress": SHARED}})


@pytest.mark.usefixtures("lab")
def test_the_lab_shows_its_limit_and_job_3_ahead_of_job_2_and_follows_them(
    browser, url, plane, api
):
    plane.kubectl("apply", "-f", LAB / "queues.yaml")
    plane.kubectl("create", "-f", LAB / "jobs.yaml")
    browser.open(url, "Overview")
    browser.expect_text("4 / 4")
    browser.click("shared-cluster-queue")
    browser.expect_jobs("Waiting", ["lab-job-3-high", "lab-job-2-low"])
    browser.expect_jobs("Running", ["lab-job-1-low"])
    quota = [(row["Resource"], row["Used"], row["Quota"]) for row in browser.rows("Quota")]
    assert quota == [("cpu", "4", "4"), ("memory", "0", "8Gi")]
    first, second = browser.rows("Waiting")
    assert (first["#"], first["Priority"], second["#"]) == ("1", "1,000", "2")
    assert "insufficient unused quota for cpu" in first["Why it waits"]

    (pod,) = wait_for(lambda: api.items(Pod, "ai-team-b"), "the pod of job 1")
    api.patch(pod, {"metadata": {"annotations": {simulator.EXIT: "0"}}})
    browser.expect_jobs("Running", ["lab-job-3-high"])
    browser.expect_jobs("Waiting", ["lab-job-2-low"])

    browser.click("lab-job-2-low")
    browser.expect_heading("lab-job-2-low")
    browser.expect_text("4 short", "[aria-label='Why it waits']")
    browser.expect_text("lab-job-3-high", "[aria-label='Who holds what it needs']")
    browser.expect_text("Verified", ".remedies")


def test_the_tree_nests_cohorts_and_shows_who_borrows(browser, url, team):
    top, below = team.unique("top"), team.unique("below")
    team.create(Cohort(below, spec={"parentName": top}))
    borrower = name_of(team.queue({"cpu": 1}, cohortName=below))
    lender = name_of(team.queue({"cpu": 4}, "lender", cohortName=top))
    team.submit("job", {"cpu": 3}, managedBy=NOBODY)
    team.expect(job=RUNNING)

    browser.open(f"{url}#/cohort/{top}", top)
    rows = browser.rows("Cohorts and ClusterQueues")
    assert [(row["Name"].split()[0], " ".join(row["cpu"].split())) for row in rows] == [
        (top, "3 / 5"),
        (below, "3 / 1 2 borrowed"),
        (borrower, "3 / 1 2 borrowed"),
        (lender, "0 / 4"),
    ]


def test_topology_leads_from_blocks_down_to_the_free_gpus_of_nodes(browser, url, training_team):
    team = training_team
    team.racks({"b1/r1/n1": 8, "b1/r1/n2": 4, "b1/r2/n3": 2})
    team.train("job", 1, {REQUIRED: RACK}, gpus=6)
    team.expect(job=RUNNING)

    def free():
        cards = browser.texts(".domains li")
        return {team.short(c.split()[0]): re.search(r"\d+ of \d+", c)[0] for c in cards}

    browser.open(f"{url}#/topology?flavor={team.unique('racks')}", "Topology")
    wait_for_value(free, {"b1": "8 of 14"})
    browser.click("b1")
    wait_for_value(free, {"r1": "6 of 12", "r2": "2 of 2"})
    browser.click("r1")
    wait_for_value(free, {"n1": "2 of 8", "n2": "4 of 4"})


def test_the_keyboard_alone_pages_through_a_line_and_the_address_keeps_the_place(
    browser, url, team, api
):
    queue, names = line_up(team, 52)
    assert [
        each["job"]["name"] for each in Viewer(api)("pending", clusterQueue=queue)["items"]
    ] == names
    browser.open(url, "Overview")
    browser.tab_to("Skip to the content")
    browser.press(Keys.ENTER)
    browser.tab_to("Find")
    browser.press(queue, Keys.ENTER)
    browser.tab_to(queue)
    browser.press(Keys.ENTER)
    browser.expect_jobs("Waiting", names[:50])
    browser.tab_to("Next")
    browser.press(Keys.ENTER)
    browser.expect_jobs("Waiting", names[50:])
    assert browser.focus() == "Next"

    browser.driver.refresh()
    browser.expect_jobs("Waiting", names[50:])
    browser.tab_to("Jobs")
    browser.press(Keys.ENTER)
    browser.expect_heading("Jobs")
    browser.tab_to("Go to the job")
    browser.press(f"{team.name}/waits-51", Keys.ENTER)
    browser.expect_heading("waits-51")
    browser.expect_text("Place in line\n52")


def test_an_update_keeps_the_focus_on_its_job_and_the_page_where_it_is(browser, url, team):
    queue, names = line_up(team, 20)
    browser.open(f"{url}#/queue/{queue}", queue)
    browser.expect_jobs("Waiting", names)
    browser.tab_to("waits-15")
    scrolled = browser.run("return scrollY")
    assert scrolled > 0

    team.api.patch(team.workload("waits-15"), {"spec": {"priority": 10}})
    names.remove("waits-15")
    browser.expect_jobs("Waiting", ["waits-15", *names])
    assert browser.focus() == "waits-15"
    assert browser.run("return scrollY") > scrolled / 2  # It may follow the rows that moved down.


def test_markup_in_a_message_or_an_address_stays_text(browser, url, team):
    check = Check(team, "check")
    checked_queue(team, check)
    reserve(team)
    check.say("job", "Pending", MARKUP)
    browser.open(f"{url}#/workload/{team.name}/job", "job")
    browser.expect_text(MARKUP, "[aria-label='Admission checks']")
    browser.open(f"{url}#/{IN_ADDRESS}", "This address is not right")
    browser.expect_text(MARKUP)
    assert browser.texts("main img") == []


def marked(value, key=None):
    """`value` with markup after each string but times and the words that the pages act on."""
    if isinstance(value, dict):
        is_by_resource = key in ("requests", "capacity", "free")
        return {k + MARKUP * is_by_resource: marked(v, k) for k, v in value.items()}
    if isinstance(value, list):
        return [marked(each) for each in value]
    is_text = isinstance(value, str) and key not in ("state", "kind") and not value.endswith("Z")
    return value + MARKUP if is_text else value


def test_markup_in_every_name_stays_text_on_every_page(browser, relay, training_team, api):
    """Kubernetes allows no such names, so they are changed on the way."""
    team = training_team
    cohort = team.unique("cohort")
    queue = name_of(team.racks({"b1/r1/n1": 2}, cohortName=cohort))
    for name, state in (("runs", RUNNING), ("waits", WAITING)):
        team.train(name, 1, {REQUIRED: RACK}, gpus=2)
        team.expect(**{name: state})
    relay.answer = lambda path: marked(api.call("GET", path.replace(IN_ADDRESS, "")))

    pages = {
        "": queue,
        f"cohort/{cohort}{IN_ADDRESS}": GPU,
        f"queue/{queue}{IN_ADDRESS}": "waits",
        "jobs": "runs",
        "timeline": "runs",
        "topology": "b1",
        f"workload/{team.name}/waits": "runs",
        f"workload/{team.name}/runs": "n1",
        f"history/{team.name}/runs": "n1",
    }
    for page, name in pages.items():
        browser.driver.get("about:blank")
        browser.driver.get(f"{relay.url}#/{page}")
        browser.expect_text(name + MARKUP)
        assert browser.texts("main img") == []
    browser.expect_text("admin" + MARKUP, "header")


def test_an_outage_marks_the_figures_as_old_and_a_refusal_removes_them(browser, relay, team):
    def refuse(status):
        def answer(path):
            raise ApiError("GET", path, status, "it is switched off")

        relay.answer = answer

    queue, names = line_up(team, 1)
    working = relay.answer
    browser.open(f"{relay.url}#/queue/{queue}", queue)
    refuse(503)
    browser.expect_text("it is switched off", "#trouble")
    assert browser.jobs("Waiting") == names
    refuse(401)
    browser.expect_heading("You are not signed in")
    assert browser.jobs("Waiting") == []
    relay.answer = working
    browser.expect_jobs("Waiting", names)
    assert browser.texts("#trouble") == [""]


def test_empty_and_missing_things_say_so(browser, url, team):
    queue = name_of(team.queue())
    browser.open(f"{url}#/queue/{queue}", queue)
    browser.expect_text("Nothing is waiting.")
    browser.open(f"{url}#/timeline?clusterQueue={queue}", "Timeline")
    browser.expect_text("Nothing runs")
    for page in ("queue/absent", "cohort/absent", f"workload/{team.name}/absent"):
        browser.open(f"{url}#/{page}", "Not found")
        browser.expect_text("absent")


def test_the_theme_follows_the_system_until_one_is_chosen(browser, url):
    def is_dark():
        colour = browser.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    browser.open(url, "Overview")
    assert not is_dark()
    dark = [{"name": "prefers-color-scheme", "value": "dark"}]
    browser.devtools("Emulation.setEmulatedMedia", features=dark)
    assert is_dark()
    browser.tab_to("Theme")
    browser.press(Keys.SPACE)
    browser.driver.refresh()
    browser.expect_heading("Overview")
    assert not is_dark()


def test_a_batch_user_names_one_namespace_and_sees_other_teams_as_totals(
    browser, binary, plane, team, new_team
):
    queue, _ = line_up(team, 1)
    mine, also_mine = new_team(), new_team()
    for each, job in ((mine, "mine"), (also_mine, "also-mine")):
        each.local_queue({"metadata": {"name": queue}})
        each.submit(job)
        each.expect(**{job: WAITING})
    bind(also_mine, mine.name)
    user_of(plane, mine)
    kubeconfig = plane.write_kubeconfig(mine.name, token_of(plane, mine))

    with dashboard(binary, kubeconfig) as url:
        browser.open(f"{url}#/queue/{queue}", "Which namespace is yours?")
        browser.tab_to("Namespace")
        browser.press(mine.name, Keys.ENTER)
        browser.expect_jobs("Waiting", ["mine", "also-mine"])
        assert [row["#"] for row in browser.rows("Waiting")] == ["2", "3"]
        browser.expect_text("Not shown: 1 workload of other teams.")
        assert "waits-0" not in browser.driver.page_source
        browser.open(f"{url}#/workload/{team.name}/waits-0", "You may not see this")


def test_the_shared_dashboard_works_behind_a_proxy_that_passes_a_token(browser, plane, team):
    queue, names = line_up(team, 1)
    user_of(plane, team)
    headers = {"X-Forwarded-Access-Token": token_of(plane, team)}
    browser.devtools("Security.setIgnoreCertificateErrors", ignore=True)
    browser.devtools("Network.enable")
    browser.devtools("Network.setExtraHTTPHeaders", headers=headers)
    try:
        browser.open(f"https://{SHARED}/?namespace={team.name}#/queue/{queue}", queue)
        browser.expect_jobs("Waiting", names)
        browser.expect_text(f"system:serviceaccount:{team.name}:user", "header")
        team.delete(names[0])
        browser.click("Its history")
        browser.expect_jobs("Ended jobs", names)
    finally:
        browser.devtools("Network.setExtraHTTPHeaders", headers={})
