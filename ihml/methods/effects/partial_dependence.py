"""Partial dependence on one, two or three features, and the importance that follows from it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.engines.base import Output
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Rows
from ihml.core.wording import listed
from ihml.methods.costs import (
    FEWEST_ROWS,
    SURFACE_SHARE,
    bars,
    capped,
    cost,
    courses,
    curve_cost,
    curve_table,
    rounding_error,
    feature_names,
    point,
    ranked,
    some_of,
    with_amounts,
)
from ihml.methods.effects.grids import GridSetting, as_numbers, crossed, side_by_side
from ihml.methods.effects.pooling import pooled
from ihml.results.base import Part, Result, method
from ihml.methods.rounding import snap_outputs
from ihml.methods.effects.tails import grids_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ihml.methods.effects.ale import AccumulatedLocalEffects

SUFFIXES = ("", "_2", "_3")
PARTING = 0.1  # the typical gap between PD and ALE, as a share of the widest curve's range


class PartialDependence(Result):
    title = "Partial dependence"

    def describe(self, part: Part) -> str:
        subject, quantity = part.subject, f"the average {part.subject.quantity}"
        if "curves" in part.facts:
            return courses(subject, part.facts["curves"], quantity)
        grids, surface = part.facts["grids"], part.facts["surface"]
        names = [subject.labels.name(grid.feature) for grid in grids]
        if np.ptp(surface) <= rounding_error(surface):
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
                subject.amount(span * (span > rounding_error(surface))) for span in (spans.min(), spans.max())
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
        parts = self._drawn()
        labels, (quantity, unit) = self.parts[0].subject.labels, self._quantity
        if "surface" in self.parts[0].facts:
            from ihml.plots.surfaces import surface_panels

            if beside is not None:
                raise IhmlError("beside= needs curves of single features: pass a list of them, not a tuple.")
            surfaces = {name: (part.facts["grids"], part.facts["surface"]) for name, part in parts.items()}
            return surface_panels(ax, surfaces, labels, f"average {quantity}", unit, kind)
        from ihml.plots.curves import curve_panels

        if kind not in (None, "lines"):
            raise IhmlError(f"A {kind} needs two features: pass them as a tuple.")
        curves = {name: part.facts["curves"] for name, part in parts.items()}
        dashed = {} if beside is None else {name: shifted(beside, part) for name, part in parts.items()}
        return curve_panels(ax, curves, labels, f"average {quantity}", unit, dashed=dashed)


def curves_of(part: Part) -> dict[str, Curve]:
    return {curve.grid.feature: curve for curve in part.facts["curves"]}


def parting_features(dependence: Result, effects: Result) -> list[str]:
    """Those whose partial dependence and ALE differ where the data lie."""
    parted = []
    for part in dependence.parts:
        own = curves_of(part)
        widest = max(curve.span for curve in own.values())
        for effect in shifted(effects, part):
            curve = own[effect.grid.feature]
            if effect.grid is curve.grid and widest > 0:
                gap = np.sqrt(np.sum(curve.grid.shares * (effect.mean - curve.mean) ** 2))
                parted += [curve.grid.feature] * bool(gap > PARTING * widest)
    return list(dict.fromkeys(parted))


def shifted(effects: Result, part: Part) -> list[Curve]:
    """The ALE curves that belong to this part, each raised to the mean of its partial dependence."""
    own = curves_of(part)
    for other in getattr(effects, "parts", ()):
        if other.subject == part.subject and "effect" in other.table:
            shared = [curve for curve in other.facts["curves"] if curve.grid.feature in own]
            return [alongside(curve, own[curve.grid.feature]) for curve in shared]
    raise IhmlError("beside= takes the result of ihml.ale for the same models, classes and scale.")


def alongside(effect: Curve, dependence: Curve) -> Curve:
    """ALE is straight within a bin, so it can be read off at the other curve's points."""
    own, other = effect.grid, dependence.grid
    if not own.categorical and own.known and len(own) - own.known == len(other) - other.known:
        places = (as_numbers(grid.values[: grid.known]) for grid in (other, own))
        heights = np.interp(next(places), next(places), effect.mean[: own.known])
        effect = Curve(other, np.append(heights, effect.mean[own.known :]))
    return replace(effect, mean=effect.mean - effect.level + dependence.level)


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
    spacing : "quantile", from the 1st to the 99th percentile and into a tail in which the model changes; or
        "even", from minimum to maximum.
    scale : "response" or "link".

    Returns
    -------
    A result with the columns feature, value and prediction. A tuple adds feature_2, value_2 and so on.
    """
    names, out = feature_names(ex, feature), ex.output(scale)
    joint = isinstance(feature, tuple) and len(feature) > 1
    if joint and not len(feature) == len(names) <= len(SUFFIXES):
        raise IhmlError("A tuple names two or three different features. For a curve each, pass a list.")
    grids = grids_of(ex, names, grid, spacing, out)
    sets = [grids] if joint else [[one] for one in grids]
    backgrounds = [own_background(ex, together, out) for together in sets]
    surfaces = [dependence(ex, *asked, out) for asked in zip(sets, backgrounds, strict=True)]
    background = min(backgrounds, key=len)
    for place, grid_tried in enumerate(grids):
        which, axis = (0, place) if joint else (place, 0)
        grids[place], surfaces[which] = pooled(ex.labels.privacy, grid_tried, surfaces[which], axis)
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
        parts.append(Part(subject, table, len(background), ex.seed, ex.sampling.is_whole(background), facts=facts))
    return PartialDependence(tuple(parts))


def own_background(ex: Explainer, grids: Sequence[Grid], out: Output, share: float = SURFACE_SHARE) -> Rows:
    """The rows for one curve, or for one surface with its ``share`` of the budget."""
    if len(grids) == 1:
        return ex.sampling.background_within(lambda n: curve_cost(ex, "average", grids[0], n, out), FEWEST_ROWS)
    points = math.prod(map(len, grids))
    return ex.sampling.background_within(lambda n: cost(ex, "average", points, n, out) / share, FEWEST_ROWS)


def shared_background(ex: Explainer, sets: Sequence[Sequence[Grid]], out: Output) -> Rows:
    """The rows for a ranking, whose curves or surfaces share one budget."""
    sizes = Counter(math.prod(map(len, grids)) for grids in sets).items()
    return ex.sampling.background_within(
        lambda n: sum(count * cost(ex, "average", size, n, out) for size, count in sizes), FEWEST_ROWS
    )


def dependence(ex: Explainer, grids: Sequence[Grid], background: Rows, out: Output) -> Floats:
    """An axis per grid, then the outputs."""
    means = ex.engine.average(crossed(grids), [grid.feature for grid in grids], background, out)
    return snap_outputs(ex, means, out).reshape(*map(len, grids), -1)


def surface_table(grids: Sequence[Grid], surface: Floats) -> pd.DataFrame:
    points = crossed(grids).frame
    columns: dict[str, Any] = {}
    for grid, suffix in zip(grids, SUFFIXES, strict=False):
        columns |= {f"feature{suffix}": grid.feature, f"value{suffix}": points[grid.feature]}
    return pd.DataFrame({**columns, "prediction": surface.ravel()})


class PDImportance(Result):
    title = "Partial dependence importance"

    def dependence(self, top: int = 6) -> PartialDependence:
        """The curves behind the ``top`` features, with no further call to the model."""
        require_count("top", top)
        leaders = self.table.groupby("feature", sort=False)["importance"].mean().nlargest(top).index
        parts = []
        for part in self.parts:
            own = curves_of(part)
            if curves := [own[name] for name in leaders if name in own]:
                parts.append(replace(part, table=curve_table(curves, "prediction"), facts={"curves": curves}))
        return PartialDependence(tuple(parts))

    def describe(self, part: Part) -> str:
        subject, table = part.subject, part.table
        moving = table[table["importance"] > 0]
        if not len(moving):
            return f"Every partial dependence curve is flat: no feature moves the average {subject.quantity}."
        text = (
            f"Measured by the spread of its partial dependence, the average {subject.quantity} varies most "
            f"with {with_amounts(subject, moving[:4], 'importance')}."
        )
        curves = curves_of(part)
        if gapped := [
            subject.labels.name(name) for name in moving["feature"][:4] if rests_on_gaps(curves[name])
        ]:
            text += f" For {listed(gapped)}, most of that comes from where the value is missing."
        if len(moving) < len(table):
            text += f" The curve is flat for {some_of(len(table) - len(moving), len(table), 'feature')}."
        return text + capped(subject, [curve.grid for curve in part.facts["curves"]])

    def plot(self, ax: "Axes | None" = None, *, top: int = 15) -> "Axes":
        """Bars for the ``top`` features."""
        quantity, unit = self._quantity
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
    grids = grids_of(ex, ex.features, grid, spacing, out)
    background = shared_background(ex, [[one] for one in grids], out)
    means = ex.engine.curves(side_by_side(grids), list(map(len, grids)), background, out)
    means = [snap_outputs(ex, found, out) for found in means]
    parts, whole = [], ex.sampling.is_whole(background)
    for column, subject in enumerate(ex.subjects(out)):
        curves = [Curve(one, found[:, column]) for one, found in zip(grids, means, strict=True)]
        table = ranked(
            pd.DataFrame({"feature": ex.features, "importance": map(spread, curves)}), "importance"
        )
        curves = [Curve(*pooled(ex.labels.privacy, one.grid, one.mean)) for one in curves]
        parts.append(Part(subject, table, len(background), ex.seed, whole, facts={"curves": curves}))
    return PDImportance(tuple(parts))


def rests_on_gaps(curve: Curve) -> bool:
    known = curve.mean[: curve.grid.known]
    return len(known) > 0 and bool(np.ptp(known) < curve.span / 2)


def spread(curve: Curve) -> float:
    if curve.span <= rounding_error(curve.mean):
        return 0.0
    if curve.grid.categorical:
        return curve.span / 4
    # A point in a tail counts only for the rows nearest to it, or one outlier could decide a ranking.
    counts, tails = np.ones(len(curve.grid)), list(curve.grid.tails)
    counts[tails] = np.minimum(1, curve.grid.shares[tails] * len(curve.grid))
    return float(np.sqrt(np.cov(curve.mean, aweights=counts)))


def sample_deviation(values: Floats) -> Floats:
    """Along the first axis; zero for a single value."""
    return values.std(axis=0, ddof=min(1, len(values) - 1))
