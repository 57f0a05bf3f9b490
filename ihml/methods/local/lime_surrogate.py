"""LIME's core, for tables, text and images alike: weigh the neighbours, select features, fit a ridge.

The first row of a neighbourhood is always the case itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from numbers import Real
from typing import NamedTuple, get_args

import numpy as np

from ihml.core.choices import Selector
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Bools, Floats, Ints
from ihml.core.thresholds import ROWS_PER_FEATURE

# R's names for the distances, and SciPy's.
DISTANCES = {
    "gower": None,
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "maximum": "chebyshev",
    "canberra": "canberra",
    "binary": "jaccard",
}
FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 50, 1_000_000
FEWEST_CONTRASTS = 5  # draws on each side of a condition, without which its weight would be noise
REPEATS = 4


def usual_width(features: int) -> float:
    return 0.75 * math.sqrt(features)


@dataclass(frozen=True)
class Settings:
    n_features: int
    n_permutations: int
    distance: str
    kernel_width: float | None
    selection: str

    def __post_init__(self) -> None:
        require_count("n_features", self.n_features)
        require_count("n_permutations", self.n_permutations, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS)
        require_choice("distance", self.distance, DISTANCES)
        require_choice("selection", self.selection, get_args(Selector))
        width = self.kernel_width
        if width is not None and not (isinstance(width, Real) and 0 < width < math.inf):
            raise IhmlError(f"kernel_width must be a positive number, not {width!r}.")

    @property
    def selector(self) -> str:
        if self.selection != "auto":
            return self.selection
        return "forward_selection" if self.n_features <= 6 else "highest_weights"

    def width(self, features: int) -> float | None:
        return self.kernel_width or (None if self.distance == "gower" else usual_width(features))


class Neighbourhood(NamedTuple):
    design: Floats | Bools  # (neighbours, features): 1 where a feature is as in the case
    gower: Floats  # (neighbours,): distances from the case
    outputs: Floats  # (neighbours, outputs)

    def weights(self, settings: Settings) -> Floats:
        distances, width = self.gower, settings.width(self.design.shape[1])
        if settings.distance != "gower":
            from scipy.spatial.distance import cdist

            distances = cdist(self.design[:1], self.design, DISTANCES[settings.distance])[0]
        return 1 - distances if width is None else np.exp(-0.5 * (distances / width) ** 2)


class Fit(NamedTuple):
    chosen: Ints  # largest weight first
    weights: Floats
    intercept: float
    r2: float
    effective_size: float

    def predict(self, design: Floats | Bools) -> Floats:
        return snap_to_zero(self.intercept + design[:, self.chosen] @ self.weights, self.intercept)

    @property
    def trusted(self) -> bool:
        return self.effective_size >= ROWS_PER_FEATURE * len(self.chosen)


class Regression:
    """The weighted sums of one neighbourhood, from which any selection of features is fitted."""

    def __init__(self, near: Neighbourhood, weights: Floats) -> None:
        self.near, self.shares = near, weights / weights.sum()
        # Measuring from the case keeps the sums precise when it holds nearly all the weight.
        design = np.subtract(near.design, near.design[0], dtype=float)
        outputs = near.outputs - near.outputs[0]
        unlike = np.count_nonzero(design, axis=0)
        usable = unlike >= FEWEST_CONTRASTS
        for j in np.flatnonzero(len(design) - unlike < FEWEST_CONTRASTS):
            usable[j] = np.ptp(design[design[:, j] != 0, j]) > 0  # unbinned, so the others differ too
        centre, level, root = self.shares @ design, self.shares @ outputs, np.sqrt(self.shares)[:, None]
        self.centre, self.level = near.design[0] + centre, near.outputs[0] + level
        design -= centre
        design *= root
        outputs = (outputs - level) * root
        gram = design.T @ design
        self.columns = np.flatnonzero(usable & (gram.diagonal() > 1e-200))
        self.spread = np.sqrt(gram.diagonal()[self.columns])
        self.penalty = 2 / len(design)
        self.ridge = gram[np.ix_(self.columns, self.columns)] / np.outer(self.spread, self.spread)
        self.ridge[np.diag_indices_from(self.ridge)] += self.penalty
        self.moments = (outputs.T @ design)[:, self.columns] / self.spread
        varies = np.ptp(near.outputs, axis=0) > 1e-12 * np.abs(near.outputs[0])
        self.totals = np.sum(outputs**2, axis=0) * varies

    def fit(self, k: int, settings: Settings) -> Fit:
        """A lightly penalised ridge for output ``k``."""
        kept = self.select(k, settings.selector, settings.n_features)
        moments = self.moments[k, kept]
        solution = np.linalg.solve(self.ridge[np.ix_(kept, kept)], moments)
        r2 = solution @ (moments + self.penalty * solution) / (self.totals[k] or math.nan)
        slopes, chosen = solution / self.spread[kept], self.columns[kept]
        intercept = self.level[k] - self.centre[chosen] @ slopes
        order = np.argsort(-np.abs(slopes), kind="stable")
        return Fit(chosen[order], slopes[order], intercept, r2, 1 / float(self.shares @ self.shares))

    def select(self, k: int, selector: str, count: int) -> Ints:
        """Positions among the usable columns."""
        if not self.totals[k]:
            return self.columns[:0]
        if selector == "none" or count >= len(self.columns):
            return np.arange(len(self.columns))
        if selector == "forward_selection":
            return forward(self.ridge, self.moments[k], count)
        if selector == "lasso_path":
            return lasso(self.ridge, self.moments[k] / math.sqrt(self.totals[k]), count)
        if selector == "tree":
            merit = tree_gains(self.near.design[:, self.columns], self.near.outputs[:, k], self.shares, count)
        else:
            # A condition that few draws break has a wild weight, so each weight loses its margin of error.
            inverse = np.linalg.inv(self.ridge)
            solution = inverse @ self.moments[k]
            noise = max(0.0, self.totals[k] - solution @ self.moments[k]) * (self.shares @ self.shares)
            merit = (np.abs(solution) - 3 * np.sqrt(noise * inverse.diagonal())) / self.spread
        return np.argsort(-merit, kind="stable")[: min(count, np.count_nonzero(merit))]


def forward(gram: Floats, moments: Floats, count: int) -> Ints:
    """Each step adds the column that explains most of what is left, and projects it out of the others."""
    left, spare, basis = moments.copy(), gram.diagonal().copy(), np.empty((0, len(gram)))
    chosen = []
    for _ in range(count):
        best = int(np.argmax(left**2 / spare - np.isinf(spare)))
        direction = (gram[best] - basis[:, best] @ basis) / math.sqrt(spare[best])
        left -= direction * left[best] / math.sqrt(spare[best])
        spare -= direction**2
        spare[best] = np.inf
        basis = np.vstack([basis, direction])
        chosen.append(best)
    return np.array(chosen)


def lasso(gram: Floats, moments: Floats, count: int) -> Ints:
    """The columns that are active where the lasso's path first holds ``count`` of them."""
    from sklearn.linear_model import lars_path_gram

    path = lars_path_gram(moments, gram, n_samples=1, method="lasso", max_iter=4 * count)[2] != 0
    sizes = path.sum(axis=0)
    return np.flatnonzero(path[:, np.argmax(np.where(sizes <= count, sizes, -1))])


def tree_gains(design: Floats | Bools, target: Floats, shares: Floats, count: int) -> Floats:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_leaf_nodes=8 * count, random_state=0)
    return tree.fit(design, (target - target[0]) / target.std(), shares).feature_importances_


def resampled(near: Neighbourhood, weights: Floats, random: np.random.Generator) -> list[Regression]:
    """Random halves at double weight, whose fits vary as new draws would and need no predictions."""
    repeats = []
    for _ in range(REPEATS):
        half = np.r_[0, 1 + np.flatnonzero(random.random(len(weights) - 1) < 0.5)]
        doubled = weights[half] * np.where(half == 0, 1, 2)
        some = Neighbourhood(near.design[half], near.gower[half], near.outputs[half])
        repeats.append(Regression(some, doubled))
    return repeats


def stability(fits: Sequence[Fit]) -> float:
    """The share of one explanation's absolute weight that is on features which another selects too."""
    shares = [
        np.average(np.isin(one.chosen, other.chosen), weights=np.abs(one.weights))
        for one, other in permutations(fits, 2)
        if one.weights.any()
    ]
    return float(np.mean(shares)) if shares else math.nan
