"""Curves and surfaces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.core.errors import IhmlError, require_choice
from ihml.core.quantiles import as_numbers, quantiles
from ihml.core.rows import Floats, Ints
from ihml.results.base import Part, Result
from ihml.results.tables import BANDS, curve_table
from ihml.text.effects import (
    contrast_curves,
    contrast_directions,
    contrast_ice,
    contrast_surfaces,
    describe_ale,
    describe_dependence,
    describe_directions,
    describe_ice,
    describe_surface,
)
from ihml.text.phrases import row_names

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


class AccumulatedLocalEffects(Result[CurvesPart]):
    """What `ale` returns."""

    title = "Accumulated local effects"

    def _describe(self, part: CurvesPart) -> str:
        return describe_ale(part)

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

        curves = {name: part.curves for name, part in self._named.items()}
        quantity, unit = self._quantity
        return curve_panels(ax, curves, self.subject.labels, f"effect on {quantity}", unit)


class PartialDependence(Result[CurvesPart | SurfacePart]):
    """What `partial_dependence` returns: a curve for each feature, or one joint surface."""

    title = "Partial dependence"

    def _describe(self, part: CurvesPart | SurfacePart) -> str:
        return describe_dependence(part) if isinstance(part, CurvesPart) else describe_surface(part)

    def _contrast(self, part: Any, other: Any) -> str:
        if isinstance(other, SurfacePart):
            return contrast_surfaces(other)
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
        labels, (quantity, unit), drawn = self.subject.labels, self._quantity, self._named.items()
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
                    parted += [curve.grid.feature] * bool(gap > PARTING * widest)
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


@dataclass(frozen=True, kw_only=True)
class IcePart(CurvesPart):
    shares: Floats  # of each row in the mean
    centred: bool
    drawn: Ints  # the rows for which a figure has room


class IndividualConditionalExpectation(Result[IcePart]):
    """What `ice` returns."""

    title = "Individual conditional expectation"

    def _describe(self, part: IcePart) -> str:
        return describe_ice(part)

    def _contrast(self, part: IcePart, other: IcePart) -> str:
        alone = part.rows_used == 1
        return contrast_curves(other.subject, part.curves, other.by_feature) if alone else contrast_ice(other)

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
            for name, part in self._named.items()
        }
        first, (quantity, unit) = self.parts[0], self._quantity
        label = f"change in {quantity}" if first.centred else quantity
        return ice_panels(ax, series, first.subject.labels, label, unit, self.rows_used)


@dataclass(frozen=True, kw_only=True)
class DirectionsPart(Part):
    steps: Mapping[str, tuple[Grid, int]]  # by feature: its grid, and where the worst step starts
    spread: float  # the standard deviation of the predictions, against which a reversal is large or small


class ExpectedDirections(Result[DirectionsPart]):
    """What `expected_directions` returns."""

    title = "Expected directions"

    def _describe(self, part: DirectionsPart) -> str:
        return describe_directions(part)

    def _contrast(self, part: DirectionsPart, other: DirectionsPart) -> str:
        return contrast_directions(other)

    def plot(self, ax: Axes | None = None, *, top: int = 15) -> Axes:
        """Draw a bar for each feature: the share of rows whose curve goes the wrong way somewhere.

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
        from ihml.plots.curves import as_shares

        parts = []
        for part in self.parts:
            names = zip(row_names(part.subject, part.table), part.table["direction"], strict=True)
            table = part.table.assign(feature=[f"{name} ({direction})" for name, direction in names])
            parts.append(replace(part, table=table))
        label = "rows that go against the expected direction"
        return as_shares(self._with(parts)._bars(ax, "share", label, top))
