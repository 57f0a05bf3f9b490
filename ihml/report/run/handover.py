"""Explainers made in Python, on their way to the kernel that runs the chapters."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from ihml.core.choices import TEST
from ihml.core.errors import IhmlError, quoted
from ihml.core.wording import numbered
from ihml.engines.choose import choose_engine
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers
from ihml.models.pickling import carrying_code
from ihml.models.schema import declared_columns
from ihml.report.folder.sources import SHIPPED
from ihml.report.run import session
from ihml.report.settings import Settings, merged, nested, validated

EXPLAINERS_OWN = (
    "train",
    "test",
    "target",
    "weights",
    "exposure",
    "exposure_as",
    "predictions",
    "out_of_fold",
    "features",
    "types",
    "codes",
    "target_transform",
)


def ship(ex: Explainers, test: Any, given: Mapping[str, Any]) -> tuple[Settings, bytes]:
    """Settings that say what the explainers were made with, and the explainers as bytes."""
    explainers, tree = as_explainers(ex), nested(given)
    chosen = validated(tree)
    misplaced: list[str] = [key for key in ("models", "predict", "prepare") if key in chosen.options]
    misplaced += [key for key in EXPLAINERS_OWN if key in chosen.data.options]
    if misplaced:
        raise IhmlError(
            f"build_report takes {quoted(misplaced)} from the explainer, so pass that to ihml.Explainer. "
            "Features to plot go in explain={'features': [...]}."
        )
    if len({len(one.rows) for one in explainers}) > 1:
        raise IhmlError("The explainers of one book must have the same rows. Make them on one table.")
    named = test if isinstance(test, Mapping) else {} if test is None else {TEST: test}
    tables = {
        str(name): one if isinstance(one, tuple | list) and len(one) == 2 else (one, None)
        for name, one in named.items()
    }
    try:
        with carrying_code(importable_from=sys.path):
            shipment = cloudpickle.dumps(([one._copy() for one in explainers], tables))
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise IhmlError(
            f"The model cannot be sent to the process that writes the book: {error}. "
            "Have it open files and connections when it is first called."
        ) from error
    first, *others = map(made_with, explainers)
    shared = {key: value for key, value in first.items() if all(other[key] == value for other in others)}
    names = numbered(one.name for one in explainers)
    files = {"models": dict.fromkeys(names, SHIPPED), "train": SHIPPED}
    shared["test"] = SHIPPED if list(tables) == [TEST] else dict.fromkeys(tables, SHIPPED) or None
    for key in ("predictions", "out_of_fold"):
        columns = {name: getattr(one, key) for name, one in zip(names, explainers, strict=True)}
        shared[key] = {name: column for name, column in columns.items() if column} or None
    return validated(merged(nested({**shared, **files}), tree)), shipment


def made_with(ex: Explainer) -> dict[str, Any]:
    """The settings that would make this explainer from files."""
    named = {*ex.model.columns, ex.target}
    chosen = ex.classes[ex.outputs[0]] if ex.classes and len(ex.outputs) == 1 else None
    counted = isinstance(ex.sampling.chosen, str | int)
    return {
        "target": ex.target_column,
        "weights": ex.weights,
        "exposure": ex.exposure,
        "exposure_as": ex.exposure_as,
        "id_column": ex.id_column,
        "time_column": ex.time_column,
        "features": None if declared_columns(ex.model.source) else list(ex.model.inputs),
        "output": ex._output if ex.model.picks_output else chosen,
        "background": ex.sampling.chosen if counted else None,
        "names": {key: name for key, name in ex.labels.names.items() if key in named} or None,
        "units": {key: unit for key, unit in ex.labels.units.items() if key in named} or None,
        "threshold": None if ex.rule == ex._rule(None) else ex.threshold,
        "seed": ex.seed,
        "effort": ex.effort,
    }


def receive(settings: Settings) -> tuple[list[Explainer], dict[str, list[Any]]]:
    """The explainers and the test tables, with the settings applied."""
    sent = session.running and session.running.shipment
    shipped, tables = pickle.loads(sent or Path(next(iter(settings.models.values()))).read_bytes())
    explain, explainers = settings.explain, []
    for ex in shipped:
        own_threshold = ex.threshold
        if explain.output is not None and ex.classes and not ex.model.picks_output:
            ex = ex.for_output(explain.output)
        ex = ex.against(explain.options.get("background", ex.sampling.chosen))
        if settings.decision.threshold not in (None, own_threshold):
            ex.rule = ex._rule(settings.decision.threshold)
        ex.seed = settings.options.get("seed", ex.seed)
        ex.effort = settings.options.get("effort", ex.effort)
        if settings.n_jobs or settings.scheduler:
            ex.n_jobs = settings.n_jobs
            kind = "black box" if ex.engine.name == "black box" else "auto"
            ex.engine = choose_engine(
                ex.model, ex.rows, engine=kind, n_jobs=settings.n_jobs, scheduler=settings.scheduler
            )
        explainers.append(ex)
    return explainers, {name: [table] * len(explainers) for name, table in tables.items()}
