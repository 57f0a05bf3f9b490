"""scikit-learn's trees, forests and gradient boosting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...rows import Floats
from ...subject import Link
from ..additive import Unreadable
from ..encoder import Encoder
from .trees import Trees

LINKS: dict[str, Link] = {"LogLink": "log", "LogitLink": "logit", "MultinomialLogit": "softmax"}
# `split_kind`, from scikit-learn 1.10.
LISTED, HASHED = 1, 2


def read(model: Any, encoder: Encoder) -> Trees | None:
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if "BaseHistGradientBoosting" in kinds:
        return read_histogram_boosting(model)
    if "BaseGradientBoosting" in kinds:
        return read_boosting(model)
    if kinds & {"ForestRegressor", "ForestClassifier"}:
        return read_forest(model, model.estimators_)
    return read_forest(model, [model]) if "BaseDecisionTree" in kinds else None


def read_forest(model: Any, members: Sequence[Any]) -> Trees:
    if model.n_outputs_ > 1:
        raise Unreadable("its trees predict several targets at once")
    trees = join(members, 1 / len(members))
    trees.levels = own_levels(model, "categorical")
    return trees


def read_boosting(model: Any) -> Trees:
    if model.init_ != "zero" and model.init is not None:
        raise Unreadable("its boosting starts from another model")
    rounds, width = model.estimators_.shape
    trees = join(model.estimators_.ravel(), model.learning_rate)
    trees.outputs, trees.base = np.tile(np.arange(width), rounds), np.zeros(width)
    if model.init_ != "zero":
        from sklearn.ensemble._gb import _init_raw_predictions

        row = np.zeros((1, model.n_features_in_))
        trees.base = _init_raw_predictions(row, model.init_, model._loss, hasattr(model, "classes_"))[0]
    trees.link = link_of(model)
    if model.loss == "exponential":  # its score is half the log-odds
        trees.link, trees.values, trees.base = "logit", 2 * trees.values, 2 * trees.base
    return trees


def join(members: Sequence[Any], scale: float) -> Trees:
    parts = [member.tree_ for member in members]

    def gather(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, name) for part in parts])

    first = 1 if parts[0].value.shape[2] == 2 else 0  # of two classes, the second tells all
    values: Floats = np.concatenate([part.value[:, 0, first:] for part in parts]) * scale
    trees = Trees(
        [part.node_count for part in parts],
        gather("children_left"),
        gather("children_right"),
        gather("feature"),
        gather("threshold"),
        gather("missing_go_to_left"),
        values=values,
        base=np.zeros(values.shape[1]),
    )
    if hasattr(parts[0], "split_kind") and ((kind := gather("split_kind")) >= LISTED).any():
        words, counts = gather("_left_cat_bitset").astype("<u4"), parts[0]._n_categories
        for node in np.flatnonzero(kind >= LISTED).tolist():
            listed = kind[node] == LISTED
            members_left = words[node] if listed else hashed(words[node, 0], counts[trees.feature[node]])
            trees.sets[node] = members_left.tobytes()
    return trees


def hashed(seed: np.uint32, count: int) -> NDArray[np.uint8]:
    """The codes that an extra tree sends left: those whose "lowbias32" hash is odd."""
    mixed = seed ^ np.arange(count, dtype=np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return np.packbits(mixed & 1, bitorder="little")


def read_histogram_boosting(model: Any) -> Trees:
    parts = [part for parts in model._predictors for part in parts]
    nodes = np.concatenate([part.nodes for part in parts])
    sizes = [len(part.nodes) for part in parts]
    order = np.arange(model.n_features_in_)
    if model.is_categorical_ is not None:
        order = np.argsort(~model.is_categorical_, kind="stable")  # it moves categorical columns to the front
    owner = np.repeat(np.arange(len(parts)), sizes)
    return Trees(
        sizes,
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        nodes["right"],
        order[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        values=nodes["value"][:, None],
        base=model._baseline_prediction.ravel(),
        outputs=np.arange(len(parts)) % model.n_trees_per_iteration_,
        link=link_of(model),
        sets={
            node: parts[owner[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4").tobytes()
            for node in np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"]).tolist()
        },
        precision=np.float64,
        levels=own_levels(model, "encoder"),
    )


def link_of(model: Any) -> Link:
    return LINKS.get(type(model._loss.link).__name__, "identity")


def own_levels(model: Any, step: str) -> dict[int, Sequence[Any]]:
    """The levels of each categorical column, as the model's inner ordinal encoder holds them."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    found = model._preprocessor.named_transformers_[step].categories_
    positions = np.flatnonzero(model.is_categorical_).tolist()
    # A trailing NaN stays missing, whereas None is a level to that encoder.
    return {
        position: levels[:-1] if levels[-1] is not None and pd.isna(levels[-1]) else levels
        for position, levels in zip(positions, found, strict=True)
    }
