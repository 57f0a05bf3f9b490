"""Tables that lack a column which the task does not need."""

import joblib
import numpy as np
import pandas as pd
import pytest
from books import run, words
from sklearn.linear_model import LinearRegression
from toys import normal_table

import ihml


def table(rows, seed):
    X = normal_table(rows, 2, seed).round(3)
    return X.assign(y=X["x0"] + 2 * X["x1"], sex=np.where(X.index % 2, "f", "m"), w=1 + X.index % 3)


def test_a_new_row_needs_no_weight(tmp_path):
    train = table(100, 0)
    train.to_csv(tmp_path / "t.csv", index=False)
    joblib.dump(LinearRegression().fit(train[["x0", "x1"]], train["y"]), tmp_path / "m.joblib")
    (tmp_path / "new.csv").write_text("x0,x1\n0.25,0.75\n")
    (tmp_path / "report.yml").write_text("models: m.joblib\ndata: {train: t.csv, target: y, weights: w}\n")
    run(tmp_path, "explain", "--data", "new.csv", "--row", 0)
    assert "1.75" in (tmp_path / "case.html").read_text("utf-8")


@pytest.mark.parametrize("old_lacks", [[], ["sex"]])
def test_versions_without_a_shared_feature_or_a_labelled_test_table(tmp_path, old_lacks):
    train = table(200, 0)
    table(100, 1).drop(columns="y").to_csv(tmp_path / "test.csv", index=False)
    for side, column, lacking in (("old", "x0", old_lacks), ("new", "x1", [])):
        train.drop(columns=lacking).to_csv(tmp_path / f"{side}.csv", index=False)
        joblib.dump(LinearRegression().fit(train[[column]], train["y"]), tmp_path / f"{side}.joblib")
        (tmp_path / f"{side}.yml").write_text(
            f"models: {side}.joblib\ndata: {{train: {side}.csv, test: test.csv, target: y}}\n"
            + ("review: {groups: [sex]}\n" if side == "new" else "")
        )
    run(tmp_path, "compare", "old.yml", "new.yml", "-q", "-o", "out")
    assert "No test table has the target" in words(next((tmp_path / "out").glob("*changes-scores.html")))


def test_an_index_of_dates_is_the_time_column(tmp_path):
    dated = table(400, 0).set_index(pd.date_range("2020", periods=400, name="date"))
    dated["y"] += np.random.default_rng(0).normal(size=400)
    model, pages = LinearRegression().fit(dated[["x0", "x1"]][:200], dated["y"][:200]), []
    for place, rows in enumerate([dated, dated.reset_index()]):
        ex, out = ihml.Explainer(model, rows[:200], "y"), tmp_path / str(place)
        ihml.build_report(ex, out, test=rows[200:], time_column="date", chapters=["performance"])
        pages.append(words(out / "index.html"))
    assert pages[0] == pages[1] and "date" in pages[0]


@pytest.mark.parametrize(("first", "rows"), [("-,-,$", 4), (",kg,", 4), ("-,-,5", 5), ("1,2,$", 5)])
def test_a_row_with_one_unit(tmp_path, first, rows):
    (tmp_path / "t.csv").write_text(f"a,b,c\n{first}\n1,2,3\n4,9,6\n7,5,2\n3,8,1\n")
    assert len(ihml.read_table(tmp_path / "t.csv")) == rows
