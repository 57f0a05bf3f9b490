"""Writes model.joblib and table.csv as their owner would, before ihml is installed."""

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

random, rows = np.random.default_rng(0), 400
X = pd.DataFrame(
    {
        "plan": random.choice(["basic", "plus", "gold"], rows),
        "age": random.integers(18, 80, rows),
        "fee": random.uniform(5, 200, rows).round(2),
    }
)
left = (X["age"] - 50) / 15 + (X["plan"] == "gold") * X["fee"] / 90 + random.normal(size=rows) > 0.3
encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["plan"]), remainder="passthrough")
model = make_pipeline(encode, HistGradientBoostingClassifier(max_iter=20)).fit(X, left.astype(int))
joblib.dump(model, "model.joblib")
X.assign(left=left.astype(int), score=model.predict_proba(X)[:, 1]).to_csv("table.csv", index=False)
