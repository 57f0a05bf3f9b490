"""What permutation importance measures: a metric by name, or the user's own function. Lower is better."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ihml.core.errors import IhmlError, unknown
from ihml.core.intervals import FEW_DRAWS, Bootstrap
from ihml.core.metrics import (
    BRIER,
    ERROR_RATE,
    LOG_LOSS,
    MAE,
    MAPE,
    MSE,
    POISSON_DEVIANCE,
    R2,
    RMSE,
    ROC_AUC,
    Metric,
)
from ihml.core.outcomes import Outcomes
from ihml.core.quantiles import quantile_positions
from ihml.core.rows import Floats
from ihml.explainer import Explainer
from ihml.methods.outcomes import own_loss
from ihml.text.performance import in_a_sentence

MOST_COPIES = 20  # per row, where weights are passed to a function as repeated rows


@dataclass(frozen=True)
class MetricLoss:
    label: str  # as a sentence has it
    metric: Metric

    @property
    def in_target_units(self) -> bool:
        return self.metric.in_target_units

    def measured(self, versions: Sequence[Outcomes], bootstrap: Bootstrap) -> tuple[Floats, Floats]:
        """The loss of each version of the predictions, and their mean in each draw of the rows."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.array([self.metric.scores(self.prepared(seen)) for seen in versions])
            means = np.einsum("vn,n->v", scores, bootstrap.weights) / bootstrap.weights.sum()
            values, draws = map(self.metric.finish, (means, bootstrap.means(scores.mean(axis=0))))
            draws += values.mean() - self.metric.finish(means.mean())  # a mean of roots is no root of a mean
        return (1 - values, 1 - draws) if self.metric.higher_is_better else (values, draws)

    def prepared(self, seen: Outcomes) -> Outcomes:
        """A model with one output, such as a plain function, gives the probability of 1."""
        if seen.covered or self not in FOR_CLASSES.values():
            return seen
        return replace(seen, predicted=np.hstack([1 - seen.predicted, seen.predicted]), covered=(1,))


@dataclass(frozen=True)
class FunctionLoss:
    """``function(y_true, y_pred)``. As in scikit-learn, more is better if its name ends in ``_score``."""

    function: Callable[..., Any]
    classes: tuple[Any, ...]
    in_target_units = False

    @property
    def name(self) -> str:
        return getattr(getattr(self.function, "func", self.function), "__name__", "<lambda>")

    @property
    def label(self) -> str:
        return "loss" if self.name == "<lambda>" else "1 − " * self.name.endswith("_score") + self.name

    def measured(self, versions: Sequence[Outcomes], bootstrap: Bootstrap) -> tuple[Floats, Floats]:
        try:
            values = self.on(versions, bootstrap.weights)
        except Exception as error:
            given = "labels and predicted probabilities" if self.classes else "true and predicted values"
            raise IhmlError(f"The loss must turn {given} into one number, but: {error}") from error
        draws = np.full(FEW_DRAWS, np.nan)
        for draw, weights in enumerate(bootstrap.reweightings()):
            with suppress(Exception):  # a draw may lack a class, and is then left out
                draws[draw] = self.on(versions, weights).mean()
        return values, draws

    def on(self, versions: Sequence[Outcomes], weights: Floats) -> Floats:
        row, extra = np.flatnonzero(weights), {}
        if np.ptp(weights[row]) and "sample_weight" in inspect.signature(self.function).parameters:
            extra["sample_weight"] = weights[row]
        elif np.ptp(weights[row]):
            most = MOST_COPIES * len(row)
            count = most if np.any(weights % 1) else min(most, int(weights.sum()))
            row = quantile_positions(weights, (np.arange(count) + 0.5) / count)
        actual = versions[0].actual[row]
        labels = np.asarray(self.classes)[actual.astype(np.intp)] if self.classes else actual
        guesses = (
            seen.predicted[row] if len(self.classes) > 2 else seen.predicted[row, -1] for seen in versions
        )
        values = np.array([float(self.function(labels, guess, **extra)) for guess in guesses])
        return 1 - values if self.name.endswith("_score") else values


FOR_NUMBERS = {
    "rmse": MetricLoss("RMSE", RMSE),
    "mse": MetricLoss("mean squared error", MSE),
    "mae": MetricLoss("mean absolute error", MAE),
    "mape": MetricLoss("mean relative error", MAPE),
    "r2": MetricLoss("1 − R²", R2),
    "poisson": MetricLoss("Poisson deviance", POISSON_DEVIANCE),
}
FOR_CLASSES = {
    "log_loss": MetricLoss("log loss", LOG_LOSS),
    "brier": MetricLoss("Brier score", BRIER),
    "error": MetricLoss("error rate", ERROR_RATE),
    "auc": MetricLoss("1 − AUC", ROC_AUC),
}
# scikit-learn's functions of these names mean the same, and are many times slower.
OTHER_NAMES = {
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "r2_score": "r2",
    "mean_poisson_deviance": "poisson",
    "log_loss": "log_loss",
    "logloss": "log_loss",
    "brier_score_loss": "brier",
    "accuracy": "error",
    "accuracy_score": "error",
    "roc_auc": "auc",
    "roc_auc_score": "auc",
}


def find_loss(ex: Explainer, loss: str | Metric | Callable[..., Any] | None) -> MetricLoss | FunctionLoss:
    """None stands for the model's own."""
    if loss is None or isinstance(loss, Metric):
        metric = loss or own_loss(ex)
        named = (one for one in (*FOR_NUMBERS.values(), *FOR_CLASSES.values()) if one.metric is metric)
        return next(named, MetricLoss(in_a_sentence(metric), metric))
    known = FOR_CLASSES if ex.classes else FOR_NUMBERS
    if not ex.classes and ex.y is not None and np.isin(ex.y[~np.isnan(ex.y)], (0, 1)).all():
        known = FOR_NUMBERS | FOR_CLASSES
    if callable(loss):
        theirs = str(getattr(loss, "__module__", "")).startswith("sklearn.")
        name = OTHER_NAMES.get(getattr(loss, "__name__", ""), "")
        return known[name] if theirs and name in known else FunctionLoss(loss, ex.classes)
    name = str(loss).lower().replace(" ", "_")
    name = OTHER_NAMES.get(name, name)
    if name not in known:
        raise unknown(f"{'classification' if ex.classes else 'regression'} loss", loss, known)
    return known[name]
