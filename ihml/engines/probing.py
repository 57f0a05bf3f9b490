"""Find which columns each output of the user's own code depends on, by shuffling columns and watching."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ihml.core.rows import Bools, Rows

MOST_REAL_ROWS, REAL_CELLS = 16_384, 1_000_000
INVENTED_ROWS, MOST_VALUES = 2048, 1024
MOST_CELLS = 50_000_000  # of the outputs
GAP_SHARE = 0.05


class Probed(NamedTuple):
    sources: list[frozenset[int]]  # for each output, positions among the columns; none if it never changed
    table: pd.DataFrame  # the rows that were tried


def probe(make: Callable[[pd.DataFrame], Any], rows: Rows) -> Probed | None:
    """None if ``make`` refuses the trial rows, or if a row's outputs depend on other rows."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for table in trial_tables(rows):
            try:
                found = sources_in(lambda given: as_frame(make(given.copy()), len(given)), table)
            except Exception:  # the user's code may refuse gaps in any way
                continue
            return None if found is None else Probed(found, table)
    return None


def trial_tables(rows: Rows) -> Iterator[pd.DataFrame]:
    """Real rows, and rows in which every level and extreme meets others; with gaps in fewer and fewer
    columns.
    """
    random = np.random.default_rng(0)
    real = rows.take(
        random.permutation(len(rows))[: min(MOST_REAL_ROWS, REAL_CELLS // len(rows.names))]
    ).frame
    invented = {}
    for name in rows.names:
        values = rows.column(name).values
        order = random.permutation(len(values))
        if len(values) > MOST_VALUES:
            ends = [values.argmin(), values.argmax()] * 8 if values.dtype.kind in "fiumM" else []
            order = np.r_[order[:MOST_VALUES], [values.isna().argmax()] * 8, ends].astype(np.intp)
        invented[name] = values.take(random.permutation(np.resize(order, INVENTED_ROWS))).reset_index(
            drop=True
        )
    for kinds in ("fiuO", "f", ""):
        gapped = {
            name: column.mask(random.random(len(column)) < GAP_SHARE)
            if column.dtype.kind in kinds
            else column
            for name, column in invented.items()
        }
        yield pd.concat([real, pd.DataFrame(gapped)], ignore_index=True)


def as_frame(output: Any, count: int) -> pd.DataFrame:
    if output.shape[0] != count or np.prod(output.shape) > MOST_CELLS:
        raise ValueError(output.shape)
    return pd.DataFrame(output.toarray() if sparse.issparse(output) else output).reset_index(drop=True)


def sources_in(
    make: Callable[[pd.DataFrame], pd.DataFrame], table: pd.DataFrame
) -> list[frozenset[int]] | None:
    """Halves of the columns are shuffled, by the bits of their positions, which singles out a lone source."""
    before, few = make(table), np.arange(0, len(table), 97)[::-1]
    apart = make(table.take(few).reset_index(drop=True))
    if not apart.astype(object).equals(before.take(few).reset_index(drop=True).astype(object)):
        return None
    shuffled = table.take(np.random.default_rng(1).permutation(len(table))).reset_index(drop=True)
    outputs, positions = [column for _, column in before.items()], np.arange(table.shape[1])

    def changed(moved: Bools) -> Bools:
        mixed = {name: (shuffled if own else table)[name] for name, own in zip(table, moved, strict=True)}
        after = make(pd.DataFrame(mixed)).items()
        return np.array([not old.equals(new) for old, (_, new) in zip(outputs, after, strict=True)])

    bits = (positions >> np.arange(max(1, int(positions[-1]).bit_length()))[:, None] & 1).astype(bool)
    halves = np.vstack([bits, ~bits])  # (trials, columns)
    changes = np.array([changed(half) for half in halves])  # (trials, outputs)
    depends = ~(~changes.T @ halves)  # a source changes its output in every trial that moves it
    for column in np.flatnonzero(depends[depends.sum(axis=1) > 1].any(axis=0)):
        depends[:, column] &= changed(positions == column)
    if (changes != halves @ depends.T).any():
        return None
    return [frozenset(np.flatnonzero(own).tolist()) for own in depends]
