"""Give each column of a text file or workbook its type: by the settings, by the model, or as it looks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import Expected
from ihml.core.errors import require_choice
from ihml.core.levels import recognised
from ihml.core.wording import counted
from ihml.inputs.cells import DATE, Column, Reader
from ihml.inputs.readings import READINGS, Readings
from ihml.inputs.sheets import Sheet
from ihml.inputs.survey import Survey
from ihml.models.adapt import lost_levels, trial
from ihml.models.frames import FILE_NOTES
from ihml.models.names import find_column, matches
from ihml.models.schema import declared_columns, declared_count, expectations
from ihml.models.unwrap import unwrap

TYPES = (*READINGS, "category")
FITTING = "ihml_readings"  # in `DataFrame.attrs`: by column, the readings that give what the model recognised


@dataclass(frozen=True)
class Dialect:
    """What a file may leave open."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)

    def types_in(self, table: pd.DataFrame) -> dict[str, str]:
        for name in self.types.values():
            require_choice("type", name, TYPES)
        return {find_column(table, column, "column (in types)"): name for column, name in self.types.items()}


@dataclass(frozen=True)
class Roles:
    """What the settings say of the columns, and of how the models are called."""

    features: Sequence[str] = ()
    predict: Callable[..., Any] | None = None
    target: str | None = None
    id_column: str | None = None
    amounts: Sequence[str] = ()  # must hold numbers
    predictions: Mapping[int, str] = field(default_factory=dict)  # by the model's `id`
    others: Sequence[str] = ()
    coded: Collection[str] = ()  # columns whose words the settings give numbers
    # Before a model's steps are laid out, every column is read in one way: as the `Readings` of this name.
    unprepared: Literal["", "usual", "pandas"] = ""

    @property
    def named(self) -> list[str]:
        single = filter(None, [self.target, self.id_column])
        return [*single, *self.amounts, *self.predictions.values(), *self.others, *self.features, *self.coded]

    def inputs(self, model: Any, present: Sequence[str] = ()) -> list[str]:
        """The model's columns, if it or the settings say."""
        said = model is not None and not (self.predict and self.features)
        return (said and declared_columns(model, present)) or list(self.features)


def typed_table(
    sheet: Sheet, model: Any, roles: Roles, dialect: Dialect, like: pd.DataFrame | None
) -> pd.DataFrame:
    """``like`` is the model's training table, whose readings hold for this one too."""
    fitting = {} if like is None else like.attrs.get(FITTING, {})
    cells, types = sheet.cells, dialect.types_in(sheet.cells)
    columns = {name: Column(name, cells[name], native=sheet.native.get(name)) for name in cells}
    reader = Reader(sheet.delimiter, dialect.decimal, dialect.date_format, list(columns.values()))
    inputs = inputs_of(model, roles, list(cells))
    expected: dict[str, Expected] = {}
    if inputs and roles.predict is None:
        marked = {name: cells[name].astype("category") for name in inputs if types.get(name) == "category"}
        expected = expectations(model, {name: marked.get(name, cells[name]) for name in inputs})
    for name, column in columns.items():
        column.expected = expected.get(name, Expected() if name in roles.amounts else None)
        if name in expected and column.holds_numbers and column.holds_words:  # the explainer asks for codes
            column.expected = Expected("level", tuple(column.texts))
    if roles.target in columns and model is not None and roles.target not in inputs:
        classes = adapter(unwrap(model).final).classes
        if classes and isinstance(classes[0], str):
            columns[roles.target].expected = Expected("level", classes)

    table, asked = {}, {}
    for name, column in columns.items():
        readings = Readings(reader, column, fitting.get(name, READINGS))
        kind, levels = column.expected or ("", None)
        if name in types:
            table[name] = readings.fed(readings.named(types[name]))
        elif roles.unprepared == "pandas" and name not in (roles.id_column, *roles.amounts):
            table[name] = readings.named("pandas")
        elif kind == "category" and levels is None:
            raise lost_levels(name)
        elif name in inputs and kind in ("", "level", "text") and levels is None:
            table[name], asked[name] = cells[name], readings
        elif levels is not None and column.holds_text:
            table[name] = with_known_dates(readings, levels)
        elif name == roles.id_column and not kind:
            table[name] = as_written(readings)
        else:  # a column that nobody has named may keep its unclear dates as text
            table[name] = (
                reader.usual(column)
                if kind or (model is None and not roles.unprepared) or name in roles.named
                else readings.usual
            )
    notes = list(sheet.notes)
    if asked:
        scores = table.get(roles.predictions.get(id(model), ""))
        scores = scores.to_numpy(float) if scores is not None and scores.dtype.kind == "f" else None
        ask = partial(trial, model, roles.predict, expected)
        chosen = Survey(ask, pd.DataFrame({name: table[name] for name in inputs}), asked, scores).run()
        table |= {name: asked[name].fed(asked[name].candidates[one]) for name, one in chosen.items()}
        notes += reading_notes(asked, chosen, table)
        fitting = {name: asked[name].same_as(one) for name, one in chosen.items()}
    typed = pd.DataFrame(table, copy=False)
    typed.attrs = {key: value for key, value in ((FILE_NOTES, notes), (FITTING, fitting)) if value}
    return typed


def inputs_of(model: Any, roles: Roles, present: list[str]) -> list[str]:
    """The columns that the model will be given; none if that is not clear, which the explainer will say."""
    if model is None:
        return []
    if named := roles.inputs(model, present):
        found = matches(named, present)
        inputs = [found[name] for name in named] if len(found) == len(named) else []
    else:
        reserved = (roles.target, *roles.amounts, *roles.predictions.values())
        inputs = [name for name in present if name not in reserved]
    by_count = roles.predict is None and not declared_columns(model)
    return [] if by_count and declared_count(model) not in (None, len(inputs)) else inputs


def with_known_dates(readings: Readings, levels: Sequence[Any]) -> pd.Series:
    """A spreadsheet writes levels that look like dates in a form of its own."""
    reader, column = readings.reader, readings.column
    if (recognised(column.texts, levels) < 0).all() and DATE.match(str(levels[0])):
        reader.dates(column)  # asks which form they have, if that is unclear
        if (recognised((dates := readings.named("normalised")).dropna().unique(), levels) >= 0).any():
            return dates
    return readings.usual


def as_written(ids: Readings) -> pd.Series:
    """Numbers only if they give the very same text back."""
    whole = ids.column.cells.str.fullmatch(r"-?[1-9]\d{0,14}|0").all()
    return ids.usual if whole else ids.named("stripped text")


def reading_notes(
    asked: Mapping[str, Readings], chosen: Mapping[str, str], table: Mapping[str, pd.Series]
) -> list[str]:
    unusual = [f"{name} ({one})" for name, one in chosen.items() if one not in ("pandas", "number", "date")]
    gaps = {
        name: int(asked[name].candidates[one].isna().sum() - table[name].isna().sum())
        for name, one in chosen.items()
    }
    filled = [f"{name} ({counted(count, 'row')})" for name, count in gaps.items() if count]
    sentences = {
        "These columns of the file are read as the model recognises them: %s.": unusual,
        "The model takes no gaps in these columns, so they reach it as empty text: %s.": filled,
    }
    return [sentence % "; ".join(parts) for sentence, parts in sentences.items() if parts]


def with_types(table: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
    """A typed file keeps its types, but for the columns that the settings give another."""
    for name, wanted in dialect.types_in(table).items():
        column = Column(name, table[name].astype(pd.StringDtype("pyarrow")).fillna(""))
        reader = Reader(",", dialect.decimal, dialect.date_format, [column])
        table[name] = (
            table[name].astype(wanted) if wanted == "category" else Readings(reader, column).named(wanted)
        )
    return table
