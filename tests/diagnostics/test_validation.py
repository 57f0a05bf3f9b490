"""Cut-offs, bands, periods, deviances and a GLM's table, against pandas, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, TweedieRegressor
from sklearn.model_selection import cross_val_predict
from statsmodels.stats.proportion import confint_proportions_2indep

import ihml

ROWS, USED = 3000, ["a", "b"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(ROWS, 2)), columns=USED).assign(
        w=random.integers(1, 4, ROWS) * 1.0,
        years=random.uniform(0.1, 2, ROWS),
        region=random.choice(list("xyz"), ROWS),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, ROWS), "D"),
    )
    rate = np.exp(0.5 * table["a"] - 0.3 * table["b"] - 1)
    return table.assign(
        bad=(table["a"] + random.logistic(size=ROWS) > 2) * 1,
        claims=random.poisson(rate * table["years"] * random.gamma(1, 1, ROWS)),
        cost=random.gamma(2, rate),
    )


@pytest.fixture(scope="module")
def event(table):
    model = LogisticRegression().fit(table[USED], table["bad"])
    folds = cross_val_predict(model, table[USED], table["bad"], method="predict_proba")[:, 1]
    ex = ihml.Explainer(model, table.assign(cv=folds), "bad", weights="w", threshold=0.2, out_of_fold="cv")
    return ex, model.predict_proba(table[USED])[:, 1]


def frequency(table, columns=USED):
    model = PoissonRegressor(alpha=0).fit(table[columns], table["claims"] / table["years"], table["years"])
    ex = ihml.Explainer(model, table, "claims", weights="w", exposure="years", name="".join(columns))
    return ex, model.predict(table[columns])


def scores(ex):
    return ihml.performance(ex).table.set_index("metric")["value"]


def rates(table, rate, by):
    mass = table["w"] * table["years"]
    sums = pd.DataFrame({"weight": mass, "predicted": mass * rate, "actual": table["w"] * table["claims"]})
    sums = sums.groupby(by).sum()
    return sums.assign(**{name: sums[name] / sums["weight"] for name in ("predicted", "actual")})


def tenths(values, mass):
    """Each row's band, by the share of the mass that lies below it."""
    order = np.argsort(values)
    below = np.empty(len(values))
    below[order] = (mass.to_numpy()[order].cumsum() - mass.to_numpy()[order] / 2) / mass.sum()
    return (10 * below).astype(int)


def test_scores_follow_the_threshold(table, event):
    (ex, p), y, w = event, table["bad"], {"sample_weight": table["w"]}
    false, true, _ = metrics.roc_curve(y, p, **w)
    expected = {
        "Precision": metrics.precision_score(y, p >= 0.2, **w),
        "Recall": metrics.recall_score(y, p >= 0.2, **w),
        "Accuracy": metrics.accuracy_score(y, p >= 0.2, **w),
        "Gini": 2 * metrics.roc_auc_score(y, p, **w) - 1,
        "KS": (true - false).max(),
    }
    assert scores(ex)[list(expected)].to_dict() == pytest.approx(expected)
    folds = metrics.roc_auc_score(y, ex.table["cv"], **w)
    assert scores(ex.cross_validated())["ROC AUC"] == pytest.approx(folds)


def test_every_cut_off_is_a_confusion_matrix(table, event):
    ex, p = event
    found = ihml.cutoffs(ex, {"false_positive": 1, "false_negative": 8}).table
    assert 0.2 in set(found["threshold"])
    for line in found[::7].itertuples():
        (tn, fp), (fn, tp) = metrics.confusion_matrix(
            table["bad"], p >= line.threshold, sample_weight=table["w"], normalize="all"
        )
        got = line.selected, line.precision, line.recall, line.false_positive_rate, line.cost
        assert got == pytest.approx((tp + fp, tp / (tp + fp), tp / (tp + fn), fp / (fp + tn), fp + 8 * fn))


def test_bands_and_lift_are_rates_per_unit_of_exposure(table):
    (ex, rate), (other, rival) = frequency(table), frequency(table, ["a"])
    mass, columns = table["w"] * table["years"], ["weight", "predicted", "actual"]
    by_level = ihml.actual_vs_predicted(ex, "region").table.set_index("value").sort_index()
    np.testing.assert_allclose(by_level[columns], rates(table, rate, table["region"]))
    # A row at the edge of a band may fall on either side.
    bands, expected = ihml.score_bands(ex).lift, rates(table, rate, tenths(rate, mass))
    np.testing.assert_allclose(bands[columns], expected, rtol=0.05)
    overall = (table["w"] * table["claims"]).sum() / mass.sum()
    np.testing.assert_allclose(bands["lift"], bands["actual"] / overall)
    top = bands.iloc[-1]
    assert top["caught"] == pytest.approx(top["actual"] * top["weight"] / (overall * mass.sum()))
    both = pd.concat([rates(table, one, tenths(rate / rival, mass)) for one in (rate, rival)])
    np.testing.assert_allclose(ihml.double_lift(ex, other).table[columns], both, rtol=0.05)


def test_the_lorenz_curve_and_the_groups_go_by_rate(table):
    ex, rate = frequency(table)
    ordered = table.iloc[np.argsort(rate)]
    x, y = ((ordered["w"] * ordered[name]).cumsum() for name in ("years", "claims"))
    curve = ihml.performance(ex).details("lorenz")[1:]
    np.testing.assert_allclose(curve["actual"], np.interp(curve["exposure"], x / x.max(), y / y.max()))
    groups = ihml.group_performance(ex, "region").table.pivot(index="group", columns="metric", values="value")
    expected = rates(table, rate, table["region"])
    np.testing.assert_allclose(groups["Actual / predicted"], expected["actual"] / expected["predicted"])


def test_each_period_is_scored_on_its_own_rows(table, event):
    ex, p = event
    found = ihml.performance_over_time(ex, "day").table.pivot(
        index="period", columns="metric", values="value"
    )
    assert len(found) == 12
    for month, own in table.assign(p=p).groupby(table["day"].dt.strftime("%Y-%m")):
        auc = metrics.roc_auc_score(own["bad"], own["p"], sample_weight=own["w"])
        means = np.average(own[["p", "bad"]], axis=0, weights=own["w"])
        assert found.loc[month, ["ROC AUC", "Mean prediction", "Actual rate"]].tolist() == pytest.approx(
            [auc, *means]
        )
    assert found["Stability index"].iloc[0] == 0


@pytest.mark.parametrize(
    ("model", "loss", "settings"),
    [
        (GammaRegressor(), metrics.mean_gamma_deviance, {}),
        (TweedieRegressor(power=1.4), metrics.mean_tweedie_deviance, {"power": 1.4}),
        (
            HistGradientBoostingRegressor(loss="quantile", quantile=0.8),
            metrics.mean_pinball_loss,
            {"alpha": 0.8},
        ),
    ],
)
def test_a_model_is_judged_by_its_own_loss(table, model, loss, settings):
    model.fit(table[USED], table["cost"])
    expected = loss(table["cost"], model.predict(table[USED]), sample_weight=table["w"], **settings)
    assert scores(ihml.Explainer(model, table, "cost", weights="w")).iloc[0] == pytest.approx(expected)


def test_counts_are_judged_by_their_deviance(table):
    ex, rate = frequency(table)
    expected = metrics.mean_poisson_deviance(table["claims"], rate * table["years"], sample_weight=table["w"])
    assert scores(ex).index[0] == "Poisson deviance" and scores(ex).iloc[0] == pytest.approx(expected)
    assert "Poisson deviance" in ihml.permutation_importance(ex).summary()


@pytest.mark.parametrize("library", ["statsmodels", "scikit-learn"])
def test_the_table_of_a_glm_allows_for_overdispersion(table, library):
    glm = smf.glm("claims ~ a + b", table, family=sm.families.Poisson(), exposure=table["years"])
    model = glm.fit(scale="X2")
    if library == "scikit-learn":
        model = PoissonRegressor(alpha=0, tol=1e-10)
        model.fit(table[USED], table["claims"] / table["years"], table["years"])
    found = ihml.coefficients(ihml.Explainer(model, table, "claims", exposure="years"))
    quasi, lines = glm.fit(scale="X2"), found.with_intercept.set_index("term").loc[["(intercept)", *USED]]
    assert quasi.scale > 1.3 and "those of log(years)" not in found.summary()
    np.testing.assert_allclose(lines["std_error"], quasi.bse, rtol=1e-3)
    np.testing.assert_allclose(lines[["low", "high"]], quasi.conf_int(), rtol=1e-3)
    np.testing.assert_allclose(lines["p_value"], quasi.pvalues, atol=1e-8)
    np.testing.assert_allclose(lines["relativity"], np.exp(quasi.params), rtol=1e-4)


def test_a_limit_can_be_set_and_nobody_selected_is_no_pass(table, event):
    ex, _ = event
    strict = ihml.findings(ex, checks="leak", limits={"leak": 0.01}, responses={"leak": "Known."})
    assert strict.table[["status", "response"]].iloc[0].tolist() == ["flagged", "Known."]
    assert "1%" in strict.limits["limit"].item()
    never = ihml.Explainer(ex.model.source, table, "bad", threshold=0.99)
    assert ihml.findings(never, groups="region", checks="groups").table["status"].item() == "not run"


def test_a_gap_in_selection_is_tested_as_two_proportions():
    score = np.r_[np.arange(600) < 160, np.arange(300) < 55] * 0.6 + 0.2
    X = pd.DataFrame({"score": score, "group": ["f"] * 600 + ["m"] * 300})
    y = np.random.default_rng(0).random(900) < score
    ex = ihml.Explainer(lambda rows: rows["score"].to_numpy(), X, y, features=["score"])
    part = ihml.group_performance(ex, "group").parts[0]
    ends = confint_proportions_2indep(
        160, 600, 55, 300, compare="ratio", method="score", alpha=0.05 / part.tests
    )
    assert part.gaps[0].size == pytest.approx(((160 / 600) / (55 / 300), *ends), rel=0.01)


def test_a_reversal_adds_up_its_steps():
    X = pd.DataFrame({"x": np.arange(600) % 6})
    ex = ihml.Explainer(lambda rows: np.take([0, 5, 4, 4.5, 2, 9], rows["x"].astype(int)), X)
    line = ihml.expected_directions(ex, {"x": "increasing"}).table.iloc[0]
    assert (line["worst_step"], line["reversal"]) == (2.5, 3)


def test_the_stability_index_compares_each_period_with_the_first():
    shares = np.array([[0.5, 0.5], [0.2, 0.8]])
    X = pd.DataFrame(
        {
            "x": np.repeat([0, 1, 0, 1], [100, 100, 40, 160]),
            "year": np.repeat(["2024-01-01", "2025-01-01"], 200),
        }
    )
    ex = ihml.Explainer(lambda rows: rows["x"] * 2.0, X, X["x"] + X.index % 3, features=["x"])
    index = ihml.performance_over_time(ex, "year").table.query("metric == 'Stability index'")["value"]
    expected = np.sum((shares[1] - shares[0]) * np.log(shares[1] / shares[0]))
    assert index.tolist() == pytest.approx([0, expected], rel=0.03)


def test_the_intervals_of_small_bins_together_cover_the_truth():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": np.repeat(list("abcdefghij"), 6), "size": random.normal(size=60)})
    tables = [
        ihml.actual_vs_predicted(ihml.Explainer(lambda X: X["size"], X, random.normal(size=60)), "shop").table
        for _ in range(40)
    ]
    covered = [table.eval("low < 0 < high").all() for table in tables]
    assert len(tables[0]) == 10 and np.mean(covered) >= 0.9
