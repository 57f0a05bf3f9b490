"""A table of numbers as coloured cells."""

from typing import Any

import seaborn as sns
from matplotlib.axes import Axes

from ihml.core.rows import Floats
from ihml.plots.look import INK


def heatmap(ax: Axes, cells: Floats, texts: Any, size: float, **style: Any) -> None:
    """Cell ``(i, j)`` lies around ``(j + 0.5, i + 0.5)``. ``texts`` has its label, or is False."""
    # seaborn draws the whole figure to see whether its own tick labels overlap, and these get none.
    ax.figure.set_visible(False)
    try:
        sns.heatmap(
            cells,
            annot=texts,
            fmt="",
            annot_kws={"size": size, "in_layout": False},
            xticklabels=False,
            yticklabels=False,
            cbar=False,
            linewidths=1.2,
            ax=ax,
            **style,
        )
    finally:
        ax.figure.set_visible(True)
    ax.tick_params(length=0, labelcolor=INK)
    ax.grid(False)
