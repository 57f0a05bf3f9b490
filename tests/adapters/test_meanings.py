"""What an output or a coefficient's error means is taken from the library that made it."""

import catboost
import lifelines
import lightgbm
import numpy as np
import pandas as pd
import pytest
from converter import to_onnx
from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV
from scipy import special
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.linear_model import CoxPHSurvivalAnalysis, IPCRidge
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM, ROWS = np.random.default_rng(0), 200
X = pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["load", "heat"])
WEAR = (X["load"] + 0.5 * X["heat"] + RANDOM.normal(0, 0.6, ROWS)).rename("wear")
FAILED, LIFE, SEEN = (WEAR > 0.4).astype(int), np.exp(2 - WEAR), RANDOM.random(ROWS) < 0.8
CAT = {"iterations": 9, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


@pytest.mark.parametrize("alpha", ["0.1", "1e-1", "1e-1;delta=1e-5"])
def test_catboost_quantile_in_any_notation(alpha):
    model = catboost.CatBoostRegressor(loss_function=f"Quantile:alpha={alpha}", **CAT).fit(X, WEAR)
    assert ihml.Explainer(model, X, WEAR).model.family.quantile == 0.1


def test_catboost_mean_and_variance():
    model = catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **CAT).fit(X, WEAR)
    mean, variance = (ihml.Explainer(model, X, WEAR, output=output) for output in (0, 1))
    np.testing.assert_allclose(np.column_stack([mean.predict(), variance.predict()]), model.predict(X))
    assert mean.has_target and not variance.has_target and variance.target == "variance"


def test_a_custom_objective_gives_a_raw_score_unless_the_model_is_a_regressor():
    def logistic(raw, data):
        chance = special.expit(raw)
        return chance - data.get_label(), chance * (1 - chance)

    settings = {"verbose": -1, "n_jobs": 1}
    booster = lightgbm.train({"objective": logistic, **settings}, lightgbm.Dataset(X, FAILED), 5)
    for model in (booster, lightgbm.Booster(model_str=booster.model_to_string())):
        ex = ihml.Explainer(model, X, FAILED)
        assert ex.target == "raw score" and not ex.has_target
        assert ex.predict() == pytest.approx(booster.predict(X))
    squares = lightgbm.LGBMRegressor(objective=lambda y, raw: (raw - y, np.ones(len(y))), **settings)
    assert ihml.Explainer(squares.fit(X, WEAR), X, WEAR).has_target


def test_glum_with_a_penalty_found_by_cross_validation():
    model = GeneralizedLinearRegressorCV(n_alphas=3, cv=2).fit(X, WEAR)
    found = ihml.coefficients(ihml.Explainer(model, X, WEAR))
    assert list(found.table["coefficient"]) == pytest.approx(model.coef_) and "penalised" in found.summary()


@pytest.mark.parametrize("intercept", [True, False])
def test_glum_stored_errors_are_its_own(intercept):
    model = GeneralizedLinearRegressor(fit_intercept=intercept)
    model.fit(X, WEAR, store_covariance_matrix=True, clusters=np.arange(ROWS) % 7)
    own = model.coef_table().rename({"intercept": "(intercept)"})
    ours = ihml.coefficients(ihml.Explainer(model, X, WEAR)).with_intercept.set_index("term").loc[own.index]
    np.testing.assert_allclose(
        ours[["std_error", "low", "high", "p_value"]], own[["se", "ci_lower", "ci_upper", "p_value"]]
    )


@pytest.mark.parametrize(
    ("settings", "tested"), [({"alpha": 0}, True), ({"C": np.inf}, True), ({}, False), ({"C": 9}, False)]
)
def test_a_logistic_fit_is_tested_only_without_a_penalty(settings, tested):
    model = LogisticRegression(**settings).fit(X, FAILED)
    assert ("std_error" in ihml.coefficients(ihml.Explainer(model, X, FAILED)).table) == tested


def test_a_fit_that_is_not_the_best_may_have_had_weights_or_bounds():
    weighted = LogisticRegression(alpha=0, class_weight="balanced").fit(X, FAILED)
    bounded = GeneralizedLinearRegressor(upper_bounds=np.array([0.2, 9])).fit(X, WEAR)
    for model, target in ((weighted, FAILED), (bounded, WEAR)):
        found = ihml.coefficients(ihml.Explainer(model, X, target))
        assert "std_error" not in found.table and "or with weights or bounds" in found.summary()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (SGDClassifier(random_state=0), None),
        (GradientBoostingClassifier(n_estimators=9), {"raw_scores": True}),
    ],
)
def test_onnx_scores_are_no_probabilities(model, options, tmp_path):
    values = X.to_numpy("float32")
    graph = to_onnx(model.fit(values, FAILED), values[:1], options=options)
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    ex = ihml.Explainer(ihml.load_model(tmp_path / "m.onnx"), X, FAILED)
    assert ex.target == "raw score" and not ex.classes
    assert ex.predict() == pytest.approx(model.decision_function(values), abs=1e-4)


@pytest.mark.parametrize("threshold", [-0.3, 0.2])
def test_a_cut_off_on_half_the_log_odds(threshold):
    boosting = GradientBoostingClassifier(loss="exponential", n_estimators=15, random_state=0)
    model = FixedThresholdClassifier(boosting, threshold=threshold, response_method="decision_function")
    ex = ihml.Explainer(model.fit(X, FAILED), X, FAILED)
    assert list(ex.predict() >= ex.threshold) == list(model.predict(X) == 1)


@pytest.mark.parametrize(
    "model",
    [
        CoxPHSurvivalAnalysis(),
        IPCRidge(),
        FastSurvivalSVM(rank_ratio=1.0),
        FastSurvivalSVM(rank_ratio=0.0),
        GradientBoostingSurvivalAnalysis(n_estimators=9),
        GradientBoostingSurvivalAnalysis(n_estimators=9, loss="squared"),
    ],
    ids=repr,
)
def test_scikit_survival_tells_a_time_from_a_risk(model):
    ex = ihml.Explainer(model.fit(X, Surv.from_arrays(SEEN, LIFE)), X)
    assert ex.predict() == pytest.approx(model.predict(X))
    assert ex.target == ("survival time" if LIFE.corr(pd.Series(model.predict(X))) > 0 else "risk score")


def test_lifelines_tells_a_time_from_a_hazard():
    table = X.assign(life=LIFE, seen=SEEN)
    cox = lifelines.CoxPHFitter().fit(table, "life", "seen")
    weibull = lifelines.WeibullAFTFitter().fit(table, "life", "seen")
    for model, name, own in (
        (cox, "hazard ratio", cox.predict_partial_hazard(X)),
        (weibull, "median survival time", weibull.predict_median(X)),
    ):
        ex = ihml.Explainer(model, X, features=list(X))
        assert ex.target == name and ex.predict() == pytest.approx(list(own))


class AutoRegressor:
    """Like FLAML's, it has one class for every task."""

    _estimator_type = "regressor"

    def predict(self, table):
        return 2 * table["load"].to_numpy()

    def predict_proba(self, table):
        raise AssertionError("only for classification")


class ConformalClassifier:
    """Like MAPIE's, it has neither probabilities nor a list of classes."""

    def predict(self, table):
        return np.digitize(table["load"], [-0.5, 0.5])


def test_a_regressor_is_not_asked_for_probabilities():
    ex = ihml.Explainer(AutoRegressor(), X, WEAR, features=list(X))
    assert ex.predict() == pytest.approx(list(2 * X["load"]))


def test_class_numbers_are_not_averaged():
    model = ConformalClassifier()
    with pytest.raises(ihml.IhmlError, match="only class numbers"):
        ihml.Explainer(model, X, model.predict(X), features=list(X))
    ex = ihml.Explainer(model, X, features=list(X), predict=lambda own, rows: np.eye(3)[own.predict(rows)])
    assert ex.classes == (0, 1, 2)
