import pytest

from tests.exports.results import AWKWARD, run


@pytest.fixture(scope="package")
def fit():
    return run("fit", path=True, centrality=True, communities=True)


@pytest.fixture(scope="package")
def awkward():
    result = run("fit", AWKWARD)
    assert len(result["edges"]) >= 8
    return result
