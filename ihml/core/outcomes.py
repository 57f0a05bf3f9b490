"""What a model said about some rows, beside what happened."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ihml.core.binning import quantile_codes
from ihml.core.intervals import Resampling
from ihml.core.rows import Bools, Floats, Ints
from ihml.core.thresholds import FEW_EVENTS, SMALL

DOUBLE, SINGLE = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
RUNS, FEWEST_RUNS = 12, 4  # into which a whole table is cut by time, and a short stretch of it
PERSISTENT = 0.25  # the autocorrelation under which a short stretch gets as many runs as a whole table
BY_ROW = "actual", "predicted", "weights", "votes", "exposure", "ids", "times"


class Family(NamedTuple):
    """What a regressor was fitted to minimise, where that is not the squared error."""

    power: float | None = None  # of a Tweedie deviance: 1 is Poisson's, and 2 the gamma's
    quantile: float | None = None


class Rule(NamedTuple):
    """Of two classes, ``output`` is chosen wherever its probability is at least ``threshold``."""

    output: int
    threshold: float

    def decide(self, probabilities: Floats) -> Ints:
        return np.where(probabilities[:, self.output] >= self.threshold, self.output, 1 - self.output)


@dataclass(frozen=True)
class Outcomes:
    actual: Floats  # (rows,): numbers, or positions among the classes; NaN where there is no target
    predicted: Floats  # (rows, outputs), on the response scale
    weights: Floats
    covered: Sequence[int] = ()  # the classes that metrics are about: one of two, or each of more
    rule: Rule | None = None  # without one, the likeliest class is chosen
    votes: Ints | None = None  # each row's class, for a model that votes on it
    epsilon: float = DOUBLE  # the precision of the model's own probabilities
    exposure: Floats | None = None  # of which the actual and the predicted amounts are totals
    ids: Ints | None = None  # codes, if rows that share one are not independent
    times: Floats | None = None  # else, where rows near in time are not: the share of the table before each
    event_size: float = 0.0  # the mean above zero, of a target that is either zero or above
    rival: Outcomes | None = None  # another model, or another cut-off, on the same rows
    whole: Outcomes | None = None  # the table of which these rows are a bin

    def __len__(self) -> int:
        return len(self.weights)

    def among(self, rows: Bools | Ints) -> Outcomes:
        arrays = {name: array[rows] for name in BY_ROW if (array := getattr(self, name)) is not None}
        return replace(self, rival=self.rival and self.rival.among(rows), whole=self.whole or self, **arrays)

    @cached_property
    def labelled(self) -> Outcomes:
        """The rows that have a target."""
        known = ~np.isnan(self.actual)
        return self if known.all() else self.among(known)

    @cached_property
    def clusters(self) -> Ints | None:
        """Each row's id or run of time, where the rows themselves are not independent."""
        if self.times is None:
            return self.ids
        count = max(FEWEST_RUNS, round(RUNS * np.ptp(self.times)))
        if count < RUNS and self.persistence(quantile_codes(self.times, 4 * RUNS, self.weights)) < PERSISTENT:
            count = RUNS
        runs = quantile_codes(self.times, count, self.weights)
        return runs if runs.max() + 1 >= FEWEST_RUNS else None

    def persistence(self, runs: Ints) -> float:
        """The correlation between the errors of one short run and the next."""
        errors = np.nan_to_num(self.happened - self.expected)
        totals = np.bincount(runs, self.weights * (errors - np.average(errors, weights=self.weights)))
        return (
            float(np.sum(totals[1:] * totals[:-1]) / (np.sum(totals**2) or 1)) if len(totals) >= RUNS else 1.0
        )

    @cached_property
    def remembered(self) -> dict[Hashable, tuple[Floats, Floats]]:
        """A store for what every bin of these rows asks of them."""
        return {}

    def resampling(self, tests: int = 1) -> Resampling:
        return Resampling(self.weights, self.clusters, tests)

    @cached_property
    def events(self) -> int:
        """How many rows, or ids, have the rarer outcome. For a target without zeros, all of them."""
        kinds = [np.ones(len(self), dtype=bool)]
        if len(self.covered) == 1:
            kinds = [self.happened == 1, self.happened == 0]
        elif self.event_size:
            kinds = [self.actual > 0]
        return min(int(kind.sum()) if self.ids is None else len(np.unique(self.ids[kind])) for kind in kinds)

    @property
    def is_too_little(self) -> bool:
        """Whether there are too few rows or events to judge a model by."""
        return len(self) < SMALL or self.events < FEW_EVENTS

    @property
    def happened(self) -> Floats:
        """The amount; for a classifier, 1 in the rows of the first covered class."""
        return (self.actual == self.covered[0]).astype(float) if self.covered else self.actual

    @property
    def expected(self) -> Floats:
        """The model's prediction of what ``happened``."""
        return self.predicted[:, self.covered[0] if self.covered else 0]

    @property
    def units(self) -> Floats:
        """What a rate is per: each row's exposure, or the row itself."""
        return np.ones(len(self)) if self.exposure is None else self.exposure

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
        if self.votes is not None:
            return self.votes
        return self.rule.decide(self.predicted) if self.rule else self.predicted.argmax(axis=1)

    @cached_property
    def ranked(self) -> dict[int, RankedRows]:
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

    def largest_gap(self) -> Floats:
        """Between the true and the false positive rate, at the cut-off where it is widest."""
        gaps = self.recall - self.false_alarms
        widest = np.abs(gaps).argmax()
        above = (self.tier <= widest) * 1.0
        of_hit = (above - self.recall[widest]) / self.prevalence
        of_miss = (self.false_alarms[widest] - above) / self.misses.sum()
        return np.sign(gaps[widest]) * (gaps[widest] + np.where(self.hit, of_hit, of_miss))

    def average_precision(self) -> Floats:
        value = (self.hits * self.precision).sum() / self.prevalence
        # A row counts in the precision of every hit from its own tier down.
        gain = np.cumsum((self.hits / self.selected)[::-1])[::-1]
        cost = np.cumsum((self.hits * self.precision / self.selected)[::-1])[::-1]
        return (
            value
            + (self.hit * (self.precision - value + gain)[self.tier] - cost[self.tier]) / self.prevalence
        )
