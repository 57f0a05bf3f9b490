"""XGBoost's estimators and Booster. Trees are read from the model's binary JSON."""

import json
import struct
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray
from scipy import special

from ihml.adapters.base import Adapter, Call, Expected, Linear, Meaning, class_link, numbers_but
from ihml.adapters.sklearn import is_fitted
from ihml.adapters.trees import Encoding, Trees, Unreadable
from ihml.core.outcomes import Family
from ihml.core.rows import Floats
from ihml.core.subject import Link

SCORES = {"rank": "ranking score", "survival:cox": "hazard ratio", "survival:aft": "survival time"}
LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "binary:logitraw", "reg:logistic"), "logit"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
}
NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
ARRAYS = {marker: np.dtype(number.format) for marker, number in NUMBERS.items()}
CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}


def load(path: Path) -> Any:
    content = bytearray(path.read_bytes())
    booster = xgboost.Booster(model_file=content)
    saved_by = booster.attr("scikit_learn")
    if saved_by is None:
        return booster
    # An estimator stops at its best iteration, and a bare Booster does not.
    kinds = {"classifier": xgboost.XGBClassifier, "ranker": xgboost.XGBRanker}
    estimator = kinds.get(json.loads(saved_by).get("_estimator_type"), xgboost.XGBRegressor)()
    estimator.load_model(content)
    return estimator


class XGBoost(Adapter):
    library = "xgboost"
    absent_is_missing = True

    @property
    def is_bare(self) -> bool:
        return isinstance(self.model, xgboost.Booster)

    @property
    def booster(self) -> Any:
        return self.model if self.is_bare else self.model.get_booster()

    @cached_property
    def config(self) -> dict[str, Any]:
        return json.loads(self.booster.save_config())["learner"]

    @property
    def objective(self) -> str:
        return self.config["objective"]["name"]

    @property
    def rounds(self) -> int:
        """How many it predicts with; 0 for all."""
        return 0 if self.is_bare else int(self.booster.attr("best_iteration") or -1) + 1

    @property
    def name(self) -> str:
        return "XGBoost" if self.is_bare else super().name

    def is_fitted(self) -> bool:
        return self.is_bare or is_fitted(self.model)

    def columns(self) -> list[str] | None:
        return self.booster.feature_names

    def count(self) -> int:
        return self.booster.num_features()

    def inputs(self, columns: Sequence[pd.Series | None]) -> list[Expected]:
        booster = self.booster
        positions = [position for position, kind in enumerate(booster.feature_types or ()) if kind == "c"]
        stored = []
        if positions and hasattr(booster, "get_categories"):  # since XGBoost 3.1
            stored = [levels for _, levels in booster.get_categories(export_to_arrow=True).to_arrow() or ()]

        def expected(position: int) -> Expected:
            if position >= len(stored) or stored[position] is None:
                # An estimator that was told the columns' types took numbers for codes as they stood.
                told = self.is_unaltered and vars(self.model).get("feature_types") and not self.is_bare
                return Expected("code" if told and is_whole(columns[position]) else "category")
            if stored[position].type != "string":
                return Expected("category", tuple(stored[position].to_pylist()))
            # XGBoost garbles all but ASCII, unless it is new enough to store the names under this key.
            raw = stored[position].view("binary").to_pylist()
            intact = all(map(bytes.isascii, raw)) or b"utf8_bytes" in booster.save_raw("ubj")
            return Expected("category", tuple(name.decode() for name in raw) if intact else None)

        return numbers_but({k: expected(k) for k in positions if k < len(columns)}, len(columns))

    def family(self) -> Family:
        objective = self.config["objective"]
        if self.objective == "reg:tweedie":
            return Family(round(float(objective["tweedie_regression_param"]["tweedie_variance_power"]), 6))
        if self.objective == "reg:quantileerror":
            levels = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()").rstrip(",").split(",")
            return Family(quantile=round(float(levels[0]), 6)) if len(levels) == 1 else Family()
        return Family({"count:poisson": 1, "reg:gamma": 2}.get(self.objective))

    def class_weights(self) -> str | None:
        weight = self.config["objective"].get("reg_loss_param", {}).get("scale_pos_weight", 1)
        return "scale_pos_weight" if float(weight) != 1 else None

    def meaning(self) -> Meaning:
        objective, shape = self.objective, self.config["learner_model_param"]
        link = LINKS.get(objective, "identity")
        if score := SCORES.get(objective, SCORES.get(objective.partition(":")[0])):
            return Meaning("score", link=link, score=score)
        if link == "logit" and int(shape["num_target"]) > 1:
            return Meaning("tags")
        if not (self.classes or objective.startswith(("binary", "multi"))):
            return Meaning("share" if link == "logit" else "amount", link=link)
        classes = self.classes or tuple(range(max(2, int(shape["num_class"]))))
        if objective == "binary:hinge":
            return Meaning("label", classes)
        return Meaning("probabilities", classes, class_link(len(classes)))

    @property
    def method(self) -> str:
        """These objectives give no probabilities, whatever the method is called."""
        special = {"binary:hinge": "predict", "binary:logitraw": ""}
        return special.get(self.objective, super().method)

    def respond(self, table: Any) -> Any:
        if self.objective == "binary:logitraw":
            return special.expit(self.margin(table))
        if self.is_bare and self.objective == "multi:softmax":  # it would name only the winner
            return special.softmax(self.margin(table), axis=1)
        return self._predict(table) if self.is_bare else super().respond(table)

    @property
    def margin(self) -> Call:
        return partial(self._predict, output_margin=True)

    @property
    def margin_beside_offset(self) -> Call:
        return lambda table: self._predict(table, np.zeros(table.shape[0]), output_margin=True)

    def _predict(self, table: Any, base_margin: Any = None, **options: Any) -> Any:
        if self.is_bare:
            return self.model.predict(self._matrix(table, base_margin=base_margin), **options)
        return self.model.predict(table, base_margin=base_margin, **options)

    def _matrix(self, table: Any, **options: Any) -> Any:
        missing = getattr(self.model, "missing", np.nan)
        return xgboost.DMatrix(table, missing=missing, enable_categorical=True, **options)

    @property
    def has_trees(self) -> bool:
        return self.config["gradient_booster"]["name"] != "gblinear"

    def trees(self, encoding: Encoding) -> Trees | None:
        return read_trees(self, encoding) if self.has_trees else None

    def linear(self) -> Linear | None:
        """Its weights stand feature by feature, and the intercepts last."""
        if self.has_trees:
            return None
        learner = json.loads(self.booster.save_raw("json"))["learner"]
        base = base_margin(self, learner)
        weights = np.reshape(learner["gradient_booster"]["model"]["weights"], (-1, len(base)))
        return Linear(weights[:-1].T, base + weights[-1], fit="penalised", gap=0.0)

    def split_totals(self) -> pd.DataFrame | None:
        if not self.has_trees:
            return None
        booster = self.booster[: self.rounds] if self.rounds else self.booster
        names = booster.feature_names or [f"f{position}" for position in range(booster.num_features())]
        kinds = ("weight", "total_gain", "total_cover")
        scores = pd.DataFrame({kind: booster.get_score(importance_type=kind) for kind in kinds})
        return scores.reindex(names, fill_value=0.0).reset_index(drop=True)

    def contributions(self, table: Any) -> Floats:
        return self.booster.predict(self._matrix(table), pred_contribs=True, iteration_range=(0, self.rounds))


def is_whole(column: pd.Series | None) -> bool:
    """Whether the column holds whole numbers, however they are typed."""
    if column is None:
        return True
    numbers = pd.to_numeric(pd.Series(column.dropna().unique(), dtype=object).replace("", 0), errors="coerce")
    return bool((numbers % 1 == 0).all())


def base_margin(model: XGBoost, learner: Any) -> NDArray[Any]:
    settings, link = learner["learner_model_param"], LINKS.get(model.objective, "identity")
    base = np.array(json.loads(settings["base_score"]), dtype=np.float32).astype(float)
    if model.objective != "binary:logitraw":
        base = special.logit(base) if link == "logit" else np.log(base) if link == "log" else base
    return base + np.zeros(max(int(settings["num_class"]), int(settings["num_target"])))


def read_trees(model: XGBoost, encoding: Encoding) -> Trees:
    learner = parse(bytes(model.booster.save_raw("ubj")), 0)[0]["learner"]
    outer = learner["gradient_booster"]
    inner = outer.get("gbtree", outer)["model"]
    parts = inner["trees"]
    if model.rounds:
        parts = parts[: inner["iteration_indptr"][model.rounds]]
    if not parts:
        raise Unreadable("it has no trees")

    def gather(name: str) -> NDArray[Any]:
        whole = np.frombuffer(b"".join(part[name] for part in parts), parts[0][name].dtype)
        return whole.astype(whole.dtype.newbyteorder("="))

    sizes = [len(part["left_children"]) for part in parts]
    left, right, cut = gather("left_children"), gather("right_children"), gather("split_conditions")
    values = cut.astype(float)[:, None]
    if (count := int(parts[0]["tree_param"]["size_leaf_vector"])) > 1:
        values = np.concatenate([vector_leaves(part, count) for part in parts], dtype=float)
    for holder in (outer, inner):  # DART, before and since XGBoost 3.3
        if len(holder.get("weight_drop", ())):
            values *= np.repeat(holder["weight_drop"][: len(parts)], sizes)[:, None]

    # XGBoost sends a set's codes right, so those nodes are mirrored.
    sets, missing_left = level_sets(parts), gather("default_left").astype(bool)
    mirrored = [node for node in sets if left[node] >= 0]
    left[mirrored], right[mirrored] = right[mirrored], left[mirrored]
    missing_left[mirrored] ^= True

    missing = np.float32(getattr(model.model, "missing", np.nan))
    return Trees(
        sizes,
        left,
        right,
        gather("split_indices"),
        np.nextafter(cut, np.float32(-np.inf)),  # its test is x < cut
        missing_left,
        values=values,
        base=base_margin(model, learner),
        outputs=np.array(inner["tree_info"][: len(parts)]),
        link=LINKS.get(model.objective, "identity"),
        sets=sets,
        absent=np.nan,
        levels=own_levels(inner.get("cats", {}).get("enc", ()), encoding),
        clean=None if np.isnan(missing) else lambda x, _: np.putmask(x, x == missing, np.nan),
    )


def vector_leaves(part: dict[str, Any], count: int) -> NDArray[Any]:
    if "leaf_weights" not in part:
        return part["base_weights"].reshape(-1, count)
    number = np.where(part["left_children"] < 0, part["right_children"], 0)
    return part["leaf_weights"].reshape(-1, count)[number]


def level_sets(parts: Sequence[dict[str, Any]]) -> dict[int, bytes]:
    sets, root = {}, 0
    for part in parts:
        if len(part["categories_nodes"]):
            codes = part["categories"].tolist()
            fields = (part[f"categories_{name}"].tolist() for name in ("nodes", "segments", "sizes"))
            for node, start, size in zip(*fields, strict=True):
                bits = sum(1 << code for code in codes[start : start + size])
                sets[root + node] = bits.to_bytes(bits.bit_length() // 8 + 1, "little")
        root += len(part["left_children"])
    return sets


def own_levels(stored: Sequence[dict[str, Any]], encoding: Encoding) -> dict[int, Sequence[Any]]:
    """The training levels, by which XGBoost recodes a table's categoricals since 3.1."""
    levels: dict[int, Sequence[Any]] = {}
    for position, (column, dtype) in enumerate(zip(stored, encoding.dtypes or (), strict=False)):
        values = column["utf8_bytes" if "utf8_bytes" in column else "values"]  # text has its own key in 3.5
        if not isinstance(dtype, pd.CategoricalDtype) or not len(values):
            continue
        given, known = dtype.categories.tolist(), values.tolist()
        if "offsets" in column:
            text, offsets = values.tobytes(), column["offsets"]
            known = [text[start:stop].decode(errors="replace") for start, stop in pairwise(offsets)]
            # 3.2 cuts the bytes of its names at character counts, which garbles all but ASCII.
            counted = np.diff(offsets).tolist() == [len(str(level)) for level in given]
            if counted and "".join(map(str, given)).encode().startswith(text):
                known = given
        if not set(given) <= set(known):
            raise Unreadable("a column has levels that XGBoost did not see in training")
        levels[position] = known
    return levels


def parse(data: bytes, at: int) -> tuple[Any, int]:
    """The UBJSON value at ``at``, as far as XGBoost uses the format, and where it ends."""
    marker, length = data[at], NUMBERS[ord("L")].unpack_from
    at += 1
    if marker == ord("{"):
        fields = {}
        while data[at] != ord("}"):
            end = at + 9 + length(data, at + 1)[0]
            fields[data[at + 9 : end].decode()], at = parse(data, end)
        return fields, at + 1
    if marker == ord("[") and data[at] == ord("$"):
        array = np.frombuffer(data, ARRAYS[data[at + 1]], length(data, at + 4)[0], at + 12)
        return array, at + 12 + array.nbytes
    if marker == ord("["):
        items, count, at = [], length(data, at + 2)[0], at + 10
        for _ in range(count):
            item, at = parse(data, at)
            items.append(item)
        return items, at
    if marker == ord("S"):
        end = at + 9 + length(data, at + 1)[0]
        return data[at + 9 : end].decode(), end
    if marker in CONSTANTS:
        return CONSTANTS[marker], at
    return NUMBERS[marker].unpack_from(data, at)[0], at + NUMBERS[marker].size
