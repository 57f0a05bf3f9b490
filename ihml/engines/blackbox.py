"""The engine for any model: build the hybrid rows that differ, and call it on few, large batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ihml.adapters.sklearn import is_slow
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.base import HYBRIDS_PER_CALL, Engine, Output, Swap, mean_of
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder
from ihml.engines.hybrids import Hybrids, kinds
from ihml.engines.threads import spans
from ihml.engines.workers import Workers
from ihml.models.unwrap import unwrap

MOST_ROWS = 1 << 16  # in one call, which bounds what the model itself allocates
# A job is cut into up to this many calls of at least so many rows, for the workers to share. The cuts
# never depend on the workers, because a row's last digits can depend on its place in a batch.
SHARES, FEWEST_ROWS = 8, 1 << 13
FEWEST_SLOW_ROWS = 1 << 9  # for a slow model, far smaller jobs are worth sharing


class BlackBox(Engine):
    name = "black box"

    def __init__(self, workers: Workers, encoder: Encoder | None = None) -> None:
        """With an ``encoder``, the workers' model takes encoded rows."""
        super().__init__(workers.model.columns)
        self.workers, self.encoder = workers, encoder
        self._latest: Hybrids | None = None
        slow = is_slow(unwrap(workers.model.source).final)
        self._fewest_rows = FEWEST_SLOW_ROWS if slow else FEWEST_ROWS

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_latest": None}

    def _hybrids(self, rows: Rows, donors: Rows) -> Hybrids:
        """Methods ask about the same two sets of rows many times running."""
        hybrids = self._latest
        if hybrids is None or hybrids.rows is not rows or hybrids.donors is not donors:
            hybrids = self._latest = Hybrids(rows, donors, self.columns, self.encoder)
        return hybrids

    def _batches(self, count: int) -> list[slice]:
        encoded = self.encoder is not None and not self.encoder.sparse
        width = 2 * len(self.encoder.owner) if self.encoder and encoded else len(self.columns)
        calls = -(-count // min(MOST_ROWS, CELLS_PER_BATCH // width + 1))
        calls = max(calls, min(SHARES, count // self._fewest_rows), 1)
        return spans(count, -(-count // (calls + calls % 2 * (calls > 1))))

    def predict(self, rows: Rows, out: Output) -> Floats:
        def call(rows: Rows) -> Floats:
            def build(span: slice) -> Any:
                whole = span.stop - span.start == len(rows)
                if self.encoder is None:  # a copy, since a user's function may write to its table
                    return rows.frame.iloc[span].reset_index(drop=True).copy()
                return self.encoder.encode(rows if whole else rows.take(np.r_[span])).table()

            return self.workers.predict(build, self._batches(len(rows)), out.scale)

        return rows.prepared((self, out.scale), call)[:, out.columns]

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        hybrids = self._hybrids(rows, donors)
        new, kind = hybrids.changes(row, donor, masks, mask)
        return self._answer(hybrids, (row[new], donor[new], masks, mask[new]), row, kind, out)

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        """Swaps share their calls. A row takes each distinct value once, and never its own."""
        sizes = np.array([len(rows) * swap.picks.shape[1] for swap in swaps])
        if len(swaps) > 1 and sizes.sum() > HYBRIDS_PER_CALL:
            halves = swaps[: len(swaps) // 2], swaps[len(swaps) // 2 :]
            return [answer for half in halves for answer in self.swap(rows, donors, half, out)]
        if not swaps:
            return []
        hybrids, masks = self._hybrids(rows, donors), np.array([self.mask(swap.columns) for swap in swaps])
        found, count = [], 0
        for number, swap in enumerate(swaps):
            row, donor = (
                one.ravel() for one in np.broadcast_arrays(np.arange(len(rows))[:, None], swap.picks)
            )
            value = np.zeros(len(rows) + len(donors), dtype=np.intp)
            for j in np.flatnonzero(masks[number]).tolist():
                value = kinds(value << 32 | np.concatenate(hybrids.codes(j)))[0]
            given = value[len(rows) + donor]
            changed, kind = np.flatnonzero(given != value[row]), np.full(len(row), -1)
            numbers, example = kinds(row[changed] * len(value) + given[changed])
            kind[changed], new = count + numbers, changed[example]
            found.append((row[new], donor[new], np.full(len(new), number), row, kind))
            count += len(new)
        row, donor, mask, every_row, kind = map(np.concatenate, zip(*found, strict=True))
        values = self._answer(hybrids, (row, donor, masks, mask), every_row, kind, out)
        return [one.reshape(len(rows), -1, len(out.columns)) for one in np.split(values, sizes.cumsum()[:-1])]

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        if len(rows) ** 2 > HYBRIDS_PER_CALL:
            return super().dependence_at_rows(rows, sets, out)
        return np.stack([mean_of(table, rows)[group] for table, group in self._crossed(rows, sets, out)])

    def _answer(
        self, hybrids: Hybrids, new: tuple[Ints, Ints, Bools, Ints], rows: Ints, kind: Ints, out: Output
    ) -> Floats:
        """Predict the ``new`` hybrids. A hybrid of ``kind`` -1 is the unchanged row."""
        row, donor, masks, mask = new
        same = np.flatnonzero(kind < 0)
        values = np.empty((len(kind), len(out.columns)))
        if len(row):

            def build(span: slice) -> Any:
                return hybrids.build(row[span], donor[span], masks, mask[span])

            build(slice(0, 1))  # prepares what the threads share
            values[:] = self.workers.predict(build, self._batches(len(row)), out.scale, out.columns)[kind]
        if len(same):
            values[same] = self.predict(hybrids.rows, out)[rows[same]]
        return values
