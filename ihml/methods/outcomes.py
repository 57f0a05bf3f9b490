"""An explainer's predictions beside its target, ready for the metrics."""

from typing import Any

import numpy as np
import pandas as pd

from ihml.core.errors import IhmlError
from ihml.core.features import kind_of
from ihml.core.metrics import LOG_LOSS, RMSE, ROC_AUC, Metric, loss_of
from ihml.core.outcomes import DOUBLE, RUNS, SINGLE, Outcomes
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Rows
from ihml.explainer import Explainer
from ihml.models.names import find_column, matches
from ihml.sampling import snap_outputs

MOSTLY_SINGLE = 0.9  # with more ids than this for each row, the order in time says more than they do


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
        event_size=event_size(ex),
        **rows.prepared(("dependence", ex.id_column, ex.time_column), lambda rows: dependence(ex, rows)),
    )


def event_size(ex: Explainer) -> float:
    """The mean of the target where it is above zero, if it is zero everywhere else."""
    if ex.classes or ex.y is None or not ex.has_target or np.nanmin(ex.y) != 0:
        return 0.0
    return float(ex.y[ex.y > 0].mean()) if np.nanmax(ex.y) else 1.0


def dependence(ex: Explainer, rows: Rows) -> dict[str, Any]:
    """The ``ids`` or the ``times`` of `Outcomes`: whichever says which rows are not independent."""
    found: dict[str, Any] = {}
    if time := own_column(ex, ex.time_column):
        times = pd.Series(as_numbers(read_times(ex, time, rows)))
        if times.nunique() >= RUNS:
            found = {"times": (times.rank(method="min", na_option="bottom").to_numpy() - 1) / len(rows)}
    if column := own_column(ex, ex.id_column):
        ids = pd.factorize(ex.table[column].iloc[rows.positions])[0]
        ids[ids < 0] = ids.max() + 1 + np.arange(np.count_nonzero(ids < 0))  # a row without one stands alone
        count = ids.max(initial=-1) + 1
        if count < len(rows) and (not found or RUNS <= count <= MOSTLY_SINGLE * len(rows)):
            found = {"ids": ids}
    return found


def own_column(ex: Explainer, name: str | None) -> str | None:
    """What this table calls a column of the training table, if it has it."""
    return None if name is None else matches([name], ex.table.columns).get(name)


def read_times(ex: Explainer, column: str, rows: Rows) -> pd.Series:
    times = ex.table[find_column(ex.table, column, "time column")].iloc[rows.positions]
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.to_timestamp()
    elif kind_of(times) == "categorical":
        try:
            times = pd.to_datetime(times.astype("string"), format="ISO8601")
        except ValueError:
            raise IhmlError(
                f"The time column {column!r} must hold numbers or dates. Convert it with pandas.to_datetime."
            ) from None
    if times.isna().all():
        raise IhmlError(f"The time column {column!r} is empty. Name another.")
    return times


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
