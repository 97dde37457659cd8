"""The first rows of a text file or sheet, by which its layout is judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from nodewise.arrays import Floats, Mask
from nodewise.tables.cells import Notation, as_text, read_cells

_SAMPLE_ROWS = 500
_SAMPLE_NUMBERS = 600
_SAMPLE_CELLS = 200_000


class Row(NamedTuple):
    line: int
    cells: list[Any]


@dataclass(frozen=True)
class Sample:
    """The first rows that are not empty, cut or padded to one width."""

    rows: list[Row]
    values: Floats
    number: Mask
    text: Mask

    @classmethod
    def of(cls, rows: list[Row], width: int, notation: Notation) -> "Sample":
        cells = [cell for row in rows for cell in row.cells[:width] + [""] * (width - len(row.cells))]
        values, texts = read_cells(cells, notation)
        text = np.zeros(len(cells), dtype=bool)
        text[list(texts)] = True
        values = values.reshape(len(rows), width)
        return cls(rows, values, ~np.isnan(values), text.reshape(values.shape) & np.isnan(values))


def is_empty(cells: list[Any]) -> bool:
    return not any(map(as_text, cells))


def is_comment(cells: list[Any]) -> bool:
    return isinstance(cells[0], str) and cells[0].lstrip().startswith(("#", "```"))


def longer_head(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to reach well past any preamble, whose lines are short or few."""
    head: list[Row] = []
    run = widest = 0
    for row in islice(rows, _SAMPLE_ROWS):
        alike = bool(head) and len(row.cells) == len(head[-1].cells)
        run = run + len(row.cells) - row.cells.count("") if alike else 0
        widest = max(widest, len(row.cells))
        head.append(row)
        if (run > _SAMPLE_NUMBERS and len(head) >= 30 and run > 20 * len(row.cells)) or (
            widest * len(head) > _SAMPLE_CELLS and run > 4 * len(row.cells)
        ):
            break
        if widest * len(head) > 3 * _SAMPLE_CELLS:
            break
    return head
