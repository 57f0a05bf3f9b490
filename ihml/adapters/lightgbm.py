"""LightGBM's estimators and Booster. Trees are read from the model's text."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from ihml.adapters.base import Adapter, Call, Expected, Meaning, numbers_but, weighing_classes
from ihml.adapters.sklearn import is_fitted
from ihml.adapters.trees import Encoding, Trees, Unreadable
from ihml.core.errors import IhmlError, quoted
from ihml.core.levels import recognised
from ihml.core.outcomes import Family
from ihml.core.rows import Floats
from ihml.core.subject import Link

RANKERS = ("lambdarank", "rank_xendcg")
LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary", "cross_entropy", "multiclassova"), "logit"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    "multiclass": "softmax",
}
ZERO = float(np.float32(1e-35))  # LightGBM takes anything smaller for zero
NOTHING_MISSING, ZERO_IS_MISSING = 0, 1


def load(path: Path) -> Any:
    return lightgbm.Booster(model_str=path.read_text("utf-8"))


class LightGBM(Adapter):
    library = "lightgbm"

    @property
    def booster(self) -> Any:
        return getattr(self.model, "booster_", self.model)

    @cached_property
    def header(self) -> dict[str, str]:
        return fields(self.booster.model_to_string(num_iteration=1).partition("\nTree=")[0])

    @property
    def objective(self) -> str:
        return self.header.get("objective", "custom").split()[0]

    @property
    def name(self) -> str:
        return "LightGBM" if self.model is self.booster else super().name

    def is_fitted(self) -> bool:
        return isinstance(self.model, lightgbm.Booster) or is_fitted(self.model)

    def columns(self) -> list[str] | None:
        names = self.booster.feature_name()
        return None if names[0] == "Column_0" else names

    def stored_name(self, column: str) -> str:
        return column.replace(" ", "_")

    def count(self) -> int:
        return self.booster.num_feature()

    def inputs(self, columns: Sequence[pd.Series | None]) -> list[Expected]:
        # A number has its range, in brackets; so has an ordered categorical. Others list their codes.
        ranges = self.header["feature_infos"].split()
        listed = [k for k, described in enumerate(ranges) if not described.startswith(("[", "none"))]
        special = dict.fromkeys(listed, Expected("code"))
        stored = self.booster.pandas_categorical or []
        for position, levels in zip(owners(stored, ranges, listed, columns), stored, strict=False):
            special[position] = Expected("category", tuple(levels))
        return numbers_but(special, len(columns))

    def family(self) -> Family:
        stored = dict(re.findall(r"^\[(\w+): (.*)\]$", self.booster.model_to_string(num_iteration=1), re.M))
        if self.objective == "quantile":
            return Family(quantile=float(stored.get("alpha", 0.9)))
        powers = {"poisson": 1, "gamma": 2, "tweedie": float(stored.get("tweedie_variance_power", 1.5))}
        return Family(powers.get(self.objective))

    def class_weights(self) -> str | None:
        return super().class_weights() or weighing_classes(self.booster.params)

    def meaning(self) -> Meaning:
        objective = self.objective
        link, width = LINKS.get(objective, "identity"), int(self.header["num_class"])
        # A custom objective has no link that LightGBM knows. Only a regressor says that it needs none.
        is_regressor = isinstance(self.model, lightgbm.LGBMRegressor)
        if objective in RANKERS or (objective == "custom" and not is_regressor):
            return Meaning("score", score="ranking score" if objective in RANKERS else "raw score")
        if self.classes or objective in ("binary", "multiclass", "multiclassova"):
            return Meaning("probabilities", self.classes or tuple(range(max(2, width))), link)
        return Meaning("share" if link == "logit" else "amount", link=link)

    @property
    def margin(self) -> Call:
        return partial(self.model.predict, raw_score=True)

    def trees(self, encoding: Encoding) -> Trees:
        return read_trees(self.booster, encoding)

    def split_totals(self) -> pd.DataFrame:
        importance = self.booster.feature_importance
        return pd.DataFrame({"weight": importance("split"), "total_gain": importance("gain")})

    def contributions(self, table: Any) -> Floats:
        values = self.model.predict(table, pred_contrib=True)
        if isinstance(values, list) or sparse.issparse(values):
            values = sparse.hstack(values if isinstance(values, list) else [values]).toarray()
        # A random forest averages its trees, but sums their contributions.
        rounds = self.booster.best_iteration if self.booster.best_iteration > 0 else None
        return (
            values / (rounds or self.booster.current_iteration())
            if "average_output" in self.header
            else values
        )


def owners(
    stored: Sequence[Sequence[Any]], ranges: list[str], listed: list[int], columns: Sequence[pd.Series | None]
) -> list[int]:
    """LightGBM keeps the levels of its pandas categoricals in order, but not which columns those were."""
    typed = [k for k, column in enumerate(columns) if column is not None and column.dtype == "category"]
    if not stored or len(typed) == len(stored):
        return typed
    if any(column is None for column in columns):  # an earlier step makes them
        return listed if len(listed) == len(stored) else []

    def may_own(position: int, levels: Sequence[Any]) -> bool:
        codes = [float(code) for code in ranges[position].strip("[]").split(":") if code != "none"]
        if any(code % 1 or not -1 <= code < len(levels) for code in codes):
            return False
        values = columns[position].dropna().unique()  # type: ignore[union-attr]
        return (position in listed and isinstance(levels[0], str)) or any(recognised(values, levels) >= 0)

    def in_turn(order: Sequence[int], lists: Sequence[Sequence[Any]]) -> list[int]:
        rest = iter(order)
        return [next((k for k in rest if may_own(k, levels)), -1) for levels in lists]

    for candidates in (listed, range(len(columns))):
        first, last = in_turn(candidates, stored), in_turn(candidates[::-1], stored[::-1])[::-1]
        if -1 in first:
            continue
        # Where levels are their own codes, it makes no difference which column has them.
        doubts = [
            columns[k].name  # type: ignore[union-attr]
            for levels, *pair in zip(stored, first, last, strict=True)
            for k in pair
            if pair[0] != pair[1] and list(levels) != list(range(len(levels)))
        ]
        if doubts:
            raise IhmlError(
                f"LightGBM does not say which of {quoted(dict.fromkeys(doubts))} were categoricals in "
                "training. Give every categorical the type category: in pandas, or with data.types."
            )
        return first
    return listed if len(listed) == len(stored) else []


def read_trees(booster: Any, encoding: Encoding) -> Trees:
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
        if not encoding.sparse:  # it rounds only a dense table's tiny values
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
    framed = [k for k, dtype in enumerate(encoding.dtypes or ()) if isinstance(dtype, pd.CategoricalDtype)]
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
        precision=np.float64 if encoding.dtype is None or encoding.dtype == np.float64 else np.float32,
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
