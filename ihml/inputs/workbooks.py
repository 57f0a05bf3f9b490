"""The table inside a workbook, as cells of text whose own types are remembered."""

import datetime
import re
from collections.abc import Collection
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from ihml.core import limits
from ihml.core.errors import IhmlError, quoted, require_choice
from ihml.inputs.cells import GAPS
from ihml.inputs.footers import data_rows
from ihml.inputs.sheets import ROWS_SEARCHED, Sheet, header_of
from ihml.models.names import matches

# A total under its own column is left out anyway.
SUMMARY = re.compile(r"=(?:SUM|AVERAGE|COUNTA?|SUBTOTAL)\((?:\d+,)?([A-Z]+)\d+:\1\d+\)$")


def read_workbook(path: Path, wanted: Collection[str], sheet: str | None, everything: bool) -> Sheet:
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        names = [one.title for one in workbook.worksheets]
        if sheet is not None:
            require_choice("sheet", sheet, names)
        found = {
            name: header_of(as_text(values_of(workbook[name], ROWS_SEARCHED)).to_numpy().tolist(), wanted)
            for name in ([sheet] if sheet else names)
        }
        most = max(score[0] for score, _ in found.values())
        best = [name for name, (score, _) in found.items() if score[0] == most]
        if most < 0:
            raise IhmlError(f"{path.name} is empty. Check the file.")
        if len(best) > 1:
            raise IhmlError(f"{path.name} has tables in {quoted(best)}. Choose one: --sheet, or data.sheet.")
        values, header = values_of(workbook[best[0]]), found[best[0]][1]
    limits.require_within("Columns in the file", values.shape[1], limits.COLUMNS, "Export only the model's.")
    texts = as_text(values)
    headings = texts.iloc[header].tolist()
    body = values.iloc[header + 1 :]
    cells, notes = data_rows(headings, texts.iloc[header + 1 :])
    used = set(matches(wanted, dict.fromkeys(headings)).values())
    gaps = body.isna().to_numpy() & [everything or name in used for name in headings]
    if gaps.any():
        require_values(path, best[0], header, gaps)
    native = {name: native_type(body[place]) for place, name in enumerate(cells.columns)}
    return Sheet(cells, notes, native=native)


def values_of(sheet: Any, rows: int | None = None) -> pd.DataFrame:
    sheet.reset_dimensions()  # some programs state them wrongly
    columns = zip_longest(*sheet.iter_rows(max_row=rows, values_only=True))  # rows end at their last cell
    return pd.DataFrame(dict(enumerate(columns)), dtype=object)


def as_text(values: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any) -> str:
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        return "" if value is None or value != value else str(value)

    return values.map(text).astype(pd.StringDtype("pyarrow"))


def native_type(values: pd.Series) -> str | None:
    """A column with a cell of decimals has a decimal point, whatever its other cells hold."""
    kinds = {type(value) for value in values.dropna() if str(value).strip().lower() not in GAPS}
    if float in kinds and any(isinstance(value, float) and value % 1 > 0 for value in values):
        return "number"
    return "date" if kinds == {datetime.datetime} else None


def require_values(path: Path, sheet: str, header: int, gaps: Any) -> None:
    """A program that writes formulas does not work them out, and they would look like gaps."""
    with (
        closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as results,
    ):
        lines = (book[sheet].iter_rows(min_row=header + 2) for book in (formulas, results))
        for empty, written, saved in zip(gaps, *lines, strict=False):
            for is_gap, cell, result in zip(empty, written, saved, strict=False):
                unsaved = is_gap and cell.data_type == "f" and result.data_type == "n"
                if unsaved and not SUMMARY.match(str(cell.value)):
                    raise IhmlError(
                        f"In {path.name}, cell {cell.coordinate} holds a formula whose value was never "
                        "saved. Open the workbook in a spreadsheet program and save it, or write values."
                    )
