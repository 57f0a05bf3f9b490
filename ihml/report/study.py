"""What a book is about: its settings, its explainers, and the rows that it explains."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.core.errors import IhmlError, require_choice
from ihml.core.privacy import decide
from ihml.core.rows import Ints
from ihml.core.wording import Labels, numbered
from ihml.diagnostics.checks.findings import CHECKS
from ihml.diagnostics.choices import extreme_rows
from ihml.diagnostics.misreading import require_plausible
from ihml.explainer import Explainer
from ihml.inputs.columns import Dialect, Roles
from ihml.inputs.model_files import load_model
from ihml.inputs.tables import read_for
from ihml.models.adapt import ASK_FOR_FEATURES
from ihml.models.frames import name_of
from ihml.models.names import find_column, matches
from ihml.models.unwrap import default_name, unwrap
from ihml.report import query
from ihml.report.folder.sources import IN_MEMORY, SHIPPED, files, sha256
from ihml.report.run.forks import compile_ahead
from ihml.report.run.handover import receive
from ihml.report.settings import RowById, RowChoice, RowsByQuery, Settings

MOST_ROWS = 20  # each gets figures of its own in several chapters
ROWS_PER_QUERY = 3
FINGERPRINT_ROWS = 1000


class Input(NamedTuple):
    role: str  # "model", "predict", "data" or "test"
    name: str  # a file's name, never its path
    sha256: str


@dataclass(frozen=True)
class Study:
    settings: Settings
    explainers: list[Explainer]
    tests: list[Explainer]  # the same models on the test table; empty without one

    def select(self, text: str) -> Ints:
        """The positions of the rows that match a query."""
        return query.select(text, self.explainers[0].table, self.explainers[0].X)

    @property
    def rows(self) -> list[int]:
        return list(self.row_reasons)

    @cached_property
    def row_reasons(self) -> dict[int, str]:
        """Why each explained row was chosen, by position."""
        reasons: dict[int, str] = {}
        for choice in self.settings.explain.rows:
            for position, reason in self._chosen(choice):
                reasons.setdefault(int(position), reason)
        if len(reasons) > MOST_ROWS:
            raise IhmlError(f"explain.rows names {len(reasons)} rows; a book explains at most {MOST_ROWS}.")
        return reasons

    def _chosen(self, choice: RowChoice) -> Iterator[tuple[int, str]]:
        ex = self.explainers[0]
        if isinstance(choice, int):
            yield ex.cases([choice]).positions[0], "chosen by the author"
        elif isinstance(choice, RowById):
            yield self._with_id(choice.id), "chosen by id"
        elif isinstance(choice, RowsByQuery):
            matches = self.select(choice.query)
            among = "the only row" if len(matches) == 1 else f"one of {len(matches):,} rows"
            drawn = ex.sampling.random("query", choice.query).permutation(matches)[:ROWS_PER_QUERY]
            yield from ((position, f"{among} where {choice.query}") for position in np.sort(drawn))
        else:
            yield extreme_rows(ex)[choice]

    def _with_id(self, wanted: str) -> int:
        column = self.settings.data.id_column
        if column is None:
            raise IhmlError(f"Choosing the row with id {wanted!r} needs data.id_column. Name that column.")
        ids = self.explainers[0].table[column]
        numeric = ids.dtype.kind in "iuf"
        same = ids == pd.to_numeric(wanted, errors="coerce") if numeric else ids.astype(str) == wanted
        matches = np.flatnonzero(same.to_numpy(dtype=bool, na_value=False))
        if len(matches) != 1:
            raise IhmlError(f"{len(matches):,} rows have {column} = {wanted!r}. An id must name exactly one.")
        return int(matches[0])

    @cached_property
    def inputs(self) -> list[Input]:
        """What the book was made from. Objects from Python have no file, so their values are hashed."""
        if not is_shipped(self.settings):
            return [
                Input(role, file.name, sha256(file)) for role, file in files(self.settings) if file.exists()
            ]
        found = []
        for ex in self.explainers:
            predicted = ex.engine.predict(ex.sampling.sample(FINGERPRINT_ROWS), ex.output(every_class=True))
            found.append(Input("model", f"predictions of {ex.name} {IN_MEMORY}", fingerprint(predicted)))
        for role, ex in zip(("data", "test"), [self.explainers[0], *self.tests[:1]], strict=False):
            values = pd.util.hash_pandas_object(ex.X, index=False).to_numpy()
            found.append(Input(role, f"table {IN_MEMORY}", fingerprint(values, ex.rows.weights, ex.y)))
        return found


def fingerprint(*arrays: Any) -> str:
    return hashlib.sha256(b"".join(one.tobytes() for one in arrays if one is not None)).hexdigest()


def is_shipped(settings: Settings) -> bool:
    return any(Path(source).name == SHIPPED for source in settings.models.values())


def open_study(settings: Settings) -> Study:
    explainers, tables = receive(settings) if is_shipped(settings) else from_files(settings)
    compile_ahead(explainers)
    for ex, name in zip(explainers, numbered(ex.name for ex in explainers), strict=True):
        if not ex.model.declared:
            raise IhmlError(
                f"{adapter(unwrap(ex.model.source).first).name} does not say which columns it uses, and a "
                "book must not print ids or names. " + ASK_FOR_FEATURES
            )
        ex.name, ex.labels = name, labels_for(ex, settings)
        if not settings.accept_poor_fit:
            require_plausible(ex)
    tests = [on_test_table(ex, *table) for ex, table in zip(explainers, tables, strict=False)]
    study = Study(with_names_checked(settings, explainers), explainers, tests)
    for text in settings.queries:
        study.select(text)
    protect(study)
    return study


def protect(study: Study) -> None:
    """Decide what the book may show. Every result words its values through an explainer's labels."""
    settings, table = study.settings, study.explainers[0].table
    private, public = (
        [find_column(table, name, f"column (in privacy.{key})") for name in getattr(settings.privacy, key)]
        for key in ("private", "public")
    )
    least, ids = settings.privacy.smallest_group, settings.data.id_column
    private += [ids] if least > 1 and ids in {name for ex in study.explainers for name in ex.features} else []
    tables = [ex.X for ex in study.explainers]
    privacy = decide(tables, study.rows, least, private, [*public, *settings.review.groups])
    for ex in [*study.explainers, *study.tests]:
        ex.labels = replace(ex.labels, privacy=privacy)


def from_files(settings: Settings) -> tuple[list[Explainer], list[Any]]:
    """The explainers, and for each the test table and its target, if there is one."""
    data = settings.data
    models = [load_model(source) for source in settings.models.values()]
    predict = load_model(settings.predict) if settings.predict else None
    scores = owner_scores(settings, models)
    asked = [column for text in settings.queries for column in query.columns(text)]
    roles = Roles(
        data.features or (),
        predict,
        data.target,
        data.id_column,
        amounts=[name for name in (data.weights, data.exposure) if name],
        predictions={id(model): name for model, name in zip(models, scores, strict=True) if name},
        others=[*filter(None, [data.time_column]), *settings.review.groups, *asked],
    )
    dialect = Dialect(data.sheet, data.encoding, data.decimal, data.date_format, data.types)
    tables = read_for(models, str(data.train), roles, dialect)
    explainers = [
        Explainer(
            model,
            table.drop(columns=list(matches(set(filter(None, scores)) - {own}, table).values())),
            data.target,
            name=name or None,
            predict=predict,
            output=settings.explain.output,
            features=data.features,
            background=settings.explain.background,
            weights=data.weights,
            exposure=data.exposure,
            exposure_as=data.exposure_as,
            predictions=own,
            seed=settings.seed,
            effort=settings.effort,
            n_jobs=settings.n_jobs,
            scheduler=settings.scheduler,
        )
        for name, model, table, own in zip(settings.models, models, tables, scores, strict=True)
    ]
    return explainers, [
        (table, None) for table in read_for(models, data.test, roles, dialect, like=tables)
    ] if data.test else []


def owner_scores(settings: Settings, models: list[Any]) -> list[str | None]:
    """For each model, the column of its owner's own scores."""
    given = settings.data.predictions
    if not isinstance(given, dict):
        return [given, *[None] * (len(models) - 1)]
    names = [name or default_name(model) for name, model in zip(settings.models, models, strict=True)]
    for name in given:
        require_choice("model (in data.predictions)", name, names)
    return [given.get(name) for name in names]


def on_test_table(ex: Explainer, table: Any, y: Any) -> Explainer:
    """A test table may lack the target: it then serves to check for drift alone."""
    if y is None and ex.target_column is not None:
        y = matches([ex.target_column], map(name_of, getattr(table, "columns", ()))).get(ex.target_column)
    try:
        return ex.on(table, y)
    except IhmlError as error:
        raise IhmlError(f"In the test table: {error}") from error


def labels_for(ex: Explainer, settings: Settings) -> Labels:
    display = settings.display

    def by_column(texts: Mapping[str, str], setting: str) -> dict[str, str]:
        own = (*ex.model.columns, ex.target, ex.target_column)
        role = f"column (in {setting})"
        return {key if key in own else find_column(ex.table, key, role): text for key, text in texts.items()}

    currency = {ex.target_column: display.currency} if display.currency and ex.target_column else {}
    names = {**ex.labels.names, **by_column(display.names, "display.names")}
    units = {**ex.labels.units, **currency, **by_column(display.units, "display.units")}
    return Labels(names, units, ex.labels.years)


def with_names_checked(settings: Settings, explainers: list[Explainer]) -> Settings:
    """Refuse a name that the models or the table lack, and spell the table's columns as the table does."""
    explain, review, methods = settings.explain, settings.review, settings.methods
    grid = methods.effects.grid
    features = {
        "explain.features": explain.features,
        "explain.pairs": [name for pair in explain.pairs for name in pair],
        "review.directions": list(review.directions),
        "methods.permutation.groups": [
            n for group in (methods.permutation.groups or {}).values() for n in group
        ],
        "methods.effects.grid": list(grid) if isinstance(grid, dict) else [],
    }
    for ex in explainers:
        for setting, names in features.items():
            for name in names:
                require_choice(f"feature (in {setting})", name, ex.features)
        if review.adverse and review.adverse.output is not None:
            ex.for_output(review.adverse.output)
    for name in settings.fail_on:
        require_choice("check", name, [*CHECKS, "any"])
    table = explainers[0].table
    spelled = {
        key: find_column(table, name, f"column (in data.{key})")
        for key in ("id_column", "time_column")
        if (name := getattr(settings.data, key))
    }
    groups = [find_column(table, name, "column (in review.groups)") for name in review.groups]
    changes: dict[str, Any] = {"data": settings.data.model_copy(update=spelled)}
    if groups:
        changes["review"] = review.model_copy(update={"groups": groups})
    return settings.model_copy(update=changes)
