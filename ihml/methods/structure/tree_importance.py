"""What a tree ensemble's own structure says about its features: its splits, and its out-of-bag rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import is_a
from ihml.adapters.sklearn import training_rows
from ihml.engines.encoder import dense, groups
from ihml.core.errors import NotApplicable, require_choice
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Ints
from ihml.core.wording import counted, listed, number, percent
from ihml.results.base import Part, Result, method
from ihml.diagnostics.outcomes import mean, whole_subject
from ihml.methods.structure.inside import Inside, Term

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEASURES = {
    "gain": "Gain per split",
    "cover": "Cover per split",
    "weight": "Weight (splits)",
    "total_gain": "Total gain",
    "total_cover": "Total cover",
    "prediction_change": "Prediction change (%)",
}
# One tree predicts this many rows for the price of one unit of the budget.
TREE_ROWS_PER_UNIT = 15


class TreeImportance(Result):
    title = "Tree importance"

    def plot(self, ax: "Axes | None" = None, measures: Sequence[str] | None = None, top: int = 15) -> "Axes":
        """A panel for each of ``measures``: by default gain, cover and weight, as far as they are defined."""
        from ihml.plots.structure import measure_panels

        defined = [name for name in MEASURES if any(_has(part.table, name) for part in self.parts)]
        for name in measures or ():
            require_choice("measure", name, defined)
        chosen = measures or [name for name in defined if not name.startswith("total")]
        tables = {
            name: part.table.set_index(part.table["feature"].map(part.subject.labels.name))
            .reindex(columns=chosen)
            .rename(columns=MEASURES)
            for name, part in zip(self.part_names, self.parts, strict=True)
        }
        return measure_panels(ax, tables, top)

    def describe(self, part: Part) -> str:
        table = part.table.set_index(part.table["feature"].map(part.subject.labels.name))
        counts_splits = _has(table, "weight")
        total = table["total_gain" if counts_splits else "prediction_change"]
        if not total.sum():
            return "The trees make no split, so no feature has any importance."
        leaders = [
            f"{name} ({percent(value / total.sum())})" for name, value in total.head(3).items() if value
        ]
        what = "gain from the trees’ splits" if counts_splits else "change in prediction at the trees’ splits"
        sentences = [f"The largest {'shares' if len(leaders) > 1 else 'share'} of the {what} "]
        sentences[0] += f"{'go' if len(leaders) > 1 else 'goes'} to {listed(leaders)}."
        if counts_splits and len(leaders) > 1:
            often, best = table["weight"].idxmax(), table["gain"].idxmax()
            splits = counted(int(table["weight"].max()), "time")
            which = "which also" if often == best else f"while {best}"
            sentences.append(
                f"The trees split most often on {often} ({splits}), {which} gains most per split."
            )
        if unused := int((total == 0).sum()):
            sentences.append(
                f"Of the {len(table):,} features, {unused:,} {'is' if unused == 1 else 'are'} in no tree."
            )
        return " ".join(sentences)


def _has(table: pd.DataFrame, measure: str) -> bool:
    return measure in table and bool(table[measure].notna().any())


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
    table = totals.reindex(range(len(terms)), fill_value=0).groupby(_owners(terms), sort=False).sum()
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
    part = Part(whole_subject(ex), table.rename_axis("feature").reset_index(), len(ex.rows), ex.seed)
    return TreeImportance((part,))


def _owners(terms: Sequence[Term]) -> np.ndarray:
    """Each term's original feature; a term made from several stands for itself."""
    return np.array([next(iter(made)) if len(made) == 1 else name for name, made in terms], dtype=object)


class OobImportance(Result):
    title = "Out-of-bag importance"

    def plot(self, ax: "Axes | None" = None, top: int = 15) -> "Axes":
        from ihml.plots.bars import ranked_bars

        series = {
            name: part.table.assign(
                name=part.table["feature"].map(part.subject.labels.name), value=part.table["importance"]
            )
            for name, part in zip(self.part_names, self.parts, strict=True)
        }
        return ranked_bars(ax, series, f"Rise in a tree’s out-of-bag {self.parts[0].facts['loss']}", top=top)

    def describe(self, part: Part) -> str:
        clear, loss = part.table[part.table["low"] > 0], part.facts["loss"]
        start = (
            f"On the rows that a tree was not fitted to, its {loss} averages {number(part.facts['before'])}."
        )
        rises = [
            f"{part.subject.labels.name(row.feature)} ({number(row.importance, signed=True)})"
            for row in clear.head(3).itertuples()
        ]
        if not rises:
            return f"{start} Shuffling a feature raises it by no more than chance would."
        return f"{start} It rises most on shuffling {listed(rises)}."


@method
def oob_importance(ex: Explainer) -> OobImportance:
    """Breiman's importance for bagged trees, on their training table.

    Each feature is shuffled among the rows that a tree did not see. ``importance`` is the mean rise in the
    trees' squared error or error rate; ``low`` and ``high`` bound that mean over trees at 95%.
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
    codes, names = pd.factorize(_owners(inside.pooled(inside.terms())))
    trees, bags = forest.estimators_, forest.estimators_samples_
    taken = getattr(forest, "estimators_features_", [np.arange(len(codes))] * len(trees))
    if not _was_fitted_on(inside, trees[0], bags[0], taken[0]):
        raise NotApplicable("Out-of-bag importance needs the forest's own training rows, in their order.")
    per_row = 0.37 * len(trees) * len(names) / TREE_ROWS_PER_UNIT  # a tree misses 37% of the rows
    rows = ex.sampling.sample(ex.sampling.afford(lambda n: n * max(per_row, len(codes) / 100), least=300), labelled=True)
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
    value, margin = by_tree.mean(), 1.96 * by_tree.sem()
    table = pd.DataFrame(
        {"feature": names, "importance": value, "low": value - margin, "high": value + margin}
    )
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    facts = {"loss": "error rate" if ex.classes else "mean squared error", "before": float(np.mean(before))}
    return OobImportance(
        (Part(whole_subject(ex), table, len(rows), ex.seed, False, {"trees": len(rises)}, facts),)
    )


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
    tree: Any, matrix: np.ndarray, y: Floats, weights: Floats, owners: Ints, random: np.random.Generator
) -> tuple[float, dict[int, float]]:
    """One tree's loss, and its rise as the columns of each owner that the tree uses are shuffled together."""
    nodes, values = tree.tree_, tree.tree_.value[:, 0]
    answers = tree.classes_[values.argmax(axis=1)] if hasattr(tree, "classes_") else values[:, 0]

    def loss() -> float:
        errors = answers[nodes.apply(matrix)] - y
        return mean(errors != 0 if hasattr(tree, "classes_") else np.square(errors), weights)

    before, rises = loss(), {}
    used = np.unique(nodes.feature[nodes.feature >= 0])
    for owner, places in groups(owners[used]).items():
        original = matrix[:, used[places]]
        matrix[:, used[places]] = original[random.permutation(len(y))]
        rises[owner] = loss() - before
        matrix[:, used[places]] = original
    return before, rises
