"""The webhooks' certificate: made, shared, published, renewed, or supplied by someone else."""

import base64
import contextlib
import http.client
import json
import shutil
import socket
import ssl

import pytest

from tests.cluster import pki
from tests.cluster.kinds import Definition, ResourceFlavor
from tests.cluster.manager import callers
from tests.cluster.process import LOOPBACK, Process, answers
from tests.cluster.usher import ROOT, Usher
from tests.cluster.wait import wait_for, wait_for_value

HOST = "kueue-webhook-service.kueue-system.svc"
CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


class Install:
    """A fresh install, with an empty Secret and no CA published."""

    def __init__(self, plane, binary):
        self.plane, self.api, self.binary = plane, plane.api, binary
        self.usher = Usher(plane, binary)
        self.secret = self.usher.manifest("Secret")
        self.configurations = [self.usher.manifest(kind) for kind in CONFIGURATIONS]
        self.processes = []
        for each in (self.usher.manifest("Deployment"), self.secret, *self.configurations):
            self.api.delete(each)
        self.usher.install()

    def launch(self, usher, settings=None):
        """Starts a replica without waiting for it."""
        directory = self.plane.directory / f"replica-{usher.ports['health']}"
        directory.mkdir()
        command = usher.command(settings or {})
        for index, arg in enumerate(command):  # The next replica's file would replace this one.
            if arg.startswith("--config="):
                command[index] = f"--config={shutil.copy(arg.partition('=')[2], directory)}"
        self.processes.append(Process(command, directory / "usher.log"))
        return self.processes[-1]

    def stored(self):
        data = self.api.get(self.secret).get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def store(self, files):
        data = {key: base64.b64encode(path.read_bytes()).decode() for key, path in files.items()}
        self.api.patch(self.secret, {"data": data})

    def published(self):
        entries = [
            entry for each in self.configurations for entry in self.api.get(each)["webhooks"]
        ]
        return {base64.b64decode(e["clientConfig"].get("caBundle", "")).decode() for e in entries}

    def call_webhooks(self):
        self.api.create(ResourceFlavor("probe"), dry_run=True)

    def is_settled(self, *replicas):
        stored = self.stored()
        converting = [caller for crd in self.api.items(Definition) for caller in callers(crd)]
        bundles = {base64.b64decode(each.get("caBundle", "")).decode() for each in converting}
        return self.published() == bundles == {stored.get("ca.crt")} and all(
            served(each, stored["ca.crt"]) == stored["tls.crt"] for each in replicas
        )


@pytest.fixture
def install(spare_plane, binary):
    install = Install(spare_plane, binary)
    yield install
    install.usher.stop()
    assert [each.terminate() for each in install.processes] == [0] * len(install.processes)


@contextlib.contextmanager
def connection(usher, bundle):
    with (
        socket.create_connection((LOOPBACK, usher.ports["webhook"])) as plain,
        ssl.create_default_context(cadata=bundle).wrap_socket(plain, server_hostname=HOST) as tls,
    ):
        yield tls


def served(usher, bundle):
    """The certificate that a new connection gets, or None if `bundle` does not vouch for it."""
    try:
        with connection(usher, bundle) as tls:
            return ssl.DER_cert_to_PEM_cert(tls.getpeercert(binary_form=True))
    except OSError:
        return None


def is_ready(usher):
    return answers(usher.ports["health"], "/readyz")


def issue(directory, name):
    authority = pki.authority(directory, f"{name}-ca")
    return authority, pki.issue(authority, name, f"subjectAltName=DNS:{HOST}")


def test_replicas_that_start_together_agree_on_one_certificate(install):
    replicas = [install.usher, *(Usher(install.plane, install.binary) for _ in range(2))]
    for each in replicas:
        install.launch(each)
    wait_for(lambda: all(map(is_ready, replicas)), "every replica to be ready")
    assert install.is_settled(*replicas)


def test_applying_the_install_again_keeps_the_certificate(install):
    install.usher.start()
    before = install.stored(), install.published()
    # The Service stays an ExternalName, since the install does not name its type.
    install.plane.kubectl(
        "apply", "--server-side", "--force-conflicts", "-k", ROOT / "deploy/default"
    )
    assert (install.stored(), install.published()) == before
    install.call_webhooks()


def test_a_bundle_that_is_dropped_is_put_back(install):
    install.usher.start()
    mutating, validating = install.configurations
    install.plane.kubectl("replace", "-f", "-", stdin=json.dumps(mutating))
    install.api.delete(validating)
    install.api.apply(validating)
    wait_for(lambda: install.is_settled(install.usher), "the CA to be published again")


def test_emptying_the_secret_changes_the_ca_without_a_failed_request(install):
    install.usher.start()
    old = install.stored()
    install.api.patch(install.secret, {"data": None})

    def has_changed():
        install.call_webhooks()
        assert is_ready(install.usher)
        return install.is_settled(install.usher)

    wait_for(has_changed, "a new CA to take over")
    assert old["ca.crt"] not in install.stored()["ca.crt"]


def test_a_ca_near_its_end_gets_a_successor_and_what_it_signed_stays_in_use(install, tmp_path):
    authority, serving = issue(tmp_path, "old")  # Both have a year left.
    files = {"ca.crt": authority.certificate, "ca.key": authority.key}
    install.store(files | {"tls.crt": serving.certificate, "tls.key": serving.key})

    install.usher.start()
    stored = install.stored()
    assert install.is_settled(install.usher)
    assert stored["tls.crt"] == serving.certificate.read_text()
    assert stored["ca.crt"].count("BEGIN") == 2
    assert stored["ca.crt"].endswith(authority.certificate.read_text())


def test_usher_is_not_ready_until_its_secret_exists(install):
    install.api.delete(install.secret)
    process = install.launch(install.usher)
    wait_for(lambda: "no Secret" in process.output(), "Usher to miss the Secret")
    assert answers(install.usher.ports["health"], "/healthz")
    assert not is_ready(install.usher)
    install.api.apply(install.secret)
    wait_for(lambda: is_ready(install.usher), "Usher to be ready")


def test_a_supplied_certificate_is_served_and_followed(install, tmp_path):
    directory = tmp_path / "certs"
    settings = {"internalCertManagement": {"enable": False}, "webhook": {"certDir": str(directory)}}
    process = install.launch(install.usher, settings)
    wait_for(lambda: "tls.crt" in process.output(), "Usher to miss the files")
    assert not is_ready(install.usher)

    directory.mkdir()
    for name in ("first", "second"):
        authority, serving = issue(tmp_path, name)
        shutil.copy(serving.certificate, directory / "tls.crt")
        shutil.copy(serving.key, directory / "tls.key")
        bundle = authority.certificate.read_text()
        wait_for_value(lambda b=bundle: served(install.usher, b), serving.certificate.read_text())
    wait_for(lambda: is_ready(install.usher), "Usher to be ready")
    assert (install.stored(), install.published()) == ({}, {""})


def test_other_kinds_are_allowed_and_what_is_no_review_is_refused(install):
    install.usher.start()

    def post(path, body):
        with connection(install.usher, install.stored()["ca.crt"]) as tls:
            client = http.client.HTTPConnection(HOST)
            client.sock = tls
            client.request("POST", path, body)
            reply = client.getresponse()
            return reply.status, reply.read()

    review = json.dumps({"request": {"uid": "7", "object": {"kind": "Pod"}}})
    for path in ("/mutate--v1-pod", "/validate-ray-io-v1-rayjob?timeout=10s"):
        status, body = post(path, review)
        assert (status, json.loads(body)["response"]) == (200, {"uid": "7", "allowed": True})
    for body in ("", "{}", review[:-1], "[" * 100_000):
        assert post("/mutate-batch-v1-job", body)[0] == 400
    assert post("/other", review)[0] == 404
