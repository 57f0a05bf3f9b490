"""Pooled levels have the numbers of the levels in them, and no mean rests on a few rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import ihml
from ihml.core.binning import merged
from ihml.core.privacy import RARE, Privacy, decide, decide_jointly, identifies

X = pd.DataFrame({"x": np.linspace(0, 1, 63), "town": ["Ayr", "Bath"] * 30 + ["Muck", "Rum", "Rum"]})
Y = X["x"] + X["town"].map({"Ayr": 0, "Bath": 1, "Muck": 9, "Rum": 4})


def protected(*steps):
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["town"]), remainder="passthrough")
    model = make_pipeline(encode, *steps, Ridge()).fit(X, Y)
    ex = ihml.Explainer(model, X, Y)
    ex.labels = replace(ex.labels, privacy=decide([ex.X], [ex.X[:1]], 5, (), ()))
    return model, ex


def test_a_pooled_point_is_the_mean_over_the_rows_in_it():
    model, ex = protected()
    own = {town: model.predict(X.assign(town=town)) for town in X["town"].unique()}
    pool = (own["Muck"] + 2 * own["Rum"]) / 3
    curve = ihml.partial_dependence(ex, "town").table.set_index("value")["prediction"]
    assert dict(curve) == pytest.approx(
        {"Ayr": own["Ayr"].mean(), "Bath": own["Bath"].mean(), RARE: pool.mean()}
    )
    assert list(ihml.ice(ex, "town").table.query("value == @RARE")["prediction"]) == pytest.approx(list(pool))


def test_pooled_terms_still_add_up_and_name_no_level_even_when_scaled_and_multiplied():
    model, ex = protected(StandardScaler(), PolynomialFeatures(include_bias=False))
    effects = ihml.weight_effects(ex)
    totals = effects.table.groupby("row")["contribution"].sum() + effects.baseline
    assert list(totals) == pytest.approx(list(model.predict(X)))
    terms = pd.concat([effects.table["term"], ihml.coefficients(ex).table["term"]])
    assert terms.str.contains("Ayr").any() and not terms.str.contains("Muck|Rum").any()


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=12), st.integers(1, 12))
def test_merged_bins_keep_their_order_and_have_enough_rows(sizes, least):
    codes = merged(np.repeat(range(len(sizes)), sizes), least)
    assert (np.diff(codes) >= 0).all() and np.bincount(codes).min() >= min(least, sum(sizes))


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ([12_789, 50_000, 755_000], (10_000, 760_000)),
        ([0] * 5 + [0.317], (0, 0.32)),
        ([1872, 2010], (1870, 2010)),
        ([18] * 5 + [93], (18, 95)),
        ([-np.inf, 12_789, 755_000], (-np.inf, 760_000)),
        (pd.to_datetime(["1931-03-07", "2004-11-19"]), tuple(pd.to_datetime(["1931-01-01", "2004-12-31"]))),
        (
            pd.to_datetime(["2024-02-09 10:00", "2024-12-31 23:10"], utc=True),
            tuple(pd.to_datetime(["2024-02-01", "2025-01-01"], utc=True)),
        ),
        (pd.to_timedelta([3, 412], "D"), tuple(pd.to_timedelta([0, 420], "D"))),
        (pd.array([1.37, 9.21], "double[pyarrow]"), (1.3, 9.3)),
        (
            pd.to_datetime(["1700-02-03", "2020-01-05"]).as_unit("ns"),
            tuple(pd.to_datetime(["1700-01-01", "2020-12-31"])),
        ),
        ([pd.Timestamp("2001-02-03"), pd.Timestamp.max], (pd.Timestamp("2001-01-01"), pd.Timestamp.max)),
    ],
)
def test_an_end_that_few_rows_have_is_rounded_outwards(values, bounds):
    assert Privacy(5).bounds(pd.Series(values)) == bounds


@pytest.mark.parametrize(
    ("name", "values", "private"),
    [
        ("who", [f"P{row}" for row in range(300)], True),
        ("patient_id", [f"P{row % 30}" for row in range(300)], True),
        ("CustomerID", range(5000, 5300), True),
        ("product_name", list("abc") * 100, False),
        ("district", [f"D{row % 30}" for row in range(300)], False),
        ("days", range(300), False),
        ("body_mass_index", [17 + row % 28 for row in range(300)], False),
        ("years_at_address", [row % 40 for row in range(300)], False),
        ("row_index", range(300), True),
        ("patient_id", [row % 30 for row in range(300)], True),
    ],
)
def test_which_columns_identify(name, values, private):
    assert identifies(pd.Series(values, name=name)) == private


def test_no_dot_is_one_rows_target():
    _, ex = protected()
    dots = ihml.performance(ex).plot(kind="fit").collections[0].get_offsets()
    assert len(dots) == 12 and dots[:, 0].max() == pytest.approx(Y.nlargest(5).mean(), rel=0.1)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([*np.linspace(503.7, 900, 99), 987_654.0]),
        pd.Series([17, *range(21, 70), *range(21, 70), 93], dtype="uint8"),
        pd.Series([17, *range(21, 70), *range(21, 70), 93], dtype="Int64"),
        pd.Series(pd.date_range("2021-03-09", periods=100, freq="9D", tz="Europe/Paris", unit="s")),
        pd.Series(pd.to_timedelta(np.arange(3, 403, 4), "D")),
    ],
    ids=lambda column: str(column.dtype),
)
def test_grids_and_periods_stay_inside_the_extremes_and_ranges_outside(column):
    table = pd.DataFrame({"x": column, "z": np.arange(100.0)})
    ex = ihml.Explainer(lambda rows: 1.0 * (rows["x"] >= column.max()) + rows["z"], table, np.arange(100.0))
    ex.labels = replace(ex.labels, privacy=Privacy(5))
    periods = ihml.target_over_time(ex, "x").table
    for values in (
        ihml.partial_dependence(ex, "x").table["value"],
        ihml.partial_dependence(ex, "x", spacing="even").table["value"],
        ihml.ale(ex, "x").table["value"],
        pd.concat([periods["time"], periods["until"]]),
    ):
        assert column.min() < values.min() <= column.nsmallest(5).max()
        assert column.max() > values.max() >= column.nlargest(5).min()
    bins = ihml.describe_data(ex).parts[0].features["x"]
    assert bins["low"].min() < column.min() and bins["high"].max() > column.max()


def test_a_flag_that_few_rows_have_keeps_its_two_values():
    assert Privacy(5).inner_bounds(pd.Series([0] * 50 + [1])) == (0, 1)


def test_rounded_periods_do_not_make_an_overlap_a_forecast():
    table = pd.DataFrame({"day": np.arange(3, 203), "y": np.arange(200.0)})
    ex = ihml.Explainer(lambda rows: rows["day"], table[:100], "y")
    for start, is_forecast in ((100, True), (98, False)):
        both = ex, ex.on(table[start:], "y")
        for one in both:
            one.labels = replace(one.labels, privacy=Privacy(5))
        assert ("forecasting" in ihml.target_over_time(ex, "day", both[1]).summary()) == is_forecast


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (3, True),
        ("most_frequent", True),
        ((7, 7), True),
        ([["Ayr", "Bath"]], True),
        ("y ~ C(town, Treatment('Ayr'))", True),
        ("Rum", False),
        ("y ~ C(town, Treatment('Rum'))", False),
        ([["Ayr", "Bath", "Muck"]], False),
        ({"Rum": 1}, False),
        (["flu"], False),
        ([[7, 8]], False),
    ],
)
def test_which_settings_are_printed(value, shown):
    table = X.assign(code=[7, 8, 9] * 21, note="has flu")
    assert decide([table], [], 5, ["code", "note"], ()).shows_setting(value, table) == shown


def test_a_withheld_setting_keeps_its_name():
    encode = make_pipeline(SimpleImputer(strategy="constant", fill_value="Muck"), OneHotEncoder(drop=["Ayr"]))
    model = make_pipeline(make_column_transformer((encode, ["town"])), Ridge(2)).fit(X, Y)
    ex = ihml.Explainer(model, X, Y)
    assert "Muck" in ihml.describe_model(ex).to_csv()
    ex.labels = replace(ex.labels, privacy=decide([ex.X], [], 5, (), ()))
    printed = ihml.describe_model(ex).to_csv()
    assert "fill_value=(not shown)" in printed and "drop=['Ayr']" in printed and "Muck" not in printed


@pytest.mark.parametrize("lenient", [1, 2])
def test_the_stricter_side_of_a_comparison_decides(lenient):
    old, new = X.assign(who=[f"P{row}" for row in X.index]), X.assign(town=["Ayr", "Cork", "Rum"] * 21)
    sides = [(decide([old], [], lenient, (), ()), old), (decide([new], [], 5, ["x"], ()), new)]
    for privacy in (decide_jointly(sides), decide_jointly(sides[::-1])):
        towns = [town for town in ("Ayr", "Bath", "Cork", "Muck", "Rum") if privacy.shows_level("town", town)]
        assert towns == ["Ayr", "Bath", "Cork"] and privacy.private == {"who", "x"}


def test_many_small_groups_are_not_taken_for_ids():
    table = pd.DataFrame({"x": np.arange(400.0), "ward": [f"W{row % 20}" for row in range(400)]})
    ex = ihml.Explainer(lambda rows: rows["x"], table, table["x"], features=["x"]).on(table[:20])
    ex.labels = replace(ex.labels, privacy=Privacy(5))
    with pytest.raises(ihml.NotApplicable, match="enough rows"):
        ihml.group_performance(ex, "ward")
    ids = ihml.Explainer(lambda rows: rows["x"], table[:20], table["x"][:20], features=["x"])
    with pytest.raises(ihml.IhmlError, match="its own value"):
        ihml.group_performance(ids, "ward")


def test_a_list_of_levels_is_withheld_if_one_is_not_in_the_training_table():
    privacy = decide([X[:60]], [], 5, (), ())
    assert not privacy.shows_setting([["Ayr", "Bath", "Muck"]], X[:60])
    assert privacy.shows_setting([["Ayr", "Bath"]], X[:60]) and privacy.shows_setting(["auc"], X[:60])


@pytest.mark.parametrize(("known", "private"), [(0, set()), (1, {"fine"}), (4, {"fine"}), (5, set())])
def test_a_column_that_few_rows_fill_is_private(known, private):
    table = X.assign(fine=pd.Series([317.25] * known, dtype=float))
    assert decide([table], [], 5, (), ()).private == private
    assert not decide([table], [], 1, (), ()).private


def test_a_histogram_does_not_end_at_the_greatest_finite_value():
    table = pd.DataFrame({"x": [*range(99), 987_654, np.inf]})
    ex = ihml.Explainer(lambda rows: 1.0 * (rows["x"] > 50), table)
    ex.labels = replace(ex.labels, privacy=Privacy(5))
    bins = ihml.describe_data(ex).parts[0].features["x"]
    assert bins["high"].max() >= 990_000


@pytest.mark.parametrize("split", [ihml.target_over_time, ihml.performance_over_time, ihml.group_performance])
def test_a_private_column_names_no_period_or_group(split):
    table = pd.DataFrame({"x": np.arange(200.0), "born": pd.date_range("1970-03-09", periods=200)})
    ex = ihml.Explainer(lambda rows: rows["x"], table, table["x"] + 1, features=["x"])
    ex.labels = replace(ex.labels, privacy=decide([ex.X], [], 5, ["born"], ()))
    with pytest.raises(ihml.NotApplicable, match="born are private"):
        split(ex, "born")


@pytest.mark.parametrize("dtype", ["float32", "uint8", "Int64", "datetime64[s]", "timedelta64[s]"])
def test_a_cloud_of_rows_has_no_exact_extreme_but_an_explained_one(dtype):
    table = pd.DataFrame({"x": pd.Series([17, *range(21, 70), 253]) * (1000 if "[s]" in dtype else 1)})
    table = table.astype(dtype)
    shown = decide([table], [], 5, (), ()).masked(table)["x"]
    assert shown.min() < table["x"].min() and shown.max() > table["x"].max()
    assert shown[1:-1].equals(table["x"][1:-1])
    assert decide([table], [table[-1:]], 5, (), ()).masked(table)["x"].max() == table["x"].max()
