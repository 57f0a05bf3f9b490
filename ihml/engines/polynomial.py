"""A weighted sum of terms, each a product of factors from different columns.

A term's mean splits into the factors that are fixed and the mean of the others, so every answer is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from math import comb

import numpy as np

from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.core.subject import Link
from ihml.engines.additive import Additive
from ihml.engines.base import Output, Question, Swap, every_coalition, pair_number
from ihml.engines.encoder import CELLS_PER_BATCH
from ihml.engines.threads import spans

MOST_FACTORS = 8  # in one term, whose Shapley values take 2^factors steps


class Polynomial(Additive):
    """One output: ``intercept + sum(weights[t] * prod(factors(rows)[terms[t]]))``.

    ``factors`` gives a (factors, rows) array, and ``owner`` each factor's column. Factor 0 is the constant
    one, which pads short terms; its owner is ``len(columns)``.
    """

    name = "linear"

    def __init__(
        self,
        columns: tuple[str, ...],
        factors: Callable[[Rows], Floats],
        owner: Ints,
        terms: Ints,
        weights: Floats,
        intercept: float = 0.0,
        link: Link = "identity",
    ) -> None:
        super().__init__(columns, 1, link)
        self.factors, self.terms, self.weights, self.intercept = factors, terms, weights, intercept
        self.owners = owner[terms]  # (terms, degree)
        self.degree = terms.shape[1]
        self.subsets = every_coalition(self.degree)

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        terms, p = len(self.terms), len(self.columns)
        per_column = 1 + terms * self.degree / p / 8
        if question == "swap":
            return rows * others * per_column / 200
        if question in ("walk", "shapley"):
            steps = p * p / 8 if question == "walk" else len(self.subsets) / 2
            return (rows * steps + others * len(self.subsets) / 2) * (terms + p) / 200
        return (rows + others) * (1 if question == "pairwise" else per_column) / 200

    def _products(self, rows: Rows, terms: Ints | slice, slots: Bools | bool = True) -> Floats:
        """(terms, rows): the product of each term's factors in the given slots."""
        factors, chosen = self.factors(rows), self.terms[terms] * slots
        product = factors[chosen[:, 0]]
        for slot in chosen.T[1:]:
            product *= factors[slot]
        return product

    def _holding(self, sets: Sequence[Sequence[str]], rows: int) -> Iterator[tuple[Ints, list[Bools]]]:
        """In batches, the terms that hold a column of every set, with each set's slots in them."""
        slots = [np.append(self.mask(columns), False)[self.owners] for columns in sets]
        terms = np.flatnonzero(np.all([one.any(axis=1) for one in slots], axis=0))
        for span in spans(len(terms), CELLS_PER_BATCH // rows):
            yield terms[span], [one[terms[span]] for one in slots]

    def _means(self, background: Rows) -> Floats:
        """(subsets, terms): weight times the mean product of the factors that a subset leaves free."""

        def means(rows: Rows) -> Floats:
            batches = spans(len(self.terms), CELLS_PER_BATCH // len(rows))
            result = np.empty((len(self.subsets), len(self.terms)))
            for number, fixed in enumerate(self.subsets):
                for span in batches:
                    result[number, span] = mean(self._products(rows, span, ~fixed), rows)
            return result * self.weights

        return background.prepared((self, "means"), means)

    def predict(self, rows: Rows, out: Output) -> Floats:
        def score(rows: Rows) -> Floats:
            total = np.full(len(rows), self.intercept)
            for span in spans(len(self.terms), CELLS_PER_BATCH // len(rows)):
                total += combine(self.weights[span], self._products(rows, span))
            return total

        return rows.prepared((self, "score"), score)[:, None].copy()

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        own, given = self.factors(rows), self.factors(donors)
        owner = np.zeros(len(own), dtype=np.intp)
        owner[self.terms] = self.owners % len(self.columns)
        scores = np.empty((len(row), 1))
        for span in spans(len(row), CELLS_PER_BATCH // 8 // (self.terms.size + len(own))):
            factors = np.where(masks[mask[span]].T[owner], given[:, donor[span]], own[:, row[span]])
            scores[span, 0] = combine(self.weights, factors[self.terms].prod(axis=1))
        return scores + self.intercept

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        answers, scores = [], self.predict(rows, out)
        for columns, picks in swaps:
            answer = np.repeat(scores, picks.shape[1], axis=1)
            for terms, (inside,) in self._holding([columns], max(len(rows), len(donors))):
                rest = self.weights[terms, None] * self._products(rows, terms, ~inside)
                old, new = self._products(rows, terms, inside), self._products(donors, terms, inside)
                for variant, pick in enumerate(picks.T):
                    answer[:, variant] += np.einsum("tn,tn->n", rest, new[:, pick] - old)
            answers.append(answer[:, :, None])
        return answers

    def coalitions(self, points: Rows, point: Ints, masks: Bools, background: Rows, out: Output) -> Floats:
        means, factors = self._means(background), self.factors(points)
        worths = np.empty((len(masks), 1))
        for span in spans(len(masks), CELLS_PER_BATCH // (self.terms.size + len(self.columns))):
            fixed = np.pad(masks[span], ((0, 0), (0, 1)))[:, self.owners]  # (coalitions, terms, degree)
            free = means[fixed @ (1 << np.arange(self.degree)), np.arange(len(self.terms))]
            given = factors[self.terms * fixed, point[span, None, None]].prod(axis=2)
            worths[span, 0] = np.einsum("ct,ct->c", free, given)
        return worths + self.intercept

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        means = self._means(background)
        curve = np.full(len(points), self.intercept + means[0].sum())
        for terms, (inside,) in self._holding([columns], len(points)):
            free = means[inside @ (1 << np.arange(self.degree)), terms]
            curve += combine(free, self._products(points, terms, inside)) - means[0, terms].sum()
        return curve[:, None]

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        return np.stack([self.average(rows, columns, rows, out) for columns in sets])

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        residuals = np.zeros((len(columns), len(rows)))
        for residual, name in zip(residuals, columns, strict=True):
            for terms, (inside,) in self._holding([(name,)], len(rows)):
                shared = (self.terms[terms] * ~inside).any(axis=1)
                a, b = (self._products(rows, terms[shared], side[shared]) for side in (inside, ~inside))
                centred = (a - mean(a, rows)[:, None]) * (b - mean(b, rows)[:, None])
                residual += combine(self.weights[terms[shared]], centred)
        return residuals[:, :, None]

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        residuals = np.zeros((len(pairs), len(rows)))
        for residual, (first, second) in zip(residuals, pairs if self.degree > 1 else (), strict=False):
            for terms, (one, other) in self._holding([(first,), (second,)], len(rows)):
                for sign, fixed in ((1, one | other), (-1, one), (-1, other)):
                    free = self._means(rows)[fixed @ (1 << np.arange(self.degree)), terms]
                    residual += sign * combine(free, self._products(rows, terms, fixed))
        return residuals[:, :, None]

    def shapley(self, cases: Rows, background: Rows, out: Output, players: Ints) -> Floats:
        """Each term is a game of its own few factors. The padding plays too, and gains nothing.

        A player's first factor in a term fixes its others as well, and these then gain nothing either.
        """
        means, degree = self._means(background), self.degree
        owners = np.append(players, players.max() + 1)[self.owners]
        leaders = (owners[:, :, None] == owners[:, None]).argmax(axis=2)  # (terms, degree)
        values = np.zeros((players.max() + 2, len(cases)))
        for span in spans(len(self.terms), CELLS_PER_BATCH // len(cases) // len(self.subsets)):
            worths = [
                means[fixed @ (1 << np.arange(degree)), np.r_[span], None]
                * self._products(cases, span, fixed)
                for fixed in self.subsets[:, leaders[span]]
            ]
            for slot in range(degree):
                gain = sum(
                    (worths[number | 1 << slot] - worths[number]) / (degree * comb(degree - 1, fixed.sum()))
                    for number, fixed in enumerate(self.subsets)
                    if not fixed[slot]
                )
                for column, own in zip(owners[span, slot], np.asarray(gain), strict=True):
                    values[column] += own
        return values[:-1].T[:, :, None]

    def shapley_pairs(self, cases: Rows, background: Rows, out: Output) -> Floats:
        means, degree = self._means(background), self.degree
        values = np.zeros((comb(len(self.columns), 2), len(cases)))
        for first, second in combinations(range(degree), 2):
            held = np.flatnonzero(self.terms[:, [first, second]].all(axis=1))
            for terms in (held[span] for span in spans(len(held), CELLS_PER_BATCH // len(cases))):
                gain = np.zeros((len(terms), len(cases)))
                for mean_of, fixed in zip(means, self.subsets, strict=True):
                    members = int(fixed[[first, second]].sum())
                    credit = (-1) ** members / ((degree - 1) * comb(degree - 2, fixed.sum() - members))
                    gain += credit * mean_of[terms, None] * self._products(cases, terms, fixed)
                np.add.at(values, pair_number(self.owners[terms, first], self.owners[terms, second]), gain)
        return values.T[:, :, None]


# Sums use einsum, because the last digits of a BLAS product depend on the number of threads.
def combine(weights: Floats, products: Floats) -> Floats:
    return np.einsum("t,tn->n", weights, products)


def mean(products: Floats, rows: Rows) -> Floats:
    return np.einsum("tn,n->t", products, rows.shares)
