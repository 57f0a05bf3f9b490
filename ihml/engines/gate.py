"""The parity gate: an engine serves a model only if it reproduces the model's own predictions."""

import warnings
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from ihml.core.choices import Scale
from ihml.core.errors import IhmlError
from ihml.core.rounding import fits_single_precision
from ihml.core.rows import Floats, Ints, Rows
from ihml.engines.base import Engine, Output
from ihml.engines.encoder import Encoder, pick
from ihml.engines.hybrids import Hybrids
from ihml.engines.workers import Workers

PROBES = 128  # rows of each kind
MOST_LEVELS = 512
ALONE = 4  # rows that are also predicted on their own
Cuts = Iterable[tuple[Encoder, int, Floats]]


class Gate:
    """Real rows, probes made from them, and what the untouched model predicts for these."""

    def __init__(self, workers: Workers, rows: Rows) -> None:
        self.workers, self.model, self.all_rows = workers, workers.model, rows
        self.random = np.random.default_rng(0)
        self.gapless: list[str] = []  # columns in which no missing value was tried
        scaled = self.model.link != "identity" or self.model.margin is not None
        self.scales: tuple[Scale, ...] = ("response", "link") if scaled else ("response",)

    def require_repeatable(self) -> None:
        """Every method compares predictions from different calls, so a row must always get the same one."""
        table = (some := self.all_rows.take(self._some(PROBES // 2))).frame
        first = self._truth(table, "response")
        order = np.argsort(first[:, -1], kind="stable")[: -(-len(table) // 2)]
        again = self._truth(table.take(order), "response")
        spread = np.argsort(first[:, -1], kind="stable")[:: -(len(table) // ALONE + 1)]
        alone = {row: self._alone(table, row, first[row]) for row in spread}
        gaps = {row: abs(value - first[row]).max() for row, value in alone.items()}
        if max(abs(again - first[order]).max(), *gaps.values()) <= tolerance(first):
            return
        if (abs(self._truth(table, "response") - first) > tolerance(first)).any():
            raise IhmlError(
                "The model's predictions for the same rows differ from call to call. "
                "Fix its random seed, or switch off dropout and sampling when it predicts."
            )
        row = max(gaps, key=gaps.__getitem__)
        if max(np.median(abs(again - first[order])), gaps[row]) > 100 * tolerance(first):
            example = (
                f": row {some.positions[row]} gets {first[row, -1]:.6g} among others, and "
                f"{alone[row][-1]:.6g} alone"
            )
            raise IhmlError(
                "The model's prediction for a row depends on the other rows in the table or on their "
                f"order{example * bool(gaps[row])}. Have its steps use the levels and statistics that were "
                "stored in training."
            )

    def _alone(self, table: pd.DataFrame, row: int, otherwise: Floats) -> Floats:
        """Twice over, since a single row trips up many a function in other ways."""
        try:
            return self._truth(table.take([row, row]), "response")[0]
        except IhmlError:
            return otherwise

    def passes(self, engine: Engine, cuts: Cuts = ()) -> bool:
        """``cuts`` are the thresholds at which the engine's answer jumps."""
        real, count = self._real, len(self._real)
        row, donor = self.random.integers(count, size=(2, PROBES))
        masks = self.random.random((PROBES, len(real.names))) < self.random.random((PROBES, 1))
        recipe = row, donor, masks, np.arange(PROBES)
        mixed = Hybrids(real, real, real.names, None).build(*recipe)
        usual, zeros, gaps = [real.frame, self._levels(), self._near(cuts)], self._zeros(), self._gaps()
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                tables = [*usual, zeros, *gaps]
                truth = self._truths([mixed, *tables])
            except IhmlError:  # a model may refuse zeros or gaps that the data does not have
                tables = usual + [table for table in (zeros, *gaps) if self._accepts(table)]
                truth = self._truths([mixed, *tables])
            probes = Rows(pd.concat(tables, ignore_index=True))
            self.gapless = [name for name in probes.names if not probes.frame[name].hasnans]
            for scale, expected in zip(self.scales, truth, strict=True):
                out = Output(scale, tuple(range(self.model.width)))
                # The probes begin with the real rows, so they serve as both parents of the mixed ones.
                found = np.vstack([engine.mix(probes, probes, *recipe, out), engine.predict(probes, out)])
                if found.shape != expected.shape or not (abs(found - expected) <= tolerance(expected)).all():
                    return False
        return True

    def _truth(self, table: pd.DataFrame, scale: Scale) -> Floats:
        return self.workers.predict(lambda _: table.reset_index(drop=True).copy(), [slice(None)], scale)

    def _truths(self, tables: list[pd.DataFrame]) -> list[Floats]:
        table = pd.concat(tables, ignore_index=True)
        return [self._truth(table, scale) for scale in self.scales]

    def _accepts(self, table: pd.DataFrame) -> bool:
        try:
            self._truths([table])
        except IhmlError:
            return False
        return True

    def _some(self, count: int) -> Ints:
        return self.random.choice(len(self.all_rows), min(count, len(self.all_rows)), replace=False)

    @cached_property
    def _real(self) -> Rows:
        """A sample, with each column's first missing and first infinite value."""
        odd = []
        for _, column in self.all_rows.frame.items():
            flags = [column.isna(), np.isinf(column)] if is_float(column) else [column.isna()]
            odd += [flag.to_numpy().argmax() for flag in flags]
        return self.all_rows.take(np.union1d(self._some(PROBES), odd))

    def _altered(self, values: dict[str, pd.Series], share: float, count: int = PROBES) -> pd.DataFrame:
        """Real rows in which a ``share`` of the named columns' cells take the given values in turn."""
        row, columns = self.random.integers(len(self._real), size=count), {}
        for name, pool in self._real.frame.items():
            index = row
            if len(values.get(name, ())):
                turns = len(pool) + np.resize(self.random.permutation(len(values[name])), count)
                index = np.where(self.random.random(count) < share, turns, row)
                pool = pd.concat([pool, values[name]])
            columns[name] = pick(pool, index)
        return pd.DataFrame(columns, copy=False)

    def _named(self, kinds: str) -> dict[str, pd.Series]:
        return {name: column for name, column in self._real.frame.items() if column.dtype.kind in kinds}

    def _levels(self) -> pd.DataFrame:
        levels = {name: self.all_rows.column(name).values for name in self._named("Ob")}
        return self._altered(levels, 1, min(MOST_LEVELS, max(map(len, levels.values()), default=1)))

    def _zeros(self) -> pd.DataFrame:
        numbers = self._named("fiu")
        numbers.pop(self.model.exposure or "", None)
        return self._altered({name: pd.Series([0], dtype=c.dtype) for name, c in numbers.items()}, 0.3, 32)

    def _gaps(self) -> list[pd.DataFrame]:
        """Gaps among the numbers, and among the levels: a model may take only one kind."""
        kinds = [self._named(kind) for kind in "fO"]
        kinds[0].pop(self.model.exposure or "", None)
        return [
            self._altered({name: column[:1].shift() for name, column in columns.items()}, 0.3, 32)
            for columns in kinds
            if columns
        ]

    def _near(self, cuts: Cuts) -> pd.DataFrame:
        """Values on and beside the thresholds, which are traced back through the steps by interpolation."""
        numbers = {name: c.to_numpy(float, na_value=np.nan) for name, c in self._named("fiu").items()}
        found: dict[str, list[Floats]] = {}
        for encoder, position, thresholds in cuts:
            name = encoder.columns[encoder.owner[position]]
            if name not in numbers:
                continue
            thresholds = self.random.permutation(thresholds[abs(thresholds) < 1e38])[:PROBES]
            own, seen = numbers[name], encoder.encode(self._real).numbers(np.array([position]))[:, 0]
            if not np.array_equal(own, seen, equal_nan=True):
                usable = np.isfinite(own + seen)
                seen, first = np.unique(seen[usable], return_index=True)
                thresholds = np.interp(thresholds, seen, own[usable][first]) if len(seen) else seen
            found.setdefault(name, []).append(thresholds)
        values = {
            name: beside(np.concatenate(parts), self._real.frame[name]) for name, parts in found.items()
        }
        return self._altered(values, 0.5, 2 * PROBES if values else 1)


def is_float(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"


def beside(thresholds: Floats, column: pd.Series) -> pd.Series:
    """The column's nearest values on both sides of each threshold, in single and in double precision."""
    if column.dtype.kind != "f":
        sides = np.clip([np.floor(thresholds), np.floor(thresholds) + 1], column.min(), column.max())
    else:
        above = np.nextafter(thresholds.astype(np.float32), np.float32(np.inf))
        sides = np.array([thresholds, np.nextafter(thresholds, np.inf), above])
    return pd.Series(sides.ravel()).astype(column.dtype)


def tolerance(truth: Floats) -> float:
    """Allows for rounding, which in a library that sums in single precision grows with the values' size."""
    single = fits_single_precision(truth[:, -1])
    return float(1e-4 * truth.std(axis=0).max() + (2e-5 if single else 1e-10) * abs(truth).max() + 1e-12)
