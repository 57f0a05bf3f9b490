"""Sentences on one row."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.labels import Labels
from ihml.core.rounding import rounding_error
from ihml.core.wording import listed, percent, sentence_case
from ihml.text.phrases import point
from ihml.text.scores import cut_off

if TYPE_CHECKING:
    from ihml.results.cases import CasePart, WhatIfPart


def describe_case(part: CasePart) -> str:
    subject = part.subject
    share, word = (part.lower, "higher") if part.lower >= part.higher else (part.higher, "lower")
    rank = (
        f"{word} than for {percent(share)} of the rows of {part.among}"
        if share
        else f"as for every row of {part.among}"
    )
    text = (
        f"For {subject.labels.row(part.row)}, the {subject.quantity} is {subject.amount(part.prediction)}, "
        f"{rank}"
    )
    if part.threshold is not None:
        side = "reaches" if part.decision == subject.output else "is under"
        return f"{text}; that {side} the cut-off of {cut_off(part.threshold)}."
    return f"{text}."


def contrast_cases(part: CasePart, other: CasePart) -> str:
    text = f"{other.subject.model} gives it {other.subject.amount(other.prediction)}"
    if part.decision is None:
        return f"{text}."
    return f"{text}, and {'the same' if other.decision == part.decision else 'another'} decision."


def place_among(labels: Labels, line: Any) -> str:
    if line.feature in labels.privacy.private:
        return ""
    if line.outside:
        return "never seen" if np.isnan(line.percentile) else f"{'above' if line.percentile else 'below'} all"
    lower, higher = line.percentile - line.share / 2, 1 - line.percentile - line.share / 2
    if np.isnan(line.percentile) or line.share > max(lower, higher):
        return f"as in {percent(line.share)}"
    return f"above {percent(lower)}" if lower >= higher else f"below {percent(higher)}"


def how_unusual(part: CasePart) -> str:
    labels, outside = part.subject.labels, part.table[part.table["outside"]]
    row, told = labels.row(part.row), []
    if len(outside):
        values = listed(map(labels.equation, outside["feature"], outside["value"], strict=True), 4)
        told.append(f"{sentence_case(row)} has {values}, beyond anything in {part.among}.")
    if part.is_remote:
        told.append(
            f"Few rows are like {row}: it is further from its nearest neighbours than "
            f"{percent(part.remoteness)} of the rows of {part.among} are from theirs."
        )
    return " ".join(told) or f"In these features, {row} is not unusual for {part.among}."


def describe_what_if(part: WhatIfPart) -> str:
    subject, row = part.subject, part.subject.labels.row(part.row)
    now = part.curves[0].mean[part.own[0]]
    # A gap is no value that a row could be given.
    reach = pd.DataFrame(
        [(k, at, one.mean[at] - now) for k, one in enumerate(part.curves) for at in range(one.grid.known)],
        columns=["curve", "point", "change"],
    )
    if reach.empty or reach["change"].abs().max() <= rounding_error(np.array([now])):
        return f"For {row}, none of these features moves the {subject.quantity} on its own."
    way = 0 if part.threshold is None else -1 if now >= part.threshold else 1
    best = (reach["change"] * way if (reach["change"] * way > 0).any() else reach["change"].abs()).idxmax()
    curve, at = part.curves[reach["curve"][best]], reach["point"][best]
    return (
        f"Of the features drawn, and changed alone, {subject.labels.name(curve.grid.feature)} could "
        f"{'raise' if curve.mean[at] > now else 'lower'} the {subject.quantity} for {row} most: to "
        f"{subject.about(curve.mean[at])}, at {point(subject, curve.grid, at)}."
    )
