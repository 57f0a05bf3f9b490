"""Whether one model predicts better than another, by their scores on the same rows."""

import math

import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable
from ihml.core.intervals import DRAWS, Bootstrap
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers, method
from ihml.methods.outcomes import is_every_labelled_row, main_score, outcomes, scored_rows
from ihml.results.performance import ComparisonPart, ScoreComparison


@method
def compare_scores(ex: Explainer, other: Explainers) -> ScoreComparison:
    """Subtract another model's score from this one's, with a 95% interval.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table with the target, or several to compare.
    other : Explainer or list of Explainer
        The other model, on the same rows. A list has one for each of ``ex``.

    Returns
    -------
    ScoreComparison
        Its table has other, metric (RMSE, or ROC AUC for classifiers), value, low and high.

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
    if ex.classes != second.classes or not np.array_equal(rows.positions, others.positions):
        raise NotApplicable("The models are not scored on the same rows and classes, so neither is ranked.")
    metric, bootstrap = (
        main_score(ex),
        Bootstrap(rows.weights, ex.sampling.random("comparison")),
    )
    seen = outcomes(ex, rows), outcomes(second, others)
    first_draws, second_draws = (metric.finish(bootstrap.means(metric.scores(one))) for one in seen)
    gap = bootstrap.interval(metric(seen[0]) - metric(seen[1]), first_draws - second_draws)
    if math.isnan(gap.low):
        raise NotApplicable("These rows are too few or too much alike to rank the models.")
    table = pd.DataFrame(
        [(second.name, metric.name, *gap)], columns=["other", "metric", "value", "low", "high"]
    )
    made = len(rows), ex.seed, is_every_labelled_row(ex, rows), {"bootstrap draws": DRAWS}
    return ScoreComparison(
        (ComparisonPart(ex.whole_subject, table, *made, other=second.name, metric=metric, gap=gap),)
    )
