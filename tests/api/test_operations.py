import json
import logging

import pytest

from nodewise.api.monitoring import JsonLines
from tests.servers import WELLBEING, Server, problem_in, wait_for

ALICE, BOB = ({"Authorization": f"Bearer {key}"} for key in ("first-secret-key", "second-secret-key"))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_keys": "first-secret-key, second-secret-key", "log_level": "debug"}
    with Server(tmp_path_factory.mktemp("keyed"), **settings) as server:
        yield server


@pytest.mark.parametrize("path", ["/v1/fit", "/v1/jobs", "/v1/jobs/1/result", "/metrics", "/%761/jobs"])
@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Basic first-secret-key"])
def test_keys_guard_the_api(keyed, path, authorization):
    reply = keyed.client.get(path, headers={"Authorization": authorization})
    problem_in(reply, 401)
    assert reply.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("path", ["/", "/docs", "/openapi.json", "/health/live", "/health/ready"])
def test_pages_and_health_stay_open(keyed, path):
    assert keyed.client.get(path).status_code == 200


def test_a_job_is_visible_only_to_its_key(keyed):
    same = {"Idempotency-Key": "shared"}
    hers, his = (keyed.submit("/v1/fit", key | same, content=WELLBEING) for key in (ALICE, BOB))
    assert hers != his
    for method, suffix in (("GET", ""), ("GET", "/result"), ("GET", "/events"), ("DELETE", "")):
        problem_in(keyed.client.request(method, hers + suffix, headers=BOB), 404)
    listed = [f"/v1/jobs/{job['id']}" for job in keyed.client.get("/v1/jobs", headers=ALICE).json()["jobs"]]
    assert hers in listed
    assert his not in listed


def test_logs_and_metrics_hold_no_data_and_no_keys(keyed):
    body = WELLBEING.replace(b"fatigue", b"private_name")
    job = keyed.submit("/v1/fit?exclude=private_name", ALICE, content=body)
    assert "succeeded" in keyed.client.get(f"{job}/events", headers=ALICE).text
    keyed.client.get("/private_name", headers=ALICE)
    keyed.client.post("/v1/fit?private_name=1", content=body, headers=ALICE | {"X-Request-ID": "trace-7"})
    line = wait_for(lambda: [line for line in keyed.log_lines() if line.get("request_id") == "trace-7"])[0]
    assert (line["route"], line["status"]) == ("/v1/fit", 422)
    metrics = keyed.client.get("/metrics", headers=ALICE).text
    assert 'nodewise_requests_total{method="POST",route="/v1/fit",status="422"}' in metrics
    assert all("message" in json.loads(line) for line in keyed.log_text().split("\n")[:-1])
    for secret in ("private_name", "secret-key", job.rpartition("/")[2]):
        assert secret not in keyed.log_text() + metrics
    assert not any(b"secret-key" in content for content in keyed.stored())


def test_every_reply_has_a_request_id(server):
    ids = {server.client.get("/absent", headers={"X-Request-ID": "a b"}).headers["x-request-id"] for _ in range(2)}
    assert len(ids) == 2


def test_an_exceptions_text_is_not_logged():
    try:
        float("a private cell")
    except ValueError as error:
        record = logging.makeLogRecord({"name": "nodewise", "exc_info": (ValueError, error, error.__traceback__)})
    line = JsonLines().format(record)
    assert json.loads(line)["error"] == "ValueError"
    assert "private" not in line
