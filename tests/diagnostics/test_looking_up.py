"""Every value of every feature, on average and for one row, against the model's own formula."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ihml
from ihml.core.privacy import RARE, decide
from ihml.diagnostics.choices import Case
from ihml.report.joint import joint_answer, read_assignments

TOWNS = np.r_[np.repeat(np.arange(150), 6), [0] * 97, 150, 151, 151]
X = pd.DataFrame(
    {
        "town": [f"t{town}" for town in TOWNS],
        "kids": np.r_[np.arange(998) % 3, 1.5, 1.5],
        "rooms": (np.arange(1000) % 50).astype("int8"),
        "grade": pd.Categorical(["a"] * 499 + ["<=b"] * 2 + ["c"] * 499, ["a", "<=b", "c"], ordered=True),
        "day": pd.date_range("2020-01-01", periods=1000, tz="UTC"),
        "size": np.r_[[np.nan] * 10, np.arange(990.0)],
    }
)


def price(X):
    town = X["town"].astype(str).str[1:].astype(float)
    return town + 0.01 * X["kids"] * X["rooms"] + 5.0 * (X["grade"] == "c")


@pytest.fixture(scope="module")
def ex():
    ex = ihml.Explainer(price, X)
    ex.labels = replace(ex.labels, privacy=decide([X], [], 5, [], []))
    return ex


@pytest.fixture(scope="module")
def overview(ex):
    return ihml.feature_overview(ex)


def test_every_level_has_its_average_and_its_rows_and_rare_ones_are_pooled(overview):
    towns = overview.values.query("feature == 'town'").set_index("value")
    assert set(towns.index) == {RARE, *(f"t{town}" for town in range(150))}
    assert towns["rows"][["t0", "t149"]].tolist() == [103, 6] and pd.isna(towns["rows"][RARE])
    assert towns["prediction"]["t77"] == pytest.approx(price(X.assign(town="t77")).mean())
    assert towns["prediction"][RARE] - towns["prediction"]["t0"] == pytest.approx((150 + 2 * 151) / 3)
    assert overview.values.query("feature == 'size'")["rows"].sum() == len(X)


def test_a_count_of_few_rows_is_withheld(overview):
    assert overview.worded_values()["kids"]["Rows"].tolist() == ["333", "333", "under 5", "332"]


def test_a_range_or_a_table_that_lacks_levels_says_so(overview):
    ranges = overview.worded().set_index("Feature")["Lowest to highest"]
    assert ranges["grade"].endswith("(2 of 3 levels)") and "levels" not in ranges["town"]
    table = overview.worded_values(levels=100)["town"]
    assert len(table) == 100 and table.columns[0] == "town (100 of 151 levels)"


def test_a_small_effect_fills_its_own_picture(overview):
    cell = overview.worded().set_index("Feature")["Curve"]["kids"]
    picture = Image.open(io.BytesIO(base64.b64decode(re.search(r"base64,(.*)\)", cell)[1])))
    _, top, _, bottom = picture.getchannel("A").getbbox()
    assert bottom - top > 0.7 * picture.height


def test_a_case_has_every_level_and_its_figure_the_wanted_ones(ex):
    curves = ihml.what_if(ex, 700, "town", {"town": ["t88", "t99"]})
    table = curves.table.set_index("value")["prediction"]
    assert table.to_dict() == pytest.approx(
        {f"t{town}": price(X[700:701].assign(town=f"t{town}")).item() for town in range(150)}
    )
    panel = curves.plot()
    drawn = {one.get_text() for one in [*panel.get_xticklabels(), *panel.get_yticklabels()]}
    assert {"t88", "t99", "t116"} <= drawn
    assert "t116 (its own)" in curves.worded_values(levels=5)["town"].iloc[:, 0].tolist()


def test_curves_from_a_changed_row_meet_at_the_joint_prediction(ex):
    changes = {"kids": 2.0, "rooms": 47}
    table = ihml.what_if(ex, 3, list(changes), given=changes).table.query("own")
    assert table["prediction"].tolist() == pytest.approx([0.94, 0.94])


def test_set_reads_each_value_as_its_column_is_typed(ex):
    typed = ["town=T9", "kids=2", "rooms=100", "grade=<=b", "day=2021-03-04", "size="]
    *values, size = read_assignments([ex], typed).values()
    assert values == ["t9", 2.0, 100, "<=b", pd.Timestamp("2021-03-04", tz="UTC")] and np.isnan(size)
    answer = joint_answer(Case(0, "0", "row 0", "", "", [ex]), typed)
    assert "is 11, against 0 now" in answer and "For rooms, that is beyond anything" in answer


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["room=2"], "Did you mean 'rooms'"),
        (["rooms"], "COLUMN=VALUE"),
        (["town=Paris"], "no 'town' level 'Paris'"),
        (["kids=many"], "takes a number"),
        (["kids=inf"], "takes a number"),
        (["rooms=2.5"], "whole number"),
        (["rooms=300"], "no room for 300"),
        (["rooms="], "never missing"),
        (["day=3/4/21"], "takes a date"),
        (["kids=1", "kids=2"], "twice"),
    ],
)
def test_set_names_what_is_wrong(ex, typed, message):
    with pytest.raises(ihml.IhmlError, match=message):
        read_assignments([ex], typed)
