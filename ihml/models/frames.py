"""Any table as the DataFrame on which the methods work."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters.base import is_a
from ihml.core import limits
from ihml.core.errors import IhmlError, quoted
from ihml.core.rows import Floats

# The key in `DataFrame.attrs` under which `read_table` says what it changed or left out.
FILE_NOTES = "ihml_notes"


def file_notes(table: Any) -> tuple[str, ...]:
    return tuple(table.attrs.get(FILE_NOTES, ())) if isinstance(table, pd.DataFrame) else ()


def as_frame(table: Any, index: Sequence[str] = (), absent: float = 0.0) -> pd.DataFrame:
    """With a default index, and names that are strings.

    The levels of its own index become the columns ``index``. Cells that a sparse matrix lacks are ``absent``.
    """
    try:
        frame = pd.DataFrame(to_pandas(table, absent), copy=False)
    except TypeError, ValueError:
        raise IhmlError(
            f"X must be a table (pandas, polars or NumPy), not {type(table).__name__}. "
            "ihml.read_table reads one from a file."
        ) from None
    limits.require_within("Rows in the table", len(frame), limits.ROWS, "Pass a sample of them.")
    limits.require_within("Columns in the table", frame.shape[1], limits.COLUMNS, "Pass only the model's.")
    frame, given = frame.copy(deep=False), frame.index
    frame.index, frame.columns = pd.RangeIndex(len(frame)), pd.Index(list(map(name_of, frame.columns)))
    frame.attrs = {}
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise IhmlError(
            f"The table has more than one column named {quoted(twice)}. Rename or drop the others."
        )
    for level, name in enumerate(index):
        if name not in frame:
            frame[name] = given.get_level_values(level)
    return frame


def with_index(table: pd.DataFrame, given: Any) -> pd.DataFrame:
    """``table`` with the named levels of the index of ``given`` as columns, such as its dates or ids."""
    names = given.index.names if isinstance(given, pd.DataFrame | pd.Series) else []
    levels = {name_of(name): name for name in names if name is not None and name_of(name) not in table}
    if not levels:
        return table
    return table.assign(**{column: given.index.get_level_values(name) for column, name in levels.items()})


def to_pandas(table: Any, absent: float) -> Any:
    if sparse.issparse(table):
        cells = table.tocoo()
        values = table.toarray() if absent == 0 else np.full(table.shape, absent)
        if absent != 0:
            values[cells.row, cells.col] = cells.data
        return values
    if not hasattr(type(table), "to_pandas"):
        return table
    frame = table.to_pandas()
    if is_a(table, "polars", "DataFrame"):  # whole numbers with gaps would become decimals
        gapped = [
            name for name, kind in table.schema.items() if kind.is_integer() and table[name].null_count()
        ]
        frame = frame.astype(dict.fromkeys(gapped, "Int64"))
    return frame


def name_of(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def is_unnamed(table: pd.DataFrame) -> bool:
    return list(table.columns) == list(map(str, range(table.shape[1])))


def plain(column: pd.Series) -> pd.Series:
    """Arrow, sparse and object columns in the ordinary type of their values."""
    if isinstance(column.dtype, pd.ArrowDtype):
        if column.dtype.kind in "iu" and column.hasnans:
            return column.astype("Int64")
        return plain(column.array.__arrow_array__().to_pandas(date_as_object=False))
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind == "integer" and column.hasnans:
        return column.astype("Int64")
    if kind in ("floating", "integer", "mixed-integer-float", "decimal"):
        return pd.to_numeric(column)
    if kind == "date":
        return pd.to_datetime(column)
    return column.infer_objects() if kind in ("boolean", "datetime") else column


def numbers(column: pd.Series, rule: str, mend: str = "Check the column.") -> Floats:
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except TypeError, ValueError:
        odd = column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]
        raise IhmlError(f"{rule}, but row {odd.index.min()} holds {quoted(odd[:1])}. {mend}") from None
