"""What is said when models, methods or features are set side by side."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from toys import normal_table

import ihml
from ihml.core.wording import numbered


@pytest.mark.parametrize("classes", [False, True])
def test_a_comparison_agrees_with_a_plain_paired_bootstrap(classes):
    X, random = normal_table(800, 3), np.random.default_rng(1)
    y = X["x0"] + 0.4 * X["x1"] + random.normal(size=len(X))
    y, link, score = (
        (1 * (y > 0), expit, roc_auc_score) if classes else (y, np.array, root_mean_squared_error)
    )
    full, short = (lambda rows: link(rows["x0"] + 0.4 * rows["x1"])), (lambda rows: link(rows["x0"]))
    found = ihml.compare_scores(
        ihml.Explainer(short, X, y, name="Short"), ihml.Explainer(full, X, y, name="Full")
    )

    def gap(rows):
        return score(y[rows], short(X.iloc[rows])) - score(y[rows], full(X.iloc[rows]))

    gaps = [gap(random.integers(len(X), size=len(X))) for _ in range(400)]
    assert found.table["value"][0] == pytest.approx(gap(np.arange(len(X))))
    assert list(found.table.loc[0, ["low", "high"]]) == pytest.approx(
        np.quantile(gaps, [0.0125, 0.9875] if classes else [0.025, 0.975]), abs=0.5 * np.std(gaps)
    )
    assert "of Full is clearly better than that of Short" in found.summary()


def test_a_model_does_not_beat_itself():
    X = normal_table(50, 2)
    ex = ihml.Explainer(lambda rows: rows["x0"], X, X["x1"])
    assert ihml.compare_scores(ex, ex).summary().endswith("have the same RMSE.")


def test_a_wide_gap_in_rank_is_named_though_it_starts_from_a_near_tie():
    X = normal_table(200, 12)

    def importance(slopes):
        return ihml.pd_importance(ihml.Explainer(lambda rows: rows.to_numpy() @ slopes, X), grid=[0, 1])

    one = np.array([90, 80, 70, 60, 50, 49, 6, 5, 4, 3, 2, 1.0])
    other = np.array([90, 80, 70, 60, 0.5, 49, 48, 5, 4, 3, 2, 1.0])
    said = ihml.agreement({"One": importance(one), "Other": importance(other)}).summary()
    assert "The rank of x4 runs from 5 in One to 12 in Other." in said


def test_a_dendrogram_cuts_no_group():
    X = normal_table(300, 6)
    X = X.assign(x1=X["x0"] + 0.1 * X["x1"], x2=X["x0"] + 0.6 * X["x2"], x4=X["x3"] + 0.2 * X["x4"])
    ax = ihml.correlation(ihml.Explainer(lambda rows: rows["x0"], X)).plot(top=3)
    assert {label.get_text() for label in ax.get_yticklabels()} == {"x0", "x1", "x2"}
    assert ax.get_ylabel() == "3 of 6"


def test_an_importance_that_rests_on_gaps_says_so():
    X = pd.DataFrame({"a": [1, 2, 3, np.nan], "b": [1, 2, 3, 4]})
    said = ihml.pd_importance(ihml.Explainer(lambda rows: rows["a"].fillna(50) + rows["b"], X)).summary()
    assert "For a, most of that comes from where the value is missing." in said


def test_two_models_share_one_scale():
    X = normal_table(40, 3)
    both = [ihml.Explainer(lambda rows, k=k: k * rows["x0"], X, name=f"Times {k}") for k in (1, 5)]
    for ax in (ihml.shapley(both, [0]).plot(), ihml.shapley(both).plot(), ihml.lime(both, [0]).plot()):
        first, second = ax.figure.axes[:2]
        assert first.get_xlim() == second.get_xlim()


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["a", "b", "a (2)", "a (3)", "a (2) (2)"])))
def test_numbered_names_all_differ(names):
    found = numbered(names)
    assert len(set(found)) == len(names)
    assert all(new.startswith(old) for old, new in zip(names, found, strict=True))
    assert found == names or len(set(names)) < len(names)


def test_probabilities_that_rank_alike_are_told_apart_by_their_loss():
    X = normal_table(2000, 1)
    y = X["x0"].to_numpy() + np.random.default_rng(1).logistic(size=len(X)) > 0
    high, right = (ihml.Explainer(lambda X, by=by: expit(X["x0"] + by), X, y, name=f"M{by}") for by in (1, 0))
    found = ihml.compare_scores(high, right)
    assert (found.verdict, found.loss_verdict) == ("unclear", "worse")
    gap = log_loss(y, high.predict()) - log_loss(y, right.predict())
    assert f"log loss of M0 is clearly better than that of M1, by {gap:.3f}" in found.summary()
