"""Whole books with default settings, from Parquet, for long and wide tables and for a slow function."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import joblib
from sklearn.neural_network import MLPRegressor
from xgboost import XGBRegressor

from .measure import command
from .studies import invented

SLOW = """
import time
from benchmarks.studies import formula

def model(X):
    time.sleep(len(X) / 20_000)
    return formula(X)
"""


def table() -> Iterator[list[str]]:
    yield ["table", "its size", "model", "time, peak memory", "memory allowed"]
    for columns, lengths in ((100, (100_000, 1_000_000)), (1000, (5000,)), (80, (5000,))):
        X, y = invented(lengths[-1], columns)
        some = X[:20_000], y[:20_000]
        with tempfile.TemporaryDirectory() as folder:
            if columns == 80:
                Path(folder, "slow.py").write_text(SLOW)
                models = {
                    "a function at 20,000 rows a second": [
                        f"{folder}/slow.py:model",
                        "--features",
                        ",".join(X),
                    ]
                }
            else:
                joblib.dump(
                    XGBRegressor(n_estimators=500, learning_rate=0.05, max_bin=64).fit(*some),
                    f"{folder}/trees",
                )
                joblib.dump(MLPRegressor(max_iter=10, random_state=0).fit(*some), f"{folder}/network")
                models = {
                    "500 trees": [f"{folder}/trees"],
                    "a neural network (black box)": [f"{folder}/network"],
                }
            for rows in lengths:
                X[:rows].assign(y=y).to_parquet(f"{folder}/{rows}.parquet", use_dictionary=False)
            for rows in lengths:
                size = rows * (columns + 1) * 8 / 1e6
                for name, (model, *options) in models.items():
                    inputs = model, f"{folder}/{rows}.parquet", "--target", "y", *options
                    run = command("-m", "ihml", "report", *inputs, "-o", f"{folder}/report", "-q")
                    yield [
                        f"{rows:,} x {columns:,}",
                        f"{size:,.0f} MB",
                        name,
                        str(run),
                        f"{3 * size + 1500:,.0f} MB",
                    ]
