"""The table inside a text file or a workbook, as cells of text: without titles, blank rows or totals."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit
from pandas.io.common import get_handle

from .. import limits
from ..errors import IhmlError, quoted, require_choice
from ..models.names import folded

DELIMITERS = ",;\t|"
ROWS_SEARCHED = 100  # for the header
TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt)\b", re.IGNORECASE)

Lines = Sequence[Sequence[str]]


def header_of(lines: Lines, wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well these lines make a table, and which is its header: the one that has most of the names."""
    names = set(map(folded, wanted))
    filled = [sum(bool(cell.strip()) for cell in line) for line in lines]
    hits = [len(names.intersection(map(folded, line))) for line in lines]
    if not any(filled):
        return (-1, 0), 0
    if any(hits):
        header = hits.index(max(hits))
    else:
        usual = Counter(count for count in filled if count).most_common(1)[0][0]
        header = next(place for place, count in enumerate(filled) if count >= max(min(2, usual), usual - 1))
    width = len(lines[header])
    return (hits[header], sum(len(line) == width > 1 for line in lines[header:]) * 1000 + width), header


def read_text_table(path: Path, wanted: Collection[str], encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells, and the delimiter between them."""
    with get_handle(path, "rb", compression="infer", is_text=False) as file:
        buffer = io.BytesIO()
        while buffer.write(file.handle.read(1 << 20)):  # one large read would reserve all that it may return
            limits.require_within("Bytes of text", buffer.tell(), limits.TEXT_BYTES, "Save it as Parquet.")
    content = buffer.getvalue()
    if encoding:
        text = content.decode(encoding).removeprefix("\ufeff")
    else:
        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:1000]:
        raise IhmlError(f"{path.name} is not a text table. Save it as CSV, Parquet, Feather or xlsx.")
    start = text[: 1 << 22]
    csv.field_size_limit(1 << 23)
    readings = {
        mark: list(
            itertools.islice(csv.reader(io.StringIO(start, newline=""), delimiter=mark), ROWS_SEARCHED)
        )
        for mark in DELIMITERS
    }
    delimiter = max(DELIMITERS, key=lambda mark: header_of(readings[mark], wanted)[0])
    if not any(map(any, readings[delimiter])):
        raise IhmlError(f"{path.name} is empty. Check the file.")

    stream = io.StringIO(start, newline="")
    lines = csv.reader(iter(stream.readline, ""), delimiter=delimiter)
    header = next(itertools.islice(lines, header_of(readings[delimiter], wanted)[1], None))
    limits.require_within("Columns in the file", len(header), limits.COLUMNS, "Export only the model's.")
    body = text[stream.tell() :].rstrip("\r\n\x1a")
    del buffer, content, text
    return tidied(header, split(body, len(header), delimiter, path)), delimiter


def split(body: str, width: int, delimiter: str, path: Path) -> pd.DataFrame:
    odd: list[str] = []

    def set_aside(line: Any) -> str:
        if line.text.strip(f' "{delimiter}\t'):
            odd.append(line.text)
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(f"{body}\n".encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    for line in reversed(odd):  # a note under the table is one cell, or a total
        is_note = len(next(csv.reader([line], delimiter=delimiter))) == 1 or TOTAL.match(line.strip('"'))
        if not (body.rstrip().endswith(line.rstrip()) and is_note and "\n" not in line):
            raise IhmlError(
                f"In {path.name}, a line does not have the header's {width} cells: {line[:60]!r}. "
                "Check its delimiters and quotation marks."
            )
        body = body.rstrip()[: -len(line.rstrip())].rstrip(f"\r\n {delimiter}")
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))


def read_workbook(path: Path, wanted: Collection[str], sheet: str | None) -> pd.DataFrame:
    with pd.ExcelFile(path) as workbook:
        if sheet is not None:
            require_choice("sheet", sheet, workbook.sheet_names)

        def cells(name: Any, rows: int | None = None) -> pd.DataFrame:
            values = pd.read_excel(
                workbook, name, header=None, nrows=rows, dtype=object, keep_default_na=False
            )
            return values.map(str).astype(pd.StringDtype("pyarrow"))

        found = {
            name: header_of(cells(name, ROWS_SEARCHED).to_numpy().tolist(), wanted)
            for name in ([sheet] if sheet else workbook.sheet_names)
        }
        most = max(score[0] for score, _ in found.values())
        best = [name for name, (score, _) in found.items() if score[0] == most]
        if most < 0:
            raise IhmlError(f"{path.name} is empty. Check the file.")
        if len(best) > 1:
            raise IhmlError(f"{path.name} has tables in {quoted(best)}. Choose one: --sheet, or data.sheet.")
        table, header = cells(best[0]), found[best[0]][1]
    return tidied(table.iloc[header].tolist(), table.iloc[header + 1 :])


def tidied(header: Sequence[str], cells: pd.DataFrame) -> pd.DataFrame:
    """Under the header's names, without blank rows, repeats of the header, or a total or notes at the end."""
    blank, repeated = cells, cells
    for position, name in enumerate(header):
        blank = blank[blank.iloc[:, position].str.strip() == ""]
        repeated = repeated[repeated.iloc[:, position].str.lstrip("\ufeff") == name]
        if blank.empty and repeated.empty:
            break
    cells = cells.drop(index=blank.index.union(repeated.index))
    while len(cells) > 1 and is_footer(cells):
        cells = cells.iloc[:-1]
    names = [name if name.strip() else f"Unnamed: {position}" for position, name in enumerate(header)]
    return cells.set_axis(names, axis=1).reset_index(drop=True)


def is_footer(cells: pd.DataFrame) -> bool:
    """Whether the last row is a total, or a lone remark that is no value of its column."""
    filled = [(place, cell) for place, cell in enumerate(cells.iloc[-1]) if cell.strip()]
    place, first = filled[0]
    remark = len(filled) == 1 and cells.shape[1] > 2 and " " in first.strip()
    return bool(remark or TOTAL.match(first)) and int((cells.iloc[:, place] == first).sum()) == 1
