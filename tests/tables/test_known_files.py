import numpy as np
import pandas as pd
import pytest

from tests.tables.samples import NAMES, assert_same, finding, read, refusal


@pytest.fixture(scope="module")
def clean(inputs):
    return np.loadtxt(inputs / "clean.csv", delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def body(inputs):
    return lambda name: (inputs / name).read_bytes()


@pytest.mark.parametrize("name", ["clean.csv", "r-write-csv.csv", "r-write-table.txt", "semicolon-title.csv"])
def test_reads_as_the_clean_file(body, clean, name):
    assert_same(read(body(name)), clean)


@pytest.mark.parametrize(("name", "column"), [("numeric-id.csv", "ID"), ("text-column.csv", "clinic")])
def test_sets_a_column_aside(body, clean, name, column):
    table = read(body(name))
    assert_same(table, clean)
    assert finding(table, "columns_ignored")["nodes"] == [column]


def test_says_how_it_read(body):
    assert read(body("semicolon-title.csv")).reading == {
        "format": "text",
        "encoding": "cp1252",
        "separator": "semicolon",
        "decimal": "comma",
        "header": True,
        "skip_rows": 2,
        "rows": 60,
    }
    assert read(body("r-write-table.txt")).row_name(2) == "s2"


def test_no_header(body, clean):
    assert_same(read(body("no-header.csv")), clean, ["V1", "V2", "V3", "V4", "V5"])


@pytest.mark.parametrize("name", ["tiny-units.csv", "constant-column.csv", "rare-column.csv", "wide-noise.csv"])
def test_keeps_every_column(inputs, body, name):
    expected = pd.read_csv(inputs / name)
    assert_same(read(body(name)), expected.to_numpy(), expected.columns)


def test_missing_spellings(body, clean):
    assert_same(read(body("missing-spellings.csv")), np.vstack([clean, *[[20.5, np.nan, 19.1, 21.3, 18.2]] * 6]))


def test_correlation(body, clean):
    assert "n_samples" in str(refusal(body("correlation.csv")))
    table = read(body("correlation.csv"), n_samples=60)
    assert (table.names, table.n_samples) == (NAMES, 60)
    np.testing.assert_allclose(table.values, np.corrcoef(clean.T), atol=1e-6)


def test_errors_name_the_place(body):
    [typo] = refusal(body("typo.csv")).faults
    assert (typo.line, typo.column) == (8, "stress")
    assert "2l.4" in typo.detail
    assert [fault.line for fault in refusal(body("long-row.csv")).faults] == [10]


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("sachs.tsv", {"sep": "\t"}),
        ("sachs-conditions.tsv", {"sep": "\t"}),
        ("dream4-1.tsv", {"sep": "\t"}),
        ("dream4-2.tsv", {"sep": "\t"}),
        ("bfi.csv", {"index_col": 0}),
        ("soil.csv", {"index_col": 0}),
        ("riboflavin.csv", {}),
    ],
)
def test_published_data(shared_data, name, how):
    expected = pd.read_csv(shared_data / name, **how)
    assert_same(read((shared_data / name).read_bytes()), expected.to_numpy(), expected.columns)


def test_published_genes_in_rows(shared_data):
    expected = pd.read_csv(shared_data / "arabidopsis.txt", sep=" ")
    table = read((shared_data / "arabidopsis.txt").read_bytes(), transpose=True, label_column="AGI")
    np.testing.assert_array_equal(table.values, expected.iloc[:, 4:].to_numpy().T)
    assert all(name.startswith(gene) for name, gene in zip(table.names, expected["AGI"], strict=True))
    assert len(set(table.names)) == 795
    assert finding(table, "columns_ignored")["nodes"] == ["Pathwayname", "ECID", "Probeset"]
