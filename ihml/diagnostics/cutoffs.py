"""What each cut-off of a model of two classes selects, catches and costs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.metrics import cost_of, is_hit, is_selected
from ihml.core.outcomes import Outcomes, Rule
from ihml.core.quantiles import quantiles
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.outcomes import is_every_labelled_row, outcomes, scored_rows
from ihml.results.cutoffs import SEARCHED, Cutoffs, CutoffsPart

CUT_OFFS = 100
MISTAKES = ("false_positive", "false_negative")
CHOICES = ["choice", "threshold", "selected", "caught", "wrongly_selected", "cost", "saving", "low", "high"]


@method
def cutoffs(ex: Explainer, costs: Mapping[str, float] | None = None) -> Cutoffs:
    """List what each cut-off selects, catches and costs.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on the table to score, or several to compare.
    costs : dict, optional
        The cost of one "false_positive" and of one "false_negative".

    Returns
    -------
    Cutoffs
        Its table has threshold, selected, precision, recall, false_positive_rate and cost (the mean for
        a row).

    Notes
    -----
    A row is selected if its probability of the explained class is at least the cut-off. The cut-offs are
    about 100 quantiles of the probabilities, and the explainer's own threshold. Shares are weighted.

    With costs, the cheapest of all cut-offs is among them, and so is the one that is cheapest if the
    probabilities are right. ``.choices`` sets both beside the one in use. The interval of a saving is paired
    by row, and widened because the cheapest was sought on these same rows.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression().fit(X[["mean radius"]], y)
    >>> ex = ihml.Explainer(model, X, y, output=0, threshold=0.3)
    >>> line = ihml.cutoffs(ex).table.set_index("threshold").loc[0.3]
    >>> line[["selected", "precision", "recall"]].astype(float).round(2).tolist()
    [0.41, 0.77, 0.86]
    """
    if len(ex.classes) != 2:
        raise NotApplicable("Only a model of two classes has a cut-off.")
    ex.require_target("The choice of a cut-off")
    prices = None if costs is None else checked_costs(costs)
    rows = scored_rows(ex)
    seen, own = outcomes(ex, rows), ex.threshold or 0.5
    count = max(2, min(CUT_OFFS, len(rows) // ex.labels.privacy.smallest_group))
    steps = quantiles(seen.expected, seen.weights, np.arange(count) / count)
    choices = pd.DataFrame(columns=CHOICES) if prices is None else compared(seen, own, prices)
    thresholds = np.union1d([float(f"{step:.3g}") for step in steps], [own, *choices["threshold"]])
    # For each row, how many of the cut-offs select it; then the weight of the rows that each one selects.
    passed, shares = np.searchsorted(thresholds, seen.expected, side="right"), rows.shares
    passed -= (seen.expected == own) & (seen.decided != ex.outputs[0])  # a tie, as the model decides it
    hits, misses = (
        np.bincount(passed, shares * kind, len(thresholds) + 1)[::-1].cumsum()[::-1]
        for kind in (seen.happened, 1 - seen.happened)
    )
    caught, alarms = hits[1:], misses[1:]
    with np.errstate(invalid="ignore"):
        table = pd.DataFrame(
            {
                "threshold": thresholds,
                "selected": caught + alarms,
                "precision": caught / (caught + alarms),
                "recall": caught / hits[0],
                "false_positive_rate": alarms / misses[0],
                "cost": prices[0] * alarms + prices[1] * (hits[0] - caught) if prices else np.nan,
            }
        )
    made = len(rows), ex.seed, is_every_labelled_row(ex, rows)
    part = CutoffsPart(
        ex.subject, table, *made, threshold=own, costs=prices, prevalence=hits[0], choices=choices
    )
    return Cutoffs((part,))


def compared(seen: Outcomes, own: float, prices: tuple[float, float]) -> pd.DataFrame:
    """The cut-off in use, the one that the costs imply and the cheapest, each with what it saves."""
    cost, lines = cost_of(*prices), []

    def at(threshold: float) -> Outcomes:
        return seen if threshold == own else replace(seen, rule=Rule(seen.covered[0], threshold), votes=None)

    best = min(own, cheapest(seen, prices), key=lambda threshold: round(cost(at(threshold)), 12))
    for name, threshold in {"in use": own, "implied": prices[0] / sum(prices), "cheapest": best}.items():
        other = at(threshold)
        selected, hit = is_selected(other), is_hit(other)
        counts = selected.sum(), (selected & hit).sum(), (selected & ~hit).sum()
        lines.append((name, threshold, *counts, cost(other), *cost.gap(replace(seen, rival=other), SEARCHED)))
    return pd.DataFrame(lines, columns=CHOICES)


def cheapest(seen: Outcomes, prices: tuple[float, float]) -> float:
    """Of all cut-offs; as the shortest decimal that selects the same rows."""
    scores, tier = np.unique(seen.expected, return_inverse=True)
    # What it costs to stop selecting each tier, from the lowest score up.
    changes = np.bincount(tier, seen.weights * np.where(is_hit(seen), prices[1], -prices[0]))
    dropped = int(np.argmin(np.r_[0, changes.cumsum()][: len(scores) + (scores[-1] < 1)]))
    below, above = np.r_[-1, scores, 1][dropped : dropped + 2]
    rounded_down = (math.floor(above * 10**digits) / 10**digits for digits in range(1, 16))
    return next((one for one in rounded_down if below < one <= above), float(above))


def checked_costs(costs: Mapping[str, float]) -> tuple[float, float]:
    if not isinstance(costs, Mapping) or set(costs) != set(MISTAKES):
        raise IhmlError('costs must name both mistakes, as in {"false_positive": 1, "false_negative": 8}.')
    first, second = (costs[name] for name in MISTAKES)
    if not all(isinstance(one, Real) and 0 < one < math.inf for one in (first, second)):
        raise IhmlError(f"Each of the costs must be a positive number, not {dict(costs)}.")
    return float(first), float(second)
