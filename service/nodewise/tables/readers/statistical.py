"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

import io
import struct
from typing import Any

import numpy as np
import pyreadstat

from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import bounds
from nodewise.tables.bounds import LONGEST_TEXT, Bytes
from nodewise.tables.cells import Notation, as_text
from nodewise.tables.grid import Grid, Levels

_KINDS = {b"$FL": ("spss", "sav"), b"\0\0\0": ("sas", "sas7bdat"), b"HEA": ("sas", "xport")}


def memory(body: Bytes, limits: Limits) -> int:
    _, about = _load(body, metadataonly=True, encoding="latin1")
    height, width = about.number_rows, about.number_columns
    bounds.check_size(height or 0, width, limits)
    if height is None:  # SAS transport files never say, and SPSS files need not.
        height = len(body) // max(sum(about.variable_storage_width.values()) if body[:1] == b"H" else width, 1)
    strings = list(about.readstat_variable_types.values()).count("string")
    # pyreadstat makes a Python object of each cell.
    return bounds.grid_memory(height * width, height, len(body)) + height * (40 * width + 120 * strings) + 2 * len(body)


def read(body: Bytes, options: TableOptions, limits: Limits) -> Grid:
    """Declared missing values arrive as None."""
    columns, about = _load(body, encoding=options.encoding)
    format, kind = _kind(body)
    declared = (
        _load(body, metadataonly=True, user_missing=True, encoding=options.encoding)[1] if kind == "sav" else about
    )
    height, levels = max(map(len, columns.values()), default=0), {}
    bounds.check_size(height, len(columns), limits)
    grid = Grid(np.empty((height, len(columns)), order="F"), list(map(as_text, columns)), {"format": format})
    for column, name in enumerate(list(columns)):
        cells, labels = columns.pop(name), about.variable_value_labels.get(name, {})
        if about.readstat_variable_types[name] == "string":
            cells = [as_text(labels.get(cell, cell))[:LONGEST_TEXT] for cell in cells]
        elif answers := _answers(labels, declared.missing_ranges.get(name, ())):
            ordered = about.variable_measure[name] == "ordinal" or None
            levels[column] = Levels(list(answers.values()), list(answers), ordered)
        if set(map(type, cells)) <= {float, int, type(None)}:
            grid.values[:, column] = cells
        else:
            grid.put(slice(None), slice(column, column + 1), list(map(as_text, cells)), Notation.of(options))
    grid.levels, grid.weight_column = levels, _declared_weight(body, about) if kind == "sav" else None
    return grid


def _declared_weight(body: Bytes, about: Any) -> int | None:
    """The header gives the weight's place from 1, in slots of 8 bytes. Text over 255 bytes takes 256 for each 252."""
    place, slot = struct.unpack_from("<i" if body[64] else ">i", body, 76)[0], 1
    for column, name in enumerate(about.column_names):
        if slot == place:
            return column
        width = about.variable_storage_width[name]
        slot += -(-(width + 4 * ((width - 1) // 252) * (width > 256)) // 8)
    return None


def _answers(labels: dict[Any, str], missing: Any) -> dict[float, str]:
    """The labels by rising number, less those of missing values. Stata writes such values as letters."""
    numbers = sorted(number for number in labels if not isinstance(number, str))
    kept = [number for number in numbers if not any(span["lo"] <= number <= span["hi"] for span in missing)]
    return (
        {float(number): labels[number].strip()[:LONGEST_TEXT] for number in kept}
        if len(kept) <= bounds.MOST_LEVELS
        else {}
    )


def _kind(body: Bytes) -> tuple[str, str]:
    return _KINDS.get(bytes(body[:3]), ("stata", "dta"))


def _load(body: Bytes, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    return getattr(pyreadstat, f"read_{_kind(body)[1]}")(io.BytesIO(body), output_format="dict", **options)
