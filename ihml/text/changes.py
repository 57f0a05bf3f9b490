"""Sentences on how a new model's predictions differ from an old one's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ihml.core.intervals import mean
from ihml.core.quantiles import quantiles
from ihml.core.wording import listed, percent
from ihml.text.phrases import rows_of

if TYPE_CHECKING:
    from ihml.results.changes import ChangesPart

MOST = 0.8  # of the change, which the features that a sentence names make up


def about_decisions(part: ChangesPart, labels: Sequence[str] | None = None) -> str:
    subject, flipped, total = part.response, part.flipped, len(part.moved)
    if part.decisions.empty:
        return ""
    if flipped.empty:
        return f"No decision changes among the {rows_of(part, total)}."

    def called(decision: Any) -> str:
        return f"“{labels[decision == subject.output] if labels else decision}”"

    count, moves = int(flipped["rows"].sum()), []
    for line in flipped.sort_values("rows", ascending=False, kind="stable")[:3].itertuples():
        outcome = (
            ""
            if np.isnan(line.actual)
            else f", of which {percent(line.actual)} turned out “{subject.output}”"
        )
        moves.append(f"{line.rows:,} from {called(line.old)} to {called(line.new)}{outcome}")
    return (
        f"The decision changes for {count:,} of the {rows_of(part, total)} ({percent(count / total)})"
        f"{': ' if len(flipped) <= 3 else ', most often '}{'; and '.join(moves)}."
    )


def about_scores(part: ChangesPart) -> str:
    subject, table = part.response, part.predictions
    if not part.moved.any():
        return f"Every row keeps its {subject.quantity}."
    was, now = (subject.amount(mean(table[side].to_numpy(), part.weights)) for side in ("old", "new"))
    level = f"stays at {now}" if was == now else f"goes from {was} to {now}"
    half, most = quantiles(np.abs(part.moved), part.weights, [0.5, 0.95])
    if not half:
        return (
            f"The mean {subject.quantity} {level}; only "
            f"{percent(mean(1.0 * (part.moved != 0), part.weights))} of the rows move."
        )
    return (
        f"The mean {subject.quantity} {level}. Half of the rows move by {subject.distance(half)} or more, "
        f"and one in twenty by {subject.distance(most)} or more."
    )


def about_segments(part: ChangesPart) -> str:
    if part.segments.empty or not part.moved.any():
        return ""
    first, amount = part.segments.iloc[0], part.response.amount
    return (
        f"The rows where {first['segment']} stand out most: their mean goes from {amount(first['old'])} to "
        f"{amount(first['new'])}."
    )


def about_reasons(part: ChangesPart) -> str:
    subject, sizes, told = part.subject, part.table.set_index("feature")["importance"], []
    name = subject.labels.name
    if sizes.sum():
        shares = sizes.cumsum() / sizes.sum()
        count = min(3, int(np.searchsorted(shares, MOST)) + 1)
        told.append(
            f"Of what differs from row to row in the {subject.quantity}, "
            f"{percent(round(shares.iloc[count - 1], 9))} comes from "
            f"{listed(map(name, sizes.index[:count]))}."
        )
    elif part.baseline:
        told.append(
            f"No feature acts differently: every {subject.quantity} moves by "
            f"{subject.amount(part.baseline, signed=True)}."
        )
    edits = [
        f"{verb} {listed(map(name, own))}"
        for verb, own in (("adds", part.added), ("drops", part.dropped))
        if own
    ]
    return " ".join(told + [f"The new model {', and '.join(edits)}."] * bool(edits))
