"""The separator and the decimal mark of a text file, and its lines as cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from nodewise.errors import Fault, InputError
from nodewise.schemas.reading import Decimal, Separator
from nodewise.tables.cells import likely_decimal, proven_decimal
from nodewise.tables.sample import Row
from nodewise.tables.sizes import Bytes

CHARACTERS: dict[Separator, str] = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
"""In order of preference: commas and spaces also occur inside cells."""

_DECLARATION = re.compile(rb'"?sep=([,;|\t ])"?[,;\t]*\r?\n', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = r"[-+]?(?:\d+|\d{1,3}(?:[.,'\u2019\s]\d{3})+)?(?:[.,]\d+|(?<=\d)\.?)(?:[eE][-+]?\d+)?"
_LIKE_A_NUMBER = re.compile(rf"\s*[$€£]?{_NUMBER} ?[%€]?\s*")
_END = "\0end\0"


def declared_separator(text: Bytes) -> Separator | None:
    """From a first line such as sep=; which Excel understands."""
    match = _DECLARATION.match(text)
    return match and next(name for name, mark in CHARACTERS.items() if mark == match[1].decode())


def guess_separator(text: Bytes, start: int) -> Separator:
    """The one that leaves most of the text as numbers, in lines spread through the file."""
    step = max((len(text) - start) // 9, 1)
    starts = sorted({text.rfind(b"\n", start, at) + 1 or start for at in range(start + step, len(text), step)})
    lines = [_ends_of_line(text, at) for at in starts]
    joined = "".join(lines)
    present = [name for name, mark in CHARACTERS.items() if mark in joined]
    if len(present) < 2:
        return present[0] if present else "comma"

    def merit(name: Separator) -> int:
        # A cell counts with its separator, so that "1,5" gains nothing from being split.
        cells = (cell for line in lines for cell in line.split(CHARACTERS[name]) if CHARACTERS[name] in line)
        return sum(len(cell.replace(" ", "")) + 1 for cell in cells if _LIKE_A_NUMBER.fullmatch(cell))

    merits = {name: merit(name) for name in present}
    best = max(merits.values())
    return next(name for name in present if merits[name] >= 0.9 * best)


def _ends_of_line(text: Bytes, start: int) -> str:
    """Enough of a line to judge by, with each quoted cell as a number, since it is surely one whole cell."""
    stop = text.find(b"\n", start, start + 20_000)
    line = _QUOTED.sub("0", text[start : stop if stop >= 0 else start + 20_000].decode(errors="replace"))
    return line if len(line) <= 400 else line[:200] + line[-200:]


def guess_decimal(text: Bytes, start: int, separator: Separator) -> Decimal | None:
    """From the lines at the first point and at the first comma in a cell, wherever those are."""
    below = text.find(b"\n", start) + 1
    if separator == "comma" and text.find(b'"', below) < 0:
        return "point"
    marks = (b".", b'"' if separator == "comma" else b",")
    places = [at for mark in marks if (at := text.find(mark, below)) >= 0]
    starts = sorted({text.rfind(b"\n", 0, at) + 1 for at in places})
    rows: list[list[str]] = []
    for size in (500, 100_000):
        rows = [row for at in starts for row in _sample(text, at, size, separator)]
        if decimal := proven_decimal(cell for row in rows for cell in row):
            return decimal
    return None if separator == "comma" else likely_decimal(zip_longest(*rows[:1000], fillvalue=""))


def _sample(text: Bytes, start: int, size: int, separator: Separator) -> list[list[str]]:
    lines = text[start : start + size].decode(errors="replace").splitlines()
    rows = list(_reader(lines, separator))
    if start + size < len(text) and rows:
        rows[-1] = rows[-1][:-1]
    return rows


def split_rows(lines: Iterable[str], separator: Separator, first_line: int) -> Iterator[Row]:
    """Each row with the line that it starts on."""

    def closed() -> Iterator[str]:
        yield from lines
        yield _END

    reader, line = _reader(closed(), separator), first_line
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    raise csv.Error
                return
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error:
        message = f"Line {line} opens a quote that is never closed, or has a cell of over 128 KiB."
        raise InputError(message, [Fault(message, line=line)]) from None


def _reader(lines: Iterable[str], separator: Separator) -> Any:
    if separator == "space":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=CHARACTERS[separator], skipinitialspace=True)
