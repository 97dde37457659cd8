"""One JSON object a line, on standard error. No line holds users' data, names, job ids or keys."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson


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
