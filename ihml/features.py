"""What kind of column a feature is, which decides its grid, its bins and its axis."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from pandas.api import types

Kind = Literal["float", "integer", "date", "categorical"]


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()  # of a categorical: those that occur, in their order
    ordered: bool = False

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"


def kind_of(series: pd.Series) -> Kind:
    if types.is_bool_dtype(series):
        return "categorical"
    if types.is_integer_dtype(series):
        return "integer"
    if types.is_float_dtype(series):
        return "float"
    if types.is_datetime64_any_dtype(series) or types.is_timedelta64_dtype(series):
        return "date"
    return "categorical"


def describe(name: str, series: pd.Series) -> Feature:
    kind = kind_of(series)
    if kind != "categorical":
        return Feature(name, kind)
    levels = pd.Categorical(series).remove_unused_categories()
    return Feature(name, kind, tuple(levels.categories.tolist()), bool(levels.ordered))
