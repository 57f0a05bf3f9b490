"""Books from every kind of model and file."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from books import contents, run, words
from kinds import FEATURES, KINDS, NUMBERS, T, encoded
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
PREDICTIONS = """
import ihml, pandas
book = ihml.open_book("../report.yml")
book.export("predictions", pandas.DataFrame({ex.name: ex.predict() for ex in book.explainers}))
"""


@pytest.mark.parametrize("target", ["spend", "left", "claims"])
def test_every_kind_of_model_gives_a_book_with_its_own_predictions(target, tmp_path):
    saved = {}
    for name, save in KINDS.items():
        (tmp_path / name).mkdir()
        saved[name] = save(tmp_path / name)
    saved = {name: one for name, one in saved.items() if one.target == target}
    T.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "own.py").write_text(PREDICTIONS)
    settings = {
        "models": {name: f"{name}/{one.source}" for name, one in saved.items()},
        "data": {"train": "data.csv", "target": target, "features": FEATURES},
        "chapters": ["summary", "model-and-data", "own.py"],
        "effort": 0.1,
        "accept_poor_fit": True,  # the script's rule is made up
    }
    (tmp_path / "report.yml").write_text(json.dumps(settings))
    run(tmp_path, "report")
    ours = pd.read_csv(tmp_path / "report/tables/predictions.csv")
    for name, one in saved.items():
        assert list(ours[name]) == pytest.approx(list(one.predictions), rel=1e-5, abs=1e-6), name


def test_every_format_gives_the_same_tables(tmp_path):
    table = T.assign(age=T["age"].mask(T.index % 9 == 0))
    model = KINDS["xgboost json"](tmp_path).source
    savers = {
        "a.csv": table.to_csv,
        "a.tsv.gz": lambda file: table.to_csv(file, sep="\t"),
        "a.parquet": table.convert_dtypes().to_parquet,
        "a.feather": table.to_feather,
        "a.xlsx": table.to_excel,
    }
    found = []
    for name, save in savers.items():
        save(tmp_path / name)
        settings = {
            "models": model,
            "data": {"train": name, "target": "left"},
            "chapters": ["model-and-data", "idea"],
        }
        (tmp_path / "report.yml").write_text(json.dumps(settings))
        run(tmp_path, "report", "-o", f"{name} book")
        found.append(contents(tmp_path / f"{name} book/tables"))
    assert len(found[0]) > 4 and all(tables == found[0] for tables in found)


def test_a_whole_book_for_three_classes_and_a_transformer_of_the_callers_own(tmp_path):
    class Ratio(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X.assign(age=X["age"] / np.log(X["monthly fee"]))

    sizes = pd.qcut(T["spend"], 3, ["small", "medium", "large"]).astype(str).rename("size")
    model = make_pipeline(Ratio(), encoded(LogisticRegression())).fit(T[FEATURES], sizes)
    ex = ihml.Explainer(
        model, T[:100], sizes[:100].mask(T.index[:100] < 4), features=FEATURES, weights="years", effort=0.1
    )
    page = ihml.build_report(ex, tmp_path, test=(T[100:], sizes[100:]), rows=[7], audience="teaching")
    curves = pd.read_csv(tmp_path / "tables/partial-dependence.csv").query("value == 'gold'")
    own = np.average(model.predict_proba(T[FEATURES][:100].assign(plan="gold")), 0, T["years"][:100])
    assert curves.set_index("output")["prediction"].to_dict() == pytest.approx(
        dict(zip(model.classes_, own, strict=True))
    )
    assert "3 classes" in words(page) and "missing in 4 rows" in words(tmp_path / "model-and-data.html")


def test_a_whole_book_with_an_exposure_and_no_target(tmp_path):
    joblib.dump(PoissonRegressor().fit(T[NUMBERS], T["claims"] / T["years"]), tmp_path / "model.joblib")
    T.to_parquet(tmp_path / "data.parquet")
    run(
        tmp_path,
        "report",
        "model.joblib",
        "data.parquet",
        "--exposure",
        "years",
        "--rows",
        "3",
        "--audience",
        "teaching",
    )
    assert "No target column was given" in words(tmp_path / "report/performance.html")
    assert set(pd.read_csv(tmp_path / "report/tables/shapley-3.csv")["feature"]) == {*NUMBERS, "years"}


def test_a_book_asks_for_the_columns_of_a_function(tmp_path):
    with pytest.raises(ihml.IhmlError, match="must not print ids or names"):
        ihml.build_report(ihml.Explainer(lambda rows: rows["age"], T), tmp_path)
