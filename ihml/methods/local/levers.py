"""What a counterfactual may change: for each feature, the values on offer and how far each is from a row."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.curves import has_order
from ihml.core.errors import IhmlError, require_choice, unknown
from ihml.core.features import kind_of
from ihml.core.levels import recognised
from ihml.core.privacy import SMALLEST_GROUP, identifies
from ihml.core.quantiles import as_numbers, quantile_positions
from ihml.core.rows import Bools, Floats, Rows
from ihml.explainer import Explainer
from ihml.methods.method import feature_names

CELLS_KEPT = 2_000_000  # of a table whose sorted values are kept
QUANTILES = 51
MOST_LEVELS = 200  # the commonest
RARE_SHARE = 0.05  # a level is rare with fewer rows than this share, and than a smallest group


@dataclass(frozen=True)
class Known:
    """A column's distinct values in their order, without gaps."""

    values: pd.Series
    places: Floats  # numbers and dates as they are, levels by position
    weights: Floats
    counts: Floats
    categorical: bool

    def place(self, values: pd.Series) -> Floats:
        """NaN for a gap, or a level that does not occur."""
        if not self.categorical:
            return as_numbers(values)
        found = pd.Index(self.values.astype(object)).get_indexer(values.astype(object))
        return np.where(found < 0, np.nan, found)

    def percentile(self, places: Floats) -> Floats:
        """The share of the rows that lie lower, with ties counted half."""
        below = np.r_[0, np.cumsum(self.weights)] / (self.weights.sum() or 1)
        ends = (below[np.searchsorted(self.places, places, side)] for side in ("left", "right"))
        return np.where(np.isnan(places), np.nan, sum(ends) / 2)


def known_values(rows: Rows, name: str) -> Known:
    def find(rows: Rows) -> Known:
        series = rows.frame[name]
        categorical = kind_of(series) == "categorical"
        numbers = pd.Categorical(series).codes if categorical else as_numbers(series)
        present = np.flatnonzero((numbers >= 0 if categorical else np.isfinite(numbers)) & (rows.weights > 0))
        places, which = np.unique(numbers[present], return_inverse=True)
        example = np.empty(len(places), dtype=np.intp)
        example[which] = present
        return Known(
            series.take(example).reset_index(drop=True),
            np.arange(len(places), dtype=float) if categorical else places,
            np.bincount(which, rows.weights[present]).astype(float),
            np.bincount(which).astype(float),
            categorical,
        )

    small = len(rows) * len(rows.names) <= CELLS_KEPT
    return rows.prepared(("known values", name), find) if small else find(rows)


@dataclass(frozen=True)
class Lever:
    feature: str
    limit: str  # how it is restricted, in a word or two
    values: pd.Series  # those on offer
    shifts: Floats  # (cases, values): in percentile, and 1 for a level; infinite where it is not allowed


def levers_of(ex: Explainer, cases: Rows, vary: Mapping[str, Any] | None) -> list[Lever]:
    """The values come from the table that the rows are compared with."""
    if not isinstance(vary, Mapping | None):
        raise IhmlError('vary must be a dict such as {"Amount": "down", "Time": "any"}.')
    table = reference_rows(ex)
    if vary is None:
        vary = dict.fromkeys(changeable(ex), "any")
    else:
        vary = dict(zip(feature_names(ex, list(vary)), vary.values(), strict=True)) if vary else {}
    levers = (lever(ex, table, cases, name, vary[name]) for name in ex.features if name in vary)
    return [one for one in levers if len(one.values)]


def reference_rows(ex: Explainer) -> Rows:
    home = ex.sampling.ex
    return home.sampling.sample(max(20_000, 5_000_000 // len(ex.model.columns)))


def changeable(ex: Explainer) -> list[str]:
    """Every feature but ids, names and free text."""
    privacy, rows = ex.labels.privacy, reference_rows(ex)
    ids = rows.prepared("ids", lambda own: {name for name in ex.features if identifies(own.frame[name])})
    return [name for name in ex.features if name not in privacy.private | (ids - privacy.public)]


def lever(ex: Explainer, table: Rows, cases: Rows, name: str, way: Any) -> Lever:
    known = known_values(table, name)
    if isinstance(way, str):
        require_choice(f"way to vary {name!r}", way, ("any", "up", "down"))
        if way != "any" and not has_order(known.values):
            raise IhmlError(f"The levels of {name!r} have no order. List those that it may take.")
        allowed = usual(ex, name, known)
    else:
        allowed = listed_values(ex, name, known, way)
    offered = np.flatnonzero(allowed)
    if known.categorical:
        offered = np.sort(offered[np.argsort(-known.weights[offered], kind="stable")[:MOST_LEVELS]])
    elif len(offered) > 2 * QUANTILES:
        offered = offered[spread_over(known.weights[offered])]
    own, places = known.place(cases.frame[name])[:, None], known.places[offered]
    shifts = np.ones((len(own), len(places)))
    if not known.categorical:
        shifts = np.nan_to_num(np.abs(known.percentile(places) - known.percentile(own)), nan=1.0)
    moves = {"up": places > own, "down": places < own}.get(way if isinstance(way, str) else "", places != own)
    limit = (
        {"any": "", "up": "up only", "down": "down only"}[way] if isinstance(way, str) else "within limits"
    )
    return Lever(
        name, limit, known.values.take(offered).reset_index(drop=True), np.where(moves, shifts, np.inf)
    )


def spread_over(weights: Floats) -> Any:
    """Quantiles of the rows; and of the distinct values too, where ties would leave few."""
    shares = np.linspace(0, 1, QUANTILES)
    chosen = np.unique(quantile_positions(weights, shares))
    if len(chosen) == QUANTILES:
        return chosen
    rest = np.setdiff1d(np.arange(len(weights)), chosen)
    return np.union1d(
        chosen, rest[quantile_positions(weights[rest], np.linspace(0, 1, QUANTILES - len(chosen)))]
    )


def usual(ex: Explainer, name: str, known: Known) -> Bools:
    """Without rare levels; and in a book, without the extremes that would single out a row."""
    privacy, counts = ex.labels.privacy, known.counts
    if known.categorical:
        rare = (counts < SMALLEST_GROUP) & (counts < RARE_SHARE * counts.sum())
        return ~rare & ~privacy.is_rare(name, known.values)
    return privacy.is_reached(counts)


def listed_values(ex: Explainer, name: str, known: Known, way: Any) -> Bools:
    """A range of numbers or dates, or a list of levels."""
    if not isinstance(way, Collection) or isinstance(way, Mapping):
        raise IhmlError(f'vary must give {name!r} "any", "up", "down", a range or a list, not {way!r}.')
    if known.categorical:
        found = recognised(list(way), known.values.tolist())
        if (found < 0).any():
            raise unknown(f"{name!r} level", list(way)[found.argmin()], known.values)
        return np.isin(known.places, found)
    try:
        kind = known.values.dtype if kind_of(known.values) == "date" else float
        low, high = as_numbers(pd.Series(list(way), dtype=object).astype(kind))
    except TypeError, ValueError:
        raise IhmlError(
            f"vary must give {name!r} a range (low, high), either end None; not {way!r}."
        ) from None
    if low > high:
        raise IhmlError(f"The range of {name!r} in vary runs backwards. Give its lower end first.")
    return usual(ex, name, known) & ~(known.places < low) & ~(known.places > high)
