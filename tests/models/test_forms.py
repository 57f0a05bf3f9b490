"""A table in memory reaches the model as it was given."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pytest
from kinds import NUMBERS, T, encoded
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder
from xgboost import XGBRegressor

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
A = np.random.default_rng(0).normal(size=(80, 2))
Y = A @ [1, 2]


def behind(step):
    return make_pipeline(FunctionTransformer(step), Ridge())


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (
            XGBRegressor(n_estimators=3),
            pd.DataFrame(A, columns=pd.MultiIndex.from_product([["spend"], ["a", "b"]])),
        ),
        (behind(lambda rows: (rows[0] * rows[1]).to_frame()), pd.DataFrame(A)),
        (behind(lambda rows: rows[:, ::-1] ** 2), A),
        (behind(lambda rows: rows.with_columns(polars.col("a") * 2)), polars.DataFrame(A, schema=["a", "b"])),
        (make_pipeline(TfidfVectorizer(), Ridge()), pd.Series(["very good", "too slow"] * 40, name="remark")),
        (
            behind(lambda rows: rows["day"].map(datetime.date.weekday).to_frame()),
            pd.DataFrame({"day": pd.date_range("2024", periods=80).date}),
        ),
        (
            behind(lambda rows: rows.select_dtypes("object").astype(float)),
            pd.DataFrame({"x": list(map(Decimal, range(80))), "z": 1.0}),
        ),
    ],
)
def test_labels_types_and_container_are_the_owners(model, table):
    ex = ihml.Explainer(model.fit(table, Y), table, Y)
    assert ex.predict() == pytest.approx(model.predict(table), rel=1e-5)
    shares = ihml.shapley(ex, rows=[3])
    assert shares.baseline + shares.table["contribution"].sum() == pytest.approx(ex.predict([3])[0], abs=1e-5)


def test_an_index_that_the_model_reads_is_a_feature():
    table = pd.DataFrame(A, pd.date_range("2024", periods=80, freq="h", name="when"), ["a", "b"])
    model = behind(lambda rows: rows.assign(hour=rows.index.hour)).fit(table, Y + table.index.hour)
    ex = ihml.Explainer(model, table)
    assert ex.features == ("when", "a", "b") and ex.predict() == pytest.approx(model.predict(table))
    assert ex.on(table[5:9]).predict() == pytest.approx(model.predict(table[5:9]))
    assert ihml.Explainer(behind(np.square).fit(table, Y), table).features == ("a", "b")


@pytest.mark.parametrize("stored_zeros", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
def test_cells_that_a_sparse_matrix_lacks_are_missing_to_xgboost(stored_zeros, scaled):
    table = sparse.csr_matrix(np.where(A > 0, A, 0))
    if stored_zeros:
        table.data[::3] = 0
    y = 5 * (A[:, 0] <= 0) + table.toarray().sum(axis=1)
    model = XGBRegressor(n_estimators=9)
    model = (make_pipeline(MaxAbsScaler(), model) if scaled else model).fit(table, y)
    ex = ihml.Explainer(model, table, y)
    assert ex.predict() == pytest.approx(model.predict(table), abs=1e-5)
    assert stored_zeros or ex.engine.name == "trees"


def test_a_later_step_says_nothing_about_columns_behind_the_owners_own():
    table = pd.DataFrame({"size": A[:, 0], "member": np.where(A[:, 1] > 0, "Yes", "No")})

    def clean(rows):
        return rows.assign(
            member=rows["member"].map({"Yes": 1, "No": 0}), size=np.where(rows["size"] > 0, "big", "small")
        )

    encode = make_column_transformer((OneHotEncoder(), ["size"]), ("passthrough", ["member"]))
    model = make_pipeline(FunctionTransformer(clean), encode, Ridge()).fit(table, Y)
    ex = ihml.Explainer(model, table)
    assert ex.predict() == pytest.approx(model.predict(table)) and not ex.notes


MODEL = encoded(Ridge()).fit(T[["plan", *NUMBERS]], T["spend"])


def test_a_later_month_and_unseen_gaps_are_counted():
    later = T.assign(plan=["tin"] * 148 + [None] * 2)
    test = ihml.Explainer(MODEL, T, "spend").on(later, "spend")
    assert test.predict() == pytest.approx(MODEL.predict(later))
    assert test.notes == (
        "The model never saw these levels: “tin” of plan (148 rows).",
        "These columns have gaps, which they did not have in training: plan (2 rows).",
    )


def test_a_failure_names_the_row_and_the_column():
    gapped = T.assign(age=T["age"].mask(T.index == 77))
    for attempt in (lambda: ihml.Explainer(MODEL, gapped), lambda: ihml.Explainer(MODEL, T).on(gapped)):
        with pytest.raises(ihml.IhmlError, match="failed on row 77, where 'age' has a gap"):
            attempt()


def test_a_target_may_have_a_number_for_its_name():
    table = pd.DataFrame(np.c_[A, Y])
    assert list(ihml.Explainer(Ridge().fit(A, Y), table, 2).y) == list(Y)
