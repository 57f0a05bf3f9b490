"""The ranks that several methods give the same features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.results.attributions import RowResult, RowsPart
from ihml.text.agreement import contrast_agreement, describe_agreement

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class AgreementPart(RowsPart):
    local: bool  # global methods have one stand-in row
    ranks: Sequence[pd.DataFrame]  # for each row, features by methods; negative where a feature lowers
    top: int
    overlaps: pd.DataFrame
    conflicts: pd.DataFrame


class Agreement(RowResult[AgreementPart]):
    """What `agreement` returns."""

    title = "Agreement between methods"

    def _describe(self, part: AgreementPart) -> str:
        return describe_agreement(part)

    def _contrast(self, part: AgreementPart, other: AgreementPart) -> str:
        return contrast_agreement(other)

    @property
    def overlap(self) -> float:
        """The share of one method's leading features that another does not clearly reject.

        It is the mean over all pairs of methods. Of several models, classes or rows, it is the lowest.
        """
        return float(self.overlaps["overlap"].min())

    @property
    def overlaps(self) -> pd.DataFrame:
        """The ``overlap`` for each model, class or row, and that of its ``worst`` pair of methods."""
        return self._stacked([part.overlaps for part in self.parts])

    @property
    def conflicts(self) -> pd.DataFrame:
        """Each clear difference, widest first: ``method`` against ``other``, in "rank" or in "sign"."""
        return self._stacked([part.conflicts for part in self.parts])

    def aggregates(self) -> pd.DataFrame:
        """Give the numbers without any single row's features.

        Returns
        -------
        pandas.DataFrame
            The table for global methods, and ``overlaps`` for local ones.
        """
        return self.overlaps if self.parts[0].local else self.table

    def plot(self, ax: Axes | None = None, *, row: int | Sequence[int] | None = None) -> Axes:
        """Draw a grid of ranks for the features that lead in any method.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        row : int or list of int, optional
            The explained rows to draw. By default, the first eight.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.ranks import rank_grids

        local = self.parts[0].local
        drawn = []
        for part, place, title in self._panels(row if local else None):
            ranks, top = part.ranks[place], part.overlaps["top"].iat[place]
            shown = ranks[(ranks.abs() <= max(top, part.top)).any(axis=1)]
            title = title if local else part.subject.model * (len(self.parts) > 1)
            drawn.append((title, shown.rename(index=part.subject.labels.name)))
        return rank_grids(ax, drawn, signed=local)
