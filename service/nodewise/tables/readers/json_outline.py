"""Where the arrays of a JSON text lie, found without parsing it, so that rows can be parsed in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nodewise.errors import LimitError
from nodewise.tables.sizes import BLOCK, Bytes

_MOST_MEMBERS = 100


@dataclass
class Member:
    """An array or object that may hold the rows: the whole text, or one of the request's values."""

    start: int
    stop: int = -1
    """Past its closing bracket; -1 if there is none."""
    rows: int = 0
    """The arrays and objects directly inside it."""
    commas: int = 0
    nested: bool = False
    """Whether any of its rows holds an array or object."""
    cuts: list[int] = field(default_factory=list)
    """Past the closing bracket of a row, about one a block."""


def outline(body: Bytes, start: int, level: int) -> list[Member]:
    """The arrays and objects that lie inside `level` others."""
    members: list[Member] = []
    depth = 0
    for offset, block, places in _brackets(body, start):
        opens = (block[places] & 2) > 0
        depths = depth + np.cumsum(np.where(opens, 1, -1))
        inside = depths - opens
        edges = np.flatnonzero(inside == level).tolist()
        if len(members) + len(edges) > _MOST_MEMBERS:
            raise LimitError("The JSON has too many parts: send one object with data, or one array of rows.")
        for after, before in zip([-1, *edges], [*edges, len(places)], strict=True):
            if after >= 0 and opens[after]:
                members.append(Member(offset + int(places[after])))
            elif after >= 0 and members:
                members[-1].stop = offset + int(places[after]) + 1
            if members and members[-1].stop < 0:
                member, part = members[-1], slice(after + 1, before)
                ends = places[part][depths[part] == level + 1]
                member.rows += len(ends)
                member.cuts += (offset + ends[-1:] + 1).tolist()
                member.nested |= bool((inside[part] > level + 1).any())
                span = block[places[after] if after >= 0 else 0 : places[before] if before < len(places) else None]
                member.commas += int(np.count_nonzero(span == ord(",")))
        depth = int(depths[-1]) if len(depths) else depth
    return members


def _brackets(body: Bytes, start: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each block: its offset, its bytes, and where it has brackets outside strings."""
    view, in_string = np.frombuffer(body, dtype=np.uint8), 0
    while start < len(body):
        stop = min(start + BLOCK, len(body))
        block, escaped = view[start:stop], False
        if body.find(b"\\", start, stop) >= 0:
            plain = body[start:stop].replace(b"\\\\", b"__").replace(b'\\"', b"__")
            block, escaped = np.frombuffer(plain, dtype=np.uint8), plain.endswith(b"\\")
        # Brackets lie above digits and signs, so that one comparison finds them in a block of numbers.
        marks = block >= ord("[")
        has_quotes = body.find(b'"', start, stop) >= 0
        places = np.flatnonzero(marks | (block == ord('"')) if has_quotes else marks)
        found = block[places]
        keep = ((found | 32) == ord("{")) | ((found | 32) == ord("}"))
        if has_quotes or in_string:
            quotes = in_string + np.cumsum(found == ord('"'))
            keep &= quotes & 1 == 0
            in_string = int(quotes[-1]) & 1 if len(quotes) else in_string
        yield start, block, places[keep]
        start = stop + escaped
