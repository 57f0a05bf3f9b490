"""The answer to ``ihml explain --set``: one row's prediction with several values changed at once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, unknown
from ihml.core.features import kind_of
from ihml.core.levels import recognised
from ihml.core.printed import in_full
from ihml.core.wording import listed
from ihml.diagnostics.cases import describe_case, with_values
from ihml.diagnostics.choices import Case
from ihml.explainer import Explainer


def joint_answer(case: Case, assignments: Sequence[str]) -> str:
    """What each model predicts after the ``assignments``, which are typed as COLUMN=VALUE."""
    values, labels = read_assignments(case.explainers, assignments), case.explainers[0].labels
    changes = [f"{labels.name(name)} = {in_full(labels, name, value)}" for name, value in values.items()]
    told: list[str] = []
    outside: dict[str, None] = {}
    for ex in case.explainers:
        own = {name: value for name, value in values.items() if name in ex.X}
        judged = [name for name in own if name in ex.features] or list(ex.features[:1])
        before, after = (
            describe_case(ex, row, judged).parts[0]
            for row in (case.row, with_values(ex, ex.cases([case.row]), own).frame)
        )
        source = f" from {ex.name}" if len(case.explainers) > 1 else ""
        opening = "The" if told else f"With {listed(changes, len(changes))}, the"
        told.append(
            f"{opening} {after.subject.quantity}{source} is {after.amount}, against {before.amount} now."
        )
        if after.decision is not None:
            verb = "stays" if after.decision == before.decision else "becomes"
            told.append(f"The decision {verb} {after.subject.decision(after.decision)}.")
        outside |= dict.fromkeys(name for name in after.table.query("outside")["feature"] if name in own)
    if outside:
        told.append(f"For {listed(map(labels.name, outside))}, that is beyond anything in {after.among}.")
    return " ".join(told)


def read_assignments(explainers: Sequence[Explainer], assignments: Sequence[str]) -> dict[str, Any]:
    """A column goes by its own name, or by the one that the page gives it."""
    homes = {name: ex.sampling.ex for ex in reversed(explainers) for name in ex.X}
    columns = {explainers[0].labels.name(name): name for name in homes} | {name: name for name in homes}
    values: dict[str, Any] = {}
    for text in assignments:
        if "=" not in text:
            raise IhmlError(f"--set takes COLUMN=VALUE, not {text!r}.")
        # A name and a level may each hold an equals sign.
        typed = max((one for one in columns if text.startswith(f"{one}=")), key=len, default=None)
        if typed is None:
            raise unknown("feature", text.partition("=")[0], homes)
        if (name := columns[typed]) in values:
            raise IhmlError(f"--set names {name!r} twice. Give it one value.")
        values[name] = read_value(homes[name], name, text[len(typed) + 1 :].strip())
    return values


def read_value(home: Explainer, name: str, text: str) -> Any:
    """In the type of the training table's column. No text stands for a missing value."""
    column = home.X[name]
    if not text:
        if not column.hasnans:
            raise IhmlError(f"--set needs a value for {name!r}, which is never missing in the training data.")
        return column[column.isna()].iloc[0]
    match kind_of(column):
        case "categorical":
            levels = column.dropna().unique().tolist()
            (place,) = recognised([text], levels, any_case=True)
            if place < 0 and name in home.labels.levels:
                (place,) = recognised([text], [home.labels.value(name, one) for one in levels], any_case=True)
            if place < 0:
                raise unknown(f"{name!r} level", text, levels)
            return levels[place]
        case "date":
            return read_time(column, text)
    return read_number(column, text)


def read_time(column: pd.Series, text: str) -> Any:
    if column.dtype.kind == "m":
        value: Any = pd.to_timedelta(text, errors="coerce")
        wanted = "a duration, such as '3 days'"
    else:
        value, wanted = pd.to_datetime(text, format="ISO8601", errors="coerce"), "a date, such as 2024-12-31"
        if not pd.isna(value) and (value.tz is None or column.dt.tz is None):
            value = value.tz_localize(column.dt.tz, ambiguous="NaT", nonexistent="NaT")
    if pd.isna(value):
        raise IhmlError(f"{column.name!r} takes {wanted}, not {text!r}.")
    return value


def read_number(column: pd.Series, text: str) -> float:
    value, dtype = float(pd.to_numeric(text, errors="coerce")), column.dropna().to_numpy().dtype
    if not math.isfinite(value):
        raise IhmlError(f"{column.name!r} takes a number, such as 1200 or 0.5, not {text!r}.")
    whole = kind_of(column) == "integer"
    if whole and not value.is_integer():
        raise IhmlError(f"{column.name!r} takes a whole number, not {text!r}.")
    room: Any = np.iinfo(dtype) if whole else np.finfo(dtype)
    if not room.min <= value <= room.max:
        raise IhmlError(f"{column.name!r} holds {dtype}, which has no room for {text}.")
    return int(value) if whole else value
