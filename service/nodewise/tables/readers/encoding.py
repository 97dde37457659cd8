"""Text files as UTF-8, which is what the parsers take."""

import codecs

from nodewise.errors import InputError, option_error
from nodewise.findings import quoted
from nodewise.tables.sizes import Bytes

_USUAL = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1250", "cp1251", "cp1253"]
_USUAL += ["cp932", "gb18030", "cp949", "big5"]


def is_plain(body: Bytes) -> bool:
    """Whether there is nothing to decode."""
    return body.isascii() and b"\0" not in body[:4]


def as_utf8(body: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text without a byte-order mark, and the encoding that it had."""
    if encoding is None and is_plain(body):
        return body, "utf-8"
    encoding = encoding or _detected(body)
    try:
        return body.decode(encoding).removeprefix("\ufeff").encode(), codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise option_error("encoding", f"The file cannot be read with the encoding {quoted(encoding)}.") from error


def _detected(body: Bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(body, cp_isolation=_USUAL, threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise InputError("The input is not a table in a known format. If it is text, set encoding.")
    return match.encoding
