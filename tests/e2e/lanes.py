"""Sorts the tests into three lanes, and hosts the cluster of those that run side by side.

offline   Tests with that marker.  They need no cluster, so they can run beside another lane.
together  Tests with that marker.  Several workers run them at once, against one Usher.
alone     The rest, one at a time.

A module's marker does not hold for a test whose fixtures or `config` marker rule it out, nor for
one that is marked `alone`.
"""

import contextlib
import os
from pathlib import Path

import pytest

from tests.cluster import cluster, crds, operators, programs
from tests.cluster.control_plane import HAS_DRA
from tests.cluster.kinds import (
    ClusterQueue,
    LeaderWorkerSet,
    ProvisioningRequest,
    ResourceFlavor,
    Workload,
)
from tests.cluster.process import ClusterError
from tests.cluster.usher import ROOT, Usher, merged
from tests.cluster.wait import wait_for_value

from .device_mappings import MAPPINGS

BINARY = Path(os.environ.get("USHER_BINARY", ROOT / "build/asan/usher"))
OWN_CLUSTER = {"spare_plane", "own_plane", "fault_run"}
USHERS_PROCESS = {"usher", "installed"}

MARKERS = (
    "config(settings): merged into Usher's configuration",
    "offline: needs no cluster",
    "together: touches only what its own teams make, and can run beside other such tests",
    "alone: an exception to its module's `offline` or `together`",
    "main: also played on the oldest Kubernetes",
    "dra: needs resource.k8s.io/v1",
    "since(version): needs Kubernetes of at least this version, like '1.32'",
)


@contextlib.contextmanager
def main_plane():
    with cluster.control_plane() as plane:
        # First, because garbage collection takes up to 30 s to learn of a new kind.
        crds.install(plane.api, [*operators.KINDS, LeaderWorkerSet, ProvisioningRequest])
        yield plane


class MainUsher(Usher):
    """Has mappings for devices, so that tests of those need no configuration of their own."""

    def shipped_config(self):
        return merged(super().shipped_config(), {"resources": {"deviceClassMappings": MAPPINGS}})


def main_usher(plane):
    return cluster.running(MainUsher(plane, BINARY, ["--log-level=debug"]))


def expect_nothing_left(api):
    """Every test has deleted what it made, so whatever stays has a stuck finalizer."""
    kinds = (Workload, ClusterQueue, ResourceFlavor)
    wait_for_value(lambda: [each["metadata"]["name"] for k in kinds for each in api.items(k)], [])


def settings_of(item):
    marker = item.get_closest_marker("config")
    return marker.args[0] if marker else {}


def lane_of(item):
    fixtures = set(item.fixturenames)
    if item.get_closest_marker("alone") or fixtures & (OWN_CLUSTER | USHERS_PROCESS):
        return "alone"
    if item.get_closest_marker("offline") and "plane" not in fixtures:
        return "offline"
    if item.get_closest_marker("together") and not settings_of(item):
        return "together"
    return "alone"


def hosted(config):
    """In a worker, what its Host has told it of the cluster.  Otherwise None."""
    return getattr(config, "workerinput", {}).get("cluster")


class Host:
    """Keeps a cluster up for pytest-xdist's workers."""

    def __init__(self):
        self._stack = contextlib.ExitStack()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self):
        enter = self._stack.enter_context
        self._plane = enter(main_plane())
        self._usher = enter(main_usher(self._plane))
        enter(cluster.workers(self._plane))
        enter(contextlib.closing(operators.run(self._plane.api)))

    def pytest_configure_node(self, node):
        node.workerinput["cluster"] = {
            "directory": str(self._plane.directory),
            "log": str(self._usher.process.log),
            "port": self._usher.ports["health"],
        }

    def pytest_sessionfinish(self, session):
        try:
            with self._stack:
                if session.exitstatus == pytest.ExitCode.OK:
                    expect_nothing_left(self._plane.api)
        except (ClusterError, TimeoutError) as error:
            print(f"\nAfter the last test: {error}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_unconfigure(self):
        self._stack.close()


def pytest_addoption(parser):
    lanes = ("offline", "together", "alone", "all")
    parser.addoption("--lane", choices=lanes, default="all", help="run only the tests of this lane")


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    cluster.interrupt_on_signals()
    # Usher forks for each remedy that it tries, and a fork's cost grows with the quarantine.
    os.environ.setdefault("ASAN_OPTIONS", "quarantine_size_mb=32")
    if config.getoption("numprocesses", None):
        if config.getoption("lane") != "together":
            raise pytest.UsageError("-n needs --lane=together")
        config.pluginmanager.register(Host())


def pytest_collection_modifyitems(config, items):
    """Tests with clusters of their own come before the main one is up.  The others are grouped by
    configuration, so that Usher restarts once for each."""
    lane = config.getoption("lane")
    others = [item for item in items if lane not in ("all", lane_of(item))]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if lane in ("all", lane_of(item))]

    configurations = [{}]
    for item in items:
        if settings_of(item) not in configurations:
            configurations.append(settings_of(item))
    items.sort(
        key=lambda item: ("plane" in item.fixturenames, configurations.index(settings_of(item)))
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("dra") and not HAS_DRA:
        pytest.skip("needs resource.k8s.io/v1")
    for marker in item.iter_markers("since"):
        if not programs.kubernetes_is_at_least(*marker.args):
            pytest.skip(f"needs Kubernetes {marker.args[0]}")
