"""MLflow's model folders, and the generic model that one holds if it has no native flavour."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd

from ihml.adapters.base import Adapter, Expected

NATIVE = ("sklearn", "xgboost", "lightgbm", "catboost", "statsmodels")


def load(folder: Path) -> tuple[Any, list[str] | None]:
    """The model, and the columns that its signature names.

    A native flavour gives probabilities and the model's structure, which the generic one hides.
    """
    about = mlflow.models.Model.load(str(folder))
    flavour = next((name for name in NATIVE if name in about.flavors), "pyfunc")
    return import_module(f"mlflow.{flavour}").load_model(str(folder)), names_of(about.get_input_schema())


def names_of(schema: Any) -> list[str] | None:
    named = schema and schema.has_input_names() and not schema.is_tensor_spec()
    return list(map(str, schema.input_names())) if named else None


class Mlflow(Adapter):
    library = "mlflow"

    @property
    def schema(self) -> Any:
        return self.model.metadata.get_input_schema()

    def columns(self) -> list[str] | None:
        return names_of(self.schema)

    def inputs(self, columns: Sequence[pd.Series | None]) -> Sequence[Expected | None] | None:
        if not self.columns():
            return None
        kinds = {"U": Expected("text"), **dict.fromkeys("fi", Expected())}
        return [kinds.get(dtype.kind) for dtype in self.schema.numpy_types()]

    def respond(self, table: Any) -> Any:
        """MLflow refuses any type but its schema's, even where the values are the same."""
        if self.columns():
            table = table.copy(deep=False)
            for name, dtype in zip(table, self.schema.numpy_types(), strict=True):
                if dtype.kind == "U":
                    table[name] = table[name].astype(object)
                elif dtype.kind == "f" or (dtype.kind == "i" and (table[name] % 1 == 0).all()):
                    table[name] = table[name].astype(dtype)
        return self.model.predict(table)
