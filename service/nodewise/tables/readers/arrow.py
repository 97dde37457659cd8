"""Arrow's file (Feather) and stream formats."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import sizes
from nodewise.tables.cells import Notation
from nodewise.tables.grid import Grid
from nodewise.tables.readers.arrow_columns import ERRORS, check_chunks, grid_of_batches, text_bytes
from nodewise.tables.readers.source import Source, damage_refused
from nodewise.tables.sizes import Bytes

_DESCRIPTION = "an Arrow file"
_ERRORS = (*ERRORS, struct.error, EOFError)


def open_source(body: Bytes, limits: Limits) -> Source:
    with damage_refused(_DESCRIPTION, *_ERRORS):
        schema, messages = _messages(body)
        height = expanded = 0
        for count, message in enumerate(messages, 1):
            rows, size = _extent(message)
            height, expanded = height + rows, expanded + size
            check_chunks(count * len(schema))
    sizes.check_size(height, len(schema), limits)
    sizes.check_expanded(expanded - 8 * height * len(schema), limits)

    def batches() -> Iterator[pa.RecordBatch]:
        text = 0
        for batch in _batches(body):
            batch.validate(full=True)
            # Many views, or many batches with one dictionary, can show the same bytes again and again.
            text += sum(map(text_bytes, batch.columns))
            if text > 4 * expanded + sizes.MIB * 16:
                raise ValueError("its strings overlap")
            yield batch

    def read(options: TableOptions) -> Grid:
        with damage_refused(_DESCRIPTION, *_ERRORS):
            return grid_of_batches(schema, batches(), height, Notation.of(options), {"format": "arrow"})

    memory = sizes.grid_memory(height * len(schema), height, expanded) + 3 * expanded + 16 * sizes.MIB
    return Source(_DESCRIPTION, memory, read)


def _messages(body: Bytes) -> tuple[pa.Schema, Iterator[pa.Message]]:
    """The schema and the batches, still compressed. A file is a stream between a mark and an index."""
    if not body.startswith(b"ARROW1"):
        return pa.ipc.open_stream(pa.py_buffer(body)).schema, iter(pa.ipc.MessageReader.open_stream(pa.py_buffer(body)))
    buffer = pa.py_buffer(body)
    index = len(body) - 10 - struct.unpack_from("<i", body, len(body) - 10)[0]
    footer = _Record.root(memoryview(body)[index:])
    # Dictionaries, then record batches: each an offset, and the lengths of its description and its body.
    blocks = [block for field in (2, 3) for block in footer.structs(field, "<qi4xq")]
    messages = (pa.ipc.read_message(buffer.slice(start, head + size)) for start, head, size in blocks)
    return pa.ipc.open_file(buffer).schema, messages


def _batches(body: Bytes) -> Iterator[pa.RecordBatch]:
    if body.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(pa.py_buffer(body))
        return map(reader.get_batch, range(reader.num_record_batches))
    return iter(pa.ipc.open_stream(pa.py_buffer(body)))


def _extent(message: pa.Message) -> tuple[int, int]:
    """A message's rows, and its bytes once expanded. pyarrow tells neither without expanding it."""
    if message.type == "schema":
        return 0, 0
    batch = _Record.root(memoryview(message.metadata).cast("B")).child(2)
    is_dictionary = message.type == "dictionary"
    batch = batch.child(1) if is_dictionary else batch
    rows = struct.unpack_from("<Q", batch.data, batch.field(0))[0] if batch.field(0) else 0
    # Each compressed buffer starts with its expanded length, or with -1 if it was left as it is.
    buffers = batch.structs(2, "<qq") if batch.field(3) else []
    expanded = sum(max(struct.unpack_from("<q", message.body, at)[0], 0) for at, size in buffers if size)
    # A dictionary's entries are read like cells, even where they take no bytes.
    return (0, expanded + message.body.size + 12 * rows) if is_dictionary else (rows, expanded + message.body.size)


@dataclass(frozen=True)
class _Record:
    """A FlatBuffers table, whose fields are numbered as in Arrow's Message.fbs and File.fbs."""

    data: memoryview
    start: int

    @classmethod
    def root(cls, data: memoryview) -> "_Record":
        return cls(data, struct.unpack_from("<I", data)[0])

    def field(self, number: int) -> int:
        """Where a field is, or 0 if it is absent."""
        index = self.start - struct.unpack_from("<i", self.data, self.start)[0]
        if 4 + 2 * number >= struct.unpack_from("<H", self.data, index)[0]:
            return 0
        offset = struct.unpack_from("<H", self.data, index + 4 + 2 * number)[0]
        return offset and self.start + offset

    def child(self, number: int) -> "_Record":
        at = self.field(number)
        return _Record(self.data, at + struct.unpack_from("<I", self.data, at)[0])

    def structs(self, number: int, layout: str) -> list[tuple[int, ...]]:
        if not self.field(number):
            return []
        at = self.child(number).start
        count = struct.unpack_from("<I", self.data, at)[0]
        check_chunks(count // 4)
        return list(struct.iter_unpack(layout, self.data[at + 4 : at + 4 + count * struct.calcsize(layout)]))
