"""Exact answers for tree ensembles: a reader per library, one representation, and compiled kernels."""

from importlib import import_module
from typing import Any

from ..additive import Additive
from ..encoder import Encoder

# The other libraries' wrappers derive from scikit-learn's base classes, so it comes last.
LIBRARIES = ("xgboost", "lightgbm", "catboost", "sklearn")


def read_trees(estimator: Any, encoder: Encoder, n_jobs: int | None = None) -> Additive | None:
    """The raw score of a tree model, or None for any other. Raises ``Unreadable`` for odd trees."""
    makers = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    library = next((name for name in LIBRARIES if name in makers), None)
    trees = library and import_module(f".from_{library}", __name__).read(estimator, encoder)
    if not trees:
        return None
    from .ensemble import Ensemble  # loads Numba

    return Ensemble(trees, encoder, n_jobs)
