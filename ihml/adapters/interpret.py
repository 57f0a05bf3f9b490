"""InterpretML's explainable boosting machines. A term is a table over bins, which is a tree."""

from typing import Any, NamedTuple

import numpy as np

from ihml.adapters.base import Meaning
from ihml.adapters.sklearn import Sklearn
from ihml.adapters.trees import Encoding, Trees, Unreadable
from ihml.core.rows import Floats, Ints
from ihml.core.subject import Link

LINKS: dict[str, Link] = {"identity": "identity", "log": "log", "logit": "logit", "mlogit": "softmax"}


class Nodes(NamedTuple):
    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    cell: Ints  # at a leaf, its place in the term's flat table


class Interpret(Sklearn):
    def meaning(self) -> Meaning:
        meaning = super().meaning()
        return meaning._replace(link="log") if getattr(self.model, "link_", "") == "log" else meaning

    def trees(self, encoding: Encoding) -> Trees | None:
        model = self.model
        if not hasattr(model, "term_scores_"):
            return None
        if model.link_ not in LINKS:
            raise Unreadable(f"its link is {model.link_}")
        base, terms, values = np.atleast_1d(model.intercept_).astype(float), [], []
        for features, scores in zip(model.term_features_, model.term_scores_, strict=True):
            term, cells = None, 1
            for feature, size in reversed(list(zip(features, scores.shape, strict=False))):
                binnings = model.bins_[feature]  # the first is for single features, the next for pairs
                axis = along(feature, binnings[min(len(binnings), len(features)) - 1], size)
                term, cells = axis if term is None else nested(axis, term, cells), cells * size
            assert term is not None
            terms.append(term)
            values.append(scores.reshape(cells, len(base))[term.cell])
        left, right, feature, threshold, _ = map(np.concatenate, zip(*terms, strict=True))
        kinds = [dtype.kind for dtype in encoding.dtypes or [encoding.dtype] * len(model.bins_)]
        levels: dict[int, Any] = {
            k: [*(as_given(name, kinds[k]) for name in bins[0]), np.nan]
            for k, bins in enumerate(model.bins_)
            if bins and isinstance(bins[0], dict)
        }
        return Trees(
            [len(term.left) for term in terms],
            *(left, right, feature, threshold, np.zeros(len(left), bool)),
            values=np.concatenate(values),
            base=base,
            link=LINKS[model.link_],
            precision=np.float64,
            levels=levels,
        )


def as_given(level: str, kind: str) -> Any:
    """The model keeps every level as text."""
    return level == "True" if kind == "b" else float(level) if kind in "fiu" else level


def along(feature: int, binning: Any, size: int) -> Nodes:
    """One feature's bins. The first is for a gap, and the last for an unknown level, which arrives as NaN."""
    if isinstance(binning, dict):
        bins, of_nan = [*binning.values(), 0], size - 1
        cuts = np.arange(len(binning)) + 0.5
    else:
        bins, of_nan, cuts = list(range(1, len(binning) + 2)), 0, np.nextafter(binning, -np.inf)
    nodes: list[Any] = [(2, 1, feature, np.inf, 0), (-1, -1, 0, 0.0, of_nan)]

    def halve(low: int, high: int) -> int:
        at, middle = len(nodes), (low + high) // 2
        nodes.append((-1, -1, 0, 0.0, bins[low]))
        if low < high:
            nodes[at] = halve(low, middle), halve(middle + 1, high), feature, cuts[middle], 0
        return at

    halve(0, len(bins) - 1)
    return Nodes(*map(np.array, zip(*nodes, strict=True)))


def nested(outer: Nodes, inner: Nodes, inner_cells: int) -> Nodes:
    """``outer`` with a copy of ``inner`` in the place of each leaf."""
    leaves, target = np.flatnonzero(outer.left < 0), np.arange(len(outer.left))
    target[leaves] = roots = len(outer.left) + len(inner.left) * np.arange(len(leaves))

    def children(own: Ints, copied: Ints) -> Ints:
        moved = np.where(copied < 0, -1, roots[:, None] + copied)
        return np.r_[np.where(own < 0, -1, target[own]), moved.ravel()]

    return Nodes(
        children(outer.left, inner.left),
        children(outer.right, inner.right),
        np.r_[outer.feature, np.tile(inner.feature, len(leaves))],
        np.r_[outer.threshold, np.tile(inner.threshold, len(leaves))],
        np.r_[outer.cell, (inner_cells * outer.cell[leaves, None] + inner.cell).ravel()],
    )
