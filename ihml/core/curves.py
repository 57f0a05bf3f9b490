"""A feature's grid and a curve along it: what the effect methods compute and their plots draw."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from ihml.core.features import Kind, kind_of
from ihml.core.rows import Floats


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


@dataclass(frozen=True)
class Curve:
    grid: Grid
    mean: Floats  # (points,)
    lines: Floats = field(default_factory=lambda: np.empty((0, 0)))  # (rows, points): those behind the mean

    @property
    def span(self) -> float:
        return float(np.ptp(self.mean))

    @property
    def level(self) -> float:
        """The curve's height at the average row."""
        return float(np.sum(self.mean * self.grid.shares))
