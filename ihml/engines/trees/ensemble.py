"""An engine's questions, cut into tasks for the kernels.

Tasks either own their part of the answer, or are cut by size alone and summed in order. So no bit of a
result depends on the number of threads.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from math import comb
from typing import Any

import numpy as np

from ihml.adapters.trees import Trees
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.additive import Additive
from ihml.engines.base import Output, Question, Swap, Walk, pair_number
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder, groups
from ihml.engines.threads import cores, in_threads, spans, threaded_map
from ihml.engines.trees import boxes, routing, shapley
from ihml.engines.trees.cost import BY_LEAF, NANOSECONDS_PER_UNIT, shape_of
from ihml.engines.trees.layout import Layout, Matrix, blank, joined, padded

ROWS_PER_TASK = 4096
CASES_PER_TASK = 16_384
VARIANTS_PER_TASK = 32
MOST_TASKS = 16  # of those that are summed
CELLS_KEPT = 1 << 27
CELLS_SUMMED = 1 << 20  # the largest answer of which each task makes a copy
NO_SHARES = np.empty(0)


class Ensemble(Additive):
    name = "trees"

    def __init__(self, trees: Trees, encoder: Encoder, n_jobs: int | None) -> None:
        super().__init__(encoder.columns, len(trees.base), trees.link)
        self.layout = Layout(trees, encoder)
        self.base, self.n_jobs, self._respond = trees.base, n_jobs, trees.respond
        self.arrays = *self.layout.arrays, self.layout.height
        self.shape = shape_of(self.layout.nodes, len(self.layout.roots), len(self.columns))
        # Kernels number only the columns that some split reads.
        self.read = {self.columns[column]: place for place, column in enumerate(self.layout.columns)}

    def respond(self, raw: Floats) -> Floats:
        return (self._respond or super().respond)(raw)

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        return ((self.layout.encoder, feature, cuts) for feature, cuts in self.layout.cuts())

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        share = len(self._trees(out.columns)[0]) / len(self.layout.roots)
        share *= len(out.columns) if self.layout.values.shape[1] > 1 and question in BY_LEAF else 1
        return share * self.shape.nanoseconds(question, rows, others) / NANOSECONDS_PER_UNIT

    def _trees(self, outputs: Sequence[int], fixed: Bools | None = None) -> tuple[Ints, Ints]:
        """The roots of the trees that add to these outputs, and the first output of each.

        Given ``fixed``, only those that split on one of these columns.
        """
        asked = np.zeros(self.width, bool)
        asked[list(outputs)] = True
        wanted = asked[self.layout.outputs] | (self.layout.values.shape[1] > 1)
        if fixed is not None:
            wanted &= self.splits_on[fixed].any(axis=0)
        return self.layout.roots[wanted], self.layout.outputs[wanted]

    def _part(self, output: int) -> int:
        """Which of a leaf's values adds to this output."""
        return int(output) if self.layout.values.shape[1] > 1 else 0

    def _spans(self, rows: int, cells_per_row: int = 0, step: int = 2) -> list[slice]:
        """Like spans of whole words, as many as a multiple of ``step``."""
        most = min(ROWS_PER_TASK, CELLS_PER_BATCH // (cells_per_row + len(self.layout.features) + 1) + 1)
        return spans(rows, padded(-(-rows // (step * -(-rows // (step * most))))) if rows else 1)

    def _summed(self, task: Callable[[Ints], Floats], tops: Ints, rows: int) -> Floats:
        """The sum of ``task`` over parts of the subtrees at ``tops``."""
        size = int((self.layout.nodes["end"][tops] - tops).sum()) * padded(rows)
        parts = np.array_split(tops, min(MOST_TASKS, 1 << (size >> 21).bit_length() // 2))
        total: Any = 0.0
        for answer in threaded_map(task, parts, self.n_jobs):
            total += answer
        return total

    def _sweep(
        self,
        x: Matrix,
        n: int,
        points: Matrix,
        count: int,
        fixed: Bools,
        out: Output,
        shares: Floats = NO_SHARES,
        scores: Floats | None = None,
    ) -> Floats:
        """(rows, points, o), without the base; given ``shares``, their weighted sum is the one row.

        Given the rows' own ``scores``, only the trees that split on a fixed column are visited.
        """
        trees = self._trees(out.columns, None if scores is None else fixed)

        def sweep(count: int, fixed: Bools) -> Floats:
            steps = np.zeros((self.width, count, 1 if len(shares) else n))
            routing.sweep(*self.arrays, *trees, x, n, shares, points[:, : padded(count)].copy(), fixed, steps)
            return steps[list(out.columns)].cumsum(axis=1).T

        if scores is None:
            return sweep(count, fixed)
        own = np.einsum("no,n->o", scores, shares) if len(shares) else scores[:, None]
        return own + (sweep(count, fixed) - sweep(1, np.zeros_like(fixed)))

    def _shortcut(self, rows: Rows, fixed: Bools, out: Output) -> Floats | None:
        """The rows' scores without the base, if so few trees hold these columns that two visits pay."""
        if 3 * len(self._trees(out.columns, fixed)[0]) > len(self._trees(out.columns)[0]):
            return None
        return self.predict(rows, out) - self.base[list(out.columns)]

    def _score(self, part: Callable[[slice], Matrix], rows: int, out: Output) -> Floats:
        nowhere, nothing = blank(0, 1), np.zeros(len(self.read), bool)

        def task(span: slice) -> Floats:
            return self._sweep(part(span), span.stop - span.start, nowhere, 1, nothing, out)[:, 0]

        scores = in_threads(task, self._spans(rows), self.n_jobs)
        return np.concatenate([np.empty((0, len(out.columns))), *scores]) + self.base[list(out.columns)]

    def predict(self, rows: Rows, out: Output) -> Floats:
        pieces = spans(len(rows), CELLS_KEPT // (len(self.layout.features) + 1))
        if len(pieces) > 1:
            return np.concatenate([self.predict(rows.take(np.r_[piece]), out) for piece in pieces])
        x = self.layout.matrix(rows)
        key = self, out.columns
        return rows.prepared(
            key, lambda _: self._score(lambda span: joined(x[:, span]), len(rows), out)
        ).copy()

    def mix(
        self,
        rows: Rows,
        donors: Rows,
        row: Ints,
        donor: Ints,
        masks: Bools,
        mask: Ints,
        out: Output,
        over: Rows | None = None,
    ) -> Floats:
        """``over`` has a row for each hybrid, whose columns replace those of both parents."""
        x, given = self.layout.matrix(rows), self.layout.matrix(donors)
        owners = self.layout.encoder.owner[self.layout.features]

        def hybrids(span: slice) -> Matrix:
            matrix = blank(len(x), span.stop - span.start)
            parents = np.array([row[span], donor[span]], np.intp)
            routing.mix(x, given, parents, masks[mask[span]].T.copy(), owners, matrix)
            if over:
                matrix[replaced, : span.stop - span.start] = third[replaced, span]
            return matrix

        if over:
            third, replaced = self.layout.matrix(over), self._features_of(over)
        return self._score(hybrids, len(row), out)

    def _features_of(self, rows: Rows) -> Bools:
        return self.mask(rows.names)[self.layout.encoder.owner[self.layout.features]]

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        x, given = self.layout.matrix(background), self.layout.matrix(points)
        fixed, shares = self.mask(columns)[self.layout.columns], background.shares
        known = self._shortcut(background, fixed, out)

        def task(span: slice) -> Floats:
            n, scores = span.stop - span.start, None if known is None else known[span]
            return self._sweep(joined(x[:, span]), n, given, len(points), fixed, out, shares[span], scores)[0]

        return sum(in_threads(task, self._spans(len(background)), self.n_jobs), self.base[list(out.columns)])

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        answers = [np.empty((len(rows), swap.picks.shape[1], len(out.columns))) for swap in swaps]
        # Swaps of different columns, with as many variants, share a pass through the trees.
        passes: list[tuple[set[str], list[tuple[Swap, Floats]]]] = []
        tasks: list[Callable[[], None]] = []
        for swap, answer in zip(swaps, answers, strict=True):
            if len(swap.picks) == 1:
                tasks += self._along(rows, donors, swap, out, answer, alone=len(swaps) == 1)
                continue
            for taken, members in passes:
                if taken.isdisjoint(swap.columns) and members[0][1].shape == answer.shape:
                    break
            else:
                taken, members = set(), []
                passes.append((taken, members))
            taken.update(swap.columns)
            members.append((swap, answer))
        in_threads(operator.call, tasks, self.n_jobs)
        for _, members in passes:
            self._exchange(rows, donors, members, out)
        return answers

    def _along(
        self, rows: Rows, donors: Rows, swap: Swap, out: Output, answer: Floats, alone: bool
    ) -> list[Callable[[], None]]:
        """The tasks of a swap in which every row takes the same donors. One that is ``alone`` is shared."""
        x, points = self.layout.matrix(rows), joined(self.layout.matrix(donors)[:, swap.picks[0]])
        fixed, count = self.mask(swap.columns)[self.layout.columns], answer.shape[1]
        known = self._shortcut(rows, fixed, out)

        def task(span: slice) -> None:
            n, own = span.stop - span.start, None if known is None else known[span]
            scores = self._sweep(joined(x[:, span]), n, points, count, fixed, out, scores=own)
            np.add(scores, self.base[list(out.columns)], out=answer[span])

        return [partial(task, span) for span in self._spans(len(rows), count * self.width, 1 + alone)]

    def _exchange(self, rows: Rows, donors: Rows, members: list[tuple[Swap, Floats]], out: Output) -> None:
        """Swaps of different columns, in which each row has its own donors."""
        x, given, starts = self.layout.matrix(rows), self.layout.matrix(donors), self.layout.starts
        scores, trees = self.predict(rows, out), self._trees(out.columns)
        swap_of = np.full(len(self.read), -1)
        for number, (swap, _) in enumerate(members):
            swap_of[[self.read[name] for name in swap.columns if name in self.read]] = number

        def task(piece: tuple[slice, slice]) -> None:
            span, variants = piece
            n, count = span.stop - span.start, variants.stop - variants.start
            # Of a variant, the kernel reads only the swapped columns.
            both = np.empty(((count + 1) * len(x), padded(n)), np.float32)
            layers = both.reshape(count + 1, len(x), padded(n))[:, :, :n]
            layers[0] = x[:, span]
            for column in np.flatnonzero(swap_of >= 0):
                owned, picks = slice(*starts[column : column + 2]), members[swap_of[column]][0].picks
                layers[1:, owned] = given[owned].take(picks[span, variants].T, axis=1).swapaxes(0, 1)
            changes = np.zeros((len(members), count, self.width, n))
            routing.exchange(*self.arrays, *trees, both, n, swap_of, changes)
            for change, (_, answer) in zip(changes[:, :, list(out.columns)], members, strict=True):
                np.add(change.transpose(2, 0, 1), scores[span, None], out=answer[span, variants])

        asked = members[0][1].shape[1]
        cells = min(asked, VARIANTS_PER_TASK) * (len(x) + len(members) * self.width)
        variants = spans(asked, VARIANTS_PER_TASK)
        in_threads(
            task, [(one, some) for one in self._spans(len(rows), cells) for some in variants], self.n_jobs
        )

    def _painted(
        self,
        question: int,
        sets: Sequence[Sequence[str]],
        x: Matrix,
        shares: Floats,
        points: int,
        out: Output,
    ) -> Floats:
        """(sets, rows, o), at the first ``points`` rows of ``x`` if there are any, and else at every row."""
        paired, alike = question == boxes.PAIRWISE, even(shares[points:])
        columns = np.array([[self.read.get(name, -1) for name in names] for names in sets], dtype=np.intp)
        columns = columns.reshape(len(sets), 1 + paired)
        numbers = np.flatnonzero((columns >= 0).all(axis=1))
        first, second = columns[:, 0], columns[:, -1] * paired
        totals = np.zeros((len(out.columns), len(sets) + 1, points or x.shape[1]))
        _, kept, same = np.unique(np.sort(columns[numbers]), axis=0, return_index=True, return_inverse=True)

        def paint(output: int, own: Ints, total: Floats | None, roots: Ints) -> Floats:
            total = np.zeros(totals.shape[1:]) if total is None else total
            places = np.zeros((len(self.read), len(self.read) if paired else 1), np.int32)
            places[first[own], second[own]] = own + 1
            if paired:
                places[second[own], first[own]] = own + 1
            rows = x, shares, alike, points // 64
            boxes.interactions(*self.arrays, roots, self._part(output), *rows, question, places, total)
            return total

        threads, wanted = min(cores(self.n_jobs), len(kept)), numbers[kept]
        for output, total in zip(out.columns, totals, strict=True):
            roots = self._trees([output])[0]
            if total.size <= CELLS_SUMMED:
                total[:] = self._summed(partial(paint, output, wanted, None), roots, x.shape[1])
            else:  # each thread visits every leaf, for its own share of the sets
                shared = partial(paint, output, total=total, roots=roots)
                in_threads(shared, [wanted[start::threads] for start in range(threads)], self.n_jobs)
        answers = totals[:, 1:].transpose(1, 2, 0)
        if len(kept) < len(numbers):  # a set that was asked for twice
            answers[numbers] = answers[numbers[kept[same.ravel()]]]
        return answers

    def _interactions(self, question: int, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        return self._painted(question, sets, self.layout.matrix(rows), rows.shares, 0, out)[:, : len(rows)]

    def _mean(self, rows: Rows, out: Output) -> Floats:
        return np.average(self.predict(rows, out), axis=0, weights=rows.weights)

    def curves(self, points: Rows, sizes: Sequence[int], background: Rows, out: Output) -> list[Floats]:
        """All from one pass over the leaves, where that is cheaper than a descent for each."""
        n = len(background)
        one_by_one = len(sizes) * self.work("average", len(points), n, out)
        if one_by_one < len(self.columns) * self.work("overall", n, n, out):
            return super().curves(points, sizes, background, out)
        x, given = self.layout.matrix(background), self.layout.matrix(points)
        sets, count, means = [[name] for name in points.names], given.shape[1], self._mean(background, out)
        for span in spans(n, ROWS_PER_TASK):
            both, shares = joined(given, x[:, span]), np.r_[np.zeros(count), background.shares[span]]
            means = means + self._painted(boxes.DEPENDENCE, sets, both, shares, count, out)
        return [mean[:size] for mean, size in zip(means, sizes, strict=True)]

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        return self._interactions(boxes.OVERALL, rows, [(name,) for name in columns], out)

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        return self._interactions(boxes.PAIRWISE, rows, pairs, out)

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        if any(len(columns) != 1 for columns in sets):
            return super().dependence_at_rows(rows, sets, out)
        centred = self._interactions(boxes.DEPENDENCE, rows, sets, out)
        return np.add(centred, self._mean(rows, out), out=centred)

    def walk(
        self,
        case: Rows,
        background: Rows,
        out: Output,
        fixed: bool,
        start: Bools | None = None,
        over: Rows | None = None,
    ) -> LeafWalk:
        """``start`` is a state on the way. The columns of ``over`` replace the background's."""
        x = self.layout.matrix(background)
        if over:
            x = np.where(self._features_of(over)[:, None], self.layout.matrix(over), x)
        return LeafWalk(self, case, background, out, fixed, start, x)

    @cached_property
    def splits_on(self) -> Bools:
        """(columns, trees)"""
        table = np.zeros((len(self.read), len(self.layout.roots)), bool)
        for column, nodes in self.entrances.items():
            table[column, np.searchsorted(self.layout.roots, nodes, "right") - 1] = True
        return table

    @cached_property
    def entrances(self) -> dict[int, Ints]:
        """For each column, the nodes that are the first on their path to split on it."""
        nodes = self.layout.nodes
        first = np.flatnonzero((nodes["feature"] >= 0) & (nodes["slot"] == nodes["slots"]))
        return {column: first[among] for column, among in groups(nodes["column"][first]).items()}

    def shapley(self, cases: Rows, background: Rows, out: Output, players: Ints) -> Floats:
        nodes, playing = self.layout.played_by(players)
        return self._attributed(cases, background, out, nodes, playing, int(players.max()) + 1, paired=False)

    def shapley_pairs(self, cases: Rows, background: Rows, out: Output) -> Floats:
        places = pair_number(*(self.layout.columns[side] for side in np.tril_indices(len(self.read), -1)))
        count = comb(len(self.columns), 2)
        return self._attributed(cases, background, out, self.layout.nodes, places, count, paired=True)

    def _attributed(
        self,
        cases: Rows,
        background: Rows,
        out: Output,
        nodes: Any,
        places: Ints,
        count: int,
        *,
        paired: bool,
    ) -> Floats:
        """(cases, count, o), with the kernel's totals at ``places``."""
        x, others = self.layout.matrix(cases), self.layout.matrix(background)[:, : len(background)]
        sizes = range(int(nodes["slots"].max()) + 1)
        odds = np.array([[a and 1 / (a * comb(a + b, a)) for a in sizes] for b in sizes], dtype=float)

        def task(both: Matrix, count: int, output: int, roots: Ints) -> Floats:
            totals, rows = np.zeros((len(places), count)), (both, background.shares)
            shapley.attribute(nodes, *self.arrays[1:], roots, self._part(output), *rows, odds, paired, totals)
            return totals

        answer = np.zeros((len(cases), count, len(out.columns)))
        step = CELLS_PER_BATCH // (len(places) + 1) if paired else max(CASES_PER_TASK, len(background))
        for span in spans(len(cases), step):
            same = cases is background and step >= len(cases)
            both = np.hstack([others] if same else [x[:, span], others])
            for number, output in enumerate(out.columns):
                own = partial(task, both, span.stop - span.start, output)
                answer[span, places, number] = self._summed(own, self._trees([output])[0], both.shape[1]).T
        return answer


class LeafWalk(Walk):
    """Keeps every candidate's gain, and after a step revisits only the leaves that hold its column."""

    engine: Ensemble

    def __init__(
        self,
        engine: Ensemble,
        case: Rows,
        background: Rows,
        out: Output,
        fixed: bool,
        start: Bools | None,
        x: Matrix,
    ) -> None:
        super().__init__(engine, case, background, out, fixed)
        layout, self.output = engine.layout, out.columns[0]
        self.roots = engine._trees(out.columns)[0]
        self.state = np.append((self.fixed if start is None else start)[layout.columns], fixed)
        self.given = (
            x,
            background.shares,
            even(background.shares),
            layout.matrix(case)[:, 0].copy(),
        )
        self.gains = self._visit(self.roots, -1)

    def _visit(self, tops: Ints, toggled: int) -> Floats:
        engine, part = self.engine, self.engine._part(self.output)

        def task(some: Ints) -> Floats:
            gains = np.zeros(len(self.state))
            boxes.walk(*engine.arrays, some, part, *self.given, self.state, toggled, gains)
            return gains

        return engine._summed(task, tops, len(self.background))

    def means(self, candidates: Ints) -> Floats:
        gains = np.zeros(len(self.fixed))
        gains[self.engine.layout.columns] = self.gains[:-1]
        return self.mean + gains[candidates]

    @property
    def mean(self) -> float:
        return self.engine.base[self.output] + self.gains[-1]

    def toggle(self, column: int) -> None:
        super().toggle(column)
        place = self.engine.read.get(self.engine.columns[column])
        if place is not None:
            self.state[place] ^= True
            tops, roots = self.engine.entrances[place], self.engine.layout.roots
            if len(self.roots) < len(roots):
                tops = tops[np.isin(roots[np.searchsorted(roots, tops, "right") - 1], self.roots)]
            self.gains += self._visit(tops, place)


def even(shares: Floats) -> bool:
    return bool((shares == shares[0]).all())
