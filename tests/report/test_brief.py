"""The Summary, sent alone."""

import html
import re

import joblib
import numpy as np
import pandas as pd
import pypdf
import yaml
from books import run, words
from sklearn.tree import DecisionTreeClassifier

TITLE = "R&D's model"


def test_a_model_with_many_faults_has_a_brief_of_two_sheets(tmp_path, pango):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(2400, 7)), columns=list("abcdefg"))
    table["sex"], table["day"] = random.integers(0, 2, 2400), pd.date_range("2018-01-01", periods=2400)
    table.loc[1200:, "b"] += 2
    table["late"] = np.where(table["a"] + 2 * table["sex"] + random.normal(size=2400) > 1.5, "yes", "no")
    train, test = table[:1200], table[1200:]
    model = DecisionTreeClassifier(random_state=0).fit(train.drop(columns=["late", "day"]), train["late"])
    joblib.dump(model, tmp_path / "model.joblib")
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    given = {
        "title": TITLE,
        "audience": "review",
        "models": "model.joblib",
        "data": {"train": "train.csv", "test": "test.csv", "target": "late", "time_column": "day"},
        "review": {"groups": ["sex"], "directions": {"a": "increasing", "c": "decreasing"}},
        "display": {"row": "loan"},
        "privacy": {"smallest_group": 1},
        "effort": 0.1,
    }
    (tmp_path / "report.yml").write_text(yaml.safe_dump(given))
    run(tmp_path, "report", "--chapters", "summary", "--format", "pdf")
    sheets = [page.extract_text() for page in pypdf.PdfReader(tmp_path / "report/report.pdf").pages]
    assert len(sheets) <= 2 and "probability of late" in sheets[0] and "Contents" not in "".join(sheets)
    page = tmp_path / "report/index.html"
    assert f"1,200 loans in the test data, {test['day'].min():%Y-%m-%d} to" in words(page)
    assert words(page).count("Next step") == 3 and "“yes”" not in words(page)
    assert html.unescape(re.search("<title>(.*?)</title>", page.read_text("utf-8"))[1]).count(TITLE) == 2
