"""Usher's connection to the API server: credentials, watches and pacing.

These tests restart the API server, so they have one of their own.
"""

import base64
import contextlib
import json
import threading
import time

import pytest

from tests.cluster import devices, pki
from tests.cluster.api import Api, condition
from tests.cluster.fault_proxy import LOSE_REPLY, Tunnel, serving_pair
from tests.cluster.kinds import ClusterQueue, Definition, Job, Secret, Workload
from tests.cluster.process import LOOPBACK, free_port
from tests.cluster.usher import NAMESPACE
from tests.cluster.wait import wait_for

from .sandboxes import ACCOUNT, NO_LEASE, expect_log, with_service_account, writes
from .team import QUEUE, group

# Credentials.


def test_a_pods_service_account_is_used(sandbox):
    sandbox.save("token", sandbox.token())
    sandbox.save("ca.crt", sandbox.authority.certificate.read_text())
    sandbox.save("namespace", NAMESPACE)
    variables = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": str(sandbox.port)}
    sandbox.spawn(variables, {}, with_service_account(sandbox.directory))
    sandbox.expect_service()
    assert sandbox.holder()


def test_a_client_certificate_a_proxy_and_a_server_name_work_together(sandbox):
    name = f"system:serviceaccount:{NAMESPACE}:{ACCOUNT['metadata']['name']}"
    pair = pki.issue(sandbox.authority, name, "extendedKeyUsage=clientAuth")
    key = base64.b64encode(pair.key.read_bytes()).decode()
    with contextlib.closing(Tunnel(sandbox.port)) as tunnel:
        cluster = {"proxy-url": f"http://{LOOPBACK}:{tunnel.port}", "tls-server-name": "localhost"}
        sandbox.start(
            cluster, {"client-certificate": str(pair.certificate), "client-key-data": key}
        )
        sandbox.expect_service()
        assert tunnel.targets == {f"{LOOPBACK}:{sandbox.port}"}


def test_a_server_that_cannot_be_verified_gets_no_request_unless_that_is_asked_for(sandbox, proxy):
    for wrong in ({"certificate-authority": None}, {"tls-server-name": "other.invalid"}):
        daemon = sandbox.spawn({"KUBECONFIG": str(sandbox.kubeconfig(proxy.cluster | wrong))})
        expect_log(daemon, "certificate")
        assert daemon.terminate() == 0
    assert not proxy.requests
    sandbox.start(proxy.cluster | {"certificate-authority": None, "insecure-skip-tls-verify": True})


def test_a_token_file_and_the_authority_rotate_without_a_restart(sandbox, proxy):
    sandbox.save("token", old := sandbox.token())
    sandbox.start(proxy.cluster, {"tokenFile": "token"})
    sandbox.save("token", sandbox.token())
    proxy.rule = lambda request: 401 if old in request.authorization else None
    sandbox.expect_service()

    proxy.present(serving_pair(pki.authority(sandbox.directory, "proxy-ca")))
    proxy.cut_all()
    sandbox.expect_service()


def test_an_exec_plugin_is_run_again_when_its_token_is_refused(sandbox, proxy):
    def issue():
        token = sandbox.token()
        reply = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        sandbox.save("credential", json.dumps(reply))
        return token

    version = "client.authentication.k8s.io/v1"
    script = '#!/bin/sh\ncd "$1" && echo "$KUBERNETES_EXEC_INFO" >> calls && cat credential\n'
    sandbox.save("login", script).chmod(0o700)
    plugin = {"apiVersion": version, "command": "./login", "args": [str(sandbox.directory)]}
    old = issue()
    sandbox.start(proxy.cluster, {"exec": plugin | {"provideClusterInfo": True}})
    issue()
    proxy.rule = lambda request: 401 if old in request.authorization else None
    sandbox.expect_service()
    first, _ = (sandbox.directory / "calls").read_text().splitlines()
    assert json.loads(first)["spec"]["cluster"]["server"] == proxy.cluster["server"]


# Watches.


def job_lists(proxy):
    return [each for each in proxy.requests if each.is_list and "/jobs?" in each.path]


def test_a_cut_watch_resumes_without_a_list_and_misses_nothing(sandbox, proxy):
    sandbox.start(proxy.cluster)
    sandbox.expect_service()
    proxy.requests.clear()
    proxy.rule = lambda request: 500 if request.is_watch else None
    proxy.cut_all()
    job = sandbox.submit()
    proxy.rule = lambda request: None
    sandbox.expect_running(job)
    assert not job_lists(proxy)


def test_a_watch_that_does_not_report_ushers_own_write_is_replaced(sandbox, proxy):
    daemon = sandbox.start(proxy.cluster)
    wait_for(lambda: proxy.watches("/workloads?"), "the watch")[0].stalled = True
    sandbox.expect_service()
    expect_log(daemon, "the watch has stalled")


def test_an_optional_kind_follows_its_crd(sandbox, proxy):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "jobset.x-k8s.io",
        "names": {"plural": "jobsets", "kind": "JobSet"},
        "scope": "Namespaced",
        "versions": [{"name": "v1alpha2", "served": True, "storage": True, "schema": schema}],
    }
    integrations = {"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]}
    daemon = sandbox.start(proxy.cluster, settings=NO_LEASE | {"integrations": integrations})
    definition = sandbox.api.create(Definition("jobsets.jobset.x-k8s.io", spec=spec))
    wait_for(lambda: proxy.watches("/jobsets?"), "a watch of JobSets")
    sandbox.api.delete(definition)
    expect_log(daemon, "no longer served")
    sandbox.expect_service()


def test_a_restart_of_the_api_server_and_a_compaction_lose_nothing(sandbox, proxy):
    sandbox.start(proxy.cluster)
    hog, next_in_line = sandbox.submit(100), sandbox.submit(100)
    sandbox.expect_running(hog)

    # Its cache would serve what etcd has compacted.
    sandbox.plane.restart_apiserver({"watch-cache": "false"})
    sandbox.expect_running(sandbox.submit(0))

    proxy.rule = lambda request: 500 if request.is_watch else None
    proxy.cut_all()
    sandbox.api.delete(hog)
    sandbox.api.create(Secret("filler", sandbox.name))
    assert sandbox.plane.compact()
    proxy.requests.clear()
    proxy.rule = lambda request: None
    sandbox.expect_running(next_in_line)
    assert job_lists(proxy)


@pytest.mark.dra
def test_the_api_of_devices_may_come_late_or_be_forbidden(sandbox, proxy):
    def answer_for_devices(status):
        proxy.rule = lambda request: status if "/resource.k8s.io/" in request.path else None

    def expect_reason(part):
        def reasons():
            workloads = sandbox.api.items(Workload, sandbox.name)
            return str([condition(each, "QuotaReserved") for each in workloads])

        wait_for(lambda: part in reasons(), f"a Workload that says {part!r}")

    quota = {"spec": {"resourceGroups": [group({"any": {"cpu": 100, "gpus": 1}})]}}
    sandbox.api.patch(ClusterQueue(sandbox.name), quota)
    sandbox.api.create(devices.claim_template("one", sandbox.name, devices.choice("gpu")))
    answer_for_devices(404)
    mapped = {"deviceClassMappings": [{"name": "gpus", "deviceClassNames": ["gpu"]}]}
    sandbox.start(proxy.cluster, settings=NO_LEASE | {"resources": mapped})
    early = sandbox.submit(pod=devices.pod_claims("one"))
    expect_reason("exist in resource.k8s.io/v1")
    sandbox.expect_service()
    answer_for_devices(None)
    sandbox.expect_running(early)

    watches = wait_for(lambda: proxy.watches("/resourceclaimtemplates"), "the watch of templates")
    answer_for_devices(403)
    watches[0].cut()
    sandbox.submit(pod=devices.pod_claims("one"))
    expect_reason("Usher cannot list the kind ResourceClaimTemplate")
    sandbox.expect_service()
    assert sandbox.runs(early)


# Pacing.


def test_requests_keep_within_qps_and_burst(sandbox, proxy):
    qps, burst = 40, 5
    sandbox.start(
        proxy.cluster, settings=NO_LEASE | {"clientConnection": {"qps": qps, "burst": burst}}
    )
    proxy.requests.clear()
    began = time.monotonic()
    sandbox.expect_running(*[sandbox.submit() for _ in range(15)])
    assert len(writes(proxy)) >= 45
    for count, request in enumerate(writes(proxy), 1):
        assert count <= burst + qps * (request.time - began)


@pytest.mark.parametrize("status", [429, 500])
def test_refused_writes_are_repeated_ever_more_slowly_and_none_is_lost(sandbox, proxy, status):
    def attempts():
        return [each.time for each in writes(proxy) if each.path.startswith(creation)]

    creation = Workload.path(sandbox.name) + "?"
    sandbox.start(proxy.cluster)
    proxy.rule = lambda request: status if request.is_write else None
    job = sandbox.submit()
    count, least = (2, 1.0) if status == 429 else (5, 0.05 + 0.1 + 0.2 + 0.4)
    wait_for(lambda: len(attempts()) >= count, "repeated attempts")
    proxy.rule = lambda request: None
    assert attempts()[count - 1] - attempts()[0] >= least
    sandbox.expect_running(job)


def test_writes_whose_replies_are_lost_start_a_job_with_one_workload(sandbox, proxy):
    def lose_each_first_reply(request):
        earlier = [each for each in writes(proxy) if each[1:3] == request[1:3]]
        return LOSE_REPLY if len(earlier) == 1 else None

    sandbox.start(proxy.cluster)
    proxy.rule = lose_each_first_reply
    sandbox.expect_service()
    assert len(sandbox.api.items(Workload, sandbox.name)) == 1


def test_connections_that_were_closed_while_idle_cost_no_failed_write(sandbox, proxy):
    daemon = sandbox.start(proxy.cluster)
    sandbox.expect_running(*[sandbox.submit() for _ in range(5)])
    wait_for(proxy.idle, "idle connections")
    wait_for(lambda: proxy.hang_up_idle() or not proxy.idle(), "them to close")
    earlier = len(daemon.output())
    sandbox.expect_service()
    assert "closed before a reply" not in daemon.output()[earlier:]


# Questions that a webhook waits for.


def test_a_job_whose_user_cannot_be_checked_in_time_is_refused_and_holds_up_no_other(
    sandbox, proxy
):
    authority, port = pki.authority(sandbox.directory, "webhook-ca"), free_port()
    pki.issue(authority, "tls", f"subjectAltName=IP:{LOOPBACK}")
    webhook = {"host": LOOPBACK, "port": port, "certDir": str(sandbox.directory)}
    settings = NO_LEASE | {"webhook": webhook, "internalCertManagement": {"enable": False}}
    sandbox.start(proxy.cluster, settings=settings)
    client = Api(port, authority.certificate, "")

    def review(timeout, **metadata):
        job = Job("job", sandbox.name, metadata={"labels": {QUEUE: "main"}} | metadata)
        caller = {"username": "admin", "groups": ["system:masters"]}
        request = {"uid": "1", "namespace": sandbox.name, "userInfo": caller, "object": job}
        return client.call("POST", f"/mutate-user?timeout={timeout}", {"request": request})[
            "response"
        ]

    def is_question(request):
        return "/subjectaccessreviews" in request.path or "/cronjobs/" in request.path

    def owned(uid):
        owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "cron", "uid": uid}
        return {"ownerReferences": [owner | {"controller": True}]}

    proxy.rule = lambda request: 500 if is_question(request) else None
    for metadata in ({"annotations": {"usher/user": "ana"}}, owned("1")):
        assert "try again" in review("10s", **metadata)["status"]["message"]

    answer = threading.Event()
    proxy.rule = lambda request: None if not is_question(request) or answer.wait(60) else 500
    for metadata in ({"annotations": {"usher/user": "bob"}}, owned("2")):
        assert "try again" in review("1s", **metadata)["status"]["message"]
    assert review("1s")["allowed"]
    answer.set()
    assert review("10s", annotations={"usher/user": "bob"})["allowed"]
    assert review("10s", **owned("2"))["allowed"]
