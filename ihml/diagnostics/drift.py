"""How far the test data have moved from the training data, feature by feature."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.errors import IhmlError
from ihml.explainer import Explainer
from ihml.core.features import kind_of
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.core.wording import counted, listed, number, percent
from ihml.methods.effects.grids import as_numbers
from ihml.core.binning import quantile_edges
from ihml.results.base import Part, Result, method
from ihml.diagnostics.outcomes import effective_rows, mean, whole_subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BINS = 10
ROWS = 50_000
# A feature has drifted if its index passes this, beyond what chance explains among all the features.
DRIFTED = 0.1


class Drift(Result):
    title = "Drift from training to test data"

    def plot(self, ax: "Axes | None" = None, top: int = 10) -> "Axes":
        from ihml.plots.bars import ranked_bars

        table = self.table  # models that are compared share their data, so one bar serves all
        bars = pd.DataFrame(
            {"name": table["feature"].map(self.parts[0].subject.labels.name), "value": table["psi"]}
        )
        return ranked_bars(ax, {"": bars}, "Population stability index, from training to test data", top=top)

    def describe(self, part: Part) -> str:
        table, name = part.table, part.subject.labels.name
        drifted = table[table["drifted"]]
        if not len(drifted):
            return (
                "No feature differs clearly between training and test data. The largest population stability "
                f"index is {number(table['psi'].max(), digits=2)}"
                + (
                    f"; under {DRIFTED} is slight."
                    if table["psi"].max() < DRIFTED
                    else ", which may be chance."
                )
            )
        named = [f"{name(row.feature)} ({number(row.psi, digits=2)})" for row in drifted.itertuples()]
        text = (
            f"{len(drifted):,} of {counted(len(table), 'feature')} "
            f"{'differs' if len(drifted) == 1 else 'differ'}"
            f" between training and test data, by the population stability index: {listed(named, 4)}."
        )
        furthest = drifted.loc[drifted["outside"].idxmax()]
        if furthest["outside"] >= 0.05:
            text += (
                f" In {percent(furthest['outside'])} of test rows, {name(furthest['feature'])} lies outside"
                " anything in the training data."
            )
        return text


@method
def drift(ex: Explainer, test: Explainer) -> Drift:
    """Compare each feature's distribution in ``test``, which is ``ex.on(X_test)``, with that in ``ex``.

    ``psi`` is the population stability index over the training deciles or the ten commonest levels;
    ``outside`` is the share of test rows beyond the training range, or with a level that it lacks.
    """
    if not isinstance(test, Explainer) or test.features != ex.features:
        raise IhmlError("test must be the same model on the test table: ex.on(X_test, y_test).")
    before, after = (one.sampling.sample(ROWS if ex.sampling.may_sample else len(one.rows)) for one in (ex, test))
    lines = []
    for name in ex.features:
        psi, p_value = _shift(*_cells(name, before, after), before.weights, after.weights)
        lines.append(
            (name, psi, p_value, mean(_outside(ex.X[name], after.frame[name]).astype(float), after.weights))
        )
    table = pd.DataFrame(lines, columns=["feature", "psi", "p_value", "outside"])
    table["drifted"] = (table["psi"] >= DRIFTED) & (table["p_value"] < 0.01 / len(table))
    table = table.sort_values("psi", ascending=False, kind="stable", ignore_index=True)
    whole = ex.sampling.is_whole(before) and test.sampling.is_whole(after)
    return Drift((Part(whole_subject(ex), table, len(before), ex.seed, whole, {"test rows": len(after)}),))


def _cells(name: str, before: Rows, after: Rows) -> tuple[Ints, Ints]:
    """Each row's bin or level in both tables. Rare levels share cell ``BINS``; the missing have the next."""
    both = pd.concat([before.frame[name], after.frame[name]])
    if kind_of(both) == "categorical":
        # Levels are chosen on both tables, since those that lead in one are bound to fall back in the other.
        codes = pd.factorize(both)[0] + 1
        sizes = np.bincount(codes, np.append(before.shares, after.shares))[1:]
        rank = np.append(BINS + 1, np.argsort(np.argsort(-sizes, kind="stable")).clip(max=BINS))
        return rank[codes[: len(before)]], rank[codes[len(before) :]]
    old, new = np.split(as_numbers(both), [len(before)])
    edges = quantile_edges(old, BINS, before.weights)
    if not (old < edges[0]).any():  # else values below a common minimum would go unseen
        edges = np.append(np.nextafter(edges[0], -np.inf), edges)
    first, second = (np.where(np.isnan(one), BINS + 1, np.searchsorted(edges, one)) for one in (old, new))
    return first, second


def _shift(old: Ints, new: Ints, old_weights: Floats, new_weights: Floats) -> tuple[float, float]:
    """The population stability index, and the p-value of the chi-squared test of homogeneity."""
    counts = np.array(
        [
            np.bincount(cells, weights, BINS + 2) / weights.sum() * effective_rows(weights)
            for cells, weights in ((old, old_weights), (new, new_weights))
        ]
    )
    counts = counts[:, counts.any(axis=0)]
    rows = counts.sum(axis=1, keepdims=True)
    shares = np.where(counts > 0, counts / rows, np.minimum(0.5 / rows, counts.sum(axis=0) / rows.sum()))
    psi = np.sum((shares[1] - shares[0]) * np.log(shares[1] / shares[0]))
    expected = rows * counts.sum(axis=0) / rows.sum()
    freedom = counts.shape[1] - 1
    return float(psi), special.chdtrc(
        freedom, np.sum((counts - expected) ** 2 / expected)
    ) if freedom else 1.0


def _outside(old: pd.Series, new: pd.Series) -> Bools:
    if kind_of(old) == "categorical":
        return (new.notna() & ~new.isin(old.unique())).to_numpy(dtype=bool)
    beyond = (new < old.min()) | (new > old.max()) if old.notna().any() else new.notna()
    return beyond.to_numpy(dtype=bool, na_value=False)
