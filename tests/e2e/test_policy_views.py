"""The view `policies`, and the command and the pages that show it."""

import json
import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import Budget, QueuePolicy, Reservation, ResourceFlavor
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import MARKUP, name_of, words
from .people import USER
from .plugin import table
from .team import RUNNING, TIME_LIMIT, WAITING
from .views import Viewer

pytestmark = pytest.mark.together

HOSTILE = f"{MARKUP}\u202e"


def target(obj):
    return {"kind": obj["kind"], "name": name_of(obj)}


def enact(team, kind, name, **spec):
    """Returns the policy's name, once it is in force."""
    name = name_of(team.create(kind(team.unique(name), spec=spec)))
    wait_for_value(lambda: Viewer(team.api).status("policies", name=name, active="true"), 200)
    return name


def submit(team, name, user, minutes=10, sweep=None):
    annotations = {USER: user, "usher/sweep": sweep}
    team.submit(name, annotations=annotations, labels={TIME_LIMIT: str(60 * minutes)})


@pytest.fixture
def site(team, new_team):
    """Two teams in one ClusterQueue.  In each, a user is at their limit, a job is in the way of a
    maintenance in an hour, and another is held back by it."""
    queue, rival = team.queue({"cpu": 10}), new_team()
    rival.local_queue(queue)
    ana, secret = team.unique("ana"), rival.unique("secret")
    limits = enact(
        team,
        QueuePolicy,
        "limits",
        target=target(queue),
        perUser={"running": 1, "resources": {"cpu": 4}},
        exceptions=[{"users": [secret], "perUser": {"pending": 7}}],
        priority={"max": 100},
    )
    budget = enact(team, Budget, "hours", target=target(queue), hours={"cpu": 48}, period="None")
    for owner, user in ((team, ana), (rival, secret)):
        submit(owner, "runs", user, minutes=120)
        owner.expect(runs=RUNNING)
    start = (datetime.now(UTC) + timedelta(hours=1)).isoformat(timespec="seconds")
    window = enact(
        team, Reservation, "window", target=target(queue), start=start, duration="2h", reason=MARKUP
    )
    for name in ("scan-1", "scan-2", "scan-3"):
        submit(team, name, ana, sweep="scan")
    submit(team, "long", HOSTILE, minutes=120)
    submit(rival, "secret-job", rival.unique("secret2"), minutes=120)
    team.expect_reason("scan-3", limits)
    team.expect_reason("long", window)
    rival.expect_reason("secret-job", window)
    names = {"limits": limits, "budget": budget, "window": window, "queue": name_of(queue)}
    return SimpleNamespace(rival=rival, ana=ana, secret=secret, **names)


def jobs_of(listed):
    return [each["job"]["name"] for each in listed["items"]]


def test_each_caller_sees_their_policies_and_no_name_of_another_team(api, team, site, user):
    rival, hours = site.rival, {"cpu": 5}
    enact(rival, Budget, "secret-user", target={"kind": "User", "name": site.secret}, hours=hours)
    local = {"kind": "LocalQueue", "namespace": rival.name, "name": "main"}
    enact(rival, Budget, "secret-queue", target=local, hours=hours)
    own_queue = target(rival.queue(name="own"))
    elsewhere = enact(rival, QueuePolicy, "secret", target=own_queue, fairBetweenUsers=True)
    anas = enact(team, Budget, "ana", target={"kind": "User", "name": site.ana}, hours=hours)

    whole = Viewer(api)("policies", clusterQueue=site.queue, daily="true")
    assert (whole["totalBudgets"], whole["problems"]) == (4, [])
    (policy,), (reservation,) = whole["queuePolicies"], whole["reservations"]
    users = {each["user"]: each for each in policy["users"]}
    assert users[site.ana] == {
        "user": site.ana,
        "running": 1,
        "pending": 3,
        "resources": {"cpu": 1},
        "limits": {"running": 1, "priority": 100, "resources": {"cpu": 4}},
    }
    assert (users[site.secret]["exception"], users[site.secret]["limits"]["pending"]) == (True, 7)
    assert jobs_of(reservation["inTheWay"]) == ["runs", "runs"]
    assert jobs_of(reservation["heldBack"]) == ["long", "secret-job"]

    own = user.viewer("policies", daily="true")
    assert "secret" not in json.dumps(own)
    assert not re.search(rf"{rival.name}\b", json.dumps(own))
    (policy,), (reservation,) = own["queuePolicies"], own["reservations"]
    me = f"system:serviceaccount:{team.name}:user"
    assert [each["user"] for each in policy["users"]] == [me, site.ana, HOSTILE]
    assert policy["otherUsers"] == 2
    for listed, job in (("inTheWay", "runs"), ("heldBack", "long")):
        assert (jobs_of(reservation[listed]), reservation[listed]["others"]) == ([job], 1)
    budgets = {each["name"]: each["resources"][0] for each in own["budgets"]}
    assert budgets.keys() == {site.budget, anas}
    both = budgets[site.budget]
    assert both["rate"] == 2
    left = datetime.fromisoformat(both["runsOutAt"]) - datetime.fromisoformat(own["now"])
    assert left / timedelta(hours=1) == pytest.approx((48 - both["spent"]) / 2, abs=0.001)
    assert sum(each["hours"] for each in both["days"]) == pytest.approx(both["spent"], abs=0.002)

    # Asking by name tells no more.
    assert user.viewer("policies", user=site.secret)["queuePolicies"][0]["users"] == []
    assert user.viewer.status("policies", name=elsewhere) == 404
    assert user.viewer.status("policies", kind="Quota") == 400

    limits, budgets, windows = map(table, user("policies").split("\n\n"))
    assert [(row["USER"], row["RUNNING"], row["PENDING"], row["RESOURCES"]) for row in limits] == [
        ("(each)", "1", "-", "cpu=4"),
        (f"{me} (you)", "0/1", "0", "cpu=0/4"),
        (site.ana, "1/1", "3", "cpu=1/4"),
        (MARKUP + "\\u202e", "0/1", "1", "cpu=0/4"),
    ]
    (row,) = (each for each in budgets if each["BUDGET"] == site.budget)
    assert (row["HOURS"], row["RATE"], row["RESETS"]) == ("48", "2/h", "-")
    (row,) = windows
    assert (row["KEEPS"], row["IN-THE-WAY"], row["HELD-BACK"]) == ("everything", "2", "2")
    jobs = table(user("policies", site.window).split("\n\n")[1])
    assert [row["JOB"] for row in jobs] == ["runs", "(1 more)", "long", "(1 more)"]
    mine = json.loads(user("policies", "--mine", "-o", "json"))
    assert [each["user"] for each in mine["queuePolicies"][0]["users"]] == [me]
    assert [each["name"] for each in mine["budgets"]] == [site.budget]
    assert f"did you mean {site.limits}?" in user.refused("policies", site.limits[:-1])
    assert site.window in user.completions("policies", "")


def test_the_command_says_that_no_policy_applies_or_that_one_is_not_in_force(team, user):
    team.local_queue({"metadata": {"name": team.unique("missing")}})
    nothing = f"No policy applies to the queues of namespace {team.name}.\n"
    assert user.kubectl("usher", "policies") == ("", nothing)
    spec = {"target": {"kind": "ClusterQueue", "name": team.unique("missing")}, "hours": {"cpu": 1}}
    team.create(Budget(team.unique("b"), spec=spec))
    wait_for(lambda: user.viewer("policies")["budgets"], "the Budget")
    out, err = user.kubectl("usher", "policies")
    assert table(out)[0]["BUDGET"] == f"{team.unique('b')} (not in force)"
    assert f"ClusterQueue {team.unique('missing')} doesn't exist" in err


def test_the_pages_lead_from_a_job_to_its_policy(api, team, site, browser, url):
    for _ in browser.at_each_width(f"{url}#/policies?clusterQueue={site.queue}", "Policies"):
        assert "of 48 hours of cpu" in words(browser.texts(".budgets figcaption")[0])
        assert MARKUP in browser.texts(".terms")[0]
    users = {row["User"]: words(row["Running"]) for row in browser.rows("Limits per user")}
    assert (users[site.ana], users[HOSTILE]) == ("1 / 1 at the limit", "0 / 1")
    assert browser.texts("main img") == []

    browser.open(f"{url}#/timeline?clusterQueue={site.queue}", "Timeline")
    badges = browser.texts("section[aria-label=Reservations] .timeline .badge")
    assert badges == ["In the way"] * 2 + ["Held back"] * 2
    assert len(browser.texts("section[aria-label=Running] .rules i")) == 1
    browser.click("long")
    browser.expect_heading("long")
    browser.click(site.window)
    browser.expect_heading(site.window)

    for _ in browser.at_each_width(f"{url}#/queue/{site.queue}", site.queue):
        named = browser.texts("section[aria-label=Policies] td.job > a")
        assert named == [site.budget, site.window, site.limits]
    assert browser.jobs("Waiting") == ["scan3 jobs", "long", "secret-job"]
    browser.click("scan")
    browser.expect_jobs("Waiting", ["scan-1", "scan-2", "scan-3"])
    browser.click("scan-2")
    browser.expect_heading("scan-2")
    browser.click(site.limits)
    browser.expect_heading(site.limits)
    assert len(browser.rows("Users")) == 4

    api.patch(Budget(site.budget), {"spec": {"hours": {"cpu": "1u"}}})
    browser.open(f"{url}#/policies/Budget/{site.budget}", site.budget)
    browser.expect_text("Spent: jobs are held", ".heading")
    submit(team, "short", team.unique("bo"))
    team.expect(short=WAITING)
    browser.open(f"{url}#/workload/{team.name}/short", "short")
    browser.expect_text(f"See Budget {site.budget}", ".verdict")


def test_a_queues_page_says_when_quota_exceeds_the_nodes_or_is_scaled(team, browser, url):
    label = {"example.com/pool": team.name}
    flavor = team.flavor(nodeLabels=label)
    team.node("one", capacity={"cpu": "4"}, labels=label)
    queue = name_of(team.queue({"cpu": 8}))
    amounts = "all queues together are promised 8 cpu, and its 1 ready node can hold 4 cpu."
    browser.open(f"{url}#/queue/{queue}", queue)
    browser.expect_text(f"Flavor {flavor} has more quota than nodes: {amounts}", ".notice")
    patch = {"metadata": {"annotations": {"usher/quota-from-nodes": "true"}}}
    team.api.patch(ResourceFlavor(flavor), patch)
    browser.expect_text(f"flavor {flavor} are scaled to its nodes: {amounts}", ".notice")


# The corners of each line of a chart, as fractions of its width and of the limit's height.
LINES = """
    const corners = (kind) => document.querySelector(`.budgets path.${kind}`)
        .getAttribute("d").match(/[\\d.]+ [\\d.]+/g).map((each) => each.split(" ").map(Number));
    const [[[, limit]], [[, zero]]] = [corners("limit"), corners("spent")];
    const place = ([x, y]) => [x / 1000, (zero - y) / (zero - limit)].map((n) => +n.toFixed(2));
    const line = (kind) => [...new Set(corners(kind).map(place).map(String))];
    return ["spent", "projection"].map(line);
"""


@pytest.mark.offline
def test_a_budgets_chart_has_its_days_and_its_projection(binary, stand_in, browser):
    days = [{"day": "2026-04-01", "hours": 100}, {"day": "2026-04-15", "hours": 300}]
    spending = {"resource": "cpu", "limit": 1000, "spent": 400, "rate": 600 / 144}
    spending["runsOutAt"] = "2026-04-22T00:00:00Z"
    budget = {
        "name": "april",
        "target": {"kind": "User", "name": "ana"},
        "active": True,
        "flavors": [],
        "periodStart": "2026-04-01T00:00:00Z",
        "resetsAt": "2026-05-01T00:00:00Z",
    }
    budgets = []

    def answer(path):
        query = dict(parse_qsl(urlsplit(path).query))
        resources = [spending | ({"days": days} if "daily" in query else {})]
        return {
            "now": "2026-04-16T00:00:00Z",
            "user": "ana",
            "all": True,
            "totalBudgets": 200 * len(budgets),
            "budgets": [each | {"resources": resources} for each in budgets],
        } | {key: [] for key in ("namespaces", "clusterQueues", "reservations", "queuePolicies")}

    stand_in.answer = answer
    with dashboard(binary, stand_in.kubeconfig) as url:
        browser.open(f"{url}#/policies", "Policies")
        browser.expect_text("No policy applies here.")
        budgets.append(budget)
        browser.expect_text("Runs out in 6 d")
        browser.expect_text("6 of 200")
        lines = [["0,0", "0.03,0.1", "0.47,0.1", "0.5,0.4"], ["0.5,0.4", "0.7,1"]]
        wait_for_value(lambda: browser.run(LINES), lines)
