"""The columns beside the features: the target, the weights and the exposure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.outside import coded
from ihml.core.errors import IhmlError, quoted
from ihml.core.levels import recognised
from ihml.core.rows import Floats
from ihml.models.frames import as_frame, name_of, numbers
from ihml.models.names import find_column


def split_target(table: pd.DataFrame, y: Any, output: Any) -> pd.Series | None:
    """``y`` as a Series that lines up with the table by position. Of several targets, ``output``."""
    if y is None:
        return None
    if np.isscalar(y) or (isinstance(y, tuple) and name_of(y) in table):
        return table[find_column(table, name_of(y), "target column")]
    if getattr(getattr(y, "dtype", None), "names", None):
        raise IhmlError("A survival target cannot be scored. Leave y out.")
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
    return target.rename(name_of(target.name) if target.name else None)


def in_words(numbers: Sequence[Any], codes: Mapping[Any, float]) -> tuple[Any, ...]:
    """A model's classes as the words that they stood for. Words that share a code are joined."""
    words = [[word for word, code in codes.items() if code == number] for number in numbers]
    if not all(words):
        raise IhmlError(
            f"The target's codes are {quoted(sorted(set(codes.values())))}, but the model's classes are "
            f"{quoted(numbers)}. Give a word for each class."
        )
    return tuple(" or ".join(map(str, own)) if own[1:] else own[0] for own in words)


def decoded(column: pd.Series, codes: Mapping[Any, float] | None, classes: Sequence[Any]) -> pd.Series:
    """A column of the target's words or codes, as the model's classes or, for a regressor, as its numbers."""
    if not codes:
        return column
    rows, values = pd.factorize(column)
    numbers, words = coded(values.tolist(), codes), values.to_numpy(object, copy=True)
    for place, number in enumerate(numbers):
        if number in codes.values():
            words[place] = next((one for one in classes if one in in_words([number], codes)), number)
    return pd.Series(np.append(words, np.nan)[rows], name=column.name).infer_objects()


def read_target(target: pd.Series, classes: tuple[Any, ...], function: str) -> Floats:
    """Numbers for a regressor, positions in ``classes`` for a classifier; NaN where there is none.

    ``function`` names the one of NumPy's that the model's formula applies to it.
    """
    called = "The target" if target.name is None else f"The target {str(target.name)!r}"
    if not classes:
        mend = "If the training script coded its words, give their numbers under codes."
        values = numbers(target, f"{called} must hold numbers, since the model predicts a number", mend)
        with np.errstate(all="ignore"):
            changed = getattr(np, function)(values) if function else values
        if len(odd := np.flatnonzero(~np.isfinite(changed) & ~np.isnan(values))):
            raise IhmlError(
                f"{called} holds {values[odd[0]]:g} in row "
                f"{odd[0]}{f', which has no {function}' * bool(function)}. Remove such rows, or leave them "
                "empty."
            )
        return changed
    codes, labels = pd.factorize(target)
    places = recognised(labels, classes, any_case=True)
    if (places < 0).any():
        raise IhmlError(
            f"{called} holds {quoted(labels[places < 0][:5])}, first in row "
            f"{np.argmax(codes == places.argmin())}, but the model's classes are {quoted(classes)}. "
            "Check the column, and spell its labels as the model does, or give their numbers under codes."
        )
    return np.append(places, np.nan)[codes]


def read_weights(table: pd.DataFrame, name: str | None) -> Floats | None:
    if name is None:
        return None
    rule = f"The weights column {name!r} must hold numbers of at least 0"
    weights = numbers(table[find_column(table, name, "weights column")], rule)
    if len(odd := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0) & weights.any()))):
        raise IhmlError(
            f"{rule}, with no gaps and not all 0, but row {odd[0]} holds {weights[odd[0]]:g}. Mend or "
            "remove such rows."
        )
    return weights


def read_exposure(table: pd.DataFrame, name: str | None) -> Floats:
    """Each row's exposure, or 1. The `Conformer` has checked the column."""
    return table[name].to_numpy(dtype=float) if name else np.ones(len(table))
