"""A feature's grid and a curve along it: what the effect methods compute and their plots draw."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from ihml.core.features import Kind, kind_of
from ihml.core.quantiles import as_numbers
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats, Ints

MOST_PANELS = 24
LONG_TAIL = 2  # an end point this many times farther out than the rest is wide runs off the axis


def has_order(series: pd.Series) -> bool:
    """Whether "more" and "less" mean anything for this column."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return bool(series.dtype.ordered)
    return kind_of(series) != "categorical" or is_bool_dtype(series)


@dataclass(frozen=True)
class Grid:
    feature: str
    kind: Kind
    values: pd.Series  # of the feature's own dtype; missing, if it is there, comes last
    shares: Floats  # of the rows, by the point nearest to them
    deciles: pd.Series  # empty for a categorical
    left_out: int = 0  # rare levels that found no room
    beyond: tuple[float, ...] = ()  # values in the tails that were trimmed, at which to look for a change
    tails: tuple[int, ...] = ()  # the positions of ends that were added because the model changes there

    def __len__(self) -> int:
        return len(self.values)

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def ordered(self) -> bool:
        return has_order(self.values)

    @cached_property
    def known(self) -> int:
        """How many points come before the missing one."""
        return int(self.values.notna().sum())

    @property
    def runs_off(self) -> bool:
        """Whether an axis ends before the last point. A tail that was added is there to be seen."""
        if self.categorical or self.known < max(10, len(self)) or self.tails:
            return False
        first, *_, before, last = as_numbers(self.values)
        return bool(last - before > LONG_TAIL * (before - first))

    def drawn(self, most_levels: int) -> Ints:
        """The points that a figure shows, and that a sentence may therefore quote."""
        if not self.categorical:
            return np.arange(len(self) - self.runs_off)
        commonest = np.sort(np.argsort(-self.shares[: self.known], kind="stable")[:most_levels])
        return np.append(commonest, np.arange(self.known, len(self)))

    def take(self, points: Ints) -> Grid:
        values, lost = self.values.take(points).reset_index(drop=True), len(self) - len(points)
        return replace(
            self, values=values, shares=self.shares[points], left_out=self.left_out + lost * self.categorical
        )


def levels_drawn(panels: int) -> int:
    """For how many levels each of so many panels has room."""
    return 30 if panels == 1 else 12


def levels_as_lines(grid: Grid) -> int:
    return 10 if grid.ordered else 8


@dataclass(frozen=True)
class Curve:
    grid: Grid
    mean: Floats  # (points,)
    lines: Floats = field(default_factory=lambda: np.empty((0, 0)))  # (rows, points): those behind the mean

    @property
    def span(self) -> float:
        return float(np.ptp(self.mean))

    @property
    def is_flat(self) -> bool:
        return self.span <= rounding_error(self.mean)

    @property
    def level(self) -> float:
        """The curve's height at the average row."""
        return float(np.sum(self.mean * self.grid.shares))

    def drawn(self, panels: int) -> Curve:
        points = self.grid.drawn(levels_drawn(panels))
        return Curve(
            self.grid.take(points),
            self.mean[points],
            self.lines[:, points] if self.lines.size else self.lines,
        )
