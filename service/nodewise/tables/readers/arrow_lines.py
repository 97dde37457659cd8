"""Long text files through pyarrow's parser, which leaves the GIL alone and so can use several cores."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from nodewise.arrays import Floats
from nodewise.schemas.reading import Separator
from nodewise.tables.readers.arrow_columns import fill_column
from nodewise.tables.readers.dialect import CHARACTERS
from nodewise.tables.readers.lines import Span
from nodewise.tables.rows import RowCollector
from nodewise.tables.sizes import Bytes, count_byte

_MOST_THREADS = 4


class Block(NamedTuple):
    numbers: Floats
    words: list[pa.Array]


class ArrowLines:
    def __init__(self, text: Bytes, collector: RowCollector, separator: Separator) -> None:
        self._text, self._collector = text, collector
        layout, missing = collector.layout, collector.notation.missing
        self._names = [str(column) for column in range(layout.width)]
        self._words = layout.text_columns
        self._numeric = [column for column in range(layout.width) if column not in self._words]
        self._parsing = csv.ParseOptions(delimiter=CHARACTERS[separator], ignore_empty_lines=False)
        self._converting = csv.ConvertOptions(
            column_types={name: pa.string() if int(name) in self._words else pa.float64() for name in self._names},
            null_values=[case(spelling) for spelling in missing for case in (str.lower, str.upper, str.title)],
            decimal_point="," if collector.notation.decimal == "comma" else ".",
        )

    def parsed(self, spans: Iterable[Span]) -> Iterator[tuple[Span, Block | None]]:
        """Each span with its cells, in order. A few are parsed ahead while the caller stores one."""
        threads = min(pa.cpu_count(), _MOST_THREADS)
        ahead: deque[Future[tuple[Span, Block | None]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for span in spans:
                ahead.append(pool.submit(lambda span: (span, self._parse(span)), span))
                if len(ahead) > threads + 1:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def add(self, block: Block, first_line: int) -> None:
        grid = self._collector.grid
        rows = self._collector.claim(np.arange(first_line, first_line + len(block.numbers)))
        grid.values[rows, self._numeric] = block.numbers
        for column, cells in zip(self._words, block.words, strict=True):
            fill_column(grid, rows.start, column, cells, self._collector.notation)

    def _parse(self, span: Span) -> Block | None:
        """None unless each line is a row with numbers, and with text only where it is expected."""
        block = memoryview(self._text)[span.start : span.stop + 1]
        reading = csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(block) + 1)
        try:
            table = csv.read_csv(pa.BufferReader(block), reading, self._parsing, self._converting)
        except pa.ArrowInvalid:
            return None
        if self._text.find(b'"', *span) >= 0 and table.num_rows != count_byte(self._text, b"\n", *span) + 1:
            return None
        if not self._numeric or not table.num_rows:
            return None
        [batch] = table.combine_chunks().to_batches()
        numbers = np.asarray(batch.select(self._numeric).to_tensor(null_to_nan=True, row_major=False))
        if np.isnan(numbers[np.isnan(numbers[:, 0])]).all(axis=1).any():
            return None
        return Block(numbers, [batch.column(column) for column in self._words])
