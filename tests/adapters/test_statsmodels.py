"""statsmodels' results are held to their own fitted values and their own table of coefficients."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import ihml
from ihml.adapters.formulas import mentions
from ihml.models.pickling import dumps

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS, POISSON, LINKS = 300, sm.families.Poisson(), sm.families.links


def policies(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(size=ROWS),
            "size": random.uniform(1, 3, ROWS),
            "degree": random.choice(list("abcde"), ROWS),
            "years": random.uniform(1.5, 6, ROWS),
            "copies": random.integers(1, 5, ROWS),
        }
    )
    rate = np.exp(0.3 * table["age"] + random.normal(0, 0.5, ROWS))
    lapsed = random.random(ROWS) < np.exp(-2 + 0.4 * table["size"])
    return table.assign(
        log_years=np.log(table["years"]),
        claims=random.poisson(rate * table["years"]),
        cost=table["size"] + 0.1 * table["age"] + random.normal(size=ROWS),
        lapsed=lapsed.astype(int),
        status=np.where(lapsed, "gone", "here"),
    )


D = policies(0)


def coefficients(fit, table=D, *arguments, **options):
    found = ihml.coefficients(ihml.Explainer(fit, table, *arguments, **options))
    return found.with_intercept.set_index("term").rename({"(intercept)": "Intercept"}), found.summary()


TESTED = {
    "clustered": lambda: smf.ols("cost ~ age + size", D).fit(
        cov_type="cluster", cov_kwds={"groups": D["copies"]}, use_t=True
    ),
    "no intercept": lambda: smf.ols("cost ~ age + size - 1", D).fit(cov_type="HC3"),
    "frequencies": lambda: smf.glm("claims ~ age + size", D, family=POISSON, freq_weights=D["copies"]).fit(),
    "mixed": lambda: smf.mixedlm("cost ~ age + size", D, groups=D["degree"]).fit(),
    "huber": lambda: smf.rlm("cost ~ age + size", D).fit(),
    "log-binomial": lambda: smf.glm("lapsed ~ size", D, family=sm.families.Binomial(LINKS.Log())).fit(),
}


@pytest.mark.parametrize("name", TESTED)
def test_the_table_of_coefficients_is_the_librarys(name):
    fit = TESTED[name]()
    terms = fit.model.exog_names
    own = pd.concat([fit.params, fit.bse, fit.conf_int(), fit.pvalues], axis=1).loc[terms]
    ours = coefficients(fit)[0].loc[terms, ["coefficient", "std_error", "low", "high", "p_value"]]
    np.testing.assert_allclose(ours, own, rtol=1e-8)


def test_frequencies_count_as_rows_in_the_dispersion():
    repeated = smf.glm("claims ~ age + size", D.loc[D.index.repeat(D["copies"])], family=POISSON)
    found = ihml.coefficients(ihml.Explainer(TESTED["frequencies"](), D, "claims", weights="copies"))
    assert found.parts[0].dispersion == pytest.approx(repeated.fit(scale="X2").scale)
    assert "too small" in found.summary() and "clearly not zero" not in found.summary()


def test_a_fixed_coefficient_has_no_test():
    fit = smf.glm("cost ~ age + size", D).fit_constrained("age = 0.02")
    table, said = coefficients(fit)
    assert table.loc["age", ["std_error", "p_value"]].isna().all() and "not zero for 1 of 2" in said
    assert table.loc["size", "std_error"] == pytest.approx(fit.bse["size"])


@pytest.mark.parametrize(
    ("link", "target", "start"),
    [
        (LINKS.Probit, "lapsed", "probit(probability"),
        (LINKS.CLogLog, "status", "cloglog(probability"),
        (LINKS.Log, "status", "log(probability"),
        (LINKS.Identity, "lapsed", "probability"),
    ],
)
def test_another_link_applies_to_the_class_that_was_modelled(link, target, start):
    fit = smf.glm(f"{target} ~ size", D, family=sm.families.Binomial(link())).fit()
    table, said = coefficients(fit, D, target)
    assert list(table["coefficient"]) == pytest.approx(list(fit.params))
    assert f"changes the predicted {start}" in said and "here" not in said
    assert "log-odds" not in said and "relativity" not in table


def test_polynomial_contrasts_say_their_degree():
    fit = smf.ols("cost ~ C(degree, Poly)", D).fit()
    names = [f"degree, {power}" for power in ("linear", "quadratic", "cubic", "degree 4")]
    assert list(coefficients(fit)[0].loc[names, "coefficient"]) == pytest.approx(list(fit.params)[1:])


@pytest.mark.parametrize(
    ("formula", "count"),
    [
        ("bs(age, df=4, degree=3)", 0),
        ("bs(age, degree = 3) + degree", 1),
        ("C(job, Treatment('degree'))", 0),
        ("I(degree == 'a') + I(degree>='b')", 2),
        ("Q('degree') + `degree`", 2),
    ],
)
def test_keywords_and_strings_are_no_columns(formula, count):
    assert mentions(formula, "degree") == count


def test_a_keyword_makes_no_feature():
    assert ihml.Explainer(smf.ols("cost ~ bs(age, df=4, degree=3)", D).fit(), D).features == ("age",)


def test_a_formula_takes_its_functions_to_another_process_and_nothing_else(monkeypatch):
    def halved(values):
        return values / 2

    monkeypatch.setattr(sys.modules["__main__"], "df", "a table of the script", raising=False)
    fit = smf.ols("cost ~ halved(size) + bs(age, df=4)", D).fit()
    sent = dumps((fit, D[:1]))
    script = "import pickle, sys; fit, row = pickle.load(sys.stdin.buffer); print(fit.predict(row)[0])"
    answer = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True, check=True)
    assert float(answer.stdout) == pytest.approx(fit.fittedvalues[0])
    assert b"a table of the script" not in sent


@pytest.mark.parametrize("by_formula", [False, True])
def test_proportional_hazards(by_formula):
    columns = ["age", "size"]
    if by_formula:
        fit = smf.phreg("years ~ age + size", D, status=D["lapsed"].to_numpy()).fit()
    else:
        fit = sm.PHReg(D["years"], D[columns], status=D["lapsed"]).fit()
    ex = ihml.Explainer(fit, D)
    assert ex.predict() == pytest.approx(np.exp(D[columns].to_numpy() @ fit.params))
    table = ihml.coefficients(ex).table.set_index("term").loc[columns]
    np.testing.assert_allclose(table[["relativity", "p_value"]].T, [np.exp(fit.params), fit.pvalues])


def test_an_offset_beside_an_exposure_is_refused_with_a_remedy_that_works():
    both = smf.glm("claims ~ age", D, family=POISSON, exposure=D["years"], offset=D["size"]).fit()
    with pytest.raises(ihml.IhmlError, match="both an exposure and an offset"):
        ihml.Explainer(both, D, "claims", exposure="years")
    table = D.assign(at_risk=D["years"] * np.exp(D["size"]))
    one = smf.glm("claims ~ age", table, family=POISSON, exposure=table["at_risk"]).fit()
    ex = ihml.Explainer(one, table, "claims", exposure="at_risk")
    assert ex.predict() == pytest.approx(list(both.fittedvalues))


def test_zero_inflation_is_a_constant_or_is_refused():
    design = sm.add_constant(D[["age"]])
    constant = sm.ZeroInflatedPoisson(D["claims"], design).fit(disp=0)
    assert ihml.Explainer(constant, D, "claims").predict() == pytest.approx(constant.predict())
    varying = sm.ZeroInflatedPoisson(D["claims"], design, exog_infl=D[["size"]]).fit(disp=0)
    with pytest.raises(ihml.IhmlError, match="exog_infl"):
        ihml.Explainer(varying, D, "claims")

    def predict(fit, rows):
        return fit.predict(sm.add_constant(rows[["age"]], has_constant="add"), exog_infl=rows[["size"]])

    ex = ihml.Explainer(varying, D, "claims", predict=predict, features=["age", "size"])
    assert ex.predict() == pytest.approx(varying.predict())


@pytest.mark.parametrize(
    ("terms", "table"),
    [
        ("age", D),
        ("age", D[50:150]),
        ("degree", D),
        ("degree", D.sample(frac=1, random_state=0)),
    ],
    ids=["as fitted", "a part", "repeated rows", "repeated rows, shuffled"],
)
def test_training_rows_must_give_the_fitted_values(terms, table):
    fit = smf.glm(f"claims ~ {terms}", D, family=POISSON, offset=D["log_years"]).fit()
    with pytest.raises(ihml.IhmlError, match=r"fitted values differ.*not its log"):
        ihml.Explainer(fit, table, "claims", exposure="log_years")
    ex = ihml.Explainer(fit, table, "claims", exposure="years")
    assert ex.predict() == pytest.approx(list(fit.fittedvalues[table.index]))


def test_another_table_is_not_held_to_the_fitted_values():
    fit = smf.glm("claims ~ degree", D, family=POISSON, exposure=D["years"]).fit()
    later = policies(1).assign(degree=D["degree"])
    ex = ihml.Explainer(fit, later, "claims", exposure="years")
    assert ex.predict() == pytest.approx(list(fit.predict(later, exposure=later["years"])))


def test_a_row_that_the_formula_cannot_take_is_a_refusal():
    fit = smf.ols("cost ~ bs(age, df=4)", D).fit()
    table = D.assign(age=D["age"].mask(D.index == 2, 50))
    with pytest.raises(ihml.IhmlError, match="outside the outermost knots"):
        ihml.Explainer(fit, table, "cost").predict()
