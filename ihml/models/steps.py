"""Which steps of a Pipeline work column by column, and where each of their outputs comes from."""

import copy
import re
from typing import Any

import numpy as np
from scipy import sparse

from ihml.adapters.sklearn import branches
from ihml.models import unwrap
from ihml.core.rows import Ints

SELECTORS = {
    *("GenericUnivariateSelect", "RFE", "RFECV", "SelectFdr", "SelectFpr", "SelectFromModel", "SelectFwe"),
    *("SelectKBest", "SelectPercentile", "SequentialFeatureSelector", "VarianceThreshold"),
}
COLUMNWISE = SELECTORS | {
    *("Binarizer", "MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"),
    *("KBinsDiscretizer", "PowerTransformer", "QuantileTransformer", "SplineTransformer"),
    *("MissingIndicator", "SimpleImputer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"),
}


class Take:
    """The step by which bagging hands a member some of the columns."""

    def __init__(self, positions: Ints) -> None:
        self.positions = positions

    def transform(self, table: Any) -> Any:
        return (table.tocsr() if sparse.issparse(table) else np.asarray(table))[:, self.positions]


def kind(step: Any) -> str:
    """The name of a class of scikit-learn's own. A subclass may do anything, so it has none."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def does_nothing(step: Any) -> bool:
    if kind(step) == "FunctionTransformer":
        return step.func is None and not step.validate
    return step is None or (isinstance(step, str) and step == "passthrough")


def flatten(model: Any) -> list[Any]:
    """The steps that change anything on the way to a prediction."""
    return [step for step in unwrap.flatten(model) if not does_nothing(step)]


def trace(step: Any, owner: Ints) -> Ints | None:
    """The owner of each output column, given that of each input; None if the step may mix columns."""
    for one in flatten(step):
        traced = _trace_one(one, owner)
        if traced is None:
            return None
        owner = traced
    return owner


def _trace_one(step: Any, owner: Ints) -> Ints | None:
    parts: list[Any]
    if isinstance(step, Take):
        return owner[step.positions]
    if kind(step) in COLUMNWISE:
        # scikit-learn names each output after its input, so inputs named by position reveal the mapping.
        nameless = copy.copy(step)
        vars(nameless).pop("feature_names_in_", None)
        names = nameless.get_feature_names_out([f"<{position}>" for position in range(len(owner))])
        return owner[[int(re.findall(r"<(\d+)>", name)[0]) for name in names]]
    if kind(step) == "FunctionTransformer":
        return owner if step.func is None or isinstance(step.func, np.ufunc) else None
    if kind(step) == "FeatureUnion":
        parts = [trace(part, owner) for _, part in step.transformer_list if part != "drop"]
    elif kind(step) == "ColumnTransformer":
        parts = [
            # Whatever is made from a single column belongs to that column.
            np.full(outputs.stop - outputs.start, owner[inputs[0]])
            if len(set(owner[inputs])) == 1
            else trace(part, owner[inputs])
            for part, _, inputs, outputs in branches(step)
        ]
    else:
        return None
    return None if any(part is None for part in parts) else np.concatenate(parts)
