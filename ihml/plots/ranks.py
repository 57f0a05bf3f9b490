"""A grid of the ranks that several methods give the same features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ihml.plots.heatmaps import heatmap
from ihml.plots.look import LOWERS, RAISES, at_most, legend, panels, plain, shortened, styled, wrapped
from ihml.plots.palettes import DEPTH, SIGNED


@at_most(8, "panels")
@styled
def rank_grids(ax: Axes | None, drawn: Sequence[tuple[str, pd.DataFrame]], *, signed: bool) -> Axes:
    """A panel for each title and table of ranks. Where ``signed``, a negative rank lowers the prediction."""
    lines = max(2, *(len(table) for _, table in drawn))
    axes = panels(ax, len(drawn), columns=1, height=0.27 * lines + 0.65 + 0.25 * signed)
    for panel, (title, table) in zip(axes, drawn, strict=True):
        ranks = table.to_numpy(dtype=float)
        depth = np.nan_to_num(0.04 + 0.96 * 0.7 ** (np.abs(ranks) - 1), nan=0.02)
        if ranks.size:
            texts = np.where(np.isnan(ranks), "–", np.char.mod("%.0f", np.abs(ranks)))
            cells = depth * np.where(ranks < 0, -1, 1) if signed else depth
            heatmap(panel, cells, texts, 9.5, cmap=SIGNED if signed else DEPTH, vmin=-signed, vmax=1)
        panel.set_yticks(np.arange(len(table)) + 0.5, shortened(table.index, 48), size=10)
        panel.set_xticks(
            np.arange(table.shape[1]) + 0.5, [wrapped(name, 80 // table.shape[1]) for name in table]
        )
        panel.set_ylim(lines, 0)
        panel.tick_params(axis="x", labeltop=True, labelbottom=False)
        panel.set_title(plain(title, 50), pad=22)  # above the methods’ names
    axes[-1].set_xlabel("Rank (1 matters most; a dash: too little to rank, or not selected)")
    if signed and ax is None:
        handles = [Patch(color=RAISES), Patch(color=LOWERS)]
        legend(axes[0], handles, ["raises the prediction", "lowers it"], own_figure=True)
    return axes[0]
