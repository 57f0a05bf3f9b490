"""The columns beside the features: the target and the weights."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import require_choice
from ..rows import Floats


def find_column(table: pd.DataFrame, name: Any, role: str) -> str:
    require_choice(role, str(name), table.columns)
    return str(name)


def split_target(table: pd.DataFrame, y: Any) -> pd.Series | None:
    """``y`` as a Series that lines up with the table by position."""
    if y is None:
        return None
    if isinstance(y, str):
        return table[find_column(table, y, "target column")]
    return pd.Series(y).reset_index(drop=True)


def read_target(target: pd.Series, classes: tuple[Any, ...]) -> Floats:
    """Numbers for a regressor, positions in ``classes`` for a classifier; NaN where there is none."""
    if classes:
        target = target.astype(object).map({label: position for position, label in enumerate(classes)})
    return target.to_numpy(dtype=float, na_value=np.nan)


def read_weights(table: pd.DataFrame, name: str | None) -> Floats | None:
    return None if name is None else table[find_column(table, name, "weights column")].to_numpy(dtype=float)
