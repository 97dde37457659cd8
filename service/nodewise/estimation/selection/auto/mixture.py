"""The probability that a pair is an edge, by the two-groups model of Efron (2008).

Without an edge a pair's z is standard normal. With one, |z| comes from a mixture of six bumps, from 1.25 to 10.
The share of pairs that are edges, the weights of the bumps and the share of edges that are positive are estimated from
all pairs by EM. Small scores are only counted, since most of them belong to pairs that were never candidates.
"""

import math

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.runtime.compiled import kernel, step

_CENTRES = np.array([1.25, 2.0, 3.0, 4.5, 7.0, 10.0])
_WIDTHS = np.sqrt(1 + (_CENTRES / 4) ** 2)
_SMALL = 2.5
_MOST_STEPS = 30
_SETTLED = 1e-3
_MOST_DENSITY = 0.8
_PRIOR_ABSENT = 6
"""Imagined pairs with no edge. Without them, a few chance scores would make a small graph seem full of faint edges."""
_TEMPER = 0.8
"""Each z takes its pair's neighbours as given. They are not, and so the log odds run too far by about this factor."""
_DOUBT = 3.0
"""The log-likelihood that the model must gain over an empty graph to be as credible. It keeps noise empty."""


def _share_small(centre: float, width: float) -> float:
    return (math.erf((_SMALL - centre) / width / 2**0.5) + math.erf((_SMALL + centre) / width / 2**0.5)) / 2


_SMALL_RATIOS = np.array(list(map(_share_small, _CENTRES, _WIDTHS))) / _share_small(0, 1)

_PER_UNIT = 100
_SIZES = np.arange(_CENTRES[-1] * _PER_UNIT + 1)[:, None] / _PER_UNIT
_LOBES = np.exp((_SIZES**2 - (np.array([_SIZES - _CENTRES, _SIZES + _CENTRES]) / _WIDTHS) ** 2) / 2)
_RATIOS: Floats = _LOBES.mean(axis=0) / _WIDTHS
"""For each |z| on a fine grid, and each bump: the density of |z| with such an edge, over that with none."""


@step
def _place(z: float) -> int:
    return int(abs(z) * _PER_UNIT + 0.5) if abs(z) < _CENTRES[-1] else len(_RATIOS) - 1


@kernel
def probabilities(z: Floats, rates: Floats, pairs: int) -> Floats:
    """`rates` say how many times likelier than average each candidate is an edge before its own z is seen."""
    large = np.flatnonzero(np.abs(z) > _SMALL)
    density, weights, positive, gain = _fitted(rates, z, large, pairs)
    credible, result = 1 / (1 + np.exp(_DOUBT - gain)), np.empty(len(z))
    for pair in range(len(z)):
        prior, ratio = _prior(density, rates[pair]), _mixed(weights, _RATIOS[_place(z[pair])])
        odds = prior / (1 - prior) * ratio * 2 * (positive if z[pair] > 0 else 1 - positive)
        odds **= _TEMPER
        result[pair] = credible * odds / (1 + odds)
    return result


@step
def _prior(density: float, rate: float) -> float:
    return min(density * rate, max(density, 0.5))


@kernel
def _fitted(rates: Floats, z: Floats, large: Indices, pairs: int) -> tuple[float, Floats, float, float]:
    """Return the density of edges, the bumps' weights, the positive share, and the log-likelihood over no edges."""
    bumps, small = len(_CENTRES), max(pairs - len(large), 0)
    density, positive = min((len(large) + 1) / (pairs + 2), _MOST_DENSITY), 0.5
    weights, counts = np.full(bumps, 1 / bumps), np.empty(bumps)
    edges = 0.0
    for _ in range(_MOST_STEPS):
        scale = small * density / (1 - density + density * _mixed(weights, _SMALL_RATIOS))
        for bump in range(bumps):
            counts[bump] = scale * weights[bump] * _SMALL_RATIOS[bump]
        seen, above = 0.0, 0.0
        for pair in large:
            prior, ratios = _prior(density, rates[pair]), _RATIOS[_place(z[pair])]
            signed, ratio = prior * 2 * (positive if z[pair] > 0 else 1 - positive), _mixed(weights, ratios)
            scale = signed / (1 - prior + signed * ratio)
            for bump in range(bumps):
                counts[bump] += scale * weights[bump] * ratios[bump]
            seen += scale * ratio
            above += scale * ratio * (z[pair] > 0)
        before, edges = edges, counts.sum()
        density, positive = min(max(edges, 0.5) / (pairs + _PRIOR_ABSENT), _MOST_DENSITY), (above + 2) / (seen + 4)
        for bump in range(bumps):
            weights[bump] = (counts[bump] + 1 / bumps) / (edges + 1)
        if abs(edges - before) < _SETTLED * edges:
            break
    gain = small * np.log(1 - density + density * _mixed(weights, _SMALL_RATIOS))
    for pair in large:
        gain += np.log(1 - density + density * _mixed(weights, _RATIOS[_place(z[pair])]))
    return density, weights, positive, gain


@step
def _mixed(weights: Floats, ratios: Floats) -> float:
    total = 0.0
    for bump in range(len(weights)):
        total += weights[bump] * ratios[bump]
    return total
