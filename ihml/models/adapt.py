"""Fit the user's model and table to each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .model import Model


@dataclass(frozen=True)
class Adapted:
    model: Model
    conform: Callable[[Any], pd.DataFrame]  # any table of the user's -> `model.columns`, typed for the model
    notes: tuple[str, ...] = ()  # what a reader should know about how the two were matched


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame with a default index and names that are strings."""
    return pd.DataFrame(table).rename(columns=str).reset_index(drop=True)


def adapt(
    source: Any,
    table: pd.DataFrame,
    y: pd.Series | None,
    *,
    predict: Callable[..., Any] | None,
    output: Any,
    features: Sequence[str] | None,
    reserved: Sequence[str],
    exposure: str | None,
) -> Adapted:
    """``reserved`` columns (target, weights, exposure) are features only if the model says so."""
    declared = features if features is not None else getattr(source, "feature_names_in_", None)
    columns = tuple(declared) if declared is not None else tuple(c for c in table if c not in reserved)
    classes = tuple(np.asarray(getattr(source, "classes_", ())).tolist())
    if predict is not None:
        respond = partial(predict, source)
    else:
        respond = source.predict_proba if classes else getattr(source, "predict", source)
    final = source[-1] if hasattr(source, "steps") else source
    margin = None
    if classes and hasattr(final, "get_booster"):
        margin = partial(source.predict, output_margin=True)
    elif classes:
        margin = getattr(source, "decision_function", None)
    model = Model(
        source,
        respond,
        margin,
        classes,
        link="identity" if not classes else "logit" if len(classes) == 2 else "softmax",
        additive_scale="link" if margin else "response",
        columns=columns,
        overridden=predict is not None,
        declared=declared is not None,
    )
    return Adapted(model, lambda other: as_frame(other)[list(columns)])
