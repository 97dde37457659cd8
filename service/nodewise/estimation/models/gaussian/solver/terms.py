"""A design in the form that the kernels take, and the room in which they work on one node."""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask, Singles
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.models.gaussian.solver.support import Support, append
from nodewise.runtime.compiled import ZERO, kernel, step


class Terms(NamedTuple):
    weights: Floats
    """The factor on each predictor's penalty. A column that is no predictor has infinity."""
    regressed: Mask
    indptr: Indices
    """With `exceptions` and `known`: each node's predictors that are always or never fitted."""
    exceptions: Indices
    known: Mask


class Scratch(NamedTuple):
    """Vectors with one place for each predictor, and `column` with one for each row."""

    weights: Floats
    open_weights: Singles
    """The weights, with infinity for all that cannot enter: the response, its exceptions and the members."""
    rough: Singles
    excess: Singles
    suspects: Indices
    precise: Floats
    goal: Floats
    column: Floats


@kernel
def empty_scratch(gram: Gram, terms: Terms) -> Scratch:
    p = len(terms.weights)
    open_weights = np.empty(p, np.float32)
    for k in range(p):
        open_weights[k] = terms.weights[k]
    return Scratch(
        terms.weights,
        open_weights,
        np.empty(p, np.float32),
        np.empty(p, np.float32),
        np.empty(p + 1, np.int64),
        np.empty(p),
        np.empty(p),
        np.empty(gram.columns.shape[1]),
    )


@step
def begin(gram: Gram, terms: Terms, support: Support, scratch: Scratch, node: int) -> int:
    """Start a node's regression from its known predictors, and return their number. Their sign of 0 frees them."""
    scratch.open_weights[node], size = np.inf, ZERO
    for place in range(terms.indptr[node], terms.indptr[node + 1]):
        scratch.open_weights[terms.exceptions[place]] = np.inf
        if terms.known[place] and size < len(support.members) - 1:
            size += append(gram, support, size, terms.exceptions[place], node, 0.0) >= DEPENDENT
    return size


@step
def finish(terms: Terms, scratch: Scratch, node: int, members: Indices) -> None:
    """Make the scratch ready for another response."""
    scratch.open_weights[node] = terms.weights[node]
    for member in members:
        scratch.open_weights[member] = terms.weights[member]
    for predictor in terms.exceptions[terms.indptr[node] : terms.indptr[node + 1]]:
        scratch.open_weights[predictor] = terms.weights[predictor]
