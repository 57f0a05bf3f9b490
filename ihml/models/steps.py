"""Which of scikit-learn's steps work column by column."""

from typing import Any

import numpy as np
from scipy import sparse

from ihml.core.rows import Ints
from ihml.models import unwrap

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
    return [step for step in unwrap.acting_steps(model) if not does_nothing(step)]
