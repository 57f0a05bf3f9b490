"""The ways in which an owner may have read a column of a text file."""

import io
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ihml.adapters.base import Expected
from ihml.core.errors import IhmlError
from ihml.core.levels import spelling
from ihml.core.rows import Bools, Ints
from ihml.inputs.cells import GAPS, Column, Reader, UnclearDates

# Where the model cannot tell, the first that it accepts holds.
OF_TEXT = ("pandas", "stripped", "text", "stripped text", "verbatim", "stringified", "tidy", "normalised")
READINGS = (*OF_TEXT, "number", "date")
ROWS_ASKED, LEVELS_ASKED = 100, 300
FEWEST_MEASUREMENTS = 50  # distinct decimals, which are then no levels


@dataclass
class Readings:
    """Of one column."""

    reader: Reader
    column: Column
    allowed: Collection[str] = READINGS  # for a later table, those that fit the training table

    def named(self, name: str) -> pd.Series:
        """The reading that ``data.types`` names."""
        column, reader, texts = self.column, self.reader, self.column.coded[1]
        if name == "number":
            return reader.usual(replace(column, expected=Expected()))
        if name == "date":
            if (dates := reader.dates(column, declared=True)) is None:
                raise IhmlError(
                    f"The column {column.name!r} must hold dates, but has {column.texts[:1].tolist()} and "
                    "others in no one form. Give their form: --date-format, or data.date_format."
                )
            return column.spread(dates)
        if name == "category":
            return self.named("stripped").astype("category")
        if name == "stringified":
            return self.named("pandas").astype(object).map(str)
        if name == "normalised":
            return self._normalised()
        if name in ("stripped", "stripped text", "tidy"):
            texts = texts.str.strip()
        if name in ("pandas", "stripped"):
            return self._unchanged if texts.equals(column.coded[1]) else self._by_pandas(texts)
        gaps = texts.str.lower().isin(GAPS) if name == "tidy" else (texts == "") & (name != "verbatim")
        return column.spread(texts[~gaps])

    def _normalised(self) -> pd.Series:
        """Undoes what a spreadsheet or another system does to levels."""
        column, texts = self.column, self.column.coded[1]
        with suppress(UnclearDates):
            if (dates := self.reader.dates(column)) is not None:
                return column.spread(dates.astype(str))
        if self.usual.dtype.kind == "f":  # whole numbers, which gaps have turned into decimals
            return self.usual.map(spelling, na_action="ignore")
        return column.spread(texts[texts.str.strip() != ""].map(spelling))

    @cached_property
    def _unchanged(self) -> pd.Series:
        return self._by_pandas(self.column.coded[1])

    def _by_pandas(self, texts: pd.Series) -> pd.Series:
        """With the file's own decimal mark, and a workbook's own types."""
        lines = io.StringIO(texts.to_csv(index=False, header=["cell"]))
        values = pd.read_csv(lines, skip_blank_lines=False, low_memory=False)["cell"]
        if self.column.native == "date":
            return self.usual
        decimals = values.dtype.kind == "f" and self.usual.dtype.kind in "iuf"
        return self.usual.astype(float) if decimals else self.column.spread(values)

    @cached_property
    def usual(self) -> pd.Series:
        try:
            return self.reader.usual(self.column)
        except UnclearDates:  # the model may well read them itself
            return self.reader.levels(self.column)

    @cached_property
    def every(self) -> dict[str, pd.Series]:
        """Those of a type that the model can take, in the order of `READINGS`."""
        kind = self.column.expected and self.column.expected.kind
        own = {"M": "date", **dict.fromkeys("iuf", "number")}.get(self.usual.dtype.kind)
        if not kind and self._is_measured():
            return {"pandas": self.usual}
        found = {name: self.named(name) for name in OF_TEXT}
        if own:
            whole = kind and own == "number" and (self.usual % 1 == 0).all()
            found[own] = self.usual.astype("int64") if whole else self.usual
        types = {"text": "O", "level": "Oiub"}.get(kind or "", "OiubfM")
        return {name: values for name, values in found.items() if values.dtype.kind in types}

    @cached_property
    def candidates(self) -> dict[str, pd.Series]:
        """Those of them that differ."""
        found: dict[str, pd.Series] = {}
        for name in [name for name in self.every if name in self.allowed] or self.every:
            if not any(map(self.every[name].equals, found.values())):
                found[name] = self.every[name]
        return found

    def same_as(self, name: str) -> list[str]:
        return [other for other, values in self.every.items() if values.equals(self.every[name])]

    def merges(self, name: str) -> Bools:
        """Of ``rows``, those that the reading turns into a level that other rows have as they are written."""
        values, cells = self.candidates[name].take(self.rows), self.column.cells.take(self.rows)
        written = set(self.column.coded[1])
        return np.array(
            [value != cell and value in written for value, cell in zip(values, cells, strict=True)]
        )

    def _is_measured(self) -> bool:
        first = self.usual[:5000]
        varied = first.dtype.kind == "f" and first[first % 1 > 0].nunique() > FEWEST_MEASUREMENTS
        return bool(varied and self.column.cells.str.fullmatch(r"[-+.\deE]*").all())

    def fed(self, values: pd.Series) -> pd.Series:
        """A model that takes text, or levels of which it keeps no list, takes a gap only as empty text."""
        kind, levels = self.column.expected or ("", None)
        takes_no_gap = kind in ("text", "level") and levels is None
        return values.fillna("") if takes_no_gap and values.dtype.kind == "O" else values

    @cached_property
    def rows(self) -> Ints:
        """Rows from all over the table, and ones that show its levels and its words for a gap."""
        codes, texts = self.column.coded
        first = np.unique(codes, return_index=True)[1]
        odd = np.setdiff1d(np.arange(len(texts)), self.column.texts.index)
        return np.unique(
            [*spaced(len(codes), ROWS_ASKED), *first[spaced(len(first), LEVELS_ASKED)], *first[odd]]
        )


def spaced(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)
