"""A linear predictor whose terms the model makes itself, as from a formula.

A term of several columns is taken for a product. Beside an anchor row at which it is ``c``, it then equals
``c`` times the product over its columns of ``term(anchor with that column from the row) / c``. The parity
gate
turns away any model in which it is not.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.adapters import adapter
from ihml.adapters.base import Linear
from ihml.adapters.trees import Unreadable
from ihml.core.rows import Floats, Rows
from ihml.core.subject import Link
from ihml.engines.branches import Branch, refusals, run
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder, pick
from ihml.engines.hybrids import joined
from ihml.engines.polynomial import MOST_FACTORS, Polynomial
from ihml.engines.probing import probe
from ihml.engines.threads import spans

MOST_LINES = 256


class Line(NamedTuple):
    """An anchor row, along one column."""

    anchor: int
    column: int


class Design:
    """The factors: the constant one, each output's sum for each column, and those of the products."""

    def __init__(self, encoder: Encoder, linear: Linear) -> None:
        self.encoder, self.slopes, self.intercepts = encoder, linear.slopes, linear.intercepts
        probed, used = probe(self._terms, encoder.rows), np.flatnonzero(self.slopes.any(axis=0)).tolist()
        if probed is None or not all(0 < len(probed.sources[term]) <= MOST_FACTORS for term in used):
            raise Unreadable("its terms could not be traced to the features")
        self.plain: dict[int, list[int]] = {}  # by column, the terms that are made from it alone
        for term in used:
            if len(sources := probed.sources[term]) == 1:
                self.plain.setdefault(min(sources), []).append(term)

        values, anchors = self._terms(probed.table), [0]
        left = [term for term in used if len(probed.sources[term]) > 1]
        large = abs(values) >= 0.01 * abs(values).max(axis=0)
        self.lines: dict[Line, list[int]] = {}  # the terms that are read along each
        self.scales: dict[int, float] = {}
        while left:
            anchors.append(int(large[:, left].sum(axis=1).argmax()))
            for term in (one for one in left if large[anchors[-1], one]):
                self.scales[term] = values[anchors[-1], term] ** (1 - len(probed.sources[term]))
                for column in sorted(probed.sources[term]):
                    self.lines.setdefault(Line(len(anchors) - 1, column), []).append(term)
            left = [term for term in left if term not in self.scales]
            if len(self.lines) > MOST_LINES:
                raise Unreadable("its formula has too many products of levels")
        self.anchors = probed.table.take(anchors).reset_index(drop=True)

    def _terms(self, table: pd.DataFrame) -> Floats:
        linear, encoder = adapter(self.encoder.estimator).linear(), self.encoder
        assert linear is not None and linear.design is not None
        with refusals():
            given = run(Branch(encoder.steps, [], encoder.owner), table[encoder.inputs])
            values = np.asarray(linear.design(given), dtype=float)
            if len(values) != len(table) or not np.isfinite(values).all():
                raise ValueError("a term is missing or infinite")
        return values

    def score(self, output: int, link: Link) -> Polynomial:
        columns, slopes = self.encoder.columns, self.slopes[output]
        along = [(term, line.column) for line, terms in self.lines.items() for term in terms]
        owner = [len(columns), *[*self.plain] * len(self.slopes), *(column for _, column in along)]
        products: dict[int, list[int]] = {term: [] for term in self.scales}
        for place, (term, _) in enumerate(along, len(owner) - len(along)):
            products[term].append(place)
        slots = [[1 + output * len(self.plain) + k] for k in range(len(self.plain))] + [*products.values()]
        terms = np.zeros((len(slots), max(map(len, slots), default=1)), dtype=np.intp)
        for padded, own in zip(terms, slots, strict=True):
            padded[: len(own)] = own
        weights = np.array([1.0] * len(self.plain) + [slopes[t] * scale for t, scale in self.scales.items()])
        return Polynomial(
            columns, self, np.array(owner), terms, weights, float(self.intercepts[output]), link
        )

    def __call__(self, rows: Rows) -> Floats:
        return rows.prepared(self, self._factors)

    def _factors(self, rows: Rows) -> Floats:
        """The model makes its terms once: for the rows, and then for the distinct values along each line."""
        names = self.encoder.columns
        held = {j: rows.column(name) for j, name in enumerate(names) if name in rows.names}
        lines = [line for line in self.lines if line.column in held]
        edges = np.cumsum([0, len(rows), *(len(held[line.column].values) for line in lines)])
        anchor_of, column_of = np.array([(0, -1), *lines]).T
        pools = [self.anchors[name] for name in names]
        pools = [joined(pool, held[j].values) if j in held else pool for j, pool in enumerate(pools)]
        sums = np.zeros((len(self.slopes), len(self.plain), len(rows)))
        along: dict[Line, list[Floats]] = {line: [] for line in lines}
        for span in spans(edges[-1], CELLS_PER_BATCH // (len(names) + self.slopes.shape[1])):
            job = np.searchsorted(edges, np.r_[span], "right") - 1
            place, own, table = np.r_[span] - edges[job], job == 0, {}
            for j, pool in enumerate(pools):
                index = np.where(column_of[job] == j, len(self.anchors) + place, anchor_of[job])
                if j in held:
                    index[own] = len(self.anchors) + held[j].codes[place[own]]
                table[names[j]] = pick(pool, index)
            values = self._terms(pd.DataFrame(table, copy=False))
            for k, terms in enumerate(self.plain.values()):
                sums[:, k, place[own]] = np.einsum(
                    "ot,nt->on", self.slopes[:, terms], values[np.ix_(own, terms)]
                )
            for number, line in enumerate(lines, 1):
                along[line].append(values[np.ix_(job == number, self.lines[line])])
        products = [
            np.concatenate(along[line])[held[line.column].codes].T
            if line in along
            else np.zeros((len(terms), len(rows)))
            for line, terms in self.lines.items()
        ]
        return np.vstack([np.ones(len(rows)), *sums, *products])
