"""Cycles that the columns share, from the peaks of their periodograms (Schuster 1898; Whittle 1952).

A cycle is a line in the spectrum, while persistence is a slope or a hump. So each ordinate is judged against the median
of those around it.
"""

import numpy as np

from nodewise.arrays import Floats

_BAND = 64
"""The Fourier frequencies over which the spectrum is taken to be level."""
_LEAST_STEPS = 24
_PADDING = 4
"""The frequencies tried for each Fourier frequency."""
_MOST_STEPS_PER_ROW = 4
"""Where the times are sparser, they are rounded to longer steps."""
_COLUMNS_PER_PART = 16
_MEDIAN_EFFICIENCY = np.log(2) ** 2
"""The median of m exponential ordinates is as precise as the mean of this share of them."""


def harmonic(times: Floats, frequency: float) -> Floats:
    """The amplitude and the phase may drift linearly, which also makes up for a small error in the frequency."""
    elapsed = times - times.min()
    waves = np.column_stack([np.cos(angles := 2 * np.pi * frequency * elapsed), np.sin(angles)])
    return np.hstack([waves, waves * (2 * elapsed / elapsed.max() - 1)[:, None]])


def peak_frequency(residuals: Floats, times: Floats, level: float) -> float | None:
    """Return the frequency, in cycles per unit of time, at which two columns have a peak at this level, if any."""
    from scipy.fft import next_fast_len, rfft
    from scipy.sparse import csr_array

    (n, p), elapsed, gaps = residuals.shape, times - times.min(), np.diff(times)
    if p < 2 or not (gaps > 0).any():
        return None
    usual = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    # The mean of the usual steps, since months are of unequal length.
    step = max(gaps[np.abs(gaps - usual) < usual / 2].mean(), elapsed.max() / (_MOST_STEPS_PER_ROW * n))
    places = np.rint(elapsed / step).astype(np.int64)
    if (steps := int(places.max()) + 1) < _LEAST_STEPS:
        return None
    length, sums = next_fast_len(_PADDING * steps), csr_array((np.ones(n), (places, np.arange(n))))
    frequencies = np.arange(_PADDING, length // 2 + 1)
    bands = np.array_split(np.arange(len(frequencies)), max(steps // (2 * _BAND), 1))
    precision = _MEDIAN_EFFICIENCY * min(_BAND, steps / 2)
    least = precision * np.expm1(np.log(steps * p / level) / precision)
    total, peaks = np.zeros(len(frequencies)), np.zeros(len(frequencies), np.int64)
    for first in range(0, p, _COLUMNS_PER_PART):
        power = np.abs(rfft(sums @ residuals[:, first : first + _COLUMNS_PER_PART], length, axis=0)[frequencies]) ** 2
        for band in bands:
            power[band] *= np.log(2) / (np.median(power[band], axis=0) + 1e-300)
        total += power.sum(axis=1)
        peaks += np.count_nonzero(power > least, axis=1)
    return float(frequencies[np.argmax(total * (peaks > 1))] / (length * step)) if (peaks > 1).any() else None
