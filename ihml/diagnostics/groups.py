"""How the model does in each group of a named column."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ihml.core.binning import OTHER, Groups, split
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.intervals import Estimate, mean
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
    Metric,
    by_bin,
    estimates,
)
from ihml.core.outcomes import Outcomes
from ihml.core.privacy import is_id_like
from ihml.core.rows import Rows
from ihml.core.thresholds import SMALL
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.outcomes import outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.groups import Gap, GroupPerformance, GroupsPart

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
        Any column of ``ex.table``; the model need not use it. Up to 15 values are each a group, whatever
        their type. More numbers or dates are cut at their quartiles, and of more levels the 15 commonest are
        kept.

    Returns
    -------
    GroupPerformance
        Its table has group, rows, small (under 30 rows), metric, value, low and high.

    Notes
    -----
    A regressor gets its mean prediction and errors, and a classifier its selection, true positive and false
    positive rates. Without a target, only the predictions are compared. The intervals are those of
    `performance`, widened so that they hold together over the groups.

    The summary tests every pair of groups in the share selected, in both error rates, and in actual against
    predicted. It splits a gap in decisions into the part that the outcomes account for, and the rest.

    References
    ----------
    .. [1] Newcombe, R. G. (1998). Interval Estimation for the Difference between Independent Proportions.
       Statistics in Medicine 17(8).
    .. [2] Kitagawa, E. M. (1955). Components of a Difference Between Two Rates. Journal of the American
       Statistical Association 50(272).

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
    codes, names = groups_by(ex, column, rows)
    privacy, sizes = ex.labels.privacy, np.bincount(codes)
    least = privacy.smallest_group
    everyone, parts = outcomes(ex, rows), []
    of_predictions, of_errors = FOR_CLASSES if ex.classes else FOR_AMOUNTS
    if ex.has_target and np.nanmin(everyone.actual) >= 0 and everyone.predicted.mean() > 0:
        of_errors = [*of_errors, ACTUAL_TO_PREDICTED]
    tested = [MEAN_ERROR]
    if ex.classes:
        tested = [SELECTION_RATE, FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE, ACTUAL_TO_PREDICTED]
    elif ACTUAL_TO_PREDICTED in of_errors and (ex.exposure or ex.model.family.power):
        tested = [ACTUAL_TO_PREDICTED]
    for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True):
        whole = replace(everyone, covered=(output,) if ex.classes else ())
        groups = {names[code]: members for code, members in by_bin(whole, codes, least).items()}
        lines = []
        for name, members in groups.items():
            for seen, metrics in ((members, of_predictions), (members.labelled, of_errors)):
                if privacy.enough(len(seen)):
                    found = estimates(metrics, seen, len(groups))
                    lines += [
                        (name, len(members), len(members) < SMALL, one.name, *found[one]) for one in found
                    ]
        tests = max(1, math.comb(len(groups), 2) * len(tested) * len(ex.outputs))
        part = GroupsPart(
            subject,
            pd.DataFrame(lines, columns=["group", "rows", "small", "metric", "value", "low", "high"]),
            len(rows),
            ex.seed,
            ex.sampling.is_whole(rows),
            column=column,
            gaps=list(gaps_between(groups, tested, max(SMALL, least), tests)),
            tests=tests,
            error_scale=error_scale(whole.labelled) if MEAN_ERROR in tested and ex.has_target else math.nan,
            threshold=ex.for_output(ex.classes[output]).threshold if ex.classes else None,
            is_feature=column in ex.features,
            withheld=int(sizes[~privacy.enough(sizes)].sum()),
        )
        parts.append(part)
    return GroupPerformance(tuple(parts))


def groups_by(ex: Explainer, column: str, rows: Rows) -> Groups:
    """A column of few values is taken value by value, since its numbers may be codes."""
    values, name, privacy = ex.table[column].iloc[rows.positions], ex.labels.name(column), ex.labels.privacy
    privacy.require_shown(column, name, "groups")
    is_few = values.nunique() <= LEVELS
    found = split(values.astype("category") if is_few else values, ex.labels, 4, LEVELS, rows.weights)
    counts = values.value_counts().to_numpy()
    # In a small test table, even real groups have one row each.
    if ex._training is None and not is_few and found.names[0] == OTHER and is_id_like(counts[counts > 0]):
        raise IhmlError(f"Nearly every row has its own value of {column!r}. Name a column that holds groups.")
    if found.names[0] == OTHER or not privacy.enough(np.bincount(found.codes).max()):
        raise NotApplicable(f"No group by {name} has enough rows to be shown.")
    return found


def error_scale(seen: Outcomes) -> float:
    """Twice the typical error; for an amount that is never negative, its mean if that is less."""
    level = mean(seen.actual, seen.weights) if seen.actual.min() >= 0 else 0
    return min(2 * RMSE(seen), level or math.inf) or math.inf


def gaps_between(
    groups: Mapping[str, Outcomes], metrics: Sequence[Metric], least: int, tests: int
) -> Iterator[Gap]:
    """For each metric, every pair of groups that have ``least`` rows."""
    for metric in metrics:
        rows = {name: seen if metric is SELECTION_RATE else seen.labelled for name, seen in groups.items()}
        found = {name: metric.estimate(seen, tests) for name, seen in rows.items() if len(seen) >= least}
        defined = [name for name, one in found.items() if math.isfinite(one.value)]
        for pair in combinations(sorted(defined, key=lambda name: -found[name].value), 2):
            yield gap_in(metric, pair, found[pair[0]], found[pair[1]])


def gap_in(metric: Metric, pair: tuple[str, str], high: Estimate, low: Estimate) -> Gap:
    if metric is MEAN_ERROR:
        return Gap(metric, pair, (high.value, low.value), high.minus(low))
    is_complement = metric.is_share and high.value + low.value > 1  # the rarer side has the larger ratio
    if is_complement:
        pair, high, low = (pair[1], pair[0]), low.negated().plus(1), high.negated().plus(1)
    return Gap(metric, pair, (high.value, low.value), high.over(low), is_complement)
