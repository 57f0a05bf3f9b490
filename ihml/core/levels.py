"""Match values to a model's levels or classes."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from ihml.core.rows import Ints


def spelling(value: Any) -> str:
    """The same text for 1, 1.0 and " 1", for True and "TRUE", and for each way to encode an accent."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = unicodedata.normalize("NFKC", text).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def recognised(values: Any, levels: Sequence[Any], *, any_case: bool = False) -> Ints:
    """Each value's position among the levels, or -1. Another type or stray spaces do not matter."""

    def loosely(value: Any) -> str:
        return spelling(value).casefold() if any_case else spelling(value)

    exact = {level: place for place, level in enumerate(levels)}
    loose: dict[str, int] = {}
    for place, level in enumerate(levels):
        loose[loosely(level)] = -1 if loosely(level) in loose else place
    return np.array([exact.get(value, loose.get(loosely(value), -1)) for value in values], dtype=np.intp)
