"""Pooled levels have the numbers of the levels in them, and no mean rests on a few rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import ihml
from ihml.core.binning import merged
from ihml.core.privacy import RARE, Privacy, decide, identifies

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
    ],
)
def test_which_columns_identify(name, values, private):
    assert identifies(pd.Series(values, name=name)) == private


def test_no_dot_is_one_rows_target():
    _, ex = protected()
    dots = ihml.performance(ex).plot(kind="fit").collections[0].get_offsets()
    assert len(dots) == 12 and dots[:, 0].max() == pytest.approx(Y.nlargest(5).mean(), rel=0.1)
