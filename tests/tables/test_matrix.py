import json

import numpy as np
import pytest

from tests.tables.samples import NAMES, VALUES, assert_same, read, refusal, rows, text, with_column, workbook

MATRIX = np.corrcoef(VALUES.T).round(3)
FULL = with_column("", NAMES, table=rows(MATRIX))
LOWER = [FULL[0], *[row[: at + 2] for at, row in enumerate(FULL[1:])]]


def blanked(keep):
    return [
        FULL[0],
        *[[x if j == 0 or keep(i, j - 1) else "" for j, x in enumerate(row)] for i, row in enumerate(FULL[1:])],
    ]


FORMS = {
    "labelled": text(FULL),
    "header only": text(rows(MATRIX)),
    "labels only": text(FULL[1:]),
    "R": text([list(NAMES), *FULL[1:]], " "),
    "ragged triangle": text(LOWER),
    "ragged triangle, no header": text(LOWER[1:]),
    "lower": text(blanked(lambda i, j: j <= i)),
    "upper": text(blanked(lambda i, j: j >= i)),
    "no diagonal": text(blanked(lambda i, j: j < i)),
    "sheet": workbook(r=LOWER),
}


@pytest.mark.parametrize("form", FORMS)
def test_matrix(form):
    assert "n_samples" in str(refusal(FORMS[form]))
    table = read(FORMS[form], n_samples=40)
    assert_same(table, MATRIX)
    assert table.n_samples == 40


def test_covariance_is_recognised_and_square_data_is_not():
    assert "n_samples" in str(refusal(text(rows(np.cov(VALUES.T)))))
    assert_same(read(text(rows(VALUES[:5]))), VALUES[:5])


def test_columns_choose_rows_too():
    assert_same(
        read(text(FULL), n_samples=40, columns=["pain", "mood"]), MATRIX[np.ix_([4, 1], [4, 1])], ["pain", "mood"]
    )


def test_two_by_two():
    assert read("a,b\n1,0.5\n0.5,1\n", n_samples=9).values.tolist() == [[1, 0.5], [0.5, 1]]


def test_refusals():
    assert "square" in str(refusal(text(), n_samples=40))
    assert "same order" in str(refusal(text([FULL[0], FULL[2], FULL[1], *FULL[3:]]), n_samples=40))
    [fault] = refusal(text(blanked(lambda i, j: (i, j) != (1, 2))), n_samples=40).faults
    assert (fault.line, fault.column) == (3, "stress")


def test_json_says_which_it_is():
    data, correlation = (json.dumps({key: MATRIX.tolist(), "names": NAMES}) for key in ("data", "correlation"))
    assert read(data).n_samples is None
    assert "correlation" in str(refusal(data, n_samples=40))
    assert "n_samples" in str(refusal(correlation))
    assert_same(read(correlation, n_samples=40), MATRIX)
