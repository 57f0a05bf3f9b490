"""Every example in the README and the docs runs, page by page."""

import ast
import os
import re
import shlex
from pathlib import Path

import joblib
import pandas as pd
import pytest
from books import run, words
from cases import ames
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBRegressor

import ihml

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(<!-- needs H2O -->\n)?```(python|sh|yaml)\n(.*?)```", re.S)
COLUMNS = ["Gr_Liv_Area", "Year_Built", "Neighborhood"]


@pytest.fixture
def folder(tmp_path):
    X, y = ames()
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), COLUMNS[2:]), remainder="passthrough"
    )
    model = make_pipeline(encode, XGBRegressor(n_estimators=20)).fit(X[COLUMNS], y)
    joblib.dump(model, tmp_path / "model.joblib")
    for name, (X, y) in (("test.csv", ames(test=True)), ("houses.csv", ames())):
        X[COLUMNS].join(y).assign(score=model.predict(X[COLUMNS])).to_csv(tmp_path / name, index=False)
    return tmp_path


@pytest.mark.filterwarnings("ignore:More than 20 figures")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, folder, monkeypatch, request):
    names = {"model": joblib.load(folder / "model.joblib"), "houses": pd.read_csv(folder / "houses.csv")}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (folder / "mlruns").as_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    for needs_h2o, language, code in BLOCK.findall(page.read_text("utf-8")):
        if needs_h2o:
            continue
        if "--format pdf" in code:
            request.getfixturevalue("pango")
        if language == "python":
            place = folder / "book/notebooks" if "open_book" in code else folder
            place.mkdir(parents=True, exist_ok=True)
            monkeypatch.chdir(place)
            exec(code, names)
        elif language == "yaml":
            (folder / "report.yml").write_text(code)
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                if program == "ihml":
                    assert run(folder, *arguments).stdout
                else:  # CI runs these, which would here run themselves
                    assert " ".join([program, *arguments]) in ("make demo", "make test", "pip install .")
    if page.name == "ci.md":
        logged = names["mlflow"].get_run(names["run"].info.run_id).data
        X, y = ames(test=True)
        errors = joblib.load(folder / "model.joblib").predict(X[COLUMNS]) - y
        assert logged.metrics["MAE"] == pytest.approx(errors.abs().mean(), rel=1e-5)
        assert logged.tags["check.leak"] == "passed" and list(folder.glob("mlruns/**/book/index.html"))


@pytest.mark.skipif(
    not os.environ.get("IHML_TEST_H2O"), reason="set IHML_TEST_H2O=1, with h2o and Java installed"
)
def test_the_h2o_recipe(folder, monkeypatch):
    import h2o
    from h2o import estimators

    script, command = (
        code for marked, _, code in BLOCK.findall((ROOT / "docs/models.md").read_text("utf-8")) if marked
    )
    server = h2o.backend.H2OLocalServer.start(nthreads=2, max_mem_size=2**31, bind_to_localhost=True)
    try:
        h2o.connect(server=server)
        houses = h2o.import_file(str(folder / "houses.csv"))
        shared = {"nfolds": 2, "fold_assignment": "Modulo", "keep_cross_validation_predictions": True}
        members = [
            estimators.H2OGradientBoostingEstimator(**shared),
            estimators.H2OGeneralizedLinearEstimator(**shared),
        ]
        for member in members:
            member.train(y="Sale_Price", training_frame=houses)
        stack = estimators.H2OStackedEnsembleEstimator(model_id="ensemble", base_models=members)
        stack.train(y="Sale_Price", training_frame=houses)
        h2o.save_model(stack, str(folder))
        own = stack.predict(houses).as_data_frame()["predict"]
        (folder / "stack.py").write_text(script)
        monkeypatch.setenv("H2O_URL", f"http://127.0.0.1:{server.port}")
        run(folder, *shlex.split(command)[1:])
    finally:
        h2o.connection().close()
        server.shutdown()
    steps = pd.read_csv(folder / f"report/tables/break-down-up-{own.argmax()}.csv")
    assert steps["cumulative"].iloc[-1] == pytest.approx(own.max())
    assert "its own prediction function" in words(folder / "report/reproducibility.html")


def test_links_lead_somewhere_and_every_public_name_is_documented():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http|references\.bib)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page, link)
    library = (ROOT / "docs/library.md").read_text("utf-8")
    assert [name for name in ihml.__all__ if name not in library] == []


def test_imports_run_one_way():
    table = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
    depth = {name: place for place, name in enumerate(table)}
    for file in (ROOT / "ihml").rglob("[a-z]*.py"):
        parts = file.relative_to(ROOT / "ihml").with_suffix("").parts
        body = ast.parse(file.read_text("utf-8")).body
        running = (top for top in body if not ast.unparse(top).startswith("if TYPE_CHECKING"))
        for node in (node for top in running for node in ast.walk(top)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("ihml."):
                assert depth[node.module.split(".")[1]] >= depth[parts[0]], (file, node.module)
