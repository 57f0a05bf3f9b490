"""Tables whose truth is known: each world's model gives the true mean of its target."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, special
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import ihml

FEATURES = list("abcd")
SLOPES = np.array([1.0, 0.6, 0.0, 0.0])
COSTS = {"false_positive": 1, "false_negative": 9}


@dataclass(frozen=True)
class World:
    name: str
    rows: int
    kind: str = "amount"  # or "classes", or "counts"
    intercept: float = 0.0
    weighted: bool = False
    skew: float = 0.0  # the log-normal errors' sigma
    visits: int = 1  # rows for each id
    autocorrelation: float = 0.0

    @property
    def is_rare(self) -> bool:
        return self.intercept <= -2

    @property
    def dear(self) -> float:
        """A cut-off far from the cheapest."""
        return 0.01 if self.is_rare else 0.6

    def features(self, random: np.random.Generator, rows: int | None = None) -> pd.DataFrame:
        """With four groups of unequal size. An id's rows are nearly alike, and share their luck."""
        ids = np.arange(rows or self.rows) // self.visits
        count, rows = ids[-1] + 1, len(ids)
        values = random.normal(size=(count, 4))[ids]
        if self.visits > 1:
            values = 0.98 * values + 0.2 * random.normal(size=(rows, 4))
        return pd.DataFrame(values, columns=FEATURES).assign(
            id=ids + random.integers(10**12),
            day=np.arange(rows),
            group=random.choice(list("NESW"), count, p=[0.3, 0.3, 0.2, 0.2])[ids],
            weight=random.lognormal(0, 0.8, rows) if self.weighted else 1.0,
            years=random.uniform(0.1, 2, rows) if self.kind == "counts" else 1.0,
        )

    def with_target(
        self,
        random: np.random.Generator,
        table: pd.DataFrame,
        strength: Any = 1,
        shift: Any = 0,
        noise: Any = 1,
    ) -> pd.DataFrame:
        """A fault multiplies the signal by ``strength``, adds a ``shift``, or multiplies the ``noise``."""
        margin = np.asarray(self.intercept + strength * (table[FEATURES] @ SLOPES) + shift)
        if self.kind == "classes":
            luck = random.random(len(table))[np.arange(len(table)) // self.visits]
            return table.assign(y=1 * (luck < special.expit(margin)))
        if self.kind == "counts":
            return table.assign(y=random.poisson(table["years"] * np.exp(margin)))
        errors = random.normal(size=len(table) + 100)
        if self.skew:
            errors = np.exp(self.skew * errors - self.skew**2 / 2) - 1
            errors /= np.sqrt(np.expm1(self.skew**2))
        rho = self.autocorrelation
        errors = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], errors)[100:]
        return table.assign(y=margin + noise * errors)

    def table(self, random: np.random.Generator, rows: int | None = None) -> pd.DataFrame:
        return self.with_target(random, self.features(random, rows))

    def mean(self, table: pd.DataFrame, slopes: Any = SLOPES) -> Any:
        """What a model with these slopes predicts."""
        margin = self.intercept + table[FEATURES].to_numpy() @ np.array(slopes)
        if self.kind == "counts":
            return table["years"].to_numpy() * np.exp(margin)
        return special.expit(margin) if self.kind == "classes" else margin

    @cache  # noqa: B019
    def explainer(self, slopes: tuple[float, ...] = tuple(SLOPES), threshold: float = 0.1) -> ihml.Explainer:
        """To be put ``on`` each table. The threshold is the cheapest for `COSTS`."""
        table = self.table(np.random.default_rng(0))
        kinds = {"amount": LinearRegression, "classes": LogisticRegression, "counts": PoissonRegressor}
        model = kinds[self.kind]().fit(table[FEATURES], table["y"])
        model.coef_[...], model.intercept_ = slopes, 0 * model.intercept_ + self.intercept
        return ihml.Explainer(
            model,
            table,
            "y",
            name=str(slopes),
            weights="weight" if self.weighted else None,
            exposure="years" if self.kind == "counts" else None,
            id_column="id" if self.visits > 1 else None,
            time_column="day" if self.autocorrelation else None,
            threshold=threshold if self.kind == "classes" else None,
            n_jobs=1,
        )


WORLDS = [
    World("plain", 1000),
    World("two classes", 2000, "classes", -1),
    World("3% events", 6000, "classes", -4.1),
    World("counts", 4000, "counts", -2),
    World("weights", 1000, weighted=True),
    World("skewed", 1000, skew=1.5),
    World("ids", 2000, "classes", -1, visits=10),
    World("days", 365, autocorrelation=0.8),
    World("150 rows", 150, "classes", -1),
]
