"""MPIJob and the training operator's kinds, under stand-ins for their operators."""

import pytest

from tests.cluster.api import is_true
from tests.cluster.kinds import MPIJob, PyTorchJob
from tests.cluster.nodes import READY
from tests.cluster.operators.objects import label
from tests.cluster.operators.training import REPLICA_INDEX
from tests.cluster.wait import wait_for, wait_for_value

from .frameworks import ALL_KINDS
from .team import GPU
from .training import BLOCK, GROUP, REQUIRED

pytestmark = pytest.mark.together


@pytest.fixture
def team(framework_team):
    return framework_team


def test_workers_that_outlast_their_mpi_job_stay_charged_until_they_are_preempted(team, held):
    queue = team.queue({"cpu": 3}, preemption={"withinClusterQueue": "LowerPriority"})
    team.launch(MPIJob, "job", workers=2, priority=1)
    team.running_pods("job", 3)
    team.submit("next", {"cpu": 3}, priority=1)
    team.end_pod(*team.pods("job-launcher"))
    wait_for_value(lambda: team.usage(queue), {"cpu": 2})
    team.submit("small", priority=1)
    team.expect_on_nodes(job=2, small=1, next=0)

    team.submit("urgent", {"cpu": 2}, priority=2)
    team.expect_on_nodes(job=0, small=1, urgent=1)
    team.expect_verdict(team.workload("job"), "Finished", "True", "Succeeded")
    assert held.peak() == 3


def test_workers_in_a_group_with_a_launcher_that_works_take_their_nodes_by_rank(team):
    team.racks({f"b1/r1/n{i}": 1 for i in range(4)})
    template = team.template({GPU: 1}, pod_annotations={REQUIRED: BLOCK, GROUP: "all"})
    team.launch(MPIJob, "job", workers=3, template=template, runLauncherAsWorker=True)
    workers = sorted(team.running_pods("job-worker", 3), key=lambda pod: label(pod, REPLICA_INDEX))
    assert [team.short(pod["spec"]["nodeName"]) for pod in workers] == list(
        team.placement("job", 1)
    )


@pytest.mark.config(ALL_KINDS)
def test_a_pytorch_job_is_not_ready_with_only_its_master(team):
    team.queue({"cpu": 2})
    worker = team.template(pod_annotations={READY: "false"})
    team.launch(PyTorchJob, "job", template=worker, leader=team.template())
    team.running_pods("job", 2)
    wait_for(lambda: is_true(team.job("job"), "Running"), "the PyTorchJob to say that it runs")
    team.expect_ready("job", False)
    team.set_ready(*team.pods("job-worker"), True)
    team.expect_ready("job", True)
