"""What an operator sees: a log of one JSON object a line, on standard error, and Prometheus metrics.

No line holds users' data, names, job ids or keys. Labels hold routes and statuses, and nothing that a client chose.
"""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from nodewise.api.calls import Calls

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            # Other libraries' arguments may be a request's path or a statement's parameters.
            "message": record.getMessage() if record.name.startswith("nodewise") else str(record.msg)[:200],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's text may quote the data, so only its type and place are kept.
            line["error"] = record.exc_info[0].__name__
            frames = traceback.walk_tb(record.exc_info[2])
            line["stack"] = [f"{frame.f_code.co_filename}:{number}" for frame, number in frames]
        return orjson.dumps(line, default=str).decode()


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=max(logging.WARNING, getattr(logging, level.upper())), handlers=[handler], force=True)
    logging.getLogger("nodewise").setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.ERROR)
    logging.getLogger("dbos").handlers = [handler]
    logging.captureWarnings(True)


class Metrics:
    def __init__(self, calls: Calls) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("nodewise_requests", "Replies.", ["method", "route", "status"], registry=registry)
        self._seconds = Histogram(
            "nodewise_request_seconds", "Time to the end of the reply.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._jobs = Counter(
            "nodewise_jobs_finished", "Jobs that ended here.", ["analysis", "status"], registry=registry
        )
        memory = calls.resources.memory
        for name, description, read in (
            ("requests_active", "Requests that are running or waiting.", lambda: len(calls.active)),
            ("requests_waiting", "Requests that wait for a CPU.", lambda: calls.lanes.waiting),
            ("memory_claimed_bytes", "Memory forecast for the work in hand.", lambda: memory.claimed),
            ("memory_budget_bytes", "Memory that work may claim.", lambda: memory.total),
        ):
            Gauge(f"nodewise_{name}", description, registry=registry).set_function(read)

    def record(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def record_job(self, analysis: str, status: str) -> None:
        self._jobs.labels(analysis, status).inc()
