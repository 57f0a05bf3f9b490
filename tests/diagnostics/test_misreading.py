"""A model that is evidently misread gets no book. One that is merely poor, or unusual, does."""

import numpy as np
import pandas as pd
import pytest
from books import words
from catboost import CatBoostRegressor
from kinds import NUMBERS, T, encoded
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ihml
from ihml.diagnostics.misreading import require_plausible

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(4000, 2)), columns=["a", "b"])
PRICE = pd.Series(np.exp(11 + X["a"] / 3 + RANDOM.normal(size=4000) / 2), name="price")
EVENT = pd.Series(X["a"] + RANDOM.normal(size=4000) > 2, name="event").astype(int)
YEARS = RANDOM.uniform(0.05, 0.7, 4000)
CLAIMS = pd.Series(RANDOM.poisson(YEARS * 0.4 * np.exp(X["a"] / 4)), name="claims")
RATES = PoissonRegressor(alpha=0).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
NOISE = RANDOM.normal(size=4000)
PLANS = encoded(Ridge()).fit(T[["plan", *NUMBERS]], T["spend"])


@pytest.mark.parametrize(
    ("model", "table", "y", "cause"),
    [
        (Ridge().fit(X, np.log(PRICE)), X, PRICE, r"row \d+ .*fitted to log(1p)?\(price\)"),
        (Ridge().fit(X, np.sqrt(PRICE)), X, PRICE, r"fitted to sqrt\(price\)"),
        (Ridge().fit(X, 1000 * X["a"]), X, X["a"], "other units"),
        (LogisticRegression().fit(X, 1 - EVENT), X, EVENT, "classes are likely swapped"),
        (RATES, X, CLAIMS, "--exposure"),
        (Ridge().fit(X, PRICE), 40 * X + 300, PRICE, "fitted on scaled columns"),
        (
            Ridge().fit(X, PRICE),
            X.assign(a=-4 * X["a"]),
            PRICE,
            "cleaning that was done outside",
        ),
        (Ridge().fit(X, PRICE), X.assign(a=np.exp(3 * X["a"]), b=-X["b"]), PRICE, "looks misread"),
        (PLANS, T.assign(plan=T["plan"] + "x"), None, "Most values of 'plan'"),
    ],
)
def test_the_likely_cause_is_named(model, table, y, cause):
    with pytest.raises(ihml.IhmlError, match=f"{cause}.*accept_poor_fit"):
        require_plausible(ihml.Explainer(model, table, y))


@pytest.mark.parametrize(
    "make",
    [
        lambda: ihml.Explainer(DecisionTreeRegressor().fit(X[:2000], NOISE[:2000]), X[2000:], NOISE[2000:]),
        lambda: ihml.Explainer(
            DecisionTreeClassifier().fit(X[:2000], NOISE[:2000] > 0), X[2000:], NOISE[2000:] > 0
        ),
        lambda: ihml.Explainer(LogisticRegression(class_weight="balanced").fit(X, EVENT), X, EVENT),
        lambda: ihml.Explainer(QuantileRegressor(quantile=0.95, alpha=0).fit(X[:500], PRICE[:500]), X, PRICE),
        lambda: ihml.Explainer(
            HistGradientBoostingRegressor(loss="absolute_error").fit(X, CLAIMS), X, CLAIMS
        ),
        lambda: ihml.Explainer(RATES, X.assign(years=YEARS), CLAIMS, exposure="years"),
    ],
)
def test_a_model_that_is_read_rightly_passes(make):
    assert require_plausible(make()) is None


def test_the_first_page_says_whether_the_owners_scores_were_reproduced(tmp_path):
    model = Ridge().fit(X, np.log(PRICE))
    table = X.assign(score=model.predict(X).round(3))
    scored, plain = (ihml.Explainer(model, table, PRICE, predictions=name) for name in ("score", None))
    with pytest.raises(ihml.IhmlError, match="no book"):
        ihml.build_report(scored, tmp_path / "book")
    assert not (tmp_path / "book").exists()
    said = words(
        ihml.build_report([scored, plain], tmp_path / "book", chapters=["summary"], accept_poor_fit=True)
    )
    assert "Ridge reproduces the author’s own scores on all 4,000" in said
    assert "no scores of their own for Ridge (2)" in said


def test_levels_that_catboost_does_not_know_are_named():
    model = CatBoostRegressor(20, cat_features=["plan"], verbose=0, allow_writing_files=False)
    model.fit(T[["plan", *NUMBERS]], T["spend"])
    assert require_plausible(ihml.Explainer(model, T, "spend")) is None
    with pytest.raises(ihml.IhmlError, match="use 'plan', but they know none"):
        require_plausible(ihml.Explainer(model, T.assign(plan=T["plan"] + "x"), "spend"))
