"""The shape of a curve, as at most three stretches that rise, fall or stay level."""

from typing import Literal, NamedTuple

import numpy as np

from ihml.core.rows import Floats

# As shares of the curve's range:
MISS = 0.2  # how far it may lie from a stretch's straight line, or go against the stretch's way
LEVEL = 0.1  # how far it may move within a level stretch
VISIBLE = 0.01  # how far it may go against a stretch that is called steady
SPREAD_ENDS = 30  # on a finer grid, a stretch ends at one of so many points, or at an extreme


class Stretch(NamedTuple):
    way: Literal["rises", "falls", "level"]
    start: int
    end: int
    is_steady: bool  # whether it never visibly goes the other way


def stretches(places: Floats, heights: Floats) -> list[Stretch]:
    """The fewest that describe a curve which is not flat; none if it takes more than three."""
    heights = (heights - heights.min()) / np.ptp(heights)
    spread = np.linspace(0, len(heights) - 1, SPREAD_ENDS).round().astype(int)
    ends = np.unique([*spread, heights.argmin(), heights.argmax()])

    # These arrays have the axes (start, end, point).
    start, end, point = ends[:, None, None], ends[None, :, None], np.arange(len(heights))
    inside = np.clip(point, start, np.maximum(start, end))
    along, change = heights[inside], heights[end] - heights[start]
    progress = (places[inside] - places[start]) / np.where(start < end, places[end] - places[start], 1)
    miss = np.abs(along - heights[start] - progress * change).max(axis=2)
    forwards = along * np.where(change < 0, -1, 1)
    setback = (np.maximum.accumulate(forwards, axis=2) - forwards).max(axis=2)

    level, rise = np.ptp(along, axis=2) <= LEVEL, change[..., 0]
    has_way = (setback <= MISS) & (np.abs(rise) > setback)
    # A stretch turns at its own extremes, and a level one is as long as can be.
    is_first, is_last = ends[:, None] == 0, ends == ends[-1]
    has_way &= is_first | (forwards[..., 0] == forwards.min(axis=2))
    has_way &= is_last | (forwards[..., -1] == forwards.max(axis=2))
    is_whole = is_last | ~np.roll(level, -1, axis=1)
    fits = (ends[:, None] < ends) & (miss <= MISS) & np.where(level, is_whole, has_way)
    # Of equally few stretches, the straightest win, and those that stay level longest.
    cost = np.where(fits, miss + 2 * setback * ~level - level * (ends - ends[:, None]) / len(heights), np.inf)

    last = len(ends) - 1
    for total in (cost[0, last], cost[0] + cost[:, last], cost[0, :, None] + cost + cost[:, last]):
        if np.isfinite(total).any():
            turns = np.unravel_index(total.argmin(), total.shape)
            return [
                Stretch(
                    "level" if level[a, b] else "rises" if rise[a, b] > 0 else "falls",
                    int(ends[a]),
                    int(ends[b]),
                    bool(setback[a, b] <= VISIBLE),
                )
                for a, b in zip([0, *turns], [*turns, last], strict=True)
            ]
    return []
