"""Users' names as they are shown: safe in a terminal, and in short forms that still tell them apart.

The method of shortening is our own. Survey questions and lineages differ in one place and share the rest, so what
several names share goes first.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

CUT = "\N{HORIZONTAL ELLIPSIS}"

_LEAST_KEPT = 4


def shortened(names: Sequence[str], longest: int) -> list[str]:
    """One label for each name, on one line and of at most `longest` characters. No two are the same."""
    labels = _shortened([" ".join(name.split()) for name in names], longest)
    counts = Counter(labels)
    for place, label in enumerate(labels):
        if counts[label] > 1:
            number = f" #{place + 1}"
            labels[place] = cut(label, longest - len(number)) + number
    return labels


def cut(text: str, longest: int) -> str:
    """The text without its middle, if it is too long. It is cut between words where that costs little."""
    if len(text) <= longest:
        return text
    head = text[: longest - longest * 2 // 5 - 1]
    if (space := head.rfind(" ")) > len(head) // 2:
        head = head[:space]
    tail = text[len(head) + 1 - longest :]
    if 0 <= (space := tail.find(" ")) < len(tail) // 2:
        tail = tail[space + 1 :]
    return head + CUT + tail


def _shortened(texts: list[str], longest: int) -> list[str]:
    alike = defaultdict(list)
    for place, text in enumerate(texts):
        if len(text) > longest:
            alike[text[: longest // 2]].append(place)
    labels = [cut(text, longest) for text in texts]
    for places in alike.values():
        group = [texts[place] for place in places]
        if len(group) > 1 and len((rests := _unshared(group, longest))[0]) < len(group[0]):
            for place, label in zip(places, _shortened(rests, longest), strict=True):
                labels[place] = label
    return labels


def _unshared(texts: list[str], longest: int) -> list[str]:
    """The texts with a mark in place of the start and the end that all of them have. Words stay whole."""
    for _ in ("start", "end"):
        pairs = zip(min(texts), max(texts), strict=False)
        shared = [first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        del shared[max(min(map(len, texts)) - _LEAST_KEPT, 0) :]
        begun = len(list(takewhile(str.isalnum, reversed(shared))))
        dropped = len(shared) - (begun if begun < longest // 2 else 0)
        texts = [(CUT + text[dropped:] if dropped > 1 else text)[::-1] for text in texts]
    return texts


def printable(text: str) -> str:
    """Escape codes, line breaks and other control characters are spelt out, so that none takes effect."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
