"""The columns that a Pipeline's last step sees, named in the user's words."""

import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ihml.adapters.base import is_a
from ihml.adapters.sklearn import branches, fitted_inputs, selected
from ihml.engines.encoder import CELLS_PER_BATCH, dense
from ihml.models.steps import COLUMNWISE, kind
from ihml.engines.threads import spans
from ihml.core.errors import NotApplicable
from ihml.explainer import Explainer
from ihml.models.calling import after
from ihml.models.unwrap import flatten, unwrap
from ihml.core.privacy import RARE, WITHHELD
from ihml.core.wording import MISSING, numbered

USUAL_ROWS = 101  # from which a term’s commonest value is taken
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Term(NamedTuple):
    name: str
    features: frozenset[str]  # the original columns that it is made from


class Inside:
    """A model opened up: the fitted ``steps``, the ``final`` estimator, and the ``terms`` between them."""

    def __init__(self, ex: Explainer, lacking: str) -> None:
        """``lacking`` says what a model that cannot be opened does not have."""
        if ex.model.overridden:
            raise NotApplicable(f"{lacking}: it is called through a function, which hides its structure.")
        self.ex = ex
        self.target_step: Any = None  # what transformed the target, if anything did
        self.steps: list[Any] = []
        self.final = ex.model.source
        while True:
            steps, self.final = unwrap(self.final)
            self.steps += steps
            if is_a(self.final, "sklearn", "TransformedTargetRegressor"):
                self.target_step, self.final = self.final.transformer_, self.final.regressor_
            else:
                break
        self.inputs = list(ex.model.inputs)

    def encode(self, table: pd.DataFrame) -> Any:
        return after(self.steps, lambda encoded: encoded, self.ex.model.form(table))

    def batches(self, table: pd.DataFrame, width: int) -> Iterator[tuple[slice, Any]]:
        """``table`` encoded, a bounded number of cells at a time."""
        for span in spans(len(table), max(1, CELLS_PER_BATCH // width)):
            yield span, self.encode(table.iloc[span])

    def pooled(self, terms: Sequence[Term]) -> list[Term]:
        """The terms, of which those that may not be named share one name for each set of features.

        A term's name can hold a level in any encoder's spelling, so its values decide: a term that sets
        only a few rows apart stands for a rare level.
        """
        labels, privacy = self.ex.labels, self.ex.labels.privacy
        bare = set(map(labels.name, self.ex.model.columns))
        named = [name not in bare and not made.isdisjoint(privacy.common) for name, made in terms]
        doubtful, apart, usual = np.flatnonzero(named).tolist(), np.zeros(len(terms)), None
        for _, batch in self.batches(self.ex.X, len(terms)) if len(doubtful) else ():
            values = pd.DataFrame(dense(batch)).iloc[:, doubtful]
            usual = values.iloc[:USUAL_ROWS].mode().iloc[0] if usual is None else usual
            apart[doubtful] += (values.to_numpy() != usual.to_numpy()).sum(axis=0)
            if apart[doubtful].min() >= privacy.smallest_group:
                break
        rare = {terms[place].name for place in doubtful if apart[place] < privacy.smallest_group}
        shown = list(terms)
        for place in doubtful:
            name, made = terms[place]
            # Behind a step that ihml cannot trace, every term is made from every feature.
            private = any(len(made) <= 2 or one in name for one in made & privacy.private)
            if private or apart[place] < privacy.smallest_group or holds(name, rare):
                source = " × ".join(sorted(map(labels.name, made))) if len(made) <= 2 else "Several features"
                shown[place] = Term(f"{source} = {WITHHELD if private else RARE}", made)
        return shown

    def terms(self) -> list[Term]:
        names = fitted_inputs(self.steps[0], self.inputs) if self.steps else self.inputs
        terms = [Term(self.ex.labels.name(name), frozenset([name])) for name in names]
        table = self.ex.model.form(self.ex.X.iloc[:2])
        if names != self.inputs:
            table = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table).reindex(
                columns=names
            )
        return distinct(_through(self.steps, table, terms))


def holds(name: str, factors: set[str]) -> bool:
    """Whether a product, or a power, has one of these factors."""
    return any(re.sub(r"^\((.*)\)[⁰¹²³⁴-⁹]+$", r"\1", one) in factors for one in name.split(" × "))


def distinct(terms: Sequence[Term]) -> list[Term]:
    """With a number after any name that repeats."""
    names = numbered(term.name for term in terms)
    return [Term(name, term.features) for name, term in zip(names, terms, strict=True)]


def product(factors: Sequence[Term]) -> Term:
    return Term(" × ".join(one.name for one in factors) or "(constant)", _features(factors))


def _features(terms: Sequence[Term]) -> frozenset[str]:
    return frozenset().union(*(term.features for term in terms))


def _through(steps: Sequence[Any], table: Any, terms: list[Term]) -> list[Term]:
    for step in steps:
        output = step.transform(table)
        terms, table = _made_by(step, table, output, terms), output
    return terms


def _made_by(step: Any, table: Any, output: Any, terms: list[Term]) -> list[Term]:
    """The terms of a step's ``output``, given those of its input ``table``."""

    def inner(part: Any) -> list[Any]:
        return [] if isinstance(part, str) else flatten(part)

    if kind(step) == "ColumnTransformer":
        return [
            term
            for branch in branches(step)
            for term in _through(
                inner(branch.step), selected(table, branch), [terms[i] for i in branch.taken]
            )
        ]
    if kind(step) == "FeatureUnion":
        parts = [part for _, part in step.transformer_list if part != "drop"]
        return [term for part in parts for term in _through(inner(part), table, terms)]
    if kind(step) == "PolynomialFeatures":
        return [product([_power(terms[i], row[i]) for i in np.flatnonzero(row)]) for row in step.powers_]
    if kind(step) in COLUMNWISE:
        nameless = copy.copy(step)
        vars(nameless).pop("feature_names_in_", None)
        names = nameless.get_feature_names_out([f"<{position}>" for position in range(len(terms))])
        return [_renamed(kind(step), name, terms) for name in names]
    if kind(step) == "FunctionTransformer" and (step.func is None or isinstance(step.func, np.ufunc)):
        return [Term(f"{step.func.__name__}({name})", made) for name, made in terms] if step.func else terms
    # Of any other step's columns, only those that keep their name are known to come from one input.
    source = f"{terms[0].name}: " if len(terms) == 1 else ""
    kept = dict(zip(getattr(table, "columns", ()), terms, strict=False))
    names = getattr(output, "columns", [f"{type(step).__name__} {k + 1}" for k in range(output.shape[1])])
    everything = _features(terms)
    return [kept.get(name) or Term(f"{source}{name}", everything) for name in names]


def _power(term: Term, power: int) -> Term:
    base = f"({term.name})" if " " in term.name else term.name
    return term if power == 1 else Term(base + str(power).translate(SUPERSCRIPTS), term.features)


def _renamed(step: str, output: str, terms: list[Term]) -> Term:
    """scikit-learn names an output after its input, such as ``<3>_JUL`` for the input ``<3>``."""
    before, position, suffix = re.split(r"<(\d+)>_?", output, maxsplit=1)
    name, features = terms[int(position)]
    if before.startswith("missingindicator"):
        name = f"{name} = {MISSING}"
    elif step == "OneHotEncoder":
        name = f"{name} = {({'nan': MISSING, 'infrequent_sklearn': '(infrequent)'}).get(suffix, suffix)}"
    elif suffix and step in ("KBinsDiscretizer", "SplineTransformer"):
        piece = "spline" if suffix.startswith("sp_") else "bin"
        name = f"{name}, {piece} {int(float(suffix.removeprefix('sp_'))) + 1}"
    elif suffix:
        name = f"{name}, {suffix}"
    return Term(name, features)
