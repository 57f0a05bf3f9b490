"""The one form in which every library's trees reach the tree engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ihml.core.rows import Floats
from ihml.core.subject import Link


class Unreadable(Exception):
    """The model is of a known kind but cannot be read. The message completes "... because"."""


class Encoding(Protocol):
    """The form in which a Pipeline's steps hand their output to the trees."""

    sparse: bool
    names: list[Any] | None  # of a DataFrame's columns
    dtypes: list[Any] | None
    dtype: Any  # of a matrix


@dataclass
class Trees:
    """The nodes of all trees, one tree after another, each starting with its root.

    A row goes left where its value is at most the threshold or, at a node in ``sets``, one of the set's
    codes. The score is ``base`` plus the values of the leaves reached.
    """

    sizes: Sequence[int]  # nodes in each tree
    left: NDArray[Any]  # counted from the tree's root; negative at a leaf
    right: NDArray[Any]
    feature: NDArray[Any]  # the encoded column
    threshold: NDArray[Any]
    missing_left: NDArray[Any]
    values: Floats  # (nodes, outputs that a leaf adds to)
    base: Floats  # (outputs,)
    outputs: Any = 0  # the first output that each tree adds to
    link: Link = "identity"
    respond: Callable[[Floats], Floats] | None = None  # where the link does not say it all
    sets: dict[int, bytes] = field(default_factory=dict)  # code c is bit c % 8 of byte c // 8

    # How the library takes its input.
    precision: type = np.float32
    absent: float = 0.0  # what a sparse matrix leaves out
    levels: dict[int, Sequence[Any]] = field(default_factory=dict)  # of encoded columns that it codes itself
    # Changes the (features, rows) values of the given encoded columns in place.
    clean: Callable[[NDArray[Any], NDArray[Any]], None] | None = None

    def beneath(self, features: Sequence[int]) -> Trees:
        """Only the paths through a split on one of these encoded columns. The others end at once, in zero."""
        splits = np.flatnonzero(self.left >= 0)
        roots = np.repeat(np.cumsum([0, *self.sizes[:-1]]), self.sizes)[splits]
        left, right = roots + self.left[splits], roots + self.right[splits]
        above = (self.left >= 0) & np.isin(self.feature, features)
        below = above.copy()
        while (new := splits[(above[left] | above[right]) & ~above[splits]]).size:
            above[new] = True
        while (new := below[splits] & ~(below[left] & below[right])).any():
            below[left[new]] = below[right[new]] = True
        return replace(self, left=np.where(above | below, self.left, -1), values=self.values * below[:, None])
