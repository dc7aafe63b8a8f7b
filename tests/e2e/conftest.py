"""One cluster serves the whole run.  Each test gets a namespace and queues of its own.

Usher is restarted only for a test that stopped it, or whose `config` marker differs from the
last one's:

    @pytest.mark.config({"manageJobsWithoutQueueName": True})

In a worker of the lane `together` the cluster and Usher are another process's: see lanes.py.
"""

import contextlib
import socket
from pathlib import Path

import pytest

from tests.cluster import cluster, operators
from tests.cluster.control_plane import JoinedPlane
from tests.cluster.kinds import Workload
from tests.cluster.nodes import Nodes
from tests.cluster.process import LOOPBACK

pytest.register_assert_rewrite(
    "tests.e2e.devices", "tests.e2e.explaining", "tests.e2e.simulation", "tests.e2e.team"
)

from . import lanes  # noqa: E402
from .asking import admin, researcher  # noqa: E402, F401
from .browsing import browser, chromium, local_dashboard, relay, url  # noqa: E402, F401
from .devices import allocated, devices  # noqa: E402, F401
from .exporting import export  # noqa: E402, F401
from .frameworks import FrameworkTeam  # noqa: E402
from .held import Held  # noqa: E402
from .history import History  # noqa: E402
from .plugin import User  # noqa: E402
from .sandboxes import own_plane, proxy, sandbox  # noqa: E402, F401
from .simulation import simulate  # noqa: E402, F401
from .stand_in import StandIn  # noqa: E402
from .team import Team  # noqa: E402
from .training import TrainingTeam  # noqa: E402


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds what the test's Jobs were doing, and Usher's log, to the report of a failure."""
    report = (yield).get_result()
    if report.failed and report.when == "call":
        if team := item.funcargs.get("team"):
            report.sections.append(("Jobs", team.summary()))
        if log := item.funcargs.get("usher_log"):
            report.sections.append(("Usher", "\n".join(log().splitlines()[-80:])))


@pytest.fixture(scope="session")
def binary():
    return lanes.BINARY


@pytest.fixture(scope="session")
def plane(pytestconfig):
    if hosted := lanes.hosted(pytestconfig):
        yield JoinedPlane(Path(hosted["directory"]))
        return
    with lanes.main_plane() as plane:
        yield plane


@pytest.fixture(scope="session")
def api(plane):
    return plane.api


@pytest.fixture(scope="session")
def installed(plane):
    with lanes.main_usher(plane) as usher:
        yield usher


@pytest.fixture(scope="session")
def nodes(request, plane):
    if lanes.hosted(request.config):
        with contextlib.closing(Nodes(plane.api)) as nodes:
            yield nodes
        return
    installed = request.getfixturevalue("installed")
    with cluster.workers(plane) as nodes:
        yield nodes
        if not request.session.testsfailed:  # A test that failed may not have cleaned up.
            if not installed.process:
                installed.restart({})
            lanes.expect_nothing_left(plane.api)


@pytest.fixture
def usher_log(request, nodes):
    """Has Usher run with the test's configuration, and gives a function that reads its log."""
    if hosted := lanes.hosted(request.config):
        # If Usher has died, each test fails at once rather than by waiting.
        socket.create_connection((LOOPBACK, hosted["port"])).close()
        yield lambda: Path(hosted["log"]).read_text(errors="replace")
        return
    usher, settings = request.getfixturevalue("installed"), lanes.settings_of(request.node)
    if not usher.process or usher.settings != settings:
        usher.restart(settings)
    yield lambda: usher.process.output() if usher.process else ""
    usher.check()


@pytest.fixture
def usher(installed, usher_log):
    """Usher itself, to stop and start.  A test that takes it runs alone."""
    return installed


@pytest.fixture
def fresh_usher(usher):
    """One that has just started.  It sheds routine events only once it has sent hundreds."""
    usher.restart(usher.settings)
    return usher


@pytest.fixture
def new_team(api, nodes, usher_log):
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
def user(plane, binary, team, tmp_path):
    """Runs the plugin as one of the team."""
    return User(plane, binary, team, tmp_path)


@pytest.fixture
def stand_in(tmp_path):
    """An API server that says what the test tells it to."""
    with contextlib.closing(StandIn(None, tmp_path)) as server:
        yield server


@pytest.fixture
def history(team):
    """The History of the team's Workloads."""
    with contextlib.closing(History(team.api, Workload, team.name)) as history:
        yield history


@pytest.fixture
def held(team):
    """What the team's pods hold on nodes."""
    with contextlib.closing(Held(team.api, team.name)) as held:
        yield held


@pytest.fixture(scope="session")
def running_operators(pytestconfig, api):
    if lanes.hosted(pytestconfig):
        yield
        return
    with contextlib.closing(operators.run(api)):
        yield


@pytest.fixture
def training_team(new_team, running_operators):
    return new_team(TrainingTeam)


@pytest.fixture
def framework_team(new_team, running_operators):
    return new_team(FrameworkTeam)


@pytest.fixture(scope="module")
def spare_plane():
    """A bare cluster for one module, whose tests may change the install or leave things behind."""
    with cluster.control_plane(bare=True) as plane:
        yield plane
