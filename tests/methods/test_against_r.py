"""The values that R's pdp, hstats, iml, vip and ALEPlot give for one closed-form model."""

import numpy as np
import pytest
from cases import r_reference

import ihml

R, X, MODEL = r_reference()
EVEN = {"grid": 10, "spacing": "even"}


@pytest.fixture(scope="module")
def ex():
    return ihml.Explainer(MODEL, X)


def same(ours, theirs):
    levels = isinstance(theirs[0], str)
    assert list(ours) == (theirs if levels else pytest.approx(list(theirs), rel=1e-8, abs=1e-8))


def same_by_name(table, column, theirs):
    names = table.filter(like="feature").agg(":".join, axis=1)
    assert dict(zip(names, table[column], strict=True)) == pytest.approx(theirs, rel=1e-8, abs=1e-8)


def test_partial_dependence(ex):
    result = ihml.partial_dependence(ex, list(X), **EVEN)
    assert result.exact
    for name, theirs in R["pdp"]["values"].items():
        ours = result.table[result.table.feature == name]
        same(ours.value, theirs["grid"])
        same(ours.prediction, theirs["yhat"])


def test_ice(ex):
    for name, theirs in R["ice"]["values"].items():
        lines = np.array(theirs["yhat"])
        same(ihml.ice(ex, name, **EVEN).table.prediction[: lines.size], lines.ravel())
        centred = ihml.ice(ex, name, center=True, rows=range(len(lines)), **EVEN)
        same(centred.table.prediction, (lines - lines[:, :1]).ravel())


def test_two_way_dependence(ex):
    for theirs in R["pdp_2way"]["values"]:
        ours = ihml.partial_dependence(ex, tuple(theirs["features"]), **EVEN).table
        same(ours.value.unique(), theirs["grid_1"])
        same(ours.value_2.unique(), theirs["grid_2"])
        same(ours.prediction, np.ravel(theirs["yhat"]))


def test_ale(ex):
    for name, theirs in R["ale"]["values"].items():
        ours = ihml.ale(ex, name, bins=7).table
        ours = ours[::-1] if ours.value[0] == theirs["x"][-1] else ours  # the direction of levels is free
        same(ours.value, theirs["x"])
        same(ours.effect, theirs["ale"])


def test_h(ex):
    overall, pairwise, theirs = ihml.h_statistic(ex).table, ihml.h_pairwise(ex).table, R["h_statistic"]
    same_by_name(overall, "h2", theirs["h2_overall"])
    same_by_name(overall, "strength", theirs["overall_unnormalised"])
    same_by_name(overall, "h", R["h_statistic_iml"]["overall"])
    same_by_name(pairwise, "h2", theirs["h2_pairwise"])
    same_by_name(pairwise, "strength", theirs["pairwise_unnormalised"])
    with_temp = ihml.h_pairwise(ex, "temp").table[["feature_2", "feature", "h"]]
    same_by_name(with_temp, "h", R["h_statistic_iml"]["pairwise"])


def test_pd_importance_and_interaction(ex):
    same_by_name(ihml.pd_importance(ex, **EVEN).table, "importance", R["pd_importance"]["pdp"])
    same_by_name(ihml.pd_interaction(ex, **EVEN).table, "strength", R["vint"]["values"])


@pytest.mark.parametrize(("direction", "key"), [("up", "up"), ("down", "down"), ("once", "one_pass")])
def test_break_down(ex, direction, key):
    for theirs in R["break_down"]["values"]:
        ours = ihml.break_down(ex, [theirs["row"]], direction)
        same(ours.table.feature, theirs[key]["order"])
        same(
            [ours.baseline, *ours.table.contribution],
            [theirs[key]["intercept"], *theirs[key]["contribution"]],
        )


def test_shapley(ex):
    for theirs in R["shapley"]["values"]:
        ours = ihml.shapley(ex, [theirs["row"]], "exact")
        same_by_name(ours.table, "contribution", theirs["phi"])
        same([ours.baseline], [R["shapley"]["baseline"]])
