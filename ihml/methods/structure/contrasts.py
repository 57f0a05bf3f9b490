"""Coefficients in the table's own units, whatever scaling and encoding lie between."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from ihml.core.privacy import RARE
from ihml.core.rows import Floats
from ihml.core.wording import number
from ihml.engines.encoder import dense
from ihml.methods.structure.linear_model import PROBE_ROWS, LinearModel

MOST_LEVELS = 50
MOST_TERMS = 500  # beyond which every term stands for itself
AS_FITTED = "+1 in the term as fitted"


class Contrast(NamedTuple):
    feature: str | None  # None for a term of several features
    name: str
    change: str
    terms: list[int]
    shift: Floats  # how far the change moves those terms
    spread: float  # the standard deviation of what changes, in such changes


def contrasts_of(model: LinearModel) -> list[Contrast]:
    """Those of each feature that shares no term with another, and one for each remaining term."""
    ex, terms = model.ex, model.linear_terms[: len(model.linear_terms) - model.offset]
    places, found = defaultdict(list), []
    for place, term in enumerate(terms):
        for feature in term.features:
            places[feature].append(place)
    sample = ex.sampling.sample(PROBE_ROWS).frame
    for feature, own in places.items() if len(terms) <= MOST_TERMS else ():
        alone = all(len(terms[place].features) == 1 for place in own)
        if alone and feature in ex.features and feature not in ex.labels.privacy.private:
            has_levels = ex.feature(feature).categorical or ex.X[feature].nunique() == 2
            found += of_levels(model, feature, own) if has_levels else of_number(model, feature, own, sample)
    done = {contrast.feature for contrast in found}
    spreads = np.vstack([values.std(axis=0) for _, values in model.values(ex.sampling.sample(PROBE_ROWS))])
    for place, ((name, made, _), spread) in enumerate(zip(terms, spreads.mean(axis=0), strict=False)):
        if done.isdisjoint(made):
            feature = next(iter(made)) if len(made) == 1 else None
            found.append(Contrast(feature, name, AS_FITTED, [place], np.ones(1), spread))
    return found


def of_levels(model: LinearModel, feature: str, own: list[int]) -> list[Contrast]:
    """Each level against the one that the encoding leaves out, else the commonest or the first of two."""
    labels = model.ex.labels
    codes, levels = pd.factorize(model.ex.X[feature], use_na_sentinel=False)
    if len(levels) > MOST_LEVELS or any(labels.value(feature, one) == RARE for one in levels):
        return []
    shares, firsts = np.bincount(codes) / len(codes), np.unique(codes, return_index=True)[1]
    encoded = dense(model.encode(model.ex.X.iloc[firsts]))[:, own]
    # Of two levels, "no", 0 and False sort first.
    preferred = (
        np.array([str(one) == min(map(str, levels)) for one in levels]) if len(levels) == 2 else shares
    )
    base = int(np.argmax(preferred + 2 * ~encoded.any(axis=1)))
    words = [labels.value(feature, level) for level in levels]
    return [
        Contrast(feature, labels.name(feature), f"{word} instead of {words[base]}", own, shift, spread)
        for place, (word, shift, spread) in enumerate(
            zip(words, encoded - encoded[base], np.sqrt(shares * (1 - shares)), strict=True)
        )
        if place != base
    ]


def of_number(model: LinearModel, feature: str, own: list[int], sample: pd.DataFrame) -> list[Contrast]:
    """A rise by the power of ten below its standard deviation, if its terms are straight lines in it."""
    X, labels = model.ex.X, model.ex.labels
    if X[feature].dtype.kind not in "iuf":
        return []
    values = X[feature].to_numpy(float, na_value=np.nan)
    if not 0 < (deviation := float(np.nanstd(values))) < math.inf:
        return []
    rows = pd.concat([X.iloc[[np.nanargmin(values), np.nanargmax(values)]], sample.dropna(subset=feature)])
    at, encoded = rows[feature].to_numpy(float), dense(model.encode(rows.reset_index(drop=True)))[:, own]
    slopes = (encoded[1] - encoded[0]) / (at[1] - at[0])
    bend = abs(encoded - encoded[0] - np.outer(at - at[0], slopes))
    if not slopes.all() or (bend > 1e-6 * np.ptp(encoded, axis=0)).any():
        return []
    step = 10.0 ** math.floor(math.log10(deviation))
    step = max(step, 1.0) if (at % 1 == 0).all() else step
    change = number(step, labels.unit(feature), signed=True, digits=1)
    return [Contrast(feature, labels.name(feature), change, own, slopes * step, deviation / step)]


def contrast_table(contrasts: list[Contrast], slopes: Floats, margins: Floats, ratios: bool) -> pd.DataFrame:
    """The line that moves the output most comes first. Only a change in one term has an interval."""
    lines = []
    for feature, name, change, terms, shift, spread in contrasts:
        effect, moved = float(shift @ slopes[terms]), np.flatnonzero(shift)
        margin = abs(shift[moved[0]]) * margins[terms[moved[0]]] if len(moved) == 1 else np.nan
        lines.append((feature, name, change, effect, effect - margin, effect + margin, abs(effect) * spread))
    table = pd.DataFrame(lines, columns=["feature", "name", "change", "effect", "low", "high", "size"])
    pooled = table.duplicated(["name", "change"], keep=False)
    means = table[pooled].groupby(["feature", "name", "change"], dropna=False)[["effect", "size"]].mean()
    table = pd.concat([table[~pooled], means.reset_index()])
    table = table.sort_values("size", ascending=False, kind="stable", ignore_index=True).drop(columns="size")
    if not ratios:
        return table
    with np.errstate(over="ignore"):
        factors = np.exp(table[["effect", "low", "high"]].astype(float))
    return table.assign(ratio=factors["effect"], low=factors["low"], high=factors["high"])
