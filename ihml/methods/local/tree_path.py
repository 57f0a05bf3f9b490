"""The contributions that XGBoost, LightGBM and CatBoost compute themselves, by original column."""

import numpy as np

from ihml.adapters import adapter
from ihml.core.errors import NotApplicable
from ihml.core.rows import Floats, Rows
from ihml.engines.base import Output
from ihml.engines.encoder import Encoder
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.models.calling import after

CELLS_PER_BATCH = 10_000_000


def library_contributions(ex: Explainer, cases: Rows, out: Output) -> tuple[Floats, Floats]:
    """Values (cases, p, o) and the baseline (o,)."""
    model = ex.model
    encoder = None if model.overridden else Encoder(model.source, ex.rows, model.form)

    def contributions(rows: slice) -> Floats | None:
        assert encoder is not None
        return after(
            encoder.steps, adapter(encoder.estimator).contributions, model.form(cases.frame.iloc[rows])
        )

    if encoder is None or contributions(slice(1)) is None:
        raise NotApplicable(
            "Only XGBoost, LightGBM and CatBoost models, behind steps that work column by column, "
            "have contributions of their own."
        )
    if out.scale != "link" and model.link != "identity":
        raise NotApplicable('The library\'s own contributions exist only on the link scale, scale="link".')
    width, p = len(encoder.owner) + 1, len(model.columns)
    values = np.zeros((len(cases), p + 1, len(out.columns)))
    for span in spans(len(cases), CELLS_PER_BATCH // (width * model.width)):
        raw = np.asarray(contributions(span), dtype=float).reshape(len(values[span]), -1, width)
        raw = np.concatenate([-raw, raw], axis=1) if raw.shape[1] < model.width else raw
        np.add.at(
            values[span].swapaxes(0, 1), np.append(encoder.owner, p), raw[:, out.columns].transpose(2, 0, 1)
        )
    baseline = values[0, p]
    if model.offset:
        # The exposure is an offset, which the library does not see.
        mean = ex.sampling.background.shares @ np.log(ex._exposures(ex.sampling.background))
        values[:, p - 1] += ex.engine.predict(cases, out) - values.sum(axis=1) - mean
        baseline = baseline + mean
    return values[:, :p], baseline
