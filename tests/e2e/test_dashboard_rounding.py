"""The dashboard's rounding never makes full, empty or equal of what is not."""

import pytest

from .browsing import name_of, words
from .team import RUNNING, WAITING
from .training import NOBODY

pytestmark = pytest.mark.together

GI = 2**30

# In pixels: what is used, and what is left, of each bar.
BARS = """
    const width = (each) => each.getBoundingClientRect().width;
    return [...document.querySelectorAll(".meter")].map((bar) => {
        const used = width(bar.querySelector(".own")) + width(bar.querySelector(".borrowed"));
        return [used, width(bar) - used];
    });
"""


def test_nearly_full_nearly_empty_and_nearly_enough_read_as_such(browser, url, team):
    cohort = team.unique("cohort")
    queue = name_of(team.queue({"cpu": "25100", "memory": "1000Gi"}, cohortName=cohort))
    team.submit("runs", {"cpu": "24999800m", "memory": "4Gi"}, managedBy=NOBODY)
    team.submit("waits", {"cpu": "100400m"}, managedBy=NOBODY)
    team.expect(runs=RUNNING, waits=WAITING)

    for _ in browser.at_each_width(f"{url}#/cohort/{cohort}", cohort):
        assert browser.figures()["cpu"] == "25,000 of 25,100 · 99.6%"
        assert browser.figures()["memory"] == "4Gi of 1,000Gi · 0.4%"
        bars = browser.run(BARS)
        assert len(bars) == 6 and min(map(min, bars)) >= 2
    for _ in browser.at_each_width(f"{url}#/workload/{team.name}/waits", "waits"):
        (row,) = browser.rows("Why it waits")
        assert (row["Needs"], row["Available"], row["Quota"]) == ("100.4", "100.2", "0.2 short")

    team.submit("fills", {"cpu": "100100m"}, managedBy=NOBODY)
    team.expect(fills=RUNNING)
    for _ in browser.at_each_width(f"{url}#/cohort/{cohort}", cohort):
        assert browser.figures()["cpu"] == "25,099.9 of 25,100 · >99.9%"
        assert words(browser.rows("Cohorts and ClusterQueues")[1]["cpu"]) == "25,099.9 / 25,100"
    browser.open(f"{url}#/queue/{queue}", queue)
    assert [browser.rows("Quota")[0][each] for each in ("Used", "Quota")] == ["25,099.9", "25,100"]


def test_the_formats_at_their_edges(browser, url):
    def evaluate(expression, *values):
        script = f"const v = [...arguments]; return import('./format.js').then((f) => {expression})"
        return browser.run(script, *values)

    def amounts(resource, *values):
        return evaluate(f"v.map(f.amountsOf('{resource}', v))", *values)

    browser.open(url, "Overview")
    parts = (0, 1, 40, 5000, 9949, 9960, 9999, 10_000, 10_001, 10_040, 25_000)
    assert evaluate("v.map((each) => f.share(each, 10000))", *parts) == [
        *("0%", "<0.1%", "0.4%", "50%", "99%", "99.6%", ">99.9%"),
        *("100%", ">100%", "100.4%", "250%"),
    ]
    assert amounts("cpu", 0, 0.001, 1234.4, 1234.4) == ["0", "0.001", "1,234", "1,234"]
    assert amounts("", 0.9996, 1, 2.004) == ["0.9996", "1", "2"]
    assert amounts("memory", GI - 2**16, GI) == ["1,023.9Mi", "1Gi"]
    assert amounts("memory", 100 * GI, 100 * GI + 1) == ["100Gi", "100.000000001Gi"]
    assert evaluate("f.sum(v, (each) => each) === 0.3", 0.1, 0.2)
    durations = evaluate("v.map((seconds) => f.duration(1000 * seconds))", 0.4, 59, 3590, 90_000)
    assert durations == ["<1 s", "59 s", "1 h", "1 d 1 h"]


def test_a_plots_legend_tells_close_values_apart(browser, url):
    browser.open(url, "Overview")
    legend = browser.run("""
        return Promise.all([import("./dom.js"), import("./plot.js")]).then(([dom, { plot }]) => {
            const series = (value) => ({ name: value, label: "", points: [{ time: 0, value }] });
            const box = document.createElement("div");
            dom.patch(box, plot("Weight", [0.9998, 1].map(series), { to: 60_000 }));
            return [...box.querySelectorAll("li b")].map((each) => each.textContent);
        });
    """)
    assert legend == ["0.9998", "1"]
