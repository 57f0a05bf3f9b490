"""Where the methods agree on the leading features, and where they differ."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError, NotApplicable, require_count
from ihml.core.wording import listed
from ihml.results.attributions import MOST_ROWS_TOLD, Attribution, RowResult, Selection
from ihml.results.base import Part, Result
from ihml.methods.local.shapley import importance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Sizes within this ratio are a tie. The others are shares of a method's largest size.
TIE = 0.75
MATTERS, NOTHING = 0.1, 0.01
GLOBAL_MEASURES = ("importance", "total_gain", "prediction_change")


class Agreement(RowResult):
    """Columns: row (for local methods), feature, and each method's rank, missing where it finds nothing."""

    title = "Agreement between methods"

    @property
    def overlap(self) -> float:
        """The share of one method's leading features that another does not clearly reject, over all pairs.

        Of several models, classes or rows, the lowest. ``overlaps`` has each, and its ``worst`` pair's.
        """
        return float(self.overlaps["overlap"].min())

    @property
    def overlaps(self) -> pd.DataFrame:
        return self.stacked([part.facts["overlaps"] for part in self.parts])

    @property
    def conflicts(self) -> pd.DataFrame:
        """Each clear difference, widest first: ``method`` against ``other``, in "rank" or in "sign"."""
        return self.stacked([part.facts["conflicts"] for part in self.parts])

    def aggregates(self) -> pd.DataFrame:
        return self.overlaps if "row" in self.parts[0].table else self.table

    def describe(self, part: Part) -> str:
        told = [verdict(part, place) for place in range(min(len(part.facts["rows"]), MOST_ROWS_TOLD))]
        return " ".join(told + self.untold(part))

    def plot(self, ax: "Axes | None" = None, *, row: Any = None) -> "Axes":
        """A grid of ranks for the features that lead in any method."""
        from ihml.plots.ranks import rank_grids

        local = "row" in self.parts[0].table
        drawn = []
        for part, place, title in self.chosen(row if local else None):
            ranks, top = part.facts["ranks"][place], part.facts["overlaps"]["top"].iat[place]
            shown = ranks[(ranks.abs() <= max(top, part.facts["top"])).any(axis=1)]
            title = title if local else part.subject.model * (len(self.parts) > 1)
            drawn.append((title, shown.rename(index=part.subject.labels.name)))
        return rank_grids(ax, drawn, signed=local)


def agreement(*results: Result | Mapping[str, Result], top: int = 5) -> Agreement:
    """Compare how several methods rank the features, for each model, or for each row that they explain.

    Parameters
    ----------
    results : results, or one dict of them by name. Either all are local (Shapley values, Break Down, LIME),
        or all are global (permutation, PD and tree importance, mean absolute Shapley values).
    top : how many features count as leading; at most half of them.
    """
    require_count("top", top)
    named = by_name(results)
    local = all(isinstance(result, Attribution | Selection) for result in named.values())
    # By model and class, then by row, then by method.
    found: dict[Any, dict[int, dict[str, list[pd.DataFrame]]]] = defaultdict(lambda: defaultdict(dict))
    sources = defaultdict(list)
    for name, result in named.items():
        for part in result.parts:
            key = part.subject.model, part.subject.output if local else None
            sources[key].append(part)
            others = [other for other in named.values() if other is not result] or [result]
            for row, sizes in local_sizes(result, part, others) if local else [(0, global_sizes(name, part))]:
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
        facts = {"rows": np.array(list(compared)), "ranks": ranks, "top": top}
        facts |= {"overlaps": overlaps, "conflicts": conflicts}
        first, exact = sources[key][0], all(part.exact for part in sources[key])
        used = min(part.rows_used for part in sources[key])
        parts.append(Part(replace(first.subject, output=key[1]), table, used, first.seed, exact, {}, facts))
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
    table = importance(part) if "contributions" in part.facts else part.table
    measure = next((one for one in GLOBAL_MEASURES if one in table and table[one].notna().any()), None)
    if measure is None:
        raise IhmlError(f"{name} does not rank features for the model as a whole. Compare like with like.")
    table = table.set_index("feature")
    size = (table[measure] - (part.facts.get("compare") == "ratio")).clip(lower=0)
    noise = ((table["high"] - table["low"]) / 2).fillna(0) if "low" in table else 0.0
    return pd.DataFrame({"size": size, "noise": noise, "sign": 0.0})


def local_sizes(result: Any, part: Part, others: list[Result]) -> Iterator[tuple[int, pd.DataFrame]]:
    """The same for each row that one of the ``others`` explains too."""
    rows, first = np.unique(part.facts["rows"], return_index=True)
    shared = np.isin(rows, np.concatenate([one.facts["rows"] for other in others for one in other.parts]))
    for place in np.sort(first[shared]):
        lines = result.lines(part, place).set_index("feature")
        amounts = lines[result.amount]
        noise = 2 * lines["std_error"].fillna(0) if "std_error" in lines else 0.0
        sizes = pd.DataFrame({"size": amounts.abs(), "noise": noise, "sign": np.sign(amounts)})
        if "fit" in part.facts:
            # What LIME leaves out may be as large as the least that it keeps. A slope's sign is no direction.
            sizes["sign"] *= pd.notna(part.facts["fit"]["n_bins"].iat[place])
            left_out = {"size": 0.0, "noise": amounts.abs().min(), "sign": 0.0}
            sizes = sizes.reindex(part.facts["features"]).fillna(left_out)
        yield int(part.facts["rows"][place]), sizes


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


def verdict(part: Part, place: int) -> str:
    name, conflicts, start = part.subject.labels.name, part.facts["conflicts"], "The"
    ranks = part.facts["ranks"][place].abs()
    top = part.facts["overlaps"]["top"].iat[place]
    if "row" in conflicts:
        row = part.facts["rows"][place]
        conflicts, start = conflicts[conflicts["row"] == row], f"For row {row}, the"
    methods = f"{start} methods"
    if ranks.isna().all(axis=None):
        return f"{methods} find no feature that matters."
    shared = listed(map(name, ranks.index[(ranks <= top).all(axis=1)]))
    leading = "first" if top == 1 else f"among the top {top}"
    every = "both" if ranks.shape[1] == 2 else "all"
    told = [
        f"{methods} {every} put {shared} {leading}."
        if shared
        else f"{methods} have no leading feature in common."
    ]
    for (feature, kind), lines in list(conflicts.groupby(["feature", "kind"], sort=False))[:2]:
        ones, others = listed(lines["method"].unique()), listed(lines["other"].unique())
        if kind == "sign":
            told.append(f"In {ones}, {name(feature)} raises the prediction; in {others} it lowers it.")
        else:
            told.append(f"In {ones}, {name(feature)} is {leading}; in {others} it is clearly weaker.")
    leaders = ranks[(ranks <= top).any(axis=1) & ~(ranks <= top).all(axis=1)]
    gaps = (leaders.max(axis=1) - leaders.min(axis=1)).drop(conflicts["feature"], errors="ignore")
    if gaps.max() > 1:
        own = ranks.loc[gaps.idxmax()]
        best, worst = (f"{own[method]:.0f} in {method}" for method in (own.idxmin(), own.idxmax()))
        told.append(f"The rank of {name(str(own.name))} runs from {best} to {worst}.")
    return " ".join(told)
