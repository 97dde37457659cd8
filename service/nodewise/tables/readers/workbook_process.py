"""Reads one sheet, as a script in a process of its own whose memory is capped.

A workbook of a few kilobytes can ask for any amount of memory, by one far-off cell or one long string used
many times, and calamine aborts when it gets none. Here that ends this process only.

In: the request, then the workbook. Out: frames, first a description of the sheet and then its rows.
"""

import io
import marshal
import sys
from contextlib import suppress
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

_CELLS_A_FRAME = 20_000
_LONGEST_TEXT = 1_000


def main() -> None:
    allowance, wanted = marshal.load(sys.stdin.buffer)
    with suppress(ImportError, ValueError, OSError):  # Not every system has such a limit.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (allowance, allowance))
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheet = _choose(workbook, wanted)
    except MemoryError:
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        _send({"error": "it is protected by a password" if isinstance(error, PasswordError) else str(error)})
        return
    if sheet is None or sheet.start is None:
        _send({"sheets": workbook.sheet_names, "sheet": sheet and sheet.name, "height": 0})
        return
    top, height, width = sheet.start[0], sheet.height, sheet.width
    _send({"sheets": workbook.sheet_names, "sheet": sheet.name, "top": top, "height": height, "width": width})
    rows = islice(sheet.iter_rows(), top, None)
    while frame := list(islice(rows, _CELLS_A_FRAME // width + 1)):
        _send([row if set(map(type, row)) <= {float, int} else list(map(_plain, row)) for row in frame])
    _send([])


def _choose(workbook: CalamineWorkbook, wanted: str | None) -> Any:
    names = workbook.sheet_names
    if wanted is not None:
        by_name = {str(at): name for at, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        return workbook.get_sheet_by_name(by_name[wanted.casefold()]) if wanted.casefold() in by_name else None
    first = None
    for each in workbook.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(each.name)
            if _holds_table(sheet):
                return sheet
            first = sheet if first is None or first.start is None else first
    return first


def _holds_table(sheet: Any) -> bool:
    """Whether several rows have several numbers, which a cover or a codebook has not."""
    rows = islice(sheet.iter_rows(), sheet.start[0], sheet.start[0] + 200) if sheet.start else ()
    full = (row for row in rows if sum(map(_is_like_number, row)) >= 2)
    return len(list(islice(full, 4))) == 4


def _is_like_number(cell: Any) -> bool:
    return type(cell) in (float, int) or (type(cell) is str and cell.lstrip("-").strip("0123456789.,") == "" != cell)


def _plain(cell: Any) -> Any:
    return cell if type(cell) in (float, int) else str(cell)[:_LONGEST_TEXT]


def _send(frame: Any) -> None:
    packed = marshal.dumps(frame)
    sys.stdout.buffer.write(len(packed).to_bytes(8, "little") + packed)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
