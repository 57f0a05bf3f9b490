"""Trees behind a step that mixes columns. Only the mixed ones are made again for each hybrid row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters.sklearn import branches, selected
from ihml.core.rows import Bools, Column, Floats, Ints, Rows
from ihml.engines.additive import Additive
from ihml.engines.base import Engine, Output, Question, Swap, average_by_swaps
from ihml.engines.encoder import CELLS_PER_BATCH, Branch, Encoder, dense, pick, refusals, run
from ihml.engines.hybrids import joined, kinds
from ihml.engines.threads import spans
from ihml.models.steps import flatten, kind

if TYPE_CHECKING:
    from ihml.engines.trees.ensemble import Ensemble

T = TypeVar("T")
MOST_MIXED = 64
STEP_WORK = 0.25  # of the user's step, for one row
HYBRIDS_PER_SWAP = 1 << 18


class Recomputed(Additive):
    """A question that leaves the sources of the mixed columns together goes to the trees as it is.

    For any other, a leaf is no box, and means are taken row by row.
    """

    name = "trees"

    def __init__(self, trees: "Ensemble", encoder: Encoder) -> None:
        super().__init__(encoder.rows.names, trees.width, trees.link)
        self.trees, self.encoder, self.base = trees, encoder, trees.base
        self.sources = sorted({name for one in encoder.mixed.values() for name in one.sources})
        self._examples, self._latest = encoder.example.frame[encoder.inputs], (pd.DataFrame(), pd.DataFrame())

    def respond(self, raw: Floats) -> Floats:
        return self.trees.respond(raw)

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        return self.trees.cuts()

    def adds_up(self, out: Output) -> bool:
        return False

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        if question in ("walk", "shapley"):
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
        return self._routed(
            swaps,
            [swap.columns for swap in swaps],
            lambda plain: self.trees.swap(self._extended(rows), donors, plain, out),
            lambda touching: [self._swap_sources(rows, donors, swap, out) for swap in touching],
        )

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        if set(self.sources).isdisjoint(columns):
            return self.trees.average(points, columns, self._extended(background), out)
        return average_by_swaps(self, points, columns, background, out)

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        residuals = self._routed(
            columns,
            [(name,) for name in columns],
            lambda plain: self.trees.overall_residuals(self._extended(rows), plain, out),
            lambda touching: Engine.overall_residuals(self, rows, touching, out),
        )
        return np.stack(residuals)

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        means = self._routed(
            sets,
            sets,
            lambda plain: self.trees.dependence_at_rows(self._extended(rows), plain, out),
            lambda touching: [self.average(rows, columns, rows, out) for columns in touching],
        )
        return np.stack(means)

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        residuals = self._routed(
            pairs,
            pairs,
            lambda plain: self.trees.pair_residuals(self._extended(rows), plain, {}, out),
            lambda touching: Additive.pair_residuals(self, rows, touching, {}, out),
        )
        return np.stack(residuals)

    def _routed(
        self,
        asked: Sequence[T],
        columns: Sequence[Sequence[str]],
        *ways: Callable[[list[T]], Iterable[Floats]],
    ) -> list[Floats]:
        """The answers in order: by the first way where no source is among the columns, else by the second."""
        touches = [not set(self.sources).isdisjoint(own) for own in columns]
        answers = {
            side: iter(ways[side]([one for one, own in zip(asked, touches, strict=True) if own == side]))
            for side in sorted({*touches})
        }
        return [next(answers[side]) for side in touches]

    def _swap_sources(self, rows: Rows, donors: Rows, swap: Swap, out: Output) -> Floats:
        """Every hybrid gets a donor of its own, which brings the mixed columns too."""
        answers = []
        for span in spans(swap.picks.shape[1], HYBRIDS_PER_SWAP // len(rows)):
            row, donor = np.broadcast_arrays(np.arange(len(rows))[:, None], swap.picks[:, span])
            swapped = {name: coded_at(donors, name, donor.ravel()) for name in swap.columns}
            given = {name: coded_at(rows, name, row.ravel()) for name in self.sources}
            own = Rows(swapped | self._made(given | swapped))
            each = Swap(own.names, np.arange(row.size).reshape(row.shape))
            answers += self.trees.swap(self._extended(rows), own, [each], out)
        return np.concatenate(answers, axis=1)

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
            with refusals():
                pieces = [self._run(self._filled(wanted[span])) for span in spans(len(wanted), step)]
            made = pd.concat(pieces, ignore_index=True)
            self._latest = wanted, made
        return {name: Column(made[one.position], codes) for name, one in self.encoder.mixed.items()}

    def _filled(self, sources: pd.DataFrame) -> pd.DataFrame:
        """Whole rows, with one example's values in the other columns."""
        if len(self._examples) < len(sources):
            self._examples = (
                self._examples.take(np.zeros(len(sources), np.intp)).reset_index(drop=True).copy()
            )
        return self._examples[: len(sources)].assign(**dict(sources.reset_index(drop=True).items()))

    def _run(self, table: pd.DataFrame) -> pd.DataFrame:
        """By position. Of a last ColumnTransformer, only the branches that make a mixed column run."""
        *front, last = self.encoder.steps
        everything = np.arange(len(self.encoder.owner))
        parts = [(Branch(self.encoder.steps, [], everything), table)]
        wanted = [one.position for one in self.encoder.mixed.values()]
        if kind(last) == "ColumnTransformer" and not last.transformer_weights:
            table = run(Branch(front, [], everything), table)
            parts = [
                (Branch(flatten(one.step), [], everything[one.made]), selected(table, one))
                for one in branches(last)
                if np.isin(everything[one.made], wanted).any()
            ]
        made = {}
        for branch, given in parts:
            output = run(branch, given)
            for place in np.flatnonzero(np.isin(branch.outputs, wanted)).tolist():
                made[branch.outputs[place]] = column_of(output, place)
        return pd.DataFrame(made)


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
