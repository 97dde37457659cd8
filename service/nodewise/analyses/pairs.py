"""Pairs' keys as the names that results list."""

from collections.abc import Sequence

import numpy as np

from nodewise.analyses.presentation import named
from nodewise.arrays import Indices


def pair_names(keys: Indices, names: Sequence[str]) -> dict[str, list[str]]:
    """The columns `source` and `target`."""
    sources, targets = np.divmod(keys, len(names))
    return {"source": named(sources, names), "target": named(targets, names)}
