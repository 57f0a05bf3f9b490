"""A feature's grid and a curve along it: what the effect methods compute and their plots draw."""

from collections.abc import Sequence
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
LONG_TAIL = 2  # an end point this many times farther out than the rest is wide is drawn out of scale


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
    def is_flag(self) -> bool:
        """Whether the column holds just 0 and 1, or False and True."""
        if self.known != 2 or self.kind == "date" or (self.categorical and not is_bool_dtype(self.values)):
            return False
        return {*self.values[:2], *self.deciles} == {0, 1}

    @property
    def has_levels(self) -> bool:
        """Whether an axis names each value."""
        return self.categorical or self.is_flag

    @property
    def by_level(self) -> bool:
        """Whether nothing lies between one value and the next, so that no line may join them."""
        return self.is_flag or not self.ordered

    @cached_property
    def known(self) -> int:
        """How many points come before the missing one."""
        return int(self.values.notna().sum())

    @property
    def runs_off(self) -> bool:
        """Whether the last point lies too far out to be drawn to scale. An added tail never does."""
        if self.categorical or self.known < max(10, len(self)) or self.tails:
            return False
        first, *_, before, last = as_numbers(self.values)
        return bool(last - before > LONG_TAIL * (before - first))

    def drawn(self, most_levels: int, quoted: Sequence[int] = ()) -> Ints:
        """The points that a figure has room for, to scale: of levels, the ``quoted`` and the commonest."""
        if not self.categorical:
            return np.arange(len(self) - self.runs_off)
        claims = self.shares[: self.known] + np.isin(np.arange(self.known), quoted)
        return np.append(
            np.sort(np.argsort(-claims, kind="stable")[:most_levels]), np.arange(self.known, len(self))
        )

    def places_of(self, values: pd.Series) -> Ints:
        """The point of each value, or -1 where the grid lacks it."""
        return pd.Index(self.values.astype(object)).get_indexer(values.astype(object))

    def take(self, points: Ints) -> Grid:
        values, lost = self.values.take(points).reset_index(drop=True), len(self) - len(points)
        return replace(
            self, values=values, shares=self.shares[points], left_out=self.left_out + lost * self.categorical
        )


def levels_drawn(panels: int) -> int:
    """For how many levels each of so many panels has room."""
    return 30 if panels == 1 else 12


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

    @cached_property
    def known(self) -> Curve:
        """Without the point for a missing value, unless there is no other."""
        return self.take(np.arange(self.grid.known)) if 0 < self.grid.known < len(self.grid) else self

    @property
    def extremes(self) -> tuple[int, int]:
        """The lowest and the highest of the known points."""
        return int(self.known.mean.argmin()), int(self.known.mean.argmax())

    def take(self, points: Ints) -> Curve:
        return Curve(
            self.grid.take(points),
            self.mean[points],
            self.lines[:, points] if self.lines.size else self.lines,
        )
