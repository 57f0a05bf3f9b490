"""Fit the credit model and a second version of it: ``python refit.py FOLDER``.

The second takes the share of the price that is financed in place of the price, and keeps three expected
directions. Its test table also gets 300 applications on which the first version was fitted.
"""

import sys
from pathlib import Path

import fit
import joblib
import pandas as pd

NUMBERS = [*(name for name in fit.NUMBERS if name != "Price"), "Financed"]
FEATURES = fit.CATEGORIES + NUMBERS
DIRECTIONS = {"Income": 1, "Seniority": 1, "Financed": -1}  # of the second class, "good"

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    fit.save(folder)
    train, test = (
        table.assign(Financed=(100 * table["Amount"] / table["Price"]).round()) for table in fit.tables()
    )
    moved = train.sample(300, random_state=0)
    train, test = train.drop(moved.index), pd.concat([test, moved])
    model = fit.boosted_trees().set_output(transform="pandas")
    model[-1].set_params(
        max_depth=4, monotonic_cst={f"remainder__{name}": way for name, way in DIRECTIONS.items()}
    )
    joblib.dump(model.fit(train[FEATURES], train[fit.TARGET]), folder / "trees-2.joblib")
    for name, table in {"train-2": train, "test-2": test}.items():
        table.assign(score=model.predict_proba(table[FEATURES])[:, 0].round(6)).to_csv(
            folder / f"{name}.csv", index=False
        )
