"""Models as training scripts save them: in bundles, with dill, and with code of their own."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import ihml
from ihml.models.pickling import dumps

X = pd.DataFrame({"a": [1.0, 2, 3, 5, 8, 9], "b": [2.0, 1, 4, 3, 0, 7]})
START = f"""import joblib, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
X = pd.DataFrame({X.to_dict("list")})
"""


def python(folder, code):
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr


def trained(folder, code):
    """Run a training script that defines `model`, and return that model's own predictions."""
    python(folder, f"{START}{code}\njoblib.dump(model.predict(X), 'own.joblib')")
    return joblib.load(folder / "own.joblib")


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def test_a_key_or_position_of_a_bundle(tmp_path):
    model = Ridge().fit(X, X["a"])
    joblib.dump({"best model": model, "columns": list(X)}, tmp_path / "bundle.joblib")
    (tmp_path / "pair.pkl").write_bytes(pickle.dumps((list(X), model)))
    joblib.dump(model, tmp_path / "one.joblib")
    for source in ("bundle.joblib:best model", "pair.pkl:1"):
        assert ihml.load_model(source, tmp_path).predict(X) == pytest.approx(model.predict(X))
    assert list(ihml.load_model("bundle.joblib", tmp_path)) == ["best model", "columns"]
    with pytest.raises(ihml.IhmlError, match=r"pair.pkl:0 \(list\), pair.pkl:1 \(Ridge\)"):
        ihml.load_model("pair.pkl:2", tmp_path)
    with pytest.raises(ihml.IhmlError, match="without ':model'"):
        ihml.load_model("one.joblib:model", tmp_path)


def test_an_item_keeps_the_version_notes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.2")
        joblib.dump({"model": Ridge().fit(X, X["a"])}, tmp_path / "old.joblib")
    (note,) = ihml.Explainer(ihml.load_model("old.joblib:model", tmp_path), X).notes
    assert "scikit-learn 1.0.2" in note


def test_pickles_run_their_own_modules(tmp_path):
    own = {}
    for version, power in (("v1", 1), ("v2", 2)):
        write(tmp_path / version / "tidying.py", f"def clean(X):\n    return X ** {power}\n")
        own[version] = trained(
            tmp_path / version,
            "import tidying\nmodel = make_pipeline(FunctionTransformer(tidying.clean), Ridge()).fit(X, X.a)\n"
            "joblib.dump(model, 'model.joblib')",
        )
    for version in ("v1", "v2", "v1"):
        assert ihml.load_model(f"{version}/model.joblib", tmp_path).predict(X) == pytest.approx(own[version])
    (tmp_path / "v2/tidying.py").unlink()
    with pytest.raises(ihml.IhmlError, match="needs the module 'tidying'"):
        ihml.load_model("v2/model.joblib", tmp_path)


@pytest.mark.parametrize("module", ["rates", "regular.rates", "namespace.rates"])
def test_scripts_run_their_own_modules_here_and_in_a_worker(tmp_path, monkeypatch, module):
    for rate in (2, 3):
        write(
            tmp_path / f"v{rate}/{module.replace('.', '/')}.py", f"def of(X):\n    return {rate} * X['a']\n"
        )
        write(tmp_path / f"v{rate}/regular/__init__.py", "")
        write(tmp_path / f"v{rate}/m.py", f"import {module}\ndef predict(X):\n    return {module}.of(X)\n")
    monkeypatch.syspath_prepend(tmp_path / "v2")  # as when the command runs in the old version's folder
    models = [ihml.load_model(f"v{rate}/m.py:predict", tmp_path) for rate in (2, 3)]
    assert [model(X)[0] for model in models] == [2, 3]
    (tmp_path / "sent").write_bytes(dumps(models))
    python(tmp_path, "import pickle; assert [m({'a': 1}) for m in pickle.load(open('sent', 'rb'))] == [2, 3]")


def test_a_late_import_of_a_namesake_is_refused(tmp_path):
    for version in ("v1", "v2"):
        write(tmp_path / version / "late.py", f"NAME = {version!r}\n")
        write(
            tmp_path / version / "m.py",
            "import late\ndef predict(X):\n    import late\n    return late.NAME\n",
        )
    first = ihml.load_model("v1/m.py:predict", tmp_path)
    with pytest.raises(ihml.IhmlError, match="'late' inside a function"):
        ihml.load_model("v2/m.py:predict", tmp_path)
    assert first(X) == "v1"


@pytest.mark.parametrize("current", ["v1", "v2"])
def test_a_late_import_never_gets_the_other_versions_module(tmp_path, monkeypatch, current):
    name = f"later_in_{current}"
    for version in ("v1", "v2"):
        write(tmp_path / version / f"{name}.py", f"NAME = {version!r}\n")
    write(tmp_path / "v1/m.py", f"def predict(X):\n    import {name}\n    return {name}.NAME\n")
    write(tmp_path / "v2/m.py", f"import {name}\ndef predict(X):\n    return {name}.NAME\n")
    monkeypatch.syspath_prepend(tmp_path / current)
    if current == "v1":
        models = [ihml.load_model(f"{version}/m.py:predict", tmp_path) for version in ("v1", "v2")]
        assert [model(X) for model in models] == ["v1", "v2"]
    else:
        with pytest.raises(ihml.IhmlError, match="inside a function"):
            ihml.load_model("v1/m.py:predict", tmp_path)


def test_a_file_beside_the_model_hides_no_library(tmp_path):
    for name in ("sklearn", "random"):
        write(tmp_path / f"{name}.py", "raise RuntimeError")
    joblib.dump(Ridge(), tmp_path / "m.joblib")
    assert type(ihml.load_model("m.joblib", tmp_path)) is Ridge


def test_dill(tmp_path, monkeypatch):
    pytest.importorskip("dill")
    own = trained(
        tmp_path,
        "import dill\nmodel = make_pipeline(FunctionTransformer(lambda X: X / 9), Ridge()).fit(X, X.a)\n"
        "open('m.pkl', 'wb').write(dill.dumps(model))",
    )
    assert ihml.load_model("m.pkl", tmp_path).predict(X) == pytest.approx(own)
    python(
        tmp_path,
        "import sys, ihml, pytest\nsys.modules['dill'] = None\n"
        "with pytest.raises(ihml.IhmlError, match='dill'): ihml.load_model('m.pkl')",
    )


def test_only_what_predicting_needs_must_be_defined(tmp_path):
    own = trained(
        tmp_path,
        """
def gain(y, predicted): return -abs(y - predicted).mean()
def tidy(X): return X
class Mine(Ridge): pass
scoring = {"gain": make_scorer(gain)}
def search(model): return GridSearchCV(model, {}, scoring=scoring, refit="gain", cv=2).fit(X, X.a)
joblib.dump(model := search(Ridge()), "scorer.joblib")
joblib.dump(search(make_pipeline(FunctionTransformer(tidy), Ridge())), "tidy.joblib")
joblib.dump(Mine(), "Mine.joblib")
""",
    )
    ex = ihml.Explainer(ihml.load_model("scorer.joblib", tmp_path), X)
    assert np.allclose(ex.predict(), own)
    for name in ("tidy", "Mine"):
        with pytest.raises(ihml.IhmlError, match=f"training script defined .*'{name}'"):
            ihml.load_model(f"{name}.joblib", tmp_path)
    assert not hasattr(sys.modules["__main__"], "gain")
