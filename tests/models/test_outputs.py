"""What an output means comes from the model, or from its owner."""

import pandas as pd
import pytest
from kinds import NUMBERS, T, thresholded
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, recall_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

import ihml

pytestmark = pytest.mark.filterwarnings("ignore")
X, LEFT = pd.DataFrame(scale(T[NUMBERS]), columns=NUMBERS), T["left"]
LOGISTIC = LogisticRegression().fit(X, LEFT)
CHANCES = LOGISTIC.predict_proba(X)


def score(ex, metric):
    return ihml.performance(ex).table.set_index("metric")["value"][metric]


def test_tiny_probabilities_keep_their_log_odds():
    far = X - 20
    ex = ihml.Explainer(LOGISTIC, far)
    assert ex.predict().max() < 1e-6 and ihml.shapley(ex, [0]).scale == "link"
    assert ex.predict(scale="link") == pytest.approx(LOGISTIC.decision_function(far))


def test_an_anomaly_score_is_explained_and_not_scored():
    model = IsolationForest(n_estimators=5, random_state=0).fit(X)
    ex = ihml.Explainer(model, X, LEFT)
    assert ex.predict() == pytest.approx(model.decision_function(X)) and not ex.has_target


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, MultiOutputClassifier])
def test_one_of_several_labels_is_a_classifier(wrapper):
    tags = (X > 0).astype(int)
    ex = ihml.Explainer(wrapper(LogisticRegression()).fit(X, tags), X, tags, output=0)
    alone = LogisticRegression().fit(X, tags.iloc[:, 0])
    assert ex.classes == (0, 1) and ex.predict() == pytest.approx(alone.predict_proba(X)[:, 1])


@pytest.mark.parametrize("settings", [{"decision_function_shape": "ovo"}, {}])
def test_a_kernel_machine_decides_by_its_own_vote(settings):
    model = SVC(**settings).fit(X, T["plan"])
    assert score(ihml.Explainer(model, X, T["plan"]), "Accuracy") == pytest.approx(model.score(X, T["plan"]))


@pytest.mark.parametrize(
    ("inner", "settings"),
    [
        (LogisticRegression(), {"threshold": 0.2}),
        (LogisticRegression(), {"threshold": 0.2, "pos_label": "no"}),
        (LinearSVC(), {"threshold": -0.4}),
    ],
)
def test_a_stored_cut_off_decides_everywhere(inner, settings):
    model = thresholded("FixedThresholdClassifier", inner, **settings)
    ex = ihml.Explainer(model.fit(X, LEFT), X, LEFT)
    assert score(ex, "Recall") == pytest.approx(recall_score(LEFT, model.predict(X), pos_label="yes"))
    rise, ratio = (
        ihml.permutation_importance(ex, "accuracy", how).table["importance"][0]
        for how in ("difference", "ratio")
    )
    assert rise / (ratio - 1) == pytest.approx(1 - accuracy_score(LEFT, model.predict(X)))


def test_a_cut_off_leaves_the_engine_exact():
    model = thresholded("FixedThresholdClassifier", XGBClassifier(n_estimators=5), threshold=0.1)
    model.fit(X, LEFT == "yes")
    wrapped, bare = (ihml.shapley(ihml.Explainer(one, X), [0]) for one in (model, model.estimator_))
    assert wrapped.exact and wrapped.scale == "link" and wrapped.table.equals(bare.table)


@pytest.mark.parametrize("columns", [0, 1, [0, 1], [1, 0]])
@pytest.mark.parametrize("y", [None, LEFT])
def test_a_function_around_a_classifier_gives_the_right_class(columns, y):
    ex = ihml.Explainer(
        LOGISTIC, X, y, output="no", predict=lambda model, rows: model.predict_proba(rows)[:, columns]
    )
    assert ex.predict() == pytest.approx(CHANCES[:, 0])


def test_one_probability_of_an_unknown_class_is_asked_about():
    def predict(model, rows):
        return model.predict_proba(rows.set_axis(NUMBERS, axis=1))[:, 0]

    table, options = X.set_axis(["a", "b"], axis=1), {"predict": predict, "features": ["a", "b"]}
    with pytest.raises(ihml.IhmlError, match="Name its class with output"):
        ihml.Explainer(LOGISTIC, table, **options)
    assert ihml.Explainer(LOGISTIC, table, output="no", **options).predict() == pytest.approx(CHANCES[:, 0])


@pytest.mark.parametrize(
    ("scores", "what"),
    [
        (CHANCES[:, 1], "probability of “yes”"),
        (CHANCES[:, 0].round(3), "probability of “no”"),
        ([float(f"{one:.4g}") for one in CHANCES[:, 1]], "probability of “yes”"),
        (CHANCES[:, 1].astype("float32"), "probability of “yes”"),
        (LOGISTIC.predict(X), "chosen class"),
        (LOGISTIC.decision_function(X), "score before the link"),
    ],
)
def test_the_owners_scores_are_reproduced_as_written(scores, what):
    ex = ihml.Explainer(LOGISTIC, X.assign(score=scores), predictions="score")
    assert ex.reproduced == ("score", 150, what)
    assert ex.on(X).reproduced is None


@pytest.mark.parametrize(("decimals", "error"), [(15, 1e-4), (3, 0.002)])
def test_one_score_that_differs_is_shown(decimals, error):
    scores = (CHANCES[:, 1] + error * (X.index == 131)).round(decimals)
    with pytest.raises(ihml.IhmlError, match="in 1 of 150 rows: row 131 has"):
        ihml.Explainer(LOGISTIC, X.assign(score=scores), predictions="score")


def test_cleaning_outside_the_model_is_traced_to_its_column():
    raw = X.assign(age=X["age"].mask(X.index % 9 == 0, -999))
    model = Ridge().fit(raw.replace(-999, 0), T["spend"])
    with pytest.raises(ihml.IhmlError, match=r"In 17 of them, 'age' holds '-999.0'"):
        ihml.Explainer(model, raw.assign(score=model.predict(raw.replace(-999, 0))), predictions="score")
