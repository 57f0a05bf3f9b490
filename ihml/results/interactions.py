"""Strengths of interaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import pandas as pd

from ihml.core.curves import Grid
from ihml.core.errors import require_choice
from ihml.results.base import Part, Result
from ihml.text.interactions import (
    contrast_interactions,
    describe_overall,
    describe_pairwise,
    describe_pd_interaction,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class InteractionPart(Part):
    negligible: float  # a strength that is only rounding
    possible: int = 0  # the pairs that there were to choose from
    chosen_by: str = ""  # what chose among them, where not all were affordable
    grids: Sequence[Grid] = ()

    @property
    def strongest(self) -> pd.DataFrame:
        return self.table[self.table["strength"] > self.negligible]


class HStatistic(Result[InteractionPart]):
    """What `h_statistic` returns."""

    title = "Interaction strength (Friedman’s H)"

    def _describe(self, part: InteractionPart) -> str:
        return describe_overall(part)

    def _contrast(self, part: InteractionPart, other: InteractionPart) -> str:
        return contrast_interactions(part, other)

    def plot(
        self, ax: Axes | None = None, *, top: int = 15, measure: Literal["strength", "h"] = "strength"
    ) -> Axes:
        """Draw the strongest interactions as bars.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many to show, largest first.
        measure : {"strength", "h"}, default "strength"
            What the bars show. Either way, ``strength`` decides which are drawn.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        require_choice("measure", measure, ("strength", "h"))
        quantity, unit = self._quantity
        if measure == "strength":
            return self._bars(ax, "strength", f"interaction strength in {quantity}", top, unit=unit)
        # The ratio is large for features that hardly matter, so strength chooses who is drawn.
        shown = pd.concat([part.table[:top] for part in self.parts]).filter(like="feature").drop_duplicates()
        parts = []
        for part in self.parts:
            table = part.table.assign(h=part.strongest["h"]).fillna({"h": 0})
            parts.append(replace(part, table=table.merge(shown)))
        return self._with(parts)._bars(ax, "h", f"Friedman’s H for {quantity}", top)


class HPairwise(HStatistic):
    """What `h_pairwise` returns."""

    title = "Pairwise interaction strength (Friedman’s H)"

    def _describe(self, part: InteractionPart) -> str:
        return describe_pairwise(part)


class PDInteraction(Result[InteractionPart]):
    """What `pd_interaction` returns."""

    title = "Partial dependence interaction"

    def _describe(self, part: InteractionPart) -> str:
        return describe_pd_interaction(part)

    def _contrast(self, part: InteractionPart, other: InteractionPart) -> str:
        return contrast_interactions(part, other)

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
