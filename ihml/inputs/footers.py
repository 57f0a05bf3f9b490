"""Rows of a sheet that are no data: blank ones, repeats of the header, units, totals and remarks."""

import re
from collections.abc import Sequence
from decimal import Decimal

import pandas as pd

from ihml.core.wording import counted
from ihml.inputs.cells import GAPS, Column, plain_numbers

TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt)\W*", re.IGNORECASE)
MOST_TOTALS = 3  # such as a sum and then a mean
ROWS_LOOKED_AT = 200
FEWEST_SUMMED = 3
DASHES = {"", "-", "–", "—"}


def data_rows(header: Sequence[str], cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rest under the header's names, and a sentence on what was left out."""
    blank, repeated = cells, cells
    for position, name in enumerate(header):
        blank = blank[blank.iloc[:, position].str.strip() == ""]
        repeated = repeated[repeated.iloc[:, position].str.lstrip("\ufeff") == name]
        if blank.empty and repeated.empty:
            break
    cells = cells.drop(index=blank.index.union(repeated.index))
    units = int(len(cells) > 2 and has_units(cells[:ROWS_LOOKED_AT]))
    cells, remarks = cells.iloc[units:], 0
    while len(cells) > 1 and is_remark(cells):
        cells, remarks = cells.iloc[:-1], remarks + 1
    totals = count_totals(cells)
    left_out = [
        *[counted(len(repeated), "repeat") + " of the header"] * bool(len(repeated)),
        *["a row of units under the header"] * units,
        *[counted(totals, "row") + " of totals or means"] * bool(totals),
        *[counted(remarks, "remark") + " under the table"] * bool(remarks),
    ]
    names = [name if name.strip() else f"Unnamed: {position}" for position, name in enumerate(header)]
    cells = cells.iloc[: len(cells) - totals].set_axis(names, axis=1).reset_index(drop=True)
    return cells, [f"Left out of the file: {'; '.join(left_out)}."] if left_out else []


def has_units(first: pd.DataFrame) -> bool:
    """Whether the first row has no number in any of the columns of numbers, and is not just a row of gaps."""
    cells = [str(cell).strip() for cell in first.iloc[0]]
    if set(cells) <= DASHES:
        return True
    above = []
    for cell, (_, values) in zip(cells, first.iloc[1:].items(), strict=True):
        if (column := Column("", values)).marks and len(column.texts):
            if Column("", pd.Series([cell], dtype=values.dtype)).texts.str.match(r"\W*\d").any():
                return False
            above.append(cell)
    units = sum(cell.lower() not in GAPS for cell in above)
    # One word among numbers may be a slip in a row of data, unless the row has nothing else.
    return units >= 2 or (units == 1 and len(above) > 1 and sum(cell not in DASHES for cell in cells) == 1)


def is_remark(cells: pd.DataFrame) -> bool:
    """Whether the last row is a lone sentence that is no value of its column."""
    filled = [(place, cell) for place, cell in enumerate(cells.iloc[-1]) if cell.strip()]
    place, text = filled[0]
    lone = len(filled) == 1 and cells.shape[1] > 2 and " " in text.strip()
    return lone and int((cells.iloc[:, place] == text).sum()) == 1


def count_totals(cells: pd.DataFrame) -> int:
    for count in range(1, min(MOST_TOTALS, len(cells) - FEWEST_SUMMED) + 1):
        if all(is_total(cells.iloc[:-count], row) for row in cells.iloc[-count:].to_numpy().tolist()):
            return count
    return 0


def is_total(above: pd.DataFrame, row: list[str]) -> bool:
    """Whether the row's numbers are the sums or the means of their columns, whatever its label.

    One may be neither, such as a count. The row must also show twice that it is no ordinary one.
    """
    sample = above.iloc[:: len(above) // ROWS_LOOKED_AT + 1]
    labelled, unlike = any(map(TOTAL.fullmatch, row)), False
    matched = missed = signs = 0
    for place, text in enumerate(row):
        some, cell = Column("", sample.iloc[:, place]), Column("", pd.Series([text], dtype="string"))
        numeric = bool(some.marks and len(some.texts))
        if not (numeric and cell.marks and len(cell.texts)):
            # It has a word among numbers, or lacks what the other rows have.
            lacks = not text.strip() and (some.cells.str.strip() != "").all()
            unlike |= bool(lacks or (numeric and len(cell.texts)))
        elif missed < 2:
            found = summary_signs(Column("", above.iloc[:, place]), cell)
            matched, missed, signs = (
                matched + (found is not None),
                missed + (found is None),
                signs + (found or 0),
            )
        if missed >= 2 and not labelled:
            return False
    return (labelled and unlike) or (missed < min(2, matched) and signs + unlike + labelled >= 2)


def summary_signs(column: Column, cell: Column) -> int | None:
    """None unless the cell is the column's sum or mean.

    Else how plainly it is no ordinary value, from 0 to 2.
    """
    for mark in cell.marks:
        values, written = (
            plain_numbers(column.cells) if mark == "." else None,
            Decimal(cell.digits(mark).iloc[0]),
        )
        if values is None and mark in column.marks:
            values = column.numbers(mark)
        if values is None or not written.is_finite():
            continue
        value = float(written)
        slack = max(0.51 * 10.0 ** int(written.as_tuple().exponent), 1e-9 * abs(value))
        if abs(values.sum() - value) <= slack:
            return 2 * (not values.min() <= value <= values.max())
        if abs(values.mean() - value) <= slack:
            return int(slack < values.std() / 20 and not (values == value).any())
    return None
