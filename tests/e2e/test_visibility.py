"""The visibility API, through the real API server's aggregator."""

import contextlib
import http.client
import json
import ssl
import subprocess

import pytest

from tests.cluster import pki
from tests.cluster.api import ApiError, Kind
from tests.cluster.kinds import ClusterQueue, Cohort, Topology
from tests.cluster.process import LOOPBACK, Process, answers
from tests.cluster.usher import VISIBILITY, Usher
from tests.cluster.wait import wait_for, wait_for_value

from .team import GPU, RUNNING, WAITING, K, group
from .views import API, Viewer, bind, status_of, token_of, user_of

pytestmark = [pytest.mark.together, pytest.mark.main]


def name_of(obj):
    return obj["metadata"]["name"]


def jobs_in(items):
    return [item["job"]["name"] for item in items]


@pytest.fixture
def admin(api):
    return Viewer(api)


@pytest.fixture
def shared(team, new_team):
    """Two namespaces with a LocalQueue "main" each, on one StrictFIFO queue that is full."""
    other = new_team()
    queue = team.queue({"cpu": 2}, queueingStrategy="StrictFIFO")
    other.expect_verdict(other.local_queue(queue), "Active", "True", "Ready")
    other.submit("secret-runs", {"cpu": "1500m"})
    other.expect(**{"secret-runs": RUNNING})
    for who, name in [(other, "secret-waits"), (team, "a"), (other, "secret-too"), (team, "b")]:
        who.submit(name)
        who.expect(**{name: WAITING})
    return team, other, name_of(queue)


def test_discovery_is_quiet_and_leaves_queues_unambiguous(plane, usher):
    def resources():
        result = plane.kubectl("api-resources", "-o=name", check=False)
        return "views.visibility.kueue.x-k8s.io" in result.stdout, result.stderr

    wait_for_value(resources, (True, ""))
    assert "Warning" not in plane.kubectl("get", "clusterqueues,localqueues").stderr


def test_positions_are_counted_per_local_queue_in_both_versions(api, shared):
    team, other, queue = shared
    for version in ("v1beta1", "v1beta2"):

        def positions(path, query="", version=version):
            reply = api.call("GET", f"{VISIBILITY}/{version}/{path}/pendingworkloads?{query}")
            assert reply["kind"] == "PendingWorkloadsSummary"
            assert reply["apiVersion"] == f"visibility.kueue.x-k8s.io/{version}"
            return [
                (
                    item["metadata"]["ownerReferences"][0]["name"],
                    item["positionInClusterQueue"],
                    item["positionInLocalQueue"],
                )
                for item in reply["items"]
            ]

        line = [("secret-waits", 0, 0), ("a", 1, 0), ("secret-too", 2, 1), ("b", 3, 1)]
        own = f"namespaces/{team.name}/localqueues/main"
        assert positions(f"clusterqueues/{queue}") == line
        assert positions(f"clusterqueues/{queue}", "offset=1&limit=2") == line[1:3]
        assert positions(own) == positions(own, f"namespace={other.name}") == line[1::2]
        assert positions(own, "offset=1") == line[3:]
        assert positions(own, "offset=9223372036854775807&limit=9223372036854775807") == []


def test_a_batch_user_sees_other_teams_only_as_totals(plane, shared):
    team, other, queue = shared
    user = user_of(plane, team)

    pending = user("pending", clusterQueue=queue)
    assert [(item["position"], item["localPosition"]) for item in pending["items"]] == [
        (1, 0),
        (3, 1),
    ]
    assert pending["others"] == [{"clusterQueue": queue, "count": 2}]
    assert "Waiting behind another team's workload, the head" in pending["items"][0]["message"]
    assert user("running", clusterQueue=queue)["others"] == [{"clusterQueue": queue, "count": 1}]
    assert user("workload", name="a")["holders"] == [
        {
            "clusterQueue": queue,
            "count": 1,
            "holds": [{"flavor": team.flavor(), "resource": "cpu", "used": 1.5}],
            "workloads": [],
            "moreWorkloads": 1,
        }
    ]
    assert user("access")["namespaces"] == [team.name]
    views = ("tree", "borrowing", "pending", "running", "workload", "explain", "timeline", "usage")
    for view in views:
        text = json.dumps(user(view, name="a", clusterQueue=queue))
        assert "secret" not in text and f'"{other.name}"' not in text, view


def test_rights_in_one_namespace_give_nothing_in_another(plane, shared):
    team, other, queue = shared
    user = user_of(plane, team)
    local = "localqueues/main/pendingworkloads"
    assert status_of(user.api, f"{API}/namespaces/{team.name}/{local}") == 200
    assert status_of(user.api, f"{API}/namespaces/{other.name}/{local}") == 403
    assert status_of(user.api, f"{API}/clusterqueues/{queue}/pendingworkloads") == 403
    assert Viewer(user.api).status("pending") == 403
    assert Viewer(user.api, other.name).status("pending") == 403
    assert user.status("workload", namespace=other.name, name="secret-waits") == 403
    assert user.status("workload", name="secret-waits") == 404
    assert user.status("pending", also=other.name) == 403


def test_a_user_of_two_namespaces_sees_both(plane, shared):
    team, other, queue = shared
    bind(other, team.name)
    user = user_of(plane, team)
    assert set(user("access")["namespaces"]) == {team.name, other.name}
    pending = user("pending", clusterQueue=queue, also=other.name)
    assert jobs_in(pending["items"]) == ["secret-waits", "a", "secret-too", "b"]
    assert f"{other.name}/job-secret-waits" in pending["items"][1]["message"]


def test_the_batch_admin_role_sees_all(plane, shared):
    team, _, queue = shared
    user = user_of(plane, team, "kueue-batch-admin-role", cluster_wide=True)
    assert user("pending", clusterQueue=queue)["total"] == 4
    assert status_of(user.api, f"{API}/clusterqueues/{queue}/pendingworkloads") == 200


def test_the_batch_admin_role_can_export(plane, binary, team, tmp_path):
    queue = team.queue()
    user_of(plane, team, "kueue-batch-admin-role", cluster_wide=True)
    kubeconfig = plane.write_kubeconfig(team.name, token_of(plane, team))
    command = [binary, "export", f"--kubeconfig={kubeconfig}", "-n", team.name]
    subprocess.run(
        [*command, f"--queues={tmp_path}/queues", f"--trace={tmp_path}/trace"], check=True
    )
    assert name_of(queue) in (tmp_path / "queues").read_text()


def ask_directly(usher, pair=None, user="admin", groups="system:masters", path="views/pending"):
    """Asks Usher's own port, with the front proxy's headers."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if pair:
        tls.load_cert_chain(pair.certificate, pair.key)
    connection = http.client.HTTPSConnection(LOOPBACK, usher.ports["visibility"], context=tls)
    headers = {"X-Remote-User": user, "X-Remote-Group": groups} if user else {}
    connection.request("GET", f"{API}/{path}", headers=headers)
    with contextlib.closing(connection):
        return json.load(connection.getresponse())


def direct(*args, **options):
    answer = ask_directly(*args, **options)
    return 200 if answer["kind"] == "View" else answer["code"]


def key_pair(plane, name):
    return pki.KeyPair(plane.directory / f"{name}.crt", plane.directory / f"{name}.key")


def test_identity_headers_count_only_from_the_front_proxy(plane, usher, tmp_path):
    client = "extendedKeyUsage=clientAuth"
    proxy = key_pair(plane, "front-proxy-client")
    assert direct(usher, proxy) == 200
    assert direct(usher, proxy, "nobody", "none") == 403
    assert direct(usher, proxy, user=None) == 401
    assert direct(usher, user=None) == direct(usher) == 401

    namesake = pki.issue(pki.authority(tmp_path, "front-proxy-ca"), "front-proxy-client", client)
    misnamed = pki.issue(key_pair(plane, "front-proxy-ca"), "somebody-else", client)
    for impostor in (namesake, misnamed):
        assert direct(usher, proxy) == 200  # Its verdict is kept for a moment.
        assert direct(usher, impostor) == direct(usher, impostor) == 401


@pytest.mark.alone
def test_a_standby_gives_the_same_answers(plane, binary, admin, shared):
    team, _, queue = shared
    standby = Usher(plane, binary)
    process = Process(standby.command({}), plane.directory / "standby.log")
    try:
        process.wait_until(lambda: answers(standby.ports["health"], "/readyz"), "ready")
        team.submit("c")
        team.expect(c=WAITING)

        def ask(view):
            return ask_directly(
                standby, key_pair(plane, "front-proxy-client"), path=f"views/{view}"
            )

        def line(answer):
            return [(each["name"], each.get("message")) for each in answer.get("items", [])]

        expected = line(admin("pending", clusterQueue=queue))
        assert len(expected) == 5
        wait_for_value(lambda: line(ask(f"pending?clusterQueue={queue}")), expected)
        remedies = ask(f"explain?namespace={team.name}&name=a")["remedies"]
        assert remedies and remedies == admin("explain", namespace=team.name, name="a")["remedies"]
    finally:
        assert process.terminate() == 0


def test_a_caller_without_credentials_gets_nothing_from_the_api_server(api, usher):
    for headers in ({}, {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}):
        connection = api.connect()
        connection.request("GET", f"{API}/views/tree", headers=headers)
        assert connection.getresponse().status in (401, 403)
        connection.close()


def test_a_new_front_proxy_authority_is_followed(plane, api, usher, tmp_path):
    authority = pki.authority(tmp_path, "next-ca")
    client = pki.issue(authority, "front-proxy-client", "extendedKeyUsage=clientAuth")
    assert direct(usher, client) == 401

    config_map = Kind("v1", "ConfigMap")("extension-apiserver-authentication", "kube-system")
    key = "requestheader-client-ca-file"
    old = api.get(config_map)["data"][key]
    api.patch(config_map, {"data": {key: old + authority.certificate.read_text()}})
    wait_for_value(lambda: direct(usher, client), 200)
    api.patch(config_map, {"data": {key: old}})
    wait_for_value(lambda: direct(usher, client), 401)


@pytest.mark.config({"usageHistory": {"window": "1m", "interval": "1s"}})
def test_history_and_usage_show_other_teams_only_as_totals(admin, api, shared):
    team, other, queue = shared
    user = Viewer(api, team.name)
    (own,) = wait_for(lambda: admin("usage", clusterQueue=queue, daily="true")["items"], "usage")
    assert (own["namespace"], own["localQueue"], own["resource"]) == (other.name, "main", "cpu")
    assert own["hours"] == pytest.approx(sum(day["hours"] for day in own["days"]))
    usage = user("usage", clusterQueue=queue)
    assert usage["items"] == [] and usage["others"][0]["hours"] >= own["hours"] > 0
    assert set(usage["others"][0]) == {"clusterQueue", "flavor", "resource", "hours"}
    assert (
        admin("usage", clusterQueue=queue, **{"from": "2001-01-01", "to": "2001-01-02"})["items"]
        == []
    )
    assert admin.status("usage", to="yesterday") == admin.status("history", since="x") == 400
    cohort = team.unique("cohort")
    team.create(Cohort(cohort))
    wait_for_value(lambda: user.status("history", cohort=cohort), 200)
    with pytest.raises(ApiError, match=f"not found; did you mean {cohort}") as refusal:
        user("history", cohort=cohort[:-1])
    assert refusal.value.status == 404

    def used():
        points = user("history", clusterQueue=queue)["items"][0]["points"]
        return [round(each["used"], 2) for point in points[-1:] for each in point["usage"]]

    wait_for_value(used, [1.5])
    series = user("history", clusterQueue=queue)["items"]
    assert [each.get("namespace") for each in series] == [None, team.name]

    def discounted():
        queues = admin("tree", clusterQueue=queue)["localQueues"]
        return [each["namespace"] for each in queues if each["effectiveWeight"] < 1]

    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    api.patch(ClusterQueue(queue), {"spec": {"admissionScope": scope}})
    wait_for_value(discounted, [other.name])


def test_bad_requests_get_a_status(api, admin, team):
    for path in (
        "clusterqueues/missing/pendingworkloads",
        f"namespaces/{team.name}/localqueues/missing/pendingworkloads",
        "views/missing",
        "views/pending?clusterQueue=missing",
        "views/topology?flavor=missing",
        "views/tree/more",
    ):
        assert status_of(api, f"{API}/{path}") == 404, path
    assert admin.status("pending", offset=-1) == admin.status("pending", limit="x") == 400
    assert admin.status("workload", name="no-namespace") == 400
    assert Viewer(api, team.name).status("tree", also=",".join("a" * 33)) == 400
    assert status_of(api, admin.path("tree"), "DELETE") == 405


def test_the_tree_shows_quota_use_and_borrowing(admin, team):
    top, lab = team.unique("top"), team.unique("lab")
    spare = {"resourceGroups": [group({team.flavor(): {"cpu": 10}})]}
    team.create(Cohort(top, spec=spare))
    team.create(Cohort(lab, spec={"parentName": top, "fairSharing": {"weight": "500m"}}))
    team.queue({"cpu": 1}, name="idle", cohortName=lab)
    queue = team.queue({"cpu": {"nominalQuota": 2, "borrowingLimit": 3}}, cohortName=lab)
    team.submit("runs", {"cpu": "4500m"})
    team.submit("waits")
    team.expect(runs=RUNNING, waits=WAITING)

    tree = admin("tree", clusterQueue=name_of(queue))
    pair = {"flavor": team.flavor(), "resource": "cpu", "used": 4.5}
    assert [each["resources"] for each in tree["cohorts"] + tree["clusterQueues"]] == [
        [pair | {"nominal": 0, "capacity": 3, "borrowed": 1.5}],
        [pair | {"nominal": 10, "capacity": 13, "borrowed": 0}],
        [pair | {"nominal": 2, "borrowingLimit": 3, "capacity": 5, "borrowed": 2.5}],
    ]
    assert [(each.get("parent"), each["weight"]) for each in tree["cohorts"]] == [
        (top, 0.5),
        (None, 1),
    ]
    for each in tree["cohorts"] + tree["clusterQueues"] + tree["localQueues"]:
        assert (each["pending"], each["reserving"], each["admitted"]) == (1, 1, 1)
    assert [each["resources"] for each in tree["localQueues"]] == [[pair]]


def test_workloads_that_are_in_no_line_come_last(api, team):
    team.queue()
    team.submit("runs")
    team.submit("lost", queue="missing")
    team.submit("held", annotations={"usher/hold": "true"})
    team.submit("waits", pods=2)
    team.expect(runs=RUNNING, lost=WAITING, waits=WAITING)
    team.workload("held")
    viewer = Viewer(api, team.name)
    assert [
        (item["job"]["name"], item["state"], item.get("position"), item["requests"])
        for item in viewer("pending")["items"]
    ] == [
        ("waits", "Pending", 0, {"cpu": 2}),
        ("lost", "Pending", None, {"cpu": 1}),
        ("held", "Inactive", None, {"cpu": 1}),
    ]
    assert jobs_in(viewer("pending", offset=1, limit=1)["items"]) == ["lost"]

    name = name_of(team.workload("waits"))
    for spelling in ("waits", "job/waits", "jobs.batch/waits", name, f"workload/{name}"):
        found = viewer("workload", name=spelling)
        assert found["workload"]["message"] == team.reason("waits")
        assert jobs_in(found["holders"][0]["workloads"]) == ["runs"]
    assert viewer.status("workload", name="jobset/waits") == 404


def test_free_capacity_is_shown_by_domain(admin, team):
    rack, host = "example.com/rack", "kubernetes.io/hostname"
    levels = [{"nodeLabel": rack}, {"nodeLabel": host}]
    team.create(Topology(team.unique("racks"), spec={"levels": levels}))
    flavor = team.flavor(nodeLabels={"pool": team.name}, topologyName=team.unique("racks"))
    nodes = [
        team.node(name, labels={"pool": team.name, rack: name[0]}, capacity={GPU: "8"})
        for name in ("a1", "a2", "b1")
    ]
    team.api.patch(Kind("v1", "Node")(nodes[2]), {"spec": {"unschedulable": True}})
    team.queue({GPU: 24})
    team.submit("train", {GPU: 3}, pod_annotations={K + "podset-required-topology": rack})
    team.expect(train=RUNNING)

    def domains(**query):
        return [
            (each["values"], each["nodes"], each["unavailable"], each["free"].get(GPU))
            for each in admin("topology", flavor=flavor, **query)["items"]
        ]

    wait_for_value(domains, [(["a"], 2, 0, 13), (["b"], 1, 1, None)])
    assert domains(within="a") == [(["a", nodes[0]], 1, 0, 5), (["a", nodes[1]], 1, 0, 8)]
    for query, words in (
        ({"flavor": flavor[:-1]}, f"did you mean {flavor}"),
        ({"flavor": flavor, "level": "example.com/rak"}, f"did you mean {rack}"),
        ({"flavor": flavor, "within": "c"}, "there are a, b"),
    ):
        with pytest.raises(ApiError, match=words):
            admin("topology", **query)
    assert domains(level=host, offset=2) == [(["b", nodes[2]], 1, 1, None)]
    (pod_set,) = admin("workload", namespace=team.name, name="train")["podSets"]
    assert pod_set["domains"] == [{"values": [nodes[0]], "count": 1}]
