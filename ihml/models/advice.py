"""A refusal that ends in the settings which would mend it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import yaml

from ihml.adapters import adapter
from ihml.adapters.base import is_a
from ihml.core.errors import IhmlError, quoted
from ihml.models.unwrap import unwrap

MOST_CODES = 40  # in a message
TIDY, SCALER = "clean.py:tidy", "scaler.pkl"  # stand for the owner's own
NETWORK = """import numpy as np
import torch


def predict(model, X):
    rows = np.asarray(X, dtype="float32")
    {}
"""
CALL_SKORCH = 'return model.predict_proba(rows) if hasattr(model, "classes_") else model.predict(rows)'
CALL_TORCH = """with torch.no_grad():
        # If a classifier gives logits, add .sigmoid() or .softmax(dim=1) before .numpy().
        return model.eval()(torch.from_numpy(rows)).numpy()"""


class MissingSteps(IhmlError):
    """The model was not fitted on the table as it is. ``settings`` is in the shape of ``report.yml``."""

    def __init__(self, cause: str, settings: Mapping[str, Any]) -> None:
        super().__init__(cause, settings)
        self.cause, self.settings = cause, settings

    def __str__(self) -> str:
        lines = yaml.safe_dump(
            dict(self.settings), sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        if lines.startswith("{"):
            lines = yaml.safe_dump(dict(self.settings), sort_keys=False, allow_unicode=True)
        return (
            f"{self.cause}\n\nAdd this to report.yml, and name that with --config. In Python, pass the same "
            f"to Explainer.\n\n{lines.rstrip()}"
        )

    def joined(self, other: MissingSteps) -> MissingSteps:
        """Both causes. The other's settings win, but steps add up."""
        data = {**self.settings.get("data", {}), **other.settings.get("data", {})}
        if codes := {name: own for one in (self, other) for name, own in one.codes.items()}:
            data["codes"] = codes
        steps = list(dict.fromkeys([*self.settings.get("prepare", ()), *other.settings.get("prepare", ())]))
        both = {**self.settings, **other.settings, "prepare": steps, "data": data}
        return MissingSteps(f"{self.cause} {other.cause}", {key: one for key, one in both.items() if one})

    @property
    def codes(self) -> Mapping[str, Mapping[str, int]]:
        return self.settings.get("data", {}).get("codes", {})


def usual_codes(column: pd.Series) -> dict[str, int]:
    """In sorted order, as a label encoder gives them."""
    return {word: code for code, word in enumerate(sorted(map(str, column.dropna().unique())))}


def unfed(
    taker: str, lacking: Sequence[str], words: Mapping[str, pd.Series], present: Sequence[str]
) -> MissingSteps:
    """For a model or step that lacks some of its columns, or is given words where it takes numbers."""
    codes = {name: usual_codes(column) for name, column in words.items() if column.nunique() <= MOST_CODES}
    told, settings = [], dict[str, Any]()
    if lacking:
        told.append(
            f"{taker} needs the column{'s' if lacking[1:] else ''} {quoted(lacking)}, which the table "
            f"lacks. It has {quoted(present)}. Add or rename the column, unless the training script made it."
        )
    if words:
        told.append(
            f"{taker} takes numbers in {quoted(words)}, where the table has words. They were likely coded in "
            "the training script."
        )
    if codes:
        told.append("The codes below are a guess, in sorted order: correct them to those of the script.")
        settings["data"] = {"codes": codes}
    if lacking or len(codes) < len(words):
        told.append("Put what the script did to the table in a function `def tidy(table)`, in clean.py.")
        settings["prepare"] = [TIDY]
    return MissingSteps(" ".join(told), settings)


def unnamed_dummies(table: pd.DataFrame, count: int) -> MissingSteps | None:
    """For a model that takes ``count`` columns without names, if the table's dummies would be as many."""
    levels = table.select_dtypes(exclude=["number", "bool"]).nunique()
    for drop_first in (False, True):
        if len(levels) and table.shape[1] - len(levels) + (levels - drop_first).sum() == count:
            return MissingSteps(
                f"The model takes {count:,} columns without names, which is as many as the table has "
                "with dummies "
                f"for {quoted(levels.index)}. If the training script made those, save this as clean.py:\n\n"
                f"import pandas as pd\n\n\ndef tidy(table):\n    return pd.get_dummies(table[{list(table)}], "
                f"drop_first={drop_first})",
                {"prepare": [TIDY]},
            )
    return None


def network(model: Any, features: Sequence[str] | None) -> MissingSteps | None:
    """``features`` are the likely columns, if nobody has named them."""
    final = unwrap(model).final
    if not (is_a(final, "torch") or is_a(final, "skorch")):
        return None
    script = NETWORK.format(CALL_SKORCH if is_a(final, "skorch") else CALL_TORCH)
    return MissingSteps(
        "A PyTorch network takes 32-bit numbers, and not a table. Save this as "
        f"network.py:\n\n{script.rstrip()}",
        {"predict": "network.py:predict"} | ({"data": {"features": list(features)}} if features else {}),
    )


def is_step(thing: Any) -> bool:
    """A fitted transformer, or a dictionary of them by column."""
    if isinstance(thing, Mapping):
        return bool(thing) and all(map(is_step, thing.values()))
    return hasattr(thing, "transform") and hasattr(thing, "fit") and not hasattr(thing, "predict")


def bundled(bundle: Any, address: Callable[[Any], str]) -> MissingSteps | None:
    """For a dictionary or tuple that holds a model. ``address`` says how to name the item at a key."""
    if not isinstance(bundle, dict | tuple | list):
        return None
    items = dict(bundle.items() if isinstance(bundle, dict) else enumerate(bundle))
    models = [key for key, one in items.items() if hasattr(one, adapter(one).method) or callable(one)]
    if not models:
        return None
    settings: dict[str, Any] = {"models": address(models[0])}
    # Encoders go before imputers, and those before scalers.
    steps = sorted(
        (key for key, one in items.items() if is_step(one)),
        key=lambda key: ("Scaler" in type(items[key]).__name__, "Imputer" in type(items[key]).__name__),
    )
    if steps:
        settings["prepare"] = list(map(address, steps))
    count = adapter(unwrap(items[steps[0] if steps else models[0]]).first)
    for one in items.values():
        is_names = isinstance(one, list | pd.Index) and all(isinstance(name, str) for name in one)
        if is_names and count.columns() is None and len(one) == count.count():
            settings["data"] = {"features": list(one)}
    return MissingSteps(
        f"The model is a {type(bundle).__name__} with the "
        f"{'keys' if isinstance(bundle, dict) else 'positions'} "
        f"{quoted(items)}, which cannot predict. Say which of them is the model, and which prepare "
        "its table, in their order.",
        settings,
    )
