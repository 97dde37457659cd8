"""Pairs of nodes as single integers, or keys, which ascend by the smaller node and then by the larger."""

import numpy as np

from nodewise.arrays import Floats, Indices


def keys_of(first: Indices, second: Indices, nodes: int) -> Indices:
    """The order of a pair's two ends does not matter."""
    return np.minimum(first, second) * nodes + np.maximum(first, second)


def ends_of(keys: Indices, nodes: int) -> tuple[Indices, Indices]:
    """Return the smaller ends and the larger ones."""
    return np.divmod(keys, nodes)


def looked_up(wanted: Indices, keys: Indices, values: Floats) -> Floats:
    """Return the value of each wanted key, and 0 for one that is not among `keys`, which ascend."""
    if not len(keys):
        return np.zeros(len(wanted))
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0.0)
