"""A linear model's coefficients, under readable names and with their t-statistics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ihml.adapters import adapter
from ihml.adapters.formulas import mentions
from ihml.engines.encoder import dense
from ihml.core.errors import NotApplicable
from ihml.explainer import Explainer
from ihml.core.privacy import RARE, WITHHELD
from ihml.core.rows import Floats, Rows
from ihml.core.wording import counted, listed, number
from ihml.results.base import Part, Result, method
from ihml.methods.structure.inside import Inside, Term, distinct, product

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LACKING = "This model has no coefficients"
PROBE_ROWS = 200
MOST_TERMS_TESTED = 2000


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
            distinct([_formula_term(ex, one) for one in linear.names or ()]) if named else self.terms()
        )
        if len(slopes) == 1 and ex.model.width == 2:
            slopes, intercepts = np.vstack([-slopes, slopes]), np.append(-intercepts, intercepts)
        if slopes.shape != (ex.model.width, len(self.linear_terms)):
            raise NotApplicable(f"{LACKING} for each class or output that it predicts.")
        self.slopes = slopes[list(ex.outputs)]
        self.intercepts = intercepts[list(ex.outputs)]
        self.subjects = ex.subjects(ex.output("link"))
        if self.target_step is not None or linear.other_link:
            function = getattr(getattr(self.target_step, "func", None), "__name__", "<lambda>")
            change = (
                linear.other_link[0] if linear.other_link else function.replace("<lambda>", "transformed")
            )
            self.subjects = [
                replace(
                    one,
                    target=f"{change}({one.quantity if ex.classes else one.target_name})",
                    link="identity",
                )
                for one in self.subjects
            ]
        self.offset = False  # whether the log of the exposure is a last term, whose coefficient is 1
        self._agree(ex.sampling.sample(PROBE_ROWS))
        self.linear_terms = self.pooled(self.linear_terms)

    def encode(self, table: pd.DataFrame) -> Any:
        values = super().encode(table)
        values = self.linear.design(values) if self.linear.design else values
        values = values if sparse.issparse(values) else np.asarray(values, dtype=float)
        if not self.offset:
            return values
        return np.column_stack([dense(values), np.log(table[self.ex.exposure].to_numpy(dtype=float))])

    def values(self, rows: Rows) -> Iterator[tuple[slice, Floats]]:
        for span, batch in self.batches(rows.frame, len(self.linear_terms)):
            yield span, dense(batch)

    def _agree(self, rows: Rows) -> None:
        """Hold the terms against the model's own predictions, which also settle a hidden intercept."""
        ex = self.ex
        if self.linear.other_link:
            own = np.reshape(self.linear.other_link[1](super().encode(rows.frame)), (-1, 1))
            own = np.hstack([-own, own])[:, list(ex.outputs)] if ex.classes else own
        elif self.target_step is None:
            own = ex.engine.predict(rows, ex.output("link"))
        else:
            own = self.target_step.transform(ex.engine.predict(rows, ex.output()))
        rest = own - np.einsum("nt,ot->no", dense(self.encode(rows.frame)), self.slopes)
        tolerance = 1e-5 * (np.abs(own).max() + np.abs(rest).max())
        if ex.exposure is not None and ex.model.offset:
            rest = rest - np.log(rows.frame[[ex.exposure]].to_numpy(dtype=float))
            self.offset = True
            self.linear_terms.append(Term(f"log({ex.labels.name(ex.exposure)})", frozenset([ex.exposure])))
            self.slopes = np.column_stack([self.slopes, np.ones(len(self.slopes))])
        if not np.ptp(rest, axis=0).max() <= tolerance:
            raise NotApplicable("This model's coefficients do not add up to its predictions.")
        if np.abs(rest - self.intercepts).max() > tolerance:
            self.intercepts = rest.mean(axis=0)


def _formula_term(ex: Explainer, name: str) -> Term:
    """``C(season)[T.FALL]:temp`` becomes ``season = FALL × temp``."""
    factors = []
    for code, level in re.findall(
        r"((?:[^:\[(]|\((?:[^()]|\([^()]*\))*\))+)(?:\[(?:T\.)?(.*?)\](?=:|$))?", name
    ):
        used = [one for one in ex.model.columns if mentions(code, one)]
        whole = len(used) == 1 and (code == used[0] or code.startswith(("C(", "Q(")))
        label = ex.labels.name(used[0]) if whole else code[2:-1] if code.startswith("I(") else code
        factors.append(Term(f"{label} = {level}" if level else label, frozenset(used)))
    return product(factors)


def standard_errors(model: LinearModel) -> Floats | str:
    """The coefficients' standard errors, or why there are none."""
    ex, linear, count = model.ex, model.linear, len(model.linear_terms) - model.offset
    if (own := model.library.standard_errors()) is not None:
        return own
    if linear.fit in (None, "penalised"):
        return "the fit is penalised" if linear.fit else "they are not defined for this kind of fit"
    squares, logistic = linear.fit == "squares", linear.fit == "logistic"
    if ex.y is None or count > MOST_TERMS_TESTED:
        return "no target was given" if ex.y is None else "the model has too many terms"

    rows = ex.sampling.sample(len(ex.rows), labelled=True)
    y = ex.y[rows.positions]
    y = (y == ex.outputs[0]) * 1.0 if ex.classes else y
    y = y if model.target_step is None else model.target_step.transform(y[:, None])[:, 0]
    size = count + linear.has_intercept
    # Weights say how much each row counts beside the others, and never how many rows there are.
    shares, robust = rows.weights / rows.weights.mean(), not squares and np.ptp(rows.weights) > 0
    information, spread = np.zeros((2, size, size))
    gradient, scatter, centre = np.zeros(size), 0.0, None
    for span, values in model.values(rows):
        margin = model.intercepts[0] + np.einsum("nt,t->n", values, model.slopes[0])
        fitted = margin if squares else special.expit(margin) if logistic else np.exp(margin)
        variance = 1.0 if squares else fitted * (1 - fitted) if logistic else fitted
        design, weights = values[:, :count], shares[span]
        if linear.has_intercept:  # a shift leaves the slopes' errors as they are, and keeps the precision
            centre = design.mean(axis=0) if centre is None else centre
            design = np.column_stack([design - centre, np.ones(len(design))])
        information += design.T @ (design * (weights * variance)[:, None])
        gradient += np.einsum("nt,n->t", design, weights * (y[span] - fitted))
        if robust:
            spread += design.T @ (design * np.square(weights * (y[span] - fitted))[:, None])
        scatter += np.sum(weights * (y[span] - fitted) ** 2)
    scale = np.sqrt(np.diag(information))
    scale[scale == 0] = 1
    roots, directions = np.linalg.eigh(information / scale / scale[:, None])
    freedom = len(rows) - size
    if roots[0] < 1e-11 * roots[-1] or freedom <= 0:
        return "some terms are combinations of others"
    inverse = (directions / roots) @ directions.T / scale / scale[:, None]
    dispersion = scatter / freedom if squares else 1.0
    # On the training rows, and only there, no step would improve the fit.
    if gradient @ inverse @ gradient > (1e-4 if squares else 0.01) * size * dispersion:
        return "the model is not the best fit to these rows, so they are not its training table"
    return np.sqrt(np.diag(inverse @ spread @ inverse if robust else inverse * dispersion)[:count])


class Coefficients(Result):
    title = "Coefficients"

    @property
    def intercept(self) -> Any:
        return self.fact("intercept")

    def plot(self, ax: "Axes | None" = None, top: int = 15) -> "Axes":
        """The largest coefficients, with 95% intervals where there are standard errors."""
        from ihml.plots.bars import ranked_bars

        series = {}
        for name, part in zip(self.part_names, self.parts, strict=True):
            bars = series[name] = part.table.rename(columns={"term": "name", "coefficient": "value"})
            if "std_error" in bars:
                bars["low"], bars["high"] = (bars["value"] + z * bars["std_error"] for z in (-1.96, 1.96))
        subject = self.parts[0].subject
        label = f"Change in the {self._quantity[0]} per unit of the term"
        return ranked_bars(ax, series, label, unit=subject.unit, top=top, signed=True)

    def describe(self, part: Part) -> str:
        table, subject = part.table, part.subject
        used = table[table["coefficient"] != 0]
        if not len(used):
            return f"Every coefficient is zero: the {subject.quantity} is the same for every row."
        zeros = (
            f", of which {len(used):,} have a coefficient other than zero" if len(used) < len(table) else ""
        )
        largest = [
            f"{row.term} ({subject.amount(row.coefficient, signed=True)})"
            for row in used.head(3).itertuples()
        ]
        sentences = [
            f"The {subject.quantity} is a sum of {counted(len(table), 'term')}{zeros}.",
            f"The largest coefficients are those of {listed(largest)}; each applies to one unit of "
            "its term as "
            "the model sees it, after any scaling."
            if len(largest) > 1
            else f"The only coefficient that counts is that of {largest[0]}, per unit after any scaling.",
        ]
        if "abs_t" in table and table["abs_t"].notna().any():
            best, clear = table.loc[table["abs_t"].idxmax()], int((table["abs_t"] > 1.96).sum())
            sentences.append(
                f"{clear:,} of them {'is' if clear == 1 else 'are'} clearly not zero; the largest absolute "
                f"t-statistic is {number(best['abs_t'])}, for {best['term']}."
            )
        elif "abs_t" not in table:
            sentences.append(f"There are no t-statistics, because {part.facts['untested']}.")
        if table["term"].str.endswith((RARE, WITHHELD)).any():
            sentences.append("Levels that are pooled count as one term, with the mean of their coefficients.")
        return " ".join(sentences)


@method
def coefficients(ex: Explainer) -> Coefficients:
    """A linear model's coefficients on its link scale, largest first, for the terms as the model sees them.

    An unpenalised model of full rank, on its training table, also gets ``std_error`` and ``abs_t``.
    """
    model = LinearModel(ex)
    errors = standard_errors(model)
    parts = []
    for subject, slopes, intercept in zip(model.subjects, model.slopes, model.intercepts, strict=True):
        table = pd.DataFrame(
            {"term": [term.name for term in model.linear_terms], "coefficient": slopes + 0.0}
        )
        if not isinstance(errors, str):
            table["std_error"] = pd.Series(errors)
            table["abs_t"] = table["coefficient"].abs() / table["std_error"]
        if (shared := table["term"].duplicated(keep=False)).any():
            pools = table[shared].groupby("term", as_index=False, sort=False)["coefficient"].mean()
            table = pd.concat([table[~shared], pools])
        table = table.sort_values("coefficient", key=abs, ascending=False, kind="stable", ignore_index=True)
        facts = {"intercept": float(intercept), "untested": errors if isinstance(errors, str) else ""}
        parts.append(Part(subject, table, len(ex.rows), ex.seed, facts=facts))
    return Coefficients(tuple(parts))
