"""Numeric and date columns as plain numbers, and their weighted quantiles."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ihml.core.features import kind_of
from ihml.core.rows import Floats, Ints


def as_numbers(series: pd.Series) -> Floats:
    """A numeric or date column as floats, with NaN for missing. Dates count in their own unit."""
    if kind_of(series) != "date":
        return series.to_numpy(dtype=float, na_value=np.nan)
    known = series.notna().to_numpy()
    numbers = np.full(len(series), np.nan)
    numbers[known] = series[known].astype("int64")
    return numbers


def from_numbers(numbers: Floats, like: pd.Series) -> pd.Series:
    """Known numbers as values of the column ``like``. Integers and dates are rounded down."""
    whole = kind_of(like) != "float"
    return pd.Series(np.floor(numbers).astype(np.int64) if whole else numbers).astype(like.dtype)


def distribution(numbers: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct finite values in order, with the weight of each."""
    counted = np.isfinite(numbers) & (weights > 0)
    if weights.min() == weights.max():  # a plain sort is several times faster
        values, counts = np.unique(numbers[counted], return_counts=True)
        return values, counts * weights[0]
    values, which = np.unique(numbers[counted], return_inverse=True)
    return values, np.bincount(which, weights[counted], len(values)).astype(float)


def quantile_positions(weights: Floats, probabilities: ArrayLike) -> Ints:
    """The first position at which the running weight reaches each share of the total."""
    running = np.cumsum(weights)
    return np.searchsorted(running, np.asarray(probabilities) * running[-1] * (1 - 1e-12))


def quantiles(numbers: Floats, weights: Floats, probabilities: ArrayLike) -> Floats:
    """Type-1 quantiles of the finite values: a weight of 2 is a duplicated row. NaN if there are none."""
    values, mass = distribution(numbers, weights)
    if not len(values):
        return np.full(np.shape(probabilities), np.nan)
    return values[quantile_positions(mass, probabilities)]
