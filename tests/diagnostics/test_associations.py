"""Associations and drift against SciPy, statsmodels and plain pandas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import ihml

weighted = pytest.mark.parametrize("weights", [None, "w"])


def sample(rows=400, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(shift, size=rows)

    def near():
        return x + random.normal(size=rows)

    return pd.DataFrame(
        {
            "x": x,
            "skewed": np.exp(-near()),
            "count": near().round().clip(-2, 2),
            "three": np.take(["b", "c", "a"], np.digitize(near(), [-0.5, 1])),
            "four": np.take(["z", "w", "y", "x"], np.digitize(near(), [-1, 0, 1.5])),
            "w": random.integers(1, 5, rows),
            "luck": random.random(rows),
        }
    )


def explainer(table, features, weights):
    return ihml.Explainer(lambda rows: np.zeros(len(rows)), table, features=features, weights=weights)


def repeated(table, weights):
    return table.loc[table.index.repeat(table[weights])].reset_index(drop=True) if weights else table


def association(table, pair, weights):
    return ihml.correlation(explainer(table, pair, weights)).table["correlation"].item()


@weighted
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_cramers_v_has_bergsmas_correction(weights, gaps):
    table = sample()
    table["four"] = table["four"].mask(table["luck"] < gaps)
    rows = repeated(table, weights).fillna("missing")
    counts, n = pd.crosstab(rows["three"], rows["four"]), len(rows)
    r, k = counts.shape
    phi2 = stats.chi2_contingency(counts, correction=False).statistic / n - (r - 1) * (k - 1) / (n - 1)
    truth = np.sqrt(phi2 / min(r - (r - 1) ** 2 / (n - 1) - 1, k - (k - 1) ** 2 / (n - 1) - 1))
    assert association(table, ["three", "four"], weights) == pytest.approx(truth)


@weighted
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("number", ["skewed", "count"])
def test_the_correlation_ratio_is_the_root_of_the_adjusted_r2_of_ranks(weights, gaps, number):
    table = sample()
    table[number] = table[number].mask(table["luck"] < gaps)
    table["four"] = table["four"].mask(table["luck"] > 1 - gaps)
    rows = repeated(table, weights).dropna(subset=number).fillna({"four": "missing"})
    truth = smf.ols("ranks ~ four", rows.assign(ranks=rows[number].rank())).fit().rsquared_adj ** 0.5
    assert association(table, [number, "four"], weights) == pytest.approx(truth)


@weighted
@pytest.mark.parametrize("gaps", ["none", "in the same rows", "at random", "in the middle"])
def test_spearman_with_gaps_is_that_of_the_complete_pairs(weights, gaps):
    table, pair = sample(), ["x", "skewed"]
    lost = table["x"].abs() < 1 if gaps == "in the middle" else (table["luck"] < 0.3) & (gaps != "none")
    table.loc[lost, pair if gaps == "in the same rows" else ["skewed"]] = np.nan
    rows = repeated(table, weights)
    truth = stats.spearmanr(rows["x"], rows["skewed"], nan_policy="omit").statistic
    tolerance = 0.005 if gaps in ("at random", "in the middle") else 1e-9
    assert association(table, pair, weights) == pytest.approx(truth, abs=tolerance)


@weighted
def test_a_copy_with_gaps_is_perfectly_correlated(weights):
    table = sample()
    table["copy"] = table["x"].mask(table["x"].between(-0.5, 1.6))
    assert association(table, ["x", "copy"], weights) == pytest.approx(1)


@pytest.mark.parametrize("pair", [["x", "count"], ["x", "four"], ["three", "four"]])
def test_equal_fractional_weights_change_nothing(pair):
    table = sample().assign(w=0.37)
    assert association(table, pair, "w") == pytest.approx(association(table, pair, None))


def drift_of(before, after, name, weights):
    ex = explainer(before, [name], weights)
    return ihml.drift(ex, ex.on(after)).table.iloc[0]


@weighted
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("name", ["x", "count", "four"])
def test_the_stability_index_and_its_p_value(weights, gaps, name):
    tables = sample(600), sample(400, seed=1, shift=0.3)
    for factor, table in enumerate(tables, start=1):
        table[name] = table[name].mask(table["luck"] < gaps * factor)
    shares, counts = [], []
    for table in tables:
        cells, w = table[name], table["w"] if weights else pd.Series(1, table.index)
        if name != "four":
            known = repeated(tables[0], weights)[name].dropna()
            deciles = np.unique(np.quantile(known, np.arange(1, 10) / 10, method="inverted_cdf"))
            cells = pd.cut(cells, [-np.inf, *deciles, np.inf], labels=False)
        shares.append(w.groupby(cells, dropna=False).sum() / w.sum())
        counts.append(shares[-1] * w.sum() ** 2 / (w**2).sum())
    found, (old, new) = drift_of(*tables, name, weights), shares
    assert found["psi"] == pytest.approx(((new - old) * np.log(new / old)).sum(skipna=False))
    assert found["p_value"] == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0, rel=1e-6)


@weighted
@pytest.mark.parametrize("name", ["x", "four"])
def test_outside_is_the_share_beyond_the_range_or_of_new_levels(weights, name):
    before, after = sample(), sample(seed=1, shift=0.5)
    after["x"] *= 2
    after.loc[after["luck"] > 0.85, "four"] = "new"
    after[name] = after[name].mask(after["luck"] < 0.1)
    values = repeated(after, weights)[name]
    beyond = values == "new" if name == "four" else (values < before.x.min()) | (values > before.x.max())
    assert beyond.mean() > 0.05
    assert drift_of(before, after, name, weights)["outside"] == pytest.approx(beyond.mean())


@weighted
def test_only_a_real_shift_counts_as_drift(weights):
    same = drift_of(sample(), sample(), "x", weights)
    assert list(same[["psi", "p_value", "outside"]]) == pytest.approx([0, 1, 0])
    assert not drift_of(sample(), sample(seed=1), "x", weights)["drifted"]
    assert drift_of(sample(), sample(seed=1, shift=1), "x", weights)["drifted"]
