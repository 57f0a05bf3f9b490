"""Measures of performance with their intervals.

Every measure is held as one score per row, whose weighted mean is the measure. A ratio or a rank statistic
gives each row the statistic plus the row's influence on it. A bootstrap then needs sums only.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..explainer import Explainer
from ..rows import Bools, Floats, Ints, Rows
from ..subject import Subject
from .losses import TINY
from .rounding import settled_outputs

DRAWS = 500
# More rows than this are dealt at random into as many blocks, which are resampled in their place.
BLOCKS = 1000
Z = 1.959964  # of a 95% interval
SHARES = ("ROC AUC", "Average precision", "Accuracy", "Balanced accuracy", "Precision", "Recall")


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
    count = ex.afford(lambda n: ex.engine.work("swap", n, 1, out), least=5000)
    count = min(count, most) if most and ex.may_sample else count
    rows = ex.sample(count, labelled=labelled)
    actual = np.full(len(rows), np.nan) if ex.y is None else ex.y[rows.positions]
    predicted = rows.prepared(
        "predicted", lambda rows: settled_outputs(ex, ex.engine.predict(rows, out), out)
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
    seen: Outcomes, decided: Ints, ranked: Mapping[int, Ranking], outputs: Sequence[int]
) -> dict[str, Floats]:
    """``outputs`` are the ``covered_classes``."""
    weights, right = seen.rows.weights, (decided == seen.actual) * 1.0
    of_truth = seen.predicted[np.arange(len(weights)), seen.actual.astype(np.intp)]

    def average(score: Callable[[int], Floats], classes: Collection[int]) -> Floats:
        return sum(map(score, classes), np.zeros(len(weights))) / (len(classes) or np.nan)

    def right_among(chosen: Bools) -> Floats:
        return ratio(right * chosen, chosen.astype(float), weights)

    scores = {
        "ROC AUC": roc_auc(ranked, len(weights)),
        "Average precision": average(lambda output: ranked[output].average_precision(), ranked),
        "Log loss": -np.log(np.maximum(of_truth, TINY)),
        "Brier score": seen.squared_errors,
        "Accuracy": right,
        "Balanced accuracy": average(lambda one: right_among(seen.actual == one), np.unique(seen.actual)),
    }
    if len(outputs) == 1:
        scores["Precision"] = right_among(decided == outputs[0])
        scores["Recall"] = right_among(seen.actual == outputs[0])
    return scores


def estimates(
    scores: Mapping[str, Floats], weights: Floats, random: np.random.Generator | None
) -> pd.DataFrame:
    """By metric: its value and, given a random stream, the ``low`` and ``high`` of a 95% interval."""
    table = pd.DataFrame({"value": {name: mean(score, weights) for name, score in scores.items()}})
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
    table.loc[table.index == "RMSE"] **= 0.5
    table.loc[table.index == "R²"] = table.clip(upper=1)
    table.loc[table.index.isin(SHARES)] = table.clip(0, 1)
    return table.rename_axis("metric")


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
