"""Hold the predictions against the owner's own, from a column or kept by the model."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.core.choices import Scale
from ihml.core.errors import IhmlError
from ihml.core.levels import recognised
from ihml.core.outcomes import Rule
from ihml.core.rounding import fits_single_precision
from ihml.core.rows import Floats
from ihml.models.calling import after
from ihml.models.failures import attempt
from ihml.models.frames import numbers
from ihml.models.model import Model
from ihml.models.target import read_exposure
from ihml.models.unwrap import unwrap

ROWS_SHOWN = 3
MOST_DIGITS = 12
LARGEST_LOG = 50
FITTED_TOLERANCE = 1e-3  # a file may hold the exposure with fewer digits than the fit had


class Reproduced(NamedTuple):
    column: str
    rows: int  # that hold a score
    what: str  # such as "probability of “bad”"


class Reading(NamedTuple):
    """One thing that the column may hold."""

    what: str
    own: Floats
    theirs: Floats
    slack: Floats | float


def reproduce(
    model: Model, X: pd.DataFrame, column: pd.Series, predict: Callable[[Scale], Floats]
) -> Reproduced:
    """``predict`` gives every output for the rows of ``X``. Raises an error if any row differs."""
    name, known = str(column.name), column.notna().to_numpy()
    if not known.any():
        raise IhmlError(f"The predictions column {name!r} is empty. Fill it, or leave predictions out.")
    tried = []
    for reading in readings(model, X, column, predict):
        gaps = np.abs(reading.own - reading.theirs)
        differ = np.flatnonzero(known & ~(gaps <= reading.slack))
        if not len(differ):
            return Reproduced(name, int(known.sum()), reading.what)
        tried.append((len(differ), float(np.mean(gaps[known])), differ, reading))
    count, _, differ, (what, own, *_) = min(tried, key=lambda one: one[:2])

    def ours(row: int) -> str:
        return repr(str(model.classes[int(own[row])])) if what == "chosen class" else f"{own[row]:.8g}"

    rows = "; ".join(f"row {row} has {column[row]}, not {ours(row)}" for row in differ[:ROWS_SHOWN])
    raise IhmlError(
        f"The column {name!r} differs from the model's {what} in {count:,} of {known.sum():,} rows: {rows}. "
        f"{common_to(X, differ, known)}The scores were made from another table or model than these. If the "
        "table was cleaned outside the model, give the cleaned table, or make the cleaning a step of the "
        "model. If a column of a text file was read in another way, set data.types."
    )


def require_fitted_values(model: Model, X: pd.DataFrame, y: pd.Series | None) -> None:
    """A model that keeps its fitted values must give them again, if ``X`` holds its training rows."""
    steps, final = unwrap(model.source)
    library = adapter(final)
    if model.overridden or (fitted := library.fitted()) is None:
        return
    kept, given = fitted.design, attempt(lambda rows: after(steps, fitted.design_of, model.form(rows)), X)
    if isinstance(given, Exception):  # these are not its training rows
        return
    has_offset = library.fitted_offset() is not None
    if has_offset:  # another year's table may have the same terms, with other exposures and targets
        if y is None:
            return
        kept = np.column_stack([kept, fitted.target])
        given = np.column_stack([given, pd.to_numeric(y, errors="coerce").astype(float)])
    own = np.reshape(np.asarray(model.respond(X.copy()), dtype=float), (len(X), -1))[:, -1]
    if model.offset and not has_offset:  # it was fitted to rates
        own = own / read_exposure(X, model.exposure)
    theirs = fitted_values_of(given, own, kept, np.reshape(fitted.values, (len(kept), -1))[:, -1])
    if theirs is None:
        return
    differ = np.flatnonzero(abs(own - theirs) > FITTED_TOLERANCE * (abs(theirs) + np.median(abs(theirs))))
    if len(differ):
        rows = "; ".join(
            f"row {row} has {theirs[row]:.8g}, not {own[row]:.8g}" for row in differ[:ROWS_SHOWN]
        )
        remedy = (
            "It was fitted with an exposure or offset. As exposure, name the column that holds the exposure "
            "itself, which is exp(offset) and not its log. If that column is a feature too, set exposure_as: "
            "offset."
            if has_offset
            else "It needs more than its features to predict. Call it through predict."
        )
        raise IhmlError(
            f"The model's fitted values differ from its predictions here in {len(differ):,} of {len(X):,} "
            f"training rows: {rows}. {remedy}"
        )


def fitted_values_of(given: Floats, predicted: Floats, kept: Floats, fitted: Floats) -> Floats | None:
    """The fitted value of each given row; None unless they are the kept rows, or a clear part of them."""
    # Single precision forgives the last digits that a text file loses.
    ours, theirs = (
        pd.Index(pd.util.hash_pandas_object(pd.DataFrame(np.asarray(rows, np.float32) + 0), index=False))
        for rows in (given, kept)
    )
    if ours.sort_values().equals(theirs.sort_values()):  # equal rows are paired from lowest to highest
        return fitted[np.lexsort((fitted, theirs))][np.lexsort((predicted, ours)).argsort()]
    return fitted[theirs.get_indexer(ours)] if theirs.is_unique and ours.isin(theirs).all() else None


def readings(
    model: Model, X: pd.DataFrame, column: pd.Series, predict: Callable[[Scale], Floats]
) -> Iterator[Reading]:
    response = predict("response")
    codes, labels = pd.factorize(column)
    if (
        model.classes
        and len(labels) <= model.width
        and ((places := recognised(labels, model.classes)) >= 0).all()
    ):
        chosen = (
            response.argmax(axis=1) if model.threshold is None else Rule(1, model.threshold).decide(response)
        )
        chosen = model.decide(X) if model.decide else chosen
        yield Reading("chosen class", chosen.astype(float), places[codes].astype(float), 0.0)
        if column.dtype.kind != "f":
            return
    theirs = numbers(column, f"The predictions column {str(column.name)!r} must hold the model's output")
    written = rounding(theirs)
    # A library that sums in single precision gives other last digits on another machine.
    tolerance = 1e-5 if fits_single_precision(response[:, -1]) or model.offset else 1e-6

    def of(what: str, own: Floats) -> Reading:
        return Reading(what, own, theirs, written + tolerance * (abs(own) + np.median(abs(own))))

    if model.classes:
        for position in reversed(range(model.width)):
            yield of(f"probability of “{model.classes[position]}”", response[:, position])
    else:
        yield of("prediction", response[:, 0])
        if response.max() < LARGEST_LOG:  # of a model that was fitted to the log of its target
            yield of("prediction, with its log undone", np.exp(response[:, 0]))
            yield of("prediction, with its log1p undone", np.expm1(response[:, 0]))
    if model.offset:
        yield of("prediction for one unit of exposure", response[:, 0] / read_exposure(X, model.exposure))
    if model.margin is not None and model.width <= 2:
        yield of("score before the link", predict("link")[:, -1])


def rounding(values: Floats) -> Floats:
    """For each value, half a unit in the last place to which the column was written."""
    known = np.isfinite(values)
    sizes = 10 ** np.floor(np.log10(np.where(known & (values != 0), abs(values), 1e-300)))

    def unit(scaled: Floats) -> float:
        for digits in range(MOST_DIGITS):
            parts = scaled[:100] * 10.0**digits, scaled * 10.0**digits
            if all(np.allclose(part, np.round(part), rtol=1e-14, atol=0) for part in parts):
                return 10.0**-digits
        return 0.0

    # A column is written either to so many decimals, or to so many significant digits.
    return np.maximum(unit(values[known]), unit((values / sizes)[known]) * sizes) / 2


def common_to(X: pd.DataFrame, differ: np.ndarray, known: np.ndarray) -> str:
    """A sentence on a value that only the differing rows hold, if there is one that half of them do."""
    if len(differ) > 0.75 * known.sum():  # then any common value would seem to be the cause
        return ""
    best, sentence = len(differ) / 2, ""
    for name, column in X.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        inside, everywhere = (np.bincount(codes[rows], minlength=len(values)) for rows in (differ, known))
        counts = inside * (inside >= 0.9 * everywhere) * ((inside > 1) | pd.isna(values))
        if counts.max() >= best and counts.max():
            best, value = counts.max(), values[counts.argmax()]
            held = "has a gap" if pd.isna(value) or value == "" else f"holds {str(value)!r}"
            sentence = f"In {counts.max():,} of them, {name!r} {held}. "
    return sentence


def read_out_of_fold(column: pd.Series, own: Floats, output: int, classes: Sequence[Any]) -> Floats:
    """Scores from cross-validation, in the shape of the model's ``own``, whose scale they must share."""
    said = f"The out_of_fold column {str(column.name)!r} must hold"
    if len(classes) > 2:
        raise IhmlError("out_of_fold is one column, so it serves a regressor or a model of two classes.")
    what = f"the probability of “{classes[output]}”" if classes else "the prediction"
    scores, like = numbers(column, f"{said} {what}"), own[:, output]
    if len(odd := np.flatnonzero(~((scores >= 0) & (scores <= 1) if classes else np.isfinite(scores)))):
        raise IhmlError(f"{said} {what} for every row, but row {odd[0]} has {column.iloc[odd[0]]}.")
    opposed = np.mean((scores - scores.mean()) * (like - like.mean())) < -0.3 * scores.std() * like.std()
    gap = abs(scores.mean() - like.mean())
    shifted = gap > 0.5 * like.std() or (like.min() > 0 and gap > 0.2 * like.mean())
    if opposed or (shifted and gap > 0.02 * abs(like.mean())):
        direction = ", and runs the other way" if opposed else ""
        raise IhmlError(
            f"{said} {what}. It averages {scores.mean():.3g} where the model averages {like.mean():.3g}"
            f"{direction}. Give it for that class, on that scale, and with "
            "any exposure."
        )
    return (
        np.column_stack([1 - scores, scores] if output else [scores, 1 - scores])
        if classes
        else scores[:, None]
    )
