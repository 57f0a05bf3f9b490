"""A table from whatever the warehouse or the spreadsheet exported."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ihml.core import limits
from ihml.core.errors import IhmlError, quoted
from ihml.inputs.columns import Dialect, Roles, typed_table, with_types
from ihml.inputs.sheets import Sheet, read_text_table
from ihml.models.calling import require_fitted
from ihml.models.names import matches


def read_table(
    path: str | PathLike[str],
    model: Any = None,
    *,
    predict: Callable[..., Any] | None = None,
    features: Sequence[str] | None = None,
    types: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV or TSV file (also compressed), or a Parquet, Feather or xlsx file.

    Parameters
    ----------
    path : str or path
        The file, or a folder of Parquet parts.
    model : object, optional
        A fitted model. Its columns in a text file are read with the types and spellings that it knows.
    predict : callable, optional
        As in `Explainer`.
    features : list of str, optional
        As in `Explainer`.
    types : dict, optional
        By column, the type that it had in training, such as "text" or "number".
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark.
    date_format : str, optional
        The format of dates, such as "%d/%m/%Y".

    Returns
    -------
    pandas.DataFrame
        Every column of the file.

    Notes
    -----
    The delimiter, encoding, decimal mark and date format are detected. Where the file is ambiguous, the error
    names the argument to pass.

    Examples
    --------
    >>> import ihml
    >>> from pathlib import Path
    >>> _ = Path("flats.csv").write_text("area;rent\n50,5;700\n72,0;950\n")
    >>> ihml.read_table("flats.csv")["area"].tolist()
    [50.5, 72.0]
    """
    dialect = Dialect(sheet, encoding, decimal, date_format, types or {})
    return read_for([model], path, Roles(features or (), predict), dialect, everything=True)[0]


def read_for(
    models: Sequence[Any],
    path: str | PathLike[str],
    roles: Roles,
    dialect: Dialect,
    everything: bool = False,
    like: Sequence[pd.DataFrame] = (),
) -> list[pd.DataFrame]:
    """For each model, the columns that the models use and that the settings name, under those very names.

    ``like`` holds their training tables, if this is a later one. If any column is lacking, all of the file's
    come back, for the message.
    """
    path = Path(path).expanduser()
    if not (path.is_file() or any(path.rglob("*.parquet"))):
        raise IhmlError(f"There is no data file {str(path)!r}. Check the path.")
    limits.require_within("Bytes in the data file", path.stat().st_size, limits.FILE_BYTES, "Use a sample.")
    for model in models:
        if model is not None and roles.predict is None:
            require_fitted(model)
    everything |= not all(roles.inputs(model) for model in models)

    def wanted(present: Sequence[str] = ()) -> list[str]:
        inputs = [name for model in models for name in roles.inputs(model, present)]
        return list(dict.fromkeys([*roles.named, *inputs, *dialect.types]))

    try:
        if (kind := columnar_kind(path)) is not None:
            table = read_columnar(path, kind, wanted, everything)
        else:
            sheet = read_sheet(path, wanted(), everything, dialect)
            names = chosen(list(sheet.cells.columns), wanted, everything)
            table = sheet.cells[list(names)].rename(columns=names)
    except IhmlError:
        raise
    except MemoryError:
        raise IhmlError(f"{path.name} does not fit in memory. Use a sample of its rows.") from None
    except Exception as error:  # each format's library has errors of its own
        raise IhmlError(
            f"{path.name} cannot be read ({str(error)[:200]}). "
            "Check that it is whole, fits in memory, and is a CSV, TSV, Parquet, Feather or xlsx file."
        ) from error
    if not len(table):
        raise IhmlError(f"{path.name} has no rows. Check the file.")
    if kind is not None:
        return [with_types(table, dialect)] * len(models)
    native = {names[own]: sheet.native.get(own) for own in names}
    sheet = sheet._replace(cells=table, native=native)
    return [typed_table(sheet, model, roles, dialect, own) for model, own in zip_longest(models, like)]


def columnar_kind(path: Path) -> str | None:
    """Spark writes Parquet as a folder of parts."""
    if path.is_dir():
        return "parquet"
    with path.open("rb") as file:
        start = file.read(6)
    return "parquet" if start.startswith(b"PAR1") else "feather" if start == b"ARROW1" else None


def read_sheet(path: Path, wanted: list[str], everything: bool, dialect: Dialect) -> Sheet:
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return read_text_table(path, wanted, dialect.encoding)
    from ihml.inputs.workbooks import read_workbook

    return read_workbook(path, wanted, dialect.sheet, everything)


def chosen(
    header: list[str], wanted: Callable[[Sequence[str]], list[str]], everything: bool
) -> dict[str, str]:
    """The name to go by, for each of the file's columns that is kept."""
    asked = wanted([own.strip() for own in header])
    names = {own: name for name, own in matches(asked, dict.fromkeys(header)).items()}
    if everything or len(names) < len(asked):
        unnamed = ("Unnamed: ", "__index_level_")
        names = {own: own.strip() for own in header if not own.startswith(unnamed)} | names
    if twice := [own for own in names if header.count(own) > 1]:
        raise IhmlError(
            f"The file has more than one column named {quoted(twice)}. Rename or drop the others."
        )
    return {own: names[own] for own in header if own in names}


def read_columnar(
    path: Path, kind: str, wanted: Callable[[Sequence[str]], list[str]], everything: bool
) -> pd.DataFrame:
    """With the types that pandas would give it."""
    import pyarrow
    import pyarrow.dataset

    source = pyarrow.dataset.dataset(path, format=kind, partitioning="hive" if path.is_dir() else None)
    limits.require_within("Rows in the file", source.count_rows(), limits.ROWS, "Use a sample of them.")
    names = chosen(source.schema.names, wanted, everything)
    limits.require_within("Columns in the file", len(names), limits.COLUMNS, "Export only the model's.")
    columns, own = {}, list(names)
    for start in range(0, len(own), 16):  # a few at a time, so that the table is never held twice
        part = source.to_table(own[start : start + 16])
        frame = part.to_pandas(split_blocks=True)
        by_name = {str(label): values for label, values in frame.reset_index(drop=True).items()}
        for name in part.column_names:  # one that was stored as the index has become that again
            columns[names[name]] = by_name[name] if name in by_name else part[name].to_pandas()
    pyarrow.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)
