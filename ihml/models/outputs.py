"""What a model's numbers are: an amount or probabilities, of which classes, and behind which link."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import IhmlError, quoted, unknown
from ..rows import Floats
from ..subject import Link
from ..wording import listed
from .calling import Call, Calls, after, from_booster, has_log_link, own_classes
from .conform import recognised
from .model import SMALLEST_PROBABILITY, Model, to_response
from .unwrap import is_a, unwrap

ROWS_PER_LABEL = 100
# Labels are paired with outputs only if no other pairing comes within this much log-likelihood.
CLEAR_LEAD = 5.0
THRESHOLD_WRAPPERS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def columns_of(values: Any, count: int) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise IhmlError(
            "The model returns labels or other things that are not numbers. Have it return probabilities."
        ) from None
    if numbers.shape[:1] != (count,):
        raise IhmlError(
            f"The model returned the shape {numbers.shape} for {count} rows. It must give one "
            "prediction, or one row of probabilities, for each row."
        )
    return numbers.reshape(count, -1)


def are_probabilities(values: Floats) -> bool:
    whole = values.shape[1] == 1 or np.allclose(values.sum(axis=1), 1, atol=1e-3)
    return bool(whole and values.min() >= 0 and values.max() <= 1)


def examined(
    source: Any, calls: Calls, probe: pd.DataFrame, y: pd.Series | None, output: Any, notes: list[str]
) -> Model:
    """The model with its classes and link, which are read off its answers for the ``probe`` rows."""
    respond, margin = calls
    classes, count = own_classes(source), len(probe)
    raw = None if margin is None else columns_of(margin(probe), count)
    if respond is None:
        respond = stand_in_for_probabilities(source, margin, raw, classes, notes)
    answer = respond(probe.copy())
    values = columns_of(answer, count)
    if raw is not None and raw.shape[1] > values.shape[1] and not classes:  # it names only the winner
        respond, values = partial(linked, margin, "softmax"), to_response(raw, "softmax")
    link: Link | None = "log" if has_log_link(source) else None
    if raw is not None:
        link = link_between(raw, values[:, -raw.shape[1] :])
        margin = margin if link else None

    labels = () if y is None else y.dropna().unique()
    regressor = is_a(unwrap(source).final, "sklearn", "RegressorMixin")
    if not are_probabilities(values) or regressor:
        classes = ()
    elif values.shape[1] > 1 and len(classes) != values.shape[1]:
        classes = tuple(answer.columns if isinstance(answer, pd.DataFrame) else range(values.shape[1]))
    elif values.shape[1] == 1 and len(classes) != 2:
        classes = (0, 1) if len(labels) == 2 or (link == "logit" and len(labels) < 2) else ()
    if classes:
        usual: Link = "logit" if len(classes) == 2 else "softmax"
        margin = margin if link == usual else None
        model = Model(source, respond, margin, classes, usual, "link" if margin else "response")
        thresholded = is_a(unwrap(source).final, "sklearn", *THRESHOLD_WRAPPERS)
        return replace(model, decide=partial(decided, source, classes)) if thresholded else model
    if values.shape[1] > 1:
        position = chosen_output(answer, values.shape[1], output, y)
        return Model(source, partial(one_output, respond, position), overridden=True)
    return Model(source, respond, margin, (), link or "identity", "link" if link else "response")


def link_between(raw: Floats, values: Floats) -> Link | None:
    """The link that turns the raw scores into the predictions, unless they are the same or none does."""
    links: tuple[Link, ...] = ("identity", "log", "logit") if raw.shape[1] == 1 else ("softmax",)
    with np.errstate(over="ignore"):
        fits = (link for link in links if np.allclose(to_response(raw, link), values, rtol=1e-4, atol=1e-6))
        link = next(fits, None) if raw.shape == values.shape else None
    return None if link == "identity" else link


def stand_in_for_probabilities(
    source: Any, margin: Call | None, raw: Floats | None, classes: tuple[Any, ...], notes: list[str]
) -> Call:
    if raw is not None and raw.shape[1] == (len(classes) if len(classes) > 2 else 1):
        notes.append(
            "It gives scores and no probabilities. What this book calls a probability is the logistic "
            "function of its score, which ranks and decides as the model does but is not calibrated."
        )
        return partial(linked, margin, "logit" if len(classes) == 2 else "softmax")
    notes.append("It only names a class, which this book counts as a probability of 1 for that class.")
    return lambda table: np.eye(len(classes))[decided(source, classes, table)]


def linked(margin: Any, link: Link, table: Any) -> Floats:
    return to_response(np.asarray(margin(table), dtype=float), link)


def decided(source: Any, classes: tuple[Any, ...], table: Any) -> Any:
    return pd.Index(classes).get_indexer(np.ravel(source.predict(table)))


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


def one_output(respond: Call, position: int, table: Any) -> Floats:
    return np.asarray(respond(table))[:, position]


def with_labels(model: Model, X: pd.DataFrame, y: pd.Series | None, notes: list[str]) -> Model:
    """Name a model's numbered classes after the target's labels, by which of them it predicts."""
    if y is None or model.classes != tuple(range(len(model.classes))):
        return model
    codes, labels = pd.factorize(y, sort=True)
    if len(labels) != len(model.classes) or (recognised(labels, model.classes) >= 0).all():
        return model
    from scipy.optimize import linear_sum_assignment  # slow to load, and seldom needed

    rows = [np.flatnonzero(codes == code)[:ROWS_PER_LABEL] for code in range(len(labels))]
    chances = model(X.take(np.concatenate(rows)).reset_index(drop=True), "response")
    starts = np.cumsum([0, *map(len, rows[:-1])])
    fits = np.add.reduceat(np.log(chances.clip(SMALLEST_PROBABILITY)), starts).T  # (outputs, labels)
    order = linear_sum_assignment(fits, maximize=True)[1]
    lead = fits[:, order].diagonal()[:, None] - fits[:, order]
    if (lead + lead.T + np.diag(np.full(len(order), np.inf))).min() < CLEAR_LEAD:
        raise IhmlError(
            f"The model numbers its classes, and its predictions do not show which of {quoted(labels)} "
            "is which. Give the target as the numbers that it was fitted to."
        )
    classes = tuple(labels.take(order).tolist())
    pairs = listed(f"{number} is “{label}”" for number, label in enumerate(classes))
    notes.append(f"It does not name its classes. Going by its predictions, class {pairs}.")
    return replace(model, classes=classes)


def with_exposure(
    model: Model, exposure: str, X: pd.DataFrame, y: Floats | None, feed: Callable[[Call], Call]
) -> Model:
    """For a model that does not take the exposure as a column: its rate times the exposure."""
    if model.classes:
        raise IhmlError("An exposure goes with a model of counts or amounts, not with a classifier.")

    def times(rate: Call) -> Call:
        return lambda table: np.ravel(rate(table)) * table[exposure].to_numpy(dtype=float)

    def plus(margin: Call) -> Call:
        return lambda table: np.ravel(margin(table)) + np.log(table[exposure].to_numpy(dtype=float))

    scaled = replace(model, respond=times(model.respond), margin=model.margin and plus(model.margin))
    steps, final, _ = unwrap(model.source)
    if not (is_a(final, "xgboost") and model.link == "log"):
        return scaled
    # XGBoost is fitted either to rates, or with the exposure in the place of its own starting value.
    unit = feed(partial(after, steps, partial(from_zero, final)))
    offset = replace(model, respond=times(lambda table: np.exp(unit(table))), margin=plus(unit))
    if y is None:
        raise IhmlError("An exposure can enter an XGBoost model in two ways. Give the target, to tell which.")
    known = ~np.isnan(y)
    candidates: Sequence[Model] = (offset, scaled)
    return min(candidates, key=lambda one: abs(np.log(one(X, "response")[known].sum() / y[known].sum())))


def from_zero(model: Any, table: Any) -> Floats:
    predict = model.predict if hasattr(model, "get_booster") else partial(from_booster, model)
    return predict(table, base_margin=np.zeros(table.shape[0]), output_margin=True)
