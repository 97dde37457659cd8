"""Text files as UTF-8, which is what the parsers take."""

import codecs
import json

from nodewise.errors import option_error
from nodewise.findings import quoted
from nodewise.tables.sizes import BLOCK, Bytes

# Often a header's only characters beyond ASCII. They are of no language, and µg would pass for Chinese.
_SIGNS_OF_UNITS = "µ°±²³‰€£\N{NO-BREAK SPACE}".encode("cp1252")
# Python has these too, and the first two take quadratic time.
_NOT_FOR_FILES = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def is_plain(body: Bytes) -> bool:
    """Whether there is nothing to decode."""
    return body.isascii() and b"\0" not in body[:4]


def as_utf8(body: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text without a byte-order mark, and the encoding that it had. By blocks, to spare memory."""
    encoding = encoding or _detected(body)
    try:
        if codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError(encoding)
        "".encode(encoding)  # Refuses codecs that are not for text.
        text = bytearray()
        for piece in codecs.iterdecode((bytes(body[at : at + BLOCK]) for at in range(0, len(body), BLOCK)), encoding):
            text += (piece if text else piece.removeprefix("\ufeff")).encode()
        return text, codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        message = f"The input is not text in the encoding {quoted(encoding)}. If it is text, set encoding."
        raise option_error("encoding", message) from error


def _detected(body: Bytes) -> str:
    """What the first bytes declare, or else chardetng's verdict on the first lines that are not ASCII."""
    if (declared := json.detect_encoding(body)) != "utf-8":
        return declared
    import chardetng_py

    start = next((at for at in range(0, len(body), BLOCK) if not body[at : at + BLOCK].isascii()), 0)
    lines = body[start : body.find(b"\n", start + BLOCK) + 1 or None].splitlines(keepends=True)
    sample = b"".join(line for line in lines if not line.isascii())
    only_units = sample.translate(None, _SIGNS_OF_UNITS).isascii()
    return "cp1252" if sample and only_units else chardetng_py.detect(sample, allow_utf8=True)
