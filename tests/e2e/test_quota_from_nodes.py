"""A rack is down, and quota still promises it."""

import subprocess

import pytest
import yaml

from tests.cluster.api import ApiError, condition
from tests.cluster.kinds import ResourceFlavor
from tests.cluster.wait import wait_for, wait_for_value

from .team import RUNNING, WAITING

pytestmark = pytest.mark.together

FROM_NODES, GPU = "usher/quota-from-nodes", "nvidia.com/gpu"


@pytest.fixture
def racks(team):
    """Two nodes of 4 GPUs, and two queues that have 4 each."""
    pool = {"pool": team.name}
    team.flavor(nodeLabels=pool)
    nodes = [team.node(name, capacity={GPU: "4"}, labels=pool) for name in ("r1", "r2")]
    return nodes, [team.queue({GPU: 4}, name) for name in ("main", "other")]


def follow_nodes(team, value):
    team.api.patch(
        ResourceFlavor(team.flavor()), {"metadata": {"annotations": {FROM_NODES: value}}}
    )


def expect_in_force(team, queue, amount):
    text = amount and f"The nominal quota in force is {amount} {GPU} in flavor {team.flavor()}"
    wait_for_value(lambda: condition(team.api.find(queue), "QuotaFromNodes").get("message"), text)


def notes(user, queue):
    return user.kubectl("usher", "queues", "--clusterqueue", queue["metadata"]["name"])[1]


@pytest.mark.main
def test_every_team_loses_its_part_of_a_rack_that_is_down(team, nodes, user, racks):
    (_, second), (main, other) = racks
    follow_nodes(team, "true")
    expect_in_force(team, main, 4)
    nodes.set_ready(second, False)
    expect_in_force(team, other, 2)
    assert f"follows its nodes: 4 {GPU} is in force, of 8 as written" in notes(user, main)

    team.submit("first", {GPU: 2})
    team.submit("second", {GPU: 2})
    team.submit("theirs", {GPU: 2}, queue="other")
    team.expect(first=RUNNING, second=WAITING, theirs=RUNNING)
    team.running_pods("first", 1)
    team.running_pods("theirs", 1)

    nodes.set_ready(second, True)
    team.running_pods("second", 1)
    follow_nodes(team, None)
    expect_in_force(team, main, None)


def test_without_it_queues_says_that_the_quota_exceeds_the_nodes(team, nodes, user, racks):
    (_, second), (main, _) = racks
    assert notes(user, main) == ""
    nodes.set_ready(second, False)
    assert wait_for(lambda: notes(user, main), "a warning") == (
        f"Warning: flavor {team.flavor()} has quota for 8 {GPU},"
        " but its ready, schedulable nodes hold 4.\n"
    )


def test_an_export_has_the_nodes(plane, binary, team, racks, tmp_path):
    follow_nodes(team, "true")
    command = [binary.resolve(), "export", f"--kubeconfig={plane.kubeconfig}", "-n", team.name]
    subprocess.run([*command, "--queues=q.yaml", "--trace=t.csv"], cwd=tmp_path, check=True)
    saved = {
        each["metadata"]["name"]: each
        for each in yaml.safe_load_all((tmp_path / "q.yaml").read_text())
    }
    assert saved[team.flavor()]["metadata"]["annotations"] == {FROM_NODES: "true"}
    assert [saved[name]["status"]["allocatable"][GPU] for name in racks[0]] == ["4", "4"]


def test_the_annotation_must_be_true_or_false(team):
    with pytest.raises(ApiError, match=FROM_NODES):
        follow_nodes(team, "yes")
