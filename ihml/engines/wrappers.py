"""Read any model as an additive score: trees, a linear model, or a wrapper around such members.

A wrapper's own code combines its members. It runs on a copy whose members hand back ready scores.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ihml.adapters import adapter
from ihml.adapters.trees import Unreadable
from ihml.core.rows import Floats
from ihml.core.subject import Link
from ihml.engines.additive import Additive, both_classes
from ihml.engines.branches import chain
from ihml.engines.encoder import Encoder
from ihml.engines.linear import read_linear
from ihml.engines.recomputed import MOST_MIXED, Recomputed
from ihml.engines.sums import Sum, as_affine
from ihml.models.steps import Take, flatten, kind

# Where each wrapper keeps its fitted members.
MEMBERS = {
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator",
    "TransformedTargetRegressor": "regressor_",
    "OneVsRestClassifier": "estimators_",
    **{
        family + task: "estimators_"
        for family in ("AdaBoost", "Bagging", "Stacking", "Voting")
        for task in ("Classifier", "Regressor")
    },
}


def read(encoder: Encoder, n_jobs: int | None) -> Additive:
    """The score of ``encoder.estimator``. Raises ``Unreadable`` where it has none."""
    model = encoder.estimator
    if kind(model) in MEMBERS:
        return read_wrapper(model, encoder, n_jobs)
    score = read_linear(encoder) or read_trees(encoder, n_jobs) or read_mixed(encoder, n_jobs)
    if score is None:
        first, *rest = flatten(model)
        if rest:
            raise Unreadable(f"its step {type(first).__name__} may mix the features")
        raise Unreadable(f"ihml cannot read the structure of {type(first).__name__}")
    return score


def read_trees(encoder: Encoder, n_jobs: int | None) -> Additive | None:
    trees = adapter(encoder.estimator).trees(encoder)
    if trees is None:
        return None
    from ihml.engines.trees.ensemble import Ensemble  # loads Numba

    whole = Ensemble(trees, encoder, n_jobs)
    if not encoder.mixed:
        return whole
    beneath = trees.beneath([one.position for one in encoder.mixed.values()])
    return Recomputed(whole, Ensemble(beneath, encoder, n_jobs), encoder)


def read_mixed(encoder: Encoder, n_jobs: int | None) -> Additive | None:
    """Trees behind steps that make a few columns from several."""
    rest = flatten(encoder.estimator)
    if len(rest) == 1:
        return None
    whole = Encoder(chain([*encoder.steps, *rest]), encoder.rows, encoder.form, mixing=True)
    return read_trees(whole, n_jobs) if 0 < len(whole.mixed) <= MOST_MIXED else None


def read_wrapper(model: Any, encoder: Encoder, n_jobs: int | None) -> Additive:
    if getattr(model, "passthrough", False):
        raise Unreadable("the stack's final model takes the features as well as its members' predictions")
    standins: list[StandIn] = []

    def stand_in(member: Any, features: Any = None) -> Any:
        if isinstance(member, str):  # "drop"
            return member
        if kind(member) == "_CalibratedClassifier":
            return with_stand_ins(member, stand_in)
        everything = features is None or np.array_equal(features, np.arange(len(encoder.owner)))
        score = read(encoder.behind(*([] if everything else [Take(features)]), member), n_jobs)
        standins.append(StandIn(member, score, standins[-1].place.stop if standins else 0))
        return standins[-1]

    shell = with_stand_ins(model, stand_in)
    members, width = [standin.score for standin in standins], standins[-1].place.stop
    vars(shell).pop("feature_names_in_", None)
    resized = {"n_features_in_": width, "n_jobs": None, "estimators_features_": [slice(None)] * len(members)}
    vars(shell).update({name: value for name, value in resized.items() if name in vars(shell)})

    wrapped = Wrapped(members, shell)
    linear: list[tuple[Callable[[Floats], Floats], Link]] = [(wrapped.respond, "identity")]
    if hasattr(shell, "decision_function") and "Stacking" in kind(model):
        linear.append((wrapped.margin, "logit" if len(model.classes_) == 2 else "softmax"))
    for function, link in linear:
        if found := as_affine(function, width):
            return Sum(members, *found, link=link, name=wrapped.name)
    return wrapped


def with_stand_ins(wrapper: Any, stand_in: Callable[..., Any]) -> Any:
    """A copy of the wrapper with stand-ins for its members."""
    shell, name = copy.copy(wrapper), MEMBERS[kind(wrapper)]
    members = getattr(wrapper, name)
    if isinstance(members, list):
        features = getattr(wrapper, "estimators_features_", [None] * len(members))
        setattr(shell, name, [stand_in(*pair) for pair in zip(members, features, strict=True)])
    else:
        setattr(shell, name, stand_in(members))
    return shell


class StandIn:
    """Acts as a member, but its input is the scores of all members side by side."""

    def __init__(self, member: Any, score: Additive, start: int) -> None:
        self.member, self.score, self.place = member, score, slice(start, start + score.width)

    def __getattr__(self, name: str) -> Any:
        if "member" not in vars(self):  # while being unpickled
            raise AttributeError(name)
        found = getattr(self.member, name)
        if name not in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
            return found

        def method(scores: Floats) -> Any:
            values = self._answer(name, np.asarray(scores)[:, self.place])
            return values[:, 0] if values.shape[1] == 1 else values

        method.__name__ = name  # scikit-learn asks a method for its name
        return method

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _answer(self, method: str, raw: Floats) -> Any:
        if method == "decision_function":
            return self.score.margin(raw)
        response = self.score.respond(raw)
        if not hasattr(self.member, "classes_"):
            return response
        response = both_classes(response, "response", len(self.member.classes_))
        if method == "predict":
            return self.member.classes_[response.argmax(axis=1)[:, None]]
        return response if method == "predict_proba" else np.log(response)


class Wrapped(Sum):
    """The members' scores side by side, which a wrapper combines in a way that is not linear."""

    def __init__(self, members: Sequence[Additive], shell: Any) -> None:
        super().__init__(members, link=None, name="sum" if len(members) > 1 else members[0].name)
        self.shell = shell

    def _call(self, method: str, raw: Floats) -> Floats:
        values = getattr(self.shell, method)(raw.reshape(-1, self.width))
        return np.asarray(values, dtype=float).reshape(*raw.shape[:-1], -1)

    def respond(self, raw: Floats) -> Floats:
        return self._call("predict_proba" if hasattr(self.shell, "classes_") else "predict", raw)

    def margin(self, raw: Floats) -> Floats:
        return self._call("decision_function", raw)
