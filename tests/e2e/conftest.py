"""One cluster serves the whole run.  Each test gets a namespace and queues of its own.

Usher is restarted only for a test that stopped it, or whose `config` marker differs from the
last one's:

    @pytest.mark.config({"manageJobsWithoutQueueName": True})
"""

import contextlib
import os
from pathlib import Path

import pytest

from tests.cluster import cluster, jobset
from tests.cluster.kinds import ClusterQueue, ResourceFlavor, Workload
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for_value

pytest.register_assert_rewrite("tests.e2e.team")

from .history import History  # noqa: E402
from .sites import own_plane, proxy, site  # noqa: E402, F401
from .team import Team  # noqa: E402
from .training import TrainingTeam  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "config(settings): merged into Usher's configuration")
    cluster.interrupt_on_signals()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds what the test's Jobs were doing, and Usher's log, to the report of a failure."""
    report = (yield).get_result()
    if report.failed and report.when == "call":
        if team := item.funcargs.get("team"):
            report.sections.append(("Jobs", team.summary()))
        if (usher := item.funcargs.get("usher")) and usher.process:
            report.sections.append(("Usher", usher.process.tail()))


@pytest.fixture(scope="session")
def binary():
    return Path(os.environ.get("USHER_BINARY", ROOT / "build/asan/usher"))


@pytest.fixture(scope="session")
def plane():
    with cluster.control_plane() as plane:
        # First, because garbage collection takes up to 30 s to learn of a new kind.
        jobset.install_crd(plane.api)
        yield plane


@pytest.fixture(scope="session")
def api(plane):
    return plane.api


@pytest.fixture(scope="session")
def installed(plane, binary):
    with cluster.running(Usher(plane, binary, ["--log-level=debug"])) as usher:
        yield usher


@pytest.fixture(scope="session")
def nodes(request, plane, installed):
    with cluster.workers(plane) as nodes:
        yield nodes
        if request.session.testsfailed:
            return  # A test that failed may not have cleaned up.
        # Every test has deleted what it made, so whatever is left has a stuck finalizer.
        installed.restart()
        kinds = (Workload, ClusterQueue, ResourceFlavor)
        wait_for_value(
            lambda: [each["metadata"]["name"] for k in kinds for each in plane.api.items(k)], []
        )


@pytest.fixture
def usher(request, installed, nodes):
    marker = request.node.get_closest_marker("config")
    settings = marker.args[0] if marker else {}
    if not installed.process or installed.settings != settings:
        installed.restart(settings)
    yield installed
    installed.check()


@pytest.fixture
def new_team(api, nodes, usher):
    """Makes a Team.  Its keyword argument `labels` is for the namespace."""
    teams = []

    def make(kind=Team, **options):
        teams.append(kind(api, nodes, **options))
        return teams[-1]

    yield make
    for team in teams:
        team.close()


@pytest.fixture
def team(new_team):
    return new_team()


@pytest.fixture
def history(team):
    """The History of the team's Workloads."""
    with contextlib.closing(History(team.api, Workload, team.name)) as history:
        yield history


@pytest.fixture(scope="session")
def jobset_operator(api):
    with contextlib.closing(jobset.JobSetOperator(api)):
        yield


@pytest.fixture
def training_team(new_team, jobset_operator):
    return new_team(TrainingTeam)


@pytest.fixture(scope="module")
def spare_plane():
    """A bare cluster for one module, whose tests may change the install or leave things behind."""
    with cluster.control_plane(bare=True) as plane:
        yield plane
