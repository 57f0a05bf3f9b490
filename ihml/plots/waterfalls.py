"""Figures of single rows: waterfalls and signed bars."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import counted, sentence_case
from ihml.plots.axes import amount_axis, name_rows, share_scale, with_unit
from ihml.plots.look import FAINT, INK, LOWERS, MUTED, RAISES, at_most, panels, plain, styled, wrapped

ROW_HEIGHT = 0.225
THICKNESS = 0.68
NARROW = 4.9  # inches: at the width of a phone, a point is then a pixel
CHARACTERS = 30  # on a line of a name, a title or an axis label at that width


class Waterfall(NamedTuple):
    title: str
    subject: Subject
    baseline: float
    prediction: float
    steps: pd.DataFrame  # name, amount, error
    others: int  # features that are lumped
    lumped: float  # their amount


class Bars(NamedTuple):
    title: str
    note: str
    subject: Subject
    amounts: pd.Series  # by name


def bars(ax: Axes, places: ArrayLike, starts: ArrayLike, ends: Floats, colours: Sequence[str]) -> None:
    """Horizontal bars as one artist. The outline keeps the thinnest visible."""
    top, bottom = np.subtract(places, THICKNESS / 2), np.add(places, THICKNESS / 2)
    corners = np.array([[starts, top], [ends, top], [ends, bottom], [starts, bottom]]).transpose(2, 0, 1)
    ax.add_collection(PolyCollection(list(corners), facecolors=colours, edgecolors=colours, linewidths=0.5))


def beside(ax: Axes, texts: Sequence[str], strong: Sequence[int] = ()) -> None:
    """A column of amounts to the right of the rows, where it can collide with nothing."""
    for place, text in enumerate(texts):
        ax.annotate(
            plain(text),
            (1, place),
            (10 + 5 * max(map(len, texts)), 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize=9.5,
            color=INK if place in strong else MUTED,
            fontweight="bold" if place in strong else "normal",
        )


def by_sign(amounts: Floats) -> list[str]:
    return [RAISES if amount > 0 else LOWERS if amount < 0 else FAINT for amount in amounts]


def label_amounts(
    axes: Sequence[Axes], subjects: Sequence[Subject], prefix: str = "", width: int = 60
) -> None:
    """Name the quantity under the last panel, or under each where they differ."""
    alike = len({subject.quantity for subject in subjects}) == 1
    for panel, subject in list(zip(axes, subjects, strict=True))[-1 if alike else 0 :]:
        label = with_unit(f"{prefix} {subject.quantity}".strip(), subject.unit)
        panel.set_xlabel(wrapped(sentence_case(label), width))


def compare_models(axes: Sequence[Axes], subjects: Sequence[Subject]) -> None:
    if len({subject.model for subject in subjects}) > 1:
        share_scale(axes, "x")


@at_most(8, "panels")
@styled
def waterfalls(ax: Axes | None, drawn: Sequence[Waterfall]) -> Axes:
    """From the average at the top, step by step, to the prediction at the bottom."""
    lines = max(len(one.steps) + bool(one.others) for one in drawn) + 2
    is_long = any(len(name) > CHARACTERS for one in drawn for name in one.steps["name"])
    height = lines * ROW_HEIGHT * (1.45 if is_long else 1) + 0.75
    axes = panels(ax, len(drawn), columns=1, height=height, width=NARROW)
    for panel, (title, subject, baseline, prediction, steps, others, lumped) in zip(axes, drawn, strict=True):
        names, amounts, errors = (steps[column].tolist() for column in ("name", "amount", "error"))
        if others:
            names, amounts, errors = (
                [*names, counted(others, "other feature")],
                [*amounts, lumped],
                [*errors, 0],
            )
        path = baseline + np.r_[0, np.cumsum(amounts)]
        places, last, reach = np.arange(1, len(path)), len(path), np.nan_to_num(errors)
        colours = by_sign(np.array(amounts))
        if others:
            colours[-1] = FAINT
        panel.vlines(path, np.arange(last), np.arange(last) + 1, color=FAINT, linewidth=0.8, zorder=0.9)
        bars(panel, places, path[:-1], path[1:], colours)
        if (seen := reach > 1e-3 * np.ptp(path)).any():
            panel.hlines(
                places[seen], (path[1:] - reach)[seen], (path[1:] + reach)[seen], color=INK, linewidth=1
            )
        panel.scatter(
            path[[0, -1]], [0, last], s=30, c=["white", INK], edgecolors=INK, linewidths=1.1, zorder=3
        )
        name_rows(panel, ["Average", *names, "Prediction"], subject.unit)
        folded = [textwrap.fill(label.get_text(), CHARACTERS) for label in panel.get_yticklabels()]
        panel.set_yticklabels(folded, linespacing=1)
        amount_axis(panel.xaxis, subject.unit, ticks=4)
        for tick in (0, last):
            panel.get_yticklabels()[tick].set_fontweight("bold")
        signed = [subject.amount(amount, signed=True) for amount in amounts]
        beside(panel, [subject.amount(baseline), *signed, subject.amount(prediction)], strong=(0, last))
        panel.set_title(wrapped(title, CHARACTERS))
    compare_models(axes, [one.subject for one in drawn])
    label_amounts(axes, [one.subject for one in drawn], width=CHARACTERS + 10)
    return axes[0]


@at_most(8, "panels")
@styled
def weight_bars(ax: Axes | None, drawn: Sequence[Bars], prefix: str, width: int = 60) -> Axes:
    """A panel of signed bars for each; ``width`` counts the characters of a line of the label."""
    lines = max(2, *(len(one.amounts) for one in drawn))
    axes = panels(ax, len(drawn), columns=1, height=lines * ROW_HEIGHT + 0.6 + 0.15 * bool(drawn[0].note))
    for panel, (title, note, subject, named) in zip(axes, drawn, strict=True):
        named = named if len(named) else pd.Series({"(none)": 0.0})
        amounts = named.to_numpy(dtype=float)
        bars(panel, np.arange(len(amounts)), np.zeros(len(amounts)), amounts, by_sign(amounts))
        panel.axvline(0, color=FAINT, linewidth=0.8)
        panel.autoscale_view()
        name_rows(panel, list(named.index), subject.unit)
        panel.set_ylim(lines - 0.4, -0.6)
        beside(panel, [subject.amount(amount, signed=True) for amount in amounts])
        panel.set_title(plain(title, 50), pad=19 if note else 6)
        panel.annotate(
            plain(note, 70), (0, 1), (0, 5), "axes fraction", "offset points", color=MUTED, size=9.5
        )
    compare_models(axes, [one.subject for one in drawn])
    label_amounts(axes, [one.subject for one in drawn], prefix, width)
    return axes[0]
