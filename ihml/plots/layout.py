"""A layout in which no tick label touches the next, and no legend a title."""

from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import ScaledTranslation

SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
GAP = 4  # points, under which two labels read as one
ROUNDS = 3


class SpacedLayout(ConstrainedLayoutEngine):
    """Measures the labels once the panels have their widths, which no count of characters can foretell."""

    def execute(self, fig: Any) -> Any:
        for ax in fig.axes:
            lift_title(ax)
        grids = super().execute(fig)
        for _ in range(ROUNDS):
            crowded = [ax for own in fig.axes for ax in (own, *own.child_axes) if is_crowded(ax)]
            if not crowded:
                break
            for ax in crowded:
                make_room(ax)
            grids = super().execute(fig)
        return grids


def lift_title(ax: Axes) -> None:
    """Over a legend that stands on the panel."""
    if (legend := ax.get_legend()) is None:
        return
    key, figure = legend.get_window_extent(), ax.figure
    for text in ax.get_children():
        is_title = isinstance(text, Text) and text.get_text() and text.get_text() == ax.get_title("left")
        if is_title and key.y0 >= ax.bbox.y1 - 1 and (overlap := key.y1 - text.get_window_extent().y0) > 1:
            lift = ScaledTranslation(0, overlap / figure.dpi, figure.dpi_scale_trans)
            text.set_transform(text.get_transform() + lift)


def is_crowded(ax: Axes) -> bool:
    low, high = sorted(ax.get_xlim())
    labels = [one for one in ax.get_xticklabels() if one.get_text() and low <= one.get_position()[0] <= high]
    if not ax.axison or len(labels) < 2 or labels[0].get_rotation():
        return False
    spans = sorted({tuple(one.get_window_extent().intervalx) for one in labels})
    return any(right[0] - left[1] < GAP * ax.figure.dpi / 72 for left, right in pairwise(spans))


def make_room(ax: Axes) -> None:
    """Names are slanted, since each is needed. A scale keeps every other tick."""
    places, labels = ax.get_xticks(), ax.get_xticklabels()
    if isinstance(ax.xaxis.get_major_locator(), FixedLocator):
        for label in labels:
            label.set(**SLANTED)
        return
    low, high = sorted(ax.get_xlim())
    ticks = [(at, one.get_text()) for at, one in zip(places, labels, strict=True) if low <= at <= high]
    zero = next((position for position, (at, _) in enumerate(ticks) if at == 0), 0)
    kept, texts = zip(*ticks[zero % 2 :: 2], strict=True)
    ax.xaxis.set_major_locator(FixedLocator(kept))
    ax.xaxis.set_major_formatter(FixedFormatter(texts))
