"""A linear model opened up: its terms and slopes, checked against its own predictions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters import adapter
from ihml.adapters.formulas import mentions
from ihml.core.errors import NotApplicable
from ihml.core.rows import Floats, Rows
from ihml.core.wording import listed
from ihml.engines.base import Output
from ihml.engines.encoder import dense
from ihml.explainer import Explainer
from ihml.methods.structure.inside import Inside
from ihml.models.target import read_exposure
from ihml.models.terms import Term, distinct, product

LACKING = "This model has no coefficients"
PROBE_ROWS = 200
# Functions of a formula whose columns are numbered, and are no levels.
BASES = dict.fromkeys(["bs", "cr", "cc", "cs", "te"], "spline") | {"poly": "degree"}


class LinearModel(Inside):
    """A model whose link-scale output is ``intercepts + encode(table) @ slopes.T``, which is checked."""

    def __init__(self, ex: Explainer) -> None:
        super().__init__(ex, LACKING)
        self.library = adapter(self.final)
        linear = self.library.linear()
        if linear is None:
            raise NotApplicable(f"{LACKING}: it is not a linear model.")
        self.linear, slopes, intercepts = linear, linear.slopes, linear.intercepts
        named = linear.names is not None
        self.linear_terms = (
            distinct([_formula_term(ex, one, linear.names or ()) for one in linear.names or ()])
            if named
            else self.terms()
        )
        if len(slopes) == 1 and ex.model.width == 2:
            slopes, intercepts = np.vstack([-slopes, slopes]), np.append(-intercepts, intercepts)
        if slopes.shape != (ex.model.width, len(self.linear_terms)):
            raise NotApplicable(f"{LACKING} for each class or output that it predicts.")
        # Under most other links, only one of two classes has a linear predictor.
        self.outputs = [linear.linked_class] if linear.other_link and ex.classes else list(ex.outputs)
        self.slopes, self.intercepts = slopes[self.outputs], intercepts[self.outputs]
        self.subjects = ex.subjects(Output("link", tuple(self.outputs)))
        if self.target_step is not None or linear.other_link:
            function = getattr(getattr(self.target_step, "func", None), "__name__", "<lambda>")
            change = (
                linear.other_link[0] if linear.other_link else function.replace("<lambda>", "transformed")
            )
            for index, one in enumerate(self.subjects):
                quantity = replace(one, scale="response").quantity if ex.classes else one.target_name
                target = quantity if change == "identity" else f"{change}({quantity})"
                self.subjects[index] = replace(one, target=target, link="identity")
        self.offset = False  # whether the log of the exposure is a last term, whose coefficient is 1
        self._agree(ex.sampling.sample(PROBE_ROWS))
        self.linear_terms = self.pooled(self.linear_terms)

    def encode(self, table: pd.DataFrame) -> Any:
        values = super().encode(table)
        values = self.linear.design(values) if self.linear.design else values
        values = values if sparse.issparse(values) else np.asarray(values, dtype=float)
        if not self.offset:
            return values
        return np.column_stack([dense(values), np.log(read_exposure(table, self.ex.exposure))])

    def values(self, rows: Rows) -> Iterator[tuple[slice, Floats]]:
        for span, batch in self.batches(rows.frame, len(self.linear_terms)):
            yield span, dense(batch)

    def _agree(self, rows: Rows) -> None:
        """Hold the terms against the model's own predictions, which also settle a hidden intercept."""
        ex = self.ex
        if self.linear.other_link:
            own = np.reshape(self.linear.other_link[1](super().encode(rows.frame)), (-1, 1))
            own = np.hstack([-own, own])[:, self.outputs] if ex.classes else own
        elif self.target_step is None:
            own = ex.engine.predict(rows, ex.output("link"))
        else:
            own = self.target_step.transform(ex.engine.predict(rows, ex.output()))
        rest = own - np.einsum("nt,ot->no", dense(self.encode(rows.frame)), self.slopes)
        tolerance = 1e-5 * (np.abs(own).max() + np.abs(rest).max())
        if ex.exposure is not None and ex.model.offset:
            rest = rest - np.log(ex._exposures(rows)[:, None])
            self.offset = True
            self.linear_terms.append(Term(f"log({ex.labels.name(ex.exposure)})", frozenset([ex.exposure])))
            self.slopes = np.column_stack([self.slopes, np.ones(len(self.slopes))])
        if not np.ptp(rest, axis=0).max() <= tolerance:
            raise NotApplicable("This model's coefficients do not add up to its predictions.")
        if np.abs(rest - self.intercepts).max() > tolerance:
            self.intercepts = rest.mean(axis=0)


def _formula_term(ex: Explainer, name: str, every: Sequence[str]) -> Term:
    """``C(season)[T.FALL]:temp`` becomes ``season = FALL × temp``."""
    factors = []
    for code, level in re.findall(
        r"((?:[^:\[(]|\((?:[^()]|\([^()]*\))*\))+)(?:\[(?:T\.)?(.*?)\](?=:|$))?", name
    ):
        used = [one for one in ex.model.columns if mentions(code, one)]
        whole = len(used) == 1 and (code == used[0] or code.startswith(("C(", "Q(")))
        label = ex.labels.name(used[0]) if whole else code[2:-1] if code.startswith("I(") else code
        if whole and (contrast := re.fullmatch(r"C\(.*\)(?:\.(\w+)|\^(\d+))", code)):  # a polynomial one
            label = f"{label}, {contrast[1].lower() if contrast[1] else f'degree {contrast[2]}'}"
        if level and (basis := BASES.get(code.partition("(")[0].removeprefix("np."))) and level.isdigit():
            from_zero = any(f"{code}[0]" in one for one in every)  # as patsy counts, and formulaic may not
            label, level = f"{listed(map(ex.labels.name, used))}, {basis} {int(level) + from_zero}", ""
        factors.append(Term(f"{label} = {level}" if level else label, frozenset(used)))
    return product(factors)
