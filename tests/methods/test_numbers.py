"""Numbers at their edges: zeros after rounding, intervals of perfect samples, and the tails of a grid."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from toys import normal_table
from xgboost import XGBClassifier

import ihml

ROUNDING = re.compile(r"\de-(1[2-9]|[2-9]\d)")


def texts_of(result):
    return [result.summary(), *(text.get_text() for text in result.plot().texts)]


@pytest.fixture(
    scope="module", params=[(kind, engine) for kind in (0, 1, None) for engine in ("auto", "black box")]
)
def with_zeros(request):
    """A forest that predicts exactly 0 for many rows, for either class or an amount; and its predictions."""
    output, engine = request.param
    X = normal_table(150, 3)
    amounts = np.maximum(X.x0 + 0.3 * X.x1 * X.x2, 0)
    if output is None:
        model = RandomForestRegressor(7, random_state=0).fit(X, amounts)
        return ihml.Explainer(model, X, engine=engine), model.predict
    model = RandomForestClassifier(49, random_state=0).fit(X, amounts > 0)
    ex = ihml.Explainer(model, X, output=bool(output), engine=engine)
    return ex, lambda table: model.predict_proba(table)[:, output]


@pytest.mark.parametrize("explain", [ihml.shapley, ihml.break_down, ihml.lime])
def test_a_prediction_of_zero_is_told_as_zero(with_zeros, explain):
    ex, predict = with_zeros
    for row in np.flatnonzero(predict(ex.X) == 0)[:4]:
        texts = texts_of(explain(ex, [row]))
        assert re.search("is 0%?, against|real model 0%?$", "\n".join(texts), re.MULTILINE)
        assert not ROUNDING.search(" ".join(texts))


def test_break_down_and_curves_are_zero_where_the_model_is(with_zeros):
    ex, predict = with_zeros
    X = ex.X
    for row, steps in ihml.break_down(ex, np.arange(20)).table.groupby("row"):
        fixed = [dict(X.loc[row, steps["feature"][:count]]) for count in (1, 2, 3)]
        truth = [predict(X.assign(**values)).mean() for values in fixed]
        np.testing.assert_allclose(steps["cumulative"], truth, rtol=1e-9, atol=0)
    grid = [-3, -1, 0, 1, 3]
    truth = np.column_stack([predict(X.assign(x0=float(value))) for value in grid])
    assert (truth == 0).any()
    np.testing.assert_allclose(ihml.ice(ex, "x0", grid).table["prediction"], truth.ravel(), rtol=1e-9, atol=0)
    curve = ihml.partial_dependence(ex, "x0", grid).table["prediction"]
    np.testing.assert_allclose(curve, truth.mean(axis=0), rtol=1e-9, atol=0)


def test_a_mean_that_cancels_is_zero():
    X = normal_table(200, 2).pipe(lambda table: table - table.mean())
    product = ihml.Explainer(lambda table: table.x0 * table.x1, X)
    assert not ihml.partial_dependence(product, "x0").table["prediction"].any()
    linear = ihml.Explainer(LinearRegression().fit(X, X.x0 - 3 * X.x1), X)
    assert ihml.shapley(linear, [0]).baseline == ihml.break_down(linear, [0]).baseline == 0
    assert "the mean of 0 " in ihml.weight_effects(linear, [0]).summary()


@pytest.mark.parametrize(("tiny", "text"), [(3e-9, "under 0.0001%"), (3e-20, "under 0.0001%")])
def test_a_tiny_probability_stays(tiny, text):
    X = pd.DataFrame({"a": [0.0, 1.0] * 20, "b": np.arange(40.0)})
    ex = ihml.Explainer(lambda table: np.where(table.a > 0, 0.9, tiny), X, (X.a > 0).rename("y"))
    for result in ihml.shapley(ex, [0]), ihml.break_down(ex, [0]):
        texts = texts_of(result)
        assert f"is {text}, against" in texts[0]
        assert texts[-1] == text
    assert ihml.partial_dependence(ex, "a").table["prediction"][0] == pytest.approx(tiny, rel=1e-6, abs=0)


def test_a_tree_keeps_a_tiny_leaf():
    X = pd.DataFrame({"a": [0.0, 1.0] * 20})
    ex = ihml.Explainer(DecisionTreeRegressor().fit(X, np.where(X.a > 0, 0.9, 3e-9)), X)
    assert ihml.partial_dependence(ex, "a").table["prediction"][0] == pytest.approx(3e-9, rel=1e-6, abs=0)
    assert "is 3 × 10⁻⁹, against" in ihml.shapley(ex, [0]).summary()


def scored(probabilities, y, **settings):
    X = pd.DataFrame({"p": probabilities, "w": settings.pop("w", 1.0), "side": np.arange(len(y)) % 2})
    return ihml.Explainer(lambda table: table.p, X, np.asarray(y), features=["p"], weights="w", **settings)


def metrics_of(ex):
    return ihml.performance(ex).table.set_index("metric")


def wilson(hits, rows):
    return pytest.approx(tuple(stats.binomtest(hits, rows).proportion_ci(method="wilson")), abs=1e-6)


def test_shares_get_wilson_intervals_on_their_denominators():
    y = [1] * 8 + [0] * 52
    ends = metrics_of(scored([0.9] * 5 + [0.1] * 55, y))[["low", "high"]]
    assert tuple(ends.loc["Precision"]) == wilson(5, 5)
    for name, right, rows in (("Recall", 5, 8), ("Accuracy", 57, 60)):  # three misses: Poisson's upper end
        assert ends.low[name] == pytest.approx(wilson(right, rows).expected[0])
        assert ends.high[name] == pytest.approx(1 - stats.chi2.ppf(0.025, 6) / 2 / rows)
    ends = metrics_of(scored([0.1] * 57 + [0.9] * 3, y))[["low", "high"]]
    assert tuple(ends.loc["Precision"]) == wilson(0, 3)


def test_weights_count_as_effective_rows():
    # Weights of 4, 1, 1, 1 and 1 give 8² / 20 = 3.2 rows, all of them hits.
    table = metrics_of(scored([0.9] * 5 + [0.1] * 20, [1] * 5 + [0] * 20, w=[4] + [1] * 24))
    assert table.low["Precision"] == pytest.approx(3.2 / (3.2 + stats.norm.ppf(0.975) ** 2))


@pytest.mark.parametrize("sure", [0.9, 1.0])
def test_a_perfect_sample_leaves_doubt(sure):
    ex = scored([sure] * 6 + [1 - sure] * 94, [1] * 6 + [0] * 94)
    table, groups = metrics_of(ex), ihml.group_performance(ex, "side").table
    for one in table, groups:
        assert (one["high"] - one["low"] > 0.02).all()
        assert ((one["low"] <= one["value"]) & (one["value"] <= one["high"])).all()
    assert table.value["ROC AUC"] == pytest.approx(1)
    assert 0.7 < table.low["ROC AUC"] < 0.9
    found = groups.query("metric == 'True positive rate'").iloc[0]
    assert (found["low"], found["high"]) == pytest.approx((3 / (3 + stats.norm.ppf(1 - 0.025 / 2) ** 2), 1))


def test_a_perfect_regressor_gets_no_interval():
    X = normal_table(80, 1).assign(side=np.arange(80) % 2)
    ex = ihml.Explainer(lambda table: table.x0, X, X.x0.rename("y"), features=["x0"])
    assert metrics_of(ex)[["low", "high"]].isna().all(axis=None)
    assert ihml.group_performance(ex, "side").table.query("metric == 'MAE'")["high"].isna().all()


def test_intervals_cover_the_truth_with_five_positives():
    random, y, gap = np.random.default_rng(0), np.r_[np.ones(5, int), np.zeros(95, int)], 2.4
    truth = pd.Series(stats.norm.cdf([gap / 2**0.5, gap / 2]), ["ROC AUC", "Balanced accuracy"])
    covered = []
    for _ in range(100):
        table = metrics_of(scored(special.expit(random.normal(gap * (y - 0.5))), y)).loc[truth.index]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    assert (np.mean(covered, axis=0) >= 0.9).all()


@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(3), XGBClassifier(reg_lambda=0, min_child_weight=0, learning_rate=1)]
)
def test_log_loss_is_that_of_scikit_learn_for_certain_mistakes(model):
    X = normal_table(300, 2)
    y = (X.x0 + np.random.default_rng(1).normal(size=300) > 0).astype(int).to_numpy()
    chances = model.fit(X[:150], y[:150]).predict_proba(X)
    assert chances[np.arange(300), y].min() < np.finfo(chances.dtype).eps
    ex, truth = ihml.Explainer(model, X, y), pytest.approx(log_loss(y, chances), rel=2e-3)
    assert metrics_of(ex).value["Log loss"] == truth
    assert ihml.permutation_importance(ex).baseline == truth


def grid_points(ex, feature, asked=None):
    table = ihml.partial_dependence(ex, asked or feature).table
    return table.loc[table["feature"] == feature, "value"].tolist()


@pytest.mark.parametrize("engine", ["auto", "black box"])
@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("rare", [3, 10])
def test_the_grid_reaches_a_rare_class(engine, side, rare):
    X = normal_table(2000, 2)
    y = (side * X.x0).rank(ascending=False) <= rare
    model = RandomForestClassifier(20, random_state=0).fit(X, y)
    ex = ihml.Explainer(model, X, engine=engine)
    curve = ihml.partial_dependence(ex, "x0").table
    truth = [model.predict_proba(X.assign(x0=value))[:, 1].mean() for value in curve["value"]]
    np.testing.assert_allclose(curve["prediction"], truth, atol=1e-9)
    assert max(truth) > 0.6
    assert ihml.pd_importance(ex).table["feature"][0] == "x0"
    assert ihml.ice(ex, "x0", rows=[0]).table["value"].tolist() == curve["value"].tolist()


@pytest.mark.parametrize("engine", ["auto", "black box"])
@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression(), PoissonRegressor(alpha=0)])
@pytest.mark.parametrize("outlier", [-80.0, 80.0])
def test_an_outlier_under_a_linear_model_does_not_take_the_axis(model, engine, outlier):
    X = normal_table(1000, 2)
    model.fit(X, (X.x0 + X.x1 + np.random.default_rng(1).normal(size=1000) > 0).astype(int))
    X.loc[0, "x0"] = outlier
    assert np.abs(grid_points(ihml.Explainer(model, X, engine=engine), "x0")).max() < 4


def test_the_grid_stops_at_the_nearest_point_that_shows_the_change():
    X = pd.DataFrame({"a": np.r_[np.arange(1999), 10**6]})
    points = grid_points(ihml.Explainer(lambda table: table.a / 2000 + (table.a > 1992), X), "a")
    assert points[:-1] == np.quantile(X.a, np.linspace(0.01, 0.99, 20), method="inverted_cdf").tolist()
    assert points[-1] == 1995
    assert grid_points(ihml.Explainer(lambda table: table.a**2, X), "a") == points[:-1]


@pytest.mark.parametrize("far", [1, 8])
def test_a_far_tail_with_a_step_is_drawn(far):
    X = pd.DataFrame({"a": np.r_[np.linspace(0, 1, 2000 - far), np.full(far, 50.0)]})
    result = ihml.partial_dependence(ihml.Explainer(lambda table: 5.0 * (table.a > 9), X), "a")
    assert result.table.iloc[-1][["value", "prediction"]].tolist() == pytest.approx([50, 5])
    assert result.plot().get_xlim()[1] >= 50


def test_dates_with_gaps_reach_their_tail():
    days = pd.Series(pd.date_range("2020-01-01", periods=1000))
    X = pd.DataFrame({"day": days.mask(days.index % 100 == 50)})
    points = grid_points(ihml.Explainer(lambda table: 5.0 * (table.day > days[996]), X), "day")
    assert points[-2] > days[996]
    assert pd.isna(points[-1])


@pytest.mark.parametrize("engine", ["auto", "black box"])
def test_a_grid_does_not_depend_on_the_other_features(engine):
    X = normal_table(1000, 5)
    model = RandomForestRegressor(10, random_state=0).fit(X, X.x0 + 9 * (X.x1 > X.x1.quantile(0.995)))
    together = ihml.Explainer(model, X, engine=engine)
    for name in X:
        alone = ihml.Explainer(model, X, engine=engine)
        assert grid_points(together, name, list(X)) == grid_points(alone, name)
    assert len(grid_points(together, "x1")) > 20
