"""Every method gives a table, sentences and a figure for every kind of model and column, or says why not."""

import re
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
from toys import Classifier, every_kind, score

import ihml

X = every_kind()
MODELS = {
    "amount": score,
    "binary": Classifier(score, ["no", "yes"]),
    "classes": Classifier(score, list("abc")),
}
METHODS = {
    "permutation": ihml.permutation_importance,
    "dependence": lambda ex: ihml.partial_dependence(ex, list(ex.features)),
    "two-way": lambda ex: ihml.partial_dependence(ex, ex.features[-2:], grid=4),
    "three-way": lambda ex: ihml.partial_dependence(ex, ex.features[4:7] or ex.features, grid=4),
    "ice": lambda ex: ihml.ice(ex, list(ex.features)[3:7] or ex.features[0], center=True, scale="link"),
    "ale": lambda ex: ihml.ale(ex, list(ex.features)),
    "pd importance": ihml.pd_importance,
    "pd interaction": partial(ihml.pd_interaction, grid=3),
    "h": ihml.h_statistic,
    "h pairs": ihml.h_pairwise,
    "shapley": partial(ihml.shapley, method="sampling", n_samples=8),
    "pairs": partial(ihml.shapley_interactions, rows=[1], n_samples=8),
    "kernel": partial(ihml.shapley, rows=[1], method="kernel"),
    "break down": partial(ihml.break_down, rows=[1], direction="down"),
    "lime": partial(ihml.lime, rows=[1], n_permutations=300, tune=True),
    "performance": ihml.performance,
    "data": ihml.describe_data,
    "correlation": ihml.correlation,
    "drift": lambda ex: ihml.drift(ex, ex),
    "groups": lambda ex: ihml.group_performance(ex, ex.features[0]),
    "findings": ihml.findings,
    "fidelity": ihml.fidelity,
    "overview": ihml.feature_overview,
    "profile": lambda ex: ihml.feature_profile(ex, ex.features[-1]),
    "profile of dates": lambda ex: ihml.feature_profile(ex, ex.features[-4:][0], expected="increasing"),
    "case": partial(ihml.describe_case, rows=1),
    "what if": lambda ex: ihml.what_if(ex, 1, list(ex.features)),
    "counterfactuals": lambda ex: ihml.counterfactuals(ex, [0, 1], None if ex.classes else (3.5, None)),
    "groups of features": lambda ex: ihml.shapley(ex, groups={"some": ex.features[:3]}, n_samples=8),
}


def explainer(task, shape):
    model = MODELS[task]
    y = score(X) + X.index % 3 if task == "amount" else np.roll(model.predict(X), 1)
    if shape == "two rows":
        return ihml.Explainer(model, X[:2], y[:2], effort=0.05)
    if shape == "one feature":
        alone = lambda rows: rows["size"].fillna(2).to_numpy()  # noqa: E731
        model = alone if task == "amount" else Classifier(alone, model.classes_)
    return ihml.Explainer(model, X[["size"]] if shape == "one feature" else X, y, effort=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["every column", "one feature", "two rows"])
def test_it_works_or_says_why_not(method, shape):
    for task in MODELS:
        try:
            result = METHODS[method](explainer(task, shape))
        except ihml.NotApplicable:
            assert shape == "one feature" and method in ("pd interaction", "h pairs", "pairs", "correlation")
            continue
        assert len(result.table) or method == "counterfactuals" or (method, shape) == ("lime", "two rows")
        assert result.summary().endswith(".") and not re.search(
            r"\bnan\b|NaN|undefined|<NA>", result.summary()
        )
        figure = result.plot().figure
        if shape == "every column" and task == "classes":
            figure.canvas.draw()
        plt.close(figure)


def test_models_share_a_figure_and_a_scale():
    pair = [
        ihml.Explainer(model, X)
        for model in (MODELS["binary"], Classifier(lambda rows: -score(rows), ["no", "yes"]))
    ]
    result = ihml.partial_dependence(pair, "count")
    assert list(result.table["model"].unique()) == ["Classifier", "Classifier (2)"]
    curves = result.table["prediction"].to_numpy().reshape(2, -1)
    assert curves.sum(axis=0) == pytest.approx(1)
    drawn = [line.get_ydata() for line in result.plot(plt.subplots()[1]).lines]
    assert all(any(np.array_equal(curve, line) for line in drawn) for curve in curves)


@pytest.mark.parametrize("kind", ["heatmap", "contour", "lines"])
def test_each_kind_of_surface_names_both_features(kind):
    figure = ihml.partial_dependence(explainer("amount", ""), ("count", "day"), grid=5).plot(kind=kind).figure
    texts = " ".join(text.get_text() for text in figure.findobj(plt.Text))
    assert "count" in texts and "day" in texts
