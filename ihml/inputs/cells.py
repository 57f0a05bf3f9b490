"""Columns of text as numbers, truth values, dates or levels, however the file spells them."""

import re
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas._libs.tslibs.parsing import guess_datetime_format  # public only from pandas 2.2

from ihml.adapters.base import Expected
from ihml.core.errors import IhmlError
from ihml.core.thresholds import WORDY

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
CODE = r"(?:0\d+|\d{16,}|\d+[eE]\d+)$"  # such as 007, which a number would not give back
FIRST_ROWS = 200
TWO_WAYS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?!\d)|(?:\d{1,2}[- ])?[A-Za-z]{3,9}\.?[- ]\d{1,2},?[- ]?\d{2,4}\b"
)
OFFSET = r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d:?\d\d)$"


class UnclearDates(IhmlError):
    """The day or the month may come first."""


@dataclass
class Column:
    name: str
    cells: pd.Series
    expected: Expected | None = None
    native: Literal["number", "date"] | None = None  # of a workbook's column whose cells have that type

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
        return self.expected is not None and self.expected.kind in ("number", "code")

    @property
    def holds_words(self) -> bool:
        """Whether too many cells have letters, or say "3+", for that to be a slip in a column of numbers."""
        if (
            self.cells[:FIRST_ROWS].str.fullmatch(r"[-+.,\deE]*").all()
            and not self.cells[:FIRST_ROWS].str.endswith("+").any()
        ):
            return False
        is_word = self.figures.str.contains(
            r"^[^\d%]+$|^[^%]*[A-DF-Za-df-z<>][^%]*$|\d\+$"
        ) & ~self.figures.str.fullmatch(r"(?i)[-+]?inf(inity)?")
        return int(np.isin(self.coded[0], is_word.index[is_word]).sum()) > max(1, WORDY * len(self.cells))

    @cached_property
    def figures(self) -> pd.Series:
        """The texts without currency signs, and with a plain minus."""
        texts = self.texts.str.replace("−", "-").str.replace(CURRENCY, r"\1", regex=True)
        return texts.str.replace(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks under which every cell is a number."""
        if len(self.cells) > FIRST_ROWS:  # most columns of text show at once that they are no numbers
            start = replace(self, cells=self.cells[:FIRST_ROWS])
            if len(start.texts) and not start.marks:
                return []
        first = self.texts[:1]
        if self.holds_text or not first.str.contains(r"\d|[iI]nf").all():
            return []
        if first.empty and not self.holds_numbers and self.coded[1].str.strip().ne("").any():
            return []
        if not self.holds_numbers and self.texts.str.match(CODE).any():
            return [] if self.expected is None or self.expected.levels is None else ["."]
        digits = self.figures.str.contains(r"\d|[iI]nf").all()
        marks = ["."] if self.native == "number" else MARKS
        return [mark for mark in marks if digits and self.figures.str.fullmatch(NUMBER[mark]).all()]

    @cached_property
    def evident_mark(self) -> str | None:
        shows_one = not self.native and len(self.marks) == 1 and self.figures.str.contains("[.,]").any()
        return self.marks[0] if shows_one else None

    def digits(self, mark: str) -> pd.Series:
        """The figures as Python writes numbers."""
        return self.figures.str.replace(f"[{MARKS[mark]} '’+]", "", regex=True).str.replace(mark, ".")

    def numbers(self, mark: str) -> pd.Series | None:
        numbers = plain_numbers(self.digits(mark))
        return None if numbers is None else self.spread(numbers.set_axis(self.figures.index))

    def spread(self, values: pd.Series) -> pd.Series:
        """Values by code, as a column. Codes without one are gaps."""
        codes, texts = self.coded
        if isinstance(values.dtype, pd.StringDtype):  # in the type that pandas itself gives to text
            values = pd.Series(values.to_numpy(dtype=object, na_value=np.nan), values.index)
        return values.reindex(range(len(texts))).take(codes).reset_index(drop=True)


@dataclass
class Reader:
    """What holds for a whole file."""

    delimiter: str
    decimal: str | None
    date_format: str | None
    columns: list[Column]

    def usual(self, column: Column) -> pd.Series:
        """The column as a person would take it."""
        if column.holds_text:
            return self.levels(column)
        if (numbers := self.bare_numbers(column)) is not None:
            return numbers
        if len(column.texts) and column.texts.str.lower().isin(TRUTHS).all():
            return column.spread(column.texts.str.lower().map(TRUTHS))
        if column.marks:
            return self.numbers(column)
        if column.holds_numbers:
            raise not_a_number(column)
        if (dates := self.dates(column)) is not None:
            return column.spread(dates)
        return self.levels(column)

    def bare_numbers(self, column: Column) -> pd.Series | None:
        """The quick way, for a column of nothing but digits, signs and the decimal mark of the first rows."""
        cells, marks = column.cells, {"."} if column.native == "number" else self.first_marks
        if not cells[:FIRST_ROWS].str.fullmatch(r"[-+.,\deE]*").all():
            return None
        if not column.holds_numbers and cells.str.match(CODE).any():
            return None
        if marks == {","}:
            dotted = cells.str.contains(".", regex=False).any()
            return None if dotted else plain_numbers(cells.str.replace(",", "."))
        numbers = plain_numbers(cells)
        return numbers if numbers is None or marks == {"."} or numbers.dtype.kind == "i" else None

    @cached_property
    def first_marks(self) -> set[str | None]:
        firsts = [replace(one, cells=one.cells[:FIRST_ROWS]) for one in self.columns]
        return {self.decimal} if self.decimal else self.evident_marks(firsts)

    def evident_marks(self, columns: list[Column]) -> set[str | None]:
        """Between commas, "1,2" shows a decimal comma only if it is known to be a number and not a list."""
        return {
            column.evident_mark
            for column in columns
            if column.evident_mark == "." or self.delimiter != "," or column.holds_numbers
        } - {None}

    def numbers(self, column: Column) -> pd.Series:
        mark = column.marks[0]
        two_ways = column.figures[column.figures.str.fullmatch(TWO_WAYS)]
        if len(column.marks) > 1 and len(two_ways):
            mark = self.decimal or self.file_mark(column, two_ways)
        numbers = column.numbers(mark)
        if numbers is None:
            raise not_a_number(column)
        return numbers

    def file_mark(self, column: Column, two_ways: pd.Series) -> str:
        name, example = column.name, two_ways.iloc[0]
        evident = self.evident_marks(self.columns)
        if len(evident) == 1:
            return str(evident.pop())
        commas = any(other.evident_mark == "," for other in self.columns)
        if self.delimiter != ";" and ("." in example or (self.delimiter == "," and not commas)):
            return "."
        raise IhmlError(
            f"In the column {name!r}, {example} may be thousands or have decimals. "
            "Give the file's decimal mark: --decimal, or data.decimal."
        )

    def dates(self, column: Column, declared: bool = False) -> pd.Series | None:
        if not any(declared or DATE.match(text) for text in column.texts[:1]):
            return None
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
            # One column has one time zone: that of its offset, or UTC where the offset changes.
            offsets = column.texts.str.extract(OFFSET)[0].nunique(dropna=False) if ":" in first else 1
            for form in dict.fromkeys(forms):
                dates = pd.to_datetime(column.texts, format=form, errors="coerce", utc=offsets > 1)
                if dates.notna().all():
                    readings.append(dates)
        if len(readings) > 1 and not self.date_format and not readings[0].equals(readings[1]):
            raise UnclearDates(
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
    if pc.any(pc.starts_with(texts, "0x", ignore_case=True)).as_py():  # Arrow would take these for numbers
        return None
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
