"""A curve for each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ihml.core.curves import MOST_PANELS, Curve
from ihml.core.quantiles import quantiles
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats, Ints
from ihml.core.wording import percent
from ihml.results.base import Result
from ihml.results.effects import CurvesPart, class_by_class
from ihml.results.reading import contrast_curves, widest_course
from ihml.results.tables import BANDS, curve_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARALLEL = 0.001  # curves that part by less than this share of their range
SLIGHT = 0.1  # a row's change under this share of the typical one has no direction
MANY_REVERSED = 0.1  # from this share of the rows on, an average hides opposite effects


@dataclass(frozen=True, kw_only=True)
class IcePart(CurvesPart):
    shares: Floats  # of each row in the mean
    centred: bool
    drawn: Ints  # the rows for which a figure has room

    def spread_of_shapes(self, curve: Curve) -> float:
        """The root mean square gap between the rows' curves and their average, once all are level with it."""
        gap = float(np.sqrt(np.sum((curve.lines - curve.mean).var(axis=1) * self.shares)))
        return gap if gap > max(rounding_error(curve.lines), PARALLEL * curve.span) else 0.0

    @property
    def most_varied(self) -> Curve:
        return max(self.curves[:MOST_PANELS], key=self.spread_of_shapes)

    def about_reversals(self, average: Curve) -> str:
        """A clause on the rows that go down between the lowest and the highest point of ``average``."""
        lines = self.by_feature[average.grid.feature].lines
        low, high = (0, lines.shape[1] - 1) if average.known.is_flat else average.extremes
        changes = lines[:, high] - lines[:, low]
        least = max(SLIGHT * float(np.sqrt(self.shares @ changes**2)), rounding_error(lines))
        share = float(self.shares @ (changes < -least))
        if share < MANY_REVERSED:
            return ""
        return (
            f"the average hides opposite effects: at least {percent(share)} of the "
            f"{self.subject.labels.plural} go the other way"
        )


class IndividualConditionalExpectation(Result[IcePart]):
    """What `ice` returns."""

    title = "Individual conditional expectation"

    def _describe(self, part: IcePart) -> str:
        subject, curves, labels = part.subject, part.curves[:MOST_PANELS], part.subject.labels
        quantity = f"change in the {subject.quantity}" if part.centred else subject.quantity
        if part.rows_used == 1:
            return widest_course(subject, curves, f"this {labels.noun}’s {quantity}", signed=part.centred)
        opening = "" if part.centred else widest_course(subject, curves, f"the average {quantity}") + " "
        among = f"Among these {len(curves)} features, the" if curves[1:] else "The"
        opening += f"{among} curves of the {labels.counted(part.rows_used)}"
        curve = part.most_varied
        if not (gap := part.spread_of_shapes(curve)):
            return f"{opening} are parallel, so the average speaks for each of them."
        text = (
            f"{opening} differ {'most ' if curves[1:] else ''}in shape for "
            f"{labels.name(curve.grid.feature)}: "
            f"in the {subject.quantity}, they typically stray {subject.distance(gap)} from an average that "
            f"spans {subject.distance(curve.span if curve.span > gap * PARALLEL else 0)}."
        )
        reversals = part.about_reversals(curve)
        return f"{text} There, {reversals}." if reversals else text

    def _contrast(self, part: IcePart, other: IcePart) -> str:
        subject, curve = other.subject, other.most_varied
        if part.rows_used == 1:
            return contrast_curves(subject, part.curves, other.by_feature)
        if not (gap := other.spread_of_shapes(curve)):
            return f"The curves of {subject.model} are parallel."
        return (
            f"Those of {subject.model} differ most for {subject.labels.name(curve.grid.feature)}, "
            f"typically by {subject.distance(gap)}."
        )

    def aggregates(self) -> pd.DataFrame:
        """Summarise the curves at each grid point.

        Returns
        -------
        pandas.DataFrame
            The columns feature, value, mean, p05, p25, median, p75 and p95.
        """
        tables = []
        for part in self.parts:
            curves, weights = part.curves, part.shares
            columns = (column for curve in curves for column in curve.lines.T)
            table = curve_table(curves, "mean")
            table[list(BANDS)] = [quantiles(column, weights, list(BANDS.values())) for column in columns]
            tables.append(table)
        return self._stacked(tables)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw up to 200 curves and the mean of all, with a panel for each feature and model.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.curves import ice_panels

        series = {
            name: [replace(curve, lines=curve.lines[part.drawn]) for curve in part.curves]
            for name, part in class_by_class(self._named).items()
        }
        first, (quantity, unit) = self.parts[0], self._quantity
        label = f"change in {quantity}" if first.centred else quantity
        return ice_panels(ax, series, first.subject.labels, label, unit, self.rows_used)
