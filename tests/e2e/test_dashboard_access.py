"""Who gets what from `usher dashboard`, and from the one that the daemon serves."""

import base64
import contextlib
import http.client
import json
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.cluster.dashboard import dashboard
from tests.cluster.kinds import ServiceAccount
from tests.cluster.process import LOOPBACK
from tests.cluster.usher import ROOT

from .stand_in import StandIn
from .team import RUNNING
from .test_certificates import HOST
from .test_dashboard import SHARED, pytestmark  # noqa: F401
from .views import API, many_groups_token, token_of, user_of


def ask(connection, path, headers=None, method="GET"):
    with contextlib.closing(connection):
        connection.request(method, path, headers=headers or {})
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply


class Local:
    def __init__(self, url, upstream):
        address = urlsplit(url)
        self.port, self.secret, self.upstream = address.port, address.path, upstream

    def __call__(self, path, headers=None, method="GET"):
        return ask(http.client.HTTPConnection(LOOPBACK, self.port), path, headers, method)


@pytest.fixture
def local(binary, tmp_path):
    with contextlib.closing(StandIn(None, tmp_path)) as upstream:
        upstream.answer = lambda path: {"kind": "View"}
        with dashboard(binary, upstream.kubeconfig) as url:
            yield Local(url, upstream)


@pytest.mark.offline
def test_nothing_is_served_without_the_whole_secret(local):
    assert local(local.secret + "api/views/tree").status == 200
    wrong = local.secret[:-2] + ("0" if local.secret[-2] != "0" else "1") + "/"
    for prefix in ("/", wrong, local.secret[:-2] + "/", local.secret[:-1]):
        for path in ("", "main.js", "api/views/tree"):
            assert local(prefix + path).status == 403
    assert len(local.upstream.paths) == 1


@pytest.mark.offline
def test_each_start_has_a_secret_of_its_own(local, binary):
    with dashboard(binary, local.upstream.kubeconfig) as url:
        assert len(local.secret) == 34
        assert urlsplit(url).path != local.secret


@pytest.mark.offline
def test_only_a_loopback_host_is_served(local):
    def status(host):
        return local(local.secret, {"Host": host}).status

    assert [status(host) for host in ("localhost:8080", "127.0.0.1", "[::1]:80")] == [200] * 3
    for host in ("example.com", "localhost.example.com:80", "localhost:80@example.com", ""):
        assert status(host) == 403


@pytest.mark.offline
def test_only_the_reading_of_views_reaches_the_api_server(local):
    for path in (
        "api/v1/secrets",
        "api/views/",
        "api/views/../../../../api/v1/secrets",
        "api/views/tree%2F..%2F..",
        "api/views/tree%3Fwatch=true",
        "api/namespaces/../views/tree",
        "api/namespaces/a/localqueues/b/pendingworkloads",
        "../Makefile",
    ):
        assert local(local.secret + path).status == 404, path
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        assert local(local.secret + "api/views/tree", method=method).status == 405
    assert local.upstream.paths == []

    local(local.secret + "api/namespaces/a/views/explain?name=b%26c%0D%0Ad&e%20f=g")
    (path,) = local.upstream.paths
    assert path.startswith(f"{API}/namespaces/a/views/explain?name=b%26c%0D%0Ad&e%20f=g")


@pytest.mark.offline
def test_every_file_is_embedded_as_it_is_and_may_load_nothing_from_elsewhere(local):
    for file in (ROOT / "src/serve/dashboard/pages").iterdir():
        reply = local(local.secret + file.name)
        assert reply.text == file.read_text()
        assert not reply.getheader("Content-Type").startswith("text/plain")
        assert reply.getheader("Referrer-Policy") == "no-referrer"
        policy = [each.split() for each in reply.getheader("Content-Security-Policy").split(";")]
        assert ["default-src", "'none'"] in policy
        assert {word for each in policy for word in each[1:]} == {"'none'", "'self'", "'script'"}


@pytest.mark.offline
def test_a_server_that_is_away_is_reported_to_the_page(local):
    local.upstream.close()
    reply = local(local.secret + "api/views/tree")
    assert reply.status == 503
    assert str(local.upstream.server_port) in json.loads(reply.text)["message"]


@pytest.mark.offline
def test_a_port_that_is_wrong_or_taken_ends_the_command(local, binary):
    def run(port):
        command = [binary, "dashboard", f"--kubeconfig={local.upstream.kubeconfig}", "--port", port]
        return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)

    assert run("70000").returncode == 2
    taken = run(str(local.port))
    assert (taken.returncode, taken.stdout) == (1, "")
    assert f"cannot listen on {LOOPBACK}:{local.port}" in taken.stderr


@pytest.fixture
def shared(api, usher):
    """Asks the daemon's dashboard, trusting only the webhooks' CA."""
    authority = base64.b64decode(api.get(usher.manifest("Secret"))["data"]["ca.crt"]).decode()
    tls = ssl.create_default_context(cadata=authority)

    def request(path, headers=None, method="GET"):
        connection = http.client.HTTPConnection(SHARED)
        plain = socket.create_connection((connection.host, connection.port))
        connection.sock = tls.wrap_socket(plain, server_hostname=HOST)
        return ask(connection, path, headers, method)

    return request


def test_the_shared_one_gives_nothing_without_a_valid_token(shared):
    forged = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
    forged["X-Forwarded-User"] = "admin"
    wrong = ({"Authorization": "Bearer wrong"}, {"X-Forwarded-Access-Token": "wrong"})
    for headers in ({}, forged, {"X-Forwarded-Access-Token": ""}, *wrong):
        for path in ("/", "/main.js", "/api/views/tree"):
            assert shared(path, headers).status == 401


def test_the_shared_one_gives_each_token_its_own_rights(shared, plane, team, new_team):
    other = new_team()
    other.create(ServiceAccount("user", other.name))
    team.queue()
    team.submit("private")
    team.expect(private=RUNNING)
    user_of(plane, team)
    token, running = token_of(plane, team), f"/api/namespaces/{team.name}/views/running"

    basic = {"Authorization": "Basic dXNlcjo="}  # OpenShift's proxy sends it beside the token.
    for headers in (
        {"Authorization": f"Bearer {token}"},
        basic | {"X-Forwarded-Access-Token": token},
    ):
        assert "private" in shared(running, headers).text
        assert shared("/api/views/running", headers).status == 403
        assert shared(f"/api/namespaces/{other.name}/views/running", headers).status == 403
        assert shared(running, headers, "DELETE").status == 405
    assert shared(running, {"Authorization": f"Bearer {token_of(plane, other)}"}).status == 403


def test_the_shared_one_takes_a_token_that_lists_a_thousand_groups(shared, plane, team):
    team.queue()
    team.submit("private")
    team.expect(private=RUNNING)
    token, running = many_groups_token(plane, team), f"/api/namespaces/{team.name}/views/running"
    headers = {"Authorization": f"Bearer {token}"}
    assert "private" in shared(running, headers).text
    assert shared("/api/views/running", headers).status == 403
