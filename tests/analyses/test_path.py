import numpy as np
import pytest

import nodewise
from tests.reference import chain, pairs

X = chain(50, 12, seed=4)


@pytest.mark.parametrize("rule", ["or", "and"])
def test_each_step_is_the_fit_at_its_penalty(rule):
    result, graph = nodewise.path(X, penalties=[0.02, 0.4, 0.1, 0.2, 0], rule=rule), set()
    assert [step["penalty"] for step in result["steps"]] == [0.4, 0.2, 0.1, 0.02, 0]
    for number, step in enumerate(result["steps"]):
        fit = nodewise.fit(X, penalty=step["penalty"], rule=rule)
        graph = graph - set(map(frozenset, step["lost"])) | set(map(frozenset, step["gained"]))
        assert graph == pairs(fit["edges"])
        assert step[f"edges_{rule}"] == len(graph)
        for edge in result["edges"]:
            source, target = edge["source"], edge["target"]
            assert edge["source_coefficients"][number] == pytest.approx(fit["coefficients"][source].get(target, 0))
            assert edge["target_coefficients"][number] == pytest.approx(fit["coefficients"][target].get(source, 0))


def test_the_default_grid_starts_where_the_graph_is_just_empty():
    result = nodewise.path(X)
    assert result["steps"][0]["penalty"] == pytest.approx(np.abs(np.corrcoef(X.T) - np.eye(12)).max())
    assert [step["edges_or"] > 0 for step in result["steps"]] == [False] + [True] * 19
    entries = [edge["enters_or"] for edge in result["edges"]]
    assert entries == sorted(entries, reverse=True)
    assert all((edge["enters_and"] or 0) <= edge["enters_or"] for edge in result["edges"])


def test_constant_data_has_an_empty_path():
    result = nodewise.path(np.ones((5, 3)))
    assert (result["edges"], {step["edges_or"] for step in result["steps"]}) == ([], {0})


def test_too_many_penalties_are_refused():
    with pytest.raises(nodewise.LimitError, match="limit is 1,000"):
        nodewise.path(X, penalty_count=10**9)
