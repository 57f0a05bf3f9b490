"""Nothing in a report's folder singles out a row that nobody chose."""

import io
import json
import re
import zipfile

import joblib
import numpy as np
import pandas as pd
import pypdf
import pytest
from books import contents, run, words
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVR

from ihml.report.chapters import BUILT_IN

ROWS = 240
FEATURES = ["age", "member_id", "name", "town", "grade", "comment", "status", "income", "joined"]
# Every planted text holds the first mark. The others are the ids, the targets of two unchosen rows, the
# greatest income, and the first and the last date.
MARKS = re.compile(
    r"(?i)zq(?:x|$)|(?<![\d.])(?:73,?1\d\d,?\d\d\d|1,?98[67]\.?\d*|317\.25|987,?654|2009-03-17|2021-08-19)(?!\d)"
)


def people(seed):
    random, place = np.random.default_rng(seed), np.arange(ROWS)
    table = pd.DataFrame(
        {
            "age": random.integers(20, 70, ROWS),
            "member_id": 73_100_000 + random.permutation(90_000)[:ROWS],
            "name": [f"Zqx Person{seed}{row}" for row in place],
            "town": random.choice(["Ayr", "Bath", "Cork"], ROWS),
            "grade": random.choice(["a", "b"], ROWS),
            "comment": [f"zqxword{row % 50} and zqxword{row}" for row in place],
            "sex": random.choice(["f", "m"], ROWS),
            "status": random.choice(["Zqx negative", "Zqx positive"], ROWS),
            "income": random.normal(30_000, 3000, ROWS).round(),
            "joined": pd.Timestamp("2010-01-01") + pd.to_timedelta(random.integers(0, 4000, ROWS), "D"),
            "reference": [f"Zqx-{row}" for row in place],
        }
    )
    table["spend"] = 500 + 10 * table["age"] + 200 * (table["town"] == "Ayr") + random.normal(0, 30, ROWS)
    table.loc[7, ["town", "sex", "spend"]] = [f"Zqxville{seed}", "Zqx", 1986.75]
    table.loc[[8, 9], "grade"] = "Zqx"
    table.loc[8, "spend"] = 317.25
    table.loc[30, ["income", "joined"]] = [987_654, pd.Timestamp("2021-08-19")]
    table.loc[31, "joined"] = pd.Timestamp("2009-03-17")
    return table


def fit(estimator, table):
    """With a rare level and a private column's values in the settings of its steps."""
    levels = [sorted(set(table[name])) for name in ("town", "grade")]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["name"]),
        (OneHotEncoder(categories=levels, handle_unknown="ignore"), ["town", "grade"]),
        (OrdinalEncoder(categories=[["Zqx negative", "Zqx positive"]]), ["status"]),
        (CountVectorizer(), "comment"),
        (StandardScaler(), ["age", "member_id", "income"]),
        (
            make_pipeline(
                FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": "int64"}), StandardScaler()
            ),
            ["joined"],
        ),
    )
    return make_pipeline(encode, estimator).fit(table[FEATURES], table["spend"])


def marks_in(folder):
    found = {name: MARKS.findall(texts(name, content))[:3] for name, content in contents(folder).items()}
    return {name: marks for name, marks in found.items() if marks}


def texts(name, content):
    """Whatever can be read from a file, however it is packed."""
    if name.endswith(".docx"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return " ".join(texts(part, archive.read(part)) for part in archive.namelist())
    if name.endswith(".pdf"):
        return " ".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
    if name.startswith("_static/") or name.endswith(".png"):
        return ""
    worded = re.sub(r"(?s)<svg.*?</svg>", lambda svg: re.sub(r"<[^>]*>", " ", svg[0]), content.decode())
    return re.sub(r'base64,[^"]*| c[xy]="\d+"|\b[0-9a-f]{16,}\b', "", worded)


@pytest.mark.parametrize(
    ("estimator", "audience", "formats"),
    [
        (Ridge(), "teaching", "docx"),
        (RandomForestRegressor(20, random_state=0), "review", "pdf"),
        (SVR(C=300), "documentation", "html"),
    ],
    ids=["linear", "trees", "black box"],
)
def test_no_planted_value_is_in_any_file(estimator, audience, formats, tmp_path, pango):
    train, test = people(0), people(1)
    joblib.dump(fit(estimator, train), tmp_path / "m.joblib")
    train.to_parquet(tmp_path / "train.parquet")
    test.to_parquet(tmp_path / "test.parquet")
    settings = {
        "models": "m.joblib",
        "data": {
            "train": "train.parquet",
            "test": "test.parquet",
            "target": "spend",
            "time_column": "joined",
        },
        "explain": {
            "rows": [0, 1],
            "pairs": [["age", "town"], ["grade", "name"]],
            "subset": "age > 30",
            "features": ["age", "town", "income", "joined"],
        },
        "privacy": {"private": ["status", "reference"]},
        "review": {"groups": ["sex", "town"], "adverse": {"output": "low"}},
        "chapters": [*BUILT_IN],
        "effort": 0.1,
    }
    (tmp_path / "report.yml").write_text(json.dumps(settings))
    run(tmp_path, "report", "--audience", audience, "--format", formats)
    assert b"(rare levels)" in (tmp_path / "report/figures/partial-dependence.svg").read_bytes()
    assert marks_in(tmp_path / "report") == {}
    assert "no value of comment, member_id, name, reference and status is shown" in words(
        tmp_path / "report/model-and-data.html"
    )
    assert "Groups of under 5 rows are not shown: 1 row" in words(tmp_path / "report/groups.html")


# A model whose own settings name a level.
SURCHARGED = """
from sklearn.linear_model import Ridge

class Surcharged(Ridge):
    def __init__(self, alpha=1.0, town=None):
        super().__init__(alpha)
        self.town = town
"""


@pytest.mark.parametrize("strict", ["old", "new"])
def test_no_planted_value_is_in_a_comparison_if_either_side_withholds_it(strict, tmp_path, monkeypatch):
    (tmp_path / "surcharged.py").write_text(SURCHARGED)
    monkeypatch.syspath_prepend(tmp_path)
    from surcharged import Surcharged

    train, test = people(0), people(1)
    for table in (train, test):
        table.loc[40:47, ["town", "spend"]] = ["Zqxton", 1500]
    train.to_parquet(tmp_path / "train.parquet")
    test.to_parquet(tmp_path / "test.parquet")
    for side, estimator in (("old", Surcharged(300, "Zqxton")), ("new", Surcharged(0.1, "Zqxville0"))):
        joblib.dump(fit(estimator, train), tmp_path / f"{side}.pkl")
        settings = {
            "models": f"{side}.pkl",
            "data": {"train": "train.parquet", "test": "test.parquet", "target": "spend"},
            "privacy": {"smallest_group": 20, "private": ["status"]}
            if side == strict
            else {"smallest_group": 1},
            "effort": 0.1,
        }
        (tmp_path / f"{side}.yml").write_text(json.dumps(settings))
    run(tmp_path, "compare", "old.yml", "new.yml", "-o", "out")
    assert marks_in(tmp_path / "out") == {}
    assert "Setting town (not shown) (not shown)" in words(tmp_path / "out/changes-else.html")


def test_a_table_too_small_to_score_gets_no_book(tmp_path):
    train = people(0)
    joblib.dump(Ridge().fit(train[["age"]], train["spend"]), tmp_path / "m.joblib")
    train.to_csv(tmp_path / "train.csv", index=False)
    people(1)[:3].to_csv(tmp_path / "test.csv", index=False)
    done = run(
        tmp_path, "report", "m.joblib", "train.csv", "--target", "spend", "--test", "test.csv", status=1
    )
    assert "Only 3 rows of the test data" in done.stderr and not (tmp_path / "report").exists()


def test_private_columns_that_the_model_does_not_use_split_no_rows(tmp_path):
    train = people(0)
    joblib.dump(Ridge().fit(train[["age"]], train["spend"]), tmp_path / "m.joblib")
    train.to_parquet(tmp_path / "train.parquet")
    settings = {
        "models": "m.joblib",
        "data": {"train": "train.parquet", "target": "spend", "time_column": "joined"},
        "privacy": {"private": ["joined", "status"]},
        "review": {"groups": ["status"]},
        "chapters": ["model-and-data", "groups"],
        "effort": 0.1,
    }
    (tmp_path / "report.yml").write_text(json.dumps(settings))
    run(tmp_path, "report")
    assert marks_in(tmp_path / "report") == {}
    assert "so its periods are not shown" in words(tmp_path / "report/index.html")
    assert "so its groups are not shown" in words(tmp_path / "report/groups.html")
    assert (tmp_path / "report/figures/target.svg").exists()
