"""The contributions that XGBoost, LightGBM and CatBoost compute themselves, by original column."""

from typing import Any

import numpy as np

from ..engines.base import Output
from ..engines.encoder import Encoder, dense
from ..engines.threads import spans
from ..errors import NotApplicable
from ..explainer import Explainer
from ..models.unwrap import is_a
from ..rows import Floats, Rows

CELLS_PER_BATCH = 10_000_000


def library_contributions(ex: Explainer, cases: Rows, out: Output) -> tuple[Floats, Floats]:
    """Values (cases, p, o) and the baseline (o,)."""
    model = ex.model
    encoder = None if model.overridden else Encoder(model.source, ex.rows, model.inputs)
    library = next((name for name in LIBRARIES if encoder and is_a(encoder.estimator, name)), None)
    if encoder is None or library is None:
        raise NotApplicable(
            "Only XGBoost, LightGBM and CatBoost models, behind steps that work column by column, "
            "have contributions of their own."
        )
    if out.scale != "link" and model.link != "identity":
        raise NotApplicable('The library\'s own contributions exist only on the link scale, scale="link".')
    width, p = len(encoder.owner) + 1, len(model.columns)
    values = np.zeros((len(cases), p + 1, len(out.columns)))
    for span in spans(len(cases), max(1, CELLS_PER_BATCH // (width * model.width))):
        table = cases.frame[list(model.inputs)].iloc[span]
        for step in encoder.steps:
            table = step.transform(table)
        raw = LIBRARIES[library](encoder.estimator, table).reshape(table.shape[0], -1, width).astype(float)
        raw = np.concatenate([-raw, raw], axis=1) if raw.shape[1] < model.width else raw
        np.add.at(
            values[span].swapaxes(0, 1), np.append(encoder.owner, p), raw[:, out.columns].transpose(2, 0, 1)
        )
    baseline = values[0, p]
    if ex.exposure is not None and ex.exposure not in model.inputs:
        # The exposure is an offset, which the library does not see.
        mean = ex.background.shares @ np.log(ex.background.frame[ex.exposure].to_numpy(dtype=float))
        values[:, p - 1] = ex.engine.predict(cases, out) - values.sum(axis=1) - mean
        baseline = baseline + mean
    return values[:, :p], baseline


def from_xgboost(estimator: Any, table: Any) -> Floats:
    import xgboost

    wrapped = hasattr(estimator, "get_booster")
    booster = estimator.get_booster() if wrapped else estimator
    # The wrapper stops at the best iteration, and a bare Booster does not.
    rounds = int(booster.attr("best_iteration") or -1) + 1 if wrapped else 0
    matrix = xgboost.DMatrix(table, missing=getattr(estimator, "missing", np.nan), enable_categorical=True)
    return booster.predict(matrix, pred_contribs=True, iteration_range=(0, rounds))


def from_lightgbm(estimator: Any, table: Any) -> Floats:
    values = estimator.predict(table, pred_contrib=True)
    return np.hstack([dense(one) for one in values]) if isinstance(values, list) else dense(values)


def from_catboost(estimator: Any, table: Any) -> Floats:
    import catboost

    pool = catboost.Pool(table, cat_features=estimator.get_cat_feature_indices())
    return estimator.get_feature_importance(pool, type="ShapValues")


LIBRARIES = {"xgboost": from_xgboost, "lightgbm": from_lightgbm, "catboost": from_catboost}
