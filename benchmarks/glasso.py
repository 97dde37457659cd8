"""The graphical lasso beside pyhuge's on the same grid, and how closely it agrees with scikit-learn's."""

import argparse
from functools import partial

import numpy as np
import pyhuge
from sklearn.covariance import graphical_lasso

from benchmarks.cases import graph_data
from benchmarks.measuring import duration, hardware, heading, row, timed, timed_at_best
from nodewise.arrays import Floats
from nodewise.estimation import glasso
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.runtime.pool import SERIAL

CASES = [("random", 500, 30), ("hubs", 200, 100), ("band", 1000, 100), ("random", 500, 300), ("clusters", 150, 400)]
_MOST_NODES_CHECKED = 100


def ours(values: Floats, grid: Floats) -> list[int]:
    sample = from_rows(Rows(values), Design(), SERIAL)
    return [len(fit.keys) for fit in glasso.along(sample, grid, SERIAL.check)]


def largest_gap(values: Floats, penalty: float) -> float:
    fit = glasso.at_penalty(from_rows(Rows(values), Design(), SERIAL), penalty, SERIAL)
    precision = graphical_lasso(np.corrcoef(values.T), penalty, tol=1e-8, enet_tol=1e-11, max_iter=500)[1]
    expected = np.triu(-precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())), 1)
    expected.flat[fit.keys] -= fit.weights
    return float(np.abs(expected).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    seed = parser.parse_args().seed
    print(hardware())
    heading("Ten penalties, to a tenth of the largest", "Ours", "pyhuge", "Ratio", "Last edges", "Gap to scikit-learn")
    for family, n, p in CASES:
        values = graph_data(family, n, p, seed)
        grid = np.abs(np.corrcoef(values.T) - np.eye(p)).max() * np.geomspace(1, 0.1, 10)
        ours(values[:20], grid[:1] / 2)
        own, counts = timed(partial(ours, values, grid))
        huge = partial(pyhuge.huge, values, lambda_=grid, method="glasso", verbose=False, input_type="data")
        peer, path = timed_at_best(huge)
        gap = f"{largest_gap(values, grid[5]):.1e}" if p <= _MOST_NODES_CHECKED else ""
        edges = f"{counts[-1]:,} and {path.path[-1].nnz // 2:,}"
        row(f"{family}, {n:,} x {p}", duration(own), duration(peer), f"{peer / own:.1f}", edges, gap)


if __name__ == "__main__":
    main()
