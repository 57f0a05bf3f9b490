"""The check for a feature that gives the target away, or that only names the row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihml.core.features import kind_of
from ihml.core.intervals import mean
from ihml.core.levels import recognised
from ihml.core.privacy import ID_NAME
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Floats, Ints, Rows
from ihml.core.thresholds import SMALL
from ihml.core.wording import listed, percent
from ihml.diagnostics.checks.evidence import Evidence, Verdict, flag_if
from ihml.explainer import Explainer
from ihml.methods.outcomes import own_column, read_times

LEAK_ROWS, MOST_TRIED = 20_000, 20
DISTINCT = 0.95  # the share of rows in which an id has a value of its own
NEIGHBOURS = 2  # on each side, in the narrowest window
LAG_ROWS, LAG_SHARE = 200, 0.8  # so many rows are tried, and this share of them must repeat an earlier target


def leak(given: Evidence, limit: float) -> Verdict:
    ex = given.ex
    given.require_rows(ex, SMALL)
    rows = ex.sampling.sample(LEAK_ROWS)
    alike = [name for name in ex.features if looks_like_id(ex, rows, name)]
    ids = [name for name in alike if name not in given.idle]
    used = [name for name in given.importance.index[:MOST_TRIED] if name not in given.idle]
    told, leaks = about_leaks(ex, used, limit) if ex.has_target else ([], [])
    if ids:
        verb = "has" if len(ids) == 1 else "have"
        told.append(
            f"{listed(given.names(ids), 4)} {verb} a different value in nearly every row, like an id."
        )
    elif not leaks:
        told.append(f"No feature{' that affects the predictions' if alike else ''} looks like an id.")
    if not ex.has_target:
        told.append("Leaks cannot be sought without a target.")
    return Verdict(flag_if(bool(ids or leaks)), " ".join(told), ids + leaks)


def about_leaks(ex: Explainer, names: Sequence[str], limit: float) -> tuple[list[str], list[str]]:
    """Sentences, and the features that leak."""
    alone, name = each_alone(ex, names).sort_values("values", ascending=False, kind="stable"), ex.labels.name
    # Ranks are easier to match than amounts, so they have a stricter limit.
    telling = alone.index[(alone["values"] >= limit) | (alone["ranks"] >= 1 - (1 - limit) ** 2)]
    lags = [feature for feature in telling if is_lag(ex, feature)]
    leaks, others = [feature for feature in telling if feature not in lags], alone["values"].drop(lags)
    told = [
        f"{name(feature)} alone explains {percent(values)} of the target’s variance."
        if values >= limit
        else f"{name(feature)} alone explains {percent(ranks)} of the variance of the target’s ranks."
        for feature, values, ranks in alone.loc[leaks[:3]].itertuples()
    ]
    if lags:
        verb = "is an earlier value" if len(lags) == 1 else "are earlier values"
        told.append(f"{listed(map(name, lags))} {verb} of the target, and so no leak.")
    if not leaks and others.max() > 0:
        told.append(
            f"Fitted to one of the {'other ' if lags else ''}leading features alone, a separate and "
            "flexible model explains at most "
            f"{percent(others.max())} of the target’s variance in training, with {name(others.index[0])}."
        )
    return told, leaks


def each_alone(ex: Explainer, names: Sequence[str]) -> pd.DataFrame:
    """By feature, the share that it alone explains of the target's ``values`` and of their ``ranks``."""
    rows = ex.sampling.sample(LEAK_ROWS, labelled=True)
    y = ex.require_target("The search for leaks")[rows.positions]
    values = np.array([y == label for label in np.unique(y)], dtype=float) if ex.classes else y[None]
    ranks = pd.Series(y).rank().to_numpy()[None]
    lines = [
        [
            explained(rows.frame[name], values, rows.weights),
            0 if ex.classes else explained(rows.frame[name], ranks, rows.weights),
        ]
        for name in names
    ]
    return pd.DataFrame(lines, list(names), ["values", "ranks"], dtype=float)


def explained(column: pd.Series, targets: Floats, weights: Floats) -> float:
    """The best R² of a line, and of the mean of each row's neighbours in a narrow or a wide window.

    A narrow window sees a rare class, and a line the far tail of an amount. ``targets`` is (classes, rows).
    """
    centred = targets - np.average(targets, axis=1, weights=weights)[:, None]
    total = np.sum(weights * centred**2)
    if not np.ptp(targets, axis=1).any():
        return 0.0
    if kind_of(column) == "categorical":
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        guesses = [neighbours_mean(codes, centred, weights, 0)]
    else:
        numbers = as_numbers(column)
        codes = np.unique(numbers, return_inverse=True)[1]
        guesses = [
            neighbours_mean(codes, centred, weights, width)
            for width in (NEIGHBOURS, int(len(codes) ** 0.5 / 2))
        ]
        if np.isfinite(numbers).all() and np.ptp(numbers):
            x = numbers - mean(numbers, weights)
            guesses.append(np.sum(weights * x * centred, axis=1)[:, None] / np.sum(weights * x * x) * x)
    return max(1 - np.sum(weights * (centred - guess) ** 2) / total for guess in guesses)


def neighbours_mean(codes: Ints, targets: Floats, weights: Floats, width: int) -> Floats:
    """The mean of the other rows with the same code; for a rare code, of ``width`` rows on each side."""
    ends = np.cumsum(counts := np.bincount(codes))
    reach = np.maximum(0, width - (counts - 1) // 2)
    first = np.searchsorted(ends, ends - counts - reach, side="right")
    last = np.searchsorted(ends, ends + reach).clip(max=len(ends) - 1)

    def others(values: Floats) -> Floats:
        running = np.r_[0, np.bincount(codes, values).cumsum()]
        return (running[last + 1] - running[first])[codes] - values

    mass, is_alone = others(weights), others(np.ones(len(codes))) < 0.5
    return np.array(
        [np.where(is_alone, 0, others(weights * one) / np.where(is_alone, 1, mass)) for one in targets]
    )


def is_lag(ex: Explainer, name: str) -> bool:
    """Whether a feature repeats earlier targets of its id far more often than later ones."""
    time, id_column = own_column(ex, ex.time_column), own_column(ex, ex.id_column)
    if time is None or ex.y is None:
        return False
    if ex.classes:
        values = recognised(ex.X[name], ex.classes, any_case=True) * 1.0
    elif kind_of(ex.X[name]) == "categorical":
        return False
    else:
        values = as_numbers(ex.X[name])
    steps = pd.factorize(read_times(ex, time, ex.rows), sort=True)[0]
    ids = pd.factorize(ex.table[id_column])[0] if id_column else np.zeros(len(steps))
    if ids.max() + 1 == len(ids):
        ids = np.zeros(len(steps))
    # By distance in steps, from the farthest future to the farthest past, in how many of the tried rows
    # the series has a row that far away, and one whose target is the feature's value.
    present, matched = np.zeros((2, 2 * (last := steps.max()) + 1))
    anywhere = []
    for row in ex.sampling.sample(LAG_ROWS).positions:
        series = np.flatnonzero((ids == ids[row]) & (steps >= 0) & (steps[row] >= 0))
        distances = steps[row] - steps[series]
        hits = distances[np.isclose(ex.y[series], values[row], rtol=1e-6, atol=0)]
        present[last + distances] += 1
        matched[last + hits] += 1
        anywhere += [((hits > 0).any(), (hits <= 0).any())] if (distances > 0).any() else []
    shares = np.where(present >= present.max() / 3, matched / present.clip(min=1), 0)
    # Gaps in the dates make the distance vary. A target of many values then still shows its direction.
    found = [
        (shares[last + 1 :].max(initial=0), shares[: last + 1].max()),
        tuple(np.mean(anywhere or [(0, 0)], axis=0)),
    ]
    return any(earlier >= LAG_SHARE and 1 - earlier < (1 - later) / 2 for earlier, later in found)


def looks_like_id(ex: Explainer, rows: Rows, name: str) -> bool:
    known = rows.frame[name].dropna()
    kind, time = kind_of(known), ex.time_column
    if kind == "date" or name == time or (kind == "float" and (known % 1).any()):
        return False
    if known.nunique() < max(SMALL, DISTINCT * len(known)):
        return False
    if kind == "categorical" or ID_NAME.search(name):
        return True
    if time is not None:  # a count of days is no id
        times = ex.table[time].iloc[rows.positions[known.index]]
        if times.iloc[np.argsort(known.to_numpy())].dropna().is_monotonic_increasing:
            return False
    # Measured whole numbers that were this densely packed would repeat.
    return bool(np.ptp(as_numbers(known)) < 3 * len(ex.rows) and len(known) >= 2 * SMALL)
