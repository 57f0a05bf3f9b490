"""95% intervals: the one bootstrap, and Wilson's interval for a share."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ihml.core.rows import Floats

Z = 1.959964
DRAWS = 500
FEW_DRAWS = 30  # for a statistic that has to see all rows afresh each time
# More rows than this are dealt at random into as many blocks, which are resampled in their place.
BLOCKS = 1000


class Estimate(NamedTuple):
    """A number with the ends of its 95% interval, which are NaN where there is none."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def negated(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)


class Bootstrap:
    """Draws of the rows with replacement. Statistics that share one are paired."""

    def __init__(self, weights: Floats, random: np.random.Generator) -> None:
        count = min(len(weights), BLOCKS)
        self.weights, self.block = weights, random.permutation(len(weights)) % count
        picks = random.integers(count, size=(DRAWS, count)) + count * np.arange(DRAWS)[:, None]
        self.taken = np.bincount(picks.ravel(), minlength=DRAWS * count).reshape(DRAWS, count) * 1.0
        self.totals = self.sums(weights)

    def sums(self, values: Floats) -> Floats:
        # Not BLAS, which would add in an order that its threads decide.
        return np.einsum("db,b->d", self.taken, np.bincount(self.block, values))

    def means(self, scores: Floats) -> Floats:
        """The weighted mean of the rows' scores in each draw."""
        return self.sums(self.weights * scores) / self.totals

    def reweightings(self) -> Iterator[Floats]:
        """For a few draws, each row's weight times how often it was drawn."""
        return (self.weights * taken[self.block] for taken in self.taken[:FEW_DRAWS])

    def interval(self, value: float, draws: Floats) -> Estimate:
        """The middle 95% of the draws. A few cannot show that, so their spread stands in."""
        draws = draws[np.isfinite(draws)]
        if min(len(draws), len(self.weights)) < 2:
            return Estimate(value)
        if len(draws) > FEW_DRAWS:
            return Estimate(value, *np.quantile(draws, [0.025, 0.975]).tolist())
        margin = Z * float(draws.std(ddof=1))
        return Estimate(value, value - margin, value + margin)


def mean(values: Floats, weights: Floats) -> float:
    return float(np.average(values, weights=weights))


def effective_rows(weights: Floats) -> float:
    """As many unweighted rows as would give a mean of the same precision."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def widened(found: Estimate, rows: float) -> Estimate:
    """A bootstrap's interval of a mean, which is too narrow on few rows, at the width of Student's."""
    if not rows > 1:
        return Estimate(found.value)
    factor = special.stdtrit(rows - 1, 0.975) / Z * math.sqrt(rows / (rows - 1))
    return Estimate(*(found.value + factor * (end - found.value) for end in found))


def wilson(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of a share, which stays honest for few rows and near 0 or 1."""
    margin = Z * np.sqrt(np.maximum(share * (1 - share), 0) * rows + Z**2 / 4)
    return (
        np.clip((share * rows + Z**2 / 2 - margin) / (rows + Z**2), 0, share),
        np.clip((share * rows + Z**2 / 2 + margin) / (rows + Z**2), share, 1),
    )


def unseen(weights: Floats) -> float:
    """The largest share of rows that may be of a kind of which these hold none: Wilson's end for zero."""
    return Z**2 / (effective_rows(weights) + Z**2)
