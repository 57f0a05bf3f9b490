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
    """Add up a tree ensemble's splits by feature, as far as its library records them.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.

    Returns
    -------
    TreeImportance
        Its table has feature, gain, cover, weight, total_gain and total_cover. A measure that the library
        lacks is NaN. CatBoost has one of its own, prediction_change.

    Notes
    -----
    ``weight`` counts the splits. ``gain`` is the mean fall in training loss at a split, and ``cover`` the
    mean amount of data that reaches it. Encoded columns count for the feature that they came from. LightGBM
    has no cover. For scikit-learn's trees, other than histogram boosting, ``total_gain`` is
    ``feature_importances_``.

    References
    ----------
    .. [1] Chen, T. and Guestrin, C. (2016). XGBoost: A Scalable Tree Boosting System. KDD.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(RandomForestRegressor(20, max_depth=3, random_state=0).fit(X, y), X, y)
    >>> sorted(ihml.tree_importance(ex).table["feature"][:2])
    ['bmi', 's5']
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
    return np.array([next(iter(made)) if len(made) == 1 else name for name, made, _ in terms], dtype=object)
