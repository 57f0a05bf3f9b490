"""A reading quotes the curve's own numbers and describes its own shape, whatever the curve."""

import re

import numpy as np
import pandas as pd
import pytest

import ihml
from ihml.core.stretches import stretches

NUMBER = r"−?[\d,]*\.?\d+"


def numbers(text):
    return [float(one.replace("−", "-").replace(",", "")) for one in re.findall(NUMBER, text)]


def random_curve(seed):
    """Straight pieces with a little noise, on an uneven grid."""
    random = np.random.default_rng(seed)
    places = np.sort(random.choice(200, random.integers(2, 25), replace=False)).astype(float)
    knots = np.linspace(places[0], places[-1], random.integers(2, 7))
    heights = np.interp(places, knots, random.uniform(100, 900, len(knots)))
    return places, heights + random.normal(0, random.choice([0, 5, 60]), len(places))


def test_stretches_follow_the_curve():
    counts = set()
    for seed in range(300):
        places, heights = random_curve(seed)
        found, span = stretches(places, heights), np.ptp(heights)
        counts.add(len(found))
        if not found:
            continue
        points = [0, *(one.end for one in found)]
        assert [one.start for one in found] == points[:-1] and points[-1] == len(places) - 1
        assert np.abs(np.interp(places, places[points], heights[points]) - heights).max() <= 0.2001 * span
        for way, start, end, is_steady in found:
            own = heights[start : end + 1] * (-1 if way == "falls" else 1)
            if way == "level":
                assert np.ptp(own) <= 0.1001 * span
            else:
                setback = max(own[: k + 1].max() - own[k] for k in range(len(own)))
                assert own[-1] - own[0] > setback and setback <= 0.2001 * span
                assert is_steady == (setback <= 0.01 * span)
                assert end == points[-1] or own[-1] == own.max()
                assert start == 0 or own[0] == own.min()
    assert counts == {0, 1, 2, 3}


@pytest.mark.parametrize("seed", range(40))
def test_the_numbers_of_a_reading_lie_on_the_curve(seed):
    places, heights = random_curve(seed)
    ex = ihml.Explainer(lambda X: np.interp(X["age"], places, heights), pd.DataFrame({"age": places}))
    text = ihml.partial_dependence(ex, "age", grid=list(places)).summary()
    opening, moves = text.split(", the average prediction ")
    assert numbers(opening) == [places[0], places[-1]]

    def near(value):
        return pytest.approx(value, rel=0.006)

    if "a low of" in moves:
        low, high = heights.argmin(), heights.argmax()
        if "mostly falls" in moves:
            low, high = high, low
        assert "up and down" in moves or low < high
        assert numbers(moves) == near([heights[low], places[low], heights[high], places[high]])
        return
    start, way = 0, ""
    for clause in moves.split(", then "):
        place = re.search(rf"(?:at|up to) (?:age = )?({NUMBER})$", clause)
        end = list(places).index(numbers(place[1])[0]) if place else len(places) - 1
        quoted = numbers(clause[: place.start()] if place else clause)
        if clause.startswith("stays"):
            assert [quoted[0], quoted[-1]] == near(
                [end_of(heights[start : end + 1]) for end_of in (min, max)]
            )
        else:
            assert quoted == near([heights[start], heights[end]][-len(quoted) :])
            way = way if clause.startswith("on to") else clause.removeprefix("mostly ").split()[0]
            assert way == ("rises" if heights[end] > heights[start] else "falls")
        start = end
    assert start == len(places) - 1


@pytest.mark.parametrize("count", [3, 14, 40, 150])
def test_the_highest_and_the_lowest_of_all_levels_are_quoted_and_drawn(count):
    names = [f"L{k:03}" for k in range(count)]
    effects = pd.Series(np.random.default_rng(count).uniform(200, 800, count), names)
    effects.iloc[-2:] = 100, 900  # of the two least frequent
    table = pd.DataFrame({"shop": names * 20 + names[:-2], "z": 0.0})
    ex = ihml.Explainer(lambda X: X["shop"].map(effects).astype(float), table)
    curves = ihml.partial_dependence(ex, ["shop", "z"])
    assert f"from 100 for “{names[-2]}” to 900 for “{names[-1]}”" in curves.summary()
    drawn = {text.get_text() for text in curves.plot().figure.findobj(lambda one: hasattr(one, "get_text"))}
    assert set(names[-2:]) <= drawn


def test_a_flag_is_two_levels_that_no_line_joins():
    ex = ihml.Explainer(lambda X: 3.0 + 2 * X["owner"], pd.DataFrame({"owner": [0, 1] * 20}))
    curve = ihml.partial_dependence(ex, "owner")
    assert curve.summary() == "With owner = 0, the average prediction is 3, against 5 with owner = 1."
    assert {line.get_linestyle() for line in curve.plot().lines} == {"None"}


def test_the_overview_says_when_an_average_misleads():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 2)), columns=["dose", "size"])
    table = table.assign(sign=np.where(table.index % 4, 1, -1), twin=table["size"] + table["dose"] / 100)
    text = ihml.feature_overview(ihml.Explainer(lambda X: 9 * X["dose"] * X["sign"] + 3 * X["size"], table))
    dose, size, _ = re.split("Next comes size: |Then comes ", text.summary())
    assert "at least 25% of the rows go the other way" in dose and "tied" not in dose
    assert "size is closely tied to twin" in size and "other way" not in size


@pytest.mark.parametrize("bias", [0, 5])
def test_a_profile_reports_a_local_miss_but_no_overall_bias(bias):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": list("abcdefgh") * 200, "z": random.normal(size=1600)})
    actual = table["z"].to_numpy() + bias + random.normal(0, 0.1, 1600)

    def summary(actual):
        return ihml.feature_profile(
            ihml.Explainer(lambda X: X["z"], table, np.array(actual)), "shop"
        ).summary()

    assert "Where shop is c, the predictions clearly miss" in summary(actual + 20 * (table["shop"] == "c"))
    if bias:
        assert "miss" not in summary(actual)


@pytest.mark.parametrize(
    ("every", "said"),
    [(2, "for one row in twenty it falls along the way by 6 or more"), (50, "by up to 2 in one step")],
)
def test_a_wrong_direction_is_told_with_its_size(every, said):
    table = pd.DataFrame({"debt": np.arange(200) % 4, "slope": np.where(np.arange(200) % every, 1, -2)})
    ex = ihml.Explainer(lambda X: X["debt"] * X["slope"], table)
    text = ihml.expected_directions(ex, {"debt": "increasing", "slope": "increasing"}).summary()
    assert said in text and text.endswith(
        "For slope, the prediction never goes the wrong way in any row tried."
    )
