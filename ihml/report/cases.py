"""Find the rows that the settings ask a book to explain."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, require_choice
from ihml.diagnostics.choices import Place, extreme_rows
from ihml.explainer import Explainer
from ihml.report import query
from ihml.report.settings import RowById, RowByPosition, RowChoice, RowsByQuery, Settings

MOST_ROWS = 20  # each gets figures of its own in several chapters
ROWS_PER_QUERY = 3
Tables = Mapping[str | None, Explainer]  # the first model on each table; None is the training table


def explained_rows(settings: Settings, tables: Tables) -> dict[Place, str]:
    """Each row, with why it was chosen."""
    reasons: dict[Place, str] = {}
    for choice in settings.explain.rows:
        for place, reason in chosen(choice, tables, settings.data.id_column):
            reasons.setdefault(place, reason)
    if len(reasons) > MOST_ROWS:
        raise IhmlError(f"explain.rows names {len(reasons)} rows; a book explains at most {MOST_ROWS}.")
    return reasons


def chosen(choice: RowChoice, tables: Tables, id_column: str | None) -> Iterator[tuple[Place, str]]:
    if table := getattr(choice, "table", None):
        require_choice("test table (in explain.rows)", table, list(filter(None, tables)))
    ex = tables[table]
    if isinstance(choice, int | RowByPosition):
        yield (
            Place(table, int(ex.cases([getattr(choice, "row", choice)]).positions[0])),
            "chosen by the author",
        )
    elif isinstance(choice, RowById):
        yield with_id(choice.id, {table: ex} if table else tables, id_column), "chosen by id"
    elif isinstance(choice, RowsByQuery):
        matches = query.select(choice.query, ex.table, ex.X)
        among = "the only row" if len(matches) == 1 else f"one of {len(matches):,} rows"
        drawn = ex.sampling.random("query", choice.query).permutation(matches)[:ROWS_PER_QUERY]
        yield from (
            (Place(table, int(row)), f"{among} where {query.in_words(choice.query, ex.labels)}")
            for row in np.sort(drawn)
        )
    else:
        row, reason = extreme_rows(ex)[choice]
        yield Place(None, row), reason


def with_id(wanted: str, tables: Tables, column: str | None) -> Place:
    """In the first table that has the id."""
    if column is None:
        raise IhmlError(f"Choosing the row with id {wanted!r} needs data.id_column. Name that column.")
    places: list[Place] = []
    for name, ex in tables.items():
        if column in ex.table and not places:
            ids = ex.table[column]
            numeric = ids.dtype.kind in "iuf"
            same = ids == pd.to_numeric(wanted, errors="coerce") if numeric else ids.astype(str) == wanted
            places = [Place(name, int(row)) for row in np.flatnonzero(same.to_numpy(bool, na_value=False))]
    if len(places) != 1:
        raise IhmlError(f"{len(places):,} rows have {column} = {wanted!r}. An id must name exactly one.")
    return places[0]
