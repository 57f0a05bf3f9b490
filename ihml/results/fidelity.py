"""How much of a model its curves reproduce."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ihml.core.errors import require_count
from ihml.core.wording import percent
from ihml.results.base import Part, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class FidelityPart(Part):
    complete: bool  # whether every feature has a line


class Fidelity(Result[FidelityPart]):
    """What `fidelity` returns."""

    title = "Fidelity"

    def _describe(self, part: FidelityPart) -> str:
        count, share = len(part.table), part.table["share"].iloc[-1]
        those = "The one curve reproduces" if count == 1 else f"Added up, the {count:,} curves reproduce"
        amount = percent(share) if share > 0 else "none"
        text = f"{those} {amount} of the variation in the {part.subject.quantity}."
        if part.subject.classifier and part.subject.scale == "link":
            text = f"{text[:-1]}, which is the model’s score before it becomes a probability."
        if part.complete and share < 0.999:
            return f"{text} What is left comes from features that act together."
        return text

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw the share that is reproduced as the curves are added.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        top : int
            How many steps to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.features import running_shares

        require_count("top", top)
        series = {
            name: part.table.set_index(part.table["feature"].map(part.subject.labels.name))["share"]
            for name, part in self._named.items()
        }
        return running_shares(ax, series, f"share of the variance of the {self._quantity[0]}", top)
