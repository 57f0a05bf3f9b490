"""Sentences on the changes that would bring a row to a goal."""

import math
from typing import TYPE_CHECKING, Any

from ihml.core.labels import Labels
from ihml.core.wording import counted, listed
from ihml.text.attributions import MOST_ROWS_TOLD, row_by_row

if TYPE_CHECKING:
    from ihml.results.counterfactuals import CounterfactualsPart

COUNTS = {1: "one change", 2: "two changes", 3: "three changes", 4: "four changes", 5: "five changes"}


def changes(count: int) -> str:
    return COUNTS.get(count, f"{count} changes")


def change(labels: Labels, line: Any) -> str:
    old, new = labels.ends(line.feature, line.value, line.new_value)
    return f"{labels.name(line.feature)} from {old} to {new}"


def aim(part: CounterfactualsPart, place: int) -> str:
    """Completes "To"."""
    subject = part.subject
    if part.goal is None and part.threshold is None:
        return f"make {'another class than ' * int(part.chosen[place])}“{subject.output}” the likeliest"
    if part.goal is None:
        side = "under" if part.chosen[place] else "up to"
        return f"bring the {subject.quantity} {side} the cut-off of {subject.amount(part.threshold or 0)}"
    low, high = map(subject.amount, part.goal)
    if all(map(math.isfinite, part.goal)):
        return f"bring the {subject.quantity} between {low} and {high}"
    return f"bring the {subject.quantity} to " + (
        f"{low} or more" if math.isfinite(part.goal[0]) else f"{high} or less"
    )


def way(part: CounterfactualsPart, place: int) -> str:
    subject, options = part.subject, part.options(place)
    row, now = subject.labels.row(part.rows[place]), subject.amount(part.predictions[place])
    if part.met[place]:
        return f"For {row}, the {subject.quantity} of {now} meets the goal already."
    if not part.varied:
        return f"For {row}, no feature may change, so nothing can {aim(part, place)}."
    if not options:
        limits = " within the limits on what may change" * any(part.varied.values())
        return (
            f"For {row}, no set of up to {changes(part.max_changes)}{limits} was found that would "
            f"{aim(part, place)}."
        )
    best = options[0]
    steps = listed((change(subject.labels, line) for line in best.itertuples()), 10)
    return (
        f"For {row}, it would take {changes(len(best))} to {aim(part, place)}: {steps}. "
        f"That moves it from {now} to {subject.amount(best['prediction'].iat[0])}."
    )


def searched(part: CounterfactualsPart) -> list[str]:
    if not part.varied or part.met.all():
        return []
    names = [
        part.subject.labels.name(name) + f" ({limit})" * bool(limit) for name, limit in part.varied.items()
    ]
    count = len(names)
    among = (
        listed(names, 8)
        if count <= 8
        else counted(count, "feature") + " within their limits" * any(part.varied.values())
    )
    text = f"The search tried every single change of {among}"
    if part.max_changes > 1:
        text += ", every pair" + f" among the {part.paired:,} most promising" * (part.paired < count)
    if part.max_changes > 2:
        text += f", and promising sets of up to {changes(part.max_changes).split()[0]}"
    return [f"{text}, at values that occur in the data."]


def describe_counterfactuals(part: CounterfactualsPart) -> str:
    return " ".join(row_by_row(part, way) + searched(part))


def contrast_options(part: CounterfactualsPart, other: CounterfactualsPart) -> str:
    def best(one: CounterfactualsPart, place: int) -> list[str]:
        return [
            one.subject.labels.name(name) for lines in one.options(place)[:1] for name in lines["feature"]
        ]

    name, places = other.subject.model, range(min(len(part.rows), MOST_ROWS_TOLD))
    differing = [
        f"{listed(best(other, place)) or 'nothing'} for {other.subject.labels.row(other.rows[place])}"
        for place in places
        if set(best(part, place)) != set(best(other, place))
    ]
    return (
        f"{name} would change {listed(differing)}."
        if differing
        else f"{name} would change the same features."
    )
