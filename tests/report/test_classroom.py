"""The code on a teaching page is the code that ran, and a student can run it again."""

import json
import os
import subprocess
import sys

import joblib
import nbformat
import pandas as pd
import pytest
from books import contents, run, words
from bs4 import BeautifulSoup
from kinds import FEATURES, T, encoded
from nbclient import NotebookClient
from sklearn.linear_model import LogisticRegression
from xgboost import XGBRegressor

# After a page's code: each open figure, saved as the book saves it.
SAVE_FIGURES = """
import sys, pathlib, matplotlib.pyplot as plt
from ihml.plots.files import save
for place in plt.get_fignums():
    save(plt.figure(place), pathlib.Path(sys.argv[1], f"{place:03}.svg"))
"""
PAGES = ["model-and-data", "performance", "inside", "permutation", "partial-dependence", "ice"]
PAGES += ["features", "cases", "interactions", "lime", "shapley", "break-down", "groups", "final-thoughts"]


def build(folder, model, target, **more):
    joblib.dump(encoded(model).fit(T[FEATURES], T[target]), folder / "model.joblib")
    T.to_csv(folder / "data.csv", index=False)
    settings = {"models": "model.joblib", "data": {"train": "data.csv", "target": target}, "rows": [3]}
    settings |= {
        "audience": "teaching",
        "explain": {"rows": settings.pop("rows")},
        "keep_inputs": True,
        **more,
    }
    (folder / "report.yml").write_text(json.dumps(settings))
    run(folder, "report")
    return folder / "report"


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    review = {"directions": {"age": "increasing"}, "groups": ["plan"]}
    return build(
        tmp_path_factory.mktemp("trees"), XGBRegressor(n_estimators=20, max_depth=3), "spend", review=review
    )


@pytest.fixture(scope="module")
def logistic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logistic")
    return build(folder, LogisticRegression(), "left", teaching={"key": "answers"})


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_code_pasted_into_a_fresh_python_draws_its_figures(trees, name, tmp_path):
    page = BeautifulSoup((trees / f"{name}.html").read_text("utf-8"), "html.parser")
    code = "\n".join(block.get_text() for block in page.select(".bd-article .highlight pre"))
    before = contents(trees)
    done = subprocess.run(
        [sys.executable, "-c", code + SAVE_FIGURES, tmp_path],
        cwd=trees / "notebooks",
        env=os.environ | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    shown = [
        (trees / f"figures/{one['id'][7:]}.svg").read_bytes() for one in page.select(".bd-article figure")
    ]
    assert shown and [file.read_bytes() for file in sorted(tmp_path.iterdir())] == shown
    assert contents(trees) == before


def test_a_notebook_run_again_shows_pictures_and_leaves_the_book_alone(trees):
    notebook = nbformat.read(trees / "notebooks/partial-dependence.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("import matplotlib.pyplot as plt; plt.plot([1, 2]);"))
    NotebookClient(notebook, resources={"metadata": {"path": trees / "notebooks"}}).execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output for output in outputs) == 3
    assert "By the library" in str(outputs) and ":::" not in json.dumps(notebook)
    assert "match the manifest" in run(trees.parent, "verify", trees).stdout


@pytest.mark.parametrize("book", ["trees", "logistic"])
def test_each_method_by_hand_agrees_with_the_library(book, request):
    tables = request.getfixturevalue(book) / "tables"

    def worked(name):
        return pd.read_csv(tables / f"worked-{name}.csv")

    for name in ("partial-dependence", "ice", "interaction", "break-down"):
        assert list(worked(name)["by_hand"]) == pytest.approx(
            list(worked(name)["library"]), rel=1e-5, abs=1e-4
        )
    for name in ("permutation", "lime"):
        assert worked(name)["by_hand"][0] == pytest.approx(worked(name)["library"][0], rel=0.2)
    (line,) = worked("shapley").itertuples()
    assert abs(line.by_hand - line.library) < 3 * line.error
    assert line.library in list(pd.read_csv(tables / "shapley-3.csv")["contribution"])


def test_a_logistic_model_shows_no_interaction_by_hand(logistic):
    assert pd.read_csv(logistic / "tables/worked-interaction.csv")["by_hand"][0] == 0
    assert "H for the log-odds" in words(logistic / "interactions.html")


def test_a_key_takes_the_answers_out_of_the_students_folder(trees, logistic):
    answer = "Importances do not add up"
    assert answer in words(trees / "permutation.html")
    assert [name for name, content in contents(logistic).items() if answer.encode() in content] == []
    assert "Exercise: change the code" in words(logistic / "permutation.html")
    key = (logistic.parent / "answers/answers.html").read_text("utf-8")
    assert answer in key and key.count("Exercise:") == 14
    assert b"answers" not in (logistic / "report.yml").read_bytes()


def test_a_key_inside_the_students_folder_is_refused(logistic):
    said = run(logistic.parent, "report", "-o", ".", status=1).stderr
    assert "teaching.key is inside the students' folder" in said
