"""What may be shown of a table. Every table, figure and sentence asks here before it prints a value."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.features import kind_of
from ihml.core.rows import Bools, Ints

RARE, WITHHELD = "(rare levels)", "(not shown)"
GROUP = "(group)"  # stands for the values of several features
SMALLEST_GROUP = 5
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|nr)$|^p?id([\W_]|$)|^unnamed)|[a-z](Id|ID)$")
PERSONAL_NAME = re.compile(r"(?i)(name|e-?mail|phone|address|iban|ssn|passport|account)([\W_]?(number))?$")
MOST_KINDS = 20  # a column with such a name and more values than this lists people or things


def is_id_like(counts: Ints) -> bool:
    """Whether levels with these row counts name people or things, and not kinds of them."""
    rows = counts.sum()
    return bool(len(counts) > max(2, rows / 2) or (len(counts) > 100 and counts.max() < rows / 100))


def identifies(column: pd.Series) -> bool:
    """Whether a column holds ids, names or free text."""
    name, kind = str(column.name), kind_of(column)
    named = bool(ID_NAME.search(name) or PERSONAL_NAME.search(name))
    if kind == "categorical":
        counts = column.value_counts().to_numpy()
        return is_id_like(counts[counts > 0]) or (named and int(np.count_nonzero(counts)) > MOST_KINDS)
    return named and kind != "date" and not (column.dropna() % 1).any() and column.nunique() > MOST_KINDS


@dataclass(frozen=True)
class Privacy:
    """The default shows everything, as suits a table's owner. A book's comes from `decide`."""

    smallest_group: int = 1
    private: frozenset[str] = frozenset()  # columns of which no value is shown
    common: Mapping[str, frozenset[Any]] = field(default_factory=dict)  # the levels with enough rows
    explained: Mapping[str, frozenset[Any]] = field(default_factory=dict)  # those of the explained rows
    pooled: tuple[str, ...] = ()  # the columns that have rare levels
    sealed: frozenset[str] = frozenset()  # private columns of which not even common words are shown

    @property
    def rows_per_mean(self) -> int:
        """For a table of means, which has no use for fewer even where every row may be shown."""
        return max(self.smallest_group, SMALLEST_GROUP)

    def joined(self, other: "Privacy") -> "Privacy":
        """For a book about two models: what either keeps private stays so, and no row is explained."""
        names = {**self.common, **other.common}
        common = {
            name: frozenset().union(*(one.common.get(name, ()) for one in (self, other))) for name in names
        }
        return Privacy(
            max(self.smallest_group, other.smallest_group),
            self.private | other.private,
            common,
            dict.fromkeys(common, frozenset()),
            tuple(dict.fromkeys([*self.pooled, *other.pooled])),
            self.sealed | other.sealed,
        )

    def is_rare(self, column: str, levels: pd.Series) -> Bools:
        if column not in self.common:
            return np.zeros(len(levels), dtype=bool)
        return (levels.notna() & ~levels.isin(list(self.common[column]))).to_numpy(dtype=bool)

    def shows_word(self, columns: Collection[str], texts: int) -> bool:
        """Whether a word of a text column may be shown, given how many different texts hold it."""
        return self.sealed.isdisjoint(columns) and (
            self.smallest_group == 1 or texts >= 2 * self.smallest_group
        )

    def shown(self, column: str, value: Any) -> Any:
        """One cell, or the words that stand in its place."""
        if pd.isna(value) or value is GROUP:
            return value
        if column in self.private:
            return WITHHELD
        if column not in self.common or value in self.common[column] or value in self.explained[column]:
            return value
        return RARE

    def masked(self, table: pd.DataFrame) -> pd.DataFrame:
        """Many rows, with each column's rare levels as one."""
        changed = {}
        for name, column in table.items():
            if name in self.private:
                changed[name] = column.astype(object).mask(column.notna(), WITHHELD)
            elif (rare := self.is_rare(str(name), column)).any():
                levels = pd.Series(pd.Categorical(column), column.index)
                changed[name] = levels.cat.add_categories(RARE).mask(rare, RARE).cat.as_unordered()
        return table.assign(**{str(name): column for name, column in changed.items()}) if changed else table

    def bounds(self, numbers: pd.Series) -> tuple[Any, Any]:
        """The least and the greatest, rounded outwards where few rows have them."""
        low, high = numbers.min(), numbers.max()
        if (
            self.smallest_group == 1
            or kind_of(numbers) == "date"
            or not 0 < float(high) - float(low) < math.inf
        ):
            return low, high
        digits = 1 - math.floor(math.log10(float(high) - float(low)))

        def outwards(end: Any, rounding: Any) -> Any:
            shared = (numbers == end).sum() >= self.smallest_group
            return end if shared else round(rounding(round(end * 10.0**digits, 9)) / 10.0**digits, digits)

        return outwards(low, math.floor), outwards(high, math.ceil)


def decide(
    tables: Iterable[pd.DataFrame],
    explained_rows: Sequence[pd.DataFrame],
    smallest_group: int,
    private: Collection[str],
    public: Collection[str],
) -> Privacy:
    """For the models' columns in ``tables``, and the rows that a book explains."""
    hidden = set(private)
    common: dict[str, frozenset[Any]] = {}
    explained: dict[str, frozenset[Any]] = {}
    pooled = []
    for label, column in (item for table in tables for item in table.items()):
        name = str(label)
        if name not in public and smallest_group > 1 and identifies(column):
            hidden.add(name)
        if kind_of(column) != "categorical" or (smallest_group == 1 and name not in hidden):
            continue
        counts = column.value_counts()
        enough = () if name in hidden else counts.index[counts >= smallest_group]
        common[name] = common.get(name, frozenset()).union(enough)
        explained[name] = frozenset(
            v for rows in explained_rows if label in rows for v in rows[label].dropna()
        )
        if name not in hidden and len(enough) < np.count_nonzero(counts):
            pooled.append(name)
    sealed = frozenset(
        name for name in hidden if name in private or ID_NAME.search(name) or PERSONAL_NAME.search(name)
    )
    return Privacy(smallest_group, frozenset(hidden), common, explained, tuple(dict.fromkeys(pooled)), sealed)
