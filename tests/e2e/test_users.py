"""Whose a job is: the annotation usher/user, and what shows it."""

import json

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.cluster.api import ApiError, Kind, object_path
from tests.cluster.kinds import (
    CronJob,
    Deployment,
    Job,
    JobSet,
    Pod,
    ReplicaSet,
    StatefulSet,
    Workload,
)
from tests.cluster.usher import merged
from tests.cluster.wait import wait_for, wait_for_value

from .every_kind import SHIPPED, AnyKindTeam, kinds
from .people import CHECKED, USER, grant, naming, person, user_on
from .plugin import column, fields, table
from .pods import ADMISSION_GATE, MANAGED
from .serving import APP, ServingTeam
from .team import QUEUE, WAITING, K
from .views import Viewer

pytestmark = [pytest.mark.together, pytest.mark.main]

AS_BOB = {USER: "bob"}
USHER = "system:serviceaccount:kueue-system:kueue-controller-manager"
CONTROLLER = "system:serviceaccount:kube-system:{}-controller".format


@pytest.fixture
def team(new_team):
    """Its queue has no quota, so that no pod runs."""
    team = new_team(ServingTeam)
    team.main = team.queue({"cpu": 0})
    yield team
    for kind in (CronJob, ReplicaSet):
        team.api.call("DELETE", kind.path(team.name), {"propagationPolicy": "Background"})


@pytest.fixture
def ana(team):
    return person(team, "ana")


@pytest.fixture
def bob(team):
    return person(team, "bob")


def expect_users(team, kind, *users):
    wait_for_value(
        lambda: sorted(map(str, map(user_on, team.api.items(kind, team.name)))), [*users]
    )


def owned_by(owner, obj):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return merged(obj, {"metadata": {"ownerReferences": [reference]}})


def hand_made(team, name, **metadata):
    pod_set = {"name": "main", "count": 1, "template": team.manifest(name)["spec"]["template"]}
    spec = {"queueName": "main", "podSets": [pod_set]}
    return Workload(name, team.name, metadata=metadata, spec=spec)


def cron_job(team, name, metadata=None, **options):
    """It is suspended until fire().  The options are for its Jobs."""
    job = team.manifest(name, **options)
    template = {"metadata": merged(job["metadata"], {"name": None, "namespace": None})}
    spec = {"schedule": "@yearly", "suspend": True, "jobTemplate": template | {"spec": job["spec"]}}
    return CronJob(name, team.name, metadata=metadata or {}, spec=spec)


def fire(team, cron):
    """Has the controller make the Job that it has missed, and returns that."""
    team.api.patch(cron, {"status": {"lastScheduleTime": "2000-01-01T00:00:00Z"}}, "status")
    team.api.patch(cron, {"spec": {"suspend": False}})
    prefix = cron["metadata"]["name"] + "-"
    return wait_for(
        lambda: next((job for job in team.jobs() if job["metadata"]["name"].startswith(prefix)), 0),
        "the CronJob's Job",
    )


# Who gets named.


@kinds(*SHIPPED)
def test_a_job_and_its_workload_are_its_creators(new_team, running_operators, kind):
    team = new_team(AnyKindTeam)
    team.queue({"cpu": 0})
    ana = person(team, "ana")
    job = ana.submit_object(merged(team.job_of(kind, "job"), naming("bob")))
    assert user_on(job) == user_on(team.workload("job")) == "ana"
    assert user_on(ana.api.patch(job, naming("bob"))) == "ana"


def test_pods_groups_and_hand_made_workloads_are_their_creators(team, ana):
    made = [ana.launch("pod", annotations=AS_BOB), *ana.launch_group("group", "a", "b")]
    made.append(ana.api.create(hand_made(team, "bare", annotations=AS_BOB)))
    assert set(map(user_on, made)) == {"ana"}
    expect_users(team, Workload, "ana", "ana", "ana")


def test_the_default_queue_names_the_creator(team, ana):
    team.expect_verdict(team.local_queue(team.main, "default"), "Active", "True", "Ready")
    made = [ana.submit("job", queue=None), ana.launch("pod", queue=None)]
    made.append(ana.serve(Deployment, "web", 1, queue=None))
    made.append(fire(team, ana.api.create(cron_job(team, "cron", queue=None))))
    assert [(user_on(each), CHECKED in each["metadata"]["labels"]) for each in made] == [
        ("ana", False)
    ] * 4
    expect_users(team, Workload, *["ana"] * 4)


def test_a_job_that_is_queued_later_is_of_whoever_queues_it(team, ana, bob):
    assert not user_on(ana.submit("job", queue=None, suspend=True))
    assert user_on(bob.edit("job", metadata={"labels": {QUEUE: "main"}})) == "bob"
    expect_users(team, Workload, "bob")


def test_a_job_keeps_its_user_while_it_has_no_queue_label(team, ana, bob):
    ana.submit("job")
    for change in ({"labels": {QUEUE: None}}, {"annotations": AS_BOB}, {"labels": {CHECKED: None}}):
        assert user_on(bob.edit("job", metadata=change)) == "ana"
    assert user_on(bob.edit("job", metadata={"labels": {QUEUE: "main"}})) == "ana"


def test_a_prebuilt_workload_becomes_its_jobs_users(team, ana, bob):
    bob.api.create(hand_made(team, "prebuilt"))
    ana.submit("job", labels={K + "prebuilt-workload-name": "prebuilt"})
    expect_users(team, Workload, "ana")


# Owners.


def test_a_cron_jobs_job_is_its_creators(team, ana, bob):
    cron = ana.api.create(cron_job(team, "cron", {"annotations": AS_BOB}, annotations=AS_BOB))
    for subresource in ("", "status"):
        assert user_on(bob.api.patch(cron, naming("bob"), subresource)) == "ana"
    assert user_on(fire(team, cron)) == "ana"
    expect_users(team, Workload, "ana")


def test_an_ordinary_cron_job_is_left_alone(team, ana):
    metadata = ana.api.create(cron_job(team, "cron", queue=None))["metadata"]
    assert not metadata.keys() & {"labels", "annotations"}


def test_servers_pods_are_their_creators_and_an_edit_rolls_nothing_out(team, ana, bob):
    web = ana.serve(Deployment, "web", 2, pod_annotations=AS_BOB)
    ana.serve(StatefulSet, "db", 1, pod_annotations=AS_BOB)
    team.serve_groups("operator", 0, 1)  # Starts the operator, with an admin's rights.
    ana._operator = team._operator
    ana.serve_groups("groups", 1, 1, pod_annotations=AS_BOB)
    expect_users(team, Pod, *["ana"] * 4)
    expect_users(team, Workload, *["ana"] * 4)

    edited = bob.api.patch(web, naming("bob") | {"spec": {"replicas": 3}})
    assert (user_on(edited), edited["spec"]["template"]) == ("ana", web["spec"]["template"])
    expect_users(team, Pod, *["ana"] * 5)
    expect_users(team, ReplicaSet, "ana")


def test_pods_that_only_their_template_queues_are_their_owners_creators(team, ana):
    template = {"template": {"metadata": {"labels": {QUEUE: "main"}}}}
    ana.serve(
        Deployment, "web", 1, queue=None, spec=merged({"template": team._parts("web")[1]}, template)
    )
    job = team.manifest("job", queue=None, labels={"own": "label"})
    ana.api.create(merged(job, {"spec": template}))
    expect_users(team, Workload, "ana", "ana")


@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
def test_a_controller_needs_no_rights_but_those_that_kubernetes_gives_it(team, ana, seen):
    """The test cluster's own controllers run as an admin."""
    cron = ana.api.create(cron_job(team, "cron", queue="main" if seen else None))
    job = owned_by(cron, team.manifest("job", annotations=AS_BOB))
    made = team.api.impersonating(CONTROLLER("cronjob")).create(job, dry_run=True)
    assert user_on(made) == ("ana" if seen else CONTROLLER("cronjob"))

    web = ana.serve(Deployment, "web", 0, queue="main" if seen else None)
    (replica_set,) = wait_for(lambda: team.api.items(ReplicaSet, team.name), "the ReplicaSet")
    pod = owned_by(replica_set, team.pod_manifest("pod", annotations=AS_BOB))
    made = team.api.impersonating(CONTROLLER("replicaset")).create(pod, dry_run=True)
    assert user_on(made) == (user_on(web) if seen else CONTROLLER("replicaset"))


# Forgery.


def test_no_edit_changes_or_removes_the_user(team, ana, bob):
    made = [ana.submit("job"), ana.launch("pod"), ana.api.create(hand_made(team, "bare"))]
    made += [ana.serve(Deployment, "web", 0), ana.serve(StatefulSet, "db", 0), team.workload("job")]
    made += wait_for(lambda: team.api.items(ReplicaSet, team.name), "the ReplicaSet")

    def replace(obj, user, subresource):
        while True:  # Controllers write to it too.
            body = merged(team.api.get(obj), naming(user))
            try:
                return bob.api.call("PUT", object_path(obj, subresource), body)
            except ApiError as error:
                if error.status != 409:
                    raise

    for obj in made:
        stub = Kind.of(obj)(obj["metadata"]["name"], team.name)
        results = [bob.api.apply(merged(stub, naming("bob")))]
        for subresource in ("", "status"):
            for user in ("bob", "", None):
                results.append(bob.api.patch(obj, naming(user), subresource))
                results.append(replace(obj, user, subresource))
        results.append(team.api.patch(obj, naming("bob")))  # Nor may an admin.
        assert set(map(user_on, results)) == {"ana"}, obj["kind"]


def test_a_binding_does_not_carry_a_user_to_its_pod(team, ana):
    pod = ana.launch("pod", queue=None, pod={"schedulerName": "nobody"})
    binding = Kind("v1", "Binding")("pod", metadata={"annotations": AS_BOB | {"other": "key"}})
    ana.api.call("POST", object_path(pod, "binding"), binding | {"target": {"name": "worker"}})
    assert team.pod("pod")["metadata"]["annotations"] == {"other": "key"}


def test_a_value_on_an_unqueued_job_is_checked_too(team, ana):
    ana.submit("job", queue=None, suspend=True, annotations=AS_BOB)
    ana.submit("status", queue=None, suspend=True)
    ana.api.patch(Job("status", team.name), naming("bob"), "status")
    team.edit("job", metadata={"labels": {QUEUE: "main"}})
    ana.api.patch(Job("status", team.name), {"metadata": {"labels": {QUEUE: "main"}}}, "status")
    expect_users(team, Workload, "ana", "ana")


def test_a_made_up_owner_reference_names_nobody_else(team, ana, bob):
    cron, web = bob.api.create(cron_job(team, "cron")), bob.serve(Deployment, "web", 0)
    (replica_set,) = wait_for(lambda: team.api.items(ReplicaSet, team.name), "the ReplicaSet")
    assert user_on(ana.api.create(owned_by(cron, team.manifest("job")))) == "ana"
    assert user_on(ana.api.create(owned_by(replica_set, team.pod_manifest("pod")))) == "ana"

    template = merged(web["spec"]["template"], {"metadata": {"labels": {APP: "other"}}})
    spec = {"selector": {"matchLabels": {APP: "other"}}, "template": template}
    metadata = {"labels": {QUEUE: "main"}, "annotations": AS_BOB}
    ana.api.create(owned_by(web, ReplicaSet("web-abc", team.name, metadata=metadata, spec=spec)))
    (pod,) = wait_for(lambda: team.pods_of({"metadata": {"name": "other"}}), "its pod")
    assert user_on(pod) == "ana"


@pytest.mark.parametrize(
    "annotations", [AS_BOB, AS_BOB | {"usher/queued-at": "2020-01-01T00:00:00Z"}]
)
def test_a_job_that_looks_like_a_started_jobs_child_is_its_creators(team, ana, annotations):
    job = team.manifest("job", annotations=annotations, pod_annotations={K + "workload": "any"})
    owner = JobSet("absent", metadata={"uid": "made-up"})
    assert user_on(ana.api.create(owned_by(owner, job), dry_run=True)) == "ana"


def test_a_pod_that_slips_past_as_a_started_jobs_is_checked_as_it_is_queued(team, ana):
    owner = ana.submit("owner", queue=None, suspend=True)
    options = {"annotations": AS_BOB | {K + "workload": "any"}}
    pod = team.pod_manifest("pod", pod={"schedulingGates": [ADMISSION_GATE]}, **options)
    assert user_on(ana.api.create(owned_by(owner, pod))) == "bob"
    assert user_on(ana.edit_pod("pod", metadata={"labels": {MANAGED: "true"}})) == "ana"


def test_a_saved_copy_and_a_second_apply_work(plane, team, ana, bob):
    def kubectl(user, verb, obj):
        return plane.kubectl(f"--as={user}", verb, "-f", "-", stdin=json.dumps(obj)).stderr

    manifest = team.manifest("job")
    assert USER not in kubectl("ana", "apply", manifest) + kubectl("bob", "apply", manifest)
    saved = merged(team.manifest("copy"), {"metadata": {"annotations": {USER: "ana"}}})
    assert "usher/user is set to your name, bob: to submit for ana" in kubectl(
        "bob", "apply", saved
    )
    assert "cannot be changed, so the user stays bob" in kubectl("bob", "apply", saved)
    cron = cron_job(team, "cron")
    assert kubectl("ana", "create", cron) == kubectl("bob", "replace", cron) == ""
    assert [user_on(team.api.get(each)) for each in (manifest, saved, cron)] == [
        "ana",
        "bob",
        "ana",
    ]


# Submitting for others.


def test_one_who_may_impersonate_a_user_may_submit_for_them(team):
    name, account = team.unique("portal"), f"system:serviceaccount:{team.name}:robot"
    portal, rule = person(team, name), {"apiGroups": [""], "verbs": ["impersonate"]}
    grant(team, name, rule | {"resources": ["users"], "resourceNames": ["bob"]}, cluster_wide=True)
    grant(team, name, rule | {"resources": ["serviceaccounts"], "resourceNames": ["robot"]})
    for index, user in enumerate(("bob", account, "carol")):
        portal.submit(f"job{index}", annotations={USER: user})
    assert [user_on(team.workload(f"job{i}")) for i in range(3)] == ["bob", account, name]
    assert user_on(portal.edit("job2", **naming("bob"))) == name


@pytest.mark.parametrize("name", ["two\nlines", "x" * 513], ids=["control", "long"])
def test_a_name_that_no_user_has_is_refused(team, name):
    with pytest.raises(ApiError, match=r"usher/user.*must be a user's name"):
        team.submit("job", annotations={USER: name})


@pytest.mark.config(
    {"users": {"trustedSubmitters": ["portal"]}, "manageJobsWithoutQueueName": True}
)
def test_a_listed_submitter_and_jobs_that_wait_for_a_label(team, ana, usher):
    assert user_on(person(team, "portal").submit("listed", annotations=AS_BOB)) == "bob"
    ana.submit("job", queue=None, annotations=AS_BOB)
    ana.launch("pod", queue=None, annotations=AS_BOB)
    ana.serve(Deployment, "web", 1, queue=None)
    expect_users(team, Workload, "ana", "ana", "ana", "bob")
    assert user_on(ana.edit_pod("pod", **naming("bob"))) == "ana"
    assert user_on(team.edit("job", metadata={"labels": {QUEUE: "main"}})) == "ana"

    # With Usher down nothing unqueued is refused, and no name that is stored then counts.
    cron = ana.api.create(cron_job(team, "cron"))
    usher.stop()
    ana.api.patch(cron, {"spec": {"schedule": "@monthly"}})
    ana.submit("unseen", queue=None, suspend=True, annotations=AS_BOB)
    unseen = ana.api.create(cron_job(team, "forged", {"annotations": AS_BOB}))
    older = team.api.create(cron_job(team, "older", {"labels": {CHECKED: "true"}}))
    for refused in (
        lambda: ana.api.patch(cron, naming("bob")),
        lambda: ana.api.patch(unseen, {"metadata": {"labels": {CHECKED: "true"}}}),
        lambda: ana.submit("checked", queue=None, annotations=AS_BOB, labels={CHECKED: "true"}),
    ):
        with pytest.raises(ApiError, match="failed calling webhook"):
            refused()
    usher.start(usher.settings)
    assert user_on(fire(team, unseen)) not in ("ana", "bob", None)
    assert [user_on(ana.api.patch(older, naming(name))) for name in ("ana", "bob")] == ["ana"] * 2
    assert not user_on(team.workload("unseen"))
    assert user_on(ana.edit("unseen", metadata={"labels": {QUEUE: "main"}})) == "ana"
    wait_for_value(lambda: user_on(team.workload("unseen")), "ana")


# What shows it.


def test_lists_and_explanations_show_the_user_and_filter_by_it(team, new_team, ana, user):
    me = f"system:serviceaccount:{team.name}:user"
    ana.submit("anas")
    user.viewer.api.create(team.manifest("mine"))
    # Usher's own writes meet no webhook, like those from before there were users.
    old = team.api.impersonating(USHER).create(hand_made(team, "old"))
    assert not user_on(ana.api.patch(old, naming("ana")))
    team.expect_waiting("old", "insufficient quota")
    for name in ("anas", "mine"):
        team.expect_reason(name, "insufficient quota")

    for command in ("jobs", "pending"):
        users = {row["NAME"]: row["USER"] for row in table(user(command))}
        assert users == {"anas": "ana", "mine": me, "workload/old": "(unknown)"}
        assert column(user(command, "--user", "ana")) == ["anas"]
        assert column(user(command, "--user=(unknown)")) == ["workload/old"]
        assert column(user(command, "--mine")) == ["mine"]
    assert column(user("jobs", "--sort-by=USER"), "USER") == ["(unknown)", "ana", me]
    assert "Nothing that matches" in user.kubectl("usher", "jobs", "--user=bob")[1]
    assert "does not go with" in user.refused("jobs", "--mine", "--user=ana", status=2)
    assert user.viewer.status("jobs", mine="yes") == 400
    assert user.viewer.status("jobs", mine="true", user="ana") == 400

    assert fields(user("explain", "anas"))["User"] == "ana"
    tried = json.dumps(team.manifest("new", annotations=AS_BOB))
    answer, _ = user.kubectl("usher", "explain", "-f", "-", stdin=tried)
    assert fields(answer)["User"] == me


def test_the_dashboard_shows_the_user_as_text_and_filters_by_it(browser, url, team, ana):
    hostile = "<img src=x>:" + "long" * 20 + "@example.com"
    ana.submit("anas")
    team.submit("odd", annotations={USER: hostile})
    team.submit("mine")
    team.expect(anas=WAITING, odd=WAITING, mine=WAITING)
    page = f"{url}#/jobs?namespace={team.name}"
    for _ in browser.at_each_width(page, "Jobs"):
        browser.expect_jobs("Waiting", ["anas", "odd", "mine"])
        assert [row["User"] for row in browser.rows("Waiting")][:2] == ["ana", hostile]
    Select(browser.driver.find_element(By.NAME, "mine")).select_by_value("true")
    browser.expect_jobs("Waiting", ["mine"])

    browser.open(f"{url}#/workload/{team.name}/anas", "anas")
    browser.expect_text("Submitted by ana")
    browser.driver.get(f"{page}&user=ana")
    browser.expect_jobs("Waiting", ["anas"])


def test_another_team_learns_no_name(plane, team, new_team, user):
    other, secret = new_team(), "secret-name"
    other.local_queue(team.main)
    person(other, secret).submit("theirs")
    other.expect(theirs=WAITING)
    team.submit("ours")
    team.expect_reason("ours", "insufficient quota")

    assert secret in json.dumps(Viewer(plane.api)("pending", namespace=other.name))
    seen = [user.viewer(view) for view in ("tree", "pending", "jobs", "timeline", "preemptions")]
    seen += [user("explain", "ours"), team.api.get(team.main), team.workload("ours")]
    assert secret not in json.dumps(seen)

    def answer(name):
        # The counts of all other queues change as other tests run.
        return user.viewer("pending", user=name, clusterQueue=team.main["metadata"]["name"]) | {
            "now": None
        }

    assert answer(secret) == answer("nobody")
