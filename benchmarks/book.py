"""The whole book and the other commands, each as a process."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ihml.report.chapters import METHODS, PARTS

from .measure import command, in_turns, ratio
from .studies import Study, ames

DASHBOARD = """
import joblib, pandas
from explainerdashboard import ExplainerDashboard, RegressionExplainer
model, table = joblib.load("model.joblib"), pandas.read_csv("houses.csv", keep_default_na=False)
y = table.pop("Sale_Price")
X = pandas.DataFrame(model[0].transform(table), columns=model[0].get_feature_names_out())
explainer = RegressionExplainer(model[-1], X, y)
ExplainerDashboard(explainer, shap_interaction=False, decision_trees=False).save_html("dashboard.html")
"""


def with_a_ratio(study: Study) -> Any:
    step = FunctionTransformer(lambda X: X.assign(per_room=X["Gr_Liv_Area"] / X["TotRms_AbvGrd"]))
    return make_pipeline(step, clone(study.model)).fit(study.X, study.y)


def table() -> Iterator[list[str]]:
    yield ["command", "time, peak memory", "comparison", "target"]
    study = ames()
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(study.model, Path(folder, "model.joblib"))
        study.X.join(study.y).to_csv(Path(folder, "houses.csv"), index=False)
        report = ("-m", "ihml", "report", "model.joblib", "houses.csv", "--target", "Sale_Price", "-q")
        Path(folder, "methods.yml").write_text(f"chapters: [{', '.join(PARTS[METHODS])}]")
        Path(folder, "ratio.pkl").write_bytes(cloudpickle.dumps(with_a_ratio(study)))
        here = partial(command, cwd=folder)
        first, warm, peer, methods, mixed = in_turns(
            lambda: here(*report, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
            lambda: here(*report),
            lambda: here("-W", "ignore", "-c", DASHBOARD),
            lambda: here(*report, "-c", "methods.yml", "-o", "methods"),
            lambda: here(*report[:3], "ratio.pkl", *report[4:], "-o", "ratio"),
        )
        yield [
            "`ihml report`",
            str(warm),
            f"{ratio(peer, warm)} as fast as explainerdashboard ({peer})",
            "1.3x",
        ]
        yield ["its first run, which compiles", str(first), f"{ratio(first, warm)} the time", "at most 2x"]
        yield [
            "its method chapters alone",
            str(methods),
            f"{ratio(peer, methods)} as fast as explainerdashboard",
            "2x",
        ]
        yield ["with a step that adds a ratio", str(mixed), f"{ratio(mixed, warm)} the time", "at most 1.5x"]
        Path(folder, "inputs.yml").write_text(
            "{models: model.joblib, data: {train: houses.csv, target: Sale_Price}}"
        )
        others = {
            "`ihml explain`": ("-m", "ihml", "explain", "-c", "inputs.yml", "--row", "0"),
            "`ihml demo ames`": ("-m", "ihml", "demo", "ames", "-q"),
            "`ihml demo bike`": ("-m", "ihml", "demo", "bike", "-q"),
            "`ihml demo credit`": ("-m", "ihml", "demo", "credit", "-q"),
            "`ihml verify`": ("-m", "ihml", "verify", "report"),
            "`ihml init`": ("-m", "ihml", "init"),
            "`ihml --help`": ("-m", "ihml", "--help"),
            "`import ihml`": ("-c", "import ihml"),
        }
        for name, arguments in others.items():
            run = here(*arguments)
            yield [name, str(run) if run.seconds > 2 else run.time, "", ""]
