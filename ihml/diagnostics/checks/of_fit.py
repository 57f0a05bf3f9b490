"""Checks of how well the model predicts: overall, on new rows, and for whom."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ihml.adapters.sklearn import bends_target
from ihml.core.intervals import Estimate, Z
from ihml.core.metrics import MEAN_ERROR, R2, RMSE, ROC_AUC, Metric
from ihml.core.thresholds import SMALL
from ihml.core.wording import number, percent
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict
from ihml.diagnostics.groups import group_performance
from ihml.diagnostics.performance import performance
from ihml.diagnostics.segments import weak_segments
from ihml.models.unwrap import unwrap
from ihml.results.performance import PerformancePart
from ihml.text.performance import describe_gap, describe_segments, in_a_sentence, score, with_interval

SIGNIFICANT = 0.01
SLOPES = (0.8, 1.25)  # of actual on predicted amounts
BIAS_OF_COUNTS = 0.1  # of their mean
BENT_TARGET = (
    " A likely cause is the transformed target: a prediction that is transformed back is a typical value, "
    "and not the mean."
)


def estimate(scores: PerformancePart, metric: Metric) -> Estimate:
    if scores.rows_used < SMALL:
        raise Lacking(f"it needs {SMALL} rows with a target or more")
    if metric not in scores.estimates:
        raise Lacking("the target is the same in every row")
    return scores.estimates[metric]


def baseline(given: Evidence, limit: float) -> Verdict:
    scores = given.performance
    if given.ex.classes:
        auc = estimate(scores, ROC_AUC)
        text = (
            f"The ROC AUC is {with_interval(scores.subject, ROC_AUC, auc)} {given.where}; guessing scores "
            "0.5."
        )
        return Verdict(not 2 * auc.low - 1 > limit, text)
    estimate(scores, R2)
    main = scores.main
    own, constant = (
        score(scores.subject, main, one) for one in (scores.estimates[main].value, scores.baseline[main])
    )
    doubt = ", a gain that chance could explain" if scores.skill.low <= 0 < scores.skill.value else ""
    text = f"The {in_a_sentence(main)} is {own} {given.where}, against {constant} for a constant{doubt}."
    if main.family:  # chance makes up most of such a loss, so the two numbers look alike
        text += f" The model removes {percent(scores.skill.value)} of the constant’s loss."
    flagged = not scores.skill.low > limit
    return Verdict(flagged, text + _about_transform(given) * flagged)


def _about_transform(given: Evidence) -> str:
    model = given.ex.model
    return BENT_TARGET * (not model.overridden and bends_target(unwrap(model.source).final))


def overfitting(given: Evidence, limit: float) -> Verdict:
    given.require_test()
    given.require_target(given.ex)
    both = performance(given.ex).parts[0], given.performance
    seen, new = (estimate(one, ROC_AUC if given.ex.classes else R2) for one in both)
    name = "ROC AUC" if given.ex.classes else "R²"
    if given.performance.main.family:
        seen, new = (one.skill for one in both)
        name = f"The share of a constant’s {in_a_sentence(given.performance.main)} that the model removes"
    fall = seen.value - new.value
    noise = math.hypot(*np.nan_to_num([seen.value - seen.low, new.high - new.value]))
    text = f"{name} is {number(seen.value)} on the training data and {number(new.value)} {given.where}"
    doubt = ", a fall that chance could explain" if limit <= fall <= noise else ""
    return Verdict(fall >= limit and fall > noise, f"{text}{doubt}.")


def calibration(given: Evidence, limit: float) -> Verdict:
    """On the rows that it was fitted to, a sound forest looks too cautious, so there caution is no fault."""
    scores, where = given.performance, f"O{given.where[1:]}"
    if given.ex.classes:
        estimate(scores, ROC_AUC)
        curves = scores.details["calibration"].groupby("output", sort=False)
        by_band = given.sample.held_out or not scores.slope.value > 1
        found = [
            _probability_gap(where, label, bins if by_band else _overall(bins), curves.ngroups, limit)
            for label, bins in curves
        ]
        flagged, text, _ = max(found, key=lambda one: (one[0].flagged, one[1]))[0]
        if flagged and (setting := given.ex.model.class_weights):
            text += f" A likely cause is {setting}: weighing the classes shifts every probability."
        return Verdict(flagged, text)
    if given.ex.model.family.quantile is not None:
        raise Lacking("the model predicts a quantile, which is not meant to be right on average")
    bias, slope, bins = estimate(scores, MEAN_ERROR), scores.slope, scores.details["fit"]
    allowed = limit * scores.estimates[RMSE].value
    if given.ex.model.link == "log" or given.ex.model.family.power:  # a rare event's error dwarfs any bias
        allowed = min(allowed, BIAS_OF_COUNTS * abs(np.average(bins["actual"], weights=bins["weight"])))
    biased = abs(bias.value) > allowed and _significant(bias, 0)
    steepest = SLOPES[1] if given.sample.held_out else math.inf
    tilted = not SLOPES[0] <= slope.value <= steepest and _significant(slope, 1)
    off = f"{scores.subject.amount(abs(bias.value))} too {'high' if bias.value > 0 else 'low'}"
    text = f"{where}, predictions are {off if bias.value else 'right'} on average"
    if np.isfinite(slope.value):
        text += f", and the slope of actual on predicted values is {number(slope.value)}, where 1 is ideal"
    return Verdict(biased or tilted, f"{text}." + _about_transform(given) * bool(biased))


def _significant(found: Estimate, ideal: float) -> bool:
    error = np.nan_to_num(found.high - found.low) / (2 * Z)
    return bool(abs(found.value - ideal) > error * special.ndtri(1 - SIGNIFICANT / 2))


def _overall(bins: pd.DataFrame) -> pd.DataFrame:
    """The bands of a calibration curve as one."""
    means = {name: [np.average(bins[name], weights=bins["weight"])] for name in ("predicted", "actual")}
    return pd.DataFrame(means).assign(weight=1.0, effective_rows=bins["effective_rows"].sum())


def _probability_gap(
    where: str, label: Any, bins: pd.DataFrame, classes: int, limit: float
) -> tuple[Verdict, float]:
    """The verdict for one class, and its gap."""
    gaps, middle = bins["predicted"] - bins["actual"], (bins["predicted"] + bins["actual"]) / 2
    gap, share = (np.average(values, weights=bins["weight"]) for values in (gaps.abs(), bins["actual"]))
    # The variance at the midpoint keeps one surprise in a near-certain bin from deciding the test.
    statistic = (bins["effective_rows"] * gaps**2 / (middle * (1 - middle))).sum()
    large = gap >= limit * min(share, 1 - share)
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


def segments(given: Evidence, limit: float) -> Verdict:
    given.require_target(given.scored)
    given.require_rows(given.scored, 2 * SMALL)
    found = weak_segments(given.scored).parts[0]
    weak = found.table["feature"][found.clear & (found.table["ratio"] >= limit)].tolist()
    return Verdict(bool(weak), describe_segments(found, limit), weak)


def groups(given: Evidence, limit: float) -> Verdict:
    if not given.groups:
        raise Lacking("no group column was named")
    parts = [part for column in given.groups for part in group_performance(given.scored, column).parts]
    found = [(part, gap) for part in parts for gap in part.widest]
    if not found:
        raise Lacking(f"it needs two groups of {SMALL} rows or more")
    wide = [(part, gap) for part, gap in found if gap.is_clear and gap.size < limit]
    if not wide and all(part.selects_nobody for part in parts):
        raise Lacking("no row is selected at the cut-off, so decisions cannot be compared. Set the threshold")
    shown = sorted(wide or found, key=lambda pair: (not pair[1].is_clear, pair[1].size))[: 4 if wide else 2]
    told = [f"By {given.ex.labels.name(part.column)}, t{describe_gap(part, gap)[1:]}" for part, gap in shown]
    text = " ".join(["No gap is both large and beyond chance."] * (not wide) + told)
    return Verdict(bool(wide), text, [part.column for part, _ in wide])
