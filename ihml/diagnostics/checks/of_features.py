"""Checks of the features: leaks and ids, correlation, disuse, drift and direction."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihml.core.binning import quantile_codes
from ihml.core.features import kind_of
from ihml.core.privacy import ID_NAME
from ihml.core.quantiles import as_numbers
from ihml.core.rows import Rows
from ihml.core.thresholds import SMALL, drifted_features
from ihml.core.wording import counted, listed, number, percent
from ihml.diagnostics.checks.evidence import Evidence, Lacking, Verdict
from ihml.diagnostics.correlation import correlation
from ihml.diagnostics.drift import drift
from ihml.explainer import Explainer
from ihml.methods.effects.directions import expected_directions
from ihml.text.data import describe_drift
from ihml.text.effects import describe_directions

LEAK_ROWS = 20_000
DISTINCT = 0.95  # the share of rows in which an id has a value of its own


def leak(given: Evidence, limit: float) -> Verdict:
    ex = given.ex
    given.require_rows(ex, SMALL)
    rows = ex.sampling.sample(LEAK_ROWS)
    alike = [name for name in ex.features if _looks_like_id(given, rows, name)]
    ids = [name for name in alike if name not in given.idle]
    verb = "has" if len(ids) == 1 else "have"
    about_ids = f"{listed(given.names(ids), 4)} {verb} a different value in nearly every row, like an id."
    none = "No feature that affects the predictions" if alike else "No feature"
    sentences, leaks = [about_ids if ids else f"{none} looks like an id."], list[str]()
    if ex.has_target and given.leading:
        alone = each_alone(ex, given.leading)
        leaks = [str(alone.idxmax())] * bool(alone.max() >= limit)
        name, share = ex.labels.name(str(alone.idxmax())), percent(alone.max())
        if leaks:
            sentences = [f"{name} alone explains {share} of the target’s variance.", *sentences[: len(ids)]]
        elif alone.max() > 0:
            sentences.append(f"No leading feature alone explains more of the target than {name} ({share}).")
    elif not ex.has_target:
        sentences.append("Leaks cannot be sought without a target.")
    return Verdict(bool(ids or leaks), " ".join(sentences), ids + leaks)


def each_alone(ex: Explainer, names: Sequence[str]) -> pd.Series:
    rows = ex.sampling.sample(LEAK_ROWS, labelled=True)
    return pd.Series({name: _explained_alone(ex, rows, name) for name in names}, dtype=float)


def _looks_like_id(given: Evidence, rows: Rows, name: str) -> bool:
    known = rows.frame[name].dropna()
    kind = kind_of(known)
    if kind == "date" or name == given.time or (kind == "float" and (known % 1).any()):
        return False
    if known.nunique() < max(SMALL, DISTINCT * len(known)):
        return False
    if kind == "categorical" or ID_NAME.search(name):
        return True
    if given.time is not None:  # a count of days is no id
        times = given.ex.table[given.time].iloc[rows.positions[known.index]]
        if times.iloc[np.argsort(known.to_numpy())].dropna().is_monotonic_increasing:
            return False
    # Measured whole numbers that were this densely packed would repeat.
    return bool(np.ptp(as_numbers(known)) < 3 * len(given.ex.rows) and len(known) >= 2 * SMALL)


def _explained_alone(ex: Explainer, rows: Rows, name: str) -> float:
    """R² of predicting each row's target by the mean of the other rows in its bin or level."""
    column, weights = rows.frame[name], rows.weights
    y = ex.require_target("The search for leaks")[rows.positions]
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    bins = int(np.clip(np.sqrt(len(y)), 10, 100))
    if kind_of(column) != "categorical" and codes.max() >= bins:
        numbers = as_numbers(column)
        known = ~np.isnan(numbers)
        codes = np.zeros(len(y), dtype=np.intp)
        codes[known] = 1 + quantile_codes(numbers[known], bins, weights[known])
    others = np.bincount(codes, weights)[codes] - weights
    left = total = 0.0
    for truth in (y == label for label in np.unique(y)) if ex.classes else [y]:
        centred = truth - np.average(truth, weights=weights)
        sums = np.bincount(codes, weights * centred)[codes] - weights * centred
        guess = np.divide(sums, others, out=np.zeros(len(y)), where=others > 0)
        left, total = left + np.sum(weights * (centred - guess) ** 2), total + np.sum(weights * centred**2)
    return 1 - left / total if np.ptp(y) else 0.0


def correlated(given: Evidence, limit: float) -> Verdict:
    given.require_pair()
    given.require_rows(given.ex, SMALL)
    if not given.leading:
        raise Lacking("no feature matters to the model")
    pairs = correlation(given.ex).parts[0].table
    pairs = pairs[pairs["feature"].isin(given.leading) | pairs["feature_2"].isin(given.leading)]
    close, name = int((pairs["correlation"].abs() >= limit).sum()), given.ex.labels.name
    named = [
        f"{name(pair.feature)} with {name(pair.feature_2)} ({number(pair.correlation, digits=2)})"
        for pair in pairs[: max(1, close)].itertuples()
    ]
    if not close:
        return Verdict(False, f"The closest pair with a leading feature is {named[0]}.")
    paired = pairs[["feature", "feature_2"]][:close].to_numpy().ravel().tolist()
    return Verdict(True, f"Leading features move closely with others: {listed(named, 4)}.", paired)


def unused(given: Evidence, limit: float) -> Verdict:
    ex = given.ex
    given.require_rows(ex, SMALL)
    idle = given.idle
    if not len(idle):
        return Verdict(False, "Every feature affects the predictions.")
    text = (
        f"{len(idle):,} of {counted(len(ex.features), 'feature')} {'makes' if len(idle) == 1 else 'make'} no "
        f"difference in the {given.ranking.rows_used:,} rows tried: {listed(given.names(idle), 5)}."
    )
    return Verdict(len(idle) >= limit * len(ex.features), text, list(idle))


def drifted(given: Evidence, limit: float) -> Verdict:
    if given.test is None:
        raise Lacking("no test table was given")
    for table in (given.ex, given.test):
        given.require_rows(table, SMALL)
    found = drift(given.ex, given.test).parts[0]
    moved = drifted_features(found.table, limit)["feature"].tolist()
    return Verdict(bool(moved), describe_drift(found, limit), moved)


def directions(given: Evidence, limit: float) -> Verdict:
    if not given.directions:
        raise Lacking("no expected direction was given")
    parts = expected_directions(given.ex, given.directions).parts
    worst = max(parts, key=lambda part: part.table["reversal"].max() / (part.spread or 1))
    broken = worst.table["feature"][worst.table["reversal"] > limit * worst.spread].tolist()
    return Verdict(bool(broken), describe_directions(worst), broken)
