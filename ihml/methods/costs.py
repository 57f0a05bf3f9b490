"""What the global methods share: their costs, their tables of curves, their sentences and their bars."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from ihml.core.curves import Curve, Grid
from ihml.engines.base import Output, Question
from ihml.core.errors import IhmlError, require_choice, require_count
from ihml.explainer import Explainer
from ihml.core.rows import Floats
from ihml.core.subject import Subject
from ihml.core.wording import counted, listed
from ihml.methods.effects.grids import POINTS
from ihml.results.base import Result
from ihml.methods.rounding import ROUNDING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

FEWEST_ROWS = 30  # that a mean runs over, whatever the budget
VALUES_PER_CALL = 4_000_000  # bounds the memory of one answer from the engine
HANDLING = 0.0005  # the work of handling one number that the engine returns
# A curve, or a surface, has this share of the budget whatever else is asked for, and so the same rows.
CURVE_SHARE, SURFACE_SHARE = 1 / 6, 1 / 2
STEADY = 0.85  # a curve "rises" or "falls" if its ends span this share of its range


def cost(ex: Explainer, question: Question, rows: int, others: int, out: Output) -> float:
    """The engine's work, and ours on its answer."""
    answers = rows * (others if question == "swap" else 1) * len(out.columns)
    return ex.engine.work(question, rows, others, out) + HANDLING * answers


def curve_cost(ex: Explainer, question: Question, grid: Grid, rows: int, out: Output) -> float:
    """What one curve counts against the budget. Short and extended grids count as default, to share rows."""
    points = max(POINTS, grid.known - len(grid.tails))
    sizes = (points, rows) if question == "average" else (rows, points)
    return cost(ex, question, *sizes, out) / CURVE_SHARE


def remembered(ex: Explainer, *key: Hashable) -> dict[Any, Any]:
    """A store that the calls of one book share. Outside a book, each call has its own."""
    return {} if ex.cache is None else ex.cache.setdefault(key, {})


def batches(items: Sequence[T], values_each: int) -> Iterator[Sequence[T]]:
    size = max(1, VALUES_PER_CALL // values_each)
    return (items[start : start + size] for start in range(0, len(items), size))


def rounding_error(predictions: Floats) -> float:
    """Differences up to this size come from the model's rounding, in single precision or in double."""
    with np.errstate(over="ignore"):
        single = np.array_equal(predictions, predictions.astype(np.float32))
    single = single and bool(np.any(predictions * 4 % 1))  # round numbers fit any precision
    return float(np.abs(predictions).mean()) * (2e-6 if single else ROUNDING)


def feature_names(ex: Explainer, feature: Any) -> list[str]:
    """One feature or several, each checked and named once."""
    several = pd.api.types.is_list_like(feature)
    names = list(dict.fromkeys(map(str, feature if several else [feature])))
    if not names:
        raise IhmlError("Name at least one feature.")
    known = set(ex.features)
    for name in names:
        if name not in known:
            require_choice("feature", name, ex.features)
    return names


def grid_table(grids: Sequence[Grid]) -> pd.DataFrame:
    """The columns ``feature`` and ``value``, grid after grid."""
    names = pd.Index([grid.feature for grid in grids]).repeat([len(grid) for grid in grids])
    alike = len({grid.values.dtype for grid in grids}) == 1
    values = [grid.values if alike else grid.values.astype(object) for grid in grids]
    joined = pd.concat(values, ignore_index=True)
    numeric = all(grid.kind in ("float", "integer") for grid in grids)
    return pd.DataFrame(
        {"feature": names, "value": pd.to_numeric(joined) if numeric and not alike else joined}
    )


def curve_table(curves: Sequence[Curve], column: str) -> pd.DataFrame:
    table = grid_table([curve.grid for curve in curves])
    table[column] = np.concatenate([curve.mean for curve in curves])
    return table


def point(subject: Subject, grid: Grid, index: Any) -> str:
    """A grid point in a sentence."""
    value = grid.values.iloc[index]
    text = subject.labels.value(grid.feature, value)
    return "missing" if pd.isna(value) else f"“{text}”" if isinstance(value, str) else text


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
    flat = [subject.labels.name(curve.grid.feature) for curve in rest if curve.span <= rounding_error(curve.mean)]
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


def capped(subject: Subject, grids: Sequence[Grid]) -> str:
    """A sentence on the levels that were left out, with a space before it; nothing if none were."""
    cut = [
        f"the {grid.known:,} most frequent of the {grid.known + grid.left_out:,} levels of "
        + subject.labels.name(grid.feature)
        for grid in grids
        if grid.left_out
    ]
    return f" Only {listed(cut, 3)} were tried." if cut else ""


def some_of(count: int, total: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} of the {counted(total, noun, plural)}"


def row_names(subject: Subject, table: pd.DataFrame) -> list[str]:
    """The display name of each line's feature, or pair of features."""
    columns = [table[column] for column in ("feature", "feature_2") if column in table]
    return [" × ".join(map(subject.labels.name, names)) for names in zip(*columns, strict=True)]


def with_amounts(subject: Subject, table: pd.DataFrame, column: str) -> str:
    """``a ($3), b ($2) and c ($1)``"""
    pairs = zip(row_names(subject, table), table[column], strict=True)
    return listed(f"{name} ({subject.amount(value)})" for name, value in pairs)


def ranked(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, ascending=False, kind="stable", ignore_index=True)


def bars(result: Result, ax: "Axes | None", column: str, label: str, top: int, **style: Any) -> "Axes":
    """Ranked bars of one column of every part's table."""
    from ihml.plots.bars import ranked_bars

    require_count("top", top)
    series = {}
    for name, part in result._drawn().items():
        table = part.table.assign(name=row_names(part.subject, part.table), value=part.table[column])
        series[name] = table
    return ranked_bars(ax, series, label, top=top, **style)
