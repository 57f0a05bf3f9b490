"""XGBoost's wrappers and Booster, read from the model's binary JSON."""

import json
import struct
from collections.abc import Sequence
from itertools import pairwise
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
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "logit"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log"),
}
NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
ARRAYS = {marker: np.dtype(number.format) for marker, number in NUMBERS.items()}
CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}


def read(model: Any, encoder: Encoder) -> Trees | None:
    wrapped = hasattr(model, "get_booster")
    booster = model.get_booster() if wrapped else model
    learner = parse(bytes(booster.save_raw("ubj")), 0)[0]["learner"]
    outer = learner["gradient_booster"]
    if outer["name"] == "gblinear":
        return None
    inner = outer.get("gbtree", outer)["model"]
    parts = inner["trees"]
    if wrapped and "best_iteration" in learner["attributes"]:
        parts = parts[: inner["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]]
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

    settings = learner["learner_model_param"]
    link = LINKS.get(learner["objective"]["name"], "identity")
    base = np.array(json.loads(settings["base_score"]), dtype=np.float32).astype(float)
    base = special.logit(base) if link == "logit" else np.log(base) if link == "log" else base
    missing = np.float32(model.missing if wrapped and model.missing is not None else np.nan)
    return Trees(
        sizes,
        left,
        right,
        gather("split_indices"),
        np.nextafter(cut, np.float32(-np.inf)),  # its test is x < cut
        missing_left,
        values=values,
        base=base + np.zeros(max(int(settings["num_class"]), int(settings["num_target"]))),
        outputs=np.array(inner["tree_info"][: len(parts)]),
        link=link,
        sets=sets,
        absent=np.nan,
        levels=own_levels(inner.get("cats", {}).get("enc", ()), encoder),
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


def own_levels(stored: Sequence[dict[str, Any]], encoder: Encoder) -> dict[int, Sequence[Any]]:
    """The training levels, by which XGBoost recodes a table's categoricals since 3.1."""
    levels: dict[int, Sequence[Any]] = {}
    for position, (column, dtype) in enumerate(zip(stored, encoder.dtypes or (), strict=False)):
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
