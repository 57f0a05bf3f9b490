"""The joint dependence on two features, with a panel per model and per value of a third."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ihml.core.curves import Curve, Grid, levels_drawn
from ihml.core.errors import IhmlError
from ihml.core.labels import Labels
from ihml.core.rows import Floats, Ints
from ihml.core.wording import sentence_case
from ihml.plots.axes import Amounts, amount_axis, with_unit
from ihml.plots.curves import CHARACTERS, Panel, laid_out, limits_of
from ihml.plots.look import FAINT, INK, few_series, legend, panels, plain, styled, wrapped
from ihml.plots.palettes import SEQUENTIAL, VALUES
from ihml.plots.ruler import GAP, Ruler

Cell = tuple[str, Sequence[Grid], Floats]  # a panel's title, its two grids, and the surface on them

MOST_PANELS = 6
SHADES = 120  # cells along a numeric axis


@few_series
@styled
def surface_panels(
    ax: Axes | None,
    surfaces: Mapping[str, tuple[Sequence[Grid], Floats]],
    labels: Labels,
    label: str,
    unit: str,
    kind: str | None,
) -> Axes:
    cells: list[Cell] = []
    for name, (grids, surface) in surfaces.items():
        title = name if len(surfaces) > 1 else ""
        if len(grids) == 2:
            cells.append((title, grids, surface))
            continue
        third, room = grids[2], max(1, MOST_PANELS // len(surfaces))
        for index in some_points(third, room if third.has_levels else min(room, 4), peak(surface)[2]):
            where = labels.equation(third.feature, third.values.iloc[index])
            cells.append((f"{title}: {where}" if title else where, grids[:2], surface[..., index]))
    first, second = cells[0][1]
    if first.has_levels and not second.has_levels:  # numbers run across
        cells = [(title, grids[::-1], surface.T) for title, grids, surface in cells]
    kind = kind or ("lines" if first.has_levels != second.has_levels else "heatmap")
    if kind == "contour" and (first.categorical or second.categorical):
        raise IhmlError('Contours need two numeric features. Use kind="lines" or kind="heatmap".')
    columns = min(len(cells), 3 if len(cells) in (3, 6) and not first.has_levels & second.has_levels else 2)
    if kind == "lines":
        return line_panels(ax, cells, columns, labels, label, unit)
    return map_panels(ax, cells, columns, labels, label, unit, smooth=kind == "contour")


def peak(surface: Floats) -> list[int]:
    """Where it is highest. A summary quotes that point, so a figure shows it."""
    return [int(index) for index in np.unravel_index(surface.argmax(), surface.shape)]


def some_points(grid: Grid, most: int, quoted: int) -> Ints:
    """One point, and the most frequent levels, or points spread over the grid with missing among them."""
    if grid.has_levels or len(grid) <= most:
        claims = grid.shares + (np.arange(len(grid)) == quoted)
        return np.sort(np.argsort(-claims, kind="stable")[:most])
    count = max(1, most - (len(grid) - grid.known))
    spread = ((np.arange(count) + 0.5) / count * grid.known).astype(np.intp)
    points = np.append(spread, np.arange(grid.known, len(grid)))[:most]
    points[np.abs(points - quoted).argmin()] = quoted
    return points


def line_panels(
    ax: Axes | None, cells: Sequence[Cell], columns: int, labels: Labels, label: str, unit: str
) -> Axes:
    """A line for each of some values of the second feature, taken from the first panel."""
    second = cells[0][1][1]
    shown = some_points(
        second, (10 if second.ordered else 8) if second.has_levels else 6, peak(cells[0][2])[1]
    )
    names = [labels.value(second.feature, value) for value in second.values.take(shown)]
    ramp = np.linspace(0, 1, len(shown))
    tints: list[Any] = [FAINT if point >= second.known else VALUES(ramp[k]) for k, point in enumerate(shown)]
    plans = [
        Panel([Curve(grids[0], surface.max(axis=1))], labels, columns, 12) for _, grids, surface in cells
    ]
    found = [grids[1].places_of(second.values.take(shown)) for _, grids, _ in cells]
    limits = limits_of(
        [surface[:, at[at >= 0]] for (*_, surface), at in zip(cells, found, strict=True) if at.max() >= 0]
    )
    axes = laid_out(ax, plans, [title for title, *_ in cells], columns, limits, label, unit)
    for panel, plan, (_, grids, surface), points in zip(axes, plans, cells, found, strict=True):
        for point, tint in zip(points, tints, strict=True):
            if point >= 0:
                plan.line(panel, Curve(grids[0], surface[:, point]), join=True, color=tint, lw=1.7, ms=4)
    title, levels = labels.name(second.feature), len(second) + second.left_out
    if second.has_levels and len(shown) < levels:
        title = f"{plain(title, 18)} ({len(shown)} of {levels:,} levels)"
    legend(axes[0], [Line2D([], [], color=tint) for tint in tints], names, own_figure=ax is None, title=title)
    return axes[0]


def strips(ruler: Ruler, grid: Grid) -> tuple[Floats, Floats]:
    """The edges of the cells along one axis, and the (cells, points) mix of grid points in each cell."""
    places, unit = ruler.places(grid)[: grid.known], np.eye(len(grid))
    points = np.argsort(places)[: np.isfinite(places).sum()]
    half = 0.5 if grid.has_levels else GAP * ruler.width / 3
    if grid.has_levels or len(points) < 2:
        edges, mixes = (
            np.append(places[points] - half, places[points].max(initial=ruler.low) + half),
            unit[points],
        )
    else:
        edges = np.linspace(places[0], min(places[-1], ruler.high), SHADES + 1)
        middles = (edges[1:] + edges[:-1]) / 2
        mixes = np.column_stack([np.interp(middles, places, share[: grid.known]) for share in unit])
    if grid.known < len(grid):
        edges = np.append(edges, [ruler.missing - half, ruler.missing + half])
        mixes = np.vstack([mixes, np.full(len(grid), np.nan), unit[-1]])
    return edges, mixes


def map_panels(
    ax: Axes | None,
    cells: Sequence[Cell],
    columns: int,
    labels: Labels,
    label: str,
    unit: str,
    *,
    smooth: bool,
) -> Axes:
    most = min(20, levels_drawn(len(cells)))
    rulers = [
        Ruler([grids[k] for _, grids, _ in cells], labels, most, quoted=[peak(cells[0][2])[k]])
        for k in (0, 1)
    ]
    height = (4.0 if len(cells) == 1 else 2.7) + 0.7 * rulers[0].grid.has_levels
    axes = panels(ax, len(cells), columns=columns, height=height)
    low = min(float(surface.min()) for *_, surface in cells)
    high = max(float(surface.max()) for *_, surface in cells)
    if high - low <= 1e-9 * abs(high):
        low, high = limits_of([np.array([low, high])])
    levels = np.asarray(MaxNLocator(9, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    norm = BoundaryNorm(levels, SEQUENTIAL.N) if smooth else Normalize(low, high)
    for index, (panel, (title, grids, surface)) in enumerate(zip(axes, cells, strict=True)):
        (x_edges, across), (y_edges, up) = (strips(*pair) for pair in zip(rulers, grids, strict=True))
        values = across @ surface @ up.T
        mesh = panel.pcolormesh(x_edges, y_edges, values.T, cmap=SEQUENTIAL, norm=norm, rasterized=True)
        known = surface[: grids[0].known, : grids[1].known].T
        if (
            not any(grid.has_levels for grid in grids)
            and min(known.shape) > 1
            and np.ptp(known) > 1e-6 * (high - low)
        ):
            x, y = (ruler.places(grid)[: grid.known] for ruler, grid in zip(rulers, grids, strict=True))
            if smooth:
                panel.contourf(x, y, known, levels, cmap=SEQUENTIAL, norm=norm)
            panel.contour(
                x,
                y,
                known,
                levels,
                colors=INK if smooth else "white",
                linewidths=0.6,
                linestyles="-",
                alpha=0.6,
            )
        for ruler, direction in zip(rulers, "xy", strict=True):
            ruler.mark(
                panel,
                direction,
                characters=(CHARACTERS - 30) // columns if direction == "x" else 50,
                margin=0,
            )
            ruler.rug(panel, direction)
        panel.grid(False)
        panel.spines["bottom"].set_visible(False)
        panel.set_title(plain(title, 76 // columns))
        if index >= len(cells) - columns:
            panel.set_xlabel(rulers[0].label(72 // columns))
        if index % columns:
            panel.tick_params(labelleft=False)
        else:
            panel.set_ylabel(rulers[1].label(int(height * 12)))
    bar = axes[0].figure.colorbar(mesh, ax=axes, aspect=28, pad=0.02, fraction=0.05)
    bar.outline.set_visible(False)
    bar.set_label(wrapped(sentence_case(with_unit(label, unit)), int(height * 12)))
    if smooth:
        bar.ax.yaxis.set_major_formatter(Amounts(unit))
    else:
        amount_axis(bar.ax.yaxis, unit)
    return axes[0]
