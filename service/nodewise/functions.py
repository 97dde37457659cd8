"""Each analysis as a Python function, such as `nodewise.fit`, which returns what the service would answer."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from nodewise.analyses.declaration import Context, OptionsT
from nodewise.analyses.options import options_from
from nodewise.analyses.registry import analysis_named
from nodewise.analyses.request import NO_TABLE
from nodewise.estimation.pool import pool_of
from nodewise.tables import table_from

_DATA = """`data` is an array, a list of rows, or a pandas or polars frame, and `names` names an array's columns.
`n_jobs` is the number of threads. """


@cache
def analysis_function(name: str) -> Callable[..., Mapping[str, Any]]:
    analysis = analysis_named(name)

    def with_data(
        data: Any, *, names: Sequence[str] | None = None, n_jobs: int | None = None, **options: Any
    ) -> Mapping[str, Any]:
        context, checked = Context(pool_of(n_jobs)), keyword_options(analysis.options, options)
        table = table_from(data, checked, context.limits, names, getattr(checked, "group", None))
        return analysis.run(table, checked, context)

    def without_data(**options: Any) -> Mapping[str, Any]:
        return analysis.run(NO_TABLE, keyword_options(analysis.options, options), Context())

    function: Callable[..., Mapping[str, Any]] = with_data if analysis.takes_data else without_data
    function.__module__, function.__name__, function.__qualname__ = "nodewise", name, name
    keywords = "".join(f"\n{option}: {field.description}" for option, field in analysis.options.model_fields.items())
    function.__doc__ = (
        f"{analysis.summary}.\n\n{analysis.description}\n\n{_DATA * analysis.takes_data}"
        f"Bad input raises `nodewise.InputError`, a `ValueError`. The options are:\n{keywords}"
    )
    return function


def keyword_options(model: type[OptionsT], keywords: Mapping[str, Any]) -> OptionsT:
    """As options from JSON, but numpy's scalars and any sequence serve too."""
    return options_from(model, {name: _plain(value) for name, value in keywords.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
