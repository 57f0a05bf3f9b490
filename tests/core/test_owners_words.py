"""Classes, levels and rows in the owner's words, and scores in plain ones."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import ihml

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def classifier(classes, seed=0, **options):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": random.normal(size=120), "hormon": random.integers(0, 2, 120)})
    y = pd.Series(np.array(classes)[1 * (X["debt"] + random.normal(size=120) > 0)], name="deny")
    return ihml.Explainer(LogisticRegression().fit(X, y), X, y, **options), y


@pytest.mark.parametrize(
    ("classes", "options", "quantity"),
    [
        (["no", "yes"], {}, "probability of deny = yes"),
        ([0, 1], {}, "probability of deny = 1"),
        ([False, True], {"names": {"deny": "a denial"}}, "probability of a denial"),
        (["no", "yes"], {"output": "no"}, "probability of deny = no"),
        ([2, 4], {}, "probability of deny = 4"),
        (["bad", "good"], {}, "probability of “good”"),
        ([0, 1], {"levels": {"deny": {1: "refused"}}}, "probability of “refused”"),
    ],
)
def test_a_class_is_never_bare(classes, options, quantity):
    assert classifier(classes, **options)[0].subject.quantity == quantity


def test_levels_and_rows_take_the_owners_words():
    ex, _ = classifier([0, 1], levels={"hormon": {0: "no therapy", 1: "therapy"}}, row=("person", "people"))
    assert "120 people" in ihml.performance(ex).summary()
    assert "“therapy”" in ihml.partial_dependence(ex, "hormon").summary()
    assert "hormon = therapy" in ihml.group_performance(ex, "hormon").worded()["Group"].tolist()


@seeded
@given(st.floats(-3000, 3000), st.floats(1e-3, 1e3))
def test_values_a_fiftieth_of_the_range_apart_print_apart(start, width):
    X = pd.DataFrame({"x": np.linspace(start, start + width, 51)})
    labels = ihml.Explainer(lambda X: X["x"], X).labels
    assert len({labels.value("x", value) for value in X["x"]}) == len(X)


def shares(text):
    return [float(share) / 100 for share in re.findall(r"([\d.]+)%", text)]


@seeded
@given(st.integers(0, 999), st.sampled_from([0.3, 0.5, 0.6]))
def test_a_classifiers_headlines_hold_to_counting(seed, threshold):
    ex, y = classifier([0, 1], seed, threshold=threshold)
    p, hit = ex.predict(), y.to_numpy() == 1
    pairs = np.mean([one > other for one, other in itertools.product(p[hit], p[~hit])])
    assert shares(ihml.performance(ex).headline) == pytest.approx([pairs, 0.5], abs=0.0051)
    chosen = p >= threshold
    counted = [threshold, chosen.mean(), hit[chosen].mean(), hit.mean(), chosen[hit].mean()]
    assert shares(ihml.cutoffs(ex).headline) == pytest.approx(counted, abs=0.0051)


@pytest.mark.parametrize(
    ("noise", "verdict"), [(0.2, "clearly better"), (1, "may do as well"), (3, "clearly worse")]
)
def test_whether_a_challenger_would_do_as_well(noise, verdict):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["truth", "own", "other"])
    first = ihml.Explainer(lambda X: X["truth"] + X["own"], X, X["truth"].rename("y"), name="First")
    second = ihml.Explainer(
        lambda X: X["truth"] + noise * X["other"], X, X["truth"].rename("y"), name="Second"
    )
    assert re.match(f"Second (does )?{verdict}", ihml.compare_scores(first, second).headline)
    assert f"off by {X['own'].abs().mean():.3f} on average" in ihml.performance(first).headline
