"""The methods paragraph of a report, worded to be quoted in a paper."""

from nodewise.exports import AnyResult
from nodewise.findings import counted, listed

_MISSING = {
    "pairwise": "Where cells were missing, each correlation used the rows that its two variables share.",
    "em": "Where cells were missing, the covariance was estimated by Gaussian maximum likelihood (EM).",
}
_TRANSFORMS = {
    "log": "Values were replaced by their natural logarithms.",
    "rank": "Each variable was replaced by its normal scores (the nonparanormal transform).",
}
_TUNING = {
    "auto": "Penalties were chosen by the default rule (auto).",
    "fixed": "Penalties were fixed in advance, not tuned.",
    "ebic": "Penalties were chosen by the extended BIC (ebic, gamma = {gamma:g}).",
    "cv": "Penalties were chosen by {folds}-fold cross-validation (cv).",
    "stars": "The penalty was chosen by StARS (stars, {subsamples} subsamples, instability {instability:g}).",
    "ric": "The penalty was chosen by the rotation information criterion (ric, {rotations} rotations).",
    "scaled": "Penalties were chosen by the scaled lasso (scaled).",
    "theory": "The penalty was Meinshausen and Bühlmann's bound (theory, alpha = {alpha:g}).",
}
_RULES = {
    "or": "Two variables were joined if either of their regressions selected the other (the OR rule).",
    "and": "Two variables were joined if both of their regressions selected each other (the AND rule).",
}
_CAUTION = (
    "Edges are conditional associations, not causes: each is what remains between two variables given all the "
    "others, and has no direction. A missing edge is not proof of independence."
)


def fit(result: AnyResult) -> str:
    return _paragraph(result, _estimate(result))


def inference(result: AnyResult) -> str:
    tests = (
        f"The partial correlations of {counted(result['test']['pairs_tested'], 'pair')} were tested. "
        f"{result['test']['summary']} Edges are the pairs that pass a false discovery rate of "
        f"{result['settings']['fdr']:g} (Benjamini-Hochberg). Intervals have a coverage of "
        f"{_percent(result['settings']['confidence'])} each."
    )
    return _paragraph(result, [tests])


def stability(result: AnyResult) -> str:
    settings = result["settings"]
    resampling = (
        f"An edge's frequency is the share of {settings['replicates']:,} subsamples of 80% of the rows, each fitted "
        f"anew, that selected it. Its interval holds {_percent(settings['confidence'])} of its weights in as many "
        "bootstrap refits of the graph, and is not a test."
    )
    return _paragraph(result, [*_estimate(result), resampling])


def _paragraph(result: AnyResult, analysis: list[str]) -> str:
    settings = result["settings"]
    software = f"The analysis used nodewise {settings['version']} with seed {settings['seed']}."
    return " ".join(filter(None, [*_data(result), *analysis, software, _CAUTION]))


def _data(result: AnyResult) -> list[str]:
    settings, n = result["settings"], result["n_samples"]
    size = f"{counted(n, 'observation')} of {counted(len(result['names']), 'variable')}"
    rows = result["input"].get("rows", n)
    if settings.get("n_samples"):
        origin = f"The data were a correlation or covariance matrix from {size}."
    elif rows > n:
        origin = f"The data were {size}, after dropping {rows - n:,} of {rows:,} rows for their missing cells."
    else:
        origin = f"The data were {size}."
    left_out = [*(settings.get("exclude") or ()), *result["input"].get("ignored_columns", ())]
    return [
        origin,
        f"Left out of the input: {listed(left_out)}." if left_out else "",
        _MISSING.get(settings["missing"], ""),
        _TRANSFORMS.get(settings["transform"], ""),
    ]


def _estimate(result: AnyResult) -> list[str]:
    settings, tuning = result["settings"], result["tuning"]
    scale = "standardised" if settings["standardize"] else "centred but not scaled"
    refitted = all(node.get("refitted", True) for node in result["nodes"])
    return [
        "A Gaussian graphical model was estimated by regressing each variable on all the others with the lasso "
        f"(Meinshausen and Bühlmann 2006), with the variables {scale}.",
        _TUNING[tuning["rule"]].format_map(settings),
        "" if tuning["rule"] == "fixed" else tuning["summary"],
        "" if tuning["penalty"] is None else f"All regressions shared a penalty of {tuning['penalty']:.4g}.",
        _RULES[settings["rule"]],
        "Weights are partial correlations from least-squares refits of each variable on its neighbours.",
        "" if refitted else "Where a variable had too many neighbours to refit, its lasso fit stood in.",
    ]


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
