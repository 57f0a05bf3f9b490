"""The one look: type, colours, sizes, and the frame in which every figure is drawn."""

import functools
import math
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.axes import Axes

from ihml.core.subject import MOST_SERIES, SeriesName
from ihml.core.wording import numbered, one_line
from ihml.plots.layout import SpacedLayout

INK, MUTED, FAINT, GRID = "#1d2733", "#5b6775", "#a9b2bd", "#e6e9ed"
# A colour means one thing. Models or classes, told apart under the common kinds of colour blindness:
SERIES = ("#1f6aa5", "#d9731a", "#8a5bb5", "#b8960c", "#5fb0dc", "#6b4a3a", "#e48fc0", "#4a5563")
LOWERS, RAISES = "#12897d", "#c4304f"  # the sign of an effect, and of a correlation
DATA = "#7d8b9b"  # rows as they are, with no model
UNNAMED = (
    DATA,
    INK,
    "#7ad151",
    "#440154",
    "#2a788e",
)  # for a user's own figure, which takes no model's colour

WIDTH = 7.2  # inches: the page's text column
PANEL_HEIGHT = 2.3
BAR_HEIGHT = LEGEND_LINE = 0.25
LONGEST_LABEL = 40

FONTS = Path(__file__).parent / "fonts"
# For pictures. In a book's pages the browser draws the text, in any script.
FALLBACK_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic"),
    *("Noto Sans Devanagari", "Lohit Devanagari", "Nirmala UI", "Noto Sans Thai", "Arial Unicode MS"),
)

# All other settings are ihml's or matplotlib's own, whatever the user's matplotlibrc says.
USERS_OWN = ("backend", "interactive", "figure.dpi", "figure.max_open", "savefig", "toolbar", "webagg")


@functools.cache
def style() -> dict[Any, Any]:
    for font in sorted(FONTS.glob("*.ttf")):
        # Semibold stands in for bold, a weight that the fallback fonts have too.
        entry = font_manager.ttfFontProperty(font_manager.get_font(font))
        weight = 700 if "Semibold" in font.name else 400
        font_manager.fontManager.ttflist.append(replace(entry, name="Source Sans 3", weight=weight))
    installed = set(font_manager.get_font_names())
    return {
        **{key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith(USERS_OWN)},
        "font.family": ["Source Sans 3", *(name for name in FALLBACK_FONTS if name in installed)],
        "font.size": 10.5,
        "svg.fonttype": "none",
        "svg.hashsalt": "ihml",
        "text.color": INK,
        "text.hinting": "no_hinting",  # a third of the drawing time, for nothing at the book's resolution
        "axes.prop_cycle": mpl.rcsetup.cycler(color=UNNAMED),
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "axes.titley": 1.0,  # spares a search for the title's place, which is slow
        "axes.titlelocation": "left",
        "axes.labelcolor": MUTED,
        "axes.edgecolor": FAINT,
        "axes.linewidth": 0.8,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "grid.color": GRID,
        "grid.linewidth": 0.8,
        "xtick.color": FAINT,
        "xtick.labelcolor": MUTED,
        "ytick.labelcolor": MUTED,
        "xtick.labelsize": 9.5,
        "ytick.labelsize": 9.5,
        "xtick.major.size": 3,
        "ytick.major.size": 0,
        "figure.labelsize": 10.5,
        "lines.linewidth": 2,
        "lines.markersize": 5,
        "lines.solid_capstyle": "round",
        "patch.linewidth": 0,
        "legend.frameon": False,
        "legend.fontsize": 10,
        "legend.handlelength": 1.3,
        "legend.columnspacing": 1.4,
        "figure.constrained_layout.w_pad": 0.06,
        "figure.constrained_layout.h_pad": 0.06,
    }


def styled[**P, T](draw: Callable[P, T]) -> Callable[P, T]:
    """Draw in ihml's look, and leave the user's own matplotlib settings as they were."""

    @functools.wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        plt.draw_if_interactive()  # starts the backend, whose own settings the context would undo
        with mpl.rc_context(style()):
            return draw(*args, **kwargs)

    return in_style


def at_most[**P, T](most: int, noun: str) -> Callable[[Callable[P, Axes]], Callable[P, Axes]]:
    """Give a figure only so many of the things in its second argument, and say what was left out."""

    def limit(draw: Callable[P, Axes]) -> Callable[P, Axes]:
        @functools.wraps(draw)
        def limited(*args: P.args, **kwargs: P.kwargs) -> Axes:
            given: Any = list(args)
            things = given[1]
            given[1] = dict(list(things.items())[:most]) if isinstance(things, Mapping) else things[:most]
            return say_left_out(draw(*given, **kwargs), most, len(things), noun)

        return limited

    return limit


few_series = at_most(MOST_SERIES, "models or classes")


@styled
def say_left_out(ax: Axes, shown: int, total: int, noun: str) -> Axes:
    if shown < total:
        figure: Any = ax.figure
        note = f"{figure.get_supxlabel()}\nOnly the first {shown:,} of {total:,} {noun} are drawn."
        figure.supxlabel(note.strip(), color=MUTED)
    return ax


def plain(text: object, longest: int = LONGEST_LABEL) -> str:
    """Users' text as a label: one line, never maths, and cut in the middle if it is long."""
    line = one_line(text)
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[len(line) - (longest - 1) // 2 :]}"
    return line.replace("$", r"\$")


def shortened(texts: Iterable[object], longest: int = LONGEST_LABEL) -> list[str]:
    """Labels that stand together. Those that would be cut to the same keep the place where they differ."""
    lines = list(map(one_line, texts))
    cut = {line: plain(line, longest) for line in lines}
    labels = dict(cut)
    for line in (one for one in cut if len(one) > longest):
        if twins := [other for other in cut if cut[other] == cut[line] and other != line]:
            shared = max(len(os.path.commonprefix([line, twin])) for twin in twins)  # noqa: RUF071
            start, room = line[: longest // 3], longest - longest // 3 - 2
            word = max(line.rfind(" ", 0, shared) + 1, shared - room // 2)
            labels[line] = plain(
                f"{start}…{line[word : word + room]}{'…' * (word + room < len(line))}", longest
            )
    labels = dict(zip(labels, numbered(labels.values()), strict=True))
    return [labels[line] for line in lines]


def fit_across(names: Sequence[str], characters: int) -> bool:
    """Whether tick labels fit side by side on an axis as wide as so many characters. Capitals are wider."""
    widths = (len(name) + 0.4 * sum(map(str.isupper, name)) for name in names)
    return len(names) * (max(widths, default=0) + 1) <= characters


def wrapped(text: str, width: int) -> str:
    """An axis label or title on at most three lines."""
    lines = textwrap.wrap(text, width, max_lines=3, placeholder="…")
    return "\n".join(plain(line, width + 1) for line in lines)


def colour(index: int) -> str:
    return SERIES[index % len(SERIES)]


def colour_of(name: str) -> str:
    """That of a model or class. Whatever else is named is grey."""
    return colour(name.place) if isinstance(name, SeriesName) else DATA


def panels(
    ax: Axes | None,
    count: int = 1,
    *,
    columns: int = 2,
    height: float = PANEL_HEIGHT,
    sharey: bool = False,
    width: float = WIDTH,
) -> list[Axes]:
    """``count`` panels, each ``height`` inches: in a new figure, or in the place of the user's ``ax``."""
    if ax is not None and count == 1:
        return [ax]
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    if ax is None:
        figure: Any = plt.figure(figsize=(width, rows * height + 0.3), layout=SpacedLayout())
        grid = figure.add_gridspec(rows, columns)
    else:
        figure, place = ax.figure, ax.get_subplotspec()
        grid = (place or figure.add_gridspec()[0]).subgridspec(rows, columns)
        ax.set_axis_off()
    axes: list[Axes] = []
    for index in range(count):
        panel = figure.add_subplot(grid[divmod(index, columns)], sharey=axes[0] if sharey and axes else None)
        panel.tick_params(
            labelfontfamily=style()["font.family"], labelleft=not sharey or index % columns == 0
        )
        axes.append(panel)
    return axes


@styled
def new_axes(count: int = 1, *, columns: int = 2, height: float = 3.0) -> Any:
    """Make empty axes in ihml's style, for a figure of your own.

    Parameters
    ----------
    count : int, default 1
        How many panels.
    columns : int, default 2
        How many panels stand side by side.
    height : float, default 3.0
        The height of a row of panels, in inches.

    Returns
    -------
    matplotlib.axes.Axes or list of matplotlib.axes.Axes
        The axes, or a list of them if ``count`` is above 1.

    Examples
    --------
    >>> import ihml
    >>> len(ihml.new_axes(2))
    2
    """
    axes = panels(None, count, columns=columns, height=height)
    return axes[0] if count == 1 else axes


def legend(
    ax: Axes,
    handles: Sequence[Any],
    names: Sequence[str],
    *,
    own_figure: bool,
    title: str = "",
) -> None:
    """A legend above ihml's own figure, where it can hide nothing; inside a user's axes otherwise."""
    # Labels are set afterwards, since matplotlib drops those that start with an underscore.
    blanks, labels = [" "] * len(names), shortened(names, 30)
    if own_figure:
        fits = sum(len(label) + 10 for label in labels) <= 95
        columns = len(labels) if fits else max(1, min(len(labels), 95 // (max(map(len, labels)) + 7)))
        figure: Any = ax.figure
        box = figure.legend(handles, blanks, loc="outside upper left", ncols=columns, alignment="left")
        more_lines = math.ceil(len(labels) / columns) - 1 + bool(title)
        figure.set_figheight(figure.get_figheight() + LEGEND_LINE * more_lines)
    else:
        box = ax.legend(handles, blanks)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    if title:
        box.set_title(plain(title))
