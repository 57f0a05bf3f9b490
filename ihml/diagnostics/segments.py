"""Search every feature for rows on which the model errs more than on similar ones."""

import math

import numpy as np
import pandas as pd

from ihml.core.binning import quantile_codes, segment_name, split
from ihml.core.errors import NotApplicable
from ihml.core.intervals import Answer, Estimate
from ihml.core.metrics import ratio
from ihml.core.outcomes import Outcomes
from ihml.core.rows import Bools, Floats
from ihml.core.thresholds import FEW_EVENTS, SMALL, WEAK_RATIO, WEAK_SHARE
from ihml.diagnostics.groups import LEVELS
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.outcomes import is_every_labelled_row, outcomes, scored_rows
from ihml.results.segments import SegmentsPart, WeakSegments, judged

SEGMENT_ROWS = 50_000


@method
def weak_segments(ex: Explainer) -> WeakSegments:
    """Find the quartile or level of each feature in which the model errs most.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table with the target, or several to compare.

    Returns
    -------
    WeakSegments
        Its table has feature, segment, rows, ratio (of its error to that of other rows), low, high and weak.

    Notes
    -----
    Errors are absolute for a regressor, and Brier scores for a classifier. Large amounts and close calls have
    larger errors in any model, so a segment is compared with rows that have similar predictions. A
    segment holds 5% to 50% of the rows. It is ``weak`` if the ratio reaches 1.5 and its interval lies above
    1; the intervals of all segments tried hold together at 95%.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> bool(ihml.weak_segments(ex).table["weak"].any())
    False
    """
    ex.require_target("The search for weak segments")
    rows = scored_rows(ex, most=SEGMENT_ROWS)
    seen, weights = outcomes(ex, rows), rows.weights
    errors = seen.squared_errors if ex.classes else np.sqrt(seen.squared_errors)
    # Large amounts and close calls have larger errors in any model: that alone makes no segment weak.
    level = seen.predicted.max(axis=1)
    usual = level
    if len(level):
        band = quantile_codes(level, min(20, 1 + len(level) // SMALL), weights)
        usual = (np.bincount(band, weights * errors) / np.bincount(band, weights))[band]
    candidates, tried = [], 0
    for name in ex.features if len(level) >= 2 * SMALL else ():
        codes, names = split(rows.frame[name], ex.labels, 4, LEVELS, weights)
        sizes = np.bincount(codes)
        minorities = np.flatnonzero(
            (sizes >= max(SMALL, WEAK_SHARE * len(codes))) & (2 * sizes <= len(codes))
        )
        inside = np.array([np.bincount(codes, weights * one) for one in (errors, usual)])
        made, expected = np.stack([inside, inside.sum(axis=1, keepdims=True) - inside], axis=1)[
            ..., minorities
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.nan_to_num(np.divide(*(made / expected)), nan=1.0)
        # Only a feature's worst segment, and any other past the limit, can be its line of the table.
        worst = minorities[(ratios >= WEAK_RATIO) | (np.arange(len(ratios)) == np.argmax([*ratios, -1]))]
        candidates += [(name, segment_name(ex.labels, name, names[code]), codes == code) for code in worst]
        tried += len(minorities)
    if not candidates:
        raise NotApplicable(f"No feature splits the rows with a target into parts of {SMALL} rows or more.")
    lines = []
    for name, segment, members in candidates:
        own, others = (relative_error(seen, some, errors, usual, tried) for some in (members, ~members))
        found = own.over(others) if errors.any() else Estimate(1, 1, 1)
        lines.append((name, segment, members.sum(), *found, judged(found, WEAK_RATIO, tried) is Answer.YES))
    table = pd.DataFrame(lines, columns=["feature", "segment", "rows", "ratio", "low", "high", "weak"])
    table = table.sort_values(["weak", "ratio"], ascending=False, kind="stable")
    table = table.drop_duplicates("feature", ignore_index=True)
    about = ex.whole_subject, table, len(rows), ex.seed, is_every_labelled_row(ex, rows)
    measure = "Brier score" if ex.classes else "mean absolute error"
    return WeakSegments((SegmentsPart(*about, tried=tried, measure=measure),))


def relative_error(seen: Outcomes, members: Bools, errors: Floats, usual: Floats, tests: int) -> Estimate:
    """The errors of some rows, over the ``usual`` ones of rows with their predictions."""
    own = seen.among(members)
    value, low, high = own.resampling(tests).interval(ratio(errors[members], usual[members], own.weights))
    # Where events are few, a few more would multiply the error.
    return Estimate(value, max(low, 0), math.inf if own.events < FEW_EVENTS else high)
