"""How an exposure enters the predictions of a model of counts or amounts."""

from dataclasses import replace

import numpy as np

from ihml.adapters import adapter
from ihml.adapters.base import Call
from ihml.core.errors import IhmlError
from ihml.models.model import Model
from ihml.models.target import read_exposure
from ihml.models.unwrap import unwrap


def with_exposure(model: Model, exposure: str, exposure_as: str | None, beside_offset: Call | None) -> Model:
    """The model's rate times the exposure."""
    if model.classes:
        raise IhmlError("An exposure goes with a model of counts or amounts, not with a classifier.")
    rate, margin = model.respond, model.margin
    # To most libraries the two ways are one. In XGBoost, an offset takes the place of the starting value.
    if beside_offset is not None and model.link == "log":
        if exposure_as is None:
            raise IhmlError(
                f"XGBoost does not record how the exposure {exposure!r} entered its fit. Say so with "
                "exposure_as: 'offset' if its log was the base_margin, or 'rate' if the target was divided "
                "by it."
            )
        if exposure_as == "offset":
            rate, margin = lambda table: np.exp(beside_offset(table)), beside_offset
    elif exposure_as == "offset" and model.link != "log" and not model.overridden:
        raise IhmlError(
            "exposure_as 'offset' needs a model with a log link, and this one has none. "
            "If it predicts a rate, use 'rate'."
        )

    def plus_offset(margin: Call) -> Call:
        return lambda table: np.ravel(margin(table)) + np.log(read_exposure(table, exposure))

    return replace(
        model,
        respond=lambda table: np.ravel(rate(table)) * read_exposure(table, exposure),
        margin=margin and plus_offset(margin),
        offset=True,
    )


def without_exposure(model: Model, has_target: bool) -> list[str]:
    """A note for a model that is known to have been fitted with one; or a refusal, where scores would be
    wrong.
    """
    column = None if model.overridden else adapter(unwrap(model.source).final).fitted_offset()
    if column is None:
        return []
    if not has_target:
        return ["It was fitted with an exposure or offset. None is given here, so that counts as a unit."]
    if model.link != "log":
        raise IhmlError("The model was fitted with an offset. Call it with that offset, through predict.")
    likely = f", which looks like {column!r}" if column else ""
    raise IhmlError(
        "The model was fitted with an exposure, or its log as an offset, and without that it does not "
        f"predict the target. Name the column{likely}: exposure, or --exposure."
    )
