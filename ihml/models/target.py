"""The columns beside the features: the target, the weights and the exposure."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import IhmlError, quoted
from ..rows import Floats
from .conform import as_frame, numbers, recognised
from .names import find_column


def split_target(table: pd.DataFrame, y: Any, output: Any = None) -> pd.Series | None:
    """``y`` as a Series that lines up with the table by position. Of several targets, ``output``."""
    if y is None:
        return None
    if isinstance(y, str):
        return table[find_column(table, y, "target column")]
    if getattr(getattr(y, "dtype", None), "names", None):
        raise IhmlError("A survival target cannot be scored. Leave y out, and pass output='risk'.")
    if np.ndim(y) == 2:
        targets = as_frame(y)
        if targets.shape[1] > 1 and output is None:
            raise IhmlError(f"There are several targets. Choose one with output=: {quoted(targets)}.")
        by_name = targets.shape[1] > 1 and not isinstance(output, int)
        position = output if isinstance(output, int) and targets.shape[1] > 1 else 0
        y = targets[find_column(targets, output, "output")] if by_name else targets.iloc[:, position]
    target = (y.to_pandas() if hasattr(y, "to_pandas") else pd.Series(y)).reset_index(drop=True)
    if len(target) != len(table):
        raise IhmlError(
            f"The table has {len(table):,} rows but y has {len(target):,}. Give one for each row."
        )
    return target.rename(target.name or None)


def read_target(target: pd.Series, classes: tuple[Any, ...]) -> Floats:
    """Numbers for a regressor, positions in ``classes`` for a classifier; NaN where there is none."""
    called = "The target" if target.name is None else f"The target {str(target.name)!r}"
    if not classes:
        values = numbers(target, f"{called} must hold numbers, since the model predicts a number")
        if np.isinf(values).any():
            raise IhmlError(f"{called} holds an infinite value. Remove those rows, or leave them empty.")
        return values
    codes, labels = pd.factorize(target)
    places = recognised(labels, classes)
    if (places < 0).any():
        raise IhmlError(
            f"{called} holds {quoted(labels[places < 0][:5])}, but the model's classes are "
            f"{quoted(classes)}. "
            "Check the column, and spell its labels as the model does."
        )
    return np.append(places, np.nan)[codes]


def read_weights(table: pd.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    rule = f"The weights column {name!r} must hold numbers of at least 0"
    weights = numbers(table[find_column(table, name, "weights column")], rule)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise IhmlError(f"{rule}, with no gaps and not all 0. Mend or remove those rows.")
    return weights
