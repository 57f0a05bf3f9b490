"""Measures by group, as dots with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ihml.core.metrics import ACTUAL_TO_PREDICTED, MEAN_ERROR
from ihml.core.subject import Subject
from ihml.core.wording import sentence_case
from ihml.plots.axes import amount_axis, name_rows, with_unit
from ihml.plots.data import share_axis
from ihml.plots.look import FAINT, INK, MUTED, colour_of, few_series, legend, panels, styled, wrapped


@few_series
@styled
def group_intervals(
    ax: Axes | None, series: Mapping[str, pd.DataFrame], metrics: Sequence[str], subject: Subject, column: str
) -> Axes:
    groups = pd.concat(series.values()).drop_duplicates("group")
    names = [f"{group} ({rows:,})" for group, rows in zip(groups["group"], groups["rows"], strict=True)]
    height = len(names) * (0.2 + 0.1 * len(series)) + 0.75
    axes = panels(ax, len(metrics), columns=3, height=height, sharey=True)
    for panel, metric in zip(axes, metrics, strict=True):
        for index, (name, table) in enumerate(series.items()):
            shown = table[table["metric"] == metric].set_index("group").reindex(groups["group"])
            places = np.arange(len(names)) + (index - (len(series) - 1) / 2) * 0.6 / len(series)
            fill = np.where(groups["small"], "white", colour_of(name))
            panel.hlines(places, shown["low"], shown["high"], color=colour_of(name), linewidth=1.3, alpha=0.6)
            panel.scatter(
                shown["value"], places, 30, fill, edgecolors=colour_of(name), linewidths=1.2, zorder=3
            )
        name_rows(panel, names)
        panel.set_title(wrapped(with_unit(metric, subject.unit * (metric != ACTUAL_TO_PREDICTED.name)), 22))
        if metric == ACTUAL_TO_PREDICTED.name:
            amount_axis(panel.xaxis, ticks=3)
            panel.axvline(1, color=FAINT, linewidth=0.8)
        elif subject.classifier:
            share_axis(panel.xaxis, 3)
        else:
            amount_axis(panel.xaxis, subject.unit, ticks=3)
        if metric == MEAN_ERROR.name:
            panel.axvline(0, color=FAINT, linewidth=0.8)
    axes[0].set_ylabel(wrapped(f"{subject.labels.name(column)} (rows)", max(14, int(12 * height))))
    keys = {name: Line2D([], [], color=colour_of(name), marker="o") for name in series if len(series) > 1}
    if groups["small"].any():
        keys["Small group"] = Line2D([], [], color=MUTED, marker="o", markerfacecolor="white", linestyle="")
    if keys:
        legend(axes[0], list(keys.values()), list(keys), own_figure=ax is None)
    return axes[0]


@styled
def status_grid(ax: Axes | None, statuses: pd.DataFrame) -> Axes:
    """A line per check and a column per model, each cell a word."""
    (axes,) = panels(ax, height=0.26 * len(statuses) + 0.3)
    name_rows(axes, list(statuses.index))
    inks = {"passed": MUTED, "flagged": INK, "not run": FAINT}
    for (line, column), status in np.ndenumerate(statuses.to_numpy()):
        weight = "bold" if status == "flagged" else "normal"
        axes.text(
            column, line, sentence_case(status), color=inks[status], weight=weight, ha="center", va="center"
        )
    width = statuses.shape[1]
    axes.set_xticks(range(width), [wrapped(name, max(8, 56 // width)) for name in statuses])
    axes.set_xlim(-0.5, width - 0.5)
    axes.tick_params(labeltop=True, labelbottom=False)
    axes.grid(False)
    return axes
