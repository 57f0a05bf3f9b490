"""Ranked bars: every kind of importance and strength."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ihml.core.wording import sentence_case
from ihml.plots.axes import name_rows, say_cut, with_unit
from ihml.plots.look import (
    BAR_HEIGHT,
    FAINT,
    INK,
    LOWERS,
    RAISES,
    colour_of,
    few_series,
    legend,
    panels,
    styled,
    wrapped,
)


@few_series
@styled
def ranked_bars(
    ax: Axes | None,
    series: Mapping[str, pd.DataFrame],
    label: str,
    *,
    unit: str = "",
    top: int = 15,
    origin: float = 0.0,
    signed: bool = False,
    ranked: bool = True,
    limit: float | None = None,
) -> Axes:
    """The ``top`` items by distance from ``origin``, with a bar per series.

    Each table has the columns ``name`` and ``value``, and may have ``low`` and ``high``. Where ``signed``,
    negative values rank by their size too, and a single series is coloured by sign. Unless ``ranked``, the
    items keep their order. A ``limit`` is drawn as a dashed line.
    """
    tables = [table.drop_duplicates("name").set_index("name") for table in series.values()]
    lengths = pd.concat([table["value"] - origin for table in tables], axis=1)
    sizes = lengths.abs() if signed else lengths
    order = sizes.mean(axis=1).sort_values(ascending=False, kind="stable")
    # All series choose the items, and the first orders them, as it does the book.
    firsts = sizes.iloc[:, 0].loc[order.index[:top]].sort_values(ascending=False, kind="stable")
    names = list(firsts.index if ranked else lengths.index[:top])
    row_height = BAR_HEIGHT * (1 + 0.4 * (len(tables) - 1))
    label = wrapped(sentence_case(with_unit(label, unit)), 70)
    more_lines = label.count("\n") + (limit is not None)
    (axes,) = panels(ax, height=len(names) * row_height + 0.45 + 0.25 * (len(tables) > 1) + 0.2 * more_lines)
    thickness = 0.72 / len(tables)
    handles = []
    for index, (name, table) in enumerate(zip(series, tables, strict=True)):
        shown = table.reindex(names)
        places = np.arange(len(names)) + (index - (len(tables) - 1) / 2) * thickness
        length = shown["value"].to_numpy(dtype=float) - origin
        by_sign = signed and len(tables) == 1
        fill = [RAISES if value > 0 else LOWERS for value in length] if by_sign else colour_of(name)
        handles.append(axes.barh(places, length, thickness * 0.92, left=origin, color=fill))
        if "low" in shown:
            axes.hlines(places, shown["low"], shown["high"], color=INK, linewidth=1)
    axes.axvline(origin, color=FAINT, linewidth=0.8)
    name_rows(axes, names, unit)
    if limit is not None:
        axes.axvline(limit, color=INK, linewidth=1, linestyle=(0, (3, 3)))
        axes.annotate(
            "Limit", (limit, 1), (0, 2), axes.get_xaxis_transform(), "offset points", ha="center", size=9.5
        )
    say_cut(axes, len(names), len(order))
    axes.set_xlabel(label)
    if len(tables) > 1:
        keys = [
            f"{name} (none)" if (table["value"] == origin).all() else name for name, table in series.items()
        ]
        legend(axes, handles, keys, own_figure=ax is None)
    return axes
