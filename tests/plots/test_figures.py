"""What a figure draws is what its result's table says, under the right labels."""

import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator
from sklearn import metrics
from toys import Classifier, normal_table

import ihml
from ihml.plots.look import LOWERS, RAISES
from ihml.plots.palettes import VALUES

ROWS, FEATURES, RANDOM = 150, ["x0", "x1", "x2", "plan"], np.random.default_rng(1)
TABLE = normal_table(ROWS, 3).assign(
    plan=RANDOM.choice(["basic", "gold", "trial"], ROWS, p=[0.3, 0.6, 0.1]), w=RANDOM.integers(1, 4, ROWS)
)


def signal(X):
    return (X["x0"] / 2 - 2 * X["x1"] + X["x1"] * X["x2"] + (X["plan"] == "gold")).to_numpy(dtype=float)


Y = signal(TABLE) + RANDOM.normal(size=ROWS)
LABELS, MODEL = np.where(Y > 1, "yes", "no"), Classifier(signal, ["no", "yes"])


@pytest.fixture(scope="module", params=[None, "w"])
def ex(request):
    return ihml.Explainer(signal, TABLE, Y, features=FEATURES, weights=request.param)


@pytest.fixture(scope="module")
def classifier(ex):
    return ihml.Explainer(MODEL, TABLE, LABELS, features=FEATURES, weights=ex.weights)


def names(axis):
    """The tick labels by their places."""
    return {at: text.get_text() for at, text in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)}


def only(ax, kind):
    (found,) = [one for one in ax.collections if isinstance(one, kind)]
    return found


def spans(ax):
    """The ends of each horizontal line, by the name of its row."""
    return {names(ax.yaxis)[line[0, 1]]: list(line[:, 0]) for line in only(ax, LineCollection).get_segments()}


def signed_bars(ax):
    bars, rows = only(ax, PolyCollection), names(ax.yaxis)
    corners = [path.vertices[:4] for path in bars.get_paths()]
    lines = [(rows[round(one[:, 1].mean())], one[0, 0], one[1, 0]) for one in corners]
    table = pd.DataFrame(lines, columns=["name", "start", "end"])
    return table.assign(length=table.end - table.start, colour=list(map(to_hex, bars.get_facecolors())))


def bar_lengths(ax):
    return {names(ax.yaxis)[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}


@pytest.mark.parametrize(("compare", "origin"), [("difference", 0), ("ratio", 1)])
def test_ranked_bars_with_intervals(ex, compare, origin):
    result = ihml.permutation_importance(ex, compare=compare)
    ax, table = result.plot(top=3), result.table.set_index("feature")[:3]
    assert list(names(ax.yaxis).values()) == list(table.index) and ax.yaxis_inverted()
    assert bar_lengths(ax) == pytest.approx((table["importance"] - origin).to_dict())
    assert {bar.get_x() for bar in ax.patches} == {origin}
    assert spans(ax) == {name: [line.low, line.high] for name, line in table.iterrows()}
    assert "RMSE" in ax.get_xlabel() and ax.get_ylabel() == "3 of 4"


@pytest.mark.parametrize(
    ("method", "column"), [(ihml.partial_dependence, "prediction"), (ihml.ale, "effect")]
)
def test_curves(ex, method, column):
    result = method(ex, ["x1", "plan", "x0"])
    panels = {ax.get_title("left"): ax for ax in result.plot().figure.axes}
    assert list(panels) == ["x1", "plan", "x0"]
    for name, table in result.table.groupby("feature"):
        ax, (x, y) = panels[name], panels[name].lines[-1].get_data()
        along = [names(ax.xaxis)[at] for at in x] if name == "plan" else x
        assert dict(zip(along, y, strict=True)) == pytest.approx(table.set_index("value")[column].to_dict())
        assert ax.get_ylim()[0] < min(y) and max(y) < ax.get_ylim()[1]


@pytest.mark.parametrize("center", [False, True])
def test_ice(ex, center):
    result = ihml.ice(ex, "x1", center=center)
    ax, table = result.plot(), result.table.pivot(index="row", columns="value", values="prediction")
    lines = np.array(only(ax, LineCollection).get_segments())
    assert_allclose(lines[..., 0], np.broadcast_to(table.columns, table.shape))
    assert_allclose(lines[..., 1], table)
    means = np.average(table, axis=0, weights=ex.weights and TABLE["w"])
    assert_allclose(ax.lines[-1].get_data(), [table.columns, means], atol=1e-12)
    assert ax.get_xlabel() == "x1" and ax.get_ylabel().startswith("Change") == center


def test_heat_map(ex):
    result = ihml.partial_dependence(ex, ("x1", "x2"), grid=6)
    ax, table = result.plot(), result.table.pivot(index="value", columns="value_2", values="prediction")
    mesh = only(ax, QuadMesh)
    corners = np.asarray(mesh.get_coordinates())
    surface = RegularGridInterpolator((table.index, table.columns), table.to_numpy())
    assert_allclose(mesh.get_array(), surface((corners[1:, 1:] + corners[:-1, :-1]) / 2), atol=1e-9)
    assert mesh.get_clim() == pytest.approx((table.min(axis=None), table.max(axis=None)))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x2")


@pytest.mark.parametrize("method", [ihml.shapley, ihml.break_down])
@pytest.mark.parametrize("top", [2, 10])
def test_waterfall(ex, method, top):
    result = method(ex, [3, 7])
    ax, table = result.plot(row=7, top=top), result.table.query("row == 7").set_index("feature")
    bars, amounts, prediction = signed_bars(ax), table["contribution"], signal(TABLE)[7]
    largest = amounts.abs().nlargest(top).index
    shown = list(largest if method is ihml.shapley else amounts.index[amounts.index.isin(largest)])
    steps = bars[: len(shown)]
    assert [name.split(" = ")[0] for name in steps["name"]] == shown
    for feature, name in zip(shown, steps["name"], strict=True):
        text, value = name.split(" = ")[1].replace("−", "-"), TABLE[feature][7]
        assert text == value if feature == "plan" else float(text) == pytest.approx(value, rel=0.01)
    assert_allclose(steps["length"], amounts[shown])
    assert list(steps["colour"]) == [RAISES if amount > 0 else LOWERS for amount in amounts[shown]]
    assert list(bars["name"][len(shown) :]) == ["2 other features"] * (top == 2)
    assert_allclose([*bars["start"], prediction], [result.baseline, *bars["end"]])
    dots = {names(ax.yaxis)[y]: x for x, y in only(ax, PathCollection).get_offsets().tolist()}
    assert dots == pytest.approx({"Average": result.baseline, "Prediction": prediction})
    assert ax.get_title("left") == "Row 7"


def test_lime_bars(ex):
    result = ihml.lime(ex, [3, 7], n_permutations=300)
    ax, table = result.plot(row=7), result.table.query("row == 7")
    bars = signed_bars(ax)
    assert list(bars["name"]) == list(table["condition"]) and not bars["start"].any()
    assert_allclose(bars["end"], table["weight"])
    assert list(bars["colour"]) == [RAISES if weight > 0 else LOWERS for weight in table["weight"]]
    assert ax.get_title("left") == "Row 7"


def test_beeswarm(ex):
    result = ihml.shapley(ex)
    ax = result.plot(kind="beeswarm")
    dots = only(ax, PathCollection)
    (x, y), colours = np.asarray(dots.get_offsets()).T, dots.get_facecolors()
    assert list(names(ax.yaxis).values()) == list(result.importance["feature"])
    for place, name in names(ax.yaxis).items():
        table, own = result.table[result.table["feature"] == name], y.round() == place
        assert_allclose(x[own], table["contribution"])
        tints, values = list(map(to_hex, colours[own])), TABLE[name].to_numpy()
        if name == "plan":
            assert len(set(tints)) == 1
        else:
            assert (tints[values.argmin()], tints[values.argmax()]) == tuple(map(to_hex, VALUES([0.0, 1.0])))


def test_shapley_dependence(ex):
    result = ihml.shapley(ex)
    ax, table = result.plot(feature="x1", color="plan"), result.table.query("feature == 'x1'")
    dots, key = only(ax, PathCollection), ax.get_legend()
    assert_allclose(dots.get_offsets(), table[["value", "contribution"]].astype(float))
    keyed = zip(key.legend_handles, key.get_texts(), strict=True)
    levels = {to_hex(handle.get_color()): text.get_text() for handle, text in keyed}
    assert [levels[to_hex(tint)] for tint in dots.get_facecolors()] == list(TABLE["plan"])
    assert ax.get_xlabel() == "x1"
    ax = result.plot(feature="plan")
    x, y = np.asarray(only(ax, PathCollection).get_offsets()).T
    assert [names(ax.xaxis)[round(at)] for at in x] == list(TABLE["plan"])
    assert_allclose(y, result.table.query("feature == 'plan'")["contribution"])


def test_roc(classifier):
    result, weights = ihml.performance(classifier), classifier.weights and TABLE["w"]
    ax = result.plot(kind="roc")
    assert_allclose(ax.lines[0].get_xydata(), result.details("roc")[["false_positive_rate", "recall"]])
    truth = metrics.roc_auc_score(LABELS, signal(TABLE), sample_weight=weights)
    assert metrics.auc(*ax.lines[0].get_data()) == pytest.approx(truth, abs=0.002)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("False positive rate for “yes”", "True positive rate")


def test_calibration(classifier):
    result = ihml.performance(classifier)
    ax, table = result.plot(kind="calibration"), result.details("calibration")
    assert_allclose(ax.lines[0].get_xydata(), table[["predicted", "actual"]])
    lines = np.reshape(only(ax, LineCollection).get_segments(), (-1, 4))
    assert_allclose(lines, table[["predicted", "low", "predicted", "high"]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted probability of “yes”", "Actual share")


def test_confusion(classifier):
    ax, weights = ihml.performance(classifier).plot(kind="confusion"), classifier.weights and TABLE["w"]
    counts = metrics.confusion_matrix(LABELS, MODEL.predict(TABLE), sample_weight=weights)
    written = {tuple(map(int, text.get_position()[::-1])): float(text.get_text()) for text in ax.texts}
    assert written == dict(np.ndenumerate(counts)) and counts[0, 1] != counts[1, 0]
    assert_allclose(only(ax, QuadMesh).get_array(), counts / counts.sum(axis=1, keepdims=True))
    assert names(ax.xaxis) == names(ax.yaxis) == {0.5: "no", 1.5: "yes"}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted class", "Actual class")


def test_group_intervals(ex):
    result = ihml.group_performance(ex, "plan")
    panels = result.plot(metrics=["RMSE", "Mean error"]).figure.axes
    assert [ax.get_title("left") for ax in panels] == ["RMSE", "Mean error"]
    sizes = TABLE["plan"].value_counts().sort_index()
    assert names(panels[0].yaxis) == dict(enumerate(f"{name} ({rows})" for name, rows in sizes.items()))
    for ax in panels:
        table = result.table.set_index(["metric", "group"]).loc[ax.get_title("left")].loc[sizes.index]
        dots, lines = only(ax, PathCollection), np.reshape(only(ax, LineCollection).get_segments(), (-1, 4))
        table["place"] = range(len(table))
        assert_allclose(dots.get_offsets(), table[["value", "place"]])
        assert_allclose(lines, table[["low", "place", "high", "place"]])
        assert [to_hex(tint) == "#ffffff" for tint in dots.get_facecolors()] == list(sizes < 30)


def test_distributions(ex):
    result, w = ihml.describe_data(ex), TABLE["w"] if ex.weights else pd.Series(1, TABLE.index)
    panels = {ax.get_title("left"): ax for ax in result.plot().figure.axes}
    assert list(panels) == FEATURES
    assert bar_lengths(panels["plan"]) == pytest.approx((w.groupby(TABLE["plan"]).sum() / w.sum()).to_dict())
    for name in FEATURES[:3]:
        table, (outline,) = result.details(features=[name]), panels[name].patches
        heights, edges, _ = outline.get_data()
        assert_allclose(np.c_[edges[:-1], edges[1:], heights], table[["low", "high", "share"]])
        values = TABLE[name].clip(edges[0], edges[-1])
        assert_allclose(heights, np.histogram(values, edges, weights=w / w.sum())[0], atol=1e-12)


def test_correlation_matrix(ex):
    table = TABLE.assign(x2=TABLE["x2"] - TABLE["x0"], x1=TABLE["x1"] + (TABLE["plan"] == "gold"))
    result = ihml.correlation(ex.on(table))
    ax = result.plot(kind="matrix")
    truth = {frozenset(pair): value for *pair, value in result.table.iloc[:, -3:].to_numpy()}

    def pair(x, y):
        return frozenset([names(ax.xaxis)[x], names(ax.yaxis)[y]])

    cells = np.ma.ndenumerate(only(ax, QuadMesh).get_array())
    assert {pair(x + 0.5, y + 0.5): value for (y, x), value in cells} == pytest.approx(truth)
    written = {pair(*text.get_position()): float(text.get_text().replace("−", "-")) for text in ax.texts}
    assert written == pytest.approx(truth, abs=0.005)


FIGURES = {
    "bars": lambda ex, _: ihml.permutation_importance(ex).plot(),
    "curves": lambda ex, _: ihml.partial_dependence(ex, ["x1", "plan"]).plot(beside=ihml.ale(ex, "x1")),
    "ice": lambda ex, _: ihml.ice(ex, "x1").plot(),
    "heat map": lambda ex, _: ihml.partial_dependence(ex, ("x1", "x2"), grid=6).plot(),
    "waterfall": lambda ex, _: ihml.shapley(ex, [7]).plot(),
    "lime": lambda ex, _: ihml.lime(ex, [7], n_permutations=300).plot(),
    "beeswarm": lambda ex, _: ihml.shapley(ex).plot(top=2),
    "dependence": lambda ex, _: ihml.shapley(ex).plot(feature="x1", color="plan"),
    "classes": lambda _, ex: ihml.performance(ex).plot(kind=["roc", "calibration", "confusion"]),
    "groups": lambda ex, _: ihml.group_performance(ex, "plan").plot(metrics=["MAE"]),
    "distributions": lambda ex, _: ihml.describe_data(ex).plot(features=["x0", "plan"]),
    "matrix": lambda ex, _: ihml.correlation(ex).plot(kind="matrix"),
}


def pixels(ax):
    ax.figure.savefig(saved := io.BytesIO(), format="rgba", dpi=40)
    return np.frombuffer(saved.getvalue(), np.uint8)


@pytest.mark.parametrize("ex", [None], indirect=True)
@pytest.mark.parametrize("kind", FIGURES)
def test_a_dark_style_changes_no_figure_and_is_left_alone(ex, classifier, kind):
    plain = pixels(FIGURES[kind](ex, classifier))
    with plt.style.context("dark_background"):
        before = dict(mpl.rcParams)
        dark = pixels(FIGURES[kind](ex, classifier))
        assert dict(mpl.rcParams) == before
    assert np.count_nonzero(dark != plain) == 0
