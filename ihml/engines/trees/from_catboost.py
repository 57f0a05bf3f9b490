"""CatBoost models of numeric columns, read from their JSON export."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...subject import Link
from ..additive import Unreadable
from ..encoder import Encoder
from .trees import Trees

LINKS: dict[str, Link] = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiClassOneVsAll"), "logit"),
    **dict.fromkeys(("Poisson", "Tweedie"), "log"),
    "MultiClass": "softmax",
}
# A tree's nodes: left, right, float feature, border; and their values.
Part = tuple[Any, Any, Any, Any, Any]


def read(model: Any, encoder: Encoder) -> Trees:
    if model.get_cat_feature_indices() or model.get_text_feature_indices():
        raise Unreadable("CatBoost splits on combinations of its categorical columns")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
    scale, bias = saved["scale_and_bias"]
    width = len(bias)
    parts = [symmetric(tree, width) for tree in saved.get("oblivious_trees", ())]
    parts += [nested(tree, width) for tree in saved.get("trees", ())]
    left, right, split, border, values = map(np.concatenate, zip(*parts, strict=True))

    floats = saved["features_info"]["float_features"]
    position = [column["flat_feature_index"] for column in floats]
    given = [str(name) for name in encoder.names or ()]
    if set(model.feature_names_) <= set(given):  # it finds a table's columns by name
        position = [given.index(model.feature_names_[k]) for k in position]
    return Trees(
        [len(part[0]) for part in parts],
        left,
        right,
        np.array(position)[split],
        border.astype(np.float32),
        np.array([column["nan_value_treatment"] != "AsTrue" for column in floats])[split],
        values=values * scale,
        base=np.array(bias, dtype=float),
        link=LINKS.get(model.get_all_params().get("loss_function", "").partition(":")[0], "identity"),
    )


def symmetric(tree: dict[str, Any], width: int) -> Part:
    """The first split gives the lowest bit of a leaf's number, so the last one is the root."""
    splits = (tree["splits"] or [])[::-1]
    inner = 2 ** len(splits) - 1
    node = np.arange(2 * inner + 1)
    repeats = 2 ** np.arange(len(splits) + 1)
    return (
        np.where(node < inner, 2 * node + 1, -1),
        2 * node + 2,
        np.repeat([*(split["float_feature_index"] for split in splits), 0], repeats),
        np.repeat([*(split["border"] for split in splits), 0.0], repeats),
        np.concatenate([np.zeros(inner * width), tree["leaf_values"]]).reshape(-1, width),
    )


def nested(root: dict[str, Any], width: int) -> Part:
    queue, nodes = [root], []
    for node in queue:
        if split := node.get("split"):
            nodes.append((len(queue), len(queue) + 1, split["float_feature_index"], split["border"]))
            queue += [node["left"], node["right"]]
        else:
            nodes.append((-1, -1, 0, 0.0))
    left, right, feature, border = zip(*nodes, strict=True)
    return left, right, feature, border, [np.zeros(width) + node.get("value", 0) for node in queue]
