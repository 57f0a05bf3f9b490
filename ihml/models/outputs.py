"""What a model's numbers are: an amount, a score or probabilities, of which classes, behind which link."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ihml.adapters import adapter
from ihml.adapters.base import Call, class_link
from ihml.core.errors import IhmlError, quoted, unknown
from ihml.core.levels import recognised
from ihml.core.rows import Floats, Ints
from ihml.core.subject import Link
from ihml.core.wording import listed
from ihml.models.advice import MissingSteps, usual_codes
from ihml.models.calling import Calls
from ihml.models.failures import columns_of
from ihml.models.model import SMALLEST_PROBABILITY, Model, to_response
from ihml.models.unwrap import layers, unwrap

ROWS_PER_LABEL = 100
# Labels are paired with outputs only if no other pairing comes within this much log-likelihood.
CLEAR_LEAD = 5.0
ROUNDING = 1e-5  # by which a probability in single precision may pass 0 or 1
UNCALIBRATED = (
    "It gives scores and no probabilities. What this book calls a probability is the logistic "
    "function of its score, which ranks as the model does but is not calibrated."
)
OUTSIDE = "What it gives as probabilities lies outside 0 to 1."
LABEL_ONLY = "It only names a class, which this book counts as a probability of 1 for that class."


def numeric_call(calls: Calls) -> Call:
    """The call that gives the model's output as numbers: probabilities, if it gives margins or a label."""
    kind, classes, *_ = calls.meaning
    if kind == "margins":
        return partial(linked, calls.respond, class_link(len(classes)))
    if kind == "label":
        return lambda table: np.eye(len(classes))[positions(calls.respond, classes, table)]
    return calls.respond


def linked(margin: Call, link: Link, table: Any) -> Floats:
    return to_response(np.asarray(margin(table), dtype=float), link)


def positions(decide: Call, classes: tuple[Any, ...], table: Any) -> Ints:
    return pd.Index(classes).get_indexer(np.ravel(decide(table)))


def interpret(
    source: Any, calls: Calls, probe: pd.DataFrame, y: pd.Series | None, output: Any, of_counts: bool
) -> tuple[Model, list[str]]:
    """The model with its classes and link, and what a reader should know of them."""
    meaning, respond = calls.meaning, numeric_call(calls)
    kind, classes, link = meaning.kind, meaning.classes, meaning.link
    notes = {"margins": [UNCALIBRATED], "label": [LABEL_ONLY]}.get(kind, [])
    answer = respond(probe.copy())
    values = columns_of(answer, len(probe))
    labels = () if y is None else y.dropna().unique()
    if kind == "unsaid":
        kind = apparent_kind(values, labels, of_counts)
        if meaning.is_classifier and kind == "amount" and not (values % 1).any():
            raise IhmlError(
                "The model is a classifier that gives only class numbers, and does not list its classes. "
                "Give the classifier inside it, or have predict return a probability for each class."
            )
    if kind == "share" and (y is None or (are_two_classes(labels) and not of_counts)):
        kind, classes = "probabilities", (0, 1)
    score, margin = meaning.score, calls.margin
    if kind == "probabilities" and (values.min() < -ROUNDING or values.max() > 1 + ROUNDING):
        kind, classes, link, score, margin, notes = "score", (), "identity", "raw score", None, [OUTSIDE]
        if values.shape[1] == 2:  # the second class's says it all
            respond, values = partial(one_output, respond, 1), values[:, 1:]

    if kind == "tags" or (values.shape[1] > 1 and kind in ("amount", "share", "score")):
        position = chosen_output(
            answer, len(classes) or len(answer if isinstance(answer, list) else values.T), output, y
        )
        score = meaning.scores[position] if meaning.scores else score
        respond = partial(one_output, respond, position)
        model = Model(source, respond, overridden=True, picks_output=True, score=score)
        if kind == "tags":
            own = classes[position] if classes else (0, 1)
            model = replace(model, classes=own, link=class_link(len(own)))
        return model, notes + score_notes(score)

    if kind in ("probabilities", "margins", "label"):
        if len(classes) != max(2, values.shape[1]):
            named = isinstance(answer, pd.DataFrame) and values.shape[1] > 1
            classes = tuple(answer.columns if named else range(max(2, values.shape[1])))
        link = "logit" if link == "logit" else class_link(len(classes))
    else:
        classes = ()
    # Some models give a score of another kind, as a support vector machine does beside its probabilities.
    raw = None if margin is None else columns_of(margin(probe.copy()), len(probe))
    agrees = raw is not None and link != "identity" and is_link(raw, values, link)
    adds_on_link = agrees or (link == "log" and raw is None)
    model = Model(
        source,
        respond,
        margin if agrees else None,
        classes,
        link if classes or adds_on_link else "identity",
        "link" if adds_on_link else "response",
        score=score,
    )
    if calls.decide is not None and classes:
        model = replace(model, decide=partial(positions, calls.decide, classes))
    cut_offs = [] if meaning.kind == "unsaid" else [adapter(layer).cut_off() for layer in layers(source)]
    if len(classes) == 2 and (cut_off := next(filter(None, cut_offs), None)):
        threshold = cut_off.value
        if cut_off.on_margin and raw is not None:
            threshold *= adapter(unwrap(source).final).margin_scale
            order = np.argsort(raw[:, -1])
            curve = raw[order, -1], values[order, -1]
            threshold = special.expit(threshold) if agrees else np.interp(threshold, *curve)
        model = replace(model, threshold=float(threshold), decide=None)
    return model, notes + score_notes(score)


def score_notes(score: str) -> list[str]:
    note = f"It gives a {score}, which is no estimate of a target and is not compared with one."
    return [note] if score else []


def apparent_kind(values: Floats, labels: Sequence[Any], of_counts: bool) -> Any:
    """For a function, which says nothing: a classifier only where no other reading makes sense."""
    if of_counts or values.min() < 0 or values.max() > 1:
        return "amount"
    if values.shape[1] > 1:
        return "probabilities" if np.allclose(values.sum(axis=1), 1, atol=1e-3) else "amount"
    return "probabilities" if len(labels) == 2 else "amount"


def are_two_classes(labels: Sequence[Any]) -> bool:
    return len(labels) <= 2 and not any(isinstance(label, float) and label % 1 for label in labels)


def is_link(raw: Floats, values: Floats, link: Link) -> bool:
    values = values[:, -raw.shape[1] :]
    with np.errstate(over="ignore"):
        return raw.shape == values.shape and np.allclose(to_response(raw, link), values, rtol=1e-4, atol=1e-6)


def chosen_output(answer: Any, width: int, output: Any, y: pd.Series | None) -> int:
    names = list(map(str, getattr(answer, "columns", range(width))))
    if output is None:
        raise IhmlError(
            f"The model predicts {width} things at once. Choose one with output: {quoted(names)}."
        )
    for options in (names, list(map(str, range(width)))):
        if str(output) in options:
            return options.index(str(output))
    if y is not None and str(output) == y.name:
        raise IhmlError(f"The model does not name its outputs. Give output as a position, 0 to {width - 1}.")
    raise unknown("output", output, names)


def one_output(respond: Call, position: int, table: Any) -> Any:
    answer = respond(table)
    return answer[position] if isinstance(answer, list) else np.asarray(answer)[:, position]


def with_classes_of(
    model: Model, classes: tuple[Any, ...], own: Floats | None, probe: pd.DataFrame, output: Any
) -> Model:
    """For a classifier with ``classes`` that is called through the owner's function, which only numbers them.

    ``own`` holds the classifier's own probabilities for the probe, if it takes the table as it is.
    """
    given = columns_of(model.respond(probe.copy()), len(probe))
    if model.classes != tuple(range(len(model.classes))) or max(2, given.shape[1]) != len(classes):
        return model
    if given.shape[1] > 1:
        same: Any = np.eye(len(classes), dtype=bool)
        if own is not None:  # the function may put them in another order
            found = np.isclose(given[:, :, None], own[:, None]).all(axis=0)
            same = found if (found.sum(axis=0) == 1).all() and (found.sum(axis=1) == 1).all() else same
        return (
            replace(model, classes=tuple(classes[k] for k in same.argmax(axis=1))) if model.classes else model
        )
    if given.min() < 0 or given.max() > 1:
        return model
    together = 0.0 if own is None else pd.Series(given[:, 0]).corr(pd.Series(own[:, -1]), method="spearman")
    if abs(together) > 0.5:
        second = int(together > 0)
    elif model.classes:  # the target will show it
        return model
    elif output is None or (second := int(recognised([output], classes)[0])) < 0:
        raise IhmlError(
            "predict gives one probability, and nothing shows whose. "
            f"Name its class with output: {quoted(classes)}."
        )
    respond = model.respond if second else partial(complement, model.respond)
    return replace(model, respond=respond, classes=classes, link="logit")


def complement(respond: Call, table: Any) -> Floats:
    return 1 - np.asarray(respond(table), dtype=float)


def with_labels(model: Model, X: pd.DataFrame, y: pd.Series | None, notes: list[str]) -> Model:
    """Name a model's numbered classes after the target's labels, by which of them it predicts."""
    if y is None or not model.classes or model.classes != tuple(range(len(model.classes))):
        return model
    codes, labels = pd.factorize(y, sort=True)
    if len(labels) != len(model.classes) or (recognised(labels, model.classes) >= 0).all():
        return model
    from scipy.optimize import linear_sum_assignment  # slow to load, and seldom needed

    rows = [np.flatnonzero(codes == code)[:ROWS_PER_LABEL] for code in range(len(labels))]
    chances = model(X.take(np.concatenate(rows)).reset_index(drop=True), "response")
    starts = np.cumsum([0, *map(len, rows[:-1])])
    logs, sizes = np.log(chances.clip(SMALLEST_PROBABILITY)), np.array(list(map(len, rows)))
    # Each label counts as much as the rarest, or the commonest class would always get the commonest label.
    fits = np.add.reduceat(logs, starts).T * sizes.min() / sizes  # (outputs, labels)
    order = linear_sum_assignment(fits, maximize=True)[1]
    lead = fits[:, order].diagonal()[:, None] - fits[:, order]
    if (lead + lead.T + np.diag(np.full(len(order), np.inf))).min() < CLEAR_LEAD:
        raise MissingSteps(
            f"The model numbers its classes, and its predictions do not show which of {quoted(labels)} is "
            "which. Its columns may have been scaled or cleaned outside it, which prepare can do too. The "
            "target's codes below are a guess: correct them to those of the training script.",
            {"data": {"codes": {str(y.name): usual_codes(y)}}},
        )
    classes = tuple(labels.take(order).tolist())
    pairs = listed(f"{number} is “{label}”" for number, label in enumerate(classes))
    notes.append(f"It does not name its classes. Going by its predictions, class {pairs}.")
    return replace(model, classes=classes)
