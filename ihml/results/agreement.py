"""The ranks that several methods give the same features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ihml.core.wording import listed
from ihml.results.attributions import RowResult, RowsPart, row_by_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_TOLD = 3


@dataclass(frozen=True, kw_only=True)
class AgreementPart(RowsPart):
    local: bool  # global methods have one stand-in row
    ranks: Sequence[pd.DataFrame]  # for each row, features by methods; negative where a feature lowers
    top: int
    overlaps: pd.DataFrame
    conflicts: pd.DataFrame

    def verdict(self, place: int) -> str:
        """What the methods share for one row, and where they differ most."""
        labels, conflicts, start = self.subject.labels, self.conflicts, "The methods"
        ranks, top = self.ranks[place].abs(), self.overlaps["top"].iat[place]
        if self.local:
            row = self.rows[place]
            conflicts, start = conflicts[conflicts["row"] == row], f"For {labels.row(row)}, the methods"
        if ranks.isna().all(axis=None):
            return f"{start} find no feature that clearly matters."
        leading = "first" if top == 1 else f"among the top {top}"
        if shared := listed(map(labels.name, ranks.index[(ranks <= top).all(axis=1)])):
            text = f"{start} {'both' if ranks.shape[1] == 2 else 'all'} put {shared} {leading}."
        else:
            text = f"{start} have no leading feature in common."
        if not len(conflicts):
            leaders = ranks[(ranks <= top).any(axis=1)]
            gaps = leaders.max(axis=1) - leaders.min(axis=1)
            if gaps.max() < top:
                return text
            own = ranks.loc[gaps.idxmax()]
            best, worst = (f"{own[method]:.0f} in {method}" for method in (own.idxmin(), own.idxmax()))
            return f"{text} The rank of {labels.name(str(own.name))} runs from {best} to {worst}."
        feature, kind, one, other = conflicts[["feature", "kind", "method", "other"]].iloc[0]
        name = labels.name(feature)
        if kind == "sign":
            return f"{text} By {one}, {name} raises the prediction; by {other}, it lowers the prediction."
        return f"{text} By {one}, {name} is {leading}; by {other}, it is clearly weaker."


class Agreement(RowResult[AgreementPart]):
    """What `agreement` returns."""

    title = "Agreement between methods"

    def _describe(self, part: AgreementPart) -> str:
        return " ".join(row_by_row(part, AgreementPart.verdict, MOST_ROWS_TOLD))

    def _contrast(self, part: AgreementPart, other: AgreementPart) -> str:
        labels, disputed = other.subject.labels, other.conflicts["feature"].unique()
        about = f" on {labels.row(other.rows[0])}" if other.local and len(other.rows) == 1 else ""
        if not len(disputed):
            return f"For {other.subject.model}, the methods have no clear conflict{about}."
        names = listed(map(labels.name, disputed), 3)
        return f"For {other.subject.model}, the methods conflict{about} over {names}."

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
            if not local:
                title = part.subject.model if len(self.parts) > 1 else ""
            drawn.append((title, shown.rename(index=part.subject.labels.name)))
        return rank_grids(ax, drawn, signed=local)
