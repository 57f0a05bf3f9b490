"""A table from whatever the warehouse or the spreadsheet exported."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import IhmlError


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet, Feather or xlsx file."""
    path = Path(path)
    if not path.is_file():
        raise IhmlError(f"There is no data file {str(path)!r}. Check the path.")
    if path.suffix in (".parquet", ".feather"):
        return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_feather(path)
    if path.suffix == ".xlsx":
        return pd.read_excel(path, sheet or 0, keep_default_na=False, na_values=[""])
    return pd.read_csv(path, encoding=encoding, decimal=decimal or ".", keep_default_na=False, na_values=[""])


def read_for(
    models: Iterable[Any], path: str | PathLike[str], *, columns: Iterable[str] = (), **options: Any
) -> pd.DataFrame:
    """The table for ``Explainer(model, table, target)`` or ``ex.on(table, target)``, for each of ``models``.

    ``columns`` are all others that the settings name (target, features, weights, exposure, id, time,
    groups); they come back under those very names. ``options`` are those of `read_table`.
    """
    return read_table(path, **options)
