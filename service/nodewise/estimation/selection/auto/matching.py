"""Between graphs on the candidates and places on each node's lasso path."""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.evidence.candidates import Candidates
from nodewise.estimation.models.gaussian.solver.homotopy import Homotopy
from nodewise.runtime.compiled import ONE, kernel

_SWEEPS = 3
_OPENING_SHARE = 0.3
_SECOND_SIDE_SHARE = 0.01


def first_graph(sample: Sample, candidates: Candidates) -> Mask:
    """The OR graph of the supports that minimise n log RSS + k (log n + log(p - 1)), by least squares."""
    cost = float(np.log(sample.effective_n * (sample.nodes - 1.0)))
    return _cheapest_supports(
        candidates.knots, candidates.starts, candidates.step_pairs, len(candidates.sources), sample.node_n, cost
    )


def matching_steps(candidates: Candidates, worth: Floats) -> tuple[Indices, Indices]:
    """Return each node's step in an OR graph of great worth, and how many ends then select each pair."""
    return _best_steps(candidates.knots.degrees, candidates.starts, candidates.step_pairs, worth)


def penalties_at(steps: Indices, sample: Sample, knots: Homotopy) -> Floats:
    """Return the smallest penalties that give the supports of these steps."""
    # A path that has run out ends at 0, where rounding would decide who else enters.
    beginnings = np.where(knots.changes[steps] >= 0, knots.ends[steps - 1], sample.penalty_units)
    return np.maximum(knots.ends[steps] * (1 + 1e-7), 1e-3 * beginnings)


@kernel
def _cheapest_supports(
    knots: Homotopy, starts: Indices, step_pairs: Indices, pairs: int, node_n: Floats, cost: float
) -> Mask:
    votes = np.zeros(pairs, np.int64)
    for node in range(len(node_n)):
        best, chosen = np.inf, starts[node]
        for step in range(starts[node], starts[node + 1]):
            score = node_n[node] * np.log(knots.unexplained[step]) + knots.degrees[step] * cost
            if score < best:
                best, chosen = score, step
        _vote(votes, knots.degrees, step_pairs, starts[node], chosen, ONE)
    return votes > 0


@kernel
def _best_steps(degrees: Indices, starts: Indices, step_pairs: Indices, worth: Floats) -> tuple[Indices, Indices]:
    """Each node in turn takes its most valuable support, given what the other ends already select.

    The opening sweep takes only what comes cheaply, so that a pair is left to the end that can reach it
    without passing a false one.
    """
    votes, chosen = np.zeros(len(worth), np.int64), starts[:-1].copy()
    for sweep in range(_SWEEPS):
        for node in range(len(chosen)):
            _vote(votes, degrees, step_pairs, starts[node], chosen[node], -ONE)
            total, best, chosen[node] = 0.0, 0.0, starts[node]
            for step in range(starts[node] + 1, starts[node + 1]):
                value = worth[step_pairs[step]]
                if sweep == 0 and value > 0:
                    value *= _OPENING_SHARE
                elif sweep > 0 and votes[step_pairs[step]] > 0:
                    value *= _SECOND_SIDE_SHARE
                total += (degrees[step] - degrees[step - 1]) * value
                if total > best + 1e-12:
                    best, chosen[node] = total, step
            _vote(votes, degrees, step_pairs, starts[node], chosen[node], ONE)
    return chosen, votes


@kernel
def _vote(votes: Indices, degrees: Indices, step_pairs: Indices, start: int, chosen: int, vote: int) -> None:
    """Add `vote` to each pair in the support at step `chosen`."""
    for step in range(start + 1, chosen + 1):
        votes[step_pairs[step]] += vote * (degrees[step] - degrees[step - 1])
