"""The dashboard marks its figures stale while the server hangs, and only then."""

import threading

import pytest

from tests.cluster.wait import wait_for, wait_for_value

from .browsing import line_up

pytestmark = pytest.mark.together

# Counts, by the page's own timers, the seconds for which it goes on saying "Live".  A busy machine
# delays those timers as much as the page's others.
COUNT_SECONDS = """
    window.liveSeconds = 0;
    clearInterval(window.counter);
    const isLive = () => document.getElementById("live").innerText === "Live";
    window.counter = setInterval(() => (liveSeconds += isLive()), 1000);
"""


@pytest.fixture
def hang(relay):
    """hang(text) leaves requests with `text` in their path unanswered, until hang.end.set()."""
    working = relay.answer

    def start(text):
        def answer(path):
            if text in path:
                start.paths.append(path)
                start.end.wait()
            return working(path)

        relay.answer = answer

    start.end, start.paths = threading.Event(), []
    yield start
    start.end.set()


def test_a_server_that_hangs_makes_the_figures_stale_until_it_answers(browser, relay, hang, team):
    queue, names = line_up(team, 1)
    for _ in browser.at_each_width(f"{relay.url}#/queue/{queue}", queue):
        wait_for_value(lambda: browser.texts("#live"), ["Live"])
        hang.end.clear()
        hang("/views/")
        browser.run(COUNT_SECONDS)
        wait_for_value(lambda: browser.texts("#live"), ["Stale"])
        assert browser.run("return liveSeconds") <= 7
        assert browser.texts("#trouble")[0].startswith("Stale: not updated since")
        assert browser.jobs("Waiting") == names
        hang.end.set()
        wait_for_value(lambda: browser.texts("#live, #trouble"), ["Live", ""])


def test_slow_searches_for_remedies_leave_the_page_live(browser, relay, hang, team):
    """There are more of them than the browser has connections."""
    _, names = line_up(team, 7)
    hang("/views/explain")
    for name in names:
        browser.open(f"{relay.url}#/workload/{team.name}/{name}", name)

    def polls():
        return sum("/views/workload" in each for each in relay.paths)

    before = polls()
    wait_for(lambda: polls() >= before + 2, "two more updates")
    wait_for_value(lambda: browser.texts("#live"), ["Live"])
    assert len(hang.paths) == len(names)
    browser.expect_text("Loading…", "[aria-label='What would start it now']")
