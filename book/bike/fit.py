"""Fit the talk's two models and save them with their tables: ``python fit.py FOLDER``."""

import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from xgboost import XGBRegressor

HERE = Path(__file__).parent
TARGET = "cnt"
TRAINING_DAYS = 584
LEVELS = {
    "season": ["WINTER", "SPRING", "SUMMER", "FALL"],
    "mnth": ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"],
    "holiday": ["NO HOLIDAY", "HOLIDAY"],
    "weekday": ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"],
    "workingday": ["NO WORKING DAY", "WORKING DAY"],
    "weathersit": ["GOOD", "MISTY", "RAIN/SNOW/STORM"],
}
FEATURES = [*LEVELS, "temp", "hum", "windspeed", "days_since_2011", "yr"]


def tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The days in the talk's units, split in time."""
    raw = pd.read_csv(HERE / "data.csv.gz", parse_dates=["dteday"])
    days = pd.DataFrame({"date": raw["dteday"]})
    for name, levels in LEVELS.items():
        days[name] = pd.Categorical.from_codes(raw[name] - raw[name].min(), levels)
    days["temp"] = 47 * raw["temp"] - 8
    days["hum"] = 100 * raw["hum"]
    days["windspeed"] = 67 * raw["windspeed"]
    days["days_since_2011"] = np.arange(len(raw))
    days["yr"] = 2011 + raw["yr"]
    days[TARGET] = raw[TARGET]
    return days[:TRAINING_DAYS], days[TRAINING_DAYS:].reset_index(drop=True)


def lasso(**settings: float) -> Pipeline:
    encode = make_column_transformer(
        (OneHotEncoder(), list(LEVELS)), remainder=StandardScaler(), verbose_feature_names_out=False
    )
    pairs = PolynomialFeatures(2, interaction_only=True, include_bias=False)
    return make_pipeline(encode, pairs, VarianceThreshold(), Lasso(**settings))


def boosted_trees(**settings: float) -> Pipeline:
    encode = make_column_transformer((OneHotEncoder(), list(LEVELS)), remainder="passthrough")
    return make_pipeline(encode, XGBRegressor(tree_method="exact", base_score=0.5, n_jobs=1, **settings))


def tuned(model: Pipeline, grid: dict[str, list[float]]) -> GridSearchCV:
    folds = TimeSeriesSplit(5, test_size=14)
    return GridSearchCV(model, grid, scoring="neg_root_mean_squared_error", cv=folds, n_jobs=-1)


def searches() -> dict[str, GridSearchCV]:
    trees = {"xgbregressor__max_depth": [3, 5, 8, 13], "xgbregressor__min_child_weight": [0.01, 0.5, 1, 10]}
    return {
        "lasso": tuned(lasso(), {"lasso__alpha": np.logspace(-3, 3, 20).tolist()}),
        "xgboost": tuned(boosted_trees(), trees),
    }


if __name__ == "__main__":
    # The talk's Lasso stops before it converges. The book says what follows from that.
    warnings.simplefilter("ignore", ConvergenceWarning)
    folder = Path(sys.argv[1])
    train, test = tables()
    with joblib.parallel_config("threading"):
        for name, search in searches().items():
            joblib.dump(search.fit(train[FEATURES], train[TARGET]), folder / f"{name}.joblib")
            train, test = (
                days.assign(**{f"{name}_score": search.predict(days[FEATURES])}) for days in (train, test)
            )
    train.to_parquet(folder / "train.parquet")
    test.to_parquet(folder / "test.parquet")
