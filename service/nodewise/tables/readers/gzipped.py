"""Gzipped text and JSON. Opening measures the content a piece at a time, and keeps none of it."""

import gzip
import io
import zlib
from collections.abc import Iterator

from nodewise.errors import InputError
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import sizes
from nodewise.tables.grid import Grid
from nodewise.tables.readers import formats, json_request, text
from nodewise.tables.readers.source import Source, damage_refused
from nodewise.tables.sizes import MIB, Bytes

_DESCRIPTION = "a gzip file"
_BEST_COMPRESSION = 1032


def open_source(body: Bytes, limits: Limits) -> Source:
    # The last four bytes state the size, and are noise in a file that is cut short.
    stated = int.from_bytes(body[-4:], "little")
    if stated <= _BEST_COMPRESSION * len(body) and stated >= 200 * len(body):
        sizes.check_expanded(stated, limits)
    extent, reader = text.Extent(), "text"
    for piece in _pieces(body):
        if not extent.size and (reader := formats.reader_of(piece)) not in ("text", "json"):
            raise InputError("Only text and JSON are read from a gzip file. Send this file as it is inside.")
        extent = extent.plus(piece)
        sizes.check_expanded(extent.size, limits)

    def read(options: TableOptions) -> Grid:
        content = bytearray(extent.size)
        start = 0
        for piece in _pieces(body):
            content[start : start + len(piece)] = piece
            start += len(piece)
        grid = (
            _read_json(content, limits, options)
            if reader == "json"
            else text.read_text(content, extent, limits, options)
        )
        grid.reading["compression"] = "gzip"
        return grid

    if reader == "json":
        return Source("JSON", 3 * extent.memory + extent.size, read)
    return Source("a text file", extent.memory + extent.size, read, text.OPTIONS)


def _read_json(content: Bytes, limits: Limits, options: TableOptions) -> Grid:
    source = json_request.open_source(content, limits)
    if source.options or source.read is None:
        raise InputError("Gzipped JSON must hold data and no options: give those beside the file.")
    return source.read(options)


def _pieces(body: Bytes) -> Iterator[bytes]:
    with damage_refused(_DESCRIPTION, OSError, EOFError, zlib.error), gzip.open(io.BytesIO(body)) as stream:
        while piece := stream.read(MIB):
            yield piece
