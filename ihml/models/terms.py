"""Follow columns through a Pipeline's steps: what each output is called, and what it is made from."""

import copy
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ihml.adapters.outside import Columns, OnColumns
from ihml.adapters.sklearn import branches, selected
from ihml.core.wording import MISSING, SUPERSCRIPTS, numbered
from ihml.models.steps import COLUMNWISE, Take, flatten, kind


class Term(NamedTuple):
    name: str
    features: frozenset[Any]  # the original columns that it is made from
    origin: Literal["copy", "made", "word", "unnamed"] = "copy"  # a copy may be scaled or encoded


def traced(steps: Sequence[Any], terms: list[Term], table: Any = None) -> list[Term] | None:
    """The terms that leave the steps. An unknown step can only be followed by running it on a ``table``."""
    for step in steps:
        output = None if table is None else step.transform(table)
        made = _made_by(step, terms, table, output)
        if made is None:
            return None
        terms, table = made, output
    return terms


def _made_by(step: Any, terms: list[Term], table: Any, output: Any) -> list[Term] | None:
    if isinstance(step, Take):
        return [terms[position] for position in step.positions]
    if isinstance(step, Columns):
        own = dict(zip(step.taken, terms, strict=True))
        return [
            own[source] if level is None else own[source]._replace(name=f"{own[source].name} = {level}")
            for _, source, _, level in step.made
        ]
    if isinstance(step, OnColumns):
        own, some = (
            dict(zip(step.taken, terms, strict=True)),
            None if table is None else step.named(table)[step.some],
        )
        changed = traced(flatten(step.step), [own[name] for name in step.some], some)
        own |= dict(zip(step.outputs, changed or (), strict=False))
        return changed and [own[name] for name in step.made]
    if kind(step) == "ColumnTransformer":
        return _joined([_of_branch(branch, terms, table) for branch in branches(step)])
    if kind(step) == "FeatureUnion":
        return _joined(
            [traced(flatten(part), terms, table) for _, part in step.transformer_list if part != "drop"]
        )
    if kind(step) == "PolynomialFeatures":
        return [product([_power(terms[i], row[i]) for i in np.flatnonzero(row)]) for row in step.powers_]
    if kind(step) in COLUMNWISE:
        # scikit-learn names each output after its input, so inputs named by position reveal the mapping.
        nameless = copy.copy(step)
        vars(nameless).pop("feature_names_in_", None)
        names = nameless.get_feature_names_out([f"<{position}>" for position in range(len(terms))])
        return [_renamed(kind(step), name, terms) for name in names]
    if kind(step) == "FunctionTransformer" and (step.func is None or isinstance(step.func, np.ufunc)):
        return (
            [one._replace(name=f"{step.func.__name__}({one.name})") for one in terms] if step.func else terms
        )
    if table is None:
        return None
    # Of any other step's columns, only those that keep their name are taken to come from one input.
    source = f"{terms[0].name}: " if len(terms) == 1 else ""
    kept = dict(zip(getattr(table, "columns", ()), terms, strict=False))
    everything, names = _features(terms), _output_names(step, output)
    if names is None:
        unnamed = (f"{source}{type(step).__name__} {k + 1}" for k in range(output.shape[1]))
        return [Term(name, everything, "unnamed") for name in unnamed]
    if hasattr(step, "vocabulary_") and len(terms) == 1:
        return [Term(f"“{name}” in {terms[0].name}", everything, "word") for name in names]
    # An encoder of another library names a level after its column.
    encoded = tuple(f"{name}{mark}" for name in kept for mark in "_=[" if _holds_levels(table[name]))
    return [
        kept.get(name)
        or Term(f"{source}{name}", everything, "copy" if str(name).startswith(encoded) else "made")
        for name in names
    ]


def _output_names(step: Any, output: Any) -> list[Any] | None:
    if hasattr(output, "columns"):
        return list(output.columns)
    try:
        names = list(step.get_feature_names_out())
    except AttributeError, TypeError, ValueError:
        return None
    numbered_only = all(re.fullmatch(rf"{type(step).__name__.lower()}\d+|x\d+", str(name)) for name in names)
    return None if numbered_only or len(names) != output.shape[1] else names


def _holds_levels(column: Any) -> bool:
    return getattr(column.dtype, "kind", "O") == "O"


def _of_branch(branch: Any, terms: list[Term], table: Any) -> list[Term] | None:
    taken = [terms[position] for position in branch.taken]
    source = _features(taken)
    if table is None and len(source) == 1:  # whatever is made from a single column belongs to that column
        return [Term("", source)] * (branch.made.stop - branch.made.start)
    return traced(flatten(branch.step), taken, None if table is None else selected(table, branch))


def _joined(parts: list[list[Term] | None]) -> list[Term] | None:
    return None if None in parts else [term for part in parts for term in part or ()]


def distinct(terms: Sequence[Term]) -> list[Term]:
    """With a number after any name that repeats."""
    names = numbered(term.name for term in terms)
    return [term._replace(name=name) for name, term in zip(names, terms, strict=True)]


def product(factors: Sequence[Term]) -> Term:
    origin = "made" if len(_features(factors)) > 1 else factors[0].origin if factors else "copy"
    return Term(" × ".join(one.name for one in factors) or "(constant)", _features(factors), origin)


def _features(terms: Sequence[Term]) -> frozenset[str]:
    return frozenset().union(*(term.features for term in terms))


def _power(term: Term, power: int) -> Term:
    base = f"({term.name})" if " " in term.name else term.name
    return term if power == 1 else term._replace(name=base + str(power).translate(SUPERSCRIPTS))


def _renamed(step: str, output: str, terms: list[Term]) -> Term:
    """scikit-learn names an output after its input, such as ``<3>_JUL`` for the input ``<3>``."""
    before, position, suffix = re.split(r"<(\d+)>_?", output, maxsplit=1)
    name, features, origin = terms[int(position)]
    if before.startswith("missingindicator"):
        name = f"{name} = {MISSING}"
    elif step == "OneHotEncoder":
        name = f"{name} = {({'nan': MISSING, 'infrequent_sklearn': '(infrequent)'}).get(suffix, suffix)}"
    elif suffix and step in ("KBinsDiscretizer", "SplineTransformer"):
        piece = "spline" if suffix.startswith("sp_") else "bin"
        name = f"{name}, {piece} {int(float(suffix.removeprefix('sp_'))) + 1}"
    elif suffix:
        name = f"{name}, {suffix}"
    return Term(name, features, origin)
