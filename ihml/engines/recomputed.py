"""Trees behind a step that mixes columns. Only the mixed ones are made again for each hybrid row."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.adapters.sklearn import branches, selected
from ihml.core.rows import Bools, Column, Floats, Ints, Rows
from ihml.engines.additive import Additive
from ihml.engines.base import Output, Question, Swap
from ihml.engines.encoder import CELLS_PER_BATCH, Branch, Encoder, dense, pick, refusals, run
from ihml.engines.hybrids import joined, kinds
from ihml.engines.threads import spans
from ihml.models.steps import flatten, kind

if TYPE_CHECKING:
    from ihml.engines.trees.ensemble import Ensemble

MOST_MIXED = 64
STEP_WORK = 0.25  # of the user's step, for one row
HYBRIDS_PER_SWAP = 1 << 18


class Recomputed(Additive):
    """A leaf that tests a mixed column is no box, so means are taken row by row."""

    name = "trees"

    def __init__(self, trees: "Ensemble", encoder: Encoder) -> None:
        super().__init__(encoder.rows.names, trees.width, trees.link)
        self.trees, self.encoder, self.base = trees, encoder, trees.base
        self.sources = sorted({name for one in encoder.mixed.values() for name in one.sources})

    def respond(self, raw: Floats) -> Floats:
        return self.trees.respond(raw)

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        return self.trees.cuts()

    def adds_up(self, out: Output) -> bool:
        return False

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        return self.trees.work("swap", rows, others, out) + STEP_WORK * rows * others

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
        plain = [set(self.sources).isdisjoint(swap.columns) for swap in swaps]
        asked = [swap for swap, own in zip(swaps, plain, strict=True) if own]
        answers = iter(self.trees.swap(self._extended(rows), donors, asked, out) if asked else ())
        return [
            next(answers) if own else self._swap_sources(rows, donors, swap, out)
            for swap, own in zip(swaps, plain, strict=True)
        ]

    def _swap_sources(self, rows: Rows, donors: Rows, swap: Swap, out: Output) -> Floats:
        """Every hybrid gets a donor of its own, which brings the mixed columns too."""
        answers = []
        for span in spans(swap.picks.shape[1], HYBRIDS_PER_SWAP // len(rows)):
            row, donor = np.broadcast_arrays(np.arange(len(rows))[:, None], swap.picks[:, span])
            given = {name: coded_at(rows, name, row.ravel()) for name in self.sources}
            swapped = {name: coded_at(donors, name, donor.ravel()) for name in swap.columns}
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
        pieces = []
        for span in spans(len(first), CELLS_PER_BATCH // len(self.columns)):
            lines, table = first[span], {}
            for name in self.encoder.inputs:
                values, own = given[name] if name in self.sources else self.encoder.example.coded(name)
                table[name] = pick(values, own[lines] if name in self.sources else np.zeros_like(lines))
            with refusals():
                pieces.append(self._run(pd.DataFrame(table, copy=False)))
        made = pd.concat(pieces, ignore_index=True)
        return {name: Column(made[one.position], codes) for name, one in self.encoder.mixed.items()}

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
