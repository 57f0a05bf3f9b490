"""A set of rows, held as a table or as coded columns, whichever a caller has and an engine wants."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ihml.core.errors import IhmlError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


class Table(Protocol):
    """A pandas or polars DataFrame, an array or a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...


# How a user names rows: by their 0-based positions, by a mask, or as a table of new ones.
RowSelection = int | Sequence[int] | Table


class Column(NamedTuple):
    """Row ``i`` holds ``values[codes[i]]``. Missing is a value like any other."""

    values: pd.Series  # of the feature's own dtype, with a default index
    codes: Ints

    def series(self) -> pd.Series:
        return self.values.take(self.codes).reset_index(drop=True)


class Rows:
    """Rows with their weights, and whatever engines have prepared from them. Never changed once made.

    ``source`` is a DataFrame with a default index, or coded columns by name. Donor rows may hold only
    the columns that they give. ``positions`` says where each row stands in the user's table.
    """

    def __init__(
        self,
        source: pd.DataFrame | Mapping[str, Column],
        weights: Floats | None = None,
        positions: Ints | None = None,
    ) -> None:
        self.names: tuple[str, ...] = tuple(source)
        self._columns: dict[str, Column] = {}
        self._prepared: dict[Hashable, Any] = {}
        if isinstance(source, pd.DataFrame):
            self.frame = source
            count = len(source)
        else:
            self._columns.update(source)
            count = len(self._columns[self.names[0]].codes)
        self.weights: Floats = np.ones(count) if weights is None else weights
        self.positions: Ints = np.arange(count) if positions is None else positions

    def __len__(self) -> int:
        return len(self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_prepared": {}}

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: self._columns[name].series() for name in self.names}, copy=False)

    @cached_property
    def shares(self) -> Floats:
        """The weights, scaled to sum to one."""
        return self.weights / self.weights.sum()

    def column(self, name: str) -> Column:
        if name not in self._columns:
            series = self.frame[name]
            codes, distinct = pd.factorize(series, use_na_sentinel=False)
            # Values are taken from the rows themselves, which keeps the dtype and the kind of missing.
            example = np.empty(len(distinct), dtype=np.intp)
            example[codes] = np.arange(len(codes))
            self._columns[name] = Column(pd.Series(series.array.take(example), dtype=series.dtype), codes)
        return self._columns[name]

    def coded(self, name: str) -> Column:
        """Like ``column``, but values may repeat: a table's numbers are not searched for equal ones."""
        if name in self._columns or self.frame[name].dtype.kind not in "fiu":
            return self.column(name)
        return Column(self.frame[name], self.prepared("each row", lambda rows: np.arange(len(rows))))

    def take(self, index: Ints, weights: Floats | None = None) -> Rows:
        frame = self.frame.take(index).reset_index(drop=True)
        return Rows(frame, self.weights[index] if weights is None else weights, self.positions[index])

    def prepared[T](self, key: Hashable, prepare: Callable[[Rows], T]) -> T:
        """An engine's own form of these rows, made once."""
        if key not in self._prepared:
            self._prepared[key] = prepare(self)
        return self._prepared[key]


def side_by_side(values: Mapping[str, pd.Series]) -> Rows:
    """Donors for several features at once: row ``k`` holds each one's value ``k``, or its last."""
    index = np.arange(max(map(len, values.values())))
    return Rows({name: Column(own, np.minimum(index, len(own) - 1)) for name, own in values.items()})


def as_selection(rows: Any, columns: pd.Index) -> Any:
    """One row given as a Series, such as ``X.iloc[7]``, as a table. Positions, masks and tables stay."""
    if not isinstance(rows, pd.Series):
        return rows
    if rows.dtype.kind in "iub":  # positions or a mask, unless its labels are columns
        known = rows.index.map(str).isin(columns)
        if rows.index.dtype.kind in "iu":
            if len(rows) > 1 and known.all() and rows.name is not None:
                raise IhmlError(
                    "This Series may be one row or a list of positions. Give a row as a table, as in "
                    "X.iloc[[7]], and positions as a list."
                )
            return rows
        if not known.any():
            return rows
    return rows.to_frame().T.infer_objects()
