"""However a job of another project's kind stops, the next starts only once its pods have ended."""

import contextlib

import pytest

from tests.cluster.kinds import AppWrapper, JAXJob, Job, JobSet, MPIJob, RayCluster, RayJob
from tests.cluster.nodes import TERMINATION
from tests.cluster.operators.training import TRAINING_OPERATORS
from tests.cluster.wait import wait_for

from .frameworks import ALL_KINDS, ROLES, FrameworkTeam
from .held import Held

pytestmark = [pytest.mark.together, pytest.mark.usefixtures("running_operators")]

# Longer than Usher gives a controller that cannot say that it has stopped.
SLOW = {TERMINATION: "3"}
WAYS = ("eviction", "hold", "end", "Foreground", "Background", "Orphan")


class Case:
    """A job of two slow pods that fills its queue, in a namespace of its own."""

    def __init__(self, team, kind, way):
        self.team, self.kind, self.way = team, kind, way
        team.queue({"cpu": 2}, preemption={"withinClusterQueue": "LowerPriority"})
        spec = {"runPolicy": {"cleanPodPolicy": "Running"}} if kind in ROLES else {}
        template = team.template(pod_annotations=SLOW)
        self.job = team.launch(kind, "job", template=template, priority=1, **spec)
        self.workload = team.workload("job")

    def stop(self):
        team = self.team
        leader = min(team.running_pods("job", 2), key=lambda pod: pod["metadata"]["name"])
        team.submit("next", {"cpu": 2}, priority=2 if self.way == "eviction" else 1)
        if self.way == "hold":
            team.hold("job")
        elif self.way == "end":
            team.end_pod(self.job if self.kind == RayJob else leader, 1)
        elif self.way != "eviction":
            team.api.delete(self.job, propagationPolicy=self.way)

    def delete_orphans(self):
        api, namespace = self.team.api, self.team.name
        children = api.items(RayCluster, namespace) + api.items(Job, namespace)
        for orphan in children + self.team.pods("job"):
            if orphan["metadata"]["name"] != "next":
                api.delete(orphan)

    def expect_successor(self):
        self.team.running_pods("next")
        if self.way == "Orphan":
            self.team.expect_verdict(self.workload, "Finished", "True", "OwnerNotFound")
            self.team.api.delete(self.workload)


def play(new_team, kinds, ways=WAYS):
    pairs = [(kind, way) for kind in kinds for way in ways if (kind, way) != (RayCluster, "end")]
    cases = [Case(new_team(FrameworkTeam), *pair) for pair in pairs]
    with contextlib.ExitStack() as stack:
        helds = [Held(case.team.api, case.team.name) for case in cases]
        for case, held in zip(cases, helds, strict=True):
            stack.callback(held.close)
            case.stop()
        for case in cases:
            if case.way != "Orphan":
                case.team.running_pods("next")
        for case in cases:
            if case.way == "Orphan":
                case.delete_orphans()
        for case in cases:
            case.expect_successor()
        peaks = {pair: held.peak() for pair, held in zip(pairs, helds, strict=True)}
    assert peaks == dict.fromkeys(pairs, 2)


@pytest.mark.parametrize(
    "kind", [JobSet, RayCluster, RayJob, MPIJob, AppWrapper], ids=lambda kind: kind.name
)
def test_slow_pods_never_take_a_queue_past_its_quota(new_team, kind):
    play(new_team, [kind])


@pytest.mark.config(ALL_KINDS)
def test_nor_do_those_of_the_training_operator(new_team):
    play(new_team, [operator.kind for operator in TRAINING_OPERATORS])


# In place of the built-in row.
SILENT_ROW = {
    "apiVersion": "kubeflow.org/v1",
    "kind": "JAXJob",
    "resource": "jaxjobs",
    "suspend": "spec.runPolicy.suspend",
    "podSets": [
        {"forEach": "spec.jaxReplicaSpecs", "template": "template", "count": {"path": "replicas"}}
    ],
}


@pytest.mark.config({"integrations": {"kinds": [SILENT_ROW]}})
def test_nor_do_those_of_a_configured_kind_whose_status_says_nothing(new_team):
    play(new_team, [JAXJob], ("eviction", "hold", "Background"))


@pytest.mark.config(ALL_KINDS)
def test_a_deleted_job_of_a_kind_that_is_now_off_frees_its_quota_with_its_pods(
    framework_team, usher
):
    team = framework_team
    team.queue({"cpu": 2})
    job = team.launch(JAXJob, "job", template=team.template(pod_annotations=SLOW))
    workload = team.workload("job")
    team.running_pods("job", 2)
    with contextlib.closing(Held(team.api, team.name)) as held:
        usher.restart({})
        team.submit("next", {"cpu": 2})
        team.api.delete(job)
        # In a new cluster, the garbage collector takes up to 30 s to learn of the kind.
        wait_for(lambda: not team.pods("job"), "the pods to go", timeout=60)
        team.running_pods("next")
        team.expect_gone(workload)
        assert held.peak() == 2
