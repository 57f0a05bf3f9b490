"""Counterfactuals beside treecf and DiCE: time, how often a way is found, and how many changes it has."""

from collections.abc import Iterator
from typing import Any

import dice_ml
import numpy as np
import pandas as pd
import treecf
from xgboost import XGBClassifier

import ihml

from .measure import ratio, timed
from .studies import invented

ROWS = 10
# Rows between two probabilities are to go under a third.
GOALS = {"easy": (0.5, 0.8, 0.5), "hard": (0.95, 1.0, 0.1), "harder": (0.99, 1.0, 0.005)}


def table() -> Iterator[list[str]]:
    yield ["goal", "tool", "time for ten rows", "found", "mean changes", "ratio", "target"]
    X, y = invented(5000, 17)
    model = XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.05).fit(X, y > 0)
    chances = model.predict_proba(X)[:, 1]
    for name, (low, high, goal) in GOALS.items():
        cases = X[(chances > low) & (chances <= high)][:ROWS].reset_index(drop=True)
        runs = {tool: timed(*race(model, X, cases, goal)) for tool, race in TOOLS.items()}
        for (tool, run), target in zip(runs.items(), ("", "2x", "10x"), strict=True):
            ways = pd.DataFrame(run.value, columns=X.columns).astype(float)
            reached = ways.notna().all(axis=1) & (model.predict_proba(ways)[:, 1] <= goal + 1e-6)
            changes = (~np.isclose(ways, cases, atol=1e-6)).sum(axis=1)[reached].mean()
            speed = ratio(run, runs["ihml"]) if target else ""
            yield [name, tool, run.time, f"{reached.sum()} of {ROWS}", f"{changes:.1f}", speed, target]


def by_ihml(model: Any, X: pd.DataFrame, cases: pd.DataFrame, goal: float) -> tuple[Any, Any]:
    def search(ex: ihml.Explainer) -> Any:
        found, ways = ihml.counterfactuals(ex, cases, (None, goal), options=1, max_changes=6), cases.copy()
        for line in found.table.itertuples():
            ways.loc[line.row, line.feature] = line.new_value
        return ways

    return search, lambda: ihml.Explainer(model, X)


def by_treecf(model: Any, X: pd.DataFrame, cases: pd.DataFrame, goal: float) -> tuple[Any, Any]:
    def search(peer: Any) -> Any:
        target = treecf.Target.probability(range=(0.0, goal))
        found = [peer.explain(case, target, sparsity_weight=1.0, seed=0) for case in cases.to_numpy()]
        return [getattr(one, "x_cf", np.full(X.shape[1], np.nan)) for one in found]

    return search, lambda: treecf.Explainer(model, background=X.to_numpy())


def by_dice(model: Any, X: pd.DataFrame, cases: pd.DataFrame, goal: float) -> tuple[Any, Any]:
    def their_explainer() -> Any:
        data = dice_ml.Data(
            dataframe=X.assign(y=model.predict(X)), continuous_features=list(X), outcome_name="y"
        )
        return dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method="random")

    def search(peer: Any) -> Any:
        found = peer.generate_counterfactuals(
            cases, 1, desired_class=0, stopping_threshold=goal, posthoc_sparsity_param=None, random_seed=0
        )
        ways = [one.final_cfs_df for one in found.cf_examples_list]
        return [np.full(X.shape[1], np.nan) if one is None else one[list(X)].to_numpy()[0] for one in ways]

    return search, their_explainer


TOOLS = {"ihml": by_ihml, "treecf": by_treecf, "DiCE": by_dice}
