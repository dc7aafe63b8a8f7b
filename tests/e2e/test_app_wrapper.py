"""AppWrapper, under a stand-in for its controller."""

import contextlib

import pytest

from tests.cluster.kinds import AppWrapper, Deployment, Pod, RayJob
from tests.cluster.nodes import READY
from tests.cluster.operators.objects import label
from tests.cluster.operators.ray_cluster import NODE_TYPE
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .history import History
from .team import WAITING

pytestmark = pytest.mark.together


@pytest.fixture
def team(framework_team):
    return framework_team


def test_a_deployment_that_outlasts_its_app_wrappers_success_stays_charged(team, held):
    team.queue({"cpu": 2}, preemption={"withinClusterQueue": "LowerPriority"})
    labels = {"app": "server"}
    template = team.template(pod={"restartPolicy": "Always"})
    template = merged(template, {"metadata": {"labels": labels}})
    server = Deployment(
        "job-server", spec={"selector": {"matchLabels": labels}, "template": template}
    )
    batch = team.manifest("job-batch", queue=None, completions=2)
    team.launch(
        AppWrapper, "job", priority=1, components=[{"template": server}, {"template": batch}]
    )
    team.running_pods("job-server", 1)
    team.submit("next", {"cpu": 2}, priority=1)

    server = Deployment("job-server", team.name)
    team.api.patch(server, {"spec": {"replicas": 0}})
    team.end_pod(*team.running_pods("job-batch", 1))
    wait_for_value(lambda: len(team.pods("job-batch")), 2)
    team.end_pod(*team.running_pods("job-batch", 1))
    wait_for_value(lambda: team.job("job")["status"]["phase"], "Succeeded")
    team.expect_still(next=WAITING)
    team.api.patch(server, {"spec": {"replicas": 1}})
    team.expect_on_nodes(job=1, next=0)

    team.submit("urgent", {"cpu": 2}, priority=2)
    team.running_pods("urgent")
    assert not team.api.find(server)
    team.expect_verdict(team.workload("job"), "Finished", "True", "Succeeded")
    assert held.peak() == 2


def launch_wrapped_ray_job(team):
    """Its submitter is charged to a flavor of one node, which kube-scheduler would not choose."""
    node = team.node("small", labels={"pool": team.name})
    team.flavor(nodeLabels={"pool": team.name})
    team.queue({"cpu": 3, "memory": "1Gi"})
    head = team.template(pod_annotations={READY: "false"})
    spec = team.spec_of(RayJob, "job-ray", leader=head)
    spec |= {"submissionMode": "K8sJobMode", "entrypoint": "sleep infinity"}
    team.launch(AppWrapper, "job", components=[{"template": RayJob("job-ray", spec=spec)}])
    return node, next(p for p in team.running_pods("job", 2) if label(p, NODE_TYPE) == "head")


def nodes_of(team, name):
    return [pod["spec"]["nodeName"] for pod in team.on_nodes(name)]


def test_the_submitter_of_a_wrapped_ray_job_runs_on_the_flavor_that_it_is_charged_to(team):
    with contextlib.closing(History(team.api, Pod, team.name)) as pods:
        node, head = launch_wrapped_ray_job(team)
        team.settle()
        team.set_ready(head, True)
        team.expect_ready("job", True)
        assert {pod["spec"].get("nodeName") for pod in pods.versions} == {None, node}
    assert nodes_of(team, "job") == 3 * [node]


def test_a_submitter_that_was_made_while_usher_was_down_is_moved_to_its_flavor(team, usher):
    node, head = launch_wrapped_ray_job(team)
    ray_job = RayJob("job-ray", team.name)
    wait_for(lambda: "submitterPodTemplate" in team.api.get(ray_job)["spec"], "the template")
    usher.stop()
    team.api.patch(ray_job, {"spec": {"submitterPodTemplate": None}})
    team.set_ready(head, True)
    team.running_pods("job", 3)
    assert nodes_of(team, "job").count(node) == 2

    usher.start()
    wait_for_value(lambda: nodes_of(team, "job"), 3 * [node])
    team.expect_ready("job", True)

    # The stand-in stops after the last test, and must have removed its finalizer by then.
    team.api.delete(wrapper := team.job("job"))
    team.expect_gone(wrapper)
