"""Columns that follow from another, as a square does from its root or a region from its town."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihml.core.rows import Bools, Ints, Rows

EVIDENCE = 20  # rows that would break a tie if the columns had nothing to do with each other
FIRST_LOOK = 64  # rows, which rule out most columns cheaply


def ties(rows: Rows, names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, those that are a function of it. Of two that determine each other, the first leads."""
    if not names:
        return {}
    codes = np.column_stack(
        [pd.factorize(rows.frame[name], sort=True, use_na_sentinel=False)[0] for name in names]
    )
    codes = pd.DataFrame(codes).drop_duplicates().to_numpy()  # a repeated row is no evidence of a tie
    varying = np.array([1 - np.bincount(column).max() / len(column) for column in codes.T])
    follows = np.zeros((len(names), len(names)), dtype=bool)
    for j, own in enumerate(codes.T):
        telling = varying * (len(own) - own.max() - 1) >= EVIDENCE
        others = np.flatnonzero(varying * len(own) >= EVIDENCE)
        for some in (codes[:FIRST_LOOK], codes):
            others = others[are_functions(some[:, others], some[:, j], telling[others])]
        follows[j, others] = True
    follows &= ~np.tril(follows & follows.T)
    return {
        name: [names[k] for k in np.flatnonzero(line).tolist()]
        for name, line in zip(names, follows, strict=True)
    }


def are_functions(columns: Ints, of: Ints, repeats_tell: Bools) -> Bools:
    """Where too few values of ``of`` repeat to show it, only a column that always rises or falls counts."""
    order = np.argsort(of, kind="stable")
    steps, same = np.diff(columns[order], axis=0), np.diff(of[order]) == 0
    monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    return ~steps[same].any(axis=0) & (repeats_tell | monotone)
