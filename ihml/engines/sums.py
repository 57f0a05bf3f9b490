"""A weighted sum of additive scores, whose every answer is the weighted sum of theirs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.core.subject import Link
from ihml.engines.additive import Additive
from ihml.engines.base import Output, Question, Swap, Walk
from ihml.engines.encoder import Encoder

# A step so long that the intercept of an affine map vanishes beside it, and costs its slope no digit.
STRIDE = 2.0**100


class Sum(Additive):
    """``hstack(members' scores) @ weights + intercept``. Without weights, the scores side by side."""

    def __init__(
        self,
        members: Sequence[Additive],
        weights: Floats | None = None,
        intercept: Floats | None = None,
        link: Link | None = "identity",
        name: str = "sum",
    ) -> None:
        edges = np.cumsum([0, *(member.width for member in members)])
        self.places = [slice(*edges[number : number + 2]) for number in range(len(members))]
        self.members, self.name = members, name
        self.weights = np.eye(edges[-1]) if weights is None else weights
        super().__init__(members[0].columns, self.weights.shape[1], link)
        self.intercept = np.zeros(self.width) if intercept is None else intercept

    def _parts(self, out: Output) -> Iterator[tuple[Additive, Output, Floats]]:
        """Each member that adds to ``out``, the outputs to ask it for, and their weights."""
        for number, (member, place) in enumerate(zip(self.members, self.places, strict=True)):
            weights = self.weights[place, out.columns]
            used = np.flatnonzero(weights.any(axis=1)).tolist()
            if used or number == 0:  # someone must give the answer its shape
                yield member, Output(out.scale, tuple(used or [0])), weights[used or [0]]

    def _each(self, ask: Callable[[Additive, Output], Sequence[Floats]], out: Output) -> list[Floats]:
        totals: list[Floats] = []
        for member, own, weights in self._parts(out):
            answers = ask(member, own)
            totals = totals or [np.zeros((*answer.shape[:-1], len(out.columns))) for answer in answers]
            for source, target in np.argwhere(weights):
                for total, answer in zip(totals, answers, strict=True):
                    total[..., target] += weights[source, target] * answer[..., source]
        return totals

    def _change(self, ask: Callable[[Additive, Output], Floats], out: Output) -> Floats:
        return self._each(lambda member, own: [ask(member, own)], out)[0]

    def _levels(self, ask: Callable[[Additive, Output], Sequence[Floats]], out: Output) -> list[Floats]:
        return [np.add(total, self.intercept[list(out.columns)], out=total) for total in self._each(ask, out)]

    def _level(self, ask: Callable[[Additive, Output], Floats], out: Output) -> Floats:
        return self._levels(lambda member, own: [ask(member, own)], out)[0]

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        return (cut for member in self.members for cut in member.cuts())

    def adds_up(self, out: Output) -> bool:
        return all(member.adds_up(out) for member in self.members)

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        return sum(member.work(question, rows, others, own) for member, own, _ in self._parts(out))

    def predict(self, rows: Rows, out: Output) -> Floats:
        return self._level(lambda member, own: member.predict(rows, own), out)

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        return self._level(lambda member, own: member.mix(rows, donors, row, donor, masks, mask, own), out)

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        return self._levels(lambda member, own: member.swap(rows, donors, swaps, own), out)

    def curves(self, points: Rows, sizes: Sequence[int], background: Rows, out: Output) -> list[Floats]:
        return self._levels(lambda member, own: member.curves(points, sizes, background, own), out)

    def coalitions(self, points: Rows, point: Ints, masks: Bools, background: Rows, out: Output) -> Floats:
        return self._level(lambda member, own: member.coalitions(points, point, masks, background, own), out)

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        return self._level(lambda member, own: member.average(points, columns, background, own), out)

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        return self._level(lambda member, own: member.dependence_at_rows(rows, sets, own), out)

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        return self._change(lambda member, own: member.overall_residuals(rows, columns, own), out)

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        return self._change(lambda member, own: member.pair_residuals(rows, pairs, {}, own), out)

    def shapley(self, cases: Rows, background: Rows, out: Output, players: Ints) -> Floats:
        return self._change(lambda member, own: member.shapley(cases, background, own, players), out)

    def shapley_pairs(self, cases: Rows, background: Rows, out: Output) -> Floats:
        return self._change(lambda member, own: member.shapley_pairs(cases, background, own), out)

    def walk(self, case: Rows, background: Rows, out: Output, fixed: bool) -> Walk:
        return SumWalk(self, case, background, out, fixed)


class SumWalk(Walk):
    def __init__(self, engine: Sum, case: Rows, background: Rows, out: Output, fixed: bool) -> None:
        super().__init__(engine, case, background, out, fixed)
        self.intercept = engine.intercept[out.columns[0]]
        self.walks = [
            (weight, member.walk(case, background, Output(own.scale, (column,)), fixed))
            for member, own, weights in engine._parts(out)
            for column, weight in zip(own.columns, weights[:, 0], strict=True)
        ]

    def means(self, candidates: Ints) -> Floats:
        return self.intercept + sum(weight * walk.means(candidates) for weight, walk in self.walks)

    def toggle(self, column: int) -> None:
        super().toggle(column)
        for _, walk in self.walks:
            walk.toggle(column)


def as_affine(function: Callable[[Floats], Floats], width: int) -> tuple[Floats, Floats] | None:
    """Weights and intercept, if the function is affine from tiny inputs to huge ones of either sign."""
    trials = np.random.default_rng(0).normal(size=(64, width)) * np.logspace(-3, 15, 64)[:, None]
    try:
        with np.errstate(all="ignore"):
            values = function(np.vstack([np.zeros(width), STRIDE * np.eye(width), trials]))
            intercept, weights = values[0], (values[1 : width + 1] - values[0]) / STRIDE
            error = np.abs(trials @ weights + intercept - values[width + 1 :])
            size = np.abs(trials) @ np.abs(weights) + np.abs(intercept)
    except ValueError:  # it refuses what is no probability, or overflows
        return None
    return (weights, intercept) if np.isfinite(size).all() and (error <= 1e-12 * size).all() else None
