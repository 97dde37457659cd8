"""Labels for pictures, which stay text so that the reader's own fonts draw any script."""

import unicodedata

FONT_SIZE = 12
_LONGEST = 26


def label_of(name: str) -> str:
    """On one line, and cut in the middle, since long names tend to differ at their ends."""
    text = " ".join(name.split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 11]}\N{HORIZONTAL ELLIPSIS}{text[-10:]}"


def width_of(text: str) -> float:
    """Roughly, in pixels of Helvetica."""
    return FONT_SIZE * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MW@%\N{HORIZONTAL ELLIPSIS}":
        return 1.0
    if character in " .,:;'|!()[]/-Ifijlrt":
        return 0.32
    return 0.75 if character.isupper() or character in "mw" else 0.58
