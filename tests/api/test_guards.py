"""What is refused before a request reaches its route."""

import json
import socket
from contextlib import ExitStack, suppress

import pytest

from nodewise.api.access import check_origin
from nodewise.api.problems import Refusal
from nodewise.settings import Settings
from tests.servers import WELLBEING, Server, problem_in

LOCAL = {"host": "127.0.0.1:8000"}
PROXIED = {"allowed_hosts": "Networks.example.org, other.example"}


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A server with few file descriptors and little patience."""
    launcher = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh"]
    with Server(tmp_path_factory.mktemp("cramped"), launcher=launcher, stall_seconds=3) as server:
        yield server


def connection_to(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=120)
    connection.sendall(sent)
    return connection


def reply_on(connection):
    with suppress(ConnectionResetError):
        return connection.recv(2**16)
    return b""


@pytest.mark.parametrize(
    ("settings", "method", "headers", "code"),
    [
        ({}, "POST", LOCAL, None),
        ({}, "POST", {"host": "[::1]:8000", "origin": "http://[::1]:8000"}, None),
        ({}, "POST", {"host": "LocalHost:8000", "origin": "http://localhost:8000"}, None),
        ({}, "GET", LOCAL | {"origin": "https://page.example"}, None),
        ({}, "POST", LOCAL | {"origin": "https://page.example"}, "foreign_origin"),
        ({}, "POST", LOCAL | {"origin": "http://127.0.0.1:3000"}, "foreign_origin"),
        ({}, "DELETE", LOCAL | {"origin": "null"}, "foreign_origin"),
        ({}, "POST", LOCAL | {"origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, None),
        ({}, "GET", {"host": "localhost.page.example:8000"}, "foreign_host"),
        ({}, "GET", {"host": "[broken"}, "foreign_host"),
        (PROXIED, "POST", {"host": "networks.example.org", "origin": "https://networks.example.org"}, None),
        (PROXIED, "POST", LOCAL | {"origin": "https://networks.example.org"}, None),
        (PROXIED | {"host": "0.0.0.0"}, "GET", {"host": "page.example"}, "foreign_host"),
        ({"host": "0.0.0.0"}, "POST", {"host": "nodewise:8000"}, None),
        ({"host": "0.0.0.0"}, "POST", LOCAL | {"origin": "https://page.example"}, "foreign_origin"),
        ({"api_keys": "key"}, "POST", {"host": "page.example", "origin": "https://other.example"}, None),
    ],
)
def test_which_hosts_and_origins_are_served(settings, method, headers, code):
    refused = None
    try:
        check_origin(method, {name.encode(): text.encode() for name, text in headers.items()}, Settings(**settings))
    except Refusal as refusal:
        refused = refusal.code
    assert refused == code


@pytest.mark.parametrize("header", [{"Host": "page.example"}, {"Origin": "https://page.example"}])
def test_a_local_server_refuses_other_sites(server, header):
    refusal = problem_in(server.client.post("/v1/fit", content=WELLBEING, headers=header), 403)
    assert "NODEWISE_ALLOWED_HOSTS" in refusal["detail"]


@pytest.mark.parametrize(
    ("sent", "code"),
    [(b"GET / HTTP/1.1\r\nX-Long: ".ljust(2**16 + 1, b"a"), "headers_too_large"), (b"hello\r\n", "malformed_request")],
    ids=["long", "malformed"],
)
def test_a_bad_head_is_refused_before_it_ends(server, sent, code):
    with connection_to(server, sent) as connection:
        assert json.loads(reply_on(connection).partition(b"\r\n\r\n")[2])["code"] == code


def test_connections_that_send_no_whole_head_are_closed_and_starve_no_other(cramped):
    with ExitStack() as stack:
        silent = [stack.enter_context(connection_to(cramped, b"GET / HT" * (number % 2))) for number in range(300)]
        with connection_to(cramped, b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n") as probe:
            assert reply_on(probe).startswith(b"HTTP/1.1 200")
        assert not any(map(reply_on, silent))
