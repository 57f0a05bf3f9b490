"""A model of every kind, fitted to a random table, with the engine that must serve it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

NUMBERS = ["a", "b", "c"]


def table(seed, rows=90):
    """Values tie with thresholds and with each other; "b" has zeros and gaps; "kind" has gaps."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": random.integers(-3, 4, rows),
            "kind": pd.Categorical(random.choice(["u", "v", "w", None], rows, p=[0.4, 0.3, 0.2, 0.1])),
            "b": random.choice([0, np.nan, 0.1, 0.3, 1 / 3, 2.5, -1], rows),
            "c": random.normal(size=rows),
        }
    )
    score = (
        X["a"] * (X["kind"] == "v") + X["b"].fillna(2) * X["c"] + X["a"] / 2 + random.normal(size=rows) / 3
    )
    return X, score


def target(score, task):
    if task == "amount":
        return score
    if task == "count":
        return np.round(np.exp(score.clip(-2, 3)))
    return pd.qcut(score, 2 if task == "binary" else 3, labels=False)


def one_hot(*steps, sparse=False, impute=False):
    levels = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse)
    numbers = make_pipeline(SimpleImputer(), preprocessing.StandardScaler()) if impute else "passthrough"
    encode = make_column_transformer((levels, ["kind"]), (numbers, NUMBERS), sparse_threshold=float(sparse))
    return make_pipeline(encode, *steps)


def filled(*steps):
    return one_hot(*steps, impute=True)


def xgb(kind=xgboost.XGBRegressor, **settings):
    return kind(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1, **settings})


def lgbm(kind=LGBMRegressor, **settings):
    few = {"min_child_samples": 3, "min_data_per_group": 2, "cat_smooth": 1, "min_data_in_bin": 1}
    return kind(n_estimators=6, num_leaves=8, n_jobs=1, verbose=-1, **few, **settings)


def cat(task="Regressor", **settings):
    def fit(X, y):
        kind = getattr(pytest.importorskip("catboost"), f"CatBoost{task}")
        model = kind(iterations=6, depth=3, verbose=0, thread_count=1, allow_writing_files=False, **settings)
        return one_hot(model).fit(X, y)

    return fit


def forest(kind=ensemble.RandomForestRegressor):
    return kind(4, random_state=0)


def histogram(kind=ensemble.HistGradientBoostingRegressor, **settings):
    return kind(max_iter=5, min_samples_leaf=3, categorical_features=["kind"], **settings)


def boosting(kind=ensemble.GradientBoostingRegressor, **settings):
    return filled(kind(n_estimators=5, random_state=0, **settings))


def stopped_early(X, y):
    model = xgb(n_estimators=60, learning_rate=0.9, early_stopping_rounds=2, enable_categorical=True)
    return model.fit(X[:60], y[:60], eval_set=[(X[60:], y[60:])], verbose=False)


def bare_booster(X, y):
    data = xgboost.DMatrix(X, y, enable_categorical=True)
    return xgboost.train({"objective": "binary:logistic", "nthread": 1}, data, 5)


def logistic():
    return linear_model.LogisticRegression()


def pair():
    return [("ridge", filled(linear_model.Ridge())), ("forest", one_hot(forest()))]


class Tidy(TransformerMixin, BaseEstimator):
    """An owner's step that works column by column."""

    def fit(self, X, y=None):
        self.middle_ = X["b"].median()
        return self

    def transform(self, X):
        return X.assign(b=X["b"].fillna(self.middle_), c=np.tanh(X["c"]), gap=X["b"].isna() * 1.0)


def with_ratio(X):
    return X.assign(c=X["c"] / (4 + X["a"]), a=X["a"] + (X["kind"] == "v"))


def own_step(step, model):
    return make_pipeline(step if hasattr(step, "fit") else preprocessing.FunctionTransformer(step), model)


def target_encoded(X, y):
    return make_pipeline(pytest.importorskip("category_encoders").TargetEncoder(), lgbm()).fit(X, y)


def ebm(task, **settings):
    def fit(X, y):
        kind = getattr(pytest.importorskip("interpret.glassbox"), f"ExplainableBoosting{task}")
        quick = {
            "outer_bags": 1,
            "max_rounds": 30,
            "learning_rate": 0.3,
            "n_jobs": 1,
            "max_interaction_bins": 8,
        }
        return kind(**quick, **settings).fit(X, y)

    return fit


def ratio_branch(model):
    ratio = preprocessing.FunctionTransformer(lambda X: X[["c"]].div(4 + X["a"], axis=0))
    levels = preprocessing.OneHotEncoder(handle_unknown="ignore")
    parts = (ratio, ["a", "c"]), (levels, ["kind"]), ("passthrough", NUMBERS)
    return make_pipeline(make_column_transformer(*parts, sparse_threshold=0), model)


class Entry(NamedTuple):
    engine: str
    task: str
    model: Any  # an estimator, or a function of X and y that fits one
    adds_up: bool = True


CLASSIFIER = xgboost.XGBClassifier
ZOO = {
    "tree": Entry("trees", "amount", one_hot(tree.DecisionTreeRegressor(random_state=0))),
    "single leaf": Entry("trees", "amount", one_hot(tree.DecisionTreeRegressor(min_samples_split=999))),
    "forest": Entry("trees", "classes", one_hot(forest(ensemble.RandomForestClassifier))),
    "extra trees": Entry("trees", "binary", filled(forest(ensemble.ExtraTreesClassifier))),
    "boosting": Entry("trees", "amount", boosting(loss="huber")),
    "boosting classes": Entry("trees", "classes", boosting(ensemble.GradientBoostingClassifier)),
    "exponential": Entry(
        "trees", "binary", boosting(ensemble.GradientBoostingClassifier, loss="exponential")
    ),
    "histogram": Entry("trees", "count", histogram(loss="poisson")),
    "histogram classes": Entry("trees", "classes", histogram(ensemble.HistGradientBoostingClassifier)),
    "xgboost sparse": Entry("trees", "amount", one_hot(xgb(), sparse=True)),
    "xgboost native": Entry(
        "trees", "classes", xgb(CLASSIFIER, enable_categorical=True, max_cat_to_onehot=1)
    ),
    "xgboost dart": Entry("trees", "binary", one_hot(xgb(CLASSIFIER, booster="dart", rate_drop=0.5))),
    "xgboost pruned": Entry(
        "trees", "count", one_hot(xgb(objective="count:poisson", gamma=2, tree_method="exact"))
    ),
    "xgboost missing": Entry("trees", "amount", filled(xgb(missing=0))),
    "xgboost stopped": Entry("trees", "amount", stopped_early),
    "xgboost booster": Entry("trees", "binary", bare_booster),
    "lightgbm": Entry("trees", "classes", lgbm(LGBMClassifier, max_cat_to_onehot=1)),
    "lightgbm zeros": Entry("trees", "count", lgbm(objective="poisson", zero_as_missing=True)),
    "lightgbm sparse": Entry(
        "trees", "binary", one_hot(lgbm(LGBMClassifier, boosting_type="dart"), sparse=True)
    ),
    "lightgbm forest": Entry("trees", "amount", lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1)),
    "lightgbm linear": Entry("black box", "amount", lgbm(linear_tree=True), adds_up=False),
    "catboost": Entry("trees", "count", cat(loss_function="Poisson")),
    "catboost classes": Entry("trees", "classes", cat("Classifier", grow_policy="Depthwise")),
    "ridge": Entry("linear", "amount", filled(linear_model.Ridge())),
    "polynomial": Entry(
        "linear", "amount", filled(preprocessing.PolynomialFeatures(3), linear_model.Ridge())
    ),
    "components": Entry("linear", "binary", filled(PCA(3), logistic())),
    "multinomial": Entry("linear", "classes", filled(preprocessing.PolynomialFeatures(2), logistic())),
    "poisson": Entry("linear", "count", filled(linear_model.PoissonRegressor())),
    "search": Entry("trees", "amount", GridSearchCV(one_hot(xgb()), {"xgbregressor__max_depth": [2]}, cv=2)),
    "voting": Entry("sum", "amount", ensemble.VotingRegressor(pair(), weights=[1, 3])),
    "stack": Entry("sum", "amount", ensemble.StackingRegressor(pair(), cv=2)),
    "bagging": Entry(
        "sum", "binary", filled(ensemble.BaggingClassifier(None, 3, max_features=5, random_state=0))
    ),
    "calibrated": Entry(
        "sum", "binary", CalibratedClassifierCV(one_hot(xgb(CLASSIFIER)), cv=2), adds_up=False
    ),
    "target": Entry(
        "trees",
        "count",
        TransformedTargetRegressor(one_hot(forest()), func=np.log1p, inverse_func=np.expm1),
        adds_up=False,
    ),
    "own step": Entry("trees", "binary", own_step(Tidy(), lgbm(LGBMClassifier))),
    "own step, linear": Entry("linear", "amount", own_step(Tidy(), one_hot(linear_model.Ridge()))),
    "category_encoders": Entry("trees", "amount", target_encoded),
    "unused ratio": Entry(
        "trees", "amount", own_step(with_ratio, lgbm(interaction_constraints=[[1, 2]])), adds_up=False
    ),
    "ratio": Entry("trees", "classes", own_step(with_ratio, lgbm(LGBMClassifier)), adds_up=False),
    "ratio, sparse": Entry(
        "trees", "amount", own_step(with_ratio, one_hot(xgb(), sparse=True)), adds_up=False
    ),
    "ratio branch": Entry("trees", "amount", ratio_branch(forest()), adds_up=False),
    "ebm": Entry("trees", "amount", ebm("Regressor", interactions=[(0, 1), (2, 3), (0, 1, 2)])),
    "ebm binary": Entry("trees", "binary", ebm("Classifier", feature_types=["nominal", None, None, None])),
    "ebm classes": Entry("trees", "classes", ebm("Classifier", interactions=0)),
    "linear svm": Entry("linear", "amount", filled(svm.SVR(kernel="linear"))),
    "gblinear": Entry("linear", "classes", one_hot(CLASSIFIER(booster="gblinear", n_estimators=9, n_jobs=1))),
    "network": Entry(
        "black box",
        "amount",
        filled(MLPRegressor(hidden_layer_sizes=6, max_iter=20, random_state=0)),
        adds_up=False,
    ),
}


def fitted(name, seed):
    """The model, and the table and target that it was fitted to."""
    entry, (X, score) = ZOO[name], table(seed)
    y = target(score, entry.task)
    return (clone(entry.model).fit if hasattr(entry.model, "fit") else entry.model)(X, y), X, y


def own_prediction(model, X, scale):
    """(rows,): the last output, by the library's own calls alone."""
    if isinstance(model, xgboost.Booster):
        return model.predict(xgboost.DMatrix(X, enable_categorical=True), output_margin=scale == "link") * 1.0
    if not hasattr(model, "predict_proba"):
        return np.log(model.predict(X)) if scale == "link" else model.predict(X).astype(float)
    if scale == "response":
        return model.predict_proba(X)[:, -1].astype(float)
    final = model[-1] if hasattr(model, "steps") else model
    raw = {
        "xgboost": lambda: model.predict(X, output_margin=True),
        "lightgbm": lambda: model.predict(X, raw_score=True),
        "catboost": lambda: model.predict(X, prediction_type="RawFormulaVal"),
        "interpret": lambda: model.decision_function(X),
        "sklearn": lambda: model.decision_function(X) * (1 + (getattr(final, "loss", "") == "exponential")),
    }[type(final).__module__.partition(".")[0]]()
    return raw.reshape(len(X), -1)[:, -1].astype(float)
