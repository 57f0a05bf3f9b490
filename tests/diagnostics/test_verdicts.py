"""Intervals and verdicts against known truth: statsmodels, plain loops, and planted faults."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from statsmodels.stats.proportion import confint_proportions_2indep
from toys import normal_table

import ihml
from benchmarks import verdicts
from benchmarks.worlds import WORLDS
from ihml.core.intervals import Answer, Estimate, Resampling, answer, wilson

COSTS = {"false_positive": 1, "false_negative": 4}


def given_scores(table, **settings):
    """An explainer whose model returns the column p."""
    return ihml.Explainer(lambda rows: rows["p"].to_numpy(), table, "y", features=["p"], **settings)


def check(name, ex, test=None, **settings):
    return ihml.findings(ex, test, rows=[], checks=name, **settings).table.iloc[0]


def line(result, metric):
    return result.table.set_index("metric").loc[metric]


def events(rows, seed, shift=0.0, level=-1.0):
    random = np.random.default_rng(seed)
    margin = level + random.normal(size=rows)
    return pd.DataFrame({"p": expit(margin), "y": 1 * (random.random(rows) < expit(margin + shift))})


@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)
def test_a_slice_of_the_measured_error_rates(world):
    """Twenty tables cannot show 8% for each question, so this holds the rates over all questions."""
    found = verdicts.rates(world, tables=20, true_rows=200_000, n_jobs=1)
    covered, false, planted = (
        found.loc["covered", "True"],
        found.loc["false", "flagged"],
        found.loc["planted"],
    )
    assert covered.mean() >= 0.88 and covered.min() >= 0.7
    assert false.mean() <= 0.05 and false.max() <= 0.25
    assert planted["passed"].max() <= 0.1
    assert planted["flagged"].mean() >= (0.5 if world.name == "150 rows" else 0.85)


def test_ids_get_the_cluster_robust_interval_of_statsmodels():
    random = np.random.default_rng(0)
    ids = np.repeat(np.arange(300), 8)
    table = pd.DataFrame({"p": random.normal(size=len(ids)), "patient": ids})
    table["y"] = table["p"] + random.normal(size=300)[ids] + random.normal(size=len(ids))
    fit = sm.OLS(table["p"] - table["y"], np.ones(len(ids))).fit(cov_type="cluster", cov_kwds={"groups": ids})
    found = ihml.performance(given_scores(table[:80], id_column="patient").on(table, "y"))
    ends = line(found, "Mean error")[["low", "high"]].tolist()
    assert ends == pytest.approx(fit.conf_int().iloc[0].tolist(), abs=0.1 * fit.bse.iloc[0])
    assert "300 values of patient" in found.interval_note()
    assert "single rows" in ihml.performance(given_scores(table)).interval_note()


def test_copies_of_rows_add_no_precision_to_a_share():
    once = events(200, 0).assign(id=range(200))
    plain = line(ihml.performance(given_scores(once)), "Accuracy")
    copied = line(ihml.performance(given_scores(once.loc[once.index.repeat(10)], id_column="id")), "Accuracy")
    assert copied[["low", "high"]].tolist() == pytest.approx(plain[["low", "high"]].tolist(), abs=0.002)


def test_days_are_resampled_in_twelve_runs_whatever_their_order():
    random = np.random.default_rng(1)
    errors = signal.lfilter([0.6], [1, -0.8], random.normal(size=360))
    table = pd.DataFrame({"p": errors, "y": 0.0}, pd.date_range("2024-01-01", periods=360, name="day"))
    runs = errors.reshape(12, 30).mean(axis=1)
    student = stats.t.interval(0.95, 11, runs.mean(), stats.sem(runs))
    found = ihml.performance(given_scores(table.sample(frac=1, random_state=0), time_column="day"))
    low, high = line(found, "Mean error")[["low", "high"]]
    assert low <= student[0] + 1e-9 and high >= student[1] - 1e-9 and high - low < 1.3 * np.ptp(student)
    assert "12 blocks of rows that follow each other in time" in found.interval_note()


def test_few_events_get_about_the_exact_poisson_interval():
    found = Resampling(np.ones(10_000)).interval(1.0 * (np.arange(10_000) < 10))
    exact = stats.chi2.ppf([0.025, 0.975], [20, 22]) / 2
    assert found.low * 10_000 <= exact[0] and found.high * 10_000 == pytest.approx(exact[1], rel=0.03)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 80), st.integers(0, 50))
def test_a_gap_in_shares_is_newcombes(first, second):
    found = wilson(first / 80, 80).minus(wilson(second / 50, 50))
    assert found[1:] == pytest.approx(
        confint_proportions_2indep(first, 80, second, 50, method="newcomb"), abs=1e-6
    )


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=60), st.integers(1, 50))
def test_an_interval_holds_its_value_and_widens_with_the_family(scores, tests):
    scores = np.round(scores, 3)
    alone, joint = (Resampling(np.ones(len(scores)), tests=one).interval(scores) for one in (1, tests))
    assert alone.value == pytest.approx(scores.mean(), abs=1e-6)
    assert joint.low <= alone.low <= alone.value <= alone.high <= joint.high


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (Estimate(1.5, 0.1, 3), Answer.YES),
        (Estimate(1.5, -0.1, 3), Answer.TOO_FEW),
        (Estimate(0.5, -2, 3), Answer.TOO_FEW),
        (Estimate(0.5), Answer.TOO_FEW),
        (Estimate(0.5, 0.2, 1.5), Answer.NO),
    ],
)
def test_the_three_answers(fault, expected):
    assert answer(fault, 1) is expected


def test_a_forecast_that_is_nearly_always_too_low_misses_in_every_period():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"p": random.normal(100, 30, 730), "day": pd.date_range("2024-01-01", periods=730)})
    table["y"] = table["p"] + random.normal(2.33, 1, 730)
    assert (
        "clearly miss in 2 of the 2 periods"
        in ihml.performance_over_time(given_scores(table), "day").summary()
    )


def test_a_sentence_counts_the_misses_that_its_figure_draws():
    X = normal_table(1000, 2)
    y = 20 * X["x0"] + X["x1"] ** 2 + np.random.default_rng(1).normal(0, 0.5, 1000)
    found = ihml.actual_vs_predicted(ihml.Explainer(lambda X: 20 * X["x0"] + 1, X, y), "x1")
    outside = found.table.eval("predicted < low or predicted > high").sum()
    assert outside >= 6 and f"clearly miss in {outside} of the 10 bins" in found.summary()


def test_a_bin_without_events_is_no_miss():
    table = pd.DataFrame({"p": np.linspace(0.001, 0.01, 300), "y": 1 * (np.arange(300) == 250)})
    assert "clearly" not in ihml.score_bands(given_scores(table)).summary()


def test_the_share_that_the_largest_errors_carry():
    errors = np.random.default_rng(0).lognormal(0, 1.5, 1000)
    said = ihml.performance(
        given_scores(pd.DataFrame({"p": errors, "y": np.arange(1000) % 2 / 10}))
    ).summary()
    squares = np.sort((errors - np.arange(1000) % 2 / 10) ** 2)
    assert f"10 largest errors make up {squares[-10:].sum() / squares.sum():.0%}" in said


@pytest.mark.parametrize(("slope", "shift"), [(0, 0.5), (1e-4, 0)])
def test_a_model_that_hardly_varies_does_not_beat_the_baseline(slope, shift):
    X = normal_table(4000, 1)
    y = 3 * X["x0"].to_numpy() + np.random.default_rng(1).normal(size=4000)
    ex = ihml.Explainer(lambda X: 0.4 * shift + slope * X["x0"], X[:2000], y[:2000])
    assert check("baseline", ex, ex.on(X[2000:], y[2000:] + shift))["status"] == "flagged"


def test_calibration_tests_the_overall_level():
    table = events(600, 3, shift=0.35)
    z = (table["y"] - table["p"]).sum() / np.sqrt((table["p"] * (1 - table["p"])).sum())
    ex = given_scores(events(600, 0))
    found = check("calibration", ex, ex.on(table, "y"))
    assert z > 3 and found["status"] == "flagged"
    assert f"{table['p'].mean():.0%} against {table['y'].mean():.0%}" in found["evidence"]


def test_calibration_sees_bands_that_miss_both_ways():
    random = np.random.default_rng(0)
    p = random.uniform(0.2, 0.8, 20_000)
    table = pd.DataFrame(
        {"p": p, "y": 1 * (random.random(len(p)) < p + 0.15 * np.cos((p - 0.5) * 4 * np.pi / 0.6))}
    )
    found = check("calibration", given_scores(table))
    assert found["status"] == "flagged" and "in an average band" in found["evidence"]


@pytest.mark.parametrize("name", ["baseline", "overfitting", "calibration", "segments"])
def test_a_handful_of_events_passes_nothing(name):
    ex = given_scores(events(3000, 0, level=-4))
    found = check(name, ex, ex.on(events(200, 1, level=-4), "y"))
    assert found["status"] == "not run" and found["evidence"].startswith("Too few rows to tell")


@pytest.mark.parametrize("kind", ["amount", "log of an amount", "rare class"])
def test_a_copy_of_a_skewed_target_is_a_leak(kind):
    X, random = normal_table(4000, 2), np.random.default_rng(1)
    y = random.random(4000) < 0.004 if kind == "rare class" else random.lognormal(7, 2, 4000)
    X["copy"] = {"amount": 0.03 * y, "log of an amount": np.log(y + 1e-9), "rare class": 50 * y + X["x1"]}[
        kind
    ]
    model = (LogisticRegression() if kind == "rare class" else LinearRegression()).fit(X, y)
    found = check("leak", ihml.Explainer(model, X, y))
    assert found["status"] == "flagged" and found["evidence"].startswith("copy alone explains")


@pytest.mark.parametrize(("shift", "status"), [(7, "passed"), (0, "flagged"), (-1, "flagged")])
@pytest.mark.parametrize("shops", [1, 5])
def test_only_an_earlier_target_is_a_lag(shift, status, shops):
    walks = np.random.default_rng(0).normal(size=(shops, 900)).cumsum(axis=1) + 30 * np.arange(shops)[:, None]
    table = pd.DataFrame({"shop": np.repeat(np.arange(shops), 900), "day": np.tile(np.arange(900), shops)})
    table["y"] = walks.ravel() + table["day"] / 10
    table = table.assign(p=table.groupby("shop")["y"].shift(shift)).dropna().sample(frac=0.9, random_state=0)
    found = check("leak", given_scores(table, time_column="day", id_column="shop"))
    assert found["status"] == status and ("earlier value" in found["evidence"]) == (shift > 0)


def test_training_rows_in_the_test_table_are_counted_and_stop_the_overfitting_check():
    train = events(1000, 0)
    ex = given_scores(train)
    found = ihml.findings(ex, ex.on(pd.concat([train[:160], events(640, 1)]), "y"), rows=[]).table.set_index(
        "check"
    )
    assert found["status"][["overlap", "overfitting"]].tolist() == ["flagged", "not run"]
    assert (
        "Of the 800 test rows, 160 (20%) match" in found["evidence"]["overlap"]
        and found["number"]["overlap"] == 14
    )


@pytest.mark.parametrize(("seed", "status"), [(0, "flagged"), (1, "passed")])
def test_where_rows_often_repeat_only_the_same_table_overlaps(seed, status):
    ex = given_scores(events(1000, 0).round(1).clip(0.05, 0.95).assign(y=events(1000, 0)["y"]))
    test = events(1000, seed).round(1).clip(0.05, 0.95).assign(y=events(1000, seed)["y"])
    assert check("overlap", ex, ex.on(test, "y"))["status"] == status


@pytest.mark.parametrize(("year", "status"), [(2023, "flagged"), (2024, "passed")])
def test_a_known_customer_in_a_later_period_is_a_new_row(year, status):
    train = events(500, 0).assign(customer=range(500), year=2023)
    ex = given_scores(train, id_column="customer", time_column="year")
    assert check("overlap", ex, ex.on(train.assign(year=year), "y"))["status"] == status


def test_a_segment_is_a_minority_and_its_ratio_is_that_of_the_errors():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"most": np.arange(4000) >= 100, "few": np.arange(4000) % 5 == 0})
    y = random.normal(size=4000) * np.where(X["most"], 1, 0.1) * np.where(X["few"], 2, 1)
    found = ihml.weak_segments(ihml.Explainer(lambda X: np.zeros(len(X)), X, y))
    (weak,) = found.table.itertuples()
    assert weak.segment == "few = True" and "mean absolute error" in found.summary()
    assert weak.ratio == pytest.approx(np.abs(y[X["few"]]).mean() / np.abs(y[~X["few"]]).mean())
    assert weak.weak and weak.low < 2 < weak.high


@pytest.mark.parametrize("kind", [int, float, str])
def test_coded_groups_are_compared_code_by_code(kind):
    table = events(5000, 0)
    table["code"] = np.random.default_rng(1).choice(
        [1, 2, 3, 4, 5, 6], 5000, p=[0.04, 0.06, 0.08, 0.04, 0.7, 0.08]
    )
    table["p"] = table["p"].where(table["code"] != 3, table["p"] / 2)
    ex = given_scores(table.astype({"code": kind}), threshold=0.3)
    rates = ihml.group_performance(ex, "code").table.query("metric == 'Selection rate'")
    assert rates["group"].tolist() == list("123456")
    assert rates["value"].tolist() == pytest.approx(
        (table["p"] >= 0.3).groupby(table["code"]).mean().tolist()
    )
    assert check("groups", ex, groups="code")["status"] == "flagged"


def confusion(**groups):
    """By group: the rows that are caught, missed, wrongly selected and rightly left."""
    pieces = [
        pd.DataFrame(
            {"p": np.repeat([0.8, 0.2, 0.8, 0.2], counts), "y": np.repeat([1, 1, 0, 0], counts), "g": name}
        )
        for name, counts in groups.items()
    ]
    return given_scores(pd.concat(pieces, ignore_index=True))


def test_error_rates_are_tested_where_decisions_are_alike():
    found = check("groups", confusion(a=[400, 100, 100, 400], b=[200, 300, 300, 200]), groups="g")
    assert found["status"] == "flagged" and "does not see g" in found["evidence"]
    assert "60% where g = b and 20% where g = a, a ratio of 3.0" in found["evidence"]
    assert "false positive rate" in found["evidence"] and "false negative rate" in found["evidence"]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ([80, 20, 90, 810], "would cause all of the gap"),  # the same error rates, and fewer events
        ([200, 300, 10, 490], "would cause none of the gap"),  # as many events
        ([60, 40, 45, 855], "would cause at most 81% of the gap"),  # 0.4 * 0.55 and 0.4 * 0.7, of 0.345
    ],
)
def test_a_gap_in_decisions_is_split_between_outcomes_and_model(other, words):
    said = ihml.group_performance(confusion(a=[400, 100, 50, 450], b=other), "g").summary()
    assert words in said


def test_one_group_that_is_predicted_too_low_is_named():
    table = pd.concat([events(2000, 0).assign(g="a"), events(2000, 1, shift=0.3).assign(g="b")])
    assert "clearly too low where g = b." in ihml.group_performance(given_scores(table), "g").summary()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 1000), st.floats(0.2, 30), st.integers(1, 6))
def test_the_cheapest_cut_off_is_the_cheapest_of_all(seed, price, digits):
    table = events(150, seed).round(digits).clip(0.01, 0.99).assign(y=events(150, seed)["y"])
    p, y = table["p"], table["y"]

    def cost(threshold):
        return np.where(p >= threshold, 1 - y, price * y).mean()

    found = ihml.cutoffs(given_scores(table, threshold=0.4), {"false_positive": 1, "false_negative": price})
    choices = found.choices.set_index("choice")
    assert choices["cost"]["cheapest"] == pytest.approx(min(map(cost, [*p, 1])))
    assert found.table["cost"].min() == pytest.approx(choices["cost"]["cheapest"])
    for one in choices.itertuples():
        chosen = p >= one.threshold
        assert (one.selected, one.caught, one.wrongly_selected) == (
            chosen.sum(),
            y[chosen].sum(),
            (1 - y[chosen]).sum(),
        )
        assert one.saving == pytest.approx(cost(0.4) - cost(one.threshold))


@pytest.mark.parametrize(
    ("rows", "threshold", "words"),
    [
        (3000, 0.6, "is worthwhile"),
        (400, 0.24, "too few rows to tell"),
        (100_000, 0.21, "too little to change"),
    ],
)
def test_whether_another_cut_off_is_worthwhile(rows, threshold, words):
    assert words in ihml.cutoffs(given_scores(events(rows, 0), threshold=threshold), COSTS).summary()


def test_a_comparison_uses_each_models_cut_off_and_the_costs():
    table = events(3000, 0)
    dear, cheap = (given_scores(table, threshold=one) for one in (0.6, 0.2))
    found = ihml.compare_scores(dear, cheap, costs=COSTS).overall.set_index("aspect")
    costs = [np.where(table["p"] >= one, 1 - table["y"], 4 * table["y"]).mean() for one in (0.6, 0.2)]
    assert found["verdict"].to_dict() == {"ranking": "unclear", "probabilities": "unclear", "cost": "worse"}
    assert found["value"]["cost"] == pytest.approx(costs[0] - costs[1])


def test_models_of_different_targets_are_not_ranked():
    X = normal_table(200, 1)
    price = np.exp(X["x0"] + 1).rename("price")
    first, second = (
        ihml.Explainer(lambda X: X["x0"] + 3, X, price),
        ihml.Explainer(lambda X: X["x0"], X, np.log(price)),
    )
    with pytest.raises(ihml.NotApplicable, match="neither is ranked"):
        ihml.compare_scores(first, second)


def test_groups_with_few_events_are_not_ranked():
    table = pd.concat([events(1000, 0).assign(g="many"), events(200, 1, level=-5).assign(g="few")])
    worse = ihml.Explainer(lambda rows: 0.5 - rows["p"] / 4, table, "y", features=["p"])
    found = ihml.compare_scores(given_scores(table), worse, by="g")
    assert found.table["group"].tolist() == ["many"] and "to tell in 1 more group" in found.summary()


def test_a_later_period_is_one_finding_that_says_since_when():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": random.normal(size=7300), "day": pd.date_range("2024-01-01", periods=365).repeat(20)}
    )
    table["count"] = table["day"].dt.day_of_year
    table["y"] = 50 + 3 * table["x"] + random.normal(size=7300) + 4 * (table["day"] >= "2024-10-07")
    train, test = table[table["day"] < "2024-09-02"], table[table["day"] >= "2024-09-02"]
    ex = ihml.Explainer(
        LinearRegression().fit(train[["x", "count"]], train["y"]), train, "y", time_column="day"
    )
    found = ihml.findings(ex, ex.on(test, "y"), rows=[])
    (fault,) = found.faults.itertuples()
    assert {"overfitting", "calibration", "drift"} <= set(fault.checks)
    assert set(fault.checks) == set(
        found.table.query("status == 'flagged' and not 4 <= number <= 8")["check"]
    )
    assert fault.title == "In the later test period, predictions are too low"
    late = test[test["day"] >= "2024-10-07"]
    miss = (late["y"] - ex.predict(late)).mean()
    assert f"From 2024-10-07 on, predictions are too low by {miss:.2f}" in fault.evidence
    assert "count lies outside" in fault.evidence
