"""What a reviewer gets: the credit study in every format, a gate, a rebuild, and the plain tools."""

import json
import os
import shutil
import subprocess
import sys

import docx
import pandas as pd
import pypdf
import pytest
from books import run, words
from kinds import KINDS, T


@pytest.fixture(scope="module")
def credit(tmp_path_factory, pango):
    folder = tmp_path_factory.mktemp("credit")
    run(folder, "demo", "credit", "--format", "pdf,docx")
    return folder / "ihml-credit"


def test_a_review_has_findings_first_gaps_a_sign_off_and_no_code(credit):
    summary, whole = words(credit / "index.html"), words(credit / "report.html")
    assert summary.index("Findings") < summary.index("What drives")
    assert "has not stated how the model will be watched" in summary
    assert (
        "Signature" in whole
        and "Application A0010" in whole
        and "book." not in whole.replace("this book.", "")
    )
    reasons = pd.read_csv(credit / "tables/adverse-reasons.csv")
    assert reasons.groupby("row").size().max() == 4 and (reasons["contribution"] > 0).all()


def test_the_pdf_has_contents_page_numbers_and_figures(credit):
    pages = pypdf.PdfReader(credit / "report.pdf").pages
    assert any("Contents" in page.extract_text() for page in pages[:6])
    assert pages[9].extract_text().rstrip().endswith("10")
    assert (credit / "report.pdf").read_bytes().count(b"/Subtype /Image") >= len(
        list(credit.glob("figures/*"))
    )


def test_the_word_file_has_contents_and_figures(credit):
    document = docx.Document(credit / "report.docx")
    assert "Contents" in [paragraph.text for paragraph in document.paragraphs]
    assert len(document.inline_shapes) - 11 == len(list(credit.glob("figures/*")))


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    KINDS["target"](folder)
    T.to_csv(folder / "data.csv", index=False)
    run(folder, "init", "--templates")
    assert "is there already" in run(folder, "init", status=1).stderr
    settings = {
        "models": "model.joblib",
        "data": {"train": "data.csv", "target": "spend"},
        "review": {"directions": {"age": "decreasing"}},
        "chapters": ["summary", "partial-dependence", "idea"],
        "templates": "templates",
    }
    (folder / "report.yml").write_text(json.dumps(settings))
    idea = folder / "templates/idea.ipynb"
    idea.write_text(idea.read_text().replace("# The idea", "# Our idea"))
    flags = ["--keep-inputs", "--audience", "teaching", "--format", "docx", "--fail-on", "directions"]
    assert "Flagged: directions" in run(folder, "report", *flags, status=3).stderr
    return folder


def test_the_users_template_and_order_are_used_and_word_gets_maths(kept):
    whole = words(kept / "report/report.html")
    assert whole.index("The concept") < whole.rindex("Our idea")
    assert "<m:oMath" in docx.Document(kept / "report/report.docx").element.xml


def test_verify_rebuilds_and_names_a_changed_cell(kept):
    verify = ["verify", "report", "--model", "model.joblib", "--data"]
    assert "the same numbers in all" in run(kept, *verify, "data.csv").stdout
    T.assign(age=T["age"].mask(T.index == 5, 99)).to_csv(kept / "changed.csv", index=False)
    said = run(kept, *verify, "changed.csv", status=1).stdout
    assert "tables/partial-dependence.csv, line" in said and "Likely cause: an input has changed" in said


def tool(folder, name, *arguments):
    """A plain tool of this environment, whose kernel is this environment's too."""
    tools = os.path.dirname(sys.executable)
    variables = os.environ | {"PATH": tools + os.pathsep + os.environ["PATH"]}
    subprocess.run(
        [os.path.join(tools, name), *arguments], cwd=folder, env=variables, check=True, capture_output=True
    )


def test_papermill_runs_an_exported_template(kept, tmp_path):
    (tmp_path / "notebooks").mkdir()
    given = {"model": str(kept / "model.joblib"), "data": str(kept / "data.csv"), "target": "spend"}
    tool(
        tmp_path / "notebooks",
        "papermill",
        kept / "templates/partial-dependence.ipynb",
        "out.ipynb",
        "-y",
        json.dumps(given),
    )
    name = "tables/partial-dependence.csv"
    assert (tmp_path / name).read_bytes() == (kept / "report" / name).read_bytes()


def test_jupyter_book_renders_the_kept_notebooks(kept, tmp_path):
    copy = shutil.copytree(kept / "report", tmp_path / "moved")
    tool(copy, "jupyter-book", "build", "--warningiserror", "notebooks")
    assert words(copy / "notebooks/_build/html/index.html") == words(kept / "report/index.html")
