"""Fit the two Ames models and save them with their tables: ``python fit.py FOLDER``."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBRegressor

HERE = Path(__file__).parent
TARGET = "Sale_Price"
LEVELS = json.loads((HERE / "levels.json").read_text())
FACTORS = LEVELS["ordinal"] | LEVELS["nominal"]


def tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The chapter's 2,199 training houses, and the other 731."""
    houses = pd.read_csv(HERE / "data.csv.gz", keep_default_na=False)
    for name, levels in FACTORS.items():
        houses[name] = pd.Categorical(houses[name], levels, ordered=name in LEVELS["ordinal"])
    in_training = pd.read_csv(HERE / "split.csv")["split"] == "train"
    return houses[in_training].reset_index(drop=True), houses[~in_training].reset_index(drop=True)


def on_codes(estimator: object) -> Pipeline:
    codes = OrdinalEncoder(categories=list(FACTORS.values()))
    return make_pipeline(make_column_transformer((codes, list(FACTORS)), remainder="passthrough"), estimator)


def stacked_ensemble() -> Pipeline:
    """A counterpart of the chapter's H2O stack: a linear model, a forest and two boosted models."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    scaled = make_column_transformer((one_hot, slice(len(FACTORS))), remainder=StandardScaler())
    forest = RandomForestRegressor(150, max_features=20, max_depth=30, max_samples=0.8, random_state=0)
    boosting = GradientBoostingRegressor(
        n_estimators=400,
        learning_rate=0.03,
        max_depth=7,
        min_samples_leaf=5,
        subsample=0.8,
        max_features=20,
        random_state=0,
    )
    xgboost = XGBRegressor(
        n_estimators=800, learning_rate=0.05, max_depth=3, min_child_weight=3, subsample=0.8, n_jobs=1
    )
    members = [
        ("ridge", make_pipeline(scaled, Ridge(10))),
        ("forest", forest),
        ("boosting", boosting),
        ("xgboost", xgboost),
    ]
    return on_codes(StackingRegressor(members, LinearRegression(positive=True), cv=5, n_jobs=-1))


def boosted_trees() -> Pipeline:
    """The XGBoost model of section 16.8.3."""
    return on_codes(
        XGBRegressor(
            n_estimators=3944,
            learning_rate=0.01,
            max_depth=3,
            min_child_weight=3,
            subsample=0.5,
            colsample_bytree=0.5,
            n_jobs=1,
        )
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    train, test = tables()
    X, y = train.drop(columns=TARGET), train[TARGET]
    # The trees release the GIL, so threads keep the cores busy.
    with ThreadPoolExecutor() as pool, joblib.parallel_config("threading"):
        boosted = pool.submit(boosted_trees().fit, X, y)
        models = {"stack": stacked_ensemble().fit(X, y)}
        models["xgboost"] = boosted.result().set_params(xgbregressor__n_jobs=-1)
        for name, model in models.items():
            joblib.dump(model, folder / f"{name}.joblib")
            for table in (train, test):
                table[f"{name}_score"] = model.predict(table[X.columns])
    train.to_parquet(folder / "train.parquet")
    test.to_parquet(folder / "test.parquet")
