"""Curves and surfaces without the levels that too few rows have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.curves import Grid
from ihml.core.privacy import RARE, WITHHELD, Privacy
from ihml.core.rows import Floats


def pooled(privacy: Privacy, grid: Grid, heights: Floats, axis: int = 0) -> tuple[Grid, Floats]:
    """Rare levels become one point, at their mean height along ``axis``.

    Among ordered levels such a point has no place, and beside levels that were never tried it would speak
    for too few. There the rare ones are left out.
    """
    rare = privacy.is_rare(grid.feature, grid.values)
    if not rare.any():
        return grid, heights
    kept = np.flatnonzero(~rare)
    values, shares, others = grid.values.take(kept), grid.shares[kept], heights.take(kept, axis)
    known = grid.known - int(rare.sum())
    if known and (grid.ordered or grid.left_out):
        left_out = grid.left_out + int(rare.sum())
        return replace(grid, values=values.reset_index(drop=True), shares=shares, left_out=left_out), others
    label, mass = WITHHELD if grid.feature in privacy.private else RARE, grid.shares[rare]
    height = np.average(heights.compress(rare, axis), axis, mass if mass.any() else None)
    levels = pd.Series(np.insert(values.to_numpy(dtype=object), known, label), dtype=object)
    grid = replace(grid, values=levels, shares=np.insert(shares, known, mass.sum()), left_out=0)
    return grid, np.insert(others, known, height, axis)
