"""A JSON request, or a bare array of rows. Opening parses everything but the rows."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from nodewise.errors import MOST_FAULTS, Fault, InputError, LimitError, error_at, pointer_token
from nodewise.findings import listed, quoted
from nodewise.limits import Limits
from nodewise.tables.readers.json_outline import Member, outline
from nodewise.tables.readers.json_rows import JsonRows, syntax_error
from nodewise.tables.readers.source import Source
from nodewise.tables.sizes import MIB, Bytes

_KEYS = ("data", "correlation", "names", "options")
_KEY_OF_ROWS = re.compile(rb'"(data|correlation)"\s*:\s*\Z')
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_LONGEST_ENVELOPE = 8 * MIB
_MOST_ENVELOPE_VALUES = 300_000


def open_source(body: Bytes, limits: Limits) -> Source:
    body = _as_utf8(body)
    start = _START.match(body).end()  # type: ignore[union-attr]
    if start == len(body):
        return Source("JSON", 0, None)
    bare = body[start] == ord("[")
    members = outline(body, start, level=0 if bare else 1)
    key, member = ("", members[0]) if bare else _find_rows(body, members)
    request = _envelope(body, start, member)
    options, names = ({}, None) if bare else _check_request(request, key)
    if member is None:
        return Source("JSON", 0, None, options=options)
    rows = JsonRows(body, member, key, names, limits)
    return Source("JSON", rows.memory, rows.read, options=options)


def _as_utf8(body: Bytes) -> Bytes:
    encoding = json.detect_encoding(bytes(body[:4]))
    return body if encoding.startswith("utf-8") else body.decode(encoding, errors="replace").encode()


def _find_rows(body: Bytes, members: list[Member]) -> tuple[str, Member | None]:
    found = [
        (match[1].decode(), member)
        for member in members
        if body[member.start] == ord("[")
        and (match := _KEY_OF_ROWS.search(body, max(member.start - 200, 0), member.start))
    ]
    if len(found) > 1:
        raise error_at(f"/{found[1][0]}", "A request holds one table: give data or correlation, and only once.")
    return found[0] if found else ("", None)


def _envelope(body: Bytes, start: int, member: Member | None) -> Any:
    """The request with an empty array in place of its rows."""
    if member is not None and member.stop < 0:
        raise syntax_error(body, len(body), "it ends before its brackets and quotes are closed")
    gap = (len(body), len(body)) if member is None else (member.start + 1, member.stop - 1)
    if len(body) - (gap[1] - gap[0]) > _LONGEST_ENVELOPE:
        raise _too_much_else()
    text = bytes(body[start : gap[0]] + body[gap[1] :])
    if text.count(b",") + text.count(b"[") + text.count(b"{") > _MOST_ENVELOPE_VALUES:
        raise _too_much_else()
    try:
        request = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        at = start + len(error.doc[: error.pos].encode())
        raise syntax_error(body, at if at < gap[0] else at + gap[1] - gap[0], error.msg) from error
    with suppress(RecursionError):
        json.loads(text, object_pairs_hook=_refuse_repeats)
    return request


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """orjson would keep the last value without a word."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            pointer = f"/{name}" if name in _KEYS else f"/options/{pointer_token(name)}"
            raise error_at(pointer, f"{quoted(name)} is given twice, with different values.")
    return found


def _too_much_else() -> LimitError:
    return LimitError(
        f"Besides its rows, a request may hold {_LONGEST_ENVELOPE // MIB} MiB and {_MOST_ENVELOPE_VALUES:,} "
        "values. The rows go under the key data, as an array."
    )


def _check_request(request: dict[str, Any], key: str) -> tuple[dict[str, Any], list[str] | None]:
    """The request's options and names."""
    unknown = [name for name in request if name not in _KEYS]
    if unknown:
        faults = [Fault(f"Unknown key {quoted(name)}.", f"/{pointer_token(name)}") for name in unknown[:MOST_FAULTS]]
        raise InputError(
            f"Unknown key {listed(unknown)}. A request holds data (an array of rows) or correlation, names, "
            "and options, where every option goes. From pandas, save with orient='records'.",
            faults,
        )
    for name in ("data", "correlation"):
        if request.get(name) != ([] if name == key else None):
            raise error_at(f"/{name}", f"{name} must be one array of rows, such as [[1.5, 2], [3, 4.5]].")
    options, names = request.get("options"), request.get("names")
    if not isinstance(options, dict | None):
        raise error_at("/options", 'options must be an object, such as {"penalty": 0.1}.')
    if not isinstance(names, list | None):
        raise error_at("/names", "names must be an array of strings, one a column.")
    for at, name in enumerate(names or ()):
        if not isinstance(name, str):
            raise error_at(f"/names/{at}", f"/names/{at} must be a string.")
    return options or {}, names or None
