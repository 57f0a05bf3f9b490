"""Columns and their values in the user's names and units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.levels import spelling
from ihml.core.privacy import GROUP, Privacy
from ihml.core.wording import MISSING, counted, is_year_like, number

# Levels that mean nothing without their column's name.
AFFIRMATIVE = frozenset({"yes", "y", "true", "1"})
NEGATIVE = frozenset({"no", "n", "false", "0"})
STEPS_IN_RANGE = 100  # values that differ by one such step must print apart


@dataclass(frozen=True)
class Labels:
    """The owner's words for columns, levels and rows, and which values may be shown."""

    names: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    years: frozenset[str] = frozenset()
    privacy: Privacy = field(default_factory=Privacy)
    table: str = ""  # what a book calls the table, such as "the test data"
    rows: Mapping[int, str] = field(default_factory=dict)  # what a book calls the rows that it explains
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, and by `spelling`
    decisions: Mapping[str, str] = field(default_factory=dict)  # by the `spelling` of the chosen class
    noun: str = "row"
    plural: str = "rows"
    places: Mapping[str, int] = field(default_factory=dict)  # the decimals that a column's range calls for
    # A book's models and classes, in the order of their colours.
    models: tuple[str, ...] = ()
    classes: tuple[Any, ...] = ()

    def worded(self, levels: Mapping[str, Mapping[Any, str]], row: str | Sequence[str] | None) -> Labels:
        """With words for some levels, and with what a row is: a noun, or a noun and its plural."""
        noun, plural = (row, f"{row}s") if isinstance(row, str) else row or (self.noun, self.plural)
        words = {name: {spelling(level): own[level] for level in own} for name, own in levels.items()}
        return replace(self, levels={**self.levels, **words}, noun=noun, plural=plural)

    def counted(self, count: int) -> str:
        """``952 applications``"""
        return counted(count, self.noun, self.plural)

    def name(self, column: str) -> str:
        return self.names.get(column, column)

    def row(self, position: Any) -> str:
        return self.rows.get(int(position), f"row {position}")

    def unit(self, column: str) -> str:
        return self.units.get(column, "")

    def axis(self, column: str) -> str:
        unit = self.unit(column)
        return f"{self.name(column)} ({unit})" if unit else self.name(column)

    def value(self, column: str, value: Any, more_digits: int = 0) -> str:
        """One cell of the user's table."""
        value = self.privacy.shown(column, value)
        if pd.isna(value):
            return MISSING
        if word := self._word(column, value):
            return word
        if isinstance(value, pd.Timestamp):
            return str(value.date() if value == value.normalize() else value)
        if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
            return str(value)
        digits = 3 if abs(float(value)) < 10 else 4
        if column in self.places and 1 <= abs(float(value)) < math.inf:
            digits = max(digits, math.floor(math.log10(abs(float(value)))) + 1 + self.places[column])
        digits += more_digits
        text = number(float(value), self.unit(column), digits=digits)
        if "." in text and text[-1] == "0" and "e" not in text and not self.unit(column):
            text = text.rstrip("0").rstrip(".")
        return text.replace(",", "") if column in self.years and not self.unit(column) else text

    def _word(self, column: str, value: Any) -> str | None:
        """The owner's word for a level, if there is one."""
        if column not in self.levels:
            return None
        return self.levels[column].get(spelling(value.item() if isinstance(value, np.generic) else value))

    def level(self, column: str, value: Any) -> str:
        """A level in a sentence that need not name its column: ``“north”``, but ``afam = yes``."""
        text = self.value(column, value)
        is_telling = (
            isinstance(value, str)
            and text.casefold() not in AFFIRMATIVE | NEGATIVE
            and any(map(str.isalpha, text))
        )
        if not pd.isna(value) and (is_telling or self._word(column, value)):
            return f"“{text}”"
        return self.equation(column, value)

    def outcome(self, column: str, value: Any) -> str:
        """One of two classes. The owner's name for the column stands for its "yes", 1 or True."""
        if column in self.names and self.value(column, value).casefold() in AFFIRMATIVE:
            return self.name(column)
        return self.level(column, value)

    def ends(self, column: str, low: Any, high: Any) -> tuple[str, str]:
        """Two values, with as many digits as tell them apart."""
        tries = [(self.value(column, low, more), self.value(column, high, more)) for more in (0, 2, 4, 8)]
        return next((texts for texts in tries if texts[0] != texts[1]), tries[0])

    def equation(self, column: str, value: Any) -> str:
        return self.name(column) if value is GROUP else f"{self.name(column)} = {self.value(column, value)}"


def decimal_places(table: pd.DataFrame) -> dict[str, int]:
    """For each column of decimals, how many tell apart values that differ by a hundredth of its range."""
    places = {}
    for name, column in table.items():
        if column.dtype.kind == "f":
            values = column.iloc[:: 1 + len(column) // 10_000].to_numpy(float, na_value=np.nan)
            if (values := values[np.isfinite(values)]).size and (spread := np.ptp(values)) > 0:
                places[name] = min(10, math.ceil(-math.log10(spread / STEPS_IN_RANGE)))
    return places


def year_columns(table: pd.DataFrame) -> frozenset[str]:
    """Going by the first rows."""
    firsts = {name: column.array[:50] for name, column in table.items() if column.dtype.kind in "iuf"}
    known = {name: values[~values.isna()] for name, values in firsts.items()}
    return frozenset(name for name, values in known.items() if len(values) and all(map(is_year_like, values)))
