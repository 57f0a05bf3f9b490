"""CatBoost. The trees of a model without categorical columns are read from its JSON export."""

import json
import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import numpy as np
import pandas as pd

from ihml.adapters.base import Adapter, Call, CutOff, Expected, Meaning, numbers_but
from ihml.adapters.trees import Encoding, Trees, Unreadable
from ihml.core.outcomes import Family
from ihml.core.rows import Floats
from ihml.core.subject import Link

RANKERS = ("YetiRank", "PairLogit", "Query", "Stochastic", "LambdaMart", "GroupQuantile")
SCORES = {"Cox": "log hazard ratio", "SurvivalAft": "log survival time"}
LINKS: dict[str, Link] = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiClassOneVsAll"), "logit"),
    **dict.fromkeys(("Poisson", "Tweedie"), "log"),
    "MultiClass": "softmax",
}
# A tree's nodes: left, right, float feature, border; and their values.
Part = tuple[Any, Any, Any, Any, Any]


def load(path: Path) -> Any:
    return catboost.CatBoost().load_model(str(path))


class CatBoost(Adapter):
    library = "catboost"

    @cached_property
    def loss(self) -> str:
        return self.model.get_all_params().get("loss_function", "").partition(":")[0]

    def is_fitted(self) -> bool:
        return self.model.is_fitted()

    def columns(self) -> list[str] | None:
        return None if self.model.feature_names_[0] == "0" else self.model.feature_names_

    def count(self) -> int:
        return len(self.model.feature_names_)

    def inputs(self, columns: Sequence[pd.Series | None]) -> list[Expected]:
        """It keeps only hashes of its levels."""
        special = dict.fromkeys(self.model.get_cat_feature_indices(), Expected("level"))
        special |= dict.fromkeys(self.model.get_text_feature_indices(), Expected("text"))
        return numbers_but(special, len(columns))

    def family(self) -> Family:
        named = dict(re.findall(r"(\w+)=([^;]+)", self.model.get_all_params().get("loss_function", "")))
        if self.loss == "Quantile":
            return Family(quantile=float(named.get("alpha", 0.5)))
        return Family(
            float(named["variance_power"]) if self.loss == "Tweedie" else {"Poisson": 1}.get(self.loss)
        )

    def meaning(self) -> Meaning:
        link = LINKS.get(self.loss, "identity")
        if self.loss in SCORES or self.loss.startswith(RANKERS):
            return Meaning("score", score=SCORES.get(self.loss, "ranking score"))
        if self.loss in ("MultiLogloss", "MultiCrossEntropy"):
            return Meaning("tags")
        if self.loss == "RMSEWithUncertainty":
            return Meaning("amount", scores=("", "variance"))
        if self.classes:
            return Meaning("probabilities", self.classes, LINKS.get(self.loss, "logit"))
        return Meaning("share" if link == "logit" else "amount", link=link)

    def respond(self, table: Any) -> Any:
        kind, _, link, *_ = self.meaning()
        if kind in ("probabilities", "share", "tags"):
            values = self.model.predict(table, prediction_type="Probability")
            return values[:, -1] if kind == "share" else values
        if self.loss == "RMSEWithUncertainty":
            return self.model.predict(table, prediction_type=self.loss)
        return self.model.predict(table, prediction_type="Exponent") if link == "log" else self.margin(table)

    @property
    def margin(self) -> Call:
        if isinstance(self.model, catboost.CatBoostRanker):
            return self.model.predict
        return partial(self.model.predict, prediction_type="RawFormulaVal")

    def cut_off(self) -> CutOff | None:
        stored = dict(self.model.get_metadata()).get("binclass_probability_threshold")
        return None if stored is None else CutOff(np.nextafter(float(stored), 1))

    def trees(self, encoding: Encoding) -> Trees:
        return read_trees(self.model, encoding, LINKS.get(self.loss, "identity"))

    def split_totals(self) -> pd.DataFrame:
        changes = self.model.get_feature_importance(type="PredictionValuesChange")
        return pd.DataFrame({"prediction_change": changes})

    def contributions(self, table: Any) -> Floats:
        levels, texts = self.model.get_cat_feature_indices(), self.model.get_text_feature_indices()
        pool = catboost.Pool(table, cat_features=levels, text_features=texts or None)
        return self.model.get_feature_importance(pool, type="ShapValues")


def read_trees(model: Any, encoding: Encoding, link: Link) -> Trees:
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
    given = [str(name) for name in encoding.names or ()]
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
        link=link,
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
