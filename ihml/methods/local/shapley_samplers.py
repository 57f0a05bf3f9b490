"""Shapley values by sampling: random walks through the features, or KernelSHAP's regression.

Shapes: ``k`` background rows, ``p`` players, ``o`` outputs.
"""

from collections.abc import Iterator
from functools import cached_property
from math import comb, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.draws import Queue
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Bools, Floats, Ints, Rows
from ihml.engines.base import Output, Swap, every_coalition
from ihml.explainer import Explainer
from ihml.methods.local.players import Players

CELLS_PER_CALL = 1 << 24
TREND_POINTS, TREND_ROWS = 12, 8
FEWEST_ROWS = 16
FEWEST_PROBES = 64
FEWEST_PAIRS = 256


class Precision(NamedTuple):
    """What one explained row may cost."""

    predictions: float
    fewest: int  # walks before the sampler may stop
    tolerance: float  # it stops at this standard error, as a share of the largest contribution


class SampledValues(NamedTuple):
    values: Floats  # (p, o)
    variance: Floats  # of the sampler, around the exact values for this background
    background_variance: Floats
    draws: int  # permutations, or coalitions; none where every coalition was taken

    def within(self, tolerance: float) -> bool:
        return bool((np.sqrt(self.variance.max(axis=0)) <= tolerance * np.abs(self.values).max(axis=0)).all())


def share_of_table(ex: Explainer, background: Rows) -> float:
    return (
        1.0
        if ex.sampling.is_whole(background)
        else len(background) / np.count_nonzero(ex.sampling.ex.rows.weights)
    )


def doubling(first: int, most: int) -> Iterator[int]:
    while first < most:
        yield first
        first *= 2
    yield most


class Sampler:
    """Each draw explains a case against one background row; the draws go round the background."""

    def __init__(
        self, ex: Explainer, cases: Rows, out: Output, players: Players, precision: Precision
    ) -> None:
        self.ex, self.cases, self.out, self.precision = ex, cases, out, precision
        self.spent = 0  # hybrid rows asked for
        self.background, self.columns = ex.sampling.background, ex.model.columns
        self.player, self.p = players.of_column, len(players.names)
        self.coverage = share_of_table(ex, self.background)
        self.starts, self.ends = ex.engine.predict(self.background, out), ex.engine.predict(cases, out)
        self.baseline = self.background.shares @ self.starts
        self.coded = [self.background.column(name) for name in self.columns]
        self.case_codes = np.column_stack(
            [
                pd.Index(column.values).get_indexer(cases.frame[name])
                for name, column in zip(self.columns, self.coded, strict=True)
            ]
        )

    def sampling(self, case: int, count: int | None) -> SampledValues:
        """Random orders of the features, each walked forward and backward."""
        random = self.ex.sampling.random("shapley", self.cases.positions[case])
        queue, (predictions, fewest, tolerance) = Queue(self.background, random), self.precision
        n = len(queue)
        steps = max(1.0, self.differs(case, queue.order[:100]).sum(axis=1).mean() - 1)
        sizes = [count] if count else list(doubling(fewest, max(fewest, int(predictions / (2 * steps)))))
        draws = np.empty((0, self.p, len(self.out.columns)))
        while sizes:
            size = sizes.pop(0)
            k = min(size, n)
            size += -size % k if count else -(size % k)  # whole rounds, so that every row counts equally
            if size == len(draws):
                continue
            draws = np.concatenate(
                [draws, self.walks(case, queue.order[np.arange(len(draws), size) % n], random)]
            )
            rounds = draws.reshape(-1, k, *draws.shape[1:])
            noise = None
            if len(rounds) > 1:
                noise = rounds.var(axis=0, ddof=1).mean(axis=0) / len(rounds)
            elif 4 * k * self.coverage > n:
                # Most of the table is covered, so what matters is how two walks from one row differ.
                again = self.walks(case, queue.order[: min(k, 2 * FEWEST_ROWS)], random)
                noise = np.mean((again - draws[: len(again)]) ** 2, axis=0) / 2
            estimate = self.average(case, queue, rounds.mean(axis=0), noise, size)
            if estimate.within(tolerance):
                break
            # Each call has a fixed cost, so sizes that are sure to fall short are passed over.
            while sizes[1:] and not estimate.within(tolerance * sqrt(1.5 * sizes[0] / size)):
                del sizes[0]
        return estimate

    def kernel(self, case: int, count: int | None) -> SampledValues:
        """A regression on coalitions, drawn by the Shapley kernel, each with its complement."""
        random = self.ex.sampling.random("kernel shapley", self.cases.positions[case])
        predictions, _, tolerance = self.precision
        players, background_variance = self.probe(case, random)
        q, n, total = len(players), len(self.background), self.ends[case] - self.baseline
        values, variance = np.zeros((2, *background_variance.shape))
        if q < 2 or (2 ** (q - 1) - 1) * n <= (count or int(predictions / 2)):
            values[players] = total / max(q, 1)
            if q > 1:
                members, weights = coalition_pairs(q)
                masks = self.paired(players, members)
                point = np.full(len(masks), case)
                worths = self.ex.engine.coalitions(
                    self.cases, point, masks[:, self.player], self.background, self.out
                )
                values[players] += regress(members, beyond_even(members, worths, total), weights)[0]
            return SampledValues(values, variance, background_variance, 0)
        fewest = max(10 * q, FEWEST_PAIRS)
        members, gains = np.empty((0, q), dtype=bool), np.empty((0, len(total)))
        for size in (
            [max(count, fewest)] if count else doubling(4 * fewest, max(fewest, int(0.4 * predictions)))
        ):
            new = coalitions(q, size - len(members), random)
            rows = random.choice(n, len(new), p=self.background.shares)
            members = np.concatenate([members, new])
            gains = np.concatenate([gains, self.gains(case, rows, players, new)])
            deviations, variance[players] = regress(members, gains, np.ones(size))
            values[players] = total / q + deviations
            estimate = SampledValues(values, variance, background_variance, 2 * size)
            if estimate.within(tolerance):
                break
        return estimate

    def probe(self, case: int, random: np.random.Generator) -> tuple[Ints, Floats]:
        """The columns that the model heeds, and the variance that comes from sampling the background.

        A regression cannot tell either, and would spread its noise over ignored columns. Walks can.
        """
        queue = Queue(self.background, random)
        k = min(len(queue), max(FEWEST_PROBES // 2, int(self.precision.predictions / (20 * self.p))))
        repeats = max(2, -(-FEWEST_PROBES // k))
        walks = self.walks(case, np.tile(queue.order[:k], repeats), random)
        reach = np.maximum(np.abs(walks).max(axis=0), np.sqrt(self.trend_variances)).max(axis=1)
        rounds = walks.reshape(repeats, k, *walks.shape[1:])
        noise = rounds.var(axis=0, ddof=1).mean(axis=0) / repeats
        variance = self.average(case, queue, rounds.mean(axis=0), noise, 0).background_variance
        return np.flatnonzero(reach > 1e-12 * np.abs(self.starts).max()), variance

    def differs(self, case: int, rows: Ints) -> Bools:
        """(rows, p): where the rows' values are not the case's."""
        differs = np.zeros((self.p, len(rows)), dtype=bool)
        for player, column, own in zip(self.player, self.coded, self.case_codes[case], strict=True):
            differs[player] |= column.codes[rows] != own
        return differs.T

    def hybrids(self, case: int, rows: Ints, masks: Bools, mask: Ints) -> Floats:
        if not len(rows):
            return self.starts[:0]
        self.spent += len(rows)
        donor = np.full(len(rows), case)
        return self.ex.engine.mix(
            self.background, self.cases, rows, donor, masks[:, self.player], mask, self.out
        )

    def walks(self, case: int, rows: Ints, random: np.random.Generator) -> Floats:
        """(rows, p, o): each column's step, as a row turns into the case in a random order and in reverse."""
        p, answers = self.p, []
        for part in np.array_split(rows, min(len(rows), 1 + len(rows) * 2 * p * p // CELLS_PER_CALL)):
            # Columns in which the row equals the case go last, where they need no prediction.
            differs = self.differs(case, part)
            place = (random.random(differs.shape) + ~differs).argsort(axis=1).argsort(axis=1).astype(np.int16)
            walk, step = np.nonzero(np.arange(1, p) < differs.sum(axis=1)[:, None])
            early = place[walk] <= step[:, None].astype(np.int16)
            masks = np.concatenate([early, ~early & differs[walk]])
            values = self.hybrids(case, np.tile(part[walk], 2), masks, np.arange(len(masks)))
            # (rows, p + 1, o): the forward path minus the backward one, whose steps are the sum of both.
            total = (self.ends[case] - self.starts[part])[:, None]
            path = np.repeat(total, p + 1, axis=1)
            path[:, :1] = -total
            path[walk, step + 1] = values[: len(walk)] - values[len(walk) :]
            steps = np.take_along_axis(np.diff(path, axis=1) / 2, place[:, :, None], axis=1)
            answers.append(steps * differs[:, :, None])
        return np.concatenate(answers)

    def paired(self, players: Ints, members: Bools) -> Bools:
        """The masks of the coalitions, then of their complements."""
        masks = np.zeros((2 * len(members), self.p), dtype=bool)
        masks[:, players] = np.concatenate([members, ~members])
        return masks

    def gains(self, case: int, rows: Ints, players: Ints, members: Bools) -> Floats:
        """``beyond_even`` for coalitions that each have a background row of their own."""
        worths = self.hybrids(case, np.tile(rows, 2), self.paired(players, members), np.arange(2 * len(rows)))
        gains = beyond_even(members, worths, self.ends[case] - self.starts[rows])
        # What the rows' own values add is known roughly, and has a mean of zero: take it out.
        part = members.mean(axis=1)
        for member, j in zip(members.T, players, strict=True):
            gains += (member - part)[:, None] * self.trends[rows, j]
        return gains

    @cached_property
    def trends(self) -> Floats:
        """(background, p, o): a rough partial dependence at each row, centred on the background."""
        found = self.background.prepared(("trends", self.ex.engine, self.out, self.ex.seed), self.find_trends)
        trends = np.zeros((len(self.background), self.p, len(self.out.columns)))
        for player, column, trend in zip(self.player, self.coded, found, strict=True):
            trends[:, player] += trend[column.codes]
        return trends

    def find_trends(self, _: Rows) -> list[Floats]:
        queue = Queue(self.background, self.ex.sampling.random("shapley trends"))
        knots, places, swaps = [], [], []
        for name, (values, codes) in zip(self.columns, self.coded, strict=True):
            mass = np.bincount(codes, self.background.shares, len(values))
            place = -mass.argsort().argsort().astype(float) if self.ex.feature(name).categorical else None
            place = as_numbers(values) if place is None else place
            # Missing takes a place of its own, below every number.
            place = np.nan_to_num(place, nan=place[np.isfinite(place)].min(initial=0) - 1)
            order = np.argsort(place, kind="stable")
            quantiles = np.searchsorted(mass[order].cumsum(), np.linspace(0.01, 0.99, TREND_POINTS))
            knot = order if len(order) <= TREND_POINTS else order[np.unique(quantiles)]
            knots.append(knot)
            places.append(place)
            swaps.append(Swap((name,), np.unique(codes, return_index=True)[1][knot][None]))
        anchors = self.background.take(queue.order[:TREND_ROWS])
        curves = self.ex.engine.swap(anchors, self.background, swaps, self.out)
        trends = []
        for column, knot, place, curve in zip(self.coded, knots, places, curves, strict=True):
            heights = (curve - curve[:, :1]).mean(axis=0).T
            trend = np.column_stack([np.interp(place, place[knot], height) for height in heights])
            trends.append(trend - self.background.shares @ trend[column.codes])
        return trends

    @cached_property
    def trend_variances(self) -> Floats:
        return np.einsum("n,npo->po", self.background.shares, self.trends**2)

    def average(
        self, case: int, queue: Queue, draws: Floats, noise: Floats | None, count: int
    ) -> SampledValues:
        """The background mean of ``draws`` (k, p, o), one for each row at the front of the queue.

        ``noise`` is the variance of a draw given its row, where that is known.
        """
        k = len(draws)
        shares, chances = queue.front(k)

        def mean(array: Floats, weights: Floats = shares) -> Floats:
            return np.tensordot(weights, array, axes=1)

        values = mean(draws)
        residuals = draws - values
        between = mean(residuals**2) * k / max(1, k - 1)
        if k < len(queue):
            # Two control variates make up for the rows not drawn: each column's trend, and the known total.
            trend = self.trends[queue.order[:k]]
            drift = mean(trend)
            trend -= drift
            # One row's worth of belief in a slope of 1 speaks for rare values that no drawn row has.
            prior = self.trend_variances / k + np.finfo(float).tiny
            slope = np.clip((prior - mean(residuals * trend)) / (prior + mean(trend**2)), 0, 2)
            values += slope * drift
            residuals += slope * trend
            blame = mean(residuals**2)
            for fallback in (np.abs(values), 1.0):
                blame = np.where(blame.any(axis=0), blame, fallback)
            blame /= blame.sum(axis=0)
            values += blame * (self.ends[case] - self.baseline - values.sum(axis=0))
            residuals -= blame * residuals.sum(axis=1, keepdims=True)
        squares = residuals**2 * k / max(1, k - 3)
        noise = mean(squares) if noise is None else noise
        variance = mean(squares, shares**2 * (1 - chances)) + noise * (shares**2 @ chances)
        unsampled = (1 - self.coverage) * np.sum(self.background.shares**2)
        return SampledValues(values, variance, unsampled * np.maximum(between - noise, 0), count)


def beyond_even(members: Bools, worths: Floats, total: Floats) -> Floats:
    """(pairs, o): half of each coalition's lead over its complement, less what an even split would give."""
    own, complement = worths[: len(members)], worths[len(members) :]
    return (own - complement) / 2 - (members.mean(axis=1, keepdims=True) - 0.5) * total


def regress(members: Bools, gains: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """(players, o): coefficients that sum to zero, and their sandwich variances."""
    design = members - members.mean(axis=1, keepdims=True)
    weighted = design.T * weights
    solver = np.linalg.inv(weighted @ design + 1) @ weighted  # the 1 pins down the coefficients' sum
    coefficients = solver @ gains
    spare = len(members) / max(1, len(members) - members.shape[1])
    return coefficients, spare * np.square(solver, out=solver) @ (gains - design @ coefficients) ** 2


def coalitions(players: int, count: int, random: np.random.Generator) -> Bools:
    """Coalitions drawn in proportion to the Shapley kernel."""
    sizes = np.arange(1, players)
    mass = 1 / (sizes * (players - sizes))
    drawn = random.choice(sizes, count, p=mass / mass.sum())
    return random.random((count, players)).argsort(axis=1) < drawn[:, None]


def coalition_pairs(players: int) -> tuple[Bools, Floats]:
    """One of each complementary pair, with its kernel weight."""
    members = every_coalition(players)[1 : 1 << (players - 1)]
    return members, np.array([1 / (comb(players, s) * s * (players - s)) for s in members.sum(axis=1)])
