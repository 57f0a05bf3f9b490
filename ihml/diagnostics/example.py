"""The few things with which a method can be carried out by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihml.core.privacy import Privacy
from ihml.core.rows import Floats
from ihml.explainer import Explainer
from ihml.methods.method import feature_names

ROWS, VALUES = 500, 4


class WorkedExample(NamedTuple):
    """What `worked_example` returns.

    Attributes
    ----------
    ex : Explainer
        The explainer, for one class only.
    rows : pandas.DataFrame
        The drawn rows, with the model's columns.
    actual : numpy.ndarray or None
        Their targets: numbers, or positions among the classes.
    feature : str
        The chosen feature.
    values : list
        A few of its values.
    """

    ex: Explainer  # for one class
    rows: pd.DataFrame  # of the model's columns
    actual: Floats | None  # their targets: numbers, or positions among the classes
    feature: str
    values: list[Any]  # a few of that feature's


def worked_example(ex: Explainer, features: Sequence[str]) -> WorkedExample:
    """Draw rows, a feature and a few of its values, with which to work a method by hand.

    Parameters
    ----------
    ex : Explainer
        The model and its table.
    features : list of str
        The candidates. The first that is not categorical is taken, else the first.

    Returns
    -------
    WorkedExample
        A named tuple of ex, rows, actual, feature and values.

    Notes
    -----
    500 rows are drawn with replacement, by their weights. The values are up to four quantiles of the feature,
    or its commonest levels.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> example = ihml.worked_example(ex, ["age"])
    >>> example.feature, example.rows.shape
    ('age', (500, 2))
    """
    names = feature_names(ex, features)
    feature = next(
        (name for name in names if not ex.feature(name).categorical and ex.X[name].count()), names[0]
    )
    source = ex.sampling.ex  # the training table, even for a case from a test table
    pool = ex.sampling.sample(len(source.rows), labelled=source.has_target)
    drawn = pool.take(ex.sampling.random("example").choice(len(pool), ROWS, p=pool.shares))
    known = drawn.frame[feature].dropna()
    if ex.feature(feature).categorical:
        counts = known.value_counts(sort=False)
        values = counts[counts > 0].sort_values(ascending=False, kind="stable").index[:VALUES]
    else:
        values = (
            known.sort_values().iloc[((np.arange(VALUES) + 0.5) / VALUES * len(known)).astype(int)].unique()
        )
    single = ex._copy()
    single.outputs, single.labels = (
        ex.outputs[:1],
        replace(ex.labels, privacy=Privacy()),
    )  # no level is pooled
    actual = source.y[drawn.positions] if source.y is not None and source.has_target else None
    return WorkedExample(single, drawn.frame, actual, feature, values.tolist())
