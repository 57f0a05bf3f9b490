"""Measures of performance with their intervals.

Every measure is held as one score per row, whose weighted mean is the measure. A ratio or a rank statistic
gives each row the statistic plus the row's influence on it. A bootstrap then needs sums only.
It cannot show errors that the sample lacks, so a measure of classes brings bounds of its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ihml.explainer import Explainer
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.core.subject import Subject
from ihml.methods.importance.losses import surprise
from ihml.methods.rounding import ROUNDING, snap_outputs

DRAWS = 500
# More rows than this are dealt at random into as many blocks, which are resampled in their place.
BLOCKS = 1000
Z = 1.959964  # of a 95% interval


class Bounded(NamedTuple):
    """A measure whose interval reaches from ``low`` to ``high`` at least, and stays within 0 and ``most``."""

    scores: Floats
    low: float
    high: float
    resampled: bool = True  # false where those ends are the interval
    most: float = 1.0


class Outcomes(NamedTuple):
    """What the model said about some rows, and what happened."""

    rows: Rows
    actual: Floats  # (rows,): numbers, or positions in `classes`; NaN where there is no target
    predicted: Floats  # (rows, outputs), on the response scale

    @property
    def truth(self) -> Floats:
        """(rows, outputs): what a perfect model would have predicted."""
        width = self.predicted.shape[1]
        return self.actual[:, None] if width == 1 else (self.actual[:, None] == np.arange(width)) * 1.0

    @property
    def squared_errors(self) -> Floats:
        """For a classifier, the Brier score: that of one class of two, or the sum over three or more."""
        errors = np.square(self.predicted - self.truth)
        return errors[:, 1] if errors.shape[1] == 2 else errors.sum(axis=1)


def outcomes(ex: Explainer, *, labelled: bool = True, most: int | None = None) -> Outcomes:
    """The model's predictions for as many rows as it can afford, which is nearly always all of them."""
    out = ex.output(every_class=True)
    count = ex.sampling.afford(lambda n: ex.engine.work("swap", n, 1, out), least=5000)
    count = min(count, most) if most and ex.sampling.may_sample else count
    rows = ex.sampling.sample(count, labelled=labelled)
    actual = np.full(len(rows), np.nan) if ex.y is None else ex.y[rows.positions]
    predicted = rows.prepared(
        "predicted", lambda rows: snap_outputs(ex, ex.engine.predict(rows, out), out)
    )
    return Outcomes(rows, actual, predicted)


def decisions(ex: Explainer, seen: Outcomes) -> Ints:
    """The class that the model chooses for each row."""
    return ex.model.decide(seen.rows.frame) if ex.model.decide else ex.model.chosen(seen.predicted)


def is_whole(ex: Explainer, seen: Outcomes) -> bool:
    """Whether these are all the rows that have a target and count."""
    return len(seen.rows) == np.count_nonzero(ex.rows.weights[~np.isnan(ex.require_target("Scoring"))])


def whole_subject(ex: Explainer) -> Subject:
    """For results that cover all classes at once."""
    return replace(ex.subjects(ex.output())[0], output=None)


def mean(values: Floats, weights: Floats) -> float:
    return float(np.average(values, weights=weights))


def ratio(above: Floats, below: Floats, weights: Floats) -> Floats:
    """Scores whose mean is the ratio of two means; NaN where that is undefined."""
    base = mean(below, weights)
    if base <= 0:
        return np.full(len(weights), np.nan)
    value = mean(above, weights) / base
    return value + (above - value * below) / base


class Ranking:
    """Rows of one class ("hits") against the rest, from the highest score down. Equal scores form a tier."""

    def __init__(self, hit: Bools, score: Floats, weights: Floats) -> None:
        self.hit, self.tier = hit, np.unique(-score, return_inverse=True)[1]
        shares = weights / weights.sum()
        self.hits, self.misses = np.bincount(self.tier, shares * hit), np.bincount(self.tier, shares * ~hit)
        self.prevalence = self.hits.sum()
        self.selected = np.cumsum(self.hits + self.misses)
        self.precision = np.cumsum(self.hits) / self.selected
        self.recall = np.cumsum(self.hits) / self.prevalence
        self.false_alarms = np.cumsum(self.misses) / self.misses.sum()

    def auc(self) -> Floats:
        others = self.misses.sum()
        beats = 1 - self.false_alarms + self.misses / others / 2
        beaten = self.recall - self.hits / self.prevalence / 2
        value = (self.hits * beats).sum() / self.prevalence
        of_hit, of_miss = (beats - value) / self.prevalence, (beaten - value) / others
        return value + np.where(self.hit, of_hit[self.tier], of_miss[self.tier])

    def average_precision(self) -> Floats:
        value = (self.hits * self.precision).sum() / self.prevalence
        # A row counts in the precision of every hit from its own tier down.
        gain = np.cumsum((self.hits / self.selected)[::-1])[::-1]
        cost = np.cumsum((self.hits * self.precision / self.selected)[::-1])[::-1]
        return (
            value
            + (self.hit * (self.precision - value + gain)[self.tier] - cost[self.tier]) / self.prevalence
        )


def covered_classes(ex: Explainer) -> Sequence[int]:
    """The explained one of two classes, or each of three or more."""
    return ex.outputs if len(ex.classes) == 2 else range(len(ex.classes))


def roc_auc(ranked: Mapping[int, Ranking], rows: int) -> Floats:
    """Averaged over the classes; NaN where none can be ranked."""
    return sum((ranking.auc() for ranking in ranked.values()), np.zeros(rows)) / (len(ranked) or np.nan)


def rankings(seen: Outcomes, outputs: Sequence[int]) -> dict[int, Ranking]:
    """For each of these classes that occurs in some rows but not in all."""
    hits = {output: seen.actual == output for output in outputs}
    return {
        output: Ranking(hit, seen.predicted[:, output], seen.rows.weights)
        for output, hit in hits.items()
        if 0 < hit.sum() < len(hit)
    }


def regression_scores(seen: Outcomes, counts: bool = False) -> dict[str, Floats]:
    weights, errors = seen.rows.weights, seen.predicted[:, 0] - seen.actual
    spread = np.square(seen.actual - mean(seen.actual, weights)) * (np.ptp(seen.actual) > 0)
    scores = {
        "RMSE": np.square(errors),
        "MAE": np.abs(errors),
        "R²": 1 - ratio(np.square(errors), spread, weights),
        "Mean error": errors,
    }
    if counts:
        scores["Poisson deviance"] = 2 * special.kl_div(seen.actual, seen.predicted[:, 0])
    return scores


def class_scores(
    seen: Outcomes, decided: Ints, ranked: Mapping[int, Ranking], outputs: Sequence[int], epsilon: float
) -> dict[str, Bounded]:
    """``outputs`` are the ``covered_classes``, and ``epsilon`` is the ``precision_of`` the model."""
    weights, right = seen.rows.weights, decided == seen.actual
    of_truth = seen.predicted[np.arange(len(weights)), seen.actual.astype(np.intp)]
    errors, worst = seen.squared_errors, 1.0 if seen.predicted.shape[1] == 2 else 2.0
    recalls = [share(right, seen.actual == one, weights) for one in np.unique(seen.actual)]
    scores = {
        "ROC AUC": averaged([bounded_auc(one, weights) for one in ranked.values()], weights),
        "Average precision": averaged([bounded_precision(one, weights) for one in ranked.values()], weights),
        "Log loss": bounded_loss(surprise(of_truth, epsilon), surprise(1 - of_truth, epsilon), weights),
        "Brier score": bounded_loss(errors, worst * np.square(of_truth), weights, worst),
        "Accuracy": share(right, np.ones_like(right), weights),
        "Balanced accuracy": averaged(recalls, weights),
    }
    if len(outputs) == 1:
        scores["Precision"] = share(right, decided == outputs[0], weights)
        scores["Recall"] = share(right, seen.actual == outputs[0], weights)
    return scores


def undefined(weights: Floats) -> Bounded:
    return Bounded(np.full(len(weights), np.nan), np.nan, np.nan)


def share(event: Bools, among: Bools, weights: Floats) -> Bounded:
    """How often the event occurs among some rows, with Wilson's interval on their effective number."""
    if not among.any():
        return undefined(weights)
    value = mean(event[among].astype(float), weights[among])
    low, high = wilson(np.array(value), np.array(effective_rows(weights[among])))
    return Bounded(np.full(len(weights), value), float(low), float(high), resampled=False)


def unseen(weights: Floats) -> float:
    """The largest share of rows that may be of a kind of which these hold none: Wilson's end for zero."""
    return Z**2 / (effective_rows(weights) + Z**2)


def bounded_auc(ranking: Ranking, weights: Floats) -> Bounded:
    """Unseen rows of the rarer side may rank halfway to the worst, or to the best."""
    scores = ranking.auc()
    value, room = mean(scores, weights), max(unseen(weights[ranking.hit]), unseen(weights[~ranking.hit]))
    return Bounded(scores, value - room * value / 2, value + room * (1 - value) / 2)


def bounded_precision(ranking: Ranking, weights: Floats) -> Bounded:
    """Average precision is a mean of shares over the hits, so it is given Wilson's interval on them."""
    scores = ranking.average_precision()
    low, high = wilson(np.clip(mean(scores, weights), 0, 1), np.array(effective_rows(weights[ranking.hit])))
    return Bounded(scores, float(low), float(high))


def bounded_loss(losses: Floats, opposite: Floats, weights: Floats, most: float = np.inf) -> Bounded:
    """Unseen rows may have the other outcome, and so the ``opposite`` loss."""
    value = mean(losses, weights)
    other = value + unseen(weights) * (mean(opposite, weights) - value)
    return Bounded(losses, min(value, other), max(value, other), most=most)


def averaged(parts: Sequence[Bounded], weights: Floats) -> Bounded:
    """The mean over classes. Their margins on each side add as those of independent estimates do."""
    if not parts:
        return undefined(weights)
    ends = np.array([(part.low, part.high) for part in parts])
    values = np.array([mean(part.scores, weights) for part in parts])
    below, above = np.linalg.norm(ends - values[:, None], axis=0) / len(parts)
    scores = sum((part.scores for part in parts), np.zeros(len(weights))) / len(parts)
    return Bounded(scores, values.mean() - below, values.mean() + above, parts[0].resampled)


def estimates(
    measures: Mapping[str, Floats | Bounded], weights: Floats, random: np.random.Generator | None
) -> pd.DataFrame:
    """By metric: its value and, given a random stream, the ``low`` and ``high`` of a 95% interval."""
    bounded = {name: one for name, one in measures.items() if isinstance(one, Bounded)}
    scores = {name: one.scores if isinstance(one, Bounded) else one for name, one in measures.items()}
    table = pd.DataFrame({"value": [mean(score, weights) for score in scores.values()]}, list(scores))
    if random is not None:
        count = min(len(weights), BLOCKS)
        block = random.permutation(len(weights)) % count
        sums = np.array(
            [np.bincount(block, weights * score) for score in (np.ones(len(weights)), *scores.values())]
        )
        picks = random.integers(count, size=(DRAWS, count)) + count * np.arange(DRAWS)[:, None]
        taken = np.bincount(picks.ravel(), minlength=DRAWS * count).reshape(DRAWS, count)
        totals = np.einsum("sb,db->sd", sums, taken * 1.0)
        bounds = np.quantile(totals[1:] / totals[0], [0.025, 0.975], axis=1)
        table["low"], table["high"] = bounds if count > 1 else bounds * np.nan
        for name, one in bounded.items():
            ends = [one.low, one.high, *(table.loc[name, ["low", "high"]].dropna() if one.resampled else ())]
            table.loc[name, ["low", "high"]] = min(ends), max(ends)
    for name, one in bounded.items():
        table.loc[name] = table.loc[name].clip(0, one.most)
    table.loc[table.index == "RMSE"] **= 0.5
    table.loc[table.index == "R²"] = table.clip(upper=1)
    return table.rename_axis("metric")


def without_points(table: pd.DataFrame) -> pd.DataFrame:
    """Errors that are all alike set no bound on the next one, so they get no interval."""
    point = table["high"] - table["low"] <= ROUNDING * table["value"].abs()
    return table.assign(low=table["low"].mask(point), high=table["high"].mask(point))


def effective_rows(weights: Floats) -> float:
    """As many unweighted rows as would give a mean of the same precision."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def wilson(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of a share, which stays honest for few rows and near 0 or 1."""
    margin = Z * np.sqrt(np.maximum(share * (1 - share), 0) * rows + Z**2 / 4)
    return (
        np.clip((share * rows + Z**2 / 2 - margin) / (rows + Z**2), 0, share),
        np.clip((share * rows + Z**2 / 2 + margin) / (rows + Z**2), share, 1),
    )
