"""The engine over an additive score: the score itself on a scale that adds up, a curve of it on others."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ihml.core.choices import Scale
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.additive import Additive, both_classes
from ihml.engines.base import Engine, Output, Question, Swap, Walk, average_by_swaps
from ihml.engines.encoder import CELLS_PER_BATCH
from ihml.engines.polynomial import Polynomial
from ihml.engines.sums import Sum, as_affine
from ihml.engines.threads import spans
from ihml.engines.workers import answer
from ihml.models.model import Model, to_link

SCALES: tuple[Scale, ...] = ("response", "link")
CURVE_WORK = 0.002  # of putting one score through a link
# A whole hybrid row costs about this many rows that differ from a known one in a single column.
SWAPS_PER_HYBRID = 10


class Curved(Engine):
    """A non-linear function of an additive score. Rows stay fast; their means are taken one by one."""

    def __init__(self, score: Additive, curve: Callable[[Floats, tuple[int, ...]], Floats]) -> None:
        super().__init__(score.columns)
        self.score, self.curve = score, curve
        self.raw = Output("link", tuple(range(score.width)))

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        if question == "swap":
            return (
                self.score.work("swap", rows, others, self.raw)
                + rows * others * self.score.width * CURVE_WORK
            )
        if question in ("walk", "shapley"):
            each = min(1.0, SWAPS_PER_HYBRID * self.work("swap", 1000, 100, out) / 100_000)
            return each * super().work(question, rows, others, out)
        return self.work("swap", others, rows, out)

    def predict(self, rows: Rows, out: Output) -> Floats:
        return self.curve(self.score.predict(rows, self.raw), out.columns)

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        values = np.empty((len(row), len(out.columns)))
        for span in spans(len(row), CELLS_PER_BATCH // self.score.width):
            raw = self.score.mix(rows, donors, row[span], donor[span], masks, mask[span], self.raw)
            values[span] = self.curve(raw, out.columns)
        return values

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        variants = sum(swap.picks.shape[1] for swap in swaps)
        if variants < 2 or len(rows) * variants * self.score.width <= 2 * CELLS_PER_BATCH:
            return [self.curve(raw, out.columns) for raw in self.score.swap(rows, donors, swaps, self.raw)]
        if len(swaps) > 1:
            halves = swaps[: len(swaps) // 2], swaps[len(swaps) // 2 :]
            return [answer for half in halves for answer in self.swap(rows, donors, half, out)]
        parts = [Swap(swaps[0].columns, picks) for picks in np.array_split(swaps[0].picks, 2, axis=1)]
        return [np.concatenate(self.swap(rows, donors, parts, out), axis=1)]

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        return average_by_swaps(self, points, columns, background, out)


class Linked(Engine):
    """Hands each question to the engine of its scale."""

    def __init__(self, model: Model, score: Additive) -> None:
        super().__init__(model.columns)
        self.model, self.name = model, score.name
        self.scales = {scale: on_scale(model, score, scale) for scale in SCALES}
        # The model may refuse missing values in these columns, though its structure would not.
        self.gapless: list[str] = []

    def _on(self, out: Output, *asked: Rows) -> Engine:
        for rows in asked if self.gapless else ():
            rows.prepared((self, "accepted"), self._accept)
        return self.scales[out.scale]

    def _accept(self, rows: Rows) -> None:
        """Rows that the model may refuse go to the model, which then says so."""
        if len(rows.names) == len(self.columns):
            gaps = [rows.coded(name) for name in self.gapless]
            first = [values.isna().to_numpy()[codes].argmax() for values, codes in gaps if values.hasnans]
            if first:
                answer(self.model, rows.take(np.unique(first)).frame, "response", None)

    def adds_up(self, out: Output) -> bool:
        return self._on(out).adds_up(out)

    def work(self, question: Question, rows: int, others: int, out: Output) -> float:
        return self._on(out).work(question, rows, others, out)

    def predict(self, rows: Rows, out: Output) -> Floats:
        pieces = spans(len(rows), 4 * CELLS_PER_BATCH // len(self.columns))
        if len(pieces) < 2:
            return self._on(out, rows).predict(rows, out)

        def in_pieces(rows: Rows) -> Floats:
            """A large table's encoded form is not kept."""
            return np.concatenate([self.predict(rows.take(np.r_[piece]), out) for piece in pieces])

        return rows.prepared((self, out), in_pieces).copy()

    def mix(
        self, rows: Rows, donors: Rows, row: Ints, donor: Ints, masks: Bools, mask: Ints, out: Output
    ) -> Floats:
        return self._on(out, rows, donors).mix(rows, donors, row, donor, masks, mask, out)

    def swap(self, rows: Rows, donors: Rows, swaps: Sequence[Swap], out: Output) -> list[Floats]:
        return self._on(out, rows).swap(rows, donors, swaps, out)

    def coalitions(self, points: Rows, point: Ints, masks: Bools, background: Rows, out: Output) -> Floats:
        return self._on(out, background, points).coalitions(points, point, masks, background, out)

    def average(self, points: Rows, columns: Sequence[str], background: Rows, out: Output) -> Floats:
        return self._on(out, background).average(points, columns, background, out)

    def curves(self, points: Rows, sizes: Sequence[int], background: Rows, out: Output) -> list[Floats]:
        return self._on(out, background).curves(points, sizes, background, out)

    def overall_residuals(self, rows: Rows, columns: Sequence[str], out: Output) -> Floats:
        return self._on(out, rows).overall_residuals(rows, columns, out)

    def dependence_at_rows(self, rows: Rows, sets: Sequence[Sequence[str]], out: Output) -> Floats:
        return self._on(out, rows).dependence_at_rows(rows, sets, out)

    def pair_residuals(
        self, rows: Rows, pairs: Sequence[tuple[str, str]], singles: dict[str, Floats], out: Output
    ) -> Floats:
        return self._on(out, rows).pair_residuals(rows, pairs, singles, out)

    def walk(self, case: Rows, background: Rows, out: Output, fixed: bool) -> Walk:
        return self._on(out, case, background).walk(case, background, out, fixed)

    def shapley(self, cases: Rows, background: Rows, out: Output, players: Ints) -> Floats:
        return self._on(out, cases, background).shapley(cases, background, out, players)

    def shapley_pairs(self, cases: Rows, background: Rows, out: Output) -> Floats:
        return self._on(out, cases, background).shapley_pairs(cases, background, out)


def on_scale(model: Model, score: Additive, scale: Scale) -> Engine:
    every = tuple(range(model.width))

    def curve(raw: Floats, columns: tuple[int, ...] = every) -> Floats:
        if scale == "link" and (model.margin is not None or model.link == score.link == "log"):
            values = score.margin(raw)
        else:
            values = score.respond(raw) if scale == "response" else to_link(score.respond(raw), model.link)
        if (
            values.shape[-1] < model.width and len(columns) == 1
        ):  # one of two classes, of which it has the second
            return values if columns[0] else (scale == "response") - values
        values = both_classes(values, scale, model.width)
        return values if columns == every else values[..., columns]

    affine = as_affine(curve, score.width)
    if affine is None:
        return Curved(score, curve)
    plain = np.array_equal(affine[0], np.eye(score.width)) and not affine[1].any()
    return score if plain else Sum([score], *affine, name=score.name)


def exposed(score: Additive, exposure: str) -> Iterator[Additive]:
    """The ways in which an exposure may enter a score: as its log, or as a feature like the others."""
    if score.link == "log" and score.width == 1:
        owner = np.array([len(score.columns), score.columns.index(exposure)])
        offset = Polynomial(score.columns, partial(log_of, exposure), owner, np.array([[1]]), np.ones(1))
        # XGBoost's base margin takes the place of its base score.
        for shift in (np.zeros(1), -getattr(score, "base", np.zeros(1))):
            yield Sum([score, offset], np.ones((2, 1)), shift, "log", score.name)
    yield score


def log_of(name: str, rows: Rows) -> Floats:
    """The factors of an offset: the constant one, and the column's log where the rows give it."""
    ones = np.ones(len(rows))
    return np.stack([ones, np.log(rows.frame[name].to_numpy(float) if name in rows.names else ones)])
