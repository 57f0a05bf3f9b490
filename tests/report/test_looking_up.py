"""A reader with one question: the look-ups in a browser, and `ihml explain --set`."""

import json
import shutil
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from books import run, words
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tabs import each

ODD = "a|<b>*c*"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The price is 100 + 10 kids + 20 beds, and 7 more for the odd meal."""
    folder, draw = tmp_path_factory.mktemp("look-up"), np.random.default_rng(0)
    X = pd.DataFrame(
        {"kids": np.arange(120) % 3, "beds": np.arange(120) % 4, "meal": draw.choice(["no", ODD], 120)}
    )
    X.loc[0, "meal"] = "no"
    y = 100.0 + 10 * X["kids"] + 20 * X["beds"] + 7 * (X["meal"] == ODD)
    encoder = make_column_transformer((OneHotEncoder(drop="first"), ["meal"]), remainder="passthrough")
    joblib.dump(make_pipeline(encoder, LinearRegression()).fit(X, y), folder / "model.joblib")
    X.assign(price=y).to_csv(folder / "train.csv", index=False)
    settings = {
        "models": {"Line": "model.joblib"},
        "data": {"train": "train.csv", "target": "price"},
        "explain": {"rows": [0], "goal": [175, None], "vary": {"kids": "up", "beds": "up"}},
        "chapters": ["features", "cases"],
        "effort": 0.1,
    }
    (folder / "report.yml").write_text(json.dumps(settings))
    run(folder, "report", "--accept-poor-fit", "--format", "docx")
    return folder


def lines(tab):
    cells = "one.checkVisibility() && [...one.cells].map(cell => cell.textContent.trim())"
    return [line for line in tab.run(each(".look-up tbody tr", cells)) if line]


def click(tab, selector, text):
    tab.run(f"{each(selector, 'one')}.findLast(one => one.textContent.includes('{text}')).click()")


@pytest.fixture
def page(browser, folder, tmp_path):
    page = browser.new_page()
    shutil.copy(folder / "report/report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    page.close()


def test_a_line_of_the_feature_table_opens_to_its_values(tab, folder, tmp_path):
    tab.open(shutil.copy(folder / "report/report.html", tmp_path / "report.html").as_uri())
    assert lines(tab) == []
    click(tab, "table.features a", "kids")
    tab.wait(each(".look-up table", "one.checkVisibility()") + ".some(Boolean)")
    table = pd.read_csv(folder / "train.csv")
    without = (table["price"] - 10 * table["kids"]).mean()
    found = np.array(lines(tab), dtype=float)
    assert found == pytest.approx(np.array([[kids, without + 10 * kids, 40] for kids in range(3)]), abs=0.51)


def test_a_case_opens_to_its_own_predictions(tab, folder):
    tab.open((folder / "report/cases.html").as_uri())
    click(tab, "summary", "Look up its prediction")
    click(tab, "summary", "meal")
    assert {level: float(price) for level, price in lines(tab)} == {ODD: 107, "no (its own)": 100}


def test_a_figure_passes_through_the_prediction_of_a_joint_change(folder):
    assert "to 180" in words(folder / "report/cases.html")
    rings = pd.read_csv(folder / "report/tables/what-if-changed-0.csv").query("own")
    assert dict(zip(rings["feature"], rings["value"], strict=True)) == {"kids": 2, "beds": 3}
    assert rings["prediction"].tolist() == pytest.approx([180, 180])


def test_explain_answers_a_joint_question_and_says_how_to_ask(folder):
    said = run(folder, "explain", "--row", 0, "--set", "kids=2", "--set", f"meal={ODD}").stdout.splitlines()[
        0
    ]
    assert said == f"With kids = 2 and meal = {ODD}, the predicted price is 127, against 100 now."
    assert said in words(folder / "case.html")
    for page in ("case.html", "report/cases.html"):
        assert "ihml explain --row N --set COLUMN=VALUE" in words(folder / page)


def test_paper_has_the_features_and_no_look_up(folder, page):
    text = zipfile.ZipFile(folder / "report/report.docx").read("word/document.xml").decode()
    assert "kids" in text and "How far to trust it" in text
    assert not [part for part in ("Look up", "(its own)", "values-1") if part in text]
    page.emulate_media(media="print")
    assert not page.get_by_text("Look up").first.is_visible()
