"""The sentences on the data and its preparation."""

from collections import Counter
from itertools import chain

from nodewise.exports import AnyResult
from nodewise.exports.methods.phrases import Sentences, joined, named
from nodewise.exports.records import types_of
from nodewise.findings import counted

_MISSING = {
    "pairwise": "Where cells were missing, each correlation used the rows that its two variables share.",
    "em": "Where cells were missing, the covariance was estimated by Gaussian maximum likelihood (EM).",
}
_TRANSFORMS = {
    "log": "Values were replaced by their natural logarithms.",
    "rank": "Each variable was replaced by its normal scores (the nonparanormal transform; Liu et al. 2009).",
}


def data(result: AnyResult) -> Sentences:
    settings, n, reading = result["settings"], result["n_samples"], result["input"]
    aside, weights = (
        _isolated(result),
        [each["name"] for each in reading.get("variables", ()) if each["role"] == "weight"],
    )
    size = f"{counted(n, 'observation')} of {counted(len(result['names']) - len(aside), 'variable')}"
    if settings.get("n_samples"):
        yield f"The data were a correlation or covariance matrix from {size}."
    elif reading.get("rows", n) > n:
        why = "lacked values or earlier rows" if "contemporaneous" in result else "were dropped for missing cells"
        why += " or had no weight" * bool(weights)
        yield f"The data were {size}, from a table of {reading['rows']:,} rows; the others {why}."
    else:
        yield f"The data were {size}."
    kinds = types_of(result)
    types = Counter(kinds.values()) - Counter(kinds[name] for name in aside)
    if set(types) - {"continuous"}:
        yield f"The variables were taken as {joined([f'{kind} ({count:,})' for kind, count in types.items()])}."
    if settings.get("columns"):
        yield "The variables were chosen by name from the table's columns."
    if excluded := settings.get("exclude"):
        yield f"Left out by choice: {named(excluded)}."
    if ignored := [name for name in reading.get("ignored_columns", ()) if name not in weights]:
        yield f"Set aside as ids, times, labels or empty columns: {named(ignored)}."
    if aside:
        yield f"Shown without edges and not counted, since they could not be estimated: {named(aside)}."


def _isolated(result: AnyResult) -> list[str]:
    """The nodes that took no part in the regressions."""
    codes, steps = ("constant_column", "collinear_columns"), ("derived_columns", "rare_columns")
    found = [finding["nodes"] for finding in result["diagnostics"]["findings"] if finding["code"] in codes]
    taken = [step["nodes"] for step in result.get("preparation", ()) if step["step"] in steps]
    linked = {edge[end] for edge in result.get("edges", ()) for end in ("source", "target")}
    return [name for name in dict.fromkeys(chain(*found, *taken)) if name not in linked]


def preparation(result: AnyResult) -> Sentences:
    """The results of release 0.1.0 list no steps, and have only their settings to go by."""
    if "preparation" in result:
        yield from (step["method"] for step in result["preparation"])
    else:
        yield _MISSING.get(result["settings"]["missing"], "")
        yield _TRANSFORMS.get(result["settings"]["transform"], "")
