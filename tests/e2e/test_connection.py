"""The plugin finds a cluster and proves who calls as kubectl does.

Most tests run both programs with the same files, flags and variables, and compare what arrives.
"""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import threading
import urllib.error
import urllib.request

import pytest
import yaml

from tests.cluster import pki, programs
from tests.cluster.dashboard import dashboard
from tests.cluster.fault_proxy import Tunnel
from tests.cluster.process import LOOPBACK
from tests.cluster.wait import wait_for

from .identity import Issuer, Recorder, encoded, jwt, tls_context
from .plugin import CONTROLS, User
from .sandboxes import with_service_account
from .views import token_of

pytestmark = pytest.mark.offline

# Leads to this machine, but is not exempt from proxies as loopback addresses are.
ANY_ADDRESS = "0.0.0.0"
NO_CA = {"certificate-authority": None}
EXEC_VERSION = "client.authentication.k8s.io/v1"


class Keys:
    def __init__(self, directory):
        self.authority = pki.authority(directory, "ca")
        self.stranger = pki.authority(directory, "stranger")
        names = f"subjectAltName=IP:{LOOPBACK},IP:{ANY_ADDRESS},DNS:api.invalid"
        self.serving = pki.issue(self.authority, "server", names)
        self.client = pki.issue(self.authority, "alice", "extendedKeyUsage=clientAuth")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def issuer(keys):
    with contextlib.closing(Issuer(keys.serving)) as issuer:
        yield issuer


class Clients:
    """Runs kubectl and the plugin against a Recorder, in a home directory of their own."""

    def __init__(self, binary, keys, server, home):
        self.keys, self.server, self.home = keys, server, home
        self.commands = {
            "kubectl": [programs.find("kubectl"), "create", "token", "any"],
            "usher": [binary.resolve(), "queues"],
        }
        self.wrapper = []
        self.path = home / ".kube/config"
        shutil.copytree(keys.authority.key.parent, self.path.parent)
        self.configure()

    def configure(self, cluster=(), user=None, context=()):
        """Paths are relative to the kubeconfig, which is not in the working directory."""
        cluster = {"server": self.server.url, "certificate-authority": "ca.crt", **dict(cluster)}
        context = {"cluster": "c", "user": "u", **dict(context)}
        config = {
            "current-context": "x",
            "contexts": [{"name": "x", "context": context}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [
                {"name": "u", "user": {"token": "t"} if user is None else user},
                {"name": "other", "user": {"token": "other"}},
            ],
        }
        self.path.write_text(yaml.safe_dump(config))

    def run(self, program, *flags, **variables):
        """What the server saw, or None.  Standard error is left in `said`."""
        self.server.calls.clear()
        result = subprocess.run(
            [*self.wrapper, *self.commands[program], *flags],
            env={"HOME": str(self.home), "PATH": os.environ["PATH"], **variables},
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.said = result.stderr
        assert result.returncode and "Sanitizer" not in self.said
        return self.server.calls[0] if self.server.calls else None

    def both(self, *flags, **variables):
        expected = self.run("kubectl", *flags, **variables)
        kubectl_said = self.said
        assert self.run("usher", *flags, **variables) == expected, kubectl_said + self.said
        return expected

    def stored(self):
        return yaml.safe_load(self.path.read_text())


@pytest.fixture
def clients(binary, keys, tmp_path):
    with contextlib.closing(Recorder(keys.serving, keys.authority)) as server:
        yield Clients(binary, keys, server, tmp_path)


# Which files and entries are read.


def test_the_first_file_of_a_list_to_name_an_entry_supplies_all_of_it(clients):
    clients.configure(user={"token": "t", "as": "hidden"}, context={"namespace": "team"})
    (clients.home / "token").write_text("first\n")
    (clients.home / "empty").touch()
    (clients.home / "first").write_text("users: [{name: u, user: {tokenFile: token}}]")
    call = clients.both(KUBECONFIG=f"absent::empty:first:first:{clients.path}")
    assert (call["authorization"], call["namespace"]) == ("Bearer first", "team")
    assert "impersonate-user" not in call
    assert clients.both("--kubeconfig", clients.path, KUBECONFIG="first")["impersonate-user"]


def test_a_key_that_is_repeated_keeps_its_last_value(clients):
    clients.path.write_text("current-context: gone\n" + clients.path.read_text())
    assert clients.both()


def test_flags_choose_entries_and_replace_their_fields(clients):
    assert clients.both("--user=other", "-n", "b")["authorization"] == "Bearer other"
    assert not clients.both("--user=absent")
    assert not clients.both("--cluster=absent")
    clients.configure(context={"cluster": "absent", "user": "absent"})
    flags = ["--cluster=c", "--token=given", "--cache-dir=cache", "--disable-compression"]
    assert clients.both(*flags, "--request-timeout=0")["authorization"] == "Bearer given"


def test_flags_are_enough_without_a_kubeconfig(clients):
    clients.path.unlink()
    flags = ["-s", f"{clients.server.url}/k8s/c-1/", "--certificate-authority=.kube/ca.crt"]
    flags += ["--client-certificate=.kube/alice.crt", "--client-key=.kube/alice.key"]
    call = clients.both(*flags)
    assert (call["certificate"], call["prefix"]) == ("alice", "/k8s/c-1")


def test_a_server_without_a_scheme_or_credentials_is_plain_http(binary, keys, tmp_path):
    with contextlib.closing(Recorder()) as server:
        clients = Clients(binary, keys, server, tmp_path)
        clients.configure(NO_CA | {"server": server.url.removeprefix("http://")}, user={})
        assert clients.both()


def test_in_a_pod_the_home_directory_comes_before_the_service_account(clients):
    (clients.path.parent / "token").write_text("account")
    (clients.path.parent / "namespace").write_text("pods")
    clients.wrapper = with_service_account(clients.path.parent)
    pod = {"KUBERNETES_SERVICE_HOST": LOOPBACK}
    pod["KUBERNETES_SERVICE_PORT"] = str(clients.server.server_port)
    call = clients.both(**pod)
    assert (call["authorization"], call["namespace"]) == ("Bearer t", "pods")
    call = clients.both(**pod, KUBECONFIG="absent", POD_NAMESPACE="named")
    assert (call["authorization"], call["namespace"]) == ("Bearer account", "named")
    clients.path.write_text("kind: Config")
    assert clients.both(**pod)["authorization"] == "Bearer account"
    elsewhere = ["--server", f"{clients.server.url}/other", "--certificate-authority=.kube/ca.crt"]
    assert "authorization" not in clients.run("usher", *elsewhere, **pod)


# Whom the client trusts.


def test_ssl_cert_file_and_dir_are_trusted_unless_the_kubeconfig_names_an_authority(clients, keys):
    roots = clients.home / "roots"
    roots.mkdir()
    broken = "-----BEGIN CERTIFICATE-----\nbm8=\n-----END CERTIFICATE-----\n"
    (roots / "any name").write_text(broken + keys.authority.certificate.read_text())
    stranger = str(keys.stranger.certificate)
    clients.configure(NO_CA)
    assert not clients.both()
    assert not clients.both(SSL_CERT_FILE=stranger)
    assert not clients.both(SSL_CERT_FILE="absent", SSL_CERT_DIR="absent")
    assert clients.both(SSL_CERT_FILE="roots/any name")
    assert clients.both(SSL_CERT_FILE=stranger, SSL_CERT_DIR="absent:roots")
    clients.configure({"certificate-authority": stranger})
    assert not clients.both(SSL_CERT_FILE="roots/any name", SSL_CERT_DIR="roots")


def test_a_flag_for_trust_replaces_all_that_the_kubeconfig_says_of_it(clients, keys):
    stranger = encoded(keys.stranger.certificate.read_bytes())
    clients.configure(NO_CA | {"certificate-authority-data": stranger})
    assert clients.both("--insecure-skip-tls-verify")
    assert clients.both("--certificate-authority=.kube/ca.crt")
    for no in ("false", "0", "no"):
        assert not clients.both(f"--insecure-skip-tls-verify={no}")
    clients.configure(NO_CA | {"insecure-skip-tls-verify": True})
    assert not clients.both("--certificate-authority=.kube/stranger.crt")


def test_a_server_name_is_verified_and_leaves_the_host_header_alone(clients):
    clients.configure({"tls-server-name": "wrong.invalid"})
    assert not clients.both()
    assert clients.both("--tls-server-name=api.invalid")["host"] in clients.server.url
    assert clients.both("--server", clients.server.url)


# Proxies.


def test_a_proxy_is_chosen_by_the_kubeconfig_or_else_the_environment(clients):
    port = clients.server.server_port
    cluster = {"server": f"https://{ANY_ADDRESS}:{port}", "tls-server-name": "api.invalid"}
    with contextlib.closing(Tunnel(port)) as tunnel:
        proxy = f"{LOOPBACK}:{tunnel.port}"

        def is_used(**variables):
            used = set()
            for program in clients.commands:
                tunnel.targets.clear()
                assert clients.run(program, **variables), clients.said
                used.add(bool(tunnel.targets))
            (agreed,) = used
            return agreed

        clients.configure(cluster)
        assert is_used(https_proxy=proxy)
        assert not is_used(HTTP_PROXY=proxy, ALL_PROXY=proxy)
        assert not is_used(HTTPS_PROXY=proxy, NO_PROXY=f"a.invalid, {ANY_ADDRESS}:{port}")
        assert not is_used(HTTPS_PROXY=proxy, no_proxy=f"{ANY_ADDRESS}/8")
        assert is_used(HTTPS_PROXY=proxy, NO_PROXY=f"api.invalid,{ANY_ADDRESS}:1", no_proxy="*")
        clients.configure(cluster | {"proxy-url": f"http://{proxy}"})
        assert is_used(NO_PROXY="*")


def test_an_https_proxy_is_verified_by_the_clusters_authority(clients, keys):
    with contextlib.closing(
        Tunnel(clients.server.server_port, tls_context(keys.serving))
    ) as tunnel:
        clients.configure({"proxy-url": f"https://{LOOPBACK}:{tunnel.port}"})
        assert clients.both()
        assert tunnel.targets


# Who the client says it is.


def test_a_token_file_comes_before_a_token_and_after_the_flag(clients):
    clients.configure(user={"token": "spelled", "tokenFile": "token", "client-key": "alice.key"})
    assert clients.both()["authorization"] == "Bearer spelled"
    (clients.path.parent / "token").write_text(" filed\n")
    assert clients.both()["authorization"] == "Bearer filed"
    assert clients.run("usher", "--token=given")["authorization"] == "Bearer given"


def test_a_token_that_takes_several_writes_is_sent_whole(clients):
    clients.configure(user={"token": "x" * 60_000})
    assert len(clients.both()["authorization"]) > 60_000


def test_a_user_name_and_password_are_sent_but_not_beside_a_token(clients):
    assert not clients.both("--username=a", "--password=b")
    clients.configure(user={"username": "a", "password": "b:c"})
    assert clients.both()["authorization"] == f"Basic {encoded('a:b:c')}"


def test_impersonation_is_set_by_the_kubeconfig_and_by_flags(clients):
    extra = {"example.com/team": ["a", "b"]}
    user = {"token": "t", "as": "bob", "as-uid": "7", "as-groups": ["g"], "as-user-extra": extra}
    clients.configure(user=user)
    assert clients.both()["impersonate-extra-example.com%2fteam"] == "a | b"
    call = clients.both("--as=eve", "--as-uid=8", "--as-group=CN=a,DC=b", "--as-group", "c")
    assert (call["impersonate-user"], call["impersonate-group"]) == ("eve", "CN=a,DC=b | c")
    assert not clients.both("--user=other", "--as-group=g")


def test_an_exec_plugin_is_told_the_same_and_gives_a_token_and_a_certificate(clients, keys):
    status = {"token": "run", "clientKeyData": keys.client.key.read_text()}
    status["clientCertificateData"] = keys.client.certificate.read_text()
    reply = {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}
    (clients.home / "reply").write_text(json.dumps(reply))
    login = clients.path.parent / "login"
    login.write_text('#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" > "$1" && cat "$REPLY"\n')
    login.chmod(0o700)
    plugin = {"apiVersion": EXEC_VERSION, "command": "./login", "interactiveMode": "IfAvailable"}
    plugin |= {"args": ["told"], "env": [{"name": "REPLY", "value": "reply"}]}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    clients.configure({"extensions": [extension]}, {"exec": plugin | {"provideClusterInfo": True}})

    told = []
    for program in clients.commands:
        call = clients.run(program, "--tls-server-name=api.invalid")
        assert (call["authorization"], call["certificate"]) == ("Bearer run", "alice")
        told.append(json.loads((clients.home / "told").read_text()))
        authority = told[-1]["spec"]["cluster"].pop("certificate-authority-data")
        assert keys.authority.certificate.read_text().startswith(
            base64.b64decode(authority).decode()
        )
    assert told[0] == told[1]
    assert "certificate" not in clients.both("--token=given")

    hint = "Install it. " * 40 + "That is all."
    clients.configure(user={"exec": plugin | {"command": "./absent", "installHint": hint}})
    assert not clients.both()
    assert hint in clients.said


# auth-provider: oidc.


def test_an_id_token_that_is_current_is_sent_as_it_is(clients, issuer, keys):
    token = jwt("current", 600)
    pair = {"client-certificate": "alice.crt", "client-key": "alice.key"}
    clients.configure(user=issuer.provider(keys.authority, id_token=token) | pair)
    call = clients.both()
    assert (call["authorization"], call["certificate"]) == (f"Bearer {token}", "alice")
    clients.configure(user=issuer.provider(keys.authority))
    assert clients.both("--token=given")["authorization"] == "Bearer given"
    assert issuer.n_grants == 0


@pytest.mark.parametrize("secret_in", ["header", "form"])
def test_each_program_refreshes_with_the_token_that_the_other_saved(
    clients, issuer, keys, secret_in
):
    issuer.secret_in, issuer.mint = secret_in, lambda: jwt(f"grant-{issuer.n_grants}", 5)
    clients.configure(user=issuer.provider(keys.authority))
    for program in ("usher", "kubectl", "usher"):
        earlier = issuer.n_grants
        assert clients.run(program)["authorization"] == f"Bearer {issuer.id_token}", clients.said
        assert issuer.n_grants > earlier


def test_a_completion_that_gives_up_on_a_slow_issuer_still_saves_its_tokens(
    binary, clients, issuer, keys
):
    gave_up = threading.Event()
    issuer.mint = lambda: gave_up.wait(60) and jwt("late", 600)
    clients.configure(user=issuer.provider(keys.authority))
    command = [binary, "__complete", "explain", f"--kubeconfig={clients.path}", ""]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == ":4\n"
    gave_up.set()
    wait_for(lambda: "refresh+1" in clients.path.read_text(), "the new refresh token")


def test_a_refresh_changes_only_the_tokens_in_the_file_that_has_the_user(clients, issuer, keys):
    data = encoded(keys.authority.certificate.read_bytes())
    user = issuer.provider(keys.stranger, idp_certificate_authority_data=data, id_token=None)
    clients.configure(user=user, context={"namespace": "010"})
    expected, target, first = clients.stored(), clients.home / "target", clients.home / "first"
    first.write_text("current-context: x # kept")
    clients.path.rename(target).chmod(0o640)
    clients.path.symlink_to(target)
    files = set(clients.home.rglob("*"))

    assert clients.run("usher", KUBECONFIG=f"{first}:{clients.path}")
    tokens = {"id-token": issuer.id_token, "refresh-token": issuer.refresh_token}
    expected["users"][0]["user"]["auth-provider"]["config"] |= tokens
    assert yaml.safe_load(target.read_text()) == expected
    assert (target.stat().st_mode & 0o777, first.read_text()[-4:]) == (0o640, "kept")
    assert set(clients.home.rglob("*")) == files
    assert clients.both()
    assert issuer.n_grants == 1


def test_a_kubeconfig_that_is_locked_is_left_alone_with_a_warning(clients, issuer, keys):
    clients.configure(user=issuer.provider(keys.authority, idp_certificate_authority=None))
    before = clients.stored()
    (clients.path.parent / "config.lock").touch()
    assert clients.run("usher", SSL_CERT_FILE=".kube/ca.crt")
    assert "not saved" in clients.said and "config.lock" in clients.said
    assert clients.stored() == before


def test_a_refresh_that_fails_says_why_and_sends_and_changes_nothing(clients, issuer, keys):
    for cause, changes in {
        "there is no refresh-token": {"refresh_token": None},
        'answered 400: "invalid_grant": "used': {"refresh_token": "old"},
        'answered 401: "invalid_client"': {"client_secret": "wrong"},
        "certificate": {"idp_certificate_authority": str(keys.stranger.certificate)},
        "absent: No such file": {"idp_certificate_authority": "absent"},
        "is not an https URL": {"idp_issuer_url": issuer.url.replace("https", "http")},
    }.items():
        clients.configure(user=issuer.provider(keys.authority, **changes))
        before = clients.stored()
        assert not clients.run("usher")
        assert "must be logged in" in clients.said
        assert 'user "u": cannot refresh' in clients.said and cause in clients.said
        assert not CONTROLS.search(clients.said) and issuer.SECRET not in clients.said
        assert clients.stored() == before


def test_a_running_dashboard_goes_on_from_the_tokens_that_kubectl_saved(
    binary, clients, issuer, keys
):
    def token_sent():
        with pytest.raises(urllib.error.HTTPError, match="400"):
            opener.open(f"{url.split('?')[0]}api/namespaces/a/views/tree")
        return clients.server.calls[-1]["authorization"]

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    issuer.mint = lambda: jwt(f"grant-{issuer.n_grants}", 3)
    clients.configure(user=issuer.provider(keys.authority))
    with dashboard(binary, clients.path) as url:
        assert token_sent() == f"Bearer {issuer.id_token}"
        issuer.mint = lambda: jwt("kubectl's", 3600)
        expected = clients.run("kubectl")["authorization"]
        wait_for(lambda: token_sent() == expected, "the dashboard's token to expire")
    assert issuer.n_grants == 2


@pytest.mark.together
def test_oidc_and_impersonation_work_against_the_api_server(
    plane, binary, team, issuer, keys, tmp_path
):
    user = User(plane, binary, team, tmp_path)
    queue = team.queue()["metadata"]["name"]
    config = json.loads(user.kubeconfig.read_text())
    issuer.mint = lambda: token_of(plane, team)  # A ServiceAccount's token is a JWT too.
    config["users"][0]["user"] = issuer.provider(keys.authority)
    del config["clusters"][0]["cluster"]["certificate-authority-data"]
    user.kubeconfig.write_text(json.dumps(config))
    user.env["SSL_CERT_FILE"] = str(plane.directory / "cluster-ca.crt")
    assert queue in user("queues")
    assert "main" in user.kubectl("get", "localqueues")[0]
    assert issuer.n_grants == 1

    admin = ["queues", f"--kubeconfig={plane.kubeconfig}", "-n", team.name]
    assert queue in user(*admin, f"--as=system:serviceaccount:{team.name}:user")
    assert 'User "nobody" cannot' in user.refused(*admin, "--as=nobody")
