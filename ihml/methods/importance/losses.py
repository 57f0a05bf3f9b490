"""Losses by name or as a function. Lower is better, and each can score many reweightings at once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ihml.core.errors import IhmlError, unknown
from ihml.explainer import Explainer
from ihml.models.model import Model
from ihml.core.rows import Floats, Rows
from ihml.methods.effects.grids import quantile_positions

# (y, predictions, weights) of shapes (rows,), (rows, versions, outputs), (weightings, rows) -> (weightings,)
Score = Callable[[Floats, Floats, Floats], Floats]

TINY = 1e-15  # keeps the deviance of a predicted count of zero finite
DOUBLE, SINGLE = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
MOST_COPIES = 20  # per row, where weights are passed to a function as repeated rows


@dataclass(frozen=True)
class Loss:
    label: str  # as a sentence has it
    score: Score
    in_target_units: bool = False
    by_row: bool = True  # a mean over rows, and so cheap to reweight

    def __call__(self, y: Floats, predictions: Floats, weights: Floats) -> Any:
        """The loss: one number for ``weights`` of shape (rows,), an array for (weightings, rows).

        ``y`` is as in ``Explainer.y``. ``predictions`` is (rows, outputs) on the response scale, with every
        class; or (rows, versions, outputs), for the loss over all versions.
        """
        pooled = predictions.reshape(len(y), -1, predictions.shape[-1])
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self.score(y, pooled, np.atleast_2d(weights))
        return scores if weights.ndim == 2 else float(scores[0])


def means(values: Floats, weights: Floats) -> Floats:
    """Per weighting, the mean of (rows, versions) values. BLAS would sum in an order that threads decide."""
    return np.einsum("wn,n->w", weights, values.mean(axis=1)) / weights.sum(axis=1)


def mse(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    return means((predictions[..., 0] - y[:, None]) ** 2, weights)


def rmse(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    return np.sqrt(mse(y, predictions, weights))


def mae(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    return means(np.abs(predictions[..., 0] - y[:, None]), weights)


def mape(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    return means(np.abs(predictions[..., 0] / y[:, None] - 1), weights)


def unexplained(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    centred = (y - y.mean())[:, None]
    return mse(y, predictions, weights) / (means(centred**2, weights) - means(centred, weights) ** 2)


def poisson(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    return 2 * means(special.kl_div(y[:, None], np.maximum(predictions[..., 0], TINY)), weights)


def by_class(predictions: Floats) -> Floats:
    """A model with one output, such as a plain function, gives the probability of 1."""
    return (
        np.concatenate([1 - predictions, predictions], axis=-1) if predictions.shape[-1] == 1 else predictions
    )


def precision_of(ex: Explainer) -> float:
    """The machine epsilon of the model's own probabilities; an engine's are always double."""

    def ask(rows: Rows) -> float:
        answer = ex.model.respond(rows.take(np.r_[0]).frame)
        return SINGLE if np.asarray(answer).dtype == np.float32 else DOUBLE

    return ex.rows.prepared("precision", ask)


def surprise(probabilities: Floats, epsilon: float) -> Floats:
    """Clipped at both ends as in scikit-learn, which keeps a certain, wrong prediction finite."""
    return -np.log(np.clip(probabilities, epsilon, 1 - epsilon))


def log_loss(y: Floats, predictions: Floats, weights: Floats, epsilon: float = DOUBLE) -> Floats:
    of_truth = by_class(predictions)[np.arange(len(y)), :, y.astype(np.intp)]
    return means(surprise(of_truth, epsilon), weights)


def brier(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    """Summed over classes, and halved for two, as scikit-learn has it."""
    chances = by_class(predictions)
    squares = ((chances - (y[:, None, None] == np.arange(chances.shape[-1]))) ** 2).sum(axis=-1)
    return means(squares, weights) / (2 if chances.shape[-1] == 2 else 1)


def error_rate(y: Floats, predictions: Floats, weights: Floats, model: Model | None = None) -> Floats:
    chances = by_class(predictions)
    return means((model.chosen(chances) if model else chances.argmax(axis=-1)) != y[:, None], weights)


def auc_shortfall(y: Floats, predictions: Floats, weights: Floats) -> Floats:
    """One minus the area under the ROC curve; for several classes, the mean of each against the rest."""
    chances = by_class(predictions)
    classes = [1] if chances.shape[-1] == 2 else np.unique(y).astype(np.intp).tolist()
    row = np.repeat(np.arange(len(y)), chances.shape[1])
    areas = []
    for label in classes:
        scores, hit = chances[..., label].ravel(), y[row] == label
        order = np.argsort(scores[~hit], kind="stable")
        others, other_rows, hit_rows = scores[~hit][order], row[~hit][order], row[hit]
        under, up_to = (np.searchsorted(others, scores[hit], side) for side in ("left", "right"))
        for weighting in weights:
            running = np.append(0, np.cumsum(weighting[other_rows], dtype=float))
            own = weighting[hit_rows]
            areas.append(np.sum(own * (running[under] + running[up_to])) / (2 * own.sum() * running[-1]))
    by_label = np.reshape(areas, (len(classes), -1))
    return 1 - np.nansum(by_label, axis=0) / np.isfinite(by_label).sum(axis=0)


FOR_NUMBERS = {
    "rmse": Loss("RMSE", rmse, in_target_units=True),
    "mse": Loss("mean squared error", mse),
    "mae": Loss("mean absolute error", mae, in_target_units=True),
    "mape": Loss("mean relative error", mape),
    "r2": Loss("1 − R²", unexplained),
    "poisson": Loss("Poisson deviance", poisson),
}
FOR_CLASSES = {
    "log_loss": Loss("log loss", log_loss),
    "brier": Loss("Brier score", brier),
    "error": Loss("error rate", error_rate),
    "auc": Loss("1 − AUC", auc_shortfall, by_row=False),
}
SINGLE_LOG_LOSS = replace(FOR_CLASSES["log_loss"], score=partial(log_loss, epsilon=SINGLE))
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


def find_loss(ex: Explainer, loss: str | Callable[..., Any] | None = None) -> Loss:
    """The loss for this model: RMSE or log loss by default."""
    if loss is None:
        return FOR_CLASSES["log_loss"] if ex.classes else FOR_NUMBERS["rmse"]
    known = FOR_CLASSES if ex.classes else FOR_NUMBERS
    if not ex.classes and ex.y is not None and np.isin(ex.y[~np.isnan(ex.y)], (0, 1)).all():
        known = FOR_NUMBERS | FOR_CLASSES
    if ex.model.threshold is not None:
        known = known | {"error": Loss("error rate", partial(error_rate, model=ex.model))}
    if callable(loss):
        theirs = str(getattr(loss, "__module__", "")).startswith("sklearn.")
        name = OTHER_NAMES.get(getattr(loss, "__name__", ""), "")
        return known[name] if theirs and name in known else from_function(loss, ex.classes)
    name = str(loss).lower().replace(" ", "_")
    name = OTHER_NAMES.get(name, name)
    if name not in known:
        raise unknown(f"{'classification' if ex.classes else 'regression'} loss", loss, known)
    return known[name]


def at_precision(ex: Explainer, loss: Loss) -> Loss:
    """The loss, clipped as it would be on the model's own probabilities."""
    return SINGLE_LOG_LOSS if loss.score is log_loss and precision_of(ex) == SINGLE else loss


def from_function(function: Callable[..., Any], classes: tuple[Any, ...]) -> Loss:
    """``function(y_true, y_pred)``. As in scikit-learn, more is better if its name ends in ``_score``."""
    name = getattr(function.func if isinstance(function, partial) else function, "__name__", "<lambda>")
    is_score = name.endswith("_score")
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def once(y: Floats, predictions: Floats, weights: Floats) -> float:
        row, extra = np.flatnonzero(weights), {}
        if np.ptp(weights[row]) and takes_weights:
            extra["sample_weight"] = weights[row]
        elif np.ptp(weights[row]):
            most = MOST_COPIES * len(row)
            count = most if np.any(weights % 1) else min(most, int(weights.sum()))
            row = quantile_positions(weights, (np.arange(count) + 0.5) / count)
        labels = np.asarray(classes)[y[row].astype(np.intp)] if classes else y[row]
        # One version at a time: pooled, they would multiply a loss that is a sum.
        guesses = (predictions[row] if len(classes) > 2 else predictions[row, :, -1]).swapaxes(0, 1)
        value = float(np.mean([float(function(labels, guess, **extra)) for guess in guesses]))
        return 1 - value if is_score else value

    def score(y: Floats, predictions: Floats, weights: Floats) -> Floats:
        scores = np.full(len(weights), np.nan)
        for index, weighting in enumerate(weights):
            try:
                scores[index] = once(y, predictions, weighting)
            except Exception as error:
                if len(weights) == 1:  # a resample may lack a class, and is then left out
                    given = "labels and predicted probabilities" if classes else "true and predicted values"
                    raise IhmlError(f"The loss must turn {given} into one number, but: {error}") from error
        return scores

    return Loss("loss" if name == "<lambda>" else f"1 − {name}" if is_score else name, score, by_row=False)
