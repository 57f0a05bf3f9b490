import os
import shutil
from types import SimpleNamespace

import joblib
import pytest
from books import run
from cases import HOSTILE_TEXTS, hostile
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("IHML_REQUIRE_TOOLS") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A whole teaching book whose every name is markup, built in a folder and from a table that hold a name."""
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
