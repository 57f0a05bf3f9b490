"""Columns and their values in the user's names and units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.privacy import GROUP, Privacy
from ihml.core.wording import MISSING, is_year_like, number


@dataclass(frozen=True)
class Labels:
    """Display names and units by column, and which values may be shown."""

    names: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    years: frozenset[str] = frozenset()
    privacy: Privacy = field(default_factory=Privacy)
    table: str = ""  # what a book calls the table, such as "the test data"
    rows: Mapping[int, str] = field(default_factory=dict)  # what a book calls the rows that it explains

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
        if isinstance(value, pd.Timestamp):
            return str(value.date() if value == value.normalize() else value)
        if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
            return str(value)
        digits = more_digits + (3 if abs(float(value)) < 10 else 4)
        text = number(float(value), self.unit(column), digits=digits)
        if "." in text and text[-1] == "0" and "e" not in text and not self.unit(column):
            text = text.rstrip("0").rstrip(".")
        return text.replace(",", "") if column in self.years and not self.unit(column) else text

    def ends(self, column: str, low: Any, high: Any) -> tuple[str, str]:
        """Two values, with as many digits as tell them apart."""
        tries = [(self.value(column, low, more), self.value(column, high, more)) for more in (0, 2, 4, 8)]
        return next((texts for texts in tries if texts[0] != texts[1]), tries[0])

    def equation(self, column: str, value: Any) -> str:
        return self.name(column) if value is GROUP else f"{self.name(column)} = {self.value(column, value)}"


def year_columns(table: pd.DataFrame) -> frozenset[str]:
    """Going by the first rows."""
    firsts = {name: column.array[:50] for name, column in table.items() if column.dtype.kind in "iuf"}
    known = {name: values[~values.isna()] for name, values in firsts.items()}
    return frozenset(name for name, values in known.items() if len(values) and all(map(is_year_like, values)))
