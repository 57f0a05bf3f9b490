"""An explainer's predictions beside its target, ready for the metrics."""

import numpy as np

from ihml.core.metrics import LOG_LOSS, RMSE, ROC_AUC, Metric, loss_of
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
    if ex.given_scores is None:
        predicted = rows.prepared(
            "predicted", lambda rows: snap_outputs(ex, ex.engine.predict(rows, out), out)
        )
    else:
        predicted, decide = ex.given_scores[rows.positions], None
    return Outcomes(
        np.full(len(rows), np.nan) if ex.y is None else ex.y[rows.positions],
        predicted,
        rows.weights,
        covered=ex.outputs[:1] if len(ex.classes) == 2 else range(len(ex.classes)),
        rule=ex.rule,
        votes=rows.prepared("votes", lambda rows: decide(rows.frame)) if decide and not ex.rule else None,
        epsilon=precision_of(ex) if ex.classes else DOUBLE,
        exposure=None if ex.exposure is None else ex._exposures(rows),
    )


def own_loss(ex: Explainer) -> Metric:
    """That of the model's family, unless the target has values that the family cannot have."""
    if ex.classes:
        return LOG_LOSS
    power, lowest = ex.model.family.power, np.nanmin(ex.y) if ex.y is not None and ex.has_target else 1
    return RMSE if power and (lowest < 0 or (lowest == 0 and power >= 2)) else loss_of(ex.model.family)


def main_score(ex: Explainer) -> Metric:
    """The one number by which a model is judged."""
    return ROC_AUC if ex.classes else own_loss(ex)


def is_every_labelled_row(ex: Explainer, rows: Rows) -> bool:
    return len(rows) == np.count_nonzero(ex.rows.weights[~np.isnan(ex.require_target("Scoring"))])


def precision_of(ex: Explainer) -> float:
    """The machine epsilon of the model's own probabilities; an engine's are always double."""

    def ask(rows: Rows) -> float:
        answer = ex.model.respond(rows.take(np.r_[0]).frame)
        return SINGLE if np.asarray(answer).dtype == np.float32 else DOUBLE

    return ex.rows.prepared("precision", ask)
