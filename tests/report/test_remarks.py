"""A book's sentences and tables speak of the settings and rows that they name."""

import numpy as np
import pandas as pd
import pytest
from books import words
from toys import normal_table

import ihml


def rippled(rows):
    return rows["x0"] + 4 * np.sin(40 * rows["x1"])


@pytest.fixture(scope="module")
def explainer():
    X = normal_table(400, 3)
    weights = 1.0 * (X["x0"] <= 1)  # the subset below is of rows that count nowhere else
    return ihml.Explainer(rippled, X.assign(w=weights), rippled(X), features=list(X), weights="w")


@pytest.fixture(scope="module")
def book(explainer, tmp_path_factory):
    settings = {
        "chapters": ["summary", "ice", "lime", "final-thoughts"],
        "explain": {"rows": [0], "subset": "x0 > 1"},
        "methods": {"lime": {"n_bins": 7}},
    }
    return ihml.build_report(explainer, tmp_path_factory.mktemp("remarks") / "report", **settings).parent


def test_the_usual_fit_is_that_of_the_authors_settings(book, explainer):
    usual = pd.read_csv(book / "tables/lime-fits.csv").iloc[0]
    own = ihml.lime(explainer, [0], n_bins=7).fit["r2"][0]
    assert usual["settings"] == "Usual" and usual["n_bins"] == 7 and usual["r2"] == pytest.approx(own)


def test_a_lime_fit_that_must_not_be_quoted_is_not_ranked(book):
    assert "Do not quote" in words(book / "lime.html")
    assert "LIME is left out" in words(book / "final-thoughts.html")
    assert "LIME" not in "".join(pd.read_csv(book / "tables/agreement-0.csv"))


def test_a_subsets_curves_keep_to_its_own_values(book, explainer):
    curves = pd.read_csv(book / "tables/ice-subset.csv").query("feature == 'x0'")
    chosen = explainer.X.query("x0 > 1")
    assert curves["value"].min() > 1
    assert list(curves["mean"]) == pytest.approx(
        [rippled(chosen.assign(x0=v)).mean() for v in curves["value"]]
    )


def test_a_model_from_a_script_reaches_the_book(tmp_path):
    """Its module has a name under which no other process could import it."""
    (tmp_path / "mine.py").write_text("SLOPE = 3\ndef model(rows):\n    return SLOPE * rows['x0']\n")
    X = normal_table(50, 2)
    ex = ihml.Explainer(ihml.load_model(f"{tmp_path}/mine.py:model"), X, features=list(X))
    ihml.build_report(ex, tmp_path / "report", chapters=["partial-dependence"])
    curve = pd.read_csv(tmp_path / "report/tables/partial-dependence.csv").query("feature == 'x0'")
    assert list(curve["prediction"]) == pytest.approx(list(3 * curve["value"]))
