"""A model's steps, with the settings that its author chose."""

import inspect
from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import is_a
from ihml.adapters.sklearn import branches, members
from ihml.core.privacy import WITHHELD
from ihml.core.wording import counted
from ihml.explainer import Explainer
from ihml.models.unwrap import acting_steps

# These say how or where a fit ran, which is no part of the model.
UNSHOWN = {
    "n_jobs",
    "nthread",
    "thread_count",
    "verbose",
    "verbosity",
    "silent",
    "copy",
    "device",
}
UNSHOWN |= {"verbose_feature_names_out", "allow_writing_files", "remainder", "logging_level"}


def describe_model(ex: Explainer) -> pd.DataFrame:
    """List the steps of a Pipeline, or the members of an ensemble.

    Parameters
    ----------
    ex : Explainer
        The model.

    Returns
    -------
    pandas.DataFrame
        The columns step, kind and settings.

    Notes
    -----
    Only settings that differ from the library's defaults are listed. A book withholds one that names a
    rare level or a value of a private column.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.describe_model(ex)["kind"].tolist()
    ['LinearRegression']
    """
    return pd.DataFrame(list(lines(ex, ex.model.source, "")), columns=["step", "kind", "settings"])


def lines(ex: Explainer, model: Any, owner: str) -> Iterator[tuple[str, str, str]]:
    steps = [step for step in acting_steps(model) if adapter(step).name]  # a mere choice of columns has none
    for position, step in enumerate(steps, 1):
        number = f"{owner}.{position}".strip(".") if len(steps) > 1 or not owner else owner
        if is_a(step, "sklearn", "ColumnTransformer"):
            for part, _, taken, _ in branches(step):
                passed = isinstance(part, str) or getattr(part, "func", 0) is None
                for _, kind, chosen in [("", "Passed through", "")] if passed else lines(ex, part, number):
                    yield number, kind, "; ".join(filter(None, [counted(len(taken), "column"), chosen]))
            continue
        yield number, adapter(step).name, settings(ex, step)
        # A calibrated model holds a copy of its estimator for each fold.
        inner = members(step)[: 1 if is_a(step, "sklearn", "CalibratedClassifierCV") else None]
        for place, member in enumerate([*inner, *final_of(step)], 1):
            yield from lines(ex, member, f"{number}.{place}")


def final_of(step: Any) -> list[Any]:
    return [step.final_estimator_] if hasattr(step, "final_estimator_") else []


def settings(ex: Explainer, step: Any) -> str:
    shown = chosen_settings(step) | dict.fromkeys(withheld_settings(ex, step), WITHHELD)
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def withheld_settings(ex: Explainer, step: Any) -> list[str]:
    """The names of the chosen settings whose values the book may not print."""
    values, privacy = adapter(step).settings(), ex.labels.privacy
    return [
        name for name in chosen_settings(step) if not privacy.shows_setting(values[name], ex.X, ex.classes)
    ]


def chosen_settings(step: Any) -> dict[str, str]:
    defaults = {
        name: parameter.default
        for kind in reversed(type(step).__mro__)
        if "__init__" in vars(kind)
        for name, parameter in inspect.signature(vars(kind)["__init__"]).parameters.items()
    }
    own = {
        name: named(value)
        for name, value in adapter(step).settings().items()
        if value is not defaults.get(name)
    }
    return {
        name: f"{value:.4g}" if isinstance(value, float) else str(value)
        for name, value in own.items()
        if name not in UNSHOWN and (is_plain(value) or name == "formula") and value != defaults.get(name)
    }


def named(value: Any) -> Any:
    """A function goes by its name."""
    return value.__name__.strip("<>") if inspect.isfunction(value) or isinstance(value, np.ufunc) else value


def is_plain(value: Any) -> bool:
    """Numbers and single words. Longer text may be a path."""
    if isinstance(value, dict):
        return is_plain(tuple(value.items()))
    if isinstance(value, tuple | list):
        return 0 < len(value) < 8 and all(map(is_plain, value))
    if isinstance(value, str):
        return len(value) < 30 and not set(value) & set("/\\")
    return isinstance(value, Number) and not pd.isna(value)
