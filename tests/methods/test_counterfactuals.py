"""Counterfactuals against a search of every row on a small grid, with the model's own predictions."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import ihml

SEEDED = settings(max_examples=4, derandomize=True, deadline=None)
LIMITS = {"size": (1, 4), "rooms": "up", "town": ["a", "c"], "age": "down"}
MODELS = {
    "trees": lambda: XGBRegressor(n_estimators=20, max_depth=3),
    "linear": LinearRegression,
    "black box": KNeighborsRegressor,
    "forest": lambda: RandomForestClassifier(4, random_state=0),  # many votes are tied at the cut-off
    "logistic": LogisticRegression,
}


def fitted(kind, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": random.choice([0.5, 1.0, 2.5, 4.0, 6.0], 200),
            "rooms": random.binomial(5, 0.4, 200),
            "town": random.choice(["a", "b", "c"], 200),
            "age": random.integers(0, 4, 200),
        }
    )
    y = X["size"] + X["rooms"] * (1 + (X["town"] == "c")) - X["age"] + random.normal(size=200)
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = MODELS[kind]()
    return make_pipeline(encode, model).fit(X, y > y.median() if hasattr(model, "predict_proba") else y), X


def predictions(model, table):
    return model.predict_proba(table)[:, 1] if hasattr(model, "classes_") else model.predict(table)


def every_change(X, row, vary):
    """Each row of the grid that the limits allow, with the features that it changes and its shift."""
    own, offers = X.iloc[row], []
    for name in X:
        way, values = vary.get(name, ()), sorted(set(X[name]) - {own[name]})
        tests = {"any": lambda v: True, "up": own[name].__lt__, "down": own[name].__gt__}
        if isinstance(way, str):
            values = filter(tests[way], values)
        else:
            values = [v for v in values if (way[0] <= v <= way[1] if way and name != "town" else v in way)]
        offers.append([own[name], *values])
    grid = pd.DataFrame(product(*offers), columns=X.columns).astype(X.dtypes)
    changed = grid != own
    shift = changed["town"].astype(float)
    for name in X.columns.drop("town"):
        percentile = (X[name].rank() / len(X)).groupby(X[name]).first()
        shift += (grid[name].map(percentile) - percentile[own[name]]).abs()
    return grid, [frozenset(X.columns[line]) for line in changed.to_numpy()], shift


def brute_force(sets, shift, reaches, most):
    """The number of changes and the shift of each option, best first."""
    options = {}
    for count, size, at in sorted((len(sets[at]), shift[at], at) for at in np.flatnonzero(reaches)):
        if count <= most and not any(earlier <= sets[at] for earlier in options):
            options[sets[at]] = count, size
    return list(options.values())


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("kind", MODELS)
@SEEDED
@given(seed=st.integers(0, 999), most=st.sampled_from([2, 1]))
def test_one_and_two_changes_equal_a_full_search(kind, limited, seed, most):
    model, X = fitted(kind, seed)
    ex, now, vary = ihml.Explainer(model, X), predictions(model, X), LIMITS if limited else None
    goal = None if ex.classes else (float(np.quantile(now, 0.7, method="lower")), None)
    table = ihml.counterfactuals(ex, range(12), goal, vary, options=20, max_changes=most).table
    for row in range(12):
        grid, sets, shift = every_change(X, row, vary or dict.fromkeys(X, "any"))
        values = predictions(model, grid)
        reaches = values >= goal[0] if goal else model.predict(grid) != model.predict(grid)[0]
        truth, ours = [] if reaches[0] else brute_force(sets, shift, reaches, most), []
        for _, option in table[table["row"] == row].groupby("option"):
            changed = {**X.iloc[row], **dict(zip(option["feature"], option["new_value"], strict=True))}
            (at,) = np.flatnonzero((grid == pd.Series(changed)).all(axis=1))
            assert reaches[at] and option["prediction"].tolist() == pytest.approx([values[at]] * len(option))
            assert option["value"].tolist() == X.loc[row, option["feature"]].tolist()
            ours.append((len(option), shift[at]))
        assert np.ravel(ours) == pytest.approx(np.ravel(truth))


def five_digits():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (500, 5)), columns=list("abcde"))
    X.iloc[0] = 0
    return X


def test_a_beam_finds_more_changes_and_goes_no_further_than_it_must():
    ex = ihml.Explainer(lambda X: X.sum(axis=1), five_digits())
    found = ihml.counterfactuals(ex, [0], (30, None), max_changes=5)
    options = found.table.groupby("option")
    assert options.size().tolist() == [4, 4, 4] and options["new_value"].sum().tolist() == [30, 30, 30]
    assert options["feature"].agg(frozenset).is_unique


def test_no_option_is_an_answer_that_says_what_was_searched():
    ex = ihml.Explainer(lambda X: X.sum(axis=1), five_digits())
    found = ihml.counterfactuals(ex, [0], (30, None))
    assert found.table.empty and "no change was found" in found.summary()
    assert "a, b, c, d and e, at most 3 at once, and did not try every" in found.summary() and not found.exact
    assert "meets the goal already" in ihml.counterfactuals(ex, [0], (None, 5)).summary()
    assert "no feature may change" in ihml.counterfactuals(ex, [0], (5, None), vary={}).summary()


def test_ids_rare_levels_gaps_and_the_exposure_are_not_offered():
    X = pd.DataFrame({"member_id": range(200), "level": ["a", "b"] * 99 + ["rare", None], "years": 1.0})
    X.loc[5, "years"] = 500

    def model(X):
        return 1 + X["member_id"] + 999 * ~X["level"].isin(["a", "b"])

    ex = ihml.Explainer(model, X, exposure="years", exposure_as="rate", features=["member_id", "level"])
    assert ihml.counterfactuals(ex, [0], (100, None)).table.empty
    asked = ihml.counterfactuals(ex, [0], (100, None), {"level": ["rare"]}).table
    assert asked["new_value"].tolist() == ["rare"]


def test_with_more_classes_the_likeliest_changes():
    X = pd.DataFrame({"x": np.arange(90.0)})
    model = LogisticRegression().fit(X, np.repeat(list("abc"), 30))
    table = ihml.counterfactuals(ihml.Explainer(model, X), [40]).table
    assert table.set_index("output")["new_value"].to_dict() == {"a": 29, "b": 29, "c": 60}


def test_a_row_gets_the_same_options_alone_and_among_others():
    model, X = fitted("trees", 0)
    ex = ihml.Explainer(model, X)
    both = (ihml.counterfactuals(ex, rows, (13, None)).table.query("row == 7") for rows in ([7], range(40)))
    alone, among = (table.reset_index(drop=True) for table in both)
    assert len(alone) and alone.equals(among)


def test_a_wide_model_pairs_its_strongest_features_and_says_so():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 120))).add_prefix("x")
    ex = ihml.Explainer(lambda X: X["x7"] + X["x99"] + X["x3"] / 100, X, effort=0.2)
    found = ihml.counterfactuals(ex, X[:1] * 0, (1.5, None), options=1)
    assert set(found.table["feature"]) == {"x7", "x99"} and not found.exact
    assert "may have missed a smaller change" in found.summary() and "features in pairs" in found.samples


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": None}, "Give a goal"),
        ({"goal": 5}, "goal must be"),
        ({"goal": (5, 1)}, "runs backwards"),
        ({"vary": {"sise": "up"}}, "Did you mean 'size'"),
        ({"vary": {"size": "upward"}}, "way to vary"),
        ({"vary": {"size": [1, 2, 3]}}, "a range"),
        ({"vary": {"town": "up"}}, "no order"),
        ({"vary": {"town": ["z"]}}, "no 'town' level"),
        ({"vary": ["size"]}, "must be a dict"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ihml.IhmlError, match=message):
        ihml.counterfactuals(ihml.Explainer(*fitted("linear", 0)), [0], **{"goal": (9, None), **arguments})
