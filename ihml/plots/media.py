"""LIME's weights, marked on the text or the image that they explain."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from ihml.core.rows import Ints
from ihml.plots.look import INK, LOWERS, RAISES, panels, plain, styled
from ihml.plots.waterfalls import ROW_HEIGHT, Bars, weight_bars

LINE, MOST_LINES = 86, 12  # characters, and lines of text


def tint(weight: float, weights: Mapping[Any, float]) -> Any:
    return to_rgba(RAISES if weight > 0 else LOWERS, 0.7 * abs(weight) / max(map(abs, weights.values())))


@styled
def marked_text(ax: Axes | None, text: str, weights: Mapping[str, float], bars: Bars) -> Axes:
    lines = textwrap.wrap(text, LINE, max_lines=MOST_LINES, placeholder=" …")
    heights = [0.22 * len(lines) + 0.1, ROW_HEIGHT * max(2, len(bars.amounts))]
    page, below = panels(ax, 2, columns=1, height=sum(heights) / 2 + 0.45)
    page.get_gridspec().set_height_ratios(heights)  # type: ignore[union-attr]
    page.set_axis_off()
    # A fixed pitch gives every character a known place, from the left edge of the figure if it is ihml's.
    style: Any = {"family": "DejaVu Sans Mono", "size": 9, "va": "center", "textcoords": "offset points"}
    across = page if ax else "figure fraction"
    for number, line in enumerate(lines):
        anchor = (0.015, 1 - (number + 0.5) / len(lines))
        for piece in re.finditer(r"\w+|[^\w\s]+", line):
            weight = weights.get(piece[0])
            box = {"facecolor": tint(weight, weights), "boxstyle": "round,pad=0.18"} if weight else None
            offset = (piece.start() * 0.602 * style["size"], 0)
            page.annotate(
                plain(piece[0], LINE), anchor, offset, (across, page), bbox=box, in_layout=False, **style
            )
    weight_bars(below, [bars], "local weight on the")
    return page


@styled
def marked_image(
    ax: Axes | None, image: Any, segments: Ints, weights: Mapping[int, float], bars: Bars
) -> Axes:
    picture, beside = panels(ax, 2, height=max(2.9, ROW_HEIGHT * len(bars.amounts) + 0.6))
    # The picture is drawn in grey, so that the tints are its only colours.
    picture.imshow(np.atleast_3d(image)[:, :, :3].mean(axis=2), cmap="gray", alpha=0.8)
    layer = np.zeros((*segments.shape, 4))
    for segment, weight in weights.items():
        inside = segments == segment
        layer[inside] = tint(weight, weights)
        if min(inside.shape) > 1 and not inside.all():
            picture.contour(inside, [0.5], colors="white", linewidths=0.8)
        down, across = np.median(np.nonzero(inside), axis=1)
        box = {"facecolor": "white", "alpha": 0.85, "boxstyle": "round,pad=0.15"}
        picture.text(across, down, str(segment), ha="center", va="center", size=8.5, color=INK, bbox=box)
    picture.imshow(layer)
    picture.set_axis_off()
    weight_bars(beside, [bars], "local weight on the", width=34)
    return picture
