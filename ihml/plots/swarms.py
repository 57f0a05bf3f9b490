"""Shapley values of many rows: the beeswarm and the dependence plot."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

from ..features import describe, kind_of
from ..rows import Floats
from ..subject import Subject
from ..wording import MISSING
from .axes import amount_axis, name_rows, with_unit
from .look import FAINT, LOW_TO_HIGH, LOWERS, MUTED, SERIES, panels, plain, styled, wrapped

MOST_POINTS = 2500
MOST_LEVELS = 20
SHADES = 12


class Cloud(NamedTuple):
    subject: Subject
    values: pd.DataFrame
    contributions: pd.DataFrame

    def thinned(self, feature: str) -> Any:
        """At most ``MOST_POINTS`` rows, which keep the shape and both ends of the contributions."""
        order = np.argsort(self.contributions[feature].to_numpy(), kind="stable")
        return np.sort(order[np.linspace(0, len(order) - 1, min(len(order), MOST_POINTS)).astype(int)])


def shared_quantity(subjects: Sequence[Subject]) -> str:
    quantities = {subject.quantity for subject in subjects}
    if len(quantities) == 1:
        return quantities.pop()
    return (
        "class probability"
        if subjects[0].classifier and subjects[0].scale == "response"
        else "model's output"
    )


def shades(values: pd.Series) -> Floats:
    """Each value's rank from 0 to 1. NaN for missing, and for levels that have no order."""
    if kind_of(values) == "categorical":
        levels = pd.Categorical(values)
        if not (levels.ordered or pd.api.types.is_bool_dtype(values)):
            return np.full(len(values), np.nan)
        values = pd.Series(levels.codes).where(levels.codes >= 0)
    ranks = values.rank()
    ranks = (ranks - ranks.min()).to_numpy(dtype=float, na_value=np.nan)
    return ranks / top if (top := np.nanmax(ranks, initial=0)) else ranks + 0.5


def palette(shade: Floats) -> np.ndarray:
    steps = np.array([*LOW_TO_HIGH(np.linspace(0, 1, SHADES)), (0.49, 0.53, 0.58, 1)])
    return steps[np.nan_to_num(shade * (SHADES - 1), nan=SHADES).round().astype(int)]


def dots(ax: Axes, x: Floats, y: Floats, colours: Any, count: int) -> None:
    size, alpha = (20, 0.9) if count <= 60 else (11, 0.8) if count <= 600 else (6, 0.7)
    ax.scatter(x, y, s=size, c=colours, alpha=alpha, linewidths=0, rasterized=True)


def scatter_of(count: int) -> Floats:
    """Offsets between -1 and 1 that look random and never bunch."""
    return (np.arange(count) * 0.6180339887 + 0.5) % 1 * 2 - 1


def swarm(x: Floats, span: float) -> Floats:
    """Offsets that make a row of dots as thick as it is crowded."""
    cells = ((x - x.min()) / (span or 1) * 150).astype(int)
    crowd = np.convolve(np.bincount(cells), [1, 3, 4, 3, 1])[2:-2][cells] - 4
    offsets = np.empty(len(x))
    offsets[np.argsort(x, kind="stable")] = scatter_of(len(x))
    return 0.4 * offsets * np.sqrt(crowd / max(crowd.max(), 40))


def colour_bar(axes: Sequence[Axes], label: str, ends: Sequence[str]) -> None:
    bar = axes[0].figure.colorbar(
        ScalarMappable(cmap=LOW_TO_HIGH), ax=list(axes), aspect=30, shrink=0.7, pad=0.02
    )
    bar.set_ticks([0, 1], labels=[plain(end, 14) for end in ends])
    bar.ax.tick_params(length=0)
    bar.set_label(wrapped(label, 32), labelpad=-8 if max(map(len, ends)) < 8 else -14, size=9.5)
    bar.outline.set_visible(False)


@styled
def beeswarms(ax: Axes | None, clouds: Mapping[str, Cloud], features: Sequence[str]) -> Axes:
    """A row of dots per feature, coloured by the feature's value; a panel per model or class."""
    labels = next(iter(clouds.values())).subject.labels
    names = [labels.name(name) for name in features]
    columns = 2 if max(map(len, names)) <= 28 else 1
    axes = panels(ax, len(clouds), columns=columns, height=max(1.6, 0.34 * len(features) + 0.5), sharey=True)
    for panel, (title, cloud) in zip(axes, clouds.items(), strict=True):
        shown = [name for name in features if name in cloud.values]
        span = float(np.ptp(cloud.contributions[shown].to_numpy())) if shown else 0
        points = []
        for name in shown:
            rows = cloud.thinned(name)
            x = cloud.contributions[name].to_numpy()[rows]
            points.append((x, features.index(name) + swarm(x, span), shades(cloud.values[name].take(rows))))
        x, y, shade = np.hstack([np.empty((3, 0)), *points])
        panel.axvline(0, color=FAINT, linewidth=0.8, zorder=0.9)
        dots(panel, x, y, palette(shade), len(cloud.values))
        name_rows(panel, names, cloud.subject.unit)
        if len(clouds) > 1:
            panel.set_title(plain(title, 28))
            amount_axis(panel.xaxis, cloud.subject.unit, ticks=4)
    subjects = [cloud.subject for cloud in clouds.values()]
    label = with_unit(f"Contribution to the {shared_quantity(subjects)}", subjects[0].unit)
    for panel in axes[-columns:]:
        panel.set_xlabel(wrapped(label, 60 if len(axes) == 1 or columns == 1 else 34))
    colour_bar(axes, "Feature value (grey: no order)", ("low", "high"))
    return axes[0]


@styled
def dependence(ax: Axes | None, shown: Sequence[tuple[str, Cloud, str, str | None]], *, titled: bool) -> Axes:
    """Contribution against value, for each title, cloud, feature and second feature that gives the colour."""
    axes = panels(ax, len(shown), height=3.1 if len(shown) == 1 else 2.7)
    for index, (panel, (title, cloud, feature, second)) in enumerate(zip(axes, shown, strict=True)):
        rows, subject = cloud.thinned(feature), cloud.subject
        x = lay_out(panel, cloud.values[feature].take(rows), subject, narrow=len(shown) > 1)
        colours = LOWERS if second is None else colour_by(panel, cloud.values[second].take(rows), subject)
        panel.axhline(0, color=FAINT, linewidth=0.8, zorder=0.9)
        dots(panel, x, cloud.contributions[feature].to_numpy()[rows], colours, len(rows))
        amount_axis(panel.yaxis, subject.unit)
        panel.set_xlabel(wrapped(subject.labels.axis(feature), 40))
        if index % 2 == 0 or subject.quantity != shown[0][1].subject.quantity:
            panel.set_ylabel(wrapped(with_unit(f"Contribution to the {subject.quantity}", subject.unit), 32))
        if titled:
            panel.set_title(plain(title, 34))
    return axes[0]


def commonest(values: pd.Series, most: int, subject: Subject) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the commonest levels in their own order; the other levels and missing follow."""
    name, counts = str(values.name), values.value_counts()
    levels = describe(name, values).levels
    common = set(counts.index[: most - (len(levels) > most)])
    kept = [level for level in levels if level in common]
    places = pd.Index(kept, dtype=object).get_indexer(values.astype(object))
    names = [subject.labels.value(name, level) for level in kept]
    for label, among in (("(others)", (places < 0) & values.notna()), (MISSING, values.isna())):
        if among.any():
            places[among.to_numpy()] = len(names)
            names.append(label)
    return places, names


def lay_out(ax: Axes, values: pd.Series, subject: Subject, *, narrow: bool) -> Floats:
    """Set up the horizontal axis for a feature, and give each row's place on it."""
    kind = kind_of(values)
    if kind == "categorical" or values.isna().all():
        places, names = commonest(values, MOST_LEVELS * 3 // 5 if narrow else MOST_LEVELS, subject)
        tilted = len(names) * (max(map(len, names)) + 2) > (36 if narrow else 90)
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if tilted else {}
        ax.set_xticks(range(len(names)), [plain(name, 18 if tilted else 40) for name in names], **style)
        ax.set_xlim(-0.6, len(names) - 0.4)
        return places + 0.25 * scatter_of(len(places))
    if values.dtype.kind == "M":
        x = mdates.date2num(values.dt.tz_localize(None).to_numpy())
        ax.xaxis.set_major_locator(locator := mdates.AutoDateLocator(minticks=2, maxticks=5 if narrow else 8))
        ax.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator))
    else:
        x = (values / pd.Timedelta(days=1) if kind == "date" else values).to_numpy(
            dtype=float, na_value=np.nan
        )
        amount_axis(ax.xaxis, subject.labels.unit(str(values.name)), integer=kind == "integer")
    known = np.isfinite(x)
    if known.all() or not known.any():
        return x
    low, high = x[known].min(), x[known].max()
    span = high - low or 1
    ticks = [
        tick
        for tick in ax.xaxis.get_major_locator().tick_values(*ends(low, high, values))
        if low <= tick <= high
    ]
    names = ax.xaxis.get_major_formatter().format_ticks(ticks)
    aside = high + span * (0.3 if narrow else 0.15)
    ax.set_xticks([*ticks, aside], [*names, MISSING])
    ax.axvline((high + aside) / 2, color=FAINT, linewidth=0.8, linestyle=":")
    return np.where(known, x, aside + 0.02 * span * scatter_of(len(x)))


def ends(low: float, high: float, values: pd.Series) -> Any:
    return mdates.num2date([low, high + (low == high)]) if values.dtype.kind == "M" else (low, high)


def colour_by(ax: Axes, values: pd.Series, subject: Subject) -> Any:
    """Each row's colour by a second feature, with a key beside the panel."""
    name, shade = str(values.name), shades(values)
    if not np.isnan(shade).all():
        extremes = values.iloc[[int(np.nanargmin(shade)), int(np.nanargmax(shade))]]
        colour_bar([ax], subject.labels.name(name), [subject.labels.value(name, end) for end in extremes])
        return palette(shade)
    places, names = commonest(values, 6, subject)
    handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in SERIES[: len(names)]]
    box = ax.legend(
        handles, [" "] * len(names), loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, handletextpad=0.2
    )
    for text, label in zip(box.get_texts(), names, strict=True):
        text.set_text(plain(label, 16))
    box.set_title(plain(subject.labels.name(name), 18), prop={"size": 9.5})
    box.get_title().set_color(MUTED)
    box.set_alignment("left")
    return np.array(SERIES)[places]
