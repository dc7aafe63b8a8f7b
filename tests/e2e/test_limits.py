"""Clients of the webhook port that send too much, too slowly, or nothing."""

import contextlib
import http.client
import socket
import ssl

import pytest

from tests.cluster.process import LOOPBACK

from .team import RUNNING

MIB = 1 << 20
PATH = "/validate-job"


@pytest.fixture
def dial(usher):
    """Opens a connection to the test's own Usher, which is closed afterwards."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with contextlib.ExitStack() as stack:

        def connect():
            connection = http.client.HTTPSConnection(LOOPBACK, usher.ports["webhook"], context=tls)
            return stack.enter_context(contextlib.closing(connection))

        yield connect


def begin(connection, size):
    connection.putrequest("POST", PATH)
    connection.putheader("Content-Length", size)
    connection.endheaders()
    return connection


def end(connection):
    """Sends the last byte, and returns the status; or None if the deadline had passed."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        connection.send(b" ")
        return connection.getresponse().status
    return None


def test_an_oversized_body_is_refused_before_it_is_sent(dial):
    assert begin(dial(), 8 * MIB).getresponse().status == 413


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"[" * 100_000, 400, b"too deeply nested"),
        (b"[" + b"0," * 3 * MIB + b"0]", 413, b"600000 JSON values"),
        (b'{"request": {"uid": "\\"' + b"," * 3 * MIB + b'"}}', 200, b'"allowed":true'),
    ],
    ids=["deep", "wide", "long"],
)
def test_a_body_is_judged_by_the_tree_that_it_would_make(dial, body, status, message):
    connection = dial()
    connection.request("POST", PATH, body)
    reply = connection.getresponse()
    assert reply.status == status
    assert message in reply.read()


def test_large_bodies_share_one_budget(dial):
    uploads = [begin(dial(), 7 * MIB) for _ in range(16)]
    for upload in uploads:
        with contextlib.suppress(OSError):
            upload.send(b" " * (7 * MIB - 1))
    assert 503 in [end(upload) for upload in reversed(uploads)]


def test_idle_and_unfinished_requests_keep_no_job_out(team, usher, dial):
    team.queue()
    with contextlib.ExitStack() as stack:
        for _ in range(600):  # More than there are slots.
            stack.enter_context(socket.create_connection((LOOPBACK, usher.ports["webhook"])))
        for _ in range(20):
            begin(dial(), 100).send(b"{")
        team.submit("job")
        team.expect(job=RUNNING)
