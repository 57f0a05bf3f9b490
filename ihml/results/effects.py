"""Partial dependence and accumulated local effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ihml.core.curves import MOST_PANELS, Curve, Grid
from ihml.core.errors import IhmlError, require_choice
from ihml.core.quantiles import as_numbers
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats
from ihml.core.wording import listed
from ihml.results.base import Part, Result
from ihml.results.phrases import point
from ihml.results.reading import contrast_curves, levels_tried, widest_course
from ihml.results.tables import curve_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


PARTING = 0.1  # the typical gap between PD and ALE, as a share of the widest curve's range


@dataclass(frozen=True, kw_only=True)
class CurvesPart(Part):
    curves: Sequence[Curve]

    @property
    def by_feature(self) -> dict[str, Curve]:
        return {curve.grid.feature: curve for curve in self.curves}


@dataclass(frozen=True, kw_only=True)
class SurfacePart(Part):
    grids: Sequence[Grid]
    surface: Floats  # an axis for each grid

    def about_peak(self) -> str:
        subject, surface = self.subject, self.surface
        names = [subject.labels.name(grid.feature) for grid in self.grids]
        quantity = f"average {subject.quantity}"
        if np.ptp(surface) <= rounding_error(surface):
            return (
                f"Whatever the values of {listed(names)}, the {quantity} stays at "
                f"{subject.about(surface.mean())}."
            )
        places = zip(names, self.grids, np.unravel_index(surface.argmax(), surface.shape), strict=True)
        where = listed(
            f"{name} is {point(subject, grid, index)}{levels_tried(grid)}" for name, grid, index in places
        )
        return f"The {quantity} is highest, {subject.about(surface.max())}, where {where}."

    def about_first_feature(self) -> str:
        """A clause on how far it moves the surface."""
        subject, spans = self.subject, np.ptp(self.surface, axis=0)
        others = listed(subject.labels.name(grid.feature) for grid in self.grids[1:])
        least, most = (
            subject.distance(span if span > rounding_error(self.surface) else 0)
            for span in (spans.min(), spans.max())
        )
        moves = f"{subject.labels.name(self.grids[0].feature)} moves that average by"
        if least == most:
            return f"{moves} {most} at every value of {others}"
        return f"{moves} {least} to {most}, depending on {others}"


def class_by_class[Own: Part](named: Mapping[str, Own]) -> dict[str, Own]:
    """So that a figure without room for all leaves out classes, and no model."""
    classes = [part.subject.output for part in named.values()]
    return dict(sorted(named.items(), key=lambda one: classes.index(one[1].subject.output)))


class AccumulatedLocalEffects(Result[CurvesPart]):
    """What `ale` returns."""

    title = "Accumulated local effects"

    def _describe(self, part: CurvesPart) -> str:
        quantity = f"the effect on the {part.subject.quantity}"
        return widest_course(part.subject, part.curves[:MOST_PANELS], quantity, signed=True)

    def _contrast(self, part: CurvesPart, other: CurvesPart) -> str:
        return contrast_curves(other.subject, part.curves, other.by_feature)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw a panel for each feature, with a line for each model.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.curves import curve_panels

        curves = {name: part.curves for name, part in class_by_class(self._named).items()}
        quantity, unit = self._quantity
        return curve_panels(ax, curves, self.subject.labels, f"effect on {quantity}", unit)


class PartialDependence(Result[CurvesPart | SurfacePart]):
    """What `partial_dependence` returns: a curve for each feature, or one joint surface."""

    title = "Partial dependence"

    def _describe(self, part: CurvesPart | SurfacePart) -> str:
        subject = part.subject
        if isinstance(part, CurvesPart):
            return widest_course(subject, part.curves[:MOST_PANELS], f"the average {subject.quantity}")
        return f"{part.about_peak()} Over its range, {part.about_first_feature()}."

    def _contrast(self, part: Any, other: Any) -> str:
        if isinstance(other, SurfacePart):
            return f"In {other.subject.model}, {other.about_first_feature()}."
        return contrast_curves(other.subject, part.curves, other.by_feature)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: Literal["heatmap", "contour", "lines"] | None = None,
        beside: AccumulatedLocalEffects | None = None,
    ) -> Axes:
        """Draw a panel for each feature, or the joint dependence.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"heatmap", "contour", "lines"}, optional
            The figure of a joint dependence. "lines" is the default where just one of the first two features
            is categorical.
        beside : AccumulatedLocalEffects, optional
            The `ale` of the same features, drawn dashed and shifted to the same mean.

        Returns
        -------
        matplotlib.axes.Axes
            The axes, or the first of several panels.
        """
        from ihml.plots.curves import curve_panels
        from ihml.plots.surfaces import surface_panels

        require_choice("kind of plot", kind, (None, "heatmap", "contour", "lines"))
        labels, (quantity, unit) = self.subject.labels, self._quantity
        drawn = class_by_class(self._named).items()
        if surfaces := {
            name: (one.grids, one.surface) for name, one in drawn if isinstance(one, SurfacePart)
        }:
            if beside is not None:
                raise IhmlError("beside= needs curves of single features: pass a list of them, not a tuple.")
            return surface_panels(ax, surfaces, labels, f"average {quantity}", unit, kind)
        if kind not in (None, "lines"):
            raise IhmlError(f"A {kind} needs two features: pass them as a tuple.")
        parts = {name: part for name, part in drawn if isinstance(part, CurvesPart)}
        curves = {name: part.curves for name, part in parts.items()}
        dashed = {} if beside is None else {name: shifted(beside, part) for name, part in parts.items()}
        return curve_panels(ax, curves, labels, f"average {quantity}", unit, dashed=dashed)

    def table_beside(self, effects: AccumulatedLocalEffects) -> pd.DataFrame:
        """Give the numbers that ``plot(beside=effects)`` draws.

        Parameters
        ----------
        effects : AccumulatedLocalEffects
            The `ale` of the same models, classes and scale.

        Returns
        -------
        pandas.DataFrame
            The table with the column ale, shifted to the same mean. A point that only one curve has is
            missing in the other.
        """
        tables = []
        for part in self.parts:
            if not isinstance(part, CurvesPart):
                raise IhmlError("This needs curves of single features: pass a list of them, not a tuple.")
            dashed, keys = curve_table(shifted(effects, part), "ale"), ["feature", "value"]
            points = pd.concat([part.table[keys], dashed[keys]]).drop_duplicates()
            tables.append(points.merge(part.table, "left", keys).merge(dashed[[*keys, "ale"]], "left", keys))
        return self._stacked(tables)

    def differs_from(self, effects: AccumulatedLocalEffects) -> list[str]:
        """Find the features whose partial dependence and ALE differ where the data lie.

        Parameters
        ----------
        effects : AccumulatedLocalEffects
            The `ale` of the same models, classes and scale.

        Returns
        -------
        list of str
            The features whose root mean square gap exceeds a tenth of the widest curve's range.
        """
        parted = []
        for part in (one for one in self.parts if isinstance(one, CurvesPart)):
            widest = max(curve.span for curve in part.curves)
            for effect in shifted(effects, part):
                curve = part.by_feature[effect.grid.feature]
                if effect.grid is curve.grid and widest > 0:
                    gap = np.sqrt(np.sum(curve.grid.shares * (effect.mean - curve.mean) ** 2))
                    if gap > PARTING * widest:
                        parted.append(curve.grid.feature)
        return list(dict.fromkeys(parted))


def shifted(effects: AccumulatedLocalEffects, part: CurvesPart) -> list[Curve]:
    """The ALE curves that belong to this part, each raised to the mean of its partial dependence."""
    own = part.by_feature
    for other in effects.parts if isinstance(effects, AccumulatedLocalEffects) else ():
        if other.subject == part.subject:
            return [alongside(curve, own[name]) for name, curve in other.by_feature.items() if name in own]
    raise IhmlError("beside= takes the result of ihml.ale for the same models, classes and scale.")


def alongside(effect: Curve, dependence: Curve) -> Curve:
    """ALE is straight within a bin, so it can be read off at the other curve's points."""
    own, other = effect.grid, dependence.grid
    if not own.categorical and own.known and len(own) - own.known == len(other) - other.known:
        places = (as_numbers(grid.values[: grid.known]) for grid in (other, own))
        heights = np.interp(next(places), next(places), effect.mean[: own.known])
        effect = Curve(other, np.append(heights, effect.mean[own.known :]))
    return replace(effect, mean=effect.mean - effect.level + dependence.level)
