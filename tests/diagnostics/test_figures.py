"""The figures, against scipy and plain least squares."""

import numpy as np
import pytest
from scipy import stats


def refit(result, values, node):
    z = stats.zscore(values)
    neighbours = z[:, [int(name[1:]) for name in result["adjacency"]["or"][f"x{node}"]]]
    fitted = neighbours @ np.linalg.lstsq(neighbours, z[:, node])[0]
    return fitted, z[:, node] - fitted


def pairs(entries):
    return {(entry["source"], entry["target"]) for entry in entries}


@pytest.mark.parametrize("options", [{}, {"transform": "rank"}, {"missing": "pairwise"}])
@pytest.mark.parametrize("n", [40, 200_000])
def test_features_describe_the_columns_as_given(n, options, random, diagnosed):
    units = np.array([1.0, 1e-200, 1e200])
    plain = random.exponential(size=(n, 3)) + np.array([1e6, 0, 0])
    plain[[3, 7], 1] = np.nan
    features = diagnosed(plain * units, **options).features
    expected = {
        "mean": np.nanmean(plain, axis=0) * units,
        "sd": np.nanstd(plain, axis=0, ddof=1) * units,
        "min": np.nanmin(plain, axis=0) * units,
        "max": np.nanmax(plain, axis=0) * units,
        "missing": [0, 2, 0],
        "skew": stats.skew(plain, nan_policy="omit"),
    }
    for field, values in expected.items():
        np.testing.assert_allclose([feature[field] for feature in features], values, rtol=1e-6)


@pytest.mark.parametrize("shape", [(300, 8), (60, 150)])
def test_residual_shapes_are_those_of_the_refit(shape, random, diagnosed):
    values = random.exponential(size=shape).cumsum(axis=1)
    values[:, 2:] -= values[:, :-2].copy()
    seen = diagnosed(values, penalty=0.3)
    for node, figures in enumerate(seen.residuals):
        _, residuals = refit(seen.result, values, node)
        assert figures["skew"] == pytest.approx(stats.skew(residuals), abs=1e-4)
        assert figures["kurtosis"] == pytest.approx(stats.kurtosis(residuals), abs=1e-3)
        assert figures["r_squared"] == seen.result["nodes"][node]["r_squared"]


def test_trends_are_correlations_with_the_fitted_value(random, diagnosed):
    x, noise = random.uniform(-1, 1, (2, 2000))
    values = np.column_stack([x + 0.3 * x**2 + noise * (0.6 + 0.1 * x), x])  # bounded, so nothing is pulled in
    seen = diagnosed(values)
    fitted, residuals = refit(seen.result, values, 0)
    assert seen.residuals[0]["curvature"] == pytest.approx(np.corrcoef(residuals, fitted**2)[0, 1], abs=2e-3)
    assert seen.residuals[0]["variance_trend"] == pytest.approx(np.corrcoef(abs(residuals), fitted)[0, 1], abs=2e-3)


def test_autocorrelation_and_drift(random, diagnosed):
    values = np.sin(np.arange(200)[:, None] * [0.02, 0.9]) + random.uniform(-0.1, 0.1, (200, 2))
    z, seen = stats.zscore(values), diagnosed(values)
    assert seen.dependence["autocorrelation"] == pytest.approx((z[1:] * z[:-1]).sum() / 400, abs=1e-4)
    drift = abs(np.corrcoef(z[:, 0], np.arange(200))[0, 1])
    assert seen.heterogeneity["largest_drift"] == pytest.approx(drift, abs=1e-4)


@pytest.mark.parametrize("shape", [(200, 10), (200, 60), (80, 300)])
def test_the_first_split_is_along_the_leading_component(shape, random, diagnosed):
    values = random.standard_normal(shape) + random.choice([-1, 1], (shape[0], 1))
    scores = np.sort(np.linalg.svd(stats.zscore(values), full_matrices=False)[0][:, 0])
    within = min(scores[:cut].var() * cut + scores[cut:].var() * (len(scores) - cut) for cut in range(1, len(scores)))
    assert diagnosed(values).heterogeneity["split_shares"][0] == pytest.approx(1 - within, abs=1e-3)


def test_rules_name_the_regression_behind_each_one_sided_pair(chain, diagnosed):
    seen = diagnosed(chain, node_penalties=[0.01, 0.3] * 4)
    chosen = seen.result["coefficients"]
    lone = {(node, other) for node in chosen for other in chosen[node] if node not in chosen[other]}
    assert lone
    assert {
        (pair["selected_by"], *({pair["source"], pair["target"]} - {pair["selected_by"]}))
        for pair in seen.rules["one_sided"]
    } == lone
    assert seen.rules["edges_or"] == len(seen.result["edges"]) == seen.rules["edges_and"] + len(lone)
    assert seen.rules["jaccard"] == seen.rules["edges_and"] / seen.rules["edges_or"]


@pytest.mark.parametrize("rule", ["or", "and"])
@pytest.mark.parametrize("penalties", [[0.1] * 30, [0.0, 0.12] * 15])
def test_sensitivity_matches_fits_at_the_varied_penalties(rule, penalties, random, diagnosed):
    values = random.standard_normal((100, 30))
    seen = diagnosed(values, node_penalties=penalties, rule=rule)
    reported = pairs(seen.result["edges"])
    for side, factor in (("looser", 0.8), ("stricter", 1.25)):
        other = pairs(diagnosed(values, node_penalties=[factor * x for x in penalties], rule=rule).result["edges"])
        variation = seen.sensitivity[side]
        assert other != reported
        assert (pairs(variation["gained"]), pairs(variation["lost"])) == (other - reported, reported - other)
        assert variation["edges"] == len(other) == len(reported) + variation["edges_gained"] - variation["edges_lost"]


def test_what_sensitivity_varies(chain, diagnosed):
    assert diagnosed(chain).sensitivity["varied"] == "edge_cost"
    assert diagnosed(chain, penalty=0.1).sensitivity["varied"] == "penalty"
    assert not hasattr(diagnosed(chain, penalty=0), "sensitivity")


def test_sample_size(random, diagnosed):
    values = random.standard_normal((50, 3)) + random.standard_normal((50, 1))
    figures = diagnosed(values, penalty=0).sample_size
    closest = np.abs(np.corrcoef(values.T) - np.eye(3)).max()
    assert figures == pytest.approx(
        {
            "largest_degree": 2,
            "rows_per_neighbour": 50 / (2 * np.log(3)),
            "smallest_detectable": np.sqrt(1 - np.exp(-np.log(50 * 2) / 50)),
            "largest_inflation": 1 / (1 - closest**2),
        }
    )


def test_residual_points_are_the_refit(chain, diagnosed):
    seen = diagnosed(chain, residual_points=["x3"])
    points, (fitted, residuals) = seen.residual_points["x3"], refit(seen.result, chain, 3)
    np.testing.assert_allclose(points["fitted"], fitted, atol=1e-9)
    np.testing.assert_allclose(points["residuals"], residuals, atol=1e-9)
    np.testing.assert_allclose(points["sorted_residuals"], np.sort(residuals), atol=1e-9)
    np.testing.assert_allclose(points["normal_quantiles"], stats.norm.ppf((np.arange(300) + 0.5) / 300))


def test_thinned_points_keep_the_extremes(random, diagnosed):
    values = random.standard_normal((30_000, 2)) + random.standard_normal((30_000, 1))
    seen = diagnosed(values, residual_points=["x0"])
    points, (fitted, residuals) = seen.residual_points["x0"], refit(seen.result, values, 0)
    assert all(900 < len(series) <= 1000 for series in points.values())
    for series, whole in (("fitted", fitted), ("residuals", residuals), ("sorted_residuals", residuals)):
        ends = np.r_[:50, -50:0]
        np.testing.assert_allclose(np.sort(points[series])[ends], np.sort(whole)[ends], atol=1e-9)
