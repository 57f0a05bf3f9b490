"""Trees behind a step that mixes columns. Only the mixed ones are made again for each hybrid row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.core.rows import Bools, Column, Floats, Ints, Rows
from ihml.engines.additive import Additive
from ihml.engines.base import HYBRIDS_PER_CALL, Engine, Output, Question, Swap, Walk, distinct, mean_of
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder, dense, pick
from ihml.engines.hybrids import joined, kinds
from ihml.engines.threads import spans

if TYPE_CHECKING:
    from ihml.engines.trees.ensemble import Ensemble, LeafWalk

MOST_MIXED = 64
STEP_WORK = 0.25  # of the user's step, for one row
HYBRIDS_PER_SWAP = 1 << 18


class Recomputed(Additive):
    """The trees answer as if each row kept its mixed columns, and the leaves beneath these correct that."""

    name = "trees"

    def __init__(self, trees: Ensemble, beneath: Ensemble, encoder: Encoder) -> None:
        super().__init__(encoder.rows.names, trees.width, trees.link)
        self.trees, self.beneath, self.encoder, self.base = trees, beneath, encoder, trees.base
        self.sources = sorted({name for one in encoder.mixed.values() for name in one.sources})
        self._latest = pd.DataFrame(), pd.DataFrame()

    def respond(self, raw: Floats) -> Floats:
        return self.trees.respond(raw)

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        return self.trees.cuts()

    def adds_up(self, out: Output) -> bool:
        return False

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        if question == "walk":
            walks = 1 + len(self.sources)
            return walks * (self.trees.work(question, rows, others, out) + STEP_WORK * walks * rows * others)
        if question == "shapley":
            return Engine.work(self, question, rows, others, out)
        share = 0.5 if question == "pairwise" else max(0.1, len(self.sources) / len(self.columns))
        return self.trees.work(question, rows, others, out) + STEP_WORK * share * rows * others

    def predict(self, rows: Rows, out: Output) -> Floats:
        return self.trees.predict(self._extended(rows), out)

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        taken = {name: masks[mask, self.columns.index(name)] for name in self.sources}
        made = Rows(
            self._made({name: either(rows, donors, name, row, donor, own) for name, own in taken.items()})
        )
        masks = np.pad(masks, ((0, 0), (0, len(self.encoder.mixed))))
        return self.trees.mix(rows, donors, row, donor, masks, mask, out, over=made)

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        answers = self.trees.swap(self._extended(rows), donors, swaps, out)
        for answer, swap in zip(answers, swaps, strict=True):
            answer += self._correction(rows, donors, swap, out)
        return answers

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        means = self.trees.average(points, columns, self._extended(background), out)
        for span in spans(len(points) * self._touches(columns), HYBRIDS_PER_CALL // len(background)):
            swap = Swap(tuple(columns), np.r_[span][None])
            means[span] += mean_of(self._correction(background, points, swap, out), background)
        return means

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        residuals = self.trees.overall_residuals(self._extended(rows), columns, out)
        for residual, name in zip(residuals, columns, strict=True):
            if self._touches([name]):
                residual[:] = Engine.overall_residuals(self, rows, [name], out)[0]
        return residuals

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        means = self.trees.dependence_at_rows(self._extended(rows), sets, out)
        return means + np.stack([self._mean_correction(rows, tuple(columns), out) for columns in sets])

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        residuals = self.trees.pair_residuals(self._extended(rows), pairs, {}, out)
        alone = {name: self._mean_correction(rows, (name,), out) for name in set(chain(*pairs))}
        for residual, pair in zip(residuals, pairs, strict=True):
            if self._touches(pair):
                residual += self._mean_correction(rows, pair, out) - alone[pair[0]] - alone[pair[1]]
        return residuals

    def walk(self, case: Rows, background: Rows, out: Output, fixed: bool) -> Walk:
        return RecomputedWalk(self, case, background, out, fixed)

    def _touches(self, columns: Sequence[str]) -> bool:
        return not set(self.sources).isdisjoint(columns)

    def _mean_correction(self, rows: Rows, columns: tuple[str, ...], out: Output) -> Floats:
        """(rows, o): that of the partial dependence, at the rows' own values."""
        if not self._touches(columns):
            return np.zeros((len(rows), len(out.columns)))
        first, group = distinct(rows, columns)
        swaps = [
            Swap(columns, first[None, span]) for span in spans(len(first), HYBRIDS_PER_CALL // len(rows))
        ]
        return np.vstack([mean_of(self._correction(rows, rows, swap, out), rows) for swap in swaps])[group]

    def _correction(self, rows: Rows, donors: Rows, swap: Swap, out: Output) -> Any:
        """What making the mixed columns again adds to a swap. Every hybrid gets a donor of its own."""
        if not self._touches(swap.columns):
            return 0.0
        answers, extended = [], self._extended(rows)
        for span in spans(swap.picks.shape[1], HYBRIDS_PER_SWAP // len(rows)):
            row, donor = np.broadcast_arrays(np.arange(len(rows))[:, None], swap.picks[:, span])
            swapped = {name: coded_at(donors, name, donor.ravel()) for name in swap.columns}
            given = {name: coded_at(rows, name, row.ravel()) for name in self.sources}
            own = Rows(swapped | self._made(given | swapped))
            each = Swap(own.names, np.arange(row.size).reshape(row.shape))
            answers += self.beneath.swap(extended, own, [each], out)
        return np.concatenate(answers, axis=1) - self.beneath.swap(extended, donors, [swap], out)[0]

    def _extended(self, rows: Rows) -> Rows:
        def extend(rows: Rows) -> Rows:
            made = self._made({name: rows.column(name) for name in self.sources})
            return Rows({name: rows.coded(name) for name in rows.names} | made, rows.weights)

        return rows.prepared(self, extend)

    def _made(self, given: Mapping[str, Column]) -> dict[str, Column]:
        """The mixed columns, made once for each distinct combination of their sources."""
        codes = np.zeros(len(given[self.sources[0]].codes), dtype=np.intp)
        for name in self.sources:
            codes, first = kinds(codes << 32 | given[name].codes)
        wanted = pd.DataFrame(
            {name: pick(given[name].values, given[name].codes[first]) for name in self.sources}
        )
        asked, made = self._latest
        if not wanted.equals(asked):  # a walk, or a source's pairs with other columns, ask for the same again
            step = CELLS_PER_BATCH // len(self.columns)
            pieces = [self._run(wanted[span].reset_index(drop=True)) for span in spans(len(wanted), step)]
            made = pd.concat(pieces, ignore_index=True)
            self._latest = wanted, made
        return {name: Column(made[one.position], codes) for name, one in self.encoder.mixed.items()}

    def _run(self, sources: pd.DataFrame) -> pd.DataFrame:
        """The mixed columns by position, from only the branches that make one."""
        wanted, made = [one.position for one in self.encoder.mixed.values()], dict[int, pd.Series]()
        for branch in self.encoder.branches:
            if branch.steps and len(places := np.flatnonzero(np.isin(branch.outputs, wanted))):
                output = self.encoder.run_with(branch, dict(sources.items()))
                made |= {branch.outputs[place]: column_of(output, place) for place in places.tolist()}
        return pd.DataFrame(made)


class RecomputedWalk(Walk):
    """While the same sources stay fixed, each background row keeps its mixed columns, and a leaf is a box."""

    engine: Recomputed

    def __init__(self, engine: Recomputed, case: Rows, background: Rows, out: Output, fixed: bool) -> None:
        super().__init__(engine, case, background, out, fixed)
        self.releasing, self.left = fixed, [engine.columns.index(name) for name in engine.sources]
        self._begin()

    def _begin(self) -> None:
        """A walk from here, and one from each step that toggles a source."""
        self.own = self._from(self.fixed)
        self.others = {j: self._from(self.fixed ^ (np.arange(len(self.fixed)) == j)) for j in self.left}

    def _from(self, fixed: Bools) -> LeafWalk:
        engine, rows, first = self.engine, self.background, np.zeros(len(self.background), np.intp)
        sources = {
            name: coded_at(self.case, name, first) if fixed[engine.columns.index(name)] else rows.column(name)
            for name in engine.sources
        }
        start, made = np.pad(fixed, (0, len(engine.encoder.mixed))), Rows(engine._made(sources))
        ends = engine._extended(self.case), engine._extended(rows)
        return engine.trees.walk(*ends, self.out, self.releasing, start, made)

    def means(self, candidates: Ints) -> Floats:
        means = self.own.means(candidates)
        for column, walk in self.others.items():
            means[candidates == column] = walk.mean
        return means

    def toggle(self, column: int) -> None:
        super().toggle(column)
        if column in self.left:
            self.left.remove(column)
            self._begin()
        else:
            for walk in (self.own, *self.others.values()):
                walk.toggle(column)


def column_of(output: Any, place: int) -> pd.Series:
    if isinstance(output, pd.DataFrame):
        return output.iloc[:, place].reset_index(drop=True)
    return pd.Series(dense((output.tocsc() if sparse.issparse(output) else output)[:, [place]])[:, 0])


def coded_at(rows: Rows, name: str, index: Ints) -> Column:
    values, codes = rows.column(name)
    return Column(values, codes[index])


def either(rows: Rows, donors: Rows, name: str, row: Ints, donor: Ints, taken: Bools) -> Column:
    """Each hybrid's value: its donor's where ``taken``, and else its row's."""
    own = coded_at(rows, name, row)
    if not taken.any():
        return own
    other = coded_at(donors, name, donor)
    return Column(joined(own.values, other.values), np.where(taken, len(own.values) + other.codes, own.codes))
