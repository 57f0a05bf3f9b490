"""The inside of a model: weight effects, and the trees' own importances."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import CenteredNorm
from matplotlib.patches import Patch

from ihml.core.features import kind_of
from ihml.core.subject import Subject
from ihml.core.wording import MISSING, sentence_case
from ihml.plots.axes import amount_axis, name_rows, with_unit
from ihml.plots.bars import ranked_bars
from ihml.plots.data import placed
from ihml.plots.layout import SLANTED
from ihml.plots.look import (
    BAR_HEIGHT,
    DATA,
    FAINT,
    at_most,
    colour_of,
    legend,
    panels,
    plain,
    shortened,
    styled,
    wrapped,
)
from ihml.plots.palettes import SIGNED

Tables = Mapping[str, pd.DataFrame]

MOST_PANELS = 4
DOTS_IN_STRIP = 600
DOTS = 3000
MOST_LEVELS = 15


def _thinned(table: pd.DataFrame, most: int) -> pd.DataFrame:
    return table if len(table) <= most else table.sample(most, random_state=0)


def _jitter(count: int, reach: float) -> np.ndarray:
    return np.random.default_rng(0).uniform(-reach, reach, count) * (count > 1)


@contextmanager
def _seeded_jitter() -> Iterator[None]:
    """seaborn draws from NumPy's global generator, which is the user's."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)


def _label(text: str, unit: str, width: int = 70) -> str:
    return wrapped(sentence_case(with_unit(text, unit)), width)


@at_most(MOST_PANELS, "models or classes")
@styled
def strips(ax: Axes | None, effects: Tables, label: str, unit: str) -> Axes:
    """Each table has a column for each term, and a line for each row."""
    height = max(table.shape[1] for table in effects.values()) * BAR_HEIGHT + 0.5
    axes = panels(ax, len(effects), columns=1, height=height)
    for panel, (name, table) in zip(axes, effects.items(), strict=True):
        values = _thinned(table, DOTS_IN_STRIP).to_numpy()
        with _seeded_jitter():
            size = 2.5 if len(values) > 50 else 4
            sns.stripplot(
                values, orient="h", jitter=0.28, size=size, color=DATA, alpha=0.5, rasterized=True, ax=panel
            )
        panel.axvline(0, color=FAINT, linewidth=0.8, zorder=0)
        name_rows(panel, list(table.columns), unit)
        panel.set_title(plain(name) if len(effects) > 1 else "")
    axes[-1].set_xlabel(_label(label, unit, 60))
    return axes[0]


@at_most(MOST_PANELS, "models or classes")
@styled
def row_effects(ax: Axes | None, tables: Tables, label: str, unit: str, top: int) -> Axes:
    """One row's largest effects; where the model has interactions, those of single features below."""
    tables = {
        name: table[(table["contribution"] != 0) | (not table["contribution"].any())].rename(
            columns={"term": "name", "contribution": "value"}
        )
        for name, table in tables.items()
    }
    singles = {name: table[table["single"]] for name, table in tables.items()}
    if sum(map(len, singles.values())) in (0, sum(map(len, tables.values()))):
        return ranked_bars(ax, tables, label, unit=unit, top=top, signed=True)
    top = min(top, 10)
    axes = panels(ax, 2, columns=1, height=top * BAR_HEIGHT * (0.6 + 0.3 * len(tables)) + 0.55)
    axes[1].sharex(axes[0])
    for panel, title, series in zip(
        axes, ("All terms", "Terms of one feature"), (tables, singles), strict=True
    ):
        ranked_bars(panel, series, label, unit=unit, top=top, signed=True).set_title(title)
    axes[0].set_xlabel("")
    return axes[0]


def _spread(axis: Axis, values: pd.Series, title: str, unit: str) -> np.ndarray:
    """Places for a feature's values on ``axis``. Levels are spread a little, and the rarest left out."""
    axis.set_label_text(wrapped(with_unit(title, unit), 40))
    if kind_of(values) != "categorical":
        return placed(axis, values, unit)
    levels = pd.Categorical(values).remove_unused_categories().rename_categories(str)
    levels = levels.add_categories(MISSING).fillna(MISSING) if values.isna().any() else levels
    kept = levels.categories[np.sort(np.argsort(-np.bincount(levels.codes), kind="stable")[:MOST_LEVELS])]
    names = shortened(kept, 18)
    slanted = axis.axis_name == "x" and len(names) * max(map(len, names)) > 50  # type: ignore[attr-defined]
    axis.set_ticks(range(len(names)), names, **(SLANTED if slanted else {}))
    codes = kept.get_indexer(levels)
    return np.where(codes < 0, np.nan, codes + _jitter(len(values), 0.25))


@at_most(MOST_PANELS, "models or classes")
@styled
def totals(ax: Axes | None, tables: Tables, features: Sequence[str], label: str, subject: Subject) -> Axes:
    """The summed effect against one feature, or as colour over two."""
    labels, pair = subject.labels, len(features) == 2
    axes = panels(ax, len(tables), height=3.3 if pair else 2.7, sharey=True)
    scale = CenteredNorm(0, max(table["contribution"].abs().max() for table in tables.values()) or 1)
    for panel, (name, table) in zip(axes, tables.items(), strict=True):
        table = _thinned(table, DOTS)
        x, *y = (
            _spread(axis, table[column], labels.name(feature), labels.unit(feature))
            for axis, column, feature in zip(
                (panel.xaxis, panel.yaxis), ("value", "value_2"), features, strict=False
            )
        )
        size = 18 if len(table) < 1000 else 9
        if pair:
            dots = panel.scatter(
                x,
                y[0],
                size,
                table["contribution"],
                cmap=SIGNED,
                norm=scale,
                linewidths=0.2,
                edgecolors=FAINT,
                rasterized=True,
            )
        else:
            panel.scatter(
                x, table["contribution"], size * 0.7, DATA, alpha=0.6, linewidths=0, rasterized=True
            )
            panel.axhline(0, color=FAINT, linewidth=0.8, zorder=0)
            amount_axis(panel.yaxis, subject.unit)
            axes[0].set_ylabel(_label(label, subject.unit, 32))
        panel.set_title(plain(name) if len(tables) > 1 else "")
    if pair:
        bar = axes[0].figure.colorbar(dots, ax=axes, aspect=28, pad=0.02)
        bar.set_label(_label(f"total {label}", subject.unit, 42))
        bar.ax.spines["outline"].set_visible(False)
        amount_axis(bar.ax.yaxis, subject.unit)
    return axes[0]


@at_most(MOST_PANELS, "models or classes")
@styled
def measure_panels(ax: Axes | None, tables: Tables, top: int) -> Axes:
    """A panel for each column of the tables, whose lines are in order of importance.

    Several models are drawn in shares, since each library has its own units.
    """
    several = len(tables) > 1
    ranks = pd.concat(
        [pd.Series(range(len(t)), t.index).groupby(level=0).min() for t in tables.values()], axis=1
    )
    names = list(ranks.mean(axis=1).sort_values(kind="stable").index[:top])
    measures = next(iter(tables.values())).columns
    height = len(names) * BAR_HEIGHT * (0.6 + 0.4 * len(tables)) + 0.6
    axes = panels(ax, len(measures), columns=4, height=height, sharey=True)
    for panel, measure in zip(axes, measures, strict=True):
        for index, (name, table) in enumerate(tables.items()):
            values = table[measure].groupby(level=0).sum()
            values = 100 * values / (values.sum() or 1) if several else values
            places = np.arange(len(names)) + (index - (len(tables) - 1) / 2) * 0.72 / len(tables)
            panel.barh(places, values.reindex(names), 0.66 / len(tables), color=colour_of(name))
        name_rows(panel, names)
        amount_axis(panel.xaxis, ticks=3)
        panel.set(title=wrapped(measure, 17), xlabel="Share (%)" if several else "")
    if several:
        legend(
            axes[0], [Patch(color=colour_of(name)) for name in tables], list(tables), own_figure=ax is None
        )
    return axes[0]
