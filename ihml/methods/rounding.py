"""Zeros that arithmetic has blurred: a sum that cancels leaves rounding, which would read as a tiny value."""

import numpy as np
from numpy.typing import ArrayLike

from ihml.engines.base import Output
from ihml.explainer import Explainer
from ihml.core.rows import Floats, Rows

ROUNDING = 1e-12  # of a long sum in double precision, beside its largest term
# A glance at a model takes this many rows where its means come from its structure, and where they do not.
CHEAP_ROWS, COSTLY_ROWS = 4096, 32


def snap_to_zero(values: ArrayLike, size: ArrayLike) -> Floats:
    """Zero where a value is only the rounding of terms as large as ``size``."""
    return np.where(np.abs(values) <= ROUNDING * np.abs(size), 0.0, values)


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
