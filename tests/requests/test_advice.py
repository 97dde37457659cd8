import shlex

import pytest

import nodewise
from nodewise.analyses import analysis_named
from nodewise.errors import InputError
from nodewise.requests.advice import Advice, as_flag, as_keyword
from tests.reference import chain

OPTIONS = analysis_named("fit").options


@pytest.mark.parametrize(
    ("written", "flag", "keyword"),
    [
        ("skip_steps=series", "--skip-steps series", "skip_steps='series'"),
        ("standardize=false", "--no-standardize", "standardize=False"),
        ("transpose=true", "--transpose", "transpose=True"),
        ("skip_rows=3", "--skip-rows 3", "skip_rows=3"),
        ("hidden_factors=auto", "--hidden-factors auto", "hidden_factors='auto'"),
        ("exclude='my weight'", "--exclude 'my weight'", "exclude='my weight'"),
        ("n=40", "n=40", "n=40"),
        ("'rule=and'", "'rule=and'", "'rule=and'"),
    ],
)
def test_an_option_is_written_in_the_callers_syntax(written, flag, keyword):
    for syntax, expected in ((as_flag, flag), (as_keyword, keyword)):
        assert Advice(OPTIONS, syntax).respelt(f"A row's fine. Try {written}.") == f"A row's fine. Try {expected}."


def test_a_columns_name_stays_one_argument():
    advice = Advice(OPTIONS, as_flag).respelt("exclude='a; $(b) c'")
    assert shlex.split(advice) == ["--exclude", "a; $(b) c"]


def test_pythons_results_and_errors_have_advice_that_is_python():
    (step,) = nodewise.fit(2.7 ** chain(400, 6))["preparation"]
    assert "skip_steps='normal_scores' undoes this" in step["message"]
    with pytest.raises(InputError, match="standardize=False does not go with tuning='ric'"):
        nodewise.fit(chain(50, 4), tuning="ric", standardize=False)
