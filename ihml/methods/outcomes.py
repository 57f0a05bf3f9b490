"""An explainer's predictions beside its target, ready for the metrics."""

import numpy as np

from ihml.core.outcomes import DOUBLE, SINGLE, Outcomes
from ihml.core.rows import Rows
from ihml.explainer import Explainer
from ihml.sampling import snap_outputs


def scored_rows(ex: Explainer, *, labelled: bool = True, most: int | None = None) -> Rows:
    """As many rows as the model can afford to predict once, which is nearly always all of them."""
    out = ex.output(every_class=True)
    count = ex.sampling.afford(lambda n: ex.engine.work("swap", n, 1, out), least=5000)
    return ex.sampling.sample(
        min(count, most) if most and ex.sampling.may_sample else count, labelled=labelled
    )


def outcomes(ex: Explainer, rows: Rows) -> Outcomes:
    out, decide = ex.output(every_class=True), ex.model.decide
    return Outcomes(
        np.full(len(rows), np.nan) if ex.y is None else ex.y[rows.positions],
        rows.prepared("predicted", lambda rows: snap_outputs(ex, ex.engine.predict(rows, out), out)),
        rows.weights,
        covered=ex.outputs if len(ex.classes) == 2 else range(len(ex.classes)),
        threshold=ex.model.threshold,
        votes=rows.prepared("votes", lambda rows: decide(rows.frame)) if decide else None,
        epsilon=precision_of(ex) if ex.classes else DOUBLE,
    )


def is_every_labelled_row(ex: Explainer, rows: Rows) -> bool:
    return len(rows) == np.count_nonzero(ex.rows.weights[~np.isnan(ex.require_target("Scoring"))])


def precision_of(ex: Explainer) -> float:
    """The machine epsilon of the model's own probabilities; an engine's are always double."""

    def ask(rows: Rows) -> float:
        answer = ex.model.respond(rows.take(np.r_[0]).frame)
        return SINGLE if np.asarray(answer).dtype == np.float32 else DOUBLE

    return ex.rows.prepared("precision", ask)
