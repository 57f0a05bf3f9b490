"""Put a training script's own steps in front of its model: codes, dummies, then prepare."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import is_a
from ihml.adapters.outside import TRANSFORMS, Columns, Function, Made, Prepared
from ihml.core.errors import IhmlError, quoted, require_choice
from ihml.core.levels import recognised
from ihml.core.wording import MISSING, listed
from ihml.models import dummies
from ihml.models.advice import unnamed_dummies
from ihml.models.chain import Chain, Roles, rows_of_levels, sorted_levels, words_for_numbers
from ihml.models.frames import is_unnamed, plain
from ihml.models.names import find_column, matches
from ihml.models.schema import declared_columns, declared_count

MOST_ROWS = 20_000  # on which the steps are tried, beside a row for each level


@dataclass(frozen=True)
class Outside:
    """What the owner says was done outside the model."""

    prepare: Sequence[Any] = ()
    codes: Mapping[str, Mapping[Any, float]] = field(default_factory=dict)
    target_transform: str | None = None

    def checked(self, table: pd.DataFrame, target: pd.Series | None) -> Outside:
        """With the table's own names, and with label encoders as the codes that they hold."""
        require_choice("target_transform", self.target_transform, (None, *TRANSFORMS))
        columns = table if target is None else table.assign(**{str(target.name): target})
        codes, steps = {}, []
        for name, own in self.codes.items():
            if not (isinstance(own, Mapping) and own and all(isinstance(one, Real) for one in own.values())):
                raise IhmlError(
                    f"The codes of {name!r} must give a number for each word, as in {{No: 0, Yes: 1}}."
                )
            codes[find_column(columns, name, "column (in codes)")] = own
        for step in self.prepare:
            if isinstance(step, Mapping) and all(hasattr(one, "classes_") for one in step.values()):
                codes |= {
                    find_column(columns, name, "column (of an encoder)"): codes_of(step[name])
                    for name in step
                }
            elif is_a(step, "sklearn", "LabelEncoder"):
                codes |= dict.fromkeys(encoded_by(step, columns), codes_of(step))
            elif hasattr(step, "transform") or callable(step):
                steps.append(step)
            else:
                raise IhmlError(
                    f"prepare takes fitted steps and functions of the table, not a {type(step).__name__}."
                )
        return Outside(steps, codes, self.target_transform)


def codes_of(encoder: Any) -> dict[Any, int]:
    return {MISSING if pd.isna(word) else word: code for code, word in enumerate(encoder.classes_.tolist())}


def encoded_by(encoder: Any, table: pd.DataFrame) -> list[str]:
    """A label encoder keeps no name, so its column is the one that holds just its words."""
    words = [word for word in encoder.classes_.tolist() if not pd.isna(word)]
    found = [
        name
        for name, column in table.items()
        if column.nunique() == len(words) and (recognised(column.dropna().unique(), words) >= 0).all()
    ]
    if not found:
        raise IhmlError(
            f"No column holds just the label encoder's {quoted(words)}. Give its codes under codes."
        )
    return list(map(str, found))


def as_steps(prepare: Any) -> list[Any]:
    """One step or several. A Pipeline of them counts as one."""
    return [] if prepare is None else list(prepare) if isinstance(prepare, list | tuple) else [prepare]


def unused_columns(
    model: Any,
    table: pd.DataFrame,
    others: Sequence[str | None],
    labels: Sequence[str | None],
    is_prepared: bool,
) -> list[str]:
    """The columns that are features only if the model names them.

    The ``labels`` of rows, their ids and times, are among them unless the model needs every column.
    """
    reserved = list(filter(None, others))
    if is_prepared or declared_count(model) not in (None, len(set(table) - set(reserved))):
        reserved += filter(None, labels)
    return reserved


def with_steps(model: Any, table: pd.DataFrame, outside: Outside, roles: Roles) -> Any:
    """The model as one that takes the table as it is; itself, if it does already."""
    if isinstance(model, Prepared):  # its steps are settled, even if there are none
        return model if model.steps or model.transform else model.model
    codes = {name: own for name, own in outside.codes.items() if name != roles.target and name in table}
    if codes or outside.prepare or (not roles.overridden and is_unfed(model, table, roles)):
        with warnings.catch_warnings(action="ignore"):
            model = chained(model, table, replace(outside, codes=codes), roles)
    if outside.target_transform:
        note = f"It was fitted to the {outside.target_transform} of the target, which is undone here."
        inner = model if isinstance(model, Prepared) else Prepared((), model)
        model = replace(inner, transform=outside.target_transform, notes=(*inner.notes, note))
    return model if roles.features or roles.overridden else with_dummies_gathered(model, table, roles)


def own_columns(model: Any, table: pd.DataFrame, roles: Roles) -> list[str] | None:
    """The table's columns that the model would be given, if it has them all."""
    if names := declared_columns(model, table.columns):
        found = matches(names, table.columns)
        return [found[name] for name in names] if len(found) == len(names) else None
    names = list(roles.features or (name for name in table if name not in roles.reserved))
    return names if set(names) <= set(table) and declared_count(model) == len(names) else None


def is_unfed(model: Any, table: pd.DataFrame, roles: Roles) -> bool:
    """Whether the model says what it takes, and the table does not hold that."""
    if is_unnamed(table):
        return False
    if (names := own_columns(model, table, roles)) is not None:
        return bool(words_for_numbers(model, {name: table[name] for name in names}))
    if count := None if declared_columns(model) else declared_count(model):
        free = [name for name in roles.features or table if name in table and name not in roles.reserved]
        if advice := unnamed_dummies(table[free], count):
            raise advice
    return bool(declared_columns(model))


def chained(model: Any, table: pd.DataFrame, outside: Outside, roles: Roles) -> Prepared:
    """The steps are laid out once on every column, to learn which they need, and then on those."""
    rows = np.union1d(np.linspace(0, len(table) - 1, MOST_ROWS).astype(int), rows_of_levels(table))
    sample = pd.DataFrame(
        {name: plain(column) for name, column in table.take(rows).reset_index(drop=True).items()}
    )
    offered = [find_column(table, name, "column (in features)") for name in roles.features or ()]
    offered = offered or [name for name in table if name != roles.target]
    chain = Chain(sample, offered, roles).through(model, outside.codes, outside.prepare)
    if not roles.features and not any(isinstance(step, Function) for step in chain.steps):
        chain = Chain(sample, [name for name in offered if name in chain.used], roles).through(
            model, outside.codes, outside.prepare
        )
    elif not roles.features:
        chain = without_idle_columns(chain, model, outside)
    notes = []
    if sources := [
        name
        for step in chain.steps
        if isinstance(step, Columns) and step.name == "Dummies"
        for name in step.levels
    ]:
        notes.append(f"It takes dummies, which are made here from {listed(sources)}.")
    return Prepared(tuple(chain.steps), model, notes=tuple(notes))


def without_idle_columns(chain: Chain, model: Any, outside: Outside) -> Chain:
    """A function does not say what it reads. A column without which all comes out the same is no feature."""

    def tried(sample: pd.DataFrame, absent: Collection[str], filled: Collection[str] = ()) -> Chain | None:
        offered = [name for name in chain.offered if name not in absent and name not in filled]
        try:
            return Chain(sample.drop(columns=absent), offered, chain.roles).through(
                model, outside.codes, outside.prepare
            )
        except IhmlError:
            return None

    few = chain.sample.take(rows_of_levels(chain.sample)).reset_index(drop=True)
    whole, idle = tried(few, []), list[str]()
    for name in chain.offered:
        if whole and (other := tried(few, [*idle, name])) and other.table.equals(whole.table):
            idle.append(name)
    # It may need the ids, or the scores, only to drop them.
    for filled in (chain.roles.reserved, ()):
        if (fewer := tried(chain.sample, idle, filled)) and fewer.table.equals(chain.table):
            return fewer
    return chain


def with_dummies_gathered(model: Any, table: pd.DataFrame, roles: Roles) -> Any:
    """Where the table itself holds a column's dummies, they become that column again."""
    names = own_columns(model, table, roles) or []
    gathered = dummies.in_table(table, names, {*roles.named, *roles.reserved})
    if not gathered:
        return model
    owner = {
        name: Made(name, feature, level=level)
        for feature, own in gathered.items()
        for name, level in own.items()
    }
    takes = declared_columns(model, table.columns)
    made = [
        owner.get(name, Made(name, name))._replace(name=own)
        for name, own in zip(names, takes or names, strict=True)
    ]
    whole = dummies.with_features(table, gathered)
    levels = {name: sorted_levels(whole[name]) for name in gathered}
    step = Columns(list(dict.fromkeys(one.source for one in made)), made, levels, as_array=not takes)
    note = (
        "Each set of 0/1 columns counts as one feature: "
        f"{listed(f'{name}_… as {name}' for name in gathered)}."
    )
    return Prepared((step,), model, notes=(note,), gathered=gathered)
