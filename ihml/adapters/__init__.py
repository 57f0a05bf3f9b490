"""All that ihml knows of each modelling library, one file for each. None is imported until it is met."""

from importlib import import_module
from typing import Any

from ihml.adapters.base import Adapter, is_a

# The others derive from scikit-learn's base classes, so it comes last.
LIBRARIES = {
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "Statsmodels",
    "glum": "Glum",
    "interpret": "Interpret",
    "mlflow": "Mlflow",
    "lifelines": "Lifelines",
    "sksurv": "Sksurv",
    "sklearn": "Sklearn",
}


def adapter(model: Any) -> Adapter:
    """For one estimator, step or function. Pipelines are taken apart in ``models``."""
    if isinstance(model, Adapter):  # an ONNX file has no object of its own
        return model
    for library, name in LIBRARIES.items():
        if is_a(model, library):
            return getattr(import_module(f".{library}", __name__), name)(model)
    return Adapter(model)
