"""LightGBM's wrappers and Booster, read from the model's text."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ...subject import Link
from ..additive import Unreadable
from ..encoder import Encoder
from .trees import Trees

LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary", "cross_entropy", "multiclassova"), "logit"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    "multiclass": "softmax",
}
ZERO = float(np.float32(1e-35))  # LightGBM takes anything smaller for zero
NOTHING_MISSING, ZERO_IS_MISSING = 0, 1


def read(model: Any, encoder: Encoder) -> Trees:
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string()  # stops at the best iteration, as `predict` does
    header, *parts = map(fields, text.partition("\nend of trees")[0].split("\nTree="))
    if not parts:
        raise Unreadable("it has no trees")
    if any(part.get("is_linear") == "1" for part in parts):
        raise Unreadable("its leaves hold linear models")

    # LightGBM lists splits and leaves apart. Here each tree's leaves follow its splits.
    leaves = np.array([int(part["num_leaves"]) for part in parts])
    sizes = 2 * leaves - 1
    tree, roots = np.repeat(np.arange(len(parts)), sizes), np.cumsum(sizes) - sizes
    splits = np.arange(len(tree)) - roots[tree] < leaves[tree] - 1

    def gather(name: str, dtype: type = np.intp, where: NDArray[Any] = splits) -> NDArray[Any]:
        spread: NDArray[Any] = np.zeros(len(tree), dtype)
        spread[where] = np.array(" ".join(part.get(name, "") for part in parts).split(), dtype)
        return spread

    def children(name: str) -> NDArray[Any]:
        child = gather(name)
        return np.where(splits, np.where(child < 0, leaves[tree] - 1 + ~child, child), -1)

    feature, threshold, kind = gather("split_feature"), gather("threshold", float), gather("decision_type")
    categorical, missing = (kind & 1).astype(bool), kind >> 2
    zeroed = np.unique(feature[splits & ~categorical & (missing == ZERO_IS_MISSING)])
    if np.isin(feature[splits & (missing != ZERO_IS_MISSING)], zeroed).any():
        raise Unreadable("its trees disagree on whether zero is missing")

    def clean(values: NDArray[Any], features: NDArray[Any]) -> None:
        tiny = abs(values) <= ZERO
        values[tiny & np.isin(features, zeroed)[:, None]] = np.nan
        if not encoder.sparse:  # it rounds only a dense table's tiny values
            values[abs(values) <= ZERO] = 0

    sets = {}
    for root, size, part in zip(roots, sizes, parts, strict=True):
        if "cat_threshold" in part:
            bounds, words = (
                np.array(part[f"cat_{name}"].split(), "<u4") for name in ("boundaries", "threshold")
            )
            for node in (root + np.flatnonzero(categorical[root : root + size])).tolist():
                sets[node] = words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]].tobytes()

    width = int(header["num_tree_per_iteration"])
    objective, *options = header.get("objective", "custom").split()
    framed = [k for k, dtype in enumerate(encoder.dtypes or ()) if isinstance(dtype, pd.CategoricalDtype)]
    trees = Trees(
        sizes.tolist(),
        children("left_child"),
        children("right_child"),
        feature,
        threshold,
        ~categorical & np.where(missing == NOTHING_MISSING, threshold >= 0, kind & 2 > 0),
        values=gather("leaf_value", float, ~splits)[:, None],
        base=np.zeros(width),
        outputs=np.arange(len(parts)) % width,
        link=LINKS.get(objective, "identity"),
        sets=sets,
        precision=np.float64 if encoder.dtype is None or encoder.dtype == np.float64 else np.float32,
        levels=dict(zip(framed, booster.pandas_categorical or (), strict=False)),
        clean=clean,
    )
    if "average_output" in header:
        trees.values *= width / len(parts)
    slope = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    if slope != 1:
        trees.respond = lambda raw: special.expit(slope * raw)
    elif "sqrt" in options:
        trees.respond = lambda raw: raw * abs(raw)
    return trees


def fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))
