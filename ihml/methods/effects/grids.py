"""The values at which a feature is tried."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.choices import Spacing
from ihml.core.curves import Grid
from ihml.core.errors import IhmlError, require_choice, require_count, unknown
from ihml.core.features import kind_of
from ihml.core.quantiles import as_numbers, distribution, from_numbers, quantile_positions
from ihml.core.rows import Column, Floats, Ints, Rows, side_by_side
from ihml.explainer import Explainer

GridSetting = int | Sequence[Any] | Mapping[str, Any]

POINTS = 20
MOST_LEVELS = 60  # the most frequent ones, unless the grid asks for more
TRIM = 0.01  # of the rows at each end of a quantile grid, where one outlier would take the whole axis
TAILS = np.array([0, 0.0005, 0.002, 0.005])  # the quantiles of a trimmed end that stand for it
DECILES = np.arange(1, 10) / 10


def grid_of(ex: Explainer, feature: Any, grid: GridSetting, spacing: str) -> Grid:
    """A feature's grid from the user's settings and the table. ``tails.grids_of`` asks the model too."""
    name = str(feature)
    require_choice("feature", name, ex.features)
    require_choice("spacing", spacing, get_args(Spacing))
    if isinstance(grid, Mapping):
        for key in grid:
            require_choice("feature", str(key), ex.features)
        grid = {str(key): setting for key, setting in grid.items()}.get(name, POINTS)
    if isinstance(grid, Collection) and pd.api.types.is_list_like(grid):
        limits.require_within("Grid points", len(grid), limits.GRID_POINTS, "Pass fewer.")
        return given_grid(ex.rows, name, grid)
    require_count("grid", grid, least=2, most=limits.GRID_POINTS)
    settings = name, int(grid), spacing, grid_limits(ex, name)  # type: ignore[arg-type]
    return ex.rows.prepared(("grid", *settings), lambda rows: spaced_grid(rows, *settings))


def grid_limits(ex: Explainer, name: str) -> tuple[float, float]:
    """The least and the greatest number at which a feature's grid may have a point."""
    privacy, column = ex.labels.privacy, ex.X[name]

    def limits_of(_: Rows) -> tuple[float, float]:
        if kind_of(column) == "categorical" or not np.isfinite(as_numbers(column)).any():
            return -math.inf, math.inf
        dtype = column.dtype if kind_of(column) == "date" else float
        low, high = as_numbers(pd.Series(privacy.inner_bounds(column), dtype=dtype))
        return low, high

    return ex.rows.prepared(("grid limits", name, privacy.smallest_group), limits_of)


def spaced_grid(rows: Rows, name: str, count: int, spacing: str, within: tuple[float, float]) -> Grid:
    """``spacing`` may also be "edges": quantiles however few the distinct values are."""
    series = rows.frame[name]
    if kind_of(series) == "categorical":
        levels, mass, _ = levels_of(rows, name)
        frequent = np.argsort(-mass, kind="stable")[: max(count, MOST_LEVELS)]
        return level_grid(rows, name, levels, mass, np.sort(frequent))
    numbers = as_numbers(series)
    values, mass = distribution(np.where(np.isfinite(numbers), numbers.clip(*within), np.nan), rows.weights)
    points = values
    if len(values) > (0 if spacing == "edges" else count):
        if spacing == "even":
            points = evenly(values, count, series)
        else:
            trim = TRIM * (spacing == "quantile")
            points = values[quantile_positions(mass, np.linspace(trim, 1 - trim, count))]
    grid = numeric_grid(rows, name, points, values, mass)
    if spacing != "quantile" or len(values) <= count:
        return grid
    ends = np.unique(values[quantile_positions(mass, np.r_[TAILS, 1 - TAILS])])
    return replace(grid, beyond=tuple(ends[(ends < points[0]) | (ends > points[-1])].tolist()))


def levels_of(rows: Rows, name: str) -> tuple[pd.Series, Floats, Ints]:
    """The levels that have any weight, in their order, with that weight and their number of rows."""
    series = rows.frame[name]
    codes = pd.Categorical(series).codes
    known = np.flatnonzero(codes >= 0)
    mass = np.bincount(codes[known], rows.weights[known]).astype(float)
    example = np.zeros(len(mass), dtype=np.intp)
    example[codes[known]] = known
    return series.take(example[mass > 0]), mass[mass > 0], np.bincount(codes[known])[mass > 0]


def level_grid(rows: Rows, name: str, levels: pd.Series, mass: Floats, kept: Ints) -> Grid:
    return finished(rows, name, levels.take(kept), mass[kept], levels[:0], len(levels) - len(kept))


def with_tails(rows: Rows, grid: Grid, added: Sequence[float]) -> Grid:
    points = np.append(as_numbers(grid.values)[: grid.known], added)
    spread = distribution(as_numbers(rows.frame[grid.feature]), rows.weights)
    tails = np.flatnonzero(np.isin(np.sort(points), added))
    return replace(numeric_grid(rows, grid.feature, points, *spread), tails=tuple(tails.tolist()))


def evenly(values: Floats, count: int, like: pd.Series) -> Floats:
    points = np.linspace(values[0], values[-1], count)
    if kind_of(like) != "date":
        return points
    day = pd.Timedelta(days=1) / pd.Timedelta(1, like.dt.unit)
    return points if np.any((values - values[0]) % day) else points - (points - values[0]) % day


def given_grid(rows: Rows, name: str, given: Any) -> Grid:
    series, given = rows.frame[name], pd.Series(list(given), dtype=object)
    if given.map(pd.api.types.is_list_like).any():
        raise IhmlError("grid must be a count, a list of values, or a dict of either by feature.")
    known, gap = given.dropna().drop_duplicates(), bool(given.isna().any())
    if not len(known):
        raise IhmlError(f"The grid of {name!r} has no values.")
    if gap and not series.isna().any():
        raise IhmlError(f"The grid of {name!r} holds a missing value, but the column has none. Leave it out.")
    if kind_of(series) == "categorical":
        levels, codes = rows.column(name)
        found = pd.Index(levels.astype(object)).get_indexer(known)
        if found.min() < 0:
            raise unknown(f"{name!r} level", known.iloc[found.argmin()], levels.dropna())
        return finished(
            rows, name, levels.take(found), np.bincount(codes, rows.weights)[found], series[:0], 0, gap
        )
    try:
        points = as_numbers(known.astype(series.dtype if kind_of(series) == "date" else float))
        fits = np.isfinite(points).all() and np.allclose(
            as_numbers(from_numbers(points, series)), points, atol=1
        )
    except TypeError, ValueError, OverflowError:
        fits = False
    if not fits:
        raise IhmlError(f"The grid of {name!r} must hold finite values of the column's type, {series.dtype}.")
    return numeric_grid(rows, name, points, *distribution(as_numbers(series), rows.weights), gap)


def numeric_grid(
    rows: Rows, name: str, points: Floats, values: Floats, mass: Floats, gap: bool = True
) -> Grid:
    series = rows.frame[name]
    points = np.unique(as_numbers(from_numbers(points, series)))
    nearest = np.searchsorted(points[:-1] + np.diff(points) / 2, values)
    deciles = values[quantile_positions(mass, DECILES)] if len(values) else values
    near = np.bincount(nearest, mass, len(points)).astype(float)
    return finished(rows, name, from_numbers(points, series), near, from_numbers(deciles, series), 0, gap)


def finished(
    rows: Rows,
    name: str,
    values: pd.Series,
    mass: Floats,
    deciles: pd.Series,
    left_out: int,
    gap: bool = True,
) -> Grid:
    """The grid, with a last point for missing where it occurs and a ``gap`` is wanted."""
    series = rows.frame[name]
    missing = np.flatnonzero(series.isna().to_numpy() & (rows.weights > 0))
    if gap and len(missing):
        values = pd.concat([values, series.take(missing[:1])]).astype(series.dtype)
        mass = np.append(mass, rows.weights[missing].sum())
    if not len(values):
        raise IhmlError(f"The column {name!r} holds no finite value.")
    shares = mass / (mass.sum() or 1)
    return Grid(name, kind_of(series), values.reset_index(drop=True), shares, deciles, left_out)


def crossed(grids: Sequence[Grid]) -> Rows:
    """Every combination of the grids' points; the last grid varies fastest."""
    sizes = [len(grid) for grid in grids]
    limits.require_within("Grid points", math.prod(sizes), limits.GRID_POINTS, "Pass a smaller grid.")
    codes = np.indices(sizes).reshape(len(sizes), -1)
    return Rows({grid.feature: Column(grid.values, own) for grid, own in zip(grids, codes, strict=True)})


def donors_of(grids: Sequence[Grid]) -> Rows:
    return side_by_side({grid.feature: grid.values for grid in grids})
