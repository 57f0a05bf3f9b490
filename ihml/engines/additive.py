"""A raw score that is a sum of products of single columns, so that its means need no hybrid rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ihml.core.choices import Scale
from ihml.core.rows import Floats, Rows
from ihml.core.subject import Link
from ihml.engines.base import Engine, Output, Question
from ihml.models.model import to_response

if TYPE_CHECKING:
    from ihml.engines.encoder import Encoder


class Additive(Engine):
    """The questions of an engine, answered on the raw score, before any link and without the exposure.

    The score has ``width`` outputs: one for a regressor or for the second of two classes, or one per class.
    ``out.columns`` picks among them, and ``out.scale`` means nothing here. A subclass gives ``predict`` and
    ``mix``, and overrides what else it can answer faster, with ``work`` to match. Its ``pair_residuals``
    ignores ``singles``, since it may be one term of a sum.
    """

    def __init__(self, columns: tuple[str, ...], width: int, link: Link | None) -> None:
        """``link`` is "identity" where the score is the prediction or the probability itself.

        It is None where only ``respond`` knows how the two are related.
        """
        super().__init__(columns)
        self.width, self.link = width, link

    def respond(self, raw: Floats) -> Floats:
        """(..., width) scores as predictions or probabilities. Override it for an unusual link."""
        return to_response(raw, self.link or "identity")

    def margin(self, raw: Floats) -> Floats:
        """(..., width) scores as the model's own link-scale prediction."""
        return raw

    def cuts(self) -> Iterator[tuple[Encoder, int, Floats]]:
        """For the parity gate: each encoded column at whose thresholds the score jumps, with these."""
        return iter(())

    def adds_up(self, out: Output) -> bool:
        return True

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        return super().work(question, rows, others, out) / 10

    def curves(self, points: Rows, sizes: Sequence[int], background: Rows, out: Output) -> list[Floats]:
        """Points to spare cost less than encoding each column's on their own."""
        asked = zip(points.names, sizes, strict=True)
        return [self.average(points, [name], background, out)[:size] for name, size in asked]

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        names = sorted({name for pair in pairs for name in pair})
        own = dict(zip(names, self.dependence_at_rows(rows, [(name,) for name in names], out), strict=True))
        return super().pair_residuals(rows, pairs, own, out)


def both_classes(values: Floats, scale: Scale, width: int) -> Floats:
    """Adds the first of two classes, where only the second is given."""
    if values.shape[-1] == width:
        return values
    return np.concatenate([(scale == "response") - values, values], axis=-1)
