"""Sentences on how strongly features interact."""

from typing import TYPE_CHECKING

from ihml.core.wording import listed, number, percent
from ihml.text.contrasts import other_leaders
from ihml.text.phrases import capped, row_names, some_of, then

if TYPE_CHECKING:
    from ihml.results.interactions import InteractionPart


STEADY_ROWS = 500  # a smaller sample gets a word of caution
CLOSE = 0.97  # strengths this near to the largest are not ranked


def caution(part: InteractionPart) -> str:
    """A sentence on a small sample, with a space before it."""
    if part.exact or part.rows_used >= STEADY_ROWS or len(part.strongest) < 2:
        return ""
    return f" On a sample of only {part.rows_used:,} rows, close values may trade places."


def scope(part: InteractionPart) -> str:
    """A sentence on the pairs that were left out, with a space before it."""
    if len(part.table) == part.possible:
        return ""
    return (
        f" Only {len(part.table):,} of the {part.possible:,} pairs were examined: "
        f"those among the features with the {part.chosen_by}."
    )


def pairs_text(part: InteractionPart, measure: str) -> str:
    subject, found = part.subject, part.strongest
    if not len(found):
        tried = "the pair" if len(part.table) == 1 else f"any of the {len(part.table):,} pairs"
        return f"The {subject.quantity} shows no interaction in {tried}."
    text = (
        f"By {measure}, the strongest interaction in the {subject.quantity} "
        f"is {row_names(subject, found)[0]}, at {subject.distance(found['strength'].iloc[0])}."
    )
    text += then(row_names(subject, found[1:3]))
    if len(found) < len(part.table):
        text += f" There is none in {some_of(len(part.table) - len(found), len(part.table), 'pair')}."
    return text


def describe_overall(part: InteractionPart) -> str:
    subject, found = part.subject, part.strongest
    if not len(found):
        return f"No feature interacts with another: the {subject.quantity} is a sum of separate effects."
    first = found.iloc[0]
    tied = int((found["strength"] >= CLOSE * first["strength"]).sum())
    names = row_names(subject, found[:tied])
    lead = f"{names[0]} interacts" if tied == 1 else f"{listed(names, 4)} interact"
    text = (
        f"{lead} most. The interactions of {names[0]} typically move the {subject.quantity} by "
        f"{subject.distance(first['strength'])}"
    )
    share = f", and make up {percent(first['h2'])} of its variance" if first["h2"] <= 1 else ""
    text += f"{share} (H = {number(first['h'], digits=2)})."
    text += then(row_names(subject, found[tied:4]))
    if len(found) < len(part.table):
        text += f" There is none for {some_of(len(part.table) - len(found), len(part.table), 'feature')}."
    return text + caution(part)


def describe_pairwise(part: InteractionPart) -> str:
    text, found = pairs_text(part, "its typical size"), part.strongest
    if len(found):
        h = found["h"].iloc[0]
        share = f"; its square, {percent(h**2)}, is the interaction’s share of the joint effect’s variance"
        text += f" For the first of these pairs, H is {number(h, digits=2)}{share if h <= 1 else ''}."
    return text + scope(part) + caution(part)


def describe_pd_interaction(part: InteractionPart) -> str:
    text = pairs_text(part, "the spread of partial dependence")
    return text + scope(part) + capped(part.subject, part.grids)


def contrast_interactions(part: InteractionPart, other: InteractionPart) -> str:
    def leaders(one: InteractionPart) -> list[str]:
        return row_names(one.subject, one.strongest[:3])

    return other_leaders(other.subject.model, leaders(part), leaders(other), "no interaction on this scale")
