"""The sentences on tests and resampling."""

from nodewise.exports import AnyResult
from nodewise.exports.methods.model import REGRESSIONS, design, fitted_types
from nodewise.exports.methods.phrases import Sentences, joined, percent
from nodewise.findings import counted

_UNITS = {"rows": "rows", "blocks": "blocks of consecutive rows", "subjects": "subjects"}


def tests(result: AnyResult) -> Sentences:
    test, settings = result["test"], result["settings"]
    yield f"The partial correlations of {counted(test['pairs_tested'], 'pair')} were tested."
    yield from design(settings)
    if test["method"] == "exact":
        yield "Each test started from the t statistic of the partial correlation given all other variables."
    else:
        yield (
            "Each pair was tested from both ends, given the neighbours that the lasso selected for that end: "
            "nodewise's own method, related to double selection (Belloni et al. 2014)."
        )
    types = fitted_types(result)
    if "categorical" in types:
        yield "A pair with a categorical end was tested on all of its levels at once, given each end's neighbours."
    if types & set(REGRESSIONS):
        yield "A pair with a discrete end also had to pass that end's likelihood-ratio test, given its neighbours."
    if test["widened"]:
        yield (
            "Since the data were skewed or heavy-tailed, each statistic was studentised by the pair's fourth moments "
            "(DiCiccio and Romano 2017), which widened the tests and intervals beyond the Gaussian ones."
        )
    yield (
        f"Edges are the pairs that passed a false discovery rate of {settings['fdr']:g} (Benjamini and Hochberg "
        f"1995). Intervals have a coverage of {percent(settings['confidence'])} each."
    )


def resampling(result: AnyResult) -> Sentences:
    settings, lost, steps = result["settings"], result["degenerate"], result["case_drops"]
    yield (
        f"An edge's frequency is the share of {settings['replicates'] - lost['subsamples']:,} subsamples of 80% of "
        f"the {_units(result)}, each fitted anew, that selected it (Meinshausen and Bühlmann 2010). Intervals hold "
        f"{percent(settings['confidence'])} of the values in {settings['replicates'] - lost['bootstraps']:,} "
        "bootstrap refits of the graph, and are not tests."
    )
    if result.get("differences"):
        yield (
            "Two edges were taken to differ where the bootstrap interval of their difference excluded 0 (Epskamp et "
            "al. 2018), and two nodes' centralities where the interval from the subsamples did, rescaled as a "
            "delete-d jackknife (Shao and Wu 1989). These tests were not corrected for their number."
        )
    if steps:
        sizes = [
            f"{'undefined' if size is None else format(size, '.2f')} for {name.replace('_', ' ')}"
            for name, size in result["stability_coefficients"].items()
        ]
        yield (
            f"In {sum(step['fits'] for step in steps):,} case-dropping fits, {percent(steps[0]['dropped'])} to "
            f"{percent(steps[-1]['dropped'])} of the {_units(result)} were left out (Epskamp et al. 2018). "
            f"The correlation stability coefficients were {joined(sizes)}."
        )
    if lagged := result.get("temporal"):
        yield f"The lagged network of {lagged['n_samples']:,} rows, estimated by the default rule, was resampled too."
        yield from resampling({**lagged, "settings": settings, "differences": None})


def permutations(result: AnyResult) -> Sentences:
    groups = [f"'{group['label']}' ({group['n_samples']:,} rows)" for group in result["groups"]]
    yield f"This was done in each group of '{result['settings']['group']}': {joined(groups)}."
    yield (
        f"The groups were compared in {counted(result['permutations'], 'permutation')} of their labels, each fitted "
        "anew, by the largest difference in an edge and by the difference in summed absolute weights, as in the "
        "network comparison test (van Borkulo et al. 2023). Each group's weights were refitted on the edges of all "
        "groups. The edges' p-values were adjusted by the permutation distribution of the largest difference "
        "(Westfall and Young 1993)."
    )
    if len(groups) > 2:
        yield "Each statistic was the largest over every two groups, which is nodewise's own extension."
    paired = ", and within those that are in several groups, which pairs the test" * result.get("paired", False)
    yield f"Labels were permuted among {_units(result)}{paired}."


def _units(result: AnyResult) -> str:
    return _UNITS[result.get("resampled_by", "rows")]
