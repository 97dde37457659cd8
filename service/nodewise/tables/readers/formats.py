"""The formats, told apart by their first bytes. A reader is imported when its format first turns up."""

import json
import re
from importlib import import_module

from nodewise.errors import InputError
from nodewise.limits import Limits
from nodewise.tables.readers import json_request, text
from nodewise.tables.readers.source import Source
from nodewise.tables.sizes import Bytes

_READERS = {
    b"\x1f\x8b": "gzipped",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\x93NUMPY": "npy",
}
_NOT_READ = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which could run code",
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0"): "an R data file",
    (b"$FL2", b"$FL3"): "an SPSS file",
    (b"<stata_dta>",): "a Stata file",
    (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT", b"\x89HDF"): "a MATLAB or HDF5 file",
    (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff"): "a PDF or a picture",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "compressed with something other than gzip",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "HTML or XML",
}
# A header such as "[Na],[K]" is no JSON.
_JSON = re.compile(
    r'\s*(?:```json|(?://.*\s+|```\s+)+[\[{]|\{\s*(?:["\'}]|\w+\s*:|/[/*]|$)|\[\s*(?:[\[\]{"]|-?[\d.]+\s*,|$))'
)


def open_source(body: Bytes, limits: Limits) -> Source:
    reader = reader_of(body)
    if reader == "json":
        return json_request.open_source(body, limits)
    if reader == "text":
        return text.open_source(body, limits)
    source: Source = import_module(f"{__package__}.{reader}").open_source(body, limits)
    return source


def reader_of(body: Bytes) -> str:
    start = bytes(body[:1024])
    for magic, reader in _READERS.items():
        if start.startswith(magic):
            return reader
    for magics, description in _NOT_READ.items():
        if start.startswith(magics):
            raise InputError(f"The input is {description}. Send CSV, JSON, xlsx, Parquet, Arrow or .npy.")
    characters = start.decode(json.detect_encoding(start), errors="replace")
    return "json" if _JSON.match(characters) or (len(body) < 1024 and not characters.strip()) else "text"


def opening_copies(first_bytes: bytes) -> int:
    """How many times its own size opening a body may take: one for a view of part of a buffer, and more
    where an index is parsed or JSON is not UTF-8."""
    if first_bytes.startswith((b"PK", b"PAR1")) or not json.detect_encoding(first_bytes).startswith("utf-8"):
        return 5
    return 1
