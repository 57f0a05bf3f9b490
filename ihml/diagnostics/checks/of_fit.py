"""Checks of how well the model predicts: overall, on new rows, and for whom."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.intervals import Estimate, Z
from ihml.core.metrics import MEAN_ERROR, MEAN_PREDICTION, R2, RMSE, ROC_AUC, SELECTION_RATE, Metric
from ihml.core.thresholds import SMALL
from ihml.core.wording import listed, number, percent
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict
from ihml.diagnostics.groups import group_performance
from ihml.diagnostics.performance import performance
from ihml.diagnostics.segments import weak_segments
from ihml.results.performance import PerformancePart
from ihml.text.performance import group_range, with_interval

SIGNIFICANT = 0.01
# The fall from training to test data, on a scale from 0 (a constant) to 1 (perfect).
OVERFITTED = 0.2
# A classifier's mean gap between predicted and actual shares, relative to the rarer outcome's share.
PROBABILITY_GAP = 0.1
SLOPES = (0.8, 1.25)
BIAS_OF_ERROR, BIAS_OF_COUNTS = 0.25, 0.1
SELECTION_RATIO, ERROR_RATIO = 0.8, 1.5


def estimate(scores: PerformancePart, metric: Metric) -> Estimate:
    if scores.rows_used < SMALL:
        raise Lacking(f"it needs {SMALL} rows with a target or more")
    if metric not in scores.estimates:
        raise Lacking("the target is the same in every row")
    return scores.estimates[metric]


def baseline(given: Evidence) -> Verdict:
    scores = given.performance
    if given.ex.classes:
        auc = estimate(scores, ROC_AUC)
        text = (
            f"The ROC AUC is {with_interval(scores.subject, ROC_AUC, auc)} {given.where}; guessing scores "
            "0.5."
        )
        return Verdict(not auc.low > 0.5, text)
    estimate(scores, R2)
    own, constant = map(scores.subject.amount, (scores.estimates[RMSE].value, scores.baseline[RMSE]))
    doubt = ", a gain that chance could explain" if scores.skill.low <= 0 < scores.skill.value else ""
    text = f"The RMSE is {own} {given.where}, against {constant} for a constant{doubt}."
    return Verdict(not scores.skill.low > 0, text)


def overfitting(given: Evidence) -> Verdict:
    given.require_test()
    given.require_target(given.ex)
    metric, span = (ROC_AUC, 0.5) if given.ex.classes else (R2, 1.0)
    seen, new = estimate(performance(given.ex).parts[0], metric), estimate(given.performance, metric)
    fall = seen.value - new.value
    noise = math.hypot(*np.nan_to_num([seen.value - seen.low, new.high - new.value]))
    text = (
        f"{metric.name} is {number(seen.value)} on the training data and {number(new.value)} on the test data"
    )
    doubt = ", a fall that chance could explain" if OVERFITTED * span <= fall <= noise else ""
    return Verdict(fall >= OVERFITTED * span and fall > noise, f"{text}{doubt}.")


def calibration(given: Evidence) -> Verdict:
    """On the rows that it was fitted to, a sound forest looks too cautious, so there caution is no fault."""
    scores, where = given.performance, f"O{given.where[1:]}"
    if given.ex.classes:
        estimate(scores, ROC_AUC)
        curves = scores.details["calibration"].groupby("output", sort=False)
        by_band = given.is_held_out or not scores.slope.value > 1
        found = [
            _probability_gap(where, label, bins if by_band else _overall(bins), curves.ngroups)
            for label, bins in curves
        ]
        return max(found, key=lambda one: (one[0].flagged, one[1]))[0]
    bias, slope, bins = estimate(scores, MEAN_ERROR), scores.slope, scores.details["fit"]
    allowed = BIAS_OF_ERROR * scores.estimates[RMSE].value
    if given.ex.model.link == "log":  # a rare event's error dwarfs any bias
        allowed = min(allowed, BIAS_OF_COUNTS * abs(np.average(bins["actual"], weights=bins["weight"])))
    biased = abs(bias.value) > allowed and _significant(bias, 0)
    steepest = SLOPES[1] if given.is_held_out else math.inf
    tilted = not SLOPES[0] <= slope.value <= steepest and _significant(slope, 1)
    off = f"{scores.subject.amount(abs(bias.value))} too {'high' if bias.value > 0 else 'low'}"
    text = f"{where}, predictions are {off if bias.value else 'right'} on average"
    if np.isfinite(slope.value):
        text += f", and the slope of actual on predicted values is {number(slope.value)}, where 1 is ideal"
    return Verdict(biased or tilted, f"{text}.")


def _significant(found: Estimate, ideal: float) -> bool:
    error = np.nan_to_num(found.high - found.low) / (2 * Z)
    return bool(abs(found.value - ideal) > error * special.ndtri(1 - SIGNIFICANT / 2))


def _overall(bins: pd.DataFrame) -> pd.DataFrame:
    """The bands of a calibration curve as one."""
    means = {name: [np.average(bins[name], weights=bins["weight"])] for name in ("predicted", "actual")}
    return pd.DataFrame(means).assign(weight=1.0, effective_rows=bins["effective_rows"].sum())


def _probability_gap(where: str, label: Any, bins: pd.DataFrame, classes: int) -> tuple[Verdict, float]:
    """The verdict for one class, and its gap."""
    gaps, middle = bins["predicted"] - bins["actual"], (bins["predicted"] + bins["actual"]) / 2
    gap, share = (np.average(values, weights=bins["weight"]) for values in (gaps.abs(), bins["actual"]))
    # The variance at the midpoint keeps one surprise in a near-certain bin from deciding the test.
    statistic = (bins["effective_rows"] * gaps**2 / (middle * (1 - middle))).sum()
    large = gap >= PROBABILITY_GAP * min(share, 1 - share)
    flagged = large and special.chdtrc(len(bins), statistic) < SIGNIFICANT / classes
    text = (
        f"{where}, predicted probabilities of “{label}” miss the actual shares by "
        f"{number(100 * gap, digits=2)} percentage points on average"
    )
    if flagged:
        worst = bins.loc[gaps.abs().idxmax()]
        text += (
            f". Where the model says {percent(worst['predicted'])}, the share is {percent(worst['actual'])}"
        )
    elif large:
        text += ", which chance could explain"
    return Verdict(flagged, f"{text}."), gap


def segments(given: Evidence) -> Verdict:
    given.require_target(given.held_out[0])
    given.require_rows(given.held_out[0], 2 * SMALL)
    found = weak_segments(given.held_out[0])
    return Verdict(found.table["weak"].any(), found.summary())


def groups(given: Evidence) -> Verdict:
    if not given.groups:
        raise Lacking("no group column was named")
    gaps, compared = [], []
    for column in given.groups:
        for part in group_performance(given.held_out[0], column).parts:
            if part.table.loc[~part.table["small"], "group"].nunique() < 2:
                continue
            compared.append(column)
            for metric in part.compared:
                ends = part.extremes(metric)
                if ends and _far_apart(metric, ends[0]["value"], ends[1]["value"]):
                    gaps.append(f"By {given.ex.labels.name(column)}, the {group_range(part, metric, ends)}.")
    if not compared:
        raise Lacking(f"it needs two groups of {SMALL} rows or more")
    by = listed(given.names(dict.fromkeys(compared)))
    calm = f"By {by}, no gap between groups is both large and beyond chance."
    return Verdict(bool(gaps), " ".join(list(dict.fromkeys(gaps))[:4]) or calm)


def _far_apart(metric: Metric, low: float, high: float) -> bool:
    if metric is SELECTION_RATE:
        return low < SELECTION_RATIO * high or 1 - high < SELECTION_RATIO * (1 - low)
    # Mean predictions differ between groups whenever the target does, so only errors are judged.
    return metric is not MEAN_PREDICTION and high >= ERROR_RATIO * low
