"""Parquet files."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nodewise.errors import LimitError
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import sizes
from nodewise.tables.cells import Notation
from nodewise.tables.grid import Grid
from nodewise.tables.readers.arrow_columns import ERRORS, check_chunks, fill_column
from nodewise.tables.readers.parquet_pages import chunk_sizes
from nodewise.tables.readers.source import Source, damage_refused
from nodewise.tables.sizes import MIB, Bytes

_DESCRIPTION = "a Parquet file"
_LONGEST_FOOTER = 16 * MIB
_CELLS_AT_A_TIME = 1 << 21
_COLUMNS_AT_A_TIME = 200
_BYTES_A_CHUNK = 2_000


def open_source(body: Bytes, limits: Limits) -> Source:
    if body.endswith(b"PAR1") and _LONGEST_FOOTER < int.from_bytes(body[-8:-4], "little") < len(body):
        raise LimitError(f"The Parquet file's index is over {_LONGEST_FOOTER // MIB} MiB: write fewer row groups.")
    with damage_refused(_DESCRIPTION, *ERRORS):
        file = pq.ParquetFile(pa.BufferReader(body), thrift_container_size_limit=max(limits.max_columns, 50_000) + 1)
        metadata, names = file.metadata, file.schema_arrow.names
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        height = sum(max(group.num_rows, 0) for group in groups)
        sizes.check_size(height, len(names), limits)
        chunks = len(groups) * metadata.num_columns
        check_chunks(chunks)
        expanded = sum(max(group.total_byte_size, 0) for group in groups)
    sizes.check_expanded(expanded - 9 * height * len(names), limits)

    def read(options: TableOptions) -> Grid:
        grid = Grid(np.full((height, len(names)), np.nan, order="F"), names, {"format": "parquet"})
        notation = Notation.of(options)
        with damage_refused(_DESCRIPTION, *ERRORS):
            leaves = _readable_leaves(body, file, 2 * expanded + len(body) + MIB)
            for column in set(range(len(names))) - set(leaves):
                grid.writable_codes()[:, column] = grid.texts.add(["..."])
            for start, column, cells in _chunks(body, file, leaves):
                fill_column(grid, start, column, cells, notation)
        return grid

    memory = sizes.grid_memory(height * len(names), height, len(body) + 8 * height) + 4 * expanded + 16 * MIB
    return Source(_DESCRIPTION, memory + _BYTES_A_CHUNK * chunks, read)


def _readable_leaves(body: Bytes, file: pq.ParquetFile, allowance: int) -> dict[int, int]:
    """For each flat column, its place among the stored ones. Checks their pages against the file's claims.

    Lists, blobs and prefix-coded strings can expand without bound, and are never numbers: they stay unread.
    """
    schema = file.schema_arrow
    places: dict[str, list[int]] = {}
    for leaf, path in enumerate(file.reader.column_paths):
        if len(path) == 1:
            places.setdefault(path[0], []).append(leaf)
    flat = [at for at, field in enumerate(schema) if not pa.types.is_nested(field.type) and places.get(field.name)]
    leaves = {column: places[schema.field(column).name].pop(0) for column in flat}
    leaves = {column: leaf for column, leaf in leaves.items() if (file.schema.column(leaf).length or 0) <= 32}
    unbounded = set()
    for leaf, size in chunk_sizes(body):
        if size is None:
            unbounded.add(leaf)
        elif (allowance := allowance - size) < 0:
            raise ValueError("its pages are larger than it says")
    return {column: leaf for column, leaf in leaves.items() if leaf not in unbounded}


def _chunks(body: Bytes, file: pq.ParquetFile, leaves: dict[int, int]) -> Iterator[tuple[int, int, pa.Array]]:
    """Each piece of a column, after its first row and its position. Strings stay dictionary-coded."""
    strings = [leaf for leaf in leaves.values() if file.schema.column(leaf).physical_type == "BYTE_ARRAY"]
    reader = pq.ParquetFile(pa.BufferReader(body), metadata=file.metadata, read_dictionary=strings).reader
    columns, top = list(leaves), 0
    for group in range(file.metadata.num_row_groups):
        height = max(file.metadata.row_group(group).num_rows, 0)
        step = min(_CELLS_AT_A_TIME // max(height, 1) + 1, _COLUMNS_AT_A_TIME)
        for at in range(0, len(columns) if height else 0, step):
            some = columns[at : at + step]
            start = top
            for batch in reader.iter_batches(height, [group], column_indices=[leaves[column] for column in some]):
                batch.validate(full=True)
                if start + batch.num_rows > top + height:
                    raise ValueError("more rows than declared")
                yield from ((start, column, cells) for column, cells in zip(some, batch.columns, strict=True))
                start += batch.num_rows
            if start < top + height:
                raise ValueError("fewer rows than declared")
        top += height
