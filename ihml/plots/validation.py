"""Cut-offs, and actual against predicted by band, bin and period."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ihml.core.subject import Subject
from ihml.core.wording import sentence_case
from ihml.plots.axes import amount_axis, share_scale, with_unit
from ihml.plots.data import share_axis
from ihml.plots.layout import SLANTED
from ihml.plots.look import (
    FAINT,
    INK,
    MUTED,
    at_most,
    colour_of,
    few_series,
    fit_across,
    legend,
    panels,
    plain,
    shortened,
    styled,
    wrapped,
)

MOST_TICKS = 12
ACTUAL: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 4.5, "linestyle": ""}
SHARES = {
    "selected": "Selected, of all rows",
    "recall": "Caught (recall)",
    "precision": "Rightly selected (precision)",
}
Tables = Mapping[str, pd.DataFrame]


class Panel(NamedTuple):
    title: str
    label: str
    column: str  # that names the bins
    tables: dict[str, pd.DataFrame]  # by model or class; all have the same actual values


@few_series
@styled
def cut_off_panels(
    ax: Axes | None, drawn: Mapping[str, tuple[pd.DataFrame, float]], subject: Subject
) -> Axes:
    priced = any(table["cost"].notna().any() for table, _ in drawn.values())
    titles = SHARES | ({"cost": "Mean cost of a row"} if priced else {})
    axes = panels(ax, len(titles), columns=2 if priced else 3, height=2.2)
    for panel, (column, title) in zip(axes, titles.items(), strict=True):
        for name, (table, threshold) in drawn.items():
            dots = "o" if len(table) < 4 else ""  # so few points may make no line
            panel.plot(table["threshold"], table[column], color=colour_of(name), linewidth=1.7, marker=dots)
            panel.axvline(threshold, color=MUTED, linewidth=0.8, linestyle=(0, (3, 3)))
        panel.set(
            title=title,
            xlabel=wrapped(f"Cut-off for {subject.class_name}", 30),
            xlim=(0, None),
            ylim=(0, None),
        )
        share_axis(panel.xaxis, 4)
        (amount_axis if column == "cost" else share_axis)(panel.yaxis)
    if len(drawn) > 1:
        legend(
            axes[0],
            [Line2D([], [], color=colour_of(name)) for name in drawn],
            list(drawn),
            own_figure=ax is None,
        )
    return axes[0]


def name_ticks(ax: Axes, names: Sequence[str], characters: int) -> None:
    step = math.ceil(len(names) / MOST_TICKS) if len(names) > 17 else 1
    shown = shortened(names[::step], 22)
    look: dict[str, Any] = {} if fit_across(shown, characters) else {**SLANTED, "size": 8.5}
    ax.set_xticks(range(0, len(names), step), shown, **look)
    ax.set_xlim(-0.5, len(names) - 0.5)


def actual_and_predicted(
    ax: Axes, actual: pd.DataFrame, predicted: Mapping[str, pd.Series], subject: Subject, joined: bool = True
) -> None:
    """``actual`` has a value, a low and a high for each place on the axis."""
    places = np.arange(len(actual))
    for name, values in predicted.items():
        if joined and len(places) > 1:
            ax.plot(places, values, color=colour_of(name), linewidth=1.7)
        else:
            ax.hlines(values, places - 0.35, places + 0.35, color=colour_of(name), linewidth=1.7)
    ax.vlines(places, actual["low"], actual["high"], color=FAINT, linewidth=1.3, zorder=1.5)
    ax.plot(places, actual["value"], **ACTUAL)
    if subject.classifier:
        share_axis(ax.yaxis, 4)
    else:
        amount_axis(ax.yaxis, subject.unit, ticks=4)


def key(ax: Axes, names: Sequence[str], alone: str, own_figure: bool) -> None:
    """A single series is called ``alone``."""
    handles = [Line2D([], [], **ACTUAL), *(Line2D([], [], color=colour_of(name)) for name in names)]
    legend(ax, handles, ["Actual", *(names if names[1:] else [alone])], own_figure=own_figure)


@at_most(12, "panels")
@styled
def band_panels(
    ax: Axes | None, drawn: Sequence[Panel], names: Sequence[str], quantity: str, subject: Subject
) -> Axes:
    alone = len(drawn) == 1
    titles = shortened(one.title for one in drawn)
    axes = panels(ax, len(drawn), height=2.9 if alone else 2.5)
    for place, (panel, (_, label, column, tables)) in enumerate(zip(axes, drawn, strict=True)):
        first = next(iter(tables.values()))
        actual = first[["actual", "low", "high"]].rename(columns={"actual": "value"})
        predicted = {
            name: one.set_index(column)["predicted"].reindex(first[column]) for name, one in tables.items()
        }
        actual_and_predicted(panel, actual, predicted, subject, joined=column == "band")
        name_ticks(panel, list(map(str, first[column])), 90 if alone else 44)
        panel.set(title=titles[place], xlabel=wrapped(label, 70 if alone else 40))
        if place % 2 == 0:
            panel.set_ylabel(wrapped(sentence_case(with_unit(quantity, subject.unit)), 24))
    if drawn[0].column == "band":
        share_scale(axes, "y")
    key(axes[0], names, "Predicted", ax is None)
    return axes[0]


@few_series
@styled
def period_panels(
    ax: Axes | None,
    scores: Tables,
    predicted: Tables,
    actual: pd.DataFrame,
    stability: Tables,
    titles: Sequence[str],
    subject: Subject,
) -> Axes:
    axes, places = panels(ax, 3, columns=1, height=1.75), np.arange(len(actual))
    for panel, tables in ((axes[0], scores), (axes[2], stability)):
        for index, name in enumerate(scores):
            table, at = tables[name].reindex(actual.index), places + 0.12 * (index - (len(scores) - 1) / 2)
            panel.vlines(at, table["low"], table["high"], color=colour_of(name), linewidth=1.3, alpha=0.4)
            panel.plot(at, table["value"], color=colour_of(name), linewidth=1.5, marker="o", markersize=3.5)
        amount_axis(panel.yaxis, ticks=3)
    lines = {name: predicted[name]["value"].reindex(actual.index) for name in scores}
    actual_and_predicted(axes[1], actual, lines, subject)
    for panel, title in zip(axes, titles, strict=True):
        name_ticks(panel, list(actual.index), 90)
        panel.set_title(plain(sentence_case(title), 70))
        panel.tick_params(labelbottom=panel is axes[-1])
    key(axes[0], list(scores), "Model", ax is None)
    return axes[0]
