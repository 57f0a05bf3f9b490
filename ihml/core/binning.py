"""Split rows by the values of one column: for groups, segments, drift and series over time."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.features import kind_of
from ihml.core.labels import Labels
from ihml.core.levels import spelling
from ihml.core.privacy import SMALLEST_GROUP, Privacy
from ihml.core.quantiles import as_numbers, quantiles
from ihml.core.rows import Floats, Ints
from ihml.core.wording import MISSING

OTHER = "(other)"


class Groups(NamedTuple):
    codes: Ints  # each row's position in `names`
    names: list[str]


def quantile_edges(values: Floats, bins: int, weights: Floats) -> Floats:
    return quantiles(values, weights, np.arange(1, bins) / bins)


def quantile_codes(values: Floats, bins: int, weights: Floats) -> Ints:
    """Right-closed bins of about equal weight, numbered from 0 with none empty. Ties stay together."""
    codes = np.searchsorted(quantile_edges(values, bins, weights), values)
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def merged(codes: Ints, least: int) -> Ints:
    """Ordered bins, each joined to those after it until it has ``least`` rows.

    A short last one joins back.
    """
    counts = np.bincount(codes)
    joined, current, held = np.empty_like(counts), 0, 0
    for code, count in enumerate(counts.tolist()):
        joined[code], held = current, held + count
        if held >= least:
            current, held = current + 1, 0
    return joined.clip(max=max(0, current - 1))[codes]


def microaggregated(points: pd.DataFrame, size: int) -> pd.DataFrame:
    """Two columns of points as the means of ``size`` neighbours or more, which keep the cloud's shape."""
    across, up = points.to_numpy().T
    count, means = max(1, len(points) // size), []
    for strip in np.array_split(np.argsort(across, kind="stable"), math.isqrt(count)):
        cells = np.array_split(strip[np.argsort(up[strip], kind="stable")], max(1, len(strip) // size))
        means += [(across[cell].mean(), up[cell].mean()) for cell in cells]
    return pd.DataFrame(means, columns=points.columns)


def split(series: pd.Series, labels: Labels, bins: int, levels: int, weights: Floats) -> Groups:
    """Quantile ``bins`` of numbers and dates, or the commonest ``levels``; then the rest and the missing.

    Levels that may not be shown go into the rest.
    """
    column, present = str(series.name), series.notna().to_numpy()
    known, weights = series[present], weights[present]
    names: list[str]
    if not len(known):
        found, names = np.zeros(0, dtype=np.intp), []
    elif column in labels.privacy.private or kind_of(series) == "categorical":
        found, names = _by_level(known, levels, labels.privacy, weights)
    else:
        numbers = as_numbers(known)
        distinct, found = np.unique(numbers, return_inverse=True)
        if len(distinct) > bins:
            found = quantile_codes(numbers, bins, weights)
        found = merged(found, labels.privacy.smallest_group)
        order = np.argsort(numbers, kind="stable")
        starts = np.searchsorted(found[order], np.arange(found.max() + 2))
        lows, highs = known.iloc[order[starts[:-1]]], known.iloc[order[starts[1:] - 1]]
        least, greatest = labels.privacy.bounds(known)
        ends = zip([least, *lows.iloc[1:]], [*highs.iloc[:-1], greatest], strict=True)
        names = [span(labels, column, low, high) for low, high in ends]
    codes = np.full(len(series), len(names), dtype=np.intp)
    codes[present] = found
    return Groups(codes, names if present.all() else [*names, MISSING])


def _by_level(known: pd.Series, most: int, privacy: Privacy, weights: Floats) -> Groups:
    levels = pd.Categorical(known).remove_unused_categories()
    commonest = np.argsort(-np.bincount(levels.codes, weights), kind="stable")
    counts = np.bincount(levels.codes)
    named = most if privacy.names_levels(str(known.name), counts) else 0
    kept = np.sort(commonest[privacy.enough(counts[commonest])][:named])
    place = np.full(len(commonest), len(kept))
    place[kept] = np.arange(len(kept))
    names = [level_name(level) for level in levels.categories[kept]]
    return Groups(place[levels.codes], names if len(kept) == len(commonest) else [*names, OTHER])


def level_name(level: object) -> str:
    """A code that a gap in its column has made a decimal reads as the whole number that it is."""
    if isinstance(level, pd.Timestamp) and level == level.normalize():
        return str(level.date())
    return f"{level:.10g}" if isinstance(level, float) else str(level)


def segment_name(labels: Labels, column: str, group: str) -> str:
    """``Age is 18 to 28``, ``Job = fixed``, ``Income is missing``"""
    verb = "is" if " to " in group or group.startswith("(") else "="
    level = labels.levels.get(column, {}).get(spelling(group), group)
    return f"{labels.name(column)} {verb} {'missing' if group == MISSING else level}"


def span(labels: Labels, column: str, low: object, high: object) -> str:
    """``3 to 7``, or ``3`` where the two ends meet."""
    first, last = labels.ends(column, low, high)
    return first if first == last else f"{first.removesuffix(f' {labels.unit(column)}')} to {last}"


def means_by(codes: Ints, weights: Floats, columns: dict[str, Floats]) -> pd.DataFrame:
    """For each code, the weighted mean of every column, and the rows' number and weight."""
    total = np.bincount(codes, weights)
    means = {name: np.bincount(codes, weights * values) / total for name, values in columns.items()}
    return pd.DataFrame({**means, "rows": np.bincount(codes), "weight": total})


def coarse_bins(rows: int, most: int) -> int:
    return max(1, min(most, rows // SMALLEST_GROUP))
