"""Parquet files."""

import pyarrow as pa
import pyarrow.parquet as pq

from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import bounds
from nodewise.tables.bounds import Bytes
from nodewise.tables.cells import Notation
from nodewise.tables.grid import Grid
from nodewise.tables.readers.arrow import grid_of_columns, is_read, reading_memory


def memory(body: Bytes, limits: Limits) -> int:
    file = pq.ParquetFile(pa.BufferReader(body))
    height, width = file.metadata.num_rows, len(file.schema_arrow)
    bounds.check_size(height, width, limits)
    # The stated size of strings that share prefixes leaves those out.
    text = sum(chunk.total_uncompressed_size + 64 * chunk.num_values * _is_delta(chunk) for chunk in _strings(file))
    return reading_memory(height, width, text, limits) + 2_000 * width * file.num_row_groups


def read(body: Bytes, options: TableOptions, limits: Limits) -> Grid:
    """Strings stay coded by a dictionary where pyarrow can do so, since many rows may share a long one."""
    file = pq.ParquetFile(pa.BufferReader(body))
    coded = {chunk.path_in_schema for chunk in _strings(file)}
    coded -= {chunk.path_in_schema for chunk in _strings(file) if _is_delta(chunk)}
    schema, height = file.schema_arrow, file.metadata.num_rows
    reader = pq.ParquetFile(
        pa.BufferReader(body), metadata=file.metadata, read_dictionary=coded, pre_buffer=False
    ).reader
    columns = (reader.read_column(at) if is_read(field.type) else None for at, field in enumerate(schema))
    return grid_of_columns(schema, columns, height, Notation.of(options), "parquet")


def _strings(file: pq.ParquetFile) -> list[pq.ColumnChunkMetaData]:
    leaves = [at for at, leaf in enumerate(file.schema) if leaf.physical_type == "BYTE_ARRAY"]
    return [file.metadata.row_group(group).column(at) for group in range(file.num_row_groups) for at in leaves]


def _is_delta(chunk: pq.ColumnChunkMetaData) -> bool:
    return any(encoding.startswith("DELTA") for encoding in chunk.encodings)
