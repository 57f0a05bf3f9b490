"""Lay out the steps in front of a model one by one, so that each is given the columns that it takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import is_a
from ihml.adapters.outside import Columns, Function, Made, OnColumns, coded, frame_of
from ihml.core.errors import IhmlError, quoted
from ihml.core.thresholds import WORDY
from ihml.models import dummies
from ihml.models.advice import MissingSteps, unfed, unnamed_dummies
from ihml.models.frames import is_unnamed, plain
from ihml.models.names import matches
from ihml.models.schema import declared_columns, declared_count, expectations
from ihml.models.unwrap import unwrap

MOST_ANCHORED = 1000  # levels of one column


@dataclass(frozen=True)
class Roles:
    features: Sequence[str] | None  # as the owner listed them
    reserved: Collection[str]  # columns that are features only if the model names them
    target: str | None
    overridden: bool  # whether the owner's function calls the model
    named: Collection[str] = ()  # the columns that a setting names


class Chain:
    """Steps as they are laid out, with what they have so far made of the ``sample``."""

    def __init__(self, sample: pd.DataFrame, offered: list[str], roles: Roles) -> None:
        self.sample, self.offered, self.roles = sample, offered, roles
        self.table, self.steps = sample[offered], list[Any]()
        self.sources = {name: {name} for name in offered}  # of each column of `table`
        self.used: set[str] = set()

    def through(self, model: Any, codes: Mapping[str, Mapping[Any, float]], prepare: Sequence[Any]) -> Chain:
        if codes := {name: own for name, own in codes.items() if name in self.table}:
            self.code(codes)
        for step in prepare:
            if hasattr(step, "transform"):
                self.transform(step, model)
            else:
                self.call(step)
        self.feed(model, "The model", is_last=True)
        return self

    def add(self, step: Any, made: Mapping[str, Collection[str]] | None = None) -> None:
        """``made`` has the columns from which each output comes; by default, all."""
        try:
            output = frame_of(step.transform(self.given))
        except IhmlError:
            raise
        except Exception as error:
            raise IhmlError(
                f"Under prepare, {adapter(step).name} failed on the table ({type(error).__name__}: "
                f"{' '.join(str(error).split())[:300]}). Check the order of the steps: each is given "
                "what the one before it returns, after any codes."
            ) from error
        made = made or {str(name): list(self.table) for name in output}
        self.sources = {name: set().union(*(self.sources[one] for one in own)) for name, own in made.items()}
        self.table = output.set_axis(list(made), axis=1)
        self.steps.append(step)

    @property
    def given(self) -> Any:
        last = self.steps[-1] if self.steps else None
        return self.table.to_numpy() if isinstance(last, Columns) and last.as_array else self.table

    def code(self, codes: Mapping[str, Mapping[Any, float]]) -> None:
        levels = {}
        for name, own in codes.items():
            values = self.table[name].dropna().unique().tolist()
            numbers = coded(values, own)
            if lacking := [
                str(value) for value, number in zip(values, numbers, strict=True) if np.isnan(number)
            ]:
                first = int(max(own.values())) + 1
                more = {word: code for code, word in enumerate(lacking[:40], first)}
                raise MissingSteps(
                    f"The codes of {name!r} lack {quoted(lacking)}. Give each the number that it had "
                    "in training.",
                    {"data": {"codes": {name: {**{str(word): own[word] for word in own}, **more}}}},
                )
            levels[name] = [values[place] for place in np.argsort(numbers, kind="stable")]
        made = [Made(name, name, codes.get(name)) for name in self.table]
        self.add(Columns(list(self.table), made, levels), {name: [name] for name in self.table})

    def call(self, function: Any) -> None:
        """It is shown the other columns too, such as the target, as it was in training."""
        others = {} if any(isinstance(step, Function) for step in self.steps) else dict(self.sample.items())
        whole = pd.DataFrame(
            {
                name: one
                for name, one in (others | dict(self.table.items())).items()
                if name in self.table or name not in self.offered
            }
        )
        anchors = whole.take(rows_of_levels(self.table))
        step = Function(list(self.table), function, anchors)
        if step.fillers:
            self.require_idle(step, whole)
        self.add(step)

    def require_idle(self, step: Function, whole: pd.DataFrame) -> None:
        """The columns that are no features must make no difference."""
        try:
            filled, own = (
                step.transform(self.table),
                Function(list(whole), step.function, step.anchors).transform(whole),
            )
        except Exception:  # `add` says what is wrong
            return
        if not filled.equals(own.reindex(columns=filled.columns)):
            raise IhmlError(
                f"Under prepare, {step.name} makes features from {quoted(step.fillers)}, which are "
                "the target or "
                "not listed under features. A feature cannot be made from the target; list any other column."
            )

    def transform(self, step: Any, model: Any) -> None:
        names, name = declared_columns(step, self.table.columns), adapter(step).name
        if not adapter(step).is_fitted():
            raise IhmlError(f"Under prepare, {name} is not fitted. Give the one that was fitted in training.")
        if not names or not self.leaves_others(names, step, model):
            self.feed(step, f"The step {name}")
            outputs = output_names(step, list(self.table))
            self.add(step, {name: list(self.table) for name in outputs or ()})
            return
        self.feed(step, f"The step {name}", keeps_others=True)
        outputs = output_names(step, names) or []
        part = OnColumns(list(self.table), step, names, outputs)
        if not outputs or not (part.in_place or declared_columns(model)):
            raise IhmlError(
                f"The step {name} makes new columns from some of the table's, and the model does not "
                "name its "
                "own, so their order is unknown. Apply the step in a function of the table, under prepare."
            )
        self.add(part, {one: [one] if part.in_place or one not in outputs else names for one in part.made})

    def leaves_others(self, names: list[str], step: Any, model: Any) -> bool:
        """Whether the model takes more than what this step gives."""
        if is_unnamed(self.table) or is_a(step, "sklearn", "ColumnTransformer"):
            return False
        outputs, wanted = output_names(step, names), declared_columns(model, self.table.columns)
        if outputs is None:
            return False
        if wanted:
            return len(matches(wanted, outputs)) < len(wanted)
        return (declared_count(model) or 0) > len(outputs) and outputs == names

    def feed(self, taker: Any, called: str, *, is_last: bool = False, keeps_others: bool = False) -> None:
        """Add the step that gives ``taker`` its columns, in its order and with its dummies."""
        names, count = declared_columns(taker, self.table.columns), declared_count(taker)
        is_free = is_last and self.roles.overridden  # the owner's function may prepare the table further
        if is_free and names and len(matches(names, self.table.columns)) < len(names):
            names = None
        if names and not is_unnamed(self.table):
            made = self.by_name(names, taker, called, is_free)
        else:
            made = self.by_position(names, None if is_free else count, taker, called, is_free)
        self.used.update(*(self.sources[one.source] for one in made))
        if keeps_others:
            made += [Made(name, name) for name in self.table if name not in {one.source for one in made}]
            made.sort(key=lambda one: self.table.columns.get_loc(one.source))
        levels = {one.source: sorted_levels(self.table[one.source]) for one in made if one.level is not None}
        as_array = (
            not names and count is not None and not is_free and adapter(unwrap(taker).first).is_unaltered
        )
        is_same = [one.source for one in made] == [one.name for one in made] == list(self.table)
        if (
            self.steps
            and is_same
            and not names
            and not isinstance(self.steps[-1], Columns | OnColumns | Function)
        ):
            return  # an array, perhaps a sparse one, goes from one step to the next as it did in training
        self.add(Columns(list(self.table), made, levels, as_array), {one.name: [one.source] for one in made})

    def by_name(self, names: list[str], taker: Any, called: str, is_free: bool) -> list[Made]:
        made = {name: Made(name, own) for name, own in matches(names, self.table.columns).items()}
        free = self.table.drop(columns=[one.source for one in made.values()])
        made |= dummies.from_sources(names, set(names) - set(made), free)
        empty = pd.Series(np.zeros(len(self.table)))
        given = {
            name: self.table[made[name].source] if name in made and made[name].level is None else empty
            for name in names
        }
        lacking, words = (
            [name for name in names if name not in made],
            {} if is_free else words_for_numbers(taker, given),
        )
        if lacking or words:
            raise unfed(called, lacking, {made[name].source: words[name] for name in words}, list(self.table))
        return [made[name] for name in names]

    def by_position(
        self, names: list[str] | None, count: int | None, taker: Any, called: str, is_free: bool
    ) -> list[Made]:
        own = [name for name in self.table if self.roles.features or name not in self.roles.reserved]
        if (wanted := len(names) if names else count) not in (None, len(own)):
            raise unnamed_dummies(self.table[own], wanted or 0) or IhmlError(
                f"{called} takes {wanted:,} columns without names, but is given {len(own):,}: "
                f"{quoted(own)}. List "
                "the columns that the first step takes under features, or choose them in a function "
                "under prepare."
            )
        if not is_free and (words := words_for_numbers(taker, {name: self.table[name] for name in own})):
            raise unfed(called, [], words, own)
        return list(map(Made, names or own, own, strict=True))


def output_names(step: Any, inputs: list[str]) -> list[str] | None:
    """None where the step does not name its outputs, or only numbers them, as PCA does."""
    try:
        names = list(map(str, step.get_feature_names_out(inputs)))
    except AttributeError, TypeError, ValueError:
        return None
    return None if names[0] == f"{type(step).__name__.lower()}0" else names


def sorted_levels(column: pd.Series) -> list[Any]:
    return pd.Categorical(column).remove_unused_categories().categories.tolist()


def words_for_numbers(taker: Any, columns: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    if not any(column.dtype.kind == "O" for column in columns.values()):
        return {}
    found = {}
    for name, expected in expectations(taker, columns).items():
        if expected.kind in ("number", "code") and columns[name].dtype.kind == "O":
            counts = plain(columns[name]).value_counts()
            is_word = pd.to_numeric(pd.Series(counts.index, dtype=object), errors="coerce").isna().to_numpy()
            if counts[is_word].sum() > max(1, WORDY * counts.sum()):
                found[name] = columns[name]
    return found


def rows_of_levels(table: pd.DataFrame) -> Any:
    """The first row, and the first with each level of each column that has few."""
    firsts = [np.unique(pd.factorize(column)[0], return_index=True)[1] for _, column in table.items()]
    most = [MOST_ANCHORED if column.dtype.kind == "O" else 30 for _, column in table.items()]
    return np.unique(
        [0, *(row for rows, limit in zip(firsts, most, strict=True) if len(rows) <= limit for row in rows)]
    )
