"""Every measure of performance. Scores, losses, groups and findings all take theirs from here.

A metric gives each row a score, and is the weighted mean of those. A ratio or a rank statistic gives each row
the statistic plus the row's influence on it. Resampling then needs only sums. It cannot show errors that the
sample lacks, so a metric of classes brings bounds of its own.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from ihml.core.intervals import Estimate, effective_rows, mean, normal_quantile, of_share, unseen, wilson
from ihml.core.outcomes import Family, Outcomes
from ihml.core.rounding import ROUNDING, snap_to_zero
from ihml.core.rows import Bools, Floats, Ints
from ihml.core.thresholds import FEW_EVENTS, SMALL

TINY = 1e-15  # keeps the deviance of a predicted count of zero finite
Scores = Callable[[Outcomes], Floats]
METRICS: dict[str, Metric] = {}


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    scores: Scores
    # Its interval reaches at least this far. The second argument is the quantile, such as 1.96.
    bounds: Callable[[Outcomes, float], Estimate] | None = None
    resampled: bool = True  # false where those bounds are the interval
    opposite: Scores | None = None  # of a loss: each row's, had it had the other outcome
    root: bool = False  # it is the square root of the mean
    within: tuple[float, float] = (-math.inf, math.inf)
    in_target_units: bool = False
    is_share: bool = False
    higher_is_better: bool = False
    family: Family | None = None  # of which it is the loss

    def __post_init__(self) -> None:
        METRICS.setdefault(self.name, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return (loss_of, (self.family,)) if self.family else (metric_named, (self.name,))

    def __call__(self, seen: Outcomes) -> float:
        return float(np.clip(mean(self.linear_scores(seen), seen.weights), *self.within))

    def linear_scores(self, seen: Outcomes) -> Floats:
        """Scores whose mean is the metric itself. A root is replaced by its tangent."""
        scores = self.scores(seen)
        if self.root and (root := math.sqrt(mean(scores, seen.weights))):
            return (scores / root + root) / 2
        return scores

    def estimate(self, seen: Outcomes, tests: int = 1) -> Estimate:
        """The value, with an interval that is one of ``tests`` which hold together at 95%."""
        scores, resampling = self.scores(seen), seen.resampling(tests)
        value, *ends = with_unseen_tails(resampling.interval(scores), self.scores, seen, tests)
        if self.bounds is not None and not math.isnan(value):
            z = resampling.z(scores, all_alike=self.is_share and few_ids_stand_out(scores - value, seen))
            ends = [*(ends if self.resampled else ()), *self.bounds(seen, z)[1:]]
        if self.opposite is not None:
            ends.append(value + unseen_change(scores, self.opposite(seen), seen, resampling.z(scores)))
        ends = [end for end in ends if not math.isnan(end)] or [math.nan]
        found = np.clip([value, min(ends), max(ends)], *self.within)
        return Estimate(*(np.sqrt(found) if self.root else found).tolist())

    def gap(self, seen: Outcomes, tests: int = 1) -> Estimate:
        """The metric less that of ``seen.rival``, row by row."""
        assert seen.rival is not None
        scores, resampling = self.differences(seen), seen.resampling(tests)
        value, *ends = with_unseen_tails(resampling.interval(scores), self.differences, seen, tests)
        if self.opposite is not None:
            opposite = self.opposite(seen) - self.opposite(seen.rival)
            ends.append(value + unseen_change(scores, opposite, seen, resampling.z(scores)))
        return Estimate(value, np.min(ends), np.max(ends))

    def differences(self, seen: Outcomes) -> Floats:
        assert seen.rival is not None
        own = self.linear_scores(seen)
        return snap_to_zero(own - self.linear_scores(seen.rival), own)


def unseen_change(scores: Floats, opposite: Floats, seen: Outcomes, z: float) -> float:
    """How far the mean moves if as many rows have the other outcome as the sample may have missed."""
    return unseen(seen.weights[scores != opposite], z) * mean(opposite - scores, seen.weights)


def with_unseen_tails(found: Estimate, scores: Scores, seen: Outcomes, tests: int) -> Estimate:
    """Widen a bin's interval by as much as its lowest and highest scores fall short of the whole table's.

    A bin without one of the rare large errors looks precise, and cannot itself show that it is not.
    """
    if seen.whole is None or seen.covered or not len(whole := seen.whole.labelled):
        return found
    share = min(0.5, unseen(seen.weights, normal_quantile(tests)))
    points = [share, 1 - share, 0.25, 0.5, 0.75]
    own, usual = (-np.interp(points, *lorenz_gaps(scores, one)) for one in (seen, whole))
    # Where the middle half of a bin's scores lies far closer together, so may its tails.
    spread, usual_spread = (2 * one[3] - one[2] - one[4] for one in (own, usual))
    scale = 1.5 * spread / usual_spread if 0 < 1.5 * spread < usual_spread and len(seen) >= SMALL else 1
    below, above = np.nan_to_num(scale * usual[:2] - own[:2]).clip(min=0)
    return Estimate(found.value, found.low - below, found.high + above)


def lorenz_gaps(scores: Scores, seen: Outcomes) -> tuple[Floats, Floats]:
    """From the lowest score up: the running share of the rows, and their running pull on the mean."""
    if scores not in seen.remembered:
        values = scores(seen)
        order = np.argsort(values)
        shares = seen.weights[order] / seen.weights.sum()
        pulls = shares * (values[order] - mean(values, seen.weights))
        seen.remembered[scores] = np.r_[0, shares.cumsum()], np.r_[0, pulls.cumsum()]
    return seen.remembered[scores]


def few_ids_stand_out(residuals: Floats, seen: Outcomes) -> bool:
    """Whether so few ids have a share's rarer event that they cannot show how alike an id's rows are."""
    if seen.ids is None:
        return False
    rarer = np.unique(seen.ids[np.abs(residuals) > np.abs(residuals).max() / 2 + ROUNDING])
    return len(rarer) < min(FEW_EVENTS, len(np.unique(seen.ids)) / 2)


def metric_named(name: str) -> Metric:
    return METRICS[name]


def estimates(metrics: Iterable[Metric], seen: Outcomes, tests: int = 1) -> dict[Metric, Estimate]:
    """Those of the metrics that are defined on these rows."""
    found = {metric: metric.estimate(seen, tests) for metric in metrics}
    # Errors that are all alike set no bound on the next one.
    return {
        metric: one if one.high - one.low > ROUNDING * abs(one.value) else Estimate(one.value)
        for metric, one in found.items()
        if not math.isnan(one.value)
    }


def by_bin(seen: Outcomes, codes: Ints, least: int) -> dict[int, Outcomes]:
    """The rows of each bin, group or period that has at least ``least``. A negative code is in none."""
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[order], np.arange(codes.max() + 2))
    members = (order[start:end] for start, end in pairwise(starts))
    return {code: seen.among(rows) for code, rows in enumerate(members) if len(rows) >= max(1, least)}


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
    predicted, actual = (snap_to_zero(a - mean(a, seen.weights), a) for a in (seen.expected, seen.happened))
    return ratio(predicted * actual, np.square(predicted), seen.weights)


RMSE = Metric(
    "RMSE", lambda seen: np.square(seen.errors), root=True, within=(0, math.inf), in_target_units=True
)
MSE = Metric("Mean squared error", RMSE.scores)
MAE = Metric("MAE", lambda seen: np.abs(seen.errors), within=(0, math.inf), in_target_units=True)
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


MEAN_COUNT = replace(MEAN_ACTUAL, name="Mean count", within=(0, math.inf))


def misses(seen: Outcomes) -> Floats:
    return snap_to_zero(seen.happened - seen.expected, seen.expected)


def miss_bounds(seen: Outcomes, z: float) -> Estimate:
    """Few events say little about their own spread, and none say nothing: allow for unseen ones."""
    value, share = MISS(seen), unseen(seen.weights, z) if seen.events < FEW_EVENTS else 0
    if seen.covered:
        rate = mean(seen.happened, seen.weights)
        return Estimate(value, value - share * rate, value + share * (1 - rate))
    return Estimate(value, value, value + share * seen.event_size / mean(seen.units, seen.weights))


def ratio_bounds(seen: Outcomes, z: float) -> Estimate:
    return Estimate(*(1 + end / MEAN_PREDICTION(seen) for end in miss_bounds(seen, z)))


MISS = Metric(
    "Actual less predicted",
    lambda seen: ratio(misses(seen), seen.units, seen.weights),
    miss_bounds,
    in_target_units=True,
)
ACTUAL_TO_PREDICTED = Metric(
    "Actual / predicted",
    lambda seen: 1 + ratio(misses(seen), seen.expected, seen.weights),
    ratio_bounds,
    within=(0, math.inf),
)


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
    return Metric(name, partial(deviances, power), within=(0, math.inf), family=family)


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

    def bounds(seen: Outcomes, z: float) -> Estimate:
        each = [(event[among].astype(float), seen.weights[among]) for event, among in events(seen)]
        return averaged(
            [of_share(mean(event, weights), effective_rows(weights), z) for event, weights in each]
        )

    return Metric(name, scores, bounds, resampled=False, within=(0, 1), is_share=True)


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


COST = Metric("Cost per row", lambda seen: np.full(len(seen), np.nan))  # stands for `cost_of` in a result


def cost_of(false_positive: float, false_negative: float) -> Metric:
    """The mean cost of a row's decision."""

    def costs(seen: Outcomes, hit: Bools) -> Floats:
        return np.where(is_selected(seen), false_positive * ~hit, false_negative * hit)

    return Metric(
        COST.name,
        lambda seen: costs(seen, is_hit(seen)),
        opposite=lambda seen: costs(seen, ~is_hit(seen)),
        within=(0, math.inf),
    )


def auc_bounds(seen: Outcomes, z: float) -> Estimate:
    """Allow for rows of the rarer class that the sample missed, and that rank far worse or far better."""
    by_class = []
    for ranked in seen.ranked.values():
        value = mean(ranked.auc(), seen.weights)
        room = max(unseen(seen.weights[ranked.hit], z), unseen(seen.weights[~ranked.hit], z))
        by_class.append(Estimate(value, value - room * value / 2, value + room * (1 - value) / 2))
    return averaged(by_class)


def precision_bounds(seen: Outcomes, z: float) -> Estimate:
    """Average precision is a mean of shares over the hits, so it is given Wilson's interval on them."""
    return averaged(
        [
            wilson(mean(one.average_precision(), seen.weights), effective_rows(seen.weights[one.hit]), z)
            for one in seen.ranked.values()
        ]
    )


def log_losses(probabilities: Floats, epsilon: float) -> Floats:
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
    lambda seen, z: Estimate(*(2 * end - 1 for end in auc_bounds(seen, z))),
    within=(-1, 1),
    higher_is_better=True,
)


def ks_scores(seen: Outcomes) -> Floats:
    return mean_of([one.largest_gap() for one in seen.ranked.values()], seen)


def ks_bounds(seen: Outcomes, z: float) -> Estimate:
    """If the rows that the sample may have missed were all ranked wrongly, or all rightly."""
    value, auc = mean(ks_scores(seen), seen.weights), auc_bounds(seen, z)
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
LOG_LOSS = Metric(
    "Log loss",
    lambda seen: log_losses(seen.chance_of_truth, seen.epsilon),
    opposite=lambda seen: log_losses(1 - seen.chance_of_truth, seen.epsilon),
    within=(0, math.inf),
)
BRIER = Metric(
    "Brier score",
    lambda seen: seen.squared_errors,
    opposite=lambda seen: min(2, seen.predicted.shape[1] - 1) * np.square(seen.chance_of_truth),
    within=(0, math.inf),
)
