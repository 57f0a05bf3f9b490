"""Train as a learner would, with no Pipeline. ihml gives the script's predictions, or names what it lacks."""

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from books import contents, run, words
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.preprocessing import LabelEncoder, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import ihml
from ihml.diagnostics.misreading import require_plausible
from ihml.models.advice import MissingSteps
from ihml.report.settings import read_settings
from ihml.report.study import open_study

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 400
NUMBERS = ["size", "age"]
LIFT = {"lift": {"no": 0, "yes": 1}}
CAUSES = {"codes": "codes", "function": "prepare", "scaler": "prepare", "transform": "target_transform"}


def flats(seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": random.normal(90, 20, ROWS).round(1),
            "age": random.integers(20, 80, ROWS),
            "lift": random.choice(["no", "yes"], ROWS),
            "zone": random.choice(["east", "north", "south"], ROWS),
        }
    )
    effect = table["size"] / 60 - table["age"] / 90 + 0.4 * (table["lift"] == "yes")
    effect += table["zone"].map({"east": 0, "north": 0.3, "south": 0.7}) + random.normal(0, 0.1, ROWS)
    return table.assign(rent=np.exp(5 + effect).round())


def add_ratio(table):
    return table.assign(ratio=table["size"] / table["age"])


@st.composite
def scripts(draw):
    """A table, a model, the settings that say what was done outside it, and the script's own predictions."""
    table = flats(draw(st.integers(0, 9)))
    X, steps = table.drop(columns="rent"), {}
    if draw(st.booleans()):
        X["lift"], steps["codes"] = X["lift"].map(LIFT["lift"]), LIFT
    X = pd.get_dummies(X, drop_first=draw(st.booleans()))
    if draw(st.booleans()):
        X, steps["function"] = add_ratio(X), add_ratio
    if scaler := draw(st.sampled_from([None, StandardScaler, MinMaxScaler])):
        steps["scaler"] = scaler()
        if draw(st.booleans()):
            X[NUMBERS] = steps["scaler"].fit_transform(X[NUMBERS])
        else:
            X = steps["scaler"].fit_transform(X)
    kind = draw(st.sampled_from(["ridge", "tree", "logistic"]))
    if kind == "logistic":
        table["rent"] = np.where(table["rent"] > table["rent"].median(), "high", "fair")
        model = LogisticRegression(max_iter=500).fit(X, table["rent"] == "high")
        return table, model, steps, model.predict_proba(X)[:, 1]
    forward, inverse = np.asarray, np.asarray
    if transform := draw(st.sampled_from([None, "log1p", "sqrt"])):
        steps["transform"] = transform
        forward, inverse = {"log1p": (np.log1p, np.expm1), "sqrt": (np.sqrt, np.square)}[transform]
    model = Ridge() if kind == "ridge" else DecisionTreeRegressor(max_depth=6, random_state=0)
    return table, model.fit(X, forward(table["rent"])), steps, inverse(model.predict(X))


def explainer(table, model, steps):
    ex = ihml.Explainer(
        model,
        table,
        "rent",
        codes=steps.get("codes"),
        prepare=[steps[key] for key in ("function", "scaler") if key in steps],
        target_transform=steps.get("transform"),
        n_jobs=1,
    )
    require_plausible(ex)
    return ex


seeded = settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))


@seeded
@given(scripts())
def test_any_steps_give_the_scripts_predictions_in_the_tables_columns(script):
    table, model, steps, own = script
    ex = explainer(table, model, steps)
    assert ex.predict() == pytest.approx(own, rel=1e-6)
    assert set(ex.features) == {"size", "age", "lift", "zone"}
    assert "function" in steps or ex.engine.name != "black box"


@seeded
@given(scripts())
def test_a_forgotten_step_is_refused(script):
    table, model, steps, _ = script
    for forgotten in steps:
        with pytest.raises(ihml.IhmlError, match=CAUSES[forgotten]):
            explainer(table, model, {key: step for key, step in steps.items() if key != forgotten})


@pytest.mark.parametrize("drop_first", [False, True])
def test_a_change_of_level_moves_all_its_dummies(drop_first):
    table = flats()
    X = pd.get_dummies(table[["size", "zone"]], drop_first=drop_first)
    model = LinearRegression().fit(X, table["rent"])
    slopes = pd.Series(model.coef_, X.columns).reindex(["zone_east", "zone_north", "zone_south"]).fillna(0)
    for given_table in (X, table):
        ex = ihml.Explainer(model, given_table)
        curve = np.sort(ihml.partial_dependence(ex, "zone").table["prediction"])
        assert ex.features == ("size", "zone")
        assert curve - curve[0] == pytest.approx(np.sort(slopes - slopes.min()))
    assert ihml.Explainer(model, X, features=list(X)).features == tuple(X)


def test_reversed_codes_are_refused_with_the_right_ones():
    table = flats()
    X = table[NUMBERS].assign(lift=table["lift"] == "no")
    with pytest.raises(MissingSteps) as refusal:
        explainer(table, Ridge().fit(X, table["rent"]), {"codes": LIFT})
    assert refusal.value.settings == {"data": {"codes": {"lift": {"no": 1, "yes": 0}}}}


def test_a_label_encoder_finds_its_column():
    table, encoder = flats(), LabelEncoder()
    X = table[NUMBERS].assign(zone=encoder.fit_transform(table["zone"]))
    model = Ridge().fit(X, table["rent"])
    assert ihml.Explainer(model, table, prepare=encoder).predict() == pytest.approx(model.predict(X))


def test_a_network_is_given_a_predict_to_save():
    network = type("Net", (type("Module", (), {"__module__": "torch.nn"}),), {"__call__": lambda _, X: X @ X})
    with pytest.raises(MissingSteps, match=r"def predict\(model, X\)") as refusal:
        ihml.Explainer(network(), flats()[NUMBERS])
    assert refusal.value.settings["predict"] == "network.py:predict"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("learner"), flats()
    X = pd.get_dummies(table.drop(columns="rent").assign(lift=table["lift"].map(LIFT["lift"])))
    scaler = StandardScaler().fit(X)
    model = Ridge().fit(scaler.transform(X), np.log(table["rent"]))
    joblib.dump({"model": model, "scaler": scaler}, folder / "bundle.joblib")
    scored = table.assign(score=np.exp(model.predict(scaler.transform(X))))
    scored.to_csv(folder / "flats.csv", index=False)
    other = flats(1)
    other.to_csv(folder / "test.csv", index=False)
    return folder, scored


def test_one_refusal_names_all_that_is_missing(project, monkeypatch):
    monkeypatch.chdir(project[0])
    given = {"models": "bundle.joblib", "data": {"train": "flats.csv", "target": "rent"}}
    with pytest.raises(MissingSteps) as refusal:
        open_study(*[read_settings(**given)] * 2)
    advice = yaml.safe_load(str(refusal.value).rsplit("\n\n", 1)[1])
    assert advice == {
        "models": "bundle.joblib:model",
        "prepare": ["bundle.joblib:scaler"],
        "data": {"codes": LIFT, "target_transform": "log"},
    }
    mended = read_settings(**{**advice, "data": given["data"] | advice["data"]})
    assert open_study(mended, mended).explainers[0].predict() == pytest.approx(project[1]["score"])


def test_the_steps_go_through_every_command(project):
    folder, scored = project
    data = {"train": "flats.csv", "test": "test.csv", "target": "rent", "predictions": "score"}
    given = {
        "version": 1,
        "models": "bundle.joblib:model",
        "data": data | {"codes": LIFT, "target_transform": "log"},
        "chapters": ["summary", "reproducibility"],
        "keep_inputs": True,
        "effort": 0.1,
    }
    (folder / "report.yml").write_text(yaml.safe_dump(given))
    run(folder, "report", "--prepare", "bundle.joblib:scaler", "-o", "book")
    run(folder, "verify", "book")
    assert "zone_north" not in words(folder / "book" / "index.html")
    run(folder, "report", "--config", "book/report.yml", "-o", "again")
    assert contents(folder / "again")["index.html"] == contents(folder / "book")["index.html"]
    (folder / "report.yml").write_text(yaml.safe_dump(given | {"prepare": "bundle.joblib:scaler"}))
    run(folder, "explain", "--row", 3, "-o", "case.html")
    assert f"{scored['score'][3]:,.0f}" in (folder / "case.html").read_text("utf-8")
    del given["chapters"]
    (folder / "report.yml").write_text(yaml.safe_dump(given | {"prepare": "bundle.joblib:scaler"}))
    run(folder, "compare", "report.yml", "report.yml", "-o", "changes", "--fail-on", "worse")
