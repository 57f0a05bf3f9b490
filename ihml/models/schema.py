"""What a fitted model says about its table: which columns, and of which kind."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .unwrap import flatten, is_a, members, unwrap

Names = Sequence[str | None]  # the user's column behind each input of a step; None once it is transformed

ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")


class Expected(NamedTuple):
    """A column of numbers, unless it is ``categorical``."""

    categorical: bool = False
    levels: tuple[Any, ...] | None = None  # as in training, where the model keeps them
    coded: bool = False  # the model reads a pandas categorical's codes


def declared_columns(model: Any) -> list[str] | None:
    """The names of the columns that the model uses, in its order, if it keeps them."""
    steps, final, _ = unwrap(model)
    first = steps[0] if steps else final
    if is_a(first, "lightgbm"):
        names = getattr(first, "booster_", first).feature_name()
        return None if names[0] == "Column_0" else names
    if is_a(first, "xgboost", "Booster"):
        return first.feature_names
    if is_a(first, "catboost"):
        return None if first.feature_names_[0] == "0" else first.feature_names_
    if is_a(first, "statsmodels"):
        return _regressors(first.model)
    if is_a(first, "mlflow"):
        schema = first.metadata.get_input_schema()
        return schema.input_names() if schema and schema.has_input_names() else None
    if not hasattr(first, "feature_names_in_"):
        return next(map(declared_columns, members(first)), None)
    names = list(map(str, first.feature_names_in_))
    if is_a(first, "sklearn", "ColumnTransformer"):
        return [names[i] for i in sorted({i for _, _, taken, _ in branches(first) for i in taken})]
    own = [declared_columns(member) or names for member in members(first)]
    used = set().union(*own) if own else set(names)
    return [name for name in names if name in used] or names


def declared_count(model: Any) -> int | None:
    """How many columns a model without names takes."""
    steps, final, _ = unwrap(model)
    first = steps[0] if steps else final
    if is_a(first, "xgboost", "Booster"):
        return first.num_features()
    if is_a(first, "lightgbm", "Booster"):
        return first.num_feature()
    if is_a(first, "catboost"):
        return len(first.feature_names_)
    if is_a(first, "statsmodels"):
        return sum(name != "const" for name in first.model.exog_names[: first.model.exog.shape[1]])
    return getattr(first, "n_features_in_", None)


def _regressors(model: Any) -> list[str] | None:
    if not hasattr(model, "formula"):
        named = isinstance(model.data.orig_exog, pd.DataFrame)
        return [str(name) for name in model.data.orig_exog if name != "const"] if named else None
    terms = str(model.formula).partition("~")[2]
    return [name for name in model.data.frame if mentions(terms, str(name))]


def mentions(formula: str, name: str) -> int:
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}(?![\w(])", formula))


def branches(step: Any) -> list[tuple[Any, Any, Any, slice]]:
    """A ColumnTransformer's parts: transformer, selector as given, input positions, output positions."""
    parts = [
        (part, selector, np.array(step._transformer_to_input_indices[name]), step.output_indices_[name])
        for name, part, selector in step.transformers_
    ]
    return [part for part in parts if part[3].stop > part[3].start]


def fitted_inputs(step: Any, given: Sequence[Any]) -> list[Any]:
    """The columns to which a step's positions refer. A ColumnTransformer is not given those that it drops."""
    lacks_some = is_a(step, "sklearn", "ColumnTransformer") and len(given) != step.n_features_in_
    return list(step.feature_names_in_ if lacks_some else given)


def expectations(model: Any, columns: Names, table: pd.DataFrame | None = None) -> dict[str, Expected]:
    """By column, as far as the model shows it. ``table`` settles which columns LightGBM's levels are for."""
    found: dict[str | None, Expected] = {}

    def note(name: str | None, expected: Expected) -> None:
        if name not in found or expected.categorical > found[name].categorical or expected.coded:
            found[name] = expected

    def through(part: Any, names: Names) -> Names:
        for _, step in [] if isinstance(part, str) else flatten(part):
            names = one_step(step, fitted_inputs(step, names))
        return names

    def one_step(step: Any, names: Names) -> Names:
        if is_a(step, "sklearn", "ColumnTransformer") and names:
            outputs: list[str | None] = []
            for part, _, taken, made in branches(step):
                kept, width = through(part, [names[i] for i in taken]), made.stop - made.start
                outputs += [*kept, *[None] * width][:width]
            return outputs
        if is_a(step, "sklearn", "FunctionTransformer"):
            return names if step.func is None else []
        if is_a(step, "sklearn", "SimpleImputer") and step.strategy not in ("mean", "median"):
            return names if pd.notna(step.statistics_).all() else []
        for member in members(step):
            through(member, names)
        if not members(step):
            for name, expected in zip(names, _inputs_of(step, names, table), strict=False):
                note(name, expected)
        return []

    through(model, columns)
    return {name: expected for name, expected in found.items() if name is not None}


def _inputs_of(step: Any, names: Names, table: pd.DataFrame | None) -> list[Expected]:
    """What a step that holds no other takes in each position; nothing, if it is of an unknown kind."""
    special: dict[int, Expected]
    if is_a(step, "sklearn", *ENCODERS):
        return [Expected(True, tuple(levels.tolist())) for levels in step.categories_]
    if is_a(step, "xgboost"):
        special = _of_xgboost(step.get_booster() if hasattr(step, "get_booster") else step)
    elif is_a(step, "lightgbm"):
        special = _of_lightgbm(getattr(step, "booster_", step), names, table)
    elif is_a(step, "catboost"):
        texts = [*step.get_cat_feature_indices(), *step.get_text_feature_indices()]
        special = dict.fromkeys(texts, Expected(True))
    elif is_a(step, "statsmodels") and hasattr(step.model, "formula"):
        return _of_formula(step.model, names)
    elif hasattr(step, "takes_text_"):
        return [Expected(text) for text in step.takes_text_]
    elif getattr(step, "is_categorical_", None) is not None:
        encoder = next(one for _, one, _ in step._preprocessor.transformers_ if hasattr(one, "categories_"))
        special = dict(zip(np.flatnonzero(step.is_categorical_), _inputs_of(encoder, (), None), strict=True))
    elif _takes_numbers(step):
        special = {}
    else:
        return []
    return [special.get(position, Expected()) for position in range(len(names))]


def _takes_numbers(step: Any) -> bool:
    package, _, area = type(step).__module__.partition(".")
    holds_others = hasattr(step, "estimator") and not is_a(step, "sklearn", "BaseForest")
    return package == "sklearn" and not (holds_others or area.startswith(("dummy", "feature_", "pipeline")))


def _of_xgboost(booster: Any) -> dict[int, Expected]:
    positions = [position for position, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    stored = []
    if positions and hasattr(booster, "get_categories"):  # since XGBoost 3.1
        stored = [levels for _, levels in booster.get_categories(export_to_arrow=True).to_arrow() or ()]

    def levels(position: int) -> tuple[Any, ...] | None:
        if position >= len(stored) or stored[position] is None:
            return None
        if stored[position].type != "string":
            return tuple(stored[position].to_pylist())
        # XGBoost garbles all but ASCII, unless it is new enough to store the names under this key.
        raw = stored[position].view("binary").to_pylist()
        whole = all(map(bytes.isascii, raw)) or b"utf8_bytes" in booster.save_raw("ubj")
        return tuple(name.decode() for name in raw) if whole else None

    return {position: Expected(True, levels(position), coded=True) for position in positions}


def _of_lightgbm(booster: Any, names: Names, table: pd.DataFrame | None) -> dict[int, Expected]:
    """It keeps the levels of its pandas categoricals in order, but not which columns those were."""
    stored = booster.pandas_categorical or []
    ranges = re.findall(r"\nfeature_infos=(.*)", booster.model_to_string(num_iteration=1))[0].split()
    # A number's range is in brackets. That of an ordered categorical is too, and a constant has "none".
    positions = [k for k, described in enumerate(ranges) if not described.startswith(("[", "none"))]
    if stored and len(positions) != len(stored):
        if table is None:
            return dict.fromkeys(range(len(names)), Expected(True))
        texts = [k for k, name in enumerate(names) if name and table[name].dtype.kind not in "biuf"]
        positions = texts if len(texts) == len(stored) else sorted({*positions, *texts})
    if len(positions) != len(stored):
        return {}
    return {k: Expected(True, tuple(levels), coded=True) for k, levels in zip(positions, stored, strict=True)}


def _of_formula(model: Any, names: Names) -> list[Expected]:
    found = []
    for name in map(str, names):
        column, terms = model.data.frame[name], str(model.formula)
        as_levels = len(re.findall(rf"C\(\s*{re.escape(name)}\s*[,)]", terms)) == mentions(terms, name)
        if as_levels or column.dtype.kind == "O":
            found.append(Expected(True, tuple(pd.Categorical(column).categories.tolist())))
        else:
            found.append(Expected(column.dtype.kind not in "biuf"))
    return found
