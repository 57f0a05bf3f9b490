"""A grid of the ranks that several methods give the same features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from ihml.plots.axes import name_rows
from ihml.plots.look import INK, LOWERS, MUTED, RAISES, at_most, legend, panels, plain, styled, wrapped


@at_most(8, "panels")
@styled
def rank_grids(ax: Axes | None, drawn: Sequence[tuple[str, pd.DataFrame]], *, signed: bool) -> Axes:
    """A panel for each title and table of ranks. Where ``signed``, a negative rank lowers the prediction."""
    lines = max(2, *(len(table) for _, table in drawn))
    axes = panels(ax, len(drawn), columns=1, height=0.27 * lines + 0.65 + 0.25 * signed)
    for panel, (title, table) in zip(axes, drawn, strict=True):
        ranks = table.to_numpy(dtype=float)
        depth = np.nan_to_num(0.04 + 0.96 * 0.7 ** (np.abs(ranks) - 1), nan=0.02)[..., None]
        hue = np.where(((ranks > 0) & signed)[..., None], to_rgb(RAISES), to_rgb(LOWERS))
        edges = (np.arange(size + 1) - 0.5 for size in ranks.shape[::-1])
        if ranks.size:
            panel.pcolormesh(*edges, 1 - depth * (1 - hue), edgecolors="white", linewidth=1.5)
        for (line, column), rank in np.ndenumerate(np.abs(ranks)):
            text, ink = ("–", MUTED) if np.isnan(rank) else (f"{rank:.0f}", "white" if rank == 1 else INK)
            panel.text(column, line, text, ha="center", va="center", size=9.5, color=ink, in_layout=False)
        name_rows(panel, list(table.index))
        panel.set(xlim=(-0.5, table.shape[1] - 0.5), ylim=(lines - 0.5, -0.5))
        panel.set_xticks(range(table.shape[1]), [wrapped(name, 80 // table.shape[1]) for name in table])
        panel.tick_params(axis="x", labeltop=True, labelbottom=False, labelcolor=INK)
        panel.grid(False)
        panel.set_title(plain(title, 50), pad=22)  # above the methods’ names
    axes[-1].set_xlabel("Rank (1 matters most; a dash: too little to rank, or not selected)")
    if signed and ax is None:
        handles = [Patch(color=RAISES), Patch(color=LOWERS)]
        legend(axes[0], handles, ["raises the prediction", "lowers it"], own_figure=True)
    return axes[0]
