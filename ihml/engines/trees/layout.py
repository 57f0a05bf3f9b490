"""Trees as the kernels want them, and rows as those trees see them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ihml.adapters.trees import Trees
from ihml.core.rows import Floats, Ints, Rows
from ihml.engines.encoder import CELLS_PER_BATCH, Encoder, groups
from ihml.engines.threads import spans
from ihml.engines.trees.bits import Array, kernel

# Nodes stand in depth-first order, so a node's left child is the next one.
NODE = np.dtype(
    [
        ("feature", "i4"),  # among the encoded columns that some split reads; -1 at a leaf
        ("column", "i4"),  # among the original columns that some split reads
        ("threshold", "f4"),
        ("codes", "i4"),  # how many bits its set has; -1 where a threshold decides
        ("set", "i4"),  # the set's first byte
        ("right", "i4"),  # at a leaf, its row among the values
        ("parent", "i4"),
        ("end", "i4"),  # the first node after its subtree
        ("depth", "i4"),
        ("slots", "i4"),  # distinct columns on the path above it
        ("slot", "i4"),  # its own column's place among these; `slots` if it is new
        ("missing_left", "?"),
    ],
    align=True,
)
Matrix = NDArray[np.float32]


class Layout:
    """Every comparison is made in float32. Where a library compares in float64, ranks stand in for values.

    Attributes
    ----------
    features, columns : the encoded and the original columns that are read.
    starts : column ``c`` owns the features from ``starts[c]`` to ``starts[c + 1]``.
    arrays : the nodes, the bytes of their sets and the leaves' values: every kernel's first arguments.
    """

    def __init__(self, trees: Trees, encoder: Encoder) -> None:
        self.encoder, self.precision, self.clean = encoder, trees.precision, trees.clean
        self.absent, self.levels = trees.absent, trees.levels
        left, right, feature = (np.array(part, np.intp) for part in (trees.left, trees.right, trees.feature))
        nodes, source = np.zeros(len(left), NODE), np.zeros(len(left), np.intp)
        self.roots: Ints = np.cumsum([0, *trees.sizes[:-1]])
        kept = arrange(self.roots, left, right, nodes, source)
        self.nodes, source = nodes[:kept], source[:kept]
        splits = np.flatnonzero(left[source] >= 0)
        feature = feature[source[splits]]

        read = np.flatnonzero(np.bincount(feature, minlength=1))
        self.features = read[np.argsort(encoder.owner[read], kind="stable")]
        self.columns, column = np.unique(encoder.owner[self.features], return_inverse=True)
        self.starts = np.searchsorted(column, np.arange(len(self.columns) + 1))
        place = np.zeros(len(encoder.owner), np.intp)
        place[self.features] = np.arange(len(read))
        self.nodes["feature"][splits], self.nodes["column"][splits] = place[feature], column[place[feature]]
        seat(self.nodes)
        self.nodes["missing_left"] = trees.missing_left[source]

        bits = np.full(len(left), -1)
        bits[list(trees.sets)] = [8 * len(members) for members in trees.sets.values()]
        self.nodes["codes"] = bits[source]
        bits[list(trees.sets)] = np.cumsum([0, *map(len, trees.sets.values())])[:-1]
        self.nodes["set"] = bits[source]
        sets = np.frombuffer(bytearray().join(trees.sets.values()), np.uint8)

        self.ranks: dict[int, Floats] = {}
        self._set_thresholds(trees.threshold[source])
        self.values = np.ascontiguousarray(trees.values[source[left[source] < 0]], dtype=float)
        self.outputs = trees.outputs + np.zeros(len(self.roots), np.intp)
        self.height = int(self.nodes["depth"].max()) + 2
        self.arrays = self.nodes, sets, self.values

    def played_by(self, players: Ints) -> tuple[Any, Ints]:
        """The nodes with each player's columns as one column, and the players that these stand for."""
        playing, merged = np.unique(players[self.columns], return_inverse=True)
        if len(playing) == len(self.columns):
            return self.nodes, players[self.columns]
        nodes = self.nodes.copy()
        nodes["column"] = np.append(merged, -1)[nodes["column"]]
        seat(nodes)
        return nodes, playing

    def _numeric(self) -> Iterator[tuple[int, Ints]]:
        """Each feature that thresholds split, with those nodes."""
        numeric = np.flatnonzero((self.nodes["feature"] >= 0) & (self.nodes["codes"] < 0))
        keys = self.nodes["feature"][numeric].astype(np.min_scalar_type(len(self.features)))  # sorts faster
        return ((feature, numeric[among]) for feature, among in groups(keys).items())

    def _set_thresholds(self, exact: Floats) -> None:
        if self.precision == np.float64:
            for feature, nodes in self._numeric():
                self.ranks[feature], self.nodes["threshold"][nodes] = np.unique(
                    exact[nodes], return_inverse=True
                )
            return
        with np.errstate(over="ignore"):
            near = exact.astype(np.float32)
            self.nodes["threshold"] = np.nextafter(near, np.float32(-np.inf), out=near, where=near > exact)

    def cuts(self) -> Iterator[tuple[int, Floats]]:
        """Each encoded column that thresholds split, with these."""
        for feature, nodes in self._numeric():
            cuts = self.ranks[feature] if self.ranks else np.unique(self.nodes["threshold"][nodes])
            yield int(self.features[feature]), cuts.astype(float)

    def matrix(self, rows: Rows) -> Matrix:
        """(features, rows), padded to whole words. Made once for each ``rows``."""
        return rows.prepared(self, self._matrix)

    def _matrix(self, rows: Rows) -> Matrix:
        encoded, matrix = self.encoder.encode(rows), blank(len(self.features), len(rows))
        held = np.flatnonzero(np.isin(self.features, encoded.held))
        for span in spans(len(held), CELLS_PER_BATCH // len(rows)):
            wanted = self.features[held[span]]
            values = encoded.numbers(wanted, absent=self.absent, levels=self.levels, dtype=self.precision).T
            if self.clean:
                self.clean(values, wanted)
            for feature, row in zip(held[span].tolist(), values, strict=True):
                if feature in self.ranks:
                    np.copyto(row, np.searchsorted(self.ranks[feature], row), where=~np.isnan(row))
            matrix[held[span], : len(rows)] = values
        return matrix


def padded(rows: int) -> int:
    return -(-rows // 64) * 64


def blank(features: int, rows: int) -> Matrix:
    return np.zeros((features, padded(rows)), np.float32)


def joined(*parts: Any) -> Matrix:
    """A padded matrix of these parts' rows."""
    rows = sum(part.shape[1] for part in parts)
    matrix = blank(len(parts[0]), rows)
    np.concatenate(parts, axis=1, out=matrix[:, :rows])
    return matrix


@kernel
def arrange(roots: Array, left: Array, right: Array, nodes: Array, source: Array) -> int:
    """Put the nodes that can be reached in depth-first order, move the roots, and count the nodes."""
    made = leaves = 0
    for tree in range(len(roots)):
        offset, roots[tree] = roots[tree], made
        old, parent = offset, -1
        while old >= 0:
            node, source[made] = nodes[made], old
            node.parent = parent
            if parent >= 0:
                node.depth = nodes[parent].depth + 1
            made += 1
            if left[old] >= 0:
                old, parent = offset + left[old], made - 1
                continue
            node.feature, node.column, node.right, node.end = -1, -1, leaves, made
            leaves += 1
            while parent >= 0 and nodes[parent].right:
                nodes[parent].end = made
                parent = nodes[parent].parent
            old = -1
            if parent >= 0:
                old, nodes[parent].right = offset + right[source[parent]], made
    return made


@kernel
def seat(nodes: Array) -> None:
    """Number the distinct columns along each path."""
    for at in range(len(nodes)):
        node, parent = nodes[at], nodes[at].parent
        if parent >= 0:
            node.slots = max(nodes[parent].slots, nodes[parent].slot + 1)
        if node.feature >= 0:
            while parent >= 0 and nodes[parent].column != node.column:
                parent = nodes[parent].parent
            node.slot = nodes[parent].slot if parent >= 0 else node.slots
