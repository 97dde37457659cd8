"""JSON requests, plain CSV, arrays and frames as tables."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from nodewise.errors import InputError
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables.table import Groups, Table


@dataclass(frozen=True)
class Document:
    options: dict[str, Any]
    has_data: bool
    memory: int
    rows: Any
    names: Sequence[str] | None
    limits: Limits

    def table(self, options: TableOptions, group: str | None = None) -> Table:
        if not self.has_data:
            raise InputError("The request holds no data.")
        return table_from(self.rows, options, self.limits, self.names, group)


def opening_memory(body_size: int, first_bytes: bytes) -> int:
    return 10 * body_size


def open_document(body: bytes | bytearray | memoryview, limits: Limits) -> Document:
    text = bytes(body).strip() or b"{}"
    try:
        if text.startswith(b"{"):
            request = orjson.loads(text)
            rows = request.get("data", request.get("correlation"))
            options = request.get("options", {})
            return Document(options, rows is not None, 10 * len(text), rows, request.get("names"), limits)
        names, *rows = csv.reader(text.decode().splitlines())
    except ValueError as error:
        raise InputError("The input is neither JSON nor CSV.") from error
    return Document({}, True, 10 * len(text), rows, names, limits)


def table_from(
    data: Any,
    options: TableOptions,
    limits: Limits,
    names: Sequence[str] | None = None,
    group: str | None = None,
) -> Table:
    try:
        values = np.asarray(data, dtype=np.float64)
    except ValueError as error:
        raise InputError("The data must be rows of numbers.") from error
    if values.ndim != 2 or values.shape[1] < 2 or (len(values) < 4 and not options.n_samples):
        raise InputError("A fit needs at least 4 rows and 2 columns.")
    names = [str(name) for name in names or getattr(data, "columns", range(values.shape[1]))]
    groups = None
    if group is not None:
        (first, second), membership = np.unique(values[:, names.index(group)], return_inverse=True)
        groups = Groups((f"{first:g}", f"{second:g}"), membership)
    wanted = set(options.columns or names) - {group, *(options.exclude or ())}
    kept = [index for index, name in enumerate(names) if name in wanted]
    values = values if len(kept) == len(names) else values[:, kept]
    return Table(tuple(names[i] for i in kept), values, {"format": "table"}, options.n_samples, groups=groups)
