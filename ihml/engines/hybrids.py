"""Build hybrid rows in the form that a model takes, and find those that are equal."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from ihml.core.rows import Bools, Ints, Rows
from ihml.engines.encoder import Encoder, pick


class Hybrids:
    """Hybrids of ``rows`` and ``donors``: tables, or with an ``encoder`` what its estimator takes."""

    def __init__(self, rows: Rows, donors: Rows, columns: tuple[str, ...], encoder: Encoder | None) -> None:
        self.rows, self.donors, self.columns, self.encoder = rows, donors, columns, encoder
        self._pools: dict[int, pd.Series] = {}
        self._codes: dict[int, Ints] = {}
        self._offset = 0 if donors is rows else len(rows)  # of the donors in a pool

    def _pool(self, j: int) -> pd.Series:
        """One column of the rows, then of the donors."""
        if j not in self._pools:
            name = self.columns[j]
            pool = self.rows.frame[name]
            if self._offset and name in self.donors.names:
                pool = joined(pool, self.donors.frame[name])
            self._pools[j] = pool
        return self._pools[j]

    def codes(self, j: int) -> tuple[Ints, Ints]:
        """The rows' and the donors' values in one column, as codes that they share."""
        if j not in self._codes:
            self._codes[j] = pd.factorize(self._pool(j), use_na_sentinel=False)[0]
        return self._codes[j][: len(self.rows)], self._codes[j][self._offset :]

    def changes(self, row: Ints, donor: Ints, masks: Bools, mask: Ints) -> tuple[Ints, Ints]:
        """One hybrid of each kind that differs from its row, and every hybrid's kind: -1 if unchanged."""
        touched = np.flatnonzero(masks.any(axis=0))
        pair, first = kinds(row * len(self.donors) + donor)
        differs = np.empty((len(first), len(touched)), dtype=bool)
        for place, j in enumerate(touched.tolist()):
            own, given = self.codes(j)
            differs[:, place] = own[row[first]] != given[donor[first]]
        effective = words(masks[:, touched])[mask] & words(differs)[pair]
        changed = np.flatnonzero(effective.any(axis=1))
        kind, kept = np.full(len(row), -1), np.arange(len(changed))
        kind[changed] = kept
        if len(changed) and not differs.all():
            key = pair[changed]
            for word in effective[changed].T:
                key, kept = kinds(key << 32 | word)
            kind[changed] = key
        return changed[kept], kind

    def build(self, row: Ints, donor: Ints, masks: Bools, mask: Ints) -> Any:
        used, mask = np.unique(mask, return_inverse=True)
        masks = masks[used]
        if self.encoder is None:
            return self._table(row, donor, masks, mask)
        masks = masks[:, self.encoder.owner]
        if self.encoder.names is not None:
            return self._encoded._table(row, donor, masks, mask).set_axis(self.encoder.names, axis=1)
        own, given = self.encoder.encode(self.rows), self.encoder.encode(self.donors)
        matrix, touched = own.take(row), np.flatnonzero(masks.any(axis=0))
        if not len(touched):
            return matrix
        if self.encoder.sparse:
            other = given.take(donor)
            for part, dropped in ((matrix, True), (other, False)):
                part.data[masks[np.repeat(mask, np.diff(part.indptr)), part.indices] == dropped] = 0
            return matrix + other
        return np.where(masks[mask], given.take(donor), matrix)

    @cached_property
    def _encoded(self) -> Hybrids:
        """For an estimator that takes a DataFrame: the same hybrids, of the encoded columns."""
        assert self.encoder is not None
        own, given = (self.encoder.encode(rows).rows for rows in (self.rows, self.donors))
        return Hybrids(own, given, tuple(map(str, range(len(self.encoder.owner)))), None)

    def _table(self, row: Ints, donor: Ints, masks: Bools, mask: Ints) -> pd.DataFrame:
        taken, leap = np.ascontiguousarray(masks.T), donor + self._offset - row
        pools = [self._pool(j) for j in range(len(self.columns))]
        indices = (row + leap * one[mask] if one.any() else row for one in taken)
        dtype = pools[0].dtype
        if not (
            isinstance(dtype, np.dtype) and dtype.kind in "biuf" and all(p.dtype == dtype for p in pools)
        ):
            return pd.DataFrame(
                dict(zip(self.columns, map(pick, pools, indices, strict=True), strict=True)), copy=False
            )
        # One block, which a model turns into an array without a copy.
        block = np.empty((len(pools), len(row)), dtype)
        for pool, index, column in zip(pools, indices, block, strict=True):
            pool.to_numpy().take(index, out=column, mode="clip")
        return pd.DataFrame(block.T, columns=self.columns, copy=False)


def joined(first: pd.Series, second: pd.Series) -> pd.Series:
    if first.dtype != second.dtype and first.dtype == "category" and second.dtype == "category":
        return pd.Series(union_categoricals([first, second], ignore_order=True))
    return pd.concat([first, second], ignore_index=True)


def kinds(keys: Ints) -> tuple[Ints, Ints]:
    """Each key's number among the distinct ones, and one position of each of these."""
    numbers, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), dtype=np.intp)
    example[numbers] = np.arange(len(keys))
    return numbers, example


def words(bits: Bools) -> Any:
    """Each row of flags, packed into 32-bit words."""
    packed = np.zeros((len(bits), 4 * -(-bits.shape[1] // 32)), dtype=np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return packed.view(np.uint32)
