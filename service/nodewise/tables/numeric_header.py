"""Whether a first row of numbers names the columns: years, wavelengths, taxon ids, or pandas' 0, 1, 2."""

from typing import Any

import numpy as np

from nodewise.arrays import Floats, Mask
from nodewise.errors import Fault, InputError
from nodewise.tables.cells import as_text
from nodewise.tables.ids import could_be_index, is_label_name

_UNLIKELY = 1e-4
_TOO_MANY_FOR_CHANCE = 8


def names_are_numbers(line: int, cells: list[Any], values: Floats, text: Mask) -> bool:
    """`values` and `text` hold the row in question and some rows below it. Refuses if it could be either."""
    numeric = np.isfinite(values[1:]).sum(axis=0) > text[1:].sum(axis=0)
    corner = as_text(cells[0]) if cells else ""
    labelled = bool(text[1:, 0].all()) or could_be_index(values[1:, 0])
    numeric[0] &= not (labelled and np.isnan(values[0, 0]))
    words = text[0] & numeric
    top, below = values[0, numeric & ~words], values[1:, numeric & ~words]
    if len(top) == 0 or not np.isfinite(top).all():
        return False
    if labelled and (not corner or is_label_name(corner)) and not numeric[0]:
        return True
    if len(set(top.tolist())) < len(top):
        return False
    whole = bool((top == np.round(top)).all())
    steps = np.diff(top)
    ordered = len(top) >= 3 and bool((steps > 0).all() or (steps < 0).all())
    counter = whole and top[0] in (0, 1) and len(top) >= 2 and bool((steps == 1).all())
    unlike = _far_from(top, below) or (whole and _chance_of_whole(below) < _UNLIKELY)
    many = len(top) >= _TOO_MANY_FOR_CHANCE
    if unlike and (ordered or counter or (whole and (many or words.any()))):
        return True
    evenly_spaced = ordered and whole and len(set(steps.tolist())) == 1
    if evenly_spaced and (many or top.min() >= 100):
        return True
    if counter and (words.any() or _chance_of_whole(below) < 0.05):
        return True
    if counter or (whole and unlike):
        message = (
            f"Line {line} holds numbers that could be column names or the first observation. "
            "Set header to true or false."
        )
        raise InputError(message, [Fault(message, line=line)])
    return False


def _far_from(top: Floats, below: Floats) -> bool:
    """Whether nearly every number lies beyond its column by more than the column's whole range."""
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    with np.errstate(all="ignore"):
        far = (top > 2 * high - low) | (top < 2 * low - high)
    return len(below) >= 3 and bool(far.mean() >= 0.8)


def _chance_of_whole(below: Floats) -> float:
    """How likely a row of data is to be all whole numbers, given how often each column has them."""
    whole, known = (below == np.round(below)).sum(axis=0), (~np.isnan(below)).sum(axis=0)
    return float(np.prod((whole + 1) / (known + 1)))
