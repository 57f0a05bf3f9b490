"""Test the differences between groups: in who is selected, and in actual against predicted."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy import special

from ihml.core.intervals import effective_rows, mean
from ihml.core.metrics import ACTUAL_TO_PREDICTED, MEAN_ERROR, SELECTION_RATE
from ihml.core.outcomes import Outcomes
from ihml.results.performance import Gap


def labelled(seen: Outcomes) -> Outcomes:
    return seen.among(~np.isnan(seen.actual))


def gaps_between(groups: Mapping[str, Outcomes], least: int, *, as_ratio: bool) -> list[Gap]:
    """Every pair of groups that have ``least`` rows, with p-values that allow for the number of pairs."""
    known = {name: labelled(seen) for name, seen in groups.items()}
    tests = [(ACTUAL_TO_PREDICTED, ratio_gap, known) if as_ratio else (MEAN_ERROR, error_gap, known)]
    if next(iter(groups.values())).covered:
        tests.insert(0, (SELECTION_RATE, selection_gap, dict(groups)))
    gaps = []
    for metric, test, tables in tests:
        values = {name: metric(seen) for name, seen in tables.items() if len(seen) >= least}
        pairs = list(
            combinations(
                sorted((one for one in values if np.isfinite(values[one])), key=values.__getitem__), 2
            )
        )
        for low, high in pairs:
            size, variance = test(tables[low], tables[high])
            z = (values[high] - values[low]) / np.sqrt(variance) if variance > 0 else 0.0
            p_value = min(1.0, 2 * float(special.ndtr(-z)) * len(pairs) * len(tests))
            gaps.append(Gap(metric, (low, high), (values[low], values[high]), size, p_value))
    return gaps


def selection_gap(low: Outcomes, high: Outcomes) -> tuple[float, float]:
    """The smaller ratio, of the shares selected or of those not; and the variance of their difference."""
    shares, rows = np.array([(SELECTION_RATE(one), effective_rows(one.weights)) for one in (low, high)]).T
    pooled = np.average(shares, weights=rows)
    ratios = shares[0] / (shares[1] or 1), (1 - shares[1]) / (1 - shares[0] or 1)
    return min(ratios) if 0 < pooled < 1 else 1.0, pooled * (1 - pooled) * np.sum(1 / rows)


def ratio_gap(low: Outcomes, high: Outcomes) -> tuple[float, float]:
    """A group with few events shows too little spread of its own, so that of both counts at the least."""
    both = low, high
    actual, predicted = np.array([(one.weights @ one.happened, one.weights @ one.expected) for one in both]).T
    common = actual.sum() / predicted.sum()
    own = per_dispersion = dispersion = 0.0
    for one, total in zip(both, predicted, strict=True):
        squares = np.square(one.happened - common * one.expected)
        own += one.weights**2 @ squares / total**2
        per_dispersion += one.weights**2 @ one.expected / total**2
        dispersion += one.weights @ squares / predicted.sum()
    lower, higher = actual / predicted
    size = lower / higher if higher else 1.0
    return min(size, 1.0 if low.covered else error_gap(low, high)[0]), max(own, dispersion * per_dispersion)


def error_gap(low: Outcomes, high: Outcomes) -> tuple[float, float]:
    """As a size like a ratio's: 1 for no gap in the mean errors, and 0.8 for half a typical error."""
    means = [MEAN_ERROR(one) for one in (low, high)]
    spreads = np.array(
        [mean(np.square(one.errors - own), one.weights) for one, own in zip((low, high), means, strict=True)]
    )
    rows = np.array([effective_rows(one.weights) for one in (low, high)])
    gap = abs(means[1] - means[0])
    return 1 / (1 + gap / (2 * np.sqrt(spreads.mean()) or gap or 1)), float(
        np.sum(spreads / (rows - 1).clip(min=1))
    )
