"""Every method on every engine, against plain loops over the model's own predictions."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from zoo import ZOO, fitted, own_prediction, own_step

import ihml
from ihml.engines.trees import ensemble

pytestmark = pytest.mark.filterwarnings("ignore")
FEW = settings(
    max_examples=2,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=HealthCheck,
)


class Naive:
    """The model's prediction for every row with every set of columns from every other row."""

    def __init__(self, model, X, weights, scale):
        self.names, self.shares, n = list(X), weights / weights.sum(), len(X)
        sets = list(product([False, True], repeat=len(self.names)))
        donor, row = np.divmod(np.arange(n * n), n)
        hybrids = [
            pd.DataFrame(
                {name: X[name].array[donor if fix else row] for name, fix in zip(X, fixed, strict=True)}
            )
            for fixed in sets
        ]
        values = own_prediction(model, pd.concat(hybrids, ignore_index=True), scale).reshape(len(sets), n, n)
        self.values = {
            frozenset(X.columns[list(fixed)]): one for fixed, one in zip(sets, values, strict=True)
        }
        self.slack = 2e-5 * float(1 + np.abs(values).max())

    def worth(self, *names):
        """(rows,): the mean prediction with these columns fixed at each row's values."""
        return self.values[frozenset(names)] @ self.shares

    def strength(self, residual):
        return np.sqrt((residual - residual @ self.shares) ** 2 @ self.shares)

    def overall(self, name):
        return self.strength(self.worth(*self.names) - self.worth(name) - self.worth(*{*self.names} - {name}))

    def pairwise(self, first, second):
        return self.strength(self.worth(first, second) - self.worth(first) - self.worth(second))

    def shapley(self, players=None):
        players = players or [(name,) for name in self.names]
        orders, values = list(permutations(players)), dict.fromkeys(players, 0.0)
        for order in orders:
            for k, own in enumerate(order):
                before = sum(order[:k], ())
                values[own] += (self.worth(*before, *own) - self.worth(*before)) / len(orders)
        return np.column_stack(list(values.values()))

    def pairs(self):
        """(rows, features, features), from every order in which a pair may join the others as one."""
        values = np.zeros((len(self.shares), len(self.names), len(self.names)))
        for (j, first), (k, second) in permutations(enumerate(self.names), 2):
            orders = list(permutations(name for name in self.names if name != second))
            for before in (order[: order.index(first)] for order in orders):
                alone = self.worth(*before, first) + self.worth(*before, second) - self.worth(*before)
                values[:, j, k] += (self.worth(*before, first, second) - alone) / len(orders) / 2
        return values + (self.shapley() - values.sum(axis=2))[:, :, None] * np.eye(len(self.names))

    def check(self, ours, truth):
        assert np.asarray(ours, dtype=float) == pytest.approx(np.asarray(truth), abs=self.slack)


def as_matrices(result, rows, column="contribution"):
    table = result.table
    values = np.zeros((rows, *[len(table["feature"].cat.categories)] * 2))
    values[table["row"], table["feature"].cat.codes, table["feature_2"].cat.codes] = table[column]
    return values


def check_break_down(ex, naive, row, direction, scale):
    """Each step is measured rightly, and no other step would have been better."""
    steps = ihml.break_down(ex, [row], direction, scale=scale).table
    order = list(steps["feature"])

    def mean(*names):
        return naive.worth(*names)[row]

    naive.check(steps["cumulative"], [mean(*order[: k + 1]) for k in range(len(order))])
    for k, name in enumerate(order):
        if direction == "down":
            merits = {one: -abs(mean(*{*order[: k + 1]} - {one}) - mean(*order)) for one in order[: k + 1]}
        else:
            before = order[:k] if direction == "up" else []
            merits = {one: abs(mean(*before, one) - mean()) for one in order[k:]}
        naive.check(merits[name], max(merits.values()))


def check_deterministic_methods(ex, naive, scale):
    X = ex.X
    naive.check(ex.predict(scale=scale), naive.worth(*X))
    all_curves = ihml.pd_importance(ex, grid=99, scale=scale).dependence(top=99).table
    for name in X:
        lines = ihml.ice(ex, name, grid=99, scale=scale).table
        curve = ihml.partial_dependence(ex, name, grid=99, scale=scale).table
        donors = [(X[name].isna() if pd.isna(one) else X[name] == one).idxmax() for one in curve["value"]]
        naive.check(curve["prediction"], naive.worth(name)[donors])
        naive.check(lines["prediction"], naive.values[frozenset([name])][donors].T.ravel())
        together = all_curves[all_curves["feature"] == name]
        naive.check(together["prediction"], naive.worth(name)[donors])
    surface = ihml.partial_dependence(ex, ("a", "c"), grid=99, scale=scale).table
    at_rows = X.merge(surface, "left", left_on=["a", "c"], right_on=["value", "value_2"])
    naive.check(at_rows["prediction"], naive.worth("a", "c"))

    overall = ihml.h_statistic(ex, scale).table
    naive.check(overall["strength"], [naive.overall(name) for name in overall["feature"]])
    pairs = ihml.h_pairwise(ex, scale=scale).table.set_index(["feature", "feature_2"])["strength"]
    naive.check(pairs[list(combinations(X, 2))], [naive.pairwise(*pair) for pair in combinations(X, 2)])
    naive.check(ihml.shapley(ex, method="exact", scale=scale).table["contribution"], naive.shapley().ravel())
    players = [("a", "c"), *((name,) for name in X.columns.drop(["a", "c"]))]
    grouped = ihml.shapley(ex, method="exact", scale=scale, groups={"both": ["a", "c"]}).table
    grouped = grouped.pivot(index="row", columns="feature", values="contribution")
    naive.check(grouped[["both", *X.columns.drop(["a", "c"])]], naive.shapley(players))
    naive.check(as_matrices(ihml.shapley_interactions(ex, range(len(X)), scale), len(X)), naive.pairs())
    curves, whole = [], naive.worth(*X)
    for line in ihml.fidelity(ex, scale=scale).table.itertuples() if np.ptp(whole) > naive.slack else ():
        curves.append(naive.worth(line.feature))
        naive.check(np.sqrt(1 - line.share) * naive.strength(whole), naive.strength(whole - sum(curves)))
    for row, direction in enumerate(("up", "down", "once")):
        check_break_down(ex, naive, row, direction, scale)


@pytest.mark.parametrize("name", ZOO)
@FEW
@given(seed=st.integers(0, 9999))
def test_every_method_agrees_with_plain_loops(name, seed):
    model, X, y = fitted(name, seed)
    random = np.random.default_rng(seed)
    rows = random.permutation(len(X))[:14]
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows]
    if hasattr(model, "steps"):  # its encoder ignores levels that it never saw
        X["kind"] = X["kind"].cat.add_categories("new").mask(X.index == 1, "new")
    weights = random.integers(1, 4, len(X)) if seed % 2 else np.ones(len(X))
    options = {"weights": "w", "output": 2 if ZOO[name].task == "classes" else None}
    ex = ihml.Explainer(model, X.assign(w=weights), y, **options)
    assert ex.engine.name == ZOO[name].engine, ex.engine.reason
    assert ex.engine.adds_up(ex.output(None)) == ZOO[name].adds_up
    for scale in {"response", ex.model.additive_scale}:
        check_deterministic_methods(ex, Naive(model, X, weights, scale), scale)

    # A function hides everything, so the random methods must draw the same and predict the same.
    call = (
        type(model).predict_proba
        if hasattr(model, "predict_proba")
        else lambda m, X: own_prediction(m, X, "response")
    )
    plain = ihml.Explainer(model, ex.X.assign(w=weights), y, predict=call, **options)
    assert plain.engine.name == "black box"
    for method, column, arguments in [
        (
            ihml.permutation_importance,
            "importance",
            {"groups": {"two": ["a", "kind"]}, "loss": "brier" if ex.classes else "mae"},
        ),
        (ihml.ale, "effect", {"feature": list(X)}),
        (ihml.lime, "weight", {"rows": [0], "n_permutations": 200}),
        (
            ihml.shapley,
            "contribution",
            {"rows": [0], "method": "sampling", "n_samples": 14, "scale": "response"},
        ),
    ]:
        ours, theirs = (
            method(one, **arguments).table.sort_values("feature", kind="stable") for one in (ex, plain)
        )
        assert list(ours[column]) == pytest.approx(list(theirs[column]), abs=1e-4), method.__name__


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cells_summed", [0, 1 << 20])
def test_curves_from_one_pass_over_the_leaves(monkeypatch, weighted, cells_summed):
    """More rows than one task takes and more points than one word holds, with the work shared either way."""
    monkeypatch.setattr(ensemble, "CELLS_SUMMED", cells_summed)
    monkeypatch.setattr(ensemble.Ensemble, "average", None)  # so that no curve comes from a descent
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4200, 4))).add_prefix("x").assign(constant=1.0)
    X["x3"] = X["x3"].mask(X["x3"] > 1)
    model = RandomForestRegressor(3, max_depth=6, random_state=0).fit(X, X["x0"] * X["x1"] + X["x3"].isna())
    weights = random.integers(1, 4, len(X)) if weighted else np.ones(len(X))
    ex = ihml.Explainer(model, X.assign(w=weights), weights="w")
    curves = ihml.pd_importance(ex, grid={"x0": 70}).dependence(top=5).table
    truth = [
        np.average(model.predict(X.assign(**{point.feature: point.value})), weights=weights)
        for point in curves.itertuples()
    ]
    assert curves["feature"].nunique() == 5 and (curves["feature"] == "x0").sum() >= 70
    assert list(curves["prediction"]) == pytest.approx(truth, abs=1e-12)


def test_very_deep_paths():
    """Each split peels off one row, on a column of its own, so one path holds 70 columns."""
    X = pd.DataFrame(np.eye(71)[:, :70]).add_prefix("x")
    model = DecisionTreeRegressor().fit(X, np.append(1.1 ** np.arange(70), 0))
    ex = ihml.Explainer(model, X)
    assert ex.engine.name == "trees" and model.get_depth() > 30
    # A case and a background row differ in at most two columns, whose Shapley values are plain to write.
    single, values = model.predict(X), np.zeros(X.shape)
    for case, other in permutations(range(71), 2):
        both = model.predict(X.iloc[[case]] + X.iloc[other])[0] if case < 5 else np.nan
        gain = (both - single[other] + single[case] - single[70]) / 2
        values[case, case % 70] += gain / 71
        values[case, other % 70] += (single[case] - single[other] - gain) / 71
    ours = ihml.shapley(ex, range(5)).table["contribution"].to_numpy()
    assert ours == pytest.approx(values[:5].ravel(), abs=1e-9)


@pytest.mark.parametrize("name", ["xgboost native", "forest", "stack", "multinomial", "network"])
def test_one_thread_gives_the_bits_of_two(name):
    model, X, y = fitted(name, 0)
    X, y = pd.concat([X] * 20), np.tile(y, 20)

    def tables(n_jobs):
        ex = ihml.Explainer(model, X, y, n_jobs=n_jobs, effort=0.2)
        results = [
            ihml.permutation_importance(ex),
            ihml.pd_importance(ex),
            ihml.h_statistic(ex),
            ihml.h_pairwise(ex),
            ihml.ale(ex, "c"),
        ]
        results += [ihml.partial_dependence(ex, "c"), ihml.ice(ex, "c"), ihml.break_down(ex, [0])]
        return [result.table for result in (*results, ihml.shapley(ex, sample="auto"))]

    for one, two in zip(tables(1), tables(2), strict=True):
        pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize(
    "step",
    [
        lambda X: X.assign(a=X["a"].fillna(X["b"])),
        lambda X: X.assign(a=X["a"].mask(X["c"] == 7, -X["a"])),
        lambda X: X.assign(a=X["a"].mask(X["b"] == X["c"], 0)),
    ],
    ids=["only in new rows", "at one value", "where two are equal"],
)
def test_a_rare_dependence_on_a_second_column_is_found(step):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=[*"abc"])
    X.loc[5, "c"], X.loc[6, "c"] = 7, X.loc[6, "b"]
    model = own_step(step, DecisionTreeRegressor(max_depth=4)).fit(X, X["a"])
    ex, new = ihml.Explainer(model, X), X[:9].assign(a=X["a"][:9].mask(X.index[:9] == 0))
    assert not ex.engine.adds_up(ex.output(None))
    assert list(ex.predict(new)) == pytest.approx(model.predict(new))


@pytest.mark.parametrize("name", ["network", "ratio, sparse"])
def test_sampled_interactions_lie_within_their_errors(name):
    model, X, y = fitted(name, 3)
    X = X[:14]
    result = ihml.shapley_interactions(ihml.Explainer(model, X, y[:14]), range(14), n_samples=3000)
    truth, errors = Naive(model, X, np.ones(14), "response").pairs(), as_matrices(result, 14, "std_error")
    assert not result.exact and errors.max() < 0.05 * abs(truth).max()
    assert (abs(as_matrices(result, 14) - truth) <= 4.5 * errors + 1e-5).all()


@pytest.mark.parametrize("dtype", ["category", object, "string"])
def test_an_ebm_tells_a_gap_from_an_unknown_level(dtype):
    model, X, _ = fitted("ebm", 0)
    X = X.astype({"kind": dtype})
    new = X[:3].assign(kind=pd.Series(["new", None, "u"], dtype=dtype))
    ex = ihml.Explainer(model, X)
    assert ex.engine.name == "trees" and list(ex.predict(new)) == pytest.approx(model.predict(new))
