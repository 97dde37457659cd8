"""One set of options from JSON, Python's keywords, and the texts of a query string or the command line."""

import csv
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nodewise.declaration import OptionsT
from nodewise.errors import MOST_FAULTS, Fault, InputError, option_error, pointer_token
from nodewise.findings import quoted
from nodewise.schemas.base import Options

Texts = Sequence[tuple[str, str]]
"""Options as names and texts, in which a name may be repeated."""
IsName = Callable[[str], bool]

_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_LARGEST_WHOLE_NUMBER = 2**63


@dataclass(frozen=True)
class Kind:
    """What an option holds: one `scalar`, a list of them, or a list of pairs of them.

    It may take the words in `choices` instead of a scalar, as in `2` or `auto`. Where it takes only those, the scalar
    is `str`.
    """

    scalar: type
    shape: Literal["one", "list", "pairs"] = "one"
    choices: tuple[str, ...] = ()
    default: Any = None


_KINDS: dict[type[Options], Mapping[str, Kind]] = {}


def kinds_of(model: type[Options]) -> Mapping[str, Kind]:
    if model not in _KINDS:
        _KINDS[model] = {name: _kind(field.annotation, field.default) for name, field in model.model_fields.items()}
    return _KINDS[model]


def _kind(annotation: Any, default: Any) -> Kind:
    leaves = list(_leaves(annotation, 0))
    choices = tuple(word for leaf, _ in leaves if get_origin(leaf) is Literal for word in get_args(leaf))
    scalar = next((leaf for leaf, _ in leaves if isinstance(leaf, type)), str)
    shapes: tuple[Literal["one", "list", "pairs"], ...] = ("one", "list", "pairs")
    return Kind(scalar, shapes[max(depth for _, depth in leaves)], choices, default)


def _leaves(annotation: Any, depth: int) -> Iterator[tuple[Any, int]]:
    """Yield the plain types and literals in an annotation, each with the number of lists that it is in."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        for part in parts:
            yield from _leaves(part, depth)
    elif origin in (Annotated, list, tuple):
        yield from _leaves(parts[0], depth + (origin is not Annotated))
    elif annotation is not NoneType:
        yield annotation, depth


def _values_in(texts: Sequence[str], kind: Kind, is_name: IsName) -> list[Any]:
    """Return every value that an option's repeats give it; a list's repeats make up one value.

    Commas separate a list's items, except inside double quotes or a text that `is_name`. Each line is a pair.
    """
    if kind.shape == "one":
        return [_scalar(text, kind.scalar) for text in texts]
    if kind.shape == "pairs":
        return [[_pair(line, is_name) for text in texts for line in text.splitlines() if line.strip()]]
    items = [item for text in texts for item in ([text] if kind.scalar is str and is_name(text) else _items(text))]
    return [[_scalar(item, kind.scalar) for item in items]]


def _is_phrase(text: str) -> bool:
    """Tell an answer such as `Yes, often` from a list such as `never,often`, by the space after each comma."""
    return not re.search(r'^"|,(?! )', text)


def _items(text: str) -> list[str]:
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    try:
        return [item.strip() for line in lines for item in line if item.strip()]
    except csv.Error:
        return [text]


def _pair(text: str, is_name: IsName) -> list[str]:
    """Until the names are known, any text with a comma must pass for a pair."""
    halves = [[text[:at], text[at + 1 :]] for at, character in enumerate(text[:1000]) if character == ","]
    items = _items(text)
    return next((pair for pair in halves if all(map(is_name, pair))), halves[0] if halves and len(items) > 2 else items)


def _scalar(text: str, scalar: type) -> Any:
    """Text that spells no such value is kept, for validation to refuse."""
    try:
        return _TRUTHS[text.lower()] if scalar is bool else scalar(text)
    except (KeyError, ValueError):
        return text


def options_from(
    model: type[OptionsT], typed: Mapping[str, Any], texts: Texts = (), names: Container[str] = ()
) -> OptionsT:
    """`typed` values are checked strictly. A text among `names` is one name, whatever commas it holds."""
    kinds = kinds_of(model)
    _refuse_unknown([*typed, *(name for name, _ in texts)], kinds)
    given = {name: [value] for name, value in typed.items() if value not in (None, "", [])}
    for name, repeats in grouped(texts).items():
        is_whole = _is_phrase if name == "levels" and len(repeats) > 1 else names.__contains__
        given.setdefault(name, []).extend(_values_in(repeats, kinds[name], is_whole))
    values = {name: _tidied(_only(name, found, kinds[name]), kinds[name]) for name, found in given.items()}
    for name in (name for name, value in values.items() if isinstance(value, int)):
        if abs(values[name]) >= _LARGEST_WHOLE_NUMBER:  # no forecast could even multiply it
            raise option_error(name, f"{name} is far too large.")
    try:
        return model.model_validate(values, strict=True)
    except ValidationError as error:
        raise _refusal(error) from None


def grouped(texts: Texts) -> dict[str, list[str]]:
    """Return the texts of each option, without the empty ones that forms send."""
    groups: dict[str, list[str]] = {}
    for name, text in texts:
        if text:
            groups.setdefault(name, []).append(text)
    return groups


def _only(name: str, values: list[Any], kind: Kind) -> Any:
    chosen = [value for value in values if value != kind.default] or values
    if any(value != chosen[0] for value in chosen[1:]):
        raise option_error(name, f"{name} is given twice, with different values.")
    return chosen[0]


def _tidied(value: Any, kind: Kind) -> Any:
    """JSON has no tuples, which strict validation insists on, and does not tell 10.0 from 10."""
    if kind.shape == "pairs" and isinstance(value, list):
        return [tuple(pair) if isinstance(pair, list) else pair for pair in value]
    return int(value) if kind.scalar is int and isinstance(value, float) and value.is_integer() else value


def _refuse_unknown(names: Iterable[str], known: Mapping[str, Kind]) -> None:
    unknown = list(dict.fromkeys(name for name in names if name not in known))[:MOST_FAULTS]
    if unknown:
        raise _error([Fault(_unknown(name, known), _pointer([name])) for name in unknown])


def _unknown(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    if name == "format":
        return "format is not among the options: it goes in the query string."
    close = get_close_matches(name[:60].lower().replace("lambda", "penalty"), known, n=1)
    return f"There is no option {quoted(name)}." + (f" Did you mean {close[0]}?" if close else "")


def _refusal(error: ValidationError) -> InputError:
    details = error.errors(include_url=False, include_input=False)[:MOST_FAULTS]
    for detail in details:
        if isinstance(cause := detail.get("ctx", {}).get("error"), InputError):
            return cause
    return _error([Fault(_wording(detail), _pointer(detail["loc"])) for detail in details])


def _wording(detail: ErrorDetails) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else part for part in detail["loc"])
    if detail["type"] == "missing":
        return f"{place} is required."
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}{message.removeprefix('Input')}." if message.startswith("Input ") else f"{place}: {message}."


def _pointer(parts: Iterable[str | int]) -> str:
    return "/".join(["/options", *(pointer_token(str(part)) for part in parts)])


def _error(faults: list[Fault]) -> InputError:
    return InputError(" ".join(fault.detail for fault in faults[:3]), faults)
