"""What a book and its gates say of overlap, notes, costs and several test tables."""

import json

import numpy as np
import pandas as pd
import pytest
from books import run, words
from scipy.special import expit

SETTINGS = """
models: {model}.py:predict
data: {{train: train.csv, test: {tests}, target: y, features: [a, b], id_column: customer, time_column: year}}
decision: {{threshold: {threshold}, costs: {{false_positive: 1, false_negative: 4}}}}
"""
MARGINS = {"same": "X.a + X.b - 1", "clipped": "X.a + X.b.clip(upper=6) - 1", "high": "X.a + X.b + 1"}


@pytest.fixture
def folder(tmp_path):
    """The same 1,500 customers in three years. In the last, b lies higher."""
    random = np.random.default_rng(0)
    people = pd.DataFrame({"customer": range(1500), "a": random.normal(size=1500).round(3)})
    for name, year, shift in (("train", 2023, 0), ("early", 2024, 0), ("late", 2025, 8)):
        table = people.assign(year=year, b=(shift + random.normal(size=1500)).round(3))
        table["a"] -= shift
        table["y"] = 1 * (random.random(1500) < expit(table["a"] + table["b"] - 1))
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    for name, margin in MARGINS.items():
        source = f"from scipy.special import expit\ndef predict(X):\n    return expit({margin})\n"
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


@pytest.mark.parametrize(
    ("model", "threshold", "lede"),
    [
        ("high", 0.65, "is clearly worse in probabilities on the table “early” and the table “late”"),
        ("same", 0.6, "is clearly worse in cost on the table “early” and the table “late”"),
        ("clipped", 0.2, "on the table “early”; it is clearly worse in ranking, probabilities and cost on"),
    ],
)
def test_the_gate_fails_on_whatever_is_clearly_worse_on_any_table(folder, model, threshold, lede):
    tests = "{early: early.csv, late: late.csv}"
    (folder / "old.yml").write_text(SETTINGS.format(model="same", tests=tests, threshold=0.2))
    (folder / "new.yml").write_text(SETTINGS.format(model=model, tests=tests, threshold=threshold))
    run(folder, "compare", "old.yml", "new.yml", "--fail-on", "worse", status=3)
    assert lede in words(folder / "changes/index.html")
    assert "On the same 1,500 rows" in words(folder / "changes/index.html")  # returning customers are kept
    baseline = pd.read_csv(folder / "changes/tables/scores-1.csv").set_index("metric")["baseline"][
        "Brier score"
    ]
    train, early = (pd.read_csv(folder / f"{name}.csv")["y"] for name in ("train", "early"))
    assert baseline.tolist() == pytest.approx([np.mean((early - train.mean()) ** 2)] * 2)


def test_training_rows_are_not_called_held_out_and_a_note_is_no_finding(folder):
    more = "chapters: [summary, performance, partial-dependence]\nreview: {limits: {correlation: 0}}"
    (folder / "report.yml").write_text(SETTINGS.format(model="same", tests="train.csv", threshold=0.2) + more)
    run(folder, "report", "--fail-on", "overfitting", status=3)
    checks = {
        one["check"]: one["status"]
        for one in json.loads((folder / "report/manifest.json").read_text())["findings"]
    }
    assert [checks[name] for name in ("overlap", "overfitting", "correlation")] == [
        "flagged",
        "not run",
        "flagged",
    ]
    summary = words(folder / "report/index.html")
    assert "100% are also training rows" in summary and "1 finding" in summary and "(check 4)" not in summary
    assert "gave as held out" not in words(folder / "report/performance.html")
    assert "Note on check 4." in words(folder / "report/partial-dependence.html")
