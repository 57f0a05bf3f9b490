"""The model's columns, typed for the methods. Values change only where the model itself shows the need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import Expected
from ihml.core.errors import IhmlError, quoted
from ihml.core.levels import recognised
from ihml.core.privacy import Privacy
from ihml.core.wording import counted, listed
from ihml.models.dummies import with_features
from ihml.models.frames import as_frame, is_unnamed, numbers, plain
from ihml.models.names import matches


@dataclass(frozen=True)
class Conformer:
    columns: tuple[str, ...]
    expected: Mapping[str, Expected]
    exposure: str | None = None
    index: tuple[str, ...] = ()  # the columns that the model reads from the table's index
    absent: float = 0.0  # what the model takes the cells for that a sparse matrix lacks
    gathered: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # see `Prepared`

    def frame(self, given: Any) -> pd.DataFrame:
        """The user's table, with all of its columns."""
        table = with_features(as_frame(given, self.index, self.absent), self.gathered)
        if not len(table):
            raise IhmlError("The table has no rows.")
        return table

    def select(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        found = matches(self.columns, table.columns)
        if len(found) < len(self.columns) == table.shape[1] and is_unnamed(table):
            found = dict(zip(self.columns, table.columns, strict=True))
        if lacking := [name for name in self.columns if name not in found]:
            raise IhmlError(
                f"The model needs the column{'s' * (len(lacking) > 1)} {quoted(lacking)}, which the table "
                f"lacks. It has {quoted(table.columns)}. Add or rename the column."
            )
        return {name: table[found[name]] for name in self.columns}

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = {
            name: conformed(name, plain(column), self.expected.get(name))
            for name, column in self.select(table).items()
        }
        if self.exposure is not None:
            exposures = numeric_column(self.exposure, columns[self.exposure])
            if len(odd := exposures[~(np.isfinite(exposures) & (exposures > 0))]):
                raise IhmlError(
                    f"The exposure {self.exposure!r} must be above 0, but row {odd.index[0]} holds "
                    f"{odd.iloc[0]}. Mend or remove such rows."
                )
            columns[self.exposure] = exposures
        return pd.DataFrame(columns, copy=False)

    def unseen(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """By column, the rows of each level that the model never saw."""
        found = {}
        for name, column in self.select(table).items():
            if (levels := self.expected.get(name, Expected()).levels) is not None:
                counts = column.value_counts()
                found[name] = counts[(recognised(counts.index, levels) < 0) & (counts > 0)]
        return {name: counts for name, counts in found.items() if len(counts)}

    def notes(self, table: pd.DataFrame, training: pd.DataFrame | None, privacy: Privacy) -> list[str]:
        """What was changed or could not be matched, by column.

        ``training`` shows where there were no gaps.
        """
        unseen, gaps, respelt = [], [], []
        for name, counts in self.unseen(table).items():
            rows = counted(int(counts.sum()), "row") + ", taken as missing" * (
                self.expected[name].kind == "category"
            )
            named = counts.index[privacy.enough(counts) & (name not in privacy.private)]
            shown = [f"“{level}”" for level in named[: 3 if len(counts) <= 3 else 2]]
            rest = [counted(len(counts) - len(shown), "other" if shown else "level")] * (
                len(shown) < len(counts)
            )
            unseen.append(f"{listed(shown + rest)} of {name} ({rows})")
        for name, column in self.select(table).items():
            kind, levels = self.expected.get(name, Expected())
            if kind == "level" and levels is not None:
                saw_gaps = any(map(pd.isna, levels))
            else:
                saw_gaps = training is None or training[name].hasnans
            if not saw_gaps and column.hasnans:
                gaps.append(f"{name} ({counted(int(column.isna().sum()), 'row')})")
            if levels is not None and (rows_changed := respellings(column, levels)):
                respelt.append(f"{name} ({counted(rows_changed, 'row')})")
        sentences = {
            "The model never saw these levels: %s.": unseen,
            "These columns have gaps, which they did not have in training: %s.": gaps,
            "Levels are spelt as in training, and not as in the table, in %s.": respelt,
        }
        return [sentence % "; ".join(parts) for sentence, parts in sentences.items() if parts]


def respellings(column: pd.Series, levels: Sequence[Any]) -> int:
    """How many cells match a level only loosely."""
    counts, exact = column.value_counts(), set(levels)
    loose = np.array([value not in exact for value in counts.index], dtype=bool)
    return int(counts[loose][recognised(counts.index[loose], levels) >= 0].sum())


def conformed(name: str, column: pd.Series, expected: Expected | None) -> pd.Series:
    if expected is None or expected.kind == "text":
        return column
    if expected.kind == "number":
        return numeric_column(name, column)
    if expected.levels is not None:
        return with_levels(column, expected.levels, expected.kind == "category")
    if expected.kind == "code":
        return numeric_column(name, column).astype("category")
    return column.astype("category") if column.dtype.kind in "iu" else column


def numeric_column(name: str, column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column
    if column.dtype.kind in "biu" and not column.hasnans:
        return column.astype(column.dtype.numpy_dtype)
    mend = "Mend the table, or say what the training script did to it, with codes or prepare."
    return pd.Series(numbers(column, f"The model takes numbers in {name!r}", mend))


def with_levels(column: pd.Series, levels: Sequence[Any], coded: bool) -> pd.Series:
    """The column in the model's spelling. Numbers that stand for levels become a categorical."""
    known = list(dict.fromkeys(level for level in levels if not pd.isna(level)))
    given = pd.Categorical(column)
    places = recognised(given.categories, known)
    if coded:
        codes = np.append(places, -1)[given.codes]
        return pd.Series(pd.Categorical.from_codes(codes, known, given.ordered))
    respelt = [
        known[place] if place >= 0 else own for place, own in zip(places, given.categories, strict=True)
    ]
    same = list(map(repr, respelt)) == list(map(repr, given.categories))
    if column.hasnans and any(level is None for level in levels):
        # To scikit-learn, None and NaN are different levels. A file has only the one kind of gap.
        values = pd.Series(np.array([*respelt, None], dtype=object)[given.codes], dtype=object)
        both = column.dtype == object and any(isinstance(level, float) and level != level for level in levels)
        return values.where(column.notna(), column) if both else values
    if same and (column.dtype == bool or isinstance(column.dtype, pd.CategoricalDtype)):
        return column
    # The model's order of levels is the author's, or else the usual one.
    present = dict.fromkeys(respelt)
    order = list(dict.fromkeys([*(level for level in known if level in present), *respelt]))
    codes = np.append(pd.Index(order, dtype=object).get_indexer(respelt), -1)[given.codes]
    return pd.Series(pd.Categorical.from_codes(codes, order, given.ordered))
