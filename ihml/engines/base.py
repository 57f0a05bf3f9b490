"""The questions that methods ask, each answered here in its plainest form through ``mix``.

An engine that knows the model's structure overrides what it can answer faster.
In the shapes below, ``o`` is the number of outputs asked for and ``p`` the number of columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from ihml.core.choices import Scale
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.threads import spans

Question = Literal["swap", "average", "overall", "pairwise", "walk", "shapley"]

# Bounds the index arrays of one call to `mix`.
HYBRIDS_PER_CALL = 1 << 20


class Output(NamedTuple):
    scale: Scale
    columns: tuple[int, ...]  # which of the model's outputs


class Swap(NamedTuple):
    """Variant ``k`` of row ``i`` takes ``columns`` from donor ``picks[i, k]``."""

    columns: tuple[str, ...]
    picks: Ints  # (rows, variants), or (1, variants) where every row takes the same donors


class Engine(ABC):
    name: str  # "black box", "trees", "linear" or "sum"
    reason: str = ""  # a sentence for the book: why this engine serves the model

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns

    @abstractmethod
    def predict(self, rows: Rows, out: Output) -> Floats:
        """(rows, o)"""

    @abstractmethod
    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        """(hybrids, o): ``h`` is ``rows[row[h]]`` with ``masks[mask[h]]`` from ``donors[donor[h]]``."""

    def adds_up(self, out: Output) -> bool:
        """Whether means on this scale come from the model's structure, with no hybrid row predicted."""
        return False

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        """The rough cost of a question, counted in predictions of a slow opaque model (50 µs each).

        ``others`` counts variants per row for "swap", and background rows elsewhere. The cost is per
        swap, per column ("overall"), per pair ("pairwise"), or for ``rows`` explained rows.
        """
        p = len(self.columns)
        per_pair = {"walk": p * (p + 1) / 2, "shapley": 2.0 ** min(p, 100)}
        return rows * others * per_pair.get(question, 1.0)

    def mask(self, columns: Sequence[str]) -> Bools:
        wanted = set(columns)
        return np.array([name in wanted for name in self.columns])

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        """Per swap, (rows, variants, o): permutation, ICE and ALE."""
        answers = []
        for columns, picks in swaps:
            row, donor = np.broadcast_arrays(np.arange(len(rows))[:, None], picks)
            only = np.zeros(row.size, dtype=np.intp)
            values = self.mix(rows, donors, row.ravel(), donor.ravel(), self.mask(columns)[None], only, out)
            answers.append(values.reshape(*row.shape, -1))
        return answers

    def coalitions(self, points: Rows, point: Ints, masks: Bools, background: Rows, out: Output) -> Floats:
        """(len(masks), o): the background mean with ``masks[c]`` fixed to ``points[point[c]]``."""
        n = len(background)
        step = max(1, HYBRIDS_PER_CALL // n)
        means = []
        for start in range(0, len(masks), step):
            part = masks[start : start + step]
            mask, row = np.divmod(np.arange(len(part) * n), n)
            values = self.mix(background, points, row, point[start + mask], part, mask, out)
            means.append(np.einsum("cno,n->co", values.reshape(len(part), n, -1), background.shares))
        return np.concatenate(means)

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        """(points, o): partial dependence, with ``columns`` fixed to each point in turn."""
        masks = np.broadcast_to(self.mask(columns), (len(points), len(self.columns)))
        return self.coalitions(points, np.arange(len(points)), masks, background, out)

    def curves(self, points: Rows, sizes: Sequence[int], background: Rows, out: Output) -> list[Floats]:
        """Per column of ``points``, (size, o): the partial dependence on it at its first ``size`` values."""
        swaps = [Swap((name,), np.arange(size)[None]) for name, size in zip(points.names, sizes, strict=True)]
        return [mean_of(table, background) for table in self._in_turns(background, points, swaps, out)]

    def _in_turns(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> Iterator[Floats]:
        """The answers of `swap`, asked for in as few calls as memory allows."""
        variants = max((swap.picks.shape[1] for swap in swaps), default=1)
        for span in spans(len(swaps), HYBRIDS_PER_CALL // len(rows) // variants // len(out.columns)):
            yield from self.swap(rows, donors, swaps[span], out)

    def _crossed(
        self, rows: Rows, sets: Sequence[Sequence[str]], out: Output
    ) -> Iterator[tuple[Floats, Ints]]:
        """Per set, (rows, values, o): every row with each value that the set takes; and each row's value."""
        found = [distinct(rows, columns) for columns in sets]
        swaps = [Swap(tuple(columns), first[None]) for columns, (first, _) in zip(sets, found, strict=True)]
        return zip(self._in_turns(rows, rows, swaps, out), (group for _, group in found), strict=True)

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        """(columns, rows, o): ``f - PD_j - PD_not_j`` at the rows, up to a constant for each column."""
        predictions, residuals = self.predict(rows, out), []
        for table, group in self._crossed(rows, [(name,) for name in columns], out):
            others = np.einsum("nvo,v->no", table, np.bincount(group, rows.shares))
            residuals.append(predictions - mean_of(table, rows)[group] - others)
        return np.stack(residuals)

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        """(sets, rows, o): the partial dependence on each set of columns, at the rows' own values."""
        answers = []
        for columns in sets:
            first, group = distinct(rows, columns)
            answers.append(self.average(rows.take(first), columns, rows, out)[group])
        return np.stack(answers)

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        """(pairs, rows, o): ``PD_jk - PD_j - PD_k`` at the rows, up to a constant for each pair.

        ``singles`` holds each column's ``dependence_at_rows``.
        """
        joint = self.dependence_at_rows(rows, pairs, out)
        return joint - np.stack([singles[first] + singles[second] for first, second in pairs])

    def walk(self, case: Rows, background: Rows, out: Output, fixed: bool) -> Walk:
        """Break Down's steps for one row and one output, from all columns ``fixed`` or from none."""
        return Walk(self, case, background, out, fixed)

    def shapley(self, cases: Rows, background: Rows, out: Output, players: Ints) -> Floats:
        """(cases, players, o): exact interventional Shapley values, here from all coalitions.

        ``players`` numbers each column's player from 0. The columns of one player are fixed together.
        """
        p = int(players.max()) + 1
        masks = every_coalition(p)
        sizes = masks.sum(axis=1)[:, None]
        joining = np.array([1 / (p * comb(p - 1, size)) for size in range(p)] + [0.0])
        credit = np.where(masks, joining[sizes - 1], -joining[sizes])
        return self._credited(cases, background, out, masks[:, players], credit)

    def shapley_pairs(self, cases: Rows, background: Rows, out: Output) -> Floats:
        """(cases, pairs, o): the exact Shapley interaction index, in the order of `pair_number`."""
        p = len(self.columns)
        masks, (first, second) = every_coalition(p), np.tril_indices(p, -1)
        members = masks[:, first].astype(int) + masks[:, second]
        joining = np.array([1 / ((p - 1) * comb(p - 2, size)) for size in range(p - 1)])
        credit = (-1) ** members * joining[masks.sum(axis=1)[:, None] - members]
        return self._credited(cases, background, out, masks, credit)

    def _credited(self, cases: Rows, background: Rows, out: Output, masks: Bools, credit: Floats) -> Floats:
        """Sums of the coalitions' worths, with the weights in ``credit`` (coalitions, sums)."""
        values = []
        for span in spans(len(cases), HYBRIDS_PER_CALL // len(masks) // len(background)):  # cases share calls
            point = np.r_[span].repeat(len(masks))
            worths = self.coalitions(
                cases, point, np.tile(masks, (len(point) // len(masks), 1)), background, out
            )
            values += [credit.T @ (worth - worth[0]) for worth in np.split(worths, len(point) // len(masks))]
        return np.stack(values)


class Walk:
    """Mean predictions as columns are fixed to one row's values, or released, one at a time."""

    def __init__(self, engine: Engine, case: Rows, background: Rows, out: Output, fixed: bool) -> None:
        self.engine, self.case, self.background, self.out = engine, case, background, out
        self.fixed = np.full(len(engine.columns), fixed)

    def means(self, candidates: Ints) -> Floats:
        """(candidates,): the mean prediction if that column alone were toggled next."""
        masks = np.tile(self.fixed, (len(candidates), 1))
        masks[np.arange(len(candidates)), candidates] ^= True
        only = np.zeros(len(masks), dtype=np.intp)
        return self.engine.coalitions(self.case, only, masks, self.background, self.out)[:, 0]

    def toggle(self, column: int) -> None:
        """Take the step. A walk toggles each column at most once."""
        self.fixed[column] ^= True


def average_by_swaps(
    engine: Engine, points: Rows, columns: Sequence[str], background: Rows, out: Output
) -> Floats:
    """For an engine whose swaps are much faster than whole hybrid rows."""
    means = []
    for span in spans(len(points), 4 * HYBRIDS_PER_CALL // len(background) // len(out.columns)):
        (curves,) = engine.swap(background, points, [Swap(tuple(columns), np.r_[span][None])], out)
        means.append(mean_of(curves, background))
    return np.concatenate(means)


def mean_of(swapped: Floats, rows: Rows) -> Floats:
    """(rows, variants, o) to (variants, o)."""
    return np.einsum("nvo,n->vo", swapped, rows.shares)


def every_coalition(p: int) -> Bools:
    return (np.arange(1 << p)[:, None] >> np.arange(p) & 1).astype(bool)


def pair_number(first: Ints, second: Ints) -> Ints:
    """The place of each pair of columns in ``np.tril_indices(p, -1)``."""
    high = np.maximum(first, second)
    return high * (high - 1) // 2 + np.minimum(first, second)


def distinct(rows: Rows, columns: Sequence[str]) -> tuple[Ints, Ints]:
    """The first row of each distinct combination of values, and each row's combination."""
    codes = np.column_stack([rows.column(name).codes for name in columns])
    _, first, group = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return first, group.ravel()
