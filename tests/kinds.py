"""One small table, and a model of each kind that people save. Each maker writes its file into a folder."""

import pickle
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

NUMBERS = ["age", "monthly fee"]
FEATURES = ["plan", *NUMBERS]


def customers(rows=150):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "customer": [f"Zebulon{number:03}" for number in range(rows)],
            "plan": random.choice(["01", "None", "gold"], rows),
            "age": random.integers(18, 80, rows),
            "monthly fee": random.uniform(5, 2000, rows).round(2),
            "years": random.uniform(0.2, 3, rows).round(2),
        }
    )
    score = (table["age"] - 50) / 15 + (table["plan"] == "gold") * table["monthly fee"] / 900
    table["spend"] = (3000 + 500 * score + random.normal(0, 150, rows)).round(2)
    table["left"] = np.where(score + random.normal(0, 0.7, rows) > 0.3, "yes", "no")
    table["claims"] = random.poisson(table["years"] * np.exp(score / 2 + 1))
    return table


T = customers()
X, CODED = T[FEATURES], T[FEATURES].astype({"plan": "category"})


class Saved(NamedTuple):
    source: str
    target: str
    predictions: Any
    engine: str
    features: list[str] | None = None


def encoded(final):
    levels = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((levels, ["plan"]), (StandardScaler(), NUMBERS)), final)


def pickled(model, target, engine):
    def save(folder):
        joblib.dump(model.fit(X, T[target]), folder / "model.joblib")
        own = model.predict_proba(X)[:, 1] if target == "left" else model.predict(X)
        return Saved("model.joblib", target, own, engine)

    return save


def without_probabilities(folder):
    model = encoded(LinearSVC()).fit(X, T["left"])
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    return Saved("model.pkl", "left", 1 / (1 + np.exp(-model.decision_function(X))), "linear")


def in_skops(folder):
    import skops.io

    model = encoded(RandomForestClassifier(5, random_state=0)).fit(X, T["left"])
    skops.io.dump(model, folder / "model.skops")
    return Saved("model.skops", "left", model.predict_proba(X)[:, 1], "trees")


def xgboost_json(folder):
    import xgboost

    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True).fit(CODED, T["left"] == "yes")
    model.save_model(folder / "model.json")
    return Saved("model.json", "left", model.predict_proba(CODED)[:, 1], "trees")


def xgboost_booster(folder):
    import xgboost

    data = xgboost.DMatrix(CODED, T["spend"], enable_categorical=True)
    booster = xgboost.train({}, data, 5)
    booster.save_model(folder / "model.ubj")
    return Saved("model.ubj", "spend", booster.predict(data), "trees")


def lightgbm_text(folder):
    import lightgbm

    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(CODED, T["left"] == "yes"), 9
    )
    booster.save_model(folder / "model.txt")
    return Saved("model.txt", "left", booster.predict(CODED), "trees")


def in_catboost(folder):
    import catboost

    model = catboost.CatBoostClassifier(9, cat_features=["plan"], verbose=0, allow_writing_files=False)
    model.fit(X, T["left"]).save_model(folder / "model.cbm")
    return Saved("model.cbm", "left", model.predict_proba(X)[:, 1], "black box")


def in_onnx(folder):
    from converter import to_onnx

    model = encoded(LogisticRegression()).fit(X, T["left"])
    (folder / "model.onnx").write_bytes(
        to_onnx(model, X[:1].astype({"plan": object} | dict.fromkeys(NUMBERS, "float32"))).SerializeToString()
    )
    return Saved("model.onnx", "left", model.predict_proba(X)[:, 1], "black box")


def in_mlflow(folder):
    import mlflow.sklearn

    model = encoded(Ridge()).fit(X, T["spend"])
    mlflow.sklearn.save_model(model, folder / "run", pip_requirements=[], serialization_format="cloudpickle")
    return Saved("run", "spend", model.predict(X), "linear")


def in_statsmodels(folder):
    from statsmodels.formula.api import poisson

    results = poisson("claims ~ C(plan) * age + Q('monthly fee')", T).fit(disp=0)
    results.save(folder / "model.pickle")
    return Saved("model.pickle", "claims", results.predict(T).to_numpy(), "linear")


def thresholded(kind, model, **settings):
    wrapper = getattr(model_selection, kind, None) or pytest.skip(f"{kind} came with scikit-learn 1.5")
    return wrapper(model, **settings)


def with_a_threshold(folder):
    model = thresholded("TunedThresholdClassifierCV", encoded(LogisticRegression()), cv=2)
    return pickled(model, "left", "linear")(folder)


def in_a_script(folder):
    (folder / "rules.py").write_text("def price(X):\n    return X['age'] * 40 + (X['plan'] == '01') * 100\n")
    return Saved(
        "rules.py:price",
        "spend",
        (X["age"] * 40 + (X["plan"] == "01") * 100).to_numpy(),
        "black box",
        FEATURES,
    )


KINDS = {
    "calibrated": pickled(CalibratedClassifierCV(encoded(LogisticRegression()), cv=2), "left", "sum"),
    "threshold": with_a_threshold,
    "target": pickled(
        TransformedTargetRegressor(encoded(Ridge()), func=np.log, inverse_func=np.exp), "spend", "linear"
    ),
    "pickle": without_probabilities,
    "skops": in_skops,
    "xgboost json": xgboost_json,
    "xgboost ubj": xgboost_booster,
    "lightgbm text": lightgbm_text,
    "catboost": in_catboost,
    "onnx": in_onnx,
    "mlflow": in_mlflow,
    "statsmodels": in_statsmodels,
    "script": in_a_script,
}
