"""What kind of column a feature is, which decides its grid, its bins and its axis."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

Kind = Literal["float", "integer", "date", "categorical"]


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"


KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "float", "M": "date", "m": "date"}


def kind_of(series: pd.Series) -> Kind:
    return KINDS.get(series.dtype.kind, "categorical")
