"""Text files as UTF-8, which is what the parsers take."""

import codecs
import re

from nodewise.errors import option_error
from nodewise.findings import quoted
from nodewise.tables.sizes import BLOCK, Bytes

_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5"),
)
_WORD_BEYOND_ASCII = re.compile(rb"[^\t\r\n,;0-9\x80-\xff]{0,40}+[\x80-\xff][^\t\r\n,;0-9]*")
# Python has these too, and the first two take quadratic time.
_NOT_FOR_FILES = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")


def is_plain(body: Bytes) -> bool:
    """Whether there is nothing to decode."""
    return body.isascii() and b"\0" not in body[:4]


def as_utf8(body: Bytes, encoding: str | None) -> tuple[Bytes, str]:
    """The text without a byte-order mark, and the encoding that it had. By blocks, to spare memory."""
    import chardet

    encoding = encoding or chardet.detect(_words(body), include_encodings=_CANDIDATES, prefer_superset=True)["encoding"]
    if encoding is None:
        raise option_error("encoding", "The input is not a table in a known format. If it is text, set encoding.")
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


def _words(body: Bytes) -> Bytes:
    """A table is nearly all digits, which would drown the few names that show its language."""
    if b"\0" in body[:1024]:  # wide characters, which cannot be cut apart at any byte
        return body[:1024]
    start = next((at for at in range(0, len(body), BLOCK) if not body[at : at + BLOCK].isascii()), 0)
    lines = body[start : body.find(b"\n", start + BLOCK, start + 2 * BLOCK) + 1 or start + 2 * BLOCK]
    return b" ".join(dict.fromkeys(_WORD_BEYOND_ASCII.findall(bytes(lines))))
