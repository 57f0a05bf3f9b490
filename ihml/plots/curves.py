"""Curves along a feature, in panels on one scale: partial dependence, ALE and ICE."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ihml.core.curves import MOST_PANELS, Curve, levels_drawn
from ihml.core.labels import Labels
from ihml.core.rows import Floats
from ihml.core.wording import sentence_case
from ihml.plots.axes import amount_axis, with_unit
from ihml.plots.look import (
    INK,
    MUTED,
    PANEL_HEIGHT,
    colour_of,
    few_series,
    legend,
    panels,
    plain,
    say_left_out,
    shortened,
    styled,
    wrapped,
)
from ihml.plots.ruler import Ruler

Series = Mapping[str, Sequence[Curve]]  # by model or class

CHARACTERS = 104  # of tick labels, across the whole figure
DASHED: dict[str, Any] = {
    "linestyle": (0, (3, 2)),
    "lw": 1.2,
    "mfc": "none",
    "ms": 8,
    "mew": 0.9,
    "zorder": 3,
}


class Panel:
    """A feature along one axis and a quantity along the other. Long level names turn it on its side."""

    def __init__(self, curves: Sequence[Curve], labels: Labels, columns: int, most_levels: int) -> None:
        grids, self.characters = [curve.grid for curve in curves], CHARACTERS // columns - 4
        self.ruler = Ruler(grids, labels, most_levels, quoted=curves[0].extremes)
        self.sideways = grids[0].has_levels and not self.ruler.fits_across(self.characters)
        if self.sideways:
            self.ruler = Ruler(grids, labels, most_levels, curves[0].mean, quoted=curves[0].extremes)

    @property
    def height(self) -> float:
        return 0.17 * (len(self.ruler.names) + self.ruler.has_missing) + 0.8 if self.sideways else 0.0

    def turned(self, along: Any, heights: Any) -> tuple[Any, Any]:
        return (heights, along) if self.sideways else (along, heights)

    def shown(self, curve: Curve) -> tuple[Floats, Any, Any]:
        """The points' places; which of them a line joins, in order; and which stand alone."""
        places, known = self.ruler.places(curve.grid), curve.grid.known
        joined = np.argsort(places[:known])[: np.isfinite(places[:known]).sum()]
        return places, joined, np.arange(known if known > 1 else 0, len(places))

    def line(self, ax: Axes, curve: Curve, *, offset: float = 0.0, join: bool = False, **style: Any) -> None:
        """Levels get dots, which are joined only if asked and if they have an order."""
        places, joined, alone = self.shown(curve)
        dots: dict[str, Any] = style | {"linestyle": "", "marker": "o"}
        if self.ruler.grid.has_levels:
            style = style | {"marker": "o"} if join and not curve.grid.by_level else dots
            places = places + offset
        ax.plot(*self.turned(places[joined], curve.mean[joined]), **style)
        if len(alone):
            ax.plot(*self.turned(places[alone], curve.mean[alone]), **dots)

    def bundle(self, ax: Axes, curve: Curve, tint: str) -> None:
        places, joined, alone = self.shown(curve)
        alpha = float(np.clip(2.2 / np.sqrt(len(curve.lines)), 0.1, 0.8))
        if curve.grid.by_level:  # each row gets dots, at its own place within the level
            places = places + np.linspace(-0.25, 0.25, len(curve.lines) + 2)[1:-1, None]
            joined, alone = joined[:0], np.union1d(joined, alone)
        points = np.stack(np.broadcast_arrays(*self.turned(places, curve.lines)), axis=-1)
        if len(joined):
            lines = list(points[:, joined])
            ax.add_collection(
                LineCollection(lines, colors=tint, linewidths=0.7, alpha=alpha, rasterized=True)
            )
        if len(alone):
            ax.plot(
                *points[:, alone].reshape(-1, 2).T,
                "o",
                color=tint,
                alpha=alpha,
                markersize=3,
                mew=0,
                rasterized=True,
            )

    def band(self, ax: Axes, curve: Curve, ends: Floats, tint: str) -> None:
        places, joined, alone = self.shown(curve)
        apart = np.r_[joined, alone] if self.ruler.grid.has_levels else alone
        if not self.ruler.grid.has_levels:
            ax.fill_between(places[joined], *ends[:, joined], color=tint, alpha=0.16, lw=0)
        (ax.hlines if self.sideways else ax.vlines)(
            places[apart], *ends[:, apart], color=tint, alpha=0.16, lw=9
        )

    def visible(self, curve: Curve) -> Floats:
        """The heights of the points that have a place."""
        return curve.mean[np.isfinite(self.ruler.places(curve.grid))]

    def finish(self, ax: Axes, limits: tuple[float, float], unit: str) -> None:
        along, across = self.turned("x", "y")
        self.ruler.mark(ax, along, characters=self.characters)
        ax.set(**{f"{across}lim": limits})
        amount_axis(
            getattr(ax, f"{across}axis"), unit, ticks=6 if self.characters > 60 else 3 if self.sideways else 5
        )
        if self.sideways:
            ax.grid(True, axis="x")
            ax.tick_params(axis="y", labelsize=9)
        else:
            self.ruler.rug(ax)


def by_feature(*groups: Series) -> dict[str, list[Curve]]:
    found: dict[str, list[Curve]] = {}
    for curve in (curve for series in groups for curves in series.values() for curve in curves):
        found.setdefault(curve.grid.feature, []).append(curve)
    return found


def limits_of(values: Sequence[Floats]) -> tuple[float, float]:
    every = np.concatenate([one.ravel() for one in values])
    low, high = every.min(), every.max()
    margin = 0.07 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1.0
    return float(low - margin), float(high + margin)


def laid_out(
    ax: Axes | None,
    plans: Sequence[Panel],
    titles: Sequence[str],
    columns: int,
    limits: tuple[float, float],
    label: str,
    unit: str,
    small: bool = False,
) -> list[Axes]:
    """Empty panels with their axes and labels set. One without a title names its feature below."""
    rows = math.ceil(len(plans) / columns)
    usual = 1.7 if small else 3.0 if rows == 1 else PANEL_HEIGHT if rows == 2 else 2.0
    height = max(usual, *(plan.height - 0.3 * small for plan in plans))
    axes, label = (
        panels(ax, len(plans), columns=columns, height=height),
        sentence_case(with_unit(label, unit)),
    )
    for index, (panel, plan, title) in enumerate(zip(axes, plans, titles, strict=True)):
        width, ruler = plan.characters - 4, plan.ruler
        panel.set_title(shortened(titles, width)[index])
        if plan.sideways and rows > 1:  # its names take room from this panel, not from the whole column
            indent = np.clip((max(map(len, ruler.names)) - 5) / plan.characters, 0.05, 0.4)
            panel.set_axis_off()
            panel = axes[index] = panel.inset_axes((indent, 0, 1 - indent, 1))
        plan.finish(panel, limits, unit)
        named = title.endswith(ruler.title)
        beside = plain(ruler.note, 60) if named else ruler.label(int(height * 13) if plan.sideways else width)
        if plan.sideways and not small:
            panel.set_xlabel(
                wrapped(label, width - 8) + (f"\n{beside}" if named and beside else ""), size=9.5
            )
            panel.set_ylabel("" if named else beside)
        else:
            panel.set_xlabel(beside, size=9 if named else 10.5)
    upright = [panel for panel, plan in zip(axes, plans, strict=True) if small or not plan.sideways]
    if upright and ax is None and rows > 1:
        axes[0].figure.supylabel(wrapped(label, 60), color=MUTED)
    elif upright:
        upright[0].set_ylabel(wrapped(label, 22 if small else 34))
    return axes


@few_series
@styled
def curve_panels(
    ax: Axes | None, series: Series, labels: Labels, label: str, unit: str, *, dashed: Series | None = None
) -> Axes:
    """A panel per feature, and in it a line per series. ``dashed`` holds ALE curves for the same series."""
    dashed = {name: dashed[name] for name in series} if dashed else {}
    every = by_feature(series, dashed)
    features = dict(list(every.items())[:MOST_PANELS])
    columns = min(len(features), 2 if len(features) <= 12 else 3)
    plans = [Panel(curves, labels, columns, levels_drawn(len(features))) for curves in features.values()]
    titles = [plan.ruler.title if len(plans) > 1 else "" for plan in plans]
    drawn = [
        plan.visible(curve) for plan, curves in zip(plans, features.values(), strict=True) for curve in curves
    ]
    axes = laid_out(ax, plans, titles, columns, limits_of(drawn), label, unit)
    places = dict(zip(features, zip(axes, plans, strict=True), strict=True))
    for group, style in ((dashed, DASHED), (series, {})):
        for index, (name, curves) in enumerate(group.items()):
            offset = (index - (len(series) - 1) / 2) * min(0.2, 0.6 / len(series))
            for curve in curves:
                if curve.grid.feature in places:
                    panel, plan = places[curve.grid.feature]
                    tint = INK if style and len(series) == 1 else colour_of(name)
                    plan.line(panel, curve, offset=offset, color=tint, **style)
    keys = {name: Line2D([], [], color=colour_of(name)) for name in series} if len(series) > 1 else {}
    if dashed:
        marker = "o" if any(plan.ruler.grid.has_levels for plan in plans) else ""
        keys["Partial dependence"] = Line2D(
            [], [], color=MUTED if keys else colour_of(next(iter(series))), marker=marker
        )
        keys["ALE"] = Line2D([], [], color=MUTED if len(series) > 1 else INK, marker=marker, **DASHED)
    if keys:
        with rc_context({"legend.handlelength": 3} if dashed else {}):  # room for the dashes
            legend(axes[0], list(keys.values()), list(keys), own_figure=ax is None)
    return say_left_out(axes[0], MOST_PANELS, len(every), "features")


@few_series
@styled
def ice_panels(ax: Axes | None, series: Series, labels: Labels, label: str, unit: str, rows: int) -> Axes:
    """A panel per feature and series, with the rows' curves under the mean of all ``rows``."""
    features = list(by_feature(series))
    cells = [
        (name, curve)
        for feature in features
        for name, curves in series.items()
        for curve in curves
        if curve.grid.feature == feature
    ]
    total, cells = len(cells), cells[:MOST_PANELS]
    columns = min(len(cells), 3 if len(series) in (3, 5, 6) else 2)
    plans = [Panel([curve], labels, columns, levels_drawn(len(features))) for _, curve in cells]
    titles = [
        name if len(series) > 1 else plan.ruler.title if len(cells) > 1 else ""
        for (name, _), plan in zip(cells, plans, strict=True)
    ]
    lines = [curve.lines for _, curve in cells]
    axes = laid_out(ax, plans, titles, columns, limits_of(lines + [c.mean for *_, c in cells]), label, unit)
    for panel, plan, (name, curve) in zip(axes, plans, cells, strict=True):
        plan.bundle(panel, curve, colour_of(name))
        plan.line(panel, curve, join=True, color=INK if rows > 1 else colour_of(name), markersize=4)
    if rows > 1:
        keys = [
            Line2D([], [], color=MUTED if len(series) > 1 else colour_of(cells[0][0]), linewidth=0.8),
            Line2D([], [], color=INK),
        ]
        each = f"Each {labels.noun}" if len(lines[0]) == rows else f"{len(lines[0])} of the {labels.plural}"
        legend(axes[0], keys, [each, f"Average of {labels.counted(rows)}"], own_figure=ax is None)
    return say_left_out(axes[0], MOST_PANELS, total, "panels")
