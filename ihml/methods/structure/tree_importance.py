"""What a tree ensemble's own splits say about its features."""

from collections.abc import Sequence

import numpy as np

from ihml.adapters import adapter
from ihml.core.errors import NotApplicable
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.structure.inside import Inside
from ihml.models.terms import Term
from ihml.results.importance import MEASURES, SplitsPart, TreeImportance


@method
def tree_importance(ex: Explainer) -> TreeImportance:
    """Gain, cover and weight of each original feature's splits, as far as the model's library defines them.

    ``weight`` counts splits; ``gain`` and ``cover`` are totals per split. For scikit-learn, ``total_gain``
    is its ``feature_importances_``. CatBoost has a measure of its own, ``prediction_change``.
    """
    inside = Inside(ex, "This model has no tree importances")
    totals = adapter(inside.final).split_totals()
    if totals is None:
        raise NotApplicable("This model has no tree importances: it is not a single ensemble of trees.")
    terms = inside.pooled(inside.terms())
    table = totals.reindex(range(len(terms)), fill_value=0).groupby(owners(terms), sort=False).sum()
    covered = frozenset().union(*(term.features for term in terms))
    table = table.reindex(
        [*table.index, *(name for name in ex.features if name not in covered)], fill_value=0
    )
    for measure in ("gain", "cover"):
        if f"total_{measure}" in table:
            table[measure] = table[f"total_{measure}"] / table["weight"].clip(lower=1)
    table = table.reindex(columns=[name for name in MEASURES if name in table or name != "prediction_change"])
    table = table.sort_values(
        "total_gain" if "weight" in totals else "prediction_change", ascending=False, kind="stable"
    )
    part = SplitsPart(ex.whole_subject, table.rename_axis("feature").reset_index(), len(ex.rows), ex.seed)
    return TreeImportance((part,))


def owners(terms: Sequence[Term]) -> np.ndarray:
    """Each term's original feature; a term made from several stands for itself."""
    return np.array([next(iter(made)) if len(made) == 1 else name for name, made in terms], dtype=object)
