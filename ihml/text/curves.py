"""Words for the shape of one curve."""

from typing import Any, Literal

import numpy as np

from ihml.core.curves import Curve
from ihml.core.quantiles import as_numbers
from ihml.core.rounding import rounding_error
from ihml.core.subject import Subject
from ihml.text.phrases import point

Trend = Literal["flat", "by level", "rises", "falls", "rises, then falls", "falls, then rises", "uneven"]
STEADY = 0.6  # a curve rises or falls if its ends span this share of its range
BULK = 0.8  # of a change, where a sentence says "steeply"
MARGIN, NARROW = 0.15, 0.35  # of the axis: a step has that much room on each side, and is this wide at most
APART = 0.12  # two models' curves differ from this typical gap on, as a share of the widest curve's range


def trend(curve: Curve) -> Trend:
    """Over the known values."""
    mean = curve.mean[: curve.grid.known]
    if len(mean) < 2 or np.ptp(mean) <= rounding_error(mean):
        return "flat"
    if not curve.grid.ordered:
        return "by level"
    if abs(mean[-1] - mean[0]) >= STEADY * np.ptp(mean):
        return "rises" if mean[-1] > mean[0] else "falls"
    least, ends = (1 - STEADY) * np.ptp(mean), mean[[0, -1]]
    peak, trough = mean.max() - ends.max() >= least, ends.min() - mean.min() >= least
    return "uneven" if peak == trough else "rises, then falls" if peak else "falls, then rises"


def where_steep(subject: Subject, curve: Curve) -> str:
    """Of a curve that rises or falls: the part of the axis that has most of the change, if one has."""
    grid, mean = curve.grid, curve.mean[: curve.grid.known]
    if grid.categorical or grid.known < 5:
        return ""
    done, places = (mean - mean[0]) / (mean[-1] - mean[0]), as_numbers(grid.values)[: grid.known]
    places = (places - places[0]) / np.ptp(places)
    start, end = np.flatnonzero(done <= 1 - BULK)[-1], np.flatnonzero(done >= BULK)[0]
    if MARGIN <= places[start] < places[end] <= min(1 - MARGIN, places[start] + NARROW):
        return f", mostly between {point(subject, grid, start)} and {point(subject, grid, end)}"
    if places[end] <= 0.5:
        return f", steeply up to {point(subject, grid, end)} and little after that"
    return (
        f", little up to {point(subject, grid, start)} and steeply after that" if places[start] >= 0.5 else ""
    )


def course(subject: Subject, curve: Curve, quantity: str, name: str = "", *, signed: bool = False) -> str:
    """How ``quantity`` runs along one feature, in a sentence that starts with a small letter."""
    grid, name = curve.grid, name or subject.labels.name(curve.grid.feature)
    mean, way = curve.mean[: grid.known], trend(curve)
    rough = len(mean) < 2 or subject.about(mean.min()) != subject.about(mean.max())

    def height(index: Any) -> str:
        return (subject.about if rough else subject.amount)(curve.mean[index], signed=signed)

    def at(index: Any) -> str:
        return point(subject, grid, index)

    if len(grid) == 1:
        return f"with {name} at its only value, {quantity} is {height(0)}."
    if curve.is_flat:
        return f"whatever {name} is, {quantity} stays at {height(0)}."
    low, high, last = mean.argmin(), mean.argmax(), grid.known - 1
    along = f"as {name} goes from {at(0)} to {at(last)}, {quantity}"
    if way == "flat":
        text = f"wherever {name} is known, {quantity} is {height(0)}"
    elif way in ("rises", "falls"):
        text = f"{along} {way} from {height(0)} to {height(last)}{where_steep(subject, curve)}"
    elif way in ("by level", "uneven"):
        text = (
            f"{quantity} runs from {height(low)} where {name} is {at(low)} to {height(high)} for {at(high)}"
        )
    else:
        (first, second), turn = way.split(", then "), high if way.startswith("rises") else low
        text = (
            f"{along} {first} from {height(0)} to {height(turn)} at {at(turn)}, then {second} to "
            f"{height(last)}"
        )
    return text + (f"; without a value, it is {height(-1)}." if grid.known < len(grid) else ".")


def direction(subject: Subject, curve: Curve) -> str:
    """In a few words, for a table."""
    way, grid = trend(curve), curve.grid
    if way == "by level":
        return f"highest for {point(subject, grid, curve.mean[: grid.known].argmax())}"
    if way == "flat" and grid.known and not curve.is_flat:
        return f"{'higher' if curve.mean[-1] > curve.mean[0] else 'lower'} where missing"
    return way


def differ(curve: Curve, other: Curve, widest: float) -> bool:
    """Whether two models' curves part where the rows lie, whatever their levels."""
    points = curve.grid.values.astype(object).reset_index(drop=True).to_frame("value").reset_index()
    shared = points.merge(other.grid.values.astype(object).to_frame("value").reset_index(), on="value")
    own, theirs = shared["index_x"].to_numpy(), shared["index_y"].to_numpy()
    gaps, shares = curve.mean[own] - other.mean[theirs], curve.grid.shares[own]
    if not shares.sum():
        return False
    gaps = gaps - np.average(gaps, weights=shares)
    return bool(np.sqrt(np.average(gaps**2, weights=shares)) > APART * widest + rounding_error(curve.mean))
