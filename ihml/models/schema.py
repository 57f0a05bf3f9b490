"""What a fitted model says about its table: which columns, and of which kind."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import Expected, is_a
from ihml.adapters.outside import Columns, OnColumns, Prepared
from ihml.adapters.sklearn import branches, fitted_inputs, members
from ihml.models.unwrap import acting_steps, unwrap

# Where `load_model` notes what a file says of its model and the object does not.
SAVED_WITH = "ihml_saved_with_"


class Arrival(NamedTuple):
    """One of the user's columns on its way through the steps, as yet unchanged but for filled gaps."""

    name: str
    filled: tuple[Any, ...] = ()  # the values that an imputer has replaced


def saved_with(model: Any) -> Mapping[str, Any]:
    if isinstance(model, Prepared):
        inner = saved_with(model.model)
        return ({} if model.steps else dict(inner)) | {"notes": (*inner.get("notes", ()), *model.notes)}
    return getattr(model, "__dict__", {}).get(SAVED_WITH, {})


def declared_columns(model: Any, present: Iterable[str] = ()) -> list[str] | None:
    """The columns that the model uses, in its order, if their names were kept.

    Where its library changes names, they are spelt as in ``present``.
    """
    names = own_columns(model) or saved_with(model).get("columns")
    if not names:
        return None
    stored_name, present = adapter(unwrap(model).first).stored_name, list(present)
    original = {stored_name(name): name for name in present} | {name: name for name in present}
    return [original.get(name, name) for name in names]


def own_columns(model: Any) -> list[str] | None:
    first = unwrap(model).first
    names = adapter(first).columns()
    if names is None:
        return next(map(own_columns, members(first)), None)
    if is_a(first, "sklearn", "ColumnTransformer"):
        return [names[i] for i in sorted({i for branch in branches(first) for i in branch.taken})]
    used = {name for member in members(first) for name in own_columns(member) or names}
    return [name for name in names if name in used] or names


def declared_count(model: Any) -> int | None:
    """How many columns a model without names takes."""
    return adapter(unwrap(model).first).count()


def expectations(model: Any, table: Mapping[str, pd.Series]) -> dict[str, Expected]:
    """By column of ``table``, which holds the model's in their order, as far as the model shows it.

    Only a step that receives the column itself counts. Behind a step that ihml does not know, a later one
    says nothing about the user's columns.
    """
    demands: dict[str, list[Expected | None]] = defaultdict(list)

    def through(part: Any, inputs: list[Arrival | None]) -> list[Arrival | None]:
        for step in [] if isinstance(part, str) else acting_steps(part):
            inputs = one_step(step, inputs) if any(inputs) else []
        return inputs

    def one_step(step: Any, inputs: list[Arrival | None]) -> list[Arrival | None]:
        own = adapter(step)
        kind = own.name if own.is_unaltered else ""
        if isinstance(step, Columns):
            by_name = dict(zip(step.taken, inputs, strict=True))
            note(
                [by_name[name] for name in step.levels],
                [Expected("level", tuple(one)) for one in step.levels.values()],
            )
            return [None if one.source in step.levels else by_name[one.source] for one in step.made]
        if isinstance(step, OnColumns):
            by_name = dict(zip(step.taken, inputs, strict=True))
            through(step.step, [by_name[name] for name in step.some])
            return [None if name in step.outputs else by_name[name] for name in step.made]
        if kind == "ColumnTransformer":
            return side_by_side(step, inputs)
        if kind == "FunctionTransformer" and step.func is None:
            return inputs
        if (
            kind == "SimpleImputer"
            and step.strategy not in ("mean", "median")
            and pd.notna(step.statistics_).all()
        ):
            return [one and one._replace(filled=(*one.filled, step.missing_values)) for one in inputs]
        if kind and members(step):
            for member in members(step):
                note(through(member, inputs), None)
        else:
            columns = [table.get(one.name) if one else None for one in inputs]
            note(inputs, own.inputs(columns) if kind else None)
        return []

    def side_by_side(step: Any, inputs: list[Arrival | None]) -> list[Arrival | None]:
        by_name = {one.name: one for one in inputs if one}
        if len(by_name) == len(inputs):
            inputs = [by_name.get(name) for name in fitted_inputs(step, list(by_name))]
        outputs: list[Arrival | None] = []
        for part, _, taken, made in branches(step):
            kept = through(part, [inputs[i] if i < len(inputs) else None for i in taken])
            outputs += [*kept, *[None] * (made.stop - made.start)][: made.stop - made.start]
        return outputs

    def note(inputs: list[Arrival | None], takes: Sequence[Expected | None] | None) -> None:
        for one, expected in zip(inputs, takes or [None] * len(inputs), strict=False):
            if one and expected and expected.levels is not None:
                expected = expected._replace(levels=(*expected.levels, *one.filled))
            if one:
                demands[one.name].append(expected)

    through(model, [Arrival(name) for name in table])
    return {name: found for name, asked in demands.items() if (found := strictest(asked))}


def strictest(demands: list[Expected | None]) -> Expected | None:
    """Of the steps that receive one column. It is just a number only if it is that to all of them."""
    order = ("category", "level", "code", "text")
    special = [one for one in demands if one and one.kind != "number"]
    if special:
        return min(special, key=lambda one: (one.levels is None, order.index(one.kind)))
    return Expected() if all(demands) else None
