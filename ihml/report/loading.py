"""A report's explainers and test tables, from the files that its settings name."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ihml.adapters.outside import Prepared
from ihml.core.errors import require_choice
from ihml.explainer import Explainer
from ihml.inputs.columns import Dialect, Roles
from ihml.inputs.model_files import load_model
from ihml.inputs.tables import read_for
from ihml.models import chain
from ihml.models.calling import require_fitted
from ihml.models.names import matches
from ihml.models.outside import Outside, unused_columns, with_steps
from ihml.models.unwrap import default_name
from ihml.report import query
from ihml.report.settings import Data, Settings
from ihml.report.steps import load_models, sources_of


def from_files(settings: Settings, judge: Settings) -> tuple[list[Explainer], dict[str, list[Any]]]:
    """The explainers, and each test table as every model reads it."""
    data = settings.data
    models = load_models(settings)
    predict = load_model(settings.predict) if settings.predict else None
    scores, folds = (by_model(settings, key, models) for key in ("predictions", "out_of_fold"))
    asked = [column for text in settings.queries for column in query.columns(text)]
    groups = [*settings.review.groups, *judge.review.groups]
    guarded = [*settings.privacy.private, *settings.privacy.public]
    roles = Roles(
        data.features or (),
        predict,
        data.target,
        data.id_column,
        amounts=[name for name in (data.weights, data.exposure, *folds) if name],
        predictions={id(model): name for model, name in zip(models, scores, strict=True) if name},
        others=[*filter(None, [data.time_column]), *groups, *asked, *guarded],
        coded=list(data.codes),
    )

    def dialect(of: Data) -> Dialect:
        return Dialect(of.sheet, of.encoding, of.decimal, of.date_format, data.types)

    def read(models: list[Any], roles: Roles) -> list[pd.DataFrame]:
        return read_for(models, str(data.train), roles, dialect(data))

    def prepared(model: Any, steps: list[Any], table: pd.DataFrame) -> tuple[Any, Outside]:
        """The model behind its steps, which are laid out on the table."""
        if predict is None:
            require_fitted(model)
        target = matches(filter(None, [data.target]), table).get(str(data.target))
        outside = Outside(steps, data.codes, data.target_transform).checked(table, None)
        others = [target, data.weights, data.exposure, *scores, *folds]
        reserved = unused_columns(model, table, others, [data.id_column, data.time_column], bool(steps))
        named = {*words_in(settings.model_dump(exclude_unset=True)), *asked}
        own = chain.Roles(data.features, reserved, target, predict is not None, named)
        return with_steps(model, table, outside, own), outside

    steps = [list(map(load_model, sources_of(settings, name))) for name in settings.models]
    if is_unprepared := bool(data.codes) or any(steps):
        # A function was written for the table as pandas reads it.
        has_function = any(callable(step) for own in steps for step in own)
        tables = read(
            [None], replace(roles, features=(), unprepared="pandas" if has_function else "usual")
        ) * len(models)
    else:
        tables = read(models, roles)
    whole, outsides = zip(*map(prepared, models, steps, tables, strict=True), strict=True)
    # The file holds the dummies, and not the feature that they are gathered into.
    readers = [one.model if isinstance(one, Prepared) and one.gathered else one for one in whole]
    if is_unprepared or any(reader is not model for reader, model in zip(readers, models, strict=True)):
        roles = replace(
            roles, predictions={id(one): name for one, name in zip(readers, scores, strict=True) if name}
        )
        tables = read(readers, roles)
    explainers = [
        Explainer(
            model if isinstance(model, Prepared) else Prepared((), model),
            table.drop(
                columns=list(matches(set(filter(None, scores + folds)) - {own, fold}, table).values())
            ),
            data.target,
            name=name or None,
            predict=predict,
            output=settings.explain.output,
            codes={name: own for name, own in outside.codes.items() if matches([name], [str(data.target)])},
            features=data.features,
            background=settings.explain.background,
            weights=data.weights,
            exposure=data.exposure,
            exposure_as=data.exposure_as,
            id_column=data.id_column,
            time_column=data.time_column,
            predictions=own,
            out_of_fold=fold,
            threshold=settings.decision.threshold,
            seed=judge.seed,
            effort=judge.effort,
            n_jobs=judge.n_jobs,
            scheduler=judge.scheduler,
        )
        for name, model, outside, table, own, fold in zip(
            settings.models, whole, outsides, tables, scores, folds, strict=True
        )
    ]
    if judge is not settings:
        others = [*filter(None, [judge.data.id_column, judge.data.time_column]), *judge.review.groups]
        roles = replace(roles, amounts=list(filter(None, [data.exposure])), others=others)
    return explainers, {
        name: [(table, None) for table in read_for(readers, source, roles, dialect(judge.data), like=tables)]
        for name, source in judge.data.tests.items()
    }


def by_model(settings: Settings, key: str, models: list[Any]) -> list[str | None]:
    """For each model, its column of scores. A single name is the first model's."""
    given = getattr(settings.data, key)
    if not isinstance(given, dict):
        return [given, *[None] * (len(models) - 1)]
    names = [name or default_name(model) for name, model in zip(settings.models, models, strict=True)]
    for name in given:
        require_choice(f"model (in data.{key})", name, names)
    return [given.get(name) for name in names]


def words_in(tree: Any) -> Iterator[str]:
    """Every key and value of some settings."""
    if isinstance(tree, Mapping):
        yield from words_in([*tree, *tree.values()])
    elif isinstance(tree, list | tuple):
        yield from (word for one in tree for word in words_in(one))
    else:
        yield str(tree)
