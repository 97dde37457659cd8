"""Where the table starts in a text file or sheet, and whether it has a header."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from nodewise.arrays import Mask
from nodewise.errors import Fault, InputError
from nodewise.schemas.reading import TableOptions
from nodewise.tables.cells import Notation, as_text
from nodewise.tables.ids import could_be_index
from nodewise.tables.numeric_header import names_are_numbers
from nodewise.tables.sample import Row, Sample, is_comment, is_empty, longer_head


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    """One name a column, empty where the file has none."""
    width: int
    top: int
    """The first line of the table, header included."""
    first_line: int
    """The first line of data."""
    text_columns: tuple[int, ...]
    """Those that hold text in the first rows: a hint for the fast parsers, not yet a decision."""
    skipped: tuple[int, ...] = ()
    triangular: bool = False


def find_layout(rows: Iterator[Row], notation: Notation, options: TableOptions) -> Layout:
    filled = (row for row in rows if not is_empty(row.cells))
    head = list(islice(filled, 4))
    if not head:
        raise InputError("The file holds no table: it is empty.")
    if options.header is not False and (layout := _ordinary_layout(head, notation)):
        return layout
    head = longer_head(chain(head, filled))
    lengths = [len(row.cells) for row in head]
    triangular = _is_staircase(lengths[len(head) // 2 :]) or (len(head) <= 4 and _is_staircase(lengths[1:]))
    width = max(lengths) if triangular else Counter(reversed(lengths[len(head) // 3 :])).most_common(1)[0][0]
    sample = Sample.of(head, width, notation)
    data = sample.number.any(axis=1)
    numeric = sample.number[data].sum(axis=0) >= np.maximum(sample.text[data].sum(axis=0), 1)
    if not numeric.any():
        raise _no_numbers(head, width)
    at, first = _header_and_data(sample, numeric, options, triangular)
    header = None if at is None else _names(sample, at, first, triangular)
    width, wordy = width if header is None else len(header), ~numeric & sample.text[first:].any(axis=0)
    return Layout(
        header,
        width,
        head[first if at is None else at].line,
        head[first].line if first < len(head) else head[-1].line + 1,
        tuple(np.flatnonzero(wordy[:width]).tolist()),
        () if at is None else tuple(row.line for row in head[at + 1 : first]),
        triangular,
    )


def _ordinary_layout(head: list[Row], notation: Notation) -> Layout | None:
    """Most files: a row of distinct words above rows that are mostly numbers."""
    width = len(head[0].cells)
    if len(head) < 4 or width < 3 or any(len(row.cells) != width for row in head):
        return None
    names = [as_text(cell) for cell in head[0].cells]
    if len(set(names)) < width or not names[-1] or is_comment(names):
        return None
    sample = Sample.of(head, width, notation)
    if not sample.text[0, 1:].all() or sample.number[0, 0] or 2 * sample.number[1].sum() <= width:
        return None
    text_columns = np.flatnonzero(sample.text[1:].sum(axis=0) > 1).tolist()
    return Layout(names, width, head[0].line, head[1].line, tuple(text_columns))


def _is_staircase(lengths: list[int]) -> bool:
    return len(lengths) >= 3 and all(after == before + 1 for before, after in pairwise(lengths))


def _header_and_data(sample: Sample, numeric: Mask, options: TableOptions, triangular: bool) -> tuple[int | None, int]:
    """The positions in the sample of the header, if any, and of the first row of data."""
    numbers, words = sample.number[:, numeric].sum(axis=1), sample.text[:, numeric].sum(axis=1)
    usual = np.median(numbers[len(numbers) // 2 :])
    comment = np.array([is_comment(row.cells) for row in sample.rows]) & ~sample.text[-1, 0]
    solid = (2 * numbers > usual) & (numbers > words) & ~comment
    solid_at = int(solid.argmax()) if solid.any() else int((numbers > 0).argmax())
    if options.header is False:
        at = None
    elif options.skip_rows is not None and (options.header or words[0] > numbers[0]):
        at = 0
    else:
        at = _row_of_words(sample, solid_at, (2 * words > usual) & (words >= numbers))
        if at is None and (options.header or _is_numeric_header(sample, solid_at, numeric)):
            at = solid_at
    if at is None:
        return None, 0 if options.skip_rows is not None else _first_data(sample, solid_at, words, triangular)
    first = at + 1
    while first < solid_at and not numbers[first] and not options.transpose and _is_units(sample, first, words):
        first += 1
    return at, first


def _is_units(sample: Sample, at: int, words: Any) -> bool:
    """For a row without numbers. A dash there means no unit."""
    return bool(words[at]) or set("".join(map(as_text, sample.rows[at].cells))) == {"-"}


def _row_of_words(sample: Sample, stop: int, wordy: Mask) -> int | None:
    """Of the wordy rows above the data, the one with most names: units repeat, and group names leave gaps."""
    width = sample.values.shape[1]
    candidates = np.flatnonzero(wordy[:stop]).tolist()
    plain = [at for at in candidates if not is_comment(sample.rows[at].cells)]

    def merit(at: int) -> tuple[bool, int, int]:
        cells = sample.rows[at].cells
        names = set(map(as_text, cells[1:])) - {""}
        # Rows that an empty line parts from the data are more likely a title.
        gaps = sample.rows[stop].line - sample.rows[at].line - (stop - at)
        return abs(len(cells) - width) <= 1, len(names) + (len(cells) == width - 1), -gaps

    if plain:
        return max(plain, key=merit)
    # numpy writes the names as the last line of a comment.
    last = candidates[-1] if candidates else None
    return last if last is not None and len(_uncommented(sample.rows[last].cells)) == width else None


def _is_numeric_header(sample: Sample, at: int, numeric: Mask) -> bool:
    row, width = sample.rows[at], len(numeric)
    below = sample.values[at + 1 :]
    corner = np.flatnonzero(sample.number[at + 1 :].any(axis=0) | sample.text[at + 1 :].any(axis=0))[:1]
    if len(row.cells) == width - 1 and not np.isnan(below[:, -1]).all() and sample.text[at + 1 :, 0].all():
        return True
    return bool(corner.size) and names_are_numbers(
        row.line, row.cells[corner[0] :], sample.values[at:, corner[0] :], sample.text[at:, corner[0] :]
    )


def _first_data(sample: Sample, solid_at: int, words: Any, triangular: bool) -> int:
    """Without a header, rows with few numbers may come before the first full one."""
    width = sample.values.shape[1]
    first = solid_at
    while first and not words[first - 1] and (triangular or len(sample.rows[first - 1].cells) == width):
        if not sample.number[first - 1].any():
            break
        first -= 1
    return first


def _uncommented(cells: list[Any]) -> list[str]:
    names = [as_text(cell) for cell in cells]
    return names[1:] if names[0] == "#" else [names[0].removeprefix("# "), *names[1:]]


def _names(sample: Sample, at: int, first: int, triangular: bool) -> list[str]:
    """The header, lined up with the columns."""
    row, width = sample.rows[at], sample.values.shape[1]
    names = [as_text(cell) for cell in row.cells]
    if len(names) > width or names[0] != "#":
        names = _uncommented(names)
    if triangular:
        return ["", *names] if names[0] and sample.text[first:, 0].all() and len(names) < width else names
    used = np.logical_or.reduce(sample.number[first:] | sample.text[first:])
    if len(names) >= width or not used[len(names) :].any():
        extra = names[width:]
        return names + [""] * (width - len(names)) if not extra else names if any(extra) else names[:width]
    if len(names) == width - 1 and (could_be_index(sample.values[first:, 0]) or sample.text[first:, 0].any()):
        return ["", *names]  # R's write.table gives the row labels no name.
    message = (
        f"Line {row.line} has {len(names):,} column names, but the rows below it have {width:,} cells. "
        "Name every column, or set separator or skip_rows if they were guessed wrongly."
    )
    raise InputError(message, [Fault(message, line=row.line)])


def _no_numbers(head: list[Row], width: int) -> InputError:
    if len(head) == 1:
        return InputError("The file has one line and no rows of numbers.")
    return InputError(
        f"No column of numbers was found in lines {head[0].line} to {head[-1].line}, read as {width:,} "
        "column(s). If the file is a table of numbers, set separator, decimal or skip_rows."
    )
