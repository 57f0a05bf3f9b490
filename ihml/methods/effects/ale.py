"""Accumulated local effects: a feature's effect from small moves that stay close to the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.choices import Scale
from ihml.core.curves import Curve, Grid
from ihml.core.errors import require_count
from ihml.core.features import kind_of
from ihml.core.quantiles import as_numbers, quantiles
from ihml.core.rounding import rounding_error, snap_to_zero
from ihml.core.rows import Floats, Ints, Rows
from ihml.engines.base import Swap
from ihml.explainer import Explainer
from ihml.methods.costs import HANDLING, batches, cost
from ihml.methods.effects.grids import MOST_LEVELS, donors_of, grid_limits, spaced_grid
from ihml.methods.effects.pooling import pooled
from ihml.methods.method import feature_names, method
from ihml.results.effects import AccumulatedLocalEffects, CurvesPart
from ihml.results.tables import curve_table

ROWS_PER_BIN = 10  # at the least, whatever the budget
SHARE = 1 / 24  # of the budget, for each feature
COMPARED_QUANTILES = 100


@method
def ale(
    ex: Explainer, feature: str | Sequence[str], bins: int = 20, scale: Scale | None = "response"
) -> AccumulatedLocalEffects:
    r"""Add up a feature's effect bin by bin, among the rows in each: accumulated local effects.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    feature : str or list of str
        A feature, or a list for one curve each.
    bins : int, default 20
        How many quantile bins a numeric feature gets.
    scale : {"response", "link"}, default "response"
        The prediction or probability itself, or its log-odds, logarithm or class margin.

    Returns
    -------
    AccumulatedLocalEffects
        Its table has feature, value and effect.

    Notes
    -----
    With edges :math:`z_0 < \dots < z_K`, and :math:`n_k` rows in the right-closed bin :math:`k`:

    .. math::
        \mathrm{ALE}_j(z_m) = \sum_{k \le m} \frac{1}{n_k} \sum_{i \in k}
        \big(f(z_k, x_{i,-j}) - f(z_{k-1}, x_{i,-j})\big) - c

    The constant :math:`c` centres the curve: it is the mean of the curve at the bins' midpoints, weighted by
    their rows. A row moves only within its own bin, so correlated features make fewer unrealistic rows than
    in partial dependence.

    References
    ----------
    .. [1] Apley, D. W. and Zhu, J. (2020). Visualizing the Effects of Predictor Variables in Black Box
       Supervised Learning Models. Journal of the Royal Statistical Society B 82(4).

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.ale(ex, "area").table["effect"].round(1).tolist()
    [-50.0, -10.0, 30.0, 70.0]
    """
    require_count("bins", bins, most=limits.GRID_POINTS)
    names, out = feature_names(ex, feature), ex.output(scale)
    ordering = HANDLING * len(ex.features)  # the work per row of putting levels in order
    rows = ex.sampling.background_within(
        lambda n: (cost(ex, "swap", n, 3, out) + ordering * n) / SHARE, ROWS_PER_BIN * bins
    )
    found: list[tuple[Grid, Floats]] = []
    for batch in batches(names, 3 * len(rows) * len(out.columns)):
        grids, picks, weights = zip(*(moves(ex, rows, name, bins) for name in batch), strict=True)
        swaps = [Swap((name,), own) for name, own in zip(batch, picks, strict=True)]
        tried = ex.engine.swap(rows, donors_of(grids), swaps, out)
        found += zip(grids, map(accumulated, grids, picks, weights, tried, strict=True), strict=True)
    parts = []
    for column, subject in enumerate(ex.subjects(out)):
        curves = [Curve(*pooled(ex.labels.privacy, grid, effects[:, column])) for grid, effects in found]
        table = curve_table(curves, "effect")
        parts.append(
            CurvesPart(subject, table, len(rows), ex.seed, ex.sampling.is_whole(rows), curves=curves)
        )
    return AccumulatedLocalEffects(tuple(parts))


def moves(ex: Explainer, rows: Rows, name: str, bins: int) -> tuple[Grid, Ints, Floats]:
    """The grid, the points at which each row is tried, and how much each row counts."""
    series = rows.frame[name]
    count = MOST_LEVELS if kind_of(series) == "categorical" else bins + 1
    grid = spaced_grid(rows, name, count, "edges", grid_limits(ex, name))
    last, missing = grid.known - 1, series.isna().to_numpy()
    if len(grid) == 1:
        return grid, np.zeros((len(rows), 2), np.intp), rows.weights
    if not grid.ordered:
        grid = by_similarity(ex, rows, grid)
    # Each row is tried at two or three neighbouring points. Missing is compared with one typical point.
    picks: Ints
    if grid.categorical:
        place = places(series, grid)
        picks = np.clip(place[:, None] + [-1, 0, 1], 0, last)
    else:
        place = np.searchsorted(as_numbers(grid.values[: grid.known]), as_numbers(series))
        picks = np.clip(np.clip(place, 1, last)[:, None] + [-1, 0], 0, last)
    picks[missing] = typical(grid)
    picks[missing, -1] = len(grid) - 1
    return grid, picks, np.where((place < 0) & ~missing, 0, rows.weights)  # levels without room do not count


def typical(grid: Grid) -> int:
    return int(grid.shares[: grid.known].argmax()) if grid.categorical else (grid.known - 1) // 2


def accumulated(grid: Grid, picks: Ints, weights: Floats, tried: Floats) -> Floats:
    """(points, o), from the (rows, picks, o) predictions."""
    if len(grid) == 1:
        return np.zeros((1, tried.shape[2]))
    changes = np.diff(tried, axis=1)
    changes *= np.abs(changes).max() > rounding_error(tried)

    moved = (np.diff(picks, axis=1) > 0) * weights[:, None]
    arrival = picks[:, 1:].ravel()
    mass = np.bincount(arrival, moved.ravel(), len(grid))
    steps = np.zeros((len(grid), tried.shape[2]))
    np.add.at(steps, arrival, (changes * moved[..., None]).reshape(len(arrival), -1))
    steps /= np.where(mass > 0, mass, 1)[:, None]
    effects = np.cumsum(steps, axis=0)
    effects[grid.known :] = effects[typical(grid)] + steps[grid.known :]

    # A row stands at its level, or midway between its bin's edges.
    own = picks[:, [1, 1]] if grid.categorical else picks.copy()
    own[picks[:, -1] >= grid.known] = len(grid) - 1
    centre = np.average(effects[own].mean(axis=1), axis=0, weights=weights)
    return snap_to_zero(effects - centre, np.abs(effects).max(axis=0))


def places(series: pd.Series, grid: Grid) -> Ints:
    """Each row's level as a position in the grid; -1 where it is missing or left out."""
    return pd.Index(grid.values[: grid.known].astype(object)).get_indexer(series.astype(object))


def by_similarity(ex: Explainer, rows: Rows, grid: Grid) -> Grid:
    """The levels in an order that puts those whose rows are alike side by side, by classical scaling."""
    from scipy.spatial.distance import cdist

    count = grid.known
    if count < 3:
        return grid
    place = places(rows.frame[grid.feature], grid)
    kept = (place >= 0) & (rows.weights > 0)
    place, weights = place[kept], rows.weights[kept]
    shares = weights / np.bincount(place, weights)[place]  # within the row's level
    distances = np.zeros((count, count))
    coded = rows.prepared(("ale", ex.features), lambda own: {name: coarse(own, name) for name in ex.features})
    for name, (nominal, codes) in coded.items():
        if name == grid.feature:
            continue
        width = codes.max() + 1
        profiles = np.bincount(place * width + codes[kept], shares, count * width).reshape(count, width)
        if nominal:  # total variation
            distances += cdist(profiles, profiles, "cityblock") / 2
        else:  # Kolmogorov-Smirnov
            distances += cdist(profiles.cumsum(axis=1), profiles.cumsum(axis=1), "chebyshev")
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    sizes, axes = np.linalg.eigh(-centred / 2)
    position = (axes[:, -1] * np.sqrt(max(sizes[-1], 0))).round(9)
    position *= -np.sign(position[np.flatnonzero(position)[:1]].sum())  # the first level comes early
    order = np.append(np.argsort(position, kind="stable"), np.arange(count, len(grid)))
    return replace(grid, values=grid.values.take(order).reset_index(drop=True), shares=grid.shares[order])


def coarse(rows: Rows, name: str) -> tuple[bool, Ints]:
    """Whether the column has levels; and each row's level, or the quantiles below it, with missing last."""
    series = rows.frame[name]
    if kind_of(series) == "categorical":
        return True, rows.column(name).codes
    numbers = as_numbers(series)
    compared = quantiles(numbers, rows.weights, np.linspace(0, 1, COMPARED_QUANTILES))
    return False, np.searchsorted(compared, numbers)
