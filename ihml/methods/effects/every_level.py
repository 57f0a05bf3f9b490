"""For looking a value up: grids that leave no level out, and the rows at each point."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ihml.core import limits
from ihml.core.curves import Grid
from ihml.core.features import kind_of
from ihml.core.privacy import RARE
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats
from ihml.explainer import Explainer
from ihml.methods.effects.grids import levels_of


def level_counts(ex: Explainer, names: Iterable[str]) -> dict[str, int]:
    """A ``grid`` setting with room for all the levels of each feature whose levels may be named."""
    counts = {name: levels_of(ex.rows, name)[2] for name in names if kind_of(ex.X[name]) == "categorical"}
    return {
        name: min(len(own), limits.GRID_POINTS)
        for name, own in counts.items()
        if len(own) > 1 and ex.labels.privacy.names_levels(name, own)
    }


def rows_at(ex: Explainer, grid: Grid) -> Floats:
    """How many rows have each level, or lie nearest to each number. NaN where too few do to say."""
    privacy, column = ex.labels.privacy, ex.X[grid.feature][ex.rows.weights > 0]
    known, points = column.dropna(), grid.values[: grid.known]
    if grid.categorical:
        levels = known.astype(object).mask(privacy.is_rare(grid.feature, known), RARE)
        places = pd.Index(points, dtype=object).get_indexer(pd.Index(levels, dtype=object))
    else:
        numbers = as_numbers(points)
        places = np.searchsorted(numbers[:-1] + np.diff(numbers) / 2, as_numbers(known))
    counts = np.bincount(places[places >= 0], minlength=grid.known)[: grid.known]
    counts = np.append(counts, len(column) - len(known))[: len(grid)]
    return np.where(privacy.enough(counts), counts, np.nan)
