"""What must hold whatever the implementation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import Products, matrix, normal_table

import ihml

X = normal_table(60, 4)


def additive(rows):
    return np.sin(rows["x0"]) + rows["x1"] ** 2 - 2 * rows["x2"]


def tangled(rows):
    return rows["x0"] * rows["x1"] * rows["x2"] + np.abs(rows["x0"]) + rows["x1"]


def test_an_additive_model_has_no_interactions():
    ex = ihml.Explainer(additive, X)
    for result in (ihml.h_statistic(ex), ihml.h_pairwise(ex), ihml.pd_interaction(ex)):
        assert not result.table["strength"].any()
    terms = np.column_stack([np.sin(X["x0"]), X["x1"] ** 2, -2 * X["x2"], 0 * X["x3"]])
    assert matrix(ihml.shapley(ex)) == pytest.approx(terms - terms.mean(axis=0))


def test_an_unused_feature_gets_zero_everywhere():
    ex = ihml.Explainer(tangled, X, tangled(X) + X["x3"])
    results = {
        "importance": [ihml.permutation_importance(ex), ihml.pd_importance(ex)],
        "strength": [
            ihml.h_statistic(ex),
            ihml.h_pairwise(ex, "x3"),
            ihml.pd_interaction(ex, [("x3", "x0")]),
        ],
        "effect": [ihml.ale(ex, "x3")],
        "prediction": [ihml.ice(ex, "x3", center=True)],
        "contribution": [
            *(ihml.shapley(ex, [0], method) for method in ("exact", "sampling", "kernel")),
            *(ihml.break_down(ex, [0], direction) for direction in ("up", "down", "once")),
        ],
    }
    for column, found in results.items():
        for result in found:
            assert result.table.query("feature == 'x3'")[column].abs().max() < 1e-12, result.title


@pytest.mark.parametrize("method", ["sampling", "kernel"])
def test_samplers_converge_and_their_errors_cover(method):
    model, table = Products(12, triples=8), normal_table(100, 12)
    truth, ex = model.shapley(table[:25], table), ihml.Explainer(model, table)
    few, many = (ihml.shapley(ex, range(25), method, n_samples=count) for count in (300, 4800))
    misses = [np.abs(matrix(result) - truth) for result in (few, many)]
    assert misses[1].mean() < 0.4 * misses[0].mean() and misses[1].max() < 0.05 * np.abs(truth).max()
    for result, miss in zip((few, many), misses, strict=True):
        assert 0.85 < np.mean(miss <= 1.96 * matrix(result, "std_error") + 1e-12) <= 0.995
        assert result.baseline + matrix(result).sum(axis=1) == pytest.approx(model(table[:25]))


def test_errors_cover_the_sampling_of_the_background():
    model, table = Products(6, triples=4), normal_table(5000, 6)
    truth, covered = model.shapley(table[:1], table), []
    for seed in range(25):
        result = ihml.shapley(ihml.Explainer(model, table, background=200, seed=seed), [0], "exact")
        covered.append(np.abs(matrix(result) - truth) <= 1.96 * matrix(result, "std_error"))
    assert 0.87 < np.mean(covered) < 1


def test_a_wide_function_is_explained_within_its_budget():
    model, table = Products(80, triples=20), normal_table(5000, 80)
    ex = ihml.Explainer(model, table)
    ours, truth = matrix(ihml.shapley(ex, [0])), model.shapley(table[:1], table)
    assert np.abs(ours - truth).max() < 0.05 * np.abs(truth).max()
    assert model.predicted < ex.sampling.budget


@pytest.mark.parametrize("selection", ["forward_selection", "highest_weights", "lasso_path", "tree"])
@pytest.mark.parametrize("distance", ["gower", "euclidean", "manhattan"])
def test_lime_recovers_a_local_model(selection, distance):
    table = normal_table(400, 5).assign(kind=np.tile(["a", "b"], 200))
    edge = np.sort(table["x1"])[299]
    case = table[:1].assign(x1=edge + 0.3)
    ex = ihml.Explainer(lambda rows: 1 + 5 * (rows["x1"] > edge) - 3 * (rows["kind"] == "a"), table)
    result = ihml.lime(ex, case, n_features=2, selection=selection, distance=distance)
    assert result.table.set_index("feature")["weight"].to_dict() == pytest.approx(
        {"x1": 5, "kind": -3}, abs=0.01
    )
    assert result.fit[["r2", "intercept", "stability"]].to_numpy()[0] == pytest.approx([1, 1, 1], abs=0.01)


def test_lime_does_not_crown_a_rare_level_that_the_model_ignores():
    table = normal_table(600, 12).assign(**{f"rare{k}": np.arange(600) == k + 1 for k in range(8)})
    ex = ihml.Explainer(lambda rows: rows.iloc[:, :12].sum(axis=1), table)
    assert ihml.lime(ex, [0]).table["feature"].str.startswith("x").all()


def test_tuning_never_settles_on_a_kernel_that_holds_no_rows():
    ex = ihml.Explainer(Products(30, triples=3), normal_table(300, 30))
    narrow = {"distance": "euclidean", "kernel_width": 0.3}
    assert ihml.lime(ex, [0], **narrow).fit["effective_size"][0] < 100
    assert ihml.lime(ex, [0], tune=True, **narrow).fit["effective_size"][0] >= 100


def test_lime_finds_the_words_and_the_pixels_that_count():
    text = ihml.lime_text(
        lambda texts: [2 * ("good" in t) - ("dull" in t) for t in texts], "a good if dull book", 2
    )
    assert text.table.set_index("feature")["weight"].to_dict() == pytest.approx(
        {"good": 2, "dull": -1}, abs=0.01
    )
    picture = np.zeros((24, 24))
    picture[:8, :8] = 1
    image = ihml.lime_image(lambda images: images[:, :8, :8].mean(axis=(1, 2)), picture, 9, n_features=1)
    assert int(image.table["feature"][0]) == image.segments[3, 3]
    assert text.plot().figure is not image.plot().figure


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(st.integers(1, 3), min_size=12, max_size=12))
def test_a_weight_of_two_is_a_duplicated_row(weights):
    table = X[:12].assign(w=weights, y=tangled(X[:12]) + X["x3"][:12])
    copies = pd.concat([table, table.loc[table.index.repeat(table["w"] - 1)]]).drop(columns="w")
    weighted, repeated = (
        ihml.Explainer(tangled, table, "y", weights="w"),
        ihml.Explainer(tangled, copies, "y"),
    )
    for method, column in [
        (lambda ex: ihml.partial_dependence(ex, ("x0", "x1"), grid=4), "prediction"),
        (lambda ex: ihml.ale(ex, "x0", bins=3), "effect"),
        (lambda ex: ihml.pd_importance(ex, grid=4), "importance"),
        (lambda ex: ihml.pd_interaction(ex, grid=4), "strength"),
        (ihml.h_statistic, "h"),
        (ihml.h_pairwise, "h"),
        (lambda ex: ihml.shapley(ex, [0]), "contribution"),
        (lambda ex: ihml.break_down(ex, [0]), "contribution"),
        (ihml.performance, "value"),
        (ihml.correlation, "correlation"),
    ]:
        assert sorted(method(weighted).table[column]) == pytest.approx(sorted(method(repeated).table[column]))


def test_permutation_importance_of_a_linear_model():
    """Shuffling a column of slope b raises the squared error by 2 b² times its variance."""
    table = normal_table(4000, 3)
    y = table @ [3, 1, 0] + np.random.default_rng(1).normal(size=4000)
    ex = ihml.Explainer(lambda rows: rows @ [3, 1, 0], table, y)
    found = ihml.permutation_importance(ex, "mse")
    assert list(found.table["importance"]) == pytest.approx([18, 2, 0], rel=0.06)
    ratio = ihml.permutation_importance(ex, lambda y, guess: np.mean((y - guess) ** 2), "ratio")
    assert list(ratio.table["importance"]) == pytest.approx(
        list(1 + found.table["importance"] / found.baseline)
    )
    grouped = ihml.permutation_importance(ex, "mse", sample_frac=0.5, groups={"both": ["x0", "x1"]})
    assert grouped.rows_used == 2000 and grouped.table["importance"][0] == pytest.approx(20, rel=0.1)


def test_directions_and_reasons():
    ex = ihml.Explainer(lambda rows: rows["x0"] * np.sign(rows["x1"]) + 2 * rows["x2"], X)
    shares = ihml.expected_directions(ex, {"x0": "increasing", "x2": "increasing"}).table["share"]
    assert list(shares) == pytest.approx([np.mean(X["x1"] < 0), 0])
    plain = ihml.Explainer(lambda rows: rows @ [1, -1, 2, 3], X)
    reasons = ihml.adverse_reasons(plain, X[:1] * 0 + 1, "high", background=X[:1] * 0, most=2).table
    assert reasons[["feature", "contribution"]].to_numpy().tolist() == [
        ["x3", pytest.approx(3)],
        ["x2", pytest.approx(2)],
    ]
