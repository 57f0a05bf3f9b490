"""Sentences on how well a model predicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.intervals import Estimate
from ihml.core.metrics import (
    ACCURACY,
    LOG_LOSS,
    MAE,
    MEAN_ERROR,
    PRECISION,
    R2,
    RECALL,
    RMSE,
    ROC_AUC,
    SELECTION_RATE,
    Metric,
)
from ihml.core.subject import Subject
from ihml.core.thresholds import SMALL, WEAK_RATIO
from ihml.core.wording import counted, listed, number, percent

if TYPE_CHECKING:
    from ihml.results.performance import ComparisonPart, GroupsPart, PerformancePart, SegmentsPart


def score(subject: Subject, metric: Metric, value: float) -> str:
    """A metric's value in a sentence."""
    return percent(value) if metric.is_share else number(value, subject.unit * metric.in_target_units)


def with_interval(subject: Subject, metric: Metric, estimate: Estimate) -> str:
    value, low, high = (score(subject, metric, one) for one in estimate)
    return value + f" (95% interval {low} to {high})" * (estimate.low < estimate.high)


def describe_performance(part: PerformancePart) -> str:
    sentences = about_classes(part) if part.decision else about_amounts(part)
    if left_out := part.unlabelled:
        sentences.append(
            f"{counted(left_out, 'row')} without a target {'is' if left_out == 1 else 'are'} left out."
        )
    return f"On {counted(part.rows_used, 'row')}, {' '.join(sentences)}"


def about_amounts(part: PerformancePart) -> list[str]:
    found, amount = part.estimates, part.subject.amount
    sentences = [
        f"the root mean squared error is {with_interval(part.subject, RMSE, found[RMSE])}, against "
        f"{amount(part.baseline[RMSE])} for a constant prediction.",
        f"A prediction is off by {amount(found[MAE].value)} on average"
        + (f", and R² is {number(found[R2].value)}." if R2 in found else "."),
    ]
    bias, low, high = found[MEAN_ERROR]
    if low * high > 0 and abs(bias) > 0.1 * found[RMSE].value:
        sentences.append(
            f"Predictions run too {'high' if bias > 0 else 'low'}, by {amount(abs(bias))} on average."
        )
    return sentences


def about_classes(part: PerformancePart) -> list[str]:
    assert part.decision is not None
    found, constant, decision = part.estimates, part.baseline, part.decision
    rule = "With a cut-off of 0.5" if len(decision.classes) == 2 else "Choosing the likeliest class"
    if decision.threshold is not None:
        rule = f"With its own cut-off of {decision.threshold:.3g} for “{decision.classes[1]}”"
    elif decision.by_vote:
        rule = "By its own vote"
    accuracy = (
        f"{rule}, the model is right for {percent(found[ACCURACY].value)} of rows, against "
        f"{percent(constant[ACCURACY])} for always choosing “{decision.commonest}”"
    )
    if RECALL in found and PRECISION in found:
        accuracy += (
            f"; it finds {percent(found[RECALL].value)} of the “{decision.covered}” rows, and is right "
            f"{percent(found[PRECISION].value)} of the time when it says so"
        )
    return [
        f"the ROC AUC is {with_interval(part.subject, ROC_AUC, found[ROC_AUC])}, where guessing scores 0.5."
        if ROC_AUC in found
        else "only one class occurs, so the ranking cannot be judged.",
        f"The log loss is {number(found[LOG_LOSS].value)}, against {number(constant[LOG_LOSS])} for a "
        "constant prediction.",
        f"{accuracy}.",
    ]


def describe_comparison(part: ComparisonPart) -> str:
    gap, metric, names = part.gap, part.metric, (part.subject.model, part.other)
    better, worse = names if (gap.value > 0) == metric.higher_is_better else names[::-1]
    start = f"On the same {counted(part.rows_used, 'row')}"
    if gap.low == gap.high == 0:
        return f"{start}, {worse} and {better} have the same {metric.name}."
    lead = gap if gap.value >= 0 else Estimate(-gap.value, -gap.high, -gap.low)
    verdict = "more than chance would explain" if gap.low * gap.high > 0 else "which chance could explain"
    return (
        f"{start}, the {metric.name} of {better} is better than that of {worse} by "
        f"{with_interval(part.subject, metric, lead)}, {verdict}."
    )


def compared_words(part: GroupsPart, metric: Metric) -> str:
    selected = f"share of rows predicted to be “{part.subject.output}”"
    return {SELECTION_RATE: selected, MAE: "mean absolute error"}.get(metric, metric.name.lower())


def group_range(part: GroupsPart, metric: Metric, ends: tuple[pd.Series, pd.Series]) -> str:
    low, high = (f"{score(part.subject, metric, one['value'])} for “{one['group']}”" for one in ends)
    return f"{compared_words(part, metric)} runs from {low} to {high}"


def describe_groups(part: GroupsPart) -> str:
    groups, labels = part.table.drop_duplicates("group"), part.subject.labels
    sentences = [
        f"The {part.rows_used:,} rows fall into {counted(len(groups), 'group')} by "
        f"{labels.name(part.column)}."
    ]
    for metric in part.compared if (~groups["small"]).sum() > 1 else ():
        if ends := part.extremes(metric):
            sentences.append(f"The {group_range(part, metric, ends)}.")
        else:
            sentences.append(
                f"The {compared_words(part, metric)} differs by no more than chance would explain."
            )
    if small := [f"“{name}”" for name in groups.loc[groups["small"], "group"]]:
        verb = "has" if len(small) == 1 else "have"
        sentences.append(f"{listed(small, 4)} {verb} fewer than {SMALL} rows, too few to compare.")
    if part.withheld:
        least = labels.privacy.smallest_group
        sentences.append(
            f"Groups of under {least} rows are not shown: {counted(part.withheld, 'row')} in all."
        )
    return " ".join(sentences)


def describe_segments(part: SegmentsPart) -> str:
    weak, tried = part.table[part.table["weak"]], counted(part.tried, "segment")
    if not len(weak):
        return (
            f"Of {tried} of the data, none has an error clearly over {WEAK_RATIO} times that of "
            "other rows "
            "with similar predictions."
        )
    worst = weak.iloc[0]
    others = f" Also weak, of {tried}: {listed(weak['segment'].iloc[1:], 3)}." if len(weak) > 1 else ""
    return (
        f"Where {worst['segment']} ({counted(worst['rows'], 'row')}), the error is "
        f"{number(worst['ratio'], digits=2)} times that of other rows with similar predictions.{others}"
    )
