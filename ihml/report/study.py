"""What a book is about: its settings, its explainers, and the rows that it explains."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ihml.adapters import adapter
from ihml.core.choices import TEST
from ihml.core.errors import IhmlError, require_choice
from ihml.core.labels import Labels
from ihml.core.levels import spelling
from ihml.core.privacy import decide
from ihml.core.rows import Ints
from ihml.core.wording import numbered
from ihml.diagnostics.checks.findings import CHECKS
from ihml.diagnostics.choices import Place, table_name, training_name
from ihml.diagnostics.misreading import require_plausible
from ihml.explainer import Explainer
from ihml.models.adapt import ASK_FOR_FEATURES
from ihml.models.frames import name_of
from ihml.models.names import find_column, matches
from ihml.models.unwrap import unwrap
from ihml.report import query
from ihml.report.cases import explained_rows
from ihml.report.folder.sources import IN_MEMORY, SHIPPED, file_of, files, public_names, sha256
from ihml.report.loading import from_files
from ihml.report.run.handover import receive
from ihml.report.settings import Settings
from ihml.report.steps import completed_advice

FINGERPRINT_ROWS = 1000


class Input(NamedTuple):
    role: str  # "model", "predict", "data" or "test"
    name: str  # a file's name, never its path; after a number if another has it too
    sha256: str
    model: str = ""  # the name of the model that a file holds


@dataclass(frozen=True)
class Study:
    settings: Settings
    explainers: list[Explainer]
    tables: dict[str, list[Explainer]]  # the same models on each test table
    compared: bool = False  # whether it is one side of a comparison
    previous: Study | None = None  # in a comparison: the old model, on the same test tables
    # In a comparison: by test table, the rows that a model was fitted on.
    left_out: Mapping[str, int] = field(default_factory=dict)

    def select(self, text: str) -> Ints:
        """The positions of the rows that match a query."""
        return query.select(text, self.explainers[0].table, self.explainers[0].X)

    @cached_property
    def rows(self) -> dict[Place, str]:
        """The explained rows, each with why it was chosen."""
        return explained_rows(self.settings, self.by_table())

    def by_table(self, model: int = 0) -> dict[str | None, Explainer]:
        return {None: self.explainers[model], **{name: some[model] for name, some in self.tables.items()}}

    @cached_property
    def inputs(self) -> list[Input]:
        """What the book was made from. Objects from Python have no file, so their values are hashed."""
        found = []
        if not is_shipped(self.settings):
            names, sources = public_names(self.settings), map(file_of, self.settings.models.values())
            held = [ex.name for ex, file in zip(self.explainers, sources, strict=True) if file]
            for role, file in files(self.settings):
                model = held.pop(0) if role == "model" else ""
                if file.exists():
                    found.append(Input(role, names[file], sha256(file), model))
            return found
        for ex in self.explainers:
            predicted = ex.engine.predict(ex.sampling.sample(FINGERPRINT_ROWS), ex.output(every_class=True))
            found.append(
                Input("model", f"predictions of {ex.name} {IN_MEMORY}", fingerprint(predicted), ex.name)
            )
        for name, ex in self.by_table().items():
            role = "data" if name is None else "test"
            values = pd.util.hash_pandas_object(ex.X, index=False).to_numpy()
            found.append(Input(role, f"table {IN_MEMORY}", fingerprint(values, ex.rows.weights, ex.y)))
        return found


def fingerprint(*arrays: Any) -> str:
    return hashlib.sha256(b"".join(one.tobytes() for one in arrays if one is not None)).hexdigest()


def is_shipped(settings: Settings) -> bool:
    return any(Path(source).name == SHIPPED for source in settings.models.values())


def open_study(settings: Settings, judge: Settings) -> Study:
    """The test tables, the seed and the budgets are the ``judge``'s: in a comparison, the new side's."""
    if is_shipped(settings):
        return study_from(settings, judge, *receive(settings))
    with completed_advice(settings, lambda other: from_files(other, other)[0][0]):
        return study_from(settings, judge, *from_files(settings, judge))


def study_from(
    settings: Settings, judge: Settings, explainers: list[Explainer], tables: dict[str, list[Any]]
) -> Study:
    for ex, name in zip(explainers, numbered(ex.name for ex in explainers), strict=True):
        if not ex.model.declared:
            raise IhmlError(
                f"{adapter(unwrap(ex.model.source).first).name} does not say which columns it uses, and a "
                "book must not print ids or names. " + ASK_FOR_FEATURES
            )
        ex.name, ex.labels = name, labels_for(ex, settings)
        if not settings.accept_poor_fit:
            require_plausible(ex)
    settings = with_names_checked(settings, explainers)
    for ex in explainers:
        ex.id_column, ex.time_column = settings.data.id_column, settings.data.time_column
    tests = {
        name: [
            on_test_table(as_judged(ex, settings, judge), name, *table)
            for ex, table in zip(explainers, own, strict=True)
        ]
        for name, own in tables.items()
    }
    study = Study(settings, explainers, tests)
    for text in settings.queries:
        study.select(text)
    protect(study)
    name_rows(study)
    order_colours(study)
    return study


def order_colours(study: Study) -> None:
    """So that a model or class has one colour in every figure. The explained classes come first."""
    first, models = study.explainers[0], tuple(ex.name for ex in study.explainers)
    explained = [first.classes[at] for at in first.outputs] if first.classes else []
    classes = tuple(dict.fromkeys([*explained, *first.classes]))
    for ex in (ex for own in (study.explainers, *study.tables.values()) for ex in own):
        ex.labels = replace(ex.labels, models=models, classes=classes)


def protect(study: Study) -> None:
    """Decide what the book may show. Every result words its values through an explainer's labels."""
    settings, table = study.settings, study.explainers[0].table
    private, public = (
        [find_column(table, name, f"column (in privacy.{key})") for name in getattr(settings.privacy, key)]
        for key in ("private", "public")
    )
    least, ids = settings.privacy.smallest_group, settings.data.id_column
    private += [ids] if least > 1 and ids in {name for ex in study.explainers for name in ex.features} else []
    models = [study.by_table(model) for model in range(len(study.explainers))]
    explained = [own[table].X.iloc[[row]] for own in models for table, row in study.rows]
    tables = [ex.X for ex in study.explainers]
    privacy = decide(tables, explained, least, private, [*public, *settings.review.groups])
    for ex in (ex for own in models for ex in own.values()):
        ex.labels = replace(ex.labels, privacy=privacy)


def name_rows(study: Study) -> None:
    """Give each table its name, and each explained row its own: by its id, else its date, else its place."""
    data = study.settings.data
    column = data.id_column or data.time_column
    if not data.id_column and column in study.explainers[0].labels.privacy.private:
        column = None
    own_columns = [ex.table[column] for ex in study.by_table().values() if column and column in ex.table]
    for table, explainers in [(None, study.explainers), *study.tables.items()]:
        first = explainers[0]
        called = training_name(bool(study.tables)) if table is None else table_name(table)
        rows = {}
        for row in (row for own, row in study.rows if own == table):
            rows[row] = f"row {row}" if table is None else f"row {row} of {called}"
            if column and column in first.table and pd.notna(value := first.table[column].iloc[row]):
                is_shared = sum(int((values == value).sum()) for values in own_columns) > 1
                name = f"{first.labels.name(column)} {spelling(value).removesuffix(' 00:00:00')}"
                if data.id_column:
                    rows[row] = f"{name} ({rows[row]})" if is_shared else name
                else:
                    rows[row] = f"{rows[row]} ({name})" if is_shared else f"the {first.labels.noun} of {name}"
        for ex in explainers:
            ex.labels = replace(ex.labels, table=called, rows=rows)


def as_judged(ex: Explainer, settings: Settings, judge: Settings) -> Explainer:
    """The new side's tables have its own weights, ids and times, and its scores if both sides name them."""
    if judge is not settings:
        ex, theirs = ex._copy(), judge.data.predictions
        ex.weights, ex.id_column, ex.time_column = None, judge.data.id_column, judge.data.time_column
        if ex.predictions in (theirs.values() if isinstance(theirs, dict) else [theirs]) or theirs is None:
            ex.predictions = None
    return ex


def on_test_table(ex: Explainer, name: str, table: Any, y: Any) -> Explainer:
    """A test table may lack the target: it then serves to check for drift alone."""
    if y is None and ex.target_column is not None:
        y = matches([ex.target_column], map(name_of, getattr(table, "columns", ()))).get(ex.target_column)
    try:
        return ex.on(table, y)
    except IhmlError as error:
        raise IhmlError(f"In the test table{f' {name!r}' * (name != TEST)}: {error}") from error


def labels_for(ex: Explainer, settings: Settings) -> Labels:
    display = settings.display

    def by_column(texts: Mapping[str, Any], setting: str) -> dict[str, Any]:
        own = (*ex.model.columns, ex.target, ex.target_column)
        role = f"column (in {setting})"
        return {key if key in own else find_column(ex.table, key, role): text for key, text in texts.items()}

    currency = {ex.target_column: display.currency} if display.currency and ex.target_column else {}
    names = {**ex.labels.names, **by_column(display.names, "display.names")}
    units = {**ex.labels.units, **currency, **by_column(display.units, "display.units")}
    decisions = {}
    if settings.decision.labels and len(ex.classes) == 2:
        under, selected = ex.classes[1 - ex.outputs[0]], ex.classes[ex.outputs[0]]
        decisions = dict(zip(map(spelling, (under, selected)), settings.decision.labels, strict=True))
    labels = replace(ex.labels, names=names, units=units, decisions=decisions)
    return labels.worded(by_column(display.levels, "display.levels"), display.row)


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
        "methods.shapley.groups": [n for group in (methods.shapley.groups or {}).values() for n in group],
        "explain.vary": list(explain.vary or ()),
        "methods.effects.grid": list(grid) if isinstance(grid, dict) else [],
    }
    for setting, names in features.items():
        for name in names:
            require_choice(f"feature (in {setting})", name, explainers[0].features)
    if len({bool(ex.out_of_fold) for ex in explainers}) > 1:
        raise IhmlError("Only some models have out-of-fold scores. Name a column for each in out_of_fold.")
    if settings.decision.options and len(explainers[0].classes) != 2:
        raise IhmlError("The settings under decision go with a model of two classes. Leave them out.")
    for name in (*review.limits, *review.responses):
        require_choice("check (in review)", name, CHECKS)
    for ex in explainers:
        if review.adverse and review.adverse.output is not None:
            ex.for_output(review.adverse.output)
    for name in settings.fail_on:
        require_choice("check", name, [*CHECKS, "any", *["worse"] * bool(settings.previous)])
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
