"""LIME's neighbours of a row: each feature drawn on its own, and recoded as "the same as the case"."""

import numpy as np
import pandas as pd

from ihml.core.features import kind_of
from ihml.core.labels import Labels
from ihml.core.quantiles import as_numbers, distribution, from_numbers, quantile_positions
from ihml.core.rows import Column, Floats, Rows


def shuffled_draws(mass: Floats, count: int, random: np.random.Generator) -> np.ndarray:
    """Independent draws of positions in ``mass``; several times faster than ``random.choice``."""
    return random.permutation(np.repeat(np.arange(len(mass)), random.multinomial(count, mass / mass.sum())))


class Levels:
    """A categorical feature. A point is a position in ``values``, or one past them for an unseen level."""

    def __init__(self, rows: Rows, name: str) -> None:
        self.name, (self.values, codes) = name, rows.column(name)
        self.mass = np.bincount(codes, rows.weights, len(self.values)).astype(float)
        self.places = {None if pd.isna(one) else one: at for at, one in enumerate(self.values.tolist())}

    def point(self, case: pd.Series) -> float:
        value = case.array[0]
        return self.places.get(None if pd.isna(value) else value, len(self.values))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return shuffled_draws(self.mass, count, random)

    def column(self, points: Floats, case: pd.Series) -> Column:
        seen = points[0] < len(self.values)
        values = self.values if seen else pd.concat([self.values, case], ignore_index=True)
        return Column(values, points.astype(np.intp))

    def recode(self, points: Floats) -> Floats:
        return points == points[0]

    def distances(self, points: Floats) -> Floats:
        return points != points[0]

    def condition(self, case: pd.Series, labels: Labels) -> str:
        return labels.equation(self.name, case.iloc[0])


class Bins:
    """A numeric or date feature, in right-closed bins or, without ``count``, as it is. Missing is NaN."""

    def __init__(self, rows: Rows, name: str, count: int | None, spacing: str) -> None:
        self.name, self.like, self.binned = name, rows.frame[name], count is not None
        numbers = as_numbers(self.like)
        values, mass = distribution(numbers, rows.weights)
        gaps = rows.weights[~np.isfinite(numbers)].sum()
        if not len(values):
            values, mass = np.zeros(1), np.zeros(1)
        self.low, self.high = values[0], values[-1]
        # Whole numbers and whole days stay whole.
        dated = kind_of(self.like) == "date"
        step = pd.Timedelta(days=1) / pd.Timedelta(1, self.like.dt.unit) if dated else 1.0
        self.step = 0.0 if np.any((values - self.low * dated) % step) else step
        if count is None:
            self.values, self.mass = np.append(values, np.nan), np.append(mass, gaps)
            self.mean = values @ mass / (mass.sum() or 1)
            self.sd = np.sqrt((values - self.mean) ** 2 @ mass / (mass.sum() or 1)) or 1.0
            return
        shares = np.arange(1, count) / count
        cuts = np.setdiff1d(values[quantile_positions(mass, shares)], [self.low, self.high])
        if spacing == "even" or not len(cuts):
            cuts = shares * (self.high - self.low)
            cuts = np.setdiff1d(self.low + (cuts - cuts % self.step if self.step else cuts), self.high)
        self.cuts = cuts
        self.mass = np.append(np.bincount(np.searchsorted(cuts, values), mass, len(cuts) + 1), gaps)
        self.starts = np.r_[self.low, cuts + self.step, np.nan]
        self.ends = np.r_[cuts, self.high, np.nan]

    def point(self, case: pd.Series) -> float:
        return float(as_numbers(case)[0])

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        cells = shuffled_draws(self.mass, count, random)
        if not self.binned:
            return self.values[cells]
        offsets = random.random(count) * (self.ends - self.starts + self.step)[cells]
        return self.starts[cells] + (np.floor(offsets / self.step) * self.step if self.step else offsets)

    def column(self, points: Floats, case: pd.Series) -> Column:
        codes, distinct = np.arange(len(points)), points
        if self.step:
            codes, distinct = pd.factorize(points, use_na_sentinel=False)
        missing = np.isnan(distinct)
        like = case if kind_of(case) == "float" else self.like
        values = from_numbers(np.where(missing, self.low, distinct), like)
        if missing.any():
            values = values.mask(missing)
        if kind_of(like) == "date" or abs(points[0]) > 2**53:  # a float may not hold the case's value
            values.iloc[0] = case.iloc[0]
        return Column(values, codes)

    def recode(self, points: Floats) -> Floats:
        if np.isnan(points[0]):
            return np.isnan(points)
        if not self.binned:
            return np.nan_to_num((points - self.mean) / self.sd, posinf=0, neginf=0)
        low, high = self.bounds(points[0])
        return (points > low) & (points <= high)

    def bounds(self, point: float) -> Floats:
        cell = np.searchsorted(self.cuts, point)
        return np.r_[-np.inf, self.cuts, np.inf][cell : cell + 2]

    def distances(self, points: Floats) -> Floats:
        if not np.isfinite(points[0]):
            return np.isfinite(points)
        return np.fmin(np.abs(points - points[0]) / (self.high - self.low or 1), 1)

    def condition(self, case: pd.Series, labels: Labels) -> str:
        point, name = self.point(case), labels.name(self.name)
        if np.isnan(point):
            return labels.equation(self.name, None)
        if not self.binned:
            return f"{name}, per standard deviation"
        cell = np.searchsorted(self.cuts, point)
        if self.starts[cell] == self.ends[cell] == point:
            return labels.equation(self.name, case.iloc[0])
        bounds = self.bounds(point)
        known = np.isfinite(bounds)
        shown = from_numbers(np.where(known, bounds, self.low), self.like)
        low, high = labels.ends(self.name, *shown)
        if known.all():
            return f"{low} < {name} ≤ {high}"
        return f"{name} > {low}" if known[0] else f"{name} ≤ {high}"


def marginals(rows: Rows, names: tuple[str, ...], count: int | None, spacing: str) -> list[Levels | Bins]:
    return [
        Levels(rows, name) if kind_of(rows.frame[name]) == "categorical" else Bins(rows, name, count, spacing)
        for name in names
    ]
