"""Scores that follow from their items only roughly: with an item absent, or through a table of norms.

Other columns explain a hub as well as they do a score. But given a hub its partners are independent, while given a
score its items must cancel one another, since the score is their collider (Pearl 2009, section 1.2.3).
"""

from collections.abc import Iterator

import numpy as np

from nodewise.arrays import Floats, Indices

MOST_WEIGHT_RATIO = 2.0
"""The items of a score have like weights. In standard units, each is within this factor of the median."""
MOST_TERM = 2 / 3
"""The largest standardised weight of an item in a total. Three independent items have 0.58."""
ALIKE = 0.9
"""The correlation over which two columns are versions of one measure, and not two items."""
OPPOSED = -0.15
"""The correlation under which two terms cancel, as they do in a difference."""

_LEAST_ITEMS = 3
_LEAST_VALUES = 5
"""Fewer may be a diagnosis or a species, which the other columns predict but do not define."""
_MOST_RATINGS = 11
"""The values of a rating from 0 to 10."""
_MOST_AUTOCORRELATION, _EXACT = 0.5, 1e-3
"""Series that drift explain one another by chance, and leave autocorrelated residuals (Granger and Newbold 1974).
That does not count against a fit that leaves next to none of the variance."""
_MOST_SUSPECTS = 30
_LEAST_SUSPECT_R_SQUARED = 0.75
"""A percentile of a skewed total is far from linear in the items."""
_CLEAR, _POSSIBLE = (4, 0.9, 0.35), (3, 0.85, 0.4)
"""The fewest items, the least R^2 and the greatest variance ratio of a column that is set aside, and of one that
stays with a warning."""


def fits_score(correlation: Floats, clearly: bool) -> bool:
    """Whether the first column is a score of the others, which must pull one way as the items of a scale do.

    The variance ratio is, given the column, the variance of the others' weighted sum over what it would be if they were
    independent. That is 1 for a hub, and 1 / (k + 1) for a total of k items and an absent one.
    """
    links, among = correlation[0, 1:], correlation[1:, 1:]
    slopes = np.linalg.lstsq(among, links)[0]
    pairs = (among * np.outer(np.sign(slopes), np.sign(slopes)))[np.triu_indices(len(links), 1)]
    if np.abs(slopes).max() > MOST_TERM or (slopes * links).min() <= 0 or pairs.max() > ALIKE:
        return False
    r_squared, (items, least, most) = float(slopes @ links), _CLEAR if clearly else _POSSIBLE
    ratio = r_squared * (1 - r_squared) / max(float(slopes**2 @ (1 - links**2)), 1e-12)
    return bool(len(links) >= items and r_squared >= least and ratio <= most and np.quantile(pairs, 0.25) > OPPOSED)


def suspected_scores(precision: Floats, n: float) -> Iterator[tuple[int, Indices]]:
    """Yield the columns that others explain well and with like weights, best first, each with those others."""
    inflation = precision.diagonal()
    for at in np.argsort(-inflation)[:_MOST_SUSPECTS].tolist():
        if inflation[at] * (1 - _LEAST_SUSPECT_R_SQUARED) < 1:
            return
        sizes = np.abs(clear_slopes(precision, at, n, 3))
        if np.count_nonzero(sizes) >= _LEAST_ITEMS:
            # An absent item lends small weights to columns that are no items.
            typical = np.median(sizes[sizes > sizes.max() / MOST_WEIGHT_RATIO**2])
            sources = np.flatnonzero(sizes > typical / MOST_WEIGHT_RATIO)
            if len(sources) >= _LEAST_ITEMS and sizes.max() < MOST_WEIGHT_RATIO * typical:
                yield at, sources


def clear_slopes(precision: Floats, at: int, n: float, standard_errors: float) -> Floats:
    """Return a column's coefficients on the others, with 0 for those within so many standard errors of it."""
    slopes = precision[at] / precision[at, at]
    variances = np.maximum(precision.diagonal() - slopes * precision[at], 0) / precision[at, at]
    clear = np.abs(slopes) > np.maximum(standard_errors * np.sqrt(variances / max(n - len(precision), 1)), 1e-3)
    clear[at] = False
    return -slopes * clear


def standard_columns(cells: Floats) -> Floats | None:
    """None if a column is constant. Cells of any size are safe from overflow."""
    scaled = cells / np.abs(cells).max(axis=0, initial=np.finfo(np.float64).tiny)
    sd = scaled.std(axis=0)
    return (scaled - scaled.mean(axis=0)) / sd if sd.all() else None


def _share_a_scale(items: Floats) -> bool:
    """Items that are added up are all ratings, or have like spreads. Measurements of unlike things have neither."""
    sd = (items / np.abs(items).max()).std(axis=0)
    alike = sd.max() / MOST_WEIGHT_RATIO <= np.median(sd) <= sd.min() * MOST_WEIGHT_RATIO
    return bool(alike) or all(len(np.unique(item)) <= _MOST_RATINGS for item in items.T)


def is_score(cells: Floats) -> bool:
    """Whether the first column is clearly a score of the others, as it is or on the scale of their weighted sum."""
    if (standard := standard_columns(cells)) is None or not _share_a_scale(cells[:, 1:]):
        return False
    fitted = standard[:, 1:] @ np.linalg.lstsq(standard[:, 1:], standard[:, 0])[0]
    _, level, counts = np.unique(cells[:, 0], return_inverse=True, return_counts=True)
    matched = np.add.reduceat(np.sort(fitted), counts.cumsum() - counts) / counts
    for scale in (standard[:, 0], matched[level]) if len(counts) >= _LEAST_VALUES else ():
        residuals = scale - standard[:, 1:] @ np.linalg.lstsq(standard[:, 1:], scale)[0]
        spurious = residuals[1:] @ residuals[:-1] > _MOST_AUTOCORRELATION * residuals @ residuals + _EXACT * len(scale)
        if not spurious and fits_score(np.corrcoef(scale, standard[:, 1:].T), clearly=True):
            return True
    return False
