"""The whole book and the other commands, each as a process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib

from .measure import command, ratio
from .studies import ames

DASHBOARD = """
import joblib, pandas
from explainerdashboard import ExplainerDashboard, RegressionExplainer
model, table = joblib.load("model.joblib"), pandas.read_csv("houses.csv", keep_default_na=False)
y = table.pop("Sale_Price")
X = pandas.DataFrame(model[0].transform(table), columns=model[0].get_feature_names_out())
explainer = RegressionExplainer(model[-1], X, y)
ExplainerDashboard(explainer, shap_interaction=False, decision_trees=False).save_html("dashboard.html")
"""


def table() -> Iterator[list[str]]:
    yield ["command", "time, peak memory", "comparison", "target"]
    study = ames()
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(study.model, Path(folder, "model.joblib"))
        study.X.join(study.y).to_csv(Path(folder, "houses.csv"), index=False)
        report = ("-m", "ihml", "report", "model.joblib", "houses.csv", "--target", "Sale_Price", "-q")
        first, warm = (command(*report, cwd=folder, NUMBA_CACHE_DIR=f"{folder}/cache") for _ in range(2))
        peer = command("-W", "ignore", "-c", DASHBOARD, cwd=folder)
        yield [
            "`ihml report`",
            str(warm),
            f"{ratio(peer, warm)} as fast as explainerdashboard ({peer})",
            "2x",
        ]
        yield ["its first run, which compiles", str(first), f"{ratio(first, warm)} the time", "at most 2x"]
        others = {
            "`ihml demo ames`": ("-m", "ihml", "demo", "ames", "-q"),
            "`ihml demo bike`": ("-m", "ihml", "demo", "bike", "-q"),
            "`ihml demo credit`": ("-m", "ihml", "demo", "credit", "-q"),
            "`ihml verify`": ("-m", "ihml", "verify", "report"),
            "`ihml init`": ("-m", "ihml", "init"),
            "`ihml --help`": ("-m", "ihml", "--help"),
            "`import ihml`": ("-c", "import ihml"),
        }
        for name, arguments in others.items():
            run = command(*arguments, cwd=folder)
            yield [name, str(run) if run.seconds > 2 else run.time, "", ""]
