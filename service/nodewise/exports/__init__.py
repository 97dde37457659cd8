"""A result as a file. Renderers read plain JSON data, fresh or stored, and load on first use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson

AnyResult = Mapping[str, Any]


@dataclass(frozen=True)
class Format:
    media_type: str
    suffix: str
    """Of a file name, with its dot."""
    render: Callable[[AnyResult], bytes]
    implies: Mapping[str, Any] = field(default_factory=dict)
    """Options to switch on before the analysis runs. `render` also does without them."""


def _json(result: AnyResult) -> bytes:
    return orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY)


_JSON = Format("application/json", ".json", _json)


def formats_of(analysis: str) -> Mapping[str, Format]:
    """The formats that make sense for an analysis, by name, JSON first."""
    return {"json": _JSON}
