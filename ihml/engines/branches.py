"""Follow the steps at the front of a model, and part them into branches that can run on their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ihml.adapters import sklearn
from ihml.core.errors import IhmlError
from ihml.core.rows import Ints, Rows
from ihml.engines.probing import probe
from ihml.models.steps import flatten, kind
from ihml.models.terms import Term, traced

Sources = list[frozenset[int]]  # for each output, the positions of the columns that it is made from


class Branch(NamedTuple):
    steps: list[Any]
    inputs: list[str]
    outputs: Ints  # positions among the encoded columns
    flat: bool = False  # takes one column as a Series


class Select(NamedTuple):
    """As a step, a ColumnTransformer's choice of columns for one of its parts."""

    part: sklearn.Branch

    def transform(self, table: Any) -> Any:
        return sklearn.selected(table, self.part)


def follow(model: Any, rows: Rows, inputs: list[str], mixing: bool) -> tuple[list[Any], list[Any], Sources]:
    """The steps whose outputs have one source each, or with ``mixing`` known ones; the rest; the sources."""
    position = {name: place for place, name in enumerate(rows.names)}
    steps, rest, made = list[Any](), flatten(model), [frozenset([position[name]]) for name in inputs]
    given = [frozenset([position.get(name, -1)]) for name in sklearn.fitted_inputs(rest[0], inputs)]
    while len(rest) > 1:
        found = sources_of(Branch([*steps, rest[0]], inputs, np.arange(0)), given, rows)
        if found is None or not all(len(own) == 1 or (mixing and own) for own in found):
            break
        made = given = found
        steps.append(rest.pop(0))
    return steps, rest, made


def sources_of(so_far: Branch, given: Sources, rows: Rows) -> Sources | None:
    """Of the last step's outputs, from its structure or else by probing."""
    if (terms := traced(so_far.steps[-1:], [Term("", own) for own in given])) is not None:
        return [term.features for term in terms]
    if kind(so_far.steps[-1]) not in ("", "ColumnTransformer", "FeatureUnion", "FunctionTransformer"):
        return None
    key = "probed", *map(id, so_far.steps), *so_far.inputs
    probed = rows.prepared(key, partial(probe, lambda table: run(so_far, table[so_far.inputs])))
    return probed and probed.sources


def parted(whole: Branch) -> list[Branch]:
    """A branch for each part of a last ColumnTransformer."""
    *front, last = whole.steps or [None]
    if kind(last) != "ColumnTransformer" or last.transformer_weights:
        return [whole]
    parts, outputs = sklearn.branches(last), whole.outputs
    if front:
        return [
            Branch([*front, Select(one), *flatten(one.step)], whole.inputs, outputs[one.made])
            for one in parts
        ]
    fitted = sklearn.fitted_inputs(last, whole.inputs)
    return [
        Branch(flatten(step), [fitted[i] for i in taken], outputs[made], np.isscalar(by))
        for step, by, taken, made in parts
    ]


def run(branch: Branch, table: Any) -> Any:
    if branch.flat:
        table = table.iloc[:, 0]
    elif branch.steps and kind(branch.steps[0]) and not hasattr(branch.steps[0], "feature_names_in_"):
        table = table if sparse.issparse(table) else table.to_numpy()
    for step in branch.steps:
        table = step.transform(table)
    return table


def chain(steps: list[Any]) -> Any:
    if len(steps) == 1:
        return steps[0]
    from sklearn.pipeline import Pipeline

    return Pipeline([(str(number), step) for number, step in enumerate(steps)])


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise IhmlError(
            f"The model's preprocessing refused the rows ({type(error).__name__}: {error}). "
            "Give it values like those that it was fitted on."
        ) from error
