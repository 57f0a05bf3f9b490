"""What kind of column a feature is, which decides its grid, its bins and its axis."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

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


KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "float", "M": "date", "m": "date"}


def kind_of(series: pd.Series) -> Kind:
    return KINDS.get(series.dtype.kind, "categorical")


def describe(name: str, series: pd.Series) -> Feature:
    kind = kind_of(series)
    if kind != "categorical":
        return Feature(name, kind)
    levels = pd.Categorical(series).remove_unused_categories()
    return Feature(name, kind, tuple(levels.categories.tolist()), bool(levels.ordered))
