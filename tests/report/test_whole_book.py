"""One whole book, as a reader, a browser and a verifier meet it."""

import csv
import io
import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlparse

import joblib
import pytest
from books import contents, run, words
from cases import HOSTILE_TEXTS, hostile
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A whole teaching book whose every name is markup, from a folder and a table that hold a name."""
    folder = tmp_path_factory.mktemp("Zebulon {x}")
    X, y = hostile()
    encode = make_column_transformer((OneHotEncoder(), HOSTILE_TEXTS[:1]), remainder="passthrough")
    joblib.dump(make_pipeline(encode, Ridge()).fit(X, y), folder / "model.joblib")
    X.join(y).assign(owner="Zebulon").to_csv(folder / "data.csv", index=False)
    (folder / "secret.txt").write_text("Zebulon")
    arguments = ["report", "model.joblib", "data.csv", "--target", y.name, "--audience", "teaching"]
    arguments += ["--title", " ".join(HOSTILE_TEXTS), "--rows", "highest"]
    assert "Open" in run(folder, *arguments).stdout
    return SimpleNamespace(folder=folder, report=folder / "report", arguments=arguments)


def test_it_opens_from_a_file_with_no_request_error_or_broken_link(awkward, browser):
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.route(
        re.compile("^(?!file:|data:)"), lambda route: (faults.append(route.request.url), route.abort())
    )
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    links, anchors = set(), set()
    for file in sorted(awkward.report.glob("*.html")):
        page.goto(file.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)"), file
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, file
        links |= set(page.evaluate("[...document.links].map(link => link.href)"))
        anchors |= {
            (file, name)
            for name in page.evaluate("['', ...[...document.querySelectorAll('[id]')].map(e => e.id)]")
        }
    local = [urlparse(link) for link in links if link.startswith("file:")]
    wanted = {(Path(unquote(link.path)), link.fragment) for link in local}
    assert len(wanted) > 50
    assert not {(file, name) for file, name in wanted - anchors if name or not file.exists()}

    for query, expected in (("shuffling", "Permutation importance"), ("script", "<script>")):
        page.goto(f"{(awkward.report / 'search.html').as_uri()}?q={query}")
        page.get_by_role("status").wait_for()
        assert expected in page.inner_text("ul.search")
    assert not faults


def test_users_text_stays_text(awkward):
    for page in ("index", "model-and-data", "report"):
        text = words(awkward.report / f"{page}.html")
        assert all(name in text for name in HOSTILE_TEXTS)
    for name, content in contents(awkward.report).items():
        if name.endswith((".html", ".ipynb")):
            assert b"<script>alert" not in content, name
        if name.endswith(".csv"):
            assert not any(
                cell.startswith("=") for line in csv.reader(io.StringIO(content.decode())) for cell in line
            )


def test_no_unused_column_and_no_path_reaches_the_folder(awkward):
    for name, content in contents(awkward.report).items():
        assert b"zebulon" not in content.lower() and sys.prefix.encode() not in content, name


def test_a_build_in_another_folder_on_one_core_has_the_same_bytes(awkward, tmp_path):
    for name in ("model.joblib", "data.csv"):
        shutil.copy(awkward.folder / name, tmp_path)
    run(tmp_path, *awkward.arguments, "-o", "again", "--n-jobs", "1")
    first, second = contents(awkward.report), contents(tmp_path / "again")
    assert [name for name in {*first, *second} if first.get(name) != second.get(name)] == []


def test_the_book_states_its_samples_and_findings(awkward):
    manifest = json.loads((awkward.report / "manifest.json").read_bytes())
    assert manifest["format"] == 1 and len(manifest["findings"]) == 14
    assert manifest["samples"]["permutation"]["repeats"] == 5
    assert "5,000 neighbours" in words(awkward.report / "reproducibility.html")


@pytest.mark.parametrize("name", ["index.html", "tables/drivers.csv", "figures/ice.svg", "manifest.json"])
def test_verify_names_a_changed_byte(awkward, tmp_path, name):
    copy = Path(shutil.copytree(awkward.report, tmp_path / "report"))
    assert "match the manifest" in run(tmp_path, "verify", copy).stdout
    (copy / name).write_bytes((copy / name).read_bytes()[:-1] + b" ")
    assert f"Changed: {name}" in run(tmp_path, "verify", copy, status=1).stdout
