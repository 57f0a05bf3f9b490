"""Hand rows to the model as its owner gave the table: with its types, labels, index and container."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters import adapter
from ihml.adapters.base import Call, Expected, is_a
from ihml.models.conform import Conformer, respellings
from ihml.models.frames import name_of
from ihml.models.schema import declared_count, own_columns
from ihml.models.unwrap import unwrap

Container = Literal["frame", "array", "series", "sparse", "polars"]


class Original(NamedTuple):
    """A column's type before it was typed for the methods."""

    dtype: Any
    gap: Any = np.nan  # in a column of objects
    days: bool = False  # objects that are dates without a time

    def restored(self, column: pd.Series) -> pd.Series:
        if self.dtype != object:
            whole = isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu"
            return column.astype(float if whole and column.hasnans else self.dtype)
        values = column.dt.date if self.days else column.astype(object)
        return values.where(column.notna(), self.gap) if column.hasnans else values


@dataclass(frozen=True)
class Form:
    inputs: tuple[str, ...]
    container: Container = "frame"
    labels: pd.Index | None = None  # where they are not the names of the inputs
    originals: Mapping[str, Original] = field(default_factory=dict)
    index: Mapping[str, Any] = field(default_factory=dict)  # the label of each column that makes the index
    like: Any = None  # a polars schema, or the class of a sparse matrix
    absent: float = 0.0

    def __call__(self, rows: pd.DataFrame) -> Any:
        table = rows if tuple(rows.columns) == self.inputs else rows[list(self.inputs)]
        if self.originals:
            columns = dict(table.items())
            columns |= {name: original.restored(table[name]) for name, original in self.originals.items()}
            table = pd.DataFrame(columns, copy=False)
        if self.container == "array":
            return table.to_numpy()
        if self.container == "sparse":
            values = table.to_numpy()
            places = np.nonzero(values if self.absent == 0 else ~np.isnan(values))
            return self.like(sparse.csr_matrix((values[places], places), values.shape))
        if self.labels is not None:
            table = table.set_axis(self.labels, axis=1)
        if self.index:
            levels = rows[list(self.index)].set_index(list(self.index)).index
            table = table.set_axis(levels.set_names(list(self.index.values())))
        if self.container == "polars":
            import polars

            return polars.from_pandas(table).cast(self.like)
        return table.iloc[:, 0] if self.container == "series" else table

    def feeding(self, call: Call) -> Call:
        return lambda rows: call(self(rows))


def forms(
    source: Any,
    given: Any,
    table: pd.DataFrame,
    X: pd.DataFrame,
    conform: Conformer,
    inputs: Sequence[str],
    named: bool,
) -> list[Form]:
    """The forms that the model may take, the likeliest first. ``source`` is None behind ``predict``.

    ``table`` is ``given`` as a DataFrame, and ``X`` that typed for the methods. ``named`` says whether the
    model or its owner has named the inputs.
    """
    raw = conform.select(table)
    originals = {
        name: original
        for name in inputs
        if (original := original_of(raw[name], X[name], conform.expected.get(name))) is not None
    }
    frame = Form(tuple(inputs), originals=originals, absent=conform.absent)
    array, series = replace(frame, container="array"), replace(frame, container="series")
    if sparse.issparse(given):
        return [replace(frame, container="sparse", like=type(given)), frame if named else array, frame]
    own = {name_of(label): label for label in getattr(given, "columns", ())}
    if any(not isinstance(own.get(name, name), str) for name in inputs):
        frame = replace(frame, labels=pd.Index([own.get(name, name) for name in inputs]))
    if source is not None and adapter(unwrap(source).first).takes_series:
        return [series]
    by_position = source is not None and not own_columns(source) and declared_count(source) is not None
    if all(name in conform.expected for name in inputs):
        return [array, frame] if by_position else [frame]

    # A function or a step of the owner's own may care for the container.
    found = [frame]
    if is_a(given, "polars", "DataFrame"):
        found.insert(
            0, replace(frame, container="polars", like={k: given.schema[k] for k in inputs if k in own})
        )
    elif len(inputs) == 1:
        found.insert(np.ndim(given) != 1, series)
    if source is None or not own_columns(source):
        unlabelled = (
            isinstance(given, np.ndarray) and given.dtype.names is None and (by_position or not named)
        )
        in_order = by_position and adapter(unwrap(source).first).name != "FunctionTransformer"
        first = unlabelled or (in_order and adapter(unwrap(source).first).is_unaltered)
        found.insert(0 if first else len(found), array)
        found.append(replace(frame, labels=pd.RangeIndex(len(inputs))))
    return found


def original_of(given: pd.Series, typed: pd.Series, expected: Expected | None) -> Original | None:
    """None where the model gets the column as it is typed for the methods."""
    kind, levels = expected or ("", None)
    if kind == "code":
        return Original(typed.cat.categories.dtype)
    if given.dtype == typed.dtype or given.dtype == "category" or kind == "number":
        return None
    if kind == "category" and levels is not None:
        return None
    if levels is not None and (typed.dtype == object or respellings(given, levels)):
        return None
    if given.dtype != object:
        return Original(given.dtype)
    gaps = given[given.isna()]
    days = typed.dtype.kind == "M" and pd.api.types.infer_dtype(given) == "date"
    return Original(given.dtype, gaps.iloc[0] if len(gaps) else np.nan, days)


def index_columns(given: Any) -> dict[str, Any]:
    """A name for each level of a pandas index that is more than the rows' numbers, with its label."""
    index = getattr(given, "index", None)
    if not isinstance(index, pd.Index) or index.equals(pd.RangeIndex(len(index))):
        return {}
    return {
        f"index {level + 1}".removesuffix(" 1") if label is None else name_of(label): label
        for level, label in enumerate(index.names)
    }
