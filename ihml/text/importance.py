"""Sentences on rankings of the features."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ihml.core.curves import Curve
from ihml.core.wording import counted, listed, number, percent
from ihml.text.phrases import capped, row_names, some_of, with_amounts

if TYPE_CHECKING:
    from ihml.results.importance import OutOfBagPart, PermutationPart, SplitsPart, SpreadPart


def describe_permutation(part: PermutationPart) -> str:
    table = part.table
    loss, unit, ratio = part.loss, part.unit, part.is_ratio
    noun = ("feature or group", "features and groups") if part.grouped else ("feature", "features")

    def size(value: float) -> str:
        return number(value, "" if ratio else unit)

    opening = f"On {part.rows_used:,} rows, the {loss} is {number(part.baseline, unit)} before any shuffle."
    clear = table[table["low"] > float(ratio)]
    if not len(clear):
        unmoved = (table["importance"] == float(ratio)).all()
        return f"{opening} No {noun[0]} " + (
            "changes it when shuffled." if unmoved else "raises it by more than chance would when shuffled."
        )
    names, first = row_names(part.subject, clear), clear.iloc[0]
    items = [
        f"{name} ({'×' if ratio else '+'}{size(value)})"
        for name, value in zip(names, clear["importance"], strict=True)
    ]
    tied = int((clear["high"] >= first["low"]).cummin().sum())
    verb = "multiplies" if ratio else "raises"
    if tied == 1:
        lead = (
            f"The model relies most on {names[0]}: shuffling it {verb} the loss by "
            f"{size(first['importance'])} (95% interval {size(first['low'])} to {size(first['high'])})."
        )
    else:
        lead = f"Shuffling {verb} it most for {listed(items[:tied], 5)}, which are too close to rank."
    sentences = [opening, lead]
    passed_over = table[: clear.index[: max(4, tied)].max()].drop(clear.index, errors="ignore")
    unsure = listed(row_names(part.subject, passed_over), 4)
    if following := items[tied : max(4, tied)]:
        start = "Of those that are clear, next" if unsure else "Next"
        sentences.append(f"{start} {'comes' if len(following) == 1 else 'come'} {listed(following)}.")
    if unsure:
        sentences.append(f"For {unsure}, the rise is as large but uncertain.")
    if len(clear) < len(table):
        rest = some_of(len(table) - len(clear), len(table), *noun)
        sentences.append(f"For {rest}, shuffling does no clear harm.")
    return " ".join(sentences)


def describe_spread(part: SpreadPart) -> str:
    subject, table = part.subject, part.table
    moving = table[table["importance"] > 0]
    if not len(moving):
        return f"Every partial dependence curve is flat: no feature moves the average {subject.quantity}."
    text = (
        f"Measured by the spread of its partial dependence, the average {subject.quantity} varies most "
        f"with {with_amounts(subject, moving[:4], 'importance')}."
    )
    curves = part.by_feature
    if gapped := [subject.labels.name(name) for name in moving["feature"][:4] if rests_on_gaps(curves[name])]:
        text += f" For {listed(gapped)}, most of that comes from where the value is missing."
    if len(moving) < len(table):
        text += f" The curve is flat for {some_of(len(table) - len(moving), len(table), 'feature')}."
    return text + capped(subject, [curve.grid for curve in part.curves])


def rests_on_gaps(curve: Curve) -> bool:
    known = curve.mean[: curve.grid.known]
    return len(known) > 0 and bool(np.ptp(known) < curve.span / 2)


def describe_splits(part: SplitsPart) -> str:
    table = part.table.set_index(part.table["feature"].map(part.subject.labels.name))
    counts_splits = part.has("weight")
    total = table["total_gain" if counts_splits else "prediction_change"]
    if not total.sum():
        return "The trees make no split, so no feature has any importance."
    leaders = [f"{name} ({percent(value / total.sum())})" for name, value in total.head(3).items() if value]
    what = "gain from the trees’ splits" if counts_splits else "change in prediction at the trees’ splits"
    sentences = [f"The largest {'shares' if len(leaders) > 1 else 'share'} of the {what} "]
    sentences[0] += f"{'go' if len(leaders) > 1 else 'goes'} to {listed(leaders)}."
    if counts_splits and len(leaders) > 1:
        often, best = table["weight"].idxmax(), table["gain"].idxmax()
        splits = counted(int(table["weight"].max()), "time")
        which = "which also" if often == best else f"while {best}"
        sentences.append(f"The trees split most often on {often} ({splits}), {which} gains most per split.")
    if unused := int((total == 0).sum()):
        sentences.append(
            f"Of the {len(table):,} features, {unused:,} {'is' if unused == 1 else 'are'} in no tree."
        )
    return " ".join(sentences)


def describe_out_of_bag(part: OutOfBagPart) -> str:
    clear, loss = part.table[part.table["low"] > 0], part.loss
    start = f"On the rows that a tree was not fitted to, its {loss} averages {number(part.before)}."
    rises = [
        f"{part.subject.labels.name(row.feature)} ({number(row.importance, signed=True)})"
        for row in clear.head(3).itertuples()
    ]
    if not rises:
        return f"{start} Shuffling a feature raises it by no more than chance would."
    return f"{start} It rises most on shuffling {listed(rises)}."
