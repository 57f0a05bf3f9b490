"""The steps outside each model, from files, and advice that names files which may hold missing ones."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ihml.core.errors import IhmlError, quoted, require_choice
from ihml.diagnostics.misreading import misreading
from ihml.explainer import Explainer
from ihml.inputs.model_files import load_model
from ihml.models.advice import SCALER, TIDY, MissingSteps, bundled, is_step
from ihml.report.folder.sources import file_of
from ihml.report.settings import SAVED, Settings, overridden

STEP_NAME = re.compile(
    r"(?i)scal|standard|normali[sz]|encod|imput|pre_?proc|transform|pca|^(sc|ss|le|ohe|ct)$"
)
MOST_ROUNDS = 3


def sources_of(settings: Settings, name: str) -> list[str]:
    """The steps of the model of that name."""
    if not isinstance(settings.prepare, dict):
        return settings.prepare
    for key in settings.prepare:
        require_choice("model (in prepare)", key, settings.models)
    return settings.prepare.get(name, [])


def load_models(settings: Settings) -> list[Any]:
    models = [load_model(source) for source in settings.models.values()]
    for source, model in zip(settings.models.values(), models, strict=True):
        if not settings.predict and (advice := bundled(model, f"{shown(source)}:{{}}".format)):
            raise advice
    return models


def shown(source: str | Path) -> str:
    """As the owner would type it."""
    path = Path(source)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def completed_advice(settings: Settings, explainer_of: Callable[[Settings], Explainer]) -> Iterator[None]:
    """Make a refusal name all that is missing, by trying its own advice on the first model."""
    try:
        yield
    except MissingSteps as error:
        advice = error
        for _ in range(MOST_ROUNDS if len(settings.models) == 1 else 0):
            if (more := next_refusal(settings, advice, explainer_of)) is None:
                break
            advice = advice.joined(more)
        raise with_files_beside(advice, settings) from error


def next_refusal(
    settings: Settings, advice: MissingSteps, explainer_of: Callable[[Settings], Explainer]
) -> MissingSteps | None:
    """Only advice that names no other file is tried: nothing is loaded unasked."""
    steps = advice.settings.get("prepare", ())
    if {SCALER, TIDY} & {*steps} or "predict" in advice.settings:
        return None
    try:
        more = misreading(explainer_of(overridden(settings, **advice.settings)))
    except IhmlError as error:
        more = error
    if more is None or (isinstance(more, MissingSteps) and more.cause in advice.cause):
        return None
    if isinstance(more, MissingSteps):
        return more
    if "has a gap" in str(more):
        cause = (
            f"{more} Codes are applied first. Save the rest in clean.py as `def tidy(table)`, with the "
            "numbers from training written out: fillna(28), and not fillna(table.age.median())."
        )
        return MissingSteps(cause, {"prepare": [TIDY]})
    return None


def with_files_beside(advice: MissingSteps, settings: Settings) -> MissingSteps:
    """Steps that are saved with the model, or by their names beside it, take the place of the stand-in."""
    own = [shown(source) for name in settings.models for source in sources_of(settings, name)]
    steps = list(dict.fromkeys([*own, *advice.settings.get("prepare", ())]))
    found = [one for source in settings.models.values() for one in saved_steps(source) if one not in steps]
    cause = advice.cause
    if found:
        cause += f" Beside the model, {quoted(found)} may hold what it lacks."
        scalers = [one for one in found if re.search(r"(?i)scal|standard|normali|\bs[cs]\b", Path(one).name)]
        if SCALER in steps or (TIDY in steps and scalers):
            steps = [one for one in steps if one != SCALER] + (scalers or found)
    elif SCALER in steps and SCALER in own:
        cause += " A scaler is named already, so it may not be the one from training."
    more = {"prepare": steps} if "prepare" in advice.settings else {}
    return MissingSteps(cause, {**advice.settings, **more})


def saved_steps(source: str) -> list[str]:
    file = file_of(source)
    if file is None or not file.is_file():
        return []
    found = [
        shown(one)
        for one in sorted(file.parent.iterdir())
        if one != file and one.suffix.lower() in SAVED and STEP_NAME.search(one.stem)
    ]
    if str(file) != source and file.suffix != ".py":  # a bundle, which has been loaded once already
        with suppress(IhmlError):
            bundle = load_model(file)
            items = bundle.items() if isinstance(bundle, dict) else enumerate(bundle)
            found += [f"{shown(file)}:{key}" for key, one in items if is_step(one)]
    return found
