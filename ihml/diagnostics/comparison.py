"""Whether one model predicts better than another, by their scores on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.binning import split
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.intervals import DRAWS, Bootstrap, Estimate
from ihml.core.metrics import LOG_LOSS, Metric
from ihml.core.outcomes import Outcomes
from ihml.core.thresholds import SMALL
from ihml.diagnostics.groups import LEVELS
from ihml.diagnostics.time import ROWS_PER_PERIOD, periods, read_times
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers, method
from ihml.methods.outcomes import is_every_labelled_row, main_score, outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.performance import ComparisonPart, ScoreComparison

COLUMNS = ["other", "metric", "value", "low", "high"]


@method
def compare_scores(
    ex: Explainer, other: Explainers, by: str | None = None, time: str | None = None
) -> ScoreComparison:
    """Subtract another model's score from this one's, with a 95% interval.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table with the target, or several to compare.
    other : Explainer or list of Explainer
        The other model, on the same rows. A list has one for each of ``ex``.
    by : str, optional
        A column of the table, to compare within each of its groups, as in `group_performance`.
    time : str, optional
        In place of ``by``, a column of dates or numbers, to compare within periods.

    Returns
    -------
    ScoreComparison
        Its table has other, metric (RMSE, or ROC AUC for classifiers), value, low and high. With either
        of the last two, it starts with group and rows, and leaves out groups of under 30 rows.

    Notes
    -----
    Both models are scored on the same 500 bootstrap draws of the rows. This is a sharper test than two
    separate intervals, which can overlap although one model is better in nearly every draw.

    References
    ----------
    .. [1] Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> simple = ihml.Explainer(LinearRegression().fit(X[["bmi"]], y), X, y, name="Simple")
    >>> ihml.compare_scores(ex, simple).table["value"].round(1).tolist()
    [-8.9]
    """
    (second,) = as_explainers(other)
    for one in (ex, second):
        one.require_target("A comparison of scores")
    count = min(len(scored_rows(one)) for one in (ex, second))
    rows, others = (scored_rows(one, most=count) for one in (ex, second))
    if set(map(str, ex.classes)) != set(map(str, second.classes)) or not np.array_equal(
        rows.positions, others.positions
    ):
        raise NotApplicable("The models are not scored on the same rows and classes, so neither is ranked.")
    metric, both = main_score(ex), (outcomes(ex, rows), outcomes(second, others))
    if second.classes != ex.classes:  # the same classes in another order
        order = [list(map(str, second.classes)).index(str(label)) for label in ex.classes]
        both = both[0], replace(both[0], predicted=both[1].predicted[:, order])

    bootstrap = Bootstrap(both[0].weights, ex.sampling.random("comparison"))
    gap = gap_in(metric, both, bootstrap)
    if math.isnan(gap.low):
        raise NotApplicable("These rows are too few or too much alike to rank the models.")
    table = pd.DataFrame([(second.name, metric.name, *gap)], columns=COLUMNS)
    if by and time:
        raise IhmlError("Pass by or time, not both.")
    if by := by or time:
        by, lines = find_column(ex.table, by, "column"), []
        if time:
            codes, names = periods(read_times(ex, by, rows), ex.labels, ROWS_PER_PERIOD)
        else:
            codes, names = split(ex.table[by].iloc[rows.positions], ex.labels, 4, LEVELS, rows.weights)
        for code, name in enumerate(names):
            if (size := int((codes == code).sum())) >= max(SMALL, ex.labels.privacy.smallest_group):
                seen = [one.among(codes == code) for one in both]
                own = gap_in(metric, seen, Bootstrap(seen[0].weights, ex.sampling.random("comparison", name)))
                lines += [(name, size, second.name, metric.name, *own)] * (not math.isnan(own.low))
        if not lines:
            raise NotApplicable(
                f"No group by {ex.labels.name(by)} has {SMALL} rows on which to rank the models."
            )
        table = pd.DataFrame(lines, columns=["group", "rows", *COLUMNS])
    made = len(rows), ex.seed, is_every_labelled_row(ex, rows), {"bootstrap draws": DRAWS}
    loss_gap = gap_in(LOG_LOSS, both, bootstrap) if ex.classes else gap
    part = ComparisonPart(
        ex.whole_subject, table, *made, other=second.name, metric=metric, gap=gap, loss_gap=loss_gap, by=by
    )
    return ScoreComparison((part,))


def gap_in(metric: Metric, both: Sequence[Outcomes], bootstrap: Bootstrap) -> Estimate:
    first_draws, second_draws = (metric.finish(bootstrap.means(metric.scores(one))) for one in both)
    return bootstrap.interval(metric(both[0]) - metric(both[1]), first_draws - second_draws)
