"""Axes in the user's units."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, MaxNLocator

from ihml.core.wording import MINUS, PROBABILITY, SUPERSCRIPTS, is_currency, is_year_like
from ihml.plots.look import INK, plain, shortened, styled


class Amounts(Formatter):
    """Ticks such as ``$150k`` and ``0.25``, with as many decimals as their spacing needs."""

    def __init__(self, unit: str) -> None:
        self.unit = unit

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        ticks = np.asarray(values, dtype=float)
        if not len(ticks):
            return []
        if self.unit == PROBABILITY:
            return [f"{text}%" for text in Amounts("").format_ticks(list(100 * ticks))]
        step = np.ptp(ticks) / max(1, len(ticks) - 1) or abs(ticks[0]) or 1.0
        largest = np.abs(ticks).max()
        if 0 < largest < 1e-4:
            power = math.floor(math.log10(largest))
            tens = f"×10{str(power).translate(SUPERSCRIPTS)}"
            texts = Amounts(self.unit).format_ticks(list(ticks / 10.0**power))
            return [text + tens * bool(tick) for text, tick in zip(texts, ticks.tolist(), strict=True)]
        divisor, suffix = next(
            (size, mark)
            for size, mark in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1.0, ""))
            if size == 1 or (largest >= max(size, 2e4) and step >= size / 10)
        )
        scaled = ticks / divisor
        fits = (d for d in range(12) if np.abs(scaled.round(d) - scaled).max() < step / divisor / 1000)
        decimals = next(fits, 12)
        comma = "" if all(is_year_like(tick, self.unit) for tick in ticks) else ","
        prefix = plain(self.unit) if is_currency(self.unit) else ""
        return [
            f"{MINUS if tick < 0 else ''}{prefix}{abs(tick):{comma}.{decimals}f}{suffix}"
            if tick
            else f"{prefix}0"
            for tick in scaled.round(decimals)
        ]


def amount_axis(axis: Axis, unit: str = "", *, ticks: int = 5, integer: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=integer))
    axis.set_major_formatter(Amounts(unit))


def with_unit(label: str, unit: str) -> str:
    """An axis label. A currency or a percent sign is on the ticks already."""
    return f"{label} ({unit})" if unit not in ("", PROBABILITY) and not is_currency(unit) else label


def name_rows(ax: Axes, names: Sequence[str], unit: str = "") -> None:
    """Set up for one named row per item, the first on top, with amounts running across."""
    ax.set_yticks(range(len(names)), shortened(names, 48))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", labelcolor=INK, labelsize=10)
    ax.grid(False, axis="y")
    ax.grid(True, axis="x")
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0)
    amount_axis(ax.xaxis, unit)


@styled
def say_cut(ax: Axes, shown: int, total: int) -> None:
    if shown < total:
        ax.set_ylabel(f"{shown:,} of {total:,} shown" if shown > 3 else f"{shown} of {total:,}", size=9)


def share_scale(axes: Sequence[Axes], direction: str) -> None:
    """Widen each panel to the range of them all, so that equal lengths mean equal amounts."""
    ends = [getattr(panel, f"get_{direction}lim")() for panel in axes]
    for panel in axes:
        panel.set(**{f"{direction}lim": (np.min(ends), np.max(ends))})
