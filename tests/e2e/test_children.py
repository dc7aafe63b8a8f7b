"""Child Jobs that outlive a suspension: a JobSet's, and an MPIJob's launcher."""

import pytest

from tests.cluster.kinds import JobSet, MPIJob
from tests.cluster.operators.mpi import VERSION
from tests.cluster.wait import wait_for

from .team import group
from .training import UNCONSTRAINED

pytestmark = pytest.mark.together


@pytest.fixture
def team(framework_team):
    return framework_team


@pytest.mark.parametrize(
    ("kind", "annotations"),
    [(JobSet, None), (MPIJob, None), (MPIJob, {VERSION: "0.7"})],
    ids=["JobSet", "MPIJob", "MPIJob under 0.7"],
)
def test_after_a_move_to_another_flavor_they_carry_only_the_new_admission(team, kind, annotations):
    team.host("b1/r1/first", 0)
    spot = {"key": "example.com/spot", "operator": "Exists"}
    first = team.topology_flavor(tolerations=[spot])
    other = {"example.com/other": team.name}
    team.node("second", labels=other)
    second = team.flavor("second", nodeLabels=other)
    queue = team.queue(resourceGroups=[group({first: {"cpu": 2}})])
    own = {"key": "example.com/own", "operator": "Exists"}
    team.launch(
        kind, "job", template=team.template(pod={"tolerations": [own]}), annotations=annotations
    )
    team.expect_bound("job", first=2)
    assert all(spot in pod["spec"]["tolerations"] for pod in team.on_nodes("job"))

    team.hold("job")
    wait_for(lambda: "admission" not in team.workload("job")["status"], "the release")
    team.api.patch(queue, {"spec": {"resourceGroups": [group({second: {"cpu": 2}})]}})
    team.hold("job", False)
    team.expect_bound("job", second=2)
    for pod in team.on_nodes("job"):
        assert pod["spec"]["nodeSelector"] == other
        assert [each for each in pod["spec"]["tolerations"] if each in (spot, own)] == [own]
        assert UNCONSTRAINED not in pod["metadata"]["annotations"]
