"""How closely features of any kind go together, and the groups that this suggests."""

from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ihml.core.curves import has_order
from ihml.core.errors import IhmlError, NotApplicable
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats, Ints, Rows
from ihml.explainer import Explainer
from ihml.methods.method import method
from ihml.results.data import Correlation, CorrelationPart

MOST_FEATURES = 3000  # the table has a line for every pair
FEWEST_ROWS, MOST_ROWS = 500, 50_000
# The work per row and pair: of two ranked features, and of a categorical with any other.
RANKED_WORK, NOMINAL_WORK = 5e-6, 2e-4
RANKED_ANEW = 100  # pairs
SPARE_ROWS = 30  # beyond one per level, without which an association is mostly chance


@method
def correlation(ex: Explainer, threshold: float = 0.7) -> Correlation:
    """Measure the association of every pair of features, and group those that move together.

    Parameters
    ----------
    ex : Explainer or list of Explainer
        The model and its table, or several to compare.
    threshold : float, default 0.7
        Features whose average correlation reaches this size form one of ``.groups``.

    Returns
    -------
    Correlation
        Its table has feature, feature_2 and correlation, the closest pair first.

    Notes
    -----
    Two ordered features get Spearman's rank correlation. Two unordered ones get Cramér's V, and a mixed pair
    the correlation ratio of the ranks. These two are corrected for the number of levels, and have no sign.
    The groups come from average-linkage clustering.

    References
    ----------
    .. [1] Cramér, H. (1946). Mathematical Methods of Statistics.

    Examples
    --------
    >>> import ihml
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ex = ihml.Explainer(LinearRegression().fit(X, y), X, y)
    >>> list(ihml.correlation(ex, threshold=0.8).groups.values())
    [['s1', 's2']]
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    if not (isinstance(threshold, int | float) and 0 < threshold <= 1):
        raise IhmlError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
    names = pd.Index(ex.features)
    if not 2 <= len(names) <= MOST_FEATURES:
        raise NotApplicable(f"Correlation needs from 2 to {MOST_FEATURES:,} features, not {len(names):,}.")
    nominal = np.array([not has_order(ex.X[name]) for name in names])
    work = len(names) * (RANKED_WORK * len(names) + NOMINAL_WORK * nominal.sum())
    most = min(len(ex.rows), MOST_ROWS) if ex.sampling.may_sample else None
    rows = ex.sampling.sample(ex.sampling.afford(lambda n: n * work, FEWEST_ROWS, most))
    # With more threads, BLAS would sum in another order.
    with threadpool_limits(1, "blas"), np.errstate(divide="ignore", invalid="ignore"):
        matrix = associations(rows, names, nominal).round(12)
    first, second = np.triu_indices(len(names), 1)
    values = matrix[first, second]
    order = np.argsort(-np.abs(values), kind="stable")
    table = pd.DataFrame({"feature": names[first[order]], "feature_2": names[second[order]]})
    table["correlation"] = values[order]
    tree = linkage(1 - np.abs(values), "average")
    clusters = fcluster(tree, 1 - threshold, "distance")
    part = CorrelationPart(
        ex.whole_subject,
        table,
        len(rows),
        ex.seed,
        ex.sampling.is_whole(rows),
        features=ex.features,
        matrix=matrix,
        tree=tree,
        threshold=threshold,
        clusters=clusters,
        groups=named_groups(ex, clusters),
    )
    return Correlation((part,))


def named_groups(ex: Explainer, numbers: Ints) -> dict[str, tuple[str, ...]]:
    """From each feature's cluster; the largest first."""
    clusters: dict[Any, list[str]] = {}
    for name, cluster in zip(ex.features, numbers, strict=True):
        clusters.setdefault(cluster, []).append(name)
    groups = {}
    for members in sorted((found for found in clusters.values() if len(found) > 1), key=len, reverse=True):
        shown = [ex.labels.name(member) for member in members]
        name = " + ".join(shown if len(shown) <= 3 else [shown[0], f"{len(shown) - 1} others"])
        groups[name if name not in groups else " + ".join(members)] = tuple(members)
    return groups


def associations(rows: Rows, names: pd.Index, nominal: Any) -> Floats:
    """(p, p), with zero where a pair's association is undefined."""
    # Whole weights count as repeated rows. Others are scaled to the number of rows that they are worth.
    weights = rows.weights
    weights = weights * weights.sum() / np.sum(weights**2) if np.any(weights % 1) else weights
    ranks = np.empty((len(rows), np.count_nonzero(~nominal)), order="F")
    for column, name in enumerate(names[~nominal]):
        ranks[:, column] = centred_ranks(rows.frame[name], weights)
    known, ranks = np.isfinite(ranks).astype(float), np.nan_to_num(ranks)
    matrix = np.zeros((len(names), len(names)))
    matrix[np.ix_(~nominal, ~nominal)] = spearman(ranks, known, weights)
    if nominal.any():
        codes = np.array(
            [pd.factorize(rows.frame[name], use_na_sentinel=False)[0] for name in names[nominal]]
        )
        matrix[np.ix_(nominal, nominal)] = cramers_v(codes, weights)
        ratios = correlation_ratios(codes, ranks, known, weights)
        matrix[np.ix_(nominal, ~nominal)], matrix[np.ix_(~nominal, nominal)] = ratios, ratios.T
    matrix = np.triu(np.clip(np.nan_to_num(matrix, posinf=0, neginf=0), -1, 1), 1)
    return matrix + matrix.T + np.eye(len(names))


def centred_ranks(series: pd.Series, weights: Floats) -> Floats:
    """Mid-ranks from -1/2 to 1/2, and NaN for missing."""
    ordered = isinstance(series.dtype, pd.CategoricalDtype)
    numbers = series.cat.codes.where(series.notna()).to_numpy(dtype=float) if ordered else as_numbers(series)
    known, ranks = ~np.isnan(numbers), np.full(len(numbers), np.nan)
    which = np.unique(numbers[known], return_inverse=True)[1]
    mass = np.bincount(which, weights[known])
    ranks[known] = ((np.cumsum(mass) - mass / 2) / mass.sum() - 0.5)[which]
    return ranks


def enough(spare: Any, weights: Floats) -> Any:
    return spare >= min(SPARE_ROWS, weights.sum() / 2)


def spearman(ranks: Floats, known: Floats, weights: Floats) -> Floats:
    """Gaps in one column shift the other's ranks, so the closest pairs are ranked anew on the rows they
    share.
    """
    matrix, counts = rank_correlations(ranks, known, weights), known.T @ known
    uneven = np.triu(counts < np.maximum.outer(counts.diagonal(), counts.diagonal()), 1)
    sizes = np.nan_to_num(np.abs(matrix)) * uneven
    for place in np.argsort(-sizes, axis=None, kind="stable")[: min(RANKED_ANEW, np.count_nonzero(sizes))]:
        pair = list(np.unravel_index(place, sizes.shape))
        both = known[:, pair].all(axis=1)
        again = np.column_stack([centred_ranks(pd.Series(ranks[both, k]), weights[both]) for k in pair])
        matrix[*pair] = rank_correlations(again, np.ones_like(again), weights[both])[0, 1]
    return matrix


def rank_correlations(ranks: Floats, known: Floats, weights: Floats) -> Floats:
    """Each pair on the rows where both are known."""
    counted_rows = known * weights[:, None]
    count, sums, squares = (values.T @ counted_rows for values in (known, ranks, ranks**2))
    spread = squares - sums**2 / count
    together = ranks.T @ (ranks * weights[:, None]) - sums * sums.T / count
    varies = spread > 1e-12 * squares
    return together / np.sqrt(spread * spread.T) * (varies & varies.T & enough(count, weights))


def indicators(codes: Ints, values: Floats) -> Any:
    """A sparse (levels, rows) table of ``values``, for the levels of all (features, rows) codes in turn."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *(codes.max(axis=1) + 1)])
    places = ((codes + starts[:-1, None]).ravel(), np.tile(np.arange(codes.shape[1]), len(codes)))
    return csr_array((np.broadcast_to(values, codes.shape).ravel(), places))


def correlation_ratios(codes: Ints, ranks: Floats, known: Floats, weights: Floats) -> Floats:
    """(nominal, ranked): the root of the adjusted R² of the ranks on the levels."""
    count, total, squares = weights @ known, weights @ ranks, weights @ ranks**2
    ranks, known, ratios = np.ascontiguousarray(ranks), np.ascontiguousarray(known), []
    for own in codes:
        levels = indicators(own[None], weights)
        sizes = levels @ known
        within = squares - np.nansum((levels @ ranks) ** 2 / sizes, axis=0)
        spare = count - np.count_nonzero(sizes, axis=0)
        explained = 1 - within / spare / ((squares - total**2 / count) / (count - 1))
        ratios.append(np.sqrt(np.maximum(explained.round(12), 0)) * enough(spare, weights))
    return np.array(ratios)


def cramers_v(codes: Ints, weights: Floats) -> Floats:
    """Cramér's V with Bergsma's correction. Missing is a level."""
    count, levels = weights.sum(), codes.max(axis=1) + 1
    owner = np.repeat(np.arange(len(codes)), levels)
    scaled = np.array([np.sqrt(weights / np.bincount(own, weights)[own]) for own in codes])
    every = indicators(codes, scaled).T.tocsr()
    phi2 = np.empty((len(codes), len(codes)))
    for index in range(len(codes)):
        cells = indicators(codes[index][None], scaled[index]) @ every
        phi2[index] = np.bincount(owner[cells.indices], cells.data**2, len(codes)) - 1
    free = levels - 1
    corrected = np.maximum((phi2 - np.outer(free, free) / (count - 1)).round(12), 0)
    room = (free - free**2 / (count - 1)) * enough(count - levels, weights)
    return np.sqrt(corrected / np.minimum.outer(room, room))
