"""Seeded randomness, and samples of rows whose sizes come from counts."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from ihml.core.rows import Floats, Ints, Rows

# A rare class keeps this many rows in a sample, where the sample has room.
ROWS_PER_RARE_CLASS = 30


def stream(seed: int, *names: object) -> np.random.Generator:
    """A random stream that depends on the seed and the names alone."""
    digest = hashlib.sha256("\0".join(map(str, names)).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def largest_affordable(cost: Callable[[int], float], budget: float, least: int, most: int) -> int:
    """The largest count up to ``most`` whose cost fits the budget; never under ``least``."""
    if most > 0 and cost(most) <= budget:  # the usual case, which needs no search
        return most
    return min(most, max(least, bisect_right(range(1, most + 1), budget, key=cost)))


def stratified(order: Ints, strata: Ints, count: int) -> tuple[Ints, Floats]:
    """``count`` rows from the front of ``order`` in which no stratum is lost, sorted.

    Also gives each row the factor that undoes the over-sampling of rare strata.
    """
    _, strata, sizes = np.unique(strata[order], return_inverse=True, return_counts=True)
    floor = np.minimum(sizes, min(ROWS_PER_RARE_CLASS, max(1, count // (4 * len(sizes)))))
    # A row's place in the queue is the share of its stratum that comes before it; the floors go first.
    rank = np.empty(len(order))
    rank[np.argsort(strata, kind="stable")] = np.concatenate([np.arange(size) for size in sizes])
    place = np.where(rank < floor[strata], rank - len(order), (rank + 0.5) / sizes[strata])
    chosen = np.argsort(place, kind="stable")[:count]
    chosen = chosen[np.argsort(order[chosen])]
    taken = np.bincount(strata[chosen], minlength=len(sizes))
    return order[chosen], (sizes / np.maximum(taken, 1))[strata[chosen]] * count / len(order)


class Queue:
    """Rows in a random order that favours the heavy ones (priority sampling), so any front is a sample."""

    def __init__(self, rows: Rows, random: np.random.Generator) -> None:
        priority = rows.weights / (1 - random.random(len(rows)))
        self.order = np.argsort(-priority, kind="stable")[: np.count_nonzero(priority)]
        self._weights, self._bars = rows.weights[self.order], np.append(priority[self.order], 0)

    def __len__(self) -> int:
        return len(self.order)

    def front(self, count: int) -> tuple[Floats, Floats]:
        """The first rows' shares in a mean, and their chances of being among the first."""
        stands_for = np.maximum(self._weights[:count], self._bars[count])
        return stands_for / stands_for.sum(), self._weights[:count] / stands_for
