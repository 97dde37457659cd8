import numpy as np
import pytest

from nodewise.estimation.resampling.intervals import Percentiles


@pytest.mark.parametrize("confidence", [0.01, 0.5, 0.95, 0.999])
@pytest.mark.parametrize(("planned", "arrived"), [(2, 2), (7, 3), (300, 300), (300, 171)])
def test_intervals_are_numpys_quantiles(confidence, planned, arrived):
    values = np.random.default_rng(0).normal(size=(arrived, 5000)).round(2)
    percentiles = Percentiles(5000, planned, confidence)
    for row in values:
        percentiles.add(row)
    expected = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0).T
    np.testing.assert_allclose(percentiles.intervals(), expected, atol=1e-12)
