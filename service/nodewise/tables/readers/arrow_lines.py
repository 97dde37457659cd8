"""The numbers of a large text file, parsed by pyarrow, which leaves the GIL alone and so can use several cores.

A block's cells make one array, row after row. pyarrow's CSV reader has a cost for each column of each block, which
makes it many times as slow on 20,000 columns.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.arrays import Floats, Indices, Mask
from nodewise.tables.bounds import Bytes
from nodewise.tables.grid import Grid
from nodewise.tables.readers.arrow import fill_column
from nodewise.tables.readers.lines import Span
from nodewise.tables.rows import RowCollector

_MOST_THREADS = 4
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_BLANKS = " \r\n"
_WELL_QUOTED = '^("[^"]*"|[^"]*)$'
"""A cell with quotes of its own is left to the csv module."""


class Block(NamedTuple):
    numbers: Floats
    places: Indices
    """Where the other cells are, counted row by row: labels, words and gaps."""
    others: pa.StringArray


@dataclass(frozen=True)
class ArrowLines:
    text: Bytes
    collector: RowCollector
    mark: int

    def parsed(self, spans: Iterable[Span]) -> Iterator[tuple[Span, Block | None]]:
        """Give each span with its cells, in order. A few are parsed ahead while the caller stores one."""
        threads = min(pa.cpu_count(), _MOST_THREADS)
        ahead: deque[Future[tuple[Span, Block | None]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for span in spans:
                ahead.append(pool.submit(lambda span: (span, self._parse(span)), span))
                if len(ahead) > threads + 1:
                    yield ahead.popleft().result()
            yield from map(Future.result, ahead)

    def add(self, block: Block, first_line: int) -> None:
        grid, rows = self.collector.grid, self.collector.claim(np.arange(len(block.numbers)) + first_line)
        grid.values[rows] = block.numbers
        # Labels, words and gaps are read as one column of their own, and then put in their places.
        others = Grid(np.empty((len(block.places), 1)), None, grid.reading, texts=grid.texts)
        fill_column(others, 0, 0, block.others, self.collector.notation)
        down, across = np.divmod(block.places, grid.values.shape[1])
        grid.values[rows][down, across] = others.values[:, 0]
        if others.codes is not None and len(words := np.flatnonzero(others.codes)):
            grid.writable_codes()[rows][down[words], across[words]] = others.codes[words, 0]
        for column in self.collector.spelled:
            names = block.others.filter(_flags(across == column))
            self.collector.keep_spelling(rows, column, names.to_pylist())

    def _parse(self, span: Span) -> Block | None:
        """Give None unless each line is a whole row with a number, and text ends in a digit only where expected."""
        cells, quoted = self._cells(span), self.text.find(b'"', *span) >= 0
        if cells is None:
            return None
        _, offsets, letters = pc.ascii_trim(cells, _BLANKS + '"').buffers()
        bounds = np.frombuffer(offsets, np.int32, len(cells) + 1)
        if not bounds[-1]:
            return None
        # A cell that ends in a digit is cast. The others are null meanwhile, which the cast skips.
        numeric = (np.frombuffer(letters, np.uint8)[bounds[1:] - 1] - ord("0") < 10) & (bounds[1:] > bounds[:-1])
        by_row = numeric.reshape(-1, self.collector.layout.width)
        by_row[:, [*self.collector.layout.text_columns, *self.collector.spelled]] = False
        if self.collector.notation.decimal == "comma":
            letters = pa.py_buffer(letters.to_pybytes().translate(_SWAP_MARKS))
        try:
            numbers = pa.StringArray.from_buffers(len(cells), offsets, letters, _flags(numeric).buffers()[1])
            values = np.frombuffer(numbers.cast(pa.float64()).buffers()[1], np.float64, len(cells))
        except pa.ArrowInvalid:
            return None
        if not by_row.any(axis=1).all() or np.isinf(values).any():
            return None
        others = pc.ascii_trim(cells.filter(_flags(~numeric)), _BLANKS)
        if quoted:
            if pc.match_substring_regex(others, _WELL_QUOTED).false_count:
                return None
            others = pc.ascii_trim(others, '"')
        return Block(values.reshape(by_row.shape), np.flatnonzero(~numeric), others)

    def _cells(self, span: Span) -> pa.StringArray | None:
        """Cut the lines at each separator outside quotes, unless a line has too many cells or too few."""
        raw = np.append(np.frombuffer(self.text, np.uint8)[span.start : span.stop], np.uint8(ord("\n")))
        width, breaks = self.collector.layout.width, raw == ord("\n")
        ends = np.flatnonzero(breaks | (raw == self.mark))
        if self.text.find(b'"', *span) >= 0:
            quotes = np.searchsorted(ends, np.flatnonzero(raw == ord('"')))
            if not np.array_equal(quotes[::2], quotes[1::2]):
                ends = ends[np.cumsum(np.bincount(quotes, minlength=len(ends))) % 2 == 0]
        if len(ends) != width * np.count_nonzero(breaks) or not breaks[ends[width - 1 :: width]].all():
            return None
        if self.mark == ord(" ") and (np.diff(ends, prepend=-1) == 1).any():
            return None
        raw[ends] = ord(" ")
        offsets = np.append(0, ends + 1).astype(np.int32)
        return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(raw))


def _flags(mask: Mask) -> pa.BooleanArray:
    """Wrap a mask without `pa.array`, which imports pandas."""
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, pa.py_buffer(np.packbits(mask, bitorder="little"))])
