"""Which rows and random draws an explainer's methods use. Sizes come from counts, never from a clock."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ihml.core.draws import largest_affordable, stratified, stream
from ihml.core.errors import require_choice, require_count
from ihml.core.rounding import snap_to_zero
from ihml.core.rows import Floats, Ints, Rows
from ihml.engines.base import Output
from ihml.models.target import read_weights

if TYPE_CHECKING:
    from ihml.explainer import Explainer

# What one method may spend at effort 1 on 80 columns, in the units of `Engine.work`.
BUDGET = 300_000
# The shared background is at least this large. A Break Down and this many rows' Shapley values must fit.
BACKGROUND_ROWS = 2000
EXPLAINED_ROWS = 100
# However cheap the model, a mean runs over this many cells at most, and about as many are kept for reuse.
SAMPLE_CELLS = 8_000_000
# A probe of a model takes this many rows where its means come from its structure, and where they do not.
CHEAP_ROWS, COSTLY_ROWS = 4096, 32


class Sampling:
    """An explainer's budget, samples and background. For methods to use; no part of the public interface."""

    def __init__(self, ex: Explainer, chosen: Any) -> None:
        """``chosen`` is the user's ``background``: "auto", "all", a number of rows, a table, or its rows."""
        self.ex, self.chosen = ex, chosen

    def random(self, *names: object) -> np.random.Generator:
        return stream(self.ex.seed, *names)

    @property
    def budget(self) -> float:
        """What one method may spend. Narrow rows are cheaper to build and to predict."""
        return BUDGET * self.ex.effort * min(4.0, math.sqrt(80 / len(self.ex.model.columns)))

    @property
    def may_sample(self) -> bool:
        return not (isinstance(self.chosen, str) and self.chosen == "all")

    def afford(self, cost: Callable[[int], float], least: int, most: int | None = None) -> int:
        """How many of ``most`` rows a method may use, given its ``cost`` for a number of rows."""
        most = len(self.ex.rows) if most is None else most
        return largest_affordable(cost, self.budget, least, most) if self.may_sample else most

    def sample(self, count: int, *, labelled: bool = False) -> Rows:
        """At most ``count`` seeded rows, with rare classes kept and weighted back; in the table's order."""
        ex = self.ex
        kept: dict[tuple[int, bool], Rows] = ex.rows.prepared(("samples", ex.seed), lambda _: {})
        if (count, labelled) not in kept:
            usable = ex.rows.weights > 0
            if labelled and ex.y is not None:
                usable &= ~np.isnan(ex.y)
            if sum(map(len, kept.values())) * len(ex.model.columns) > SAMPLE_CELLS:
                kept.clear()
            kept[count, labelled] = self._draw(np.flatnonzero(usable), count)
        return kept[count, labelled]

    def _draw(self, pool: Ints, count: int) -> Rows:
        rows, y = self.ex.rows, self.ex.y
        if count >= len(pool):
            return rows if len(pool) == len(rows) else rows.take(pool)
        order = self.random("rows").permutation(pool)
        if not self.ex.classes or y is None:
            return rows.take(np.sort(order[:count]))
        chosen, factor = stratified(order, np.nan_to_num(y, nan=-1).astype(np.intp), count)
        return rows.take(chosen, rows.weights[chosen] * factor)

    @cached_property
    def background(self) -> Rows:
        """The rows that all attributions share."""
        ex = self.ex
        if isinstance(self.chosen, Rows):
            return self.chosen
        if np.ndim(self.chosen):
            table = ex.conformer.frame(self.chosen)
            return Rows(ex.conformer(table), read_weights(table, ex.weights if ex.weights in table else None))
        if not isinstance(self.chosen, str):
            return self.sample(self.chosen)
        out = ex.output(None)

        def cost(n: int) -> float:
            return ex.engine.work("shapley", EXPLAINED_ROWS, n, out) + ex.engine.work("walk", 1, n, out)

        return self.sample(self.afford(cost, math.ceil(BACKGROUND_ROWS * ex.effort)))

    def background_within(self, cost: Callable[[int], float], least: int) -> Rows:
        """The rows that a mean runs over: those the user chose, else as many as ``cost`` allows."""
        if not isinstance(self.chosen, str):
            return self.background
        most = max(least, int(SAMPLE_CELLS * self.ex.effort / len(self.ex.model.columns)))
        return self.sample(
            self.afford(cost, least, min(most, len(self.ex.rows)) if self.may_sample else None)
        )

    def is_whole(self, rows: Rows) -> bool:
        """Whether ``rows`` is no sample: it is the user's own background table, or all rows that count."""
        given = not np.isscalar(self.chosen) and rows is self.background
        return given or len(rows) >= int(np.count_nonzero(self.ex.rows.weights))


def require_background(chosen: Any) -> None:
    if isinstance(chosen, str):
        require_choice("background", chosen, ("auto", "all"))
    elif np.isscalar(chosen):
        require_count("background", chosen)


def probe_sample(ex: Explainer, out: Output) -> Rows:
    """Seeded rows on which a question costs little, whatever else is asked."""
    return ex.sampling.sample(CHEAP_ROWS if ex.engine.adds_up(out) else COSTLY_ROWS)


def snap_outputs(ex: Explainer, values: Floats, out: Output) -> Floats:
    """The engine's predictions, or means of them, with their zeros restored.

    An engine that adds up the model's parts cancels them against each other. Otherwise only predictions of
    both signs can cancel, so a probability keeps its value however small it is.
    """
    every = ex.output(out.scale, every_class=True)

    def cancelling(rows: Rows) -> float:
        usual = ex.engine.predict(rows, every)
        return np.abs(usual).max() if ex.engine.adds_up(out) else max(0, min(usual.max(), -usual.min()))

    return snap_to_zero(values, probe_sample(ex, out).prepared(("cancelling", ex.engine, every), cancelling))
