"""Fit the user's model and table to each other."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters import adapter
from ihml.adapters.base import Call, Expected
from ihml.adapters.formulas import target_function
from ihml.adapters.outside import Prepared
from ihml.core import limits
from ihml.core.errors import IhmlError, quoted
from ihml.core.rows import Floats
from ihml.models.advice import network
from ihml.models.calling import calls
from ihml.models.conform import Conformer
from ihml.models.exposure import with_exposure, without_exposure
from ihml.models.failures import attempt, explained, probe_rows
from ihml.models.forms import Form, forms, index_columns
from ihml.models.frames import is_unnamed
from ihml.models.model import Model
from ihml.models.names import matches
from ihml.models.outputs import interpret, numeric_call, with_classes_of, with_labels
from ihml.models.owner_scores import require_fitted_values
from ihml.models.schema import declared_columns, declared_count, expectations, saved_with
from ihml.models.target import in_words
from ihml.models.unwrap import unwrap

ASK_FOR_FEATURES = "List the model's columns: --features, data.features or Explainer(features=...)."
ASK_FOR_PREDICT = (
    "Check that this is the table that it was made for. If it must be prepared first, say how with "
    "prepare; if the model must be called in another way, with predict."
)


@dataclass(frozen=True)
class Adapted:
    model: Model
    conform: Conformer  # any table of the user's -> `model.columns`, typed for the methods
    table: pd.DataFrame  # the one at hand, with all of its columns
    X: pd.DataFrame  # what `conform` made of it
    notes: tuple[str, ...] = ()  # what a reader should know about how the two were matched
    target_function: str = ""  # which the model's formula applies to the target


def adapt(
    source: Any,
    given: Any,
    table: pd.DataFrame,
    y: pd.Series | None,
    *,
    predict: Callable[..., Any] | None,
    output: Any,
    features: Sequence[str] | None,
    reserved: Sequence[str],
    exposure: str | None,
    exposure_as: str | None,
    target_codes: Mapping[Any, float] | None,
) -> Adapted:
    """``table`` is ``given`` as a DataFrame. ``reserved`` columns are features only if the model says so."""
    notes = list(saved_with(source).get("notes", ()))
    # A function that wraps a model may prepare the table itself, so the model's own demands may not hold.
    known = source if predict is None else None
    inputs, declared = input_columns(source, table, features, reserved, predict is not None, notes)
    columns = (*(name for name in inputs if name != exposure), *([exposure] if exposure else []))
    gathered = source.gathered if isinstance(source, Prepared) else {}
    conform = Conformer(columns, {}, exposure, absent=absent_cells(known, given), gathered=gathered)
    table = table if conform.absent == 0 and not gathered else conform.frame(given)
    if known is not None:
        selected = conform.select(table)
        conform = replace(conform, expected=expected_of(known, {name: selected[name] for name in inputs}))
    X, direct = conform(table), calls(source, predict)
    probe, respond = probe_rows(X), numeric_call(direct)
    named = features is not None or declared_columns(source) is not None
    candidates = forms(known, given, table, X, conform, inputs, named)

    index = index_columns(given) if any(name not in conform.expected for name in inputs) else {}
    if index:  # if the model reads the index, that is a feature like any other
        added = [name for name in index if name not in columns]
        indexed = replace(conform, columns=(*added, *columns), index=tuple(index))
        with_index = indexed(indexed.frame(given))
        if reads_index(respond, candidates[0], index, with_index.loc[probe.index]):
            conform, X, table, probe = indexed, with_index, indexed.frame(given), with_index.loc[probe.index]
            candidates = [replace(candidates[0], index=index)]
            notes.append(f"It reads the table’s index, which this book calls {quoted(index)}.")

    mend = " ".join([*notes, ASK_FOR_PREDICT if declared else ASK_FOR_FEATURES])
    try:
        form = accepted_form(respond, candidates, probe, mend)
    except IhmlError as error:
        if predict is None and (advice := network(source, None if declared else inputs)):
            raise advice from error
        raise
    fed, probe = direct.taking(form), probe.reset_index(drop=True)
    with warnings.catch_warnings(action="ignore"):
        model, said = interpret(source, fed, probe, y, output, exposure is not None)
        notes += said
        if predict is not None:
            model = with_own_classes(replace(model, overridden=True), form, probe, output)
        if target_codes and model.classes:
            model = replace(model, classes=in_words(model.classes, target_codes))
        model = with_labels(model, X, None if model.score else y, notes)
    if not model.overridden and not model.score:
        last = adapter(unwrap(source).final)
        if not model.classes:
            model = replace(model, family=last.family())
        elif setting := last.class_weights():
            model = replace(model, class_weights=setting)
            notes.append(f"It was fitted with class weights ({setting}), which shift its probabilities.")
    if exposure is None:
        notes += without_exposure(model, y is not None)
    elif exposure not in inputs or exposure_as is not None:
        model = with_exposure(model, exposure, exposure_as, fed.beside_offset)
        notes.append(f"Its predictions here are its rate times the exposure, {exposure}.")
    limits.require_within("Classes", len(model.classes), limits.CLASSES, "Explain one through predict.")
    model = replace(
        model, columns=conform.columns, inputs=tuple(inputs), exposure=exposure, form=form, declared=declared
    )
    require_fitted_values(model, X, y)
    function = "" if y is None else target_function(fed.meaning.formula_target, str(y.name))
    return Adapted(model, conform, table, X, tuple(notes), function)


def input_columns(
    source: Any,
    table: pd.DataFrame,
    features: Sequence[str] | None,
    reserved: Sequence[str],
    overridden: bool,
    notes: list[str],
) -> tuple[list[str], bool]:
    """The columns that the model is given, and whether anyone has said which they are."""
    named = None if overridden and features else declared_columns(source, table.columns)
    if named:
        if (
            features
            and not isinstance(source, Prepared)
            and len(matches(named, features)) != max(len(named), len(features))
        ):
            raise IhmlError(f"The model names its own columns, {quoted(named)}. Leave features out.")
        return list(named), True
    if features is not None and (not features or len(set(features)) < len(features)):
        raise IhmlError("features must name at least one column, and each only once.")
    columns = list(features or (name for name in table.columns if name not in reserved))
    count = None if overridden else declared_count(source)
    if count is not None and count != len(columns):
        raise IhmlError(
            f"The model takes {count:,} columns without names, but is given {len(columns):,}. "
            f"{ASK_FOR_FEATURES}"
        )
    if not columns:
        raise IhmlError("The table has no column beside the target. Add the model's features.")
    if count is not None and not features and not is_unnamed(table):
        notes.append(f"It does not name its columns, so it is given the table’s {count:,} in their order.")
    one_text = not overridden and adapter(unwrap(source).first).takes_series
    return columns, count is not None or features is not None or (one_text and len(columns) == 1)


def expected_of(source: Any, columns: dict[str, pd.Series]) -> dict[str, Expected]:
    """Where a model reads codes and kept no levels, the table's own levels hold for every later table too."""
    expected = expectations(source, columns)
    for name, (kind, levels) in expected.items():
        if kind == "category" and levels is None:
            if columns[name].dtype == "category":
                expected[name] = Expected(kind, tuple(columns[name].cat.categories.tolist()))
            elif columns[name].dtype.kind in "iuf":
                expected[name] = Expected("code")
            else:
                raise lost_levels(name)
    return expected


def lost_levels(name: str) -> IhmlError:
    return IhmlError(
        f"The model reads {name!r} by its category codes, and did not keep the levels behind them. Give it "
        "as a pandas categorical with the training levels, in Python or in a Parquet file. For a text file, "
        "set data.types: category if they were this table's levels in sorted order, or number if it holds "
        "the codes."
    )


def absent_cells(source: Any, given: Any) -> float:
    """A zero stands for an absent cell, unless the matrix stores zeros and the model tells the two apart."""
    stores_zeros = sparse.issparse(given) and given.count_nonzero() < given.nnz
    return np.nan if stores_zeros and adapter(unwrap(source).final).absent_is_missing else 0.0


def reads_index(respond: Call, form: Form, index: dict[str, Any], probe: pd.DataFrame) -> bool:
    with_it = attempt(replace(form, index=index).feeding(respond), probe)
    if isinstance(with_it, Exception):
        return False
    without = attempt(form.feeding(respond), probe)
    if isinstance(without, Exception):
        return True
    # A model whose answers change from call to call gets its own message, later.
    return not same(with_it, without) and same(without, attempt(form.feeding(respond), probe))


def same(first: Floats | Exception, second: Floats | Exception) -> bool:
    if isinstance(first, Exception) or isinstance(second, Exception):
        return False
    return first.shape == second.shape and np.allclose(
        first, second, rtol=1e-6, atol=1e-9 * np.abs(first).max()
    )


def accepted_form(respond: Call, candidates: Sequence[Form], probe: pd.DataFrame, mend: str) -> Form:
    errors = []
    for form in candidates:
        answer = attempt(form.feeding(respond), probe)
        if not isinstance(answer, Exception):
            return form
        errors.append(answer)
    raise explained(errors[0], candidates[0].feeding(respond), probe, mend) from errors[0]


def with_own_classes(model: Model, form: Form, probe: pd.DataFrame, output: Any) -> Model:
    """What the model behind the owner's function says of its classes."""
    classes = adapter(unwrap(model.source).final).classes
    if not classes or isinstance(classes[0], tuple):
        return model
    own = attempt(form.feeding(numeric_call(calls(model.source))), probe)
    return with_classes_of(model, classes, None if isinstance(own, Exception) else own, probe, output)


def trial(
    source: Any, predict: Any, expected: Mapping[str, Expected], table: pd.DataFrame
) -> Floats | Exception:
    """The model's answer for a table of just its columns, in the first form that it accepts."""
    conform = Conformer(tuple(table), expected)
    try:
        X = conform(table)
    except IhmlError as error:
        return error
    respond = numeric_call(calls(source, predict))
    for form in forms(None if predict else source, table, table, X, conform, list(table), named=True):
        if not isinstance(answer := attempt(form.feeding(respond), X), Exception):
            break
    return answer
