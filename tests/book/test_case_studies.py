"""The case studies against the numbers that their sources publish."""

import joblib
import numpy as np
import pytest
from cases import ames, bike, recipe

import ihml

SLIDES = {
    "weathersit = RAIN/SNOW/STORM": -1392.098957,
    "mnth = JUL": 983.547361,
    "mnth = JUL × temp": -925.255563,
    "season = SUMMER × temp": -833.410963,
    "season = WINTER": -645.437011,
    "mnth = APR × temp": 554.073583,
    "mnth = JUN × temp": -522.243657,
    "season = SUMMER": 508.974043,
    "season = WINTER × mnth = MAR": 483.987658,
    "temp": 438.628918,
    "season = WINTER × weathersit = GOOD": -413.142154,
    "holiday = NO HOLIDAY × weathersit = GOOD": 380.804849,
    "mnth = JUN × weathersit = GOOD": 375.611725,
    "season = WINTER × temp": 373.476690,
    "weathersit = MISTY × temp": 366.752970,
    "days_since_2011 × yr": 348.500690,
    "mnth = MAR × temp": 322.106230,
    "season = SPRING × days_since_2011": 319.606243,
    "mnth = NOV × weathersit = GOOD": -300.470775,
    "mnth = DEC × workingday = NO WORKING DAY": -297.718280,
    "hum": -137.549606,
    "windspeed": -99.599452,
    "hum × windspeed": -36.603826,
    "temp × hum": 0.0,
    "temp × windspeed": 0.0,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_lasso_has_the_slides_coefficients():
    X, y = bike()
    model = recipe("bike").lasso(alpha=np.logspace(-3, 3, 20)[11]).fit(X, y)
    found = ihml.coefficients(ihml.Explainer(model, X, y)).table.set_index("term")["coefficient"]
    assert found[list(SLIDES)].to_dict() == pytest.approx(SLIDES, abs=1e-4)


def test_the_trees_have_the_talks_errors():
    model = recipe("bike").boosted_trees(max_depth=3, min_child_weight=10).fit(*bike())
    ex = ihml.Explainer(model, *bike())
    for one, published in ((ex, 69_297.93), (ex.on(*bike(test=True)), 1_317_805.48)):
        rmse = ihml.performance(one).table.set_index("metric")["value"]["RMSE"]
        assert rmse**2 == pytest.approx(published, rel=1e-5)


def test_the_stack_has_the_chapters_partial_dependence():
    X, y = ames()
    with joblib.parallel_config("threading"):
        ex = ihml.Explainer(recipe("ames").stacked_ensemble().fit(X, y), X, y)
    curve = ihml.partial_dependence(ex, "Gr_Liv_Area", spacing="even")
    assert ex.engine.name == "sum" and curve.exact
    assert curve.table["value"].tolist()[:6] == [334, 584, 835, 1085, 1336, 1586]
    assert curve.table["value"].tolist()[19:] == [5095]
    published = [158_858.2, 159_566.6, 160_878.2, 165_896.7, 171_665.9, 180_505.1]
    assert curve.table["prediction"].tolist()[:6] == pytest.approx(published, rel=0.01)
