"""Models that misbehave, the parity gate, and the stated limits."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, NuSVR
from sklearn.tree import DecisionTreeRegressor
from toys import normal_table

import ihml
from ihml.engines.choose import by_kernel

X = normal_table(50, 3)


def only_real_rows(rows):
    return np.where(rows["x0"].map(dict(zip(X["x0"], X["x1"], strict=True))) == rows["x1"], 1.0, np.nan)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: 1 / 0, "failed on the table .ZeroDivisionError"),
        (lambda rows: rows["x0"] / (len(rows) < 99 or 1 / 0), "failed on .* rows .ZeroDivisionError"),
        (lambda rows: np.full(len(rows), np.nan), "NaN or infinity"),
        (only_real_rows, "NaN or infinity"),
        (lambda rows: np.zeros(3), r"the shape \(3,\) for 50 rows"),
        (lambda rows: np.random.default_rng().normal(size=len(rows)), "differ from call to call"),
        (lambda rows: rows["x0"] - rows["x0"].mean(), "depends on the other rows"),
        (
            lambda rows: (rows["x0"] > rows["x1"]).astype("category").cat.codes,
            r"row \d+ gets 1 among others, and 0 alone",
        ),
    ],
)
def test_a_faulty_model_is_named(model, message):
    with pytest.raises(ihml.IhmlError, match=message):
        ihml.partial_dependence(ihml.Explainer(model, X), "x0")


def test_the_gate_turns_away_trees_that_are_not_the_whole_model():
    class Floored(DecisionTreeRegressor):
        def predict(self, rows):
            return np.where(rows["x2"] == 0, 9, super().predict(rows))  # no real row shows it

    ex = ihml.Explainer(Floored().fit(X, X["x0"]), X)
    assert ex.engine.name == "black box" and "did not reproduce" in ex.engine.reason
    assert ihml.partial_dependence(ex, "x2", grid=[0]).table["prediction"][0] == pytest.approx(9)


def test_a_pipeline_without_probabilities_is_still_encoded_once():
    model = make_pipeline(StandardScaler(), SVC()).fit(X, X["x0"] > 0)
    ex = ihml.Explainer(model, X)
    assert "run once" in ex.engine.reason
    assert ex.predict(scale="link") == pytest.approx(model.decision_function(X))


def test_processes_give_the_same_numbers():
    table = normal_table(1000, 3)
    one, two = (
        ihml.ice(ihml.Explainer(lambda rows: rows.prod(axis=1), table, n_jobs=n), "x0") for n in (1, 2)
    )
    pd.testing.assert_frame_equal(one.table, two.table)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ihml.Explainer(len, np.broadcast_to(0.0, (50_000_001, 100))),
        lambda: ihml.Explainer(len, np.zeros((2, 10_001))),
        lambda: ihml.Explainer(lambda rows: np.full((len(rows), 1001), 1 / 1001), X),
        lambda: ihml.partial_dependence(
            ihml.Explainer(LinearRegression().fit(X, X["x0"]), X), tuple(X), grid=50
        ),
    ],
)
def test_input_past_a_limit_is_refused(call):
    with pytest.raises(ihml.IhmlError, match="past ihml's limit"):
        call()


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(21 * 10**9)  # a hole, which takes no space
    with pytest.raises(ihml.IhmlError, match="past ihml's limit"):
        ihml.read_table(tmp_path / "huge.csv")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize(
    "machine", [SVC(probability=True), SVC(kernel="poly", degree=2), NuSVR(kernel="sigmoid"), SVR(C=5)]
)
def test_a_kernel_by_matrix_products_gives_the_machines_own_curves(machine, as_sparse):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=list("abc"))
    y = (X["a"] * X["b"] > 0).astype(int) + (X["c"] > 1)
    steps = [StandardScaler(), FunctionTransformer(sparse.csr_matrix)] if as_sparse else []
    model = make_pipeline(*steps, clone(machine)).fit(X, y)
    ex = ihml.Explainer(model, X, y)
    assert ex.engine.workers.model.respond.func is by_kernel
    own = ihml.Explainer(model, X, y, engine="black box")
    np.testing.assert_allclose(ihml.ice(ex, "a").table["prediction"], ihml.ice(own, "a").table["prediction"])
