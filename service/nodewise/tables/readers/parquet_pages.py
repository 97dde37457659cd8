"""The sizes that a Parquet column's pages state for themselves.

pyarrow expands a page to whatever its header says, unchecked against the file's index, and shows no header.
They are in Thrift's compact encoding, with fields numbered as in parquet.thrift.
"""

from typing import Any

from nodewise.tables.sizes import Bytes

_EXPANDED, _STORED, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8
_PREFIX_CODED = 7
_TRUE, _FALSE, _INTEGERS, _BINARY, _STRUCT = 1, 2, (4, 5, 6), 8, 12


def expanded_size(body: Bytes, start: int, stop: int) -> int | None:
    """The bytes of the pages between `start` and `stop`, or None if their encoding sets no bound."""
    total = 0
    while start < stop:
        page, start = _struct(body, start, depth=0)
        if min(page[_EXPANDED], page[_STORED]) < 0 or page.get(_DICTIONARY, {}).get(1, 0) > page[_EXPANDED] + 1:
            raise ValueError("a page has an impossible size")
        if _PREFIX_CODED in (page.get(_DATA, {}).get(2), page.get(_DATA_V2, {}).get(4)):
            return None
        total, start = total + page[_EXPANDED], start + page[_STORED]
    return total


def _struct(body: Bytes, at: int, depth: int) -> tuple[dict[int, Any], int]:
    """The integers and structs in a struct, by field, and where it ends."""
    fields: dict[int, Any] = {}
    field = 0
    while tag := body[at]:
        field, kind, at = field + (tag >> 4), tag & 15, at + 1
        if not tag >> 4 or depth > 3:
            raise ValueError("a page has an unknown header")
        if kind == _STRUCT:
            fields[field], at = _struct(body, at, depth + 1)
        elif kind in _INTEGERS:
            number, at = _varint(body, at)
            fields[field] = (number >> 1) ^ -(number & 1)
        elif kind == _BINARY:
            length, at = _varint(body, at)
            at += length
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a page has an unknown header")
    return fields, at + 1


def _varint(body: Bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        number |= (body[at] & 127) << shift
        at += 1
        if body[at - 1] < 128:
            break
    return number, at
