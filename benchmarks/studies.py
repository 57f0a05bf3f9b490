"""The tables and models that the suites share."""

import runpy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import ihml

AMES = runpy.run_path(str(Path(__file__).parents[1] / "book" / "ames" / "fit.py"))


class Study(NamedTuple):
    model: Any
    X: pd.DataFrame
    y: pd.Series

    def explainer(self, background: Any = "all") -> ihml.Explainer:
        return ihml.Explainer(self.model, self.X, self.y, background=background)

    @property
    def encoded(self) -> pd.DataFrame:
        """For peers that refuse a Pipeline."""
        return pd.DataFrame(self.model[:-1].transform(self.X).astype(float)).add_prefix("f")


def one_hot(X: pd.DataFrame, y: pd.Series, final: Any, numbers: Any = "passthrough") -> Study:
    X = X.astype(dict.fromkeys(X.select_dtypes("number"), float))  # scikit-learn's PD refuses integers
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = make_column_transformer((levels, list(X.select_dtypes(exclude="number"))), remainder=numbers)
    return Study(make_pipeline(encode, final).fit(X, y), X, y)


def houses() -> tuple[pd.DataFrame, pd.Series]:
    table = AMES["tables"]()[0]
    return table.drop(columns=AMES["TARGET"]), table[AMES["TARGET"]]


def ames() -> Study:
    return one_hot(*houses(), XGBRegressor(n_estimators=500, max_depth=6, learning_rate=0.05))


def invented(rows: int, columns: int) -> tuple[pd.DataFrame, pd.Series]:
    """Normal columns with fading effects, a pair and a triple that interact, and noise."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(columns, rows)).T, copy=False).add_prefix("x")
    return X, pd.Series(formula(X) + random.normal(size=rows), name="y")


def formula(X: pd.DataFrame) -> Any:
    values = X.to_numpy(dtype=float)
    a, b, c, d = values.T[:4]
    return (
        np.einsum("np,p->n", values, 3 / (1 + np.arange(X.shape[1])) ** 0.7)
        + a * b
        + b * c * d
        + np.sin(2 * a)
    )
