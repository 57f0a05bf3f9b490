"""Fit a credit model and its challenger and save them with their tables: ``python fit.py FOLDER``."""

import sys
from pathlib import Path

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

HERE = Path(__file__).parent
TARGET = "Status"
CATEGORIES = ["Home", "Records", "Job"]
NUMBERS = ["Seniority", "Time", "Expenses", "Income", "Assets", "Debt", "Amount", "Price"]
# Age and marital status stay out of the models. The book compares outcomes across them.
FEATURES = CATEGORIES + NUMBERS


def tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    applications = pd.read_csv(HERE / "data.csv.gz")
    applications.insert(0, "Application", [f"A{number:04}" for number in range(1, len(applications) + 1)])
    parts = train_test_split(applications, test_size=0.25, stratify=applications[TARGET], random_state=0)
    train, test = (part.sort_index().reset_index(drop=True) for part in parts)
    return train, test


def boosted_trees() -> Pipeline:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    trees = HistGradientBoostingClassifier(
        max_iter=200, learning_rate=0.04, max_depth=3, min_samples_leaf=30, random_state=0
    )
    return make_pipeline(make_column_transformer((one_hot, CATEGORIES), remainder="passthrough"), trees)


def logistic() -> Pipeline:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encode = make_column_transformer((one_hot, CATEGORIES), (numbers, NUMBERS))
    return make_pipeline(encode, LogisticRegression(max_iter=1000))


def save(folder: Path) -> None:
    train, test = tables()
    for name, model in {"trees": boosted_trees(), "logistic": logistic()}.items():
        joblib.dump(model.fit(train[FEATURES], train[TARGET]), folder / f"{name}.joblib")
        for table in (train, test):
            table[f"{name}_score"] = model.predict_proba(table[FEATURES])[:, 0].round(6)  # of "bad"
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)


if __name__ == "__main__":
    save(Path(sys.argv[1]))
