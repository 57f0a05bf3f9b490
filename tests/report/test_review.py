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
import yaml
from books import run, words
from kinds import KINDS, T


def test_a_review_has_findings_first_gaps_a_sign_off_and_no_code(credit):
    summary, whole = words(credit / "index.html"), words(credit / "report.html")
    assert summary.index("Findings") < summary.index("What drives")
    assert "has not stated the monitoring" in summary
    assert (
        "Signature" in whole
        and "Application A0010" in whole
        and "book." not in whole.replace("this book.", "")
    )
    reasons = pd.concat(map(pd.read_csv, credit.glob("tables/adverse-reasons-*.csv")))
    assert reasons.groupby("row").size().max() == 4 and (reasons["contribution"] > 0).all()


def test_the_pdf_has_a_cover_contents_headers_and_a_short_main_body(credit):
    cover, contents, *pages = [page.extract_text() for page in pypdf.PdfReader(credit / "report.pdf").pages]
    title = yaml.safe_load((credit / "report.yml").read_bytes())["title"]
    assert title in " ".join(cover.split()) and "Version" in cover and "Contents" in contents
    assert all(title in page and str(number) in page.split() for number, page in enumerate(pages, 3))
    (signed,) = [number for number, page in enumerate(pages, 3) if "Signature" in page]
    assert signed <= 25 and "Sign-off" in pages[signed - 3] and ".joblib" in pages[signed - 3]


def test_the_word_file_has_contents_figures_and_columns_to_fit(credit):
    document = docx.Document(credit / "report.docx")
    assert document.paragraphs[0].style.name == "Title"
    assert {"Contents", "Finding"} <= {paragraph.style.name for paragraph in document.paragraphs}
    assert len(document.inline_shapes) >= len(list(credit.glob("figures/*.svg"))) > 20
    checks = next(table for table in document.tables if table.rows[0].cells[-1].text == "Evidence")
    assert checks.columns[-1].width > 4 * checks.columns[0].width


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
        "document": {"word_template": "house.docx", "version": "2.1"},
        "statements": {"Data lineage": "From the *ledger*."},
    }
    house = docx.Document()
    house.sections[0].header.paragraphs[0].text = "House style"
    house.save(folder / "house.docx")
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


def test_word_takes_the_users_own_template(kept):
    document = docx.Document(kept / "report/report.docx")
    assert document.sections[0].header.paragraphs[0].text == "House style"
    assert any("2.1" in paragraph.text for paragraph in document.paragraphs[:5])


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
