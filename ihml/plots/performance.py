"""Predictions against what happened: fit, errors, time, ROC, precision and recall, calibration, confusion."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from ihml.core.subject import MOST_SERIES, Subject, series_names
from ihml.core.wording import number
from ihml.plots.axes import amount_axis, with_unit
from ihml.plots.data import along_time, share_axis
from ihml.plots.heatmaps import heatmap
from ihml.plots.layout import SLANTED
from ihml.plots.look import (
    FAINT,
    INK,
    MUTED,
    colour_of,
    fit_across,
    legend,
    panels,
    say_left_out,
    shortened,
    styled,
    wrapped,
)
from ihml.plots.palettes import DEPTH

Tables = Mapping[str, pd.DataFrame]

MOST_CLASSES = 12
TITLES = {
    "fit": "Predicted against actual",
    "errors": "Errors",
    "time": "Over time",
    "roc": "ROC curve",
    "precision_recall": "Precision and recall",
    "calibration": "Calibration",
    "confusion": "Confusion matrix",
    "lorenz": "Lorenz curve",
}
# For each curve: its columns, and their labels.
CURVES = {
    "roc": ("false_positive_rate", "recall", "False positive rate", "True positive rate"),
    "precision_recall": ("recall", "precision", "Recall", "Precision"),
    "calibration": ("predicted", "actual", "Predicted probability", "Actual share"),
}


@styled
def performance_panels(
    ax: Axes | None, figures: Mapping[str, Tables], subject: Subject, time: str | None
) -> Axes:
    """A panel for each kind of figure, with the models overlaid; confusion matrices get one each."""
    models = list(next(iter(figures.values())))
    places = [(kind, name) for kind in figures for name in (models if kind == "confusion" else [""])]
    wide = "time" in figures or (len(places) == 1 and "errors" in figures)
    height = 2.7 if wide else 3.0 if len(places) == 1 else 2.7
    axes = panels(ax, len(places), columns=1 if wide else 3 if len(places) == 3 else 2, height=height)
    keys: dict[str, str] = {}  # the colour of each series
    for panel, (kind, name) in zip(axes, places, strict=True):
        tables = figures[kind]
        if kind == "confusion":
            _confusion(panel, tables[name], subject)
        elif kind in CURVES:
            _curves(panel, tables, kind, subject, keys)
        else:
            keys.update({model: colour_of(model) for model in models})
            if kind == "time":
                keys["Actual"] = FAINT
                _time(panel, tables, subject, str(time))
            else:
                {"fit": _fit, "errors": _errors, "lorenz": _lorenz}[kind](panel, tables, subject)
        if len(places) > 1:
            panel.set_title(wrapped(name if name and len(models) > 1 else TITLES[kind], 36))
        if not wide and ax is None:
            panel.set_box_aspect(0.72 if len(places) == 1 else 0.92)
    if len(keys) > 1:
        handles = [Line2D([], [], color=shade) for shade in keys.values()]
        legend(axes[0], handles, list(keys), own_figure=ax is None)
    return axes[0]


def _fit(ax: Axes, tables: Tables, subject: Subject) -> None:
    for name, table in tables.items():
        size, alpha = (16, 0.7) if len(table) < 300 else (8, 0.4)
        ax.scatter(
            table["actual"],
            table["predicted"],
            size,
            colour_of(name),
            alpha=alpha,
            linewidths=0,
            rasterized=len(table) > 300,
        )
    ends = (min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1]))
    ax.plot(ends, ends, color=MUTED, linewidth=0.8, linestyle=(0, (4, 3)))
    ax.set(xlim=ends, ylim=ends)
    for axis, word in ((ax.xaxis, "Actual"), (ax.yaxis, "Predicted")):
        amount_axis(axis, subject.unit)
        quantity = f"{word} {subject.target_name if subject.target else 'value'}"
        axis.set_label_text(wrapped(with_unit(quantity, subject.unit), 38))


def _errors(ax: Axes, tables: Tables, subject: Subject) -> None:
    for name, table in tables.items():
        edges = np.append(table["low"], table["high"].iloc[-1])
        shade = to_rgba(colour_of(name), 0.85 if len(tables) == 1 else 0.2)
        density = table["share"].to_numpy() / np.diff(edges)
        ax.stairs(density, edges, fill=True, facecolor=shade, edgecolor=colour_of(name), linewidth=1.4)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks([])
    amount_axis(ax.xaxis, subject.unit)
    ax.set(xlabel=wrapped(with_unit("Predicted minus actual", subject.unit), 44), ylabel="Density of rows")


def _lorenz(ax: Axes, tables: Tables, subject: Subject) -> None:
    for name, table in tables.items():
        ax.plot(table["exposure"], table["actual"], color=colour_of(name), linewidth=1.7)
    ax.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=(0, (4, 3)), zorder=1)
    ax.set(xlabel=wrapped("Share of the rows or their exposure, from the lowest predicted rate up", 40))
    ax.set(ylabel=wrapped(f"Share of actual {subject.target_name}", 38))
    share_axis(ax.xaxis)
    share_axis(ax.yaxis)


def _time(ax: Axes, tables: Tables, subject: Subject, time: str) -> None:
    first = next(iter(tables.values()))
    lines = [(first["time"], first["actual"], FAINT)]
    lines += [(table["time"], table["predicted"], colour_of(name)) for name, table in tables.items()]
    along_time(ax, lines, subject.labels.axis(time), subject.target_name, subject.unit)


def _curves(ax: Axes, tables: Tables, kind: str, subject: Subject, keys: dict[str, str]) -> None:
    x, y, x_label, y_label = CURVES[kind]
    series: list[Any] = [
        (name, *group) for name, table in tables.items() for group in table.groupby("output", sort=False)
    ]
    classes = {output for _, output, _ in series}
    say_left_out(ax, MOST_SERIES, len(series), "curves")
    subjects = [replace(subject, model=model, output=output) for model, output, _ in series]
    names = [
        one.model
        if len(classes) == 1
        else one.class_title
        if len(tables) == 1
        else f"{one.model}: {one.class_title}"
        for one in subjects
    ]
    for name, (*_, table) in zip(series_names(names, subjects), series[:MOST_SERIES], strict=False):
        shade = keys.setdefault(name, colour_of(name))
        if kind == "calibration":
            ax.vlines(table[x], table["low"], table["high"], color=shade, linewidth=1, alpha=0.5)
        steps = "steps-pre" if kind == "precision_recall" else "default"
        marker = "o" if kind == "calibration" else ""
        ax.plot(table[x], table[y], color=shade, linewidth=1.7, marker=marker, markersize=4, drawstyle=steps)
        if f"cut_off_{x}" in table:
            marked = table[f"cut_off_{x}"].iloc[0], table[f"cut_off_{y}"].iloc[0]
            ax.scatter(*marked, s=45, color=shade, edgecolors="white", linewidths=1.2, zorder=4)
    chance: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
    top = 1.0
    if kind == "calibration":  # a rare class would otherwise huddle in the corner
        top = min(1.0, 1.15 * max(table[[x, "high"]].max().max() for _, _, table in series))
    if kind != "precision_recall":
        ax.plot([0, top], [0, top], **chance)
    elif len(classes) == 1:
        ax.axhline(series[0][2][y].iloc[-1], **chance)
    if len(classes) == 1:
        x_label += f" {'of' if kind != 'roc' else 'for'} {subject.name_of(classes.pop())}"
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    ax.set(xlabel=wrapped(x_label, 40), ylabel=y_label)
    share_axis(ax.xaxis)
    share_axis(ax.yaxis)


def _confusion(ax: Axes, table: pd.DataFrame, subject: Subject) -> None:
    """Shaded by the share of each actual class. Of many classes, the commonest are shown."""
    classes = table["actual"].unique()
    counts = table["rows"].to_numpy().reshape(len(classes), -1)
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    counts = counts[np.ix_(shown, shown)]
    shares = counts / np.where(totals > 0, totals, 1)[shown, None]
    worded = (len(shown) <= 6) | (np.eye(len(shown), dtype=bool) & (counts < 1000))
    texts = np.where(worded, np.vectorize(number)(counts), "")
    heatmap(ax, shares, texts, 12 - 0.45 * len(shown), cmap=DEPTH, vmin=0, vmax=1)
    words = [subject.labels.value(subject.target or "", one) for one in classes[shown]]
    names, middles = shortened(words, 16), np.arange(len(shown)) + 0.5
    ax.set_xticks(middles, names, **({} if fit_across(names, 34) else SLANTED))
    ax.set_yticks(middles, names)
    some = f" ({len(shown)} commonest of {len(classes)})" if len(shown) < len(classes) else ""
    what = subject.target_name if subject.target else "class"
    ax.set(xlabel=wrapped(f"Predicted {what}", 40), ylabel=wrapped(f"Actual {what}{some}", 40))
