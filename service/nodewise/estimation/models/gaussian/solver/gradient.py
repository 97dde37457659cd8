"""How each predictor correlates with a combination of columns: roughly for all, exactly for a few.

The combination is `own * z_response - sum_i coefficients[i] * z_members[i]`; with own = 1, a residual.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Singles
from nodewise.estimation.data.gram import Gram, Screen, fill_row
from nodewise.estimation.models.gaussian.solver.support import dot
from nodewise.runtime.compiled import step


@step
def screened(gram: Gram, response: int, own: float, members: Indices, coefficients: Floats, out: Singles) -> float:
    """Fill `out` for all predictors, and return a bound on its error. Members' own entries are not valid."""
    if len(gram.pending):
        for i in range(len(members) + 1):
            node = members[i] if i < len(members) else response
            if gram.pending[node]:
                fill_row(gram, node, out)
    if len(gram.fine):
        _combine(gram.fine, gram.step, response, own, members, coefficients, out)
    else:
        _combine(gram.coarse, gram.step, response, own, members, coefficients, out)
    mass = own
    for i in range(len(members)):
        mass += abs(coefficients[i])
    return mass * (gram.error + (len(members) + 8) * 2.0**-24)


@step
def _combine(
    screen: Screen,
    step: float,
    response: int,
    own: float,
    members: Indices,
    coefficients: Floats,
    out: Singles,
) -> None:
    a, factor = screen[response], np.float32(own * step)
    for k in range(len(out)):
        out[k] = factor * np.float32(a[k])
    whole = len(members) - len(members) % 4
    for i in range(0, whole, 4):  # four rows a pass: `out` is read and written a quarter as often
        a, b, c, d = (
            screen[members[i]],
            screen[members[i + 1]],
            screen[members[i + 2]],
            screen[members[i + 3]],
        )
        fa, fb = np.float32(coefficients[i] * step), np.float32(coefficients[i + 1] * step)
        fc, fd = np.float32(coefficients[i + 2] * step), np.float32(coefficients[i + 3] * step)
        for k in range(len(out)):
            out[k] -= fa * np.float32(a[k]) + fb * np.float32(b[k]) + fc * np.float32(c[k]) + fd * np.float32(d[k])
    for i in range(whole, len(members)):
        a, factor = screen[members[i]], np.float32(coefficients[i] * step)
        for k in range(len(out)):
            out[k] -= factor * np.float32(a[k])


@step
def exact(
    gram: Gram,
    response: int,
    own: float,
    members: Indices,
    coefficients: Floats,
    predictors: Indices,
    out: Floats,
    combination: Floats,
) -> None:
    """Fill `out` for `predictors`, in float64. `combination` is room for one of the data's columns."""
    if len(gram.exact):
        matrix = gram.exact
        for t in range(len(predictors)):
            row = matrix[predictors[t]]
            total = own * row[response]
            for i in range(len(members)):
                total -= coefficients[i] * row[members[i]]
            out[t] = total
        return
    columns = gram.columns
    n = columns.shape[1]
    for r in range(n):
        combination[r] = own * columns[response, r]
    for i in range(len(members)):
        column, factor = columns[members[i]], coefficients[i]
        for r in range(n):
            combination[r] -= factor * column[r]
    for t in range(len(predictors)):
        out[t] = dot(combination, columns[predictors[t]])


@step
def positive_places(values: Singles, out: Indices) -> int:
    """List where `values` is positive. Such places are rare, so whole runs are tested at once."""
    count = 0
    for start in range(0, len(values), 64):
        run, hits = values[start : start + 64], False
        for k in range(len(run)):
            hits |= run[k] > 0
        if hits:
            for k in range(len(run)):
                out[count] = start + k
                count += run[k] > 0
    return count
