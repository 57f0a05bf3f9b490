"""When a model fails on its owner's table, find the row and the column that it fails on."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import Call
from ihml.core.errors import IhmlError
from ihml.core.rows import Floats

PROBE_ROWS = 64
MOST_ODD_ROWS = 2000
ROWS_TRIED_ALONE = 8


def probe_rows(X: pd.DataFrame) -> pd.DataFrame:
    """Rows from all over the table, and those with each column's first gap, infinity and levels."""
    odd: list[Any] = []
    for _, column in X.items():
        if column.dtype == "category" and len(column.cat.categories) <= PROBE_ROWS:
            odd += list(column.drop_duplicates().index)
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
            values = column.to_numpy()
            odd += [np.isfinite(values).argmin(), np.isinf(values).argmax()]
        elif column.dtype.kind not in "biu" or not isinstance(column.dtype, np.dtype):
            odd.append(column.isna().to_numpy().argmax())
    spread = np.linspace(0, len(X) - 1, PROBE_ROWS).astype(int)
    return X.take(np.union1d(spread, np.array(odd[:MOST_ODD_ROWS], dtype=int)))


def columns_of(values: Any, count: int) -> Floats:
    """A model's answer as (rows, outputs)."""
    if isinstance(values, list) and len(values) and np.ndim(values[0]) == 2:  # for each of several targets
        values = np.hstack(values)
    try:
        numbers = np.asarray(values, dtype=float)
    except TypeError, ValueError:
        raise IhmlError(
            "The model returns labels or other things that are not numbers. Have it return probabilities."
        ) from None
    if numbers.shape[:1] != (count,):
        raise IhmlError(
            f"The model returned the shape {numbers.shape} for {count} rows. It must give one "
            "prediction, or one row of probabilities, for each row."
        )
    return numbers.reshape(count, -1)


def attempt(call: Call, rows: pd.DataFrame) -> Floats | Exception:
    """The model's numbers for the rows, or what went wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            values = columns_of(call(rows.reset_index(drop=True).copy()), len(rows))
    except Exception as error:
        return error
    return values if np.isfinite(values).all() else ArithmeticError("it returned NaN or infinity")


def explained(error: Exception, call: Call, rows: pd.DataFrame, mend: str) -> IhmlError:
    """The message for a failure on ``rows``, whose index has their places in the table."""
    if isinstance(error, IhmlError):
        return error

    def works(some: pd.DataFrame) -> bool:
        return not isinstance(attempt(call, some), Exception)

    cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    fewest_gaps = np.argsort(rows.isna().sum(axis=1).to_numpy(), kind="stable")[:ROWS_TRIED_ALONE]
    good = next((place for place in fewest_gaps if works(rows.iloc[[place, place]])), None)
    bad = np.arange(len(rows))
    while good is not None and len(bad) > 1:
        first, second = np.array_split(bad, 2)
        bad = second if works(rows.iloc[[good, *first]]) else first
    if good is None or works(rows.iloc[[good, *bad]]):
        return IhmlError(f"The model failed on the table ({cause}). {mend}")

    def with_bad_cell(name: str) -> pd.DataFrame:
        return rows.iloc[[good, good]].assign(**{name: rows[name].iloc[[good, *bad]].array})

    culprit = next((name for name in rows if not works(with_bad_cell(name))), None)
    where = ""
    if culprit is not None:
        value = rows[culprit].iloc[bad[0]]
        where = f", where {culprit!r} " + ("has a gap" if pd.isna(value) else f"holds {str(value)!r}")
    return IhmlError(
        f"The model failed on row {rows.index[bad[0]]}{where} ({cause}). Clean the table as it was cleaned "
        "for training, leave such rows out, or put the cleaning in a function of the table, under prepare."
    )
