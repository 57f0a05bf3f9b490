"""An ONNX file, run by ONNX Runtime."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import Adapter, Call, Expected, Meaning
from ihml.core.errors import IhmlError, quoted

TYPES = {"float": np.float32, "double": np.float64, "int64": np.int64, "int32": np.int32, "bool": np.bool_}


def element(tensor: Any) -> str:
    return tensor.type.removeprefix("tensor(").removesuffix(")")


class OnnxModel(Adapter):
    """It takes one matrix, or one named input for each column. A classifier's first output is its label."""

    library = "ihml"

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        super().__init__(self)
        self.content = content
        self.session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        self.feeds, self.outputs = self.session.get_inputs(), self.session.get_outputs()
        self.widths = [one.shape[1] if len(one.shape) > 1 else 1 for one in self.feeds]
        self.gives_labels = element(self.outputs[0]) in ("int64", "int32", "string", "bool")

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.content,)

    def __call__(self, table: Any) -> Any:
        return self.respond(table)

    def columns(self) -> list[str] | None:
        return [one.name for one in self.feeds] if set(self.widths) == {1} else None

    def stored_name(self, column: str) -> str:
        name = re.sub(r"[^\w+]", "_", column)
        return f"_{name}" if name[:1].isdigit() else name

    def count(self) -> int | None:
        return sum(self.widths) if all(isinstance(width, int) for width in self.widths) else None

    def inputs(self, columns: Sequence[pd.Series | None]) -> list[Expected]:
        kinds = [Expected("text" if element(one) == "string" else "number") for one in self.feeds]
        widths = self.widths if len(kinds) > 1 else [len(columns)]
        return [kind for kind, width in zip(kinds, widths, strict=True) for _ in range(width)]

    def _run(self, table: Any) -> list[Any]:
        frame, feeds = pd.DataFrame(table), {}
        ends = np.cumsum(self.widths[:-1], dtype=int)
        for one, places in zip(self.feeds, np.split(np.arange(frame.shape[1]), ends), strict=True):
            kind, part = TYPES.get(element(one), object), frame.iloc[:, places]
            if kind is object:
                part = part.astype(object).where(part.notna(), "").map(str)
            elif kind in (np.int64, np.int32) and (odd := (part % 1 != 0).any()).any():
                raise IhmlError(f"The model takes whole numbers in {quoted(odd.index[odd])}. Mend the table.")
            feeds[one.name] = part.to_numpy(dtype=kind).reshape(len(frame), *[-1] * (len(one.shape) > 1))
        return self.session.run(None, feeds)

    def respond(self, table: Any) -> Any:
        first, *rest = self._run(table)
        if not (self.gives_labels and rest):
            return first
        # Probabilities come as a matrix, as a dict for each row, or as an output for each class.
        if isinstance(rest[0], list):
            return pd.DataFrame(rest[0])
        if self._by_class:
            return pd.DataFrame(dict(zip(self._by_class, map(np.ravel, rest), strict=True)))
        return rest[0]

    @cached_property
    def _by_class(self) -> list[Any]:
        """Such outputs are named "s" or "i", for text or integer, and then the class."""
        names = [one.name for one in self.outputs[1:]]
        if len(names) < 2 or not all(re.fullmatch(r"s.*|i-?\d+", name) for name in names):
            return []
        return [int(name[1:]) if name[0] == "i" else name[1:] for name in names]

    def meaning(self) -> Meaning:
        if not self.gives_labels or len(self.outputs) == 1:
            return Meaning("unsaid")
        if self.outputs[1].name == "scores":
            return Meaning("score", score="normality score")
        import onnx

        nodes = onnx.load_from_string(self.content).graph.node
        classifiers = [node for node in nodes if node.op_type.endswith("Classifier")]
        if len(classifiers) != 1:  # of several, each may number its classes in a way of its own
            return Meaning("probabilities")
        settings = {one.name: onnx.helper.get_attribute_value(one) for one in classifiers[0].attribute}
        labels = next(values for name, values in settings.items() if name.startswith("classlabels"))
        classes = tuple(label.decode() if isinstance(label, bytes) else label for label in labels)
        linked = (
            classifiers[0].op_type == "TreeEnsembleClassifier"
            or settings.get("post_transform", b"NONE") != b"NONE"
            or settings.get("prob_a")
            or any(node.op_type in ("Sigmoid", "Softmax", "Exp", "Normalizer") for node in nodes)
        )
        if linked:
            return Meaning("probabilities", tuple(self._by_class) or classes)
        # A kernel machine's scores are those of pairs of classes.
        return Meaning("label" if classifiers[0].op_type == "SVMClassifier" else "margins", classes)

    def predict(self, table: Any) -> Any:
        return self._run(table)[0] if self.gives_labels else self.respond(table)

    @property
    def margin(self) -> Call | None:
        return self._scores if self.meaning().kind == "margins" else None

    def _scores(self, table: Any) -> Any:
        values = np.asarray(self.respond(table))
        return values[:, 1] if values.shape[1] == 2 else values
