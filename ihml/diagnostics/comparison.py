"""Whether one model predicts better than another, by their scores on the same rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.metrics import COST, LOG_LOSS, by_bin, cost_of
from ihml.core.outcomes import Outcomes
from ihml.core.rows import Rows
from ihml.core.thresholds import FEW_EVENTS, SMALL
from ihml.diagnostics.cutoffs import checked_costs
from ihml.diagnostics.groups import groups_by
from ihml.diagnostics.time import periods, shown_times
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers, method
from ihml.methods.outcomes import is_every_labelled_row, main_score, outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.comparison import ComparisonPart, ScoreComparison

COLUMNS = ["other", "metric", "value", "low", "high"]
ENOUGH = f"{SMALL} rows and {FEW_EVENTS} events"


@method
def compare_scores(
    ex: Explainer,
    other: Explainers,
    by: str | None = None,
    time: str | None = None,
    costs: Mapping[str, float] | None = None,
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
    costs : dict, optional
        As in `cutoffs`, to compare the cost of the models' decisions too, each at its own threshold.

    Returns
    -------
    ScoreComparison
        Its table has other, metric (RMSE, or ROC AUC for classifiers), value, low and high. With ``by``
        or ``time``, it starts with group and rows, and leaves out groups of under 30 rows or 10 events.

    Notes
    -----
    The difference is taken row by row. This is a sharper test than two separate intervals, which can overlap
    although one model is better in nearly every row. Classifiers are compared in ranking, probabilities and
    cost, which ``.overall`` lists. Those intervals hold together at 95%, as do the groups'. Models that are
    scored against different targets are not compared.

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
    if by and time:
        raise IhmlError("Pass by or time, not both.")
    ex = ex._timed(time)
    rows, seen = paired(ex, second)
    metric = main_score(ex)
    metrics = {one: one for one in ([metric, LOG_LOSS] if ex.classes else [metric])}
    if costs is not None:
        if len(ex.classes) != 2:
            raise IhmlError("costs go with a model of two classes. Leave them out.")
        metrics[COST] = cost_of(*checked_costs(costs))
    gaps = {name: one.gap(seen, len(metrics)) for name, one in metrics.items()}
    if seen.is_too_little or math.isnan(gaps[metric].low):
        raise NotApplicable(f"There are too few rows to rank the models: that takes {ENOUGH}.")
    table, left_out = pd.DataFrame([(second.name, metric.name, *gaps[metric])], columns=COLUMNS), 0
    if by := by or time:
        by = find_column(ex.table, by, "column")
        codes, names = (
            periods(shown_times(ex, by, rows), ex.labels, seen) if time else groups_by(ex, by, rows)
        )
        groups = by_bin(seen, codes, ex.labels.privacy.smallest_group)
        groups = {
            code: own for code, own in groups.items() if not own.is_too_little and not math.isnan(metric(own))
        }
        if not groups:
            raise NotApplicable(f"No group by {ex.labels.name(by)} has the {ENOUGH} that a ranking takes.")
        lines = [
            (names[code], len(own), second.name, metric.name, *metric.gap(own, len(groups)))
            for code, own in groups.items()
        ]
        table, left_out = pd.DataFrame(lines, columns=["group", "rows", *COLUMNS]), len(names) - len(groups)
    made = len(rows), ex.seed, is_every_labelled_row(ex, rows)
    part = ComparisonPart(
        ex.whole_subject, table, *made, other=second.name, gaps=gaps, by=by, left_out=left_out
    )
    return ScoreComparison((part,))


def paired(ex: Explainer, second: Explainer) -> tuple[Rows, Outcomes]:
    """The rows on which both are scored, and the first model's outcomes with the second's as their rival."""
    for one in (ex, second):
        one.require_target("A comparison of scores")
    count = min(len(scored_rows(one)) for one in (ex, second))
    rows, others = (scored_rows(one, most=count) for one in (ex, second))
    own, theirs = (list(map(str, one.classes)) for one in (ex, second))
    if set(own) != set(theirs) or not np.array_equal(rows.positions, others.positions):
        raise NotApplicable("The models are not scored on the same rows and classes, so neither is ranked.")
    seen, rival = outcomes(ex, rows), outcomes(second, others)
    actual, rival_on_these = rival.actual, replace(seen, predicted=rival.predicted, epsilon=rival.epsilon)
    if ex.classes:  # which the second model may have in another order
        place = np.array([own.index(label) for label in theirs])
        actual = place[rival.actual.astype(np.intp)]
        rival_on_these = replace(
            rival_on_these, predicted=rival.predicted[:, np.argsort(place)], votes=place[rival.decided]
        )
    if not np.allclose(seen.actual, actual, rtol=1e-6, atol=0):
        targets = [one.subject.target_name for one in (ex, second)]
        which = "different values of the target" if len(set(targets)) == 1 else " and ".join(targets)
        raise NotApplicable(f"{ex.name} and {second.name} are scored against {which}, so neither is ranked.")
    return rows, replace(seen, rival=rival_on_these)
