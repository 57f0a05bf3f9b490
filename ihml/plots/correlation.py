"""Correlation between features, as a dendrogram and as a matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ihml.core.rows import Floats, Ints
from ihml.plots.axes import amount_axis, name_rows
from ihml.plots.heatmaps import heatmap
from ihml.plots.look import FAINT, INK, MUTED, panels, shortened, styled
from ihml.plots.palettes import SIGNED

MOST_CELLS_NUMBERED = 12  # along one side


@styled
def dendrogram(ax: Axes | None, tree: Floats, leaves: Ints, names: Sequence[str], threshold: float) -> Axes:
    """The branches of SciPy's linkage ``tree`` that join ``leaves``, dark where they form a group."""
    (axes,) = panels(ax, height=0.2 * len(names) + 0.7)
    ends = {int(leaf): (1.0, float(row)) for row, leaf in enumerate(leaves)}  # (correlation, row) by node
    forks, tints = [], []
    for node, (left, right, distance, _) in enumerate(tree, start=len(tree) + 1):
        below = [ends[child] for child in (int(left), int(right)) if child in ends]
        if len(below) == 2:
            at, (upper, lower) = 1 - distance, below
            forks.append([upper, (at, upper[1]), (at, lower[1]), lower])
            tints.append(INK if distance <= 1 - threshold else FAINT)
            ends[node] = (at, (upper[1] + lower[1]) / 2)
        elif below:
            ends[node] = below[0]
    axes.add_collection(LineCollection(forks, colors=tints, linewidths=1.5, capstyle="projecting"))
    name_rows(axes, names)
    axes.grid(False)
    axes.set_xlim(1.005, -0.01)
    axes.axvline(threshold, color=MUTED, linewidth=0.8, linestyle=(0, (3, 3)))
    axes.text(
        threshold,
        1,
        f"grouped at {threshold:g}",
        transform=axes.get_xaxis_transform(),
        ha="center",
        va="bottom",
        color=MUTED,
        size=9.5,
    )
    axes.set_xlabel("Average correlation at which features join, ignoring its sign")
    return axes


@styled
def correlation_matrix(ax: Axes | None, matrix: Floats, names: Sequence[str]) -> Axes:
    """The lower triangle."""
    count = len(names) - 1
    (axes,) = panels(ax, height=min(6.2, 0.36 * count + 1.6))
    cells = np.where(np.tri(count, dtype=bool), matrix[1:, :-1], np.nan)
    texts = np.char.replace(np.char.mod("%.2f", cells.round(2) + 0), "-", "−")
    heatmap(axes, cells, texts if count <= MOST_CELLS_NUMBERED else False, 8.5, cmap=SIGNED, vmin=-1, vmax=1)
    middles, labels = np.arange(count) + 0.5, shortened(names, 24)
    axes.set_xticks(
        middles,
        labels[:-1],
        rotation=45 if count < 20 else 90,
        ha="right",
        va="center_baseline",
        rotation_mode="anchor",
    )
    axes.set_yticks(middles, labels[1:])
    axes.tick_params(labelsize=min(9.5, 280 / count))
    bar = axes.figure.colorbar(
        axes.collections[0], ax=axes, aspect=25, pad=0.02, fraction=0.04, label="Correlation"
    )
    bar.outline.set_visible(False)
    amount_axis(bar.ax.yaxis, ticks=4)
    return axes
