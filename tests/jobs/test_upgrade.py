import json

import pytest
import sqlalchemy as sa

from nodewise.analyses import analysis_named
from nodewise.api.problems import problem_of_failure
from nodewise.jobs.database import JOBS
from nodewise.jobs.records import Failure, job_for
from nodewise.jobs.results import result_of
from nodewise.jobs.runner import Runner
from nodewise.jobs.store import Store
from nodewise.requests.handler import Handler
from nodewise.requests.request import DATA, Request
from nodewise.runtime.resources import Resources
from nodewise.settings import Settings
from tests.jobs.released_store import restore

RELEASED_FORMATS = {"json", "csv", "graphml", "cytoscape", "svg", "html"}


def numbers(edges):
    return {
        (edge["source"], edge["target"], key): value
        for edge in edges
        for key, value in edge.items()
        if key in ("weight", "partial_correlation", "p_value")
    }


def test_a_store_that_the_first_release_wrote_opens_whole(database, tmp_path):
    url = database.get("database_url", f"sqlite:///{tmp_path}/nodewise-jobs.sqlite")
    answers = restore(url.replace("postgresql:", "postgresql+psycopg:"))
    settings = Settings(data_dir=tmp_path, **database)
    store, resources = Store(settings), Resources(settings)
    handler, jobs = Handler(resources.context()), store.owned_by("")
    assert {job.status for job in jobs} == {"queued", "succeeded", "failed", "cancelled"}
    with Store(settings).database.transaction() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(JOBS)) == len(jobs)

    for job in (job for job in jobs if job.status == "succeeded"):
        for format in analysis_named(job.analysis).formats.keys() & RELEASED_FORMATS:
            assert result_of(job, format, store, handler)
    [failed] = (job for job in jobs if job.status == "failed")
    assert problem_of_failure(Failure.from_json(failed.failure))["code"] == "invalid_options"

    [keyed] = (job for job in jobs if job.idempotency_key)
    repeated = job_for(Request(analysis_named("fit"), {DATA: store.content(keyed, DATA)}), 0, "", "released")
    assert (repeated.idempotency_key, repeated.fingerprint) == (keyed.idempotency_key, keyed.fingerprint)

    for id, expected in answers.items():
        Runner(store, resources, lambda *_: None).run(id)
        result = json.loads(result_of(store.get(id), "json", store, handler))
        assert result.get("n_samples") == expected.get("n_samples")
        assert numbers(expected["edges"])
        assert numbers(result["edges"]) == pytest.approx(numbers(expected["edges"]))
