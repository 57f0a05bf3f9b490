"""What permutation importance measures: a metric by name, or the user's own function. Lower is better."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ihml.core.draws import stream
from ihml.core.errors import IhmlError, unknown
from ihml.core.intervals import FEW_DRAWS, Estimate, Resampling, mean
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
    ratio,
)
from ihml.core.outcomes import Outcomes
from ihml.core.quantiles import quantile_positions
from ihml.core.rows import Floats, Ints
from ihml.explainer import Explainer
from ihml.methods.outcomes import own_loss
from ihml.results.scores import in_a_sentence

MOST_COPIES = 20  # per row, where weights are passed to a function as repeated rows


class Shuffles(NamedTuple):
    """One feature's shuffles of some rows."""

    before: Outcomes
    after: Sequence[Outcomes]
    donors: Ints  # (rows, repeats): whose value each row took
    resampling: Resampling
    as_ratio: bool
    seed: int


@dataclass(frozen=True)
class MetricLoss:
    label: str  # as a sentence has it
    metric: Metric

    @property
    def in_target_units(self) -> bool:
        return self.metric.in_target_units

    def scores(self, seen: Outcomes) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self.metric.linear_scores(self.prepared(seen))
        return 1 - scores if self.metric.higher_is_better else scores

    def __call__(self, seen: Outcomes) -> float:
        return mean(self.scores(seen), seen.weights)

    def rise(self, shuffles: Shuffles) -> tuple[Floats, Estimate]:
        """The loss after each shuffle, and an interval of its mean against the loss before."""
        seen, weights = shuffles.before, shuffles.before.weights
        before, after = self.scores(seen), np.array(list(map(self.scores, shuffles.after)))
        rises = weights * (after - before - mean(after.mean(axis=0) - before, weights))
        # A row counts twice: where it takes another's value, and where it gives its own.
        given = np.bincount(shuffles.donors.T.ravel(), rises.ravel(), len(seen)) / weights / len(after)
        scores = after.mean(axis=0) + given
        found = shuffles.resampling.interval(
            ratio(scores, before, weights) if shuffles.as_ratio else scores - before
        )
        return np.einsum("vn,n->v", after, weights) / weights.sum(), found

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

    def __call__(self, seen: Outcomes) -> float:
        try:
            return float(self.on([seen], seen.weights)[0])
        except Exception as error:
            given = "labels and predicted probabilities" if self.classes else "true and predicted values"
            raise IhmlError(f"The loss must turn {given} into one number, but: {error}") from error

    def rise(self, shuffles: Shuffles) -> tuple[Floats, Estimate]:
        """The loss after each shuffle, and an interval from a few draws of the rows."""
        seen, contrast = shuffles.before, np.divide if shuffles.as_ratio else np.subtract
        losses, draws = np.array(list(map(self, shuffles.after))), np.full(FEW_DRAWS, np.nan)
        for draw, times in enumerate(
            shuffles.resampling.draws(stream(shuffles.seed, "permutation bootstrap"))
        ):
            with suppress(Exception), np.errstate(all="ignore"):  # a draw may lack a class, and is left out
                pairs = [
                    self.on([after, seen], seen.weights * times * times[donors])
                    for after, donors in zip(shuffles.after, shuffles.donors.T, strict=True)
                ]
                draws[draw] = contrast(*np.mean(pairs, axis=0))
        return losses, shuffles.resampling.from_draws(contrast(losses.mean(), self(seen)), draws)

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
