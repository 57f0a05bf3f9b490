"""How the model does in each group of a named column."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.binning import OTHER, split
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.intervals import DRAWS, Bootstrap
from ihml.core.metrics import (
    ACTUAL_RATE,
    ACTUAL_TO_PREDICTED,
    ERROR_RATE,
    FALSE_POSITIVE_RATE,
    MAE,
    MEAN_ACTUAL,
    MEAN_ERROR,
    MEAN_PREDICTION,
    RMSE,
    ROC_AUC,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    estimates,
)
from ihml.core.thresholds import SMALL
from ihml.diagnostics.gaps import gaps_between, labelled
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.outcomes import outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.performance import GroupPerformance, GroupsPart

LEVELS = 15
# The metrics that need only predictions, and those that need the target too.
FOR_AMOUNTS = [MEAN_PREDICTION], [MAE, MEAN_ERROR, RMSE, MEAN_ACTUAL]
FOR_CLASSES = (
    [SELECTION_RATE, MEAN_PREDICTION],
    [TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE, ACTUAL_RATE, ERROR_RATE, ROC_AUC],
)


@method
def group_performance(ex: Explainer, column: str) -> GroupPerformance:
    """Compare predictions and errors between groups of rows, with 95% intervals.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    column : str
        Any column of ``ex.table``; the model need not use it. Numbers and dates are cut at their quartiles.
        Of other columns, the 15 commonest levels are kept.

    Returns
    -------
    GroupPerformance
        Its table has group, rows, small (under 30 rows), metric, value, low and high.

    Notes
    -----
    A regressor gets its mean prediction and errors, and a classifier its selection, true positive and false
    positive rates. Without a target, only the predictions are compared. The intervals are those of
    `performance`.

    References
    ----------
    .. [1] Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap.
    .. [2] Wilson, E. B. (1927). Probable Inference, the Law of Succession, and Statistical Inference. Journal
       of the American Statistical Association 22(158).

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.group_performance(ex, "sex").table.query("metric == 'RMSE'")["value"].round(1).tolist()
    [55.4, 51.2]
    """
    column = find_column(ex.table, column, "group column")
    rows = scored_rows(ex, labelled=False)
    codes, names = split(ex.table[column].iloc[rows.positions], ex.labels, 4, LEVELS, rows.weights)
    if names[0] == OTHER:
        raise IhmlError(f"Nearly every row has its own value of {column!r}. Name a column that holds groups.")
    least, sizes = ex.labels.privacy.smallest_group, np.bincount(codes)
    if sizes.max() < least:
        raise NotApplicable(f"No group by {ex.labels.name(column)} has {least} rows, so none is shown.")
    everyone, parts = outcomes(ex, rows), []
    of_predictions, of_errors = FOR_CLASSES if ex.classes else FOR_AMOUNTS
    if ex.has_target and np.nanmin(everyone.actual) >= 0 and everyone.predicted.mean() > 0:
        of_errors = [*of_errors, ACTUAL_TO_PREDICTED]
    for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True):
        whole = replace(everyone, covered=(output,) if ex.classes else ())
        groups = {name: whole.among(codes == code) for code, name in enumerate(names)}
        lines = []
        for name, members in groups.items():
            random = ex.sampling.random("groups", column, name)
            for seen, metrics in ((members, of_predictions), (labelled(members), of_errors)):
                if len(seen) >= least:  # a mean over fewer rows would give them away
                    found = estimates(metrics, seen, Bootstrap(seen.weights, random))
                    lines += [
                        (name, len(members), len(members) < SMALL, one.name, *found[one]) for one in found
                    ]
        table = pd.DataFrame(lines, columns=["group", "rows", "small", "metric", "value", "low", "high"])
        part = GroupsPart(
            subject,
            table,
            len(rows),
            ex.seed,
            ex.sampling.is_whole(rows),
            {"bootstrap draws": DRAWS},
            column=column,
            gaps=gaps_between(groups, max(SMALL, least), as_ratio=ACTUAL_TO_PREDICTED in of_errors),
            threshold=ex.for_output(ex.classes[output]).threshold if ex.classes else None,
            exposure=ex.exposure,
            withheld=int(sizes[sizes < least].sum()),
        )
        parts.append(part)
    return GroupPerformance(tuple(parts))
