"""Figures of the features: small curves, one feature's profile, and what the curves reproduce."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ihml.core.curves import Curve, Grid, levels_drawn
from ihml.core.rows import Floats
from ihml.core.subject import Subject, shared_quantity
from ihml.core.wording import sentence_case
from ihml.plots.axes import name_rows, say_cut, with_unit
from ihml.plots.curves import Panel, laid_out, limits_of
from ihml.plots.data import distribution, share_axis
from ihml.plots.look import (
    BAR_HEIGHT,
    FAINT,
    INK,
    MUTED,
    colour_of,
    few_series,
    legend,
    panels,
    plain,
    shortened,
    styled,
    wrapped,
)
from ihml.plots.palettes import VALUES
from ihml.plots.validation import ACTUAL, actual_and_predicted, name_ticks


def model_lines(panel: Axes, plan: Panel, names: Sequence[str], curves: list[Curve | None]) -> None:
    """The first model on top, and the others lighter."""
    for index, curve in reversed(list(enumerate(curves))):
        if curve is not None:
            offset = (index - (len(curves) - 1) / 2) * min(0.2, 0.6 / len(curves))
            plan.line(
                panel,
                curve,
                offset=offset,
                color=colour_of(names[index]),
                lw=1.3 if index else 2.2,
                ms=4 if index else 5,
            )


@few_series
@styled
def small_curves(
    ax: Axes | None,
    series: Mapping[str, Mapping[str, Curve]],
    subjects: Mapping[str, Subject],
    own_points: Mapping[str, int] | None = None,
    threshold: float | None = None,
) -> Axes:
    """A panel for each feature of ``subjects``: numbered, or with a ring at one row's own point."""
    if not subjects:
        return panels(ax, height=0.5)[0]
    columns = min(len(subjects), 2 if len(subjects) == 4 else 3)
    curves = [[own.get(name) for own in series.values()] for name in subjects]
    plans = [
        Panel(list(filter(None, own)), subject.labels, columns, levels_drawn(len(subjects)))
        for own, subject in zip(curves, subjects.values(), strict=True)
    ]
    several = len({subject.output for subject in subjects.values()}) > 1
    titles = [f"{place}. " * (not own_points) + plan.ruler.title for place, plan in enumerate(plans, 1)]
    limits = limits_of(
        [plan.visible(one) for plan, own in zip(plans, curves, strict=True) for one in own if one]
        + [np.array([threshold])] * bool(threshold)
    )
    quantity, unit = shared_quantity(list(subjects.values()))
    axes = laid_out(ax, plans, titles, columns, limits, quantity, unit, small=True)
    for panel, plan, own, subject in zip(axes, plans, curves, subjects.values(), strict=True):
        model_lines(panel, plan, list(series), own)
        if threshold:
            (panel.axvline if plan.sideways else panel.axhline)(
                threshold, color=MUTED, lw=0.9, ls=(0, (3, 3))
            )
        if own_points and (first := own[0]):
            at = own_points[first.grid.feature]
            where = plan.turned(plan.ruler.places(first.grid)[at], first.mean[at])
            panel.plot(*where, "o", ms=10, mfc="none", mec=INK, mew=1.6, clip_on=False, zorder=5)
        if several:
            panel.set_xlabel(
                f"{plain(f'For {subject.class_name}', 30)}\n{panel.get_xlabel()}".strip(), size=9
            )
    if len(series) > 1:
        legend(
            axes[0],
            [Line2D([], [], color=colour_of(name)) for name in series],
            list(series),
            own_figure=ax is None,
        )
    return axes[0]


class Profile(NamedTuple):
    subject: Subject
    band: Floats
    distribution: pd.DataFrame
    fit: tuple[pd.DataFrame, str] | None  # actual against predicted, and what that measures
    partner: tuple[str, Mapping[str, Curve]] | None
    wrong: tuple[Grid, int, bool] | None  # the worst step against the expected direction; whether that is up


@few_series
@styled
def profile_panels(ax: Axes | None, series: Mapping[str, Curve], profile: Profile) -> Axes:
    subject, curves = profile.subject, list(series.values())
    labels, name = subject.labels, curves[0].grid.feature
    partner, first = profile.partner, next(iter(series))
    fit = profile.fit if profile.fit and len(profile.fit[0]) else None
    plan = Panel(curves, labels, 2, levels_drawn(2))
    axes = iter(every := panels(ax, 2 + bool(partner) + bool(fit), height=max(2.25, plan.height)))
    lines = [*curves, *(partner[1].values() if partner else ())]
    limits = limits_of(
        [plan.visible(one) for one in [*lines, *(Curve(curves[0].grid, end) for end in profile.band)]]
    )

    def along(panel: Axes, title: str) -> Axes:
        plan.finish(panel, limits, subject.unit)
        texts = plan.ruler.label(44), wrapped(sentence_case(with_unit(subject.quantity, subject.unit)), 30)
        panel.set(
            title=plain(title, 44), xlabel=texts[plan.sideways], ylabel="" if plan.sideways else texts[1]
        )
        return panel

    effect = along(next(axes), "Effect")
    plan.band(effect, curves[0], profile.band, colour_of(first))
    model_lines(effect, plan, list(series), list(curves))
    if profile.wrong:
        mark_reversals(effect, plan, curves[0], *profile.wrong)
    if partner:
        panel, groups = along(next(axes), f"Effect, by {labels.name(partner[0])}"), partner[1]
        tints = [VALUES(k / (len(groups) - 1)) for k in range(len(groups))]
        offsets = np.linspace(-0.15, 0.15, len(groups)) * curves[0].grid.by_level
        for curve, tint, offset in zip(groups.values(), tints, offsets, strict=True):
            plan.line(panel, curve, offset=offset, join=True, color=tint, lw=1.6, ms=4)
        key_above(panel, [Line2D([], [], color=tint) for tint in tints], list(groups))
    panel = next(axes)
    distribution(
        panel,
        profile.distribution,
        labels.unit(name),
        len(profile.distribution) * ("level" in profile.distribution),
    )
    by_level, share = "level" in profile.distribution, f"Share of {labels.plural}"
    panel.set(
        title="Distribution",
        xlabel=share if by_level else plain(labels.axis(name), 44),
        ylabel="" if by_level else share,
    )
    if fit:
        panel, (table, quantity) = next(axes), fit
        actual_and_predicted(
            panel,
            table.rename(columns={"value": "bin", "actual": "value"}),
            {first: table["predicted"]},
            subject,
        )
        if curves[0].grid.by_level:
            panel.lines[0].set(linestyle="", marker="_", markersize=14, markeredgewidth=1.7)
        name_ticks(panel, list(map(str, table["value"])), 44)
        panel.set(
            title="Actual against predicted",
            ylabel=wrapped(sentence_case(with_unit(quantity, subject.unit)), 24),
        )
        keys = [Line2D([], [], **ACTUAL), Line2D([], [], color=colour_of(first))]
        key_above(panel, keys, ["Actual", "Predicted"])
    if len(series) > 1:
        key_above(effect, [Line2D([], [], color=colour_of(one)) for one in series], list(series))
    return every[0]


def key_above(ax: Axes, handles: Sequence[Line2D], names: Sequence[str]) -> None:
    """A legend between a half-width panel and its title, where it hides nothing."""
    columns = max(1, min(len(names), 52 // (min(22, max(map(len, names))) + 5)))
    box = ax.legend(
        handles,
        [" "] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        fontsize=8.5,
        borderpad=0,
        borderaxespad=0.3,
        labelspacing=0.2,
        columnspacing=0.9,
        handletextpad=0.4,
    )
    for text, name in zip(box.get_texts(), shortened(names, 22), strict=True):
        text.set_text(name)
    ax.set_title(ax.get_title("left"), pad=7 + 11 * math.ceil(len(names) / columns))


def mark_reversals(ax: Axes, plan: Panel, curve: Curve, grid: Grid, step: int, should_rise: bool) -> None:
    """Shade the step at which single rows go back most, and overdraw those at which the average does."""
    ends = plan.ruler.places(grid)[step : step + 2]
    if np.isfinite(ends).all():
        (ax.axhspan if plan.sideways else ax.axvspan)(*ends, color=MUTED, alpha=0.16, lw=0)
    places, mean = plan.ruler.places(curve.grid), curve.mean[: curve.grid.known]
    for at in np.flatnonzero(np.diff(mean) * (-1 if should_rise else 1) > 0.03 * curve.span):
        ax.plot(*plan.turned(places[at : at + 2], mean[at : at + 2]), color=INK, lw=2.8)


@few_series
@styled
def running_shares(ax: Axes | None, series: Mapping[str, pd.Series], label: str, top: int) -> Axes:
    """A panel for each series, since each adds the features in its own order."""
    steps = min(top, max(map(len, series.values())))
    axes = panels(ax, len(series), height=steps * BAR_HEIGHT + 0.6)
    for panel, (name, shares) in zip(axes, series.items(), strict=True):
        shown = shares[:top]
        panel.barh(range(len(shown)), shown, 0.66, color=colour_of(name))
        name_rows(panel, [f"+ {one}" if place else str(one) for place, one in enumerate(shown.index)])
        say_cut(panel, len(shown), len(shares))
        panel.axvline(1, color=FAINT, linewidth=0.8)
        share_axis(panel.xaxis)
        panel.set(
            xlim=(min(0, math.floor(10 * shown.min()) / 10), 1.01), title=plain(name) * (len(series) > 1)
        )
        panel.set_xlabel(wrapped(sentence_case(label), 70 if len(series) == 1 else 36))
    return axes[0]
