"""The way in: a request's body or a file is opened, and Python's own data is taken as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nodewise.errors import InputError, LimitError, option_error
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables.readers import formats
from nodewise.tables.readers.in_memory import grid_from
from nodewise.tables.readers.source import Source
from nodewise.tables.selection import select
from nodewise.tables.sizes import MIB, Bytes
from nodewise.tables.table import Table

_FORMAT_OPTIONS = ("header", "skip_rows", "skip_footer", "separator", "decimal", "encoding", "sheet")


@dataclass(frozen=True)
class Document:
    """An input whose format, options and cost are known, and whose cells are not yet read."""

    options: dict[str, Any]
    """The `options` of a JSON request, unchecked. Empty for a file."""
    has_data: bool
    memory: int
    """An upper forecast of the bytes that `table` takes at its peak, beyond the body itself."""
    _source: Source
    _limits: Limits

    def table(self, options: TableOptions, group: str | None = None) -> Table:
        """`group` names a column with two values, which becomes `Table.groups` and no node."""
        if self._source.read is None:
            raise InputError("There is no data: send a file, or JSON with the key data or correlation.")
        _check_options(options, self._source.understands, self._source.description)
        return select(self._source.read(options), options, self._limits, group)


def open_document(body: bytes | bytearray | memoryview, limits: Limits) -> Document:
    """Tell the format from the content. The document keeps `body`, which must not change meanwhile."""
    content = _searchable(body)
    if len(content) > limits.max_body_bytes:
        raise LimitError(f"The input has {len(content):,} bytes, and the limit is {limits.max_body_bytes:,}.")
    source = formats.open_source(content, limits)
    return Document(source.options, source.read is not None, source.memory, source, limits)


def opening_memory(body_size: int, first_bytes: bytes) -> int:
    """The most that `open_document` takes beyond the body itself, given its first 8 bytes or more."""
    return formats.opening_copies(first_bytes) * body_size + min(64 * body_size, 64 * MIB) + 4 * MIB


def table_from(
    data: Any,
    options: TableOptions,
    limits: Limits,
    names: Sequence[str] | None = None,
    group: str | None = None,
) -> Table:
    """From an array, a list of rows, a dict of columns, or a pandas, polars or Arrow table."""
    _check_options(options, ("decimal",), "data given in Python")
    return select(grid_from(data, names, options, limits), options, limits, group)


def _check_options(options: TableOptions, understood: Sequence[str], description: str) -> None:
    for name in _FORMAT_OPTIONS:
        if getattr(options, name) is not None and name not in understood:
            raise option_error(name, f"{name} has no effect on {description}.")


def _searchable(body: bytes | bytearray | memoryview) -> Bytes:
    if not isinstance(body, memoryview):
        return body
    whole = body.obj
    return whole if isinstance(whole, bytes | bytearray) and len(whole) == body.nbytes else body.tobytes()
