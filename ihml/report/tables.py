"""A result's numbers on their way out: as a CSV file, and as the cells of a table."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.labels import Labels
from ihml.core.privacy import Privacy
from ihml.core.wording import number
from ihml.report.markdown import escape

AMOUNT = re.compile(r"\W{0,5}\d(?:\W|\d|\bto\b)*")
# A spreadsheet would run a cell that starts like this.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
VALUES_OF = ("feature", "value"), ("feature", "new_value"), ("feature_2", "value_2"), ("feature_3", "value_3")


def as_csv(numbers: pd.DataFrame, privacy: Privacy) -> bytes:
    """Without a value that may not be shown, or a cell that a spreadsheet would run."""
    for feature, value in VALUES_OF:
        names, values = numbers.get(feature), numbers.get(value)
        if names is not None and values is not None and names.isin([*privacy.private, *privacy.common]).any():
            shown = pd.Series(
                list(map(privacy.shown, names, values, strict=True)), numbers.index, dtype=object
            )
            numbers = numbers.assign(**{value: shown})
    texts = numbers.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz", "timedelta"])
    safe = numbers.assign(**{column: texts[column].astype(object).map(inert) for column in texts})
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n").encode()


def with_names(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """With what the page calls each feature beside it, where that differs."""
    for column in ("feature", "feature_2"):
        if column in table and f"{column}_name" not in table and table[column].isin(list(labels.names)).any():
            table = table.copy()
            table.insert(
                table.columns.tolist().index(column) + 1, f"{column}_name", table[column].map(labels.name)
            )
    return table


def with_ids(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """With the explained rows' names beside their positions, where these say more."""
    if "row" in table and any(name != f"row {row}" for row, name in labels.rows.items()):
        table.insert(table.columns.tolist().index("row") + 1, "case", table["row"].map(labels.rows))
    return table


def worded(frame: pd.DataFrame, columns: Mapping[str, str] | None, labels: Labels, unit: str) -> pd.DataFrame:
    """The cells as Markdown, in the reader's names and units. With one model, its name is left out."""
    headers = dict(columns or {column: column for column in frame})
    for column, header in (("output", "Class"), ("model", "Model")):
        if columns and column in frame and frame[column].nunique() > 1:
            headers = {column: header, **headers}

    def cell(line: Mapping[Any, Any], column: str) -> str:
        value = line[column]
        if column in ("feature", "feature_2"):
            return labels.name(value)
        if column == "row":
            return labels.rows.get(value, str(value))
        if column in ("value", "new_value") and "feature" in line:
            return labels.value(line["feature"], value)
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else number(float(value), unit)
        return "" if value is None else value if isinstance(value, str) else str(value)

    lines = [[escape(cell(line, column)) for column in headers] for line in frame.to_dict("records")]
    return pd.DataFrame(lines, columns=list(map(escape, headers.values())), dtype=object)


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column of worded cells holds short amounts, which read best flush right."""
    filled = [re.sub(r"[\\*]", "", str(cell)) for cell in cells if str(cell) not in ("", "–")]
    return bool(filled) and all(len(cell) < 45 and AMOUNT.fullmatch(cell) for cell in filled)
