"""Breiman's importance: shuffle a feature among the rows that a bagged tree never saw."""

from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import is_a
from ihml.adapters.sklearn import training_rows
from ihml.core.errors import NotApplicable
from ihml.core.intervals import Resampling, mean
from ihml.core.rows import Floats, Ints
from ihml.engines.encoder import dense, groups
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.methods.structure.inside import Inside
from ihml.methods.structure.tree_importance import owners
from ihml.results.importance import OobImportance, OutOfBagPart
from ihml.results.tables import ranked

# One tree predicts this many rows for the price of one unit of the budget.
TREE_ROWS_PER_UNIT = 15


@method
def oob_importance(ex: Explainer) -> OobImportance:
    """Measure each feature's importance on the rows that a bagged tree did not see.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        A bagged forest of scikit-learn with its training rows, in their order, and their target.

    Returns
    -------
    OobImportance
        Its table has feature, importance, and low and high (a normal 95% interval of the mean over trees).

    Notes
    -----
    Each feature is shuffled among a tree's out-of-bag rows. The importance is the mean rise in the trees'
    squared error or error rate.

    References
    ----------
    .. [1] Breiman, L. (2001). Random Forests. Machine Learning 45(1).

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(RandomForestRegressor(20, max_depth=3, random_state=0).fit(X, y), X, y)
    >>> sorted(ihml.oob_importance(ex).table["feature"][:2])
    ['bmi', 's5']
    """
    lacking = "This model has no out-of-bag importance"
    inside = Inside(ex, lacking)
    forest = inside.final
    if not (is_a(forest, "sklearn", "BaseForest", "BaseBagging") and hasattr(forest.estimators_[0], "tree_")):
        raise NotApplicable(f"{lacking}: it is not a bagged forest.")
    if not forest.bootstrap:
        raise NotApplicable(f"{lacking}: its trees were not fitted on bootstrap samples.")
    y = ex.require_target("Out-of-bag importance")
    if inside.target_step is not None:
        y = inside.target_step.transform(y[:, None])[:, 0]
    codes, names = pd.factorize(owners(inside.pooled(inside.terms())))
    trees, bags = forest.estimators_, forest.estimators_samples_
    taken = getattr(forest, "estimators_features_", [np.arange(len(codes))] * len(trees))
    if not _was_fitted_on(inside, trees[0], bags[0], taken[0]):
        raise NotApplicable("Out-of-bag importance needs the forest's own training rows, in their order.")
    if ex.classes and (short := seldom_missed(y, bags)) is not None:
        raise NotApplicable(
            f"{lacking}: its bootstrap favours “{ex.classes[short]}” so much that few such rows are out of "
            "bag."
        )
    per_row = 0.37 * len(trees) * len(names) / TREE_ROWS_PER_UNIT  # a tree misses 37% of the rows
    rows = ex.sampling.sample(
        ex.sampling.afford(lambda n: n * max(per_row, len(codes) / 100), least=300), labelled=True
    )
    matrix = _as_matrix(inside.encode(rows.frame))
    before, rises = [], []
    for index, (tree, bag, columns) in enumerate(zip(trees, bags, taken, strict=True)):
        out = np.flatnonzero(np.bincount(bag, minlength=len(y))[rows.positions] == 0)
        if len(out) > 1:
            unseen = np.ascontiguousarray(matrix[np.ix_(out, columns)])
            truth, random = y[rows.positions[out]], ex.sampling.random("out of bag", index)
            loss, rise = _shuffle(tree, unseen, truth, rows.weights[out], codes[columns], random)
            before.append(loss)
            rises.append(rise)
    if len(rises) < 2:
        raise NotApplicable("Out-of-bag importance needs at least two trees that each missed two rows.")
    by_tree = pd.DataFrame(rises).reindex(columns=range(len(names))).fillna(0.0)
    over_trees = Resampling(np.ones(len(by_tree)))
    lines = [(name, *over_trees.interval(by_tree[at].to_numpy())) for at, name in enumerate(names)]
    table = pd.DataFrame(lines, columns=["feature", "importance", "low", "high"])
    made = ex.whole_subject, ranked(table, "importance"), len(rows), ex.seed, False, {"trees": len(rises)}
    label = "error rate" if ex.classes else "mean squared error"
    return OobImportance((OutOfBagPart(*made, loss=label, before=float(np.mean(before))),))


def seldom_missed(y: Floats, bags: list[Ints]) -> int | None:
    """A class whose rows the trees miss less than half as often as the average row."""
    known = ~np.isnan(y)
    missed = np.mean([np.bincount(bag, minlength=len(y))[known] == 0 for bag in bags[:50]], axis=0)
    by_class = pd.Series(missed).groupby(y[known].astype(int)).mean()
    return int(by_class.idxmin()) if by_class.min() < missed.mean() / 2 else None


def _as_matrix(encoded: Any) -> np.ndarray:
    if isinstance(encoded, pd.DataFrame):
        return encoded.to_numpy(dtype=np.float32, na_value=np.nan)
    return np.asarray(dense(encoded), dtype=np.float32)


def _was_fitted_on(inside: Inside, tree: Any, bag: Ints, columns: Ints) -> bool:
    """Whether the rows at the positions of a tree's bag fill its leaves as they did in fitting."""
    table, nodes = inside.ex.X, tree.tree_
    if training_rows(inside.final) not in (None, len(table)) or bag.max() >= len(table):
        return False
    batches = inside.batches(table.take(np.unique(bag)), inside.final.n_features_in_)
    leaves = np.concatenate([tree.apply(_as_matrix(batch)[:, columns]) for _, batch in batches])
    is_leaf = nodes.children_left < 0
    return np.array_equal(
        np.bincount(leaves, minlength=nodes.node_count)[is_leaf], nodes.n_node_samples[is_leaf]
    )


def _shuffle(
    tree: Any, matrix: np.ndarray, y: Floats, weights: Floats, owner_of: Ints, random: np.random.Generator
) -> tuple[float, dict[int, float]]:
    """One tree's loss, and its rise as the columns of each owner that the tree uses are shuffled together."""
    nodes, values = tree.tree_, tree.tree_.value[:, 0]
    answers = tree.classes_[values.argmax(axis=1)] if hasattr(tree, "classes_") else values[:, 0]

    def loss() -> float:
        errors = answers[nodes.apply(matrix)] - y
        return mean(errors != 0 if hasattr(tree, "classes_") else np.square(errors), weights)

    before, rises = loss(), {}
    used = np.unique(nodes.feature[nodes.feature >= 0])
    for owner, places in groups(owner_of[used]).items():
        original = matrix[:, used[places]]
        matrix[:, used[places]] = original[random.permutation(len(y))]
        rises[owner] = loss() - before
        matrix[:, used[places]] = original
    return before, rises
