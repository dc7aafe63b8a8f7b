"""What the dashboard's tests share: a browser, and `usher dashboard` for it to open."""

import contextlib

import pytest

from tests.cluster.browser import WIDE, Browser
from tests.cluster.dashboard import dashboard

from .stand_in import StandIn
from .team import RUNNING, WAITING
from .training import NOBODY

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;</td>"


@pytest.fixture(scope="session")
def chromium():
    with contextlib.closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.set_width(WIDE)
    yield chromium
    assert chromium.leave() == []


@pytest.fixture(scope="session")
def local_dashboard(plane, binary):
    with dashboard(binary, plane.kubeconfig) as address:
        yield address


@pytest.fixture
def url(local_dashboard, usher_log):
    return local_dashboard


@pytest.fixture
def relay(api, binary, tmp_path, usher_log):
    """A StandIn, with the `url` of a dashboard that reads through it."""
    with (
        contextlib.closing(StandIn(api, tmp_path)) as server,
        dashboard(binary, server.kubeconfig) as server.url,
    ):
        yield server


def name_of(obj):
    return obj["metadata"]["name"]


def words(text):
    """`text` with single spaces, however it is laid out."""
    return " ".join(text.split())


def line_up(team, count):
    """Fills a new queue and has `count` Jobs wait in it.  Returns its name, and theirs."""
    queue = name_of(team.queue())
    team.submit("runs")
    team.expect(runs=RUNNING)
    names = [f"waits-{n}" for n in range(count)]
    for name in names:
        team.submit(name, managedBy=NOBODY)
    team.expect(**dict.fromkeys(names, WAITING))
    return queue, names
