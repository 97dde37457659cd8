"""Pieces that several operations share."""

from collections.abc import Iterable
from typing import Any

from nodewise.api.problems import MEDIA_TYPE
from nodewise.exports import Format

Json = dict[str, Any]

KEY_IF_SET: list[Json] = [{}, {"key": []}]
RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait before asking again.", "schema": {"type": "integer"}}}

_ERRORS = {
    401: "The service has keys, and the request has none of them.",
    404: "No such job: it has expired, was deleted, or belongs to another key.",
    408: "The body arrived too slowly.",
    409: "The job has no result: it has not ended, or it failed or was cancelled.",
    413: "The input or the work is past a limit.",
    415: "The body has a content encoding other than gzip.",
    422: "The data or the options are wrong; `errors` says where.",
    429: "Too much is waiting.",
    503: "For now there is no memory, no store for jobs, or no readiness.",
    504: "A direct call's deadline passed. Run it as a job.",
}


def reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def json_reply(description: str, schema: str) -> Json:
    return {"description": description, "content": {"application/json": {"schema": reference(schema)}}}


def errors(*statuses: int) -> Json:
    return {
        str(status): {
            "description": _ERRORS[status],
            "content": {MEDIA_TYPE: {"schema": reference("Problem")}},
            **({"headers": RETRY_AFTER} if status in (429, 503) else {}),
        }
        for status in statuses
    }


def parameter(name: str, place: str, description: str, schema: Json) -> Json:
    return {"name": name, "in": place, "description": description, "required": place == "path", "schema": schema}


def result_content(formats: Iterable[Format], schema: Json) -> Json:
    """JSON has `schema`, unless another format has the same media type."""
    schemas: dict[str, list[Json]] = {"application/json": [schema]}
    for export in formats:
        media_type = export.media_type.partition(";")[0]
        other = {"type": "object", "title": export.suffix} if media_type.endswith("json") else {"type": "string"}
        if export.suffix != ".json" and other not in schemas.setdefault(media_type, []):
            schemas[media_type].append(other)
    return {name: {"schema": found[0] if len(found) == 1 else {"anyOf": found}} for name, found in schemas.items()}
