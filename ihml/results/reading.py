"""The one reading of a curve in words, and how another model's curves differ."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.core.quantiles import as_numbers
from ihml.core.rounding import rounding_error
from ihml.core.stretches import LEVEL, Stretch, stretches
from ihml.core.subject import Subject
from ihml.core.wording import PROBABILITY, listed, number, sentence_case

MOSTLY = 0.3  # of its range, by which a curve that mostly goes one way may turn back


def heights_in_words(
    subject: Subject, heights: Iterable[float], *, signed: bool = False, apart: float = 0.0
) -> list[str]:
    """With the fewest digits that tell apart any two that differ by the share ``apart`` of the range."""
    values = np.array(list(heights))
    differ = np.abs(values[:, None] - values) > max(rounding_error(values), apart * np.ptp(values))
    texts = [subject.about(value, signed=signed) for value in values]
    unit = subject.unit
    if unit == PROBABILITY:
        values, unit = 100 * values, "points" if signed else "%"
    for digits in range(3, 16):
        if not (differ & np.equal.outer(np.array(texts), np.array(texts))).any():
            break
        texts = [number(value, unit, signed=signed, digits=digits) for value in values]
    return texts


def points_in_words(subject: Subject, grid: Grid, points: Sequence[int]) -> list[str]:
    """Likewise for a feature's values."""
    values = grid.values.take(points)
    for more_digits in (0, 2, 4, 8):
        texts = [subject.labels.value(grid.feature, value, more_digits) for value in values]
        if len(set(texts)) == len(set(points)):
            break
    return [
        f"“{text}”" if isinstance(value, str) else text for text, value in zip(texts, values, strict=True)
    ]


def shape(curve: Curve) -> list[Stretch]:
    """Of a curve that moves along values with an order."""
    grid = curve.grid
    places = np.arange(grid.known, dtype=float) if grid.categorical else as_numbers(grid.values)[: grid.known]
    return stretches(places, curve.known.mean)


def steady_way(curve: Curve, setback: float = 0.0) -> str:
    """The way that the curve goes, if it never turns back by more than this share of its range."""
    heights = curve.known.mean
    allowed = max(setback * np.ptp(heights), rounding_error(curve.mean))
    for way, forwards in (("rises", heights), ("falls", -heights)):
        if (np.maximum.accumulate(forwards) - forwards).max() <= allowed:
            return way
    return "uneven"


def direction(subject: Subject, curve: Curve) -> str:
    """The reading in a few words, for a table."""
    grid = curve.grid
    if curve.is_flat:
        return "flat"
    if curve.known.is_flat:
        return f"{'higher' if curve.mean[-1] > curve.mean[0] else 'lower'} where missing"
    if grid.by_level:
        is_shared = np.count_nonzero(curve.known.mean >= curve.known.mean.max() - 0.01 * curve.span) > 1
        end, point = ("lowest", curve.extremes[0]) if is_shared else ("highest", curve.extremes[1])
        return f"{end} for {subject.labels.level(grid.feature, grid.values.iloc[point])}"
    found = shape(curve)
    # A pause between two moves is left out.
    ways = [
        way for way, _ in groupby(one.way for one in found if one.way != "level" or one not in found[1:-1])
    ]
    return ", then ".join(ways) or steady_way(curve, MOSTLY)


def course(subject: Subject, curve: Curve, quantity: str, name: str = "", *, signed: bool = False) -> str:
    """How ``quantity`` runs along a feature: a sentence without its capital and its full stop.

    ``name`` stands for the feature's, such as "it" where that has just been said.
    """
    grid, labels = curve.grid, subject.labels
    name = name or labels.name(grid.feature)
    if curve.is_flat:
        height = subject.about(curve.mean[0], signed=signed)
        if len(grid) == 1:
            return f"with {name} at its only value, {quantity} is {height}"
        return f"whatever {name} is, {quantity} stays at {height}{levels_tried(grid)}"

    found = [] if grid.by_level or curve.known.is_flat else shape(curve)
    points = [0, *(one.end for one in found)] if found else list(curve.extremes)
    gap = list(range(grid.known, len(grid)))
    bounds = [end(curve.mean[one.start : one.end + 1]) for one in found for end in (np.min, np.max)]
    quoted = [*curve.mean[points], *bounds, *curve.mean[gap]]
    heights = heights_in_words(subject, quoted, signed=signed, apart=LEVEL if found else 0.0)
    if curve.known.is_flat:
        text = f"wherever {name} is known, {quantity} is {heights[0]}"
    elif grid.by_level:
        low, high = (labels.level(grid.feature, grid.values.iloc[point]) for point in points)
        if grid.known == 2 and not low.startswith("“"):  # these levels bring their column's name
            text = f"with {low}, {quantity} is {heights[0]}, against {heights[1]} with {high}"
        else:
            text = (
                f"depending on {name}, {quantity} runs from {heights[0]} for {low} to {heights[1]} for {high}"
            )
    else:
        first, *values, last = points_in_words(subject, grid, [0, *points, grid.known - 1])
        if found:
            moves = in_stretches(found, heights, values, labels.name(grid.feature))
        elif (way := steady_way(curve)) == "uneven":
            low, high = f"a low of {heights[0]} at {values[0]}", f"a high of {heights[1]} at {values[1]}"
            moves = {
                "rises": f"mostly rises, from {low} to {high}",
                "falls": f"mostly falls, from {high} to {low}",
                "uneven": f"goes up and down, between {low} and {high}",
            }[steady_way(curve, MOSTLY)]
        else:
            start, end = heights[:2] if way == "rises" else heights[1::-1]
            moves = f"{way} unevenly from {start} to {end}"
        text = f"as {name} goes from {first} to {last}, {quantity} {moves}"
    if gap:
        text += f", and is {heights[-1]} where {labels.name(grid.feature)} is missing"
    return text + levels_tried(grid)


def in_stretches(found: Sequence[Stretch], heights: Sequence[str], values: Sequence[str], name: str) -> str:
    """``values`` are those of the first point, and then of each stretch's end.

    So are ``heights``, which go on with each stretch's lowest and highest.
    """
    told, bounds = [], heights[len(found) + 1 :]
    for place, stretch in enumerate(found):
        if stretch.way == "level":
            low, high = bounds[2 * place : 2 * place + 2]
            words, link = f"stays near {low}" if low == high else f"stays near {low} to {high}", "up to"
        elif place and stretch.way == found[place - 1].way and stretch.is_steady:
            words, link = f"on to {heights[place + 1]}", "at"
        else:
            start = "" if place else f" from {heights[0]}"
            way = stretch.way if stretch.is_steady else f"mostly {stretch.way}"
            words, link = f"{way}{start} to {heights[place + 1]}", "at"
        end = values[place + 1] if place else f"{name} = {values[1]}"
        told.append(words if stretch is found[-1] else f"{words} {link} {end}")
    return ", then ".join(told)


def levels_tried(grid: Grid) -> str:
    if not grid.left_out:
        return ""
    return f" (among {grid.known:,} of {grid.known + grid.left_out:,} levels)"


def widest_course(subject: Subject, curves: Sequence[Curve], quantity: str, *, signed: bool = False) -> str:
    """A sentence on the widest of the curves."""
    widest = max(curves, key=lambda curve: curve.span)
    if len(curves) == 1:
        return f"{sentence_case(course(subject, widest, quantity, signed=signed))}."
    if widest.is_flat:
        return f"All {len(curves):,} curves are flat."
    name = subject.labels.name(widest.grid.feature)
    return (
        f"Of these {len(curves)} curves, that of {name} is widest: "
        f"{course(subject, widest, quantity, 'it', signed=signed)}."
    )


def gap_in_shape(curve: Curve, other: Curve) -> float:
    """The root mean square gap over the rows, at the points that both have, once both have one mean."""
    found = other.grid.places_of(curve.grid.values)
    gaps, shares = (curve.mean - other.mean[found])[found >= 0], curve.grid.shares[found >= 0]
    if np.count_nonzero(shares) < min(2, len(curve.grid)):
        return np.nan
    gap = np.sqrt(np.average((gaps - np.average(gaps, weights=shares)) ** 2, weights=shares))
    return float(gap) if gap > rounding_error(curve.mean) else 0.0


def contrast_curves(subject: Subject, curves: Sequence[Curve], others: Mapping[str, Curve]) -> str:
    """``subject`` and ``others`` are those of the second model."""
    shared = {one.grid.feature: one for one in curves if one.grid.feature in others}
    if not shared:
        return f"{subject.model} does not use {'these features' if curves[1:] else 'this feature'}."
    gaps = pd.Series({name: gap_in_shape(one, others[name]) for name, one in shared.items()}).dropna()
    if gaps.empty:
        return f"The curves of {subject.model} run over other values."
    if not gaps.any():
        return f"{subject.model} has the same shape for {listed(map(subject.labels.name, gaps.index), 4)}."
    furthest = []
    for name in gaps.index:
        curve, other = shared[name], others[name]
        places = other.grid.places_of(curve.grid.values)
        point = int(np.argmax(np.where(places >= 0, np.abs(curve.mean - other.mean[places]), -1)))
        furthest.append((name, curve.grid.values.iloc[point], other.mean[places[point]], curve.mean[point]))
    name, value, *heights = max(furthest, key=lambda one: abs(one[2] - one[3]))
    own, first = heights_in_words(subject, heights)
    return (
        f"{subject.model} differs most at {subject.labels.equation(name, value)}, with {own} against {first}."
    )
