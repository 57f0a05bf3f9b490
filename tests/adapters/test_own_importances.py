"""Tree importances against the libraries' own."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from toys import normal_table

import ihml

RANDOM = np.random.default_rng(1)
X = normal_table(300, 2).assign(constant=1.0, plan=pd.Categorical(RANDOM.choice(["a", "b", "c"], 300)))
AMOUNT = X["x0"] + X["x1"] / 2 + 2 * (X["plan"] == "b") - 2 * (X["plan"] == "c")
WEIGHTS = RANDOM.uniform(0.2, 3, 300)
ONE_HOT = ["plan", "plan", "plan", "x0", "x1", "constant"]

pytestmark = [
    pytest.mark.parametrize("classes", [0, 2, 3]),
    pytest.mark.parametrize("one_hot", [False, True]),
    pytest.mark.parametrize("weighted", [False, True]),
]


def importances(trees, classes, one_hot, weighted):
    """Fits the trees. Gives ihml's table, and the feature behind each column that the trees see."""
    y, weights = pd.qcut(AMOUNT, classes, labels=False) if classes else AMOUNT, WEIGHTS if weighted else None
    if one_hot:
        encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
        model = Pipeline([("encode", encoder), ("trees", trees)]).fit(X, y, trees__sample_weight=weights)
    else:
        model = trees.fit(X, y, sample_weight=weights)
    ex = ihml.Explainer(model, X.assign(w=WEIGHTS), weights="w" if weighted else None)
    return ihml.tree_importance(ex).table.set_index("feature"), ONE_HOT if one_hot else list(X)


def summed(values, owners):
    return pd.Series(values, owners).groupby(level=0).sum()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbm(classes, one_hot, weighted):
    kind = LGBMClassifier if classes else LGBMRegressor
    trees = kind(n_estimators=8, min_data_per_group=10, n_jobs=1, verbose=-1, random_state=0)
    table, owners = importances(trees, classes, one_hot, weighted)
    splits, gains = (summed(trees.booster_.feature_importance(one), owners) for one in ("split", "gain"))
    assert splits["plan"] > 0 == splits["constant"]
    assert table["weight"].to_dict() == splits.to_dict()
    assert table["total_gain"].to_dict() == pytest.approx(gains.to_dict())
    assert table["gain"].to_dict() == pytest.approx((gains / splits).fillna(0).to_dict())
    assert table["cover"].isna().all()
    assert table["total_gain"].is_monotonic_decreasing


def test_catboost(classes, one_hot, weighted):
    trees = (CatBoostClassifier if classes else CatBoostRegressor)(
        iterations=8,
        depth=3,
        cat_features=None if one_hot else ["plan"],
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    table, owners = importances(trees, classes, one_hot, weighted)
    theirs = summed(trees.feature_importances_, owners)
    assert theirs["plan"] > 0 == theirs["constant"]
    assert table["prediction_change"].to_dict() == pytest.approx(theirs.to_dict())
    assert table["prediction_change"].is_monotonic_decreasing
    assert table[["gain", "cover", "weight"]].isna().all(axis=None)
