"""The ways in which an owner may have read a column of a text file, and which of them the model recognises.

A model that keeps no levels still shows which it knows: those rows predict otherwise than an invented level
does.
"""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..adapters.base import Expected
from ..errors import IhmlError
from ..rows import Bools, Floats, Ints
from .cells import GAPS, Column, Reader, UnclearDates

Ask = Callable[[pd.DataFrame], Floats | Exception]

# Where the model cannot tell, the first that it accepts holds.
READINGS = (
    "pandas",
    "stripped",
    "text",
    "stripped text",
    "verbatim",
    "stringified",
    "tidy",
    "number",
    "date",
)
INVENTED = ("qzj", "Xwvk never seen")
ROWS_ASKED, LEVELS_ASKED = 100, 300
FEWEST_MEASUREMENTS = 50  # distinct decimals, which are then no levels
MOST_SINGLE_CHANGES = 200


@dataclass
class Readings:
    """Of one column."""

    reader: Reader
    column: Column

    def named(self, name: str) -> pd.Series:
        """The reading that ``data.types`` names."""
        column, reader, texts = self.column, self.reader, self.column.coded[1]
        if name == "number":
            return reader.usual(replace(column, expected=Expected()))
        if name == "date":
            if (dates := reader.dates(column)) is None:
                raise IhmlError(
                    f"The column {column.name!r} must hold dates, but has {column.texts[:1].tolist()} and "
                    "others in no one form. Give their form: --date-format, or data.date_format."
                )
            return column.spread(dates)
        if name == "category":
            return self.named("stripped").astype("category")
        if name == "stringified":
            return self.named("pandas").astype(object).map(str)
        if name in ("stripped", "stripped text", "tidy"):
            texts = texts.str.strip()
        if name in ("pandas", "stripped"):
            return self._by_pandas(texts)
        gaps = texts.str.lower().isin(GAPS) if name == "tidy" else (texts == "") & (name != "verbatim")
        return column.spread(texts[~gaps])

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
    def candidates(self) -> dict[str, pd.Series]:
        """Those that differ, in the order of `READINGS`."""
        kind = self.column.expected and self.column.expected.kind
        own = {"M": "date", **dict.fromkeys("iuf", "number")}.get(self.usual.dtype.kind)
        if not kind and self._is_measured():
            return {"pandas": self.usual}
        found: dict[str, pd.Series] = {}
        for name in READINGS:
            if name in ("number", "date") and name != own:
                continue
            values = self.usual if name == own else self.named(name)
            if kind and name == "number" and (values % 1 == 0).all():
                values = values.astype("int64")
            allowed = {"text": "O", "level": "Oiub"}.get(kind or "", values.dtype.kind)
            if values.dtype.kind in allowed and not any(map(values.equals, found.values())):
                found[name] = values
        return found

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


class Survey:
    """Asks a model about the open columns of a table, one at a time."""

    def __init__(
        self, ask: Ask, settled: pd.DataFrame, columns: Mapping[str, Readings], scores: Floats | None
    ) -> None:
        """``settled`` has every input, the open ones as placeholders. ``scores`` are the owner's own."""
        self.ask, self.settled, self.columns, self.scores = ask, settled, columns, scores
        self.chosen = {name: next(iter(column.candidates)) for name, column in columns.items()}

    def run(self) -> dict[str, str]:
        """The name of each open column's reading."""
        doubtful = [name for name, column in self.columns.items() if len(column.candidates) > 1]
        if not doubtful:
            return self.chosen
        rows = np.unique(np.concatenate([self.columns[name].rows for name in doubtful]))
        start = next((one for one in self._starts(doubtful) if not fails(self._answer(rows, one))), None)
        if start is None:
            for name in doubtful:  # dates that stayed text may be the cause
                self.columns[name].reader.dates(self.columns[name].column)
            return self.chosen  # the explainer says on which row the model fails
        self.chosen = start
        tied = {name: rivals for name in doubtful if len(rivals := self._choose(name)) > 1}
        for name, rivals in tied.items():
            self.chosen[name] = self._by_scores(name, rivals)
        return self.chosen

    def _starts(self, doubtful: list[str]) -> Iterator[dict[str, str]]:
        """Readings of the whole table, until the model accepts one."""
        options = {name: self.columns[name].candidates for name in doubtful}
        wordy = [name for name in doubtful if options[name][self.chosen[name]].dtype.kind == "O"]
        changes: list[dict[str, str]] = [{}]
        for names in (wordy, doubtful):
            for wanted in (("number",), ("number", "date"), *((one,) for one in READINGS[1:6])):
                changes.append({name: one for name in names for one in wanted if one in options[name]})
        changes += [{name: one} for name in doubtful for one in options[name]][:MOST_SINGLE_CHANGES]
        starts = {tuple((self.chosen | change).values()): self.chosen | change for change in changes}
        return iter(starts.values())

    def _answer(
        self, rows: Ints, chosen: Mapping[str, str], invented: Mapping[str, str] = {}
    ) -> Floats | Exception:
        table = {name: values.take(rows) for name, values in self.settled.items()}
        for name, column in self.columns.items():
            table[name] = column.fed(column.candidates[chosen[name]].take(rows))
        table |= {name: pd.Series(level, rows) for name, level in invented.items()}
        return self.ask(pd.DataFrame(table).reset_index(drop=True))

    def _choose(self, name: str) -> list[str]:
        """Settle on a reading, and return it with any that are recognised alike but predict otherwise."""
        column, rows = self.columns[name], self.columns[name].rows
        unknown = self._answer(rows, self.chosen, {name: INVENTED[0]})
        if (
            fails(unknown)
            and self.chosen[name] == "pandas"
            and column.candidates["pandas"].equals(column.usual)
        ):
            return ["pandas"]
        tells = (
            not fails(unknown)
            and not differ(unknown, self._answer(rows, self.chosen, {name: INVENTED[1]})).any()
        )
        answers = {one: self._answer(rows, self.chosen | {name: one}) for one in column.candidates}
        answers = {one: answer for one, answer in answers.items() if not fails(answer)}
        if not answers:
            return []
        filled = {one: column.candidates[one].take(rows).notna().to_numpy() for one in answers}

        def recognised(answer: Floats | Exception) -> int:
            # Any imputer answers to a gap, so a row proves nothing if it predicts as it does with a gap.
            own = (filled[one] | differ(answer, answers[one]) for one in answers)
            return int(np.all([differ(answer, unknown), *own], axis=0).sum())

        known = {one: recognised(answer) if tells else 0 for one, answer in answers.items()}
        best, *others = (one for one in answers if known[one] == max(known.values()))
        rivals = [one for one in others if (differ(answers[one], answers[best]) & filled[best]).any()]
        # Where it makes no difference to the model, a reader is better served by numbers and dates.
        alike = (one for one in answers if not differ(answers[one], answers[best]).any())
        self.chosen[name] = next((one for one in alike if column.candidates[one].equals(column.usual)), best)
        return [best, *rivals] if known[best] else [best]

    def _by_scores(self, name: str, rivals: list[str]) -> str:
        column, rows = self.columns[name], self.columns[name].rows
        answers = {one: np.asarray(self._answer(rows, self.chosen | {name: one})) for one in rivals}
        if self.scores is not None:
            misses = {
                one: np.nanmean(abs(answers[one] - self.scores[rows, None]), axis=0).min() for one in rivals
            }
            return min(rivals, key=misses.__getitem__)
        row = rows[differ(answers[rivals[0]], answers[rivals[1]]).argmax()]
        ways = " or ".join(f"{one} ({column.candidates[one].tolist()[row]!r})" for one in rivals[:2])
        raise IhmlError(
            f"The model takes the column {name!r} in two ways, and predicts otherwise for each: data row "
            f"{row + 1} as {ways}. Say how it was read for training, as in data.types: "
            f"{{{name}: {rivals[1]}}}."
        )


def fails(answer: Floats | Exception) -> bool:
    return isinstance(answer, Exception)


def differ(first: Floats | Exception, second: Floats | Exception) -> Bools:
    """By row. A failure differs from everything."""
    if isinstance(first, Exception) or isinstance(second, Exception):
        return np.ones(1, dtype=bool)
    return np.any(~np.isclose(first, second, rtol=1e-9, atol=1e-12 * np.abs(first).max()), axis=1)
