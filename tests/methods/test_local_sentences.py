"""What is said of single rows, read back from the sentence and tried on the model itself."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import ihml
from ihml.results.cases import amounts_apart

SEEDED = settings(max_examples=8, derandomize=True, deadline=None)
NUMBER = r"[−+]?[\d,]*\.?\d+"


def read(text):
    return float(text.replace(",", "").replace("−", "-").removesuffix("%"))


@SEEDED
@given(seed=st.integers(0, 999), size=st.sampled_from([0.01, 1, 30_000]), share=st.floats(0.5, 0.99))
def test_the_printed_change_works_and_is_the_smallest(seed, size, share):
    X = pd.DataFrame({"x": np.sort(np.random.default_rng(seed).lognormal(size=800)) * size})
    needed = X["x"].quantile(share)
    found = ihml.counterfactuals(ihml.Explainer(lambda X: X["x"], X), [0], (needed, None))
    pattern = f"to ({NUMBER}) would bring the prediction to ({NUMBER}), which meets the goal of ({NUMBER})"
    printed, prediction, goal = map(read, re.search(pattern, found.summary()).groups())
    assert needed <= printed <= 1.011 * needed and printed == found.table["new_value"].item()
    assert goal <= prediction == pytest.approx(printed, rel=0.01)
    assert not found.exact and "not exhaustive" in found.sampling_note()


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"debt": random.random(400)})
    y = pd.Series(np.where(random.random(400) < X["debt"] ** 2, "yes", "no"), name="deny")
    model = LogisticRegression().fit(X, y)
    return ihml.Explainer(model, X, y, threshold=0.2), model


@pytest.mark.parametrize("row", range(4))
def test_the_sentence_names_the_decision_that_the_printed_value_gets(loans, row):
    ex, model = loans
    pattern = (
        f"to ({NUMBER}) would alter the decision to (.+), with the probability of deny = yes at ({NUMBER})%"
    )
    value, decision, chance = re.search(pattern, ihml.counterfactuals(ex, [row]).summary()).groups()
    before, after = model.predict_proba(pd.DataFrame({"debt": [ex.X["debt"][row], read(value)]}))[:, 1]
    assert (before >= 0.2) != (after >= 0.2) == (read(chance) >= 20)
    assert decision == ("deny = yes" if after >= 0.2 else "deny = no") and after == pytest.approx(
        0.2, abs=0.002
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(edge=st.floats(0.002, 0.99), gap=st.sampled_from([1e-2, 1e-4, 1e-7]), side=st.sampled_from([-1, 1]))
def test_a_probability_prints_on_its_own_side_of_the_cut_off(loans, edge, gap, side):
    text, _ = amounts_apart(loans[0].subject, edge * (1 + side * gap), [edge])
    assert np.sign(read(text.split()[-1]) - 100 * edge) == side


def test_a_gap_is_filled_with_the_least_that_works():
    X = pd.DataFrame({"income": [np.nan, *range(50, 100)]})
    ex = ihml.Explainer(lambda X: X["income"].fillna(0), X)
    assert ihml.counterfactuals(ex, [0], (70, None), {"income": "up"}).table["new_value"].tolist() == [70]


def test_a_square_moves_with_its_root_or_not_at_all():
    X = pd.DataFrame({"years": np.arange(300) % 30}).assign(square=lambda X: X["years"] ** 2)
    ex = ihml.Explainer(lambda X: X["years"] + X["square"], X)
    table = ihml.counterfactuals(ex, [0], (100, None)).table
    assert table[["feature", "new_value"]].to_numpy().tolist() == [["years", 10], ["square", 100]]
    for name in X:
        alone = ihml.counterfactuals(ex, [0], (100, None), {name: "any"})
        assert alone.table.empty and f"left alone: {name}." in alone.summary()
        assert "could change" not in alone.summary()


def test_repeated_rows_tie_no_columns():
    X = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
    ex = ihml.Explainer(lambda X: X["b"], pd.concat([X] * 3, ignore_index=True))
    assert ihml.counterfactuals(ex, [X["b"].argmin()], (0.5, None)).table["feature"].tolist() == ["b"]


def test_a_plausible_option_comes_before_a_smaller_one():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((1500, 2)), columns=["a", "free"])
    X["twin"] = X["a"] + random.normal(0, 0.01, len(X))
    ex = ihml.Explainer(lambda X: 2 * X["a"] + X["free"], X)
    row = pd.DataFrame({"a": [0.2], "free": 0.1, "twin": 0.2})
    found = ihml.counterfactuals(ex, row, (1.2, None), max_changes=1)
    assert found.table[["feature", "plausible"]].to_numpy().tolist() == [["free", True], ["a", False]]
    assert "far from any row" in ihml.counterfactuals(ex, row, (1.2, None), {"a": "any"}).summary()


@pytest.mark.parametrize("method", [ihml.shapley, ihml.break_down])
@SEEDED
@given(seed=st.integers(0, 999))
def test_a_reading_quotes_the_largest_contributions(method, seed):
    random = np.random.default_rng(seed)
    X, slopes = pd.DataFrame(random.normal(size=(40, 5)), columns=list("abcde")), random.normal(size=5)
    text = method(ihml.Explainer(lambda X: X @ slopes, X), [0]).summary()
    truth = ((X.iloc[0] - X.mean()) * slopes).sort_values(key=abs, ascending=False)
    told = {name: read(amount) for name, amount in re.findall(rf"(\w) = {NUMBER} \(({NUMBER})\)", text)}
    assert told and list(told) == list(truth.index[: len(told)])
    assert told == pytest.approx(truth[: len(told)].to_dict(), rel=0.01)
    ends = map(read, re.search(f"is ({NUMBER}), against an average of ({NUMBER})", text).groups())
    assert list(ends) == pytest.approx([X.iloc[0] @ slopes, X.mean() @ slopes], rel=0.01)


def test_a_what_if_curve_passes_through_a_given_value():
    X = pd.DataFrame({"x": np.arange(50.0), "town": ["a", "b"] * 25})
    ex = ihml.Explainer(lambda X: 2 * X["x"], X)
    table = ihml.what_if(ex, 3, ["x", "town"], {"x": 77.5, "town": "a"}).table
    assert table.query("feature == 'x'")["prediction"].iloc[-1] == 155
    assert table.query("own")["value"].tolist() == [3, "b"]


def test_a_row_scores_neither_lower_nor_higher_than_itself():
    X = pd.DataFrame({"x": np.arange(1.0, 11)})
    ex = ihml.Explainer(lambda X: X["x"] * (1 + 1e-15 * (len(X) == 1)), X)
    assert ihml.describe_case(ex, 9).lower == pytest.approx(0.9)
