"""One row given as X.iloc[7] is that row, in every method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import ihml

WHOLE = pd.DataFrame(np.random.default_rng(0).integers(1, 60, (80, 2)), columns=["age", "rooms"])


def explainer(X):
    y = 2 * X.iloc[:, 0] + X.iloc[:, 1]
    return ihml.Explainer(LinearRegression().fit(X, y), X, y)


@pytest.mark.parametrize("X", [WHOLE, WHOLE / 7, WHOLE.assign(age=WHOLE["age"] / 7)])
def test_a_series_is_a_table_of_one_row(X):
    ex, row = explainer(X), X.iloc[7]
    assert ex.predict(row) == pytest.approx([2 * row["age"] + row["rooms"]])
    assert ihml.describe_case(ex, row).actual is None
    for method in (ihml.shapley, ihml.break_down, ihml.lime, ihml.describe_case):
        pd.testing.assert_frame_equal(method(ex, row).table, method(ex, X.iloc[[7]]).table)
    for refusing in (lambda: ihml.compare(ex, ex, row), lambda: ihml.findings(ex, rows=row)):
        with pytest.raises(ihml.IhmlError, match="positions"):
            refusing()


def test_positions_and_masks_stay():
    ex = explainer(WHOLE)
    assert ex.cases(pd.Series([3, 5], name="row")).positions.tolist() == [3, 5]
    assert ex.cases(WHOLE["age"] > 30).positions.tolist() == WHOLE.index[WHOLE["age"] > 30].tolist()


def test_whole_numbers_under_numbered_columns_are_not_guessed():
    X = WHOLE.set_axis([0, 1], axis=1)
    with pytest.raises(ihml.IhmlError, match=r"X.iloc\[\[7\]\]"):
        explainer(X).predict(X.iloc[7])
