"""Sentences on rankings of the features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ihml.core.curves import Curve
from ihml.core.wording import counted, listed, number, percent, rounded, within
from ihml.text.phrases import capped, row_names, rows_of, some_of, then

if TYPE_CHECKING:
    from ihml.results.importance import OutOfBagPart, PermutationPart, SplitsPart, SpreadPart


def describe_permutation(part: PermutationPart) -> str:
    table = part.table
    loss, unit, ratio = part.loss, part.unit, part.is_ratio
    noun = ("feature or group", "features and groups") if part.grouped else ("feature", "features")

    clear, where = table[table["low"] > float(ratio)], f"On {rows_of(part)}"
    if not len(clear):
        unmoved = (table["importance"] == float(ratio)).all()
        return f"{where}, no {noun[0]} " + (
            f"changes the {loss} when shuffled."
            if unmoved
            else f"raises the {loss} by more than chance would when shuffled."
        )
    names, first = row_names(part.subject, clear), clear.iloc[0]
    tied = int((clear["high"] >= first["low"]).cummin().sum())
    rise, low, high = within(
        first["high"] - first["low"], first[["importance", "low", "high"]], "" if ratio else unit
    )
    before = number(rounded(part.baseline, 3), unit)
    effect = (
        f"{'multiplies' if ratio else 'raises'} the {loss} of {before} by {rise} (95% interval {low} to "
        f"{high})"
    )
    if tied == 1:
        text = f"{where}, the model relies most on {names[0]}: shuffling it {effect}."
    else:
        text = (
            f"{where}, the model relies most on {listed(names[:tied], 5)}, which are too close to rank. "
            f"Shuffling {names[0]} {effect}."
        )
    text += then(names[tied:4])
    passed_over = table[: clear.index[: max(4, tied)].max()].drop(clear.index, errors="ignore")
    if unsure := listed(row_names(part.subject, passed_over), 4):
        text += f" For {unsure}, the rise is as large but uncertain."
    if len(clear) < len(table):
        text += f" For {some_of(len(table) - len(clear), len(table), *noun)}, shuffling does no clear harm."
    return text


def lead(names: Sequence[str], sizes: Sequence[float]) -> str:
    """The leader, and how far ahead it is."""
    if len(names) == 1:
        return names[0]
    if sizes[0] < 1.15 * sizes[1]:
        return f"{names[0]}, closely followed by {names[1]}"
    return f"{names[0]}, {number(sizes[0] / sizes[1], digits=2)} times as much as with {names[1]}"


def describe_spread(part: SpreadPart) -> str:
    subject, table = part.subject, part.table
    moving = table[table["importance"] > 0]
    if not len(moving):
        return f"Every partial dependence curve is flat: no feature moves the average {subject.quantity}."
    text = (
        f"Measured by the spread of its partial dependence, the average {subject.quantity} varies most "
        f"with {lead(row_names(subject, moving[:2]), moving['importance'].tolist())}."
    )
    curves = part.by_feature
    if gapped := [subject.labels.name(name) for name in moving["feature"][:2] if rests_on_gaps(curves[name])]:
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
    leaders = total[total > 0][:3]
    what = "gain from the trees’ splits" if counts_splits else "change in prediction at the trees’ splits"
    sentences = [f"Of the {what}, {percent(leaders.sum() / total.sum())} goes to {listed(leaders.index)}."]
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
    rises = row_names(part.subject, clear[:3])
    if not rises:
        return f"{start} Shuffling a feature raises it by no more than chance would."
    return f"{start} It rises most on shuffling {listed(rises)}."
