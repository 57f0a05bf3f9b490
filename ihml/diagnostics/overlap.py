"""Which rows of a test table a model was fitted on."""

import numpy as np
import pandas as pd

from ihml.core.intervals import wilson
from ihml.core.levels import spelling
from ihml.core.rows import Bools
from ihml.explainer import Explainer
from ihml.methods.outcomes import own_column, read_times

MOST_TWINS = 0.01  # where more training rows than this equal another, a test row may equal one by chance
BEYOND_CHANCE = 0.1  # of the way from what chance gives to everything, from which matches mean something


def fitted_on(train: Explainer, test: Explainer, id_column: str | None, time_column: str | None) -> Bools:
    """By their values and target, or by their ids; either way, only at the same time.

    Both explainers hold the same model.
    """
    both = train, test
    known, asked = (cells(one, with_target=train.has_target and test.has_target) for one in both)
    times = [np.zeros(len(one.rows), dtype=np.uint64) for one in both]
    if all(own_column(one, time_column) for one in both):
        times = [hashed(read_times(one, str(time_column), one.rows)) for one in both]
    rows, given = (
        pd.util.hash_pandas_object(pd.DataFrame(np.column_stack(one)), index=False)
        for one in zip((known, asked), times, strict=True)
    )
    equal, twins = given.isin(rows).to_numpy(), rows.duplicated(keep=False).mean()
    is_same_table = np.array_equal(np.sort(rows), np.sort(given))
    if not (twins <= MOST_TWINS or is_same_table or is_beyond_chance(equal, twins)):
        equal = np.zeros(len(given), dtype=bool)
    columns = [own_column(one, id_column) for one in both]
    if not all(columns):
        return equal
    ids, wanted = (
        pd.MultiIndex.from_arrays([one.table[column].map(spelling, na_action="ignore"), time])
        for one, column, time in zip(both, columns, times, strict=True)
    )
    first = np.flatnonzero(ids.get_level_values(0).notna() & ~ids.duplicated())
    twin = ids[first].get_indexer(wanted)
    agree = known[first[twin[twin >= 0]]] == asked[twin >= 0]
    chance = (known[train.sampling.random("overlap").integers(len(known), size=len(asked))] == asked).mean()
    # Ids that only count each file's lines match without meaning the same row.
    return equal | (twin >= 0) if agree.size and is_beyond_chance(agree, chance) else equal


def is_beyond_chance(matches: Bools, chance: float) -> bool:
    return wilson(matches.mean(), matches.size).low > chance + BEYOND_CHANCE * (1 - chance)


def cells(ex: Explainer, with_target: bool) -> np.ndarray:
    """(rows, columns): a hash of each value."""
    columns = [column for _, column in ex.X.items()] + ([pd.Series(ex.y)] if with_target else [])
    return np.column_stack(list(map(hashed, columns)))


def hashed(column: pd.Series) -> np.ndarray:
    """The same for a value, whichever type of number or date a file gave it."""
    if column.dtype.kind in "iufb":
        column = column.astype(float)
    elif column.dtype.kind == "M":
        column = column.dt.as_unit("us")
    return pd.util.hash_pandas_object(column, index=False).to_numpy()
