"""Shapley values of many rows: the beeswarm and the dependence plot."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from ihml.core.curves import Grid, has_order
from ihml.core.features import kind_of
from ihml.core.labels import Labels
from ihml.core.rows import Floats, Ints
from ihml.core.subject import Subject, shared_quantity
from ihml.plots.axes import amount_axis, name_rows, say_cut, share_scale, with_unit
from ihml.plots.look import DATA, FAINT, MUTED, at_most, few_series, panels, plain, styled, wrapped
from ihml.plots.palettes import VALUES
from ihml.plots.ruler import Ruler

MOST_POINTS = 2500
SHADES = 12


class Cloud(NamedTuple):
    subject: Subject
    values: pd.DataFrame
    contributions: pd.DataFrame

    def thinned(self, feature: str) -> Any:
        """At most ``MOST_POINTS`` rows, which keep the shape and both ends of the contributions."""
        order = np.argsort(self.contributions[feature].to_numpy(), kind="stable")
        return np.sort(order[np.linspace(0, len(order) - 1, min(len(order), MOST_POINTS)).astype(int)])


def shades(values: pd.Series) -> Floats:
    """Each value's rank from 0 to 1. NaN for missing, and for levels that have no order."""
    if kind_of(values) == "categorical":
        if not has_order(values):
            return np.full(len(values), np.nan)
        values = pd.Series(pd.Categorical(values).codes).where(values.notna().to_numpy())
    ranks = values.rank()
    ranks = (ranks - ranks.min()).to_numpy(dtype=float, na_value=np.nan)
    return ranks / top if (top := np.nanmax(ranks, initial=0)) else ranks + 0.5


def palette(shade: Floats) -> np.ndarray:
    steps = np.array([*VALUES(np.linspace(0, 1, SHADES)), to_rgba(FAINT)])
    return steps[np.nan_to_num(shade * (SHADES - 1), nan=SHADES).round().astype(int)]


def dots(ax: Axes, x: Floats, y: Floats, colours: Any, count: int) -> None:
    size, alpha = (20, 0.9) if count <= 60 else (11, 0.8) if count <= 600 else (6, 0.7)
    ax.scatter(x, y, s=size, c=colours, alpha=alpha, linewidths=0, rasterized=True)


def scatter_of(count: int) -> Floats:
    """Offsets between -1 and 1 that look random and never bunch."""
    return (np.arange(count) * 0.6180339887 + 0.5) % 1 * 2 - 1


def swarm(x: Floats, span: float) -> Floats:
    """Offsets that make a row of dots as thick as it is crowded."""
    cells = ((x - x.min()) / (span or 1) * 150).astype(int)
    crowd = np.convolve(np.bincount(cells), [1, 3, 4, 3, 1])[2:-2][cells] - 4
    offsets = np.empty(len(x))
    offsets[np.argsort(x, kind="stable")] = scatter_of(len(x))
    return 0.4 * offsets * np.sqrt(crowd / max(crowd.max(), 40))


@few_series
@styled
def beeswarms(ax: Axes | None, clouds: Mapping[str, Cloud], features: Sequence[str]) -> Axes:
    """A row of dots per feature, coloured by the feature's value; a panel per model or class."""
    labels = next(iter(clouds.values())).subject.labels
    names = [labels.name(name) for name in features]
    columns = 2 if max(map(len, names)) <= 28 else 1
    axes = panels(ax, len(clouds), columns=columns, height=max(2.1, 0.34 * len(features) + 0.5), sharey=True)
    unranked, uneven = False, len({len(cloud.values) for cloud in clouds.values()}) > 1
    for panel, (title, cloud) in zip(axes, clouds.items(), strict=True):
        shown = [name for name in features if name in cloud.values]
        span = float(np.ptp(cloud.contributions[shown].to_numpy())) if shown else 0
        points = []
        for name in shown:
            rows = cloud.thinned(name)
            x = cloud.contributions[name].to_numpy()[rows]
            points.append((x, features.index(name) + swarm(x, span), shades(cloud.values[name].take(rows))))
        x, y, shade = np.hstack([np.empty((3, 0)), *points])
        unranked |= bool(np.isnan(shade).any())
        panel.axvline(0, color=FAINT, linewidth=0.8, zorder=0.9)
        dots(panel, x, y, palette(shade), len(cloud.values))
        name_rows(panel, names, cloud.subject.unit)
        if len(clouds) > 1:
            count = labels.counted(len(cloud.values))
            panel.set_title(f"{plain(title, 20)}, {plain(count)}" if uneven else plain(title, 28))
            amount_axis(panel.xaxis, cloud.subject.unit, ticks=4)
    say_cut(axes[0], len(features), max(cloud.values.shape[1] for cloud in clouds.values()))
    share_scale(axes, "x")
    quantity, unit = shared_quantity([cloud.subject for cloud in clouds.values()])
    label = with_unit(f"Contribution to the {quantity}", unit)
    for panel in axes[-columns:]:
        panel.set_xlabel(wrapped(label, 60 if len(axes) == 1 or columns == 1 else 34))
    bar = axes[0].figure.colorbar(ScalarMappable(cmap=VALUES), ax=axes, aspect=35, shrink=0.8, pad=0.02)
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("Feature value" + "\n(grey: no order, or missing)" * unranked, labelpad=-10, size=9)
    bar.outline.set_visible(False)
    return axes[0]


@at_most(8, "panels")
@styled
def dependence(ax: Axes | None, shown: Sequence[tuple[str, Cloud, str, str | None]], *, titled: bool) -> Axes:
    """Contribution against value, for each title, cloud, feature and second feature that gives the colour."""
    alone = len(shown) == 1
    tall = any(kind_of(cloud.values[feature]) == "categorical" for _, cloud, feature, _ in shown)
    axes = panels(ax, len(shown), height=2.7 + 0.4 * alone + 0.5 * tall + 0.2 * titled)
    for index, (panel, (title, cloud, feature, second)) in enumerate(zip(axes, shown, strict=True)):
        rows, subject = cloud.thinned(feature), cloud.subject
        y = cloud.contributions[feature].to_numpy()[rows]
        grid, codes = grid_of(cloud.values[feature].take(rows))
        heights = np.bincount(codes, y) / np.bincount(codes)
        ruler = Ruler([grid], subject.labels, 28 if alone else 14, heights)
        spread = 0.25 if grid.categorical else 0.02 * ruler.width * (codes >= grid.known)
        x = ruler.places(grid)[codes] + spread * scatter_of(len(rows))
        colours = DATA
        if second is not None:
            colours = colour_by(panel, cloud.values[second].take(rows), subject.labels, 6 if alone else 4)
        panel.axhline(0, color=FAINT, linewidth=0.8, zorder=0.9)
        dots(panel, x, y, colours, len(rows))
        ruler.mark(panel, characters=80 if alone else 40)
        amount_axis(panel.yaxis, subject.unit)
        panel.set_xlabel(ruler.label(40))
        if index % 2 == 0 or subject.quantity != shown[0][1].subject.quantity:
            panel.set_ylabel(wrapped(with_unit(f"Contribution to the {subject.quantity}", subject.unit), 26))
        if titled:
            panel.set_title(plain(title, 34), pad=6 if second is None else 34)
    for feature in {one[2] for one in shown}:
        share_scale([panel for panel, one in zip(axes, shown, strict=True) if one[2] == feature], "y")
    return axes[0]


def grid_of(values: pd.Series) -> tuple[Grid, Ints]:
    """The distinct values in order, missing last, and each row's place among them."""
    values = values.where(np.isfinite(values)) if kind_of(values) == "float" else values
    levels = pd.Categorical(values)
    codes = np.where(levels.codes < 0, len(levels.categories), levels.codes.astype(np.intp))
    _, first, codes, counts = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    distinct = values.take(first).reset_index(drop=True)
    return Grid(str(values.name), kind_of(values), distinct, counts / len(values), values[:0]), codes


def colour_by(ax: Axes, values: pd.Series, labels: Labels, most: int) -> Any:
    """Each row's colour by a second feature, with a key above the panel."""
    name, shade = str(values.name), shades(values)
    grid, codes = grid_of(values)
    if np.isnan(shade).all():
        keyed = np.sort(np.argsort(-grid.shares, kind="stable")[: most - (len(grid) > most)])
        colours = np.tile(to_rgba(FAINT), (len(grid), 1))
        colours[keyed] = VALUES(np.linspace(0, 1, len(keyed)))
        keyed = np.r_[keyed, np.setdiff1d(np.arange(len(grid)), keyed)[:1]]
    else:
        colours = np.zeros((len(grid), 4))
        colours[codes] = palette(shade)
        middle = codes[np.nanargmin(np.abs(shade - 0.5))]
        keyed = np.unique([0, middle, grid.known - 1, len(grid) - 1])
    names = [labels.value(name, value) for value in grid.values.take(keyed)]
    if np.isnan(shade).all() and len(grid) > most:
        names[-1] = "others"
    handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in colours[keyed]]
    tight = {"handlelength": 0.6, "handletextpad": 0.3, "columnspacing": 0.8, "labelspacing": 0.2}
    box = ax.legend(
        handles,
        [" "] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(names),
        fontsize=9,
        alignment="left",
        borderaxespad=0,
        **tight,
    )
    room = most * 20 - 38
    for text, label in zip(box.get_texts(), names, strict=True):
        text.set_text(plain(label, room if sum(map(len, names)) <= room else room // len(names)))
    box.set_title(plain(f"Colour: {labels.name(name)}"), prop=FontProperties(size=9))
    box.get_title().set_color(MUTED)
    return colours[codes]
