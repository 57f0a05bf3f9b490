"""Pieces of sentences that several results share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ihml.core.curves import Grid
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed

LEADERS = 3


def point(subject: Subject, grid: Grid, index: Any) -> str:
    """A grid point in a sentence."""
    value = grid.values.iloc[index]
    text = subject.labels.value(grid.feature, value)
    return "missing" if pd.isna(value) else f"“{text}”" if isinstance(value, str) else text


def capped(subject: Subject, grids: Sequence[Grid]) -> str:
    """A sentence on the levels that were left out, with a space before it; nothing if none were."""
    cut = [
        f"{grid.known:,} of the {grid.known + grid.left_out:,} levels of " + subject.labels.name(grid.feature)
        for grid in grids
        if grid.left_out
    ]
    return f" This covers only {listed(cut, 3)}." if cut else ""


def some_of(count: int, total: int, noun: str, plural: str | None = None) -> str:
    return f"the only {noun}" if total == 1 else f"{count:,} of the {counted(total, noun, plural)}"


def row_names(subject: Subject, table: pd.DataFrame) -> list[str]:
    """The display name of each line's feature, or pair of features."""
    columns = [table[column] for column in ("feature", "feature_2") if column in table]
    return [" × ".join(map(subject.labels.name, names)) for names in zip(*columns, strict=True)]


def rows_of(part: Any, count: int | None = None) -> str:
    """``1,114 rows of the test data``"""
    labels = part.subject.labels
    rows = labels.counted(part.rows_used if count is None else count)
    return f"{rows} of {labels.table}" if labels.table else rows


def then(names: Sequence[str]) -> str:
    """A sentence on the runners-up, with a space before it."""
    return f" Next come{'s' * (len(names) == 1)} {listed(names)}." if len(names) else ""


def other_leaders(model: str, first: Sequence[str], other: Sequence[str], lacking: str) -> str:
    """A second model's leaders, from both models' names in order. ``lacking`` is what one without any has."""
    first, other = first[:LEADERS], other[:LEADERS]
    if not other:
        return f"{model} has {lacking}."
    if first == other:
        return f"{model} has the same {counted(len(first), 'leader') if first[1:] else 'leader'}."
    return f"{model} is led by {listed(other)}."
