"""Where a feature's values go on an axis: numbers, dates or levels, with missing set apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ihml.core.curves import Grid
from ihml.core.labels import Labels
from ihml.core.rows import Floats
from ihml.plots.axes import Amounts, with_unit
from ihml.plots.layout import SLANTED
from ihml.plots.look import MUTED, fit_across, plain, shortened

GAP = 0.16  # between the largest value and missing, as a share of the axis
TAIL_SHOWN = 0.3


def numbers(values: pd.Series) -> Floats:
    if values.dtype.kind == "M":
        return np.asarray(dates.date2num(pd.DatetimeIndex(values).tz_localize(None)), dtype=float)
    return (values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values).to_numpy(
        float, na_value=np.nan
    )


class Ruler:
    """One feature's axis, for all the grids that are drawn on it. The first decides the levels."""

    def __init__(
        self,
        grids: Sequence[Grid],
        labels: Labels,
        most_levels: int,
        heights: Floats | None = None,
        *,
        quoted: Sequence[int] = (),
    ) -> None:
        """The ``quoted`` levels are sure of a place. Those without an order go by ``heights``, if given."""
        self.grid = grid = grids[0]
        self.unit = "days" if grid.values.dtype.kind == "m" else labels.unit(grid.feature)
        self.title = with_unit(labels.name(grid.feature), self.unit)
        self.has_missing = any(one.known < len(one) for one in grids)
        self.note = ""  # on what is not drawn, or not to scale
        self.tail: tuple[float, float] | None = None  # the values between which the axis is squeezed
        if grid.has_levels:
            shown = (kept := grid.drawn(most_levels, quoted))[kept < grid.known]
            if heights is not None and not grid.ordered:
                shown = shown[np.argsort(-heights[shown], kind="stable")]
            self.levels = pd.Index(grid.values.take(shown).astype(object))
            self.names = [labels.value(grid.feature, level) for level in self.levels]
            self.low, self.high, self.missing = 0.0, len(shown) - 1.0, len(shown) + 0.4
            if len(shown) < grid.known + grid.left_out:
                self.note = f"{len(shown)} of {grid.known + grid.left_out:,} levels"
            return
        points = np.concatenate([numbers(one.values[: one.known]) for one in grids])
        self.low, self.high = (points.min(), points.max()) if len(points) else (0.0, 0.0)
        own = numbers(grid.values[: grid.known])
        if all(one.runs_off for one in grids):
            self.tail, self.high = (own[-2], self.high), own[-2] + TAIL_SHOWN * (own[-2] - own[0])
            self.note = f"last step, to {labels.value(grid.feature, grid.values.iloc[-1])}, not to scale"
        self.missing = self.high + GAP * self.width

    @property
    def width(self) -> float:
        return self.high - self.low or 1.0

    def places(self, grid: Grid) -> Floats:
        """NaN for a level that is not drawn."""
        known = grid.values[: grid.known]
        if self.grid.has_levels:
            found = self.levels.get_indexer(known.astype(object))
            known_places = np.where(found < 0, np.nan, found)
        else:
            known_places = numbers(known)
        if self.tail:
            known_places = np.interp(
                known_places, [self.low, *self.tail], [self.low, self.tail[0], self.high]
            )
        return np.append(known_places, [self.missing] * (len(grid) - grid.known))

    def fits_across(self, characters: int) -> bool:
        return fit_across(self.names + ["missing"] * self.has_missing, characters)

    def mark(self, ax: Axes, direction: str = "x", *, characters: int = 45, margin: float = 0.03) -> None:
        """Set the ticks and the limits. Levels read downwards, and slant if they do not fit across."""
        axis, pad = ax.xaxis if direction == "x" else ax.yaxis, margin * self.width
        if self.grid.has_levels:
            ticks, pad = list(np.arange(len(self.names), dtype=float)), 0.5
            names = shortened(self.names, 20)
        else:
            ticks, names = self.ticks(characters // 9)
        end = self.missing if self.has_missing else self.high
        if self.has_missing:
            ticks, names, pad = (
                [*ticks, self.missing],
                [*names, "missing"],
                max(pad, GAP * self.width / 3 * (not self.grid.has_levels)),
            )
        slanted = direction == "x" and self.grid.has_levels and not self.fits_across(characters)
        axis.set_ticks(ticks, names, **(SLANTED if slanted else {}))
        start = self.low - (pad if self.grid.has_levels else margin * self.width)
        limits = (start, end + pad) if end + pad > start else (start - 0.5, start + 0.5)
        ax.set(**{f"{direction}lim": limits[::-1] if direction == "y" and self.grid.has_levels else limits})

    def ticks(self, count: int) -> tuple[list[float], list[str]]:
        grid = self.grid
        if not grid.known:
            return [], []
        room = self.high - 0.04 * self.width * self.has_missing * (self.high > self.low)
        room = self.tail[0] if self.tail else room
        if grid.values.dtype.kind == "M":
            locator = dates.AutoDateLocator(minticks=2, maxticks=max(4, count))
            found = locator.tick_values(dates.num2date(self.low), dates.num2date(self.low + self.width))
            ticks = [tick for tick in found if self.low <= tick <= room] or [self.low]
            moments = pd.DatetimeIndex(dates.num2date(ticks)).round("s")
            yearly, monthly = moments.is_year_start.all(), moments.is_month_start.all()
            form = "%Y" if yearly else "%b\n%Y" if monthly else "%d %b\n%Y"
            return ticks, list(moments.strftime(form if moments.is_normalized else "%H:%M\n%d %b"))
        spacing = MaxNLocator(min(8, max(3, count + 1)), steps=[1, 2, 5, 10], integer=grid.kind == "integer")
        found = spacing.tick_values(self.low, self.low + self.width)
        slack = 1e-9 * self.width
        top = self.high if grid.known <= count and not self.tail else room
        ticks = [tick for tick in found if self.low - slack <= tick <= top + slack] or [self.low]
        return ticks, Amounts(self.unit).format_ticks(ticks)

    def rug(self, ax: Axes, direction: str = "x") -> None:
        """The deciles of the data."""
        at = numbers(self.grid.deciles) if not self.grid.has_levels else np.empty(0)
        style: dict[str, Any] = {
            "linestyle": "",
            "markersize": 6,
            "color": MUTED,
            "markeredgewidth": 0.9,
            "zorder": 4,
        }
        if direction == "x":
            ax.plot(at, np.zeros(len(at)), marker=2, transform=ax.get_xaxis_transform(), **style)
        else:
            ax.plot(np.zeros(len(at)), at, marker=1, transform=ax.get_yaxis_transform(), **style)

    def label(self, width: int) -> str:
        return (
            f"{plain(self.title, width)}\n{plain(self.note, 60)}" if self.note else plain(self.title, width)
        )
