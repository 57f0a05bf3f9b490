"""Where the methods agree on the leading features, and where they differ."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, NotApplicable, require_count
from ihml.results.agreement import Agreement, AgreementPart
from ihml.results.attributions import RowResult, RowsPart
from ihml.results.base import Part, Result

# Sizes within this ratio are a tie. The others are shares of a method's largest size.
TIE = 0.75
MATTERS, NOTHING = 0.1, 0.01


def agreement(*results: Result[Any] | Mapping[str, Result[Any]], top: int = 5) -> Agreement:
    """Compare how several methods rank the features.

    Parameters
    ----------
    *results : Result or dict
        Two or more results, or one dict of them by name. If all explain rows (Shapley values, Break Down,
        LIME), they are compared row by row. Otherwise they are compared for the whole model, and Shapley
        values count by their mean absolute size.
    top : int, default 5
        How many features count as leading; at most half of them, rounded up.

    Returns
    -------
    Agreement
        Its table has feature (and row), and a column of ranks for each method.

    Notes
    -----
    Two methods conflict if a feature clearly leads in one and clearly does not in the other, or if they give
    it opposite signs. A difference in rank is clear if it exceeds the sampling noise, and the smaller
    importance is under 0.75 of the larger.

    Examples
    --------
    >>> import ihml
    >>> import pandas as pd
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "age": [30, 10, 40, 20]})
    >>> ex = ihml.Explainer(lambda X: 2 * X["area"] - X["age"], X)
    >>> ihml.agreement(ihml.shapley(ex, rows=[0]), ihml.break_down(ex, rows=[0])).overlap
    1.0
    """
    require_count("top", top)
    named = by_name(results)
    local = all(isinstance(result, RowResult) for result in named.values())
    # By model and class, then by row, then by method.
    found: dict[Any, dict[int, dict[str, list[pd.DataFrame]]]] = defaultdict(lambda: defaultdict(dict))
    sources = defaultdict(list)
    for name, result in named.items():
        for part in result.parts:
            key = part.subject.model, part.subject.output if local else None
            sources[key].append(part)
            others = [other for other in named.values() if other is not result] or [result]
            for row, sizes in local_sizes(part, others) if local else [(0, global_sizes(name, part))]:
                found[key][row].setdefault(name, []).append(sizes)

    parts = []
    for key, by_row in found.items():
        compared = {row: compare(sizes, top) for row, sizes in by_row.items() if len(sizes) > 1}
        if not compared:
            continue
        ranks = [one[0] for one in compared.values()]
        tables = (
            [one.abs().astype("Int64").reset_index(names="feature") for one in ranks],
            *([one[piece] for one in compared.values()] for piece in (1, 2)),
        )
        table, overlaps, conflicts = (
            pd.concat(pieces, keys=list(compared), names=["row"])
            .reset_index(0, drop=not local)
            .reset_index(drop=True)
            for pieces in tables
        )
        first, exact = sources[key][0], all(part.exact for part in sources[key])
        used = min(part.rows_used for part in sources[key])
        part = AgreementPart(
            replace(first.subject, output=key[1]),
            table,
            used,
            first.seed,
            exact,
            rows=np.array(list(compared)),
            local=local,
            ranks=ranks,
            top=top,
            overlaps=overlaps,
            conflicts=conflicts,
        )
        parts.append(part)
    if not parts:
        raise NotApplicable("Comparing methods needs two or more results on the same model and rows.")
    return Agreement(tuple(parts))


def by_name(results: tuple[Any, ...]) -> dict[str, Any]:
    if len(results) == 1 and isinstance(results[0], Mapping):
        pairs = list(results[0].items())
    else:
        given = results[0] if len(results) == 1 and isinstance(results[0], list | tuple) else results
        pairs = [(getattr(result, "title", ""), result) for result in given]
    named = {str(name): result for name, result in pairs}
    if not all(isinstance(result, Result) for _, result in pairs):
        raise IhmlError("agreement takes the results of ihml's methods, or one dict of them.")
    if len(named) < len(pairs) or not named.keys().isdisjoint(["model", "output", "row", "feature"]):
        raise IhmlError('Give each result a name of its own: agreement({"up": first, "down": second}).')
    return named


def global_sizes(name: str, part: Part) -> pd.DataFrame:
    """By feature: its size, the noise in that, and its sign, which is zero where there is none."""
    ranking = part.ranking()
    if ranking is None:
        raise IhmlError(f"{name} does not rank features for the model as a whole. Compare like with like.")
    return ranking.assign(size=ranking["size"].clip(lower=0), sign=0.0)


def local_sizes(part: RowsPart, others: list[RowResult[RowsPart]]) -> Iterator[tuple[int, pd.DataFrame]]:
    """The same for each row that one of the ``others`` explains too."""
    rows, first = np.unique(part.rows, return_index=True)
    shared = np.isin(rows, np.concatenate([one.rows for other in others for one in other.parts]))
    return ((int(part.rows[place]), part.ranking_at(place)) for place in np.sort(first[shared]))


def compare(found: dict[str, list[pd.DataFrame]], top: int) -> tuple[pd.DataFrame, ...]:
    """Ranks that carry their signs, the overlap, and the conflicts. A model's classes are averaged."""
    merged = {name: pd.concat(tables).groupby(level=0, sort=False).mean() for name, tables in found.items()}
    size, noise, sign = (
        pd.concat({name: table[column] for name, table in merged.items()}, axis=1, sort=False)
        for column in ("size", "noise", "sign")
    )
    top = min(top, math.ceil(len(size) / 2))
    low, high, largest = size - noise, size + noise, size.max()
    ranks = size.where(low > 1e-9 * largest).rank(ascending=False, method="min")
    ordered = -np.sort(-np.vstack([size.fillna(0), np.zeros(size.shape[1])]), axis=0)
    matters = low > MATTERS * largest
    leads = (ranks <= top) & matters
    surely_in = leads & (TIE * low > ordered[top])
    surely_out = high < TIE * np.maximum(ordered[top - 1], NOTHING * largest)
    relative = size / largest * sign.where(sign < 0, 1)
    conflicts, shares = [], []
    for one, other in permutations(size, 2):
        gaps = (relative[one] - relative[other]).abs()
        disputed = size.index[surely_in[one] & surely_out[other]]
        opposed = size.index[matters[one] & matters[other] & (sign[one] > 0) & (sign[other] < 0)]
        conflicts += [(feature, "rank", one, other, gaps[feature]) for feature in disputed]
        conflicts += [(feature, "sign", one, other, gaps[feature]) for feature in opposed]
        if leads[one].any():
            shares.append(1 - len(disputed) / leads[one].sum())
    order = (1 / ranks).sum(axis=1).sort_values(ascending=False, kind="stable").index
    table = pd.DataFrame(conflicts, columns=["feature", "kind", "method", "other", "gap"])
    return (
        (ranks * sign.where(sign < 0, 1)).loc[order],
        pd.DataFrame({"overlap": [np.mean(shares or 1.0)], "worst": min(shares, default=1.0), "top": top}),
        table.sort_values("gap", ascending=False, kind="stable").drop(columns="gap"),
    )
