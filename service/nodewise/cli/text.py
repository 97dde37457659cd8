"""Users' text in a terminal."""


def printable(text: str) -> str:
    """Escape codes, line breaks and other control characters are spelt out, so that none takes effect."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
