"""Tables and models that several tests share. Each call returns tables of the caller's own."""

import functools
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

BOOK = Path(__file__).parents[1] / "book"
HOSTILE_TEXTS = [
    "<script>alert(1)</script>",
    "{{ 7*7 }}",
    "a|b",
    "$x$",
    "=1+1",
    "```{include} secret.txt",
    "_under *star* [link](x) \\",
]


@functools.cache
def recipe(name):
    """A case study's fit.py: ``recipe("ames").stacked_ensemble()``, ``recipe("bike").lasso(alpha=3)``."""
    return SimpleNamespace(**runpy.run_path(str(BOOK / name / "fit.py")))


def features_and_target(name, test):
    case = recipe(name)
    table = case.tables()[test]
    return table[getattr(case, "FEATURES", table.columns.drop(case.TARGET))], table[case.TARGET]


def ames(test=False):
    """X (2,199 by 80, with categorical columns) and y."""
    return features_and_target("ames", test)


def bike(test=False):
    """X (584 by 11) and y."""
    return features_and_target("bike", test)


def credit(test=False):
    """X (3,340 by 11, with text columns and gaps) and y ("bad" or "good")."""
    return features_and_target("credit", test)


def r_reference():
    """R's values, the 120 rows that they were computed on, and the model as a function."""
    reference = json.loads((Path(__file__).parent / "data/r_reference.json").read_text())
    days = pd.concat(recipe("bike").tables())[3::6][:120].reset_index(drop=True)
    X = days[reference["columns"]].astype({"days_since_2011": float}).round(6)

    def model(rows):
        return eval(reference["formula_python"], {"np": np}, {name: rows[name].to_numpy() for name in rows})

    return reference, X, model


def hostile(rows=80):
    """X and y whose names and levels would be markup, maths or formulas if they did not stay text."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: random.normal(size=rows) for name in HOSTILE_TEXTS[1:]})
    X[HOSTILE_TEXTS[0]] = random.choice(HOSTILE_TEXTS, rows)
    y = X[HOSTILE_TEXTS[1:]] @ np.arange(1, len(HOSTILE_TEXTS)) + X[HOSTILE_TEXTS[0]].str.len() / 2
    return X, (y + random.normal(size=rows)).rename("<b>y</b> $")
