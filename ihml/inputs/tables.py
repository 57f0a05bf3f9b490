"""A table from whatever the warehouse or the spreadsheet exported."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import IhmlError, quoted
from ..models.calling import require_fitted
from ..models.conform import plain
from ..models.names import matches
from ..models.schema import Expected, declared_columns, declared_count, expectations


def read_table(
    path: str | PathLike[str],
    model: Any = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    """Read a CSV or TSV file (also compressed), or a Parquet, Feather or xlsx file.

    Parameters
    ----------
    model : a fitted model, which says which columns hold numbers and which levels there are.
    sheet, encoding, decimal, date_format : needed only where the file leaves them open.
    """
    options: dict[str, Any] = {
        "sheet": sheet,
        "encoding": encoding,
        "decimal": decimal,
        "date_format": date_format,
    }
    return read_for([] if model is None else [model], path, everything=True, **options)


def read_for(
    models: Iterable[Any],
    path: str | PathLike[str],
    *,
    features: Iterable[str] = (),
    target: str | None = None,
    amounts: Iterable[str] = (),
    others: Iterable[str] = (),
    everything: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The columns that the models use and that the settings name, under those very names.

    ``amounts`` must hold numbers. If any column is lacking, all of the file's come back, for the message.
    """
    expected: dict[str, Expected] = dict.fromkeys(amounts, Expected())
    wanted = [*filter(None, [target]), *expected, *others, *features]
    for model in models:
        require_fitted(model)
        columns = declared_columns(model) or list(features)
        everything |= not columns
        wanted += columns
        if columns and (declared_columns(model) or declared_count(model) in (None, len(columns))):
            expected |= expectations(model, columns)
        labels = getattr(model, "classes_", None)
        if target and labels is not None and len(labels) and isinstance(labels[0], str):
            expected[target] = Expected(True, tuple(labels))
    path = Path(path).expanduser()
    if not path.is_file():
        raise IhmlError(f"There is no data file {str(path)!r}. Check the path.")
    limits.require_within("Bytes in the data file", path.stat().st_size, limits.FILE_BYTES, "Use a sample.")
    try:
        table = read_file(path, list(dict.fromkeys(wanted)), everything, expected, **options)
    except IhmlError:
        raise
    except MemoryError:
        raise IhmlError(f"{path.name} does not fit in memory. Use a sample of its rows.") from None
    except Exception as error:  # each format's library has errors of its own
        raise IhmlError(
            f"{path.name} cannot be read ({str(error)[:200]}). "
            "Check that it is whole, and a CSV, TSV, Parquet, Feather or xlsx file."
        ) from error
    if not len(table):
        raise IhmlError(f"{path.name} has no rows. Check the file.")
    return pd.DataFrame({name: settled(column) for name, column in table.items()}, copy=False)


def read_file(
    path: Path,
    wanted: list[str],
    everything: bool,
    expected: Mapping[str, Expected],
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    with path.open("rb") as file:
        start = file.read(6)
    if start.startswith((b"PAR1", b"ARROW1")):
        return read_columnar(path, "parquet" if start.startswith(b"PAR1") else "feather", wanted, everything)
    from . import sheets
    from .cells import Reader

    if path.suffix.lower() in (".xlsx", ".xlsm"):
        cells, delimiter = sheets.read_workbook(path, wanted, sheet), ","
    else:
        cells, delimiter = sheets.read_text_table(path, wanted, encoding)
    names = chosen(list(cells.columns), wanted, everything)
    cells = cells[list(names)].rename(columns=names)
    by_name = {names[own]: expected[name] for name, own in matches(expected, names).items()}
    return Reader(delimiter, decimal, date_format).typed(cells, by_name)


def chosen(header: list[str], wanted: list[str], everything: bool) -> dict[str, str]:
    """The name to go by, for each of the file's columns that is kept."""
    names = {own: name for name, own in matches(wanted, dict.fromkeys(header)).items()}
    # LightGBM and ONNX put underscores for spaces, and a reader wants the file's own name.
    names |= {own: own for own, name in names.items() if " " in own and own.replace(" ", "_") == name}
    if everything or len(names) < len(wanted):
        unnamed = ("Unnamed: ", "__index_level_")
        names = {own: own.strip() for own in header if not own.startswith(unnamed)} | names
    if twice := [own for own in names if header.count(own) > 1]:
        raise IhmlError(
            f"The file has more than one column named {quoted(twice)}. Rename or drop the others."
        )
    return {own: names[own] for own in header if own in names}


def read_columnar(path: Path, kind: str, wanted: list[str], everything: bool) -> pd.DataFrame:
    import pyarrow
    import pyarrow.dataset

    source = pyarrow.dataset.dataset(path, format=kind)
    limits.require_within("Rows in the file", source.count_rows(), limits.ROWS, "Use a sample of them.")
    names = chosen(source.schema.names, wanted, everything)
    limits.require_within("Columns in the file", len(names), limits.COLUMNS, "Export only the model's.")
    columns, own = {}, list(names)
    for start in range(0, len(own), 16):  # a few at a time, so that the table is never held twice
        part = source.to_table(own[start : start + 16])
        for name in part.column_names:
            columns[names[name]] = part[name].to_pandas(date_as_object=False)
    pyarrow.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def settled(column: pd.Series) -> pd.Series:
    """One type for the same values, whichever format they came in."""
    column = plain(column)
    if column.dtype == np.float64 and not any((part % 1 != 0).any() for part in (column[:100], column)):
        return column.astype(np.int64) if column.abs().max() < 2**53 else column
    if column.dtype.kind == "M":
        return column.dt.as_unit("us")
    if isinstance(column.dtype, pd.StringDtype):
        return pd.Series(column.to_numpy(dtype=object, na_value=np.nan))
    return column
