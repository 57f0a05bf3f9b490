"""Make a table what the model expects: its columns, in its order, with its types and levels."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import IhmlError, quoted
from ..rows import Floats, Ints
from ..wording import counted, listed
from .names import matches
from .schema import Expected


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame with a default index and names that are strings."""
    try:
        for conversion in ("to_pandas", "toarray"):  # polars and Arrow; SciPy
            if hasattr(type(table), conversion):
                table = getattr(table, conversion)()
        frame = pd.DataFrame(table, copy=False)
    except (TypeError, ValueError):
        raise IhmlError(
            f"X must be a table (pandas, polars or NumPy), not {type(table).__name__}. "
            "ihml.read_table reads one from a file."
        ) from None
    limits.require_within("Rows in the table", len(frame), limits.ROWS, "Pass a sample of them.")
    limits.require_within("Columns in the table", frame.shape[1], limits.COLUMNS, "Pass only the model's.")
    frame = frame.copy(deep=False)
    frame.index, frame.columns = pd.RangeIndex(len(frame)), pd.Index(list(map(str, frame.columns)))
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise IhmlError(
            f"The table has more than one column named {quoted(twice)}. Rename or drop the others."
        )
    return frame


def is_unnamed(table: pd.DataFrame) -> bool:
    return list(table.columns) == list(map(str, range(table.shape[1])))


def spelling(value: Any) -> str:
    """The same text for 1, 1.0 and " 1", for True and "TRUE", and for each way to encode an accent."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = unicodedata.normalize("NFKC", text).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def recognised(values: Any, levels: Sequence[Any]) -> Ints:
    """Each value's position among the levels, or -1. Another type or stray spaces do not matter."""
    exact = {level: place for place, level in enumerate(levels)}
    loose: dict[str, int] = {}
    for place, level in enumerate(levels):
        loose[spelling(level)] = -1 if spelling(level) in loose else place
    return np.array([exact.get(value, loose.get(spelling(value), -1)) for value in values], dtype=np.intp)


@dataclass(frozen=True)
class Conformer:
    columns: tuple[str, ...]
    expected: Mapping[str, Expected]
    exposure: str | None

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
            exposures = conformed(self.exposure, columns[self.exposure], Expected())
            if not (np.isfinite(exposures) & (exposures > 0)).all():
                raise IhmlError(
                    f"The exposure {self.exposure!r} must be above 0 in every row. Mend the others."
                )
        return pd.DataFrame(columns, copy=False)

    def unseen(self, table: pd.DataFrame) -> list[str]:
        """A sentence on the levels that the model never saw, if there are any."""
        found = []
        for name, column in self.select(table).items():
            expected = self.expected.get(name)
            if expected is None or expected.levels is None:
                continue
            counts = column.value_counts()
            new = counts[(recognised(counts.index, expected.levels) < 0) & (counts > 0)]
            if new.sum() > max(1, counts.sum() / 2):
                raise IhmlError(
                    f"Most values of {name!r}, such as {quoted(new.index[:3])}, are unknown to the model, "
                    f"which saw {quoted(expected.levels[:6])}. Spell them as in training."
                )
            if len(new):
                levels = listed((f"“{level}”" for level in new.index), 3)
                rows = counted(int(new.sum()), "row") + ", taken as missing" * expected.coded
                found.append(f"{levels} of {name} ({rows})")
        return [f"The model never saw these levels: {'; '.join(found)}."] if found else []


def plain(column: pd.Series) -> pd.Series:
    """Arrow, sparse and object columns in the ordinary type of their values."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.array.__arrow_array__().to_pandas(date_as_object=False)
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "mixed-integer-float", "decimal"):
        return pd.to_numeric(column)
    return column.infer_objects() if kind in ("boolean", "datetime") else column


def conformed(name: str, column: pd.Series, expected: Expected | None) -> pd.Series:
    if expected is None:
        return column
    if not expected.categorical:
        return as_numbers(name, column)
    if expected.levels is not None:
        return with_levels(column, expected.levels, expected.coded)
    if expected.coded and not isinstance(column.dtype, pd.CategoricalDtype):
        raise IhmlError(
            f"The model reads {name!r} by its category codes, and did not keep the levels behind them. "
            "Give it as a pandas categorical with the training levels, in Python or in a Parquet file."
        )
    return column.astype("category") if column.dtype.kind in "iu" else column


def as_numbers(name: str, column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column
    if column.dtype.kind in "biu" and not column.hasnans:
        return column.astype(column.dtype.numpy_dtype)
    mend = "Mend the table, or give the model with its preprocessing, as a Pipeline."
    return pd.Series(numbers(column, f"The model takes numbers in {name!r}", mend))


def numbers(column: pd.Series, rule: str, mend: str = "Check the column.") -> Floats:
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        odd = column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]
        raise IhmlError(f"{rule}, but row {odd.index.min()} holds {quoted(odd[:1])}. {mend}") from None


def with_levels(column: pd.Series, levels: Sequence[Any], coded: bool) -> pd.Series:
    """The column in the model's spelling. Numbers that stand for levels become a categorical."""
    known = [level for level in levels if not pd.isna(level)]
    given = pd.Categorical(column)
    places = recognised(given.categories, known)
    if coded:
        codes = np.append(places, -1)[given.codes]
        return pd.Series(pd.Categorical.from_codes(codes, known, given.ordered))
    respelt = [
        known[place] if place >= 0 else own for place, own in zip(places, given.categories, strict=True)
    ]
    same = list(map(repr, respelt)) == list(map(repr, given.categories))
    if column.hasnans and None in levels:  # to scikit-learn, None and NaN are different levels
        return pd.Series(np.array([*respelt, None], dtype=object)[given.codes], dtype=object)
    if same and (column.dtype == bool or isinstance(column.dtype, pd.CategoricalDtype)):
        return column
    # The model's order of levels is the author's, or else the usual one.
    present = dict.fromkeys(respelt)
    order = list(dict.fromkeys([*(level for level in known if level in present), *respelt]))
    codes = np.append(pd.Index(order, dtype=object).get_indexer(respelt), -1)[given.codes]
    return pd.Series(pd.Categorical.from_codes(codes, order, given.ordered))
