"""Actual against predicted: by score band, along any column, and where two models disagree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ihml.core import limits
from ihml.core.binning import merged, quantile_codes, split
from ihml.core.errors import NotApplicable, require_count
from ihml.core.intervals import LEVEL
from ihml.core.metrics import MEAN_ACTUAL, MEAN_PREDICTION, MISS, by_bin
from ihml.core.outcomes import Outcomes
from ihml.core.rows import Floats, Ints
from ihml.explainer import Explainer
from ihml.methods.method import as_explainers, combine, method, of_any_column
from ihml.methods.outcomes import is_every_labelled_row, outcomes, scored_rows
from ihml.models.names import find_column
from ihml.results.bands import ActualVsPredicted, BandsPart, DoubleLift, ScoreBands

LEVELS = 15


@method
def score_bands(ex: Explainer, bands: int = 10) -> ScoreBands:
    """Compare actual with predicted values in bands, from the lowest prediction to the highest.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on the table to score, or several to compare.
    bands : int
        How many. They weigh alike, except that equal predictions stay together.

    Returns
    -------
    ScoreBands
        Its table has band (from 1), weight, predicted, actual, and low and high (an interval of
        actual).

    Notes
    -----
    Both are weighted means; for a classifier, the mean probability and the share of the class. With an
    exposure, bands are by predicted rate, weight is the exposure, and both are totals divided by it.

    An interval comes from the rows' own errors, and those of all bands hold together at 95%. So a prediction
    outside its band's interval misses beyond chance. For a share of independent, unweighted rows, it is never
    wider than the exact binomial interval.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression().fit(X[["mean radius"]], y)
    >>> ex = ihml.Explainer(model, X, y, output=0, threshold=0.3)
    >>> ihml.score_bands(ex, bands=3).table["actual"].round(2).tolist()
    [0.03, 0.21, 0.88]
    """
    require_count("bands", bands, most=limits.GRID_POINTS)
    parts = []
    for part, seen in scored(ex, "Score bands"):
        codes = in_bands(ex, seen, seen.expected / seen.units, bands)
        parts.append(replace(part, table=numbered_bands(means_in(shown(ex, seen, codes)))))
    return ScoreBands(tuple(parts))


@method
@of_any_column
def actual_vs_predicted(ex: Explainer, feature: str | Sequence[str], bins: int = 10) -> ActualVsPredicted:
    """Compare actual with predicted values along a column.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on the table to score, or several to compare.
    feature : str or list of str
        Any column of the table, or several. The model need not use it.
    bins : int
        The number of quantile bins for numbers and dates.

    Returns
    -------
    ActualVsPredicted
        Its table has feature, value (the bin or level), weight, predicted, actual, low and high.

    Notes
    -----
    The means are those of `score_bands`. A categorical column gets its 15 commonest levels and one bin for
    the rest. Gaps are a bin of their own.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression().fit(X[["mean radius"]], y)
    >>> ex = ihml.Explainer(model, X, y, output=0, threshold=0.3)
    >>> table = ihml.actual_vs_predicted(ex, "mean texture", bins=2).table
    >>> table[["predicted", "actual"]].round(2).to_numpy().tolist()
    [[0.24, 0.16], [0.5, 0.58]]
    """
    require_count("bins", bins, most=limits.GRID_POINTS)
    names = [
        find_column(ex.table, str(one), "column") if str(one) not in ex.X else str(one)
        for one in np.atleast_1d(feature)
    ]
    parts, rows = [], scored_rows(ex)
    for part, seen in scored(ex, "Actual against predicted"):
        bins_of: dict[tuple[str, int, str], Outcomes] = {}
        for name in names:
            column = (ex.X if name in ex.X else ex.table)[name].iloc[rows.positions]
            codes, values = split(column, ex.labels, bins, LEVELS, seen.weights * seen.units)
            bins_of |= {(name, code, values[code]): own for code, own in shown(ex, seen, codes).items()}
        keys = pd.DataFrame([(name, value) for name, _, value in bins_of], columns=["feature", "value"])
        parts.append(replace(part, table=keys.join(means_in(dict(enumerate(bins_of.values()))))))
    return ActualVsPredicted(tuple(parts))


def double_lift(ex: Explainer, other: Explainer, bands: int = 10) -> DoubleLift:
    """Compare two models with what happened, where they disagree.

    Parameters
    ----------
    ex, other : Explainer
        Two models on the same table, whose predictions are above zero.
    bands : int
        How many bands, by the ratio of the first model's prediction to the other's.

    Returns
    -------
    DoubleLift
        Its table has the columns of `score_bands`, for each model.

    Notes
    -----
    The outer bands hold the rows on which the models disagree most. The better model's line lies closer to
    the actual values there.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = LogisticRegression().fit(X[["mean radius"]], y)
    >>> ex = ihml.Explainer(model, X, y, output=0, threshold=0.3)
    >>> rival = LogisticRegression().fit(X[["mean texture"]], y)
    >>> lift = ihml.double_lift(ex, ihml.Explainer(rival, X, y, output=0, name="Rival"), bands=2)
    >>> lift.table["predicted"].round(2).tolist()
    [0.07, 0.68, 0.36, 0.39]
    """
    require_count("bands", bands, most=limits.GRID_POINTS)
    both = [next(scored(one, "A double lift chart")) for one in as_explainers([ex, other])]
    (_, first), (_, second) = both
    if not np.array_equal(first.happened, second.happened):
        raise NotApplicable("The models are not scored on the same rows and class.")
    if min(first.expected.min(), second.expected.min()) <= 0:
        raise NotApplicable("A model predicts zero or less for some rows, so there is no double lift chart.")
    codes = in_bands(ex, first, first.expected / second.expected, bands)
    return combine(
        [
            DoubleLift((replace(part, table=numbered_bands(means_in(shown(ex, seen, codes)))),))
            for part, seen in both
        ]
    )


def scored(ex: Explainer, what: str) -> Iterator[tuple[BandsPart, Outcomes]]:
    """For each explained class, a part that still lacks its table, and the outcomes."""
    ex.require_target(what)
    rows = scored_rows(ex)
    if not ex.labels.privacy.enough(len(rows)):
        raise NotApplicable(f"{what}: too few rows have a target.")
    seen, whole = outcomes(ex, rows), is_every_labelled_row(ex, rows)
    for output, subject in zip(ex.outputs, ex.subjects(ex.output()), strict=True):
        part = BandsPart(subject, pd.DataFrame(), len(rows), ex.seed, whole, exposure=ex.exposure)
        yield part, replace(seen, covered=(output,) if ex.classes else ())


def in_bands(ex: Explainer, seen: Outcomes, values: Floats, bands: int) -> Ints:
    return merged(quantile_codes(values, bands, seen.weights * seen.units), ex.labels.privacy.smallest_group)


def numbered_bands(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(table.index + 1).reset_index(names="band")


def shown(ex: Explainer, seen: Outcomes, codes: Ints) -> dict[int, Outcomes]:
    return by_bin(seen, codes, ex.labels.privacy.smallest_group)


def widest_interval(seen: Outcomes, tests: int) -> tuple[float, float]:
    """For a share of independent, unweighted rows, Clopper and Pearson's. Else all that the mean can be."""
    if not seen.covered:
        return 0 if seen.event_size else -np.inf, np.inf
    if seen.ids is not None or seen.times is not None or np.ptp(seen.weights):
        return 0, 1
    events, tail = int(seen.happened.sum()), LEVEL / 2 / tests
    others = len(seen) - events
    return (
        special.betaincinv(events, others + 1, tail) if events else 0,
        special.betaincinv(events + 1, others, 1 - tail) if others else 1,
    )


def means_in(bins: Mapping[int, Outcomes], families: int = 1) -> pd.DataFrame:
    """Actual against predicted in each bin, with intervals that hold together over so many such tables."""
    lines = []
    for own in bins.values():
        predicted = MEAN_PREDICTION(own)
        _, *ends = MISS.estimate(own, families * len(bins)).plus(predicted)
        ends = np.clip(ends, *widest_interval(own, families * len(bins))).tolist()
        lines.append((np.sum(own.weights * own.units), predicted, MEAN_ACTUAL(own), *ends))
    columns = ["weight", "predicted", "actual", "low", "high"]
    return pd.DataFrame(lines, np.array(list(bins), dtype=int), columns, dtype=float)
