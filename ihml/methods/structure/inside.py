"""The columns that a Pipeline's last step sees, named in the user's words."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.base import is_a
from ihml.adapters.sklearn import fitted_inputs
from ihml.core.errors import NotApplicable
from ihml.core.privacy import RARE, WITHHELD
from ihml.engines.encoder import CELLS_PER_BATCH, dense
from ihml.engines.threads import spans
from ihml.explainer import Explainer
from ihml.models.calling import after
from ihml.models.terms import Term, distinct, traced
from ihml.models.unwrap import unwrap

USUAL_ROWS = 101  # from which a term’s commonest value is taken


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
            if not is_a(self.final, "sklearn", "TransformedTargetRegressor"):
                break
            self.target_step, self.final = self.final.transformer_, self.final.regressor_
        self.inputs = list(ex.model.inputs)

    def encode(self, table: pd.DataFrame) -> Any:
        return after(self.steps, lambda encoded: encoded, self.ex.model.form(table))

    def batches(self, table: pd.DataFrame, width: int) -> Iterator[tuple[slice, Any]]:
        """``table`` encoded, a bounded number of cells at a time."""
        for span in spans(len(table), CELLS_PER_BATCH // width):
            yield span, self.encode(table.iloc[span])

    def pooled(self, terms: Sequence[Term]) -> list[Term]:
        """The terms, of which those that may not be named share one name for each set of features.

        A term's name can hold a level in any encoder's spelling, so its values decide: a term that sets
        only a few rows apart stands for a rare level.
        """
        labels, privacy = self.ex.labels, self.ex.labels.privacy
        bare = set(map(labels.name, self.ex.model.columns))
        named = [name not in bare and not made.isdisjoint(privacy.common) for name, made, _ in terms]
        doubtful, apart, usual = np.flatnonzero(named).tolist(), np.zeros(len(terms)), None
        for _, batch in self.batches(self.ex.X, len(terms)) if len(doubtful) else ():
            values = pd.DataFrame(dense(batch)).iloc[:, doubtful]
            usual = values.iloc[:USUAL_ROWS].mode().iloc[0] if usual is None else usual
            apart[doubtful] += (values.to_numpy() != usual.to_numpy()).sum(axis=0)
            if privacy.enough(apart[doubtful].min()):
                break
        rare = {terms[place].name for place in doubtful if not privacy.enough(apart[place])}
        shown = list(terms)
        for place in doubtful:
            name, made, origin = terms[place]
            # Behind a step that ihml cannot trace, every term is made from every feature.
            private = any(len(made) <= 2 or one in name for one in made & privacy.private)
            if private or not privacy.enough(apart[place]) or holds(name, rare):
                source = " × ".join(sorted(map(labels.name, made))) if len(made) <= 2 else "Several features"
                shown[place] = Term(f"{source} = {WITHHELD if private else RARE}", made, origin)
        return shown

    def terms(self) -> list[Term]:
        names = fitted_inputs(self.steps[0], self.inputs) if self.steps else self.inputs
        terms = [Term(self.ex.labels.name(name), frozenset([name])) for name in names]
        table = self.ex.model.form(self.ex.X.iloc[:2])
        if names != self.inputs:
            table = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table).reindex(
                columns=names
            )
        return distinct(traced(self.steps, terms, table) or [])


def holds(name: str, factors: set[str]) -> bool:
    """Whether a product, or a power, has one of these factors."""
    return any(re.sub(r"^\((.*)\)[⁰¹²³⁴-⁹]+$", r"\1", one) in factors for one in name.split(" × "))
