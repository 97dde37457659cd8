import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodewise
from nodewise.analyses import NAMES, analysis_named
from nodewise.requests.advice import Advice, as_keyword
from nodewise.requests.examples import example_request
from tests.reference import chain

FILE = Path(__file__).parent.parent / "examples" / "wellbeing.csv"


@pytest.mark.parametrize("name", NAMES)
def test_a_function_returns_the_services_json(server, name):
    request = example_request(analysis_named(name))
    data = {"X": request["data"], "names": request["names"]} if "data" in request else {}
    data |= {"model": request["model"]} if "model" in request else {}
    returned = getattr(nodewise, name)(**data, **request["options"])
    served = server.client.post(f"/v1/{name}", json=request).json()
    served = Advice(analysis_named(name).options, as_keyword).in_result(served)
    assert json.loads(json.dumps(returned)) | {"input": None} == served | {"input": None}


def test_a_path_and_a_frame_give_the_same_network():
    from_frame = nodewise.fit(pd.read_csv(FILE), exclude="pain")
    assert "pain" not in from_frame["names"]
    assert from_frame["adjacency"] == nodewise.fit(FILE, exclude=("pain",))["adjacency"]
    json.dumps(from_frame)


def test_options_may_be_numpys():
    values = np.random.default_rng(0).standard_normal((30, 3))
    result = nodewise.fit(values, node_penalties=np.array([0.1, 0.2, 0.3]), seed=np.int64(1), n_jobs=1)
    assert [node["penalty"] for node in result["nodes"]] == [0.1, 0.2, 0.3]


def test_a_wrong_option_is_an_input_error():
    with pytest.raises(nodewise.InputError, match="Did you mean tuning"):
        nodewise.fit(FILE, tunning="cv")


def test_help_shows_the_options():
    assert inspect.signature(nodewise.stability).parameters["replicates"].default == 1000
    assert "false discovery rate" in nodewise.inference.__doc__


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("fit", {}),
        ("compare", {"glasso_penalty": 0.5}),
        ("inference", {}),
        ("stability", {"replicates": 5, "case_drops": 0}),
        ("difference", {"group": "site", "permutations": 3}),
    ],
)
@pytest.mark.parametrize("prepare", ["auto", "none"])
def test_a_total_score_in_wide_data_is_named_and_has_no_edges(analysis, options, prepare):
    columns = {f"x{at}": column for at, column in enumerate(chain(70, 90).T)}
    columns["total"] = columns["x0"] + columns["x1"] + columns["x2"]
    if "group" in options:
        columns["site"] = np.arange(70) % 2
    result = getattr(nodewise, analysis)(columns, prepare=prepare, **options)
    notes = [finding for finding in result["diagnostics"]["findings"] if finding["code"] == "collinear_columns"]
    [note] = notes + [step for step in result["preparation"] if step["step"] == "derived_columns"]
    assert note["nodes"] == ["total"]
    assert "'x0', 'x1', 'x2'" in note["message"]
    edges = (result["methods"]["glasso"] if analysis == "compare" else result)["edges"]
    assert edges
    assert all(edge["target"] != "total" for edge in edges)
