"""skl2onnx, which on import asks for two classes that scikit-learn 1.10 has removed."""

from unittest.mock import patch

REMOVED = {name: type(name, (), {}) for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")}

with patch.multiple("sklearn.linear_model", create=True, **REMOVED):
    from skl2onnx import to_onnx

__all__ = ["to_onnx"]
