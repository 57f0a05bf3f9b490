"""Small models whose explanations are known in closed form."""

from itertools import permutations

import numpy as np
import pandas as pd


def normal_table(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("x")


def matrix(result, column="contribution"):
    """(rows, features) from the table of one model and class."""
    return result.table[column].to_numpy(dtype=float).reshape(result.table["row"].nunique(), -1)


class Products:
    """A sum of products of one to three of the first ``used`` columns. Counts the rows that it predicts."""

    def __init__(self, used, triples, seed=0):
        random = np.random.default_rng(seed)
        self.terms = [([j], 3 / (1 + j) ** 0.7) for j in range(used)]
        self.terms += [(list(random.choice(used, 3, replace=False)), 1.0) for _ in range(triples)]
        self.predicted = 0

    def __call__(self, table):
        self.predicted += len(table)
        values = table.to_numpy()
        return sum(size * values[:, term].prod(axis=1) for term, size in self.terms)

    def shapley(self, cases, background):
        """Exact at any width, since Shapley values add over the terms."""
        cases, background = cases.to_numpy(), background.to_numpy()
        values = np.zeros(cases.shape)
        for term, size in self.terms:
            orders = list(permutations(term))
            for order in map(list, orders):
                path = [
                    cases[:, order[:k]].prod(axis=1) * background[:, order[k:]].prod(axis=1).mean()
                    for k in range(len(order) + 1)
                ]
                values[:, order] += size * np.diff(path, axis=0).T / len(orders)
        return values


def every_kind(rows=40):
    """A table with a column of each kind. Row 1 is full of gaps."""
    random = np.random.default_rng(0)
    gaps = np.arange(rows) % 5 == 1
    X = pd.DataFrame(
        {
            "count": random.integers(0, 9, rows),
            "flag": random.random(rows) < 0.5,
            "level": pd.Series(random.choice(["a", "b", "c"], rows), dtype="category").mask(gaps[::-1]),
            "text": pd.Series(random.choice(["x", "y"], rows), dtype=object).mask(gaps, None),
            "constant": 1.0,
            "day": pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 99, rows), "D")),
            "size": np.where(gaps, np.nan, random.normal(size=rows)),
            "nullable": pd.Series(random.integers(0, 5, rows), dtype="Int64").mask(gaps),
            "maybe": pd.Series(random.random(rows) < 0.5, dtype="boolean").mask(gaps),
        }
    )
    return X.assign(day=X["day"].mask(gaps))


def score(X):
    """Uses every column of ``every_kind`` but the constant one."""
    days = (X["day"] - pd.Timestamp("2020-02-15")).dt.days.fillna(60) / 40
    return (
        X["count"] / 4 * X["flag"]
        + (X["level"] == "b")
        - X["text"].isna()
        + days
        + X["size"].fillna(2)
        + X["nullable"].fillna(-1).astype(float) / 3
        + X["maybe"].fillna(False).astype(float)
    ).to_numpy(dtype=float) - 2


class Classifier:
    """Probabilities from a score, for a model that no engine can read."""

    def __init__(self, function, classes):
        self.function, self.classes_ = function, np.array(classes)

    def predict_proba(self, X):
        odds = np.exp(np.outer(self.function(X), np.arange(len(self.classes_))) / 2)
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
