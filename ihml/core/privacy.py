"""What may be shown of a table. Every table, figure and sentence asks here before it prints a value."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.ends import round_neighbours
from ihml.core.errors import NotApplicable
from ihml.core.features import kind_of
from ihml.core.levels import recognised, spelling
from ihml.core.rows import Bools, Ints
from ihml.core.wording import counted

RARE, WITHHELD = "(rare levels)", "(not shown)"
GROUP = "(group)"  # stands for the values of several features
SMALLEST_GROUP = 5
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|no|nr)$|^p?id([\W_]|$)|^unnamed)|[a-z](Id|ID)$")
PERSONAL_NAME = re.compile(r"(?i)(name|e-?mail|phone|address|iban|ssn|passport|account)([\W_]?(number))?$")
MOST_KINDS = 20  # a column with such a name and more values than this lists people or things
# No measurement has such a name, so these are ids even where each has many rows.
ONLY_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|ssn)$|(account|phone|passport)[\W_]?number$)|[a-z](Id|ID)$")
NEARLY_ALL = 0.9
QUOTED = re.compile(r"""(["'])(.*?)\1""")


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
    known = finite_values(column)
    if not named or kind == "date" or np.any(known.to_numpy(dtype=float) % 1):
        return False
    distinct = known.nunique()
    return distinct > MOST_KINDS and (distinct >= NEARLY_ALL * len(known) or bool(ONLY_ID_NAME.search(name)))


@dataclass(frozen=True)
class Privacy:
    """The default shows everything, as suits a table's owner. A book's comes from `decide`."""

    smallest_group: int = 1
    private: frozenset[str] = frozenset()  # columns of which no value is shown
    common: Mapping[str, frozenset[Any]] = field(default_factory=dict)  # the levels with enough rows
    explained: Mapping[str, frozenset[Any]] = field(default_factory=dict)  # those of the explained rows
    pooled: tuple[str, ...] = ()  # the columns that have rare levels
    sealed: frozenset[str] = frozenset()  # private columns of which not even common words are shown
    public: frozenset[str] = frozenset()  # columns that are never taken for ids
    # By column, the extremes that few rows have and no explained row, each with its round stand-in.
    extremes: Mapping[str, Mapping[Any, Any]] = field(default_factory=dict)

    @property
    def rows_per_mean(self) -> int:
        """For a table of means, which has no use for fewer even where every row may be shown."""
        return max(self.smallest_group, SMALLEST_GROUP)

    def enough(self, rows: Any) -> Any:
        """Whether a level, group or bin of so many rows may be shown; for one count or an array of them."""
        return rows >= self.smallest_group

    def require_enough(self, rows: int, table: str) -> None:
        """Stop if a table has so few rows with a target that any score would give their targets away."""
        if rows and not self.enough(rows):
            raise NotApplicable(
                f"Only {counted(rows, 'row')} of {table} can be scored, and a book shows no score of fewer "
                f"than {self.smallest_group}. Give a larger table, or leave out its target column. If its "
                "rows may be shown, set\n\nprivacy: {smallest_group: 1}"
            )

    def require_shown(self, column: str, name: str, parts: str) -> None:
        """Stop before a private column splits the rows into ``parts``, whose names would be its values."""
        if column in self.private:
            raise NotApplicable(f"The values of {name} are private, so its {parts} are not shown.")

    def names_levels(self, column: str, counts: Ints) -> bool:
        """Whether a column with these row counts may have any level named, even outside a book."""
        return column not in self.private and not is_id_like(counts)

    def shows_level(self, column: str, level: Any) -> bool:
        """Whether a level may be printed, in any spelling: 1 and "1" are the same."""
        if column in self.private:
            return False
        if column not in self.common:
            return True
        return bool(recognised([level], [*self.common[column] | self.explained[column]])[0] >= 0)

    def shows_setting(self, value: Any, table: pd.DataFrame, classes: Collection[Any] = ()) -> bool:
        """Whether a model's setting may be printed, given the model's training table.

        A list's texts must be known to be harmless if the table has withheld values, or if the list holds a
        level: it may then hold others that only a test table has. A single text, with what it quotes, and a
        list's numbers must only be no withheld value. Other numbers are sizes.
        """
        guarded = [name for name in (*self.private, *self.pooled) if name in table]
        if isinstance(value, str):
            doubtful = [value, *(text for _, text in QUOTED.findall(value))]
        else:
            doubtful = [
                one for one in flattened(value) if isinstance(one, str) or isinstance(value, list | dict)
            ]
            texts = {spelling(one) for one in doubtful if isinstance(one, str)}
            levels = {spelling(level) for own in self.common.values() for level in own}
            if (guarded or texts & levels) and texts - levels - set(map(spelling, [*table, *classes])):
                return False
        for name in guarded if doubtful else ():
            held = recognised(doubtful, table[name].dropna().unique().tolist()) >= 0
            if any(
                is_held and not self.shows_level(name, one)
                for one, is_held in zip(doubtful, held, strict=True)
            ):
                return False
        return True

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
        """Many rows, with each column's rare levels as one, and its extremes rounded outwards."""
        changed = {}
        for name, column in table.items():
            if name in self.private:
                changed[name] = column.astype(object).mask(column.notna(), WITHHELD)
            elif (rare := self.is_rare(str(name), column)).any():
                levels = pd.Series(pd.Categorical(column), column.index)
                changed[name] = levels.cat.add_categories(RARE).mask(rare, RARE).cat.as_unordered()
            elif kind_of(column) != "categorical":
                for end, rounded in self.extremes.get(str(name), {}).items():
                    if (at_end := column.isin([end])).any():
                        changed[name] = changed.get(name, column).mask(at_end, rounded)
        return table.assign(**{str(name): column for name, column in changed.items()}) if changed else table

    def bounds(self, column: pd.Series) -> tuple[Any, Any]:
        """For a range in words or a histogram: the ends, rounded outwards where few rows have them."""
        low, high = column.min(), column.max()
        finite = finite_values(column)
        if self._is_exposed(low, finite):
            low = round_neighbours(low, finite)[0]
        if self._is_exposed(high, finite):
            high = round_neighbours(high, finite)[1]
        return low, high

    def inner_bounds(self, column: pd.Series) -> tuple[Any, Any]:
        """For a grid or a period, which must stay within the data: the finite ends, rounded inwards.

        An end moves no further than to the value that enough rows reach.
        """
        finite = finite_values(column)
        low, high = ends = finite.min(), finite.max()
        if self._is_exposed(low, finite):
            low = min(round_neighbours(low, finite)[1], finite.sort_values().head(self.smallest_group).max())
        if self._is_exposed(high, finite):
            high = max(
                round_neighbours(high, finite)[0], finite.sort_values().tail(self.smallest_group).min()
            )
        return (low, high) if len(finite) and low < high else ends  # a scale of a few steps has no room

    def _is_exposed(self, end: Any, finite: pd.Series) -> bool:
        """Whether too few rows have this end of a column that is not constant."""
        return self.smallest_group > 1 and 0 < (finite == end).sum() < min(self.smallest_group, len(finite))

    def is_reached(self, counts: Any) -> Bools:
        """For the row counts of a column's values in order: whether enough rows lie on both sides of each."""
        return self.enough(np.minimum(counts.cumsum(), counts[::-1].cumsum()[::-1]))


def finite_values(column: pd.Series) -> pd.Series:
    known = column.dropna()
    return known[np.isfinite(known.to_numpy(dtype=float))] if kind_of(known) == "float" else known


def rounded_extremes(column: pd.Series, smallest_group: int) -> dict[Any, Any]:
    """A column's finite ends that `Privacy.bounds` rounds, and what they become in the column's own type."""
    finite = finite_values(column)
    if finite.empty:
        return {}
    bounds: Any = Privacy(smallest_group).bounds(finite)
    if kind_of(column) == "integer":
        room = np.iinfo(finite.to_numpy().dtype)
        bounds = [min(max(int(one), room.min), room.max) for one in bounds]
    elif kind_of(column) == "float":
        bounds = np.array(bounds, dtype=finite.to_numpy().dtype)
    ends = zip((finite.min(), finite.max()), bounds, strict=True)
    return {end: rounded for end, rounded in ends if end != rounded}


def flattened(value: Any) -> Iterator[Any]:
    """The single values in nested lists, tuples and dicts, keys included."""
    if isinstance(value, dict | list | tuple):
        for one in value.items() if isinstance(value, dict) else value:
            yield from flattened(one)
    else:
        yield value


def decide(
    tables: Iterable[pd.DataFrame],
    explained_rows: Sequence[pd.DataFrame],
    smallest_group: int,
    private: Collection[str],
    public: Collection[str],
) -> Privacy:
    """For the models' columns in ``tables``, and the rows that a book explains.

    A level that is rare in one table is pooled in all.
    """
    hidden = set(private)
    common: dict[str, frozenset[Any]] = {}
    explained: dict[str, frozenset[Any]] = {}
    rare: dict[str, set[Any]] = {}
    extremes: dict[str, dict[Any, Any]] = {}
    for label, column in (item for table in tables for item in table.items()):
        name = str(label)
        if name not in public and smallest_group > 1 and identifies(column):
            hidden.add(name)
        chosen = frozenset(v for rows in explained_rows if label in rows for v in rows[label].dropna())
        if smallest_group == 1 and name not in hidden:
            continue
        if kind_of(column) != "categorical":
            if 0 < column.count() < smallest_group:
                hidden.add(name)  # its range alone would give its few values away
            ends = rounded_extremes(column, smallest_group)
            extremes.setdefault(name, {}).update({end: ends[end] for end in ends.keys() - chosen})
            continue
        counts = column.value_counts()
        enough = () if name in hidden else counts.index[counts >= smallest_group]
        common[name] = common.get(name, frozenset()).union(enough)
        explained[name] = chosen
        rare.setdefault(name, set()).update(
            () if name in hidden else counts.index[counts.between(1, smallest_group - 1)]
        )
    common = {name: frozenset() if name in hidden else levels - rare[name] for name, levels in common.items()}
    pooled = tuple(name for name, levels in rare.items() if levels and name not in hidden)
    sealed = frozenset(
        name for name in hidden if name in private or ID_NAME.search(name) or PERSONAL_NAME.search(name)
    )
    return Privacy(
        smallest_group, frozenset(hidden), common, explained, pooled, sealed, frozenset(public), extremes
    )


def decide_jointly(sides: Sequence[tuple[Privacy, pd.DataFrame]]) -> Privacy:
    """For a comparison, from both sides' rules and tables: the stricter rule holds. No row is explained."""
    public = {name for privacy, _ in sides for name in privacy.public}
    return decide(
        [table for _, table in sides],
        (),
        max(privacy.smallest_group for privacy, _ in sides),
        {name for privacy, _ in sides for name in privacy.sealed},
        public - {name for privacy, _ in sides for name in privacy.private},
    )
