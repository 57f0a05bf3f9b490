"""A layout in which no tick label touches the next, and no legend a title."""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.category import StrCategoryLocator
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
            crowded = [ax for own in fig.axes for ax in (own, *own.child_axes) if touch(shown_labels(ax))]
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


def shown_labels(ax: Axes) -> list[Text]:
    low, high = sorted(ax.get_xlim())
    labels = ax.get_xticklabels() if ax.axison else []
    return [one for one in labels if one.get_text() and low <= one.get_position()[0] <= high]


def touch(labels: Sequence[Text]) -> bool:
    if len(labels) < 2 or labels[0].get_rotation():
        return False
    spans = sorted({tuple(one.get_window_extent().intervalx) for one in labels})
    return any(right[0] - left[1] < GAP * labels[0].figure.dpi / 72 for left, right in pairwise(spans))


def make_room(ax: Axes) -> None:
    """Names are slanted, since each is needed. A scale keeps every second or third tick, and its zero."""
    if isinstance(ax.xaxis.get_major_locator(), FixedLocator | StrCategoryLocator):
        for label in ax.get_xticklabels():
            label.set(**SLANTED)
        return
    labels = shown_labels(ax)
    zero = next((place for place, one in enumerate(labels) if one.get_position()[0] == 0), 0)
    kept = next(some for step in count(2) if not touch(some := labels[zero % step :: step]))
    places, texts = [one.get_position()[0] for one in kept], [one.get_text() for one in kept]
    offset, formatter = ax.xaxis.get_major_formatter().get_offset(), FixedFormatter(texts)
    formatter.set_offset_string(offset)
    ax.xaxis.set_major_locator(FixedLocator(places))
    ax.xaxis.set_major_formatter(formatter)
