"""Sentences on how a second model's answer differs from the first one's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ihml.core.wording import listed, sentences

if TYPE_CHECKING:
    from ihml.results.base import Part

LEADERS = 3


def what_is_new(model: str, first: str, other: str) -> str:
    """Those of the other model's sentences that the first one's do not have."""
    new = " ".join(one for one in sentences(other) if one not in sentences(first))
    return f"{model} differs. {new}" if new else f"The same holds for {model}."


def other_leaders(model: str, first: Sequence[str], other: Sequence[str], lacking: str) -> str:
    """From each model's names in order of size. ``lacking`` says what a model without any has."""
    first, other = first[:LEADERS], other[:LEADERS]
    gained, lost = [one for one in other if one not in first], [one for one in first if one not in other]
    if not other:
        return f"{model} has {lacking}{'' if first else ' either'}."
    if gained:
        return (
            f"{model} has {listed(gained)} among its leaders{f', in place of {listed(lost)}' * bool(lost)}."
        )
    if lost:
        return f"{model} agrees, except on {listed(lost)}."
    return f"{model} has the same leader{'s' * (len(first) > 1)}{', in another order' * (first != other)}."


def contrast_rankings(part: Part, other: Part) -> str:
    def leaders(one: Part) -> list[str]:
        ranking = one.ranking()
        assert ranking is not None
        sizes = ranking["size"].sort_values(ascending=False, kind="stable")
        return list(map(one.subject.labels.name, sizes.index[sizes > 0]))

    return other_leaders(other.subject.model, leaders(part), leaders(other), "no feature that matters")
