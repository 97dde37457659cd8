"""Where a Parquet file's pages are, and the sizes that they state for themselves.

pyarrow expands a page to whatever its header says, unchecked against the file's index, and shows no header;
and asking it about a damaged column chunk aborts the process. So both are read here: Thrift's compact
encoding, with fields numbered as in parquet.thrift.
"""

import struct
from collections.abc import Iterator
from typing import Any

from nodewise.tables.sizes import Bytes

_ROW_GROUPS, _CHUNKS, _ROWS, _DESCRIPTION, _LENGTH, _DATA_AT, _DICTIONARY_AT = 4, 1, 3, 3, 7, 9, 11
_EXPANDED, _STORED, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8
_PREFIX_CODED = 7
_BOOLEANS, _INTEGERS, _BINARY, _LIST, _STRUCT = (1, 2), (4, 5, 6), 8, 9, 12
_FIXED_SIZES = {1: 1, 2: 1, 3: 1, 7: 8}
_DEEPEST_KEPT, _DEEPEST = 3, 12


def chunk_sizes(body: Bytes) -> Iterator[tuple[int, int | None]]:
    """For each chunk of each row group: its column, and its expanded size if its encoding sets a bound."""
    index, _ = _struct(body, len(body) - 8 - struct.unpack_from("<I", body, len(body) - 8)[0], depth=0)
    visited = 0
    for group in index[_ROW_GROUPS]:
        for leaf, chunk in enumerate(group[_CHUNKS] if group[_ROWS] > 0 else ()):
            about = chunk[_DESCRIPTION]
            start = min(about[_DATA_AT] or len(body), about.get(_DICTIONARY_AT) or len(body))
            visited += about[_LENGTH]
            if min(start, about[_LENGTH]) < 0 or visited > len(body):
                raise ValueError("its columns overlap")
            yield leaf, _expanded_size(body, start, start + about[_LENGTH])


def _expanded_size(body: Bytes, start: int, stop: int) -> int | None:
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
    """A struct's fields by number, and where it ends."""
    fields: dict[int, Any] = {}
    field = 0
    while tag := body[at]:
        field, at = (field + (tag >> 4), at + 1) if tag >> 4 else _integer(body, at + 1)
        if tag & 15 not in _BOOLEANS:
            value, at = _value(body, at, tag & 15, depth)
            if depth < _DEEPEST_KEPT or isinstance(value, int):
                fields[field] = value
    return fields, at + 1


def _value(body: Bytes, at: int, kind: int, depth: int) -> tuple[Any, int]:
    if kind in _INTEGERS:
        return _integer(body, at)
    if kind == _BINARY:
        length, at = _varint(body, at)
        return None, at + length
    if kind == _STRUCT and depth < _DEEPEST:
        return _struct(body, at, depth + 1)
    if kind == _LIST and (element := body[at] & 15) != _LIST:
        count, at = (body[at] >> 4, at + 1) if body[at] >> 4 < 15 else _varint(body, at + 1)
        if count > min(len(body) - at, 1_000_000):
            raise ValueError("a list is too long")
        items = []
        for _ in range(count):
            item, at = _value(body, at, element, depth)
            items.append(item)
        return items, at
    return None, at + _FIXED_SIZES[kind]


def _integer(body: Bytes, at: int) -> tuple[int, int]:
    number, at = _varint(body, at)
    return (number >> 1) ^ -(number & 1), at


def _varint(body: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while body[at] > 127 and shift < 63:
        number, shift, at = number | (body[at] & 127) << shift, shift + 7, at + 1
    return number | body[at] << shift, at + 1
