"""Numbers as a book prints them, for values that a reader may type back in."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ihml.core.labels import Labels
from ihml.core.rows import Floats
from ihml.core.wording import MINUS

MORE_DIGITS = range(13)


def as_printed(labels: Labels, column: str, values: Floats, more_digits: int) -> Floats:
    plain = replace(labels, units={}, levels={})

    def read(value: float) -> float:
        text = plain.value(column, value, more_digits).replace(",", "").replace(MINUS, "-")
        try:
            return float(text)
        except ValueError:  # a power of ten, or a value that may not be shown
            return value

    return np.array([read(value) for value in values.tolist()])


def in_full(labels: Labels, column: str, value: Any) -> str:
    """A value with all the digits that it has."""
    if not isinstance(value, float):
        return labels.value(column, value)
    for more in MORE_DIGITS:
        # Single precision adds digits of its own.
        if math.isclose(as_printed(labels, column, np.array([value]), more)[0], value, rel_tol=1e-7):
            break
    return labels.value(column, value, more)
