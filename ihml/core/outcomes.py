"""What a model said about some rows, beside what happened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ihml.core.rows import Bools, Floats, Ints

DOUBLE, SINGLE = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)


def chosen_classes(probabilities: Floats, threshold: float | None) -> Ints:
    """The likeliest class, or the second of two wherever it reaches the threshold."""
    if threshold is None:
        return probabilities.argmax(axis=-1)
    return (probabilities[..., 1] >= threshold).astype(np.intp)


@dataclass(frozen=True)
class Outcomes:
    actual: Floats  # (rows,): numbers, or positions among the classes; NaN where there is no target
    predicted: Floats  # (rows, outputs), on the response scale
    weights: Floats
    covered: Sequence[int] = ()  # the classes that metrics are about: one of two, or each of more
    threshold: float | None = None
    votes: Ints | None = None  # each row's class, for a model that votes on it
    epsilon: float = DOUBLE  # the precision of the model's own probabilities

    def __len__(self) -> int:
        return len(self.weights)

    def among(self, rows: Bools) -> "Outcomes":
        taken = {name: getattr(self, name)[rows] for name in ("actual", "predicted", "weights")}
        return replace(self, **taken, votes=None if self.votes is None else self.votes[rows])

    @property
    def errors(self) -> Floats:
        return self.predicted[:, 0] - self.actual

    @property
    def truth(self) -> Floats:
        """(rows, outputs): what a perfect model would have predicted."""
        width = self.predicted.shape[1]
        return self.actual[:, None] if width == 1 else (self.actual[:, None] == np.arange(width)) * 1.0

    @property
    def squared_errors(self) -> Floats:
        """For a classifier, the Brier score: that of one class of two, or the sum over three or more."""
        errors = np.square(self.predicted - self.truth)
        return errors[:, -1] if errors.shape[1] <= 2 else errors.sum(axis=1)

    @property
    def chance_of_truth(self) -> Floats:
        return self.predicted[np.arange(len(self)), self.actual.astype(np.intp)]

    @cached_property
    def decided(self) -> Ints:
        return chosen_classes(self.predicted, self.threshold) if self.votes is None else self.votes

    @cached_property
    def ranked(self) -> dict[int, "RankedRows"]:
        """For each covered class that occurs in some rows but not in all."""
        hits = {output: self.actual == output for output in self.covered}
        return {
            output: RankedRows(hit, self.predicted[:, output], self.weights)
            for output, hit in hits.items()
            if 0 < hit.sum() < len(hit)
        }


class RankedRows:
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
