"""What a counterfactual may change: for each feature, the values on offer and how far each is from a row."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ihml.core.curves import has_order
from ihml.core.errors import IhmlError, require_choice, unknown
from ihml.core.features import kind_of
from ihml.core.levels import recognised
from ihml.core.printed import MORE_DIGITS, as_printed
from ihml.core.privacy import SMALLEST_GROUP, identifies
from ihml.core.quantiles import as_numbers, quantile_positions
from ihml.core.rows import Bools, Floats, Rows
from ihml.explainer import Explainer
from ihml.methods.local.ties import ties
from ihml.methods.method import feature_names

CELLS_KEPT = 2_000_000  # of a table whose sorted values are kept
QUANTILES = 51
FEW_FRACTIONS = 20  # a column with no more values than this takes only those
ROWS_FOR_TIES = 5000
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

    def positions(self, values: pd.Series) -> Floats:
        """Percentiles. Levels, and a gap, lie at least 1 from anything else."""
        places = self.place(values)
        return np.nan_to_num(places if self.categorical else self.percentile(places), nan=-2)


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
    followers: Mapping[str, pd.Series]  # for each value, those of the columns that are tied to it
    rounding: Callable[[Floats], Floats] | None  # if it may take numbers between the values
    complete: bool  # whether the values are all that it may take

    @property
    def columns(self) -> dict[str, pd.Series]:
        return {self.feature: self.values, **self.followers}


def levers_of(ex: Explainer, cases: Rows, vary: Mapping[str, Any] | None) -> tuple[list[Lever], list[str]]:
    """With the features that may change, but are tied to one that may not."""
    if not isinstance(vary, Mapping | None):
        raise IhmlError('vary must be a dict such as {"Amount": "down", "Time": "any"}.')
    table = reference_rows(ex)
    if vary is None:
        vary = dict.fromkeys(changeable(ex), "any")
    else:
        vary = dict(zip(feature_names(ex, list(vary)), vary.values(), strict=True)) if vary else {}
    names = changeable(ex)
    tied = ex.sampling.ex.sampling.sample(ROWS_FOR_TIES).prepared(
        ("ties", *names), lambda own: ties(own, names)
    )
    following = {name for some in tied.values() for name in some}
    held: list[str] = []
    levers, unclaimed = [], dict(vary)
    for name in ex.features:
        if name in vary and name not in following:
            ways = {other: unclaimed.pop(other, None) for other in tied.get(name, ())}
            one = lever(ex, table, cases, name, vary[name], ways)
            if None in ways.values() and np.isinf(one.shifts).all():
                held += one.columns
            elif len(one.values):
                levers.append(one)
    return levers, held + [name for name in unclaimed if name in following]


def reference_rows(ex: Explainer) -> Rows:
    home = ex.sampling.ex
    return home.sampling.sample(max(20_000, 5_000_000 // len(ex.model.columns)))


def changeable(ex: Explainer) -> list[str]:
    """Every feature but ids, names and free text."""
    privacy, rows = ex.labels.privacy, reference_rows(ex)
    ids = rows.prepared("ids", lambda own: {name for name in ex.features if identifies(own.frame[name])})
    return [name for name in ex.features if name not in privacy.private | (ids - privacy.public)]


def lever(ex: Explainer, table: Rows, cases: Rows, name: str, way: Any, tied: Mapping[str, Any]) -> Lever:
    """``tied`` has the way in which each column that follows from this one may vary, or None."""
    known = known_values(table, name)
    allowed = offered = np.flatnonzero(allowed_values(ex, name, known, way))
    if known.categorical:
        offered = np.sort(offered[np.argsort(-known.weights[offered], kind="stable")[:MOST_LEVELS]])
    elif len(offered) > 2 * QUANTILES:
        offered = offered[spread_over(known.weights[offered])]
    values, places = known.values.take(offered).reset_index(drop=True), known.places[offered]
    rounding = None if tied or not len(places) else rounding_of(ex, name, known, places[0], places[-1])
    if rounding:
        values = pd.Series(np.unique(rounding(places))).astype(values.dtype)
        places = as_numbers(values)
    own = known.place(cases.frame[name])[:, None]
    shifts = np.ones((len(own), len(places)))
    if not known.categorical:
        shifts = np.nan_to_num(np.abs(known.percentile(places) - known.percentile(own)), nan=1.0)
    possible, followers = moves(own, places, way), {}
    if tied:
        seen, first = np.unique(known.place(table.frame[name]), return_index=True)
        examples = table.frame.take(first[np.searchsorted(seen, places)]).reset_index(drop=True)
        for other, its_way in tied.items():
            possible &= can_follow(ex, table, other, cases.frame[other], examples[other], its_way)
            if its_way is not None:
                followers[other] = examples[other]
    limit = "within limits"
    if isinstance(way, str) and len(followers) == len(tied):
        limit = {"any": "", "up": "up only", "down": "down only"}[way]
    complete = len(offered) == len(allowed) and rounding is None
    return Lever(name, limit, values, np.where(possible, shifts, np.inf), followers, rounding, complete)


def allowed_values(ex: Explainer, name: str, known: Known, way: Any) -> Bools:
    if not isinstance(way, str):
        return listed_values(ex, name, known, way)
    require_choice(f"way to vary {name!r}", way, ("any", "up", "down"))
    if way != "any" and not has_order(known.values):
        raise IhmlError(f"The levels of {name!r} have no order. List those that it may take.")
    return usual(ex, name, known)


def moves(own: Floats, places: Floats, way: Any) -> Bools:
    """(cases, values). A gap may be filled with any value."""
    ahead = {"up": places > own, "down": places < own}.get(way if isinstance(way, str) else "", places != own)
    return ahead | np.isnan(own)


def can_follow(ex: Explainer, table: Rows, name: str, now: pd.Series, new: pd.Series, way: Any) -> Bools:
    """(cases, values): whether a tied column stays as it is, or changes in a way that it may."""
    known = known_values(table, name)
    own, places = known.place(now)[:, None], known.place(new)
    stays = (own == places) | (np.isnan(own) & np.isnan(places))
    if way is None:
        return stays
    return stays | (
        moves(own, places, way) & np.isin(places, known.places[allowed_values(ex, name, known, way)])
    )


def rounding_of(
    ex: Explainer, name: str, known: Known, low: float, high: float
) -> Callable[[Floats], Floats] | None:
    """For a number of many values: to the column's own decimals, and to no more than a book prints."""
    if known.categorical or known.values.dtype.kind not in "iuf":
        return None
    some = known.places[:: 1 + len(known.places) // 200]
    decimals = next((d for d in range(7) if np.allclose(some.round(d), some, rtol=1e-7, atol=0)), None)
    if len(known.places) <= (2 * QUANTILES if decimals == 0 else FEW_FRACTIONS):
        return None
    probes = np.linspace(low, high, 4)
    for more in MORE_DIGITS:
        if np.abs(as_printed(ex.labels, name, probes, more) - probes).max() <= (high - low) / 200:
            break

    def rounding(values: Floats) -> Floats:
        distinct, which = np.unique(
            values if decimals is None else values.round(decimals), return_inverse=True
        )
        # Rounding may pass a limit, and the limit itself is then printed in full.
        return as_printed(ex.labels, name, distinct, more)[which].clip(low, high)

    return rounding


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
