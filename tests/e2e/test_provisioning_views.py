"""What explain, the dashboard and dry runs say of provisioning, with the test as the provider."""

import json

import pytest
import yaml

from tests.cluster.autoscaler.check import provisioning_check
from tests.cluster.kinds import AdmissionCheck, ProvisioningRequest
from tests.cluster.nodes import timestamp
from tests.cluster.usher import ROOT, merged
from tests.cluster.wait import wait_for, wait_for_value

from .browsing import MARKUP, words
from .plugin import column, fields
from .team import RUNNING, TIME_LIMIT, WAITING, K, group, verdict
from .training import HOST, REQUIRED, TrainingTeam

pytestmark = pytest.mark.together

CLASS = "by-hand.example.com"
# Markup, and a path that looks like the name of another team's workload.
SAYING = f"About 2 h in zones/east {MARKUP}"


@pytest.fixture
def team(new_team):
    return new_team(TrainingTeam)


def check_objects(team, **spec):
    config, check = provisioning_check(team.name, provisioningClassName=CLASS, **spec)
    config["metadata"]["annotations"] = {"usher/provisioning-timeout": "1h"}
    return check, config


def checked_queue(team, quotas, **config):
    for each in check_objects(team, **config):
        team.create(each)
    return team.queue(
        resourceGroups=[group(quotas)],
        admissionChecksStrategy={"admissionChecks": [{"name": team.name}]},
    )


def request_of(team, job, attempt=1, check=None):
    name = f"{team.workload(job)['metadata']['name']}-{check or team.name}-{attempt}"
    return wait_for(lambda: team.api.find(ProvisioningRequest(name, team.name)), name)


def say(team, request, message, **statuses):
    common = {"reason": "Said", "message": message, "lastTransitionTime": timestamp()}
    conditions = [{"type": kind, "status": str(is_so)} | common for kind, is_so in statuses.items()]
    team.api.patch(request, {"status": {"conditions": conditions}}, "status")


def explained(user, job, part):
    """The fields of the job's explanation, once its view has `part` somewhere."""
    wait_for(lambda: part in json.dumps(user.viewer("workload", name=job)), part)
    return fields(user("explain", job))


def test_a_request_is_shown_with_its_attempt_and_the_providers_words(
    team, researcher, browser, url
):
    spot, dear = team.flavor("spot"), team.flavor("dear")
    checked_queue(
        team, {spot: {"cpu": 1}, dear: {"cpu": 1}}, retryStrategy={"backoffBaseSeconds": 0}
    )
    team.submit("job")
    first = request_of(team, "job")
    shown = explained(researcher, "job", '"Requested"')
    assert shown["Request"].endswith("no provider has answered")
    assert shown["Starts"] == "unknown: The provider has not said when the nodes will come"

    say(team, first, "out of stock", Failed=True)
    second = request_of(team, "job", 2)
    name = second["metadata"]["name"]
    say(team, second, SAYING + "\x1b[2J", Accepted=True, Provisioned=False)
    shown = explained(researcher, "job", '"Accepted"')
    assert shown["Why"] == f"It waits for the nodes of ProvisioningRequest {name}, attempt 2 of 4"
    assert shown["Starts"].startswith(f"unknown: The provider says: {SAYING}")
    assert shown["Request"].startswith(f"{name}, of class {CLASS}, made ")
    assert shown["Attempt"].startswith("2 of 4; it times out in ")
    assert spot in shown["Failed"]
    assert column(researcher("jobs"), "REASON") == [shown["Why"]]
    assert verdict(team.workload("job"), "State")[1] == "Provisioning"

    view = researcher.viewer("explain", name="job")
    progress = view["checks"][0]["provisioning"]
    assert progress.pop("createdAt") == second["metadata"]["creationTimestamp"]
    assert progress.pop("deadline") > second["metadata"]["creationTimestamp"]
    assert progress == {
        "state": "Accepted",
        "request": name,
        "class": CLASS,
        "attempt": 2,
        "maxAttempts": 4,
        "message": SAYING + "\x1b[2J",
    }
    assert (view["failedFlavors"], view["remedies"]) == ([spot], [])
    assert "expectedEnd" not in view["workload"]

    for _ in browser.at_each_width(f"{url}#/workload/{team.name}/job", "job"):
        browser.expect_text(f"Failed flavors, which are tried last: {spot}.")
        (row,) = browser.rows("Provisioning")
        assert (words(row["Request"]), row["Attempt"]) == (f"{name} {CLASS}", "2 of 4")
        assert row["The provider says"].startswith(SAYING)
        assert browser.figures()["Starts"] == "Unknown"
        assert "Provisioning" in browser.texts(".title .badge")


def test_no_start_is_estimated_for_a_job_that_needs_nodes_or_waits_for_one(
    team, researcher, browser, url
):
    checked_queue(team, {team.flavor(): {"cpu": 1}})
    hour = {"labels": {TIME_LIMIT: "3600"}}
    team.submit("runs", **hour)
    say(team, request_of(team, "runs"), "", Provisioned=True)
    team.running_pods("runs")
    for name in ("next", "last"):
        team.submit(name, **hour)
    team.expect(next=WAITING, last=WAITING)

    shown = explained(researcher, "next", "quotaAt")
    assert shown["Starts"].startswith("unknown: Once it has quota it waits for a provider's nodes")
    assert shown["Quota"].startswith("in about ")

    def more_quota():
        remedies = researcher.viewer("explain", name="next")["remedies"]
        return [each.get("awaitsNodes") for each in remedies if each["type"] == "Quota"]

    wait_for_value(more_quota, [True])
    shown = explained(researcher, "last", "must first get nodes from a provider")
    assert "Quota" not in shown

    browser.open(f"{url}#/workload/{team.name}/next", "next")
    browser.expect_text("gets quota in ")
    browser.expect_text("Then waits for a provider's nodes")


def test_the_waits_between_attempts_and_for_placement_are_explained(team, researcher):
    racks = team.topology_flavor()
    checked_queue(team, {racks: {"cpu": 2}}, retryStrategy={"backoffBaseSeconds": 600})
    for name in ("fails", "unplaced"):
        team.submit(name, pod_annotations={REQUIRED: HOST})
    say(team, request_of(team, "fails"), SAYING, Failed=True)
    say(team, request_of(team, "unplaced"), "ordered", Provisioned=True)

    shown = explained(researcher, "fails", "It queues again at")
    assert f"Retrying after failure: {SAYING}. It queues again at " in shown["Why"]
    assert shown["Starts"].startswith("not before ")
    assert shown["Attempt"] == "2 of 4 begins once it has quota"

    shown = explained(researcher, "unplaced", "its pods can be placed: ")
    assert shown["Request"].endswith("Provisioned")
    assert shown["Placed"].endswith("its nodes are chosen once they exist")
    assert verdict(team.workload("unplaced"), "State")[1] == "Provisioning"


def test_a_dry_run_takes_a_new_check_as_active_and_knows_who_needs_nodes(team, admin):
    queue = team.queue({"cpu": 1, "memory": "1Gi"})
    strategy = {"admissionChecksStrategy": {"admissionChecks": [{"name": team.name}]}}
    objects = [*check_objects(team, managedResources=["memory"]), merged(queue, {"spec": strategy})]
    for requests, starts in (
        ({"memory": "1Gi"}, "once a provider has brought its nodes"),
        ({"cpu": 1}, "once its admission checks pass"),
    ):
        out, _ = admin.ask("explain", *objects, team.manifest("job", requests))
        assert fields(out)["Starts"].startswith(starts)
    assert admin.answer("diff", *objects)["queueProblems"] == []


def test_the_example_gets_spot_nodes_or_else_on_demand_ones(team):
    _, *objects, job = yaml.safe_load_all((ROOT / "config/examples/provisioning.yaml").read_text())
    for each in [*objects, job]:
        if "namespace" in each["metadata"]:
            each["metadata"]["namespace"] = team.name
    by_kind = {each["kind"]: each for each in objects}
    by_kind["ClusterQueue"]["spec"]["namespaceSelector"] = {}
    by_kind["ProvisioningRequestConfig"]["spec"]["retryStrategy"]["backoffBaseSeconds"] = 1
    for each in objects:
        team.create(each)
    name = team.api.create(job)["metadata"]["name"]

    def flavor():
        (assignment,) = team.workload(name)["status"]["admission"]["podSetAssignments"]
        return assignment["flavors"]["nvidia.com/gpu"]

    first = request_of(team, name, 1, "new-nodes")
    assert flavor() == "cloud-spot"
    say(team, first, "out of stock", Failed=True)
    say(team, request_of(team, name, 2, "new-nodes"), "", Provisioned=True)
    team.expect(**{name: RUNNING})
    assert flavor() == "cloud-on-demand"


def test_a_queue_with_a_check_of_multikueue_as_well_is_inactive(team):
    queue = checked_queue(team, {team.flavor(): {"cpu": 1}})
    other = team.unique("other")
    team.create(AdmissionCheck(other, spec={"controllerName": K + "multikueue"}))
    both = {"admissionChecks": [{"name": team.name}, {"name": other}]}
    team.api.patch(queue, {"spec": {"admissionChecksStrategy": both}})
    message = team.expect_verdict(queue, "Active", "False", "MultiKueueWithProvisioningRequest")
    assert f"AdmissionChecks together, found: {other}, {team.name}" in message
