"""Columns of text as numbers, truth values, dates or levels, however the file spells them."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from ..errors import IhmlError
from ..models.schema import Expected

GAPS = {"", "na", "n/a", "nan", "null", "none", "<na>", "nat", "#n/a", "\\n", "-", "–", "—", "?", "."}
TRUTHS = {"true": True, "false": False}
CURRENCY = r"^([-+(]?)[$€£¥]\s?|\s?[$€£¥]$"
MARKS = {".": ",", ",": "."}  # the decimal mark, and the one that may then group thousands
NUMBER = {
    mark: (
        rf"[-+]?(?:(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group} '’]\d{{2}})*[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?"
        r"(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"
    )
    for mark, group in MARKS.items()
}
CODE = r"0\d+$|\d{19,}$"  # such as 007
FIRST_ROWS = 200
TWO_WAYS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b|(?:\d{1,2}[- ])?[A-Za-z]{3,9}\.?[- ]\d{1,2},?[- ]?\d{2,4}\b"
)
# Numbers that all have three digits after a mark, beside some that have no mark, are thousands.
FEWEST_THOUSANDS = 5


@dataclass
class Column:
    name: str
    cells: pd.Series
    expected: Expected | None

    @cached_property
    def coded(self) -> tuple[Any, pd.Series]:
        """Each cell's code, and the distinct texts."""
        codes, texts = pd.factorize(self.cells)
        return codes, pd.Series(texts)

    @cached_property
    def texts(self) -> pd.Series:
        """The distinct texts that are no gaps, without stray spaces, indexed by code."""
        texts = self.coded[1].str.replace("[\u00a0\u202f\u2009]", " ", regex=True).str.strip()
        return texts[~texts.str.lower().isin(GAPS)]

    @property
    def holds_text(self) -> bool:
        levels = self.expected and self.expected.levels
        return bool(levels) and any(isinstance(level, str) for level in levels or ())

    @property
    def holds_numbers(self) -> bool:
        return self.expected is not None and not self.expected.categorical

    @cached_property
    def figures(self) -> pd.Series:
        """The texts without currency signs, and with a plain minus."""
        texts = self.texts.str.replace("−", "-").str.replace(CURRENCY, r"\1", regex=True)
        return texts.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks under which every cell is a number."""
        first = self.texts[:1]
        if self.holds_text or not first.str.contains(r"\d|[iI]nf").all():
            return []
        if first.empty and not self.holds_numbers and self.coded[1].str.strip().ne("").any():
            return []
        if not self.holds_numbers and self.texts.str.match(CODE).any():
            return [] if self.expected is None or self.expected.levels is None else ["."]
        digits = self.figures.str.contains(r"\d|[iI]nf").all()
        return [mark for mark in MARKS if digits and self.figures.str.fullmatch(NUMBER[mark]).all()]

    @cached_property
    def evident_mark(self) -> str | None:
        return self.marks[0] if len(self.marks) == 1 and self.figures.str.contains("[.,]").any() else None

    def spread(self, values: pd.Series) -> pd.Series:
        """Values by code, as a column. Codes without one are gaps."""
        codes, texts = self.coded
        return values.reindex(range(len(texts))).take(codes).reset_index(drop=True)


@dataclass
class Reader:
    """What holds for a whole file."""

    delimiter: str
    decimal: str | None
    date_format: str | None
    columns: list[Column] = field(default_factory=list)

    def typed(self, cells: pd.DataFrame, expected: Mapping[str, Expected]) -> pd.DataFrame:
        self.columns = [Column(name, cells[name], expected.get(name)) for name in cells]
        return pd.DataFrame({column.name: self.values(column) for column in self.columns}, copy=False)

    def values(self, column: Column) -> pd.Series:
        if column.holds_text:
            return self.levels(column)
        if (numbers := self.bare_numbers(column)) is not None:
            return numbers
        if len(column.texts) and column.texts.str.lower().isin(TRUTHS).all():
            return column.spread(column.texts.str.lower().map(TRUTHS))
        if column.marks:
            return column.spread(self.numbers(column))
        if column.holds_numbers:
            raise not_a_number(column)
        if any(map(DATE.match, column.texts[:1])) and (dates := self.dates(column)) is not None:
            return column.spread(dates)
        return self.levels(column)

    def bare_numbers(self, column: Column) -> pd.Series | None:
        """The quick way, for a column of nothing but digits, signs and the decimal mark of the first rows."""
        cells, marks = column.cells, self.first_marks
        if not column.holds_numbers and cells.str.match(CODE).any():
            return None
        if marks == {","}:
            dotted = cells.str.contains(".", regex=False).any()
            return None if dotted else plain_numbers(cells.str.replace(",", "."))
        numbers = plain_numbers(cells)
        return numbers if numbers is None or marks == {"."} or numbers.dtype.kind == "i" else None

    @cached_property
    def first_marks(self) -> set[str | None]:
        firsts = (Column(one.name, one.cells[:FIRST_ROWS], one.expected) for one in self.columns)
        return {self.decimal} if self.decimal else {column.evident_mark for column in firsts} - {None}

    def numbers(self, column: Column) -> pd.Series:
        mark = column.marks[0]
        two_ways = column.figures[column.figures.str.fullmatch(TWO_WAYS)]
        if len(column.marks) > 1 and len(two_ways):
            mark = self.decimal or self.file_mark(column, two_ways)
        figures = column.figures.str.replace(f"[{MARKS[mark]} '’+]", "", regex=True).str.replace(mark, ".")
        numbers = plain_numbers(figures)
        if numbers is None:
            raise not_a_number(column)
        return numbers.set_axis(figures.index)

    def file_mark(self, column: Column, two_ways: pd.Series) -> str:
        name, example = column.name, two_ways.iloc[0]
        evident = {other.evident_mark for other in self.columns} - {None}
        if len(evident) == 1:
            return str(evident.pop())
        if self.delimiter == "," or (self.delimiter != ";" and "." in example):
            return "."
        if FEWEST_THOUSANDS <= len(two_ways) < len(column.figures):
            return "." if "," in example else ","
        raise IhmlError(
            f"In the column {name!r}, {example} may be thousands or have decimals. "
            "Give the file's decimal mark: --decimal, or data.decimal."
        )

    def dates(self, column: Column) -> pd.Series | None:
        first, readings = column.texts.iloc[0], []
        with warnings.catch_warnings(action="ignore"):
            if self.date_format:
                forms = [self.date_format, "ISO8601"]
            elif re.match(r"\d{4}\D", first):
                forms = ["ISO8601"]
            else:  # dates with dots always start with the day
                orders = [True] if re.match(r"\d+\.", first) else [True, False]
                forms = [
                    guess_datetime_format(first, dayfirst=order) or short_year(first, order)
                    for order in orders
                ]
            for form in dict.fromkeys(forms):
                offsets = bool(column.texts.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d:?\d\d)$").any())
                dates = pd.to_datetime(column.texts, format=form, errors="coerce", utc=offsets)
                if dates.notna().all():
                    readings.append(dates)
        if len(readings) > 1 and not self.date_format and not readings[0].equals(readings[1]):
            raise IhmlError(
                f"In the column {column.name!r}, dates such as {first} may start with the day or the month. "
                "Give their form, such as %d/%m/%Y: --date-format, or data.date_format."
            )
        return readings[0] if readings else None

    def levels(self, column: Column) -> pd.Series:
        """A text such as "None" is a level if the model knows it, or if the file spells gaps otherwise."""
        texts = column.coded[1]
        words = texts.str.strip()
        if column.expected and column.expected.levels:
            known = [str(level).strip() for level in column.expected.levels if isinstance(level, str)]
            gaps = words.str.lower().isin(GAPS) & ~words.isin(known)
        else:
            maybe = words.str.lower().isin(GAPS - {""})
            gaps = (words == "") | (maybe & words.isin(self.gap_words) if maybe.any() else False)
        return column.spread(texts[~gaps])

    @cached_property
    def gap_words(self) -> set[str]:
        """How the columns of numbers spell their gaps."""
        numeric = (column for column in self.columns if column.marks and len(column.texts))
        return {text.strip() for one in numeric for text in one.coded[1].drop(one.texts.index)}


def short_year(text: str, day_first: bool) -> str:
    """The form of a date with a two-digit year, which pandas does not guess."""
    mark = next((one for one in "/.- " if one in text), "-")
    month = "%b" if re.search("[A-Za-z]", text) else "%m"
    return mark.join(["%d", month, "%y"] if day_first else [month, "%d", "%y"])


def plain_numbers(cells: pd.Series) -> pd.Series | None:
    """Arrow reads a float back to its last digit, which pandas does not."""
    texts = pa.array(cells, pa.large_string())
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    for kind in (pa.int64(), pa.float64()):
        try:
            texts[:100].cast(kind)  # a failing cast would first go through every cell
            return pd.Series(texts.cast(kind).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            continue
    return None


def not_a_number(column: Column) -> IhmlError:
    fits = [column.figures.str.fullmatch(NUMBER[mark]) & column.figures.str.contains(r"\d") for mark in MARKS]
    code = max(fits, key=np.sum).idxmin()
    row, text = int(np.argmax(column.coded[0] == code)), column.texts[code]
    mend = "Write it as a plain number, or leave it empty."
    if "%" in text:
        mend = "Write it without the percent sign, in the units that the model was fitted on."
    return IhmlError(
        f"The column {column.name!r} must hold numbers, but data row {row + 1} has {text!r}. {mend}"
    )
