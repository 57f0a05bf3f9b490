"""Every public method with its default settings, on each kind of engine, small and large."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn.linear_model import Ridge
from xgboost import XGBRegressor

import ihml

from .measure import timed
from .studies import Study, formula, invented

CALLS: dict[str, Callable[[ihml.Explainer], Any]] = {
    "performance": ihml.performance,
    "describe_data": ihml.describe_data,
    "correlation": ihml.correlation,
    "drift": lambda ex: ihml.drift(ex, ex),
    "group_performance": partial(ihml.group_performance, column="x0"),
    "weak_segments": ihml.weak_segments,
    "target_over_time": partial(ihml.target_over_time, time="x0"),
    "coefficients": ihml.coefficients,
    "weight_effects": ihml.weight_effects,
    "tree_importance": ihml.tree_importance,
    "permutation_importance": ihml.permutation_importance,
    "partial_dependence": partial(ihml.partial_dependence, feature="x0"),
    "ice": partial(ihml.ice, feature="x0"),
    "ale": partial(ihml.ale, feature="x0"),
    "expected_directions": partial(ihml.expected_directions, directions={"x0": "increasing"}),
    "pd_importance": ihml.pd_importance,
    "pd_interaction": ihml.pd_interaction,
    "h_statistic": ihml.h_statistic,
    "h_pairwise": ihml.h_pairwise,
    "lime": partial(ihml.lime, rows=[0]),
    "shapley": partial(ihml.shapley, sample="auto"),
    "shapley_interactions": partial(ihml.shapley_interactions, rows=[0]),
    "break_down": partial(ihml.break_down, rows=[0]),
    "adverse_reasons": partial(ihml.adverse_reasons, rows=[0], adverse="high"),
    "counterfactuals": partial(ihml.counterfactuals, rows=[0], goal=(12, None)),
    "fidelity": ihml.fidelity,
    "feature_overview": ihml.feature_overview,
    "feature_profile": partial(ihml.feature_profile, feature="x0"),
    "describe_case": partial(ihml.describe_case, rows=0),
    "what_if": partial(ihml.what_if, rows=0, feature="x0"),
    "findings": ihml.findings,
}
SIZES = {"small": (1000, 10), "large": (100_000, 50)}


def table() -> Iterator[list[str]]:
    studies = {}
    for size, shape in SIZES.items():
        X, y = invented(*shape)
        models = {
            "trees": XGBRegressor(n_estimators=200).fit(X, y),
            "linear": Ridge().fit(X, y),
            "function": formula,
        }
        studies |= {
            f"{name}, {size}": partial(Study(model, X, y).explainer, "auto") for name, model in models.items()
        }
    yield ["function", *studies]
    yield ["`Explainer`", *(timed(lambda _, make=make: make()).time for make in studies.values())]
    for name, call in CALLS.items():
        yield [f"`{name}`", *(time_of(call, make) for make in studies.values())]


def time_of(call: Callable[[ihml.Explainer], Any], make: Callable[[], ihml.Explainer]) -> str:
    try:
        return timed(call, make, most=1).time
    except ihml.NotApplicable:
        return ""
