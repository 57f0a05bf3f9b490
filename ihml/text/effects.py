"""Sentences on curves and surfaces: partial dependence, ALE, ICE and expected directions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ihml.core.curves import MOST_PANELS, Curve, Grid, levels_as_lines, levels_drawn
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed, percent, sentence_case
from ihml.text.curves import course, differ, trend
from ihml.text.phrases import capped, point, row_names

if TYPE_CHECKING:
    from ihml.results.directions import DirectionsPart
    from ihml.results.effects import CurvesPart, SurfacePart
    from ihml.results.ice import IcePart


PARALLEL = 0.001  # curves that part by less than this share of their range


def drawn(curves: Sequence[Curve]) -> list[Curve]:
    """As far as a figure of them goes, the widest first."""
    return sorted((curve.drawn(len(curves)) for curve in curves[:MOST_PANELS]), key=lambda curve: -curve.span)


def courses(subject: Subject, curves: Sequence[Curve], quantity: str, *, signed: bool = False) -> str:
    """The course of the widest curve, then the way that the others go."""
    first, *rest = drawn(curves)
    name, ways = subject.labels.name, defaultdict[str, list[str]](list)
    if rest and not first.is_flat:
        text = f"The widest curve is that of {name(first.grid.feature)}: "
        text += course(subject, first, quantity, "it", signed=signed)
    else:
        text = sentence_case(course(subject, first, quantity, signed=signed))
    for curve in rest:
        way = trend(curve)
        if way in ("rises", "falls") or curve.is_flat:
            ways[way].append(name(curve.grid.feature))
    words = {"rises": "rises with", "falls": "falls with", "flat": "is flat for"}
    if told := [f"{words[way]} {listed(ways[way], 5)}" for way in words if ways[way]]:
        text += f" Of the others, the curve {'; it '.join(told)}."
    return text + capped(subject, [first.grid])


def contrast_curves(subject: Subject, curves: Sequence[Curve], others: Mapping[str, Curve]) -> str:
    """``subject`` and ``others`` are those of the second model."""
    widest = max(curve.span for curve in curves)
    shared = [one for one in curves if one.grid.feature in others]
    apart = [one.grid.feature for one in shared if differ(one, others[one.grid.feature], widest)]
    if not shared:
        return f"{subject.model} does not use {'these features' if curves[1:] else 'this feature'}."
    if not apart:
        named = listed(subject.labels.name(one.grid.feature) for one in shared)
        return f"{subject.model} agrees in shape on {named if len(shared) < 3 else 'all of these'}."
    names = listed(map(subject.labels.name, apart), 4)
    return (
        f"{subject.model} {'agrees in shape, except' if len(apart) < len(shared) / 2 else 'differs'} on "
        f"{names}."
    )


def describe_dependence(part: CurvesPart) -> str:
    return courses(part.subject, part.curves, f"the average {part.subject.quantity}")


def drawn_surface(part: SurfacePart) -> tuple[list[Grid], Floats]:
    """The points that its usual figure is sure to show."""
    lines = sum(grid.categorical for grid in part.grids) == 1
    points = [
        grid.drawn(levels_as_lines(grid) - (grid.known < len(grid)) if lines else levels_drawn(2))
        for grid in part.grids
    ]
    return [grid.take(own) for grid, own in zip(part.grids, points, strict=True)], part.surface[
        np.ix_(*points)
    ]


def dependence_on_others(part: SurfacePart) -> tuple[float, float]:
    """The least and the most by which the first feature moves the surface. Equal if it is always the same."""
    surface = drawn_surface(part)[1]
    spans = np.ptp(surface, axis=0)
    return tuple(float(one * (one > rounding_error(surface))) for one in (spans.min(), spans.max()))  # type: ignore[return-value]


def describe_surface(part: SurfacePart) -> str:
    subject, quantity = part.subject, f"the average {part.subject.quantity}"
    grids, surface = drawn_surface(part)
    names = [subject.labels.name(grid.feature) for grid in grids]
    if np.ptp(surface) <= rounding_error(surface):
        return f"Whatever the values of {listed(names)}, {quantity} stays at {subject.about(surface.mean())}."
    places = zip(names, grids, np.unravel_index(surface.argmax(), surface.shape), strict=True)
    where = listed(f"{name} is {point(subject, grid, index)}" for name, grid, index in places)
    text = f"{sentence_case(quantity)} is highest, {subject.about(surface.max())}, where {where}."
    others, (least, most) = listed(names[1:]), dependence_on_others(part)
    shapes = (surface - surface.mean(axis=0)).reshape(len(surface), -1)
    if np.ptp(shapes, axis=1).max() <= np.ptp(surface) / 1000:
        text += f" The effect of {names[0]} does not depend on {others}."
    elif least < 0.9 * most:
        text += (
            f" Depending on {others}, {names[0]} moves it by as little as {subject.distance(least)} or as "
            f"much as {subject.distance(most)}."
        )
    else:
        text += f" Whatever {others} is, {names[0]} moves it by about {subject.distance(most)}."
    return text + capped(subject, grids)


def contrast_surfaces(other: SurfacePart) -> str:
    subject = other.subject
    sizes = " to ".join(dict.fromkeys(map(subject.distance, dependence_on_others(other))))
    return f"In {subject.model}, {subject.labels.name(other.grids[0].feature)} moves it by {sizes}."


def describe_ale(part: CurvesPart) -> str:
    quantity = f"the effect on the {part.subject.quantity}"
    return courses(part.subject, part.curves, quantity, signed=True)


def describe_ice(part: IcePart) -> str:
    subject, curves, centred = part.subject, drawn(part.curves), part.centred
    quantity = f"{'change in ' if centred else ''}{subject.quantity}"
    if part.rows_used == 1:
        return courses(subject, part.curves, f"this row’s {quantity}", signed=centred)
    gaps = sorted(((spread_of_shapes(one, part.shares), one) for one in curves), key=lambda found: -found[0])
    opening = sentence_case(course(subject, curves[0], f"the average {quantity}", signed=centred))
    return " ".join([opening, *differences(subject, gaps, part.shares)]) + capped(subject, [curves[0].grid])


def contrast_ice(other: IcePart) -> str:
    gap, curve = max(
        ((spread_of_shapes(one, other.shares), one) for one in drawn(other.curves)), key=lambda x: x[0]
    )
    subject = other.subject
    if not gap:
        return f"The curves of {subject.model} are parallel."
    return (
        f"Those of {subject.model} differ most for {subject.labels.name(curve.grid.feature)}, typically by "
        f"{subject.distance(gap)}."
    )


def spread_of_shapes(curve: Curve, shares: Floats) -> float:
    """The root mean square gap between the rows' curves and their average, once all are level with it."""
    gaps = curve.lines - curve.mean
    gap = float(np.sqrt(np.sum(gaps.var(axis=1) * shares)))
    return gap if gap > max(rounding_error(curve.lines), PARALLEL * curve.span) else 0.0


def differences(subject: Subject, gaps: Sequence[tuple[float, Curve]], shares: Floats) -> list[str]:
    """Sentences on how far the rows' curves differ from the average, the widest gap first."""
    (gap, curve), rows = gaps[0], counted(len(shares), "row")
    if not gap:
        return [f"The curves of the {rows} are parallel, so the average speaks for each of them."]
    name = subject.labels.name(curve.grid.feature)
    which = f"differ most in shape for {name}, where they" if len(gaps) > 1 else "differ in shape: they"
    sentences = [
        f"The curves of the {rows} {which} typically stray {subject.distance(gap)} from an average that "
        f"spans {subject.distance(curve.span * (curve.span > gap * PARALLEL))}."
    ]
    last = curve.grid.known - 1
    if curve.grid.ordered and last > 0:
        change, rounding = curve.lines[:, last] - curve.lines[:, 0], rounding_error(curve.lines)
        up, down = (float(np.average(way > rounding, weights=shares)) for way in (change, -change))
        if up and down:
            sentences.append(f"From end to end, {percent(up)} of them rise and {percent(down)} fall.")
    if parallel := [subject.labels.name(other.grid.feature) for size, other in gaps if not size]:
        sentences.append(f"They are parallel for {listed(parallel, 4)}.")
    return sentences


def describe_directions(part: DirectionsPart) -> str:
    subject, table = part.subject, part.table.assign(name=row_names(part.subject, part.table))
    kept, broken = table[table["share"] == 0], table[table["share"] > 0]
    sentences = []
    if len(broken):
        first = broken.sort_values(["reversal", "worst_step"], ascending=False, kind="stable").iloc[0]
        grid, step = part.steps[first["feature"]]
        way = "falls" if first["direction"] == "increasing" else "rises"
        sentences = [
            f"The {subject.quantity} goes against the expected direction most for {first['name']}: in one "
            f"row in twenty it {way} by {subject.distance(first['reversal'])} or more, where predictions "
            f"typically differ by {subject.distance(part.spread)}."
            if first["reversal"]
            else f"Fewer than one row in twenty goes against the expected direction of {first['name']}.",
            f"The largest single step is {subject.distance(first['worst_step'])}, from "
            f"{point(subject, grid, step)} to {point(subject, grid, step + 1)}.",
        ]
        if len(others := broken.drop(first.name)):
            sentences.append(f"The reversals are no larger for {listed(others['name'])}.")
    if len(kept):
        sentences.append(
            f"At every step of every row tried, the {subject.quantity} keeps to the expected direction of "
            f"{listed(kept['name'])}."
        )
    return " ".join(sentences)


def contrast_directions(other: DirectionsPart) -> str:
    broken = row_names(other.subject, other.table[other.table["share"] > 0])
    if not broken:
        return f"{other.subject.model} keeps to every expected direction."
    worst = other.subject.distance(other.table["reversal"].max())
    return f"{other.subject.model} goes back on {listed(broken)}, by {worst} at most in 19 of 20 rows."
