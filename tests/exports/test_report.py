import re
from html.parser import HTMLParser
from typing import get_args

import numpy as np
import pytest

import nodewise
from nodewise.analyses.fit import fit as run_fit
from nodewise.estimation.simulation import simulate
from nodewise.exports import methods
from nodewise.exports.references import cited_in
from nodewise.limits import Limits
from nodewise.runtime.context import Context
from nodewise.schemas.fit import FitOptions
from nodewise.schemas.tuning import Tuning
from nodewise.tables import open_document
from tests.exports.results import exported, run


class Page(HTMLParser):
    def __init__(self, result, analysis="fit"):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(exported(result, "html", analysis).decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def test_a_report_is_self_contained_and_whole(fit):
    page = Page(fit)
    assert not {"src", "href"} & page.attributes
    assert page.tags.count("figure") == 3
    assert page.tags.count("tr") == sum(1 + len(fit[part]) for part in ("edges", "unselected", "nodes") if fit[part])
    for words in (
        "400 observations of 9 variables",
        fit["tuning"]["method"],
        "OR rule",
        "conditional associations, not causes",
    ):
        assert words in page.text


def test_names_and_findings_stay_text(awkward):
    finding = {"code": "outliers", "severity": "warning", "message": "See '<img src=x>'.", "nodes": []}
    page = Page({**awkward, "diagnostics": {"findings": [finding]}})
    assert not {"script", "img"} & set(page.tags)
    assert all(text in page.text for text in [finding["message"], *awkward["names"][:7]])


def test_without_a_path_the_sensitivity_is_plotted_and_without_that_nothing():
    assert "relative to that chosen" in Page(run("fit")).text
    unchecked = Page(run("fit", diagnostics=False))
    assert "against the penalty" not in unchecked.text
    assert "switched off" in unchecked.text


def test_a_long_table_is_cut_and_says_so(fit):
    assert f"first 500 of {100 * len(fit['edges']):,}." in Page({**fit, "edges": fit["edges"] * 100}).text


@pytest.mark.parametrize(("analysis", "words"), [("inference", "rate of 0.05"), ("stability", "20 subsamples")])
def test_other_reports_state_their_method(analysis, words):
    text = Page(run(analysis), analysis).text
    assert words in text
    assert "Interval" in text


@pytest.mark.parametrize("tuning", get_args(Tuning))
def test_the_methods_name_the_tuning_rule(tuning):
    result = run("fit", tuning=tuning, rule="and", penalty=0.1 if tuning == "fixed" else None)
    paragraph = methods.fit(result)
    assert result["tuning"]["method"] in paragraph
    assert "AND rule" in paragraph
    assert len(cited_in(paragraph)) >= len(set(re.findall(r"[ (]((?:19|20)\d\d)\b", paragraph)))


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        ("missing-spellings.csv", {"transform": "rank", "missing": "drop"}, r"from a table of \d+ rows.*normal scores"),
        ("missing-spellings.csv", {"missing": "pairwise"}, "rows that its two variables share"),
        ("correlation.csv", {"n_samples": 60}, "covariance matrix from 60 observations"),
        ("text-column.csv", {"standardize": False}, "Set aside as .*: '.*not scaled"),
    ],
)
def test_the_methods_state_the_data_used(inputs, file, options, words):
    chosen = FitOptions(**options)
    table = open_document((inputs / file).read_bytes(), Limits()).table(chosen)
    assert re.search(words, methods.fit(run_fit(table, chosen, Context())))


def chain(columns=9, rows=400):
    return dict(zip((f"v{j}" for j in range(columns)), simulate("chain", rows, columns, 0).values.T, strict=True))


def test_the_methods_count_only_what_was_fitted_and_name_all_that_was_left_out():
    excluded = [f"v{j}" for j in range(7)]
    paragraph = methods.fit(nodewise.fit(chain(12, 8) | {"flat": np.ones(8)}, exclude=excluded, tuning="cv"))
    assert all(words in paragraph for words in ["8 observations of 5 variables", "8-fold", "'flat'", *excluded])


@pytest.mark.parametrize("skewed", [False, True])
def test_the_methods_say_whether_tests_were_widened(skewed):
    data = {name: np.exp(values) if skewed else values for name, values in chain().items()}
    paragraph = methods.inference(nodewise.inference(data, prepare="none"))
    assert ("widened" in paragraph) == any("DiCiccio" in work for work in cited_in(paragraph)) == skewed


def test_a_report_starts_with_the_estimand_and_states_each_step():
    result = nodewise.fit({name: np.exp(1.5 * values) for name, values in chain().items()})
    text, (step, *_) = Page(result).text, result["preparation"]
    assert text.index(result["estimand"]) < text.index(step["message"]) < text.index("Liu, H., Lafferty")
    assert step["method"] in methods.fit(result)
    assert "skip_steps" not in methods.fit(result)


def test_the_methods_state_the_case_drops():
    result = run("stability")
    assert "In 20 case-dropping fits, 5% to 75%" in methods.stability(result)
    assert f"{result['stability_coefficients']['strength']:.2f} for strength" in methods.stability(result)
    assert "case-dropping" not in methods.stability(run("stability", case_drops=0))
