"""A store that release 0.1.0 wrote, with queued, finished, failed and cancelled jobs.

With that release on the path, `python -m tests.jobs.released_store` writes it again. Beside the tables it keeps what
that release answers to each queued job.
"""

import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import sqlalchemy as sa

FILE = Path(__file__).with_name("format_1.json.gz")
FOREVER = 10**10


def restore(url):
    """Fill an empty database, and return the answers to its queued jobs by their ids."""
    released, engine = json.loads(gzip.decompress(FILE.read_bytes())), sa.create_engine(url)
    with engine.begin() as connection:
        for statement in released["schema"][engine.name]:
            connection.exec_driver_sql(statement)
        for name, rows in released["tables"].items():
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            for row in rows:
                connection.execute(
                    table.insert(), row | ({"content": row["content"].encode()} if "content" in row else {})
                )
    engine.dispose()
    return released["answers"]


def _skewed_with_gaps():
    """Later releases prepare such a table unless they are told not to."""
    values = np.exp(1.5 * np.random.RandomState(0).standard_normal((150, 5)).cumsum(axis=1) / np.arange(1, 6) ** 0.5)
    values[::15, 2] = np.nan
    return "\n".join(["a,b,c,d,e", *(",".join(f"{cell:.4f}" for cell in row) for row in values)]).encode()


def _write(folder):
    """The imports are those of that release."""
    from nodewise.analyses.examples import example_request
    from nodewise.analyses.registry import NAMES, analysis_named
    from nodewise.analyses.request import Request
    from nodewise.capacity.resources import Resources
    from nodewise.jobs.submission import job_for
    from sqlalchemy.dialects import postgresql, sqlite

    from nodewise.jobs import database
    from nodewise.jobs.runner import Runner
    from nodewise.jobs.store import Store
    from nodewise.settings import Settings

    assert database.FORMAT_VERSION == 1
    settings = Settings(data_dir=folder, job_expiry_seconds=FOREVER)
    store = Store(settings)
    runner, answers = Runner(store, Resources(settings), lambda *_: None), {}

    def add(name, body, texts=(), format="json", key=None):
        return store.add(job_for(Request(analysis_named(name), body, texts, format), 0, "", key), body)

    def finished(*request):
        runner.run(id := add(*request).id)
        return store.get(id)

    for name in NAMES:
        body = json.dumps(example_request(analysis_named(name))).encode()
        finished(name, body, [], "csv")
        if name == "fit":
            add(name, body, key="released")
    finished("fit", b"a,b\n1,2\n-1,3\n2,5\n4,1\n", [("transform", "log")])
    store.remove(add("fit", b"a,b\n"))
    for request in (
        ("fit", _skewed_with_gaps(), [("tuning", "ebic"), ("rule", "and")]),
        ("inference", _skewed_with_gaps(), []),
        ("simulate", b"", [("n_samples", "5"), ("n_features", "4")]),
    ):
        answers[add(*request).id] = json.loads(store.content(finished(*request), "result"))
    tables = database.JOBS.metadata.sorted_tables
    statements = [
        *map(sa.schema.CreateTable, tables),
        *(sa.schema.CreateIndex(index) for table in tables for index in table.indexes),
    ]
    schema = {
        kind.dialect.name: [str(statement.compile(dialect=kind.dialect())) for statement in statements]
        for kind in (sqlite, postgresql)
    }
    with store.database.transaction() as connection:
        rows = {table.name: [dict(row) for row in connection.execute(table.select()).mappings()] for table in tables}
    text = json.dumps({"schema": schema, "tables": rows, "answers": answers}, default=bytes.decode)
    FILE.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _write(Path(temporary))
