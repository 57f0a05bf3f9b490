"""How well the model predicts, beside a constant prediction."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.binning import coarse_bins, means_by, merged, microaggregated, quantile_codes
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.intervals import Estimate, mean
from ihml.core.metrics import (
    ACCURACY,
    AVERAGE_PRECISION,
    BALANCED_ACCURACY,
    BRIER,
    FALSE_POSITIVE_RATE,
    GINI,
    KS,
    LOG_LOSS,
    MAE,
    MEAN_ERROR,
    PRECISION,
    R2,
    RECALL,
    RMSE,
    ROC_AUC,
    Metric,
    by_bin,
    estimates,
    ratio,
)
from ihml.core.outcomes import Outcomes
from ihml.core.privacy import Privacy
from ihml.core.quantiles import quantiles
from ihml.core.rows import Floats, Rows
from ihml.diagnostics.bands import means_in
from ihml.diagnostics.time import over_time
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, as_explainers, method
from ihml.methods.outcomes import (
    is_every_labelled_row,
    main_score,
    outcomes,
    own_column,
    own_loss,
    scored_rows,
)
from ihml.results.performance import Decision, Performance, PerformancePart

POINTS_DRAWN = 2000
POINTS_ON_CURVE = 200


@method
def performance(ex: Explainer, reference: Explainers | None = None, time: str | None = None) -> Performance:
    """Score the model, with 95% intervals, beside a constant prediction.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on the table to score, such as ``ex.on(X_test, y_test)``.
    reference : Explainer or list of Explainer, optional
        The model on its training table, whose mean target is the constant. By default, ``ex``.
    time : str, optional
        A column of dates or numbers, in place of the explainer's ``time_column``. A regressor gets a figure
        over it.

    Returns
    -------
    Performance
        Its table has metric, value, low, high and baseline (the constant's score).

    Notes
    -----
    A regressor gets the loss of its own family (a Poisson, gamma or Tweedie deviance, or the pinball loss),
    RMSE, MAE, R² and mean error. A classifier gets ROC AUC, average precision, log loss, Brier score,
    accuracy and balanced accuracy. Two classes add precision and recall at the explainer's threshold, Gini
    (2 AUC − 1), and KS (the largest gap between the true and false positive rates).

    An interval resamples whole ids if the explainer's ``id_column`` repeats, else runs of time if it has a
    ``time_column``, else rows. It allows for skewed errors and few events. A share such as accuracy gets
    Wilson's interval.

    References
    ----------
    .. [1] Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap.
    .. [2] Wilson, E. B. (1927). Probable Inference, the Law of Succession, and Statistical Inference. Journal
       of the American Statistical Association 22(158).

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> ihml.performance(ex).table.set_index("metric")["value"][:3].round(2).to_dict()
    {'RMSE': 53.48, 'MAE': 43.28, 'R²': 0.52}
    """
    y, ex = ex.require_target("Performance"), ex._timed(time)
    rows, time = scored_rows(ex), own_column(ex, ex.time_column)
    if not len(rows):
        raise NotApplicable("Performance needs rows that have both a target and a positive weight.")
    seen, trained = outcomes(ex, rows), ex if reference is None else as_explainers(reference)[0]
    constant = replace(seen, predicted=_constant(ex, trained, rows), rule=None, votes=None)
    found = estimates(_metrics(ex, seen), seen)
    baseline = {metric: metric(constant) for metric in found}
    drawn, decision = {}, None
    if ex.classes:
        details, label = _class_details(ex, seen), ex.classes.__getitem__
        if len(seen.covered) == 1 and seen.ranked:
            rates = {"false_positive_rate": FALSE_POSITIVE_RATE, "recall": RECALL, "precision": PRECISION}
            cut_off = {name: metric(seen) for name, metric in rates.items()}
            for kind in ("roc", "precision_recall"):
                drawn[kind] = details[kind].assign(
                    **{f"cut_off_{name}": value for name, value in cut_off.items()}
                )
        decision = Decision(
            ex.classes,
            label(seen.covered[0]),
            label(constant.decided[0]),
            ex.threshold,
            seen.votes is not None,
        )
    else:
        rounding = 1e-7 * baseline[RMSE]  # of models that compute in single precision
        found[MEAN_ERROR] = Estimate(*(end * (abs(end) > rounding) + 0.0 for end in found[MEAN_ERROR]))
        baseline[MEAN_ERROR] = baseline[MEAN_ERROR] * (abs(baseline[MEAN_ERROR]) > rounding) + 0.0
        if found[MEAN_ERROR].low == found[MEAN_ERROR].high:
            found[MEAN_ERROR] = Estimate(found[MEAN_ERROR].value)
        details, size = (
            _regression_details(seen, ex.labels.privacy),
            ex.labels.privacy.smallest_group,
        )
        both = {"actual": seen.actual, "predicted": seen.predicted[:, 0]}
        shown = np.sort(
            ex.sampling.random("performance", "points").permutation(len(rows))[: POINTS_DRAWN * size]
        )
        drawn["fit"] = microaggregated(pd.DataFrame(both).iloc[shown], size)
        if (ex.exposure or ex.model.family.power) and seen.actual.min() >= 0 and seen.actual.any():
            details["lorenz"] = _lorenz(seen, ex.labels.privacy.rows_per_mean)
        if time is not None:
            drawn["time"], details["time"] = over_time(ex, time, rows, both)
    lines = [(metric.name, *one, baseline[metric]) for metric, one in found.items()]
    loss = BRIER if ex.classes else own_loss(ex)
    part = PerformancePart(
        ex.whole_subject,
        pd.DataFrame(lines, columns=["metric", "value", "low", "high", "baseline"]),
        len(rows),
        ex.seed,
        is_every_labelled_row(ex, rows),
        main=main_score(ex),
        estimates=found,
        baseline=baseline,
        skill=gain(loss, seen, constant),
        largest_errors=_largest_errors(loss.scores(seen) * seen.weights),
        resampled=_resampled(ex, seen),
        details=details,
        drawn=drawn,
        time=time,
        unlabelled=int(np.isnan(y).sum()),
        decision=decision,
    )
    return Performance((part,))


def gain(loss: Metric, seen: Outcomes, constant: Outcomes) -> Estimate:
    """The share of a constant's loss that the model removes."""
    left = seen.resampling().interval(ratio(loss.scores(seen), loss.scores(constant), seen.weights))
    return left.negated().plus(1)


def _largest_errors(losses: Floats) -> tuple[int, float]:
    count = math.ceil(len(losses) / 100)
    return count, float(np.sort(losses)[-count:].sum() / (losses.sum() or 1))


def _resampled(ex: Explainer, seen: Outcomes) -> str:
    if seen.clusters is None:
        return "single rows, which are taken to be independent"
    count = len(np.unique(seen.clusters))
    if seen.ids is not None:
        return f"the {count:,} values of {ex.labels.name(str(ex.id_column))}, each with all its rows"
    return f"{count} blocks of rows that follow each other in time, since neighbours tend to err alike"


def _metrics(ex: Explainer, seen: Outcomes) -> list[Metric]:
    if ex.classes:
        of_one_class = [PRECISION, RECALL, GINI, KS] if len(seen.covered) == 1 else []
        return [ROC_AUC, AVERAGE_PRECISION, LOG_LOSS, BRIER, ACCURACY, BALANCED_ACCURACY, *of_one_class]
    return list(dict.fromkeys([own_loss(ex), RMSE, MAE, R2, MEAN_ERROR]))


def _constant(ex: Explainer, reference: Explainer, rows: Rows) -> Floats:
    """The mean target of ``reference`` for every row: per unit of exposure, or as shares of the classes."""
    if sorted(map(str, reference.classes)) != sorted(map(str, ex.classes)):
        raise IhmlError("reference must be a model of the same target, on its training table.")
    if not reference.has_target:
        reference = ex
    y = reference.require_target("Performance")
    known = ~np.isnan(y)
    y, weights = y[known], reference.rows.weights[known]
    if ex.classes:
        shares = np.bincount(y.astype(np.intp), weights, len(ex.classes)) / weights.sum()
        shares = shares[[list(map(str, reference.classes)).index(str(label)) for label in ex.classes]]
        return np.broadcast_to(shares, (len(rows), len(shares)))
    if (level := ex.model.family.quantile) is not None:
        return np.full((len(rows), 1), quantiles(y, weights, level))
    if ex.exposure is None or reference.exposure is None:
        return np.full((len(rows), 1), mean(y, weights))
    rate = mean(y, weights) / mean(reference.X[reference.exposure].to_numpy(dtype=float)[known], weights)
    return rate * ex.X[[ex.exposure]].to_numpy(dtype=float)[rows.positions]


def _regression_details(seen: Outcomes, privacy: Privacy) -> dict[str, pd.DataFrame]:
    weights, predicted = seen.weights, seen.predicted[:, 0]
    codes = merged(quantile_codes(predicted, coarse_bins(len(weights), 20), weights), privacy.rows_per_mean)
    bins = min(60, math.ceil(2 * len(weights) ** 0.42))
    errors = predicted - seen.actual
    low, high = privacy.bounds(pd.Series(errors))
    # Rounding leaves a perfect model errors too close together to be binned.
    ends = (low, max(high, low + 1e-9 * (np.abs(errors).max() or 1)))
    shares, edges = np.histogram(errors, bins, ends, weights=weights / weights.sum())
    return {
        "fit": means_by(codes, weights, {"predicted": predicted, "actual": seen.actual}),
        "errors": pd.DataFrame({"low": edges[:-1], "high": edges[1:], "share": shares}),
    }


def _lorenz(seen: Outcomes, least: int) -> pd.DataFrame:
    """From the lowest predicted rate up: the running shares of the exposure and of the actual total."""
    mass = seen.weights * seen.units
    codes = merged(
        quantile_codes(seen.expected / seen.units, coarse_bins(len(seen), POINTS_ON_CURVE // 2), mass), least
    )
    totals = {"exposure": mass, "actual": seen.weights * seen.actual}
    return pd.DataFrame(
        {name: np.r_[0, np.bincount(codes, one).cumsum()] / one.sum() for name, one in totals.items()}
    )


def _class_details(ex: Explainer, seen: Outcomes) -> dict[str, pd.DataFrame]:
    weights, width, least = seen.weights, len(ex.classes), ex.labels.privacy.rows_per_mean
    curves: dict[str, dict[Any, pd.DataFrame]] = {"roc": {}, "precision_recall": {}, "calibration": {}}
    for output in ex.outputs:
        label, probability = ex.classes[output], seen.predicted[:, output]
        codes = quantile_codes(probability, coarse_bins(len(weights) // 4, 10), weights)
        bands = by_bin(
            replace(seen, covered=(output,)), merged(codes, least), ex.labels.privacy.smallest_group
        )
        curves["calibration"][label] = means_in(bands).assign(rows=list(map(len, bands.values())))
        if ranked := seen.ranked.get(output):
            along = ranked.recall + ranked.false_alarms
            kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], POINTS_ON_CURVE)))
            curves["roc"][label] = pd.DataFrame(
                {"false_positive_rate": [0, *ranked.false_alarms[kept]], "recall": [0, *ranked.recall[kept]]}
            )
            curves["precision_recall"][label] = pd.DataFrame(
                {"recall": ranked.recall[kept], "precision": ranked.precision[kept]}
            )
    details = {}
    for kind, tables in curves.items():
        pieces = [table.assign(output=label)[["output", *table]] for label, table in tables.items()]
        details[kind] = pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame({"output": []})
    cells = pd.MultiIndex.from_product([ex.classes, ex.classes], names=["actual", "predicted"])
    counts = np.bincount(seen.actual.astype(np.intp) * width + seen.decided, weights, width * width)
    details["confusion"] = pd.DataFrame({"rows": counts}, index=cells).reset_index()
    return details
