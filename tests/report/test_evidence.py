"""A flag's link shows what was flagged, and a figure's CSV what it draws."""

import re

import numpy as np
import pandas as pd
import pytest
from books import run, words
from toys import normal_table

from ihml.plots.look import SERIES

SETTINGS = """
models: {Wavy: "models.py:wavy", Plain: "models.py:plain"}
data: {train: train.csv, test: test.csv, target: y, features: [x0, x1], time_column: day}
review: {directions: {x0: increasing}, limits: {directions: 0.2}}
chapters: [summary, model-and-data, performance, partial-dependence, interactions, groups, alone.py]
effort: 0.1
"""
MODELS = """
def wavy(X):
    return X.x0 * (1 + 2 * X.x1)
def plain(X):
    return X.x0 + X.x1
"""
ALONE = """# %% tags=["parameters"]
config = "../report.yml"
# %%
import ihml
book = ihml.open_book(config)
book.heading("Alone", level=1)
second = ihml.partial_dependence(book.explainers[1], "x0")
book.figure("second", second.plot(), second, "The second model.")
"""


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("evidence"), normal_table(900, 2).round(4)
    table["y"] = table["x0"] * (1 + 2 * table["x1"]) + np.random.default_rng(1).normal(size=900)
    table["day"] = pd.date_range("2020-01-01", periods=900)
    table[:600].to_csv(folder / "train.csv", index=False)
    table[540:].to_csv(folder / "test.csv", index=False)
    for name, text in {"report.yml": SETTINGS, "models.py": MODELS, "alone.py": ALONE}.items():
        (folder / name).write_text(text)
    run(folder, "report")
    return folder / "report"


def numbers(book, name):
    return pd.read_csv(book / f"tables/{name}.csv")


def test_a_reversal_is_drawn_by_its_size_against_the_limit(book):
    sizes = numbers(book, "directions").set_index("model")["relative_reversal"]
    reversal = numbers(book, "directions")["reversal"][0]
    train = pd.read_csv(book.parent / "train.csv")
    assert sizes["Wavy"] == pytest.approx(reversal / (train["x0"] * (1 + 2 * train["x1"])).std(), rel=0.15)
    assert sizes["Plain"] == 0
    for name in ("directions", "h-share"):
        assert ">Limit<" in (book / f"figures/{name}.svg").read_text()


def test_overlap_has_a_table_of_its_own(book):
    assert list(numbers(book, "overlap").iloc[0])[1:3] == [360, 60]
    assert "Check 14 is flagged when 5% of a test table’s rows" in words(book / "performance.html")
    assert 'href="#table-overlap"' in (book / "performance.html").read_text()


def test_the_numbers_of_a_series_are_its_points(book):
    assert numbers(book, "time")["rows"].tolist() == [5] * 72 * 2  # for each model
    assert numbers(book, "target-over-time")["rows"].tolist() == [5] * 192


def test_ale_stands_beside_partial_dependence(book):
    additive = numbers(book, "partial-dependence").query("model == 'Plain'")
    assert additive["ale"].tolist() == pytest.approx(additive["prediction"].tolist(), abs=0.05)
    assert len(numbers(book, "ale"))


def test_a_model_drawn_alone_keeps_its_colour(book):
    colours = set(re.findall("#[0-9a-f]{6}", (book / "figures/second.svg").read_text()))
    assert colours & set(SERIES) == {SERIES[1]}
