"""Labels stand apart, a colour keeps its meaning, and a waterfall fits a phone."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from toys import normal_table

import ihml
from ihml.plots.files import as_png, as_svg
from ihml.plots.look import SERIES

X = normal_table(90, 2).assign(season=np.tile(["winter", "spring", "summer"], 30))


def model(rows):
    return rows["x0"] * (1 + (rows["season"] == "summer")) + rows["x1"]


def laid_out(ax):
    ax.figure.draw_without_rendering()
    return ax


def visible_ticks(ax):
    low, high = ax.get_xlim()
    return [one for one in ax.get_xticklabels() if low <= one.get_position()[0] <= high]


def test_crowded_names_slant_and_others_do_not():
    crowded, roomy, _ = ihml.new_axes(3, columns=3)
    crowded.bar([f"Wednesday {k}" for k in range(5)], range(5))
    roomy.bar(list("abcde"), range(5))
    as_svg(crowded.figure)
    assert [one.get_rotation() for one in crowded.get_xticklabels()] == [45] * 5
    assert [one.get_rotation() for one in roomy.get_xticklabels()] == [0] * 5


def test_a_crowded_scale_drops_ticks_and_keeps_their_values():
    ax = ihml.new_axes(4, columns=4)[0]
    ax.xaxis.set_major_locator(plt.MultipleLocator(1))
    ax.xaxis.set_major_formatter("{x:.4f}")
    ax.set_xlim(-3, 4)
    ticks = visible_ticks(laid_out(ax))
    assert [float(one.get_text().replace("−", "-")) for one in ticks] == [
        one.get_position()[0] for one in ticks
    ]
    assert len(ticks) > 1
    assert all(a.get_window_extent().x1 < b.get_window_extent().x0 for a, b in pairwise(ticks))


@pytest.mark.parametrize("save", [as_svg, as_png])
def test_a_title_stands_over_the_legend_on_its_panel(save):
    ax = ihml.new_axes()
    ax.plot(np.eye(3), label=list("abc"))
    legend, title = ax.legend(loc="lower left", bbox_to_anchor=(0, 1)), ax.set_title("Effect", loc="left")
    save(ax.figure)
    laid_out(ax)
    assert legend.get_window_extent().y1 - 1 <= title.get_window_extent().y0 < ax.figure.bbox.y1


def test_levels_and_a_users_lines_take_no_models_colour():
    joint = ihml.partial_dependence(ihml.Explainer(model, X), ("x0", "season")).plot(kind="lines")
    own = ihml.new_axes()
    own.plot(np.eye(3))
    for ax in (joint, own):
        colours = {to_hex(line.get_color()) for line in ax.lines}
        assert len(colours) >= 3 and colours.isdisjoint(SERIES)


def test_a_waterfall_is_legible_and_whole_at_the_width_of_a_phone():
    name = "Number of earlier bookings that were kept"
    table = X.rename(columns={"x0": name})
    ex = ihml.Explainer(lambda rows: 1e5 * rows[name] + rows["x1"], table)
    figure = laid_out(ihml.shapley(ex, [0]).plot(kind="waterfall")).figure
    (ax,) = figure.axes
    texts = [*ax.get_yticklabels(), *ax.texts, ax.xaxis.label]
    texts += [one for one in ax.get_children() if isinstance(one, Text) and one.get_text()]
    pixels_per_point = 358 / (72 * figure.get_figwidth())
    assert min(one.get_size() for one in texts) * pixels_per_point >= 9.5
    assert all(
        0 <= one.get_window_extent().x0 < one.get_window_extent().x1 <= figure.bbox.x1 for one in texts
    )
    assert ax.bbox.width > figure.bbox.width / 3
