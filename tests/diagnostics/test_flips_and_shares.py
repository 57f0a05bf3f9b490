"""Whose decision flips, and the interval of a bin's share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from toys import Classifier, normal_table

import ihml
from ihml.core.privacy import Privacy

X = normal_table(400, 1).assign(plan=np.tile(["basic", "basic", "gold", "trial"], 100))


def pair(raised):
    margins = (lambda rows: rows["x0"].to_numpy(), lambda rows: (rows["x0"] + raised(rows)).to_numpy())
    return [ihml.Explainer(Classifier(margin, ["no", "yes"]), X, features=list(X)) for margin in margins]


def test_flips_are_traced_to_their_segment():
    changes = ihml.compare(*pair(lambda rows: 1.0 * (rows["plan"] == "gold")))
    count = int(((X["plan"] == "gold") & X["x0"].between(-1, 0)).sum())
    first = changes.flips.iloc[0]
    assert list(first) == ["no", "yes", "plan", "plan = gold", count, count, 1, 0.25]
    assert f"plan = gold are 25% of all, but {count} of the {count} that go from" in changes.note("flips")


def test_a_few_flips_are_not_described():
    nearest = X["x0"][X["x0"] < 0].nlargest(4).min()
    both = pair(lambda rows: 1.0 * (rows["x0"] >= nearest))
    assert set(ihml.compare(*both).flips["flipped"]) == {4}
    for ex in both:
        ex.labels = replace(ex.labels, privacy=Privacy(5))
    changes = ihml.compare(*both)
    assert changes.flips.empty and changes.note("flips") == ""


@pytest.mark.parametrize(("events", "rows"), [(22, 23), (7, 8), (8, 8), (0, 12), (1, 40)])
def test_a_share_is_no_less_certain_than_the_exact_interval_says(events, rows):
    table = pd.DataFrame({"x": np.linspace(1, 3, 10 * rows), "bin": np.repeat(list("abcdefghij"), rows)})
    y = np.where(np.r_[np.arange(rows) < events, np.arange(9 * rows) % 2], "yes", "no")
    ex = ihml.Explainer(
        Classifier(lambda rows: rows["x"].to_numpy(), ["no", "yes"]), table, y, features=["x"]
    )
    first = ihml.actual_vs_predicted(ex, "bin").table.iloc[0]
    exact = binomtest(events, rows).proportion_ci(1 - 0.05 / 10)
    assert exact.low - 1e-9 <= first["low"] <= events / rows <= first["high"] <= exact.high + 1e-9
