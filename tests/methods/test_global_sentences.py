"""The sentences on importance, interactions and coefficients quote their results."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import ihml

NAMES = ["f0", "f1", "f2", "f3"]
FIGURE = r"[−+-]?\d[\d,]*\.?\d*"


def figures(pattern, text):
    """The numbers at each # of the pattern, and half a unit of their last digit."""
    found = re.search(pattern.replace("#", f"({FIGURE})"), text).groups()
    return [
        pytest.approx(
            float(one.replace("−", "-").replace(",", "")),
            abs=0.5001 * 10.0 ** -len(one.partition(".")[2]),
            rel=0.005,
        )
        for one in found
    ]


@pytest.fixture(scope="module")
def plain():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=NAMES)
    y = X.sum(axis=1)
    return ihml.Explainer(LinearRegression().fit(X, y), X, y)


def loans(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.normal(500, 200, 600),
            "region": random.choice(["east", "north", "west"], 600),
            "owner": random.integers(2, size=600),
        }
    )
    margin = (table["income"] - 500) / 300 + random.normal() * (table["region"] == "west") - table["owner"]
    return table.assign(bad=(margin + random.logistic(size=600) > 0).astype(int))


def test_a_feature_leads_only_if_no_other_interval_reaches_its_own(plain):
    result, random, verdicts = ihml.permutation_importance(plain), np.random.default_rng(1), set()
    for _ in range(200):
        sizes, margins = -np.sort(-random.normal(1, 2, 4)), random.exponential(0.7, 4)
        low, high, names = sizes - margins, sizes + margins, random.permutation(NAMES)
        table = pd.DataFrame({"feature": names, "importance": sizes, "low": low, "high": high})
        text = ihml.PermutationImportance((replace(result.parts[0], table=table),)).summary()
        if not (low > 0).any():
            assert "no feature clearly raises" in text
            continue
        assert [sizes[0], low[0], high[0]] == figures(r"by # \(95% interval # to #\)", text)
        rivals = [names[j] for j in (1, 2, 3) if sizes[j] > 0 and high[j] >= low[0]]
        named = re.findall(r"f\d", text)
        if rivals:
            assert named == [names[0], *rivals] and "relies most" not in text
        else:
            assert named == list(names[: len(named)]) and "relies most" in text
            assert (low[: len(named)] > 0).all()
        verdicts.add(bool(rivals))
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", range(4))
def test_the_pair_that_is_named_is_the_one_that_interacts(plain, seed):
    random = np.random.default_rng(seed)
    one, other = random.choice(NAMES, 2, replace=False)
    y = plain.X.sum(axis=1) + random.uniform(1, 30) * plain.X[one] * plain.X[other]
    model = make_pipeline(PolynomialFeatures(interaction_only=True), LinearRegression()).fit(plain.X, y)
    result = ihml.h_pairwise(ihml.Explainer(model, plain.X, y))
    text = result.summary()
    assert set(re.findall(r"f\d", text)) == {one, other}
    assert [result.table["strength"].max()] == figures("strength of # in", text)


def test_a_sum_has_no_interaction(plain):
    assert ihml.h_statistic(plain).summary().startswith("No feature interacts")


@pytest.mark.parametrize("seed", range(3))
def test_odds_ratios_are_in_the_units_of_the_table_whatever_the_scaling(seed):
    table = loans(seed)
    fit = smf.logit("bad ~ income + region + owner", table).fit(disp=0)
    steps = make_column_transformer(
        (StandardScaler(), ["income", "owner"]), (OneHotEncoder(drop="first"), ["region"])
    )
    scaled = make_pipeline(steps, LogisticRegression(alpha=0, tol=1e-10))
    scaled.fit(table.drop(columns="bad"), table["bad"])
    truth = pd.concat([fit.params, fit.conf_int()], axis=1)
    truth = truth.loc[["income", "owner", "region[T.north]", "region[T.west]"]]
    truth = np.exp(truth.mul([100, 1, 1, 1], axis=0))
    for model in (fit, scaled):
        result = ihml.coefficients(ihml.Explainer(model, table, "bad"))
        lines = result.contrasts.sort_values(["feature", "change"])
        assert result.ratio_name == "odds ratio"
        assert list(lines["change"]) == [
            "+100",
            "1 instead of 0",
            "north instead of east",
            "west instead of east",
        ]
        np.testing.assert_allclose(lines[["ratio", "low", "high"]], truth, rtol=1e-3)
        first = result.contrasts.iloc[0]
        assert f"{first['name']} ({first['change']})" in result.summary()
        quoted = figures(r"by # \(95% interval # to #\)", result.summary())
        assert list(first[["ratio", "low", "high"]]) == quoted


@pytest.mark.parametrize(("fitter", "name"), [(smf.poisson, "rate ratio"), (smf.phreg, "hazard ratio")])
def test_other_ratios_are_named_and_are_the_fits_own(fitter, name):
    table = loans(0)
    table["days"] = np.random.default_rng(0).poisson(np.exp(3 - table["owner"] / 2))
    fit = fitter("days ~ owner + income", table).fit()
    result = ihml.coefficients(ihml.Explainer(fit, table))
    place = fit.model.exog_names.index("owner")
    truth = np.exp([np.asarray(fit.params)[place], *np.asarray(fit.conf_int())[place]])
    assert result.ratio_name == name
    assert list(truth) == figures(
        r"owner \(1 instead of 0\).* by # \(95% interval # to #\)", result.summary()
    )


def test_a_bent_feature_gets_no_single_effect():
    table = loans(0)
    fit = smf.ols("bad ~ income + I(income ** 2) + owner", table).fit()
    lines = ihml.coefficients(ihml.Explainer(fit, table, "bad")).contrasts.set_index("feature")
    assert set(lines.loc["income", "change"]) == {"+1 in the term as fitted"}
    assert lines.loc["owner", "effect"] == pytest.approx(fit.params["owner"])
