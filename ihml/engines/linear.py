"""Read linear models, with the polynomial terms, scalers and selectors before them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters import adapter
from ihml.adapters.trees import Unreadable
from ihml.core.rows import Floats, Ints, Rows
from ihml.core.subject import Link
from ihml.engines.additive import Additive
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder, groups
from ihml.engines.formulas import Design
from ihml.engines.polynomial import MOST_FACTORS, Polynomial
from ihml.engines.sums import STRIDE, Sum
from ihml.models.steps import SELECTORS, flatten, kind

SCALERS = {"MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"}
PROJECTIONS = {"FastICA", "GaussianRandomProjection", "IncrementalPCA", "PCA", "TruncatedSVD"}

Monomial = tuple[tuple[int, int], ...]  # encoded columns with their powers


def read_linear(encoder: Encoder) -> Additive | None:
    """The raw score of ``encoder.estimator``, or None if it does not end in a linear model."""
    *steps, final = flatten(encoder.estimator)
    last = adapter(final)
    others = ("", "LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "SVC", "SVR")
    is_linear = type(final).__module__.startswith("sklearn.linear_model") or kind(final) in others
    if not is_linear or (linear := last.linear()) is None or (steps and linear.design):
        return None
    link = last.meaning().link
    if linear.design and linear.names is not None:
        design = Design(encoder, linear)
        return side_by_side([design.score(output, link) for output in range(len(linear.slopes))], link)
    weights, intercept = linear.slopes, linear.intercepts  # (outputs, inputs), (outputs,)
    powers = None
    for step in reversed(steps):
        if kind(step) == "PolynomialFeatures" and step is steps[0]:
            powers = sparse.csr_array(step.powers_)
        else:
            weights, intercept = pull_back(step, weights, intercept)
    gap = linear.gap if not steps else np.nan
    outputs = zip(weights, intercept, strict=True)
    return side_by_side([polynomial(encoder, powers, *one, link, gap) for one in outputs], link)


def side_by_side(scores: list[Polynomial], link: Link) -> Additive:
    return scores[0] if len(scores) == 1 else Sum(scores, link=link, name="linear")


def pull_back(step: Any, weights: Floats, intercept: Floats) -> tuple[Floats, Floats]:
    """Weights on an affine step's outputs, as weights on its inputs."""
    if kind(step) not in SCALERS | SELECTORS | PROJECTIONS or getattr(step, "clip", False):
        raise Unreadable(f"its step {type(step).__name__} is not linear")
    width = step.n_features_in_

    def apply(table: Floats) -> Floats:
        names = getattr(step, "feature_names_in_", None)
        return np.asarray(step.transform(table if names is None else pd.DataFrame(table, columns=names)))

    shift = apply(np.zeros((1, width)))[0]
    if kind(step) in PROJECTIONS:
        pulled = np.einsum("ko,io->ki", weights, apply(STRIDE * np.eye(width)) - shift)
    else:
        pulled = np.zeros((len(weights), width))
        kept = step.get_support() if kind(step) in SELECTORS else slice(None)
        pulled[:, kept] = weights * (apply(np.full((1, width), STRIDE)) - shift)
    return pulled / STRIDE, intercept + np.einsum("ko,o->k", weights, shift)


def polynomial(
    encoder: Encoder, powers: Any, weights: Floats, intercept: float, link: Link, gap: float
) -> Polynomial:
    """One output. Each column's plain terms merge into one factor, however many levels it has."""
    slopes = weights if powers is None else np.zeros(len(encoder.owner))
    products: list[tuple[float, list[Monomial]]] = []
    for term in () if powers is None else np.flatnonzero(weights):
        entries = slice(*powers.indptr[term : term + 2])
        parts: dict[int, Monomial] = {}
        for k, power in zip(powers.indices[entries].tolist(), powers.data[entries].tolist(), strict=True):
            parts[encoder.owner[k]] = (*parts.get(encoder.owner[k], ()), (k, power))
        if not parts:
            intercept += weights[term]
        elif powers.data[entries].sum() == 1:
            slopes[powers.indices[entries]] += weights[term]
        else:
            products.append((weights[term], list(parts.values())))
    degree = max((len(parts) for _, parts in products), default=1)
    if degree > MOST_FACTORS:
        raise Unreadable(f"a polynomial term joins more than {MOST_FACTORS} features")

    factors = Factors(encoder, slopes, sorted({part for _, parts in products for part in parts}), gap)
    plain = len(factors.sloped)
    number = {part: 1 + plain + position for position, part in enumerate(factors.monomials)}
    terms = np.zeros((plain + len(products), degree), dtype=np.intp)
    terms[:plain, 0] = 1 + np.arange(plain)
    for slots, (_, own) in zip(terms[plain:], products, strict=True):
        slots[: len(own)] = [number[part] for part in own]
    weights = np.array([1.0] * plain + [weight for weight, _ in products])
    return Polynomial(encoder.columns, factors, factors.owner, terms, weights, float(intercept), link)


class Factors:
    """The constant one, then each column's plain terms summed, then the monomials."""

    def __init__(self, encoder: Encoder, slopes: Floats, monomials: list[Monomial], gap: float) -> None:
        self.encoder, self.slopes, self.monomials, self.gap = encoder, slopes, monomials, gap
        self.sloped = {j: 1 + place for place, j in enumerate(groups(encoder.owner[slopes != 0]))}
        owners = [encoder.owner[monomial[0][0]] for monomial in monomials]
        self.owner: Ints = np.array([len(encoder.columns), *self.sloped, *owners])

    def __call__(self, rows: Rows) -> Floats:
        """Only the latest large table's factors are kept, since every class has its own."""
        if len(rows) * len(self.owner) < CELLS_PER_BATCH // 8:
            return rows.prepared(self, self._compute)
        latest: dict[Factors, Floats] = rows.prepared("latest factors", lambda _: {})
        if self not in latest:
            latest.clear()
            latest[self] = self._compute(rows)
        return latest[self]

    def _compute(self, rows: Rows) -> Floats:
        encoded = self.encoder.encode(rows)
        factors = np.zeros((len(self.owner), len(rows)))
        factors[0] = 1
        for outputs, block in encoded.blocks:
            if place := self.sloped.get(self.encoder.owner[outputs[0]]):
                table, slopes = block.numbers(), self.slopes[outputs]
                if not np.isnan(self.gap) and not sparse.issparse(table):
                    table = np.where(pd.isna(table), self.gap, table).astype(float)
                values = table @ slopes if sparse.issparse(table) else np.einsum("vk,k->v", table, slopes)
                factors[place] += values[block.codes]
        wanted = sorted({k for monomial in self.monomials for k, _ in monomial})
        columns = dict(zip(wanted, encoded.numbers(np.array(wanted)).T, strict=True))
        for place, monomial in enumerate(self.monomials, start=1 + len(self.sloped)):
            factors[place] = np.prod([columns[k] ** power for k, power in monomial], axis=0)
        return factors
