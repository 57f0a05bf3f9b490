"""Two versions of a model: the numbers of `compare`, and the book."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from books import contents, run, words
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from toys import normal_table
from xgboost import XGBClassifier

import ihml
from ihml.diagnostics.overlap import fitted_on


def loans(rows, seed):
    X = normal_table(rows, 4, seed).round(3)
    risk = 2 * X["x0"] + X["x1"] * X["x2"] + X["x3"] + np.random.default_rng(seed + 1).normal(size=rows)
    return X.assign(
        y=np.where(risk > 0.5, "bad", "good"),
        loan=[f"L{seed}-{k}" for k in X.index],
        town=np.where(X.index % 3, "Ayr", "Bath"),
    )


def fitted(model, table, columns):
    return model.fit(table[columns], table["y"] == "bad" if isinstance(model, XGBClassifier) else table["y"])


@pytest.mark.parametrize("kind", ["trees", "black box"])
@settings(max_examples=3, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999))
def test_contributions_sum_to_each_rows_change(kind, seed):
    table = loans(80, seed).assign(y=lambda table: (table["y"] == "bad").astype(int))
    old_columns, new_columns = ["x0", "x1", "x2"], ["x3", "x1", "x0"]
    old = LogisticRegression().fit(table[old_columns], table["y"])
    new = (XGBClassifier(n_estimators=9) if kind == "trees" else KNeighborsClassifier()).fit(
        table[new_columns], table["y"]
    )
    changes = ihml.compare(
        ihml.Explainer(old, table[:30], "y"), ihml.Explainer(new, table, "y", threshold=0.3)
    )
    was, now = old.predict_proba(table[old_columns])[:, 1], new.predict_proba(table[new_columns])[:, 1]
    assert changes.scale == ("link" if kind == "trees" else "response")
    truth = np.log(now / (1 - now)) - np.log(was / (1 - was)) if kind == "trees" else now - was
    sums = changes.contributions.groupby("row")["contribution"].sum()
    assert sums.to_numpy() + changes.baseline == pytest.approx(truth[sums.index], abs=1e-4)
    assert changes.rows[["old", "new"]].to_numpy() == pytest.approx(np.column_stack([was, now]), abs=1e-6)
    counts = table.groupby([(was > 0.5) * 1, (now >= 0.3) * 1])["y"].agg(["size", "mean"])
    assert changes.decisions[["rows", "actual"]].to_numpy() == pytest.approx(counts.to_numpy())


def test_a_planted_change_is_traced_to_its_feature():
    X = normal_table(200, 4)
    model = LinearRegression().fit(X, X.sum(axis=1))
    old, planted = ihml.Explainer(model, X), 3.0 * (X["x2"] > 0.5)
    changes = ihml.compare(
        old, ihml.Explainer(lambda X: model.predict(X) + 3 * (X["x2"] > 0.5), X, background=X[:50])
    )
    first = changes.table.iloc[0]
    assert (
        first["feature"] == changes.segments["feature"][0] == "x2"
        and not changes.table["importance"][1:].any()
    )
    assert first["shift"] == pytest.approx(planted.mean() - planted[:50].mean())
    assert first["importance"] == pytest.approx((planted - planted[:50].mean()).abs().mean())
    assert ihml.compare(old, old).summary().startswith("Nothing changed")


def test_other_classes_targets_or_columns_are_an_error():
    table = loans(60, 0)
    ex = ihml.Explainer(fitted(LogisticRegression(), table, ["x0"]), table, "y")
    with pytest.raises(ihml.IhmlError, match="'bad', 'good', and the new one the classes 'Ayr', 'Bath'"):
        ihml.compare(ex, ihml.Explainer(LogisticRegression().fit(table[["x0"]], table["town"]), table))
    first, second = (
        ihml.Explainer(LinearRegression().fit(table[["x0"]], table[y]), table, y) for y in ("x1", "x2")
    )
    with pytest.raises(ihml.IhmlError, match="target is 'x1', and the new one's 'x2'"):
        ihml.compare(first, second)
    with pytest.raises(ihml.IhmlError, match="lacks 'x0'"):
        ihml.compare(first, ihml.Explainer(lambda X: X["x3"], table[["x3"]][:9]))


def test_scores_are_compared_within_groups():
    table = loans(400, 0)
    models = [fitted(LogisticRegression(), table, columns) for columns in (["x0", "x3"], ["x3"])]
    found = ihml.compare_scores(*(ihml.Explainer(one, table, "y") for one in models), by="town").table
    for line, (_, own) in zip(found.itertuples(), table.groupby("town"), strict=True):
        new, old = (
            roc_auc_score(own["y"], one.predict_proba(own[one.feature_names_in_])[:, 1]) for one in models
        )
        assert (line.rows, line.value) == pytest.approx((len(own), new - old))


def test_fitted_rows_are_found_by_id_or_by_value_but_not_by_line_number():
    train, fresh = loans(200, 0), loans(50, 5)
    ex = ihml.Explainer(fitted(LogisticRegression(), train, ["x0", "x1"]), train.assign(line=range(200)), "y")
    test, truth = pd.concat([fresh, train[100:110]]).assign(line=range(60)), np.arange(60) >= 50
    assert (fitted_on(ex, ex.on(test.assign(x0=test["x0"].round(1)), "y"), "loan", None) == truth).all()
    assert (fitted_on(ex, ex.on(test, "y"), None, None) == truth).all()
    assert (fitted_on(ex, ex.on(test, "y"), "line", None) == truth).all()
    coarse = ihml.Explainer(lambda X: X["x0"], train[["x0"]].round())
    assert not fitted_on(coarse, coarse.on(fresh[["x0"]].round()), None, None).any()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A good model and a poor one. Both call their scores `score`, and both files `model.joblib`."""
    folder, test = tmp_path_factory.mktemp("versions"), loans(500, 4)
    for seed, (name, columns, threshold) in enumerate(
        [("good", ["x0", "x3"], 0.3), ("poor", ["x1", "x3"], 0.4)]
    ):
        (folder / name).mkdir()
        train = loans(300, 2 * seed)
        joblib.dump(model := fitted(LogisticRegression(), train, columns), folder / name / "model.joblib")
        for file, table in {"train": train, "test": pd.concat([test, loans(300, 0)[:20]])}.items():
            table.assign(score=model.predict_proba(table[columns])[:, 0]).to_csv(
                folder / name / f"{file}.csv", index=False
            )
        data = {
            "train": "train.csv",
            "test": "test.csv",
            "target": "y",
            "id_column": "loan",
            "predictions": "score",
        }
        own = {
            "decision": {"threshold": threshold},
            "explain": {"output": "bad"},
            "review": {"groups": ["town"]},
        }
        (folder / name / "report.yml").write_text(json.dumps({"models": "model.joblib", "data": data, **own}))
    return folder


def test_a_worse_model_fails_the_gate_and_its_book_verifies(folder):
    run(folder, "compare", "good/report.yml", "poor/report.yml", "--fail-on", "worse", status=3)
    test, text = loans(500, 4), words(folder / "changes/index.html")
    old, new = (joblib.load(folder / name / "model.joblib") for name in ("good", "poor"))
    was, now = (one.predict_proba(test[one.feature_names_in_])[:, 0] for one in (old, new))
    assert (
        "is clearly worse" in text and f"for {((was >= 0.3) != (now >= 0.4)).sum()} of the 500 rows" in text
    )
    assert "training rows: 20 rows" in text and "adds x1, and drops x0" in text and "cut-off" in text
    assert not any(b"L4-" in content for content in contents(folder / "changes").values())
    inputs = [
        f"--{flag}={name}/{file}"
        for flag, file in (("model", "model.joblib"), ("data", "train.csv"))
        for name in ("good", "poor")
    ]
    assert "the same numbers" in run(folder, "verify", "changes", *inputs, "--test=poor/test.csv").stdout


def test_movers_are_named_on_request_and_the_book_rebuilds_to_the_same_bytes(folder):
    for out in ("first", "second"):
        run(
            folder,
            "compare",
            "poor/report.yml",
            "good/report.yml",
            "--movers",
            2,
            "--fail-on",
            "worse",
            "-o",
            out,
        )
    assert contents(folder / "first") == contents(folder / "second")
    assert words(folder / "first/changes-reasons.html").count("L4-") == 2


def test_a_model_beside_itself_gets_one_line(folder):
    run(folder, "compare", "good/report.yml", "good/report.yml", "-o", "same")
    assert words(folder / "same/index.html").endswith(
        "# Nothing changed: both models give the same prediction for every row of the test data."
    )


def test_another_target_is_refused_at_once(folder):
    (folder / "good/other.yml").write_text((folder / "good/report.yml").read_text().replace('"y"', '"town"'))
    assert "target is 'town'" in run(folder, "compare", "good/other.yml", "poor/report.yml", status=1).stderr
