"""Every measure of performance. Scores, losses, groups and findings all take theirs from here.

A metric gives each row a score, and is the weighted mean of those. A ratio or a rank statistic gives each row
the statistic plus the row's influence on it. A bootstrap then needs only sums. It cannot show errors that the
sample lacks, so a metric of classes brings bounds of its own.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ihml.core.intervals import Bootstrap, Estimate, Z, effective_rows, mean, unseen, wilson
from ihml.core.outcomes import Family, Outcomes
from ihml.core.rounding import ROUNDING
from ihml.core.rows import Bools, Floats

TINY = 1e-15  # keeps the deviance of a predicted count of zero finite
Scores = Callable[[Outcomes], Floats]
METRICS: dict[str, "Metric"] = {}


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    scores: Scores
    bounds: Callable[[Outcomes], Estimate] | None = None  # its interval reaches at least this far
    resampled: bool = True  # false where those bounds are the interval
    root: bool = False  # it is the square root of the mean
    within: tuple[float, float] = (-math.inf, math.inf)
    in_target_units: bool = False
    is_share: bool = False
    higher_is_better: bool = False
    family: Family | None = None  # of which it is the loss

    def __post_init__(self) -> None:
        METRICS[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return (loss_of, (self.family,)) if self.family else (metric_named, (self.name,))

    def finish(self, means: Any) -> Any:
        return np.sqrt(means) if self.root else means

    def __call__(self, seen: Outcomes) -> float:
        return float(np.clip(self.finish(mean(self.scores(seen), seen.weights)), *self.within))

    def estimate(self, seen: Outcomes, bootstrap: Bootstrap) -> Estimate:
        scores = self.scores(seen)
        value = float(self.finish(mean(scores, seen.weights)))
        ends: list[float] = []
        if self.resampled:
            ends += bootstrap.interval(value, self.finish(bootstrap.means(scores)))[1:]
        if self.bounds is not None and not math.isnan(value):
            ends += self.bounds(seen)[1:]
        ends = [end for end in ends if not math.isnan(end)]
        # Errors that are all alike set no bound on the next one.
        if not ends or max(ends) - min(ends) <= ROUNDING * abs(value):
            ends = [math.nan]
        return Estimate(*np.clip([value, min(ends), max(ends)], *self.within).tolist())


def metric_named(name: str) -> Metric:
    return METRICS[name]


def estimates(metrics: Iterable[Metric], seen: Outcomes, bootstrap: Bootstrap) -> dict[Metric, Estimate]:
    """Those of the metrics that are defined on these rows."""
    found = {metric: metric.estimate(seen, bootstrap) for metric in metrics}
    return {metric: one for metric, one in found.items() if not math.isnan(one.value)}


def ratio(above: Floats, below: Floats, weights: Floats) -> Floats:
    """Scores whose mean is the ratio of two means; NaN where that is undefined."""
    base = mean(below, weights)
    if base <= 0:
        return np.full(len(weights), np.nan)
    value = mean(above, weights) / base
    return value + (above - value * below) / base


def explained_share(seen: Outcomes) -> Floats:
    spread = np.square(seen.actual - mean(seen.actual, seen.weights)) * (np.ptp(seen.actual) > 0)
    return 1 - ratio(np.square(seen.errors), spread, seen.weights)


def slope(seen: Outcomes) -> Floats:
    """Of the actual values on the predicted ones."""
    predicted, truth = (a - np.average(a, axis=0, weights=seen.weights) for a in (seen.predicted, seen.truth))
    return ratio((predicted * truth).sum(axis=1), np.square(predicted).sum(axis=1), seen.weights)


RMSE = Metric("RMSE", lambda seen: np.square(seen.errors), root=True, in_target_units=True)
MSE = Metric("Mean squared error", RMSE.scores)
MAE = Metric("MAE", lambda seen: np.abs(seen.errors), in_target_units=True)
MAPE = Metric("Mean relative error", lambda seen: np.abs(seen.errors / seen.actual))
R2 = Metric("R²", explained_share, within=(-math.inf, 1), higher_is_better=True)
MEAN_ERROR = Metric("Mean error", lambda seen: seen.errors, in_target_units=True)
SLOPE = Metric("Slope", slope)
# With an exposure, these are rates: totals divided by the total exposure.
MEAN_PREDICTION = Metric(
    "Mean prediction", lambda seen: ratio(seen.expected, seen.units, seen.weights), in_target_units=True
)
MEAN_ACTUAL = Metric(
    "Mean actual", lambda seen: ratio(seen.happened, seen.units, seen.weights), in_target_units=True
)


def count_bounds(seen: Outcomes) -> Estimate:
    """The score interval of a Poisson count, which holds for few events and for none."""
    count = effective_rows(seen.weights) * mean(seen.happened, seen.weights)
    per_event = 1 / (effective_rows(seen.weights) * mean(seen.units, seen.weights))
    centre, margin = count + Z**2 / 2, Z * math.sqrt(count + Z**2 / 4)
    return Estimate(count * per_event, (centre - margin) * per_event, (centre + margin) * per_event)


MEAN_COUNT = replace(MEAN_ACTUAL, name="Mean count", bounds=count_bounds, within=(0, math.inf))


def deviances(power: float, seen: Outcomes) -> Floats:
    """Tweedie's. With an exposure it is that of the rates, and each row counts by its exposure."""
    y, mu = seen.actual / seen.units, np.maximum(seen.predicted[:, 0] / seen.units, TINY)
    if power == 1:
        half = special.kl_div(y, mu)
    elif power == 2:
        half = np.log(mu / y) + y / mu - 1
    else:
        half = y ** (2 - power) / (1 - power) / (2 - power) - y * mu ** (1 - power) / (1 - power)
        half += mu ** (2 - power) / (2 - power)
    return 2 * seen.units * half


@functools.cache
def loss_of(family: Family) -> Metric:
    """What a regressor of this family minimises."""
    power, level = family
    if level is not None:
        return Metric(
            f"Pinball loss at {level:g}",
            lambda seen: np.maximum(-level * seen.errors, (1 - level) * seen.errors),
            in_target_units=True,
            family=family,
        )
    if power is None:
        return RMSE
    name = {1.0: "Poisson deviance", 2.0: "Gamma deviance"}.get(power, f"Tweedie deviance ({power:g})")
    return Metric(name, partial(deviances, power), family=family)


POISSON_DEVIANCE = loss_of(Family(1))

Events = list[tuple[Bools, Bools]]  # for each class: where something happens, and among which rows


def share(name: str, events: Callable[[Outcomes], Events]) -> Metric:
    """How often an event occurs among some rows, with Wilson's interval on their effective number."""

    def scores(seen: Outcomes) -> Floats:
        each = [
            ratio((event & among).astype(float), among.astype(float), seen.weights)
            for event, among in events(seen)
        ]
        return mean_of(each, seen)

    def bounds(seen: Outcomes) -> Estimate:
        weights = seen.weights
        return averaged(
            [
                wilson_of(mean(event[among].astype(float), weights[among]), weights[among])
                for event, among in events(seen)
            ]
        )

    return Metric(name, scores, bounds, resampled=False, within=(0, 1), is_share=True)


def wilson_of(value: float, weights: Floats) -> Estimate:
    low, high = wilson(np.clip(value, 0, 1), np.array(effective_rows(weights)))
    return Estimate(value, float(low), float(high))


def mean_of(by_class: Sequence[Floats], seen: Outcomes) -> Floats:
    return sum(by_class, np.zeros(len(seen))) / (len(by_class) or np.nan)


def averaged(by_class: Sequence[Estimate]) -> Estimate:
    """The classes' margins on each side add as those of independent estimates do."""
    values, *ends = np.transpose(by_class)
    below, above = np.linalg.norm(ends - values, axis=1) / len(values)
    return Estimate(values.mean(), values.mean() - below, values.mean() + above)


def is_right(seen: Outcomes) -> Bools:
    return seen.decided == seen.actual


def is_selected(seen: Outcomes) -> Bools:
    return seen.decided == seen.covered[0]


def is_hit(seen: Outcomes) -> Bools:
    return seen.actual == seen.covered[0]


def everyone(seen: Outcomes) -> Bools:
    return np.ones(len(seen), dtype=bool)


ACCURACY = share("Accuracy", lambda seen: [(is_right(seen), everyone(seen))])
ERROR_RATE = share("Error rate", lambda seen: [(~is_right(seen), everyone(seen))])
BALANCED_ACCURACY = share(
    "Balanced accuracy", lambda seen: [(is_right(seen), seen.actual == one) for one in np.unique(seen.actual)]
)
PRECISION = share("Precision", lambda seen: [(is_hit(seen), is_selected(seen))])
RECALL = share("Recall", lambda seen: [(is_selected(seen), is_hit(seen))])
TRUE_POSITIVE_RATE = replace(RECALL, name="True positive rate")
FALSE_POSITIVE_RATE = share("False positive rate", lambda seen: [(is_selected(seen), ~is_hit(seen))])
SELECTION_RATE = share("Selection rate", lambda seen: [(is_selected(seen), everyone(seen))])
ACTUAL_RATE = share("Actual rate", lambda seen: [(is_hit(seen), everyone(seen))])


def ratio_bounds(seen: Outcomes) -> Estimate:
    """For a class, those of its actual rate, over the mean prediction."""
    if not (seen.covered and ACTUAL_RATE.bounds):
        return Estimate(math.nan)
    return Estimate(*(end / mean(seen.expected, seen.weights) for end in ACTUAL_RATE.bounds(seen)))


ACTUAL_TO_PREDICTED = Metric(
    "Actual / predicted", lambda seen: ratio(seen.happened, seen.expected, seen.weights), ratio_bounds
)


def auc_bounds(seen: Outcomes) -> Estimate:
    """Unseen rows of the rarer side may rank halfway to the worst, or to the best."""
    by_class = []
    for ranked in seen.ranked.values():
        value = mean(ranked.auc(), seen.weights)
        room = max(unseen(seen.weights[ranked.hit]), unseen(seen.weights[~ranked.hit]))
        by_class.append(Estimate(value, value - room * value / 2, value + room * (1 - value) / 2))
    return averaged(by_class)


def precision_bounds(seen: Outcomes) -> Estimate:
    """Average precision is a mean of shares over the hits, so it is given Wilson's interval on them."""
    weights = seen.weights
    return averaged(
        [wilson_of(mean(one.average_precision(), weights), weights[one.hit]) for one in seen.ranked.values()]
    )


def loss(name: str, scores: Scores, opposite: Scores) -> Metric:
    """Unseen rows may have the other outcome, and so the ``opposite`` loss."""

    def bounds(seen: Outcomes) -> Estimate:
        value = mean(scores(seen), seen.weights)
        other = value + unseen(seen.weights) * (mean(opposite(seen), seen.weights) - value)
        return Estimate(value, min(value, other), max(value, other))

    return Metric(name, scores, bounds, within=(0, math.inf))


def surprise(probabilities: Floats, epsilon: float) -> Floats:
    """Clipped at both ends as in scikit-learn, which keeps a certain, wrong prediction finite."""
    return -np.log(np.clip(probabilities, epsilon, 1 - epsilon))


ROC_AUC = Metric(
    "ROC AUC",
    lambda seen: mean_of([one.auc() for one in seen.ranked.values()], seen),
    auc_bounds,
    within=(0, 1),
    higher_is_better=True,
)
GINI = Metric(
    "Gini",
    lambda seen: 2 * ROC_AUC.scores(seen) - 1,
    lambda seen: Estimate(*(2 * end - 1 for end in auc_bounds(seen))),
    within=(-1, 1),
    higher_is_better=True,
)


def ks_scores(seen: Outcomes) -> Floats:
    return mean_of([one.largest_gap() for one in seen.ranked.values()], seen)


def ks_bounds(seen: Outcomes) -> Estimate:
    """If the rows that the sample may have missed were all ranked wrongly, or all rightly."""
    value, auc = mean(ks_scores(seen), seen.weights), auc_bounds(seen)
    missed = 2 * (auc.high - auc.low)
    return Estimate(value, value * (1 - missed), value + missed * (1 - value))


KS = Metric(
    "KS",
    ks_scores,
    ks_bounds,
    within=(0, 1),
    higher_is_better=True,
)
AVERAGE_PRECISION = Metric(
    "Average precision",
    lambda seen: mean_of([one.average_precision() for one in seen.ranked.values()], seen),
    precision_bounds,
    within=(0, 1),
    higher_is_better=True,
)
LOG_LOSS = loss(
    "Log loss",
    lambda seen: surprise(seen.chance_of_truth, seen.epsilon),
    lambda seen: surprise(1 - seen.chance_of_truth, seen.epsilon),
)
BRIER = loss(
    "Brier score",
    lambda seen: seen.squared_errors,
    lambda seen: min(2, seen.predicted.shape[1] - 1) * np.square(seen.chance_of_truth),
)
