"""Models that make their own terms, against plain loops over their predictions."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special
from test_conformance import Naive, check_deterministic_methods
from zoo import table, target

import ihml

glum, sm, smf = map(pytest.importorskip, ["glum", "statsmodels.api", "statsmodels.formula.api"])
FORMULAS = {
    "plain": lambda T: smf.ols("y ~ a + C(kind) + np.square(c)", T).fit(),
    "products": lambda T: smf.ols("y ~ a * C(kind) * c + b:c + I(c / (a + 4))", T).fit(),
    "logistic": lambda T: smf.logit("high ~ bs(c, df=4) + a * b + kind", T).fit(disp=0),
    "poisson": lambda T: smf.glm("count ~ a + kind:c + b", T, family=sm.families.Poisson()).fit(),
    "glum": lambda T: glum.GeneralizedLinearRegressor(
        family="poisson", formula="count ~ a * kind + b + c", drop_first=True, alpha=0.01
    ).fit(T),
}


def for_formulas(seed):
    X, score = table(seed)
    X = X.fillna({"b": 2, "kind": "u"})
    return X, X.assign(y=score, high=(score > 0) * 1, count=target(score, "count"))


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas_are_exact(name):
    X, T = for_formulas(1)
    model, X = FORMULAS[name](T), X[:14]
    X = X.drop(columns="b") if name == "plain" else X
    ex = ihml.Explainer(model, X)
    assert ex.engine.name == "linear" and ex.engine.adds_up(ex.output(None)), ex.engine.reason
    link = {"logistic": special.logit, "poisson": np.log, "glum": np.log}.get(name, np.asarray)
    own = SimpleNamespace(predict=lambda X: link(np.asarray(model.predict(X))))
    naive = Naive(own, ex.X, np.ones(len(X)), "response")
    check_deterministic_methods(ex, naive, ex.model.additive_scale)


def test_a_term_that_is_no_product_is_left_to_the_model():
    X, T = for_formulas(2)
    assert ihml.Explainer(smf.ols("y ~ I(np.sin(a + c))", T).fit(), X).engine.name == "black box"
