"""Every kind of model, from its file, gives the model's own predictions."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars
import pytest
import xgboost
from cases import ames, recipe
from kinds import KINDS, NUMBERS, customers, encoded, thresholded
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
X = customers()


def from_csv(model, table, folder, *arguments, **options):
    table.to_csv(folder / "data.csv", index=False)
    return ihml.Explainer(model, ihml.read_table(folder / "data.csv", model), *arguments, **options)


def need_stored_levels(of_xgboost):
    if of_xgboost and not hasattr(xgboost.Booster, "get_categories"):
        pytest.skip("XGBoost stores its levels from 3.1")


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_model_predicts_as_it_did(name, tmp_path):
    need_stored_levels(name.startswith("xgboost"))
    saved = KINDS[name](tmp_path)
    model = ihml.load_model(saved.source, tmp_path)
    ex = from_csv(model, X[X.columns[::-1]], tmp_path, saved.target, features=saved.features)
    assert ex.predict() == pytest.approx(saved.predictions, rel=1e-5, abs=1e-6)
    assert ex.engine.name == saved.engine, ex.engine.reason
    assert "customer" not in ex.features and len(ihml.describe_model(ex))
    assert ex.classes == (("no", "yes") if saved.target == "left" else ())


def test_ames_from_csv_through_a_default_sparse_pipeline(tmp_path):
    houses, prices = ames()
    houses = houses.astype(dict.fromkeys(recipe("ames").FACTORS, str))
    encode = make_column_transformer((OneHotEncoder(), list(recipe("ames").FACTORS)), remainder="passthrough")
    model = make_pipeline(encode, xgboost.XGBRegressor(n_estimators=20)).fit(houses, prices)
    assert model[0].sparse_output_ and {"None", "WD "} <= {*houses["Mas_Vnr_Type"], *houses["Sale_Type"]}
    ex = from_csv(model, houses.replace("WD ", "WD").rename(columns=str.upper), tmp_path)
    assert ex.engine.name == "trees"
    assert ex.notes == (
        "Levels are spelt as in training, and not as in the table, in Sale_Type (1,902 rows).",
    )
    assert ex.predict() == pytest.approx(model.predict(houses), rel=1e-5)


@pytest.mark.parametrize("kind", [xgboost.XGBRegressor, LGBMRegressor])
@pytest.mark.parametrize("ordered", [False, True])
def test_native_levels_come_back_from_a_file_that_lacks_one(kind, ordered, tmp_path):
    need_stored_levels(kind is xgboost.XGBRegressor)
    table = X[["plan", *NUMBERS]].astype({"plan": pd.CategoricalDtype(["gold", "None", "01"], ordered)})
    model = kind(n_estimators=9, enable_categorical=True, verbosity=0).fit(table, X["spend"])
    rest = table[table["plan"] != "gold"]
    ex = from_csv(model, rest, tmp_path)
    assert ex.engine.name == "trees"
    assert ex.predict() == pytest.approx(model.predict(rest), rel=1e-5)


def test_levels_that_xgboost_garbles_are_never_guessed(tmp_path):
    table = pd.DataFrame(
        {"town": pd.Categorical(["Zürich", "Bern", "Genève"] * 20, ["Zürich", "Bern", "Genève"])}
    )
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(table, [1, 2, 3] * 20)
    assert ihml.Explainer(model, table).predict() == pytest.approx(model.predict(table))
    if xgboost.__version__ >= "3.5":
        assert from_csv(model, table, tmp_path).predict() == pytest.approx(model.predict(table))
    else:
        with pytest.raises(ihml.IhmlError, match="training levels"):
            from_csv(model, table, tmp_path)


def test_numbers_that_stand_for_levels_are_tried_only_at_their_levels():
    table = pd.DataFrame({"zone": [10, 20, 70] * 20, "size": np.arange(60.0)})
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["zone"]), remainder="passthrough"), LinearRegression()
    )
    ex = ihml.Explainer(model.fit(table, table["zone"] ** 2), table)
    assert ihml.lime(ex, [0]).table["condition"][0] == "zone = 10"
    assert list(ihml.partial_dependence(ex, "zone", grid=2).table["prediction"]) == pytest.approx(
        [100, 400, 4900]
    )


@pytest.mark.parametrize("voting", [False, True])
def test_columns_that_a_pipeline_drops_are_no_features(voting):
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", [3])), LinearRegression()
    )
    model = (VotingRegressor([("only", model)]) if voting else model).fit(X, X["spend"])
    ex = ihml.Explainer(model, X[["plan", X.columns[3]]])
    assert set(ex.features) == {"plan", X.columns[3]} and ex.engine.name != "black box"
    assert ex.predict() == pytest.approx(model.predict(X))
    assert voting or ihml.coefficients(ex).table["term"].nunique() == 4


@pytest.mark.parametrize("adverse", ["bad", "good"])
def test_numbered_classes_take_the_labels_that_they_predict(adverse):
    labels = X["left"].map({"yes": adverse, "no": ({"bad", "good"} - {adverse}).pop()})
    model = xgboost.XGBClassifier(n_estimators=9).fit(X[NUMBERS], labels == adverse)
    ex = ihml.Explainer(model, X, labels, output=adverse)
    assert ex.predict() == pytest.approx(model.predict_proba(X[NUMBERS])[:, 1], abs=1e-6)
    with pytest.raises(ihml.IhmlError, match="which of 'bad', 'good' is which"):
        ihml.Explainer(lambda rows: np.full(len(rows), 0.5), X, labels)


def test_a_threshold_decides_the_scores():
    model = thresholded("FixedThresholdClassifier", LogisticRegression(), threshold=0.2)
    model.fit(X[NUMBERS], X["left"])
    scores = ihml.performance(ihml.Explainer(model, X, "left")).table.set_index("metric")["value"]
    assert scores["Accuracy"] == pytest.approx(np.mean(model.predict(X[NUMBERS]) == X["left"]))


@pytest.mark.parametrize("kind", ["glm", "offset", "rate", "lightgbm"])
def test_exposure_enters_as_its_log(kind):
    table, years, claims = X[NUMBERS], X["years"], X["claims"]
    trees = xgboost.XGBRegressor(objective="count:poisson", n_estimators=9)
    if kind == "offset":
        model = trees.fit(table, claims, base_margin=np.log(years))
        own = model.predict(table, base_margin=np.log(years))
    elif kind == "lightgbm":
        model = LGBMRegressor(objective="poisson", verbose=-1).fit(table, claims, init_score=np.log(years))
        own = model.predict(table) * years
    else:
        model = (PoissonRegressor() if kind == "glm" else trees).fit(
            table, claims / years, sample_weight=years
        )
        own = model.predict(table) * years
    how = kind if kind in ("offset", "rate") else None
    if how:
        with pytest.raises(ihml.IhmlError, match=r"'years'.*exposure_as"):
            ihml.Explainer(model, X, "claims", exposure="years")
    ex = ihml.Explainer(model, X, "claims", exposure="years", exposure_as=how)
    assert ex.predict() == pytest.approx(np.asarray(own), rel=1e-5) and ex.engine.name != "black box"
    assert list(ihml.permutation_importance(ex).table["feature"].sort_values()) == sorted(NUMBERS)
    shares = ihml.shapley(ex).table.query("feature == 'years'")["contribution"]
    assert list(shares) == pytest.approx(list(np.log(years) - np.log(years).mean()), abs=1e-6)


def test_tables_of_every_library_and_dtype_give_the_same_predictions():
    table = X[["plan", *NUMBERS]]
    model = encoded(LinearRegression()).fit(table, X["spend"])
    forms = [
        table.set_axis(X["customer"][::-1]),
        table.convert_dtypes(),
        table.convert_dtypes(dtype_backend="pyarrow"),
        table.astype(object),
        table.astype({"plan": "category", "age": "Sparse[int]"}),
        table.to_numpy(),
        polars.from_pandas(table),
    ]
    for form in forms:
        ex = ihml.Explainer(model, form, polars.Series(X["spend"]))
        assert ex.engine.name == "linear" and ex.predict() == pytest.approx(model.predict(table))
        assert len(ihml.ice(ex, list(table), rows=[0]).table)


def test_a_model_without_names_takes_the_columns_in_order():
    model = LinearRegression().fit(X[NUMBERS].to_numpy(), X["spend"])
    ex = ihml.Explainer(model, X[[*NUMBERS, "spend"]], "spend")
    assert "in their order" in ex.notes[0] and ex.predict() == pytest.approx(
        model.predict(X[NUMBERS].to_numpy())
    )
    assert list(ihml.Explainer(lambda rows: rows[:, 1], np.eye(2)).predict()) == [0, 1]
    with pytest.raises(ihml.IhmlError, match="--features"):
        ihml.Explainer(model, X, "spend")


def test_several_outputs_need_a_choice():
    targets = X[["spend", "claims"]]
    forest = RandomForestRegressor(3).fit(X[NUMBERS], targets)
    with pytest.raises(ihml.IhmlError, match="Choose one with output"):
        ihml.Explainer(forest, X)
    ex = ihml.Explainer(forest, X, targets, output=1)
    assert ex.target == "claims" and ex.predict() == pytest.approx(forest.predict(X[NUMBERS])[:, 1])
    cox = xgboost.XGBRegressor(objective="survival:cox", n_estimators=3).fit(X[NUMBERS], X["years"])
    assert ihml.Explainer(cox, X, "years", output="risk").y is None


def test_accents_and_spaces_match_however_they_are_encoded():
    table = X[["plan", *NUMBERS]].replace("gold", "très bon")
    model = encoded(LinearRegression()).fit(table, X["spend"])
    ex = ihml.Explainer(model, table.replace("très bon", "tre\u0300s\u00a0bon"))
    assert ex.predict() == pytest.approx(model.predict(table))


def test_unseen_levels_are_counted():
    model = encoded(LinearRegression()).fit(X[["plan", *NUMBERS]], X["spend"])
    (note,) = ihml.Explainer(model, X.assign(plan=X["plan"].mask(X.index < 3, "tin"))).notes
    assert note == "The model never saw these levels: “tin” of plan (3 rows)."


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (LinearRegression(), X, "not fitted"),
        ({"model": 1}, X, "dict with the keys 'model'"),
        (LinearRegression().fit(X[NUMBERS], X["spend"]), X.drop(columns="age"), "needs the column 'age'"),
        (LinearRegression().fit(X[NUMBERS], X["spend"]), X.assign(age="old"), "numbers in 'age'"),
        (LogisticRegression().fit(X[NUMBERS], X["plan"]), X, "the model's classes are"),
        (lambda rows: rows["plan"], X, "return probabilities"),
    ],
)
def test_a_mismatch_is_named(model, table, message):
    with pytest.raises(ihml.IhmlError, match=message):
        ihml.Explainer(model, table, "spend")


def test_a_missing_library_gets_its_install_command(tmp_path, monkeypatch):
    saved = KINDS["lightgbm text"](tmp_path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.delitem(sys.modules, "ihml.adapters.lightgbm", raising=False)
    with pytest.raises(ihml.IhmlError, match="pip install lightgbm"):
        ihml.load_model(saved.source, tmp_path)


def test_a_pickle_of_another_version_names_both(tmp_path, monkeypatch):
    import sklearn

    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.2.2")
        joblib.dump(LinearRegression().fit(X[NUMBERS], X["spend"]), tmp_path / "old.joblib", compress=3)
    (note,) = ihml.Explainer(ihml.load_model(tmp_path / "old.joblib"), X).notes
    assert "scikit-learn 1.2.2" in note and sklearn.__version__ in note


def test_importing_ihml_loads_no_heavy_library():
    code = "import ihml.cli, sys; print({'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
