"""How far the test data have moved from the training data, feature by feature."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from ihml.core.binning import quantile_edges
from ihml.core.features import kind_of
from ihml.core.intervals import Resampling, effective_rows, mean
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.core.thresholds import drifted_features
from ihml.explainer import Explainer
from ihml.methods.method import Explainers, counterpart, method
from ihml.methods.outcomes import dependence
from ihml.results.base import Part
from ihml.results.data import Drift

BINS = 10
ROWS = 50_000


@method
def drift(ex: Explainer, test: Explainers) -> Drift:
    r"""Compare each feature's distribution in the test data with that in the training data.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model on its training table.
    test : Explainer or list of Explainer
        The same model on another table, ``ex.on(X_test)``.

    Returns
    -------
    Drift
        Its table has feature, psi, p_value, outside (the share of test rows beyond the training range or
        levels) and drifted.

    Notes
    -----
    With the shares :math:`a_k` of training rows and :math:`b_k` of test rows in each training decile, or in
    each of the ten commonest levels, the population stability index is

    .. math:: \mathrm{PSI} = \sum_k (b_k - a_k) \ln(b_k / a_k)

    A feature has ``drifted`` if this reaches 0.1 and is significant at 1%, with Bonferroni's correction for
    all features. Rows that share an id count for less in that test.

    References
    ----------
    .. [1] Siddiqi, N. (2006). Credit Risk Scorecards.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> later = ex.on(X.assign(bmi=X["bmi"] + 0.05))
    >>> ihml.drift(ex, later).table.query("drifted")["feature"].tolist()
    ['bmi']
    """
    return between_tables(ex, counterpart(ex, test, "test"), ex.features)


def between_tables(ex: Explainer, test: Explainer, features: Sequence[str]) -> Drift:
    before, after = (
        one.sampling.sample(ROWS if ex.sampling.may_sample else len(one.rows)) for one in (ex, test)
    )
    # Runs of time are not resampled, since a change over time is the very thing that is sought.
    both = [
        Resampling(rows.weights, dependence(one, rows).get("ids"))
        for one, rows in ((ex, before), (test, after))
    ]
    lines = []
    for name in features:
        psi, p_value = shift(_cells(name, before, after), both)
        lines.append(
            (name, psi, p_value, mean(_outside(ex.X[name], after.frame[name]).astype(float), after.weights))
        )
    table = pd.DataFrame(lines, columns=["feature", "psi", "p_value", "outside"]).astype({"psi": float})
    table["drifted"] = table.index.isin(drifted_features(table).index)
    table = table.sort_values("psi", ascending=False, kind="stable", ignore_index=True)
    whole = ex.sampling.is_whole(before) and test.sampling.is_whole(after)
    return Drift((Part(ex.whole_subject, table, len(before), ex.seed, whole, {"test rows": len(after)}),))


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
    return number_cells(old, new, before.weights)


def number_cells(old: Floats, new: Floats, weights: Floats) -> tuple[Ints, Ints]:
    """By the deciles of the old numbers, which have these weights."""
    edges = quantile_edges(old, BINS, weights)
    if not (old < edges[0]).any():  # else values below a common minimum would go unseen
        edges = np.append(np.nextafter(edges[0], -np.inf), edges)
    first, second = (np.where(np.isnan(one), BINS + 1, np.searchsorted(edges, one)) for one in (old, new))
    return first, second


def shift(cells: Sequence[Ints], tables: Sequence[Resampling]) -> tuple[float, float]:
    """The population stability index of two tables, and the p-value of a chi-squared test of them."""
    pairs = list(zip(cells, tables, strict=True))
    found = np.array([np.bincount(codes, table.shares, BINS + 2) for codes, table in pairs])
    rows = np.array([[effective_rows(table.weights)] for table in tables])
    # Rao and Scott's correction, for the direction in which the tables differ.
    effects = [[table.design_effect((found[1] - found[0])[codes])] for codes, table in pairs]
    found = found[:, found.any(axis=0)]
    shares = np.where(found > 0, found, np.minimum(0.5 / rows, (rows * found).sum(axis=0) / rows.sum()))
    psi = np.sum((shares[1] - shares[0]) * np.log(shares[1] / shares[0]))
    rows = rows / effects
    pooled, freedom = (rows * found).sum(axis=0) / rows.sum(), found.shape[1] - 1
    statistic = np.sum(rows * (found - pooled) ** 2 / pooled)
    return float(psi), special.chdtrc(freedom, statistic) if freedom else 1.0


def _outside(old: pd.Series, new: pd.Series) -> Bools:
    if kind_of(old) == "categorical":
        return (new.notna() & ~new.isin(old.unique())).to_numpy(dtype=bool)
    beyond = (new < old.min()) | (new > old.max()) if old.notna().any() else new.notna()
    return beyond.to_numpy(dtype=bool, na_value=False)
