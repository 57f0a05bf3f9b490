"""The table inside a text file, as cells of text."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit
from pandas.io.common import get_handle

from ihml.core import limits
from ihml.core.errors import IhmlError, quoted
from ihml.inputs.footers import TOTAL, data_rows
from ihml.models.names import folded

DELIMITERS = ",;\t|"
ROWS_SEARCHED = 100  # for the header

Lines = Sequence[Sequence[str]]


class Sheet(NamedTuple):
    cells: pd.DataFrame  # of text, under the header's names
    notes: list[str]  # on what was left out
    delimiter: str = ","
    native: Mapping[str, Any] = {}  # "number" or "date", for a workbook's columns whose cells have that type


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


def read_bytes(path: Path) -> bytes:
    """Decompressed, and within the limits."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            # macOS adds hidden files of its own.
            names = [one for one in archive.namelist() if one[-1] != "/" and Path(one).name[0] != "."]
            if len(names) != 1:
                raise IhmlError(
                    f"{path.name} must hold one table, but has {quoted(names) or 'none'}. Unpack it."
                )
            file = stack.enter_context(archive.open(names[0]))
        else:
            file = stack.enter_context(get_handle(path, "rb", compression="infer", is_text=False)).handle
        buffer, lines = io.BytesIO(), -ROWS_SEARCHED
        while buffer.write(
            piece := file.read(1 << 20)
        ):  # one large read would reserve all that it may return
            lines += piece.count(b"\n")
            limits.require_within("Bytes of text", buffer.tell(), limits.TEXT_BYTES, "Save it as Parquet.")
            limits.require_within("Lines in the file", lines, limits.ROWS, "Use a sample of them.")
    return buffer.getvalue()


def read_text_table(path: Path, wanted: Collection[str], encoding: str | None) -> Sheet:
    content = read_bytes(path)
    if encoding or not content:  # UnicodeDammit logs a false warning about an empty file
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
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
    del content, text
    first = list(filter(None, itertools.islice(lines, ROWS_SEARCHED)))
    if {len(line) for line in first} == {len(header) + 1}:
        # Each line ends in a delimiter, or starts with R's row names, which have no heading.
        if not any(line[-1] for line in first):
            header = [*header, ""]
        elif len({line[0] for line in first}) == len(first):
            header = ["", *header]
    return Sheet(*data_rows(header, split(body, len(header), delimiter, path)), delimiter)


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
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    for line in reversed(odd):  # a note under the table is one cell, or a total
        first, *rest = next(csv.reader([line], delimiter=delimiter))
        is_note = not rest or TOTAL.fullmatch(first)
        if not (body.rstrip().endswith(line.rstrip()) and is_note and "\n" not in line):
            raise IhmlError(
                f"In {path.name}, a line does not have the header's {width} cells: {line[:60]!r}. "
                "Check its delimiters and quotation marks."
            )
        body = body.rstrip()[: -len(line.rstrip())].rstrip(f"\r\n {delimiter}")
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
