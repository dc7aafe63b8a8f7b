"""Delayed placement, with the test as the provider that adds the nodes."""

import json
import subprocess

import pytest
import yaml

from tests.cluster.api import condition
from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.kinds import Event, Node, ProvisioningRequest
from tests.cluster.nodes import timestamp
from tests.cluster.wait import wait_for

from .team import GPU, group
from .training import RACK, REQUIRED

pytestmark = pytest.mark.together

BOOKING = "example.com/booking"
FROM_DETAIL = {"nodeSelector": [{"key": BOOKING, "valueFromProvisioningClassDetail": "id"}]}


@pytest.fixture
def team(training_team):
    team = training_team
    for each in provisioning_check(team.name, podSetUpdates=FROM_DETAIL):
        team.create(each)
    team.queue(
        resourceGroups=[group({team.topology_flavor(): {GPU: 12}})],
        admissionChecksStrategy={"admissionChecks": [{"name": team.name}]},
    )
    return team


def provision(team, booking):
    (request,) = wait_for(lambda: team.api.items(ProvisioningRequest, team.name), "a request")
    done = {"type": "Provisioned", "status": "True", "reason": "Done", "message": ""}
    status = {"conditions": [done | {"lastTransitionTime": timestamp()}]}
    status["provisioningClassDetails"] = {"id": booking}
    team.api.patch(request, {"status": status}, "status")


def book(team, node):
    team.api.patch(Node(team.unique(node)), {"metadata": {"labels": {BOOKING: "ours"}}})


def expect_cause(team, cause):
    def probe():
        admitted = condition(team.workload("job"), "Admitted")
        return admitted if cause in admitted.get("message", "") else None

    admitted = wait_for(probe, f"Admitted to say {cause}")
    assert (admitted["status"], admitted["reason"]) == ("False", "PendingDelayedTopologyRequests")


def test_a_job_says_why_it_is_not_placed_and_runs_on_the_nodes_of_its_request(team, plane):
    team.host("b/small/old", 1)
    job = team.manifest("job", {GPU: 4}, pods=3, pod_annotations={REQUIRED: RACK})
    assert "never" not in plane.kubectl("create", "-f", "-", stdin=json.dumps(job)).stderr

    team.host("b/other/unbooked", 12)
    # A node that joins is at first not ready, which is a cause of its own.  A label comes at once.
    for node in ("first", "second", "third"):
        team.host(f"b/new/{node}", 4)
    provision(team, "ours")
    expect_cause(team, "nodeSelector: 5")
    warning = team.expect_event(team.workload("job"), "SecondPassFailed")
    assert warning["type"] == "Warning"
    assert "couldn't assign flavors to pod set main" in warning["message"]

    for count, node in enumerate(["first", "second"], 1):
        book(team, node)
        expect_cause(team, f"allows to fit only {count} out of 3 pod(s)")
    assert team.job("job")["spec"]["suspend"]
    book(team, "third")
    team.expect_bound("job", first=1, second=1, third=1)
    events = team.api.items(Event, team.name)
    assert not [
        e for e in events if "only 2 out of 3" in e["message"] or e["reason"] == "NodeReplaced"
    ]


def test_an_export_has_the_check(team, plane, binary, tmp_path):
    command = [binary.resolve(), "export", f"--kubeconfig={plane.kubeconfig}", "-n", team.name]
    subprocess.run([*command, "--queues=q.yaml", "--trace=t.csv"], cwd=tmp_path, check=True)
    saved = yaml.safe_load_all((tmp_path / "q.yaml").read_text())
    assert ("AdmissionCheck", team.name) in [(o["kind"], o["metadata"]["name"]) for o in saved]
