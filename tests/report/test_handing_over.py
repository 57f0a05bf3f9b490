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
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from ihml.report.chapters import BUILT_IN

ROWS = 240
FEATURES = ["age", "member_id", "name", "town", "grade", "comment"]
# Every planted text holds the first mark. The others are the ids, and the targets of two unchosen rows.
MARKS = re.compile(r"(?i)zq(?:x|$)|(?<![\d.])(?:73,?1\d\d,?\d\d\d|1,?98[67]\.?\d*|317\.25)(?!\d)")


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
            "reference": [f"Zqx-{row}" for row in place],
        }
    )
    table["spend"] = 500 + 10 * table["age"] + 200 * (table["town"] == "Ayr") + random.normal(0, 30, ROWS)
    table.loc[7, ["town", "sex", "spend"]] = [f"Zqxville{seed}", "Zqx", 1986.75]
    table.loc[[8, 9], "grade"] = "Zqx"
    table.loc[8, "spend"] = 317.25
    return table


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
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["name", "town", "grade"]),
        (CountVectorizer(), "comment"),
        (StandardScaler(), FEATURES[:2]),
    )
    joblib.dump(make_pipeline(encode, estimator).fit(train[FEATURES], train["spend"]), tmp_path / "m.joblib")
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    settings = {
        "models": "m.joblib",
        "data": {"train": "train.csv", "test": "test.csv", "target": "spend"},
        "explain": {"rows": [0, 1], "pairs": [["age", "town"], ["grade", "name"]], "subset": "age > 30"},
        "review": {"groups": ["sex", "town"], "adverse": {"output": "low"}},
        "chapters": [*BUILT_IN],
        "effort": 0.1,
    }
    (tmp_path / "report.yml").write_text(json.dumps(settings))
    run(tmp_path, "report", "--audience", audience, "--format", formats)
    files = contents(tmp_path / "report")
    assert b"(rare levels)" in files["figures/partial-dependence.svg"]
    found = {name: MARKS.findall(texts(name, content))[:3] for name, content in files.items()}
    assert {name: marks for name, marks in found.items() if marks} == {}
    assert "no value of comment, member_id and name is shown" in words(
        tmp_path / "report/model-and-data.html"
    )
    assert "Groups of under 5 rows are not shown: 1 row" in words(tmp_path / "report/groups.html")
