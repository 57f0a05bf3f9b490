"""The one estimator behind every interval and every verdict.

A statistic is the weighted mean of a score for each row. Its interval comes from resampling independent
clusters of rows. The variance and the skewness that endless draws would show have closed forms, so nothing
is drawn, and an interval can be had at any level.
"""

import math
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import special

from ihml.core.rows import Floats, Ints

LEVEL = 0.05  # the chance that any interval of a family misses its true value
Z = 1.959964
FEW_DRAWS = 30  # for a statistic that has no scores, and has to be computed afresh for each draw


class Estimate(NamedTuple):
    """A number with the ends of its interval, which are NaN where there is none."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def negated(self) -> Estimate:
        return Estimate(-self.value, -self.high, -self.low)

    def plus(self, amount: float) -> Estimate:
        return Estimate(*(end + amount for end in self))

    def log(self) -> Estimate:
        with np.errstate(divide="ignore"):
            return Estimate(*np.log(np.maximum(self, 0)).tolist())

    def exp(self) -> Estimate:
        return Estimate(*np.exp(self).tolist())

    def minus(self, other: Estimate) -> Estimate:
        """The difference from an estimate on other rows. The margins add in squares (Newcombe, 1998)."""
        value = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Estimate(value, value - below, value + above)

    def over(self, other: Estimate) -> Estimate:
        """The ratio to an estimate on other rows, where neither is negative."""
        if self.value > 0 and other.value > 0:
            return self.log().minus(other.log()).exp()
        with np.errstate(divide="ignore", invalid="ignore"):
            return Estimate(*np.divide(self, [other.value, other.high, other.low]).tolist())

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero, else 0."""
        return int(self.low > 0) - int(self.high < 0)

    @property
    def size(self) -> Estimate:
        """The estimate turned so that its value is not negative."""
        return self.negated() if self.value < 0 else self


class Answer(Enum):
    """Whether there is a fault. The values are the statuses of a check, the gravest first."""

    YES = "flagged"
    TOO_FEW = "not run"
    NO = "passed"

    @staticmethod
    def gravest(answers: list[Answer]) -> Answer:
        return min(answers, key=list(Answer).index)


def answer(fault: Estimate, limit: float, tests: int = 1) -> Answer:
    """Whether a fault, which is 0 where there is none, reaches the limit.

    It is "no" only if the rows also rule out a fault of twice the limit. That takes no allowance for the
    other ``tests`` of the family, so their widening of the interval is taken off again.
    """
    if fault.value >= limit and fault.low > 0:
        return Answer.YES
    reach = fault.value + (fault.high - fault.value) * Z / normal_quantile(tests)
    return Answer.NO if fault.value < limit and reach < 2 * limit else Answer.TOO_FEW


def normal_quantile(tests: int) -> float:
    """The half-width, in standard errors, at which so many intervals hold together (Bonferroni)."""
    return float(special.ndtri(1 - LEVEL / 2 / tests))


class Resampling:
    """Intervals of weighted means over these rows.

    ``clusters`` numbers the groups of rows that are resampled whole; by default each row is one. The interval
    is one of ``tests``, which are to hold together.
    """

    def __init__(self, weights: Floats, clusters: Ints | None = None, tests: int = 1) -> None:
        self.weights, self.tests = weights, tests
        self.clusters = None if clusters is None else np.unique(clusters, return_inverse=True)[1]
        self.shares = weights / weights.sum()
        self.sizes = self.by_cluster(self.shares)
        self.count = effective_rows(self.sizes)

    def by_cluster(self, values: Floats) -> Floats:
        return values if self.clusters is None else np.bincount(self.clusters, values).astype(float)

    def quantile(self, freedom: float) -> float:
        return float(special.stdtrit(max(1.0, freedom), 1 - LEVEL / 2 / self.tests))

    def interval(self, scores: Floats) -> Estimate:
        """Student's interval on the jackknife's variance, stretched on the side of the skew."""
        # Sums are not left to BLAS, which adds in an order that its threads decide.
        value, count = float(np.sum(self.shares * scores)), len(self.sizes)
        if not self.sizes.max() < 1 or not math.isfinite(value):
            return Estimate(value)
        # By how much the mean moves when each cluster is left out.
        moves = self.by_cluster(self.shares * (scores - value)) / (1 - self.sizes)
        spread = math.sqrt(np.sum(moves * moves))
        if not spread:
            return Estimate(value, value, value)
        moves /= spread
        squares = moves * moves
        # Satterthwaite's degrees of freedom. Where a few clusters make the variance, only those count.
        unevenness = np.sum(squares * squares) - 1 / count
        t = self.quantile(min(self.count - 1, 2 / unevenness if unevenness > 0 else math.inf))
        z = normal_quantile(self.tests)
        shift = float(np.sum(squares * moves)) * (2 * z * z + 1) / 6  # Cornish and Fisher's first term
        error = spread * math.sqrt(1 - 1 / count)
        # Only scores that cannot be negative are surely skewed. Others may look so by chance.
        below = max(z, t - shift) if shift < 0 or scores.min() >= 0 else t
        return Estimate(value, value - error * below, value + error * (t + max(0, shift)))

    def z(self, scores: Floats, all_alike: bool = False) -> float:
        """The quantile at which a formula for independent rows, such as Wilson's, suits these clusters.

        With ``all_alike``, a cluster counts as one row, whatever its scores show.
        """
        if self.clusters is None:
            return normal_quantile(self.tests)
        least = effective_rows(self.weights) / self.count if all_alike else 1
        return self.quantile(self.count - 1) * math.sqrt(max(least, self.design_effect(scores)))

    def design_effect(self, scores: Floats) -> float:
        """How many rows tell as much about the mean as one independent row; at least 1."""
        residuals = self.shares * (scores - np.sum(self.shares * scores))
        if self.clusters is None or len(self.sizes) < 2 or not np.ptp(scores) > 0:
            return 1.0
        between = np.sum(np.square(self.by_cluster(residuals))) / (1 - 1 / len(self.sizes))
        return max(1.0, float(between / np.sum(np.square(residuals))))

    def draws(self, random: np.random.Generator) -> Iterator[Ints]:
        """For a few draws of the clusters, how often each row is drawn."""
        count = len(self.sizes)
        for _ in range(FEW_DRAWS):
            drawn = np.bincount(random.integers(count, size=count), minlength=count)
            yield drawn if self.clusters is None else drawn[self.clusters]

    def from_draws(self, value: float, draws: Floats) -> Estimate:
        """Student's interval on the spread of a statistic over `draws`."""
        draws = draws[np.isfinite(draws)]
        if len(draws) < 2 or self.count < 2:
            return Estimate(value)
        margin = self.quantile(min(len(draws), self.count) - 1) * float(draws.std(ddof=1))
        return Estimate(value, value - margin, value + margin)


def mean(values: Floats, weights: Floats) -> float:
    return float(np.sum(values * weights) / np.sum(weights))


def effective_rows(weights: Floats) -> float:
    """As many unweighted rows as would give a mean of the same precision."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if len(weights) else 0.0


def wilson(share: float, rows: float, z: float = Z) -> Estimate:
    """The interval of a share, which stays honest for few rows and near 0 or 1."""
    share = min(max(share, 0.0), 1.0)
    centre, margin = share * rows + z**2 / 2, z * math.sqrt(share * (1 - share) * rows + z**2 / 4)
    low, high = (centre - margin) / (rows + z**2), (centre + margin) / (rows + z**2)
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))


def of_share(share: float, rows: float, z: float) -> Estimate:
    """Wilson's interval, with Poisson's end on a side that has up to three rows (Brown et al., 2001)."""
    value, low, high = wilson(share, rows, z)

    def least(count: float) -> float:
        return (
            float(special.gammaincinv(count, special.ndtr(-z))) / rows
            if 0 < count < min(3.5, rows / 2)
            else 1.0
        )

    return Estimate(value, min(low, least(value * rows)), max(high, 1 - least((1 - value) * rows)))


def unseen(weights: Floats, z: float) -> float:
    """The largest share of rows that may be of a kind of which these hold none: Wilson's end for zero."""
    return z**2 / (effective_rows(weights) + z**2)
