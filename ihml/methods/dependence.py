"""Partial dependence on one, two or three features, and the importance that follows from it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..curves import Curve, Grid
from ..engines.base import Output
from ..errors import IhmlError, require_choice
from ..explainer import Explainer
from ..rows import Floats, Rows
from ..wording import listed
from .effects import (
    FEWEST_ROWS,
    MOST_SERIES,
    bars,
    capped,
    cost,
    courses,
    curve_table,
    dust,
    feature_names,
    point,
    ranked,
    shared_quantity,
    some_of,
    with_amounts,
)
from .grids import GridSetting, crossed, grid_of
from .result import Part, Result, method

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .ale import AccumulatedLocalEffects

SUFFIXES = ("", "_2", "_3")


class PartialDependence(Result):
    title = "Partial dependence"

    def describe(self, part: Part) -> str:
        subject, quantity = part.subject, f"the average {part.subject.quantity}"
        if "curves" in part.facts:
            return courses(subject, part.facts["curves"], quantity)
        grids, surface = part.facts["grids"], part.facts["surface"]
        names = [subject.labels.name(grid.feature) for grid in grids]
        if np.ptp(surface) <= dust(surface):
            height = subject.amount(surface.mean())
            return f"Whatever the values of {listed(names)}, {quantity} stays at {height}."

        def corner(flat: Any) -> str:
            places = zip(names, grids, np.unravel_index(flat, surface.shape), strict=True)
            where = listed(f"{name} is {point(subject, grid, index)}" for name, grid, index in places)
            return f"{subject.amount(surface.flat[flat])}, where {where}"

        text = f"T{quantity[1:]} runs from {corner(surface.argmin())}, to {corner(surface.argmax())}."
        others, spans = listed(names[1:]), np.ptp(surface, axis=0)
        shapes = (surface - surface.mean(axis=0)).reshape(len(surface), -1)
        if np.ptp(shapes, axis=1).max() <= np.ptp(surface) / 1000:
            text += f" The effect of {names[0]} does not depend on {others}."
        elif spans.min() < 0.9 * spans.max():
            least, most = (
                subject.amount(span * (span > dust(surface))) for span in (spans.min(), spans.max())
            )
            text += (
                f" Depending on {others}, {names[0]} moves it by as little as {least} or as much as {most}."
            )
        return text + capped(subject, grids)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        kind: str | None = None,
        beside: "AccumulatedLocalEffects | None" = None,
    ) -> "Axes":
        """A panel per feature, or the joint dependence.

        Parameters
        ----------
        kind : for two or three features, "heatmap", "contour" or "lines" (the default where just one of the
            first two is categorical).
        beside : the ``ale`` of the same features, drawn dashed and shifted to the same mean.
        """
        require_choice("kind of plot", kind, (None, "heatmap", "contour", "lines"))
        parts = dict(list(zip(self.part_names, self.parts, strict=True))[:MOST_SERIES])
        labels, (quantity, unit) = self.parts[0].subject.labels, shared_quantity(self)
        if "surface" in self.parts[0].facts:
            from ..plots.surfaces import surface_panels

            if beside is not None:
                raise IhmlError("beside= needs curves of single features: pass a list of them, not a tuple.")
            surfaces = {name: (part.facts["grids"], part.facts["surface"]) for name, part in parts.items()}
            return surface_panels(ax, surfaces, labels, f"average {quantity}", unit, kind)
        from ..plots.curves import curve_panels

        if kind not in (None, "lines"):
            raise IhmlError(f"A {kind} needs two features: pass them as a tuple.")
        curves = {name: part.facts["curves"] for name, part in parts.items()}
        dashed = {} if beside is None else {name: shifted(beside, part) for name, part in parts.items()}
        return curve_panels(ax, curves, labels, f"average {quantity}", unit, dashed=dashed)


def shifted(effects: Result, part: Part) -> list[Curve]:
    """The ALE curves that belong to this part, each raised to the mean of its partial dependence."""
    own = {curve.grid.feature: curve.level for curve in part.facts["curves"]}
    for other in getattr(effects, "parts", ()):
        if other.subject == part.subject and "effect" in other.table:
            shared = [curve for curve in other.facts["curves"] if curve.grid.feature in own]
            return [replace(curve, mean=curve.mean + own[curve.grid.feature]) for curve in shared]
    raise IhmlError("beside= takes the result of ihml.ale for the same models, classes and scale.")


@method
def partial_dependence(
    ex: Explainer,
    feature: Any,
    grid: GridSetting = 20,
    spacing: str = "quantile",
    scale: str | None = "response",
) -> PartialDependence:
    """The average prediction when every row is given the same value of a feature.

    Parameters
    ----------
    feature : a name; a list, for a curve each; or a tuple of two or three, for their joint dependence.
    grid : a number of points, a list of values, or a dict of either by feature.
    spacing : "quantile", or "even" from minimum to maximum.
    scale : "response" or "link".

    Returns
    -------
    A result with the columns feature, value and prediction. A tuple adds feature_2, value_2 and so on.
    """
    names, out = feature_names(ex, feature), ex.output(scale)
    joint = isinstance(feature, tuple) and len(feature) > 1
    if joint and not len(feature) == len(names) <= len(SUFFIXES):
        raise IhmlError("A tuple names two or three different features. For a curve each, pass a list.")
    grids = [grid_of(ex, name, grid, spacing) for name in names]
    sets = [grids] if joint else [[one] for one in grids]
    background = affordable_background(ex, sets, out)
    surfaces = [dependence(ex, together, background, out) for together in sets]
    parts = []
    for column, subject in enumerate(ex.subjects(out)):
        facts: dict[str, Any]
        if joint:
            facts = {"grids": grids, "surface": surfaces[0][..., column]}
            table = surface_table(grids, facts["surface"])
        else:
            facts = {
                "curves": [Curve(one, means[:, column]) for one, means in zip(grids, surfaces, strict=True)]
            }
            table = curve_table(facts["curves"], "prediction")
        parts.append(Part(subject, table, len(background), ex.seed, ex.is_whole(background), facts=facts))
    return PartialDependence(tuple(parts))


def affordable_background(ex: Explainer, sets: Sequence[Sequence[Grid]], out: Output) -> Rows:
    sizes = [math.prod(map(len, grids)) for grids in sets]
    return ex.background_within(
        lambda n: sum(cost(ex, "average", size, n, out) for size in sizes), FEWEST_ROWS
    )


def dependence(ex: Explainer, grids: Sequence[Grid], background: Rows, out: Output) -> Floats:
    """An axis per grid, then the outputs."""
    means = ex.engine.average(crossed(grids), [grid.feature for grid in grids], background, out)
    return means.reshape(*map(len, grids), -1)


def surface_table(grids: Sequence[Grid], surface: Floats) -> pd.DataFrame:
    points, columns = crossed(grids).frame, {}
    for grid, suffix in zip(grids, SUFFIXES, strict=False):
        columns |= {f"feature{suffix}": grid.feature, f"value{suffix}": points[grid.feature]}
    return pd.DataFrame({**columns, "prediction": surface.ravel()})


class PDImportance(Result):
    title = "Partial dependence importance"

    def describe(self, part: Part) -> str:
        subject, table = part.subject, part.table
        moving = table[table["importance"] > 0]
        if not len(moving):
            return f"Every partial dependence curve is flat: no feature moves the average {subject.quantity}."
        text = (
            f"Measured by the spread of its partial dependence, the average {subject.quantity} varies most "
            f"with {with_amounts(subject, moving[:4], 'importance')}."
        )
        if len(moving) < len(table):
            text += f" The curve is flat for {some_of(len(table) - len(moving), len(table), 'feature')}."
        return text + capped(subject, part.facts["grids"])

    def plot(self, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
        """Bars for the ``top`` features."""
        quantity, unit = shared_quantity(self)
        return bars(self, ax, "importance", f"spread of the average {quantity}", top, unit=unit)


@method
def pd_importance(
    ex: Explainer, grid: GridSetting = 20, spacing: str = "quantile", scale: str | None = "response"
) -> PDImportance:
    """How far from flat each feature's partial dependence is.

    That is the sample standard deviation over the grid, or a quarter of the range for a categorical.
    The parameters are those of ``partial_dependence``.

    Returns
    -------
    A result with the columns feature and importance.
    """
    out = ex.output(scale)
    grids = [grid_of(ex, name, grid, spacing) for name in ex.features]
    background = affordable_background(ex, [[one] for one in grids], out)
    spreads = []
    for one in grids:
        means = dependence(ex, [one], background, out)
        spread = np.ptp(means, axis=0) / 4 if one.categorical else sample_deviation(means)
        spreads.append(spread * (spread > dust(means)))
    parts = []
    for subject, importance in zip(ex.subjects(out), np.transpose(spreads), strict=True):
        table = ranked(pd.DataFrame({"feature": ex.features, "importance": importance}), "importance")
        whole = ex.is_whole(background)
        parts.append(Part(subject, table, len(background), ex.seed, whole, facts={"grids": grids}))
    return PDImportance(tuple(parts))


def sample_deviation(values: Floats) -> Floats:
    """Along the first axis; zero for a single value."""
    return values.std(axis=0, ddof=min(1, len(values) - 1))
