"""Intervals against statsmodels, and against a plain bootstrap of the rows."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint
from toys import Classifier, normal_table

import ihml
from ihml.core.intervals import wilson

FEATURES = ["x0", "x1"]
sizes = pytest.mark.parametrize("rows", [600, 2500])
weighted = pytest.mark.parametrize("weights", [None, "w"])


def signal(X):
    return (2 * X["x0"] - X["x1"]).to_numpy()


def case(rows, weights, classes=False):
    """An explainer, and its table with the target, the prediction and the weight of each row."""
    random = np.random.default_rng(1)
    table = normal_table(rows, 2).assign(side=random.choice(["left", "right"], rows))
    table["w"] = random.choice([0.2, 1, 4], rows) if weights else 1.0
    table["p"] = special.expit(signal(table) / 2) if classes else signal(table)
    noise = random.normal(0.3, np.where(table["side"] == "left", 1, 2))
    table["y"] = (random.random(rows) < table["p"]) * 1 if classes else table["p"] + noise
    # Without a time column, the order of the rows must not matter.
    table = table.iloc[np.argsort(table["y"] - table["p"])].reset_index(drop=True)
    model = Classifier(signal, [0, 1]) if classes else signal
    return ihml.Explainer(model, table, "y", features=FEATURES, weights=weights), table


def bootstrap(statistic, *columns, tests=1):
    random, columns = np.random.default_rng(2), [np.asarray(column) for column in columns]
    picks = random.integers(len(columns[0]), size=(1000, len(columns[0])))
    return np.quantile(
        [statistic(*(column[pick] for column in columns)) for pick in picks],
        [0.025 / tests, 1 - 0.025 / tests],
    )


def assert_alike(line, ends, tolerance=0.13):
    """With 1,000 draws, an end is off by about 3% of the width by chance."""
    found = [line["low"], line["high"]]
    assert found == pytest.approx(list(ends), abs=tolerance * np.ptp(ends)), line.name


def average(values, w):
    return values @ w / w.sum()


def auc(y, p, w):
    order = np.argsort(p)
    hits, misses = (w * y)[order], (w * (1 - y))[order]
    return hits @ np.cumsum(misses) / hits.sum() / misses.sum()


def average_precision(y, p, w):
    order = np.argsort(-p)
    hits = (w * y)[order]
    return average(np.cumsum(hits) / np.cumsum(w[order]), hits)


def effective(w):
    return w.sum() ** 2 / (w**2).sum()


OF_AMOUNTS = {
    "RMSE": lambda y, p, w: average((p - y) ** 2, w) ** 0.5,
    "MAE": lambda y, p, w: average(abs(p - y), w),
    "Mean error": lambda y, p, w: average(p - y, w),
    "R²": lambda y, p, w: 1 - average((p - y) ** 2, w) / average((y - average(y, w)) ** 2, w),
    "Mean prediction": lambda y, p, w: average(p, w),
}
OF_CLASSES = {
    "ROC AUC": auc,
    "Average precision": average_precision,
    "Log loss": lambda y, p, w: average(-np.log(np.where(y, p, 1 - p)), w),
    "Brier score": lambda y, p, w: average((p - y) ** 2, w),
}


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.floats(1, 1e7))
def test_wilson_is_that_of_statsmodels(share, rows):
    ends = wilson(share, rows)[1:]
    assert ends == pytest.approx(proportion_confint(share * rows, rows, method="wilson"), abs=1e-7)
    assert 0 <= ends[0] <= share <= ends[1] <= 1


@weighted
def test_a_groups_rates_get_wilsons_interval_on_their_own_rows(weights):
    ex, table = case(200, weights, classes=True)
    found = ihml.group_performance(ex, "side").table.set_index(["group", "metric"])
    for side, group in table.groupby("side"):
        chosen, hit = group["p"] > 0.5, group["y"] == 1
        for name, events in {
            "Selection rate": chosen,
            "True positive rate": chosen[hit],
            "False positive rate": chosen[~hit],
            "Actual rate": hit,
            "Error rate": chosen != hit,
        }.items():
            w = group["w"][events.index]
            share, rows = average(events * 1, w), effective(w)
            truth = [share, *proportion_confint(share * rows, rows, 0.05 / 2, method="wilson")]
            assert list(found.loc[(side, name), ["value", "low", "high"]]) == pytest.approx(truth), name


@sizes
@weighted
@pytest.mark.parametrize("classes", [False, True])
def test_performance_against_a_row_bootstrap(rows, weights, classes):
    ex, table = case(rows, weights, classes)
    found, columns = ihml.performance(ex).table.set_index("metric"), table[["y", "p", "w"]].to_numpy().T
    statistics = OF_CLASSES if classes else OF_AMOUNTS
    for name in OF_CLASSES if classes else ["RMSE", "MAE", "R²", "Mean error"]:
        value, ends = statistics[name](*columns), bootstrap(statistics[name], *columns)
        if name == "Average precision":
            hits = effective(table["w"][table["y"] == 1])
            least = proportion_confint(value * hits, hits, method="wilson")
            ends = min(ends[0], least[0]), max(ends[1], least[1])
        assert found.loc[name, "value"] == pytest.approx(value), name
        assert_alike(found.loc[name], ends)


@sizes
@weighted
@pytest.mark.parametrize("classes", [False, True])
def test_groups_against_a_row_bootstrap(rows, weights, classes):
    ex, table = case(rows, weights, classes)
    found = ihml.group_performance(ex, "side").table.set_index(["group", "metric"])
    for side, group in table.groupby("side"):
        columns = group[["y", "p", "w"]].to_numpy().T
        for name in ["ROC AUC"] if classes else ["Mean prediction", "MAE", "Mean error", "RMSE"]:
            statistic = (OF_AMOUNTS | OF_CLASSES)[name]
            assert found.loc[(side, name), "value"] == pytest.approx(statistic(*columns))
            line, ends = found.loc[(side, name)], bootstrap(statistic, *columns, tests=2)
            if side == "left" and not classes:  # the quieter group allows for the other's larger errors too
                assert 0.9 < (line["high"] - line["low"]) / np.ptp(ends) < 2
            else:
                assert_alike(line, ends, tolerance=0.16)


@sizes
@weighted
@pytest.mark.parametrize(("loss", "compare"), [("mse", "difference"), ("rmse", "ratio")])
def test_permutation_importance_against_a_paired_row_bootstrap(rows, weights, loss, compare):
    ex, table = case(rows, weights)
    result = ihml.permutation_importance(ex, loss, compare, repeats=100)
    assert result.rows_used == rows
    found, w, errors = result.table.set_index("feature"), table["w"], table["p"] - table["y"]

    def importance(x, errors, w, slope):
        """From a linear model's squared error, averaged over every value that a shuffle can bring."""
        centred = x - average(x, w)
        after = (errors - slope * centred) ** 2 + slope**2 * average(centred**2, w)
        return (after @ w / (errors**2 @ w)) ** 0.5 if compare == "ratio" else average(after - errors**2, w)

    for name, slope in (("x0", 2), ("x1", -1)):
        columns, statistic = (table[name], errors, w), partial(importance, slope=slope)
        assert found.loc[name, "importance"] == pytest.approx(statistic(*columns), rel=0.04)
        assert_alike(found.loc[name], bootstrap(statistic, *columns), tolerance=0.16)


@sizes
@weighted
def test_the_users_own_loss_gets_about_the_interval_of_the_named_one(rows, weights):
    ex, _ = case(rows, weights)
    named, own = (
        ihml.permutation_importance(ex, loss).table.set_index("feature")
        for loss in ("mse", lambda y, p, sample_weight=None: np.average((y - p) ** 2, weights=sample_weight))
    )
    for name in FEATURES:  # it rests on 30 draws only
        assert_alike(own.loc[name], named.loc[name, ["low", "high"]].to_numpy(float), tolerance=0.25)


@weighted
def test_a_mean_gets_its_textbook_interval(weights):
    ex, table = case(12_000, weights)
    errors, shares = table["p"] - table["y"], table["w"] / table["w"].sum()
    ends = stats.norm.interval(0.95, errors @ shares, np.linalg.norm(shares * (errors - errors @ shares)))
    assert_alike(ihml.performance(ex).table.set_index("metric").loc["Mean error"], ends)


@pytest.mark.parametrize("classes", [False, True])
def test_results_survive_pickling(classes):
    ex, _ = case(200, "w", classes)
    for result in (
        ihml.performance(ex),
        ihml.group_performance(ex, "side"),
        ihml.permutation_importance(ex),
        ihml.permutation_importance(ex, lambda y, p: np.abs(y - p).mean()),
    ):
        copy = pickle.loads(pickle.dumps(result))
        pd.testing.assert_frame_equal(copy.table, result.table)
        assert copy.summary() == result.summary()
