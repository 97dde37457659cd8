"""Workbooks: xlsx, and the xls and ods that the same library reads."""

import io
import marshal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice, tee, zip_longest
from pathlib import Path
from typing import Any

from nodewise.errors import InputError, LimitError, option_error
from nodewise.findings import listed, quoted
from nodewise.limits import Limits
from nodewise.schemas.reading import Decimal, TableOptions
from nodewise.tables import sizes
from nodewise.tables.cells import Notation, likely_decimal, proven_decimal
from nodewise.tables.grid import Grid
from nodewise.tables.layout import find_layout
from nodewise.tables.readers.source import Source, damage_refused
from nodewise.tables.rows import RowCollector
from nodewise.tables.sample import Row
from nodewise.tables.sizes import MIB, Bytes

_OPTIONS = ("header", "skip_rows", "skip_footer", "decimal", "sheet")
_MOST_PARTS = 20_000
# calamine holds a cell twice, in 72 bytes and in a list that doubles; a cell's XML has 25 bytes or more.
_MEMORY_A_BYTE = 8
# Empty cells take no XML: this lets four in five be empty.
_BYTES_A_CELL = 6
_SPARE_CELLS = 200_000
_INTERPRETER = 48 * MIB


def open_source(body: Bytes, limits: Limits) -> Source:
    size = _expanded_size(body) if body.startswith(b"PK") else 4 * len(body)
    sizes.check_expanded(size, limits)
    allowance = _INTERPRETER + 3 * len(body) + _MEMORY_A_BYTE * size
    cells = size // _BYTES_A_CELL + _SPARE_CELLS
    memory = allowance + sizes.grid_memory(cells, cells // 16, size) + size
    return Source("a workbook", memory, partial(_read, body, allowance, cells, limits), _OPTIONS)


def _expanded_size(body: Bytes) -> int:
    if body.count(b"PK\x01\x02") > _MOST_PARTS:
        raise LimitError(f"The archive has over {_MOST_PARTS:,} parts, which is the limit.")
    errors = (zipfile.BadZipFile, ValueError, OSError, NotImplementedError, OverflowError)
    with damage_refused("a workbook or zip archive", *errors), zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = archive.infolist()
    if not any(part.filename.lower().startswith(("xl/", "xl\\", "content.xml")) for part in parts):
        raise InputError("The input is a zip archive, but no workbook. Send the table inside it.")
    return sum(part.file_size for part in parts)


def _read(body: Bytes, allowance: int, most_cells: int, limits: Limits, options: TableOptions) -> Grid:
    with closing(_frames(body, allowance, options.sheet)) as frames:  # type: ignore[type-var]
        sheet = next(frames)
        _check_sheet(sheet, options, most_cells, limits)
        first, last = sheet["top"] + 1, sheet["top"] + sheet["height"] - (options.skip_footer or 0)
        numbered = map(Row._make, enumerate(chain.from_iterable(frames), first))
        rows, sample, head = tee((row for row in numbered if (options.skip_rows or 0) < row.line <= last), 3)
        batch = 20_000 // sheet["width"] + 10
        notation = Notation.of(options, options.decimal or _guess_decimal(list(islice(sample, min(batch, 200)))))
        layout = find_layout(head, notation, options)
        del sample, head
        collector = RowCollector(layout, sheet["height"], notation, options)
        while block := list(islice(rows, batch)):
            collector.add(row for row in block if row.line >= layout.first_line)
    return collector.finish({"format": "workbook", "sheet": sheet["sheet"], "sheets": sheet["sheets"]})


def _check_sheet(sheet: dict[str, Any], options: TableOptions, most_cells: int, limits: Limits) -> None:
    if "limit exceeded" in sheet.get("error", ""):
        raise _too_large()
    if "error" in sheet:
        raise InputError(f"The workbook cannot be read: {ascii(sheet['error'][:120])[1:-1]}.")
    if sheet["sheet"] is None and options.sheet is not None:
        raise option_error("sheet", f"There is no sheet {quoted(options.sheet)}, only {listed(sheet['sheets'], 10)}.")
    if not sheet["height"]:
        raise InputError(f"The sheet is empty. The workbook has {listed(sheet['sheets'], 10) or 'none'}.")
    sizes.check_size(sheet["height"], sheet["width"], limits)
    if sheet["height"] * sheet["width"] > most_cells:
        raise _too_large()


def _guess_decimal(rows: list[Row]) -> Decimal | None:
    """For numbers that are stored as text."""
    texts = [[cell if isinstance(cell, str) else "" for cell in row.cells] for row in rows]
    return proven_decimal(chain.from_iterable(texts)) or likely_decimal(zip_longest(*texts, fillvalue=""))


def _frames(body: Bytes, allowance: int, sheet: str | None) -> Iterator[Any]:
    """What the reading process sends, until it says that it has finished."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_process.py"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(marshal.dumps((allowance, sheet)))
                process.stdin.write(body)
            while True:
                size = int.from_bytes(process.stdout.read(8), "little")
                packed = process.stdout.read(size)
                allowance -= size
                if not size or len(packed) < size or allowance < 0:
                    raise _too_large()
                if not (frame := marshal.loads(packed)):
                    return
                yield frame
        finally:
            process.kill()


def _too_large() -> LimitError:
    return LimitError(
        "The sheet expands to far more than its size suggests, as when a stray cell lies far from the table. "
        "Copy the table to a new workbook, or save it as CSV."
    )
