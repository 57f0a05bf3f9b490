"""Fit the user's model and table to each other."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import IhmlError, quoted
from .calling import Call, Calls, calls, is_survival, require_fitted
from .conform import Conformer, is_unnamed
from .model import Model
from .names import matches
from .outputs import examined, with_exposure, with_labels
from .schema import declared_columns, declared_count, expectations
from .target import read_target
from .unwrap import is_a, unwrap

PROBE_ROWS = 64
EXPOSURE_ROWS = 20_000
ASK_FOR_FEATURES = "List the model's columns: --features, data.features or Explainer(features=...)."


@dataclass(frozen=True)
class Adapted:
    model: Model
    conform: Conformer  # any table of the user's -> `model.columns`, typed for the model
    X: pd.DataFrame  # what that made of the table at hand
    notes: tuple[str, ...] = ()  # what a reader should know about how the two were matched
    scored: bool = True  # whether the target can be compared with the predictions


def adapt(
    source: Any,
    given: Any,
    table: pd.DataFrame,
    y: pd.Series | None,
    *,
    predict: Callable[..., Any] | None,
    output: Any,
    features: Sequence[str] | None,
    reserved: Sequence[str],
    exposure: str | None,
) -> Adapted:
    """``table`` is ``given`` as a DataFrame. ``reserved`` columns are features only if the model says so."""
    notes, scored = list(getattr(source, "ihml_notes_", ())), True
    if predict is None:
        require_fitted(source)
        if is_survival(source):
            if output != "risk":
                raise IhmlError(
                    "This is a survival model. To explain its risk score, set output to 'risk'; "
                    "for anything else, say how to call it with predict."
                )
            notes.append(
                "It is a survival model. Its risk score is explained, and not compared with a target."
            )
            y, scored = None, False
    # A function that wraps a model may prepare the table itself, so the model's own demands may not hold.
    inputs, declared = input_columns(source, table, features, reserved, predict is not None, notes)
    columns = (*(name for name in inputs if name != exposure), *([exposure] if exposure else []))
    conform = Conformer(columns, {}, exposure)
    if predict is None:
        selected = pd.DataFrame(conform.select(table), copy=False)
        conform = replace(conform, expected=expectations(source, inputs, selected))
    notes += conform.unseen(table)
    X = conform(table)

    feed = partial(fed, inputs, labels_for(source, given, inputs, features, predict is not None))
    own = calls(source) if predict is None else Calls(partial(predict, source))
    probe = X.take(np.unique(np.linspace(0, len(X) - 1, PROBE_ROWS).astype(int))).reset_index(drop=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            model = examined(source, Calls(*(one and feed(one) for one in own)), probe, y, output, notes)
            model = with_labels(model, X, y, notes)
            if exposure is not None and exposure not in inputs:
                counts = None if y is None else read_target(y, model.classes)[:EXPOSURE_ROWS]
                model = with_exposure(model, exposure, X[:EXPOSURE_ROWS], counts, feed)
    except IhmlError:
        raise
    except Exception as error:
        mend = "Check that this is the table that it was made for." if declared else ASK_FOR_FEATURES
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise IhmlError(" ".join([f"The model failed on the table ({cause}).", *notes, mend])) from error
    limits.require_within("Classes", len(model.classes), limits.CLASSES, "Explain one through predict.")
    overridden = model.overridden or predict is not None
    model = replace(model, columns=columns, inputs=tuple(inputs), exposure=exposure)
    model = replace(model, overridden=overridden, declared=declared)
    return Adapted(model, conform, X, tuple(notes), scored)


def input_columns(
    source: Any,
    table: pd.DataFrame,
    features: Sequence[str] | None,
    reserved: Sequence[str],
    overridden: bool,
    notes: list[str],
) -> tuple[list[str], bool]:
    """The columns that the model is given, and whether anyone has said which they are."""
    named = None if overridden and features else declared_columns(source)
    if named and (is_a(unwrap(source).final, "lightgbm") or hasattr(source, "takes_text_")):
        # These put underscores for spaces, and read by position.
        own = {name.replace(" ", "_"): name for name in table.columns}
        named = [name if name in table else own.get(name, name) for name in named]
    if named:
        if features and len(matches(named, features)) != max(len(named), len(features)):
            raise IhmlError(f"The model names its own columns, {quoted(named)}. Leave features out.")
        return list(named), True
    if features is not None and (not features or len(set(features)) < len(features)):
        raise IhmlError("features must name at least one column, and each only once.")
    columns = list(features or (name for name in table.columns if name not in reserved))
    count = None if overridden else declared_count(source)
    if count is not None and count != len(columns):
        raise IhmlError(
            f"The model takes {count:,} columns without names, but is given {len(columns):,}. "
            f"{ASK_FOR_FEATURES}"
        )
    if not columns:
        raise IhmlError("The table has no column beside the target. Add the model's features.")
    if count is not None and not features and not is_unnamed(table):
        notes.append(f"It does not name its columns, so it is given the table’s {count:,} in their order.")
    return columns, count is not None or features is not None


def labels_for(
    source: Any, given: Any, inputs: list[str], features: Sequence[str] | None, overridden: bool
) -> list[Any] | None:
    """The column labels that the model expects; None for an array."""
    named = declared_columns(source)
    if not overridden and named is None and declared_count(source) is not None:
        return None
    if features is not None or named:
        return inputs
    if isinstance(given, np.ndarray) and given.dtype.names is None:
        return None
    own = {str(label): label for label in getattr(given, "columns", ())}
    return [own.get(name, name) for name in inputs]


def fed(inputs: list[str], labels: list[Any] | None, call: Call) -> Call:
    """``call`` for a table of the model's columns and the exposure."""

    def with_its_own_table(table: pd.DataFrame) -> Any:
        table = table if list(table.columns) == inputs else table[inputs]
        if labels is None:
            return call(table.to_numpy())
        return call(table if labels == inputs else table.set_axis(labels, axis=1))

    return with_its_own_table
