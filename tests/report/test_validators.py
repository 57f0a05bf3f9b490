"""A book with a cut-off, several samples, and a challenger that has other columns."""

import joblib
import numpy as np
import pandas as pd
import pytest
from books import run, words
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import ihml

SETTINGS = """
models: {Champion: champion.joblib, Challenger: challenger.joblib}
data:
  train: train.csv
  test: {Holdout: test.csv, Later: later.csv}
  out_of_fold: {Champion: cv, Challenger: cv}
  target: y
  id_column: id
decision: {threshold: 0.3, labels: [approve, decline], costs: {false_positive: 1, false_negative: 4}}
explain: {rows: [{id: L850}]}
review: {limits: {leak: 0.01}, responses: {leak: Known *before* the loan.}}
chapters: [summary, model-and-data, performance, decisions, partial-dependence, shapley]
"""


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(900, 3)), columns=["a", "b", "strongest"])
    y = table["a"] + 3 * table["strongest"] + random.logistic(size=900) > 1
    return table.assign(y=y * 1, id=[f"L{n}" for n in range(900)], cv=0.3 * y + 0.5 * random.random(900))


def test_a_champion_beside_a_smaller_challenger_on_several_samples(table, tmp_path):
    train, later, used = table[:500], table[700:], ["a", "b", "strongest"]
    champion = LogisticRegression().fit(train[used], train["y"])
    joblib.dump(champion, tmp_path / "champion.joblib")
    joblib.dump(LogisticRegression().fit(train[used[:2]], train["y"]), tmp_path / "challenger.joblib")
    for name, rows in {"train": train, "test": table[500:700], "later": later}.items():
        rows.drop(columns=[] if rows is train else "cv").to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "report.yml").write_text(SETTINGS)
    run(tmp_path, "report")

    def read(name):
        return pd.read_csv(tmp_path / f"report/tables/{name}.csv").query("model == 'Champion'")

    aucs = read("sample-scores").query("metric == 'ROC AUC'").set_index("sample")["value"]
    assert list(aucs.index) == ["Training", "Out of fold", "Holdout", "Later"]
    assert aucs["Later"] == pytest.approx(
        roc_auc_score(later["y"], champion.predict_proba(later[used])[:, 1])
    )
    assert aucs["Out of fold"] == pytest.approx(roc_auc_score(train["y"], train["cv"]))
    assert "strongest" in set(read("partial-dependence")["feature"])
    # The test row is explained against the training rows.
    expected = champion.coef_[0] * (table.loc[850, used].astype(float) - train[used].mean())
    shares = read("shapley-test2-150").set_index("feature")["contribution"]
    assert shares.to_dict() == pytest.approx(expected.to_dict())
    summary = words(tmp_path / "report/index.html")
    for said in ("cut-off of 30%", "response. Known *before* the loan."):
        assert said in summary
    assert "does not use strongest" in words(tmp_path / "report/model-and-data.html")
    assert "“decline” for a selected row" in words(tmp_path / "report/decisions.html")
    files = (
        "--model champion.joblib --model challenger.joblib --data train.csv --test test.csv --test later.csv"
    )
    run(tmp_path, "verify", "report", *files.split())


def test_training_rows_give_no_verdict_between_models(table, tmp_path):
    X, y = table[["a", "b"]], table["y"]
    models = RandomForestClassifier(10, random_state=0), LogisticRegression()
    both = [ihml.Explainer(model.fit(X, y), X, y) for model in models]
    first = ihml.build_report(both, tmp_path / "book", chapters=["summary", "performance"])
    assert "better than that of" not in words(first) + words(first.with_name("performance.html"))
    assert "the models cannot be ranked" in words(first)


def test_a_table_without_the_target_serves_drift_alone(table, tmp_path):
    X, y = table[["a", "strongest"]], table["y"]
    ex = ihml.Explainer(LogisticRegression().fit(X[:500], y[:500]), X[:500], y[:500])
    tests = {"Live": X[700:] + 2, "Holdout": (X[500:700], y[500:700])}
    first = ihml.build_report(ex, tmp_path / "book", test=tests, chapters=["summary"])
    found = pd.read_csv(first.with_name("tables") / "findings.csv").set_index("check")
    assert found.loc["drift", "status"] == "flagged"
    assert list(found.index[found["evidence"].str.contains("Live")]) == ["drift", "overlap"]
    assert "Holdout" in found.loc["baseline", "evidence"]
