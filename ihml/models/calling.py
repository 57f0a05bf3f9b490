"""How a model is called: from its outermost wrapper, or through the owner's function."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ihml.adapters import adapter
from ihml.adapters.base import Call, Meaning
from ihml.adapters.outside import TRANSFORMS, Prepared, without_steps
from ihml.adapters.sklearn import members
from ihml.core.errors import IhmlError, quoted
from ihml.models.advice import bundled
from ihml.models.forms import Form
from ihml.models.unwrap import unwrap


class Calls(NamedTuple):
    meaning: Meaning
    respond: Call  # gives what `meaning` says
    margin: Call | None = None  # its score before the link
    decide: Call | None = None  # each row's class, where that need not be the one with the highest output
    beside_offset: Call | None = None  # see `Adapter.margin_beside_offset`

    def taking(self, form: Form) -> Calls:
        """The same, for rows as the methods hold them."""
        return Calls(self.meaning, *(call and form.feeding(call) for call in self[1:]))  # type: ignore[arg-type]


def require_fitted(model: Any) -> None:
    model = without_steps(model)
    if advice := bundled(model, lambda key: f"model[{key!r}]"):
        raise advice
    final = adapter(unwrap(model).final)
    if not (callable(model) or hasattr(model, final.method) or hasattr(model, "predict")):
        holds = f" with the keys {quoted(model)}" if isinstance(model, dict) else ""
        raise IhmlError(
            f"The model is a {type(model).__name__}{holds}, which cannot predict. "
            "Give a fitted model, a function or what ihml.load_model makes of a file, or say how to call "
            "it with predict."
        )
    if not final.is_fitted():
        raise IhmlError("The model is not fitted. Call its fit method first, and use or save the result.")


def calls(model: Any, predict: Any = None) -> Calls:
    if isinstance(model, Prepared):
        return around(model, calls(model.model, predict))
    if predict is not None:
        return Calls(Meaning("unsaid"), partial(predict, model))
    steps, final = unwrap(model)
    last = adapter(final)
    meaning = last.meaning()
    # A calibrated or transformed score is still no estimate of the target.
    if scores := [found for one in members(final) if (found := calls(one).meaning).score]:
        meaning = Meaning("score", score=scores[0].score)

    def behind_steps(call: Call | None) -> Call | None:
        return partial(after, steps, call) if steps and call else call

    margin = behind_steps(last.margin)
    respond: Any
    if meaning.kind in ("label", "margins"):
        respond = model.predict if meaning.kind == "label" else margin
    elif final is not model and hasattr(model, last.method):  # a Pipeline or a search answers for itself
        respond = getattr(model, last.method)
    else:
        respond = behind_steps(last.respond)
    decide = model.predict if last.votes else None
    return Calls(meaning, respond, margin, decide, behind_steps(last.margin_beside_offset))


def around(model: Prepared, own: Calls) -> Calls:
    """The calls of the model inside, behind the steps, and with a transformed target undone."""
    if model.transform:
        if own.meaning.kind not in ("amount", "unsaid", "share"):
            raise IhmlError("target_transform goes with a model that predicts an amount. Leave it out.")
        own = Calls(Meaning("amount"), partial(undone, model.transform, own.respond))
    return Calls(own.meaning, *(call and partial(after, model.steps, call) for call in own[1:]))  # type: ignore[arg-type]


def undone(transform: str, respond: Call, table: Any) -> Any:
    return TRANSFORMS[transform][1](np.asarray(respond(table), dtype=float))


def after(steps: Sequence[Any], call: Call, table: Any) -> Any:
    for step in steps:
        table = step.transform(table)
    return call(table)
