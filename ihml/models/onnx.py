"""An ONNX model as a function of a table."""

from typing import Any

import numpy as np
import pandas as pd

TYPES = {"float": np.float32, "double": np.float64, "int64": np.int64, "int32": np.int32, "bool": np.bool_}


class OnnxModel:
    """It takes one matrix of numbers, or one named input for each column."""

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        self.content = content
        self.session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        self.inputs = self.session.get_inputs()
        widths = [one.shape[1] if len(one.shape) > 1 else 1 for one in self.inputs]
        if set(widths) == {1}:
            self.feature_names_in_ = [one.name for one in self.inputs]
        if all(isinstance(width, int) for width in widths):
            self.n_features_in_ = sum(widths)
            texts = [one.type == "tensor(string)" for one in self.inputs]
            self.takes_text_ = np.repeat(texts, widths).tolist()
        self.ends = np.cumsum(widths if len(widths) > 1 else [])[:-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.content,)

    def __call__(self, table: Any) -> Any:
        frame, feeds = pd.DataFrame(table), {}
        for one, places in zip(self.inputs, np.split(np.arange(frame.shape[1]), self.ends), strict=True):
            kind = TYPES.get(one.type.removeprefix("tensor(").removesuffix(")"), object)
            part = frame.iloc[:, places]
            values = part.astype(object).fillna("").map(str) if kind is object else part
            feeds[one.name] = values.to_numpy(dtype=kind).reshape(len(frame), *[-1] * (len(one.shape) > 1))
        # A classifier gives labels and then probabilities, which may be a dict for each row.
        answer = self.session.run(None, feeds)[-1]
        return pd.DataFrame(answer) if isinstance(answer, list) else answer
