"""Each named loss against scikit-learn, and against the same loss as the user's own function."""

import numpy as np
import pytest
from scipy import special
from sklearn import metrics
from toys import Classifier, normal_table

import ihml

ROWS, FEATURES, LABELS = 120, ["x0", "x1"], ["a", "b", "c"]
RANDOM = np.random.default_rng(1)
TABLE = normal_table(ROWS, 2).assign(whole=RANDOM.integers(0, 4, ROWS), uneven=RANDOM.uniform(0.2, 3, ROWS))
NOISE = RANDOM.normal(size=ROWS)


def signal(X):
    return (2 * X["x0"] - X["x1"]).to_numpy().round(1)  # rounded, so that predictions tie


def amount(X):
    return np.exp(signal(X) / 4)


def chance(X):
    return special.expit(signal(X) + 0.05)


def is_last(y):
    return np.isin(y, ["b"]) if y.dtype.kind in "OU" else y == 1


def mean_auc(y, p, sample_weight):
    each = [metrics.roc_auc_score(y == k, p[:, j], sample_weight=sample_weight) for j, k in enumerate(LABELS)]
    return np.mean(each)


OF_NUMBERS = {
    "rmse": metrics.root_mean_squared_error,
    "mse": metrics.mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": lambda y, p, **kw: 1 - metrics.r2_score(y, p, **kw),
    "poisson": metrics.mean_poisson_deviance,
}
OF_TWO = {
    "log_loss": lambda y, p, **kw: metrics.log_loss(is_last(y), p, **kw),
    "brier": lambda y, p, **kw: metrics.brier_score_loss(is_last(y), p, **kw),
    "error": lambda y, p, **kw: metrics.zero_one_loss(is_last(y), p > 0.5, **kw),
    "auc": lambda y, p, **kw: 1 - metrics.roc_auc_score(is_last(y), p, **kw),
}
OF_THREE = {
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "error": lambda y, p, **kw: metrics.zero_one_loss(y, np.take(LABELS, p.argmax(axis=1)), **kw),
    "auc": lambda y, p, **kw: 1 - mean_auc(y, p, **kw),
}
TWO, THREE, LATENT = Classifier(signal, LABELS[:2]), Classifier(signal, LABELS), signal(TABLE) + 2 * NOISE
# The model, the target, the predictions and the losses.
KINDS = {
    "amount": (amount, np.exp(LATENT / 4), amount(TABLE), OF_NUMBERS),
    "function": (chance, (LATENT > 0) * 1, chance(TABLE), OF_TWO),
    "two": (TWO, np.take(LABELS, (LATENT > 0) * 1), TWO.predict_proba(TABLE)[:, 1], OF_TWO),
    "three": (THREE, np.take(LABELS, np.digitize(LATENT, [-1, 1])), THREE.predict_proba(TABLE), OF_THREE),
}
every_loss = pytest.mark.parametrize(("kind", "name"), [(k, name) for k in KINDS for name in KINDS[k][-1]])


def explainer(kind, weights=None):
    model, y, *_ = KINDS[kind]
    return ihml.Explainer(model, TABLE, y, features=FEATURES, weights=weights)


def numbers(ex, loss, **options):
    table = ihml.permutation_importance(ex, loss, **options).table
    return table.set_index("feature").loc[FEATURES, ["importance", "std"]].to_numpy()


@every_loss
@pytest.mark.parametrize("weights", [None, "whole", "uneven"])
def test_the_baseline_is_scikit_learns(kind, name, weights):
    _, y, predicted, losses = KINDS[kind]
    truth = losses[name](y, predicted, sample_weight=weights and TABLE[weights])
    assert ihml.permutation_importance(explainer(kind, weights), name).baseline == pytest.approx(truth)


@every_loss
@pytest.mark.parametrize(("weights", "compare"), [(None, "difference"), ("uneven", "ratio")])
def test_a_name_and_the_users_own_function_agree(kind, name, weights, compare):
    ex, loss = explainer(kind, weights), KINDS[kind][-1][name]
    options = {"repeats": 2, "compare": compare}
    own = numbers(ex, lambda y, p, sample_weight=None: loss(y, p, sample_weight=sample_weight), **options)
    assert numbers(ex, name, **options) == pytest.approx(own)
    assert own[0, 0] > (compare == "ratio")


@pytest.mark.parametrize(("weights", "tolerance"), [("whole", 1e-9), ("uneven", 0.02)])
def test_a_function_that_takes_no_weights_is_weighted_all_the_same(weights, tolerance):
    ex = explainer("amount", weights)
    own = numbers(ex, lambda y, p: np.abs(y - p).mean())
    assert own[:, 0] == pytest.approx(numbers(ex, "mae")[:, 0], rel=tolerance)


@pytest.mark.parametrize("weights", [None, "uneven"])
def test_more_is_better_for_a_function_named_score(weights):
    def fit_score(y, p, sample_weight=None):
        return metrics.r2_score(y, p, sample_weight=sample_weight)

    ex = explainer("amount", weights)
    assert numbers(ex, fit_score) == pytest.approx(numbers(ex, "r2"))


@pytest.mark.parametrize("weights", [None, "whole"])
def test_poisson_deviance_allows_counts_of_zero(weights):
    y = np.random.default_rng(2).poisson(amount(TABLE))
    assert (y == 0).any()
    ex = ihml.Explainer(amount, TABLE, y, features=FEATURES, weights=weights)
    truth = metrics.mean_poisson_deviance(y, amount(TABLE), sample_weight=weights and TABLE[weights])
    assert ihml.permutation_importance(ex, "poisson").baseline == pytest.approx(truth)
    with pytest.raises(ihml.NotApplicable, match="undefined"):
        ihml.permutation_importance(ex, "mape")


@pytest.mark.parametrize(("kind", "name"), [("amount", "auc"), ("two", "rmse")])
def test_a_loss_for_another_kind_of_target_is_refused(kind, name):
    with pytest.raises(ihml.IhmlError, match=name):
        ihml.permutation_importance(explainer(kind), name)
