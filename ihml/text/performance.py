"""Sentences on how well a model predicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scipy import special

from ihml.core.intervals import Estimate, Z
from ihml.core.metrics import (
    ACCURACY,
    ACTUAL_TO_PREDICTED,
    LOG_LOSS,
    MAE,
    MEAN_ERROR,
    MEAN_PREDICTION,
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
from ihml.core.wording import counted, listed, number, percent, rounded, within
from ihml.text.contrasts import what_is_new
from ihml.text.phrases import rows_of

if TYPE_CHECKING:
    from ihml.results.performance import ComparisonPart, Gap, GroupsPart, PerformancePart, SegmentsPart


def score(subject: Subject, metric: Metric, value: float) -> str:
    """A metric's value in a sentence."""
    is_share = metric.is_share or (subject.classifier and metric is MEAN_PREDICTION)
    return percent(value) if is_share else number(value, subject.unit * metric.in_target_units)


def cut_off(threshold: float) -> str:
    return f"{100 * threshold:.3g}%"


def in_a_sentence(metric: Metric) -> str:
    return metric.name.replace("Pinball", "pinball").replace("Gamma", "gamma")


def with_interval(subject: Subject, metric: Metric, estimate: Estimate) -> str:
    value, low, high = (score(subject, metric, one) for one in estimate)
    if not metric.is_share:
        value, low, high = within(
            estimate.high - estimate.low, estimate, subject.unit * metric.in_target_units
        )
    return value + f" (95% interval {low} to {high})" * (estimate.low < estimate.high)


def describe_performance(part: PerformancePart) -> str:
    sentences = about_classes(part) if part.decision else about_amounts(part)
    if left_out := part.unlabelled:
        sentences.append(
            f"{counted(left_out, 'row')} without a target {'is' if left_out == 1 else 'are'} left out."
        )
    return f"On {rows_of(part)}, {' '.join(sentences)}"


def contrast_performance(other: PerformancePart) -> str:
    main = ROC_AUC if other.decision else other.main
    main = main if main in other.estimates else LOG_LOSS
    return (
        f"The {in_a_sentence(main)} of {other.subject.model} is "
        f"{with_interval(other.subject, main, other.estimates[main])}."
    )


def about_amounts(part: PerformancePart) -> list[str]:
    found, amount = part.estimates, part.subject.about
    main, name = part.main, in_a_sentence(part.main)
    sentences = [
        f"the {name} is {with_interval(part.subject, main, found[main])}, against "
        f"{score(part.subject, main, rounded(part.baseline[main], 3))} for "
        "a constant prediction."
    ]
    if main.family:  # errors of single rows say little of counts, skewed amounts or a quantile
        return [*sentences, f"The model removes {percent(part.skill.value)} of the constant’s loss."]
    sentences.append(
        f"A prediction is off by {amount(found[MAE].value)} on average"
        + (f", and R² is {number(found[R2].value)}." if R2 in found else ".")
    )
    bias, low, high = found[MEAN_ERROR]
    if low * high > 0 and abs(bias) > 0.1 * found[RMSE].value:
        sentences.append(
            f"Predictions run too {'high' if bias > 0 else 'low'}, by {amount(abs(bias))} on average."
        )
    return sentences


def about_classes(part: PerformancePart) -> list[str]:
    assert part.decision is not None
    found, constant, decision = part.estimates, part.baseline, part.decision
    rule = "By its own vote" if decision.by_vote else "Choosing the likeliest class"
    if decision.threshold is not None:
        rule = f"With a cut-off of {cut_off(decision.threshold)} for “{decision.covered}”"
    accuracy = (
        f"{rule}, the model is right for {percent(found[ACCURACY].value)} of rows, against "
        f"{percent(constant[ACCURACY])} for always choosing “{decision.commonest}”"
    )
    if RECALL in found and PRECISION in found:
        accuracy += (
            f"; it finds {percent(found[RECALL].value)} of the “{decision.covered}” rows, and is right "
            f"{percent(found[PRECISION].value)} of the time when it says so"
        )
    elif RECALL in found:
        accuracy += f"; it selects no row as “{decision.covered}”"
    return [
        f"the ROC AUC is {with_interval(part.subject, ROC_AUC, found[ROC_AUC])}, where guessing scores 0.5."
        if ROC_AUC in found
        else "only one class occurs, so the ranking cannot be judged.",
        f"The log loss is {number(found[LOG_LOSS].value)}, against {number(constant[LOG_LOSS])} for a "
        "constant prediction.",
        f"{accuracy}.",
    ]


def describe_groups_compared(part: ComparisonPart) -> str:
    """Judged at 5% over all the groups, since one in twenty leaves its own interval by chance."""
    table, column = part.table, part.subject.labels.name(str(part.by))
    gains = table["value"] * (1 if part.metric.higher_is_better else -1)
    errors = (table["high"] - table["low"]) / (2 * Z)
    clear = gains.abs() > errors * special.ndtri(1 - 0.025 / len(table))
    told = [
        f"clearly {word} for {listed((f'“{group}”' for group in groups), 4)}"
        for word, groups in (
            ("worse", table["group"][clear & (gains < 0)]),
            ("better", table["group"][clear & (gains > 0)]),
        )
        if len(groups)
    ]
    start = f"By {column}, the {in_a_sentence(part.metric)} of {part.subject.model} is"
    neither = f"not clearly better or worse in any of the {counted(len(table), 'group')}"
    return f"{start} {', and '.join(told) or neither}."


def describe_comparison(part: ComparisonPart) -> str:
    return describe_groups_compared(part) if part.by else about_score(part) + about_loss(part)


def about_loss(part: ComparisonPart) -> str:
    """Where the log loss clearly says what the ROC AUC does not."""
    loss, names = part.loss_gap, (part.subject.model, part.other)
    for name, lead, gain in ((names[0], loss.negated(), part.gain), (names[1], loss, part.gain.negated())):
        if lead.low > 0 >= gain.low:
            return (
                f" The probabilities of {name} are clearly closer to what happened: its log loss is lower by "
                f"{with_interval(part.subject, LOG_LOSS, lead)}."
            )
    return ""


def about_score(part: ComparisonPart) -> str:
    gap, metric, names = part.gap, part.metric, (part.subject.model, part.other)
    better, worse = names if (gap.value > 0) == metric.higher_is_better else names[::-1]
    start = f"On the same {rows_of(part)}"
    if gap.low == gap.high == 0:
        return f"{start}, {worse} and {better} have the same {in_a_sentence(metric)}."
    lead = gap if gap.value >= 0 else gap.negated()
    verdict = "more than chance would explain" if gap.low * gap.high > 0 else "which chance could explain"
    return (
        f"{start}, the {in_a_sentence(metric)} of {better} is better than that of {worse} by "
        f"{with_interval(part.subject, metric, lead)}, {verdict}."
    )


def describe_gap(part: GroupsPart, gap: Gap) -> str:
    subject, at = part.subject, f" at the cut-off of {cut_off(part.threshold)}" if part.threshold else ""
    if gap.metric is SELECTION_RATE and not any(gap.values):
        return f"The model selects no row as “{subject.output}”{at}, so decisions cannot be compared."
    words = {
        SELECTION_RATE: f"The share selected as “{subject.output}”{at}",
        ACTUAL_TO_PREDICTED: "The ratio of actual to predicted",
        MEAN_ERROR: "The mean error",
    }[gap.metric]
    low, high = (
        f"{score(subject, gap.metric, value)} for “{name}”"
        for name, value in zip(gap.groups, gap.values, strict=True)
    )
    if gap.values[0] == gap.values[1]:
        return f"{words} is {low} and {high}."
    return (
        f"{words} is {low} and {high}, "
        f"{'more than chance would explain' if gap.is_clear else 'which chance could explain'}."
    )


def describe_groups(part: GroupsPart) -> str:
    groups, labels = part.table.drop_duplicates("group"), part.subject.labels
    sentences = [
        f"The {rows_of(part)} fall into {counted(len(groups), 'group')} by {labels.name(part.column)}."
    ]
    sentences += [describe_gap(part, gap) for gap in part.widest]
    if small := [f"“{name}”" for name in groups.loc[groups["small"], "group"]]:
        verb = "has" if len(small) == 1 else "have"
        sentences.append(f"{listed(small, 4)} {verb} fewer than {SMALL} rows, too few to compare.")
    if part.withheld:
        least = labels.privacy.smallest_group
        sentences.append(
            f"Groups of under {least} rows are not shown: {counted(part.withheld, 'row')} in all, by "
            f"{labels.name(part.column)}."
        )
    return " ".join(sentences)


def contrast_groups(part: GroupsPart, other: GroupsPart) -> str:
    known = {(gap.metric, gap.is_clear) for gap in part.widest}
    new = " ".join(
        describe_gap(other, gap) for gap in other.widest if (gap.metric, gap.is_clear) not in known
    )
    alike = f"By {part.subject.labels.name(part.column)}, {other.subject.model} gives the same verdicts."
    return what_is_new(other.subject.model, "", new) if new else alike


def describe_segments(part: SegmentsPart, limit: float = WEAK_RATIO) -> str:
    weak, tried = part.table[part.clear & (part.table["ratio"] >= limit)], counted(part.tried, "segment")
    if not len(weak):
        return (
            f"Of {tried} of the data, none has an error clearly over {limit:g} times that of "
            "other rows "
            "with similar predictions."
        )
    worst = weak.iloc[0]
    others = f" Also weak, of {tried}: {listed(weak['segment'].iloc[1:], 3)}." if len(weak) > 1 else ""
    return (
        f"Where {worst['segment']} ({counted(worst['rows'], 'row')}), the error is "
        f"{number(worst['ratio'], digits=2)} times that of other rows with similar predictions.{others}"
    )
