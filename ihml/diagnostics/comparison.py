"""Whether one model predicts better than another, by their scores on the same rows."""

from typing import NamedTuple

import numpy as np

from ihml.core.errors import NotApplicable
from ihml.explainer import Explainer
from ihml.core.rows import Floats
from ihml.core.wording import counted, number
from ihml.diagnostics import outcomes
from ihml.diagnostics.outcomes import Outcomes


class Contest(NamedTuple):
    """The first model's score less the second's, with a 95% interval from a paired bootstrap of the rows."""

    names: tuple[str, str]
    metric: str  # "RMSE" or "ROC AUC"
    unit: str
    rows: int
    gap: float
    low: float
    high: float

    def summary(self) -> str:
        first_is_better = (self.gap > 0) == (self.metric == "ROC AUC")
        better, worse = self.names if first_is_better else self.names[::-1]
        start = f"On the same {counted(self.rows, 'row')}"
        if self.low == self.high == 0:
            return f"{start}, {worse} and {better} have the same {self.metric}."
        ends = (self.low, self.high) if self.gap >= 0 else (-self.high, -self.low)
        low, high = (number(end, self.unit) for end in ends)
        verdict = (
            "more than chance would explain" if self.low * self.high > 0 else "which chance could explain"
        )
        return (
            f"{start}, the {self.metric} of {better} is better than that of {worse} by "
            f"{number(abs(self.gap), self.unit)} (95% interval {low} to {high}), {verdict}."
        )


def contest(first: Explainer, second: Explainer) -> Contest:
    """Two intervals of single scores can overlap although one model is better on nearly every resample."""
    count = min(len(scores.outcomes(ex).rows) for ex in (first, second))
    one, other = (scores.outcomes(ex, most=count) for ex in (first, second))
    if first.classes != second.classes or not np.array_equal(one.rows.positions, other.rows.positions):
        raise NotApplicable("The models are not scored on the same rows and classes, so neither is ranked.")
    differences = {"gap": row_scores(first, one) - row_scores(second, other)}
    gap, low, high = scores.estimates(differences, one.rows.weights, first.sampling.random("contest")).loc["gap"]
    if np.isnan(low):
        raise NotApplicable("These rows are too few or too much alike to rank the models.")
    metric, unit = ("ROC AUC", "") if first.classes else ("RMSE", scores.whole_subject(first).unit)
    return Contest((first.name, second.name), metric, unit, count, gap, low, high)


def row_scores(ex: Explainer, seen: Outcomes) -> Floats:
    """Each row's first-order part in the ROC AUC or the RMSE, which is their mean."""
    if ex.classes:
        return scores.roc_auc(scores.rankings(seen, scores.covered_classes(ex)), len(seen.rows))
    mean_square = scores.mean(seen.squared_errors, seen.rows.weights)
    return (seen.squared_errors + mean_square) / (2 * np.sqrt(mean_square) or 1)
