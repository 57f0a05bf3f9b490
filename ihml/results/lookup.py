"""A curve in words, point by point, for a reader who looks one value up."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.core.subject import Subject
from ihml.results.reading import points_in_words


def levels_covered(grid: Grid) -> str:
    """What to add to a name or a range that does not stand for every level."""
    return f" ({grid.known:,} of {grid.known + grid.left_out:,} levels)" if grid.left_out else ""


def look_up_table(
    subject: Subject,
    curve: Curve,
    header: str,
    most_levels: int | None,
    more: Mapping[str, Sequence[str]],
    heights: Sequence[str] = (),
) -> pd.DataFrame:
    """A line for each point, indexed by its place in the curve. ``more`` holds further columns."""
    grid = curve.grid
    points = (
        grid.drawn(most_levels, curve.extremes) if grid.categorical and most_levels else np.arange(len(grid))
    )
    columns = [heights or [subject.amount(height) for height in curve.mean], *more.values()]
    if grid.has_levels:
        values = [subject.labels.value(grid.feature, level) for level in grid.values.take(points)]
    else:
        values = points_in_words(subject, grid, points.tolist())
    lines = [[value, *(column[at] for column in columns)] for at, value in zip(points, values, strict=True)]
    name = subject.labels.name(grid.feature) + levels_covered(grid.take(points))
    return pd.DataFrame(lines, points, [name, header, *more], dtype=object)
