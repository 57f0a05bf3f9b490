"""Sentences on curves and surfaces: partial dependence, ALE, ICE and expected directions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ihml.core.curves import Curve
from ihml.core.rounding import rounding_error
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed, percent
from ihml.text.phrases import capped, point, row_names

if TYPE_CHECKING:
    from ihml.results.effects import CurvesPart, DirectionsPart, IcePart, SurfacePart


STEADY = 0.85  # a curve "rises" or "falls" if its ends span this share of its range
PARALLEL = 0.001  # curves that part by less than this share of their range


def course(subject: Subject, curve: Curve, quantity: str, *, signed: bool = False) -> str:
    """How ``quantity`` runs along one feature."""
    grid, name = curve.grid, subject.labels.name(curve.grid.feature)
    mean = curve.mean[: grid.known]

    def height(index: Any) -> str:
        return subject.amount(curve.mean[index], signed=signed)

    if len(grid) == 1:
        return f"{name} takes one value only, at which {quantity} is {height(0)}."
    if curve.span <= rounding_error(curve.mean):
        return f"Whatever the value of {name}, {quantity} stays at {height(0)}."
    low, high, last = mean.argmin(), mean.argmax(), grid.known - 1
    if np.ptp(mean) <= rounding_error(mean):
        text = f"At every known value of {name}, {quantity} is {height(0)}"
    elif grid.ordered and abs(mean[last] - mean[0]) >= STEADY * np.ptp(mean):
        text = (
            f"As {name} goes from {point(subject, grid, 0)} to {point(subject, grid, last)}, {quantity} "
            f"{'rises' if mean[last] > mean[0] else 'falls'} from {height(0)} to {height(last)}"
        )
    else:
        text = (
            f"Across {name}, {quantity} is lowest at {point(subject, grid, low)} ({height(low)}) "
            f"and highest at {point(subject, grid, high)} ({height(high)})"
        )
    return text + (f"; where the value is missing it is {height(-1)}." if grid.known < len(grid) else ".")


def courses(subject: Subject, curves: Sequence[Curve], quantity: str, *, signed: bool = False) -> str:
    """The course of the widest curve, then the ranges of the rest."""
    first, *rest = sorted(curves, key=lambda curve: -curve.span)
    moving = [curve for curve in rest if curve.span > rounding_error(curve.mean)]
    flat = [
        subject.labels.name(curve.grid.feature) for curve in rest if curve.span <= rounding_error(curve.mean)
    ]
    sentences = [course(subject, first, quantity, signed=signed)]
    if moving:
        spans = [f"{subject.amount(c.span)} for {subject.labels.name(c.grid.feature)}" for c in moving[:3]]
        less = f", and no more than that for {counted(len(moving) - 3, 'other')}" if len(moving) > 3 else ""
        sentences.append(
            f"From lowest to highest it spans {subject.amount(first.span)}, against {listed(spans)}{less}."
        )
    if flat:
        sentences.append(f"The curve is flat for {listed(flat, 4)}.")
    return " ".join(sentences) + capped(subject, [curve.grid for curve in curves])


def describe_dependence(part: CurvesPart) -> str:
    return courses(part.subject, part.curves, f"the average {part.subject.quantity}")


def describe_surface(part: SurfacePart) -> str:
    subject, quantity = part.subject, f"the average {part.subject.quantity}"
    grids, surface = part.grids, part.surface
    names = [subject.labels.name(grid.feature) for grid in grids]
    if np.ptp(surface) <= rounding_error(surface):
        height = subject.amount(surface.mean())
        return f"Whatever the values of {listed(names)}, {quantity} stays at {height}."

    def corner(flat: Any) -> str:
        places = zip(names, grids, np.unravel_index(flat, surface.shape), strict=True)
        where = listed(f"{name} is {point(subject, grid, index)}" for name, grid, index in places)
        return f"{subject.amount(surface.flat[flat])}, where {where}"

    text = f"T{quantity[1:]} runs from {corner(surface.argmin())}, to {corner(surface.argmax())}."
    others, spans = listed(names[1:]), np.ptp(surface, axis=0)
    shapes = (surface - surface.mean(axis=0)).reshape(len(surface), -1)
    if np.ptp(shapes, axis=1).max() <= np.ptp(surface) / 1000:
        text += f" The effect of {names[0]} does not depend on {others}."
    elif spans.min() < 0.9 * spans.max():
        least, most = (
            subject.amount(span * (span > rounding_error(surface))) for span in (spans.min(), spans.max())
        )
        text += f" Depending on {others}, {names[0]} moves it by as little as {least} or as much as {most}."
    return text + capped(subject, grids)


def describe_ale(part: CurvesPart) -> str:
    quantity = f"the effect on the {part.subject.quantity}"
    return courses(part.subject, part.curves, quantity, signed=True)


def describe_ice(part: IcePart) -> str:
    subject, curves, shares = part.subject, part.curves, part.shares
    centred, alone = part.centred, part.rows_used == 1
    quantity = f"{'change in ' if centred else ''}{subject.quantity}"
    quantity = f"this row's {quantity}" if alone else f"the average {quantity}"
    widest = max(curves, key=lambda curve: curve.span)
    sentences = [course(subject, widest, quantity, signed=centred)]
    if not alone:
        gaps = sorted(((spread_of_shapes(c, shares), c) for c in curves), key=lambda found: -found[0])
        sentences += differences(subject, gaps, shares)
    return " ".join(sentences) + capped(subject, [curve.grid for curve in curves])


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
        f"The curves of the {rows} {which} typically stray {subject.amount(gap)} from an average that spans "
        f"{subject.amount(curve.span * (curve.span > gap * PARALLEL))}."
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
            f"row in twenty it {way} by {subject.amount(first['reversal'])} or more, where predictions "
            f"typically differ by {subject.amount(part.spread)}."
            if first["reversal"]
            else f"Fewer than one row in twenty goes against the expected direction of {first['name']}.",
            f"The largest single step is {subject.amount(first['worst_step'])}, from "
            f"{point(subject, grid, step)} to {point(subject, grid, step + 1)}.",
        ]
        if len(others := broken.drop(first.name)):
            sizes = listed(f"{one.name} ({subject.amount(one.reversal)})" for one in others.itertuples())
            sentences.append(f"The reversals are no larger for {sizes}.")
    if len(kept):
        sentences.append(
            f"At every step of every row tried, the {subject.quantity} keeps to the expected direction of "
            f"{listed(kept['name'])}."
        )
    return " ".join(sentences)
