"""Search every feature for rows on which the model errs more than on similar ones."""

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.binning import quantile_codes, segment_name, split
from ihml.core.errors import NotApplicable
from ihml.core.rows import Floats, Ints
from ihml.core.thresholds import SMALL, WEAK_RATIO, WEAK_SHARE
from ihml.diagnostics.groups import LEVELS
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.outcomes import is_every_labelled_row, outcomes, scored_rows
from ihml.results.performance import SegmentsPart, WeakSegments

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
        Its table has feature, segment, rows, ratio (of its error to that of other rows) and weak.

    Notes
    -----
    Errors are absolute for a regressor, and Brier scores for a classifier. Large amounts and close calls have
    larger errors in any model, so a segment is compared with rows that have similar predictions. It is
    ``weak`` if the ratio reaches 1.5 and is significant at 5%, with Bonferroni's correction for all segments
    tried.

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
    band = quantile_codes(level, min(20, 1 + len(level) // SMALL), weights) if len(level) else level
    lines = []
    for name in ex.features if len(level) >= 2 * SMALL else ():
        codes, names = split(rows.frame[name], ex.labels, 4, LEVELS, weights)
        for code, comparison in _compare(codes, band, errors, weights).items():
            lines.append((name, segment_name(ex.labels, name, names[code]), *comparison))
    if not lines:
        raise NotApplicable(f"No feature splits the rows with a target into parts of {SMALL} rows or more.")
    table = pd.DataFrame(lines, columns=["feature", "segment", "rows", "ratio", "z"])
    table["clear"] = special.ndtr(-table.pop("z")) < 0.05 / len(lines)
    table["weak"] = table["clear"] & (table["ratio"] >= WEAK_RATIO)
    table = table.sort_values(["clear", "ratio"], ascending=False, kind="stable")
    table = table.drop_duplicates("feature", ignore_index=True)
    whole, clear = is_every_labelled_row(ex, rows), table.pop("clear").to_numpy()
    return WeakSegments(
        (SegmentsPart(ex.whole_subject, table, len(rows), ex.seed, whole, tried=len(lines), clear=clear),)
    )


def _compare(codes: Ints, band: Ints, errors: Floats, weights: Floats) -> dict[int, tuple[int, float, float]]:
    """For each large enough group: its rows, its error relative to the rest within bands, and a z-score."""
    usual = (np.bincount(band, weights * errors) / np.bincount(band, weights))[band]
    sizes = np.bincount(codes)

    def sums(values: Floats) -> Floats:
        """(2, groups): inside each group, and outside it."""
        inside = np.bincount(codes, values)
        return np.array([inside, inside.sum() - inside])

    with np.errstate(divide="ignore", invalid="ignore"):
        made, expected = weights * errors, weights * usual
        relative = sums(made) / sums(expected)
        scatter = sums(made**2) - 2 * relative * sums(made * expected) + relative**2 * sums(expected**2)
        z = (relative[0] - relative[1]) / np.sqrt((np.maximum(scatter, 0) / sums(expected) ** 2).sum(axis=0))
        ratios = np.nan_to_num(relative[0] / np.maximum(relative[1], 1e-3), nan=1.0)
    large = (sizes >= max(SMALL, WEAK_SHARE * len(codes))) & (sizes <= len(codes) - SMALL)
    return {int(code): (int(sizes[code]), ratios[code], z[code]) for code in np.flatnonzero(large)}
