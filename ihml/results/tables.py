"""Lay out numbers as the tidy tables that results hold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.core.quantiles import quantiles
from ihml.core.rows import Floats, Ints, Rows

BANDS = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


def grid_table(grids: Sequence[Grid]) -> pd.DataFrame:
    """The columns ``feature`` and ``value``, grid after grid."""
    names = pd.Index([grid.feature for grid in grids]).repeat([len(grid) for grid in grids])
    alike = len({grid.values.dtype for grid in grids}) == 1
    values = [grid.values if alike else grid.values.astype(object) for grid in grids]
    joined = pd.concat(values, ignore_index=True)
    numeric = all(grid.kind in ("float", "integer") for grid in grids)
    return pd.DataFrame(
        {"feature": names, "value": pd.to_numeric(joined) if numeric and not alike else joined}
    )


def curve_table(curves: Sequence[Curve], column: str) -> pd.DataFrame:
    table = grid_table([curve.grid for curve in curves])
    table[column] = np.concatenate([curve.mean for curve in curves])
    return table


def ranked(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, ascending=False, kind="stable", ignore_index=True)


def long_table(cases: Rows, columns: tuple[str, ...], order: Ints | None = None) -> pd.DataFrame:
    """A line per row and column, the columns as they stand or in each row's own ``order``."""
    values = np.empty((len(cases), len(columns)), dtype=object)
    for j, name in enumerate(columns):
        values[:, j] = cases.frame[name].to_numpy(dtype=object)
    if order is None:
        order = np.broadcast_to(np.arange(len(columns)), values.shape)
    else:
        values = np.take_along_axis(values, order, axis=1)
    return pd.DataFrame(
        {
            "row": np.repeat(cases.positions, len(columns)),
            "feature": pd.Index(columns).take(order.ravel()),
            "value": pd.Series(values.ravel(), dtype=object, copy=False),
        },
        copy=False,
    )


def spread_table(columns: pd.DataFrame, weights: Floats, name: str) -> pd.DataFrame:
    """A line of quantiles for each column."""
    lines = [quantiles(column.to_numpy(), weights, list(BANDS.values())) for _, column in columns.items()]
    return pd.DataFrame(lines, pd.Index(columns.columns, name=name), list(BANDS)).reset_index()
