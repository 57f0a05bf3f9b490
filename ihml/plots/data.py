"""Distributions of columns, and series over time."""

from collections.abc import Mapping, Sequence

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from ihml.core.labels import Labels
from ihml.core.subject import Subject
from ihml.plots.axes import amount_axis, name_rows, with_unit
from ihml.plots.look import DATA, FAINT, INK, legend, panels, shortened, styled, wrapped


def share_axis(axis: Axis, ticks: int = 5) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def placed(axis: Axis, values: pd.Series, unit: str = "", ticks: int = 5) -> np.ndarray:
    """Set ``axis`` up for numbers, dates or durations, and give their places on it."""
    if values.dtype.kind == "M":
        locator = mdates.AutoDateLocator(minticks=2, maxticks=ticks + 2)
        axis.set_major_locator(locator)
        axis.set_major_formatter(mdates.ConciseDateFormatter(locator, show_offset=ticks > 5))
        return mdates.date2num(values.dt.tz_localize(None))
    places = (values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values).to_numpy(dtype=float)
    amount_axis(axis, unit, ticks=ticks, integer=bool(np.all(places % 1 == 0.5)))
    return places


def distribution(ax: Axes, table: pd.DataFrame, unit: str, levels: int, *, alone: bool = False) -> None:
    """A histogram of bins, or bars of levels with room for so many."""
    if "level" in table:
        names = shortened(table["level"], 22)
        ax.barh(range(len(table)), table["share"].to_numpy(), 0.72, color=DATA)
        name_rows(ax, [""] * len(table))
        ax.set_yticklabels(names, size=10 if alone else 9)
        ax.set_ylim(max(len(table), levels / 2) - 0.4, -0.6)  # two levels do not get giant bars
        share_axis(ax.xaxis, 4)
    else:
        places = placed(ax.xaxis, pd.concat([table["low"], table["high"].iloc[-1:]]), unit, 6 if alone else 4)
        ax.stairs(table["share"].to_numpy(), places, fill=True, color=DATA)
        share_axis(ax.yaxis, 3)


@styled
def distributions(ax: Axes | None, tables: Mapping[str, pd.DataFrame], labels: Labels) -> Axes:
    """A histogram for each table of bins, and bars for each table of levels."""
    levels = max((len(table) for table in tables.values() if "level" in table), default=0)
    columns = 2 if levels or len(tables) == 4 else 3
    alone = len(tables) == 1
    height = max(0.7 if alone and levels else 2.2 if alone else 1.6, 0.5 + (0.25 if alone else 0.16) * levels)
    axes = panels(ax, len(tables), columns=columns, height=height)
    titles = shortened(map(labels.axis, tables), 84 // columns - 2)
    for panel, short, (name, table) in zip(axes, titles, tables.items(), strict=True):
        distribution(panel, table, labels.unit(name), levels, alone=alone)
        title = with_unit(labels.name(name), labels.unit(name))
        if alone and "level" not in table:
            panel.set(xlabel=wrapped(title, 70), ylabel="Share of rows")
        elif alone:
            panel.set_xlabel(wrapped(f"Share of rows, by {title}", 70))
        else:
            panel.set_title(short)
    if ax is None and not alone:
        axes[0].figure.supxlabel("Bars give the share of rows", color=axes[0].xaxis.label.get_color())
    return axes[0]


@styled
def change_histogram(ax: Axes | None, table: pd.DataFrame, subject: Subject) -> Axes:
    (axes,) = panels(ax, height=2.0)
    distribution(axes, table, subject.unit, 0, alone=True)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(
        xlabel=wrapped(with_unit(f"New less old {subject.quantity}", subject.unit), 70),
        ylabel="Share of rows",
    )
    return axes


def along_time(
    ax: Axes, lines: Sequence[tuple[pd.Series, pd.Series, str]], time: str, quantity: str, unit: str
) -> None:
    """Each line is its times, its values and its colour."""
    for times, values, shade in lines:
        width = (1.6 if shade == FAINT else 1.2) * (1 if len(times) < 300 else 0.8)
        marker = "o" if len(times) < 20 else ""
        ax.plot(placed(ax.xaxis, times, ticks=8), values, color=shade, linewidth=width, marker=marker)
    amount_axis(ax.yaxis, unit)
    ax.margins(x=0.01)
    ax.set(xlabel=wrapped(time, 70), ylabel=wrapped(with_unit(quantity, unit), 34))


@styled
def split_series(
    ax: Axes | None, splits: Mapping[str, pd.DataFrame], time: str, quantity: str, unit: str
) -> Axes:
    (axes,) = panels(ax, height=2.7)
    lines = [
        (table["time"], table["value"], (DATA, INK)[index]) for index, table in enumerate(splits.values())
    ]
    along_time(axes, lines, time, quantity, unit)
    if len(splits) > 1:
        legend(axes, axes.lines, list(splits), own_figure=ax is None)
    return axes
