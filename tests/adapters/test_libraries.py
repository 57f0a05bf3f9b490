"""Each library's models give their own predictions, with the right meaning.

Every private name that an adapter uses is met by a test here or in the conformance suite.
"""

import zipfile

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from glum import GeneralizedLinearRegressor
from kinds import NUMBERS, T
from scipy import special
from sklearn import ensemble, linear_model, model_selection, svm
from sklearn.compose import make_column_transformer
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from statsmodels.miscmodels.ordinal_model import OrderedModel

import ihml
from ihml.adapters.sklearn import training_rows

pytestmark = pytest.mark.filterwarnings("ignore")
D = T.assign(
    a=(T["age"] - 50) / 15, b=T["monthly fee"] / 1000, gone=T["left"] == "yes", one=(T["left"] == "yes") * 1
).assign(grade=pd.qcut(T["spend"], 3, labels=False), rare=lambda table: (table["claims"] > 9) * 1)
X = D[["a", "b"]]
CAT = {"iterations": 9, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 9, "verbose": -1, "n_jobs": 1}


def from_csv(model, table, folder, *arguments, types=None, **options):
    table.to_csv(folder / "t.csv", index=False)
    return ihml.Explainer(model, ihml.read_table(folder / "t.csv", model, types=types), *arguments, **options)


def logistic_objective(y, raw):
    return special.expit(raw) - y, special.expit(raw) * special.expit(-raw)


SCORES = {
    "xgboost ranker": lambda: xgboost.XGBRanker(n_estimators=5).fit(X, D["grade"], qid=D.index // 15),
    "xgboost cox": lambda: xgboost.XGBRegressor(n_estimators=5, objective="survival:cox").fit(X, D["years"]),
    "lightgbm ranker": lambda: lightgbm.LGBMRanker(**LIGHT).fit(X, D["grade"], group=[15] * 10),
    "lightgbm custom": lambda: lightgbm.LGBMClassifier(objective=logistic_objective, **LIGHT).fit(
        X, D["one"]
    ),
    "catboost cox": lambda: catboost.CatBoostRegressor(loss_function="Cox", **CAT).fit(X, D["years"]),
    "catboost ranker": lambda: catboost.CatBoostRanker(**CAT).fit(
        X, D["grade"], group_id=np.arange(150) // 15
    ),
}


@pytest.mark.parametrize("name", SCORES)
def test_a_score_is_not_compared_with_the_target(name):
    model = SCORES[name]()
    ex = ihml.Explainer(model, D, "grade")
    assert ex.predict() == pytest.approx(model.predict(X), rel=1e-5, abs=1e-6) and ex.engine.name == "trees"
    assert not ex.has_target and "no estimate of a target" in ex.notes[0]


def test_a_saved_ranker_stops_at_its_best_iteration(tmp_path):
    groups, model = D.index // 15, xgboost.XGBRanker(n_estimators=40, early_stopping_rounds=9)
    model.fit(
        X[:75], D["grade"][:75], qid=groups[:75], eval_set=[(X[75:], D["grade"][75:])], eval_qid=[groups[75:]]
    )
    model.save_model(tmp_path / "m.json")
    assert ihml.Explainer(ihml.load_model(tmp_path / "m.json"), X).predict() == pytest.approx(
        model.predict(X), abs=1e-6
    )


def test_raw_log_odds_become_probabilities():
    model = xgboost.XGBClassifier(n_estimators=5, objective="binary:logitraw").fit(X, D["one"])
    ex = ihml.Explainer(model, X)
    assert ex.predict() == pytest.approx(special.expit(model.predict(X, output_margin=True)), abs=1e-6)
    assert ex.engine.name == "trees"


def test_classes_that_are_fitted_apart_are_still_classes():
    model = lightgbm.LGBMClassifier(objective="multiclassova", **LIGHT).fit(X, D["grade"])
    ex = ihml.Explainer(model, D, "grade", output=2)
    assert ex.classes == (0, 1, 2) and ex.predict() == pytest.approx(model.predict_proba(X)[:, 2])


def test_counts_of_0_and_1_are_counts():
    data = lightgbm.Dataset(X, D["rare"] / D["years"], weight=D["years"])
    model = lightgbm.train({"objective": "poisson", "verbose": -1}, data, 5)
    ex = ihml.Explainer(model, D, "rare", exposure="years")
    assert not ex.classes and ex.predict() == pytest.approx(model.predict(X) * D["years"].to_numpy())


def test_lightgbm_levels_go_to_their_own_column(tmp_path):
    table = X.assign(grade=pd.Categorical(D["grade"] + 1, ordered=True), zone=D["age"] % 4)
    model = lightgbm.LGBMRegressor(min_data_per_group=5, **LIGHT)
    model.fit(table, D["grade"] + 2 * (table["zone"] == 0), categorical_feature=["zone"])
    for ex in (ihml.Explainer(model, table), from_csv(model, table, tmp_path)):
        assert ex.predict() == pytest.approx(model.predict(table)) and ex.engine.name == "trees"


def test_numbers_that_xgboost_was_told_are_codes_stay_as_they_are(tmp_path):
    table = X.assign(code=D["grade"].map({0: 1, 1: 2, 2: 5}))
    model = xgboost.XGBRegressor(n_estimators=5, feature_types=["q", "q", "c"], enable_categorical=True)
    own = model.fit(table, D["spend"]).predict(table)
    for form in (table, table.astype({"code": "category"})):
        assert ihml.Explainer(model, form).predict() == pytest.approx(own, rel=1e-5)
    assert from_csv(model, table, tmp_path).predict() == pytest.approx(own, rel=1e-5)


def test_the_remedy_for_lost_levels_gives_the_right_numbers(tmp_path):
    table = pd.DataFrame({"town": pd.Categorical(["Zürich", "Bern", "Genève"] * 20)})
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(table, [1, 2, 3] * 20)
    ex = from_csv(model, table, tmp_path, types={"town": "category"})
    assert ex.predict() == pytest.approx(model.predict(table))


def test_catboost_keeps_its_cut_off_in_its_file(tmp_path):
    model = catboost.CatBoostClassifier(**CAT).fit(X, D["one"])
    model.set_probability_threshold(0.15)
    model.save_model(tmp_path / "m.cbm")
    scores = ihml.performance(ihml.Explainer(ihml.load_model(tmp_path / "m.cbm"), D, "one")).table
    assert scores.set_index("metric")["value"]["Recall"] == pytest.approx(
        recall_score(D["one"], model.predict(X))
    )


def test_the_own_contributions_of_a_lightgbm_forest_add_up():
    model = lightgbm.LGBMRegressor(boosting_type="rf", subsample=0.7, subsample_freq=1, **LIGHT).fit(
        X, D["spend"]
    )
    shares = ihml.shapley(ihml.Explainer(model, X), [0], method="tree_path")
    assert shares.baseline + shares.table["contribution"].sum() == pytest.approx(model.predict(X)[0])


@pytest.mark.parametrize(("target", "label"), [("gone", True), ("left", "yes")])
def test_a_binomial_formula_gives_the_first_level(target, label):
    model = smf.glm(f"{target} ~ a + b", D, family=sm.families.Binomial()).fit()
    ex = ihml.Explainer(model, D, target)
    assert ex.classes[1] == label and ex.predict() == pytest.approx(1 - model.predict(D).to_numpy())
    assert ihml.coefficients(ex).table.set_index("term")["coefficient"]["a"] == pytest.approx(
        -model.params["a"]
    )


RESULTS = {
    "mixed": lambda: smf.mixedlm("spend ~ a + b", D, groups=D["plan"]).fit(),
    "robust": lambda: smf.ols("spend ~ a + b", D).fit().get_robustcov_results(),
    "penalised": lambda: smf.ols("spend ~ a + b", D).fit_regularized(alpha=0.01),
    "probit": lambda: smf.probit("one ~ a + b", D).fit(disp=0),
    "negative binomial": lambda: smf.negativebinomial("claims ~ a + b", D).fit(disp=0),
    "gamma": lambda: smf.glm("spend ~ a + b", D, family=sm.families.Gamma()).fit(),
    "quantile": lambda: smf.quantreg("spend ~ a + b", D).fit(0.9),
    "gee": lambda: smf.gee("claims ~ a + b", "plan", D, family=sm.families.Poisson()).fit(),
}


@pytest.mark.parametrize("name", RESULTS)
def test_statsmodels_results(name):
    model = RESULTS[name]()
    ex = ihml.Explainer(model, D)
    assert ex.predict() == pytest.approx(np.asarray(model.predict(D)))
    table = ihml.coefficients(ex).table.set_index("term").loc[["a", "b"]]
    assert list(table["coefficient"]) == pytest.approx(list(np.asarray(model.params)[1:3]))
    assert name == "penalised" or list(table["std_error"]) == pytest.approx(list(np.asarray(model.bse)[1:3]))


def test_statsmodels_classes_and_saved_results(tmp_path):
    levels = D["plan"].astype(pd.CategoricalDtype(["gold", "01", "None"], ordered=True))
    for model, table in (
        (sm.MNLogit(D["plan"], sm.add_constant(X)), sm.add_constant(X)),
        (OrderedModel(levels, X), X),
    ):
        ex = ihml.Explainer(fitted := model.fit(disp=0), D, "plan")
        assert set(ex.classes) == set(D["plan"]) and ex.predict() == pytest.approx(
            np.asarray(fitted.predict(table))
        )
    model = sm.OLS(D["spend"], sm.add_constant(X)).fit()
    own = model.predict()
    model.save(tmp_path / "m.pickle", remove_data=True)
    assert ihml.Explainer(ihml.load_model(tmp_path / "m.pickle"), X).predict() == pytest.approx(own)


def test_a_fitted_exposure_is_asked_for():
    model = smf.glm("rare ~ a", D, family=sm.families.Poisson(), exposure=D["years"]).fit()
    with pytest.raises(ihml.IhmlError, match="looks like 'years'"):
        ihml.Explainer(model, D, "rare")
    assert ihml.Explainer(model, D, "rare", exposure="years").predict() == pytest.approx(
        list(model.fittedvalues)
    )


def test_a_formula_transforms_the_target_too():
    model = smf.ols("np.log(spend) ~ a + b", D).fit()
    ex = ihml.Explainer(model, D, "spend")
    assert ex.target == "log(spend)"
    assert ihml.performance(ex).table.set_index("metric")["value"]["R²"] == pytest.approx(model.rsquared)


@pytest.mark.parametrize("formula", [None, "claims ~ b + a + C(plan)"])
def test_glum(formula, tmp_path):
    table, offset = D[["b", "plan", "a", "claims"]].astype({"plan": "category"}), np.log(D["years"])
    model = GeneralizedLinearRegressor(
        family="poisson", alpha=0, drop_first=True, formula=formula, gradient_tol=1e-9
    )
    table = table if formula else table.drop(columns="claims")
    model.fit(table, None if formula else D["claims"], offset=offset)
    ex = from_csv(model, D, tmp_path, "claims", exposure="years")
    assert ex.predict() == pytest.approx(model.predict(table, offset=offset))
    same = smf.glm("claims ~ a + b + plan", D, offset=offset, family=sm.families.Poisson()).fit(scale="X2")
    ours = ihml.coefficients(ex).table.set_index("term")
    assert ours["abs_t"]["plan = gold"] == pytest.approx(abs(same.tvalues["plan[T.gold]"]), rel=1e-4)


def in_onnx(model, table, folder, **options):
    from converter import to_onnx

    (folder / "m.onnx").write_bytes(to_onnx(model, table[:1], options=options or None).SerializeToString())
    return ihml.load_model(folder / "m.onnx")


def test_onnx_outputs_are_told_apart(tmp_path):
    values = X.to_numpy("float32")
    ridge = linear_model.BayesianRidge().fit(values, D["b"] + D["a"])
    ex = ihml.Explainer(in_onnx(ridge, values, tmp_path, return_std=True), X)
    assert ex.predict() == pytest.approx(ridge.predict(values), abs=1e-5)
    logistic = linear_model.LogisticRegression().fit(values, D["plan"])
    for zipmap in (True, False, "columns"):
        ex = ihml.Explainer(in_onnx(logistic, values, tmp_path, zipmap=zipmap), X)
        assert list(ex.classes) == list(logistic.classes_)
        assert ex.predict() == pytest.approx(logistic.predict_proba(values), abs=1e-5)
    for machine in (svm.LinearSVC(), svm.SVC()):
        ex = ihml.Explainer(in_onnx(machine.fit(values, D["left"]), values, tmp_path), X)
        assert ex.classes == ("no", "yes") and list(ex.predict() > 0.5) == list(
            machine.predict(values) == "yes"
        )


def test_onnx_columns_go_by_the_owners_names(tmp_path):
    table = X.astype("float32").set_axis(["hours-per-week", "1st floor"], axis=1)
    model = make_pipeline(make_column_transformer(("passthrough", list(table))), linear_model.Ridge()).fit(
        table, D["b"]
    )
    ex = from_csv(in_onnx(model, table, tmp_path), table.iloc[:, ::-1], tmp_path)
    assert ex.features == tuple(table) and ex.predict() == pytest.approx(model.predict(table), abs=1e-5)


def test_an_mlflow_signature_names_and_types_the_columns(tmp_path):
    import mlflow

    model, signature = linear_model.Ridge().fit(X.to_numpy(), D["spend"]), mlflow.models.infer_signature(X)
    mlflow.sklearn.save_model(model, tmp_path / "native", signature=signature, pip_requirements=[])
    ex = ihml.Explainer(ihml.load_model(tmp_path / "native"), X[["b", "a"]])
    assert ex.predict() == pytest.approx(model.predict(X.to_numpy()))

    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return (model_input["k"] * 10.0 + (model_input["zip"] == "10")).to_numpy()

    table = pd.DataFrame({"k": [1, 2, 3], "zip": pd.Series(["10", "20", "10"], dtype=object)})
    signature = mlflow.models.infer_signature(table)
    mlflow.pyfunc.save_model(tmp_path / "rule", python_model=Rule(), signature=signature, pip_requirements=[])
    rule = ihml.load_model(tmp_path / "rule")
    assert list(from_csv(rule, table, tmp_path).predict()) == [11, 20, 31]
    with pytest.raises(ihml.IhmlError, match="failed on"):
        ihml.Explainer(rule, table.assign(k=table["k"] + 0.9))


def test_files_that_hold_other_things(tmp_path):
    import skops.io

    table = X.assign(plan=D["plan"].astype("category"))
    model = ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=["plan"]).fit(
        table, D["spend"]
    )
    skops.io.dump(model, tmp_path / "m.skops")
    assert ihml.Explainer(ihml.load_model(tmp_path / "m.skops"), table).predict() == pytest.approx(
        model.predict(table)
    )
    with zipfile.ZipFile(tmp_path / "net.keras", "w") as archive:
        archive.writestr("config.json", "{}")
    with pytest.raises(ihml.IhmlError, match=r"script\.py:name"):
        ihml.load_model(tmp_path / "net.keras")


def test_private_names_of_scikit_learn_that_could_go_unnoticed():
    assert training_rows(ensemble.RandomForestRegressor(2).fit(X, D["spend"])) == len(X)
    for model in (
        linear_model.GammaRegressor(),
        ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=2),
    ):
        assert ihml.Explainer(model.fit(X, D["spend"]), X).model.link == "log"
    tuned = model_selection.TunedThresholdClassifierCV(linear_model.LogisticRegression(), cv=2).fit(
        T[NUMBERS], D["one"]
    )
    assert ihml.Explainer(tuned, T).model.threshold == tuned.best_threshold_


@pytest.mark.parametrize("factor", [1, 1000])
def test_weights_do_not_count_as_rows(factor):
    table = D.assign(weight=factor * D["years"])
    for model, target, theirs in [
        (linear_model.LinearRegression(), "spend", sm.WLS(D["spend"], sm.add_constant(X), D["years"]).fit()),
        (
            linear_model.LogisticRegression(C=np.inf, tol=1e-10),
            "one",
            sm.GLM(D["one"], sm.add_constant(X), sm.families.Binomial(), var_weights=D["years"]).fit(
                cov_type="HC0"
            ),
        ),
    ]:
        ex = ihml.Explainer(
            model.fit(X, D[target], sample_weight=table["weight"]), table, target, weights="weight"
        )
        errors = ihml.coefficients(ex).table.set_index("term")["std_error"]
        assert list(errors[["a", "b"]]) == pytest.approx(list(theirs.bse[["a", "b"]]), rel=1e-4)
