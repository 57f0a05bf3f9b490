"""Dummies are one feature: found from the model's names, or from the table's own columns of 0 and 1."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ihml.adapters.outside import Made
from ihml.core.errors import IhmlError, quoted
from ihml.core.levels import recognised, spelling
from ihml.core.wording import MISSING
from ihml.models.names import folded

BASE = "(none of these)"  # of rows in which no dummy is set, as after drop_first


def from_sources(names: Sequence[str], lacking: Collection[str], table: pd.DataFrame) -> dict[str, Made]:
    """The ``lacking`` names that are dummies of a column: they match all its levels but at most one."""
    found: dict[str, Made] = {}
    for source in sorted(table, key=len, reverse=True):  # home_town comes before home
        prefix = folded(f"{source}_")
        named = [
            name
            for name in names
            if name in lacking and name not in found and folded(name).startswith(prefix)
        ]
        if not named:
            continue
        levels = table[source].dropna().unique().tolist()
        spelt = {f"{source}_{text}": level for level in levels for text in spellings(level)} | {
            f"{source}_nan": MISSING
        }
        spelt = {folded(name): level for name, level in spelt.items()} | spelt
        own = {name: spelt.get(name, spelt.get(folded(name))) for name in named}
        matched = {level for level in own.values() if level is not None}
        if not matched or len(set(levels) - matched) > 1:
            continue
        # A level may be too rare for this table. Its name then stands in pandas' sorted run of them.
        start = names.index(named[0])
        is_run = list(names[start : start + len(named)]) == sorted(named)
        for name, level in own.items():
            if level is not None or is_run:
                found[name] = Made(name, source, level=name[len(source) + 1 :] if level is None else level)
    return found


def spellings(level: Any) -> list[str]:
    """A gap elsewhere in the column would have made whole numbers decimals."""
    is_number = isinstance(level, int | float) and not isinstance(level, bool)
    return [spelling(level), str(float(level) if is_number else level)]


def in_table(table: pd.DataFrame, names: Sequence[str], kept: Collection[str]) -> dict[str, dict[str, str]]:
    """By feature, the level of each of its dummies: columns of 0 and 1, with one prefix and never two set.

    A set of which one is ``kept`` stays apart.
    """
    by_prefix: dict[str, list[str]] = {}
    for name in names:
        for end in (place for place, letter in enumerate(name[:-1]) if letter == "_" and place):
            by_prefix.setdefault(name[:end], []).append(name)
    found: dict[str, dict[str, str]] = {}
    taken: set[str] = set()
    for prefix in sorted(by_prefix, key=len):
        free = [name for name in by_prefix[prefix] if name not in taken]
        members = [name for name in free if is_binary(table[name])] if len(free) > 1 else []
        if len(members) < 2 or table[members].sum(axis=1).max() != 1 or table[members].any().sum() < 2:
            continue
        taken.update(members)
        feature = max((one for one in by_prefix if set(members) <= set(by_prefix[one])), key=len)
        levels = {name: name[len(feature) + 1 :] for name in members}
        if feature not in names and set(members).isdisjoint(kept) and agree(table, feature, levels):
            found[feature] = levels
    return found


def agree(table: pd.DataFrame, feature: str, levels: Mapping[str, str]) -> bool:
    """Whether the dummies are those of the table's column of that name, if it has one."""
    if feature not in table:
        return True
    rows, values = pd.factorize(table[feature], use_na_sentinel=False)
    places = recognised(values, list(levels.values()))[rows]
    return all(np.array_equal(places == place, table[name] == 1) for place, name in enumerate(levels))


def is_binary(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf" and all(part.isin([0, 1]).all() for part in (column[:100], column))


def with_features(table: pd.DataFrame, gathered: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """The table with a column of levels for each set of its dummies."""
    added = {}
    for feature, levels in gathered.items():
        if feature not in table and all(name in table for name in levels):
            is_set = table[list(levels)].to_numpy(float, na_value=np.nan)
            if len(odd := np.flatnonzero(~np.isin(is_set, [0, 1]).all(axis=1) | (is_set.sum(axis=1) > 1))):
                raise IhmlError(
                    f"{quoted(levels)} were taken for the dummies of {feature!r}, but row {odd[0]} "
                    "holds more "
                    "than a single 1 in them. To keep them apart, list the model's columns under features."
                )
            codes = np.where(is_set.any(axis=1), is_set.argmax(axis=1), len(levels))
            added[feature] = pd.Categorical.from_codes(
                codes, [*levels.values(), BASE]
            ).remove_unused_categories()
    return table.assign(**added) if added else table
