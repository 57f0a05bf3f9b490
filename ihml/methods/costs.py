"""What a question to the engine costs, and how a method's budget is shared."""

from collections.abc import Iterator, Sequence

from ihml.core.curves import Grid
from ihml.engines.base import Output, Question
from ihml.explainer import Explainer
from ihml.methods.effects.grids import POINTS

FEWEST_ROWS = 30  # that a mean runs over, whatever the budget
VALUES_PER_CALL = 4_000_000  # bounds the memory of one answer from the engine
HANDLING = 0.0005  # the work of handling one number that the engine returns
# A curve, or a surface, has this share of the budget whatever else is asked for, and so the same rows.
CURVE_SHARE, SURFACE_SHARE = 1 / 6, 1 / 2


def cost(ex: Explainer, question: Question, rows: int, others: int, out: Output) -> float:
    """The engine's work, and ours on its answer."""
    answers = rows * (others if question == "swap" else 1) * len(out.columns)
    return ex.engine.work(question, rows, others, out) + HANDLING * answers


def curve_cost(ex: Explainer, question: Question, grid: Grid, rows: int, out: Output) -> float:
    """What one curve counts against the budget. Short and extended grids count as default, to share rows."""
    points = max(POINTS, grid.known - len(grid.tails))
    sizes = (points, rows) if question == "average" else (rows, points)
    return cost(ex, question, *sizes, out) / CURVE_SHARE


def batches[T](items: Sequence[T], values_each: int) -> Iterator[Sequence[T]]:
    size = max(1, VALUES_PER_CALL // values_each)
    return (items[start : start + size] for start in range(0, len(items), size))
