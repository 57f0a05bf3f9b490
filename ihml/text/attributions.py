"""Sentences on how single predictions come about."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ihml.core.rows import Floats
from ihml.core.wording import counted, listed, percent

if TYPE_CHECKING:
    from ihml.results.attributions import AttributionPart, BreakDownPart, ReasonsPart, RowsPart, ShapleyPart


MOST_ROWS_TOLD = 4
# A sentence leaves out what is this small beside the largest contribution.
NEGLIGIBLE = 0.02


def untold(part: RowsPart) -> list[str]:
    more = len(part.rows) - MOST_ROWS_TOLD
    return [f"The table has {counted(more, 'more row')}."] if more > 0 else []


def story(part: AttributionPart, place: int) -> str:
    """How one row's prediction comes about."""
    subject, lines, baseline = part.subject, part.lines(place), part.baseline
    prediction = part.predictions[place]
    amounts: Floats = lines["contribution"].to_numpy()
    sizes = np.abs(amounts)
    noise = 2 * lines["std_error"].fillna(0).to_numpy() if "std_error" in lines else 0
    clear = (sizes > noise) & (sizes > NEGLIGIBLE * sizes.max())
    leading = [j for j in np.argsort(-sizes, kind="stable") if clear[j]][:3]

    def named(sign: int) -> str:
        return listed(
            f"{subject.labels.equation(lines['feature'].iat[j], lines['value'].iat[j])} "
            f"({subject.amount(amounts[j], signed=True)})"
            for j in leading
            if np.sign(amounts[j]) == sign
        )

    moves = [f"{verb} by {named(sign)}" for sign, verb in ((1, "raised"), (-1, "lowered")) if named(sign)]
    moves = moves[::-1] if leading and amounts[leading[0]] < 0 else moves
    start = (
        f"For row {part.rows[place]}, the {subject.quantity} is "
        f"{subject.amount(prediction)}, against an average of {subject.amount(baseline)}"
    )
    if not moves:
        return f"{start}; no feature moves it{' by more than the sampling error' if sizes.any() else ''}."
    return f"{start}. It is chiefly {', and '.join(moves)}."


def stories(part: AttributionPart) -> list[str]:
    told = range(min(len(part.rows), MOST_ROWS_TOLD))
    return [story(part, place) for place in told] + untold(part)


def describe_shapley(part: ShapleyPart) -> str:
    few = len(part.rows) <= MOST_ROWS_TOLD
    return " ".join([*(stories(part) if few else [overview(part)]), provenance(part, few)])


def overview(part: ShapleyPart) -> str:
    subject, table = part.subject, part.importance
    sizes, rows = table["importance"].to_numpy(), counted(len(part.rows), "row")
    if not sizes.any():
        return f"No feature moves the {subject.quantity} in any of the {rows} explained."
    leading = table[sizes > NEGLIGIBLE * sizes[0]][:3]
    names = listed(
        f"{subject.labels.name(name)} ({subject.amount(size)})" for name, size in leading.to_numpy()
    )
    text = (
        f"Over {rows}, the {subject.quantity} is moved furthest from its average of "
        f"{subject.amount(part.baseline)} by {names}, in mean absolute contribution."
    )
    if len(leading) == len(table):
        return text
    idle = int(np.count_nonzero(sizes == 0))
    return (
        f"{text} {'That is' if len(leading) == 1 else 'Together they make up'} "
        f"{percent(sizes[: len(leading)].sum() / sizes.sum())} of the total for all {len(table):,} features"
        + (f", of which {idle:,} {'contributes' if idle == 1 else 'contribute'} nothing." if idle else ".")
    )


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
    return " ".join(stories(part) + [f"{how}."] * (not part.exact))


def describe_reasons(part: ReasonsPart) -> str:
    subject, rows, verb = part.subject, part.rows, "raises" if part.raises else "lowers"
    told = [
        f"A reason is a value that {verb} the {subject.quantity} from its average of "
        f"{subject.amount(part.baseline)} over {counted(part.rows_used, 'background row')}."
    ]
    for place, row in enumerate(rows[:MOST_ROWS_TOLD]):
        named = part.named(place)
        reasons = listed(f"{name} ({subject.amount(size, signed=True)})" for name, size in named.items())
        leading = "largest reasons are" if len(named) > 1 else "reason is"
        told.append(f"For row {row}, the {leading} {reasons}." if reasons else f"Row {row} has none.")
    return " ".join(told + untold(part))
