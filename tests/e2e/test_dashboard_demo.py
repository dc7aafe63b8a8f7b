"""The demos give the dashboard something to show."""

import os
import pty
import re
import signal
import subprocess

import pytest

from tests.cluster.wait import wait_for, wait_for_value

from .test_local_cluster import launch  # noqa: F401


def test_the_busy_demo_borrows_and_preempts_and_every_page_fits_each_width(
    launch,  # noqa: F811
    binary,
    browser,
):
    def ended(column):
        return {row[column].splitlines()[0] for row in browser.rows("Ended jobs")}

    master, terminal = pty.openpty()
    demo = launch("demo", "--busy", "--usher", binary, stdin=terminal, stdout=terminal)
    os.close(terminal)
    with open(master) as screen:
        story = ""
        while story.count("The dashboard is at") < 2:
            story += screen.readline()
        url = story.split()[-1]

        browser.open(url, "Overview")
        browser.expect_text("campus's own quota", ".pools .lenders")
        wait_for(lambda: browser.rows("Recent preemptions"), "a preemption")
        browser.open(f"{url}#/history", "History")
        wait_for_value(lambda: ended("Result"), {"Succeeded", "Failed", "Deleted"})
        assert len(ended("User")) > 1
        for page, heading in (
            ("", "Overview"),
            ("cohort/research", "research"),
            ("queue/vision", "vision"),
            *((each.lower(), each) for each in ("Jobs", "Timeline", "Policies", "Preemptions")),
            *((each.lower(), each) for each in ("History", "Usage", "Topology")),
        ):
            for _ in browser.at_each_width(f"{url}#/{page}", heading):
                wait_for(lambda: "Loading…" not in browser.texts(".empty"), "the plots")

        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0


@pytest.mark.together
def test_the_demo_of_policies_begins_with_users_under_a_limit_and_long_jobs_held_back(
    launch,  # noqa: F811
    binary,
):
    """The rest of it takes two minutes."""
    demo = launch("demo", "--policies", "--usher", binary, stdout=subprocess.PIPE)
    story = ""
    with demo.stdout as screen:
        for line in screen:
            story += line
            if "pretrain-" in story and "finetune-" in story:
                break
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 130
    assert "#/policies" in story
    assert re.search(r"ana +\d/3 +\d+/50 ", story)
    assert len(re.findall("dara +Reservation maintenance keeps", story)) == 2
