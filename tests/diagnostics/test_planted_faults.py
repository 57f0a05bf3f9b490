"""Over 20 seeds, a planted fault trips its check at least 18 times, and a sound model seldom does."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import ihml

SEEDS = range(20)
FEATURES = list("abcde")
SLOPES = np.array([1.0, 0.8, -0.6, 0.5, 0.4])
TRAIN, TEST = 1000, 600


class World:
    """Five independent features that explain 70% of a number, or give a class an AUC of 0.83."""

    def __init__(self, seed, classes):
        self.seed, self.classes, self.random = seed, classes, np.random.default_rng(seed)
        self.X = pd.DataFrame(self.random.normal(size=(TRAIN + TEST, 5)), columns=FEATURES)
        self.region = self.random.choice(["north", "south", "east"], TRAIN + TEST)
        self.is_test = np.arange(TRAIN + TEST) >= TRAIN
        self.model = LogisticRegression() if classes else LinearRegression()
        self.draw()

    def noise(self):
        return self.random.normal(size=TRAIN + TEST)

    def draw(self, signal=1.0, shift=0.0, noise=1.0):
        margin = signal * (self.X[FEATURES] @ SLOPES) + shift
        if self.classes:
            self.y = (self.random.random(TRAIN + TEST) < special.expit(margin)) * 1
        else:
            self.y = margin + noise * self.noise()

    def boost(self, **settings):
        kind = XGBClassifier if self.classes else XGBRegressor
        self.model = kind(n_estimators=40, learning_rate=0.25, max_depth=2, max_bin=32, n_jobs=1, **settings)

    def flagged(self, checks=None):
        if hasattr(self.model, "fit"):
            self.model.fit(self.X[:TRAIN], self.y[:TRAIN])
        table = self.X.assign(region=self.region)
        ex = ihml.Explainer(self.model, table[:TRAIN], self.y[:TRAIN], features=list(self.X), effort=0.2)
        test = ex.on(table[TRAIN:], self.y[TRAIN:])
        found = ihml.findings(ex, test, directions={"a": "increasing"}, groups="region", checks=checks).table
        assert not found["evidence"].str.startswith("Not run").any()
        return list(found.loc[found["status"] == "flagged", "check"])


def no_signal(world):
    world.draw(signal=0)


def deep_tree(world):
    tree = DecisionTreeClassifier if world.classes else DecisionTreeRegressor
    world.model = tree(max_depth=8, random_state=0)


def noisy_copy_of_the_target(world):
    world.X["later"] = world.y + 0.25 * world.y.std() * world.noise() * (1 + 0.6 * world.classes)


def row_number(world):
    world.X["customer"] = 5000 + world.random.permutation(TRAIN + TEST)


def twin_feature(world):
    world.X["e"] = world.X["a"] + 0.55 * world.noise()
    world.draw()


def product_term(world):
    world.model = lambda X: X[FEATURES].to_numpy() @ SLOPES + 0.85 * X["a"] * X["b"]


def ripples(world):
    world.model = lambda X: X[FEATURES].to_numpy() @ SLOPES + 3.5 * np.sin(25 * X["a"])


def effect_that_averages_out(world):
    world.model = lambda X: X[FEATURES[:3]].to_numpy() @ SLOPES[:3] + 1.3 * X["d"] * X["e"]
    world.y = world.model(world.X) + world.noise()


def dropped_feature(world):
    world.X["e"] /= 1000
    world.model = Lasso(alpha=0.01)


def higher_outcomes_in_the_test_data(world):
    world.draw(shift=(0.7 if world.classes else 0.45) * world.is_test)


def weaker_signal_in_the_test_data(world):
    world.draw(signal=1 - (0.55 if world.classes else 0.3) * world.is_test)


def shifted_feature(world):
    world.X["c"] += 0.5 * world.is_test
    world.draw()


def one_quartile_goes_wrong(world):
    inside = world.X["e"] > 0.67
    world.draw(signal=1 - 1.5 * inside * world.is_test * world.classes, noise=1 + inside)


def dip(world):
    world.model = lambda X: X[FEATURES].to_numpy() @ SLOPES - 1.2 * X["a"] * (X["b"] > 1.2)


def training_rows_in_the_test_data(world):
    world.X.iloc[-200:] = world.X.iloc[:200].to_numpy()
    world.y = np.r_[world.y[:-200], world.y[:200]]


def one_region_is_treated_worse(world):
    south = world.region == "south"
    world.X["a"] += 1.0 * south * world.classes
    world.draw(shift=1.0 * south * (not world.classes))


NUMBER, BOTH = [False], [False, True]
FAULTS = [
    ("baseline", no_signal, BOTH),
    ("overfitting", deep_tree, BOTH),
    ("leak", noisy_copy_of_the_target, BOTH),
    ("leak", row_number, NUMBER),
    ("correlation", twin_feature, NUMBER),
    ("interactions", product_term, NUMBER),
    ("lime", ripples, NUMBER),
    ("agreement", effect_that_averages_out, NUMBER),
    ("unused", dropped_feature, NUMBER),
    ("calibration", higher_outcomes_in_the_test_data, BOTH),
    ("calibration", weaker_signal_in_the_test_data, BOTH),
    ("drift", shifted_feature, NUMBER),
    ("segments", one_quartile_goes_wrong, BOTH),
    ("directions", dip, NUMBER),
    ("groups", one_region_is_treated_worse, BOTH),
    ("overlap", training_rows_in_the_test_data, BOTH),
]


@pytest.mark.parametrize(
    ("check", "plant", "classes"), [(check, plant, one) for check, plant, kinds in FAULTS for one in kinds]
)
def test_a_planted_fault_is_flagged(check, plant, classes):
    tripped = 0
    for seed in SEEDS:
        world = World(seed, classes)
        plant(world)
        tripped += world.flagged(check) == [check]
    assert tripped >= 18


@pytest.mark.parametrize(("classes", "boosted"), [(False, True), (True, False)])
def test_a_sound_model_is_left_in_peace(classes, boosted):
    flags = []
    for seed in SEEDS:
        world = World(seed, classes)
        if boosted:
            world.boost(monotone_constraints={"a": 1})
        flags += world.flagged()
    assert max(Counter(flags).values(), default=0) <= 2
    assert len(flags) <= 4


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (LogisticRegression(class_weight="balanced"), "flagged"),
        (LogisticRegression(), "passed"),
        (RandomForestClassifier(30, random_state=0), "passed"),
    ],
)
def test_calibration_is_judged_on_training_rows_where_there_are_no_others(model, status):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    y = X[:, 0] + random.logistic(size=len(X)) > 2
    found = ihml.findings(ihml.Explainer(model.fit(X, y), X, y), checks="calibration").table.iloc[0]
    assert found["status"] == status and "not known to be held out" in found["evidence"]


def portfolio(seed, counts, checks=None, signal=1.0, test_shift=0.0, small_group_shift=0.0, **settings):
    """A 5% event or claim counts, in groups of 70%, 20% and 10%. Returns the checks that are flagged."""
    random, train, rows = np.random.default_rng(seed), 4000, 10_000
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=FEATURES[:3])
    table = X.assign(region=random.choice(["north", "south", "east"], rows, p=[0.7, 0.2, 0.1]))
    margin = signal * 0.5 * X @ SLOPES[:3] + test_shift * (X.index >= train)
    margin += small_group_shift * (table["region"] == "east")
    if counts:
        table["years"] = years = random.uniform(0.1, 1, rows)
        y = random.poisson(years * np.exp(margin - 1.5))
        model = PoissonRegressor(alpha=0).fit(X[:train], (y / years)[:train], sample_weight=years[:train])
    else:
        y = random.random(rows) < special.expit(margin - 3.15)
        model = LogisticRegression(**settings).fit(X[:train], y[:train])
    kind = {"exposure": "years"} if counts else {"threshold": 0.08}
    ex = ihml.Explainer(model, table[:train], y[:train], effort=0.2, **kind)
    test = ex.on(table[train:], y[train:])
    found = ihml.findings(ex, test, directions={"a": "increasing"}, groups="region", checks=checks).table
    assert not found["evidence"].str.startswith("Not run").any()
    return found[found["status"] == "flagged"]


@pytest.mark.parametrize("counts", BOTH)
@pytest.mark.parametrize(
    ("check", "fault"),
    [
        ("baseline", {"signal": 0}),
        ("calibration", {"test_shift": 0.6}),
        ("groups", {"small_group_shift": 0.9}),
    ],
)
def test_a_fault_is_flagged_for_a_rare_event_and_for_counts(check, fault, counts):
    assert sum(len(portfolio(seed, counts, check, **fault)) for seed in SEEDS) >= 18


@pytest.mark.parametrize("counts", BOTH)
def test_a_sound_model_of_a_rare_event_or_of_counts_is_left_in_peace(counts):
    flags = [check for seed in SEEDS for check in portfolio(seed, counts)["check"]]
    assert max(Counter(flags).values(), default=0) <= 3  # a test at 5% gives more in 1.6% of such runs
    assert len(flags) <= 4


def test_class_weights_are_named_as_the_cause_of_miscalibration():
    assert "class_weight" in portfolio(0, False, "calibration", class_weight="balanced")["evidence"].item()


def test_a_log_target_is_named_as_the_cause_of_bias():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 2))
    y = np.exp(0.1 * X[:, 0] + random.normal(size=len(X)))  # its mean is 1.65 times its median
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp).fit(X, y)
    found = ihml.findings(ihml.Explainer(model, X, y), checks="calibration").table.iloc[0]
    assert found["status"] == "flagged" and "transformed target" in found["evidence"]


@pytest.mark.parametrize(("slope", "status"), [(0, "passed"), (1e-3, "flagged")])
def test_an_id_is_a_leak_only_if_the_model_reads_it(slope, status):
    world = World(0, classes=False)
    ex = ihml.Explainer(
        lambda X: X[FEATURES] @ SLOPES + slope * X["id"], world.X.assign(id=world.X.index), world.y
    )
    assert ihml.findings(ex, checks="leak").table["status"].item() == status
