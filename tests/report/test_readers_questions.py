"""The Summary, the features and the cases, for each kind of model; and one row as one page."""

import json
import re
from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest
from books import run, words
from bs4 import BeautifulSoup
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from toys import normal_table

from ihml.core.wording import sentences

CHAPTERS = ["summary", "features", "cases"]


def prepare(folder, models, table, **settings):
    for name, model in models.items():
        joblib.dump(model, folder / f"{name}.joblib")
    table.to_csv(folder / "train.csv", index=False)
    data = {"train": "train.csv", **settings.pop("data", {})}
    named = {name: f"{name}.joblib" for name in models}
    (folder / "report.yml").write_text(json.dumps({"models": named, "data": data, "effort": 0.2, **settings}))


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    folder, X = tmp_path_factory.mktemp("loans"), normal_table(400, 5).round(2)
    y = np.where(2 * X["x0"] - X["x1"] + np.random.default_rng(1).normal(size=400) > 1, "bad", "good")
    models = {
        "Main": LogisticRegression().fit(X, y),
        "Rival": RandomForestClassifier(9, random_state=0).fit(X, y),
    }
    table = X.assign(status=y, loan=[f"L{k}" for k in X.index])
    table[:2].assign(loan=["N1", "<b>N2"], x0=[1.5, 40.0]).drop(columns="status").to_csv(
        folder / "new.csv", index=False
    )
    prepare(
        folder,
        models,
        table,
        data={"target": "status", "id_column": "loan"},
        decision={"threshold": 0.3, "labels": ["approve", "decline"]},
        explain={"output": "bad", "vary": {"x0": "down", "x1": "any"}},
        methods={"shapley": {"groups": {"noise": ["x3", "x4"]}}},
        review={"adverse": {"output": "bad"}, "groups": ["x2"]},
    )
    run(folder, "report")
    return folder, models["Main"], table


def test_the_summary_says_which_way_and_the_table_has_every_feature(loans):
    report = loans[0] / "report"
    assert re.search(
        r"relies most on x0: .*? rises .*? Next comes x1: .*? falls", words(report / "index.html")
    )
    assert re.search("curves reproduce (over 99.9|100)%", words(report / "features.html"))
    table = BeautifulSoup((report / "features.html").read_text("utf-8"), "html.parser").select_one(
        "table.features"
    )
    assert len(table.select("tbody tr")) == len(table.select("img[src^='data:']")) == 5


def test_a_case_keeps_its_id_and_gets_adverse_reasons_only_if_declined(loans):
    folder, model, table = loans
    chances = model.predict_proba(table[model.feature_names_in_])[:, 0]
    highest, lowest = chances.argmax(), chances.argmin()
    for page in ("cases", "lime", "break-down", "final-thoughts"):
        text = words(folder / "report" / f"{page}.html")
        assert f"loan L{highest}" in text and f"ow {highest}" not in text
    assert [file.name for file in (folder / "report/tables").glob("adverse*")] == [
        f"adverse-reasons-{highest}.csv"
    ]
    assert "noise" in set(pd.read_csv(folder / f"report/tables/reasons-{lowest}.csv")["feature"])
    changes = pd.read_csv(folder / f"report/tables/changes-{highest}.csv").query("option == 1")
    assert set(changes["case"]) == {f"loan L{highest}"} and set(changes["feature"]) <= {"x0", "x1"}
    changed = table.iloc[[highest]].assign(**dict(zip(changes["feature"], changes["new_value"], strict=True)))
    assert model.predict_proba(changed[model.feature_names_in_])[0, 0] < 0.3


def test_no_sentence_stands_twice_on_a_page(loans):
    for page in (
        loans[0] / "report" / f"{one.stem}.html" for one in (loans[0] / "report/notebooks").glob("*.ipynb")
    ):
        article = BeautifulSoup(page.read_text("utf-8"), "html.parser").select_one(".bd-article")
        paragraphs = [
            one.get_text() for one in article.select("p") if not one.find_parent(["table", "figure"])
        ]
        said = Counter(
            one for text in paragraphs for one in sentences(text) if one.endswith(".") and len(one) > 30
        )
        assert [one for one in said if said[one] > 1] == [], page.name


def test_one_row_of_a_new_table_becomes_one_page(loans):
    folder, model, _ = loans
    run(folder, "explain", "--id", "N1", "--data", "new.csv")
    chance = model.predict_proba(pd.read_csv(folder / "new.csv")[model.feature_names_in_])[0, 0]
    text, first = words(folder / "case.html"), (folder / "case.html").read_bytes()
    assert (
        text.startswith("Loan N1") and f"{chance:.1%}" in text and "decline" in text and "Unusual" not in text
    )
    assert not re.search(rb'(src|href)="(?!data:|#)', first)
    run(folder, "explain", "--id", "N1", "--data", "new.csv")
    assert (folder / "case.html").read_bytes() == first
    run(folder, "explain", "--row", "1", "--data", "new.csv", "-o", "far.html")
    assert "Loan <b>N2 has x0 = 40, beyond anything" in words(folder / "far.html")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--id", "nobody"], "0 rows have loan"),
        ([], "either --id or --row"),
        (["--row", "1", "-o", "new.csv"], "not a page that ihml wrote"),
    ],
)
def test_explain_names_what_is_wrong(loans, arguments, message):
    assert message in run(loans[0], "explain", *arguments, status=1).stderr


def test_with_several_classes_a_heading_names_the_class_of_its_figure(tmp_path):
    X = normal_table(300, 3)
    y = pd.qcut(X["x0"], 3, labels=["low", "mid", "top"])
    prepare(
        tmp_path,
        {"m": LogisticRegression().fit(X, y)},
        X.assign(y=y),
        data={"target": "y"},
        chapters=CHAPTERS,
    )
    run(tmp_path, "report")
    headings = re.findall(r"Row (\d+), explained as “(\w+)”", words(tmp_path / "report/cases.html"))
    assert len(headings) == 2
    for row, label in headings:
        assert set(pd.read_csv(tmp_path / f"report/tables/reasons-{row}.csv")["output"]) == {label}


def test_a_thousand_features_without_a_target(tmp_path):
    X = normal_table(200, 1000).round(2)
    prepare(
        tmp_path,
        {"m": Ridge().fit(X, X["x5"] * 9)},
        X,
        chapters=CHAPTERS,
        explain={"top_features": 2, "goal": [-15, 15]},
    )
    run(tmp_path, "report")
    assert "relies most on x5" in words(tmp_path / "report/index.html")
    assert len(pd.read_csv(tmp_path / "report/tables/every-feature.csv")) == 1000
    assert "changing x5 from" in words(tmp_path / "report/cases.html")
