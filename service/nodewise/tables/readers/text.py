"""Delimited text. Each block of lines goes to the quickest parser that can take it."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from nodewise.errors import InputError, option_error
from nodewise.limits import Limits
from nodewise.schemas.reading import Separator, TableOptions
from nodewise.tables import sizes
from nodewise.tables.cells import Notation
from nodewise.tables.grid import Grid
from nodewise.tables.layout import find_layout
from nodewise.tables.readers import dialect
from nodewise.tables.readers.encoding import as_utf8, is_plain
from nodewise.tables.readers.plain_numbers import PlainLines
from nodewise.tables.readers.source import Source
from nodewise.tables.rows import RowCollector
from nodewise.tables.sizes import BLOCK, MIB, Bytes, count_byte

OPTIONS = ("header", "skip_rows", "skip_footer", "separator", "decimal", "encoding")

# pyarrow pays for itself on long files, and has a cost for each column of each chunk.
_LONG_FILE = 4 * MIB
_WIDEST_FOR_ARROW = 400
_ARROW_BLOCK = 16 * MIB
_PADDING_CELLS = 300_000
_HEAD_LINES = 10_000


@dataclass(frozen=True)
class Extent:
    """Upper bounds on a text's table, whatever its separator and encoding turn out to be."""

    size: int = 0
    cells: int = 1
    rows: int = 1
    plain: bool = True

    def plus(self, text: Bytes) -> "Extent":
        cells, rows = self.cells, self.rows
        for block in sizes.byte_blocks(text):
            marks = (block <= ord(" ")) | (block == ord(",")) | (block == ord(";")) | (block == ord("|"))
            cells += int(np.count_nonzero(marks))
            rows += max(int(np.count_nonzero(block == ord(end))) for end in "\r\n")
        return Extent(self.size + len(text), cells, rows, self.plain and is_plain(text))

    @property
    def memory(self) -> int:
        # Its strings, and a copy with other line ends; and to decode, up to four bytes a character.
        copies = 2 if self.plain else 7
        cells = self.cells + min(_PADDING_CELLS, self.cells)
        return sizes.grid_memory(cells, self.rows, self.size) + copies * self.size


def open_source(body: Bytes, limits: Limits) -> Source:
    small = len(body) <= BLOCK // 2
    extent = Extent(len(body), len(body), len(body) // 2, False) if small else Extent().plus(body)
    return Source("a text file", extent.memory, partial(read_text, body, extent, limits), OPTIONS)


def read_text(body: Bytes, extent: Extent, limits: Limits, options: TableOptions) -> Grid:
    text, encoding = as_utf8(body, options.encoding)
    text = _with_line_feeds(text)
    if text.count(b"\0", 0, 1024) > 32:
        raise InputError("The input is not a table in a known format. If it is text, set encoding.")
    declared = dialect.declared_separator(text)
    skipped = max(options.skip_rows or 0, declared is not None)
    start, stop = _after_lines(text, 0, skipped), _before_lines(text, options.skip_footer or 0)
    separator = options.separator or declared or dialect.guess_separator(text, start)
    if separator == "comma" and options.decimal == "comma" and b'"' not in text:
        raise option_error("decimal", "The comma cannot be both the decimal mark and the separator.")
    notation = Notation.of(options, options.decimal or dialect.guess_decimal(text, start, separator))
    head = islice(_lines(text, start, stop, separator, limits), _HEAD_LINES)
    layout = find_layout(dialect.split_rows(head, separator, skipped + 1), notation, options)
    start = _after_lines(text, start, layout.first_line - skipped - 1)

    long = stop - start >= _LONG_FILE and layout.width <= _WIDEST_FOR_ARROW
    blocks = [(at, end, count_byte(text, b"\n", at, end) + 1) for at, end in _blocks(text, start, stop, long)]
    # Empty lines are no rows, and a row takes a separator for each of its cells.
    room = (extent.cells + min(_PADDING_CELLS, extent.cells)) // layout.width + 1
    height = min(sum(lines for *_, lines in blocks), room)
    sizes.check_size(height, layout.width, limits)
    collector = RowCollector(layout, height, notation, options, by_column=long)
    _read_blocks(text, blocks, collector, separator, long and not collector.spelled, limits)
    decimal = notation.decimal or "point"
    return collector.finish({"format": "text", "encoding": encoding, "separator": separator, "decimal": decimal})


def _read_blocks(
    text: Bytes,
    blocks: list[tuple[int, int, int]],
    collector: RowCollector,
    separator: Separator,
    long: bool,
    limits: Limits,
) -> None:
    parsers: list[Callable[[memoryview, int, int], bool]] = []
    if long:
        from nodewise.tables.readers.arrow_lines import ArrowLines

        parsers.append(ArrowLines(collector, separator).add)
    plain, line, view = PlainLines(collector, separator), collector.layout.first_line, memoryview(text)

    def read(start: int, stop: int, line: int, lines: int) -> None:
        if any(add(view[start:stop], line, lines) for add in parsers):
            return
        parts = list(_blocks(text, start, stop, False)) if stop - start > 2 * BLOCK else []
        if len(parts) > 1:
            for at, end in parts:
                count = count_byte(text, b"\n", at, end) + 1
                read(at, end, line, count)
                line += count
        elif not plain.add(block := bytes(view[start:stop]), line):
            _check_width(block[block.rfind(b"\n") + 1 :], separator, limits)
            collector.add(dialect.split_rows(io.StringIO(block.decode()), separator, line))

    for start, stop, lines in blocks:
        read(start, stop, line, lines)
        line += lines


def _blocks(text: Bytes, start: int, stop: int, long: bool) -> Iterator[tuple[int, int]]:
    """Runs of whole lines without their last line feed, not cut inside quotes."""
    while start < stop:
        end = _line_end(text, start + (_ARROW_BLOCK if long else BLOCK), stop)
        if end < stop and text.find(b'"', start, end) >= 0:
            quotes, further = count_byte(text, b'"', start, end), end
            # A lone quote, as in 5" nail, has no partner to look for.
            while quotes % 2 and further < min(stop, end + BLOCK // 4):
                following = _line_end(text, further + 1, stop)
                quotes, further = quotes + text.count(b'"', further, following), following
            end = end if quotes % 2 else further
        yield start, end
        start = end + 1


def _line_end(text: Bytes, at: int, stop: int) -> int:
    end = text.find(b"\n", at, stop)
    end = stop if end < 0 else end
    sizes.check_row_length(end - at)
    return end


def _lines(text: Bytes, start: int, stop: int, separator: Separator, limits: Limits) -> Iterator[str]:
    while start < stop:
        end = _line_end(text, start, stop)
        line = text[start : end + 1]
        _check_width(line, separator, limits)
        yield line.decode()
        start = end + 1


def _check_width(line: Bytes, separator: Separator, limits: Limits) -> None:
    """Before a line's cells become objects."""
    if len(line) > max(limits.max_columns, 10_000):
        if separator == "space":
            cells = len(line.split(maxsplit=limits.max_columns + 1))
        else:
            cells = count_byte(line, dialect.CHARACTERS[separator].encode()) + 1
        sizes.check_size(1, cells, limits)


def _after_lines(text: Bytes, start: int, lines: int) -> int:
    for _ in range(lines):
        start = text.find(b"\n", start) + 1 or len(text)
    return start


def _before_lines(text: Bytes, lines: int) -> int:
    """Where the text ends without its last lines, and without the empty ones and the DOS end mark after them."""
    tail = text[-4096:]
    stop = len(text) - len(tail) + len(tail.rstrip(b"\r\n\x1a\0"))
    for _ in range(lines):
        stop = max(text.rfind(b"\n", 0, stop), 0)
    return stop


def _with_line_feeds(text: Bytes) -> Bytes:
    """Carriage returns may stay only before a line feed."""
    if b"\r" not in text:
        return text
    pairs = zip(sizes.byte_blocks(text, 0, -1), sizes.byte_blocks(text, 1), strict=True)
    if any(((this == ord("\r")) & (following != ord("\n"))).any() for this, following in pairs):
        return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text
