"""Sentences on how single predictions come about."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ihml.core.wording import counted, listed, percent, sentence_case
from ihml.text.phrases import row_names, rows_of, some_of

if TYPE_CHECKING:
    from ihml.results.attributions import AttributionPart, BreakDownPart, ReasonsPart, RowsPart, ShapleyPart
    from ihml.results.pairs import PairsPart


MOST_ROWS_TOLD = 4
# A sentence leaves out what is this small beside the largest contribution.
NEGLIGIBLE = 0.02


def row_by_row[Told: "RowsPart"](part: Told, tell: Callable[[Told, int], str]) -> list[str]:
    """What there is to ``tell`` of each of the first rows, and how many more there are."""
    told = [tell(part, place) for place in range(min(len(part.rows), MOST_ROWS_TOLD))]
    more = len(part.rows) - len(told)
    return told + [f"The table has {counted(more, 'more row')}."] * bool(more)


def leading_lines(part: RowsPart, place: int, most: int | None = 3) -> pd.DataFrame:
    """A row's largest amounts, as far as they are clear and count."""
    lines = part.lines(place)
    sizes = lines[part.amount].abs()
    noise = 2 * lines["std_error"].fillna(0) if "std_error" in lines else 0
    clear = sizes[(sizes > noise) & (sizes > NEGLIGIBLE * sizes.max())]
    return lines.loc[clear.sort_values(ascending=False, kind="stable").index[:most]]


def story(part: AttributionPart, place: int) -> str:
    """How one row's prediction comes about."""
    subject, prediction, amounts = part.subject, part.predictions[place], part.lines(place)["contribution"]
    start = (
        f"For {subject.labels.row(part.rows[place])}, the {subject.quantity} is "
        f"{subject.amount(prediction)}, against an average of {subject.amount(part.baseline)}"
    )
    clear = leading_lines(part, place, None)
    if clear.empty:
        return f"{start}; no feature moves it{' by more than the sampling error' if amounts.any() else ''}."
    # What takes the prediction to its side of the average comes first.
    signs, side = np.sign(clear["contribution"]), np.sign(prediction - part.baseline)
    way = side if (signs == side).any() else signs.iloc[0]
    leading = clear[(np.arange(len(clear)) < 3) | (clear.index == (signs == way).idxmax())]
    along = np.sign(leading["contribution"]) == way
    main, against = (
        listed(map(subject.labels.equation, one["feature"], one["value"], strict=True))
        for one in (leading[along], leading[~along])
    )
    share = leading["contribution"][along].sum() / amounts[np.sign(amounts) == way].sum()
    verb, other = ("raise", "lower") if way > 0 else ("lower", "raise")
    part_of_it = (
        f", which make{'s' * int(along.sum() == 1)} up {percent(share)} of the "
        f"{'upward' if way > 0 else 'downward'} push"
    )
    text = f"{start}. It is {verb.rstrip('e')}ed " + (
        f"by {main}" if share > 0.995 else f"most by {main}{part_of_it}"
    )
    if not against:
        return f"{text}."
    largest = (
        ""
        if along.iloc[0]
        else f" The largest contribution is that of {subject.labels.name(leading['feature'].iloc[0])}."
    )
    return f"{text}; {against} {other}{'s' * int((~along).sum() == 1)} it.{largest}"


def contrast_rows(part: AttributionPart, other: AttributionPart) -> str:
    subject, told = other.subject, []
    for place, row in enumerate(other.rows[:MOST_ROWS_TOLD]):
        told.append(
            f"{subject.amount(other.predictions[place])} for {subject.labels.row(row)}, "
            f"{same_reasons(part, other, place)}"
        )
    return f"{subject.model} gives {'; '.join(told)}."


def same_reasons(part: RowsPart, other: RowsPart, place: int) -> str:
    first, second = (
        list(map(one.subject.labels.name, leading_lines(one, place)["feature"])) for one in (part, other)
    )
    if new := [name for name in second if name not in first]:
        return f"with {listed(new)} among its leading reasons"
    return "for the same leading reasons" if second else "for no clear reason"


def describe_shapley(part: ShapleyPart) -> str:
    few = len(part.rows) <= MOST_ROWS_TOLD
    return " ".join([*(row_by_row(part, story) if few else [overview(part)]), provenance(part, few)])


def overview(part: ShapleyPart) -> str:
    subject, table = part.subject, part.importance
    sizes, rows = table["importance"].to_numpy(), rows_of(part, len(part.rows))
    if not sizes.any():
        return f"No feature moves the {subject.quantity} in any of the {rows}."
    leading = row_names(subject, table[sizes > NEGLIGIBLE * sizes[0]][:3])
    text = (
        f"Over {rows}, {leading[0]} moves the {subject.quantity} most, by {subject.distance(sizes[0])} on "
        "average."
    )
    if 1 < len(leading) < len(table):
        share = percent(sizes[: len(leading)].sum() / sizes.sum())
        text += (
            f" With {listed(leading[1:])}, it makes up {share} of what all {len(table):,} features "
            "contribute."
        )
    if idle := int(np.count_nonzero(sizes == 0)):
        text += (
            f" {sentence_case(some_of(idle, len(table), 'feature'))} contribute{'s' * (idle == 1)} nothing."
        )
    return text


def provenance(part: ShapleyPart, few: bool) -> str:
    if part.method == "tree_path":
        return (
            "These are the library’s own contributions, which follow the trees’ paths "
            "and so differ from Shapley values against a background."
        )
    background = counted(part.rows_used, "background row")
    against = f"against {'' if part.whole_background else 'a sample of '}{background}"
    how, unit = "exact", part.draws_are
    if unit in part.samples:
        how = f"estimated from {'at least ' * (len(part.rows) > 1)}{part.samples[unit]:,} {unit} a row,"
    sizes, errors = part.contributions.abs().to_numpy(), part.table["std_error"].to_numpy()
    # A few rows are each read on their own, and many are read on one scale.
    largest = sizes.max(axis=1) if few else np.full(len(sizes), sizes.max())
    shares = errors.reshape(sizes.shape).max(axis=1)[largest > 0] / largest[largest > 0]
    if not (shares > 1e-9).any():
        return f"The values are {how} {against}."
    bound = f"at most {percent(shares.max())}".replace("at most under", "under")
    return f"The values are {how} {against}; standard errors are {bound} of the largest contribution."


ORDERS = {
    "up": "Each step fixes the feature that takes the mean furthest from the average",
    "down": "Features are released from the prediction, least missed first, and shown in reverse",
    "once": "Features are fixed in the order of their effects on their own",
}


def describe_break_down(part: BreakDownPart) -> str:
    how, samples = ORDERS[part.direction], part.samples
    background = counted(part.rows_used, "background row")
    if "rows for the order" in samples:
        steps = samples.get("steps measured on the whole background")
        how += (
            f"; the order was chosen on {samples['rows for the order']:,} of the {background}, and "
            f"{f'the {steps:,} largest steps' if steps else 'the steps'} measured on all of them"
        )
    elif not part.exact:
        how += f", over a sample of {background}"
    return " ".join(row_by_row(part, story) + [f"{how}."] * (not part.exact))


def describe_reasons(part: ReasonsPart) -> str:
    return " ".join(row_by_row(part, reasons))


def reasons(part: ReasonsPart, place: int) -> str:
    subject, named = part.subject, part.named(place)
    start = f"Against {counted(part.rows_used, 'background row')}"
    verb = "raises" if part.raises else "lowers"
    effect = f"{verb} the {subject.quantity} for {subject.labels.row(part.rows[place])}"
    if not len(named):
        return f"{start}, nothing {effect}."
    return f"{start}, what {effect} most is {listed(named.index)}{', in that order' * (len(named) > 1)}."


def describe_pairs(part: PairsPart) -> str:
    subject, told = part.subject, []
    if not part.halves.any():
        return f"No two features act together on the {subject.quantity}: their contributions simply add up."
    if len(part.rows) > MOST_ROWS_TOLD:
        table = part.importance[:1]
        return (
            f"Over {rows_of(part, len(part.rows))}, the strongest pair is {row_names(subject, table)[0]}, "
            f"which moves the {subject.quantity} by {subject.distance(table['importance'].iloc[0])} on "
            "average."
        )
    for place, row in enumerate(part.rows):
        lines = part.lines(place)
        lines = lines[lines["feature"] != lines["feature_2"]]
        sizes = lines["contribution"].abs()
        clear = sizes[sizes > 3 * lines["std_error"].fillna(0)]
        if clear.empty:
            told.append(f"For {subject.labels.row(row)}, no two features clearly act together.")
            continue
        line = lines.loc[clear.idxmax()]
        told.append(
            f"For {subject.labels.row(row)}, the features that act together most are "
            f"{listed(map(subject.labels.name, line[['feature', 'feature_2']]))}: as a pair, they "
            f"{'raise' if line['contribution'] > 0 else 'lower'} the {subject.quantity} by "
            f"{subject.distance(2 * clear.max())} beyond what each does alone."
        )
    return " ".join(told)
