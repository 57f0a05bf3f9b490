"""One way to call any model: a table in, an array of outputs out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ihml.core.choices import Scale
from ihml.core.outcomes import Family
from ihml.core.rows import Floats
from ihml.core.subject import Link

# Keeps the log-odds of a forest's certain votes finite.
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Model:
    """The user's model with what ihml knows about it.

    A regressor has one output. A classifier has one per class, also with two classes, where the
    link scale is ``(-margin, margin)``.
    """

    source: Any  # untouched
    respond: Callable[[Any], Any]  # the model's outermost prediction, for a table of `columns`
    margin: Callable[[Any], Any] | None = None  # its own link-scale prediction, where it has one
    classes: tuple[Any, ...] = ()
    link: Link = "identity"
    additive_scale: Scale = "response"  # on which this kind of model adds up
    columns: tuple[str, ...] = ()  # the features, then the exposure if there is one
    inputs: tuple[str, ...] = ()  # those of them that the source is given, in its order
    exposure: str | None = None
    overridden: bool = False  # called through the user's `predict=`, so its structure says nothing
    picks_output: bool = False  # it is one of several targets, which `output` chose
    offset: bool = False  # whether the exposure multiplies what the source predicts
    form: Any = None  # gives a table of `columns` as the source takes it
    score: str = ""  # the name of an output that is no estimate of the target
    threshold: float | None = None  # its own cut-off, on the probability of the second of two classes
    family: Family = Family()  # noqa: RUF009 (a tuple)
    class_weights: str | None = None  # the setting by which its fit weighed the classes
    decide: Callable[[Any], Any] | None = None  # each row's class, for a model that votes on it
    declared: bool = True  # false where neither the model nor `features=` says which columns it takes

    @property
    def width(self) -> int:
        return len(self.classes) or 1

    def __call__(self, table: Any, scale: Scale) -> Floats:
        """(rows, width) outputs."""
        if scale == "link" and self.margin is not None:
            values = np.asarray(self.margin(table), dtype=float).reshape(table.shape[0], -1)
            return np.hstack([-values, values]) if values.shape[1] < self.width else values
        values = np.asarray(self.respond(table), dtype=float).reshape(table.shape[0], -1)
        if values.shape[1] < self.width:
            values = np.hstack([1 - values, values])
        return values if scale == "response" else to_link(values, self.link)


def to_link(response: Floats, link: Link) -> Floats:
    if link == "identity":
        return response
    if link == "log":
        return np.log(response)
    clipped = np.clip(response, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    if link == "logit":
        return special.logit(clipped)
    return np.log(clipped) - np.log(clipped).mean(axis=-1, keepdims=True)


def to_response(margins: Floats, link: Link) -> Floats:
    if link == "identity":
        return margins
    if link == "softmax":
        return special.softmax(margins, axis=-1)
    return np.exp(margins) if link == "log" else special.expit(margins)
