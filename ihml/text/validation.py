"""Sentences on cut-offs, on actual against predicted, and on scores over time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.intervals import Z
from ihml.core.metrics import MEAN_PREDICTION
from ihml.core.subject import Subject
from ihml.core.thresholds import STABILITY
from ihml.core.wording import counted, listed, number, percent
from ihml.text.performance import cut_off, in_a_sentence, score
from ihml.text.phrases import rows_of, some_of

if TYPE_CHECKING:
    from ihml.results.validation import BandsPart, CutoffsPart, PeriodsPart


def measured(part: BandsPart) -> str:
    """What a mean of actual values is."""
    subject = part.subject
    if subject.classifier:
        return f"share of “{subject.output}”"
    per = f" per unit of {subject.labels.name(part.exposure)}" if part.exposure else ""
    return f"{subject.target_name}{per}" if per else f"mean {subject.target_name}"


def level(subject: Subject, value: float) -> str:
    return percent(value) if subject.classifier else subject.about(value)


def describe_cutoffs(part: CutoffsPart) -> str:
    table, label = part.table.set_index("threshold"), f"“{part.subject.output}”"
    own = table.loc[part.threshold]
    text = f"At the cut-off of {cut_off(part.threshold)}, the model selects "
    if own["selected"]:
        text += (
            f"{percent(own['selected'])} of the {rows_of(part)} and catches {percent(own['recall'])} of "
            f"those that are {label}. Of the selected rows, {percent(own['precision'])} are {label}, "
            f"against {percent(part.prevalence)} of all."
        )
    else:
        text += f"no row, although {percent(part.prevalence)} are {label}."
    if part.costs is None:
        return text
    best = table["cost"].idxmin()
    plain = min(part.costs[0] * (1 - part.prevalence), part.costs[1] * part.prevalence)
    text += (
        f" A row costs {number(own['cost'])} on average, against {number(plain)} for treating all rows alike."
    )
    if table["cost"][best] < 0.99 * own["cost"]:
        text += (
            f" On these rows the cost is lowest, {number(table['cost'][best])}, at a cut-off of "
            f"{cut_off(best)}."
        )
    return text


def contrast_cutoffs(other: CutoffsPart) -> str:
    own = other.table.set_index("threshold").loc[other.threshold]
    return (
        f"At {cut_off(other.threshold)}, {other.subject.model} selects {percent(own['selected'])} and "
        "catches "
        f"{percent(own['recall'])}" + (f", at a cost of {number(own['cost'])}." if other.costs else ".")
    )


def misses(table: pd.DataFrame) -> pd.Series:
    """For each line, the gap between predicted and actual, in half-widths of the interval on that side."""
    gap = table["predicted"] - table["actual"]
    room = (table["high"] - table["actual"]).where(gap > 0, table["actual"] - table["low"])
    return (gap.abs() / room).fillna(0)


def clear_misses(table: pd.DataFrame) -> pd.DataFrame:
    """Judged at 5% over all the lines, since one in twenty leaves its own interval by chance."""
    return table[misses(table) * Z > special.ndtri(1 - 0.025 / max(1, len(table)))]


def contrast_misses(table: pd.DataFrame, model: str, noun: str) -> str:
    clear = len(clear_misses(table))
    return (
        f"{model} clearly misses in {some_of(clear, len(table), noun)}."
        if clear
        else f"{model} has no clear miss by {noun}."
    )


def widest_miss(part: BandsPart, where: Callable[[pd.Series], str], noun: str, among: str = "") -> str:
    subject, clear = part.subject, clear_misses(part.table)
    among += f" in {subject.labels.table}" * bool(subject.labels.table)
    if clear.empty:
        return f"In no {noun}{among} do the predictions miss by more than chance would explain."
    worst = clear.loc[(clear["predicted"] - clear["actual"]).abs().idxmax()]
    return (
        f"The predictions clearly miss in {some_of(len(clear), len(part.table), noun)}{among}, most widely "
        f"{where(worst)}: {level(subject, worst['predicted'])} against an actual "
        f"{level(subject, worst['actual'])}."
    )


def describe_bands(part: BandsPart) -> str:
    lowest, highest = (level(part.subject, part.table["actual"].iloc[end]) for end in (0, -1))
    if len(part.table) == 1:
        return f"The predictions form one band, in which the actual {measured(part)} is {lowest}."
    miss = widest_miss(part, lambda line: f"in band {line['band']:.0f}", "band")
    return f"The actual {measured(part)} is {lowest} in the lowest band and {highest} in the highest. {miss}"


def describe_along(part: BandsPart) -> str:
    name = part.subject.labels.name
    among = f" of {listed(map(name, part.table['feature'].unique()), 4)}"
    return widest_miss(part, lambda line: f"where {name(line['feature'])} is {line['value']}", "bin", among)


def mean_miss(part: BandsPart) -> str:
    table = part.table
    return part.subject.distance(
        np.average((table["predicted"] - table["actual"]).abs(), weights=table["weight"])
    )


def describe_double_lift(part: BandsPart) -> str:
    return (
        f"Over the bands, its predictions miss the actual {measured(part)} by {mean_miss(part)} on average."
    )


def period_means(part: PeriodsPart) -> pd.DataFrame:
    actual = part.of(part.actual.name).rename(columns={"value": "actual"})
    return actual.assign(predicted=part.of(MEAN_PREDICTION.name)["value"]).reset_index()


def describe_periods(part: PeriodsPart) -> str:
    scores, actual, index = part.of(part.main.name), part.of(part.actual.name), part.of(STABILITY)["value"]
    sentences = [f"The {rows_of(part)} fall into {counted(len(actual), 'period')}."]
    if len(scores) > 1:
        low, high = (
            f"{score(part.subject, part.main, scores['value'][at])} in {at}"
            for at in (scores["value"].idxmin(), scores["value"].idxmax())
        )
        apart = scores["high"].min() < scores["low"].max()
        sentences.append(
            f"The {in_a_sentence(part.main)} runs from {low} to "
            f"{high}{'' if apart else ', and all its intervals overlap'}."
        )
    sentences.append(
        widest_miss(replace(part, table=period_means(part)), lambda line: f"in {line['period']}", "period")
    )
    if len(index) > 1:
        sentences.append(
            f"Against the first period, the predictions shift most in {index.idxmax()}, with a stability "
            f"index of {index.max():.2f}."
        )
    if part.left_out:
        sentences.append(
            f"Left out, for want of a time or of rows in their period: {counted(part.left_out, 'row')}."
        )
    return " ".join(sentences)
