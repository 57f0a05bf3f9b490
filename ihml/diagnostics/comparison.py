"""Whether one model predicts better than another, by their scores on the same rows."""

import math

import numpy as np
import pandas as pd

from ihml.core.errors import NotApplicable
from ihml.core.intervals import DRAWS, Bootstrap
from ihml.core.metrics import RMSE, ROC_AUC
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers, method
from ihml.methods.outcomes import is_every_labelled_row, outcomes, scored_rows
from ihml.results.performance import ComparisonPart, ScoreComparison


@method
def compare_scores(ex: Explainer, other: Explainers) -> ScoreComparison:
    """One model's RMSE or ROC AUC less another's, with a 95% interval from a paired bootstrap of the rows.

    The intervals of two single scores can overlap although one model is better in nearly every draw.
    """
    (second,) = as_explainers(other)
    for one in (ex, second):
        one.require_target("A comparison of scores")
    count = min(len(scored_rows(one)) for one in (ex, second))
    rows, others = (scored_rows(one, most=count) for one in (ex, second))
    if ex.classes != second.classes or not np.array_equal(rows.positions, others.positions):
        raise NotApplicable("The models are not scored on the same rows and classes, so neither is ranked.")
    metric, bootstrap = (
        ROC_AUC if ex.classes else RMSE,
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
