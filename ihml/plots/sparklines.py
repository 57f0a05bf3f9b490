"""A curve as small as a word, for a table's cell."""

import base64
import io

import numpy as np
from PIL import Image, ImageDraw

from ihml.core.curves import Curve, levels_drawn
from ihml.core.quantiles import as_numbers
from ihml.plots.look import colour

WIDTH, HEIGHT, MARGIN = 192, 48, 6  # pixels, of which a page shows two for one
FINER = 3  # drawn this much larger, for smooth edges


def sparkline(curve: Curve) -> str:
    """A picture as a data address, on the curve's own scale. Levels and a gap are dots."""
    if curve.grid.categorical:
        curve = curve.take(curve.grid.drawn(levels_drawn(2), curve.extremes))
    grid, known = curve.grid, curve.grid.known
    places = np.arange(known, dtype=float) if grid.categorical else as_numbers(grid.values)[:known]
    places = (places - places[:1]) / (np.ptp(places) or 1) if known else places
    heights = np.full(len(grid), 0.5) if curve.is_flat else (curve.mean.max() - curve.mean) / curve.span
    if not grid.ordered:
        heights[:known] = np.sort(heights[:known])[::-1]
    across = MARGIN + np.append(0.85 * places, [1.0] * (len(grid) - known)) * (WIDTH - 2 * MARGIN)
    points = (FINER * np.column_stack([across, MARGIN + heights * (HEIGHT - 2 * MARGIN)])).tolist()
    mask = Image.new("L", (FINER * WIDTH, FINER * HEIGHT))
    pen, joined, reach = ImageDraw.Draw(mask), known * (known > 1 and not grid.has_levels), 3.5 * FINER
    if joined:
        pen.line(list(map(tuple, points[:joined])), 255, 3 * FINER)
    for x, y in points[joined:]:
        pen.ellipse((x - reach, y - reach, x + reach, y + reach), 255)
    picture, stream = Image.new("RGB", (WIDTH, HEIGHT), colour(0)), io.BytesIO()
    picture.putalpha(mask.reduce(FINER))
    picture.save(stream, "png", dpi=(192, 192))
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
