from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.servers import ENDLESS, WELLBEING, Server, problem_in, wait_for


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    settings = {"max_waiting": 2, "workers": 2, "stall_seconds": 2, "max_body_bytes": "1MiB"}
    with Server(tmp_path_factory.mktemp("small"), **settings) as server:
        yield server


def idle(server):
    return server.metric("nodewise_requests_active") == server.metric("nodewise_memory_claimed_bytes") == 0


def test_a_full_queue_refuses_long_work_but_starves_no_small_request(small):
    with ExitStack() as connections:
        for waiting in range(3):
            connections.enter_context(small.begin(ENDLESS, WELLBEING))
            wait_for(lambda waiting=waiting: small.metric("nodewise_requests_active") == waiting + 1)
            # The quick lane is first come first served, so once this is answered the long one has been read.
            small.client.post("/v1/fit?unknown=1")
        wait_for(lambda: small.metric("nodewise_requests_waiting") == 2, 30, "a full queue")
        problem_in(small.client.post(ENDLESS, content=WELLBEING), 429)
        assert small.client.post("/v1/fit", content=WELLBEING).status_code == 200
        assert small.client.get("/health/ready").status_code == 200
    wait_for(lambda: idle(small), 30, "the end of work whose clients left")


def test_a_body_counts_while_it_arrives_and_may_not_stall(small):
    with small.begin("/v1/fit", b"1" * 5000, length=10_000) as connection:
        wait_for(lambda: small.metric("nodewise_memory_claimed_bytes") == 5000)
        assert connection.recv(2**16).startswith(b"HTTP/1.1 408")
    assert idle(small)


def test_a_body_without_a_length_is_held_to_the_limit(small):
    reply = small.client.post("/v1/fit", content=(b"1,2\n" * 2**14 for _ in range(40)))
    assert "1,048,576" in problem_in(reply, 413)["detail"]


def test_a_refusal_reaches_a_client_that_is_still_sending(small):
    reply = small.client.post("/v1/fit", content=b"1" * 2**25, headers={"Connection": "close"})
    problem_in(reply, 413)
    with pytest.raises(HTTPError, match="413"):
        build_opener(ProxyHandler({})).open(f"{small.url}/v1/fit", b"1" * 2**25)


def test_the_deadline_stops_the_work_and_points_to_jobs(start_server):
    server = start_server(deadline_seconds=1)
    assert "respond-async" in problem_in(server.client.post(ENDLESS, content=WELLBEING), 504)["detail"]
    wait_for(lambda: idle(server), 60, "the end of the work")


def test_sigterm_finishes_what_it_can_and_refuses_the_rest(start_server):
    server = start_server(drain_seconds=5)
    with ThreadPoolExecutor() as clients, server.begin("/v1/fit", WELLBEING[:100], len(WELLBEING)) as arriving:
        endless = clients.submit(server.client.post, ENDLESS, content=WELLBEING)
        wait_for(lambda: server.metric("nodewise_requests_active") == 1)
        server.process.terminate()
        wait_for(lambda: "draining" in server.log_text())
        arriving.sendall(WELLBEING[100:])
        assert arriving.recv(2**16).startswith(b"HTTP/1.1 200")
        problem_in(endless.result(), 503)
    assert server.process.wait(60) == 0
