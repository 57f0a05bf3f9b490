"""The overview, a feature's profile, a case and engineered features, against closed forms and plain loops."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from toys import Products, normal_table

import ihml
from ihml.core.wording import within

X = normal_table(300, 5)


def shapes(X):
    return 3 * X["x0"] - 2 * X["x1"] - X["x2"] ** 2 / 2 + X["x3"].abs() / 2


def test_each_feature_gets_its_direction_and_the_ends_of_its_curve():
    overview = ihml.feature_overview(ihml.Explainer(shapes, X, shapes(X)))
    table = overview.table.set_index("feature")
    assert table["direction"].tolist() == ["rises", "falls", "rises, then falls", "falls, then rises", "flat"]
    low, high = np.quantile(X["x0"], [0.01, 0.99], method="inverted_cdf")
    assert table["highest"]["x0"] - table["lowest"]["x0"] == pytest.approx(3 * (high - low))
    assert overview.leading == ["x0", "x1", "x2", "x3"]


def test_models_share_one_paragraph_that_names_their_difference():
    rival = ihml.Explainer(lambda X: shapes(X) + 4 * X["x1"], X, name="Rival")
    summary = ihml.feature_overview([ihml.Explainer(shapes, X), rival]).summary()
    assert "\n" not in summary and "Rival differs most at x1 = " in summary


def test_fidelity_of_a_product_is_what_its_main_effects_explain():
    grid = pd.DataFrame([(a, b) for a in (0, 1) for b in (0, 1)], columns=["a", "b"])
    # The variance of a·b is 3/16, of which each main effect has 1/16.
    assert ihml.fidelity(ihml.Explainer(lambda X: X["a"] * X["b"], grid)).table[
        "share"
    ].tolist() == pytest.approx([1 / 3, 2 / 3])
    assert ihml.fidelity(ihml.Explainer(shapes, X)).table["share"].iloc[3] == pytest.approx(1)


def test_a_profile_names_the_partner_and_the_wrong_step():
    table = X.assign(kind=np.where(X.index % 2, "a", "b"))
    ex = ihml.Explainer(lambda X: X["x0"] * np.where(X["kind"] == "a", 2, -1) + X["x1"], table)
    profile = ihml.feature_profile(ex, "x0", expected="increasing")
    assert "x0 rises where kind is a, and falls where kind is b" in profile.summary()
    assert "should rise, but for one row in twenty it falls" in profile.summary()
    lines = profile.aggregates().query("among == 'kind: a'")
    assert np.diff(lines["prediction"]) / np.diff(lines["value"]) == pytest.approx(2)
    alike = ihml.feature_profile(ex, "x1")
    assert alike.table["low"].to_numpy() == pytest.approx(alike.table["high"])
    assert "partner" not in set(alike.aggregates()["panel"]) and "where" not in alike.summary()


def test_a_case_is_placed_among_the_rows():
    case = ihml.describe_case(ihml.Explainer(shapes, X, shapes(X) + 1), 7)
    assert (case.prediction, case.actual) == pytest.approx((shapes(X)[7], shapes(X)[7] + 1))
    assert case.percentile == pytest.approx((shapes(X).rank()[7] - 0.5) / 300)
    assert case.table["percentile"].to_numpy() == pytest.approx((X.rank().iloc[7] - 0.5) / 300)


def test_rows_that_tie_with_a_case_are_neither_above_nor_below_it():
    table = pd.DataFrame({"a": [0] * 6 + [1] * 4, "b": [1, 1, *range(2, 10)], "c": [9] * 3 + [0] * 7})
    case = ihml.describe_case(ihml.Explainer(lambda X: X["c"], table), 0)
    assert case.lower == pytest.approx(0.7)
    assert case.worded().iloc[:, -1].tolist() == ["as in 60%", "as in 20%", "as in 30%"]


def test_a_row_is_unusual_by_its_values_or_by_their_combination():
    table = X.assign(x1=X["x0"] + X["x1"] / 10)
    ex, usual = ihml.Explainer(shapes, table), table[:1] * 0
    assert not ihml.describe_case(ex, usual).unusual
    assert "x0 = 9, beyond anything" in ihml.describe_case(ex, usual.assign(x0=9.0)).trust_note()
    assert (
        "Few rows in the table are like" in ihml.describe_case(ex, usual.assign(x0=2.0, x1=-2.0)).trust_note()
    )
    assert sum(ihml.describe_case(ex, row).unusual for row in range(100)) <= 4


def test_what_if_curves_run_through_the_row():
    table = ihml.what_if(ihml.Explainer(shapes, X), 7, ["x0", "x2"]).table
    assert table.query("own")["value"].tolist() == X.loc[7, ["x0", "x2"]].tolist()
    truth = [shapes(X[7:8].assign(**{line.feature: line.value})).item() for line in table.itertuples()]
    assert table["prediction"].tolist() == pytest.approx(truth)


@pytest.mark.parametrize("method", ["sampling", "kernel"])
def test_a_sampled_group_is_one_player(method):
    ex, groups = ihml.Explainer(Products(5, 3), X), {"pair": ["x0", "x3"]}
    exact, sampled = (ihml.shapley(ex, [0], way, groups=groups).table for way in ("exact", method))
    assert exact["feature"].tolist() == ["pair", "x1", "x2", "x4"]
    assert (abs(exact["contribution"] - sampled["contribution"]) <= 4 * sampled["std_error"] + 1e-9).all()
    with pytest.raises(ihml.IhmlError, match="Keep it in one"):
        ihml.shapley(ex, [0], groups=groups | {"other": ["x0"]})


def with_ratio(table):
    return table.assign(ratio=table["x0"] / (5 + table["x1"]))


def test_an_engineered_column_is_measured_by_its_name():
    ratio = with_ratio(X)["ratio"]
    model = make_pipeline(FunctionTransformer(with_ratio), StandardScaler(), LinearRegression()).fit(
        X, -4 * ratio
    )
    (line,) = ihml.engineered_features(ihml.Explainer(model, X)).table.itertuples()
    assert (line.term, line.direction) == ("ratio", "falls")
    assert line.importance == pytest.approx(4 * (ratio - ratio.quantile(0.5, "lower")).abs().mean())
    with pytest.raises(ihml.NotApplicable):
        ihml.engineered_features(ihml.Explainer(make_pipeline(StandardScaler(), Ridge()).fit(X, ratio), X))


def test_words_are_measured_by_removing_them():
    random = np.random.default_rng(0)
    table = X.assign(note=[" ".join(random.choice(["good", "bad", "the", "an"], 2, False)) for _ in X.index])
    good, bad = (table["note"].str.contains(word) for word in ("good", "bad"))
    encode = make_column_transformer((CountVectorizer(), "note"), remainder="passthrough", sparse_threshold=1)
    model = make_pipeline(encode, LinearRegression()).fit(table, 3 * good - 2 * bad)
    found = ihml.engineered_features(ihml.Explainer(model, table)).table
    slopes = dict(zip(sorted(["good", "bad", "the", "an"]), model[-1].coef_, strict=False))
    for word, slope in slopes.items():
        line = found.set_index("term").loc[f"“{word}” in note"]
        assert line["importance"] == pytest.approx(abs(slope) * table["note"].str.contains(word).mean())
        assert line["direction"] == ("rises" if slope > 0 else "falls")


def test_a_wrapped_model_goes_by_what_it_wraps():
    logged = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp).fit(X, np.exp(X["x0"]))
    calibrated = CalibratedClassifierCV(LogisticRegression()).fit(X, X["x0"] > 0)
    assert [ihml.Explainer(one, X).name for one in (logged, calibrated)] == [
        "Ridge",
        "Calibrated LogisticRegression",
    ]


def test_a_spline_basis_is_no_level():
    model = smf.ols("y ~ bs(x0, df=3)", X.assign(y=shapes(X))).fit()
    assert set(ihml.coefficients(ihml.Explainer(model, X)).table["term"]) == {
        f"x0, spline {k}" for k in (1, 2, 3)
    }


def test_a_figure_says_what_it_leaves_out():
    many = [ihml.Explainer(shapes, X[:20], name=f"M{k}") for k in range(9)]
    assert "first 6 of 9 models" in ihml.partial_dependence(many, "x0").plot().figure.get_supxlabel()
    assert "first 8 of 9 panels" in ihml.shapley(many, [0]).plot().figure.get_supxlabel()


def test_a_loss_over_all_classes_says_so():
    y = pd.qcut(X["x0"], 3, labels=list("abc"))
    ex = ihml.Explainer(LogisticRegression().fit(X, y), X, y, output="b")
    assert "all classes" in ihml.permutation_importance(ex).summary()
    assert "all classes" not in ihml.partial_dependence(ex, "x0").summary()


def test_digits_follow_the_uncertainty():
    assert within(0.0256, [0.01654, 0.00336, 0.029]) == ["0.017", "0.003", "0.029"]
    assert within(6512, [26918.4, -23601], "$") == ["$26,900", "−$23,600"]
    assert [ihml.text.number(one) for one in (0.0034, 9e-7)] == ["0.0034", "9 × 10⁻⁷"]
    assert ihml.text.number(0.99996, "probability") == "over 99.99%"


def test_a_step_in_the_middle_of_a_curve_is_placed_there():
    ex = ihml.Explainer(lambda X: 1.0 * (X["age"] > 50), pd.DataFrame({"age": np.arange(101)}))
    summary = ihml.partial_dependence(ex, "age", grid=[0, 20, 40, 60, 80, 100]).summary()
    assert "stays near 0 up to age = 40, then rises to 1 at 60, then stays near 1." in summary


def test_a_reading_gives_each_reason_with_its_sign():
    table = pd.DataFrame({"a": [-3, 3], "b": [2, -2], "c": [2, -2]})
    summary = ihml.shapley(ihml.Explainer(lambda X: 10 + X.sum(axis=1), table), [0]).summary()
    assert "10, and is moved most by a = −3 (−3), b = 2 (+2) and c = 2 (+2)." in summary


@pytest.mark.parametrize("background", ["every", 0])
def test_another_background_is_checked_like_the_first(background):
    with pytest.raises(ihml.IhmlError, match="background"):
        ihml.Explainer(shapes, X).against(background)
