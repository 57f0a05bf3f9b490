"""Strengths of interaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import pandas as pd

from ihml.core.curves import Grid
from ihml.core.errors import require_choice
from ihml.core.wording import PROBABILITY, counted, listed
from ihml.results.base import Part, Result
from ihml.results.phrases import capped, other_leaders, row_names, then

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEADY_ROWS = 500  # a smaller sample gets a word of caution
CLOSE = 0.97  # strengths this near to the largest are named as close behind it


@dataclass(frozen=True, kw_only=True)
class InteractionPart(Part):
    negligible: float  # a strength that is only rounding
    possible: int = 0  # the pairs that there were to choose from
    chosen_by: str = ""  # what chose among them, where not all were affordable
    grids: Sequence[Grid] = ()

    @property
    def strongest(self) -> pd.DataFrame:
        return self.table[self.table["strength"] > self.negligible]


class Interactions(Result[InteractionPart]):
    """Strengths of interaction, of single features or of pairs."""

    def _describe(self, part: InteractionPart) -> str:
        subject, found, of_pairs = part.subject, part.strongest, "feature_2" in part.table
        examined = f"the {counted(len(part.table), 'pair')} examined"
        if not len(found):
            if of_pairs:
                return f"The {subject.quantity} shows no interaction in {examined}."
            return f"No feature interacts with another: the {subject.quantity} is a sum of separate effects."
        names, largest = row_names(subject, found), found["strength"].iloc[0]
        strength = f"a strength of {subject.distance(largest)} in the {subject.quantity}"
        if of_pairs:
            tied = int((found["strength"] >= CLOSE * largest).sum())
            text = f"Of {examined}, {names[0]} interacts most, with {strength}."
            if tied > 1:
                text += f" Close behind: {listed(names[1:tied], 3)}."
        else:
            text = f"With all the other features together, {names[0]} interacts most, with {strength}."
            text += then(names[1:3])
        if len(part.table) < part.possible:
            text += f" Only pairs among the features with the {part.chosen_by} were examined."
        if not part.exact and part.rows_used < STEADY_ROWS and len(found) > 1:
            text += f" On only {subject.labels.counted(part.rows_used)}, close values may trade places."
        return text + capped(subject, part.grids)

    def _contrast(self, part: InteractionPart, other: InteractionPart) -> str:
        first, second = (row_names(one.subject, one.strongest[:3]) for one in (part, other))
        return other_leaders(other.subject.model, first, second, "no interaction on this scale")


class HStatistic(Interactions):
    """What `h_statistic` returns."""

    title = "Interaction strength (Friedman’s H)"

    def plot(
        self,
        ax: Axes | None = None,
        *,
        top: int = 15,
        measure: Literal["strength", "h", "h2"] = "strength",
        limit: float | None = None,
    ) -> Axes:
        """Draw the strongest interactions as bars.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.
        measure : {"strength", "h", "h2"}, default "strength"
            What the bars show. For "h" too, ``strength`` decides which are drawn.
        limit : float, optional
            Where to draw a dashed line.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        require_choice("measure", measure, ("strength", "h", "h2"))
        quantity, unit = self._quantity
        if measure == "strength":
            return self._bars(
                ax, "strength", f"interaction strength in {quantity}", top, unit=unit, limit=limit
            )
        if measure == "h2":
            label = f"share of the variance of the {quantity}"
            return self._bars(ax, "h2", label, top, unit=PROBABILITY, limit=limit)
        # The ratio is large for features that hardly matter, so strength chooses who is drawn.
        shown = pd.concat([part.table[:top] for part in self.parts]).filter(like="feature").drop_duplicates()
        parts = []
        for part in self.parts:
            table = part.table.assign(h=part.strongest["h"]).fillna({"h": 0})
            parts.append(replace(part, table=table.merge(shown)))
        return self._with(parts)._bars(ax, "h", f"Friedman’s H for {quantity}", top, limit=limit)


class HPairwise(HStatistic):
    """What `h_pairwise` returns."""

    title = "Pairwise interaction strength (Friedman’s H)"


class PDInteraction(Interactions):
    """What `pd_interaction` returns."""

    title = "Partial dependence interaction"

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each pair.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        quantity, unit = self._quantity
        return self._bars(ax, "strength", f"PD interaction in {quantity}", top, unit=unit)
