"""Scores, coefficients and tree importances against the libraries that define them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from kinds import FEATURES, NUMBERS, T, encoded
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import ihml

X = T[FEATURES]


def scores(model, target):
    ex = ihml.Explainer(model.fit(X, T[target]), T, target, weights="years")
    return ihml.performance(ex).table.set_index("metric")["value"].to_dict()


def test_scores_of_a_regressor():
    ours, given = scores(model := encoded(Ridge()), "spend"), (T["spend"], model.predict(X))
    theirs = {
        "RMSE": metrics.root_mean_squared_error,
        "MAE": metrics.mean_absolute_error,
        "R²": metrics.r2_score,
    }
    for name, score in theirs.items():
        assert ours[name] == pytest.approx(score(*given, sample_weight=T["years"]))


def test_scores_of_a_classifier():
    ours = scores(model := encoded(LogisticRegression()), "left")
    chances, hit = model.predict_proba(X)[:, 1], T["left"] == "yes"
    for name, score, guess in [
        ("ROC AUC", metrics.roc_auc_score, chances),
        ("Average precision", metrics.average_precision_score, chances),
        ("Log loss", metrics.log_loss, chances),
        ("Brier score", metrics.brier_score_loss, chances),
        ("Balanced accuracy", metrics.balanced_accuracy_score, chances > 0.5),
        ("Precision", metrics.precision_score, chances > 0.5),
        ("Recall", metrics.recall_score, chances > 0.5),
    ]:
        assert ours[name] == pytest.approx(score(hit, guess, sample_weight=T["years"])), name


def test_selection_rates_by_group():
    model = encoded(LogisticRegression()).fit(X, T["left"])
    table = ihml.group_performance(ihml.Explainer(model, T, "left"), "plan").table
    rates = table[table["metric"] == "Selection rate"].set_index("group")
    chosen = pd.Series(model.predict(X) == "yes").groupby(T["plan"])
    assert rates["value"].to_dict() == pytest.approx(chosen.mean().to_dict())
    interval = stats.binomtest(chosen.sum()["gold"], chosen.size()["gold"]).proportion_ci(
        1 - 0.05 / len(rates), method="wilson"
    )
    assert list(rates.loc["gold", ["low", "high"]]) == pytest.approx(list(interval), abs=1e-6)


def test_correlation_is_spearmans():
    table = T[["age", "spend", "claims"]]
    found = ihml.correlation(ihml.Explainer(lambda rows: rows["age"], table))
    for first, second, value in found.table[["feature", "feature_2", "correlation"]].to_numpy():
        assert value == pytest.approx(stats.spearmanr(table[first], table[second]).statistic)
    assert {"age", "spend"} <= set(next(iter(found.groups.values())))


@pytest.mark.parametrize("target", ["spend", "left"])
def test_t_statistics(target):
    y = T["spend"] if target == "spend" else (T["left"] == "yes") * 1
    model = (
        LinearRegression() if target == "spend" else LogisticRegression(C=np.inf, solver="newton-cholesky")
    )
    theirs = (sm.OLS if target == "spend" else sm.GLM)(
        y, sm.add_constant(T[NUMBERS]), **({} if target == "spend" else {"family": sm.families.Binomial()})
    ).fit()
    ours = ihml.coefficients(ihml.Explainer(model.fit(T[NUMBERS], y), T, y)).table.set_index("term")["abs_t"]
    assert list(ours[NUMBERS]) == pytest.approx(list(theirs.tvalues[NUMBERS].abs()), rel=1e-3)
    direct = ihml.coefficients(ihml.Explainer(theirs, T, y)).table.set_index("term")["coefficient"]
    assert direct.to_dict() == pytest.approx(theirs.params[NUMBERS].to_dict())
    assert "abs_t" not in ihml.coefficients(ihml.Explainer(model, T[:40], y[:40])).table


@pytest.mark.parametrize("center", [True, False])
def test_weight_effects_add_up_under_readable_names(center):
    model = encoded(make_pipeline(PolynomialFeatures(2), Ridge())).fit(X, T["spend"])
    effects = ihml.weight_effects(ihml.Explainer(model, X), center=center)
    assert {"plan = gold × monthly fee", "age²"} <= set(effects.table["term"])
    totals = effects.table.groupby("row")["contribution"].sum()
    assert list(totals + effects.baseline) == pytest.approx(list(model.predict(X)))


def test_xgboosts_own_measures_by_original_feature():
    model = encoded(xgboost.XGBRegressor(n_estimators=9)).fit(X, T["spend"])
    ex, booster = ihml.Explainer(model, X), model[-1].get_booster()
    gains = booster.get_score(importance_type="total_gain")
    ours = ihml.tree_importance(ex).table.set_index("feature")["total_gain"]
    assert ours["plan"] == pytest.approx(sum(gains.get(f"f{k}", 0) for k in range(3)))
    own = booster.predict(xgboost.DMatrix(model[0].transform(X[:1])), pred_contribs=True)[0]
    paths = ihml.shapley(ex, [0], "tree_path").table["contribution"]
    assert list(paths) == pytest.approx([own[:3].sum(), *own[3:5]], rel=1e-5)


@pytest.mark.parametrize("method", [ihml.tree_importance, ihml.oob_importance, ihml.coefficients])
def test_a_model_without_such_a_measure_says_so(method):
    with pytest.raises(ihml.NotApplicable):
        method(ihml.Explainer(IsolationForest(n_estimators=3).fit(T[NUMBERS]), T))


def test_out_of_bag_importance_needs_the_training_rows():
    model = encoded(RandomForestRegressor(20, random_state=0)).fit(X, T["age"] * 2)
    table = ihml.oob_importance(ihml.Explainer(model, X, T["age"] * 2)).table
    assert table["feature"][0] == "age" and table["importance"][0] == pytest.approx(
        8 * T["age"].var(), rel=0.15
    )
    with pytest.raises(ihml.NotApplicable, match="own training rows"):
        ihml.oob_importance(ihml.Explainer(model, X[::-1], T["age"]))


def test_out_of_bag_importance_needs_every_class_out_of_bag():
    y = T["age"] > T["age"].quantile(0.95)
    model = RandomForestClassifier(20, class_weight="balanced", random_state=0).fit(T[NUMBERS], y)
    ex = ihml.Explainer(model, T[NUMBERS], y)
    # scikit-learn's later versions draw the bootstrap by the weights.
    if np.mean([y.iloc[bag].mean() for bag in model.estimators_samples_]) > 0.4:
        with pytest.raises(ihml.NotApplicable, match="bootstrap favours “True”"):
            ihml.oob_importance(ex)
    else:
        assert ihml.oob_importance(ex).table["feature"][0] == "age"
